// The files of the review: building each, marking it as read, folding it, and filtering them.

const PANE_TITLES = [
  ["upstream", "Upstream’s change", ""],
  ["before", "The layer’s change before", "It changed nothing here."],
  ["after", "The layer’s change after", "It changes nothing here."],
];

const listLinks = every(".index a");

/** @type {Card[]} */
const cards = every(".file").map((element, index) => ({
  key: element.dataset.key ?? "",
  digest: element.dataset.digest ?? "",
  words: (one(".title", element).textContent ?? "").toLowerCase(),
  data: fileData[index],
  element,
  body: one(".body", element),
  checkbox: /** @type {HTMLInputElement} */ (one("input", element)),
  link: listLinks[index],
  panes: [],
}));
const cardByKey = new Map(cards.map((card) => [card.key, card]));
/** Those that the filter lets through. */
let listedCards = cards;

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
  card.link.setAttribute("href", hashOf(card));
  if (others.length) {
    const also = make("p", "also", "Also in");
    for (const other of others) {
      const link = make("a", "", one(".layer", other.element).textContent ?? "");
      link.setAttribute("href", hashOf(other));
      also.append(" ", link);
    }
    card.body.append(also);
  }
  for (const place of card.data.places) card.body.append(drawPlace(card, place));
  if (card.data.own.lines.length) card.body.append(addPane(card, "", card.data.own));
  showMarks(card);
}

function buildCards() {
  /** @type {Map<string | null, Card[]>} */
  const byPath = new Map();
  for (const card of cards) {
    const path = one(".now", card.element).textContent;
    byPath.set(path, [...(byPath.get(path) ?? []), card]);
  }
  for (const alike of byPath.values()) {
    for (const card of alike) build(card, alike.filter((other) => other !== card));
  }
  showProgress();
}

/** @param {Card} card */
const isRead = (card) => memory.read[card.key] === card.digest;
/** @param {Card} card */
const isFolded = (card) => memory.folded[card.key] === card.digest;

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
      if (isSet) memory[mark][card.key] = card.digest;
      else delete memory[mark][card.key];
    }
  });
  showMarks(card);
  showProgress();
}

/** @param {string} query Each of its words must be in a file's layer, paths or description. */
function filterCards(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  for (const card of cards) card.element.hidden = card.link.hidden = !words.every((word) => card.words.includes(word));
  listedCards = cards.filter((card) => !card.element.hidden);
  for (const group of every(".index details, main section")) {
    const listed = group.querySelectorAll(":scope > :is(a, .file):not([hidden])").length;
    group.hidden = !listed;
    if (group.matches("details")) one(".count", group).textContent = String(listed);
  }
  one("#matches").textContent = words.length ? `${listedCards.length} of ${cards.length}` : "";
  one("#no-match").hidden = !words.length || listedCards.length > 0;
}
