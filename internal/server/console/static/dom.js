// Names come from users, so everything reaches the page as text, never as markup.

/** @param {string} id @returns {any} */
export const $ = (id) => document.getElementById(id);

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function element(tag, className = '', ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** Leaves equal text alone, so that a selection survives. @param {Element} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {HTMLElement} node @param {string} tone @param {string} text @returns {HTMLElement} */
export function setBadge(node, tone, text = tone.replace('_', ' ')) {
  node.className = `badge ${tone}`;
  node.hidden = false;
  setText(node, text);
  return node;
}

/** @param {HTMLElement} node @param {string | undefined} text */
export function setAlert(node, text) {
  node.hidden = !text;
  setText(node, text ?? '');
}

/** @param {string} tone @param {...(Node | string)} content @returns {HTMLElement} */
export const entry = (tone, ...content) => element('div', 'entry', setBadge(element('span'), tone), element('div', '', ...content));

/**
 * Updates a list in place, so that a refresh swallows no click and moves no focus.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} values
 * @param {(value: T) => string} keyOf
 * @param {(key: string) => HTMLElement} create
 * @param {(node: HTMLElement, value: T) => void} update
 */
export function syncList(parent, values, keyOf, create, update) {
  const old = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  values.forEach((value, index) => {
    const key = keyOf(value);
    const node = old.get(key) ?? create(key);
    old.delete(key);
    node.dataset.key = key;
    update(node, value);
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
  old.forEach((node) => node.remove());
}

/** @param {number | undefined} value @returns {string} */
export const number = (value) => value?.toLocaleString('en-US') ?? '–';

/** @param {string} time @returns {string} */
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'long' });
