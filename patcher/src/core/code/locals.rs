//! Finds where the variables and parameters of functions are declared.

use foldhash::HashMap;

use super::grammar::LocalStyle;
use super::syntax::Content;
use super::tokens::Token;
use super::{BlockId, Kind, Source};

/// Words after which a name is used, not declared.
const KEYWORDS_BEFORE_A_USE: &str = "return new else throw throws case in is as await yield goto typeof instanceof not and or do out ref break continue \
    extends implements assert delete sizeof when of using";

/// In tokens. Only a minified line has a longer declaration.
const LONGEST_DECLARATION: usize = 100;

/// The declarations in one function.
pub struct Locals<'a> {
    /// By name, from the top down.
    pub declared: HashMap<&'a [u8], Vec<Local<'a>>>,
}

#[derive(Clone)]
pub struct Local<'a> {
    pub line: usize,
    /// The block in which it can be used.
    pub scope: Option<BlockId>,
    /// The names in its type, where that is written down.
    pub type_names: Vec<&'a [u8]>,
    /// The names in its initial value, as far as that is on the same line.
    pub value_names: Vec<&'a [u8]>,
}

impl<'a> Source<'a> {
    /// Returns the block whose locals `line` can see: its outermost function, or its rule in a
    /// makefile.
    pub fn routine_of(&self, line: usize) -> Option<BlockId> {
        match self.syntax.content {
            Content::Makefile if self.lines[line].starts_with(b"\t") => self.block_of(line),
            _ => self.function_of(line),
        }
    }

    /// The block whose head is on `line`.
    pub fn block_opened_by(&self, line: usize) -> Option<BlockId> {
        let started = self.blocks().partition_point(|block| block.opening < line);
        let ahead = (started..self.blocks().len())
            .take_while(|&block| self.blocks()[block].lines.start <= line);
        let is_in_branch = |branch: BlockId| {
            self.code_on(self.blocks()[branch].opening)
                .last()
                .is_some_and(|last| last.is("{"))
        };
        let around = self.block_of(line);
        ahead
            .filter(|&block| self.blocks()[block].lines.end > self.blocks()[block].opening + 1)
            // An `else` starts where its `if` does, but the lines of that branch are not its head.
            .filter(|&block| {
                self.blocks()[block].parent == around || !around.is_some_and(is_in_branch)
            })
            .last()
    }
}

impl<'a> Locals<'a> {
    /// Collects the locals and parameters of a function. For a rule in a makefile, they are its
    /// prerequisites.
    pub fn of(source: &Source<'a>, routine: BlockId) -> Self {
        let mut declared = HashMap::<_, Vec<Local>>::default();
        let lines = source.blocks()[routine].lines.clone();
        if matches!(source.syntax.content, Content::Makefile) {
            for prerequisite in source.uses(lines.start).into_iter().skip(1) {
                declared.entry(prerequisite.name).or_default().push(Local {
                    line: lines.start,
                    scope: Some(routine),
                    type_names: Vec::new(),
                    value_names: Vec::new(),
                });
            }
        }
        let style = source.syntax.grammar().map(|grammar| grammar.locals);
        for line in lines {
            let (code, opened) = (&source.code_on(line)[..], source.block_opened_by(line));
            let is_signature = line <= source.blocks()[routine].opening
                || opened.is_some_and(|block| source.kind(block) == Some(Kind::Function));
            for index in declared_on(source, code, is_signature) {
                let is_for_the_block = is_signature
                    || code[0].is_among("for foreach while if else catch try using case }");
                let scope = match style {
                    _ if line <= source.blocks()[routine].opening => Some(routine),
                    Some(LocalStyle::Assignment) if !is_signature => {
                        let mut around = source.chain(source.block_of(line));
                        around.find(|&block| source.kind(block).is_some())
                    }
                    _ => opened
                        .filter(|_| is_for_the_block)
                        .or(source.block_of(line)),
                };
                declared.entry(code[index].text).or_default().push(Local {
                    line,
                    scope,
                    type_names: type_names(code, index, style),
                    value_names: if is_signature {
                        Vec::new()
                    } else {
                        value_names(&code[index..])
                    },
                });
            }
        }
        Self { declared }
    }

    /// Returns the declaration that `name` refers to on `line`.
    pub fn seen_from(&self, source: &Source, line: usize, name: &[u8]) -> Option<&Local<'a>> {
        let all = self.declared.get(name)?;
        let above = &all[..all.partition_point(|local| local.line <= line)];
        above.iter().rfind(|local| {
            (local.scope).is_none_or(|scope| source.blocks()[scope].lines.contains(&line))
        })
    }
}

/// The indexes of the names that the code of a line declares.
pub(super) fn declared_on(source: &Source, code: &[Token], is_signature: bool) -> Vec<usize> {
    let Some(grammar) = source.syntax.grammar() else {
        return Vec::new();
    };
    let all = 0..code.len();
    all.filter(|&index| is_declared(code, index, is_signature, grammar.locals))
        .collect()
}

/// `List` and `Hen` for `hens` in `final List<Hen> hens` and in `let hens: List<Hen>`.
fn type_names<'a>(code: &[Token<'a>], index: usize, style: Option<LocalStyle>) -> Vec<&'a [u8]> {
    let is_in_type = |token: &&Token| !token.is_among("( ) , ; = {");
    let (before, after) = (code[..index].iter().rev(), &code[index + 1..]);
    match (style, after) {
        (Some(LocalStyle::AfterType), _) => names_in(before.take_while(is_in_type)),
        (_, [colon, rest @ ..]) if colon.is(":") => names_in(rest.iter().take_while(is_in_type)),
        _ => Vec::new(),
    }
}

/// `barn` and `hens` in `all = barn.hens();`.
fn value_names<'a>(declaration: &[Token<'a>]) -> Vec<&'a [u8]> {
    let statement = declaration
        .iter()
        .take(LONGEST_DECLARATION)
        .take_while(|token| !token.is(";"));
    names_in(
        statement
            .skip_while(|token| !token.is_among("= in of"))
            .skip(1),
    )
}

fn names_in<'t, 'a: 't>(code: impl Iterator<Item = &'t Token<'a>>) -> Vec<&'a [u8]> {
    const IGNORED: &str =
        "const final static mut var auto new true false True False null nil None NULL";
    let names = code
        .take(LONGEST_DECLARATION)
        .filter(|token| token.is_name() && !token.is_among(IGNORED));
    names.map(|token| token.text).collect()
}

/// Whether the token at `index` is a name that the line declares. `is_signature` says that the line
/// is part of a function's signature, where parameters are declared.
fn is_declared(code: &[Token], index: usize, is_signature: bool, style: LocalStyle) -> bool {
    /// How many tokens on either side are examined. Patterns are shorter than this, and the limit
    /// keeps minified lines fast.
    const REACH: usize = 24;
    let (before, name, after) = (
        &code[index.saturating_sub(REACH)..index],
        &code[index],
        &code[index + 1..],
    );
    let is = |token: Option<&Token>, words: &str| token.is_some_and(|token| token.is_among(words));
    let is_spread = is_signature
        && before
            .last_chunk::<3>()
            .is_some_and(|dots| dots.iter().all(|dot| dot.is(".")));
    if is_spread && name.is_name() {
        return true;
    }
    if !name.is_name() || name.is_among("mut in of self this") || is(before.last(), ".") {
        return false;
    }
    let assigns = |rest: &[Token]| is(rest.first(), "=") && !is(rest.get(1), "=");
    let is_listed = |token: &&Token| token.is_name() && !token.is_among("in of") || token.is(",");
    let after_list = &after[after.iter().take(REACH).take_while(is_listed).count()..];
    if style == LocalStyle::AfterType {
        let ends_type = match before {
            [.., last] if last.is_name() => !last.is_among(KEYWORDS_BEFORE_A_USE),
            [.., open, close] if close.is("]") => open.is_among("[ ,"),
            // `List<A> a` and `char *a`, unlike `b > a` and `b * a`.
            [.., first, last] if last.is_among("> ? * &") => {
                last.is_glued != name.is_glued
                    && (first.is_name() || first.is_among("> ] ? *"))
                    && !first.is_among(KEYWORDS_BEFORE_A_USE)
            }
            _ => false,
        };
        // As in `Sack sack(rye);` and `int counts[4];`.
        let has_brackets = is(after.first(), "( [") && !is_signature;
        let ends_declaration = is(after.first(), "; , ) : in") || after.is_empty() && is_signature;
        return ends_type && (assigns(after) || ends_declaration || has_brackets);
    }
    if is_signature {
        return (before.is_empty() || is(before.last(), "( , * mut val var"))
            && !is(after.first(), "(")
            && !name.is_among("pub fn fun func function def async local");
    }
    let pattern_start = before
        .iter()
        .rposition(|token| token.is_among("let var val const local for = : in of ;"));
    let is_in_pattern = is(
        pattern_start.map(|start| &before[start]),
        "let var val const local for",
    ) && !is(after.first(), "( {");
    match style {
        LocalStyle::ShortDeclaration => {
            is(before.last(), "var") || is(after_list.first(), ":") && is(after_list.get(1), "=")
        }
        LocalStyle::Assignment => {
            is_in_pattern
                || is(before.last(), "as")
                || index < REACH
                    && before.iter().all(|token| is_listed(&token))
                    && assigns(after_list)
        }
        _ => is_in_pattern,
    }
}
