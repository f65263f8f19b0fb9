// A line of source as coloured text. Source only ever becomes text nodes.

const BRACES = "break case const continue default do else enum false for if return static switch true void while";
const CLASSES = `${BRACES} catch class new null private protected public this throw try`;
const NUMBERS = "bool boolean byte char double float int long short";
const JAVA = `${CLASSES} ${NUMBERS} abstract assert extends final finally implements import instanceof interface native package record super synchronized throws transient var volatile`;
const JAVASCRIPT = `${CLASSES} as async await delete export extends finally from function import in instanceof interface let of super type typeof undefined var yield`;

/** @type {Record<string, string | undefined>} By the names of `core::code::Language`. */
const KEYWORDS = {
  C: `${CLASSES} ${NUMBERS} auto constexpr delete extern goto inline namespace nullptr operator override signed sizeof struct template typedef typename union unsigned using virtual volatile`,
  CSharp: `${CLASSES} ${NUMBERS} abstract as async await base decimal delegate event finally foreach get goto in interface internal is lock namespace object operator out override params partial readonly ref sbyte sealed set string struct typeof uint ulong unsafe ushort using var virtual yield`,
  Go: `${BRACES} chan defer func go goto import interface map nil package range select struct type var`,
  Groovy: `${JAVA} def in`,
  Java: JAVA,
  JavaScript: JAVASCRIPT,
  Kotlin: `${CLASSES} abstract as by companion data finally fun import in interface internal is object open override package sealed super suspend val var when`,
  Lua: "and break do else elseif end false for function goto if in local nil not or repeat return then true until while",
  Python: "and as assert async await break class continue def del elif else except False finally for from global if import in is lambda None not or pass raise return True try while with yield",
  Rust: "as async await break const continue crate dyn else enum false fn for if impl in let loop match mod move mut pub ref return self static struct super trait true type unsafe use where while",
  Shell: "case do done elif else esac fi for function if in local return then while",
  TypeScript: JAVASCRIPT,
};
const keywordsOf = new Map(Object.entries(KEYWORDS).map(([language, words]) => [language, new Set(words?.split(" "))]));

/** The class of each kind of mark: comment, literal, tag, changed word, lost word. */
const MARKS = ["c", "s", "f", "w", "gone"];
/** A longer line is minified or data. */
const LONGEST_LINE = 1000;
/** Characters that have no width or that reorder text can make code read as what it is not. */
const DECEIVING = /[\0-\x08\x0a-\x1f\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/u;
const TAB_WIDTH = 4;

/** @typedef {[start: number, end: number, className: string]} Stretch */

/**
 * @param {Line} line
 * @param {string | null} language
 * @returns {Stretch[]}
 */
function coloursOf([, , , text, marks = []], language) {
  /** @type {Stretch[]} */
  const stretches = [];
  for (let at = 0; at < marks.length; at += 3) stretches.push([marks[at], marks[at + 1], MARKS[marks[at + 2]]]);
  const keywords = keywordsOf.get(language ?? "");
  if (!keywords || text.length > LONGEST_LINE) return stretches;
  const notCode = stretches.filter(([, , className]) => className !== "w" && className !== "gone");
  for (const { 0: word, index } of text.matchAll(/\d[\w.]*\w|[\p{L}\p{N}_$]+/gu)) {
    const end = index + word.length;
    if (notCode.some((other) => other[0] <= index && index < other[1])) continue;
    if (keywords.has(word)) stretches.push([index, end, "k"]);
    else if (/^\d|^[A-Z][A-Z\d_]+$/.test(word)) stretches.push([index, end, "v"]);
    else if (/^!?\(/.test(text.slice(end, end + 2))) stretches.push([index, end, "f"]);
    else if (/^[A-Z]/.test(word)) stretches.push([index, end, "t"]);
  }
  return stretches;
}

/**
 * `text`, with each deceiving character boxed in under its number. A copy still has the character.
 * @param {string} text
 * @returns {(Node | string)[]}
 */
function revealed(text) {
  if (!DECEIVING.test(text)) return [text];
  return text.split(new RegExp(`(${DECEIVING.source})`, "u")).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const box = make("span", "odd", make("span", "", piece));
    box.dataset.code = `U+${piece.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
    return box;
  });
}

/** @param {string} text */
function indentOf(text) {
  const indent = /^[ \t]*/.exec(text)?.[0] ?? "";
  const columns = [...indent].reduce((at, space) => (space === " " ? at + 1 : at + TAB_WIDTH - (at % TAB_WIDTH)), 0);
  return { indent, columns };
}

/**
 * @param {HTMLElement} cell
 * @param {Line} line
 * @param {string | null} language
 */
function paint(cell, line, language) {
  const text = line[3];
  const { indent, columns } = indentOf(text);
  // The indent is drawn as padding, so that a wrapped line keeps it.
  if (indent) {
    cell.style.setProperty("--indent", String(columns));
    cell.append(make("span", "indent", indent));
  }
  const stretches = [...coloursOf(line, language), ...hitsIn(text)];
  const ends = new Set([indent.length, text.length, ...stretches.flatMap(([start, end]) => [start, end])]);
  const cuts = [...ends].filter((cut) => cut >= indent.length).sort((a, b) => a - b);
  for (let nth = 1; nth < cuts.length; nth++) {
    const over = stretches.filter(([start, end]) => start < cuts[nth] && cuts[nth] <= end);
    const piece = revealed(text.slice(cuts[nth - 1], cuts[nth]));
    cell.append(...(over.length ? [make("span", over.map((stretch) => stretch[2]).join(" "), ...piece)] : piece));
  }
}
