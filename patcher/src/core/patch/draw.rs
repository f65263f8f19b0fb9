//! Draws the hunks of a patch that is being changed, so that what was not edited looks as it did.
//!
//! One change can be drawn in many ways, and each diff program has its own. Drawing a whole patch
//! anew would show a reviewer changes that nobody made.

use crate::core::code::Syntax;
use std::collections::VecDeque;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::LineIndex;
use super::{DiffStyle, Hunk, Patch, Sign};
use crate::core::diff::{self, Change};
use crate::core::edit::runs_made_by;
use crate::core::text::{self, is_significant};

/// The lines that a run removes, and those that it adds.
type RunText<'a> = (Vec<&'a [u8]>, Vec<&'a [u8]>);

/// Some tools mix the `-` and `+` lines of a run. For each removed line, how many added ones stand above it.
type Order = Vec<usize>;

/// Two texts, and the patches whose way of drawing the difference is to be kept.
pub struct Drawing<'a> {
    pub(super) old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
    /// The runs that those patches have.
    known_runs: HashMap<RunText<'a>, Order>,
    /// For the lines that one of those runs removes, the lines that it adds.
    known_replacements: HashMap<Vec<&'a [u8]>, Vec<&'a [u8]>>,
    /// The significant lines that they add.
    known_lines: HashSet<&'a [u8]>,
    /// Their hunks in order, by the first run of each.
    known_hunks: HashMap<RunText<'a>, VecDeque<&'a Hunk>>,
}

/// A hunk that is not yet filled with lines.
#[derive(Clone)]
pub(super) struct Frame<'a> {
    /// The old lines that it covers, context included.
    pub old: Range<usize>,
    pub runs: Range<usize>,
    /// The hunk that it was, if nothing in it has changed.
    pub intact: Option<&'a Hunk>,
}

fn runs_of(hunk: &Hunk) -> Vec<(RunText<'_>, Order)> {
    let lines: Vec<_> = hunk.lines().collect();
    let runs = lines
        .split(|line| line.sign == Sign::Context)
        .filter(|run| !run.is_empty());
    runs.map(|run| {
        let side = |sign| {
            run.iter()
                .filter(|line| line.sign == sign)
                .map(|line| line.text)
                .collect()
        };
        let removed_at = (0..run.len()).filter(|&at| run[at].sign == Sign::Removed);
        (
            (side(Sign::Removed), side(Sign::Added)),
            removed_at.enumerate().map(|(nth, at)| at - nth).collect(),
        )
    })
    .collect()
}

fn ends_bare(lines: &[&[u8]]) -> bool {
    lines.last().is_some_and(|line| !line.ends_with(b"\n"))
}

impl<'a> Drawing<'a> {
    pub fn new(old: &'a [&'a [u8]], new: &'a [&'a [u8]], models: &[&'a Patch]) -> Self {
        let mut drawing = Self {
            old,
            new,
            known_runs: HashMap::default(),
            known_replacements: HashMap::default(),
            known_lines: HashSet::default(),
            known_hunks: HashMap::default(),
        };
        for hunk in models.iter().flat_map(|patch| &patch.hunks) {
            let runs = runs_of(hunk);
            if let Some((first, _)) = runs.first() {
                drawing
                    .known_hunks
                    .entry(first.clone())
                    .or_default()
                    .push_back(hunk);
            }
            for ((removed, added), order) in runs {
                drawing
                    .known_lines
                    .extend(added.iter().filter(|line| is_significant(line)));
                drawing
                    .known_replacements
                    .insert(removed.clone(), added.clone());
                drawing.known_runs.insert((removed, added), order);
            }
        }
        drawing
    }

    /// `aligned` turns the old text into the new, with each of the models' runs where it belongs now.
    /// Those stay as they are, and what lies between them is diffed.
    /// With the `syntax` of a whole file, each new hunk is made to fit no other place in it.
    pub fn hunks(
        self,
        aligned: &[Change],
        style: DiffStyle,
        syntax: Option<&'static Syntax>,
    ) -> Vec<Hunk> {
        let kept = self.runs_to_keep(aligned, |run| self.known_order(run).is_some());
        let mut runs = self.around(&kept);
        if !kept.is_empty() {
            runs = self.without_detours(runs);
        }
        self.hunks_of(&runs, style, syntax)
    }

    /// All runs between the two texts, with as many of `aligned` as can stay.
    pub fn completed(&self, aligned: &[Change]) -> Vec<Change> {
        self.around(&self.runs_to_keep(aligned, |_| true))
    }

    /// The hunks that make exactly these runs.
    pub fn hunks_of(
        mut self,
        runs: &[Change],
        style: DiffStyle,
        syntax: Option<&'static Syntax>,
    ) -> Vec<Hunk> {
        let frames = self.frames(runs, usize::from(style.context));
        match syntax {
            Some(syntax) => self.pinned(frames, runs, usize::from(style.context), syntax),
            None => frames
                .iter()
                .map(|frame| self.fill(frame, &runs[frame.runs.clone()]))
                .collect(),
        }
    }

    /// Finds the runs of `models` in the two texts, for [`Drawing::hunks`] when there is no weave. A hunk
    /// counts if its old and new lines each stand exactly once, at places that a diff pairs up too.
    pub fn locate(old: &[&[u8]], new: &[&[u8]], models: &[&Patch]) -> Vec<Change> {
        if models.is_empty() {
            return Vec::new();
        }
        let (in_old, in_new, diffed) = (
            LineIndex::new(old),
            LineIndex::new(new),
            diff::between(old, new),
        );
        // Whether the diff has come as far in the new text as `at` says, when it reaches that old line.
        let agrees = |at: (usize, usize)| {
            let above = diffed[..diffed.partition_point(|run| run.old.end <= at.0)].last();
            let near = diffed[diffed.partition_point(|run| run.old.end < at.0)..].first();
            above.map_or(at.0, |run| at.0 - run.old.end + run.new.end) == at.1
                || near.is_some_and(|run| {
                    run.old.start <= at.0 && (run.new.start..=run.new.end).contains(&at.1)
                })
        };
        let mut found: Vec<(Change, Vec<Change>)> = Vec::new();
        for hunk in models.iter().flat_map(|patch| &patch.hunks) {
            let old_side: Vec<_> = hunk.old_lines().map(|line| line.text).collect();
            let new_side: Vec<_> = hunk.new_lines().map(|line| line.text).collect();
            let [olds, news] = [in_old.find(&old_side), in_new.find(&new_side)]
                .map(|starts| starts.take(2).collect::<Vec<_>>());
            let (&[old_start], &[new_start]) = (&olds[..], &news[..]) else {
                continue;
            };
            let whole = Change {
                old: 0..old_side.len(),
                new: 0..new_side.len(),
            }
            .shifted(old_start, new_start);
            if agrees((whole.old.start, whole.new.start)) && agrees((whole.old.end, whole.new.end))
            {
                let runs = runs_made_by(&hunk.edits(0))
                    .into_iter()
                    .map(|run| run.shifted(old_start, new_start));
                found.push((whole, runs.collect()));
            }
        }
        found.sort_by_key(|(whole, _)| whole.old.start);
        found.dedup_by(|(below, _), (above, _)| {
            below.old.start < above.old.end || below.new.start < above.new.end
        });
        diff::fused(found.into_iter().flat_map(|(_, runs)| runs).collect())
    }

    fn text_of(&self, run: &Change) -> RunText<'a> {
        (
            self.old[run.old.clone()].to_vec(),
            self.new[run.new.clone()].to_vec(),
        )
    }

    fn diff(&self, old: Range<usize>, new: Range<usize>) -> Vec<Change> {
        if self.old[old.clone()] == self.new[new.clone()] {
            return Vec::new();
        }
        let runs = diff::between(&self.old[old.clone()], &self.new[new.clone()]);
        runs.into_iter()
            .map(|run| run.shifted(old.start, new.start))
            .collect()
    }

    /// The order of a run that the models have, if with other added lines. `None` for any other run.
    fn known_order(&self, run: &Change) -> Option<Order> {
        if self.known_runs.is_empty() {
            return None;
        }
        let text @ (removed, added) = &self.text_of(run);
        if let Some(order) = self.known_runs.get(text) {
            return Some(order.clone());
        }
        if removed.is_empty() {
            return added
                .iter()
                .any(|line| self.known_lines.contains(line))
                .then(Vec::new);
        }
        let was_added = self.known_replacements.get(removed)?;
        let (edits, removed_lines): (_, HashSet<_>) =
            (diff::between(was_added, added), removed.iter().collect());
        if edits
            .iter()
            .flat_map(|edit| &added[edit.new.clone()])
            .any(|line| removed_lines.contains(line))
        {
            // A line was put back, and is a change no longer.
            return None;
        }
        let moved =
            |&at: &usize| match edits[..edits.partition_point(|edit| edit.old.start < at)].last() {
                Some(edit) => edit.new.end + at.saturating_sub(edit.old.end),
                None => at,
            };
        Some(
            self.known_runs[&(removed.clone(), was_added.clone())]
                .iter()
                .map(moved)
                .collect(),
        )
    }

    fn runs_to_keep(&self, aligned: &[Change], is_wanted: impl Fn(&Change) -> bool) -> Vec<Change> {
        // The line above a run differs when it has gained or lost its newline.
        let follows_a_kept_line =
            |run: &Change| self.old[..run.old.start].last() == self.new[..run.new.start].last();
        let known = aligned
            .iter()
            .filter(|run| follows_a_kept_line(run) && is_wanted(run));
        known.cloned().collect()
    }

    /// `runs`, except where a fresh diff has less to read and the user has edited anyway.
    ///
    /// A run that is kept can force a detour on a new one. If the patch inserted `b` below `a`, and the text is
    /// now `b`, `a`, `c`, keeping that insertion may mean removing `a` and adding it again.
    fn without_detours(&self, runs: Vec<Change>) -> Vec<Change> {
        let is_untouched = |run: &Change| self.known_runs.contains_key(&self.text_of(run));
        if runs.iter().all(is_untouched) || runs.iter().all(|run| run.old.is_empty()) {
            return runs;
        }
        let fresh = self.diff(0..self.old.len(), 0..self.new.len());
        let stretches = diff::side_by_side(&runs, &fresh).into_iter();
        let chosen = stretches.flat_map(|[own, fresh]| {
            // Another tool's choice of blank lines and braces stands in a change that it drew.
            let is_familiar = own.iter().all(|run| self.known_order(run).is_some());
            let removed = |runs: &[Change]| {
                let lines = runs.iter().flat_map(|run| &self.old[run.old.clone()]);
                lines
                    .filter(|line| !is_familiar || is_significant(line))
                    .count()
            };
            if removed(fresh) < removed(own) && !own.iter().all(is_untouched) {
                fresh
            } else {
                own
            }
        });
        chosen.cloned().collect()
    }

    /// All runs, given some. The line on either side of those stays unchanged, so that none grows.
    fn around(&self, kept: &[Change]) -> Vec<Change> {
        let (mut runs, mut from) = (Vec::new(), (0, 0));
        for run in kept {
            // Its first line may be the one that was spared below the last run.
            if run.old.start < from.0 || run.new.start < from.1 {
                from = (from.0 - 1, from.1 - 1);
            }
            let spare = usize::from(run.old.start > from.0 && run.new.start > from.1);
            runs.extend(self.diff(from.0..run.old.start - spare, from.1..run.new.start - spare));
            runs.push(run.clone());
            let spare = usize::from(
                self.old
                    .get(run.old.end)
                    .is_some_and(|line| self.new.get(run.new.end) == Some(line)),
            );
            from = (run.old.end + spare, run.new.end + spare);
        }
        runs.extend(self.diff(from.0..self.old.len(), from.1..self.new.len()));
        diff::fused(runs)
    }

    fn frames(&mut self, runs: &[Change], context: usize) -> Vec<Frame<'a>> {
        let mut frames: Vec<Frame> = Vec::new();
        let mut next = 0;
        while let Some(run) = runs.get(next) {
            let mut frame = self.intact_frame(runs, next).unwrap_or_else(|| Frame {
                old: run.old.start.saturating_sub(context)
                    ..self.old.len().min(run.old.end + context),
                runs: next..next + 1,
                intact: None,
            });
            next = frame.runs.end;
            while let Some(above) = frames.pop_if(|above| above.must_join(&frame)) {
                frame = above.joined(&frame);
            }
            frames.push(frame);
        }
        frames
    }

    /// The known hunk that makes exactly the runs from `first` on, with context that still holds.
    fn intact_frame(&mut self, runs: &[Change], first: usize) -> Option<Frame<'a>> {
        /// Of many hunks that start alike, only the next few can be the one.
        const CANDIDATES: usize = 64;
        if self.known_hunks.is_empty() {
            return None;
        }
        let (text, old, new) = (self.text_of(&runs[first]), self.old, self.new);
        let candidates = self.known_hunks.get_mut(&text)?;
        let (index, frame) =
            candidates
                .iter()
                .take(CANDIDATES)
                .enumerate()
                .find_map(|(index, &hunk)| {
                    let leading = hunk.leading_context();
                    let start = runs[first].old.start.checked_sub(leading)?;
                    let (edits, end) = (hunk.edits(start), start + hunk.old_lines().count());
                    let own_runs = runs.get(first..first + edits.len())?;
                    let is_intact = hunk
                        .old_lines()
                        .map(|line| line.text)
                        .eq(old.get(start..end)?.iter().copied())
                        && edits.iter().zip(own_runs).all(|(edit, run)| {
                            edit.old == run.old && edit.new == new[run.new.clone()]
                        });
                    is_intact.then(|| {
                        (
                            index,
                            Frame {
                                old: start..end,
                                runs: first..first + edits.len(),
                                intact: Some(hunk),
                            },
                        )
                    })
                })?;
        candidates.remove(index);
        Some(frame)
    }

    pub(super) fn fill(&self, frame: &Frame, runs: &[Change]) -> Hunk {
        if let Some(hunk) = frame.intact {
            return Hunk {
                old_start: frame.old.start,
                ..hunk.clone()
            };
        }
        let mut at = frame.old.start;
        let mut hunk = Hunk::with_room(
            at,
            0,
            frame.old.len() + runs.iter().map(|run| run.new.len()).sum::<usize>(),
        );
        for run in runs {
            hunk.push_all(Sign::Context, &self.old[at..run.old.start]);
            let (order, added, mut written) = (
                self.known_order(run).unwrap_or_default(),
                &self.new[run.new.clone()],
                0,
            );
            for (nth, line) in self.old[run.old.clone()].iter().enumerate() {
                // Nothing can follow an added line that lacks its newline.
                let above = order.get(nth).map_or(0, |&above| {
                    above.min(added.len() - usize::from(ends_bare(added)))
                });
                hunk.push_all(Sign::Added, &added[written..above.max(written)]);
                written = above.max(written);
                hunk.push(Sign::Removed, line, 0);
            }
            hunk.push_all(Sign::Added, &added[written..]);
            at = run.old.end;
        }
        hunk.push_all(Sign::Context, &self.old[at..frame.old.end]);
        hunk
    }
}

impl Frame<'_> {
    pub fn joined(&self, below: &Self) -> Self {
        Self {
            old: self.old.start.min(below.old.start)..self.old.end.max(below.old.end),
            runs: self.runs.start..below.runs.end,
            intact: None,
        }
    }

    /// `git apply` refuses hunks that share a line. Two new ones that touch are one, as in any diff.
    fn must_join(&self, below: &Self) -> bool {
        match (self.intact, below.intact) {
            (None, None) => self.old.end >= below.old.start,
            (Some(above), Some(other)) if above.old_start + self.old.len() > other.old_start => {
                false
            }
            _ => self.old.end > below.old.start,
        }
    }
}

impl DiffStyle {
    /// The hunks that turn one normalised text into another.
    pub fn hunks(self, old: &[u8], new: &[u8]) -> Vec<Hunk> {
        let (old, new) = (text::lines(old), text::lines(new));
        Drawing::new(&old, &new, &[]).hunks(&[], self, None)
    }
}
