import { post, salePath } from './api.js';
import { el } from './dom.js';
import { number } from './format.js';
import { askOnce } from './once.js';

/** @param {Place} place @param {string} sale @param {string} sku */
export function askRestock(place, sale, sku) {
  const quantity = el('input', { id: 'quantity', type: 'number', step: '1', required: true });
  const content = [el('label', {}, 'Units to add; negative to take off sale', quantity)];
  askOnce(
    place,
    { id: 'restock', title: `Restock ${sku} in ${sale}`, verb: 'Restock', content },
    {
      subject: [sale, sku],
      compose: (id) => ({ id, sku, quantity: quantity.valueAsNumber }),
      restore(restock) {
        quantity.valueAsNumber = restock.quantity;
      },
      async send(restock) {
        const { stock } = /** @type {{stock: number}} */ (await post(`${salePath(sale)}/restock`, restock));
        return `The stock of ${sku} in ${sale} is now ${number(stock)}.`;
      },
    },
  );
}
