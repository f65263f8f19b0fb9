//! Finds the parts of a text that are not code: its comments and its literals.

mod jsx;
mod literals;
mod markup;
mod yaml;

use std::ops::Range;

use memchr::memmem;

use super::syntax::{
    CommentEnd, CommentStart, Lexer, Quote, QuoteExtent, QuoteQuirk, SpecialForm, Syntax,
};

/// How deeply strings and interpolated code may nest before the text counts as not understood. This
/// bounds the recursion.
const MAX_INTERPOLATION_DEPTH: usize = 48;

#[derive(Clone, Debug, PartialEq)]
pub enum SpanKind {
    /// The range is that of the comment's text, without the signs that open and close it.
    Comment(Range<usize>),
    /// A string or other text in which every byte may matter. Interpolated code splits a string
    /// into several spans.
    Literal,
    /// A tag of XML or HTML.
    Tag,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub kind: SpanKind,
    pub range: Range<usize>,
}

pub struct Spans {
    /// In order. They do not overlap.
    pub all: Vec<Span>,
    /// Whether every comment and literal was closed. If not, the text was probably misread.
    pub is_sure: bool,
    /// The positions of quotes that are not closed on their line. They were read as apostrophes,
    /// but may open an unknown kind of string that spans lines.
    pub stray_quotes: Vec<usize>,
}

impl Spans {
    pub fn of(syntax: &Syntax, text: &[u8]) -> Self {
        let mut scanner = Scanner::new(syntax, text, 0);
        match syntax.lexer {
            Lexer::Xml | Lexer::Html => scanner.markup(),
            Lexer::Markdown => scanner.markdown(),
            Lexer::Yaml => scanner.yaml(),
            Lexer::CodeInPage => {
                scanner.page_text();
                scanner.code(None);
            }
            Lexer::Code => drop(scanner.code(None)),
        }
        Self {
            all: scanner.spans,
            is_sure: scanner.is_sure,
            stray_quotes: scanner.stray_quotes,
        }
    }

    /// The text of each comment.
    pub fn comments(&self) -> impl Iterator<Item = &Range<usize>> {
        self.all.iter().filter_map(|span| match &span.kind {
            SpanKind::Comment(text) => Some(text),
            _ => None,
        })
    }

    /// The span that holds the byte `at`.
    pub fn at(&self, at: usize) -> Option<&Span> {
        let span = self
            .all
            .get(self.all.partition_point(|span| span.range.end <= at))?;
        span.range.contains(&at).then_some(span)
    }
}

/// Walks through a text and collects its spans. A method that returns `bool` tries to read one
/// construct at `at`, and returns whether it found one.
struct Scanner<'a> {
    syntax: &'a Syntax,
    text: &'a [u8],
    at: usize,
    spans: Vec<Span>,
    is_sure: bool,
    stray_quotes: Vec<usize>,
    depth: usize,
    /// How many bytes were read as JSX and then had to be read again as code.
    reread: usize,
    /// The bytes that can open a comment or a literal.
    openers: Vec<u8>,
    /// The bodies of the here-documents that the current line has opened.
    here_documents: Option<Range<usize>>,
}

impl<'a> Scanner<'a> {
    fn new(syntax: &'a Syntax, text: &'a [u8], at: usize) -> Self {
        let blocks = syntax.block_comments.iter().map(|(open, _)| open);
        let quotes = syntax.strings.iter().map(|quote| &quote.open);
        let all = syntax.line_comments.iter().chain(blocks).chain(quotes);
        let mut openers: Vec<u8> = all.map(|opener| opener.as_bytes()[0]).collect();
        openers.extend(
            syntax
                .special_forms
                .iter()
                .flat_map(SpecialForm::first_bytes),
        );
        openers.sort_unstable();
        openers.dedup();
        Self {
            syntax,
            text,
            at,
            spans: Vec::new(),
            is_sure: true,
            stray_quotes: Vec::new(),
            depth: 0,
            reread: 0,
            openers,
            here_documents: None,
        }
    }

    fn starts(&self, at: usize, prefix: &str) -> bool {
        self.text
            .get(at..)
            .is_some_and(|rest| rest.starts_with(prefix.as_bytes()))
    }

    fn line_start(&self, at: usize) -> usize {
        memchr::memrchr(b'\n', &self.text[..at]).map_or(0, |end| end + 1)
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text[from..]).map_or(self.text.len(), |length| from + length)
    }

    fn next_line(&self, from: usize) -> usize {
        self.text.len().min(self.line_end(from) + 1)
    }

    /// Returns the first position from `from` on whose byte fails `test`, or the end of the text.
    fn run_end(&self, from: usize, test: impl Fn(u8) -> bool) -> usize {
        from + self
            .text
            .iter()
            .skip(from)
            .take_while(|&&byte| test(byte))
            .count()
    }

    /// Finds the next `closer`. If there is none, this clears `is_sure` and returns the end of the
    /// text.
    fn closer(&mut self, from: usize, closer: &[u8]) -> Range<usize> {
        let found = memmem::find(&self.text[from..], closer);
        self.is_sure &= found.is_some();
        found.map_or(self.text.len()..self.text.len(), |length| {
            from + length..from + length + closer.len()
        })
    }

    /// Records the text from `at` to `end` as one span, and moves past it.
    fn take(&mut self, kind: SpanKind, end: usize) {
        if end > self.at {
            self.spans.push(Span {
                kind,
                range: self.at..end,
            });
            self.at = end;
        }
    }

    fn take_literal(&mut self, end: usize) {
        self.take(SpanKind::Literal, end);
    }

    /// Reads code to the end of the text. If an opening `bracket` was just passed, it stops at the
    /// partner of that bracket instead, and returns whether it found one.
    fn code(&mut self, bracket: Option<u8>) -> bool {
        let partner = bracket.map(partner_of);
        let mut open = 1;
        loop {
            let rest = self.text.get(self.at..).unwrap_or_default();
            let is_stop = |byte: &u8| {
                self.openers.contains(byte) || [bracket, partner].contains(&Some(*byte))
            };
            let next = match (&self.openers[..], bracket) {
                (&[first, second, third], None) => memchr::memchr3(first, second, third, rest),
                _ => rest.iter().position(is_stop),
            };
            let next = next.map_or(self.text.len(), |length| self.at + length);
            if let Some(body) = self.here_documents.take_if(|body| body.start <= next) {
                self.at = self.at.max(body.start);
                self.take_literal(body.end);
                continue;
            }
            self.at = next;
            let Some(&byte) = self.text.get(next) else {
                return false;
            };
            if self.special_form() || self.block_comment() || self.line_comment() || self.string() {
                continue;
            }
            open += usize::from(Some(byte) == bracket);
            open -= usize::from(Some(byte) == partner);
            if open == 0 {
                return true;
            }
            self.at += 1;
        }
    }

    /// Ends the literal at `start`, which directly follows the bracket of a `${`, and reads the
    /// code up to the closing bracket. Returns whether that bracket exists.
    fn interpolation(&mut self, start: usize) -> bool {
        self.take_literal(start);
        self.depth += 1;
        let is_closed =
            self.depth < MAX_INTERPOLATION_DEPTH && self.code(Some(self.text[start - 1]));
        self.depth -= 1;
        if !is_closed {
            (self.is_sure, self.at) = (false, self.text.len());
        }
        is_closed
    }

    fn block_comment(&mut self) -> bool {
        let mut blocks = self.syntax.block_comments.iter();
        let Some((open, close)) = blocks.find(|(open, _)| self.starts(self.at, open)) else {
            return false;
        };
        let start = self.at + open.len();
        let mut end = self.closer(start, close.as_bytes());
        let mut searched = start;
        while self.syntax.block_comments_nest
            && !end.is_empty()
            && let Some(inner) = memmem::find(
                &self.text[searched.min(end.start)..end.start],
                open.as_bytes(),
            )
        {
            searched += inner + open.len();
            end = self.closer(end.end, close.as_bytes());
        }
        self.take(SpanKind::Comment(start..end.start), end.end);
        true
    }

    fn line_comment(&mut self) -> bool {
        let Some(open) = self
            .syntax
            .line_comments
            .iter()
            .find(|open| self.starts(self.at, open))
        else {
            return false;
        };
        let mut before = self.text[..self.at].iter().rev();
        let may_begin = match self.syntax.comment_start {
            CommentStart::Anywhere => true,
            CommentStart::WordStart => before
                .next()
                .is_none_or(|byte| byte.is_ascii_whitespace() || b";&".contains(byte)),
            CommentStart::AfterSpace => before.next().is_none_or(u8::is_ascii_whitespace),
            CommentStart::LineStart => before
                .find(|byte| !b" \t".contains(byte))
                .is_none_or(|&byte| byte == b'\n'),
        };
        if !may_begin {
            return false;
        }
        let start = self.at + open.len();
        let mut end = self.line_end(start);
        match self.syntax.comment_end {
            CommentEnd::LineEnd => {}
            CommentEnd::UnescapedLineEnd => {
                while end < self.text.len() && self.text[..end].ends_with(b"\\") {
                    end = self.line_end(end + 1);
                }
            }
            CommentEnd::LineEndOr(closer) => {
                end = memmem::find(&self.text[start..end], closer.as_bytes())
                    .map_or(end, |length| start + length)
            }
        }
        self.take(SpanKind::Comment(start..end), end);
        true
    }

    fn string(&mut self) -> bool {
        let mut quotes = self.syntax.strings.iter();
        quotes
            .find(|quote| self.starts(self.at, quote.open))
            .is_some_and(|quote| self.quoted(quote))
    }

    /// Reads the string that opens here. If a one-line string is not closed on its line, the quote
    /// is taken for an apostrophe and the result is `false`.
    fn quoted(&mut self, quote: &Quote) -> bool {
        /// As in `'\u{10ffff}'`.
        const LONGEST_CHARACTER: usize = 12;
        let (opening, start) = (self.at, self.at + quote.open.len());
        let doubles_signs = quote.quirk == Some(QuoteQuirk::DoubledSigns);
        let (mut at, first) = (start, quote.close.as_bytes()[0]);
        while let Some(&byte) = self.text.get(at) {
            if let Some(opener) = quote.interpolation.filter(|opener| self.starts(at, opener)) {
                if doubles_signs && self.starts(at, "{{") {
                    at += 2;
                } else if self.interpolation(at + opener.len()) {
                    at = self.at + 1;
                } else {
                    return true;
                }
            } else if quote.quirk == Some(QuoteQuirk::SkipsSpace) && self.starts(at, "\\z") {
                at = self.run_end(at + 2, |byte| byte.is_ascii_whitespace());
            } else if Some(byte) == quote.escape
                || doubles_signs && quote.escape.is_none() && self.starts(at, "\"\"")
            {
                at += 2;
            } else if byte == first && self.starts(at, quote.close) {
                let content = &self.text[start..at];
                let is_character = || {
                    content.starts_with(b"\\")
                        || String::from_utf8_lossy(content).chars().count() == 1
                };
                if quote.extent == QuoteExtent::Character && !is_character() {
                    return false;
                }

                let end = at + quote.close.len();
                self.take_literal(if quote.quirk == Some(QuoteQuirk::TrailingQuotes) {
                    self.run_end(end, |byte| byte == first)
                } else {
                    end
                });
                return true;
            } else if byte == b'\n' && quote.extent != QuoteExtent::Lines
                || quote.extent == QuoteExtent::Character && at - start > LONGEST_CHARACTER
            {
                break;
            } else {
                at += 1;
            }
        }
        if quote.extent != QuoteExtent::Lines && self.at == opening {
            if quote.extent == QuoteExtent::Line {
                self.stray_quotes.push(opening);
            }
            return false;
        }
        self.is_sure = false;
        self.take_literal(at.min(self.text.len()));
        true
    }
}

fn partner_of(bracket: u8) -> u8 {
    match bracket {
        b'(' => b')',
        b'[' => b']',
        b'{' => b'}',
        b'<' => b'>',
        other => other,
    }
}
