//! Chooses the heading of a new hunk. Only this half knows languages, and it is free to change: `heading` reads the result.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::heading::{AND_SO_ON, Declarations, SEPARATOR};
use super::{Hunk, Sign};
use crate::core::code::{BlockId, Declaration, Kind, Nesting, Source, Syntax, Token, indentation};

/// A text that is read as code once a hunk needs a heading.
pub struct Naming<'a> {
    pub declarations: Declarations<'a>,
    syntax: &'static Syntax,
    lines: &'a [&'a [u8]],
    body: &'a OnceCell<Vec<u8>>,
    source: OnceCell<Source<'a>>,
    /// For each name that several blocks declare, whether they are all overloads in one block.
    namesakes: OnceCell<HashMap<Name, bool>>,
}

/// What a block declares, and whether that is a function. A constructor is no namesake of its class.
type Name = (Vec<u8>, bool);

fn name_of(declaration: &Declaration) -> Name {
    (declaration.name.clone(), declaration.kind == Kind::Function)
}

/// How a heading names a block.
struct Quote {
    text: Vec<u8>,
    line: usize,
    is_declaration: bool,
    /// Whether it needs no quote of a block around it.
    is_unique: bool,
}

impl<'a> Naming<'a> {
    /// `body` is where it keeps the text.
    pub fn new(
        syntax: &'static Syntax,
        lines: &'a [&'a [u8]],
        body: &'a OnceCell<Vec<u8>>,
    ) -> Self {
        Self {
            declarations: Declarations::new(lines),
            syntax,
            lines,
            body,
            source: OnceCell::new(),
            namesakes: OnceCell::new(),
        }
    }

    fn source(&self) -> &Source<'a> {
        (self.source).get_or_init(|| {
            Source::read(self.syntax, self.body.get_or_init(|| self.lines.concat()))
        })
    }

    fn namesakes(&self) -> &HashMap<Name, bool> {
        self.namesakes.get_or_init(|| {
            let (mut parents, mut namesakes) = (HashMap::default(), HashMap::default());
            for block in self.source().blocks() {
                if let Some(declaration) = &block.declaration
                    && let Some(other) = parents.insert(name_of(declaration), block.parent)
                {
                    *namesakes.entry(name_of(declaration)).or_insert(true) &= other == block.parent;
                }
            }
            namesakes
        })
    }

    /// What keeps `hunk`, which starts at line `at`, from ever shifting into another declaration.
    /// Empty if it is in none, or if its context shows which.
    pub fn usual_heading(&self, hunk: &Hunk, at: usize) -> Vec<u8> {
        if self.syntax.grammar().is_none() {
            return Vec::new();
        }
        let mut needed = Vec::new();
        for quote in self.quotes(hunk, at).filter(|quote| quote.is_declaration) {
            let is_unique = quote.is_unique;
            needed.push(quote);
            if is_unique {
                break;
            }
        }
        match needed.last() {
            Some(outermost) if outermost.line < at => joined(&needed),
            _ => Vec::new(),
        }
    }

    /// The headings that `hunk` could have at line `at`: its innermost block, then that with one more around it, and so on.
    pub fn headings(&self, hunk: &Hunk, at: usize) -> Vec<Vec<u8>> {
        let quotes = Vec::from_iter(self.quotes(hunk, at));
        (1..=quotes.len())
            .map(|count| joined(&quotes[..count]))
            .collect()
    }

    /// For the blocks around the first change of `hunk`, from the inside out.
    fn quotes(&self, hunk: &Hunk, at: usize) -> impl Iterator<Item = Quote> {
        /// Only generated code is deeper.
        const MOST_QUOTES: usize = 16;
        let mut changed = hunk.lines().skip_while(|line| line.sign == Sign::Context);
        let indent = changed
            .find(|line| !line.text.trim_ascii().is_empty())
            .map_or(0, |line| indentation(line.text).len());
        let (source, line) = (
            self.source(),
            self.lines.len().min(at + hunk.leading_context()),
        );
        let quotes = source
            .chain(source.block_at(line, indent))
            .filter_map(|block| self.quote(block));
        quotes
            .take(MOST_QUOTES)
            .filter(move |quote| self.declarations.holds(&quote.text, line))
    }

    /// A declaration is quoted up to its name if that is enough, so that its parameters may change.
    fn quote(&self, block: BlockId) -> Option<Quote> {
        /// In bytes. Only a minified line is longer.
        const LONGEST: usize = 400;
        let source = self.source();
        let block = &source.blocks()[block];
        let name = match &block.declaration {
            Some(declaration) => {
                let is_name =
                    |token: &Token| token.is_name() && declaration.name.ends_with(token.text);
                let head = source.tokens(&block.head).into_iter().filter(is_name);
                Some(head.min_by_key(|token| declaration.name.len() - token.text.len())?)
            }
            // Where declarations are not known, any line that opens a block may be one.
            None if !source.syntax.is_understood() || source.nesting == Nesting::Elements => None,
            None => return None,
        };
        let line = name.map_or(block.lines.start, |name| name.line());
        let up_to = |last: Token| self.lines[line][..last.column() + last.text.len()].trim_ascii();
        let are_overloads = (block.declaration.as_ref())
            .and_then(|declaration| self.namesakes().get(&name_of(declaration)));
        let short = name.map(|name| [up_to(name), AND_SO_ON].concat());
        let text = match short.filter(|_| are_overloads.is_none()) {
            Some(short) => short,
            None => up_to(
                source
                    .code_on(line)
                    .into_iter()
                    .rfind(|token| !token.is("{"))?,
            )
            .to_vec(),
        };
        let is_printable = str::from_utf8(&text)
            .is_ok_and(|text| !text.contains(|c: char| c.is_control() && c != '\t'));
        (is_printable && text.len() <= LONGEST).then_some(Quote {
            text,
            line,
            is_declaration: name.is_some(),
            is_unique: are_overloads != Some(&false),
        })
    }
}

fn joined(quotes: &[Quote]) -> Vec<u8> {
    Vec::from_iter(quotes.iter().rev().map(|quote| &quote.text[..])).join(SEPARATOR)
}
