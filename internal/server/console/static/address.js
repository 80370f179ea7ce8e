// The address says what is on show, so that every page can be linked to.

export const OTHER_PAGES = ['locks', 'hooks', 'doctor'];

/** @returns {{page: string, sale: string}} */
export function address() {
  const hash = location.hash.slice(1);
  if (OTHER_PAGES.includes(hash)) return { page: hash, sale: '' };
  return { page: 'sales', sale: new URLSearchParams(hash).get('sale') ?? '' };
}

/** @param {string} sale */
export const saleLink = (sale) => `#${new URLSearchParams({ sale })}`;
