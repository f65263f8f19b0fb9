//! Hunk headers that bind a hunk to a declaration, where its context fits several: `@@ -7,6 +7,7 @@ patcher:in void Save()`.
//!
//! A heading quotes lines, outermost first. Applying asks only which blocks those lines open, so
//! it does not depend on what a later release takes for a declaration.

use std::cell::OnceCell;

use super::{Hunk, Sign, hunk_ranges};
use crate::core::code::{BlockId, Nesting, Source, Syntax, indentation};

pub(super) const PREFIX: &[u8] = b" @@ patcher:in ";
const SEPARATOR: &[u8] = b" > ";

/// What a hunk's header binds it to. Empty for any heading but ours.
pub fn of_header(header: &[u8]) -> Vec<u8> {
    let heading = hunk_ranges(header).and_then(|(.., rest)| rest.strip_prefix(PREFIX));
    heading.unwrap_or_default().trim_ascii().to_vec()
}

/// A text that is read as code only once a heading needs it, which few do.
pub struct Declarations<'a> {
    syntax: &'static Syntax,
    lines: &'a [&'a [u8]],
    body: &'a OnceCell<Vec<u8>>,
    source: OnceCell<Source<'a>>,
}

impl<'a> Declarations<'a> {
    /// `body` is where it keeps the text.
    pub fn new(
        syntax: &'static Syntax,
        lines: &'a [&'a [u8]],
        body: &'a OnceCell<Vec<u8>>,
    ) -> Self {
        Self {
            syntax,
            lines,
            body,
            source: OnceCell::new(),
        }
    }

    fn source(&self) -> &Source<'a> {
        self.source.get_or_init(|| {
            Source::read(self.syntax, self.body.get_or_init(|| self.lines.concat()))
        })
    }

    /// The blocks around the first change of `hunk` when that starts at line `at`, from the outside in.
    fn around(&self, hunk: &Hunk, at: usize) -> Vec<BlockId> {
        let above = hunk
            .lines()
            .take_while(|line| line.sign == Sign::Context)
            .count();
        let changed = hunk
            .lines()
            .skip(above)
            .find(|line| !line.text.trim_ascii().is_empty());
        let indent = changed.map_or(0, |line| indentation(line.text).len());
        let source = self.source();
        let mut around: Vec<_> = source
            .chain(source.block_at(source.lines.len().min(at + above), indent))
            .collect();
        around.reverse();
        around
    }

    /// The line's code, without a brace at its end.
    fn quoted(&self, line: usize) -> &'a [u8] {
        let end = self
            .source()
            .code_on(line)
            .iter()
            .rfind(|token| !token.is("{"))
            .map_or(0, |last| last.column() + last.text.len());
        self.source().lines[line][..end].trim_ascii()
    }

    /// Whether `hunk` may start at line `at`, as far as its heading goes.
    pub fn allow(&self, hunk: &Hunk, at: usize) -> bool {
        hunk.heading.is_empty() || self.is_in(&hunk.heading, hunk, at)
    }

    pub(super) fn is_in(&self, heading: &[u8], hunk: &Hunk, at: usize) -> bool {
        let mut rest = heading;
        for block in self.around(hunk, at) {
            let block = &self.source().blocks()[block];
            for line in block.lines.start..=block.opening {
                match rest.strip_prefix(self.quoted(line)) {
                    Some([]) => return true,
                    after => {
                        rest = after
                            .and_then(|after| after.strip_prefix(SEPARATOR))
                            .unwrap_or(rest)
                    }
                }
            }
        }
        false
    }

    /// The headings that `hunk` could have at line `at`: its innermost declaration, then that with one more around it, and so on.
    pub(super) fn headings(&self, hunk: &Hunk, at: usize) -> Vec<Vec<u8>> {
        let source = self.source();
        let names: Vec<_> = self
            .around(hunk, at)
            .into_iter()
            .filter_map(|block| {
                let block = &source.blocks()[block];
                let line = match &block.declaration {
                    Some(declaration) => {
                        let has_name = |&line: &usize| {
                            source.code_on(line).iter().any(|token| {
                                token.is_name() && declaration.name.ends_with(token.text)
                            })
                        };
                        (block.lines.start..=block.opening).find(has_name)?
                    }
                    // Where declarations are not known, any line that opens a block may be one.
                    None if !source.syntax.is_understood()
                        || source.nesting == Nesting::Elements =>
                    {
                        block.lines.start
                    }
                    None => return None,
                };
                Some(self.quoted(line)).filter(|name| {
                    !name.is_empty()
                        && str::from_utf8(name)
                            .is_ok_and(|name| !name.contains(|c: char| c.is_control() && c != '\t'))
                })
            })
            .collect();
        (0..names.len())
            .rev()
            .map(|outermost| names[outermost..].join(SEPARATOR))
            .collect()
    }
}
