import { get, post, problemOf, salePath } from './api.js';
import { ask } from './dialog.js';
import { el, keyedList, setText } from './dom.js';
import { describeTerms, joined, when, words } from './format.js';
import { askRefund } from './refund.js';
import { may } from './session.js';
import { badge, rowButton, setBadge } from './widgets.js';

/** @param {Order} order @returns {[string, string][]} */
function factsOf(order) {
  const facts = {
    Ordered: describeTerms(order) || 'nothing: it was cancelled before it was placed',
    Placed: when(order.created_at),
    Expires: order.state === 'held' && order.expires_at ? when(order.expires_at) : '',
    Payment: order.payment_id ?? 'none recorded',
    Refunded: describeTerms(order.refunded ?? {}),
    Restocked: describeTerms({ lines: order.refunded?.restocked }),
    Metadata: order.meta ? JSON.stringify(order.meta, null, 2) : '',
  };
  return Object.entries(facts).filter(([, text]) => text);
}

/** @param {[string, string]} fact @returns {import('./dom.js').Row<[string, string]>} */
function factRow([name]) {
  const value = el('dd', name === 'Metadata' ? 'code' : {});
  return { node: el('div', {}, el('dt', {}, name), value), update: ([, text]) => setText(value, text) };
}

/** @param {OrderEvent} event */
function eventRow({ kind, at, refund }) {
  return el('li', {}, badge(kind), el('span', {}, joined(when(at), refund && describeTerms(refund), refund?.refund_id)));
}

/** An order's events. They are read when it is opened, and again when the order changes. @param {string} sale @param {Order} order @param {AbortSignal} signal */
function historyOf(sale, { buyer, id }, signal) {
  const list = el('ul', 'history');
  const node = el('details', { ontoggle: read }, el('summary', {}, 'History'), list);
  let latest = 0;
  async function read() {
    if (!node.open) return;
    const turn = ++latest;
    /** @type {Promise<{events: OrderEvent[]}>} */
    const answer = get(`${salePath(sale)}/orders/history`, { buyer, id }, signal);
    const rows = await answer.then(
      ({ events }) => events.map(eventRow),
      (thrown) => [el('li', 'muted', `No history to show: ${problemOf(thrown).message}.`)],
    );
    if (turn === latest) list.replaceChildren(...rows);
  }
  return { node, read };
}

/** @param {Place} place @param {string} sale @param {Order} order @param {{route: string, verb: string, effect: string}} step */
function askToSettle(place, sale, { buyer, id }, { route, verb, effect }) {
  ask(place, {
    id: route,
    title: `Order ${id} of ${buyer} in ${sale}`,
    verb,
    isDestructive: true,
    content: [el('p', {}, effect)],
    async act() {
      const { state } = /** @type {Order} */ (await post(`${salePath(sale)}/orders/${route}`, { buyer, id }));
      return `Order ${id} of ${buyer} is ${words(state)}.`;
    },
  });
}

const CANCEL = { route: 'cancel', verb: 'Cancel the order', effect: 'Its units go back on sale, and its debits back to the buyer.' };
const REPAID = { route: 'repaid', verb: 'Mark as repaid', effect: 'Do this once you have returned its payment.' };

/** @param {Place} place @param {string} sale @param {Order} first @returns {import('./dom.js').Row<Order>} */
export function orderCard(place, sale, first) {
  let order = first;
  const name = `order ${order.id} of ${order.buyer}`;
  const state = badge(order.state);
  const facts = el('dl');
  const showFacts = keyedList(facts, ([fact]) => fact, factRow);
  const history = historyOf(sale, order, place.signal);
  const actionsByState = {
    held: rowButton('Cancel', name, () => askToSettle(place, sale, order, CANCEL)),
    sold: rowButton('Refund', name, () => askRefund(place, sale, order)),
    refund_due: rowButton('Mark as repaid', name, () => askToSettle(place, sale, order, REPAID)),
  };
  const title = el('h3', {}, order.id, el('span', 'muted', ' of '), order.buyer);
  const actions = may('application') ? Object.values(actionsByState) : [];
  return {
    node: el('li', { className: 'entry', tabIndex: -1 }, el('div', 'heading', title, state, ...actions), facts, history.node),
    update(current) {
      if (current.revision !== order.revision) history.read();
      order = current;
      setBadge(state, order.state);
      showFacts(factsOf(order));
      for (const [needed, button] of Object.entries(actionsByState)) button.hidden = order.state !== needed;
    },
  };
}
