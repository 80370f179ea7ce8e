import { post, salePath } from './api.js';
import { el } from './dom.js';
import { describeTerms, number } from './format.js';
import { askOnce } from './once.js';

/** @param {Line[] | undefined} lines @param {string} sku */
const quantityOf = (lines, sku) => lines?.find((line) => line.sku === sku)?.quantity ?? 0;

/** @param {Order} order @param {Line} line */
function lineField(order, { sku, quantity }) {
  const left = quantity - quantityOf(order.refunded?.lines, sku);
  const input = el('input', { type: 'number', min: '0', max: `${left}`, step: '1', required: true, defaultValue: `${left}` });
  return { sku, input, label: el('label', {}, `Units of ${sku} (${number(left)} left to refund)`, input) };
}

/** @param {Place} place @param {string} sale @param {Order} order */
export function askRefund(place, sale, order) {
  const { buyer, id } = order;
  const fields = (order.lines ?? []).map((line) => lineField(order, line));
  const hasLines = fields.length > 0;
  const restock = el('input', { type: 'checkbox' });
  const amounts = describeTerms({ debits: order.debits, credits: order.credits });
  const content = [
    ...fields.map(({ label }) => label),
    hasLines && el('label', 'choice', restock, 'Put the units back on sale'),
    amounts && el('p', {}, `${hasLines ? 'The refund of the last unit also undoes' : 'This undoes'} what is left of: ${amounts}.`),
    el('p', 'muted', 'This records the refund, and cannot be undone. It does not call your payment provider.'),
  ];
  const chosenLines = () => fields.map(({ sku, input }) => ({ sku, quantity: input.valueAsNumber })).filter(({ quantity }) => quantity > 0);

  askOnce(
    place,
    { id: 'refund', title: `Refund order ${id} of ${buyer} in ${sale}`, verb: 'Refund', isDestructive: true, content },
    {
      subject: [sale, buyer, id],
      compose(refundID) {
        const lines = chosenLines();
        if (hasLines && lines.length === 0) throw new RangeError('choose at least one unit to refund');
        return { buyer, id, refund_id: refundID, all: !hasLines, lines, restock: restock.checked };
      },
      restore(refund) {
        for (const { sku, input } of fields) input.valueAsNumber = quantityOf(refund.lines, sku);
        restock.checked = refund.restock;
      },
      async send(refund) {
        await post(`${salePath(sale)}/orders/refund`, refund);
        return `Refunded ${describeTerms(refund) || 'all'} of order ${id} of ${buyer}.`;
      },
    },
  );
}
