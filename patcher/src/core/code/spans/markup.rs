//! Finds the spans of XML, HTML and Markdown. The text between XML tags is a literal, and so is
//! code in Markdown.

use memchr::memmem;

use super::{Scanner, Span, SpanKind};
use crate::core::code::languages::{CSS, JAVASCRIPT};
use crate::core::code::syntax::{Lexer, Syntax};

const COMMENT: &str = "<!--";

impl Scanner<'_> {
    pub(super) fn markup(&mut self) {
        while self.at < self.text.len() {
            let start = self.at;
            if self.block_comment() {
                continue;
            }
            if self.starts(start, "<![CDATA[") {
                let end = self.closer(start, b"]]>").end;
                self.take_literal(end);
            } else if self.opens_tag(start) {
                let end = self.tag_end();
                self.take(SpanKind::Tag, end);
                self.verbatim_content(start);
            } else {
                let tag = memchr::memchr_iter(b'<', &self.text[start..])
                    .map(|length| start + length)
                    .find(|&at| self.opens_tag(at));
                let end = tag.unwrap_or(self.text.len());
                let is_layout = self.syntax.lexer == Lexer::Html
                    || self.text[start..end].trim_ascii().is_empty();
                if is_layout {
                    self.at = end
                } else {
                    self.take_literal(end)
                }
            }
        }
    }

    fn opens_tag(&self, at: usize) -> bool {
        let is_first =
            |&byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii() || b"/!?_".contains(&byte);
        self.starts(at, "<") && self.text.get(at + 1).is_some_and(is_first)
    }

    fn tag_end(&mut self) -> usize {
        if self.starts(self.at, "<?") {
            return self.closer(self.at, b"?>").end;
        }
        let mut at = self.at;
        while let Some(&byte) = self.text.get(at) {
            at = match byte {
                b'>' => return at + 1,
                b'"' | b'\'' => self.closer(at + 1, &[byte]).end,
                b'[' if self.starts(self.at, "<!") => self.closer(at, b"]").end,
                _ => at + 1,
            };
        }
        self.is_sure = false;
        at
    }

    /// After the HTML tag at `start`, reads the element's content if it is not markup, as in
    /// `<script>`, or if its white space is displayed, as in `<pre>`.
    fn verbatim_content(&mut self, start: usize) {
        let tag = &self.text[start..self.at];
        let name =
            &self.text[start + 1..self.run_end(start + 1, |byte| byte.is_ascii_alphanumeric())];
        let is_html = |wanted: &str| {
            self.syntax.lexer == Lexer::Html && name.eq_ignore_ascii_case(wanted.as_bytes())
        };
        let embedded = [("script", &JAVASCRIPT), ("style", &CSS)]
            .into_iter()
            .find(|(name, _)| is_html(name));
        if tag.ends_with(b"/>")
            || embedded.is_none() && !["pre", "textarea", "title"].into_iter().any(is_html)
        {
            return;
        }
        let end = self.closer(self.at, &[b"</", name].concat()).start;
        match embedded {
            Some((_, syntax)) => self.embedded(syntax, end),
            None => self.take_literal(end),
        }
    }

    /// Reads code of another language up to `end`. Its comments are recorded as comments, and the
    /// rest as literals, so that no HTML comment is inserted into it.
    fn embedded(&mut self, syntax: &Syntax, end: usize) {
        let mut inner = Scanner::new(syntax, &self.text[..end], self.at);
        inner.code(None);
        for Span { kind, range } in inner.spans {
            if matches!(kind, SpanKind::Comment(_)) {
                self.take_literal(range.start);
                self.take(kind, range.end);
            }
        }
        self.take_literal(end);
    }

    /// Reads the text up to `end` as a literal, apart from any HTML comments in it.
    pub(super) fn page(&mut self, end: usize) {
        while let Some(open) = memmem::find(&self.text[self.at..end], COMMENT.as_bytes()) {
            let start = self.at + open + COMMENT.len();
            let Some(length) = memmem::find(&self.text[start..end], b"-->") else {
                break;
            };
            self.take_literal(self.at + open);
            self.take(
                SpanKind::Comment(start..start + length),
                start + length + "-->".len(),
            );
        }
        self.take_literal(end);
    }

    pub(super) fn markdown(&mut self) {
        if self.starts(0, "---\n")
            && let Some(last) = self.line_where(0, |line| line == b"---")
        {
            self.take_literal(self.line_end(last));
        }
        while let Some(length) = memchr::memchr3(b'<', b'`', b'~', &self.text[self.at..]) {
            self.at += length;
            if self.block_comment() {
                continue;
            }
            let sign = self.text[self.at];
            let fence = &self.text[self.at..self.run_end(self.at, |byte| byte == sign)];
            let (after, line_end) = (self.at + fence.len(), self.line_end(self.at));
            let on_this_line = memmem::find(&self.text[after..line_end], fence);
            match (sign, on_this_line) {
                (b'`', Some(length)) => self.take_literal(after + length + fence.len()),
                (b'`' | b'~', None) if fence.len() >= 3 => {
                    let last = self.line_where(after, |line| line.trim_ascii().starts_with(fence));
                    self.take_literal(last.map_or(self.text.len(), |last| self.line_end(last)));
                }
                _ => self.at += if sign == b'<' { 1 } else { fence.len() },
            }
        }
    }
}
