//! Settles the kinds of conflict that have one right answer.

use std::ops::Range;

use super::alignment::{Version, Versions, View};
use super::{Outcome, Region, Rule, lines, members, pick, words};
use crate::core::code::{Inside, Language, Source, indentation, spelled};
use crate::core::diff;
use crate::core::text::push_lines;

/// `regions` without a conflict, if the rules settle every one.
pub fn settled<'a>(versions: &Versions<'a>, regions: Vec<Region<'a>>) -> Option<Vec<Region<'a>>> {
    if !versions.are_understood() {
        return None;
    }
    let mut settled = Vec::new();
    for region in regions {
        if !region.is_conflict() {
            settled.push(region);
        } else if let Some(parts) = apart_from_spacing(versions, &region) {
            settled.extend(parts);
        } else {
            settled.push(Region {
                outcome: by_rule(versions, &region)?,
                ..region
            });
        }
    }
    Some(settled)
}

fn by_rule<'a>(versions: &Versions<'a>, region: &Region) -> Option<Outcome<'a>> {
    type Attempt = fn(&[View; 2]) -> Option<Vec<u8>>;
    let rules: [(Rule, Attempt); 7] = [
        (Rule::WhiteSpace, white_space),
        (Rule::SameChange, same_change),
        (Rule::Imports, members::imports),
        (Rule::Members, members::members),
        (Rule::Members, members::members_above),
        (Rule::ListItems, members::list_items),
        (Rule::Words, words::words),
    ];
    let views = versions.views(region);
    rules
        .into_iter()
        .find_map(|(rule, attempt)| Some(Outcome::Settled(attempt(&views)?, rule)))
}

/// All that some lines say, in code and in comments.
fn content(version: &Version, lines: Range<usize>) -> Vec<u8> {
    let mut content = version.meaning(lines.clone());
    content.retain(|&byte| byte != b'\n' || lines.len() > 1);
    for comment in version.comments(lines.clone()) {
        content.push(0);
        content.extend(
            comment
                .text
                .iter()
                .filter(|byte| !byte.is_ascii_whitespace()),
        );
    }
    content
}

fn is_only_respaced(view: &View) -> bool {
    let ends = |version: &Version, lines: &Range<usize>| {
        [version.inside(lines.start), version.inside(lines.end)]
    };
    let flat = |version: &Version, lines: &Range<usize>| {
        let comments = version
            .comments(lines.clone())
            .iter()
            .flat_map(|comment| comment.text);
        (
            version.meaning(lines.clone()),
            comments
                .filter(|byte| !byte.is_ascii_whitespace())
                .copied()
                .collect::<Vec<_>>(),
        )
    };
    ends(view.base, &view.in_base) == ends(view.side, &view.in_side)
        && flat(view.base, &view.in_base) == flat(view.side, &view.in_side)
}

fn white_space([ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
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
    let is_free = view.base.syntax.language != Language::Python;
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

/// Upstream made our change. Our comment on it goes with it.
fn same_change([ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
    let [old, our_code, their_code] = [
        ours.base.meaning(ours.in_base.clone()),
        ours.side.meaning(ours.in_side.clone()),
        theirs.side.meaning(theirs.in_side.clone()),
    ];
    let ends_alike = ours.side.inside(ours.in_side.end) == theirs.side.inside(theirs.in_side.end);
    (our_code != old && ends_alike && (our_code == their_code || is_among_theirs(ours, theirs)))
        .then(|| theirs.side.lines[theirs.in_side.clone()].concat())
}

/// Whether we wrote whole statements, and upstream put those there too, beside new ones of its own.
fn is_among_theirs(ours: &View, theirs: &View) -> bool {
    let statements = |source: &Source, lines: &Range<usize>| {
        let all = if lines.is_empty() {
            Vec::new()
        } else {
            source.whole_statements(lines.clone())?
        };
        Some(
            all.iter()
                .map(|statement| spelled(&source.tokens(&statement.tokens)))
                .collect::<Vec<_>>(),
        )
    };
    let [Some(old), Some(ours), Some(theirs)] = [
        statements(ours.base, &ours.in_base),
        statements(ours.side, &ours.in_side),
        statements(theirs.side, &theirs.in_side),
    ] else {
        return false;
    };
    !ours.is_empty()
        && theirs.windows(ours.len()).any(|some| some == ours)
        && old
            .iter()
            .all(|statement| ours.contains(statement) == theirs.contains(statement))
}

/// Merges a conflict again with lines that differ only in spacing taken for equal, which can part it into smaller ones.
fn apart_from_spacing<'a>(versions: &Versions<'a>, region: &Region) -> Option<Vec<Region<'a>>> {
    let (all, ranges) = (versions.all(), [&region.base, &region.ours, &region.theirs]);
    let keys = [0, 1, 2].map(|nth| {
        let key = |line| [content(all[nth], line..line + 1), vec![b'\n']].concat();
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
        outcome: Outcome::Merged(Vec::new()),
    };
    let (mut parts, mut from) = (Vec::new(), [0; 3]);
    for part in changed.into_iter().chain([end]) {
        for offset in 0..part.base.start - from[0] {
            let [base, ours, theirs] =
                [0, 1, 2].map(|nth| all[nth].lines[ranges[nth].start + from[nth] + offset]);
            let outcome = pick(base, ours, theirs).map_or(
                Outcome::Settled(theirs.to_vec(), Rule::WhiteSpace),
                |line| Outcome::Merged(vec![line]),
            );
            parts.push(placed(
                from.map(|start| start + offset..start + offset + 1),
                outcome,
            ));
        }
        from = [part.base.end, part.ours.end, part.theirs.end];
        if part.base.len() + part.ours.len() + part.theirs.len() > 0 {
            let part = placed(
                [part.base, part.ours, part.theirs],
                Outcome::Merged(Vec::new()),
            );
            let outcome = match versions.views(&part) {
                [ours, _] if !ours.is_changed() => {
                    Outcome::Merged(all[2].lines[part.theirs.clone()].to_vec())
                }
                _ => by_rule(versions, &part)?,
            };
            parts.push(Region { outcome, ..part });
        }
    }
    // Something must say that there was a conflict.
    parts
        .iter()
        .any(|part| matches!(part.outcome, Outcome::Settled(..)))
        .then_some(parts)
}
