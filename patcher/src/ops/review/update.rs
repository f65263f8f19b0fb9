//! Finds where upstream's update of the baseline overlaps a layer's changes to a file.
//!
//! A layer's *base* is the file as the layers below leave it, and a *run* is a stretch of adjacent
//! lines that the layer changes. Each overlap has three diffs:
//!
//! ```text
//! upstream   old base -> new base          -dig(1);   +dig(1, deep);
//! before     old base -> with the layer    -dig(1);   +dig(2);
//! after      new base -> with the layer    -dig(1, deep);   +dig(2, deep);
//! ```
//!
//! A change of the layer's that was lost counts as an overlap too, however far it is from upstream's
//! changes. To compare positions, all runs are mapped to lines of the new base.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;

use super::changes::{DiffHunk, Overlap, OverlapOutcome};
use super::full_diff::{self, CONTEXT, DiffRow, EXTRA_CONTEXT, FullDiff, QuotedText};
use super::hunks::Reasons;
use super::losses::{Code, LayerRuns, Losses, OverlapLines, trimmed};
use super::side::FileVersion;
use crate::core::diff::{self, Change};
use crate::core::patch::Sign;
use crate::core::text;
use crate::core::weave::Lines;

pub struct LayerOverlaps {
    pub overlaps: Vec<Overlap>,
    /// Outside the overlaps, the layer's change is the same on both sides.
    pub show_all_changes: bool,
}

/// What one layer does to one version of a file.
struct LayerEffect<'a> {
    /// The text without the layer.
    base: Vec<u8>,
    /// The text with the layer.
    body: Vec<u8>,
    runs: Vec<Change>,
    /// The file with the layer and its base applied.
    version: FileVersion<'a>,
}

impl<'a> LayerEffect<'a> {
    /// A layer that this side lacks has no runs. Returns `None` for a binary file.
    fn of(version: &FileVersion<'a>, layer: &str) -> Option<Self> {
        let (stack, text) = (&version.side.woven.rules().stack, version.weave.text()?);
        let [base, shown] = match stack.find(layer) {
            Some(layer) => [stack[layer].base.clone(), stack.through(layer)],
            None => [version.shown.clone(), version.shown.clone()],
        };
        let (below, above) = (text.view(&base), text.view(&shown));
        Some(Self {
            base: text.body(&below),
            body: text.body(&above),
            runs: Lines::changes(&below, &above),
            version: FileVersion {
                shown,
                ..version.clone()
            },
        })
    }
}

/// Returns the overlaps in two versions of a baseline's text file, for each layer that has any.
/// `extra_context` is passed to [`FullDiff::hunks`].
pub fn by_layer<'a>(
    old: &FileVersion<'a>,
    new: &FileVersion<'a>,
    is_for_page: bool,
    extra_context: usize,
) -> Vec<(&'a str, LayerOverlaps)> {
    let finished = [old.body(), new.body()];
    let names = [old, new].into_iter().flat_map(|version| {
        let layers = version
            .weave
            .layers()
            .into_iter()
            .filter(|&layer| version.shown.contains(layer));
        layers.map(|layer| version.side.name_of(layer))
    });
    let found = names
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(|layer| {
            let effects = [LayerEffect::of(old, layer)?, LayerEffect::of(new, layer)?];
            Some((
                layer,
                find_overlaps(&effects, &finished, is_for_page, extra_context),
            ))
        });
    found
        .filter(|(_, found)| !found.overlaps.is_empty())
        .collect()
}

/// Finds one layer's overlaps. `finished` is the old and the new file with all layers applied.
fn find_overlaps(
    [before, after]: &[LayerEffect; 2],
    finished: &[Vec<u8>; 2],
    is_for_page: bool,
    extra_context: usize,
) -> LayerOverlaps {
    let quote = |body| QuotedText::new(after.version.path(), body, is_for_page);
    let [old_base, old_body, new_base, new_body] =
        [&before.base, &before.body, &after.base, &after.body].map(|body| quote(body));
    let upstream = diff::changes(&before.base, &after.base);
    let diffs = [
        IndexedDiff::new(&old_base, &new_base, &upstream),
        IndexedDiff::new(&old_base, &old_body, &before.runs),
        IndexedDiff::new(&new_base, &new_body, &after.runs),
    ];
    let reasons = [before, after].map(|effect| Reasons::of(&effect.version));

    let finished_lines = trimmed(text::lines(&finished[1]).into_iter());
    let mut found = LayerOverlaps {
        overlaps: Vec::new(),
        show_all_changes: true,
    };
    let code = LazyCell::new(|| {
        let texts = [
            [&before.base, &after.base],
            [&before.body, &after.body],
            finished.each_ref(),
        ];
        Code::of(
            after.version.path(),
            texts.map(|pair| pair.map(|text| &text[..])),
        )
    });
    let clusters = clusters(&upstream, &before.runs, &after.runs);
    // Each overlap carries its own copy of its context, so it gets less of it where there are many:
    // 100 lines on each side for 3 overlaps in 1,000 lines, and 20 lines for 300 overlaps.
    let lines_each = new_base.lines.len() / clusters.len().max(1);
    let extra_context = extra_context.min(lines_each.clamp(EXTRA_CONTEXT, 5 * EXTRA_CONTEXT));
    for cluster in join_moved(clusters, &old_body, &new_body) {
        let near = cluster.ranges.iter().flat_map(|range| {
            let first = upstream.partition_point(|change| change.new.end + CONTEXT <= range.start);
            (first..upstream.len()).take_while(|&at| are_near(&upstream[at].new, range))
        });
        let lines = OverlapLines {
            finished: &finished_lines,
            upstream: BTreeSet::from_iter(near)
                .into_iter()
                .map(|at| &upstream[at])
                .collect(),
            before: LayerRuns {
                base: &old_base.lines,
                body: &old_body.lines,
                runs: cluster.before,
            },
            after: LayerRuns {
                base: &new_base.lines,
                body: &new_body.lines,
                runs: cluster.after,
            },
        };
        // `code` is computed on first use, which an unchanged overlap does not need.
        let losses = if lines.is_same() {
            Losses::default()
        } else {
            lines.find_losses(&code, |line| unchanged_in_new_base(&upstream, line))
        };
        let outcome = lines.outcome(&losses);
        if lines.upstream.is_empty() && !outcome.is_loss() {
            found.show_all_changes &= lines.is_same();
            continue;
        }
        let [before, after] = [
            (&diffs[1], &lines.before, &reasons[0]),
            (&diffs[2], &lines.after, &reasons[1]),
        ]
        .map(|(diff, side, reasons)| {
            let mut hunks = diff.hunks(&side.runs, |_| true, extra_context);
            reasons.add_to(&mut hunks);
            hunks
        });
        let upstream = diffs[0].hunks(
            &lines.upstream,
            |row| is_worth_showing(row, &lines),
            extra_context,
        );
        let mut overlap = Overlap {
            outcome,
            upstream,
            before,
            after,
        };
        mark_lost_lines(&mut overlap, &losses);
        found.overlaps.push(overlap);
    }
    found
}

/// Whether to show a row of upstream's change. A long change is cut down to its first lines and to the
/// lines near the layer's own change:
///
/// ```text
/// upstream adds lines 100 to 399, the layer changes line 250: 100 to 119 and 230 to 270 are shown
/// ```
fn is_worth_showing(row: &DiffRow, lines: &OverlapLines) -> bool {
    let is_old = row.sign == Sign::Removed;
    let side = if is_old { &lines.before } else { &lines.after };
    let line = row.new.or(row.old).unwrap_or_default();
    let is_near_the_layer = side
        .runs
        .iter()
        .any(|run| line + EXTRA_CONTEXT >= run.old.start && line < run.old.end + EXTRA_CONTEXT);
    is_near_the_layer
        || lines.upstream.iter().any(|change| {
            let start = if is_old {
                change.old.start
            } else {
                change.new.start
            };
            (start..start + EXTRA_CONTEXT).contains(&line)
        })
}

/// A diff with an index from each change to its rows.
struct IndexedDiff<'s, 'a> {
    diff: FullDiff<'s, 'a>,
    /// Maps a change's old and new start lines to the index of its first row.
    first_rows: HashMap<[usize; 2], usize>,
}

impl<'s, 'a> IndexedDiff<'s, 'a> {
    fn new(old: &'s QuotedText<'a>, new: &'s QuotedText<'a>, changes: &[Change]) -> Self {
        let first_rows = changes.iter().scan(0, |added, change| {
            let above = std::mem::replace(added, *added + change.new.len());
            Some((
                [change.old.start, change.new.start],
                change.old.start + above,
            ))
        });
        Self {
            diff: FullDiff {
                old,
                new,
                rows: full_diff::rows(changes, old.lines.len()),
            },
            first_rows: first_rows.collect(),
        }
    }

    /// Returns the hunks around the rows of `changes` for which `is_wanted` holds.
    fn hunks(
        &self,
        changes: &[&Change],
        is_wanted: impl Fn(&DiffRow) -> bool,
        extra_context: usize,
    ) -> Vec<DiffHunk> {
        let rows = changes.iter().flat_map(|change| {
            (self.first_rows[&[change.old.start, change.new.start]]..)
                .take(change.old.len() + change.new.len())
        });
        let rows = BTreeSet::from_iter(rows.filter(|&at| is_wanted(&self.diff.rows[at])));
        self.diff.hunks(&Vec::from_iter(rows), extra_context)
    }
}

fn mark_lost_lines(overlap: &mut Overlap, losses: &Losses) {
    let diffs = [
        (&mut overlap.upstream, &losses.overridden, &losses.put_back),
        (
            &mut overlap.before,
            &losses.dropped,
            &losses.no_longer_removed,
        ),
    ];
    for (hunks, lost_additions, lost_removals) in diffs {
        for line in hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
            let words = line
                .new
                .and_then(|number| lost_additions.get(&(number - 1)));
            line.lost = words.is_some()
                || line
                    .old
                    .is_some_and(|number| lost_removals.contains(&(number - 1)));
            line.lost_words = words.cloned().unwrap_or_default();
        }
    }
}

/// Runs of one layer that lie close together, before and after the update.
struct Cluster<'r> {
    /// The lines of the new base that the runs cover. A change that moved has two ranges.
    ranges: Vec<Range<usize>>,
    before: Vec<&'r Change>,
    after: Vec<&'r Change>,
}

/// Whether the context of a hunk around one range would reach the other.
fn are_near(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end + CONTEXT && other.start < one.end + CONTEXT
}

/// Maps `lines` of the old base to the new base. An end that lies inside one of upstream's changes
/// moves out to that change's edge.
///
/// ```text
/// upstream replaces 10..12 with 10..15:   2..4 -> 2..4    11..13 -> 10..16    20..21 -> 23..24
/// ```
fn map_to_new_base(upstream: &[Change], lines: &Range<usize>) -> Range<usize> {
    let edge = |at: usize, is_end: bool| {
        let passed = upstream.partition_point(|change| {
            change.old.end < at || change.old.end == at && (is_end || !change.old.is_empty())
        });
        match (
            upstream.get(passed).filter(|change| change.old.start < at),
            passed.checked_sub(1),
        ) {
            (Some(around), _) => {
                if is_end {
                    around.new.end
                } else {
                    around.new.start
                }
            }
            (None, Some(above)) => at - upstream[above].old.end + upstream[above].new.end,
            (None, None) => at,
        }
    };
    edge(lines.start, false)..edge(lines.end, true)
}

/// Returns where a `line` of the old base is in the new base, unless upstream changed it.
fn unchanged_in_new_base(upstream: &[Change], line: usize) -> Option<usize> {
    let next = upstream.partition_point(|change| change.old.end <= line);
    if upstream
        .get(next)
        .is_some_and(|change| change.old.contains(&line))
    {
        return None;
    }
    Some(match next.checked_sub(1) {
        Some(above) => line - upstream[above].old.end + upstream[above].new.end,
        None => line,
    })
}

/// Groups the layer's runs from `before` and `after` the update by where they lie in the new base.
fn clusters<'r>(
    upstream: &[Change],
    before: &'r [Change],
    after: &'r [Change],
) -> Vec<Cluster<'r>> {
    let old_runs = before
        .iter()
        .map(|run| (map_to_new_base(upstream, &run.old), run, false));
    let mut runs: Vec<_> = old_runs
        .chain(after.iter().map(|run| (run.old.clone(), run, true)))
        .collect();
    runs.sort_by_key(|(range, ..)| range.start);
    let mut clusters: Vec<Cluster> = Vec::new();
    for (range, run, is_after) in runs {
        if !clusters
            .last()
            .is_some_and(|last| are_near(&last.ranges[0], &range))
        {
            clusters.push(Cluster {
                ranges: vec![range.clone()],
                before: Vec::new(),
                after: Vec::new(),
            });
        }
        let last = clusters.len() - 1;
        let cluster = &mut clusters[last];
        cluster.ranges[0].end = cluster.ranges[0].end.max(range.end);
        if is_after {
            cluster.after.push(run);
        } else {
            cluster.before.push(run);
        }
    }

    clusters
}

/// Joins a cluster that exists only before the update to one that exists only after it, if both add
/// the same text apart from indentation. Upstream has moved the code, and the change has followed it:
///
/// ```text
/// before   +log();   at line 10, in a function that upstream moves down
/// after    +log();   at line 90
/// ```
fn join_moved<'r>(
    clusters: Vec<Cluster<'r>>,
    old_body: &QuotedText,
    new_body: &QuotedText,
) -> Vec<Cluster<'r>> {
    let added = |runs: &[&Change], body: &QuotedText| -> Vec<u8> {
        runs.iter()
            .flat_map(|run| &body.lines[run.new.clone()])
            .flat_map(|line| line.trim_ascii())
            .copied()
            .collect()
    };
    let (vanished, mut others): (Vec<_>, Vec<_>) = clusters
        .into_iter()
        .partition(|cluster| cluster.after.is_empty());
    let mut new_by_text = HashMap::<_, VecDeque<usize>>::new();
    for (at, other) in others
        .iter()
        .enumerate()
        .filter(|(_, other)| other.before.is_empty())
    {
        new_by_text
            .entry(added(&other.after, new_body))
            .or_default()
            .push_back(at);
    }
    new_by_text.remove(&Vec::new());
    for cluster in vanished {
        let same_text = new_by_text.get_mut(&added(&cluster.before, old_body));
        match same_text
            .and_then(VecDeque::pop_front)
            .map(|at| &mut others[at])
        {
            Some(other) => {
                other.ranges.extend(cluster.ranges);
                other.before = cluster.before;
            }
            None => others.push(cluster),
        }
    }
    others.sort_by_key(|cluster| cluster.ranges[0].start);
    others
}

/// Returns the overlap for a file that a layer deletes or replaces, which discards all of
/// upstream's change to it.
pub fn discarded_with_file(old: &FileVersion, new: &FileVersion, is_for_page: bool) -> Overlap {
    let bodies = [old.body(), new.body()];
    let changes = diff::changes(&bodies[0], &bodies[1]);
    let [old, new] = bodies
        .each_ref()
        .map(|body| QuotedText::new(new.path(), body, is_for_page));
    let diff = FullDiff {
        rows: full_diff::rows(&changes, old.lines.len()),
        old: &old,
        new: &new,
    };
    let changed = (0..diff.rows.len()).filter(|&at| diff.rows[at].sign != Sign::Context);
    Overlap {
        outcome: OverlapOutcome::DiscardsUpstream,
        upstream: diff.hunks(&changed.collect::<Vec<_>>(), 0),
        before: Vec::new(),
        after: Vec::new(),
    }
}

/// Returns the overlap for a layer's lines in a file that upstream deleted. It has no hunks,
/// because those of the file show the lines.
pub fn lost_with_file() -> Overlap {
    Overlap {
        outcome: OverlapOutcome::DropsOwn,
        upstream: Vec::new(),
        before: Vec::new(),
        after: Vec::new(),
    }
}
