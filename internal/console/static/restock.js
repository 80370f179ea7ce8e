import { post, salePath } from './api.js';
import { $, number, setText } from './dom.js';

/**
 * Opens the dialog. Its restock keeps one id through every attempt, so that a
 * second click after a lost answer cannot add the units twice.
 * @param {string} sale
 * @param {string} sku
 * @param {(message: string) => void} done
 */
export function askRestock(sale, sku, done) {
  const id = `console-${crypto.getRandomValues(new BigUint64Array(2)).join('-')}`;
  setText($('restock-title'), `Restock ${sku}`);
  setText($('restock-error'), '');
  Object.assign($('quantity'), { value: '', readOnly: false });
  $('restock-close').onclick = () => $('restock').close();
  $('restock-form').onsubmit = async (event) => {
    event.preventDefault();
    const button = $('restock-form').querySelector('.primary');
    button.disabled = true;
    try {
      const { stock } = await post(`${salePath(sale)}/restock`, { id, sku, quantity: $('quantity').valueAsNumber });
      $('restock').close();
      done(`The stock of ${sku} is now ${number(stock)}.`);
    } catch (problem) {
      $('quantity').readOnly ||= problem.code === 'outcome_unknown';
      const advice = $('quantity').readOnly ? ' It may have gone through. Press Restock again: it counts only once.' : '';
      setText($('restock-error'), `${problem.message}.${advice}`);
    }
    button.disabled = false;
  };
  $('restock').showModal();
}
