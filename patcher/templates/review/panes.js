// Draws the rows of a diff that are near the screen.

const CHUNK_ROWS = 100;
const ROW_HEIGHT = 20;
/** How many lines a click on a bar adds on each side. */
const MORE_CONTEXT = 20;
/** A review this small is drawn whole, and the browser's own search finds all of it. */
const isSmall = fileData.flatMap((file) => [file.own, ...file.places.flatMap((place) => place.panes)])
  .reduce((sum, pane) => sum + pane.lines.filter(([flags]) => !(flags & HIDDEN)).length, 0) <= 2000;

const narrowScreen = matchMedia("(max-width: 60rem)");
/** @type {WeakMap<Element, Chunk>} */
const chunkOf = new WeakMap();
/** @type {Set<Chunk>} */
const drawnChunks = new Set();
/** How many heights of the window are drawn above it and below it. */
const DRAWN_SCREENS = 2;

const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const chunk = chunkOf.get(target);
      if (chunk && isIntersecting) draw(chunk);
    }
    eraseDistantChunks();
  },
  { rootMargin: `${DRAWN_SCREENS * 100}% 0px` },
);

/** @param {Pane} pane */
function layOut(pane) {
  for (const chunk of pane.chunks) {
    nearScreen.unobserve(chunk.element);
    drawnChunks.delete(chunk);
  }
  const hasTwoSides = [ADDED, REMOVED].every((sign) => pane.lines.some(([flags]) => !(flags & sign)));
  const fillsWidth = pane.role === "" || pane.role === "upstream";
  pane.isSplit = fillsWidth && hasTwoSides && !narrowScreen.matches && !taste.isUnified;
  pane.element.classList.toggle("split", pane.isSplit);
  const rows = rowsOf(pane);
  pane.chunks = [];
  for (let start = 0; start < rows.length; start += CHUNK_ROWS) {
    const chunk = { pane, rows: rows.slice(start, start + CHUNK_ROWS), element: make("div", "chunk"), isDrawn: false };
    chunk.element.style.height = `${chunk.rows.length * ROW_HEIGHT}px`;
    chunkOf.set(chunk.element, chunk);
    pane.chunks.push(chunk);
    if (isSmall) draw(chunk);
    else nearScreen.observe(chunk.element);
  }
  pane.element.replaceChildren(...pane.chunks.map((chunk) => chunk.element));
}

/** @param {Chunk} chunk */
function draw(chunk) {
  if (chunk.isDrawn) return;
  chunk.element.replaceChildren(...chunk.rows.map((row) => (row.isBar ? drawBar : drawRow)(chunk.pane, row)));
  chunk.element.style.height = "";
  chunk.isDrawn = true;
  drawnChunks.add(chunk);
}

/** Keeps the page light however far one has read, by erasing what is far away, folded or filtered out. */
function eraseDistantChunks() {
  if (isSmall) return;
  const margin = (DRAWN_SCREENS + 1) * innerHeight;
  const selection = getSelection();
  const measured = [...drawnChunks].map((chunk) => ({ chunk, box: chunk.element.getBoundingClientRect() }));
  for (const { chunk, box } of measured) {
    const isNear = box.bottom > -margin && box.top < innerHeight + margin;
    const isInUse = chunk.element.contains(document.activeElement) || (!selection?.isCollapsed && selection?.containsNode(chunk.element, true));
    if (box.height && (isNear || isInUse)) continue;
    chunk.element.style.height = `${box.height || chunk.rows.length * ROW_HEIGHT}px`;
    chunk.element.replaceChildren();
    chunk.isDrawn = false;
    drawnChunks.delete(chunk);
    // Observing it anew reports it as soon as it is near again, even if it was unfolded within this frame.
    nearScreen.unobserve(chunk.element);
    nearScreen.observe(chunk.element);
  }
}

function drawAgain() {
  for (const chunk of [...drawnChunks]) {
    chunk.isDrawn = false;
    draw(chunk);
  }
}

/**
 * The least and the deepest indent in a hunk, from which the style sheet makes room for deep code.
 * @param {Pane} pane
 * @param {Hunk} hunk
 * @returns {[number, number]}
 */
function indentsOf({ lines }, { first, last }) {
  let [least, deepest] = [Infinity, 0];
  for (const [, , , text] of lines.slice(first, last + 1)) {
    const { indent, columns } = indentOf(text);
    if (indent !== text) [least, deepest] = [Math.min(least, columns), Math.max(deepest, columns)];
  }
  return [Math.min(least, deepest), deepest];
}

/**
 * @param {Pane} pane
 * @param {Row} row
 */
function drawRow(pane, row) {
  const { left, right, hunk, startsChange } = row;
  const element = make("div", startsChange ? "row stop" : "row");
  element.tabIndex = -1;
  element.dataset.line = lineKey(pane, right < 0 ? left : right);
  if (hunk) {
    const [least, deepest] = (hunk.indents ??= indentsOf(pane, hunk));
    element.style.cssText = `--least: ${least}; --deepest: ${deepest}`;
  }
  if (pane.isSplit) element.append(...drawCells(pane, row, left, "left"), ...drawCells(pane, row, right, "right"));
  else element.append(...drawCells(pane, row, right, "both"));
  element.append(...notesBelow(pane, row));
  return element;
}

/**
 * @param {Pane} pane
 * @param {Row} row
 * @param {number} index
 * @param {string} side
 */
function drawCells(pane, row, index, side) {
  if (index < 0) return [make("div", `gap ${side}`)];
  const line = pane.lines[index];
  const [flags, old, now] = line;
  const key = lineKey(pane, index);
  const isTarget = (/** @type {number} */ at) => target?.pane === pane && target.first <= at && at <= target.last;
  const classes = [
    side,
    row.isChange && (flags & ADDED ? "add" : "del"),
    flags & LOST && "lost",
    flags & WITHHELD && "withheld",
    flags & NO_NEWLINE && flags & CHANGED && "unended",
    (isTarget(index) || (side === "both" && isTarget(row.left))) && "target",
  ].filter(Boolean).join(" ");
  const number = make("a", `number ${classes}`, String((side === "left" ? old : now || old) || ""));
  number.setAttribute("href", hashOf(pane.card, key));
  number.tabIndex = -1;
  number.draggable = false;
  Object.assign(number.dataset, { key, index });
  const code = make("div", `code ${classes}`);
  paint(code, line, pane.card.data.language);
  return [number, code];
}

/**
 * The hidden lines that go on from line `from`, downwards for a `step` of 1 and upwards for -1.
 * @param {Pane} pane
 * @param {number} from
 * @param {number} step
 */
function hiddenFrom(pane, from, step) {
  const found = [];
  for (let at = from + step; from >= 0 && found.length < MORE_CONTEXT; at += step) {
    if (isShown(pane, at) || isCut(pane, Math.max(at, at - step))) break;
    found.push(at);
  }
  return found;
}

/**
 * @param {Pane} pane
 * @param {Row} row
 */
function drawBar(pane, { left, right, hunk, isSkipped }) {
  const above = [...hiddenFrom(pane, left, 1), ...hiddenFrom(pane, right, -1)];
  const more = above.length ? above : hiddenFrom(pane, hunk?.last ?? -1, 1);
  const bar = make(more.length || isSkipped ? "button" : "div", "bar");
  const lines = hunk ? pane.lines.slice(hunk.first, hunk.last + 1) : [];
  const number = lines.find(([, , now]) => now)?.[2];
  bar.append(!hunk ? "more below" : number ? `line ${number}` : `old line ${lines[0][1]}`);
  const heads = pane.heads.filter(([start]) => hunk && hunk.first <= start && start <= hunk.last);
  if (heads[0]?.[1].length) bar.append(make("code", "", ...revealed(heads[0][1].slice(-2).join(" › "))));
  for (const reason of new Set(heads.flatMap((head) => head[2]))) bar.append(make("q", "", ...revealed(reason)));
  if (isSkipped) {
    bar.append(make("small", "", "only white space changed"));
    bar.addEventListener("click", () => {
      keepingSpot(() => rowElement(pane, right));
      pane.card.element.focus({ preventScroll: true });
    });
  } else if (more.length) {
    bar.title = "Show more context";
    bar.addEventListener("click", () => {
      keepingInPlace(pane, hunk ? right : left, () => unhide(pane, more));
      pane.card.element.focus({ preventScroll: true });
    });
  } else if (!pane.card.data.open && number !== 1 && (left < 0 || !(lines[0][0] & CHANGED))) {
    // A file that has no context at all has a bar for each change, and says this only in the first.
    bar.append(make("small", "", "for more context, write the page with --whole-files"));
  }
  return bar;
}

/**
 * @param {Pane} pane
 * @param {number[]} indexes
 */
function unhide(pane, indexes) {
  for (const index of indexes) pane.lines[index][0] &= ~HIDDEN;
  layOut(pane);
  countHits();
}

/**
 * The row of a line, which is unhidden and drawn for that.
 * @param {Pane} pane
 * @param {number} index
 * @returns {Element}
 */
function rowElement(pane, index) {
  if (!isShown(pane, index)) unhide(pane, [index, ...hiddenFrom(pane, index, 1), ...hiddenFrom(pane, index, -1)]);
  for (const chunk of pane.chunks) {
    const at = chunk.rows.findIndex((row) => !row.isBar && (row.left === index || row.right === index));
    if (at < 0) continue;
    draw(chunk);
    return chunk.element.children[at];
  }
  // The line is in a hunk that changes only white space.
  pane.showsRespacedHunks = true;
  layOut(pane);
  return rowElement(pane, index);
}

/**
 * The selected code alone: of one side, without numbers, and with its blank lines.
 * @param {Selection} selection
 */
function selectedCode(selection) {
  const ranges = Array.from({ length: selection.rangeCount }, (_, index) => selection.getRangeAt(index));
  const [first, last] = [ranges[0], ranges[ranges.length - 1]];
  const pane = first?.startContainer.parentElement?.closest(".pane");
  if (!pane?.contains(last.endContainer)) return undefined;
  const whole = new Range();
  whole.setStart(first.startContainer, first.startOffset);
  whole.setEnd(last.endContainer, last.endOffset);
  const cells = every(`.code:is(.both, .${document.body.dataset.side})`, pane).filter((cell) => whole.intersectsNode(cell));
  const texts = cells.map((cell) => {
    const part = new Range();
    part.selectNodeContents(cell);
    if (cell.contains(whole.startContainer)) part.setStart(whole.startContainer, whole.startOffset);
    if (cell.contains(whole.endContainer)) part.setEnd(whole.endContainer, whole.endOffset);
    // An indent has no width to start a selection in.
    const indent = cell.querySelector(".indent")?.textContent ?? "";
    return cells.length > 1 && indent + part === cell.textContent ? cell.textContent : String(part);
  });
  return texts.length ? texts.join("\n") : undefined;
}
