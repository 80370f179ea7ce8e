import { get, post, salePath, token } from './api.js';
import { refreshFindings } from './doctor.js';
import { $, setAlert, setBadge, setText } from './dom.js';
import { clearOrder, findOrder } from './order.js';
import { askRestock } from './restock.js';
import { showSale, showSales } from './sales.js';

const REFRESH_MS = 1000;
const STALE_MS = 4000;
const DOCTOR_MS = 30_000;

/** The sale on show, which the buttons act on. @type {import('./sales.js').Summary | undefined} */
let current;
let latestRefresh = 0;
let doctorDueAt = 0;
let timer;

/** @returns {string} the sale that the address names, if any */
const chosenSale = () => new URLSearchParams(location.hash.slice(1)).get('sale') ?? '';

async function refresh() {
  clearTimeout(timer);
  const turn = ++latestRefresh;
  const slow = setTimeout(() => turn === latestRefresh && showLink('warning', 'slow'), STALE_MS);
  const answer = await get('v1/overview', { sale: chosenSale(), sku: $('sku-filter').value }).catch((problem) => problem);
  clearTimeout(slow);
  if (turn !== latestRefresh) return;
  if (answer.status === 401) return askToken();

  timer = setTimeout(refresh, REFRESH_MS);
  if (answer instanceof Error) {
    showLink('offline');
    setAlert($('trouble'), `The figures are not current: ${answer.message}.`);
  } else {
    show(answer);
  }
}

/** @param {string} tone @param {string} text */
function showLink(tone, text = tone) {
  setBadge($('link'), tone, text);
  $('board').classList.toggle('stale', tone !== 'live');
}

/** @param {any} overview as GET /v1/overview gives it */
function show({ sales, detail, at, trouble }) {
  if (detail?.name !== current?.name) {
    notify('');
    clearOrder();
  }
  current = sales.find((sale) => sale.name === detail?.name);
  // The default sale goes into the address, so that no other takes its place.
  if (current && !chosenSale()) history.replaceState(null, '', `#${new URLSearchParams({ sale: current.name })}`);
  showLink('live');
  setAlert($('trouble'), trouble && `The sales cannot be listed: ${trouble}`);
  $('sign-in').hidden = true;
  $('board').hidden = false;
  $('sign-out').hidden = !token.get();
  $('sale').hidden = $('finder').hidden = !current;
  $('no-sales').hidden = Boolean(sales.length || trouble);
  setAlert($('no-sale'), !current && !trouble && chosenSale() ? `There is no sale named ${chosenSale()}.` : '');
  showSales(sales, current?.name);
  if (current) showSale(current, detail, at);
  if (Date.now() >= doctorDueAt) {
    doctorDueAt = Date.now() + DOCTOR_MS;
    refreshFindings();
  }
}

function askToken() {
  setText($('sign-in-error'), token.get() ? 'That token is wrong.' : '');
  token.clear();
  showLink('note', 'signed out');
  setAlert($('trouble'), '');
  $('board').hidden = $('sign-out').hidden = true;
  $('sign-in').hidden = false;
  $('token').focus();
  doctorDueAt = 0;
}

/** @param {string} message @param {boolean} failed */
function notify(message, failed = false) {
  setText($('notice'), message);
  $('notice').className = failed ? 'alert' : '';
}

/** @param {'pause' | 'resume'} action */
async function switchSale(action) {
  const { name } = current;
  try {
    await post(`${salePath(name)}/${action}`);
    notify('');
  } catch (problem) {
    notify(`Could not ${action} ${name}: ${problem.message}.`, true);
  }
  refresh();
}

/** Takes the last sale and its buttons away at once, as the next may be slow to load. */
function leaveSale() {
  current = undefined;
  $('sale').hidden = $('finder').hidden = true;
  $('restock').close();
  $('sku-filter').value = '';
  setAlert($('no-sale'), `Loading ${chosenSale() || 'the first sale'}…`);
}

$('pause').onclick = () => switchSale('pause');
$('resume').onclick = () => switchSale('resume');
$('sku-filter').oninput = refresh;
$('sign-in').onsubmit = (event) => {
  event.preventDefault();
  token.set($('token').value.trim());
  $('token').value = '';
  refresh();
};
$('sign-out').onclick = () => {
  token.clear();
  location.reload();
};
$('find').onsubmit = (event) => {
  event.preventDefault();
  findOrder(current.name, $('buyer').value, $('order-id').value);
};
$('items').onclick = ({ target }) => {
  if (target.tagName !== 'BUTTON') return;
  askRestock(current.name, target.closest('tr').dataset.key, (message) => {
    notify(message);
    refresh();
  });
};
window.onhashchange = () => {
  leaveSale();
  refresh();
};
refresh();
