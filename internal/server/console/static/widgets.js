import { el, setText } from './dom.js';
import { clock, words } from './format.js';

const GOOD_NEWS_MS = 20_000;

/** Any other word is grey. */
const TONES = {
  good: ['live', 'open', 'ok', 'ready', 'up_to_date'],
  info: ['sold', 'paid', 'not_started'],
  warn: ['held', 'paused', 'warning', 'slow', 'degraded', 'behind', 'sold_out'],
  bad: ['offline', 'overloaded', 'down', 'unavailable', 'failing', 'halted', 'danger', 'not_ready', 'refund_due'],
};

/** @template {Element} Badge @param {Badge} node @param {string} word */
export function setBadge(node, word) {
  const tone = Object.entries(TONES).find(([, members]) => members.includes(word))?.[0] ?? 'plain';
  node.className = `badge ${tone}`;
  setText(node, words(word));
  return node;
}

/** @param {string} word */
export const badge = (word) => setBadge(el('span'), word);

/** A picture of the shares that are sold and held. The figures always stand beside it. */
export function stockBar() {
  const [sold, held] = [el('i', 'sold'), el('i', 'held')];
  return {
    node: el('div', { className: 'bar', ariaHidden: 'true' }, sold, held),
    /** @param {Units} units */
    update(units) {
      sold.style.width = `${units.stock && (100 * units.sold) / units.stock}%`;
      held.style.width = `${units.stock && (100 * units.held) / units.stock}%`;
    },
  };
}

/** @param {string} id @param {string} label @param {() => void} oninput */
export const searchBox = (id, label, oninput) =>
  el('input', { id, type: 'search', placeholder: label, ariaLabel: label, maxLength: 256, oninput, ...verbatim });

/** Keeps a phone's keyboard from correcting a name. */
export const verbatim = /** @type {const} */ ({ autocomplete: 'off', autocapitalize: 'off', spellcheck: false });

/** @param {string} text @param {string} subject tells a screen reader which of many it is @param {() => void} onclick */
export const rowButton = (text, subject, onclick) => el('button', { ariaLabel: `${text} ${subject}`, onclick }, text);

/** @param {string} title @param {...import('./dom.js').Child} beside */
export const heading = (title, ...beside) => el('div', 'heading', el('h2', {}, title), ...beside);

/** @param {string} title @param {string} about @param {...import('./dom.js').Child} beside */
export const pageHeading = (title, about, ...beside) =>
  el('div', 'title', el('div', 'heading', el('h1', {}, title), ...beside), el('p', 'muted', about));

/**
 * The line that tells how an action ended. It belongs to one page, and goes with it. A failure stays until the next action.
 * @param {string} id @param {AbortSignal} signal @param {() => void} refresh
 * @returns {Place & {node: HTMLElement}}
 */
export function noticeLine(id, signal, refresh) {
  const node = el('p', { id, role: 'status' });
  let fading = 0;
  return {
    node,
    signal,
    report(message, failed = false) {
      if (signal.aborted) return;
      node.className = `message notice ${failed ? 'bad' : 'good'}`;
      setText(node, message);
      clearTimeout(fading);
      if (!failed) fading = setTimeout(() => setText(node, ''), GOOD_NEWS_MS);
      refresh();
    },
  };
}

/** The line that says when what is on show was read, once it cannot be read again. @param {string} what */
export function ageLine(what) {
  const node = el('p', { className: 'message warn old', role: 'status' });
  let readAt = 0;
  /** @param {string} cause */
  const markOld = (cause) =>
    setText(node, readAt ? `Old: ${what} are from ${clock(readAt)}, because ${cause}.` : `Cannot read ${what}: ${cause}.`);
  return {
    node,
    markOld,
    markCurrent(at = Date.now()) {
      readAt = at;
      setText(node, '');
    },
    /** For a poll. */
    onTrouble: {
      /** @param {Error} problem */
      fail: (problem) => markOld(problem.message),
      slow: () => node.textContent || markOld('the server is slow'),
    },
  };
}

/** The most rows that the server gives. */
const MAX_ROWS = 500;

/** Lengthens a list that starts with `first` rows. @param {string} id @param {number} first @param {() => void} refresh */
export function moreButton(id, first, refresh) {
  let limit = first;
  const node = el('button', { id, hidden: true }, 'Show more');
  node.onclick = () => {
    limit = Math.min(limit + 100, MAX_ROWS);
    refresh();
  };
  return {
    node,
    limit: () => limit,
    reset() {
      limit = first;
    },
    /** @param {boolean} hasMore */
    offer(hasMore) {
      node.hidden = !hasMore || limit === MAX_ROWS;
    },
  };
}
