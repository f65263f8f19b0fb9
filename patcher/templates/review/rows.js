// Lays a diff out in rows: in one column or two, and with or without changes of white space.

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

/** @param {Line} line */
const isIgnored = ([flags]) => Boolean(taste.ignoresWhiteSpace && flags & RESPACED && !(flags & LOST));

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
    rows.push({ left, right, isChange: !(left >= 0 && right >= 0 && isIgnored(lines[left]) && isIgnored(lines[right])) });
  }
  return rows;
}

/**
 * Puts each change's removed lines above its added ones. Rows that count as unchanged stay as they are.
 * @param {Row[]} rows
 * @returns {Row[]}
 */
function inOneColumn(rows) {
  /** @type {Row[]} */
  const column = [];
  /** @type {Row[]} */
  let added = [];
  for (const row of [...rows, undefined]) {
    if (row?.isChange) {
      if (row.left >= 0) column.push({ left: row.left, right: row.left, isChange: true });
      if (row.right >= 0) added.push({ left: row.right, right: row.right, isChange: true });
      continue;
    }
    for (const waiting of added) column.push(waiting);
    added = [];
    if (row) column.push(row);
  }
  return column;
}

/**
 * The stretches of lines that are shown without a gap.
 * @param {Pane} pane
 */
function hunksOf(pane) {
  /** @type {Hunk[]} */
  const hunks = [];
  pane.lines.forEach((_, index) => {
    if (!isShown(pane, index)) return;
    if (isShown(pane, index - 1) && !isCut(pane, index)) hunks[hunks.length - 1].last = index;
    else hunks.push({ first: index, last: index });
  });
  return hunks;
}

/**
 * @param {Pane} pane
 * @param {Hunk} hunk
 */
function rowsOfHunk({ lines, isSplit }, hunk) {
  /** @type {Row[]} */
  const rows = [];
  for (let index = hunk.first; index <= hunk.last; index++) {
    if (!(lines[index][0] & CHANGED)) {
      rows.push({ left: index, right: index, hunk });
      continue;
    }
    const run = [index];
    while (index < hunk.last && lines[index + 1][0] & CHANGED) run.push(++index);
    const pairs = sideBySide(lines, run);
    for (const row of isSplit ? pairs : inOneColumn(pairs)) {
      rows.push({ ...row, hunk, startsChange: row.isChange && !rows.at(-1)?.isChange });
    }
  }
  return rows;
}

/** @param {Pane} pane */
function rowsOf(pane) {
  /** @type {Row[]} */
  const rows = [];
  let last = -1;
  for (const hunk of hunksOf(pane)) {
    const own = rowsOfHunk(pane, hunk);
    const isOnlyRespaced = own.some((row) => row.left !== row.right) && !own.some((row) => row.isChange);
    const isSkipped = isOnlyRespaced && !pane.showsRespacedHunks;
    rows.push({ left: last, right: hunk.first, hunk, isBar: true, isSkipped });
    for (const row of isSkipped ? [] : own) rows.push(row);
    last = isSkipped ? -1 : hunk.last;
  }
  if (last >= 0 && last + 1 < pane.lines.length) rows.push({ left: last, right: -1, isBar: true });
  return rows;
}
