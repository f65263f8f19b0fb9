//! Finds the spans of YAML, where a value can span lines without any quotes.

use super::{Scanner, SpanKind};
use crate::core::code::syntax::{QuoteExtent, escaped, raw};

impl Scanner<'_> {
    pub(super) fn yaml(&mut self) {
        // The column of the key or dash whose value comes next, and how many `[` and `{` are open.
        let (mut parent, mut flow) = (None, 0_usize);
        loop {
            self.at = self.run_end(self.at, |byte| byte.is_ascii_whitespace());
            let Some(&byte) = self.text.get(self.at) else {
                return;
            };
            let start = self.at;
            match byte {
                b'#' => self.take(
                    SpanKind::Comment(start + 1..self.line_end(start)),
                    self.line_end(start),
                ),
                b'-' if self.starts(start, "---") && self.is_space(start + 3) => {
                    (parent, self.at) = (None, start + 3)
                }
                b'-' | b'?' | b':' if self.is_space(start + 1) => {
                    parent = Some(start - self.line_start(start));
                    self.at += 1;
                }
                b'&' | b'!' | b'*' => {
                    self.at = self.run_end(start + 1, |byte| !b" \t\n,]}".contains(&byte))
                }
                b'[' | b'{' => (flow, self.at) = (flow + 1, start + 1),
                b']' | b'}' if flow > 0 => (flow, self.at) = (flow - 1, start + 1),
                b',' | b':' if flow > 0 => self.at += 1,
                b'|' | b'>' if flow == 0 => self.block_scalar(parent),
                _ => {
                    match byte {
                        b'"' => drop(self.quoted(&escaped("\"", QuoteExtent::Lines))),
                        b'\'' => {
                            while self.starts(self.at, "'")
                                && self.quoted(&raw("'", QuoteExtent::Lines))
                            {
                            }
                        }
                        _ => self.plain_scalar(parent, flow > 0),
                    }
                    let colon = self.run_end(self.at, |byte| byte == b' ');
                    if flow == 0 && self.starts(colon, ":") {
                        (parent, self.at) = (Some(start - self.line_start(start)), colon + 1);
                    }
                }
            }
        }
    }

    fn is_space(&self, at: usize) -> bool {
        self.text.get(at).is_none_or(u8::is_ascii_whitespace)
    }

    /// Reads the text after `|` or `>`. `parent` is the column of its key or dash.
    fn block_scalar(&mut self, parent: Option<usize>) {
        let header_end = self.line_end(self.at);
        if let Some(length) = memchr::memchr(b'#', &self.text[self.at..header_end]) {
            self.at += length;
            self.take(SpanKind::Comment(self.at + 1..header_end), header_end);
        }
        let indent = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
        let is_filled = |line: &[u8]| !line.trim_ascii().is_empty();
        let first = self
            .line_where(header_end, is_filled)
            .map_or(0, |first| indent(&self.text[first..]));
        let is_outside = |line: &[u8]| {
            is_filled(line)
                && (Some(indent(line)) <= parent
                    || indent(line) < first && line.trim_ascii().starts_with(b"#"))
        };
        self.at = header_end;
        self.take_literal(
            self.line_where(header_end, is_outside)
                .map_or(self.text.len(), |next| next - 1),
        );
    }

    /// Moves past a key or a value without quotes. If it spans lines, it is recorded as a literal.
    fn plain_scalar(&mut self, parent: Option<usize>, is_in_flow: bool) {
        let (mut at, mut spans_lines) = (self.at + 1, false);
        while let Some(&byte) = self.text.get(at) {
            match byte {
                b':' if self.is_space(at + 1) => break,
                b'#' if self.is_space(at - 1) => break,
                b',' | b']' | b'}' if is_in_flow => break,
                b'\n' => {
                    let next = self.run_end(at, |byte| byte.is_ascii_whitespace());
                    let is_deeper = Some(next - self.line_start(next)) > parent;
                    let closers: &[u8] = if is_in_flow { b"#,]}" } else { b"#" };
                    if self
                        .text
                        .get(next)
                        .is_none_or(|byte| closers.contains(byte))
                        || !is_deeper && !is_in_flow
                    {
                        break;
                    }
                    (at, spans_lines) = (next, true);
                }
                _ => at += 1,
            }
        }
        if spans_lines {
            self.take_literal(at)
        } else {
            self.at = at
        }
    }
}
