import { $, number, setText } from './dom.js';

/** @typedef {{unix: number, accepted: number, refused: number, failed: number}} Second */

const SPAN_SECONDS = 120;
const MARGIN = { left: 44, right: 6, top: 8, bottom: 20 };

// The server counts only the orders that it answers. The sale's own counts show
// every caller's, so their rise between two readings is drawn too.
let taken = { sale: '', at: 0, units: 0, /** @type {[number, number][]} */ points: [] };

/** @param {string} sale @param {number} at in seconds @param {number} units held and sold */
export function recordTaken(sale, at, units) {
  if (sale === taken.sale && at - taken.at < 0.5) return;
  const rate = Math.max(0, units - taken.units) / (at - taken.at);
  const points = sale === taken.sale ? [...taken.points.slice(-2 * SPAN_SECONDS), [(at + taken.at) / 2 - 0.5, rate]] : [];
  taken = { sale, at, units, points };
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {string} text @returns {SVGElement} */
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
  return [1, 2, 3, 5, 10].map((digit) => digit * power).find((step) => step >= least);
}

/** @param {string} sale @param {Second[]} seconds */
export function drawChart(sale, seconds) {
  window.onresize = () => drawChart(sale, seconds);
  const [first, last] = [seconds[0].unix, seconds.at(-1).unix];
  /** @type {Record<string, [number, number][]>} */
  const series = {};
  for (const name of ['failed', 'refused', 'accepted']) series[name] = seconds.map((second) => [second.unix, second[name]]);
  series.taken = taken.sale === sale ? taken.points.filter(([at]) => at >= first && at <= last) : [];

  const { width, height } = $('chart').getBoundingClientRect();
  const step = gridStep(Math.max(...Object.values(series).flat().map(([, value]) => value)));
  const x = (at) => MARGIN.left + ((at - first) / (last - first)) * (width - MARGIN.left - MARGIN.right);
  const y = (value) => height - MARGIN.bottom - (value / (4 * step)) * (height - MARGIN.top - MARGIN.bottom);

  const shapes = [];
  for (let value = 0; value <= 4 * step; value += step) {
    const label = value.toLocaleString('en-US', { notation: 'compact' });
    shapes.push(shape('line', { x1: x(first), x2: x(last), y1: y(value), y2: y(value) }));
    shapes.push(shape('text', { x: x(first) - 8, y: y(value) + 4, 'text-anchor': 'end' }, label));
  }
  for (const [at, anchor, label] of [[first, 'start', '2 min ago'], [(first + last) / 2, 'middle', '1 min ago'], [last, 'end', 'now']]) {
    shapes.push(shape('text', { x: x(at), y: height - 4, 'text-anchor': anchor }, label));
  }
  for (const [name, points] of Object.entries(series)) {
    setText($(`rate-${name}`), number(points.length ? Math.round(points.at(-1)[1]) : undefined));
    if (points.some(([, value]) => value > 0)) {
      shapes.push(shape('polyline', { class: name, points: points.map(([at, value]) => `${x(at)},${y(value)}`).join(' ') }));
    }
  }
  $('chart').replaceChildren(...shapes);
}
