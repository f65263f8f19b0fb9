//! Reads source text, for merges, likeness, markers and hunk headings.
//!
//! Reading has four steps: `spans` finds the comments and literals, `tokens` splits the text into
//! tokens, `outline` finds the blocks and statements, and the remaining modules answer questions
//! about declarations, imports, locals and keys. All that differs between languages is in a
//! [`Syntax`].
//!
//! This is not a parser. It accepts any text, and reports when it may have misread it, so that the
//! caller can fall back on a conflict or a refusal.

mod declaration;
mod definitions;
mod grammar;
mod imports;
mod keys;
mod languages;
mod locals;
mod outline;
mod packed;
mod spans;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;

use std::ops::Range;

pub use self::declaration::{Declaration, Kind};
pub use self::definitions::{Definition, Provided, Use};
pub use self::imports::is_import_line;
pub use self::keys::{element_name, is_identifier};
pub use self::languages::PLAIN;
pub use self::locals::{Local, Locals};
use self::outline::Outline;
pub use self::outline::{BlockId, Statement};
pub use self::spans::{SpanKind, Spans};
pub use self::syntax::{Content, DataFormat, Language, LineEnds, Nesting, Syntax};
use self::tokens::Tokens;
pub use self::tokens::{Inside, Token, TokenKind};
use super::text;

/// A text with its tokens and its outline.
///
/// Lines are counted from 0. A *gap* is a position between lines: gap `n` is above line `n`.
pub struct Source<'a> {
    pub syntax: &'static Syntax,
    pub lines: Vec<&'a [u8]>,
    /// How the outline was found: as the syntax says, or by indentation if the text's brackets or
    /// elements do not pair.
    pub nesting: Nesting,
    tokens: Tokens<'a>,
    outline: Outline,
}

impl<'a> Source<'a> {
    pub fn read(syntax: &'static Syntax, body: &'a [u8]) -> Self {
        Self::read_as(syntax, syntax.nesting, body)
    }

    /// Like [`Source::read`], but with a given `nesting`, so that the outline can be compared with
    /// that of another version.
    pub fn read_as(syntax: &'static Syntax, nesting: Nesting, body: &'a [u8]) -> Self {
        let tokens = Tokens::of(syntax, body);
        let (nesting, outline) = match Outline::of(&tokens, syntax, nesting) {
            Some(outline) => (nesting, outline),
            None => (
                Nesting::Indentation,
                Outline::by_indentation(&tokens, syntax),
            ),
        };
        Self {
            syntax,
            lines: text::lines(body),
            nesting,
            tokens,
            outline,
        }
    }

    /// Reads several versions of one file. If one has to be outlined by indentation, all are, so
    /// that their outlines can be compared.
    pub fn read_alike<const N: usize>(syntax: &'static Syntax, bodies: [&'a [u8]; N]) -> [Self; N] {
        let mut sources = bodies.map(|body| Self::read(syntax, body));
        if sources
            .iter()
            .any(|source| source.nesting != syntax.nesting)
        {
            for source in &mut sources {
                source.nesting = Nesting::Indentation;
                source.outline = Outline::by_indentation(&source.tokens, syntax);
            }
        }
        sources
    }

    /// Whether the language's statements are known, and the text is well formed.
    pub fn is_understood(&self) -> bool {
        self.syntax.is_understood() && self.is_well_formed()
    }

    /// Whether every bracket, element, string and comment that opens is closed.
    pub fn is_well_formed(&self) -> bool {
        self.tokens.is_sure && self.nesting == self.syntax.nesting
    }

    /// The tokens on these lines, without the comments.
    pub fn code(&self, lines: Range<usize>) -> Vec<Token<'a>> {
        let mut code = Vec::with_capacity(self.tokens.code.on(lines.clone()).len());
        for line in lines {
            code.extend(self.tokens.code.of_line(line));
        }
        code
    }

    pub fn code_on(&self, line: usize) -> Vec<Token<'a>> {
        self.code(line..line + 1)
    }

    pub fn has_code(&self, line: usize) -> bool {
        !self.tokens.code.on(line..line + 1).is_empty()
    }

    /// The first token of code on some lines.
    pub fn first_token(&self, lines: Range<usize>) -> Option<Token<'a>> {
        self.tokens.code.range(self.tokens.code.on(lines)).next()
    }

    /// The comments on these lines. A comment that spans lines has one token on each.
    pub fn comments(&self, lines: Range<usize>) -> &[Token<'a>] {
        let from = |line| {
            self.tokens
                .comments
                .partition_point(|token| token.line() < line)
        };
        &self.tokens.comments[from(lines.start)..from(lines.end)]
    }

    /// The code tokens with these indexes, such as those of a [`Statement`].
    pub fn tokens(&self, range: &Range<usize>) -> Vec<Token<'a>> {
        self.tokens.code.range(range.clone()).collect()
    }

    /// The first tokens of a statement, which are enough to tell what it is. Unpacking every nested
    /// statement in full would take time proportional to depth times size.
    pub fn start_of(&self, Statement { tokens, .. }: &Statement) -> Vec<Token<'a>> {
        const MOST_TOKENS: usize = 300;
        self.tokens(&(tokens.start..tokens.end.min(tokens.start + MOST_TOKENS)))
    }

    /// The lines that a statement is on.
    pub fn lines_of(&self, Statement { tokens, .. }: &Statement) -> Range<usize> {
        let line_of = |token| self.tokens.code.line_of(token);
        line_of(tokens.start)..line_of(tokens.end - 1) + 1
    }

    /// Whether a gap lies in code, in a comment or in a literal.
    pub fn inside(&self, gap: usize) -> Inside {
        self.tokens.inside[gap]
    }

    /// The code of these lines without comments, and with only the white space that matters in this
    /// language. `f( a ); // why` and `f(a);` give the same result.
    pub fn normalised(&self, lines: Range<usize>) -> Vec<u8> {
        let breaks_count = self.syntax.nesting == Nesting::LineBreaks
            || self.syntax.nesting == Nesting::Indentation;
        let mut meaning = Vec::new();
        for on_line in self
            .code(lines)
            .chunk_by(|a, b| !breaks_count || a.line == b.line)
        {
            if self.syntax.nests_by_indentation {
                meaning.extend(indentation(self.lines[on_line[0].line()]));
            }
            meaning.extend(spelled(on_line));
            meaning.push(b'\n');
        }
        meaning
    }

    /// Whether the line's code has a name, a number or text, and does more than close a block.
    /// Blank lines, comments, `});`, `end` and `</item>` are not substantive.
    pub fn is_substantive(&self, line: usize) -> bool {
        match &self.code_on(line)[..] {
            [end] if end.is("end") => false,
            [open, slash, _, _] if open.is("<") && slash.is("/") => false,
            code => code
                .iter()
                .any(|token| token.kind != TokenKind::Sign && text::is_significant(token.text)),
        }
    }
}

/// Joins tokens into text. White space is kept, as one space, only where two tokens could otherwise
/// run together: `int a = - -b;` gives `int a= - -b;`.
pub fn spelled(tokens: &[Token]) -> Vec<u8> {
    let is_operator =
        |token: &Token| token.kind == TokenKind::Sign && !b"()[]{},;".contains(&token.text[0]);
    let mut spelled = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let could_fuse = |before: &Token| {
            is_operator(before) && is_operator(token)
                || before.kind != TokenKind::Sign && token.kind != TokenKind::Sign
        };
        if !token.is_glued && tokens[..index].last().is_some_and(could_fuse) {
            spelled.push(b' ');
        }
        spelled.extend(token.text);
        if token.kind == TokenKind::Directive {
            spelled.push(b'\n');
        }
    }
    spelled
}

/// Splits text into words and single punctuation marks, in the same way for every language:
/// `a=b_1;` gives `a`, `=`, `b_1` and `;`. Use [`Source`] where comments and strings matter.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|&left, &right| is_word_byte(left) && is_word_byte(right))
        .filter(|word| !word[0].is_ascii_whitespace())
}

/// Returns `body` with spaces in place of its comments. Every line keeps its position and length.
pub fn without_comments(syntax: &Syntax, body: &[u8]) -> Vec<u8> {
    let mut code = body.to_vec();
    for span in Spans::of(syntax, body).all {
        if matches!(span.kind, SpanKind::Comment(_)) {
            blank_out(&mut code[span.range]);
        }
    }
    code
}

/// Overwrites everything but the line ends with spaces.
pub fn blank_out(text: &mut [u8]) {
    for byte in text.iter_mut().filter(|byte| **byte != b'\n') {
        *byte = b' ';
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn indentation(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| b" \t".contains(byte)).count()]
}
