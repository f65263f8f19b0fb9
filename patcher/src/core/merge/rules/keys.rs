//! Settles keys that both sides added to one table of JSON, TOML or YAML.

use super::theirs_then;
use crate::core::code::{DataFormat, Token};
use crate::core::merge::alignment::View;

pub fn keys(views @ [ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
    if views.iter().all(View::is_insertion) {
        let [our_level, their_level] = views.each_ref().map(|view| view.new_keys(0));
        return (our_level? == their_level?)
            .then(|| theirs_then(theirs, ours.side_lines().iter().copied()));
    }
    // At the end of an object of JSON, each side also gave the old last line a comma.
    let [last] = ours.base_lines() else {
        return None;
    };
    let with_comma = |line: &[u8]| [line.trim_ascii_end(), b",\n"].concat();
    let follows = |view: &View| {
        view.side_lines()
            .first()
            .is_some_and(|first| **first == with_comma(last))
            && view.new_keys(1).is_some()
    };
    views.iter().all(follows).then(|| {
        let their_lines = with_comma(&theirs.side_lines().concat());
        [their_lines, ours.side_lines()[1..].concat()].concat()
    })
}

impl View<'_, '_> {
    /// If the side's lines below the first `skipped` are whole keys with their values:
    /// how far the first is indented, and whether it is a header of TOML.
    fn new_keys(&self, skipped: usize) -> Option<(usize, bool)> {
        let (side, format) = (self.side, self.side.syntax.data_format()?);
        let lines = self.in_side.start + skipped..self.in_side.end;
        let first = side.first_token(lines.clone())?.line();
        let next = side.first_token(lines.end..side.lines.len());
        let mut depths = side
            .code(lines.clone())
            .into_iter()
            .scan(0, |depth, token| {
                *depth += token.depth_change();
                Some(*depth)
            });
        let is_balanced = depths.clone().last() == Some(0) && depths.all(|depth| depth >= 0);
        let is_header = |token: &Token| token.is("[") && token.column() == 0;
        let stays_in_its_table = match format {
            // A new `[table]` takes in the keys below it, up to the next one.
            DataFormat::Toml => {
                !side.code(lines.clone()).iter().any(is_header)
                    || is_header(&side.code_on(first)[0])
                        && next.is_none_or(|next| is_header(&next))
            }
            _ => {
                let mut with_code = lines.clone().filter(|&line| side.has_code(line));
                with_code.all(|line| side.indent(line) >= side.indent(first))
                    && next.is_none_or(|next| next.column() <= side.indent(first))
            }
        };
        let starts_with_a_key = side.has_key_on(first) && !side.code_on(first)[0].is_among("- {");
        (is_balanced && stays_in_its_table && starts_with_a_key)
            .then(|| (side.indent(first), is_header(&side.code_on(first)[0])))
    }
}
