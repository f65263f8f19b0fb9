// Keys, clicks and the start of the page.

/** After a filter has changed, it stays at the file on the screen if that is still listed. */
function applyFilters() {
  const [card, spot] = [topCard(), currentSpot()];
  linkedCard = undefined;
  updateList();
  if (card && !card.element.hidden && scrollY > 0) returnTo(spot);
  else scrollTo(0, 0);
  trackPosition();
}

function clearFilters() {
  filterBox.value = "";
  changeTaste({ hidesRead: false });
  applyFilters();
}

function applyTaste() {
  if (taste.theme) document.documentElement.dataset.theme = taste.theme;
  one("#columns").textContent = taste.isUnified ? "Two columns" : "One column";
  Object.assign(one("#hide-read"), { checked: Boolean(taste.hidesRead) });
  Object.assign(one("#white-space"), { checked: Boolean(taste.ignoresWhiteSpace) });
}

/** @param {Taste} change */
function changeTaste(change) {
  keep(TASTE_KEY, Object.assign(taste, change));
  applyTaste();
}

function switchTheme() {
  const isDark = taste.theme ? taste.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  changeTaste({ theme: isDark ? "light" : "dark" });
}

const layOutAll = () => allPanes().forEach(layOut);

function switchColumns() {
  changeTaste({ isUnified: !taste.isUnified });
  keepingSpot(layOutAll);
}

function switchWhiteSpace() {
  changeTaste({ ignoresWhiteSpace: !taste.ignoresWhiteSpace });
  const noted = new Set([...noteRanges.values()].map((range) => range.pane));
  for (const pane of allPanes()) pane.showsRespacedHunks = noted.has(pane);
  keepingSpot(layOutAll);
}

function switchHideRead() {
  changeTaste({ hidesRead: !taste.hidesRead });
  applyFilters();
}

/** @param {boolean} isOpen On a narrow screen, where the list covers the code. */
function setListOpen(isOpen) {
  one("#menu").ariaExpanded = String(isOpen);
  document.body.classList.toggle("listing", isOpen);
  if (isOpen) cardInList?.link.scrollIntoView({ block: "center" });
}

/**
 * Afterwards the file's header is where it was. If "Hide read" hides the file, the next one is there.
 * @param {Card} card
 * @param {("read" | "folded")[]} marks
 * @param {boolean} isSet
 */
function markInPlace(card, marks, isSet) {
  const top = Math.max(topOf(card.element), FILE_TOP);
  setMarks(card, marks, isSet);
  if (marks.includes("read")) {
    linkedCard = undefined;
    updateList();
  }
  touchedCard = cards.slice(cards.indexOf(card)).find((next) => !next.element.hidden);
  if (touchedCard) scrollElementTo(touchedCard.element, () => top);
  trackPosition();
}

function foldCurrent() {
  const card = currentCard();
  if (card) markInPlace(card, ["folded"], !isFolded(card));
}

function readCurrent() {
  const card = currentCard();
  if (!card) return;
  markInPlace(card, ["read", "folded"], !isRead(card));
  if (isRead(card)) stepTo(cards.slice(cards.indexOf(card)).find((next) => !next.element.hidden && !isRead(next)));
}

/** @param {HTMLInputElement} box */
function enter(box) {
  setListOpen(box === filterBox);
  box.focus();
  box.select();
}

/** @param {HTMLTextAreaElement} editor */
function leaveNote(editor) {
  cardAround(editor)?.element.focus({ preventScroll: true });
  if (!editor.value.trim()) deleteNotes([editor.parentElement?.dataset.note ?? ""]);
}

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  j: () => stepFile(1),
  k: () => stepFile(-1),
  n: () => stepChange(1),
  p: () => stepChange(-1),
  v: readCurrent,
  x: foldCurrent,
  c: addNote,
  h: switchHideRead,
  w: switchWhiteSpace,
  u: switchColumns,
  t: switchTheme,
  s: () => enter(searchBox),
  "/": () => enter(filterBox),
  Escape: () => {
    setListOpen(false);
    setTarget(undefined);
    notify();
  },
};

/** @param {KeyboardEvent} event */
function actionOf({ key, target: focused, ctrlKey, metaKey, altKey, shiftKey }) {
  if (notesDialog.open) return undefined;
  if (focused instanceof HTMLTextAreaElement) {
    const isDone = key === "Escape" || (key === "Enter" && (ctrlKey || metaKey));
    return isDone ? () => leaveNote(focused) : undefined;
  }
  // Pressed again, it gives the browser's own search.
  if (ctrlKey || metaKey) return key === "f" && !isSmall && focused !== searchBox ? KEYS.s : undefined;
  if (focused !== searchBox && focused !== filterBox) return altKey ? undefined : KEYS[key];
  const leave = () => {
    setListOpen(false);
    one("main").focus({ preventScroll: true });
  };
  if (key !== "Enter") return key === "Escape" ? leave : undefined;
  if (focused === searchBox) return () => stepHit(shiftKey ? -1 : 1);
  return () => {
    leave();
    stepTo(listedCards.at(0));
  };
}

document.addEventListener("keydown", (event) => {
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element) || event.ctrlKey || event.metaKey) return;
  const [link, card] = [event.target.closest("a"), cardAround(event.target)];
  const line = lineOfNumber(link);
  if (line) {
    event.preventDefault();
    return selectLine(line, event.shiftKey || isExtending);
  }
  if (link && !event.shiftKey) {
    event.preventDefault();
    setListOpen(false);
    notesDialog.close();
    return jump(() => follow(link.hash));
  }
  // With "Hide read", the second click of a double click would land on the next file.
  if (taste.hidesRead && event.detail > 1 && event.target.closest(".head label")) return event.preventDefault();
  if (card && event.target === card.checkbox) markInPlace(card, ["read", "folded"], card.checkbox.checked);
  else if (card && event.target.matches(".fold")) markInPlace(card, ["folded"], !isFolded(card));
  else if (!event.target.matches(".head label")) return;
  // After a click with the mouse, Space must scroll and not press the control again.
  if (event.detail) currentCard()?.element.focus({ preventScroll: true });
});

/** @type {LineAt | undefined} The line whose number the mouse went down on. */
let pressedLine;

document.addEventListener("pointerdown", ({ target: pressed, shiftKey, button }) => {
  pressedLine = button === 0 ? lineOfNumber(pressed) : undefined;
  const card = pressed instanceof Element ? cardAround(pressed) : undefined;
  if (card) touch(card);
  // A selection of text stays on the side where it starts.
  const cell = pressed instanceof Element && !shiftKey && button === 0 ? pressed.closest(".left, .right") : null;
  if (cell) document.body.dataset.side = cell.matches(".left") ? "left" : "right";
});

// Dragging over the numbers selects their lines.
document.addEventListener("pointerup", ({ target: released }) => {
  const line = lineOfNumber(released);
  if (!line || line.pane !== pressedLine?.pane || line.index === pressedLine.index) return;
  selectLine(pressedLine, false);
  selectLine(line, true);
});

document.addEventListener("focusin", ({ target: focused }) => {
  const card = focused instanceof Element ? cardAround(focused) : undefined;
  if (card) touch(card);
});

document.addEventListener("copy", (event) => {
  const selection = getSelection();
  const isInNote = document.activeElement instanceof HTMLTextAreaElement;
  const code = selection && !selection.isCollapsed && !isInNote ? selectedCode(selection) : undefined;
  if (code === undefined) return;
  event.clipboardData?.setData("text/plain", code);
  event.preventDefault();
});

let trackingTimer = 0;
addEventListener("scroll", () => {
  // Browsers limit how often a page may change its address.
  trackingTimer ||= setTimeout(() => {
    trackingTimer = 0;
    trackPosition();
  }, 120);
});
addEventListener("storage", syncNotes);
addEventListener("focus", syncNotes);
addEventListener("pagehide", trackPosition);
addEventListener("popstate", ({ state }) => {
  isStepping = false;
  notify();
  if (state) returnTo(state);
  else follow(location.hash);
  trackPosition();
});
addEventListener("beforeprint", () => listedCards.flatMap((card) => card.panes).forEach((pane) => pane.chunks.forEach(draw)));
narrowScreen.addEventListener("change", () => {
  const { spot } = memory;
  const note = document.activeElement?.closest(".note")?.getAttribute("data-note");
  layOutAll();
  returnTo(spot);
  // Otherwise the rest of the note would be typed as commands.
  if (note) focusNote(note);
});

filterBox.addEventListener("input", applyFilters);
searchBox.addEventListener("input", search);
for (const [id, action] of Object.entries({
  theme: switchTheme,
  columns: switchColumns,
  menu: () => setListOpen(!document.body.matches(".listing")),
  skip: () => one("main").focus(),
  "hide-read": switchHideRead,
  "white-space": switchWhiteSpace,
  "filtered-hits": clearFilters,
  "add-note": addNote,
  "copy-link": copyLink,
  extend: () => {
    isExtending = true;
    one("#selection span").textContent = "Tap another line number";
  },
  deselect: () => setTarget(undefined),
  dismiss: () => notify(),
  "open-notes": openNotes,
  "copy-notes": copyNotes,
  "delete-notes": deleteAllNotes,
  "close-notes": () => notesDialog.close(),
  "next-hit": () => stepHit(1),
  "previous-hit": () => stepHit(-1),
  unread: () => jump(() => follow(hashOf(cards.find((card) => !isRead(card)) ?? cards[0]))),
})) {
  one(`#${id}`).addEventListener("click", action);
}

history.scrollRestoration = "manual";
document.body.dataset.side = "right";
applyTaste();
buildCards();
buildList();
updateList();
linkLosses();
placeNotes();
resume();
