import { get, token } from './api.js';
import { $, setText } from './dom.js';

/** From the narrowest to the widest. */
const SCOPES = ['metrics', 'read', 'application', 'admin'];

/** A reload of the server's file can change a token's scope. */
const RECHECK_MS = 3000;

const field = /** @type {HTMLInputElement} */ ($('token'));

/** @type {Bearer | undefined} */
let bearer;
let checkedAt = 0;

export const scope = () => bearer?.scope;

/** @param {'application' | 'admin'} needed */
export const may = (needed) => SCOPES.indexOf(scope() ?? '') >= SCOPES.indexOf(needed);

/** @param {AbortSignal} signal */
export async function checkToken(signal) {
  if (Date.now() - checkedAt < RECHECK_MS) return;
  bearer = /** @type {Bearer} */ (await get('v1/token', {}, signal));
  checkedAt = Date.now();
  setText($('bearer'), bearer.name ? `${bearer.name} (${bearer.scope})` : '');
  $('sign-out').hidden = !bearer.name;
}

/** @param {import('./api.js').Problem} refusal @param {() => void} retry */
export function askToken(refusal, retry) {
  const reason = refusal.status === 401 ? 'That token is wrong.' : `That token cannot open the console: ${refusal.message}.`;
  setText($('sign-in-error'), token.get() ? reason : '');
  token.clear();
  bearer = undefined;
  checkedAt = 0;
  setText($('bearer'), '');
  $('sign-out').hidden = true;
  $('sign-in').onsubmit = (event) => {
    event.preventDefault();
    token.set(field.value);
    field.value = '';
    retry();
  };
  $('sign-in').hidden = false;
  field.focus();
}

$('sign-out').onclick = () => {
  token.clear();
  location.reload();
};
