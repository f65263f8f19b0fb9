// Searches the data, as the browser's search would find only what is drawn.

const searchBox = /** @type {HTMLInputElement} */ (one("#search"));
/** Marking more on one line would only be slow. */
const MOST_HITS_ON_A_LINE = 50;

/** @type {RegExp | undefined} */
let sought;
/** @type {LineAt[]} In the whole page, also in folded context and in files that a filter hides. */
let allHits = [];
/** @type {LineAt[]} In the files that are listed. */
let hits = [];
/** @type {LineAt | undefined} */
let currentHit;

/**
 * @param {string} text
 * @returns {Stretch[]}
 */
function hitsIn(text) {
  const found = sought ? [...text.matchAll(sought)].slice(0, MOST_HITS_ON_A_LINE) : [];
  return found.map(({ 0: hit, index }) => [index, index + hit.length, "hit"]);
}

/** Says how many lines match, and how many of them the reader cannot see. */
function countHits() {
  hits = allHits.filter(({ pane }) => !pane.card.element.hidden);
  const at = currentHit ? hits.indexOf(currentHit) : -1;
  const count = at < 0 ? `${hits.length} ${hits.length === 1 ? "line" : "lines"}` : `${at + 1} of ${hits.length}`;
  one("#hits").textContent = sought ? count : "";
  one("#previous-hit").hidden = one("#next-hit").hidden = !hits.length;

  const folded = hits.filter(({ pane, index }) => !isShown(pane, index)).length;
  const filtered = allHits.length - hits.length;
  one("#folded-hits").textContent = folded ? `${folded} ${folded === 1 ? "match is" : "matches are"} in folded context.` : "";
  one("#filtered-hits").textContent = filtered ? `Show ${filtered} more in filtered-out files` : "";
  one("#unseen-hits").hidden = !folded && !filtered;
}

/** Case counts once a capital is typed. */
function search() {
  const query = searchBox.value;
  const pattern = new RegExp(query.replace(/[^\w\s]/g, "\\$&"), query === query.toLowerCase() ? "gi" : "g");
  [sought, allHits, currentHit] = [query ? pattern : undefined, [], undefined];
  for (const pane of query ? allPanes() : []) {
    pane.lines.forEach((line, index) => {
      if (line[3].search(pattern) >= 0) allHits.push({ pane, index });
    });
  }
  drawAgain();
  countHits();
}

/** @param {number} direction 1 or -1. */
function stepHit(direction) {
  if (!hits.length) return;
  let at = currentHit ? hits.indexOf(currentHit) : -1;
  if (at < 0) {
    const passed = new Set(listedCards.slice(0, listedCards.indexOf(currentCard() ?? cards[0])));
    const first = hits.filter((hit) => passed.has(hit.pane.card)).length;
    at = direction > 0 ? first - 1 : first;
  }
  const { pane, index } = (currentHit = hits[(at + direction + hits.length) % hits.length]);
  jump(() => showLines({ pane, first: index, last: index }, false), true);
  countHits();
}
