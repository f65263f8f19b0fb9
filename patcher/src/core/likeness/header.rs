//! Separates a file's own code from what any file of its project may have: comments such as a
//! licence, and imports.

use crate::core::code::{PLAIN, Syntax, blank_out, is_import_line, without_comments};
use crate::core::path::TreePath;
use crate::core::text::{self, is_significant};

/// A comment within this many significant lines of the top may be a licence.
const LICENCE_LINES: usize = 40;
/// Only this many lines from the top are searched for a header.
const TOP_LINES: usize = 200;
/// In a file of unknown type, a line that starts with one of these is taken for a comment.
const COMMENT_SIGNS: [&str; 7] = ["#", ";", "//", "/*", "*", "%", "--"];

/// Returns `body` with spaces in place of its comments and imports. Every line keeps its position
/// and length.
pub fn bare_code(syntax: &Syntax, body: &[u8]) -> Vec<u8> {
    let mut code = without_comments(syntax, body);
    // The brackets that an import has left open, as `import (` does in Go.
    let (starts, mut open) = (text::starts_of(&text::lines(body)), 0);
    for &[start, end] in starts.array_windows() {
        let line = &mut code[start..end];
        if open > 0 || is_import_line(syntax, line) {
            let count =
                |brackets: &[u8]| line.iter().filter(|byte| brackets.contains(byte)).count();
            // `package a {` opens a block of code in some languages.
            if !line.trim_ascii_start().starts_with(b"package") {
                open = (open + count(b"({")).saturating_sub(count(b")}"));
            }
            blank_out(line);
        }
    }
    code
}

/// Returns `body` without the imports and comments at its top. Two files that share only those are
/// unrelated.
pub fn without_header(path: &TreePath, body: &[u8]) -> Vec<u8> {
    let syntax = Syntax::of(path, body);
    let top_end = memchr::memchr_iter(b'\n', body).nth(TOP_LINES - 1);
    let (body, rest) = body.split_at(top_end.map_or(body.len(), |end| end + 1));
    let code = bare_code(syntax.unwrap_or(&PLAIN), body);
    let is_comment = |line: &[u8]| {
        syntax.is_none()
            && (COMMENT_SIGNS.iter())
                .any(|sign| line.trim_ascii_start().starts_with(sign.as_bytes()))
    };
    let lines = text::lines(body).into_iter().zip(text::lines(&code));
    let mut own = Vec::with_capacity(body.len());
    for (nth, (line, code)) in lines.filter(|(line, _)| is_significant(line)).enumerate() {
        let has_code = is_significant(code) && !is_comment(line);
        if has_code || nth >= LICENCE_LINES && !is_import_line(syntax.unwrap_or(&PLAIN), line) {
            own.extend_from_slice(line);
        }
    }
    own.extend_from_slice(rest);
    own
}
