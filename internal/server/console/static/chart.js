import { el, setText } from './dom.js';
import { number, words } from './format.js';
import { heading } from './widgets.js';

/** @typedef {[unix: number, value: number]} Point */

const SPAN_SECONDS = 120;
const CURRENT_SECONDS = 3;
const MARGIN = { left: 40, right: 6, top: 8, bottom: 20 };
const LABELS = { accepted: 'accepted', refused: 'refused', failed: 'failed', taken: 'units taken, all callers' };

/** @param {string} tag @param {Record<string, string | number>} attributes @param {string} text */
function shape(tag, attributes, text = '') {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.textContent = text;
  return node;
}

/** @param {number} peak @returns {number} a round step, of which four reach the peak */
function gridStep(peak) {
  const least = Math.max(1, peak / 4);
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 3, 5].find((digit) => digit * power >= least) ?? 10);
}

/** @param {SVGElement} svg @param {Record<string, Point[]>} series @param {number} first @param {number} last */
function draw(svg, series, first, last) {
  const { width, height } = svg.getBoundingClientRect();
  const step = gridStep(Math.max(...Object.values(series).flatMap((points) => points.map(([, value]) => value))));
  /** @param {number} at */
  const x = (at) => MARGIN.left + ((at - first) / (last - first)) * (width - MARGIN.left - MARGIN.right);
  /** @param {number} value */
  const y = (value) => height - MARGIN.bottom - (value / (4 * step)) * (height - MARGIN.top - MARGIN.bottom);

  const shapes = [];
  for (let value = 0; value <= 4 * step; value += step) {
    const label = value.toLocaleString('en-US', { notation: 'compact' });
    shapes.push(shape('line', { x1: x(first), x2: x(last), y1: y(value), y2: y(value) }));
    shapes.push(shape('text', { x: x(first) - 8, y: y(value) + 4, 'text-anchor': 'end' }, label));
  }
  shapes.push(
    shape('text', { x: x(first), y: height - 4 }, '2 min ago'),
    shape('text', { x: x((first + last) / 2), y: height - 4, 'text-anchor': 'middle' }, '1 min ago'),
    shape('text', { x: x(last), y: height - 4, 'text-anchor': 'end' }, 'now'),
  );
  for (const [name, points] of Object.entries(series)) {
    if (!points.some(([, value]) => value > 0)) continue;
    shapes.push(shape('polyline', { class: name, points: points.map(([at, value]) => `${x(at)},${y(value)}`).join(' ') }));
  }
  svg.replaceChildren(...shapes);
}

/** A sample of a series' line, whose dashes tell it apart without its colour. @param {string} name */
function swatch(name) {
  const sample = shape('svg', { width: 22, height: 10, 'aria-hidden': 'true' });
  sample.append(shape('path', { class: name, d: 'M0 5h22' }));
  return sample;
}

export function trafficChart() {
  const svg = shape('svg', { id: 'chart', role: 'img', 'aria-label': 'Orders a second, over the last two minutes' });
  const legend = Object.entries(LABELS).map(([name, label]) => ({ name, label, rate: el('b') }));
  const outcomes = el('p', { id: 'outcomes', className: 'muted' });

  // The server counts only the orders that it answers. The sale's own counts show
  // every caller's, so their rise between two readings is drawn too.
  /** @type {Point[]} */
  let taken = [];
  /** @type {Point | undefined} */
  let previous;

  /** @param {Point} reading of the units that are held or sold */
  function recordTaken([at, units]) {
    if (previous && at - previous[0] < 0.5) return;
    if (previous) {
      const rate = Math.max(0, units - previous[1]) / (at - previous[0]);
      taken = [...taken.slice(-2 * SPAN_SECONDS), [(at + previous[0]) / 2 - 0.5, rate]];
    }
    previous = [at, units];
  }

  const keys = legend.map(({ name, label, rate }) => el('span', 'key', swatch(name), label, rate));
  return {
    node: el('section', 'card chart', heading('Orders a second', ...keys), svg, outcomes),
    /** @param {Detail} detail */
    update({ at, sale, traffic }) {
      if (sale) recordTaken([Date.parse(at) / 1000, sale.totals.held + sale.totals.sold]);
      const [first, last] = [traffic.seconds[0].unix, traffic.seconds[traffic.seconds.length - 1].unix];
      /** @type {Record<string, Point[]>} */
      const series = { taken: taken.filter(([unix]) => unix >= first && unix <= last) };
      for (const name of /** @type {const} */ (['refused', 'accepted', 'failed'])) {
        series[name] = traffic.seconds.map((second) => [second.unix, second[name]]);
      }
      draw(svg, series, first, last);
      for (const { name, rate } of legend) {
        const latest = series[name].at(-1);
        setText(rate, number(latest && last - latest[0] < CURRENT_SECONDS ? Math.round(latest[1]) : undefined));
      }
      const totals = Object.entries(traffic.outcomes).map(([outcome, count]) => `${number(count)} ${words(outcome)}`);
      setText(outcomes, `Answered by this server: ${totals.join(' · ') || 'no orders yet'}`);
    },
  };
}
