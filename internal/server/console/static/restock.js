import { post, salePath } from './api.js';
import { $, number, setText } from './dom.js';

/** @typedef {{id: string, sku: string, quantity: number}} Restock */

const UNSETTLED = 'It may have gone through. Press Restock again: it counts only once.';

// A restock is stored from before it is sent until its outcome is known. So a
// reopened dialog, a reload or another tab repeats it under the same id.
const unsettled = {
  /** @param {string} sale @param {string} sku @returns {string} */
  key: (sale, sku) => `stockade-restock-${JSON.stringify([sale, sku])}`,
  /** @param {string} sale @param {string} sku @returns {Restock | null} */
  get: (sale, sku) => JSON.parse(localStorage.getItem(unsettled.key(sale, sku))),
  /** @param {string} sale @param {Restock} restock */
  set: (sale, restock) => localStorage.setItem(unsettled.key(sale, restock.sku), JSON.stringify(restock)),
  /** @param {string} sale @param {Restock} restock */
  clear(sale, { sku, id }) {
    if (unsettled.get(sale, sku)?.id === id) localStorage.removeItem(unsettled.key(sale, sku));
  },
};

/**
 * Says whether a failure proves that no attempt of a restock has counted.
 * @param {import('./api.js').Problem} problem
 * @param {boolean} isRepeat
 * @returns {boolean}
 */
function neverCounted({ status, code }, isRepeat) {
  if (!code) return false; // a gateway's answer
  const refusedBySale = [404, 409, 422].includes(status);
  return refusedBySale || (!isRepeat && code !== 'outcome_unknown');
}

let latestDialog = 0;

/** @param {string} sale @param {string} sku @param {(message: string) => void} done */
export function askRestock(sale, sku, done) {
  const dialog = ++latestDialog;
  const button = $('restock-form').querySelector('.primary');
  /** @type {Restock | null} */
  let sent = unsettled.get(sale, sku);

  /** @param {string} problem */
  function show(problem) {
    $('quantity').readOnly = Boolean(sent);
    $('restock-forget').hidden = !sent;
    button.disabled = false;
    setText($('restock-error'), sent ? `${problem} ${UNSETTLED}` : problem);
  }

  async function send() {
    const isRepeat = Boolean(sent);
    const restock = sent ?? { id: `console-${crypto.getRandomValues(new BigUint64Array(2)).join('-')}`, sku, quantity: $('quantity').valueAsNumber };
    unsettled.set(sale, restock);
    sent = restock;
    button.disabled = true;
    try {
      const { stock } = await post(`${salePath(sale)}/restock`, restock);
      unsettled.clear(sale, restock);
      if (dialog === latestDialog) $('restock').close();
      done(`The stock of ${sku} in ${sale} is now ${number(stock)}.`);
    } catch (problem) {
      if (neverCounted(problem, isRepeat)) {
        unsettled.clear(sale, restock);
        sent = null;
      }
      if (dialog === latestDialog) show(`${problem.message}.`);
    }
  }

  setText($('restock-title'), `Restock ${sku} in ${sale}`);
  $('quantity').value = sent?.quantity ?? '';
  show(sent ? 'This earlier restock got no answer.' : '');
  $('restock-close').onclick = () => $('restock').close();
  $('restock-forget').onclick = () => {
    unsettled.clear(sale, sent);
    askRestock(sale, sku, done);
  };
  $('restock-form').onsubmit = (event) => {
    event.preventDefault();
    send();
  };
  $('restock').showModal();
}
