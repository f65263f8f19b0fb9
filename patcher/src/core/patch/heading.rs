//! Hunk headers that bind a hunk to a declaration: `@@ -7,6 +7,7 @@ patcher:in class Mill ... > void Save()`.
//!
//! A heading quotes lines that open blocks around the hunk's first change, or their starts and ` ...`.
//! It is part of a stored format, so nothing here may depend on the file's language. `naming` chooses headings.

use std::cell::{OnceCell, RefCell};
use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::Hunk;

pub(super) const PREFIX: &[u8] = b" @@ patcher:in ";
pub(super) const SEPARATOR: &[u8] = b" > ";
pub(super) const AND_SO_ON: &[u8] = b" ...";

/// The heading in the text that follows a hunk header's ranges. Empty for another tool's heading.
pub fn after_ranges(rest: &[u8]) -> Vec<u8> {
    let heading = rest.strip_prefix(PREFIX).unwrap_or_default();
    heading.trim_ascii().to_vec()
}

/// The places in a block, each given by the line below it: from the line after the block's head to
/// the first line outside the block.
type Extent = RangeInclusive<usize>;

/// Finds the blocks of a text that headings name.
pub struct Declarations<'a> {
    lines: &'a [&'a [u8]],
    /// Each line without its indentation, and its index, in the order of the texts.
    sorted: OnceCell<Vec<(&'a [u8], usize)>>,
    /// For each quote that was looked up, its blocks from the top down, without those inside another.
    blocks: RefCell<HashMap<Vec<u8>, Vec<Extent>>>,
}

impl<'a> Declarations<'a> {
    pub fn new(lines: &'a [&'a [u8]]) -> Self {
        Self {
            lines,
            sorted: OnceCell::new(),
            blocks: RefCell::default(),
        }
    }

    /// Whether `hunk` may start at line `at`, as far as its heading goes.
    pub fn allow(&self, hunk: &Hunk, at: usize) -> bool {
        hunk.heading.is_empty() || self.holds(&hunk.heading, at + hunk.leading_context())
    }

    /// Whether a change above `line` is in a block of each quote in `heading`.
    pub(super) fn holds(&self, heading: &[u8], line: usize) -> bool {
        // A quote may have the separator in it, as in `if a > b`, so every way to cut the heading is tried.
        let mut starts = vec![0];
        for end in memchr::memmem::find_iter(heading, SEPARATOR).chain([heading.len()]) {
            if starts
                .iter()
                .any(|&start| self.is_in(&heading[start..end], line))
            {
                starts.push(end + SEPARATOR.len());
            }
        }
        starts.last() == Some(&(heading.len() + SEPARATOR.len()))
    }

    fn is_in(&self, quote: &[u8], line: usize) -> bool {
        if self.is_indented_under(quote, line) {
            return true;
        }
        let mut known = self.blocks.borrow_mut();
        let blocks = known.entry(quote.to_vec()).or_insert_with(|| {
            let mut blocks: Vec<Extent> = Vec::new();
            for head in self.lines_quoted_by(quote) {
                if blocks.last().is_none_or(|above| *above.end() <= head) {
                    blocks.extend(block_below(self.lines, head));
                }
            }
            blocks
        });
        let ended = blocks.partition_point(|block| *block.end() < line);
        blocks.get(ended).is_some_and(|block| block.contains(&line))
    }

    /// A quick test for the usual case: every line of code from the quoted one down to `line` is
    /// indented more deeply than the quoted one.
    fn is_indented_under(&self, quote: &[u8], line: usize) -> bool {
        /// How many lines up to look, so that many hunks in one long block do not take quadratic time.
        const FURTHEST: usize = 2000;
        // The indentation of the least deep line so far.
        let mut least: Option<&[u8]> = None;
        for above in self.lines[..line.min(self.lines.len())]
            .iter()
            .rev()
            .take(FURTHEST)
        {
            let (indentation, text) = above.split_at(indent_of(above));
            let starts_something = starts_with_word(text) || text.first() == quote.first();
            if !starts_something || least.is_some_and(|least| indentation.starts_with(least)) {
                continue;
            }
            // Tabs and spaces cannot be compared.
            if least.is_some_and(|least| !least.starts_with(indentation)) {
                return false;
            }
            if is_quoted(text.trim_ascii_end(), quote) && !text.trim_ascii_end().ends_with(b";") {
                return true;
            }
            least = Some(indentation);
        }
        false
    }

    /// The indices of the lines that `quote` matches, in order.
    fn lines_quoted_by(&self, quote: &[u8]) -> Vec<usize> {
        let sorted = self.sorted.get_or_init(|| {
            let mut all = Vec::from_iter(self.lines.iter().map(|line| line.trim_ascii()).zip(0..));
            all.sort_unstable();
            all
        });
        let start = quote.strip_suffix(AND_SO_ON).unwrap_or(quote);
        let alike = sorted[sorted.partition_point(|(text, _)| *text < start)..]
            .iter()
            .take_while(|(text, _)| text.starts_with(start));
        let mut found = Vec::from_iter(
            alike
                .filter(|(text, _)| is_quoted(text, quote))
                .map(|&(_, line)| line),
        );
        found.sort_unstable();
        found
    }
}

/// A whole quote leaves out only a brace or a comment at the end of the line.
fn is_quoted(text: &[u8], quote: &[u8]) -> bool {
    if let Some(start) = quote.strip_suffix(AND_SO_ON) {
        return text
            .strip_prefix(start)
            .is_some_and(|rest| !starts_with_word(rest));
    }
    text.strip_prefix(quote).is_some_and(|rest| match rest {
        [] | [b'{' | b'/', ..] => true,
        [next, ..] => next.is_ascii_whitespace() && !starts_with_word(rest.trim_ascii_start()),
    })
}

fn indent_of(line: &[u8]) -> usize {
    line.len() - line.trim_ascii_start().len()
}

fn starts_with_word(text: &[u8]) -> bool {
    (text.first())
        .is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii())
}

/// The block that the line `head` opens. It ends at the next line that starts something else and is no deeper,
/// once its brackets are closed. In doubt it is taken to be longer, so that a hunk is never refused in its own place.
fn block_below(lines: &[&[u8]], head: usize) -> Option<Extent> {
    let indent = |line: usize| indent_of(lines[line]);
    let text = |line: usize| lines[line].trim_ascii();
    let mut below = (head + 1..lines.len()).filter(|&line| !text(line).is_empty());
    if let Some(tag) = text(head).strip_prefix(b"<") {
        let name = tag.split(|byte| b" \t/>".contains(byte)).next()?;
        let closing = [b"</", name, b">"].concat();
        let end =
            below.find(|&line| indent(line) <= indent(head) && text(line).starts_with(&closing));
        return Some(head + 1..=end.unwrap_or(lines.len()));
    }
    let mut open = Unclosed::default();
    open.read(text(head));
    // A call or a prototype.
    if open.is_nothing() && text(head).ends_with(b";") {
        return None;
    }
    // Until the body begins, a line that is as deep goes on with the head, as `where T: Copy` does.
    let mut has_begun = text(head).contains(&b'{');
    let mut is_below_brace = false;
    let width = |line: usize| {
        indent(line) + 3 * memchr::memchr_iter(b'\t', &lines[line][..indent(line)]).count()
    };
    let end = below.find(|&line| {
        // Below a closing brace, a line may only seem deeper because it has spaces where the head has tabs.
        let is_deeper =
            indent(line) > indent(head) && !(is_below_brace && width(line) <= width(head));
        is_below_brace = text(line) == b"}";
        let goes_on = [&b"{"[..], b"else", b"catch", b"finally"]
            .iter()
            .any(|start| {
                (text(line).strip_prefix(*start))
                    .is_some_and(|rest| *start == b"{" || !starts_with_word(rest))
            });
        let starts_something =
            !goes_on && (starts_with_word(text(line)) || text(line).first() == text(head).first());
        let is_end = has_begun && !is_deeper && starts_something && open.is_nothing();
        has_begun |= is_deeper && open.is_nothing() || text(line).contains(&b'{');
        open.read(text(line));
        is_end
    });
    Some(head + 1..=end.unwrap_or(lines.len()))
}

/// What the lines so far have opened and not closed, by the signs that most languages share.
#[derive(Default)]
struct Unclosed {
    brackets: isize,
    /// What ends the comment or the string that goes on over lines.
    awaited: Option<&'static [u8]>,
}

impl Unclosed {
    fn is_nothing(&self) -> bool {
        self.brackets <= 0 && self.awaited.is_none()
    }

    fn read(&mut self, line: &[u8]) {
        let is_glued = |rest: &[u8]| {
            line[..line.len() - rest.len()]
                .last()
                .is_some_and(|last| !last.is_ascii_whitespace())
        };
        let mut rest = line;
        loop {
            if let Some(end) = self.awaited {
                let Some(at) = memchr::memmem::find(rest, end) else {
                    return;
                };
                (self.awaited, rest) = (None, &rest[at + end.len()..]);
            }
            let length = match rest {
                [] | [b'/', b'/', ..] | [b'#', b' ', ..] => return,
                // In `left-- > 0` no comment starts.
                [b'-', b'-', b' ', ..] if !is_glued(rest) => return,
                [b'/', b'*', ..] => self.awaits(b"*/"),
                [b'"', b'"', b'"', ..] => self.awaits(b"\"\"\""),
                [b'\'', b'\'', b'\'', ..] => self.awaits(b"'''"),
                // The quote in `Cow<'a>` starts no string.
                [b'<' | b'&', b'\'', ..] => 2,
                [b'"' | b'\'', ..] => string_length(rest).unwrap_or(1),
                [sign, ..] => {
                    self.brackets +=
                        isize::from(b"([{".contains(sign)) - isize::from(b")]}".contains(sign));
                    1
                }
            };
            rest = &rest[length..];
        }
    }

    /// Gives the length of what opened it.
    fn awaits(&mut self, end: &'static [u8]) -> usize {
        self.awaited = Some(end);
        end.len()
    }
}

/// Of the string that `text` starts with, if it ends on this line.
fn string_length(text: &[u8]) -> Option<usize> {
    let mut is_escaped = false;
    let length = text[1..].iter().position(|&byte| {
        let is_end = !is_escaped && byte == text[0];
        is_escaped = !is_escaped && byte == b'\\';
        is_end
    })?;
    Some(length + 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::text::lines;

    /// A change above a line with `IN` is in what the heading names, and one above a line with `OUT` is not.
    #[test]
    fn a_block_is_found_without_knowing_its_language() {
        let cases = [
            (
                "void f()",
                "\tvoid f()\n\t{\n\t\tif (a-- > 0) b();\n\t\tIN\n\t}\n    void g() {\n        OUT\n    }\n",
            ),
            (
                "void f ...",
                "void f();\nOUT\nvoid f(int a)\n{\nIN\nfail:\nIN\n}\nvoid f2() {\n  OUT\n}\n",
            ),
            (
                "void f()",
                "void f() { // note\n  a('}', \"}\"); /* }\n} */\nIN\n}\nvoid f() const {\n  OUT\n}\n",
            ),
            (
                "fn f ...",
                "fn f<'a>(a: &'a T)\nwhere\n    T: Copy,\n{\n    IN\n}\nfn g() {\n    OUT\n}\n",
            ),
            (
                "def f(",
                "def f(\n    a,\n):\n    \"\"\"\nText.\n\"\"\"\n    IN\ndef g():\n    OUT\n",
            ),
            (
                "function f()",
                "function f()\n  a() -- see (1\n  IN\nend\nfunction g()\n  OUT\nend\n",
            ),
            ("if a > b", "if a > b\n  x\nelse\n  IN\nelsewhere\n  OUT\n"),
            (
                "class B > run",
                "class A\n  run\n    OUT\nclass B\n  run\n    IN\n  stop\n    OUT\n",
            ),
            (
                "<p id=\"a\">",
                "<p id=\"a\">\n<q>\n</q>\nIN\n</p>\n<p id=\"b\">\nOUT\n</p>\n",
            ),
        ];
        for (heading, text) in cases {
            let lines = lines(text.as_bytes());
            let declarations = Declarations::new(&lines);
            for (at, line) in lines.iter().enumerate() {
                if let word @ (b"IN" | b"OUT") = line.trim_ascii() {
                    assert_eq!(
                        declarations.holds(heading.as_bytes(), at),
                        word == b"IN",
                        "line {at} of\n{text}"
                    );
                }
            }
        }
    }
}
