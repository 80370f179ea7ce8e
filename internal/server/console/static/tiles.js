import { el, setText } from './dom.js';
import { counted, number, span } from './format.js';

/** @param {string} id @param {string} title */
function tile(id, title) {
  const [figure, note] = [el('b', { id }, '–'), el('small')];
  return {
    node: el('div', 'card tile', el('h2', id, title), figure, note),
    /** @param {string} value @param {string} about */
    set(value, about) {
      setText(figure, value);
      setText(note, about);
    },
  };
}

/** @param {Units} units */
function soldShare({ sold, stock }) {
  if (stock === 0) return '';
  const percent = Math.floor((100 * sold) / stock);
  return `${percent === 0 && sold > 0 ? 'under 1' : percent}% of the stock`;
}

/** A sale's main figures. One that cannot be read keeps its last value. */
export function saleTiles() {
  const [available, held, sold, lag] = [
    tile('available', 'Available'),
    tile('held', 'Held'),
    tile('sold', 'Sold'),
    tile('lag', 'Ledger lag'),
  ];
  return {
    node: el('div', 'tiles', available.node, held.node, sold.node, lag.node),
    /** @param {Detail} detail */
    showLag({ sale, health }) {
      if (sale?.durability === 'redis-only') lag.set('–', 'no ledger in use');
      else if (health) lag.set(span(health.lag_ms), `${number(health.backlog)} waiting · ${counted(health.rebuilds, 'rebuild')}`);
    },
    /** @param {Sale} sale */
    showTotals({ totals }) {
      available.set(number(totals.available), `of ${number(totals.stock)} in stock`);
      held.set(number(totals.held), `in ${counted(totals.holds, 'unpaid order')}`);
      sold.set(number(totals.sold), soldShare(totals));
    },
  };
}
