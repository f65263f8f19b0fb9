//! Routes the changed lines of one text file.
//!
//! The diff gives *runs* of changed lines. Runs that belong together form a *group*, and a run that
//! concerns several layers is split into *pieces*. Each piece then either reverts some layers'
//! change, or goes to one layer.
//!
//! The `old` side of a run or piece counts lines of the file that the shown layers generate, and
//! the `new` side lines of the edited file.

use std::cell::LazyCell;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::claim::Claim;
use super::revert::{self, RemovedLine, Revert};
use super::{Action, EditSite, Router, pieces};
use crate::core::diff::Change;
use crate::core::family::removal;
use crate::core::markers::{MarkerKind, Markers};
use crate::core::path::TreePath;
use crate::core::stack::LayerId;
use crate::core::text::is_significant;
use crate::core::weave::Splice;

/// An edited text file, and how it differs from the file that the shown layers generate.
pub(super) struct EditedText<'r> {
    pub path: &'r TreePath,
    /// The layer that added the file; `None` for a file of the baseline.
    pub creator: Option<LayerId>,
    /// The layer that gets the changes that have no other owner. It is set if the same edit undid
    /// that layer's deletion or replacement of the file.
    pub file_owner: Option<LayerId>,
    pub lines: &'r [&'r [u8]],
    pub markers: &'r Markers,
    pub runs: &'r [Change],
}

pub(super) struct LineRouter<'r, 'a> {
    router: &'r mut Router<'a>,
    splice: Splice<'r>,
    edited: EditedText<'r>,
    /// The writer of each run's old lines, by their [`move_key`], where one layer wrote them all.
    /// If the same lines are added elsewhere, they were moved, and stay in that layer.
    writers_by_move_key: HashMap<Vec<u8>, LayerId>,
    /// The old lines of each conflict that `layer remove` left, with the layer that holds its
    /// markers.
    removal_conflicts: Vec<(Range<usize>, LayerId)>,
}

/// What is to be done with a piece.
enum Plan {
    Revert(Revert),
    Route(Claim),
}

impl<'r, 'a> LineRouter<'r, 'a> {
    pub fn new(router: &'r mut Router<'a>, splice: Splice<'r>, edited: EditedText<'r>) -> Self {
        Self {
            writers_by_move_key: writers_by_move_key(edited.runs, &splice),
            removal_conflicts: removal::conflicts_in(splice.text, &splice.view),
            router,
            splice,
            edited,
        }
    }

    /// Routes every run, and records it in the weave.
    pub fn route(mut self) {
        for group in self.groups() {
            let mut plans = Vec::new();
            for run in group {
                plans.extend(self.plan_run(run));
            }
            self.share_named_layers(&mut plans);
            self.apply_group(plans);
        }
        self.splice.finish();
    }

    /// Groups the runs that a reader would see as one change.
    ///
    /// Two runs are in one group if only blank lines and punctuation stand between them, or if a
    /// newly marked block holds both. Here the diff keeps the `}`, but the two runs are one change:
    ///
    /// ```text
    /// -    walk();
    /// +    run();
    ///  }
    /// +rest();
    /// ```
    fn groups(&self) -> Vec<&'r [Change]> {
        let markers = self.edited.markers;
        let is_in_new_block = |gap: &Range<usize>| {
            markers.blocks.iter().any(|&(start, end)| {
                let (start, end) = (markers.all[start].line, markers.all[end].line);
                start < gap.start && end >= gap.end && self.old_position(start).is_none()
            })
        };
        let groups = self.edited.runs.chunk_by(|above, below| {
            let gap = above.new.end..below.new.start;
            let mut between = self.edited.lines[gap.clone()].iter();
            !between.any(|line| is_significant(line)) || is_in_new_block(&gap)
        });
        groups.collect()
    }

    /// Splits `run` into pieces, and says what is to be done with each. A run that is a revert as a
    /// whole is not split. If a marker names an unknown layer, that is reported and no pieces are
    /// returned.
    fn plan_run(&mut self, run: &Change) -> Vec<(Change, Plan)> {
        if let Some(revert) = self.find_revert(run) {
            return vec![(run.clone(), Plan::Revert(revert))];
        }
        let Some(named) = self.named_layers(run) else {
            return Vec::new();
        };
        let writers: Vec<_> = run.old.clone().map(|at| self.owner_of(at)).collect();
        let pieces = pieces::split(run, &writers, &named);
        let is_split = pieces.len() > 1;
        let plans = pieces.into_iter().map(|piece| {
            if is_split && let Some(revert) = self.find_revert(&piece) {
                return (piece, Plan::Revert(revert));
            }
            let claim = Claim {
                named: piece.new.clone().find_map(|at| named[at - run.new.start]),
                ..self.claim(&piece)
            };
            (piece, Plan::Route(claim))
        });
        plans.collect()
    }

    /// Returns, for each new line of `run`, the layer that a marker on it names. Reports an error
    /// and returns `None` if one of the names is not a shown layer.
    fn named_layers(&mut self, run: &Change) -> Option<Vec<Option<LayerId>>> {
        let mut named = vec![None; run.new.len()];
        for marker in self.edited.markers.on(&run.new) {
            if let Some((name, _)) = &marker.layer {
                let layer = self.router.layer_in_marker(name, &self.site(run))?;
                named[marker.line - run.new.start] = Some(layer);
            }
        }
        Some(named)
    }

    /// Returns the revert that `piece` amounts to, if there is one and it is allowed. There is none
    /// in a file that a layer added, or where the piece resolves a conflict that `layer remove`
    /// left.
    fn find_revert(&self, piece: &Change) -> Option<Revert> {
        let is_resolution = |at: usize| self.splice.writer(at) != self.owner_of(at);
        if self.edited.creator.is_some() || piece.old.clone().any(is_resolution) {
            return None;
        }
        revert::find(self.router, &self.splice, &piece.old, self.new_lines(piece))
    }

    /// Works out which layers `piece` builds on, and which own its place. [`Claim::named`] is left
    /// empty.
    ///
    /// The owners are, in this order:
    ///
    /// 1. The highest layer that wrote a changed line, wrote the lines on both sides of an
    ///    insertion, or removed a line that the piece puts back.
    /// 2. The layer that wrote the start marker of the block around the piece.
    /// 3. The layer from which the same lines were removed elsewhere in the file.
    /// 4. [`EditedText::file_owner`].
    ///
    /// ```text
    ///  // Tides start: gusts    written by `wind`
    ///  blow();                  written by `wind`
    /// +howl();                  `wind` owns this by rule 1, as it wrote both neighbours
    ///  sway();                  written by `wind`
    ///  draw();                  the baseline's
    /// +fade();                  `wind` owns this by rule 2
    ///  // Tides end             written by `wind`
    /// ```
    fn claim(&self, piece: &Change) -> Claim {
        let old_lines = piece.old.clone();
        let mut builds_on: Vec<LayerId> = old_lines.filter_map(|at| self.owner_of(at)).collect();
        builds_on.extend(self.writer_around_insertion(piece));
        let remover = self.line_put_back(piece).map(|line| line.remover);
        let line_owner = builds_on.iter().copied().chain(remover).max();
        let block_writer = self.writer_of_block_around(piece);
        let owners = [
            line_owner,
            block_writer,
            self.writer_before_move(piece),
            self.edited.file_owner,
        ];
        // A change without a marker relies on the block's markers, which lower layers do not have.
        if builds_on.is_empty() && !self.has_own_marker(piece) {
            builds_on.extend(block_writer);
        }
        builds_on.extend(self.edited.creator);
        builds_on.sort_unstable();
        builds_on.dedup();
        Claim {
            builds_on,
            owners: owners.into_iter().flatten().collect(),
            ..Claim::default()
        }
    }

    /// Returns the layer that a change to the old line `at` belongs to. That is the line's writer,
    /// except inside a conflict that `layer remove` left: there, the lines of the baseline and of
    /// lower layers belong to the layer that holds the conflict, so that it gets the whole
    /// resolution.
    fn owner_of(&self, at: usize) -> Option<LayerId> {
        let mut conflicts = self.removal_conflicts.iter();
        let conflict = conflicts.find(|(lines, _)| lines.contains(&at));
        self.splice
            .writer(at)
            .max(conflict.map(|&(_, layer)| layer))
    }

    /// If `piece` only inserts lines, returns the layer that wrote both the line above and the line
    /// below.
    fn writer_around_insertion(&self, piece: &Change) -> Option<LayerId> {
        let above = self.splice.writer(line_above_insertion(piece)?)?;
        (self.splice.writer(piece.old.end) == Some(above)).then_some(above)
    }

    /// Returns the layer that wrote the start marker of the innermost marked block around `piece`.
    fn writer_of_block_around(&self, piece: &Change) -> Option<LayerId> {
        let start = self.edited.markers.block_around(&piece.new)?;
        self.splice.writer(self.old_position(start.line)?)
    }

    /// If the edit removes the new lines of `piece` from another place, returns the layer that
    /// wrote them.
    fn writer_before_move(&self, piece: &Change) -> Option<LayerId> {
        if self.writers_by_move_key.is_empty() {
            return None;
        }
        let key = move_key(self.new_lines(piece));
        self.writers_by_move_key.get(&key).copied()
    }

    /// Returns the first line that a shown layer removed at the place of `piece`, and that the
    /// piece adds again.
    ///
    /// A blank line or punctuation such as `}` may match by chance, so it only counts if the piece
    /// adds nothing else.
    fn line_put_back(&self, piece: &Change) -> Option<RemovedLine> {
        let new = self.new_lines(piece);
        let is_all_punctuation = !new.iter().any(|line| is_significant(line));
        let new = LazyCell::new(|| new.iter().copied().collect::<HashSet<_>>());
        revert::removed_lines(&self.splice, &piece.old, &self.router.choices.shown).find(
            |removed| {
                let line = self.splice.text.get(removed.index);
                (is_all_punctuation || is_significant(line)) && new.contains(line)
            },
        )
    }

    /// Lets a marker that names a layer count for the unmarked pieces of its group.
    ///
    /// Each such piece takes the nearest name above it, or the first name if there is none above,
    /// provided that the layer can take it. A piece that changes a layer's lines is left alone.
    ///
    /// ```text
    /// +    hush(); // Tides(wind): why
    ///  }
    /// +rest();                            also goes to `wind`
    /// ```
    fn share_named_layers(&self, plans: &mut [(Change, Plan)]) {
        let mut nearest = plans.iter().find_map(|(_, plan)| plan.claim()?.named);
        for (piece, plan) in plans {
            let Plan::Route(claim) = plan else { continue };
            nearest = claim.named.or(nearest);
            if !self.changes_a_layers_line(piece) && !self.has_own_marker(piece) {
                claim.named = nearest.filter(|&layer| self.router.can_take(layer, claim));
            }
        }
    }

    /// Chooses a layer for each piece of one group, and records the pieces in the weave.
    ///
    /// A piece with no [preferred layer](Router::preferred_layer) goes with the nearest piece above
    /// it that has one, or else with the first below. Only if that fails does it go to the default
    /// layer.
    fn apply_group(&mut self, plans: Vec<(Change, Plan)>) {
        let Some(group_site) = plans.first().map(|(piece, _)| self.site(piece)) else {
            return;
        };
        let preferences: Vec<Option<LayerId>> = plans
            .iter()
            .map(|(_, plan)| self.router.preferred_layer(plan.claim()?))
            .collect();
        let mut nearest = preferences.iter().flatten().next().copied();
        for ((piece, plan), preferred) in plans.into_iter().zip(preferences) {
            nearest = preferred.or(nearest);
            let claim = match plan {
                Plan::Route(claim) => claim,
                Plan::Revert(revert) if revert.keeps_line_order(&self.splice) => {
                    self.apply_revert(&piece, &revert);
                    continue;
                }
                // The baseline's lines would reappear above those of an earlier piece. So they are
                // added as new lines, by the highest of the layers that were to be reverted.
                Plan::Revert(revert) => Claim {
                    named: revert.layers.last().copied(),
                    ..self.claim(&piece)
                },
            };
            let preferred = preferred
                .or(claim.named)
                .or(nearest.filter(|&layer| self.router.can_take(layer, &claim)));
            // If no piece has a layer, their errors all point at the first piece, and so become
            // one.
            let own_site = self.site(&piece);
            let site = if nearest.is_some() {
                &own_site
            } else {
                &group_site
            };
            if let Some(layer) = self.router.confirm_layer(preferred, &claim, site) {
                self.apply_change(&piece, layer);
            }
        }
    }

    fn apply_revert(&mut self, piece: &Change, revert: &Revert) {
        self.report_hidden_layers(piece);
        revert.apply(&mut self.splice, &piece.old);
        let line = piece.new.start + 1;
        for &layer in &revert.layers {
            self.router
                .report_routed(self.edited.path, layer, Action::Restored { line }, true);
        }
    }

    /// Records `piece` in the weave as a change by `layer`.
    fn apply_change(&mut self, piece: &Change, layer: LayerId) {
        self.report_hidden_layers(piece);
        let put_back = self.line_put_back(piece);
        if let Some(removed) = put_back
            && removed.remover == layer
            && piece.old.is_empty()
        {
            // Inserted just after the removed line, the two cancel out when the layer's patch is
            // written.
            self.splice.min_insert_index = self.splice.min_insert_index.max(removed.index + 1);
        }
        let undoes = put_back.is_some() || self.changes_a_layers_line(piece);
        self.splice
            .replace(layer, piece.old.clone(), self.new_lines(piece));
        let action = Action::Lines {
            line: piece.new.start + 1,
            added: piece.new.len(),
            removed: piece.old.len(),
        };
        self.router
            .report_routed(self.edited.path, layer, action, undoes);
    }

    /// Reports each hidden layer that removes an old line of `piece`, or the lines on both sides of
    /// an insertion. That is an error unless the layer is a mod: see
    /// [`Router::report_hidden_layer`].
    fn report_hidden_layers(&mut self, piece: &Change) {
        let removers = |at: usize| match self.splice.view.get(at) {
            Some(&index) => &self.splice.text.lines[index].removed_by[..],
            None => &[],
        };
        let mut layers: Vec<LayerId> = piece.old.clone().flat_map(removers).copied().collect();
        if let Some(above) = line_above_insertion(piece) {
            let below = removers(piece.old.end);
            layers.extend(removers(above).iter().filter(|layer| below.contains(layer)));
        }
        for layer in layers {
            if !self.router.choices.shown.contains(layer) {
                self.router.report_hidden_layer(layer, &self.site(piece));
            }
        }
    }

    /// Returns the position that the edited file's `line` had before the edit, or `None` if it is
    /// new.
    fn old_position(&self, line: usize) -> Option<usize> {
        let runs = self.edited.runs;
        match runs[..runs.partition_point(|run| run.new.start <= line)].last() {
            Some(run) => Some(run.old.end + line.checked_sub(run.new.end)?),
            None => Some(line),
        }
    }

    fn changes_a_layers_line(&self, piece: &Change) -> bool {
        piece.old.clone().any(|at| self.splice.writer(at).is_some())
    }

    /// Whether a new line of `piece` has a marker, other than the end of a block.
    fn has_own_marker(&self, piece: &Change) -> bool {
        let markers = self.edited.markers.on(&piece.new);
        markers.iter().any(|marker| marker.kind != MarkerKind::End)
    }

    fn new_lines(&self, piece: &Change) -> &'r [&'r [u8]] {
        &self.edited.lines[piece.new.clone()]
    }

    fn site(&self, piece: &Change) -> EditSite<'r> {
        EditSite {
            path: self.edited.path,
            line: Some((self.edited.lines, piece.new.start)),
        }
    }
}

impl Plan {
    fn claim(&self) -> Option<&Claim> {
        match self {
            Self::Route(claim) => Some(claim),
            Self::Revert(_) => None,
        }
    }
}

/// Returns the position of the old line above `piece`, if the piece only inserts lines and is not
/// at the top.
fn line_above_insertion(piece: &Change) -> Option<usize> {
    if piece.old.is_empty() {
        piece.old.start.checked_sub(1)
    } else {
        None
    }
}

/// Returns a key by which a block of lines is recognised after it was moved: its lines, trimmed and
/// sorted, without those that are blank or only punctuation.
///
/// A move may change the indentation, and a diff may cut the block at another line in each place.
/// So `a();`, `}`, `b();` and `b();`, `a();`, `}` have the same key.
fn move_key(lines: &[&[u8]]) -> Vec<u8> {
    let mut significant: Vec<_> = lines
        .iter()
        .filter(|line| is_significant(line))
        .map(|line| line.trim_ascii())
        .collect();
    significant.sort_unstable();
    significant.join(&b'\n')
}

/// Builds [`LineRouter::writers_by_move_key`].
fn writers_by_move_key(runs: &[Change], splice: &Splice) -> HashMap<Vec<u8>, LayerId> {
    let keyed = runs.iter().filter_map(|run| {
        let writer = splice.sole_writer(&run.old)?;
        let key = move_key(&splice.text.slices(&splice.view[run.old.clone()]));
        (!key.is_empty()).then_some((key, writer))
    });
    keyed.collect()
}
