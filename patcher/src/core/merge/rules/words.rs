//! Resolves conflicts in which the two sides changed different values on one line of a data file.
//!
//! Code has no such rule, because its words depend on each other: in `pause(500, MILLISECONDS)`,
//! our new number would be wrong with upstream's new unit.

use super::merge_line_by_line;
use crate::core::code::{DataFormat, Inside, Source, Token, is_identifier};
use crate::core::diff;
use crate::core::merge::alignment::SideView;
use crate::core::merge::lines::{self, Diffed};

/// In bytes. A longer line is probably minified, and nobody could review the merged result.
const LONGEST_LINE: usize = 1000;

/// Splits each line that both sides changed into its values, and merges those.
///
/// ```text
/// base             | ours             | theirs           | merged
/// <b w="1" h="1"/> | <b w="5" h="1"/> | <b w="1" h="7"/> | <b w="5" h="7"/>
/// ```
pub fn words(views: &[SideView; 2]) -> Option<Vec<u8>> {
    merge_line_by_line(views, |positions| {
        let [base, ours, theirs] = positions.map(|(version, line)| values(version, line));
        merged_values(&base?, [&ours?, &theirs?])
    })
}

/// Merges the [`values`] of one line as if each were a line, or returns `None` for a conflict.
fn merged_values(base: &[&[u8]], sides: [&[&[u8]]; 2]) -> Option<Vec<u8>> {
    // If a side changed the line's key, or an identifier such as `name = "hen"`, the line is now a
    // different entry, and the other side's value was not meant for it.
    let names_the_entry = |value: &&[u8]| {
        let key = value
            .split(|byte| b"=:".contains(byte))
            .next()
            .unwrap_or_default();
        key.len() < value.len() && is_identifier(key.trim_ascii())
    };
    let identity = || {
        base.iter()
            .take(1)
            .chain(base.iter().filter(|value| names_the_entry(value)))
    };
    if !sides
        .iter()
        .all(|side| identity().all(|value| side.contains(value)))
    {
        return None;
    }
    let changes = sides.map(|side| diff::anchored(base, side));
    let [ours, theirs] = [0, 1].map(|nth| Diffed {
        lines: sides[nth],
        changes: &changes[nth],
    });
    let mut line = Vec::new();
    let mut at = 0;
    for region in lines::regions(base, ours, theirs) {
        line.extend(base[at..region.base.start].concat());
        line.extend(region.merged()?.concat());
        at = region.base.end;
    }
    Some([line, base[at..].concat()].concat())
}

/// Splits a line between its tokens, so that each piece has one value and the comma or space before
/// it. Returns `None` if the line cannot be split safely.
fn values<'a>(source: &Source<'a>, line: usize) -> Option<Vec<&'a [u8]>> {
    let code = source.code_on(line);
    let text = source.lines[line];
    let format = source.syntax.data_format()?;
    let is_plain = [line, line + 1].map(|gap| source.inside(gap)) == [Inside::Code; 2];
    // In YAML, commas only separate values if the value starts with a bracket.
    // `name: Rats, mice [old]` has one value.
    let opens_value = |at: usize| at == 0 || code[at - 1].is_among(": -");
    let is_one_value = format == DataFormat::Yaml
        && !code
            .iter()
            .position(|token| token.depth_change() > 0)
            .is_some_and(opens_value);
    if !is_plain || is_one_value || text.len() > LONGEST_LINE {
        return None;
    }
    let is_cut = |before: &Token, after: &Token| match format {
        DataFormat::Xml => {
            after.is_among("< / >") && !before.is_among("< /")
                || before.is(">")
                || !after.is_glued && after.is_name()
        }
        _ => after.is(",") || after.depth_change() < 0 || before.depth_change() > 0,
    };
    let cuts = code.windows(2).filter(|pair| is_cut(&pair[0], &pair[1]));
    let cuts = cuts.map(|pair| pair[0].column() + pair[0].text.len());
    let bounds = Vec::from_iter([0].into_iter().chain(cuts).chain([text.len()]));
    Some(
        bounds
            .windows(2)
            .map(|pair| &text[pair[0]..pair[1]])
            .collect(),
    )
}
