//! Splits a text into words, signs, literals and comments. No token spans lines: a longer literal
//! or comment has one token on each.

use std::ops::Range;

use super::is_word_byte;
use super::packed::PackedTokens;
use super::spans::{SpanKind, Spans};
use super::syntax::Syntax;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// A name, a keyword or a number.
    Word,
    /// One byte of punctuation.
    Sign,
    Literal,
    /// A line for the preprocessor.
    Directive,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
    pub(super) line: u32,
    /// In bytes.
    pub(super) column: u32,
    /// Whether the token directly follows the previous code token, without white space.
    pub is_glued: bool,
}

/// What a gap between two lines lies in. Code that `#if 0` disables counts as a comment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inside {
    Code,

    Comment,
    Literal,
}

pub struct Tokens<'a> {
    pub code: PackedTokens<'a>,
    pub comments: Vec<Token<'a>>,
    /// One entry for each gap.
    pub inside: Vec<Inside>,
    /// See [`Spans::is_sure`].
    pub is_sure: bool,
}

impl Token<'_> {
    pub fn line(&self) -> usize {
        self.line as usize
    }

    pub fn column(&self) -> usize {
        self.column as usize
    }

    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes() && self.kind != TokenKind::Literal
    }

    /// Whether the token is one of `words`, which are separated by spaces. A literal never is.
    pub fn is_among(&self, words: &str) -> bool {
        self.kind != TokenKind::Literal
            && words
                .as_bytes()
                .split(|&byte| byte == b' ')
                .any(|word| word == self.text)
    }

    pub fn is_name(&self) -> bool {
        self.kind == TokenKind::Word && !self.text[0].is_ascii_digit()
    }

    /// 1 for an opening bracket, and -1 for a closing one.
    pub fn depth_change(&self) -> isize {
        match (self.kind, self.text) {
            (TokenKind::Sign, b"(" | b"[" | b"{") => 1,
            (TokenKind::Sign, b")" | b"]" | b"}") => -1,
            _ => 0,
        }
    }
}

struct Tokeniser<'a> {
    tokens: Tokens<'a>,
    text: &'a [u8],
    has_directives: bool,
    /// The code tokens of the current line.
    on_line: Vec<Token<'a>>,
    /// Whether the previous line ends in a directive with a backslash.
    continues_directive: bool,
    line_start: usize,
    last_end: usize,
    /// How many `#if` are open, counting from an `#if 0`. It is 0 in enabled code.
    disabled_depth: usize,
}

impl<'a> Tokens<'a> {
    pub fn of(syntax: &Syntax, text: &'a [u8]) -> Self {
        let spans = Spans::of(syntax, text);
        let mut tokeniser = Tokeniser {
            tokens: Self {
                code: PackedTokens::new(text),
                comments: Vec::new(),
                inside: vec![Inside::Code],
                is_sure: spans.is_sure,
            },
            text,
            has_directives: syntax.has_directives(),
            on_line: Vec::new(),
            continues_directive: false,
            line_start: 0,
            last_end: usize::MAX,
            disabled_depth: 0,
        };
        let mut at = 0;
        for span in spans.all {
            tokeniser.code(at..span.range.start);
            at = span.range.end;
            match span.kind {
                SpanKind::Comment(_) => tokeniser.by_lines(TokenKind::Comment, span.range),
                SpanKind::Literal => tokeniser.by_lines(TokenKind::Literal, span.range),
                SpanKind::Tag => tokeniser.tag(span.range),
            }
        }
        tokeniser.code(at..text.len());
        if tokeniser.line_start < text.len() {
            tokeniser.end_line(text.len(), Inside::Code);
        }
        tokeniser.tokens
    }
}

impl Tokeniser<'_> {
    fn line(&self) -> u32 {
        self.tokens.code.line_count() as u32
    }

    fn end_line(&mut self, next_start: usize, inside: Inside) {
        self.line_start = next_start;
        self.tokens.code.push_line(&self.on_line, next_start);
        self.continues_directive = (self.on_line.last())
            .is_some_and(|last| last.kind == TokenKind::Directive && last.text.ends_with(b"\\"));
        self.on_line.clear();
        self.tokens.inside.push(if self.disabled_depth > 0 {
            Inside::Comment
        } else {
            inside
        });
    }

    fn push(&mut self, mut kind: TokenKind, range: Range<usize>) {
        let line = self.line();
        if self.disabled_depth > 0 {
            kind = TokenKind::Comment;
        }
        // A string in a directive, and the code after it, extend the directive's token.
        let directive = self
            .on_line
            .last_mut()
            .filter(|last| last.kind == TokenKind::Directive);
        if let Some(directive) = directive.filter(|_| kind != TokenKind::Comment) {
            directive.text = &self.text[self.line_start + directive.column()..range.end];
            return;
        }
        let token = Token {
            kind,
            line,
            column: (range.start - self.line_start) as u32,
            is_glued: range.start == self.last_end,
            text: &self.text[range.clone()],
        };
        if kind == TokenKind::Comment {
            self.tokens.comments.push(token);
        } else {
            self.on_line.push(token);
            self.last_end = range.end;
        }
    }

    /// Adds a comment or a literal, as one token for each line.
    fn by_lines(&mut self, kind: TokenKind, range: Range<usize>) {
        let mut at = range.start;
        for piece in self.text[range].split_inclusive(|&byte| byte == b'\n') {
            let end = at + piece.len();
            if kind == TokenKind::Literal {
                self.push(kind, at..end);
            } else if !piece.trim_ascii().is_empty() {
                self.push(
                    kind,
                    end - piece.trim_ascii_start().len()..at + piece.trim_ascii_end().len(),
                );
            }
            if piece.ends_with(b"\n") {
                self.end_line(
                    end,
                    if kind == TokenKind::Comment {
                        Inside::Comment
                    } else {
                        Inside::Literal
                    },
                );
            }
            at = end;
        }
    }

    /// Adds the tokens of an XML or HTML tag. Its quoted values are literals.
    fn tag(&mut self, Range { mut start, end }: Range<usize>) {
        while let Some(length) = memchr::memchr2(b'"', b'\'', &self.text[start..end]) {
            let open = start + length;
            self.code(start..open);
            start = memchr::memchr(self.text[open], &self.text[open + 1..end])
                .map_or(end, |length| open + length + 2);
            self.by_lines(TokenKind::Literal, open..start);
        }
        self.code(start..end);
    }

    fn code(&mut self, Range { start: mut at, end }: Range<usize>) {
        let text = &self.text[..end];
        while let Some(&byte) = text.get(at) {
            let start = at;
            at += 1;
            if byte == b'\n' {
                self.end_line(at, Inside::Code);
            } else if byte.is_ascii_whitespace() {
            } else if self.has_directives && self.starts_directive(start) {
                at = memchr::memchr(b'\n', &text[start..]).map_or(end, |length| start + length);
                self.directive(start..start + text[start..at].trim_ascii_end().len());
            } else if is_word_byte(byte) || byte == b'$' {
                let continues_word = |at: usize| {
                    let is_decimal = || {
                        byte.is_ascii_digit() && text.get(at + 1).is_some_and(u8::is_ascii_digit)
                    };
                    is_word_byte(text[at]) || text[at] == b'$' || text[at] == b'.' && is_decimal()
                };
                at = (at..end).find(|&at| !continues_word(at)).unwrap_or(end);
                self.push(TokenKind::Word, start..at);
            } else {
                self.push(TokenKind::Sign, start..at);
            }
        }
    }

    fn starts_directive(&self, at: usize) -> bool {
        self.text[at] == b'#' && self.text[self.line_start..at].trim_ascii().is_empty()
            || self.continues_directive && self.on_line.is_empty()
    }

    fn directive(&mut self, range: Range<usize>) {
        let directive = self.text[range.start + 1..range.end].trim_ascii();
        if self.disabled_depth > 0 && directive.starts_with(b"if") {
            self.disabled_depth += 1;
        } else if self.disabled_depth > 0 && directive.starts_with(b"endif")
            || self.disabled_depth == 1 && directive.starts_with(b"el")
        {
            self.disabled_depth -= 1;
        }
        self.push(TokenKind::Directive, range);
        if self.disabled_depth == 0 && matches!(directive, b"if 0" | b"if false") {
            self.disabled_depth = 1;
        }
    }
}
