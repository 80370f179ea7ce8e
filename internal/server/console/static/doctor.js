import { get } from './api.js';
import { $, element, entry, setBadge } from './dom.js';

const GRAVEST_FIRST = ['danger', 'warning', 'note', 'ok'];

/** @typedef {{level: string, subject?: string, summary: string, risk?: string, fix?: string}} Finding */

/** @param {Finding} finding @returns {HTMLElement} */
function describe({ level, subject, summary, risk, fix }) {
  const notes = [subject, risk, fix && `Fix: ${fix}`].filter(Boolean);
  return entry(level, summary, ...notes.map((note) => element('small', '', note)));
}

let shown = '';

export async function refreshFindings() {
  let report;
  try {
    report = await get('v1/doctor');
  } catch (problem) {
    shown = '';
    $('verdict').hidden = true;
    $('findings').replaceChildren(element('p', 'muted', `No findings to show: ${problem.message}.`));
    return;
  }
  if (JSON.stringify(report) === shown) return;
  shown = JSON.stringify(report);

  /** @type {Finding[]} */
  const findings = report.findings.toSorted((a, b) => GRAVEST_FIRST.indexOf(a.level) - GRAVEST_FIRST.indexOf(b.level));
  const urgent = findings.filter(({ level }) => level === 'danger' || level === 'warning');
  const rest = findings.slice(urgent.length);
  const label = `${rest.length} ${rest.some(({ level }) => level === 'note') ? 'notes and passed checks' : 'passed'}`;
  const folded = element('details', '', element('summary', '', label), ...rest.map(describe));
  folded.open = $('findings').querySelector('details')?.open ?? false;
  setBadge($('verdict'), ...(report.ready ? ['ok', 'ready'] : ['danger', 'not ready']));
  $('findings').replaceChildren(...urgent.map(describe), ...(rest.length ? [folded] : []));
}
