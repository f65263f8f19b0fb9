// Searches the data, as the browser's search would find only what is drawn.

const searchBox = /** @type {HTMLInputElement} */ (one("#search"));
/** Marking more on one line would only be slow. */
const MOST_HITS_ON_A_LINE = 50;

/** @type {RegExp | undefined} */
let sought;
/** @type {LineAt[]} */
let hits = [];
let currentHit = -1;

/**
 * @param {string} text
 * @returns {Stretch[]}
 */
function hitsIn(text) {
  const found = sought ? [...text.matchAll(sought)].slice(0, MOST_HITS_ON_A_LINE) : [];
  return found.map(({ 0: hit, index }) => [index, index + hit.length, "hit"]);
}

function showHits() {
  const count = currentHit < 0 ? `${hits.length} ${hits.length === 1 ? "line" : "lines"}` : `${currentHit + 1} of ${hits.length}`;
  one("#hits").textContent = sought ? count : "";
  one("#previous-hit").hidden = one("#next-hit").hidden = !hits.length;
}

/** Looks in the lines that are shown, or would be with every file unfolded. Case counts once a capital is typed. */
function search() {
  const query = searchBox.value;
  sought = query ? new RegExp(query.replace(/[^\w\s]/g, "\\$&"), query === query.toLowerCase() ? "gi" : "g") : undefined;
  [hits, currentHit] = [[], -1];
  for (const pane of listedCards.flatMap((card) => card.panes)) {
    pane.lines.forEach(([flags, , , text], index) => {
      if (sought && !(flags & HIDDEN) && text.search(sought) >= 0) hits.push({ pane, index });
    });
  }
  drawAgain();
  showHits();
}

/** @param {number} direction 1 or -1. */
function stepHit(direction) {
  if (!hits.length) return;
  if (currentHit < 0) {
    const passed = new Set(listedCards.slice(0, listedCards.indexOf(currentCard() ?? cards[0])));
    const first = hits.filter((hit) => passed.has(hit.pane.card)).length;
    currentHit = direction > 0 ? first - 1 : first;
  }
  currentHit = (currentHit + direction + hits.length) % hits.length;
  jump(() => showLine(hits[currentHit].pane, hits[currentHit].index), true);
  showHits();
}
