//! Carries one family's layers over to the new baseline, from the bottom up. Pure.
//!
//! Where a layer conflicts, its own version is kept and the clash is noted. So the layers never hold
//! conflict markers, those above still find the lines that they change, and a resolution is an
//! ordinary edit of the result.

use std::collections::BTreeMap;
use std::ops::Range;

use super::moves::Moves;
use crate::core::diagnostic::Result;
use crate::core::diff::{
    Change, {self},
};
use crate::core::family::{Entries, Family, Sources, unencodable};
use crate::core::file::{File, Mode};
use crate::core::merge::{
    Merge, Region, {self},
};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text;
use crate::core::weave::{Event, Lines, Splice, Weave};

/// Why a layer and upstream cannot both have their way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClashCause {
    SameLines,
    BothAdded,
    UpstreamDeleted,
    SourceDeleted,
    WeDeleted,
    NotText,
}

pub struct Clash {
    /// An index into the new family.
    pub weave: usize,
    pub layer: LayerId,
    pub cause: ClashCause,
    pub extent: ClashExtent,
}

pub enum ClashExtent {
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
    pub old: Vec<u8>,
    pub new: File,
}

#[derive(Default)]
pub struct Carried {
    pub family: Family,
    pub clashes: Vec<Clash>,
    /// By index into `family`.
    pub origins: BTreeMap<usize, Ancestry>,
    /// Changes that went with a file that both upstream and a higher layer delete.
    pub moot: Vec<(LayerId, TreePath)>,
}

/// A family before the rebase, and the new baseline's files for it.
pub struct Crossing<'a> {
    pub old: &'a Family,
    pub old_sources: &'a Sources,
    /// The new baseline with the old entries.
    pub new_sources: &'a Sources,
    pub moves: &'a Moves,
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
                    old: Vec::new(),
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
            carried
                .origins
                .entry(heir)
                .and_modify(|origin| origin.old = weave.body_in(&nothing).unwrap_or_default());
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
                (None, Some(path)) => Some(self.create(index, path)?),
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

    fn clash(&mut self, weave: usize, cause: ClashCause, extent: ClashExtent) {
        self.carried.clashes.push(Clash {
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
        cause: ClashCause,
    ) -> Result<usize> {
        let (ours, layer) = (self.file(self.old(index), &self.through)?, self.layer);
        let their_file = theirs.map(|theirs| self.below(theirs)).transpose()?;
        theirs
            .into_iter()
            .for_each(|theirs| self.weave(theirs).record(layer, Event::Delete));
        let added = self.add(index, path, &ours);
        self.clash(added, cause, ClashExtent::File { theirs: their_file });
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
        let lives_on = created().any(|weave| weave.copied_from.as_ref() == Some(path));
        let Some(heir) = self.heir(index).filter(|_| !is_replaced) else {
            return Ok(());
        };
        let mut theirs = self.below(heir)?;
        let hides_clash = self.carried.clashes.iter().any(|clash| clash.weave == heir);
        if let Some(origin) = self.carried.origins.get(&heir).filter(|_| hides_clash) {
            theirs = origin.new.clone();
        }
        if !lives_on && !same_content(&self.file(old, self.base)?, &theirs, old) {
            self.clash(
                heir,
                ClashCause::WeDeleted,
                ClashExtent::File {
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
                .insist(index, path, None, ClashCause::UpstreamDeleted)
                .map(Some);
        };
        let base = self.base;
        let is_renamed = old.path_in(base) != Some(path);
        let new_path = if is_renamed {
            path.clone()
        } else {
            self.weave(heir).last_path(base).clone()
        };
        let bodies = old.body_in(base).zip(old.body_in(&self.through));
        if let Some((before, after)) = bodies.filter(|(before, after)| before != after) {
            if self.weave(heir).text().is_none() {
                return self
                    .insist(index, &new_path, Some(heir), ClashCause::NotText)
                    .map(Some);
            }
            let runs = old
                .text()
                .map(|text| Lines::changes(&text.view(base), &text.view(&self.through)));
            self.merge(heir, &before, &after, runs.unwrap_or_default());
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

    fn create(&mut self, index: usize, path: &TreePath) -> Result<usize> {
        let Crossing {
            old: family,
            old_sources,
            new_sources,
            ..
        } = self.crossing;
        let (old, base) = (self.old(index), self.base);
        let ours = self.file(old, &self.through)?;
        let replaced = family
            .find(path, base)
            .filter(|&below| self.old(below).path_in(&self.through).is_none());
        if let Some(replaced) = replaced {
            return self.replace(index, replaced, path, &ours);
        }
        let Some(source) = &old.copied_from else {
            return Ok(self.add(index, path, &ours));
        };
        let (before, now) = match family.find(source, base) {
            Some(below) => {
                let now = self
                    .heir(below)
                    .map(|heir| Ok((self.weave(heir).last_path(base).clone(), self.below(heir)?)));
                (
                    Some(self.file(self.old(below), base)?),
                    now.map_or(Ok(None), |now: Result<_>| now.map(Some))?,
                )
            }
            None => {
                let moved = self.crossing.new_path(source);
                let now = new_sources
                    .baseline
                    .get(moved)
                    .map(|file| (moved.clone(), file.clone()));
                (old_sources.baseline.get(source).cloned(), now)
            }
        };
        let Some((before, (source, theirs))) = before.zip(now) else {
            return self.insist(index, path, None, ClashCause::SourceDeleted);
        };
        let copy = self
            .derive(index, path, [&before, &ours, &theirs])
            .unwrap_or_else(|| self.add(index, path, &ours));
        self.weave(copy).copied_from = Some(source);
        Ok(copy)
    }

    /// The layer holds `ours` whole, in place of the old weave `replaced`.
    fn replace(
        &mut self,
        index: usize,
        replaced: usize,
        path: &TreePath,
        ours: &File,
    ) -> Result<usize> {
        let (old, layer, base) = (self.old(index), self.layer, self.base);
        let Some(heir) = self.heir(replaced) else {
            return self.insist(index, path, None, ClashCause::UpstreamDeleted);
        };
        let (before, theirs) = (self.file(self.old(replaced), base)?, self.below(heir)?);
        let path = self.weave(heir).last_path(base).clone();
        let added = if same_content(&before, &theirs, old) {
            let mode = merge::pick(before.mode, ours.mode, theirs.mode)
                .filter(|_| ours.mode != Mode::Link);
            Some(self.add(
                index,
                &path,
                &File {
                    mode: mode.unwrap_or(ours.mode),
                    ..ours.clone()
                },
            ))
        } else if same_content(ours, &theirs, old) {
            if before.mode != ours.mode {
                self.set_mode(heir, ours.mode);
            }
            self.heirs[index].push(heir);
            return Ok(heir);
        } else {
            self.derive(index, &path, [&before, ours, &theirs])
        };
        let Some(added) = added else {
            return self.insist(index, &path, Some(heir), ClashCause::NotText);
        };
        self.weave(heir).record(layer, Event::Delete);
        Ok(added)
    }

    /// Adds a file that the layer made from another, with upstream's changes to that one. `None` unless all are text.
    fn derive(
        &mut self,
        index: usize,
        path: &TreePath,
        [before, ours, theirs]: [&File; 3],
    ) -> Option<usize> {
        let rule = self.crossing.rules.text.rule(path);
        let (old_text, our_text) = (before.text(rule)?, ours.text(rule)?);
        theirs.text(rule)?;
        let mode = merge::pick(before.mode, ours.mode, theirs.mode).unwrap_or(ours.mode);
        let added = self.add(
            index,
            path,
            &File {
                mode,
                ..theirs.clone()
            },
        );
        self.merge(
            added,
            &old_text.body,
            &our_text.body,
            diff::changes(&old_text.body, &our_text.body),
        );
        self.carried.origins.insert(
            added,
            Ancestry {
                old: old_text.body,
                new: theirs.clone(),
            },
        );
        Some(added)
    }

    /// Where upstream now has a file at the path that the layer gives to `heir`, makes the layer change that file.
    fn arrive(&mut self, index: usize, heir: usize) -> Result<()> {
        let (layer, weaves) = (self.layer, &self.carried.family.weaves);
        let path = weaves[heir].last_path(&self.through).clone();
        let is_in_the_way =
            |&other: &usize| other != heir && weaves[other].path_in(&self.through) == Some(&path);
        let Some(occupant) = (0..weaves.len()).find(is_in_the_way) else {
            return Ok(());
        };
        let (ours, theirs) = (
            self.file(&weaves[heir], &self.through)?,
            self.below(occupant)?,
        );
        let bodies = weaves[heir]
            .body_in(&self.through)
            .zip(weaves[occupant].body_in(self.base));
        self.weave(heir).record(layer, Event::Delete);
        self.carried
            .clashes
            .retain(|clash| (clash.weave, clash.layer) != (heir, layer));
        if let Some((our_body, their_body)) = bodies {
            let our_lines = text::lines(&our_body);
            let regions = diff::changes(&their_body, &our_body)
                .into_iter()
                .map(|change| Region {
                    base: Vec::new(),
                    ours: our_lines[change.new].to_vec(),
                    theirs: change.old,
                    merged: None,
                });
            self.splice(
                occupant,
                &their_body,
                regions.collect(),
                ClashCause::BothAdded,
            );
        } else if !same_content(&ours, &theirs, self.old(index)) {
            return self
                .insist(index, &path, Some(occupant), ClashCause::BothAdded)
                .map(drop);
        }
        if ours.mode == Mode::Executable {
            self.set_mode(occupant, ours.mode);
        }
        self.heirs[index].push(occupant);
        Ok(())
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

    fn merge(&mut self, heir: usize, before: &[u8], after: &[u8], runs: Vec<Change>) {
        let theirs = self.carried.family.weaves[heir]
            .body_in(&self.seen(heir))
            .unwrap_or_default();
        self.splice(
            heir,
            &theirs,
            Merge::along(before, after, &theirs, runs).regions,
            ClashCause::SameLines,
        );
    }

    fn splice(&mut self, heir: usize, theirs: &[u8], regions: Vec<Region>, cause: ClashCause) {
        let (layer, seen, their_lines) = (self.layer, self.seen(heir), text::lines(theirs));
        let Some(text) = self.carried.family.weaves[heir].text_mut() else {
            return;
        };
        let mut splice = Splice::new(text, &seen, &self.crossing.rules.stack);
        let (mut theirs_at, mut ours_at) = (0, 0);
        for region in regions {
            let (kept, replaced) = (
                region.merged.as_ref().unwrap_or(&region.ours),
                &their_lines[region.theirs.clone()],
            );
            let start = ours_at + region.theirs.start - theirs_at;
            (theirs_at, ours_at) = (region.theirs.end, start + kept.len());
            if kept != replaced {
                splice.replace(layer, region.theirs, kept);
            }
            if region.merged.is_none() {
                let extent = ClashExtent::Lines {
                    ours: start..ours_at,
                    base: region.base.concat(),
                    theirs: replaced.concat(),
                };
                self.carried.clashes.push(Clash {
                    weave: heir,
                    layer,
                    cause,
                    extent,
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
