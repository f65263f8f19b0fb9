// The page's types, and its data as `cli/review/page_data.rs` writes it.

/**
 * @typedef {[flags: number, old: number, now: number, text: string, marks?: number[]]} Line
 * @typedef {[line: number, declarations: string[], reasons: string[]]} Head
 * @typedef {{ lines: Line[], heads: Head[] }} PaneData
 * @typedef {{ title: string, loss: boolean, panes: PaneData[] }} PlaceData
 * @typedef {{ language: string | null, closed: boolean, open: boolean, places: PlaceData[], own: PaneData }} FileData
 */

/**
 * One layer's share of one file.
 * @typedef {object} Card
 * @property {string} key What links and the memory know it by.
 * @property {string} digest Changes when the layer's change to the file does.
 * @property {string} layer
 * @property {string} path
 * @property {string | undefined} oldPath Of a file that was moved or copied.
 * @property {string} words What the filter looks in.
 * @property {FileData} data
 * @property {HTMLElement} element
 * @property {HTMLElement} body
 * @property {HTMLInputElement} checkbox
 * @property {HTMLElement} link In the list.
 * @property {Pane[]} panes
 */

/**
 * One diff: a file's own, or one of the three at a place of an update.
 * @typedef {PaneData & PaneLayout & { card: Card, role: string, element: HTMLElement }} Pane
 * @typedef {{ isSplit: boolean, chunks: Chunk[], showsRespacedHunks?: boolean }} PaneLayout
 */

/**
 * The first and the last of some lines that are shown without a gap. `indents` is the least and the
 * deepest indent among them, once a row has been drawn.
 * @typedef {{ first: number, last: number, indents?: [number, number] }} Hunk
 */

/**
 * @typedef {object} Row
 * @property {number} left The index of the line on the old side, or -1. For a bar, of the line above it.
 * @property {number} right The same on the new side, which is what one column shows. For a bar, of the line below it.
 * @property {Hunk} [hunk]
 * @property {boolean} [isChange]
 * @property {boolean} [startsChange]
 * @property {boolean} [isBar]
 * @property {boolean} [isSkipped] The bar stands for a hunk that changes only white space.
 */

/**
 * Rows that are drawn together, when they come near the screen.
 * @typedef {{ pane: Pane, rows: Row[], element: HTMLElement, isDrawn: boolean }} Chunk
 */

/** @typedef {{ pane: Pane, index: number }} LineAt */
/** @typedef {{ pane: Pane, first: number, last: number }} LineRange */

const ADDED = 1;
const REMOVED = 2;
const HIDDEN = 4;
const LOST = 8;
const NO_NEWLINE = 16;
const PAIRED = 32;
const CUT = 64;
const RESPACED = 128;
const WITHHELD = 256;
const CHANGED = ADDED | REMOVED;

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 * @returns {HTMLElement[]}
 */
const every = (selector, parent = document) =>
  [...parent.querySelectorAll(selector)].filter((node) => node instanceof HTMLElement);

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 */
const one = (selector, parent = document) => /** @type {HTMLElement} */ (parent.querySelector(selector));

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @type {FileData[]} */
const fileData = JSON.parse(one("#data").textContent ?? "[]");
one("#data").remove();
