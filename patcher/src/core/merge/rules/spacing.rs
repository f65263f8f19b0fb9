//! Resolves conflicts in which one side changed only white space.

use std::ops::Range;

use super::try_rules;
use crate::core::code::{Inside, Kind, indentation};
use crate::core::diff;
use crate::core::merge::alignment::{SideView, Version, Versions, without_spaces};
use crate::core::merge::lines::{self, Diffed};
use crate::core::merge::{Region, RegionOutcome, Rule, pick};
use crate::core::text::push_lines;

/// Counts the blocks around a line. Types and namespaces do not count, so that removing the braces
/// of a C# namespace is only a change of indentation.
fn depth_in_code(version: &Version, line: usize) -> usize {
    let around = version.chain(version.block_of(line));
    around
        .filter(|&block| version.kind(block) != Some(Kind::Type))
        .count()
}

/// Returns the lines that are not blank, without white space at either end.
fn trimmed<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let trimmed = lines.iter().map(|line| line.trim_ascii());
    trimmed.filter(|line| !line.is_empty()).collect()
}

/// Returns a key that is equal for lines with the same code, comments and nesting depth, whatever
/// their spacing.
fn comparison_key(version: &Version, line: usize) -> Vec<u8> {
    let mut key = version.normalised(line..line + 1);
    key.retain(|&byte| byte != b'\n');
    if !key.is_empty() {
        key.extend(format!("\0{}", depth_in_code(version, line)).bytes());
    }
    for comment in version.comments(line..line + 1) {
        key.push(0);
        key.extend(without_spaces(&[*comment]));
    }
    key
}

/// Whether the side changed nothing but white space in the region.
///
/// Lines that were put under a new `if` do not qualify, since their depth changed. For our side,
/// only indentation, trailing space and blank lines qualify. Our version is about to be discarded,
/// and a space inside a line may matter in a way that the lexer misses, as in `$"{life:0 %}"`.
fn is_only_respaced(view: &SideView) -> bool {
    let ends = |version: &Version, lines: &Range<usize>| {
        [version.inside(lines.start), version.inside(lines.end)]
    };
    let code_and_comments = |version: &Version, lines: &Range<usize>| {
        (
            version.normalised(lines.clone()),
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
        && code_and_comments(view.base, &view.in_base)
            == code_and_comments(view.side, &view.in_side)
}

/// If one side changed only white space, takes the other side's lines and gives them the new
/// indentation.
///
/// ```text
/// base     | ours     | theirs       | merged
/// feed(3); | feed(5); |     feed(3); |     feed(5);
/// ```
pub fn white_space([ours, theirs]: &[SideView; 2]) -> Option<Vec<u8>> {
    let (_, edited) = [(ours, theirs), (theirs, ours)]
        .into_iter()
        .find(|(respaced, _)| is_only_respaced(respaced))?;
    let mut text = Vec::new();
    // If we only inserted lines, the blank lines that they inserted can stay too.
    if edited.in_base.is_empty() && edited.is_ours {
        push_lines(&mut text, theirs.side_lines());
    }
    push_lines(&mut text, &[&reindented(edited)]);
    Some(text)
}

/// Returns this side's lines, with their indentation changed as the other side changed that of the
/// region's lines and the two lines next to it. Lines inside strings are left alone, and so are
/// languages in which indentation has a meaning.
fn reindented(view: &SideView) -> Vec<u8> {
    let around = view
        .in_base
        .clone()
        .chain((0..view.in_base.start).rev().take(1))
        .chain((view.in_base.end..view.base.lines.len()).take(1));
    let shifts =
        around.filter(|&line| view.base.has_code(line) && view.base.inside(line) == Inside::Code);
    // Pairs of the indentation in the base and that in the other side.
    let shifts = shifts.filter_map(|line| {
        Some((
            indentation(view.base.lines[line]),
            indentation(view.other.lines[view.other.kept(line)?]),
        ))
    });
    let lines = view.in_side.clone().map(|at| {
        let line = view.side.lines[at];
        if view.base.syntax.nests_by_indentation
            || view.side.inside(at) == Inside::Literal
            || line.trim_ascii().is_empty()
        {
            return line.to_vec();
        }
        let longest_match = shifts
            .clone()
            .filter(|(old, _)| line.starts_with(old))
            .min_by_key(|(old, _)| std::cmp::Reverse(old.len()));
        match longest_match {
            Some((old, new)) => [new, &line[old.len()..]].concat(),
            None => line.to_vec(),
        }
    });
    lines.flatten().collect()
}

/// Merges a conflict again, treating lines that differ only in spacing as equal. That can split it
/// into smaller regions, which the rules then resolve one by one. Returns those regions, or `None`
/// unless all are resolved.
///
/// ```text
/// base  | ours  | theirs  | merged
/// a(1); | a(1); |   a(3); |   a(3);
/// b(1); | b(2); |   b(1); |   b(2);
/// ```
pub fn remerge_ignoring_spacing<'a>(
    versions: &Versions<'a>,
    region: &Region<'a>,
) -> Option<Vec<Region<'a>>> {
    if !versions.base.syntax.is_understood() {
        return None;
    }
    let mut parts = Vec::new();
    let mut from = [region.base.start, region.ours.start, region.theirs.start];
    for [base, ours, theirs] in changes_ignoring_spacing(versions, region) {
        parts.extend(merge_respaced_lines(versions, from, base.start)?);
        from = [base.end, ours.end, theirs.end];
        let mut part = Region {
            base,
            ours,
            theirs,
            outcome: region.outcome.clone(),
        };
        let [ours, theirs] = versions.views(&part);
        part.outcome = if ours.is_changed() {
            try_rules(versions, &part)?
        } else {
            RegionOutcome::Merged(theirs.side_lines().to_vec())
        };
        parts.push(part);
    }
    parts.extend(merge_respaced_lines(versions, from, region.base.end)?);
    // A resolved conflict is reported by its rule, so at least one part must have one.
    parts
        .iter()
        .any(|part| part.rule().is_some())
        .then_some(parts)
}

/// Returns the parts of `region` in which either side changed more than spacing, each as its lines
/// in the base, in our text and in theirs.
fn changes_ignoring_spacing(versions: &Versions, region: &Region) -> Vec<[Range<usize>; 3]> {
    let ranges = [&region.base, &region.ours, &region.theirs];
    let keys = [0, 1, 2].map(|nth| {
        let key = |line| [comparison_key(versions.all()[nth], line), vec![b'\n']].concat();
        ranges[nth].clone().map(key).collect::<Vec<_>>()
    });
    let [base, ours, theirs] = keys
        .each_ref()
        .map(|keys| keys.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let changed = lines::regions(
        &base,
        Diffed {
            lines: &ours,
            changes: &diff::between(&base, &ours),
        },
        Diffed {
            lines: &theirs,
            changes: &diff::between(&base, &theirs),
        },
    );
    let in_file = |part: &Region| {
        let parts = [&part.base, &part.ours, &part.theirs];
        [0, 1, 2]
            .map(|nth| ranges[nth].start + parts[nth].start..ranges[nth].start + parts[nth].end)
    };
    changed.iter().map(in_file).collect()
}

/// Merges lines that differ only in spacing, into one region each. They start at `from` in the
/// three versions and end at `base_end` in the base. If both sides respaced a line, theirs wins,
/// unless we changed spacing inside it in a way of our own: then the result is `None`.
fn merge_respaced_lines<'a>(
    versions: &Versions<'a>,
    from: [usize; 3],
    base_end: usize,
) -> Option<Vec<Region<'a>>> {
    let regions = (0..base_end - from[0]).map(|offset| {
        let [base, ours, theirs] =
            [0, 1, 2].map(|nth| versions.all()[nth].lines[from[nth] + offset]);
        let outcome = match pick(base, ours, theirs) {
            Some(line) => RegionOutcome::Merged(vec![line]),
            None if [base, theirs]
                .map(<[u8]>::trim_ascii)
                .contains(&ours.trim_ascii()) =>
            {
                RegionOutcome::ByRule(theirs.to_vec(), Rule::WhiteSpace)
            }
            None => return None,
        };
        let [base, ours, theirs] = from.map(|start| start + offset..start + offset + 1);
        Some(Region {
            base,
            ours,
            theirs,
            outcome,
        })
    });
    regions.collect()
}
