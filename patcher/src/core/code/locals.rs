//! Finds where the variables and parameters of functions are declared.

use std::ops::Range;

use foldhash::HashMap;

use super::syntax::Language;
use super::tokens::Token;
use super::{BlockId, Source, spelled};

/// Words after which a name is used, not declared.
const BEFORE_A_USE: &str = "return new else throw throws case in is as await yield goto typeof instanceof not and or do out ref break continue \
    extends implements assert delete sizeof when of using";

/// The declarations in one function.
pub struct Locals<'a> {
    /// By name, from the top down.
    declared: HashMap<&'a [u8], Vec<Local>>,
}

pub struct Local {
    pub line: usize,
    /// What declares it: its line's code, or just the parameter.
    pub text: Vec<u8>,
}

impl<'a> Locals<'a> {
    pub fn of(source: &Source<'a>, function: BlockId) -> Self {
        let (function, mut declared) = (
            &source.blocks()[function],
            HashMap::<_, Vec<Local>>::default(),
        );
        for line in function.lines.clone() {
            let (code, is_signature) = (&source.code_on(line)[..], line <= function.opening);
            for index in (0..code.len())
                .filter(|&index| is_declared(code, index, is_signature, source.syntax.language))
            {
                let text = spelled(if is_signature {
                    &code[parameter_around(code, index)]
                } else {
                    code
                });
                declared
                    .entry(code[index].text)
                    .or_default()
                    .push(Local { line, text });
            }
        }
        Self { declared }
    }

    /// The last declaration of `name` above `gap`.
    pub fn above(&self, name: &[u8], gap: usize) -> Option<&Local> {
        let all = self.declared.get(name)?;
        all[..all.partition_point(|local| local.line < gap)].last()
    }
}

impl<'a> Source<'a> {
    /// The names on `line` that could be those of locals: not the ones after a dot.
    pub fn plain_names(&self, line: usize) -> impl Iterator<Item = &'a [u8]> {
        let code = self.code_on(line);
        (0..code.len()).filter_map(move |index| {
            let follows_dot = code[..index].last().is_some_and(|before| before.is("."));
            (code[index].is_name() && !follows_dot).then_some(code[index].text)
        })
    }
}

fn parameter_around(code: &[Token], index: usize) -> Range<usize> {
    let parts = |token: &Token| token.is_among("( , )");
    let start = code[..index]
        .iter()
        .rposition(parts)
        .map_or(0, |before| before + 1);
    start
        ..code[index..]
            .iter()
            .position(parts)
            .map_or(code.len(), |length| index + length)
}

fn is_declared(code: &[Token], index: usize, is_signature: bool, language: Language) -> bool {
    /// No pattern is longer, and a minified line is.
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
    if matches!(language, Language::Java | Language::CSharp | Language::C) {
        let ends_type = match before {
            [.., last] if last.is_name() => !last.is_among(BEFORE_A_USE),
            [.., open, close] if close.is("]") => open.is_among("[ ,"),
            // `List<A> a` and `char *a`, unlike `b > a` and `b * a`.
            [.., first, last] if last.is_among("> ? * &") => {
                last.is_glued != name.is_glued
                    && (first.is_name() || first.is_among("> ] ? *"))
                    && !first.is_among(BEFORE_A_USE)
            }
            _ => false,
        };
        return ends_type
            && (assigns(after)
                || is(after.first(), "; , ) : in")
                || after.is_empty() && is_signature);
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
    match language {
        Language::Go => {
            is(before.last(), "var") || is(after_list.first(), ":") && is(after_list.get(1), "=")
        }
        Language::Python => {
            is_in_pattern
                || is(before.last(), "as")
                || index < REACH
                    && before.iter().all(|token| is_listed(&token))
                    && assigns(after_list)
        }
        _ => is_in_pattern,
    }
}
