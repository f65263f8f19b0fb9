//! The first stage of a merge: combines two diffs line by line, without knowing the language.

use super::{Region, RegionOutcome, pick};
use crate::core::conflict::Cause;
use crate::core::diff::Change;
use crate::core::edit::{self, Edit};
use crate::core::text::is_significant;

/// One side's lines, and its diff from the base.
pub struct Diffed<'s, 'a> {
    pub lines: &'s [&'a [u8]],
    pub changes: &'s [Change],
}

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

/// Returns the regions that either side changed, from top to bottom, each merged or in conflict.
pub fn regions<'a>(
    base_lines: &[&'a [u8]],
    ours: Diffed<'_, 'a>,
    theirs: Diffed<'_, 'a>,
) -> Vec<Region<'a>> {
    let mut edits = Vec::new();
    for (is_ours, Diffed { lines, changes }) in [(true, ours), (false, theirs)] {
        edits.extend(changes.iter().map(|change| SideEdit {
            is_ours,
            edit: Edit {
                old: change.old.clone(),
                new: lines[change.new.clone()].to_vec(),
            },
        }));
    }
    edits.sort_by_key(|edit| (edit.old.start, edit.old.end));

    let mut regions = Vec::new();
    // Where the previous region ended in the base, in our text and in theirs.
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
        let merged = merge_cluster(cluster, base, &ours, &theirs);
        if merged.is_none() && is_line_for_line(cluster) {
            regions.extend(narrowed_conflict(starts, [base, &ours, &theirs]));
        } else {
            regions.push(Region {
                base: span,
                ours: starts[1]..ends[1],
                theirs: starts[2]..ends[2],
                outcome: merged.map_or(
                    RegionOutcome::Conflict(Cause::SameLines),
                    RegionOutcome::Merged,
                ),
            });
        }
    }
    regions
}

/// Splits a conflict between three equally long versions, so that the lines at either end that only
/// they changed merge. `starts` has the first line of each version. Here only `b` conflicts:
///
/// ```text
/// base  | ours  | theirs
/// a = 1 | a = 1 | a = 3
/// b = 1 | b = 2 | b = 3
/// ```
fn narrowed_conflict<'a>(
    starts: [usize; 3],
    [base, ours, theirs]: [&[&'a [u8]]; 3],
) -> impl Iterator<Item = Region<'a>> + use<'a> {
    let we_changed = |&at: &usize| ours[at] != base[at];
    let first = (0..base.len()).find(we_changed).unwrap_or(0);
    let end = (0..base.len())
        .rfind(we_changed)
        .map_or(base.len(), |last| last + 1);
    let parts = [
        (0..first, RegionOutcome::Merged(theirs[..first].to_vec())),
        (first..end, RegionOutcome::Conflict(Cause::SameLines)),
        (
            end..base.len(),
            RegionOutcome::Merged(theirs[end..].to_vec()),
        ),
    ];
    let parts = parts.into_iter().filter(|(part, _)| !part.is_empty());
    parts.map(move |(part, outcome)| {
        let [base, ours, theirs] = starts.map(|start| start + part.start..start + part.end);
        Region {
            base,
            ours,
            theirs,
            outcome,
        }
    })
}

/// Whether every edit replaces its lines with the same number of lines.
fn is_line_for_line(cluster: &[SideEdit]) -> bool {
    cluster.iter().all(|edit| edit.old.len() == edit.new.len())
}

/// Splits the sorted edits into groups that can be merged independently. The edits in a group
/// overlap or [depend on each other](are_dependent), as the two sides' insertions at one position
/// do. Edits that are merely on adjacent lines go into separate groups.
fn clusters<'e, 'a>(edits: &'e [SideEdit<'a>], base: &[&'a [u8]]) -> Vec<&'e [SideEdit<'a>]> {
    let mut clusters = Vec::new();
    let (mut first, mut end) = (0, 0);
    for (index, edit) in edits.iter().enumerate() {
        let is_dependent = edit.old.start < end
            || edits[first..index]
                .iter()
                .rev()
                .take(2)
                .any(|above| are_dependent(above, edit, base));
        if index > first && !is_dependent {
            clusters.push(&edits[first..index]);
            first = index;
        }
        end = end.max(edit.old.end);
    }
    clusters.extend((first < edits.len()).then(|| &edits[first..]));
    clusters
}

/// Whether two edits that share no line of the base still cannot be applied independently.
fn are_dependent<'a>(above: &SideEdit<'a>, below: &SideEdit<'a>, base: &[&'a [u8]]) -> bool {
    if above.is_ours == below.is_ours || above.old.end > below.old.start {
        return false;
    }
    let are_adjacent = above.old.end == below.old.start;
    // Nothing says in which order two insertions at one position belong.
    let both_insert = above.old.is_empty() && below.old.is_empty();
    are_adjacent
        && (both_insert
            || inserts_a_line_of(above, below)
            || inserts_a_line_of(below, above)
            || removes_enclosing_block(above, below, base))
        || have_the_same_effect(above, below, base)
}

/// Whether `insertion` only inserts, and one of its lines is also among the new lines of `other`.
/// Applying both would duplicate `lock()`:
///
/// ```text
/// base   | ours   | theirs | merged
/// run(1) | lock() | lock() | lock()
///        | run(1) | run(2) | run(2)
/// ```
fn inserts_a_line_of(insertion: &SideEdit, other: &SideEdit) -> bool {
    let is_repeated = |line: &&[u8]| is_significant(line) && other.new.contains(line);
    insertion.old.is_empty() && insertion.new.iter().any(is_repeated)
}

/// Whether the two edits give the same text. In repetitive text, two diffs can put one change at
/// different positions: here one may delete the first `step()` and the other the second.
///
/// ```text
/// base   | ours   | theirs | merged
/// step() | step() | step() | step()
/// step() |        |        |
/// ```
fn have_the_same_effect<'a>(above: &SideEdit<'a>, below: &SideEdit<'a>, base: &[&'a [u8]]) -> bool {
    let span = above.old.start..below.old.end;
    (above.old.len(), above.new.len()) == (below.old.len(), below.new.len())
        && edit::apply(base, span.clone(), [&above.edit]) == edit::apply(base, span, [&below.edit])
}

/// Whether `above` removes the line that opens the indented block in which `below` changes
/// something. Applying both would put `b()` into whichever block precedes it:
///
/// ```text
/// base      | ours      | theirs
/// if ready: | if ready: | end()
///   a()     |   a()     |
/// end()     |   b()     |
///           | end()     |
/// ```
fn removes_enclosing_block(above: &SideEdit, below: &SideEdit, base: &[&[u8]]) -> bool {
    /// If this many lines were removed, a new opening line probably starts another block, and is
    /// not the old one edited.
    const REWRITTEN_LINES: usize = 3;
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let mut changed = base[below.old.clone()].iter().chain(&below.new);
    let Some(depth) = changed
        .find(|line| is_significant(line))
        .map(|line| indent(line))
    else {
        return false;
    };
    let opens_block = |lines: &[&[u8]]| {
        lines
            .iter()
            .any(|line| is_significant(line) && indent(line) < depth)
    };
    let removed = &base[above.old.clone()];
    opens_block(removed)
        && (!opens_block(&above.new)
            || removed.iter().filter(|line| is_significant(line)).count() >= REWRITTEN_LINES)
}

/// Merges the three versions of the lines that a cluster covers, or returns `None` for a conflict.
fn merge_cluster<'a>(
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
    if let [above, below] = cluster {
        for (part, whole) in [(above, below), (below, above)] {
            if is_part_of(part, whole) {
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

/// Whether `whole` makes the edit `part` at its start or its end, and changes adjacent lines as
/// well.
///
/// ```text
/// base | ours | theirs | merged
/// a(1) | a(2) | a(2)   | a(2)
/// b(1) | b(1) | b(3)   | b(3)
///      |      | c()    | c()
/// ```
fn is_part_of(part: &SideEdit, whole: &SideEdit) -> bool {
    let at_start = part.old.start == whole.old.start && whole.new.starts_with(&part.new);
    let at_end = part.old.end == whole.old.end && whole.new.ends_with(&part.new);
    part.old.len() < whole.old.len() && !part.new.is_empty() && (at_start || at_end)
}
