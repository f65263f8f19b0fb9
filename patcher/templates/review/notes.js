// The reader's notes on lines: writing them, and finding their lines again in a newer page.

/** @type {Map<string, LineRange>} By a note's id, if this page has its lines. */
const noteRanges = new Map();
/** @type {Map<string, HTMLElement>} */
const noteElements = new Map();

/** @param {Line} line */
const signed = ([flags, , , text]) => (flags & ADDED ? "+" : flags & REMOVED ? "-" : " ") + text;

/** @param {LineRange} range */
const linesAround = ({ pane, first, last }) => [first - 3, first - 2, first - 1, last + 1, last + 2, last + 3].map((at) => pane.lines[at]?.[3].trim() ?? "");

/**
 * Every range of `pane` that has these lines.
 * @param {Pane} pane
 * @param {string[]} lines
 */
function rangesWith(pane, lines) {
  return pane.lines.flatMap((_, first) => {
    const isMatch = lines.every((text, nth) => first + nth in pane.lines && signed(pane.lines[first + nth]) === text);
    return isMatch ? [{ pane, first, last: first + lines.length - 1 }] : [];
  });
}

/**
 * Finds the lines that a note was written on. They must have the same text. If the file has or had
 * that text more than once, as with `return;`, most of the code around them must be the same too.
 * If the file is gone, it may have been renamed, so all files are searched in that stricter way.
 * @param {Note} note
 * @returns {LineRange | undefined}
 */
function findLinesOf(note) {
  const own = cards.filter((card) => card.path === note.path);
  const panes = (own.length ? own : cards).flatMap((card) => card.panes).filter((pane) => pane.role === note.role);
  const matches = panes.flatMap((pane) => rangesWith(pane, note.lines));
  if (own.length && note.wasUnique && matches.length === 1) return matches[0];

  const neighbours = note.around.filter((text) => /\w/.test(text));
  const likeness = (/** @type {LineRange} */ range) => neighbours.filter((text) => linesAround(range).includes(text)).length;
  const isInPlace = (/** @type {LineRange} */ range) => range.pane.card.key === note.card && rangeKey(range) === note.range;
  const most = matches.reduce((most, range) => Math.max(most, likeness(range)), 0);
  if (neighbours.length && most * 2 <= neighbours.length) return undefined;
  const best = matches.filter((range) => likeness(range) === most);
  return best.find(isInPlace) ?? (best.length === 1 && most > 0 ? best[0] : undefined);
}

/**
 * Changes a note, or deletes it.
 * @param {string} id
 * @param {Note | undefined} note
 */
function storeNote(id, note) {
  memorise(({ notes }) => {
    if (note) notes[id] = note;
    else delete notes[id];
  });
  showNoteCount();
}

/** @param {string} id */
function takeOffPage(id) {
  noteElements.get(id)?.remove();
  noteElements.delete(id);
  noteRanges.delete(id);
}

/**
 * Offers to bring them back, if any had text.
 * @param {string[]} ids
 */
function deleteNotes(ids) {
  const written = writtenNotes().filter(([id]) => ids.includes(id));
  for (const id of ids) {
    takeOffPage(id);
    storeNote(id, undefined);
  }
  if (!written.length) return;
  const undo = make("button", "", "Undo");
  undo.addEventListener("click", () => {
    for (const [id, note] of written) storeNote(id, note);
    notify();
    keepingSpot(placeNotes);
  });
  notify(`Deleted ${written.length === 1 ? "the note" : `${written.length} notes`}. `, undo);
}

/** A note that is still empty is not listed. */
const writtenNotes = () => Object.entries(memory.notes).filter(([, note]) => note.text.trim());

function showNoteCount() {
  const { length } = writtenNotes();
  one("#open-notes").textContent = length ? `Notes (${length})` : "Notes";
}

/**
 * @param {string} id
 * @param {string} heading
 * @param {HTMLElement[]} quote
 */
function drawNote(id, heading, ...quote) {
  const editor = /** @type {HTMLTextAreaElement} */ (make("textarea", "", memory.notes[id].text));
  editor.ariaLabel = heading;
  editor.placeholder = "Write a note in Markdown. It is saved in this browser as you type.";
  const fitText = () => (editor.rows = Math.max(editor.value.split("\n").length, 2));
  fitText();
  editor.addEventListener("input", () => {
    storeNote(id, { ...memory.notes[id], text: editor.value });
    fitText();
  });
  const remove = make("button", "", "Delete");
  remove.addEventListener("click", () => deleteNotes([id]));
  const element = make("div", "note", make("div", "", make("span", "", heading), remove), ...quote, editor);
  element.dataset.note = id;
  noteElements.set(id, element);
  return element;
}

/**
 * The notes that end on one of a row's lines.
 * @param {Pane} pane
 * @param {Row} row
 */
function notesBelow(pane, { left, right }) {
  const here = [...noteRanges].filter(([, range]) => range.pane === pane && (range.last === left || range.last === right));
  return here.map(([id, range]) => noteElements.get(id) ?? drawNote(id, `Note on ${describeLines(range)}`));
}

/** Starts a note on the selected lines, or else on the line that was clicked or that `n` or `p` went to. */
function addNote() {
  const focused = lineOfNumber(every(":scope > .number", focusedRow() ?? document.body).at(-1) ?? null);
  const range = one("#selection").hidden ? focused && { pane: focused.pane, first: focused.index, last: focused.index } : target;
  if (!range || range.pane.card.element.hidden) return notify("To write a note, first click the number of a line.");
  const { pane, first, last } = range;
  const id = `${Date.now()}-${Math.random().toString(36).slice(2)}`;
  const lines = pane.lines.slice(first, last + 1).map(signed);
  storeNote(id, {
    card: pane.card.key,
    path: pane.card.path,
    layer: pane.card.layer,
    role: pane.role,
    range: rangeKey(range),
    where: describeLines(range),
    lines,
    around: linesAround(range),
    wasUnique: rangesWith(pane, lines).length === 1,
    quote: quotableCode(range),
    text: "",
  });
  noteRanges.set(id, range);
  unfold(pane.card);
  notify();
  setTarget(range, false);
  focusNote(id);
}

/** @param {string} id */
function focusNote(id) {
  const range = noteRanges.get(id);
  if (range) rowElement(range.pane, range.last);
  noteElements.get(id)?.querySelector("textarea")?.focus();
}

/**
 * Puts each stored note that the page lacks on its lines. One whose lines have changed goes to the
 * top of its file, or of the page if the file is gone too.
 */
function placeNotes() {
  for (const [id, note] of writtenNotes().filter(([id]) => !noteRanges.has(id) && !noteElements.has(id))) {
    const range = findLinesOf(note);
    if (range) {
      noteRanges.set(id, range);
      range.pane.showsRespacedHunks = true;
      unhide(range.pane, [range.last]);
      continue;
    }
    const card = cardByKey.get(note.card) ?? cards.find((card) => card.path === note.path);
    const heading = card ? `Note on ${note.where}, before the code changed` : `Note on ${note.path}, which is no longer in this review`;
    const element = drawNote(id, heading, make("pre", "", ...note.lines.flatMap((line) => [...revealed(line), "\n"])));
    if (card) card.body.prepend(element);
    else one("header").append(element);
  }
  showNoteCount();
}

/** Takes over what another tab with this page has done to the notes, so that neither overwrites the other. */
function syncNotes() {
  const { notes } = recallMemory();
  if (hasStorageFailed || JSON.stringify(notes) === JSON.stringify(memory.notes)) return;
  Object.keys(memory.notes).filter((id) => !notes[id]).forEach(takeOffPage);
  memory.notes = notes;
  for (const [id, element] of noteElements) Object.assign(one("textarea", element), { value: notes[id].text });
  placeNotes();
}
