//! The lines that a file has only because it belongs to a project: its licence and its imports.

use crate::core::code::{PLAIN, Source, Syntax, TokenKind};
use crate::core::path::TreePath;
use crate::core::text::is_significant;

/// A comment among this many lines with a word in them may be a licence.
const LICENCE_LINES: usize = 40;
/// Imports are looked for in this many lines.
const TOP_LINES: usize = 200;
/// What the lines of a licence start with, in a language that is not known.
const COMMENT_SIGNS: [&str; 7] = ["#", ";", "//", "/*", "*", "%", "--"];

/// `body` without the comments and imports at its top. Two files that share only those are unrelated.
pub fn without_header(path: &TreePath, body: &[u8]) -> Vec<u8> {
    let top_end = memchr::memchr_iter(b'\n', body).nth(TOP_LINES - 1);
    let (top, rest) = body.split_at(top_end.map_or(body.len(), |end| end + 1));
    let syntax = Syntax::of(path, body);
    let source = Source::read(syntax.unwrap_or(&PLAIN), top);
    let is_comment = |line: usize| match syntax {
        // Python's comment on a whole file is a string.
        Some(_) => source
            .code_on(line)
            .iter()
            .all(|token| token.kind == TokenKind::Literal),
        None => {
            let text = source.lines[line].trim_ascii_start();
            COMMENT_SIGNS
                .iter()
                .any(|sign| text.starts_with(sign.as_bytes()))
        }
    };
    let is_import = |line: usize| {
        source.import(line).is_some()
            || source
                .code_on(line)
                .first()
                .is_some_and(|first| first.is("package"))
    };
    let mut own = Vec::with_capacity(body.len());
    let with_words = (0..source.lines.len()).filter(|&line| is_significant(source.lines[line]));
    for (nth, line) in with_words.enumerate() {
        if !(nth < LICENCE_LINES && is_comment(line) || is_import(line)) {
            own.extend_from_slice(source.lines[line]);
        }
    }
    own.extend_from_slice(rest);
    own
}
