// Lists what is on show with less contrast than WCAG AA asks: 4.5 for text, and 3 for a field's edge or a chart's line.
(() => {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });

  /** @param {string[]} layers colours, from the bottom up */
  function luminance(layers) {
    for (const colour of layers) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const channels = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => value / 255);
    const [red, green, blue] = channels.map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  /** @param {Element | null} node @returns {string[]} */
  const backgrounds = (node) => (node ? [...backgrounds(node.parentElement), getComputedStyle(node).backgroundColor] : ['white']);

  const faint = [];
  let measured = 0;

  /** @param {Element} node @param {string} colour @param {number} least */
  function measure(node, colour, least) {
    const [behind, front] = [luminance(backgrounds(node)), luminance([...backgrounds(node), colour])];
    const ratio = (Math.max(behind, front) + 0.05) / (Math.min(behind, front) + 0.05);
    measured++;
    if (ratio < least) faint.push(`${ratio.toFixed(2)} for ${node.outerHTML.slice(0, 80)}`);
  }

  for (const node of document.body.querySelectorAll('*')) {
    if (!node.checkVisibility()) continue;
    const style = getComputedStyle(node);
    const hasText = [...node.childNodes].some((child) => child instanceof Text && child.data.trim());
    if (style.opacity !== '1') faint.push(`an opacity, which is not measured, on ${node.tagName}`);
    if (hasText || node.matches('input')) measure(node, node instanceof SVGElement ? style.fill : style.color, 4.5);
    if (node.matches('[placeholder]')) measure(node, getComputedStyle(node, '::placeholder').color, 4.5);
    if (node.matches('input:not([type=checkbox]), select')) measure(node, style.borderTopColor, 3);
    if (node.matches('polyline, path')) measure(node, style.stroke, 3);
  }
  return measured > 0 ? faint : ['nothing is on show'];
})();
