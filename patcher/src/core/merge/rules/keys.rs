//! Resolves conflicts in which both sides added keys to one table of JSON, TOML or YAML.

use super::theirs_then_ours;
use crate::core::code::{DataFormat, Token};
use crate::core::merge::alignment::SideView;

/// Keeps both sides' new keys, if they are at the same level. A key that both added is left for the
/// checks to find.
///
/// ```text
/// base   | ours      | theirs     | merged
/// [mill] | [mill]    | [mill]     | [mill]
///        | sails = 4 | height = 9 | height = 9
///        |           |            | sails = 4
/// ```
pub fn keys(views @ [ours, theirs]: &[SideView; 2]) -> Option<Vec<u8>> {
    if views.iter().all(SideView::is_insertion) {
        let [our_level, their_level] = views.each_ref().map(|view| view.new_keys(0));
        return (our_level? == their_level?)
            .then(|| theirs_then_ours(theirs, ours.side_lines().iter().copied()));
    }
    // At the end of a JSON object, each side has also added a comma to the old last line.
    let [last] = ours.base_lines() else {
        return None;
    };
    let with_comma = |line: &[u8]| [line.trim_ascii_end(), b",\n"].concat();
    let follows = |view: &SideView| {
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

impl SideView<'_, '_> {
    /// Tests whether this side's lines, after the first `skipped`, are complete keys with their
    /// values. If so, returns their level: the indentation of the first, and whether it is a TOML
    /// table header.
    fn new_keys(&self, skipped: usize) -> Option<(usize, bool)> {
        let side = self.side;
        let format = side.syntax.data_format()?;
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
            // A new `[table]` would capture any existing keys below it, so another header must
            // follow.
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
