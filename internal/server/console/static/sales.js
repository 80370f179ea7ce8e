import { address, saleLink } from './address.js';
import { el, keyedList, setText } from './dom.js';
import { clock, counted, joined, number, sentence } from './format.js';
import { badge, moreButton, searchBox, setBadge, stockBar } from './widgets.js';

const FILTERS = {
  '': 'All sales',
  trouble: 'In trouble',
  open: 'Open',
  sold_out: 'Sold out',
  paused: 'Paused',
  not_started: 'Not started',
  ended: 'Ended',
};

/** @param {Summary} first @returns {import('./dom.js').Row<Summary>} */
function saleCard({ name }) {
  const [phase, bar, figures] = [badge('unknown'), stockBar(), el('small')];
  const attention = badge('degraded');
  const node = el('a', { href: saleLink(name) }, el('div', 'heading', el('strong', {}, name), attention, phase), bar.node, figures);
  return {
    node,
    update({ phase: current, status, units, stale }) {
      node.ariaCurrent = String(name === address().sale);
      setBadge(phase, current);
      attention.hidden = status.state === 'ok' || ['unavailable', 'halted', 'unknown'].includes(current);
      setBadge(attention, status.state);
      if (!units) return;
      bar.update(units);
      setText(figures, joined(stale && 'old', `${number(units.available)}\u00a0available`, `${number(units.sold)}\u00a0sold`));
    },
  };
}

/** @param {string} search @param {boolean} isFiltered @param {Overview} overview */
function describeSales(search, isFiltered, { sales, matches, trouble, at }) {
  if (trouble) return sentence(`the list may be incomplete: ${trouble}`);
  if (matches === 0 && search) return `No sale matches “${search}”${isFiltered ? ' in that state' : ''}.`;
  if (matches === 0) return isFiltered ? 'No sale is in that state.' : 'There are no sales yet.';
  return sales.length < matches ? `${number(sales.length)} of ${counted(matches, 'sale')}, at ${clock(at)}` : counted(matches, 'sale');
}

/** @param {import('./poll.js').Poll} overview */
export function salesList(overview) {
  const more = moreButton('more-sales', 50, overview.refresh);
  const list = el('div', { id: 'sales', tabIndex: -1 });
  const searchAgain = () => {
    more.reset();
    list.scrollTop = 0;
    overview.afterTyping();
  };
  const search = searchBox('sale-search', 'Search sales', searchAgain);
  const options = Object.entries(FILTERS).map(([value, label]) => el('option', { value }, label));
  const filter = el('select', { id: 'sale-filter', ariaLabel: 'Which sales to show', onchange: searchAgain }, ...options);
  const summary = el('p', { id: 'sales-summary', className: 'muted' });
  const showSales = keyedList(list, (/** @type {Summary} */ sale) => sale.name, saleCard);
  /** @type {Summary[]} */
  let shown = [];

  return {
    nodes: [el('search', 'fields', search, filter), list, el('div', 'foot', summary, more.node)],
    query: () => ({ search: search.value, only: filter.value, limit: `${more.limit()}` }),
    showTroubled() {
      [search.value, filter.value] = ['', 'trouble'];
      searchAgain();
    },
    /** @param {Overview} answer */
    update(answer) {
      shown = answer.sales;
      showSales(shown);
      summary.role = shown.length ? null : 'status'; // Its time would be read out again and again.
      setText(summary, describeSales(search.value.trim(), filter.value !== '', answer));
      more.offer(shown.length < answer.matches);
    },
    markOld() {
      showSales(shown.map((sale) => ({ ...sale, phase: 'unknown', stale: true })));
    },
  };
}
