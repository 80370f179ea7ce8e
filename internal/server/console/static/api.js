const TOKEN = 'stockade-token';
const TIMEOUT_MS = 20_000;

/** A problem document. With no answer at all, the status is 0. */
export class Problem extends Error {
  /** @param {number} status @param {string} code @param {string} detail */
  constructor(status, code, detail) {
    super(detail);
    this.status = status;
    this.code = code;
  }
}

export const token = {
  /** @returns {string | null} */
  get: () => sessionStorage.getItem(TOKEN),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN, value),
  clear: () => sessionStorage.removeItem(TOKEN),
};

/** @param {string} path @param {RequestInit} request @returns {Promise<any>} */
async function call(path, request) {
  const headers = token.get() ? { Authorization: `Bearer ${encodeHeader(token.get())}` } : {};
  let response, answer;
  try {
    response = await fetch(path, { ...request, headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    answer = await response.json();
  } catch {
    throw new Problem(0, 'outcome_unknown', 'the server does not answer');
  }
  if (!response.ok) throw new Problem(response.status, answer?.code, answer?.detail ?? `the answer was HTTP ${response.status}`);
  return answer;
}

/** A mistyped token must be wrong, not unsendable. @param {string} text @returns {string} */
const encodeHeader = (text) => text.replace(/[^ -~]/g, ' ');

/** @param {string} path @param {Record<string, string>} query @returns {Promise<any>} */
export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`, {});

/** @param {string} path @param {object} body @returns {Promise<any>} */
export const post = (path, body = {}) => call(path, { method: 'POST', body: JSON.stringify(body) });

/** @param {string} name @returns {string} */
export const salePath = (name) => `v1/sales/${encodeURIComponent(name)}`;
