// The header's badge and the banner under it, which stay in view on every page.

import { $, setText } from './dom.js';
import { counted, sentence } from './format.js';
import { setBadge } from './widgets.js';

let pageTitle = '';
let alarm = '';

function nameTab() {
  document.title = [alarm && `(${alarm})`, pageTitle && `${pageTitle} ·`, 'Stockade'].filter(Boolean).join(' ');
}

/** @param {string} title */
export function setPageTitle(title) {
  pageTitle = title;
  nameTab();
}

/** @param {string} word @param {string} trouble @param {boolean} isGrave */
export function showState(word, trouble = '', isGrave = false) {
  setBadge($('link'), word);
  $('banner').hidden = !trouble;
  $('banner').className = isGrave ? 'bad' : 'warn';
  $('troubled').hidden = $('troubled-hooks').hidden = true;
  setText($('trouble'), trouble);
  // The trouble's text can count the seconds, so a screen reader hears it only when the state changes.
  if (alarm !== (trouble && word)) setText($('announcement'), trouble);
  alarm = trouble && word;
  nameTab();
}

/** @param {Overview} overview */
export function showHealth({ status, sales_in_trouble: inTrouble, sales_down: down, detail }) {
  // The chosen sale is read each time, so it may know of trouble before the others are read again.
  const isNews = status.state === 'ok' && detail && detail.status.state !== 'ok';
  if (isNews) showState('degraded', `${detail.name}: ${detail.status.detail}`, detail.status.state === 'down');
  else if (status.state === 'ok') showState('live');
  else {
    const effect = down ? `${counted(down, 'sale takes', 'sales take')} no orders. ` : '';
    showState(status.state, effect + sentence(status.detail ?? ''), status.state === 'down' || down > 0);
    $(status.cause?.startsWith('hook_') ? 'troubled-hooks' : 'troubled').hidden = inTrouble === 0;
  }
}
