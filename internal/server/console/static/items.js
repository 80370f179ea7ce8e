import { el, keyedList, setText } from './dom.js';
import { counted, joined, number, when } from './format.js';
import { askRestock } from './restock.js';
import { may } from './session.js';
import { badge, heading, moreButton, noticeLine, rowButton, searchBox, setBadge, stockBar } from './widgets.js';

const COUNTS = /** @type {const} */ (['available', 'held', 'sold', 'stock']);

/** @param {Item} item */
function noteOn({ phase, starts_at: starts, ends_at: ends, short, uses }) {
  return joined(
    phase === 'not_started' && starts && `from ${when(starts)}`,
    phase === 'ended' && ends && `until ${when(ends)}`,
    short && `${number(short)} short`,
    uses && `uses ${uses.map(({ sku }) => sku).join(', ')}`,
  );
}

/** @param {Place} place @param {string} sale @param {Item} first @returns {import('./dom.js').Row<Item>} */
function itemRow(place, sale, { sku }) {
  const [phase, note, bar] = [badge('unknown'), el('small'), stockBar()];
  const cells = COUNTS.map((count) => {
    const cell = el('td', 'count');
    cell.dataset.label = count;
    return cell;
  });
  const action =
    may('admin') &&
    el(
      'td',
      'action',
      rowButton('Restock', sku, () => askRestock(place, sale, sku)),
    );
  return {
    node: el('tr', {}, el('th', { scope: 'row' }, sku, note), el('td', {}, phase), el('td', 'share', bar.node), ...cells, action),
    update(item) {
      setBadge(phase, item.phase);
      setText(note, noteOn(item));
      bar.update(item);
      for (const [i, count] of COUNTS.entries()) setText(cells[i], number(item[count]));
    },
  };
}

/** @param {string} search @param {Sale} sale @param {Detail} detail */
function describeItems(search, { items, totals }, { more_items: more, by_prefix: byPrefix }) {
  const rule = byPrefix ? 'A sale this large is searched by the start of a SKU.' : '';
  if (!search) return more ? `Showing ${number(items.length)} of ${counted(totals.items, 'item')}. ${rule}` : counted(totals.items, 'item');
  if (items.length === 0) return `No item matches “${search}”. ${rule}`;
  return more ? `Showing the first ${number(items.length)} matches. Type more to narrow them.` : counted(items.length, 'match', 'matches');
}

/** @param {string} sale @param {AbortSignal} signal @param {import('./poll.js').Poll} overview */
export function itemsPanel(sale, signal, overview) {
  const notice = noticeLine('item-notice', signal, overview.refresh);
  const more = moreButton('more-items', 10, overview.refresh);
  const search = searchBox('sku-filter', 'Search by SKU', () => {
    more.reset();
    overview.afterTyping();
  });
  const summary = el('p', { id: 'items-summary', className: 'muted', role: 'status' });
  const body = el('tbody', { id: 'items' });
  const titles = [
    el('th', {}, 'SKU'),
    el('th', {}, 'State'),
    el('td', 'share'),
    ...COUNTS.map((count) => el('th', 'count', count)),
    may('admin') && el('td'),
  ];
  const table = el('table', { ariaLabel: 'Items' }, el('thead', {}, el('tr', {}, ...titles)), body);
  const showItems = keyedList(
    body,
    (/** @type {Item} */ item) => item.sku,
    (item) => itemRow(notice, sale, item),
  );
  /** @type {Item[]} */
  let shown = [];

  /** @param {string} cause */
  function markOld(cause) {
    showItems(shown.map((item) => ({ ...item, phase: 'unknown' })));
    setText(summary, `${shown.length ? 'These items are old' : 'The items cannot be read'}: ${cause}.`);
    table.hidden = shown.length === 0;
    more.offer(false);
  }

  return {
    node: el(
      'section',
      { className: 'card', tabIndex: -1 },
      heading('Items', search),
      notice.node,
      table,
      el('div', 'foot', summary, more.node),
    ),
    query: () => ({ sku: search.value, item_limit: `${more.limit()}` }),
    markOld,
    /** @param {Detail} detail */
    update(detail) {
      if (detail.trouble || !detail.sale) return markOld(detail.trouble ?? 'the sale cannot be read');
      shown = detail.sale.items;
      showItems(shown);
      setText(summary, describeItems(search.value.trim(), detail.sale, detail));
      table.hidden = shown.length === 0;
      more.offer(detail.more_items > 0);
    },
  };
}
