// Keys, the filter and the theme. The page reads well without them.

/**
 * @param {string} selector
 * @param {ParentNode} [parent]
 * @returns {HTMLElement[]}
 */
const all = (selector, parent = document) =>
  [...parent.querySelectorAll(selector)].filter((node) => node instanceof HTMLElement);

const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const files = all(".file");
const links = all(".index a");
/** @type {HTMLElement | undefined} */
let currentLink;

/** @param {HTMLElement} file */
function markCurrent(file) {
  currentLink?.removeAttribute("aria-current");
  currentLink = links[files.indexOf(file)];
  currentLink.setAttribute("aria-current", "true");
}

/** @param {HTMLElement} target A file, or a change in one. */
function goTo(target) {
  const isFile = target.matches(".file");
  (isFile ? all("summary", target)[0] : target).focus({ preventScroll: true });
  currentLink?.scrollIntoView({ block: "nearest" });
  target.scrollIntoView();
}

/**
 * Goes on from the focus if that is on the screen, else from the first file that is.
 * @param {string} selector
 * @param {boolean} forward
 */
function step(selector, forward) {
  const isOnScreen = (/** @type {Element} */ node) => {
    const box = node.getBoundingClientRect();
    return box.bottom > 0 && box.top < innerHeight;
  };
  const focused = document.activeElement?.closest("tbody, .file");
  const from = focused && isOnScreen(focused) ? focused : files.find(isOnScreen);
  const side = forward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const candidates = all(selector).filter(
    (node) => !from || from.compareDocumentPosition(node) & side || (node === from && from !== focused),
  );
  const target = candidates.at(forward ? 0 : -1);
  if (target) goTo(target);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function fold() {
  const file = document.activeElement?.closest(".file");
  if (!(file instanceof HTMLDetailsElement)) return;
  file.open = !file.open;
  goTo(file);
}

const FILES = ".file:not([hidden])";
const CHANGES = `${FILES}[open] tbody`;
/** @type {Record<string, (() => void) | undefined>} */
const keys = {
  j: () => step(FILES, true),
  k: () => step(FILES, false),
  n: () => step(CHANGES, true),
  p: () => step(CHANGES, false),
  x: fold,
  t: switchTheme,
  "/": () => {
    filter.focus();
    filter.select();
  },
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const leaveFilter = () => {
    filter.blur();
    all(FILES).slice(0, 1).forEach(goTo);
  };
  const action = event.target !== filter ? keys[event.key] : event.key === "Enter" ? leaveFilter : undefined;
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("focusin", () => {
  const file = document.activeElement?.closest(".file");
  if (file instanceof HTMLElement) markCurrent(file);
});

links.forEach((link, index) =>
  link.addEventListener("click", (event) => {
    event.preventDefault();
    history.replaceState(null, "", `#${files[index].id}`);
    goTo(files[index]);
  }),
);

filter.addEventListener("input", () => {
  const wanted = filter.value.trim().toLowerCase();
  links.forEach((link, index) => {
    link.hidden = files[index].hidden = !link.textContent?.toLowerCase().includes(wanted);
  });
  for (const group of all(".index details, main section")) {
    group.hidden = !group.querySelector("a:not([hidden]), .file:not([hidden])");
  }
  all("#no-match")[0].hidden = !wanted || files.some((file) => !file.hidden);
});

all("#theme")[0].addEventListener("click", switchTheme);
