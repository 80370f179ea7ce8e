/** @param {number | undefined} value */
export const number = (value) => value?.toLocaleString('en-US') ?? '–';

/** @param {number} count @param {string} one @param {string} many */
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** @param {string} time */
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'long' });

/** @param {string | number} time */
export const clock = (time) => new Date(time).toLocaleTimeString();

/** @param {number} ms */
export function span(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${number(Math.round(ms / 3_600_000))} h`;
}

/** @param {string} code such as sold_out */
export const words = (code) => code.replaceAll('_', ' ');

/** @param {string} text such as an error's */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, '.');

/** @param {...(string | number | false | undefined)} parts */
export const joined = (...parts) => parts.filter(Boolean).join(' · ');

/** @param {Terms} terms an order or a refund */
export function describeTerms({ lines = [], debits = [], credits = [] }) {
  return [
    ...lines.map((line) => `${number(line.quantity)} × ${line.sku}`),
    ...debits.map((debit) => `${number(debit.amount)} debit in ${debit.balance}`),
    ...credits.map((credit) => `${number(credit.amount)} credit in ${credit.balance}`),
  ].join(', ');
}
