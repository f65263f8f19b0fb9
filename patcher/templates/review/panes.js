// Lays a diff out in rows, and draws those near the screen.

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

const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting, boundingClientRect } of entries) {
      const chunk = chunkOf.get(target);
      if (chunk && isIntersecting) draw(chunk);
      else if (chunk?.isDrawn && boundingClientRect.height) erase(chunk, boundingClientRect.height);
    }
  },
  { rootMargin: "200% 0px" },
);

/**
 * Whether the page lacks lines between line `index` and the one above it.
 * @param {Pane} pane
 * @param {number} index
 */
const isCut = ({ lines }, index) => index < 1 || index >= lines.length || Boolean(lines[index][0] & CUT);

/**
 * @param {Pane} pane
 * @param {number} index
 */
const isShown = ({ lines }, index) => index in lines && !(lines[index][0] & HIDDEN);

/**
 * Sets a run's removed lines beside its added ones: those that resemble each other, and the rest in order.
 * @param {Line[]} lines
 * @param {number[]} run
 * @returns {Row[]}
 */
function sideBySide(lines, run) {
  const sides = [REMOVED, ADDED].map((sign) => run.filter((index) => lines[index][0] & sign).reverse());
  const isWaiting = (/** @type {number[]} */ side) => side.length > 0 && Boolean(lines[side[side.length - 1]][0] & PAIRED);
  const rows = [];
  while (sides.some((side) => side.length)) {
    const isPair = sides.every((side) => isWaiting(side) || !side.length);
    const [left, right] = sides.map((side) => (isPair || !isWaiting(side) ? (side.pop() ?? -1) : -1));
    rows.push({ left, right });
  }
  return rows;
}

/** @param {Pane} pane */
function rowsOf(pane) {
  const { lines } = pane;
  /** @type {Row[]} */
  const rows = [];
  const goesOn = (/** @type {number} */ index) => isShown(pane, index) && isShown(pane, index - 1) && !isCut(pane, index);
  let last = -1;
  for (let index = 0; index < lines.length; index++) {
    if (!isShown(pane, index)) continue;
    if (!goesOn(index)) rows.push({ left: last, right: index, isBar: true });
    const run = [index];
    while (lines[index][0] & CHANGED && goesOn(index + 1) && lines[index + 1][0] & CHANGED) run.push(++index);
    const isChange = Boolean(lines[index][0] & CHANGED);
    const first = rows.length;
    for (const row of isChange && pane.isSplit ? sideBySide(lines, run) : run.map((at) => ({ left: at, right: at }))) rows.push(row);
    rows[first].startsChange = isChange;
    last = index;
  }
  if (last >= 0 && last + 1 < lines.length) rows.push({ left: last, right: -1, isBar: true });
  return rows;
}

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

/**
 * Keeps the page light however far one has read.
 * @param {Chunk} chunk
 * @param {number} height
 */
function erase(chunk, height) {
  if (chunk.element.contains(document.activeElement) || getSelection()?.isCollapsed === false) return;
  chunk.element.style.height = `${height}px`;
  chunk.element.replaceChildren();
  chunk.isDrawn = false;
  drawnChunks.delete(chunk);
}

function drawAgain() {
  for (const chunk of [...drawnChunks]) {
    chunk.isDrawn = false;
    draw(chunk);
  }
}

/**
 * What a link calls a line: `12`, `old12`, and at a place of an update `after12` or `upstreamold12`.
 * @param {Pane} pane
 * @param {number} index
 */
function lineKey({ role, lines }, index) {
  const [, old, now] = lines[index];
  return role + (now || `old${old}`);
}

/**
 * @param {Pane} pane
 * @param {Row} row
 */
function drawRow(pane, { left, right, startsChange }) {
  const element = make("div", startsChange ? "row stop" : "row");
  if (startsChange) element.tabIndex = -1;
  element.dataset.line = lineKey(pane, right < 0 ? left : right);
  if (pane.isSplit) element.append(...drawCells(pane, left, "left"), ...drawCells(pane, right, "right"));
  else element.append(...drawCells(pane, right, "both"));
  return element;
}

/**
 * @param {Pane} pane
 * @param {number} index
 * @param {string} side
 */
function drawCells(pane, index, side) {
  if (index < 0) return [make("div", `gap ${side}`)];
  const line = pane.lines[index];
  const [flags, old, now] = line;
  const key = lineKey(pane, index);
  const classes = [
    side,
    flags & ADDED && "add",
    flags & REMOVED && "del",
    flags & LOST && "lost",
    flags & NO_NEWLINE && flags & CHANGED && "unended",
    target?.pane === pane && target.index === index && "target",
  ].filter(Boolean).join(" ");
  const number = make("a", `number ${classes}`, String((side === "left" ? old : now || old) || ""));
  number.setAttribute("href", hashOf(pane.card, key));
  number.tabIndex = -1;
  number.dataset.key = key;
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
function drawBar(pane, { left, right }) {
  let end = right;
  while (right >= 0 && isShown(pane, end + 1) && !isCut(pane, end + 1)) end++;
  const above = [...hiddenFrom(pane, left, 1), ...hiddenFrom(pane, right, -1)];
  const more = above.length ? above : hiddenFrom(pane, end, 1);
  const bar = make(more.length ? "button" : "div", "bar");
  const heads = pane.heads.filter(([start]) => right >= 0 && right <= start && start <= end);
  if (right < 0) bar.append("more below");
  else bar.append(`line ${pane.lines[right][2] || pane.lines[right][1]}`);
  if (heads[0]?.[1].length) bar.append(make("code", "", ...revealed(heads[0][1].slice(-2).join(" › "))));
  for (const reason of new Set(heads.flatMap((head) => head[2]))) bar.append(make("q", "", ...revealed(reason)));
  if (more.length) {
    bar.title = "Show more context";
    bar.addEventListener("click", () => {
      keepingSpot(() => unhide(pane, more));
      pane.card.element.focus({ preventScroll: true });
    });
  } else if (!pane.card.data.open && pane.lines[right][2] > 1) {
    bar.append(make("small", "", "more context needs --whole-files"));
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
}

/**
 * The row of a line, which is unhidden and drawn for that.
 * @param {Pane} pane
 * @param {number} index
 */
function rowElement(pane, index) {
  if (!isShown(pane, index)) unhide(pane, [index, ...hiddenFrom(pane, index, 1), ...hiddenFrom(pane, index, -1)]);
  for (const chunk of pane.chunks) {
    const at = chunk.rows.findIndex((row) => !row.isBar && (row.left === index || row.right === index));
    if (at < 0) continue;
    draw(chunk);
    return chunk.element.children[at];
  }
  return pane.element;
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
