const TOKEN = 'stockade-token';
const TIMEOUT_MS = 20_000;

/** A problem document. With no answer at all, the status is 0. A gateway's answer has no code. */
export class Problem extends Error {
  /** @param {number} status @param {string | undefined} code @param {string} detail */
  constructor(status, code, detail) {
    super(detail);
    this.status = status;
    this.code = code;
  }
}

/** @param {unknown} thrown @returns {Problem} */
export function problemOf(thrown) {
  if (thrown instanceof Problem) return thrown;
  return new Problem(0, undefined, thrown instanceof Error ? thrown.message : String(thrown));
}

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  /** A mistyped token must be wrong, not unsendable. @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN, value.trim().replace(/[^ -~]/g, ' ')),
  clear: () => sessionStorage.removeItem(TOKEN),
};

/**
 * Keeps the digits of a number that JavaScript would round, such as a 64-bit id in an order's meta.
 * @param {string} _key @param {unknown} value @param {{source: string}} [context]
 */
function keepDigits(_key, value, context) {
  const isRounded = typeof value === 'number' && context && String(value) !== context.source;
  return isRounded ? JSON.rawJSON(context.source) : value;
}

/** @template T @param {string} path @param {RequestInit} request @returns {Promise<T>} */
async function call(path, request) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : undefined;
  const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(request.signal ? [request.signal] : [])]);
  let response;
  let answer;
  try {
    response = await fetch(path, { ...request, headers, signal });
    answer = JSON.parse(await response.text(), keepDigits);
  } catch {
    throw new Problem(0, 'outcome_unknown', 'the server does not answer');
  }
  if (response.ok) return answer;
  throw new Problem(response.status, answer?.code, answer?.detail ?? `the answer was HTTP ${response.status}`);
}

/** @template T @param {string} path @param {Record<string, string>} query @param {AbortSignal} signal @returns {Promise<T>} */
export function get(path, query, signal) {
  const given = Object.entries(query).filter(([, value]) => value !== '');
  return call(`${path}?${new URLSearchParams(given)}`, { signal });
}

/** A change is never abandoned, so it takes no signal. @template T @param {string} path @param {object} body @returns {Promise<T>} */
export const post = (path, body = {}) => call(path, { method: 'POST', body: JSON.stringify(body) });

/** @param {string} name */
export const salePath = (name) => `v1/sales/${encodeURIComponent(name)}`;
