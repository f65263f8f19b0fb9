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
function quotableCode({ pane, first, last }) {
  const isOurs = (/** @type {Line} */ [flags]) => flags & ADDED && pane.role !== "upstream";
  return pane.lines.slice(first, last + 1).filter((line) => !pane.card.data.closed || isOurs(line)).map(signed).join("\n");
}

/**
 * Ends a code block that a note left open, which would otherwise take in the notes after it.
 * @param {string} markdown
 */
function withFenceClosed(markdown) {
  let open = "";
  for (const [, fence, rest] of markdown.matchAll(/^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)$/gm)) {
    if (!open) open = fence;
    else if (fence.startsWith(open) && !rest.trim()) open = "";
  }
  return open ? `${markdown}\n${open}` : markdown;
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
    const heading = `#### ${inlineCode(range?.pane.card.path ?? note.path)}, ${where} (${inlineCode(range?.pane.card.layer ?? note.layer)})`;
    const fence = fenceFor(note.quote, 3);
    const quote = /\w/.test(note.quote) ? [`${fence}diff\n${note.quote}\n${fence}`] : [];
    return [heading, ...quote, withFenceClosed(note.text.trim())];
  });
  return [`### Notes on ${inlineCode(one("h1").textContent ?? "")}`, ...parts].join("\n\n") + "\n";
}

function openNotes() {
  syncNotes();
  const items = notesInOrder().map(({ note, range }) => {
    if (!range) return make("li", "", `${note.path}, ${note.where} in an earlier version`);
    const { card } = range.pane;
    return make("li", "", linkTo(hashOf(card, rangeKey(range)), `${card.path}, ${describeLines(range)}`));
  });
  one("ul", notesDialog).replaceChildren(...items);
  one("#no-notes").hidden = items.length > 0;
  one("#some-notes").hidden = !items.length;
  one("#copied").textContent = "";
  markdownBox.value = notesAsMarkdown();
  notesDialog.showModal();
}

async function copyNotes() {
  const isCopied = await copyText(markdownBox.value);
  if (!isCopied) markdownBox.select();
  one("#copied").textContent = isCopied ? "Copied." : "The browser refused, so copy the selected text yourself.";
}

function deleteAllNotes() {
  notesDialog.close();
  deleteNotes(Object.keys(memory.notes));
}
