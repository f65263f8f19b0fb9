// The page's types, and its data as `cli/review/page_data.rs` writes it.

/**
 * @typedef {[flags: number, old: number, now: number, text: string, marks?: number[]]} Line
 * @typedef {[line: number, declarations: string[], reasons: string[]]} Head
 * @typedef {{ lines: Line[], heads: Head[] }} PaneData
 * @typedef {{ title: string, loss: boolean, panes: PaneData[] }} PlaceData
 * @typedef {{ language: string | null, open: boolean, places: PlaceData[], own: PaneData }} FileData
 */

/**
 * One layer's share of one file.
 * @typedef {object} Card
 * @property {string} key What links and the memory know it by.
 * @property {string} digest Changes when the file does.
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
 * @typedef {PaneData & { card: Card, role: string, element: HTMLElement, isSplit: boolean, chunks: Chunk[] }} Pane
 */

/**
 * The lines on its two sides, or -1; in one column both are the same. A bar stands above the line `right`.
 * @typedef {{ left: number, right: number, isBar?: boolean, startsChange?: boolean }} Row
 */

/**
 * Rows that are drawn together, when they come near the screen.
 * @typedef {{ pane: Pane, rows: Row[], element: HTMLElement, isDrawn: boolean }} Chunk
 */

/** @typedef {{ pane: Pane, index: number }} LineAt */

const ADDED = 1;
const REMOVED = 2;
const HIDDEN = 4;
const LOST = 8;
const NO_NEWLINE = 16;
const PAIRED = 32;
const CUT = 64;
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
