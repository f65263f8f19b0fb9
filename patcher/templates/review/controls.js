// Keys, clicks and the start of the page.

const filterBox = /** @type {HTMLInputElement} */ (one("#filter"));

function applyFilter() {
  const card = currentCard();
  filterCards(filterBox.value);
  if (card && !card.element.hidden && scrollY > 0) show(card);
  else scrollTo(0, 0);
  if (sought) search();
}

function clearFilter() {
  filterBox.value = "";
  applyFilter();
}

function applyTaste() {
  if (taste.theme) document.documentElement.dataset.theme = taste.theme;
  one("#columns").textContent = taste.isUnified ? "Two columns" : "One column";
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

const layOutAll = () => cards.flatMap((card) => card.panes).forEach(layOut);

function switchColumns() {
  changeTaste({ isUnified: !taste.isUnified });
  keepingSpot(layOutAll);
}

/** @param {boolean} isOpen On a narrow screen, where the list covers the code. */
function setListOpen(isOpen) {
  one("#menu").ariaExpanded = String(isOpen);
  document.body.classList.toggle("listing", isOpen);
  if (isOpen) cardInList?.link.scrollIntoView({ block: "center" });
}

/**
 * Afterwards the file's header is where it was, and Space scrolls.
 * @param {Card} card
 * @param {("read" | "folded")[]} marks
 * @param {boolean} isSet
 */
function markInPlace(card, marks, isSet) {
  const top = Math.max(topOf(card.element), FILE_TOP);
  setMarks(card, marks, isSet);
  scrollElementTo(card.element, () => top);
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
  if (isRead(card)) stepTo(listedCards.slice(listedCards.indexOf(card)).find((next) => !isRead(next)));
}

/** @param {HTMLInputElement} box */
function enter(box) {
  setListOpen(box === filterBox);
  box.focus();
  box.select();
}

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  j: () => stepFile(1),
  k: () => stepFile(-1),
  n: () => stepChange(1),
  p: () => stepChange(-1),
  v: readCurrent,
  x: foldCurrent,
  u: switchColumns,
  t: switchTheme,
  s: () => enter(searchBox),
  "/": () => enter(filterBox),
  Escape: () => setListOpen(false),
};

/** @param {KeyboardEvent} event */
function actionOf({ key, target: focused, ctrlKey, metaKey, altKey, shiftKey }) {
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
  if (!(event.target instanceof Element) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const [link, card] = [event.target.closest("a"), cardAround(event.target)];
  if (link) {
    event.preventDefault();
    setListOpen(false);
    const line = card && link.dataset.key ? card.panes.find((pane) => pane.element.contains(link)) : undefined;
    if (!line) return jump(() => follow(link.hash));
    setTarget({ pane: line, index: line.lines.findIndex((_, index) => lineKey(line, index) === link.dataset.key) });
    trackPosition();
  } else if (card && event.target === card.checkbox) markInPlace(card, ["read", "folded"], card.checkbox.checked);
  else if (card && event.target.matches(".fold")) markInPlace(card, ["folded"], !isFolded(card));
  else if (!event.target.matches("label")) return;
  // After a click with the mouse, Space must scroll and not press the control again.
  if (event.detail) setTimeout(() => card?.element.focus({ preventScroll: true }));
});

// A selection stays on the side where it starts.
document.addEventListener("pointerdown", ({ target: pressed, shiftKey, button }) => {
  const cell = pressed instanceof Element && !shiftKey && button === 0 ? pressed.closest(".left, .right") : null;
  if (cell) document.body.dataset.side = cell.matches(".left") ? "left" : "right";
});

document.addEventListener("copy", (event) => {
  const selection = getSelection();
  const code = selection && !selection.isCollapsed ? selectedCode(selection) : undefined;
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
addEventListener("pagehide", trackPosition);
addEventListener("popstate", ({ state }) => {
  isStepping = false;
  if (state) returnTo(state);
  else follow(location.hash);
  trackPosition();
});
addEventListener("beforeprint", () => listedCards.flatMap((card) => card.panes).forEach((pane) => pane.chunks.forEach(draw)));
narrowScreen.addEventListener("change", () => {
  const { spot } = memory;
  layOutAll();
  returnTo(spot);
});

filterBox.addEventListener("input", applyFilter);
searchBox.addEventListener("input", search);
for (const [id, action] of Object.entries({
  theme: switchTheme,
  columns: switchColumns,
  menu: () => setListOpen(!document.body.matches(".listing")),
  skip: () => one("main").focus(),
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
resume();
