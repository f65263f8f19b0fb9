//! Settles a conflict in which one side changed only white space.

use std::ops::Range;

use super::by_rule;
use crate::core::code::{Inside, Kind, indentation};
use crate::core::diff;
use crate::core::merge::alignment::{Version, Versions, View, without_spaces};
use crate::core::merge::{Region, RegionOutcome, Rule, lines, pick};
use crate::core::text::push_lines;

/// How many blocks of code are around a line. Types do not count, so that a file may drop the braces of its namespace.
fn depth_in_code(version: &Version, line: usize) -> usize {
    let around = version.chain(version.block_of(line));
    around
        .filter(|&block| version.kind(block) != Some(Kind::Type))
        .count()
}

/// Lines without their indentation and their ends, and without the blank ones.
fn trimmed<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let trimmed = lines.iter().map(|line| line.trim_ascii());
    trimmed.filter(|line| !line.is_empty()).collect()
}

/// All that a line says, in code and in comments, and how deep it stands.
fn content(version: &Version, line: usize) -> Vec<u8> {
    let mut content = version.meaning(line..line + 1);
    content.retain(|&byte| byte != b'\n');
    if !content.is_empty() {
        content.extend(format!("\0{}", depth_in_code(version, line)).bytes());
    }
    for comment in version.comments(line..line + 1) {
        content.push(0);
        content.extend(without_spaces(&[*comment]));
    }
    content
}

/// Lines that a side put under a new `if` are not only respaced. Nor is a line of ours with a new space inside it,
/// which may matter in a way that is not known here, as in `$"{life:0 %}"`.
fn is_only_respaced(view: &View) -> bool {
    let ends = |version: &Version, lines: &Range<usize>| {
        [version.inside(lines.start), version.inside(lines.end)]
    };
    let flat = |version: &Version, lines: &Range<usize>| {
        (
            version.meaning(lines.clone()),
            without_spaces(version.comments(lines.clone())),
        )
    };
    let depth = |version: &Version, lines: &Range<usize>| {
        version
            .first_token(lines.clone())
            .map(|first| depth_in_code(version, first.line()))
    };
    (!view.is_ours || trimmed(view.base_lines()) == trimmed(view.side_lines()))
        && depth(view.base, &view.in_base) == depth(view.side, &view.in_side)
        && ends(view.base, &view.in_base) == ends(view.side, &view.in_side)
        && flat(view.base, &view.in_base) == flat(view.side, &view.in_side)
}

/// Upstream turns tabs into spaces, and we change one of those lines.
pub fn white_space([ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
    let real = [(ours, theirs), (theirs, ours)]
        .into_iter()
        .find(|(respaced, _)| is_only_respaced(respaced))?
        .1;
    let mut text = Vec::new();
    // Their new blank lines need not go to make room for ours.
    if real.in_base.is_empty() && std::ptr::eq(real, ours) {
        push_lines(&mut text, &theirs.side.lines[theirs.in_side.clone()]);
    }
    push_lines(&mut text, &[&reindented(real)]);
    Some(text)
}

/// The side's lines, indented as the other side has indented the code that they replace, or else that next to them.
fn reindented(view: &View) -> Vec<u8> {
    let around = view
        .in_base
        .clone()
        .chain((0..view.in_base.start).rev().take(1))
        .chain((view.in_base.end..view.base.lines.len()).take(1));
    let shifts =
        around.filter(|&line| view.base.has_code(line) && view.base.inside(line) == Inside::Code);
    let shifts = shifts.filter_map(|line| {
        Some((
            indentation(view.base.lines[line]),
            indentation(view.other.lines[view.other.kept(line)?]),
        ))
    });
    let is_free = !view.base.syntax.nests_by_indentation;
    let lines = view.in_side.clone().map(|at| {
        let line = view.side.lines[at];
        let fitting = shifts
            .clone()
            .filter(|(old, _)| line.starts_with(old))
            .min_by_key(|(old, _)| std::cmp::Reverse(old.len()));
        match fitting.filter(|_| {
            is_free && view.side.inside(at) != Inside::Literal && !line.trim_ascii().is_empty()
        }) {
            Some((old, new)) => [new, &line[old.len()..]].concat(),
            None => line.to_vec(),
        }
    });
    lines.flatten().collect()
}

/// Merges a conflict again with lines that differ only in spacing taken for equal, which can part it into smaller ones.
pub fn apart_from_spacing<'a>(versions: &Versions<'a>, region: &Region) -> Option<Vec<Region<'a>>> {
    versions.base.syntax.is_understood().then_some(())?;
    let (all, ranges) = (versions.all(), [&region.base, &region.ours, &region.theirs]);
    let keys = [0, 1, 2].map(|nth| {
        let key = |line| [content(all[nth], line), vec![b'\n']].concat();
        ranges[nth].clone().map(key).collect::<Vec<_>>()
    });
    let [base, ours, theirs] = keys
        .each_ref()
        .map(|keys| keys.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let changed = lines::regions(
        &base,
        (&ours, &diff::between(&base, &ours)),
        (&theirs, &diff::between(&base, &theirs)),
    );
    let placed = |[base, ours, theirs]: [Range<usize>; 3], outcome| {
        let shifted = |part: Range<usize>, whole: &Range<usize>| {
            whole.start + part.start..whole.start + part.end
        };
        Region {
            base: shifted(base, ranges[0]),
            ours: shifted(ours, ranges[1]),
            theirs: shifted(theirs, ranges[2]),
            outcome,
        }
    };
    let end = Region {
        base: base.len()..base.len(),
        ours: ours.len()..ours.len(),
        theirs: theirs.len()..theirs.len(),
        outcome: RegionOutcome::Merged(Vec::new()),
    };
    let (mut parts, mut from) = (Vec::new(), [0; 3]);
    for part in changed.into_iter().chain([end]) {
        for offset in 0..part.base.start - from[0] {
            let [base, ours, theirs] =
                [0, 1, 2].map(|nth| all[nth].lines[ranges[nth].start + from[nth] + offset]);
            let outcome = match pick(base, ours, theirs) {
                Some(line) => RegionOutcome::Merged(vec![line]),
                None if [base, theirs]
                    .map(<[u8]>::trim_ascii)
                    .contains(&ours.trim_ascii()) =>
                {
                    RegionOutcome::Settled(theirs.to_vec(), Rule::WhiteSpace)
                }
                None => return None,
            };
            parts.push(placed(
                from.map(|start| start + offset..start + offset + 1),
                outcome,
            ));
        }
        from = [part.base.end, part.ours.end, part.theirs.end];
        if part.base.len() + part.ours.len() + part.theirs.len() > 0 {
            let part = placed(
                [part.base, part.ours, part.theirs],
                RegionOutcome::Merged(Vec::new()),
            );
            let outcome = match versions.views(&part) {
                [ours, _] if !ours.is_changed() => {
                    RegionOutcome::Merged(all[2].lines[part.theirs.clone()].to_vec())
                }
                _ => by_rule(versions, &part)?,
            };
            parts.push(Region { outcome, ..part });
        }
    }
    // Something must say that there was a conflict.
    parts
        .iter()
        .any(|part| matches!(part.outcome, RegionOutcome::Settled(..)))
        .then_some(parts)
}
