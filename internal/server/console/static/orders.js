import { get, problemOf, salePath } from './api.js';
import { el, keyedList, setText } from './dom.js';
import { counted, joined, number } from './format.js';
import { orderCard } from './order.js';
import { poll } from './poll.js';
import { ageLine, heading, noticeLine, verbatim } from './widgets.js';

const PAGE = 20;
const REFRESH_MS = 2000;

/** @typedef {{buyer: string, id: string}} Search */
/** @typedef {{orders: Order[], next?: string}} OrderPage */

/** @param {string} sale @param {Search} search @param {string} cursor @param {AbortSignal} signal @returns {Promise<OrderPage>} */
async function findOrders(sale, { buyer, id }, cursor, signal) {
  const path = `${salePath(sale)}/orders`;
  if (!id) return get(path, { buyer, cursor, limit: `${PAGE}` }, signal);
  try {
    return { orders: [await get(`${path}/lookup`, { buyer, id }, signal)] };
  } catch (thrown) {
    if (problemOf(thrown).code === 'unknown_order') return { orders: [] };
    throw thrown;
  }
}

/** @param {Search} search @param {OrderPage} page @param {number} skipped */
function describePage({ buyer, id }, { orders, next }, skipped) {
  if (id) return orders.length ? '' : `${buyer} has no order ${id} in this sale.`;
  if (orders.length === 0) return `${buyer} has no ${skipped ? 'later ' : ''}orders in this sale.`;
  if (!skipped && !next) return `${buyer} has ${counted(orders.length, 'order')}`;
  return `Orders ${number(skipped + 1)} to ${number(skipped + orders.length)} of ${buyer}, oldest first`;
}

/** The results of one search, which stay current until the signal aborts. @param {string} sale @param {Search} search @param {AbortSignal} signal */
function results(sale, search, signal) {
  /** The pages before the one on show. @type {{cursor: string, size: number}[]} */
  const passed = [];
  let cursor = '';
  const notice = noticeLine('order-notice', signal, () => reading.refresh());
  const age = ageLine('the orders');
  const summary = el('p', { className: 'muted', role: 'status' }, 'Searching…');
  const list = el('ul', 'entries');
  const showOrders = keyedList(
    list,
    (/** @type {Order} */ order) => order.id,
    (order) => orderCard(notice, sale, order),
  );
  const [earlier, later] = ['Earlier', 'Later'].map((text) => el('button', { hidden: true }, text));

  /** @param {string} to */
  function turnPage(to) {
    cursor = to;
    earlier.onclick = later.onclick = null;
    reading.refresh();
  }

  /** @param {[OrderPage, {balances: Amount[]}]} answers */
  function show([page, { balances }]) {
    age.markCurrent();
    const skipped = passed.reduce((sum, { size }) => sum + size, 0);
    const funds = balances.map(({ balance, amount }) => `${number(amount)} in ${balance}`);
    setText(summary, joined(describePage(search, page, skipped), ...funds));
    showOrders(page.orders);
    earlier.hidden = passed.length === 0;
    earlier.onclick = () => turnPage(passed.pop()?.cursor ?? '');
    later.hidden = !page.next;
    later.onclick = () => {
      passed.push({ cursor, size: page.orders.length });
      turnPage(page.next ?? '');
    };
  }

  const reading = poll(signal, {
    everyMs: REFRESH_MS,
    read: (turn) => Promise.all([findOrders(sale, search, cursor, turn), get(`${salePath(sale)}/balances`, { buyer: search.buyer }, turn)]),
    show,
    ...age.onTrouble,
  });
  return [notice.node, age.node, summary, list, el('div', 'buttons', earlier, later)];
}

/** @param {string} sale @param {AbortSignal} signal */
export function ordersPanel(sale, signal) {
  const buyer = el('input', { id: 'buyer', required: true, pattern: '.*\\S.*', ...verbatim });
  const id = el('input', { id: 'order-id', ...verbatim });
  const found = el('div', { id: 'orders', className: 'stack', tabIndex: -1 });
  const form = el('form', 'fields', el('label', {}, 'Buyer', buyer), el('label', {}, 'Order id (optional)', id), el('button', {}, 'Find'));
  let latest = new AbortController();
  form.onsubmit = (event) => {
    event.preventDefault();
    latest.abort();
    latest = new AbortController();
    const search = { buyer: buyer.value.trim(), id: id.value.trim() };
    found.replaceChildren(...results(sale, search, AbortSignal.any([signal, latest.signal])));
  };
  return el('section', 'card', heading("A buyer's orders"), form, found);
}
