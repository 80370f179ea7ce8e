import { problemOf } from './api.js';
import { keepingFocus } from './dom.js';

const SLOW_MS = 4000;
const TYPING_MS = 120;

/**
 * @template T
 * @typedef {object} Reader
 * @property {number} everyMs
 * @property {(signal: AbortSignal) => Promise<T>} read
 * @property {(answer: T) => void} show
 * @property {(problem: import('./api.js').Problem) => void} fail
 * @property {() => void} slow is called when an answer is overdue
 */

/** @typedef {{refresh: () => void, afterTyping: () => void}} Poll */

/**
 * Reads again and again until `until` aborts. A refresh drops the reading in
 * progress, so an answer to an older question is never shown.
 * @template T @param {AbortSignal} until @param {Reader<T>} reader @returns {Poll}
 */
export function poll(until, { everyMs, read, show, fail, slow }) {
  let turn = new AbortController();

  /** @param {AbortSignal} signal */
  async function take(signal) {
    const overdue = setTimeout(() => signal.aborted || slow(), SLOW_MS);
    const apply = await read(signal).then(
      (answer) => () => show(answer),
      (thrown) => () => fail(problemOf(thrown)),
    );
    clearTimeout(overdue);
    if (signal.aborted) return;
    startIn(everyMs);
    keepingFocus(apply);
  }

  /** @param {number} delayMs */
  function startIn(delayMs) {
    turn.abort();
    turn = new AbortController();
    const { signal } = turn;
    setTimeout(() => signal.aborted || until.aborted || take(signal), delayMs);
  }

  until.addEventListener('abort', () => turn.abort());
  startIn(0);
  return { refresh: () => startIn(0), afterTyping: () => startIn(TYPING_MS) };
}
