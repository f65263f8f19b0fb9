// What the browser keeps of a reading. It goes by the page's path, so it outlasts writing the page again.

/**
 * A place in the review: a file or one of its lines, and how far below the window's top that is.
 * @typedef {{ card: string, line?: string, top: number }} Spot
 */

/**
 * @typedef {object} Note
 * @property {string} card The key of its file.
 * @property {string} path
 * @property {string} layer
 * @property {string} role That of its pane.
 * @property {string} range The key of its lines.
 * @property {string} where The same in words.
 * @property {string[]} lines Their text, each after its sign.
 * @property {string[]} around The three lines above them and the three below.
 * @property {boolean} wasUnique No other lines of the file had that text.
 * @property {string} quote What a comment may quote of them.
 * @property {string} text
 */

/**
 * @typedef {object} Memory
 * @property {Record<string, string>} read For each file that is marked, its digest then.
 * @property {Record<string, string>} folded
 * @property {Record<string, Note>} notes
 * @property {Spot & { digest: string, hash: string }} [spot]
 */

/** @typedef {{ theme?: string, isUnified?: boolean, ignoresWhiteSpace?: boolean, hidesRead?: boolean }} Taste */

const MEMORY_KEY = `patcher-review-1:${location.pathname}`;
const TASTE_KEY = "patcher-review-1";
let hasStorageFailed = false;

/**
 * A browser may refuse its storage, and the page then only forgets.
 * @param {string} key
 */
function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "{}");
  } catch {
    return {};
  }
}

/**
 * @param {string} key
 * @param {object} value
 */
function keep(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    if (!hasStorageFailed) notify("This browser does not save your marks and notes. Copy your notes before you close the page.");
    hasStorageFailed = true;
  }
}

/** @returns {Memory} */
const recallMemory = () => ({ read: {}, folded: {}, notes: {}, ...recall(MEMORY_KEY) });

const memory = recallMemory();
/** @type {Taste} */
const taste = recall(TASTE_KEY);

/**
 * Changes this tab's memory and the stored one, which another tab may have added to.
 * @param {(memory: Memory) => void} change
 */
function memorise(change) {
  const stored = recallMemory();
  [memory, stored].forEach(change);
  keep(MEMORY_KEY, stored);
}
