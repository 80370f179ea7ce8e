import { get, salePath } from './api.js';
import { $, element, entry, number, when } from './dom.js';

/** @param {any} terms an order or a refund @returns {string} */
function describe({ lines = [], debits = [], credits = [] }) {
  return [
    ...lines.map((line) => `${number(line.quantity)} × ${line.sku}`),
    ...debits.map((debit) => `${number(debit.amount)} debit in ${debit.balance}`),
    ...credits.map((credit) => `${number(credit.amount)} credit in ${credit.balance}`),
  ].join(', ');
}

/** @param {any} order @returns {HTMLElement} */
function summarize(order) {
  const notes = [
    `placed ${when(order.created_at)}`,
    order.state === 'held' && `expires ${when(order.expires_at)}`,
    order.refunded && `refunded: ${describe(order.refunded)}`,
  ];
  const title = describe(order) || 'cancelled before it was placed';
  return entry(order.state, element('strong', '', title), ...notes.filter(Boolean).map((note) => element('small', '', note)));
}

/** @param {string} path @param {Record<string, string>} key @returns {Promise<HTMLElement[]>} */
async function historyOf(path, key) {
  try {
    const { events } = await get(`${path}/history`, key);
    return events.map(({ kind, at, refund }) =>
      entry(kind, when(at), ...(refund ? [element('small', '', `${refund.refund_id}: ${describe(refund)}`)] : [])));
  } catch (problem) {
    return [element('p', 'muted', problem.message)];
  }
}

let latestSearch = 0;

export function clearOrder() {
  latestSearch++;
  $('order').replaceChildren();
}

/** @param {string} sale @param {string} buyer @param {string} id */
export async function findOrder(sale, buyer, id) {
  clearOrder();
  const [search, path] = [latestSearch, `${salePath(sale)}/orders`];
  let found;
  try {
    const order = await get(`${path}/lookup`, { buyer, id });
    found = [summarize(order), element('h3', '', 'History'), ...(await historyOf(path, { buyer, id }))];
  } catch (problem) {
    found = [element('p', 'error', problem.code === 'unknown_order' ? 'This sale has no order with that buyer and id.' : problem.message)];
  }
  if (search === latestSearch) $('order').replaceChildren(...found);
}
