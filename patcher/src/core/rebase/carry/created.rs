//! The files that a layer creates: new ones, copies, and those that take another's place.

use super::{Ancestry, Crossing, LayerCrossing, same_content};
use crate::core::code::PLAIN;
use crate::core::conflict::Cause;
use crate::core::diagnostic::Result;
use crate::core::file::{File, Mode};
use crate::core::merge::{self, Merge, Outcome};
use crate::core::path::TreePath;
use crate::core::rebase::report::RemarkKind;
use crate::core::weave::Event;

impl LayerCrossing<'_> {
    /// Whether each of a source's text and a new file's holds most of the other. What is not text counts as a copy.
    pub(super) fn is_true_copy(&self, path: &TreePath, bodies: [Option<Vec<u8>>; 2]) -> bool {
        let [Some(source), Some(copy)] = bodies else {
            return true;
        };
        let overlap = self.crossing.measure.overlap(path, [&source, &copy]);
        overlap.is_most_of(0) && overlap.is_most_of(1)
    }

    pub(super) fn create(&mut self, index: usize, path: &TreePath) -> Result<usize> {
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
        let path = self.crossing.new_path(path);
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
        let bodies = [before.as_ref(), Some(&ours)].map(|file| Some(file?.text(old.rule)?.body));
        let Some((before, (source, theirs))) = before.zip(now) else {
            // Stored whole, a file that is mostly vanilla code would leak it.
            let is_own = match &bodies {
                [Some(source), Some(copy)] => !self
                    .crossing
                    .measure
                    .overlap(path, [source, copy])
                    .is_most_of(1),
                _ => false,
            };
            return if is_own {
                Ok(self.add(index, path, &ours))
            } else {
                self.insist(index, path, None, Cause::SourceDeleted)
            };
        };
        let derived = self
            .is_true_copy(path, bodies)
            .then(|| self.derive(index, path, [&before, &ours, &theirs]))
            .flatten();
        if let Some(copy) = derived.filter(|_| !same_content(&before, &theirs, old)) {
            self.remark(copy, None, RemarkKind::Followed(source.clone()));
        }
        let copy = derived.unwrap_or_else(|| self.add(index, path, &ours));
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
            return self.insist(index, path, None, Cause::UpstreamDeleted);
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
            self.remark(heir, None, RemarkKind::Obsolete);
            self.heirs[index].push(heir);
            return Ok(heir);
        } else {
            self.derive(index, &path, [&before, ours, &theirs])
        };
        let Some(added) = added else {
            return self.insist(index, &path, Some(heir), Cause::NotText);
        };
        self.weave(heir).record(layer, Event::Delete);
        if let Some(source) = old.copied_from.as_ref().filter(|_| ours.is_binary()) {
            self.weave(added).copied_from = Some(self.crossing.new_path(source).clone());
        }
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
        self.merge(added, &old_text.body, &our_text.body, None);
        self.carried.origins.insert(
            added,
            Ancestry {
                old: Some(before.clone()),
                new: theirs.clone(),
            },
        );
        Some(added)
    }

    /// Where upstream now has a file at the path that the layer gives to `heir`, makes the layer change that file.
    pub(super) fn arrive(&mut self, index: usize, heir: usize) -> Result<()> {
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
            .conflicts
            .retain(|found| (found.weave, found.layer) != (heir, layer));
        self.carried
            .remarks
            .retain(|remark| (remark.weave, remark.layer) != (heir, layer));
        if let Some((our_body, their_body)) = bodies {
            // With no ancestor, every difference is a conflict.
            let mut differences = Merge::new([&their_body, &our_body, &their_body], &PLAIN);
            for region in &mut differences.regions {
                (region.base, region.outcome) = (0..0, Outcome::Conflict(Cause::BothAdded));
            }
            self.splice(occupant, &differences);
        } else if !same_content(&ours, &theirs, self.old(index)) {
            return self
                .insist(index, &path, Some(occupant), Cause::BothAdded)
                .map(drop);
        }
        if same_content(&ours, &theirs, self.old(index)) {
            self.remark(occupant, None, RemarkKind::Obsolete);
        }
        if ours.mode == Mode::Executable {
            self.set_mode(occupant, ours.mode);
        }
        self.heirs[index].push(occupant);
        Ok(())
    }
}
