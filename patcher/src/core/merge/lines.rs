//! Merges by lines, knowing nothing of code.

use super::{Region, RegionOutcome, pick};
use crate::core::conflict::Cause;
use crate::core::diff::Change;
use crate::core::edit::{self, Edit};
use crate::core::text::is_significant;

/// A side's lines, and the runs that make them of the base.
type Side<'s, 'a> = (&'s [&'a [u8]], &'s [Change]);

/// An edit that one of the two sides made.
struct SideEdit<'a> {
    is_ours: bool,
    edit: Edit<'a>,
}

impl<'a> std::ops::Deref for SideEdit<'a> {
    type Target = Edit<'a>;

    fn deref(&self) -> &Edit<'a> {
        &self.edit
    }
}

pub fn regions<'a>(
    base_lines: &[&'a [u8]],
    ours: Side<'_, 'a>,
    theirs: Side<'_, 'a>,
) -> Vec<Region<'a>> {
    let mut edits = Vec::new();
    for (is_ours, (lines, runs)) in [(true, ours), (false, theirs)] {
        edits.extend(runs.iter().map(|run| SideEdit {
            is_ours,
            edit: Edit {
                old: run.old.clone(),
                new: lines[run.new.clone()].to_vec(),
            },
        }));
    }
    edits.sort_by_key(|edit| (edit.old.start, edit.old.end));

    let mut regions = Vec::new();
    let mut ends = [0; 3];
    for cluster in clusters(&edits, base_lines) {
        let span = cluster[0].old.start..cluster.iter().map(|edit| edit.old.end).max().unwrap_or(0);
        let starts = ends.map(|end| end + span.start - ends[0]);
        let of_side = |is_ours| {
            cluster
                .iter()
                .filter(move |edit| edit.is_ours == is_ours)
                .map(|edit| &edit.edit)
        };
        let [ours, theirs] =
            [true, false].map(|is_ours| edit::apply(base_lines, span.clone(), of_side(is_ours)));
        let base = &base_lines[span.clone()];
        ends = [span.end, starts[1] + ours.len(), starts[2] + theirs.len()];
        let conflict = RegionOutcome::Conflict(Cause::SameLines);
        let merged = resolve(cluster, base, &ours, &theirs);
        if merged.is_some() || !is_line_for_line(cluster) {
            regions.push(Region {
                base: span,
                ours: starts[1]..ends[1],
                theirs: starts[2]..ends[2],
                outcome: merged.map_or(conflict, RegionOutcome::Merged),
            });
            continue;
        }
        // The lines at either end that only they changed are no part of the conflict.
        let first = (0..base.len())
            .find(|&at| ours[at] != base[at])
            .unwrap_or(0);
        let end = (0..base.len())
            .rfind(|&at| ours[at] != base[at])
            .map_or(base.len(), |last| last + 1);
        let parts = [
            (0..first, RegionOutcome::Merged(theirs[..first].to_vec())),
            (first..end, conflict),
            (
                end..base.len(),
                RegionOutcome::Merged(theirs[end..].to_vec()),
            ),
        ];
        regions.extend(parts.into_iter().filter(|(part, _)| !part.is_empty()).map(
            |(part, outcome)| {
                let [base, ours, theirs] = starts.map(|start| start + part.start..start + part.end);
                Region {
                    base,
                    ours,
                    theirs,
                    outcome,
                }
            },
        ));
    }
    regions
}

fn is_line_for_line(cluster: &[SideEdit]) -> bool {
    cluster.iter().all(|edit| edit.old.len() == edit.new.len())
}

/// Splits the sorted edits into groups that cannot be applied independently.
fn clusters<'e, 'a>(edits: &'e [SideEdit<'a>], base: &[&'a [u8]]) -> Vec<&'e [SideEdit<'a>]> {
    let mut clusters = Vec::new();
    let (mut first, mut end) = (0, 0);
    for (index, edit) in edits.iter().enumerate() {
        let tied = edit.old.start < end
            || edits[first..index]
                .iter()
                .rev()
                .take(2)
                .any(|above| entangled(above, edit, base));
        if index > first && !tied {
            clusters.push(&edits[first..index]);
            first = index;
        }
        end = end.max(edit.old.end);
    }
    clusters.extend((first < edits.len()).then(|| &edits[first..]));
    clusters
}

/// Whether two edits that share no line could still be one change, which must not be made twice.
fn entangled<'a>(above: &SideEdit<'a>, below: &SideEdit<'a>, base: &[&'a [u8]]) -> bool {
    if above.is_ours == below.is_ours || above.old.end > below.old.start {
        return false;
    }
    if above.old.end == below.old.start {
        let repeats = |inserted: &SideEdit, other: &SideEdit| {
            inserted.old.is_empty()
                && inserted
                    .new
                    .iter()
                    .any(|line| is_significant(line) && other.new.contains(line))
        };
        if above.old.is_empty() && below.old.is_empty()
            || repeats(above, below)
            || repeats(below, above)
        {
            return true;
        }
        if uproots(above, below, base) {
            return true;
        }
    }
    // In repetitive text, two diffs can draw the same change at different places.
    let span = above.old.start..below.old.end;
    (above.old.len(), above.new.len()) == (below.old.len(), below.new.len())
        && edit::apply(base, span.clone(), [&above.edit]) == edit::apply(base, span, [&below.edit])
}

/// Whether `above` takes away the indented block that its neighbour `below` changes. Merged, that
/// change would land in whichever block came to stand there.
fn uproots(above: &SideEdit, below: &SideEdit, base: &[&[u8]]) -> bool {
    /// With this many lines gone, a new opening line is more likely another block's than the old one reworded.
    const REWRITE: usize = 3;
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let mut changed = base[below.old.clone()].iter().chain(&below.new);
    let Some(depth) = changed
        .find(|line| is_significant(line))
        .map(|line| indent(line))
    else {
        return false;
    };
    let opens = |lines: &[&[u8]]| {
        lines
            .iter()
            .any(|line| is_significant(line) && indent(line) < depth)
    };
    let removed = &base[above.old.clone()];
    opens(removed)
        && (!opens(&above.new)
            || removed.iter().filter(|line| is_significant(line)).count() >= REWRITE)
}

fn resolve<'a>(
    cluster: &[SideEdit],
    base: &[&'a [u8]],
    ours: &[&'a [u8]],
    theirs: &[&'a [u8]],
) -> Option<Vec<&'a [u8]>> {
    if ours == base || ours == theirs {
        return Some(theirs.to_vec());
    }
    if theirs == base {
        return Some(ours.to_vec());
    }
    // One side made the other's change and changed neighbouring lines as well.
    if let [above, below] = cluster {
        for (part, whole) in [(above, below), (below, above)] {
            let at_start = part.old.start == whole.old.start && whole.new.starts_with(&part.new);
            let at_end = part.old.end == whole.old.end && whole.new.ends_with(&part.new);
            if part.old.len() < whole.old.len() && !part.new.is_empty() && (at_start || at_end) {
                return Some(if whole.is_ours { ours } else { theirs }.to_vec());
            }
        }
    }
    if !is_line_for_line(cluster) {
        return None;
    }
    (0..base.len())
        .map(|at| pick(base[at], ours[at], theirs[at]))
        .collect()
}
