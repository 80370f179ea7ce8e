// A restock or a refund is stored from before it is sent until its outcome is known.
// So a reopened dialog, a reload or another tab repeats it under the same id.

import { Problem, problemOf } from './api.js';
import { ask } from './dialog.js';
import { el, setText } from './dom.js';
import { sentence } from './format.js';

/**
 * @template Body
 * @typedef {object} Change
 * @property {string[]} subject what it changes, such as a sale and a SKU
 * @property {(id: string) => Body} compose reads the dialog's fields
 * @property {(body: Body) => void} restore fills them
 * @property {(body: Body) => Promise<string>} send
 */

/**
 * Says whether a failure proves that no attempt has counted.
 * @param {Problem} problem @param {boolean} isRepeat
 */
function neverCounted({ status, code }, isRepeat) {
  if (!code) return false; // a gateway's answer
  const refusedBySale = [404, 409, 422].includes(status);
  return refusedBySale || (!isRepeat && code !== 'outcome_unknown');
}

const newID = () => `console-${crypto.getRandomValues(new BigUint64Array(2)).join('-')}`;

/**
 * Asks for a change that must count only once.
 * @template Body
 * @param {Place} place @param {Omit<import('./dialog.js').Question, 'act'>} question @param {Change<Body>} change
 */
export function askOnce(place, question, { subject, compose, restore, send }) {
  const key = `stockade-${question.id}-${JSON.stringify(subject)}`;
  const advice = `It may have gone through. Press ${question.verb} again: it counts only once.`;
  let unsettled = localStorage.getItem(key);

  const { form, error, buttons } = ask(place, { ...question, act });
  const forget = el('button', { id: `${question.id}-forget`, type: 'button' }, 'Forget it and start another');
  buttons.append(forget);

  function lockFields() {
    for (const field of form.querySelectorAll('input')) {
      field[field.type === 'checkbox' ? 'disabled' : 'readOnly'] = Boolean(unsettled);
    }
  }

  function offerRepeat() {
    lockFields();
    forget.hidden = !unsettled;
  }

  function settle() {
    if (localStorage.getItem(key) === unsettled) localStorage.removeItem(key);
    unsettled = null;
  }

  async function act() {
    const isRepeat = Boolean(unsettled);
    unsettled ??= JSON.stringify(compose(newID()));
    localStorage.setItem(key, unsettled);
    lockFields();
    forget.hidden = true;
    try {
      const outcome = await send(JSON.parse(unsettled));
      settle();
      return outcome;
    } catch (thrown) {
      const problem = problemOf(thrown);
      if (neverCounted(problem, isRepeat)) settle();
      offerRepeat();
      throw unsettled ? new Problem(problem.status, problem.code, `${sentence(problem.message)} ${advice}`) : problem;
    }
  }

  forget.onclick = () => {
    settle();
    form.reset();
    setText(error, '');
    form.querySelector('input')?.focus();
    offerRepeat();
  };
  if (unsettled) {
    restore(JSON.parse(unsettled));
    setText(error, `This earlier ${question.id} got no answer. ${advice}`);
  }
  offerRepeat();
}
