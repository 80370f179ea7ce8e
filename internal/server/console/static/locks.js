import { get, post } from './api.js';
import { ask } from './dialog.js';
import { el, keyedList, setText } from './dom.js';
import { counted, joined, span } from './format.js';
import { poll } from './poll.js';
import { may } from './session.js';
import { ageLine, noticeLine, pageHeading, rowButton, searchBox } from './widgets.js';

const REFRESH_MS = 2000;
const ENOUGH = 100;
const MAX_PAGES = 10;

/** @typedef {{locks: LockState[], next?: string}} LockPage */

/**
 * Finds the lock of exactly that name and then, for an admin, those that start with it.
 * @param {string} name @param {AbortSignal} signal @returns {Promise<LockPage>}
 */
async function findLocks(name, signal) {
  /** @type {Map<string, LockState>} */
  const found = new Map();
  if (name) {
    const exact = /** @type {LockState} */ (await get('v1/locks/show', { name }, signal));
    if (exact.holders.length + exact.waiters.length > 0) found.set(name, { ...exact, name });
  }
  let next = '';
  for (let pages = 0; may('admin') && pages < MAX_PAGES && found.size < ENOUGH; pages++) {
    const page = /** @type {LockPage} */ (await get('v1/locks/held', { prefix: name, cursor: next }, signal));
    for (const lock of page.locks) found.set(lock.name, lock);
    next = page.next ?? '';
    if (!next) break;
  }
  // A name comes before those that start with it.
  return { locks: [...found.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), next };
}

/** @param {string} name @param {LockPage} page */
function describePage(name, { locks, next }) {
  if (!may('admin')) {
    if (!name) return "Type a lock's whole name. Only an admin token can list and break locks.";
    return locks.length ? '' : `Nobody holds “${name}”.`;
  }
  if (next) return `Showing ${counted(locks.length, 'lock')} of more. Type a whole name to find any other.`;
  if (locks.length) return counted(locks.length, 'lock');
  return name ? `No lock in use starts with “${name}”.` : 'No lock is in use.';
}

/** @param {Place} place @param {string} name @param {string} owner */
function askBreak(place, name, owner) {
  const warning = `This takes the lock from ${owner}. If that holder is alive, it works on beside the next one until it next renews.`;
  ask(place, {
    id: 'break',
    title: `Break the lock ${name}`,
    verb: 'Break the lock',
    isDestructive: true,
    content: [el('p', {}, warning)],
    async act() {
      await post('v1/locks/break', { name, owner });
      return `${owner} no longer holds ${name}.`;
    },
  });
}

/** @param {Place} place @param {string} name @param {Holder} first @returns {import('./dom.js').Row<Holder>} */
function holderRow(place, name, { owner, mode }) {
  const terms = el('small');
  const action = may('admin') && rowButton('Break', `${name} held by ${owner}`, () => askBreak(place, name, owner));
  return {
    node: el('li', 'holder', el('div', {}, el('div', 'code', owner), terms), action),
    update({ fence, permits, weight = 1, released, expires_after_ms: left }) {
      const share = permits && `${weight} of ${counted(permits, 'permit')}`;
      setText(terms, joined(mode, `expires in ${span(left)}`, share, fence && `fence ${fence}`, released && 'kept for its least time'));
    },
  };
}

/** @param {Place} place @param {LockState} first @returns {import('./dom.js').Row<LockState>} */
function lockEntry(place, { name }) {
  const queue = el('small');
  const holders = el('ul', 'stack');
  const showHolders = keyedList(
    holders,
    (/** @type {Holder} */ { owner, mode }) => `${mode} ${owner}`,
    (holder) => holderRow(place, name, holder),
  );
  return {
    node: el('li', 'entry', el('div', 'heading', el('h2', {}, name), queue), holders),
    update(lock) {
      showHolders(lock.holders);
      setText(queue, joined(lock.waiters.length && `${lock.waiters.length} waiting`, lock.more && `${lock.more} more not shown`));
    },
  };
}

/** @param {AbortSignal} signal @returns {Page} */
export function locksPage(signal) {
  const search = searchBox('lock-search', 'Search by name', () => reading.afterTyping());
  const notice = noticeLine('notice', signal, () => reading.refresh());
  const age = ageLine('the locks');
  const summary = el('p', { id: 'locks-summary', className: 'muted', role: 'status' }, 'Loading…');
  const list = el('ul', { id: 'locks', className: 'entries', tabIndex: -1 });
  const showLocks = keyedList(
    list,
    (/** @type {LockState} */ lock) => lock.name,
    (lock) => lockEntry(notice, lock),
  );
  const reading = poll(signal, {
    everyMs: REFRESH_MS,
    read: (turn) => findLocks(search.value.trim(), turn),
    show(page) {
      age.markCurrent();
      setText(summary, describePage(search.value.trim(), page));
      showLocks(page.locks);
    },
    ...age.onTrouble,
  });
  const title = pageHeading('Locks', 'Who holds each lock, and how many wait for it.', search);
  return { title: 'Locks', nodes: [title, notice.node, age.node, el('section', 'card', summary, list)] };
}
