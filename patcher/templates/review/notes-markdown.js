// All notes as one Markdown comment, and the dialog that offers it.

const notesDialog = /** @type {HTMLDialogElement} */ (one("#notes"));
const markdownBox = /** @type {HTMLTextAreaElement} */ (one("#markdown"));

/**
 * More backticks than `text` has in a row, so that nothing in it can end a code span or block.
 * @param {string} text
 * @param {number} least
 */
const fenceFor = (text, least) => "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));

/** @param {string} text */
function inlineCode(text) {
  const [fence, space] = [fenceFor(text, 1), text.includes("`") ? " " : ""];
  return fence + space + text + space + fence;
}

/**
 * A comment is published, so of a closed game's file it quotes only the lines that a layer adds.
 * @param {LineRange} range
 */
function quoteOf({ pane, first, last }) {
  const isOurs = (/** @type {Line} */ [flags]) => flags & ADDED && pane.role !== "upstream";
  const code = pane.lines.slice(first, last + 1).filter((line) => !pane.card.data.closed || isOurs(line)).map(signed).join("\n");
  const fence = fenceFor(code, 3);
  return /\w/.test(code) ? [`${fence}diff\n${code}\n${fence}`] : [];
}

/** The notes in the order of the page. Those whose lines have changed come last. */
function notesInOrder() {
  const position = (/** @type {LineRange | undefined} */ range) =>
    range ? [cards.indexOf(range.pane.card), range.pane.card.panes.indexOf(range.pane), range.last] : [cards.length, 0, 0];
  const notes = writtenNotes().map(([id, note]) => ({ note, range: noteRanges.get(id), at: position(noteRanges.get(id)) }));
  return notes.sort((a, b) => a.at[0] - b.at[0] || a.at[1] - b.at[1] || a.at[2] - b.at[2]);
}

function notesAsMarkdown() {
  const parts = notesInOrder().flatMap(({ note, range }) => {
    const where = range ? describeLines(range) : `${note.where} in an earlier version`;
    const heading = `#### ${inlineCode(note.path)}, ${where} (${inlineCode(range?.pane.card.layer ?? note.layer)})`;
    return [heading, ...(range ? quoteOf(range) : []), note.text.trim()];
  });
  return [`### Notes on ${inlineCode(one("h1").textContent ?? "")}`, ...parts].join("\n\n") + "\n";
}

function openNotes() {
  const items = notesInOrder().map(({ note, range }) => {
    const label = `${note.path}, ${range ? describeLines(range) : `${note.where} in an earlier version`}`;
    return make("li", "", linkTo(range ? hashOf(range.pane.card, rangeKey(range)) : hashOf({ key: note.card }), label));
  });
  one("ul", notesDialog).replaceChildren(...items);
  one("#no-notes").hidden = items.length > 0;
  one("#some-notes").hidden = !items.length;
  one("#delete-notes").textContent = "Delete all";
  one("#copied").textContent = "";
  markdownBox.value = notesAsMarkdown();
  notesDialog.showModal();
}

async function copyNotes() {
  const isCopied = await copyText(markdownBox.value);
  if (!isCopied) markdownBox.select();
  one("#copied").textContent = isCopied ? "Copied." : "The browser refused, so copy the selected text yourself.";
}

/** The first click only asks. */
function deleteAllNotes() {
  const [button, question] = [one("#delete-notes"), "Really delete all notes?"];
  if (button.textContent === question) {
    Object.keys(memory.notes).forEach(deleteNote);
    notesDialog.close();
  }
  button.textContent = question;
}
