// The list of layers, folders and files, and the filters that hide files from it and from the page.

const filterBox = /** @type {HTMLInputElement} */ (one("#filter"));

/**
 * The layers and folders of the list, each with all the files below it.
 * @type {{ element: HTMLElement, count: HTMLElement, cards: Card[] }[]}
 */
const groups = [];
/** Those that the filters let through. */
let listedCards = cards;
/** @type {Card | undefined} "Hide read" spares the file that a link led to, until a file is marked. */
let linkedCard;

/**
 * @param {string} name
 * @param {Card[]} members
 * @param {number} start Where their paths go on after the group's folder.
 */
function drawGroup(name, members, start) {
  const count = make("span", "count");
  const summary = make("summary", "", make("bdi", "", name), " ", count);
  const element = make("details", start ? "folder" : "", summary);
  element.toggleAttribute("open", true);
  groups.push({ element, count, cards: members });
  // The files are sorted by path, so those of one folder follow each other.
  for (let at = 0; at < members.length; ) {
    const { path, link } = members[at];
    const folder = path.slice(0, path.indexOf("/", start) + 1);
    if (!folder) {
      link.append(make("bdi", "", path.slice(start)));
      element.append(link);
      at++;
      continue;
    }
    const inside = [];
    while (members[at]?.path.startsWith(folder)) inside.push(members[at++]);
    const end = sharedFolder(inside).length;
    element.append(drawGroup(path.slice(start, end - 1), inside, end));
  }
  return element;
}

/**
 * The deepest folder that has all of these files, so that `src/main/java/` is one row of the list.
 * @param {Card[]} sorted
 */
function sharedFolder(sorted) {
  const [first, last] = [sorted[0].path, sorted[sorted.length - 1].path];
  let end = 0;
  while (end < first.length && first[end] === last[end]) end++;
  return first.slice(0, first.lastIndexOf("/", end - 1) + 1);
}

function buildList() {
  for (const section of every("main section")) {
    const members = every(".file", section).flatMap((element) => cardAround(element) ?? []);
    one(".index").append(drawGroup(members[0].layer, members, 0));
  }
  for (const card of cards) {
    const kind = one(".kind", card.element);
    card.link.classList.add(...[...kind.classList].filter((name) => name !== "kind"));
    card.link.title = `${card.path} (${kind.textContent})`;
    card.link.setAttribute("href", hashOf(card));
  }
}

/** Shows the files that have each of the filter's words in their layer, paths or description. */
function updateList() {
  const words = filterBox.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const card of cards) {
    const isDone = Boolean(taste.hidesRead) && isRead(card) && card !== linkedCard;
    const isHidden = isDone || !words.every((word) => card.words.includes(word));
    if (card.element.hidden !== isHidden) card.element.hidden = card.link.hidden = isHidden;
  }
  listedCards = cards.filter((card) => !card.element.hidden);
  for (const group of groups) {
    const read = group.cards.filter(isRead).length;
    const listed = group.cards.filter((card) => !card.element.hidden).length;
    group.element.hidden = !listed;
    if (words.length && listed) group.element.toggleAttribute("open", true);
    const count = read && !words.length ? `${read}/${group.cards.length}` : String(listed);
    if (group.count.textContent !== count) group.count.textContent = count;
  }
  for (const section of every("main section")) section.hidden = !section.querySelector(":scope > .file:not([hidden])");
  one("#matches").textContent = listedCards.length < cards.length || words.length ? `${listedCards.length} of ${cards.length}` : "";
  one("#no-match").hidden = !words.length || listedCards.length > 0;
  countHits();
}

/**
 * Lets a file through the filters, because a link leads to it.
 * @param {Card} card
 */
function reveal(card) {
  linkedCard = card;
  if (card.element.hidden) updateList();
  if (!card.element.hidden) return;
  filterBox.value = "";
  updateList();
}
