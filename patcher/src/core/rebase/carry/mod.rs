//! Carries one family's layers over to the new baseline, from the bottom up. Pure.
//!
//! Where a layer conflicts, its own version is kept and the conflict is noted. So the layers never hold
//! conflict markers, those above still find the lines that they change, and a resolution is an
//! ordinary edit of the result.

mod created;

use std::collections::BTreeMap;
use std::ops::Range;

use super::moves::Moves;
use super::report::{Remark, RemarkKind};
use crate::core::code::Syntax;
use crate::core::conflict::Cause;
use crate::core::diagnostic::Result;
use crate::core::diff::Change;
use crate::core::family::{Entries, Family, Sources, unencodable};
use crate::core::file::{File, Mode};
use crate::core::likeness::Measure;
use crate::core::merge::{Merge, Outcome, Rule};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};

use crate::core::weave::{Event, Lines, Splice, Weave};

/// A place where one layer and upstream cannot both have their way.
pub struct LayerConflict {
    /// An index into the new family.
    pub weave: usize,
    pub layer: LayerId,
    pub cause: Cause,
    pub extent: Extent,
}

pub enum Extent {
    /// `ours` counts lines of the file as the layer leaves it.
    Lines {
        ours: Range<usize>,
        base: Vec<u8>,
        theirs: Vec<u8>,
    },
    File {
        theirs: Option<File>,
    },
}

/// What a file's layers start from, before and after the rebase.
pub struct Ancestry {
    pub old: Option<File>,
    pub new: File,
}

#[derive(Default)]
pub struct Carried {
    pub family: Family,
    pub conflicts: Vec<LayerConflict>,
    /// By index into `family`.
    pub origins: BTreeMap<usize, Ancestry>,
    /// Changes that went with a file that both upstream and a higher layer delete.
    pub moot: Vec<(LayerId, TreePath)>,
    /// Files that both upstream and the layer delete.
    pub deleted_by_both: Vec<(LayerId, TreePath)>,
    pub remarks: Vec<Remark>,
}

/// A family before the rebase, and the new baseline's files for it.
pub struct Crossing<'a> {
    pub old: &'a Family,
    pub old_sources: &'a Sources,
    /// The new baseline with the old entries.
    pub new_sources: &'a Sources,
    pub moves: &'a Moves,
    pub measure: &'a Measure,
    pub rules: &'a Rules,
}

/// One layer on its way over.
struct LayerCrossing<'a> {
    crossing: &'a Crossing<'a>,
    carried: &'a mut Carried,
    /// For each old weave, the new ones that may continue it.
    heirs: &'a mut Vec<Vec<usize>>,
    layer: LayerId,
    base: &'a LayerSet,
    through: LayerSet,
}

impl Crossing<'_> {
    pub fn carry(&self) -> Result<Carried> {
        let mut carried = Carried::default();
        carried.family.patches.clone_from(&self.old.patches);
        for (index, (path, file)) in self.new_sources.baseline.iter().enumerate() {
            carried.family.weaves.push(Weave::new(
                None,
                path.clone(),
                file,
                self.rules.text.rule(path),
            ));
            carried.origins.insert(
                index,
                Ancestry {
                    old: None,
                    new: file.clone(),
                },
            );
        }
        let nothing = LayerSet::default();
        let mut heirs = vec![Vec::new(); self.old.weaves.len()];
        for (index, weave) in self
            .old
            .weaves
            .iter()
            .enumerate()
            .filter(|(_, weave)| weave.creator.is_none())
        {
            let Some(heir) = carried.family.find(self.new_path(&weave.path), &nothing) else {
                continue;
            };
            heirs[index].push(heir);
            carried.origins.entry(heir).and_modify(|origin| {
                origin.old = self.old_sources.baseline.get(&weave.path).cloned()
            });
        }
        let mut layers: Vec<LayerId> = self.old.weaves.iter().flat_map(Weave::layers).collect();
        layers.sort_unstable();
        layers.dedup();
        for layer in layers {
            let (base, through) = (
                &self.rules.stack[layer].base,
                self.rules.stack.through(layer),
            );
            LayerCrossing {
                crossing: self,
                carried: &mut carried,
                heirs: &mut heirs,
                layer,
                base,
                through,
            }
            .run()?;
        }
        Ok(carried)
    }

    fn new_path<'p>(&'p self, old: &'p TreePath) -> &'p TreePath {
        self.moves.get(old).unwrap_or(old)
    }

    /// What `layers` are to hold for the family. Other layers keep what they have.
    pub fn entries(&self, carried: &Carried, layers: &LayerSet) -> Result<Entries> {
        carried.family.store(self.new_sources, layers, self.rules)
    }
}

impl<'a> LayerCrossing<'a> {
    fn run(&mut self) -> Result<()> {
        let layer = self.layer;
        let mut present = Vec::new();
        for (index, old) in self.crossing.old.weaves.iter().enumerate() {
            let heir = match (old.path_in(self.base), old.path_in(&self.through)) {
                _ if !old.layers().contains(&layer) => None,
                (None, None) => None,
                (Some(path), None) => self.delete(index, path).map(|()| None)?,
                (Some(_), Some(path)) => self.change(index, path)?,
                (None, Some(path)) => {
                    let created = self.create(index, path)?;
                    let new_path = self.carried.family.weaves[created]
                        .last_path(&self.through)
                        .clone();
                    if new_path != *path {
                        self.write_afresh(path, new_path);
                    }
                    Some(created)
                }
            };
            present.extend(heir.map(|heir| (index, heir)));
        }
        // Only now is it known which paths the layer vacates.
        present
            .into_iter()
            .try_for_each(|(index, heir)| self.arrive(index, heir))
    }

    fn old(&self, index: usize) -> &'a Weave {
        &self.crossing.old.weaves[index]
    }

    fn weave(&mut self, index: usize) -> &mut Weave {
        &mut self.carried.family.weaves[index]
    }

    /// The file that continues an old one below this layer.
    fn heir(&self, index: usize) -> Option<usize> {
        self.heirs[index].iter().copied().find(|&heir| {
            self.carried.family.weaves[heir]
                .path_in(self.base)
                .is_some()
        })
    }

    fn file(&self, weave: &Weave, layers: &LayerSet) -> Result<File> {
        let name = self.crossing.rules.tree_file(weave.last_path(layers));
        weave
            .file_in(layers)
            .map_err(|error| unencodable(&name, &error).into())
    }

    fn below(&self, heir: usize) -> Result<File> {
        self.file(&self.carried.family.weaves[heir], self.base)
    }

    fn conflict(&mut self, weave: usize, cause: Cause, extent: Extent) {
        self.carried.conflicts.push(LayerConflict {
            weave,
            layer: self.layer,
            cause,
            extent,
        });
    }

    /// Has the layer add `file`, as what becomes of the old weave `index`.
    fn add(&mut self, index: usize, path: &TreePath, file: &File) -> usize {
        let weaves = &mut self.carried.family.weaves;
        weaves.push(Weave::new(
            Some(self.layer),
            path.clone(),
            file,
            self.crossing.rules.text.rule(path),
        ));
        self.heirs[index].push(weaves.len() - 1);
        weaves.len() - 1
    }

    /// Keeps the layer's file, whole, against upstream's file `theirs` or its deletion.
    fn insist(
        &mut self,
        index: usize,
        path: &TreePath,
        theirs: Option<usize>,
        cause: Cause,
    ) -> Result<usize> {
        let (ours, layer) = (self.file(self.old(index), &self.through)?, self.layer);
        let their_file = theirs.map(|theirs| self.below(theirs)).transpose()?;
        theirs
            .into_iter()
            .for_each(|theirs| self.weave(theirs).record(layer, Event::Delete));
        let added = self.add(index, path, &ours);
        self.conflict(added, cause, Extent::File { theirs: their_file });
        Ok(added)
    }

    fn delete(&mut self, index: usize, path: &TreePath) -> Result<()> {
        let (old, layer) = (self.old(index), self.layer);
        let created = || {
            self.crossing
                .old
                .weaves
                .iter()
                .filter(|weave| weave.creator == Some(layer))
        };
        let is_replaced = created().any(|weave| weave.path == *path);
        let lives_on = created().any(|weave| {
            weave.copied_from.as_ref() == Some(path)
                && self.is_true_copy(path, [old.body_in(self.base), weave.body_in(&self.through)])
        });
        if !is_replaced && self.heir(index).is_none() {
            self.carried.deleted_by_both.push((layer, path.clone()));
        }
        let Some(heir) = self.heir(index).filter(|_| !is_replaced) else {
            return Ok(());
        };
        let mut theirs = self.below(heir)?;
        let hides_conflict = self
            .carried
            .conflicts
            .iter()
            .any(|found| found.weave == heir);
        if let Some(origin) = self.carried.origins.get(&heir).filter(|_| hides_conflict) {
            theirs = origin.new.clone();
        }
        if !lives_on && !same_content(&self.file(old, self.base)?, &theirs, old) {
            self.conflict(
                heir,
                Cause::WeDeleted,
                Extent::File {
                    theirs: Some(theirs),
                },
            );
        }
        self.weave(heir).record(layer, Event::Delete);
        Ok(())
    }

    fn change(&mut self, index: usize, path: &TreePath) -> Result<Option<usize>> {
        let (old, layer, stack) = (self.old(index), self.layer, &self.crossing.rules.stack);
        let Some(heir) = self.heir(index) else {
            let is_doomed = old
                .deleter(&stack.all())
                .is_some_and(|deleter| !stack[deleter].is_mod);
            if is_doomed {
                self.carried.moot.push((layer, path.clone()));
                return Ok(None);
            }
            return self
                .insist(index, path, None, Cause::UpstreamDeleted)
                .map(Some);
        };
        let base = self.base;
        let is_renamed = old.path_in(base) != Some(path);
        let new_path = if is_renamed {
            self.crossing.new_path(path).clone()
        } else {
            self.weave(heir).last_path(base).clone()
        };
        let body_in = |layers: &LayerSet| {
            old.text()
                .map(|text| text.borrowed_body(&text.view(layers)))
        };
        let bodies = body_in(base).zip(body_in(&self.through));
        if let Some((before, after)) = bodies.filter(|(before, after)| before != after) {
            if self.weave(heir).text().is_none() {
                return self
                    .insist(index, &new_path, Some(heir), Cause::NotText)
                    .map(Some);
            }
            let runs = old
                .text()
                .map(|text| Lines::changes(&text.view(base), &text.view(&self.through)));
            let overlap =
                is_renamed.then(|| self.crossing.measure.overlap(path, [&before, &after]));
            let only_resembles = overlap
                .is_some_and(|overlap| 2 * overlap.shared < overlap.sizes[0].min(overlap.sizes[1]));
            // It is stored as a rename, but shares too little code to take upstream's changes.
            // So it counts as a new file, and the old one as deleted.
            if only_resembles && self.their_text(heir) != *before {
                self.delete(index, old.last_path(base))?;
                let ours = self.file(old, &self.through)?;
                return Ok(Some(self.add(index, &new_path, &ours)));
            }
            self.merge(heir, &before, &after, runs);
        }
        if is_renamed {
            self.weave(heir)
                .record(layer, Event::Rename(new_path.clone()));
        }
        let mode = old.mode_in(&self.through);
        let is_mode_taken = mode != old.mode_in(base) && !self.set_mode(heir, mode);
        if is_mode_taken || new_path != *path {
            self.write_afresh(path, new_path);
        }
        Ok(Some(heir))
    }

    /// Says whether that changed anything.
    fn set_mode(&mut self, heir: usize, mode: Mode) -> bool {
        let (layer, base) = (self.layer, self.base);
        let modes = [self.weave(heir).mode_in(base), mode];
        let changes = modes[0] != modes[1] && !modes.contains(&Mode::Link);
        if changes {
            self.weave(heir).record(layer, Event::SetMode(mode));
        }
        changes
    }

    /// The layer's patch of `old_path` may still apply, but its header no longer holds.
    fn write_afresh(&mut self, old_path: &TreePath, new_path: TreePath) {
        if let Some(patch) = self
            .carried
            .family
            .patches
            .remove(&(self.layer, old_path.clone()))
        {
            self.carried
                .family
                .former_patches
                .push(((self.layer, new_path), patch));
        }
    }

    /// The layers whose lines this one changes in a new weave. A copy's lines are the layer's own from the start.
    fn seen(&self, heir: usize) -> LayerSet {
        if self.carried.family.weaves[heir].creator == Some(self.layer) {
            &self.through
        } else {
            self.base
        }
        .clone()
    }

    fn remark(&mut self, weave: usize, line: Option<usize>, kind: RemarkKind) {
        self.carried.remarks.push(Remark {
            weave,
            layer: self.layer,
            line,
            kind,
        });
    }

    fn their_text(&self, heir: usize) -> Vec<u8> {
        self.carried.family.weaves[heir]
            .body_in(&self.seen(heir))
            .unwrap_or_default()
    }

    fn merge(&mut self, heir: usize, before: &[u8], after: &[u8], runs: Option<Vec<Change>>) {
        let (theirs, path) = (
            self.their_text(heir),
            self.carried.family.weaves[heir].last_path(self.base),
        );
        let markers = self.crossing.rules.markers.as_ref();
        let tags = markers.map_or(&[][..], |markers| &markers.tags);
        let merge = Merge::along([before, after, &theirs], runs, Syntax::or_plain(path), tags);
        self.splice(heir, &merge);
    }

    /// Makes the layer's change what `merge` says.
    fn splice(&mut self, heir: usize, merge: &Merge) {
        let (layer, seen) = (self.layer, self.seen(heir));
        let Some(text) = self.carried.family.weaves[heir].text_mut() else {
            return;
        };
        let mut splice = Splice::new(text, &seen, &self.crossing.rules.stack);
        let mut remark = |line, kind| {
            self.carried.remarks.push(Remark {
                weave: heir,
                layer,
                line: Some(line),
                kind,
            })
        };
        let (mut theirs_at, mut ours_at) = (0, 0);
        for (index, region) in merge.regions.iter().enumerate() {
            let (base, ours) = (
                &merge.base[region.base.clone()],
                &merge.ours[region.ours.clone()],
            );
            let (kept, replaced) = (
                region.merged().unwrap_or_else(|| ours.to_vec()),
                &merge.theirs[region.theirs.clone()],
            );
            let start = ours_at + region.theirs.start - theirs_at;
            (theirs_at, ours_at) = (region.theirs.end, start + kept.len());
            if kept != replaced {
                splice.replace(layer, region.theirs.clone(), &kept);
            } else if ours != base
                && matches!(
                    region.outcome,
                    Outcome::Merged(_) | Outcome::Settled(_, Rule::SameChange)
                )
            {
                remark(start, RemarkKind::Obsolete);
            }
            if let Some(rule) = merge.rule_of(index) {
                remark(start, RemarkKind::Settled(rule));
            }
            if let Outcome::Conflict(cause) = &region.outcome {
                self.carried.conflicts.push(LayerConflict {
                    weave: heir,
                    layer,
                    cause: cause.clone(),
                    extent: Extent::Lines {
                        ours: start..ours_at,
                        base: base.concat(),
                        theirs: replaced.concat(),
                    },
                });
            }
        }
        splice.finish();
    }
}

/// Run bits, BOM and line ends aside.
fn same_content(a: &File, b: &File, weave: &Weave) -> bool {
    (a.mode == Mode::Link) == (b.mode == Mode::Link)
        && File {
            mode: b.mode,
            ..a.clone()
        }
        .reads_like(b, weave.rule)
}
