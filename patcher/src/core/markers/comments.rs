//! Finds the comments of a text, stepping over its string literals.

use std::ops::Range;

use memchr::memmem;

use super::is_word_byte;
use super::syntax::{CommentStart, Literals, Quote, QuoteExtent, Syntax};

/// Yields each comment's text, without its opener and closer.
pub struct Comments<'a> {
    syntax: &'a Syntax,
    text: &'a [u8],
    at: usize,
    /// The bytes that can open a comment or a literal.
    openers: Vec<u8>,
}

impl<'a> Comments<'a> {
    pub fn new(syntax: &'a Syntax, text: &'a [u8]) -> Self {
        let blocks = syntax.block.iter().map(|(open, _)| open);
        let all = syntax
            .line
            .iter()
            .chain(blocks)
            .chain(syntax.strings.iter().map(|quote| &quote.open));
        let mut openers: Vec<u8> = all.map(|opener| opener.as_bytes()[0]).collect();
        openers.sort_unstable();
        openers.dedup();
        Self {
            syntax,
            text,
            at: 0,
            openers,
        }
    }

    fn starts(&self, at: usize, prefix: &str) -> bool {
        self.text[at..].starts_with(prefix.as_bytes())
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text[from..]).map_or(self.text.len(), |length| from + length)
    }

    fn after(&self, from: usize, closer: &[u8]) -> usize {
        memmem::find(&self.text[from..], closer)
            .map_or(self.text.len(), |length| from + length + closer.len())
    }

    fn block_comment(&mut self) -> Option<Range<usize>> {
        let (open, close) = self
            .syntax
            .block
            .iter()
            .find(|(open, _)| self.starts(self.at, open))?;
        let start = self.at + open.len();
        let (mut at, mut depth) = (start, 1);
        while at < self.text.len() {
            if self.starts(at, close) {
                depth -= 1;
                if depth == 0 {
                    break;
                }
                at += close.len();
            } else if self.syntax.blocks_nest && self.starts(at, open) {
                depth += 1;
                at += open.len();
            } else {
                at += 1;
            }
        }
        self.at = self.text.len().min(at + close.len());
        Some(start..at)
    }

    fn line_comment(&mut self) -> Option<Range<usize>> {
        let open = self
            .syntax
            .line
            .iter()
            .find(|open| self.starts(self.at, open))?;
        let mut before = self.text[..self.at].iter().rev();
        let may_begin = match self.syntax.line_position {
            CommentStart::Anywhere => true,
            CommentStart::WordStart => before.next().is_none_or(u8::is_ascii_whitespace),
            CommentStart::LineStart => before
                .find(|byte| !b" \t".contains(byte))
                .is_none_or(|&byte| byte == b'\n'),
        };
        may_begin.then(|| {
            let start = self.at + open.len();
            self.at = self.line_end(start);
            start..self.at
        })
    }

    /// Where the literal that starts here ends.
    fn literal_end(&self) -> Option<usize> {
        let before = &self.text[..self.at];
        let special = match (&self.syntax.dialect, self.text[self.at]) {
            (Literals::Rust, b'"') => self.rust_raw_end(before),
            (Literals::Cpp, b'"') if before.ends_with(b"R") => self.cpp_raw_end(),
            (Literals::CSharp, b'"') if before.ends_with(b"@") || before.ends_with(b"@$") => {
                Some(self.verbatim_end())
            }
            (Literals::JavaScript, b'/') => self.regex_end(before),
            (Literals::Yaml, _) if before.last().is_some_and(|&byte| is_word_byte(byte)) => {
                return None;
            }
            _ => None,
        };
        special.or_else(|| {
            self.quoted_end(
                self.syntax
                    .strings
                    .iter()
                    .find(|quote| self.starts(self.at, quote.open))?,
            )
        })
    }

    /// `None` for a quote that its line does not close: it is an apostrophe.
    fn quoted_end(&self, quote: &Quote) -> Option<usize> {
        let start = self.at + quote.open.len();
        let mut at = start;
        while let Some(&byte) = self.text.get(at) {
            if Some(byte) == quote.escape {
                at += 2;
            } else if byte == quote.close.as_bytes()[0] && self.starts(at, quote.close) {
                let content = &self.text[start..at];
                let is_character = content.starts_with(b"\\")
                    || String::from_utf8_lossy(content).chars().count() == 1;
                return (quote.extent != QuoteExtent::Character || is_character)
                    .then_some(at + quote.close.len());
            } else if byte == b'\n' && quote.extent != QuoteExtent::Lines
                || quote.extent == QuoteExtent::Character && at - start > 12
            {
                return None;
            } else {
                at += 1;
            }
        }
        (quote.extent == QuoteExtent::Lines).then_some(self.text.len())
    }

    fn rust_raw_end(&self, before: &[u8]) -> Option<usize> {
        let hashes = before
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'#')
            .count();
        let prefix = &before[..before.len() - hashes];
        let word = prefix
            .iter()
            .rev()
            .take_while(|&&byte| is_word_byte(byte))
            .count();
        matches!(&prefix[prefix.len() - word..], b"r" | b"br" | b"cr")
            .then(|| self.after(self.at + 1, format!("\"{}", "#".repeat(hashes)).as_bytes()))
    }

    fn cpp_raw_end(&self) -> Option<usize> {
        let rest = &self.text[self.at + 1..];
        let length = rest
            .iter()
            .take(17)
            .take_while(|byte| !b" \n\"".contains(byte))
            .position(|&byte| byte == b'(')?;
        Some(self.after(
            self.at + 1 + length,
            &[b")", &rest[..length], b"\""].concat(),
        ))
    }

    fn verbatim_end(&self) -> usize {
        let mut end = self.after(self.at + 1, b"\"");
        while self.starts(end, "\"") {
            end = self.after(end + 1, b"\"");
        }
        end
    }

    /// A slash where no value stands before it cannot be a division.
    fn regex_end(&self, before: &[u8]) -> Option<usize> {
        let before = before.trim_ascii_end();
        let expects_value = before
            .last()
            .is_none_or(|byte| b"(,=:[!&|?{;".contains(byte))
            || before.ends_with(b"return");
        let slashes = Quote {
            open: "/",
            close: "/",
            escape: Some(b'\\'),
            extent: QuoteExtent::Line,
        };
        expects_value.then(|| self.quoted_end(&slashes)).flatten()
    }
}

impl Iterator for Comments<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let rest = self.text.get(self.at..)?;
            self.at += match self.openers[..] {
                [first, second, third] => memchr::memchr3(first, second, third, rest),
                _ => rest
                    .iter()
                    .position(|byte| self.openers.iter().any(|opener| opener == byte)),
            }?;
            if let Some(comment) = self.block_comment().or_else(|| self.line_comment()) {
                return Some(comment);
            }
            self.at = self.literal_end().unwrap_or(self.at + 1);
        }
    }
}
