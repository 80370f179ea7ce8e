import { drawChart, recordTaken } from './chart.js';
import { $, element, number, setAlert, setBadge, setText, syncList, when } from './dom.js';

/** @typedef {{stock: number, available: number, held: number, sold: number}} Units */
/** @typedef {{name: string, failure?: string, event_id?: string}} Hook */
/** @typedef {{backlog: number, lag_ms: number, rebuilds: number, rebuilding: boolean, trouble?: string, hooks?: Hook[]}} Health */
/** @typedef {{name: string, phase: string, units?: Units, health?: Health, trouble?: string}} Summary */

const newBar = () => element('div', 'bar', element('i', 'sold'), element('i', 'held'));

/** @param {HTMLElement} within @param {Units | undefined} units */
function fillBar(within, units) {
  for (const part of within.querySelectorAll('.bar i')) {
    part.style.width = `${units?.stock ? (100 * units[part.className]) / units.stock : 0}%`;
  }
}

/** @param {Health | undefined} health @returns {string | undefined} */
function failingHook(health) {
  const hook = health?.hooks?.find(({ failure }) => failure);
  return hook && `The hook ${hook.name} is failing${hook.event_id ? ` at the event ${hook.event_id}` : ''}: ${hook.failure}`;
}

/** @param {Summary} summary @returns {string | undefined} */
const troubleOf = ({ health, trouble }) =>
  health?.trouble ?? (health?.rebuilding ? 'The sale is being rebuilt from the ledger.' : (trouble ?? failingHook(health)));

/** @param {Summary[]} sales @param {string | undefined} chosen */
export function showSales(sales, chosen) {
  const create = (name) => {
    const heading = element('div', 'heading', element('strong', '', name), element('span'));
    return Object.assign(element('a', 'card', heading, newBar(), element('small')), { href: `#${new URLSearchParams({ sale: name })}` });
  };
  syncList($('sales'), sales, (sale) => sale.name, create, (card, sale) => {
    card.setAttribute('aria-current', String(sale.name === chosen));
    setBadge(card.querySelector('span'), ...(troubleOf(sale) ? ['danger', 'trouble'] : [sale.phase]));
    fillBar(card, sale.units);
    const counts = ['available', 'held', 'sold'].map((state) => `${number(sale.units?.[state])}\u00a0${state}`);
    setText(card.querySelector('small'), counts.join(' · '));
  });
}

/** @param {Summary} summary @param {any} detail as GET /v1/overview gives it @param {string} at */
export function showSale(summary, detail, at) {
  const { units, health } = summary;
  setText($('sale-name'), summary.name);
  setBadge($('phase'), summary.phase);
  // Each button keeps its meaning and its place, so a colleague's change cannot turn a click into its opposite.
  $('pause').disabled = summary.phase === 'paused';
  $('resume').disabled = !['paused', 'unknown'].includes(summary.phase);
  setText($('terms'), detail.sale ? termsOf(detail.sale) : '');
  setAlert($('sale-trouble'), troubleOf(summary));

  for (const state of ['available', 'held', 'sold']) setText($(state), number(units?.[state]));
  setText($('stock'), `of ${number(units?.stock)} in stock`);
  setText($('sold-share'), units?.stock ? `${Math.floor((100 * units.sold) / units.stock)}% of the stock` : '');
  showLag(detail.sale?.durability === 'redis-only' ? undefined : health);

  if (units) recordTaken(summary.name, Date.parse(at) / 1000, units.held + units.sold);
  drawChart(summary.name, detail.traffic.seconds);
  const outcomes = Object.entries(detail.traffic.outcomes).map(([outcome, count]) => `${number(count)} ${outcome.replaceAll('_', ' ')}`);
  setText($('outcomes'), `Answered by this server: ${outcomes.join(' · ') || 'no orders yet'}`);
  showItems(detail.sale?.items ?? []);
  setText($('more-items'), noteOnItems(detail));
}

/** @param {any} detail @returns {string} */
function noteOnItems({ sale, more_items: more, by_prefix: byPrefix, trouble }) {
  if (trouble) return trouble;
  if (byPrefix) {
    return `Showing ${number(sale.items.length)} of ${number(sale.totals.items)} items. To find others, type the start of a SKU, in its own case.`;
  }
  return more ? `${number(more)} more: filter by SKU to see them.` : '';
}

/** @param {any} sale @returns {string} */
function termsOf(sale) {
  return [
    sale.durability,
    sale.hold ? `holds for ${sale.hold.replace(/(?<=m)0s$/, '').replace(/(?<=h)0m$/, '')}` : 'sold at once',
    sale.per_buyer && `${number(sale.per_buyer)} a buyer`,
    sale.shards > 1 && `${sale.shards} shards`,
    sale.starts_at && `from ${when(sale.starts_at)}`,
    sale.ends_at && `until ${when(sale.ends_at)}`,
  ].filter(Boolean).join(' · ');
}

/** @param {Health | undefined} health */
function showLag(health) {
  const lag = health?.lag_ms;
  setText($('lag'), !health ? '–' : lag < 1000 ? `${lag} ms` : `${number(Math.round(lag / 100) / 10)} s`);
  $('lag').classList.toggle('error', lag > 5000);
  setText($('backlog'), health ? `${number(health.backlog)} waiting · ${number(health.rebuilds)} rebuilds` : 'no ledger in use');
}

/** @param {(Units & {sku: string})[]} items */
function showItems(items) {
  const create = (sku) => element('tr', '',
    element('td', '', sku), element('td', 'wide', newBar()),
    element('td'), element('td'), element('td'), element('td', 'wide'),
    element('td', '', element('button', '', 'Restock')));
  syncList($('items'), items, (item) => item.sku, create, (row, item) => {
    fillBar(row, item);
    ['available', 'held', 'sold', 'stock'].forEach((count, i) => setText(row.children[2 + i], number(item[count])));
  });
}
