//! Makes each new hunk match only one place in its file, by giving it more context or a heading.
//!
//! A *twin* is another place where the hunk's old lines stand.
//!
//! ```text
//! fn load() {      fn save() {      the context grows until it reaches `fn load() {`;
//!     lock();          lock();      if that is too far, the heading names `fn load()`
//!     run();           run();
//! ```

use std::cell::OnceCell;
use std::ops::Range;

use super::draw::{Drawing, Frame};
use super::naming::Naming;
use super::{Hunk, LineIndex};
use crate::core::code::Syntax;
use crate::core::diff::Change;

const MOST_CONTEXT: usize = 10;
/// In a text that repeats itself more often than this, context cannot help.
const MOST_TWINS: usize = 512;

impl<'a> Drawing<'a> {
    /// Fills `frames` with lines, widening those that have twins. Hunks that then touch are joined.
    pub(super) fn pinned(
        &self,
        frames: Vec<Frame<'a>>,
        runs: &[Change],
        context: usize,
        syntax: &'static Syntax,
    ) -> Vec<Hunk> {
        let body = OnceCell::new();
        let naming = Naming::new(syntax, self.old, &body);
        let mut pending: Vec<Frame> = frames.into_iter().rev().collect();
        for frame in &mut pending {
            frame.intact = frame
                .intact
                .filter(|hunk| naming.declarations.allow(hunk, frame.old.start));
        }
        let new = pending.iter().filter(|frame| frame.intact.is_none());
        let index = LineIndex::restricted_to(
            self.old,
            new.flat_map(|frame| &self.old[frame.old.clone()]).copied(),
        );
        // Each finished frame, with the range of old lines that it was widened to, and its heading.
        let mut done: Vec<(Frame, Range<usize>, Vec<u8>)> = Vec::new();
        while let Some(frame) = pending.pop() {
            let twins = if frame.intact.is_some() {
                Vec::new()
            } else {
                self.twins(&index, &frame.old)
            };
            if twins.is_empty()
                && done.last().is_none_or(|(above, drawn, _)| {
                    drawn.end < frame.old.start || *drawn == above.old
                })
            {
                done.push((frame.clone(), frame.old, Vec::new()));
                continue;
            }
            // A hunk may not grow into one that was not edited, nor at all in a fork without context.
            let room_above = done
                .last()
                .filter(|(above, ..)| above.intact.is_some())
                .map(|(above, ..)| frame.old.start.saturating_sub(above.old.end));
            let room_below = pending
                .last()
                .filter(|below| below.intact.is_some())
                .map(|below| below.old.start.saturating_sub(frame.old.end));
            let most = if context == 0 {
                0
            } else {
                MOST_CONTEXT.saturating_sub(context)
            };
            let room = room_above
                .into_iter()
                .chain(room_below)
                .fold(most, usize::min);
            let (growth, heading) = match self.growth(&frame.old, &twins, room) {
                Some(growth) => (growth, Vec::new()),
                None => self.with_heading(&naming, &frame, runs, &twins, room),
            };
            let drawn =
                frame.old.start.saturating_sub(growth)..self.old.len().min(frame.old.end + growth);
            let may_join = |other: &Frame| other.intact.is_none() && frame.intact.is_none();
            if let Some((above, ..)) = done
                .pop_if(|(above, above_drawn, _)| may_join(above) && above_drawn.end >= drawn.start)
            {
                pending.push(above.joined(&frame));
            } else if let Some(below) =
                pending.pop_if(|below| may_join(below) && drawn.end >= below.old.start)
            {
                pending.push(frame.joined(&below));
            } else {
                done.push((frame, drawn, heading));
            }
        }
        let hunks = done.into_iter().map(|(frame, old, heading)| {
            let at = old.start;
            let hunk = self.fill(
                &Frame {
                    old,
                    ..frame.clone()
                },
                &runs[frame.runs],
            );
            if frame.intact.is_some() {
                return hunk;
            }
            // A fork that wants no context wants no line of the game quoted.
            let heading = if heading.is_empty() && context > 0 {
                naming.usual_heading(&hunk, at)
            } else {
                heading
            };
            Hunk { heading, ..hunk }
        });
        hunks.collect()
    }

    /// The other places at which these lines stand.
    fn twins(&self, index: &LineIndex, lines: &Range<usize>) -> Vec<usize> {
        index
            .find(&self.old[lines.clone()])
            .filter(|&start| start != lines.start)
            .take(MOST_TWINS)
            .collect()
    }

    /// How many more lines on each side tell `lines` from all of `twins`, if `room` is enough.
    fn growth(&self, lines: &Range<usize>, twins: &[usize], room: usize) -> Option<usize> {
        let needed = |&twin: &usize| {
            (1..=room).find(|&more| {
                let above = |start: usize| start.checked_sub(more).map(|line| self.old[line]);
                let below = |start: usize| self.old.get(start + lines.len() + more - 1).copied();
                above(lines.start).is_some_and(|own| Some(own) != above(twin))
                    || below(lines.start).is_some_and(|own| Some(own) != below(twin))
            })
        };
        twins
            .iter()
            .map(needed)
            .try_fold(0, |most, needed| Some(needed?.max(most)))
    }

    /// Returns the extra context for the twins that are left, and the shortest heading that rules
    /// out the most twins.
    fn with_heading(
        &self,
        naming: &Naming,
        frame: &Frame,
        runs: &[Change],
        twins: &[usize],
        room: usize,
    ) -> (usize, Vec<u8>) {
        let hunk = self.fill(frame, &runs[frame.runs.clone()]);
        let tried = naming
            .headings(&hunk, frame.old.start)
            .into_iter()
            .map(|heading| {
                let left: Vec<usize> = twins
                    .iter()
                    .copied()
                    .filter(|&twin| {
                        naming
                            .declarations
                            .holds(&heading, twin + hunk.leading_context())
                    })
                    .collect();
                (left, heading)
            });
        match tried.min_by_key(|(left, _)| left.len()) {
            Some((left, heading)) if left.len() < twins.len() => {
                (self.growth(&frame.old, &left, room).unwrap_or(0), heading)
            }
            _ => (0, Vec::new()),
        }
    }
}
