import { problemOf } from './api.js';
import { $, el, setText } from './dom.js';
import { sentence } from './format.js';

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {string} title names all that the action touches
 * @property {string} verb
 * @property {boolean} [isDestructive]
 * @property {import('./dom.js').Child[]} content
 * @property {() => Promise<string>} act returns what to tell the operator
 */

/**
 * Asks before an action. Each question gets a dialog of its own, which goes with its page,
 * so a late answer cannot reach another. If it was closed early, its page is told instead.
 * @param {Place} place @param {Question} question
 */
export function ask(place, { id, title, verb, isDestructive, content, act }) {
  const opener = document.activeElement;
  const error = el('p', { id: `${id}-error`, className: 'message bad', role: 'alert' });
  const proceed = el('button', isDestructive ? 'primary destructive' : 'primary', verb);
  const close = el('button', { id: `${id}-close`, type: 'button', autofocus: Boolean(isDestructive) }, 'Close');
  const buttons = el('div', 'buttons', proceed, close);
  const form = el('form', {}, el('h2', {}, title), ...content, error, buttons);
  const dialog = el('dialog', { id, ariaLabel: title }, form);

  function dismiss() {
    if (!dialog.isConnected) return;
    dialog.close();
    dialog.remove();
    place.signal.removeEventListener('abort', dismiss);
    (opener instanceof HTMLElement && opener.checkVisibility() ? opener : $('page')).focus({ preventScroll: true });
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (proceed.ariaDisabled) return;
    proceed.ariaDisabled = 'true';
    setText(error, '');
    try {
      const outcome = await act();
      dismiss();
      place.report(outcome);
    } catch (thrown) {
      const reason = sentence(problemOf(thrown).message);
      if (dialog.isConnected) setText(error, reason);
      else place.report(`${title}: ${reason}`, true);
    }
    proceed.ariaDisabled = null;
  };
  close.onclick = dialog.onclose = dismiss;
  place.signal.addEventListener('abort', dismiss);
  place.report('');
  document.body.append(dialog);
  dialog.showModal();
  return { form, error, buttons };
}
