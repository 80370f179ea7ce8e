// What a signed-in operator sees: the list of sales, and the page that the address names.

import { address, saleLink } from './address.js';
import { doctor } from './doctor.js';
import { $, el, setText } from './dom.js';
import { hooksPage } from './hooks.js';
import { locksPage } from './locks.js';
import { salePage } from './sale.js';
import { salesList } from './sales.js';
import { may } from './session.js';
import { setPageTitle } from './status.js';

/** A phone shows the list or a sale, and a wider screen both. console.css has the same width. */
const showsBoth = matchMedia('(min-width: 801px)');

/** @param {() => void} navigate @returns {Page} */
function startPage(navigate) {
  const message = el('p', { id: 'no-sales', className: 'card' });
  return {
    title: 'Sales',
    nodes: [el('h1', 'unseen', 'Sales'), message],
    update({ total, trouble, sales: [first] }) {
      setText(message, total || trouble ? '' : 'There are no sales yet. Create one with: stockade sale apply FILE');
      if (!first || !showsBoth.matches) return;
      // The default sale goes into the address, so that no other takes its place.
      history.replaceState(null, '', saleLink(first.name));
      navigate();
    },
  };
}

/** @param {AbortSignal} signal ends with the token's scope @param {import('./poll.js').Poll} overview */
export function openBoard(signal, overview) {
  const list = salesList(overview);
  const checks = may('admin') ? doctor(signal) : undefined;
  let visit = new AbortController();
  /** @type {Page} */
  let page;

  /** @param {AbortSignal} whileShown @returns {Page} */
  function create(whileShown) {
    const { page: name, sale } = address();
    if (name === 'locks') return locksPage(whileShown);
    if (name === 'hooks') return hooksPage(whileShown);
    if (name === 'doctor') return checks?.page ?? { title: 'Doctor', nodes: [el('p', 'card', 'The doctor needs an admin token.')] };
    return sale ? salePage(sale, whileShown, overview) : startPage(navigate);
  }

  /** Takes the last page and its buttons away at once, as the next may be slow to load. */
  function navigate() {
    visit.abort();
    visit = new AbortController();
    page = create(AbortSignal.any([signal, visit.signal]));
    const { page: name, sale } = address();
    $('board').className = sale ? 'sale' : name;
    for (const link of $('pages').querySelectorAll('a')) link.ariaCurrent = (link.hash || '#sales') === `#${name}` ? 'page' : null;
    $('page').replaceChildren(...page.nodes);
    setPageTitle(page.title);
    overview.refresh();
  }

  function follow() {
    navigate();
    scrollTo(0, 0);
    const focused = document.activeElement;
    if (focused === document.body || !focused?.checkVisibility())
      $(page.title === 'Sales' ? 'sales' : 'page').focus({ preventScroll: true });
  }

  addEventListener('hashchange', follow, { signal });
  signal.addEventListener('abort', () => {
    $('board').hidden = $('pages').hidden = true;
  });
  $('troubled').onclick = () => {
    list.showTroubled();
    if (address().page !== 'sales' || !showsBoth.matches) location.hash = '';
  };
  $('sidebar').replaceChildren(...list.nodes);
  $('doctor-link').hidden = !checks;
  $('board').hidden = $('pages').hidden = false;
  navigate();

  return {
    query: () => ({ item_limit: '1', ...list.query(), ...page.query?.() }),
    /** @param {Overview} answer */
    update(answer) {
      for (const part of [list, checks, page]) part?.update?.(answer);
    },
    /** @param {string} cause */
    markOld(cause) {
      for (const part of [list, checks, page]) part?.markOld?.(cause);
    },
  };
}
