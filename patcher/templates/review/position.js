// Where the reader is: the file on the screen, the address, the browser's history, and jumps.

/** Below the bar at the window's top, where a jump puts a file. */
const FILE_TOP = 52;
/** Where a jump puts a line, with some of the code above it in sight. */
const LINE_TOP = 200;

/** @type {Card | undefined} The file that the reader last clicked in or moved to, while it is in sight. */
let touchedCard;
/** @type {Card | undefined} */
let cardInList;
/** Steps by key share one entry of the history. */
let isStepping = false;

/** @param {Element} element */
const topOf = (element) => element.getBoundingClientRect().top;

/** The first file that reaches into the window. */
function topCard() {
  let [low, high] = [0, listedCards.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (listedCards[middle].element.getBoundingClientRect().bottom > FILE_TOP + 24) high = middle;
    else low = middle + 1;
  }
  return listedCards.at(low);
}

/** The file that keys act on. The page outlines it. */
function currentCard() {
  const box = touchedCard?.element.getBoundingClientRect();
  if (!box || box.bottom <= FILE_TOP + 24 || box.top >= innerHeight) touchedCard = undefined;
  return touchedCard ?? topCard();
}

/** @param {Card} card */
function touch(card) {
  if (card === touchedCard) return;
  touchedCard = card;
  trackPosition();
}

/** @returns {Spot | undefined} */
function currentSpot() {
  const card = topCard();
  if (!card) return undefined;
  const isInside = topOf(card.element) < FILE_TOP - 1 && !isFolded(card);
  const row = isInside ? every(".row", card.body).find((row) => topOf(row) > FILE_TOP) : undefined;
  return { card: card.key, line: row?.dataset.line, top: topOf(row ?? card.element) };
}

/**
 * Drawing changes heights, so it is done at once, and the scrolling again after it.
 * @param {Element} element
 * @param {() => number} top
 */
function scrollElementTo(element, top) {
  for (let isSettled = false; !isSettled; ) {
    scrollBy(0, topOf(element) - top());
    const inSight = listedCards.slice(Math.max(listedCards.indexOf(topCard() ?? cards[0]) - 1, 0));
    const end = inSight.findIndex((card) => topOf(card.element) > innerHeight);
    const chunks = inSight.slice(0, end < 0 ? undefined : end).flatMap((card) => card.panes.flatMap((pane) => pane.chunks));
    const blank = chunks.filter((chunk) => {
      const box = chunk.element.getBoundingClientRect();
      return !chunk.isDrawn && box.bottom > 0 && box.top < innerHeight;
    });
    blank.forEach(draw);
    isSettled = !blank.length;
  }
}

/** @param {Spot | undefined} spot */
function returnTo(spot) {
  const card = cardByKey.get(spot?.card ?? "");
  if (!spot || !card) return;
  if (card.element.hidden) reveal(card);
  const line = isFolded(card) ? undefined : findRange(card, spot.line);
  scrollElementTo(line ? rowElement(line.pane, line.first) : card.element, () => (spot.line && !line ? FILE_TOP : spot.top));
}

/**
 * Keeps a line where it is in the window.
 * @param {Pane} pane
 * @param {number} index
 * @param {() => void} change
 */
function keepingInPlace(pane, index, change) {
  const top = topOf(rowElement(pane, index));
  change();
  scrollElementTo(rowElement(pane, index), () => top);
}

/** @param {() => void} change Something that changes heights. */
function keepingSpot(change) {
  const spot = currentSpot();
  change();
  returnTo(spot);
}

/**
 * @param {Card} card
 * @param {Element} [inner] A row or a place in it.
 */
function show(card, inner) {
  const element = inner ?? card.element;
  touchedCard = card;
  const lowest = inner?.matches(".place") ? FILE_TOP + one(".head", card.element).offsetHeight : LINE_TOP;
  scrollElementTo(element, () => Math.min(lowest, FILE_TOP + topOf(element) - topOf(card.element)));
  trackPosition();
}

/**
 * Moves so that Back returns.
 * @param {() => void} move
 * @param {boolean} [isStep]
 */
function jump(move, isStep = false) {
  notify();
  if (!(isStep && isStepping)) {
    history.replaceState(currentSpot(), "");
    history.pushState(null, "");
  }
  isStepping = isStep;
  move();
  history.replaceState(currentSpot(), "");
}

/** Has the list, the address and the memory follow the screen. */
function trackPosition() {
  const [card, spot] = [currentCard(), currentSpot()];
  if (!card || !spot) return;
  if (card !== cardInList) {
    cardInList?.link.removeAttribute("aria-current");
    cardInList?.element.classList.remove("current");
    card.element.classList.add("current");
    card.link.setAttribute("aria-current", "true");
    const [list, box] = [one(".index"), card.link.getBoundingClientRect()];
    const { top, bottom } = list.getBoundingClientRect();
    if (box.height && (box.top < top || box.bottom > bottom)) list.scrollTop += box.top - (top + bottom) / 2;
    cardInList = card;
  }
  const boxes = every(".code.target").map((cell) => cell.getBoundingClientRect());
  const linked = boxes.some((box) => box.bottom > FILE_TOP && box.top < innerHeight) ? target : undefined;
  const hash = linked ? hashOf(linked.pane.card, rangeKey(linked)) : hashOf(card);
  if (hash !== location.hash && (scrollY > 0 || linked || location.hash)) history.replaceState(history.state, "", hash);
  memorise((memory) => (memory.spot = { ...spot, digest: cardByKey.get(spot.card)?.digest ?? "", hash: location.hash }));
}

/** Opens where the reading stopped, unless the address asks for another place. */
function resume() {
  const { spot } = memory;
  const { hash } = location;
  follow(hash);
  const card = cardByKey.get(spot?.card ?? "");
  if (spot && (!hash || hash === spot.hash) && card?.digest === spot.digest && !card.element.hidden) returnTo(spot);
  trackPosition();
}

/** @param {Card | undefined} card */
function stepTo(card) {
  if (!card) return;
  setTarget(undefined);
  jump(() => show(card), true);
  card.element.focus({ preventScroll: true });
}

/** @param {number} direction 1 or -1. */
function stepFile(direction) {
  const card = currentCard();
  if (!card) return;
  const isItsTopAhead = card === topCard() && (topOf(card.element) - FILE_TOP) * direction > 2;
  stepTo(isItsTopAhead ? card : listedCards[listedCards.indexOf(card) + direction]);
}

/** The row or the place of an update that has the focus, if it is in sight. */
function focusedRow() {
  const row = document.activeElement?.closest(".row, .place");
  return row && topOf(row) > 0 && topOf(row) < innerHeight ? row : undefined;
}

/** @param {number} direction 1 or -1. */
function stepChange(direction) {
  const focused = focusedRow();
  const from = focused ? topOf(focused) : FILE_TOP;
  setTarget(undefined);
  const inOrder = (/** @type {HTMLElement[]} */ elements) => (direction > 0 ? elements : elements.reverse());
  const start = listedCards.indexOf(currentCard() ?? cards[0]);
  for (let at = start; at in listedCards; at += direction) {
    const card = listedCards[at];
    for (const part of isFolded(card) ? [] : inOrder(every(":scope > .place, :scope > .pane > .chunk", card.body))) {
      const [box, chunk] = [part.getBoundingClientRect(), chunkOf.get(part)];
      if (at === start && (direction > 0 ? box.bottom <= from : box.top >= from)) continue;
      const isBeyond = at !== start || (direction > 0 ? box.top > from + 1 : box.bottom <= from);
      if (chunk) draw(chunk);
      const stop = inOrder(chunk ? every(".stop", part) : [part]).find((stop) => isBeyond || (topOf(stop) - from) * direction > 1);
      if (!stop) continue;
      jump(() => show(card, stop), true);
      return stop.focus({ preventScroll: true });
    }
  }
}
