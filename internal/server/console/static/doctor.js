import { get, problemOf } from './api.js';
import { $, el, keepingFocus, setText } from './dom.js';
import { clock, counted, joined, number, sentence, span, when, words } from './format.js';
import { badge, pageHeading, setBadge } from './widgets.js';

const GRAVEST_FIRST = ['danger', 'warning', 'note', 'ok'];

/** A shop has a finding for each of its sales. */
const MAX_SHOWN_OF_A_KIND = 10;

/** @param {Finding} finding */
function findingRow({ level, check, subject, summary, risk, fix, at, took_ms: took }) {
  const title = el('h2', {}, words(check), subject && el('span', 'muted', ` · ${subject}`));
  const notes = [risk, fix && `Fix: ${fix}`].map((note) => note && el('small', {}, note));
  const time = el('small', 'time', joined(clock(at), took < 1 ? '<\u00a01\u00a0ms' : span(Math.round(took))));
  return el('li', 'entry line', badge(level), el('div', {}, title, el('p', {}, summary), ...notes), time);
}

/** @param {Finding[]} kind @param {string} summary @returns {Finding} */
function summed(kind, summary) {
  const { level, check, at } = kind[kind.length - 1];
  return { level, check, at, summary, took_ms: kind.reduce((sum, finding) => sum + finding.took_ms, 0) };
}

/** @param {Finding[]} findings */
function findingRows(findings) {
  const sorted = findings.toSorted((a, b) => GRAVEST_FIRST.indexOf(a.level) - GRAVEST_FIRST.indexOf(b.level));
  return [...Map.groupBy(sorted, ({ level, check }) => `${level} ${check}`).values()].flatMap((kind) => {
    if (kind.length <= MAX_SHOWN_OF_A_KIND) return kind.map(findingRow);
    if (kind[0].level === 'ok') return findingRow(summed(kind, `All of these ${number(kind.length)} passed.`));
    const rest = kind.splice(MAX_SHOWN_OF_A_KIND);
    return [...kind, summed(rest, `And ${number(rest.length)} more. stockade doctor lists them all.`)].map(findingRow);
  });
}

/**
 * The doctor reads every sale, so it is not polled. It runs at first, on request,
 * and when the server's state changes. Its verdict is withdrawn meanwhile.
 * @param {AbortSignal} signal
 */
export function doctor(signal) {
  const verdict = Object.assign(badge('unknown'), { id: 'verdict' });
  const again = el('button', { id: 'run-doctor', onclick: () => again.ariaDisabled || run() }, 'Run again');
  const ranAt = el('p', { id: 'doctor-time', className: 'muted', role: 'status' });
  const trouble = el('p', { className: 'message warn', role: 'status' });
  const list = el('ul', { id: 'findings', className: 'entries' });
  const title = pageHeading('Doctor', 'Whether Redis and the ledger are ready for a sale.', verdict, el('div', 'buttons', again));
  let latest = 0;
  let judgedState = '';

  /** @param {string} word */
  function setVerdict(word) {
    setBadge(verdict, word);
    $('doctor-alarm').hidden = word !== 'not_ready';
  }

  /** @param {DoctorReport} report */
  function show({ ready, findings, at }) {
    // The server shares a report for a moment, so this one may be from just before the outage.
    if (ready && judgedState.startsWith('down')) return withdraw('the state has changed since');
    setVerdict(ready ? 'ready' : 'not_ready');
    setText(trouble, '');
    setText(ranAt, joined(`Ran ${when(at)}`, counted(findings.length, 'check')));
    list.replaceChildren(...findingRows(findings));
  }

  /** @param {string} cause */
  function markOld(cause) {
    latest++;
    again.ariaDisabled = null;
    setVerdict('unknown');
    setText(trouble, sentence(`${list.children.length ? 'these findings are old' : 'the doctor could not run'}: ${cause}`));
  }

  /** Also has it run again with the next overview. @param {string} cause */
  function withdraw(cause) {
    judgedState = '';
    markOld(cause);
  }

  async function run() {
    const turn = ++latest;
    again.ariaDisabled = 'true';
    setVerdict('checking');
    try {
      const report = /** @type {DoctorReport} */ (await get('v1/doctor', {}, signal));
      if (turn !== latest) return;
      again.ariaDisabled = null;
      keepingFocus(() => show(report));
    } catch (thrown) {
      if (turn === latest) markOld(problemOf(thrown).message);
    }
  }

  return {
    /** @type {Page} */
    page: { title: 'Doctor', nodes: [title, trouble, el('section', 'card', ranAt, list)] },
    /** @param {Overview} overview */
    update({ status, sales_down: down }) {
      const state = joined(status.state, status.cause, down > 0 && 'sales are down');
      if (state !== judgedState) run();
      judgedState = state;
    },
    markOld: withdraw,
  };
}
