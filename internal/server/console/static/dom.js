// Names come from users, so everything reaches the page as text, never as markup.

/** @typedef {Node | string | false | undefined} Child */

/** @param {string} id one that index.html has */
export const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties or only its classes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  Object.assign(node, typeof properties === 'string' ? { className: properties } : properties);
  node.append(...children.filter((child) => child !== false && child !== undefined));
  return node;
}

/** Leaves equal text alone, so that a selection survives and a screen reader stays quiet. @param {Element} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Runs a change to the page. If that moves the focused element it is focused
 * again, and if it removes it the nearest part around it is.
 * @param {() => void} change
 */
export function keepingFocus(change) {
  const lineage = [];
  for (let node = document.activeElement; node instanceof HTMLElement; node = node.parentElement) lineage.push(node);
  change();
  const isLost = document.activeElement === document.body || !document.activeElement?.checkVisibility();
  if (!isLost) return;
  const heir = lineage.find((node) => node.checkVisibility() && (node.tabIndex >= 0 || node.hasAttribute('tabindex')));
  heir?.focus({ preventScroll: true });
}

/** @template T @typedef {{node: HTMLElement, update: (value: T) => void}} Row */

/**
 * Returns a function that updates a list in place, so that a refresh swallows no click.
 * @template T
 * @param {HTMLElement} parent
 * @param {(value: T) => string} keyOf
 * @param {(value: T) => Row<T>} create
 * @returns {(values: T[]) => void}
 */
export function keyedList(parent, keyOf, create) {
  /** @type {Map<string, Row<T>>} */
  const rows = new Map();
  return (values) => {
    const wanted = new Map(values.map((value) => [keyOf(value), value]));
    for (const [key, row] of rows) {
      if (wanted.has(key)) continue;
      row.node.remove();
      rows.delete(key);
    }
    [...wanted].forEach(([key, value], index) => {
      const row = rows.get(key) ?? create(value);
      rows.set(key, row);
      row.node.dataset.key = key;
      row.update(value);
      if (parent.children[index] !== row.node) parent.insertBefore(row.node, parent.children[index] ?? null);
    });
  };
}
