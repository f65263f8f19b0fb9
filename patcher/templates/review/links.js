// Links to files, lines, ranges of lines and the places of an update, and the lines that are selected.

/** @type {LineRange | undefined} The lines that a click selected, or that a link or the search led to. */
let target;
/** On a phone, which has no Shift key: the next click on a number extends the selection. */
let isExtending = false;

/**
 * What a link calls a line: `12`, `old12`, and at a place of an update `after12` or `upstreamold12`.
 * @param {Pane} pane
 * @param {number} index
 */
function lineKey({ role, lines }, index) {
  const [, old, now] = lines[index];
  return role + (now || `old${old}`);
}

/** @param {LineRange} range */
const rangeKey = ({ pane, first, last }) => (first === last ? lineKey(pane, first) : `${lineKey(pane, first)}-${lineKey(pane, last)}`);

/**
 * @param {Card} card
 * @param {string} [inner] The key of a line, a range or a place.
 */
function hashOf(card, inner) {
  const path = encodeURI(card.key).replace(/[#?]/g, encodeURIComponent);
  return inner ? `#${path}:${inner}` : `#${path}`;
}

/**
 * @param {string} hash
 * @param {(Node | string)[]} children
 */
function linkTo(hash, ...children) {
  const link = make("a", "", ...children);
  link.setAttribute("href", hash);
  return link;
}

/**
 * The places of an update can have the same line as context, so a line that is not folded comes first.
 * @param {Card} card
 * @param {string | undefined} key
 * @returns {LineRange | undefined}
 */
function findRange(card, key) {
  const keys = key?.split("-") ?? [];
  const found = card.panes.flatMap((pane) => {
    const ends = keys.map((key) => pane.lines.findIndex((_, index) => lineKey(pane, index) === key));
    return ends.length && !ends.includes(-1) ? [{ pane, first: Math.min(...ends), last: Math.max(...ends) }] : [];
  });
  return found.find(({ pane, first }) => isShown(pane, first)) ?? found.at(0);
}

/**
 * Such as `lines 12–15`. Removed lines have only an old number, so a range that starts or ends with
 * one is `line 12 and old lines 13–14`.
 * @param {LineRange} range
 */
function describeLines({ pane, first, last }) {
  const lines = pane.lines.slice(first, last + 1);
  const span = (/** @type {number[]} */ numbers) => (numbers.length > 1 ? `lines ${numbers[0]}–${numbers.at(-1)}` : `line ${numbers[0]}`);
  const now = lines.map(([, , now]) => now).filter(Boolean);
  const removed = lines.filter(([, , now]) => !now).map(([, old]) => old);
  const endsRemoved = !lines[0][2] || !lines[lines.length - 1][2];
  const words = [now.length && span(now), endsRemoved && `old ${span(removed)}`].filter(Boolean).join(" and ");
  const diff = PANE_TITLES.find(([role]) => role === pane.role)?.[1].toLowerCase();
  return words + (diff ? ` of ${diff}` : "");
}

/**
 * @param {LineRange | undefined} range
 * @param {boolean} [isSelected] Whether to offer a note and a link for it.
 */
function setTarget(range, isSelected = true) {
  isExtending = false;
  one("#selection").hidden = !(range && isSelected);
  if (range) one("#selection span").textContent = describeLines(range);
  if (!target && !range) return;
  target = range;
  drawAgain();
}

/**
 * The line of the number that `element` is.
 * @param {EventTarget | null} element
 */
function lineOfNumber(element) {
  if (!(element instanceof HTMLElement && element.matches(".number"))) return undefined;
  const chunk = chunkOf.get(element.closest(".chunk") ?? element);
  return chunk && { pane: chunk.pane, index: Number(element.dataset.index) };
}

/**
 * Selects one line, or extends the selection to it.
 * @param {LineAt} line
 * @param {boolean} extend
 */
function selectLine({ pane, index }, extend) {
  const from = extend && target?.pane === pane ? (index < target.first ? target.last : target.first) : index;
  setTarget({ pane, first: Math.min(from, index), last: Math.max(from, index) });
  /** @type {HTMLElement} */ (rowElement(pane, index)).focus({ preventScroll: true });
  trackPosition();
}

/**
 * @param {LineRange} range
 * @param {boolean} [isSelected]
 */
function showLines(range, isSelected) {
  unfold(range.pane.card);
  const indexes = Array.from({ length: range.last - range.first + 1 }, (_, nth) => range.first + nth);
  if (indexes.length > 1 && !indexes.every((index) => isShown(range.pane, index))) unhide(range.pane, indexes);
  setTarget(range, isSelected);
  show(range.pane.card, rowElement(range.pane, range.first));
}

/**
 * Tells the reader something, until the next jump. Without arguments, it takes the notice away.
 * @param {(Node | string)[]} parts
 */
function notify(...parts) {
  one("#notice").hidden = !parts.length;
  one("#notice span").replaceChildren(...parts);
}

/** @param {string} key */
function explainMissingFile(key) {
  const path = key.replace(/^[^/]*\//, "").replace(/:[a-z]*\d+(-[a-z]*\d+)?$/, "");
  const others = cards.filter((card) => card.path === path || card.oldPath === path);
  const links = others.flatMap((card) => [" ", linkTo(hashOf(card), card.key)]);
  const advice = others.length ? "See instead:" : "The change may have been taken back since the link was made.";
  notify("The link leads to ", make("code", "", ...revealed(key)), `, which is not in this review. ${advice}`, ...links);
}

/** @param {string} hash */
function follow(hash) {
  let key = hash.slice(1);
  if (!key) return;
  try {
    key = decodeURIComponent(key);
  } catch {
    return explainMissingFile(key);
  }
  const colon = cardByKey.has(key) ? key.length : key.lastIndexOf(":");
  const [card, inner] = [cardByKey.get(key.slice(0, Math.max(colon, 0))), key.slice(colon + 1)];
  if (!card) return explainMissingFile(key);
  reveal(card);
  const range = findRange(card, inner);
  const place = every(".place", card.body).find((_, nth) => inner === `place${nth + 1}`);
  if (range) showLines(range);
  else {
    if (place) unfold(card);
    else if (inner) notify("The link leads to lines of this file that are not in this review. The file may have changed since the link was made.");
    setTarget(undefined);
    show(card, place);
  }
  card.element.focus({ preventScroll: true });
}

/** Lists the places of each kind of loss below the header's sentence about it. */
function linkLosses() {
  for (const list of every(".losses ul")) {
    for (const card of cards) {
      card.data.places.forEach(({ title, panes }, nth) => {
        if (title !== list.dataset.title) return;
        const lost = panes.flatMap((pane) => pane.lines).find(([flags]) => flags & LOST);
        const link = linkTo(hashOf(card, `place${nth + 1}`), card.path + (lost ? `:${lost[2] || lost[1]}` : ""));
        list.append(make("li", "", link, " ", make("span", "count", card.layer)));
      });
    }
  }
}

/**
 * A browser lets only some pages write to the clipboard.
 * @param {string} text
 */
const copyText = (text) => Promise.resolve().then(() => navigator.clipboard.writeText(text)).then(() => true, () => false);

async function copyLink() {
  if (!target) return;
  const address = new URL(hashOf(target.pane.card, rangeKey(target)), location.href).href;
  notify((await copyText(address)) ? "Copied the link: " : "Copy this link: ", make("code", "", address));
}
