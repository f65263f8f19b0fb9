// The reader's notes on lines: writing them, and finding their lines again in a newer page.

/** @type {Map<string, LineRange>} By a note's id, if this page has its lines. */
const noteRanges = new Map();
/** @type {Map<string, HTMLElement>} */
const noteElements = new Map();

/** @param {Line} line */
const signed = ([flags, , , text]) => (flags & ADDED ? "+" : flags & REMOVED ? "-" : " ") + text;

/**
 * Finds the lines that a note was written on: where they were, or else at the only place in the
 * file that has the same text. A note is never put on other text.
 * @param {Note} note
 * @returns {LineRange | undefined}
 */
function findLinesOf(note) {
  const matches = cards.filter((card) => card.path === note.path).flatMap((card) => card.panes).flatMap((pane) =>
    pane.lines.flatMap((_, first) => {
      const isMatch = note.lines.every((text, nth) => first + nth in pane.lines && signed(pane.lines[first + nth]) === text);
      return isMatch && pane.role === note.role ? [{ pane, first, last: first + note.lines.length - 1 }] : [];
    }),
  );
  const inCard = matches.filter((range) => range.pane.card.key === note.card);
  const candidates = inCard.length ? inCard : matches;
  return inCard.find((range) => rangeKey(range) === note.range) ?? (candidates.length === 1 ? candidates[0] : undefined);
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
function deleteNote(id) {
  const element = noteElements.get(id);
  noteElements.delete(id);
  noteRanges.delete(id);
  storeNote(id, undefined);
  element?.remove();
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
  remove.addEventListener("click", () => deleteNote(id));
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

/** Starts a note on the selected lines, or else on the change that `n` or `p` went to. */
function addNote() {
  const focused = lineOfNumber(every(":scope > .number", document.activeElement ?? document.body).at(-1) ?? null);
  const range = focused ? { pane: focused.pane, first: focused.index, last: focused.index } : target;
  if (!range || range.pane.card.element.hidden) return notify("To write a note, first click the number of a line.");
  const { pane, first, last } = range;
  const id = `${Date.now()}-${Math.random().toString(36).slice(2)}`;
  const lines = pane.lines.slice(first, last + 1).map(signed);
  const { key, path, layer } = pane.card;
  storeNote(id, { card: key, path, layer, role: pane.role, range: rangeKey(range), where: describeLines(range), lines, text: "" });
  noteRanges.set(id, range);
  unfold(pane.card);
  setTarget(range, false);
  one(`[data-note="${id}"] textarea`, rowElement(pane, last)).focus();
}

/** Puts each stored note on its lines. One whose lines have changed goes to the top of its file. */
function placeNotes() {
  for (const [id, note] of writtenNotes()) {
    const range = findLinesOf(note);
    if (range) {
      noteRanges.set(id, range);
      range.pane.showsRespacedHunks = true;
      unhide(range.pane, [range.last]);
      continue;
    }
    const card = cardByKey.get(note.card) ?? cards.find((card) => card.path === note.path);
    card?.body.prepend(drawNote(id, `Note on ${note.where}, before the code changed`, make("pre", "", ...note.lines.flatMap((line) => [...revealed(line), "\n"]))));
  }
  showNoteCount();
}
