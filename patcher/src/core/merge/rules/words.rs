//! Settles changes to different values on one line of a data file.
//!
//! Code has no such rule, since its words depend on each other: in `pause(500, MILLISECONDS)`, our new number
//! would be wrong with upstream's new unit.

use super::line_for_line;
use crate::core::code::{DataFormat, Inside, Source, Token, is_identifier};
use crate::core::diff;
use crate::core::merge::alignment::View;
use crate::core::merge::lines;

/// In bytes. A minified line has no values that a reader could check.
const LONGEST_LINE: usize = 1000;

/// Upstream changes `version` in `barn = { version = "0.1", path = "barn" }`, and we change `path`.
pub fn words(views: &[View; 2]) -> Option<Vec<u8>> {
    line_for_line(views, |places| {
        let [base, ours, theirs] = places.map(|(version, line)| values(version, line));
        merged_values(&base?, [&ours?, &theirs?])
    })
}

fn merged_values(base: &[&[u8]], sides: [&[&[u8]]; 2]) -> Option<Vec<u8>> {
    // With another key or identifier the line is another entry, for which the other side's value was not meant.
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
    let [ours, theirs] = sides.map(|side| diff::anchored(base, side));
    let (mut line, mut at) = (Vec::new(), 0);
    for region in lines::regions(base, (sides[0], &ours), (sides[1], &theirs)) {
        line.extend(
            [
                base[at..region.base.start].concat(),
                region.merged()?.concat(),
            ]
            .concat(),
        );
        at = region.base.end;
    }
    Some([line, base[at..].concat()].concat())
}

/// The line, cut so that each piece holds one value and the comma or space before it.
fn values<'a>(source: &Source<'a>, line: usize) -> Option<Vec<&'a [u8]>> {
    let (code, text, format) = (
        source.code_on(line),
        source.lines[line],
        source.syntax.data_format()?,
    );
    let is_plain = [line, line + 1].map(|gap| source.inside(gap)) == [Inside::Code; 2];
    // In `name: Rats, mice [old]`, YAML has one value.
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
