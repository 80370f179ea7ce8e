import { post, problemOf, salePath } from './api.js';
import { trafficChart } from './chart.js';
import { el, setText } from './dom.js';
import { joined, number, sentence, when } from './format.js';
import { itemsPanel } from './items.js';
import { ordersPanel } from './orders.js';
import { may } from './session.js';
import { saleTiles } from './tiles.js';
import { ageLine, badge, noticeLine, setBadge } from './widgets.js';

/** @param {Sale} sale */
function termsOf(sale) {
  return joined(
    sale.durability,
    sale.hold ? `holds for ${sale.hold.replace(/(?<=m)0s$/, '').replace(/(?<=h)0m$/, '')}` : 'sold at once',
    sale.per_buyer && `${number(sale.per_buyer)} a buyer`,
    sale.shards > 1 && `${sale.shards} shards`,
    sale.starts_at && `from ${when(sale.starts_at)}`,
    sale.ends_at && `until ${when(sale.ends_at)}`,
  );
}

/**
 * Each button keeps its meaning and its place, so a colleague's change cannot turn a click into its opposite.
 * @param {Place} place @param {string} name @param {'pause' | 'resume'} action @param {string} label
 */
function switchButton(place, name, action, label) {
  const button = el('button', { id: action }, label);
  button.onclick = async () => {
    if (button.ariaDisabled === 'true') return; // A disabled button would lose the focus.
    try {
      await post(`${salePath(name)}/${action}`);
      place.report('');
    } catch (thrown) {
      const { code, message } = problemOf(thrown);
      const verdict = code === 'outcome_unknown' ? `The ${action} of ${name} may not have happened` : `Could not ${action} ${name}`;
      place.report(`${verdict}: ${message}.`, true);
    }
  };
  return button;
}

/**
 * All that is on this page belongs to one sale, and goes when another is chosen.
 * @param {string} name @param {AbortSignal} signal @param {import('./poll.js').Poll} overview @returns {Page}
 */
export function salePage(name, signal, overview) {
  const notice = noticeLine('notice', signal, overview.refresh);
  const [pause, resume] = [switchButton(notice, name, 'pause', 'Pause'), switchButton(notice, name, 'resume', 'Resume')];
  const phase = Object.assign(badge('unknown'), { id: 'phase' });
  const terms = el('p', 'muted');
  const trouble = el('p', { id: 'sale-trouble' });
  const age = ageLine('the figures');
  const [tiles, chart, items] = [saleTiles(), trafficChart(), itemsPanel(name, signal, overview)];

  const title = el('div', 'heading', el('h1', { id: 'sale-name' }, name), phase, may('admin') && el('div', 'buttons', pause, resume));
  const content = el('div', { className: 'stack', hidden: true }, el('div', 'title', title, terms), notice.node, trouble, age.node);
  content.append(tiles.node, chart.node, items.node, ordersPanel(name, signal));
  const absent = el('p', { id: 'no-sale', className: 'card', role: 'status' }, `Loading ${name}…`);

  let hasFigures = false;

  /** @param {boolean | undefined} isPaused undefined if that is not known */
  function offerSwitches(isPaused) {
    pause.ariaDisabled = String(isPaused === true);
    resume.ariaDisabled = String(isPaused === false);
  }

  /** @param {Detail} detail */
  function show(detail) {
    const { sale, status, stale } = detail;
    // What the server remembers of a sale that it cannot read may be older than what is on show.
    if (sale && (!stale || !hasFigures)) {
      hasFigures = true;
      age.markCurrent(Date.parse(detail.at));
      tiles.showTotals(sale);
    }
    if (stale) age.markOld('the sale cannot be read now');
    tiles.showLag(detail);
    content.classList.toggle('stale', stale);
    setBadge(phase, detail.phase);
    offerSwitches(stale ? undefined : sale?.paused);
    if (sale) setText(terms, termsOf(sale));
    trouble.className = `message ${status.state === 'down' ? 'bad' : 'warn'}`;
    setText(trouble, status.detail ? `${status.state === 'down' ? 'This sale takes no orders. ' : ''}${sentence(status.detail)}` : '');
    for (const part of [chart, items]) part.update(detail);
  }

  return {
    title: name,
    nodes: [el('a', { className: 'back', href: '#' }, '‹ All sales'), absent, content],
    query: () => ({ sale: name, ...items.query() }),
    update({ detail }) {
      content.hidden = !detail;
      setText(absent, detail ? '' : `There is no sale named ${name}.`);
      if (detail) show(detail);
    },
    markOld(cause) {
      content.classList.add('stale');
      age.markOld(cause);
      items.markOld(cause);
      setBadge(phase, 'unknown');
      offerSwitches(undefined);
    },
  };
}
