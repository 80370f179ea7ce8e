import { saleLink } from './address.js';
import { get, post } from './api.js';
import { ask } from './dialog.js';
import { el, keyedList, setText } from './dom.js';
import { counted, joined, number, span } from './format.js';
import { poll } from './poll.js';
import { may } from './session.js';
import { ageLine, badge, noticeLine, pageHeading, rowButton, setBadge } from './widgets.js';

const REFRESH_MS = 2000;

/** @param {Place} place @param {string} hook @param {HookFailure} failure */
function askSkip(place, hook, { sale, event_id: eventID }) {
  const effect = `${hook} will never get the event ${eventID} of ${sale}, and goes on with the next. The feed and other hooks keep it.`;
  ask(place, {
    id: 'skip',
    title: `Skip an event for ${hook}`,
    verb: 'Skip the event',
    isDestructive: true,
    content: [el('p', {}, effect)],
    async act() {
      await post(`v1/hooks/${encodeURIComponent(hook)}/skip`, { event_id: eventID });
      return `${hook} will pass over the event ${eventID} on its next attempt.`;
    },
  });
}

/** @param {Place} place @param {string} hook @param {HookFailure} first @returns {import('./dom.js').Row<HookFailure>} */
function failureRow(place, hook, first) {
  const { sale, event_id: eventID } = first;
  const reason = el('div');
  const where = el('small', {}, eventID ? `at the event ${eventID}` : 'No single event is at fault, so there is none to skip.');
  const action = eventID && may('admin') && rowButton('Skip', `the event ${eventID}`, () => askSkip(place, hook, first));
  return {
    node: el('li', 'line', el('a', { href: saleLink(sale) }, sale), el('div', {}, reason, where), action),
    update: ({ failure }) => setText(reason, failure),
  };
}

/** @param {Place} place @param {Hook} first @returns {import('./dom.js').Row<Hook>} */
function hookEntry(place, { name }) {
  const state = badge('unknown');
  const progress = el('p', 'muted');
  const failures = el('ul', 'stack');
  const keyOf = (/** @type {HookFailure} */ { sale, event_id: eventID }) => eventID ?? `sale ${sale}`;
  const showFailures = keyedList(failures, keyOf, (failure) => failureRow(place, name, failure));
  return {
    node: el('li', { className: 'entry', tabIndex: -1 }, el('div', 'heading', el('h2', {}, name), state), progress, failures),
    update(hook) {
      setBadge(state, hook.sales_failing ? 'failing' : hook.behind ? 'behind' : 'up_to_date');
      const waiting = `${counted(hook.behind, 'entry', 'entries')} to go`;
      const failing = hook.sales_failing && `failing in ${counted(hook.sales_failing, 'sale')}`;
      const unlisted = hook.sales_failing - hook.failures.length;
      setText(progress, joined(`Lag ${span(hook.lag_ms)}`, waiting, failing, unlisted && `${number(unlisted)} not shown`));
      showFailures(hook.failures);
    },
  };
}

/** @param {AbortSignal} signal @returns {Page} */
export function hooksPage(signal) {
  const notice = noticeLine('notice', signal, () => reading.refresh());
  const age = ageLine('the hooks');
  const summary = el('p', { className: 'muted', role: 'status' }, 'Loading…');
  const list = el('ul', { id: 'hooks', className: 'entries', tabIndex: -1 });
  const showHooks = keyedList(
    list,
    (/** @type {Hook} */ hook) => hook.name,
    (hook) => hookEntry(notice, hook),
  );

  /** @param {string} cause */
  function markOld(cause) {
    age.markOld(cause);
    for (const state of list.querySelectorAll('.badge.good')) setBadge(state, 'unknown');
  }

  const reading = poll(signal, {
    everyMs: REFRESH_MS,
    read: (turn) => get('v1/hooks', {}, turn),
    /** @param {{hooks: Hook[], trouble?: string}} answer */
    show({ hooks, trouble }) {
      if (hooks.length > 0 || !trouble) {
        age.markCurrent();
        setText(summary, hooks.length ? '' : 'No hook or webhook follows any sale.');
        showHooks(hooks);
      }
      if (trouble) markOld(trouble);
    },
    fail: ({ message }) => markOld(message),
    slow: () => markOld('the server is slow'),
  });
  const title = pageHeading('Hooks and webhooks', 'How far each has got through the events of all sales. Orders never wait for them.');
  return { title: 'Hooks', nodes: [title, notice.node, age.node, el('section', 'card', summary, list)] };
}
