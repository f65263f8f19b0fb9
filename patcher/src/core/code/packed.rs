//! Keeps the tokens of a text in about two bytes each.
//!
//! A [`Token`] has 32 bytes, so the tokens of ordinary code are seven times as large as the code,
//! and a merge reads three versions of a file. They are therefore stored packed, and unpacked by
//! the line when they are asked for.

use std::ops::{Index, Range};

use super::tokens::{Token, TokenKind};

const KINDS: [TokenKind; 4] = [
    TokenKind::Word,
    TokenKind::Sign,
    TokenKind::Literal,
    TokenKind::Directive,
];

/// The tokens of code, without the comments. They are counted from the top of the text.
pub struct PackedTokens<'a> {
    text: &'a [u8],
    /// Two numbers for each token: the distance from the token before it on its line, with its kind
    /// and whether it is glued in the three lowest bits, and then its length.
    numbers: Vec<u8>,
    /// One for each line, and one for the end of the text.
    starts: Vec<LineStart>,
    /// For every so many tokens: where its numbers start, and the column at which the token before
    /// it ends. A statement far into a minified line is then found without unpacking that line from
    /// its start.
    shortcuts: Vec<(u32, u32)>,
}

const SHORTCUT_STEP: usize = 64;

/// Where a line starts. A text has at most 256 MiB, so these fit.
#[derive(Clone, Copy, Default)]
struct LineStart {
    byte: u32,
    token: u32,
    number: u32,
}

/// Seven bits to a byte, from the lowest up. The eighth says that another byte follows.
fn push_number(bytes: &mut Vec<u8>, mut number: usize) {
    while number >= 128 {
        bytes.push(number as u8 | 128);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn next_number(bytes: &mut std::slice::Iter<u8>) -> Option<usize> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.next()?;
        number |= usize::from(byte & 127) << shift;
        if byte < 128 {
            return Some(number);
        }
        shift += 7;
    }
}

impl<'a> PackedTokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            numbers: Vec::with_capacity(text.len() / 2),
            starts: vec![LineStart::default()],
            shortcuts: Vec::new(),
        }
    }

    /// Adds the next line, which has these tokens and ends before the byte `end`.
    pub fn push_line(&mut self, tokens: &[Token], end: usize) {
        let mut column = 0;
        for (token, index) in tokens.iter().zip(self.len()..) {
            if index.is_multiple_of(SHORTCUT_STEP) {
                self.shortcuts
                    .push((self.numbers.len() as u32, column as u32));
            }
            let flags = (token.kind as usize) << 1 | usize::from(token.is_glued);
            push_number(&mut self.numbers, (token.column() - column) << 3 | flags);
            push_number(&mut self.numbers, token.text.len());
            column = token.column() + token.text.len();
        }
        self.starts.push(LineStart {
            byte: end as u32,
            token: (self.len() + tokens.len()) as u32,
            number: self.numbers.len() as u32,
        });
    }

    pub fn len(&self) -> usize {
        self.starts[self.line_count()].token as usize
    }

    pub fn line_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The indexes of the tokens on some lines.
    pub fn on(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start].token as usize..self.starts[lines.end].token as usize
    }

    /// The line of the token with this index. Past the last token, that is the number of lines.
    pub fn line_of(&self, index: usize) -> usize {
        self.starts
            .partition_point(|start| start.token as usize <= index)
            - 1
    }

    pub fn of_line(&self, line: usize) -> impl Iterator<Item = Token<'a>> + Clone {
        self.rest_of_line(line, (self.starts[line].number, 0))
    }

    fn rest_of_line(
        &self,
        line: usize,
        (number, column): (u32, u32),
    ) -> impl Iterator<Item = Token<'a>> + Clone {
        let (start, end) = (self.starts[line], self.starts[line + 1]);
        let text = &self.text[start.byte as usize..end.byte as usize];
        let mut numbers = self.numbers[number as usize..end.number as usize].iter();
        let mut last_end = column as usize;
        std::iter::from_fn(move || {
            let first = next_number(&mut numbers)?;
            let column = last_end + (first >> 3);
            last_end = column + next_number(&mut numbers)?;
            Some(Token {
                kind: KINDS[first >> 1 & 3],
                text: &text[column..last_end],
                line: line as u32,
                column: column as u32,
                is_glued: first & 1 == 1,
            })
        })
    }

    /// The tokens with these indexes.
    pub fn range(&self, range: Range<usize>) -> impl Iterator<Item = Token<'a>> {
        let first_line = self.line_of(range.start);
        let LineStart { token, number, .. } = self.starts[first_line];
        let step = range.start / SHORTCUT_STEP;
        let (skipped, from) = match self.shortcuts.get(step) {
            Some(&shortcut) if step * SHORTCUT_STEP > token as usize => {
                (step * SHORTCUT_STEP, shortcut)
            }
            _ => (token as usize, (number, 0)),
        };
        let lines = (first_line..self.line_count()).flat_map(move |line| {
            self.rest_of_line(
                line,
                if line == first_line {
                    from
                } else {
                    (self.starts[line].number, 0)
                },
            )
        });
        lines.skip(range.start - skipped).take(range.len())
    }
}

/// The unpacked tokens around one line, for a reader that goes down the text. It takes indexes into
/// all tokens.
pub struct Window<'t, 'a> {
    packed: &'t PackedTokens<'a>,
    tokens: Vec<Token<'a>>,
    first: usize,
    next_line: usize,
}

impl<'t, 'a> Window<'t, 'a> {
    pub fn new(packed: &'t PackedTokens<'a>) -> Self {
        Self {
            packed,
            tokens: Vec::new(),
            first: 0,
            next_line: 0,
        }
    }

    /// Moves down to `line`. It then has that line's tokens, the next token, and `reach` tokens
    /// above the line.
    pub fn move_to(&mut self, line: usize, reach: usize) {
        let on_line = self.packed.on(line..line + 1);
        let passed = on_line.start.saturating_sub(reach) - self.first;
        if passed > 4 * reach {
            self.tokens.drain(..passed);
            self.first += passed;
        }
        while self.first + self.tokens.len() <= on_line.end
            && self.next_line < self.packed.line_count()
        {
            self.tokens.extend(self.packed.of_line(self.next_line));
            self.next_line += 1;
        }
    }

    pub fn get(&self, index: usize) -> Option<&Token<'a>> {
        self.tokens.get(index - self.first)
    }
}

impl<'a> Index<usize> for Window<'_, 'a> {
    type Output = Token<'a>;

    fn index(&self, index: usize) -> &Token<'a> {
        &self.tokens[index - self.first]
    }
}

impl<'a> Index<Range<usize>> for Window<'_, 'a> {
    type Output = [Token<'a>];

    fn index(&self, range: Range<usize>) -> &[Token<'a>] {
        &self.tokens[range.start - self.first..range.end - self.first]
    }
}

#[cfg(test)]
mod tests {
    use crate::core::code::{Source, Syntax};
    use crate::core::path::TreePath;

    #[test]
    fn any_range_of_tokens_is_unpacked_as_it_was_written() {
        let words: Vec<String> = (0..400).map(|n| "w".repeat(1 + n * n % 300)).collect();
        let gap = |n: usize| {
            if n % 150 < 2 {
                "\n\n".to_owned()
            } else {
                " ".repeat(1 + n % 40)
            }
        };
        let text: String = (words.iter().enumerate())
            .map(|(n, word)| gap(n) + word)
            .collect();
        let source = Source::read(Syntax::or_plain(&TreePath::known("a.c")), text.as_bytes());
        for start in 0..=words.len() {
            let range = start..words.len().min(start + 70);
            let tokens = source.tokens(&range);
            assert!(
                tokens
                    .iter()
                    .map(|token| token.text)
                    .eq(words[range].iter().map(String::as_bytes))
            );
            assert!(
                tokens
                    .iter()
                    .all(|token| source.lines[token.line()][token.column()..]
                        .starts_with(token.text))
            );
        }
    }
}
