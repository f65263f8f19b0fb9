// The files of the review: building each, marking it as read, and folding it.

const PANE_TITLES = [
  ["upstream", "Upstream’s change", ""],
  ["before", "The layer’s change before", "It changed nothing here."],
  ["after", "The layer’s change after", "It changes nothing here."],
];

/** @type {Card[]} */
const cards = every(".file").map((element, index) => ({
  key: element.dataset.key ?? "",
  digest: element.dataset.digest ?? "",
  layer: one(".layer", element).textContent ?? "",
  path: one(".now", element).textContent ?? "",
  oldPath: element.querySelector(".from")?.textContent ?? undefined,
  words: (one(".title", element).textContent ?? "").toLowerCase(),
  data: fileData[index],
  element,
  body: one(".body", element),
  checkbox: /** @type {HTMLInputElement} */ (one("input", element)),
  link: make("a", ""),
  panes: [],
}));
const cardByKey = new Map(cards.map((card) => [card.key, card]));
const allPanes = () => cards.flatMap((card) => card.panes);

/** @param {Element | null} element */
const cardAround = (element) => cardByKey.get(element?.closest(".file")?.getAttribute("data-key") ?? "");

/**
 * @param {Card} card
 * @param {string} role
 * @param {PaneData} data
 */
function addPane(card, role, data) {
  const pane = { ...data, card, role, element: make("div", "pane"), isSplit: false, chunks: [] };
  card.panes.push(pane);
  layOut(pane);
  return pane.element;
}

/**
 * @param {Card} card
 * @param {PlaceData} place
 */
function drawPlace(card, { title, loss, panes }) {
  const element = make("div", loss ? "place loss stop" : "place stop", make("h3", "", title));
  element.tabIndex = -1;
  const hasOwnLines = panes.slice(1).some((data) => data.lines.length);
  panes.forEach((data, nth) => {
    const [role, heading, absence] = PANE_TITLES[nth];
    if (!data.lines.length && !(absence && hasOwnLines)) return;
    const content = data.lines.length ? addPane(card, role, data) : make("p", "", absence);
    element.append(make("div", role, make("h4", "", heading), content));
  });
  return element;
}

/**
 * @param {Card} card
 * @param {Card[]} others The same file in other layers.
 */
function build(card, others) {
  if (others.length) {
    const also = make("p", "also", "Also in");
    for (const other of others) also.append(" ", linkTo(hashOf(other), other.layer));
    card.body.prepend(also);
  }
  for (const place of card.data.places) card.body.append(drawPlace(card, place));
  if (card.data.own.lines.length) card.body.append(addPane(card, "", card.data.own));
}

function buildCards() {
  /** @type {Map<string, Card[]>} */
  const byPath = new Map();
  for (const card of cards) byPath.set(card.path, [...(byPath.get(card.path) ?? []), card]);
  for (const alike of byPath.values()) {
    for (const card of alike) build(card, alike.filter((other) => other !== card));
  }
  cards.forEach(showMarks);
  showProgress();
}

/** A mark belongs to the change that was read, in whichever layer that is now. */
const markedDigests = { read: new Set(Object.values(memory.read)), folded: new Set(Object.values(memory.folded)) };
/** @param {Card} card */
const isRead = (card) => markedDigests.read.has(card.digest);
/** @param {Card} card */
const isFolded = (card) => markedDigests.folded.has(card.digest);

/** @param {Card} card */
function showMarks(card) {
  card.checkbox.checked = isRead(card);
  card.link.classList.toggle("read", isRead(card));
  card.body.hidden = isFolded(card);
  one(".fold", card.element).ariaExpanded = String(!isFolded(card));
}

function showProgress() {
  const read = cards.filter(isRead).length;
  const text = `${read} of ${cards.length} read`;
  Object.assign(one("#progress progress"), { max: Math.max(cards.length, 1), value: read });
  one("#progress span").textContent = text;
  one("footer p").textContent = read < cards.length ? `That is the end, with ${text}.` : "That is the end, and every file is read.";
  one("#unread").hidden = read === cards.length;
}

/**
 * @param {Card} card
 * @param {("read" | "folded")[]} marks
 * @param {boolean} isSet
 */
function setMarks(card, marks, isSet) {
  memorise((memory) => {
    for (const mark of marks) {
      for (const [key, digest] of Object.entries(memory[mark])) {
        if (digest === card.digest) delete memory[mark][key];
      }
      if (isSet) memory[mark][card.key] = card.digest;
    }
  });
  for (const mark of marks) markedDigests[mark][isSet ? "add" : "delete"](card.digest);
  showMarks(card);
  showProgress();
}

/** @param {Card} card */
function unfold(card) {
  if (isFolded(card)) setMarks(card, ["folded"], false);
}
