//! Replays the files that a layer adds: new files, copies, and files that replace another.
//!
//! An *old* weave or index belongs to the family before the rebase, and a *new* one to the family
//! that is being built.

use super::UpstreamVersions;
use super::layer::{LayerRebase, same_content};
use crate::core::code::PLAIN;
use crate::core::conflict::Cause;
use crate::core::diagnostic::Result;
use crate::core::family::encode;
use crate::core::file::{File, Mode};
use crate::core::merge::{self, Merge, RegionOutcome};
use crate::core::path::TreePath;
use crate::core::rebase::report::RemarkKind;
use crate::core::weave::Event;

impl LayerRebase<'_> {
    /// Replays the layer's addition of a file at `path`, and returns the file's new weave.
    pub fn rebase_creation(&mut self, old_index: usize, path: &TreePath) -> Result<usize> {
        let ours = self.our_file(old_index)?;
        if let Some(replaced) = self.inputs.old.find(path, self.base)
            && self.old_weave(replaced).path_in(&self.through).is_none()
        {
            return self.rebase_replacement(old_index, replaced, path, &ours);
        }
        let path = self.inputs.new_path(path);
        match &self.old_weave(old_index).copied_from {
            Some(source) => self.rebase_copy(old_index, path, source, &ours),
            None => Ok(self.add_file(old_index, path, &ours)),
        }
    }

    /// Replays the addition of `ours`, which the layer stores as a copy of `source`.
    ///
    /// A [close copy](Self::is_close_copy) of a text gets upstream's changes to its source. If the
    /// fork made `Cow.java` from `Pig.java`, and upstream fixes a line that both have, `Cow.java`
    /// gets the fix too. Any other copy keeps its content.
    ///
    /// If upstream deleted the source, the file has to be stored whole, which could publish the
    /// baseline's content. So that is a conflict, unless both are text and at most half of the copy
    /// comes from the source.
    fn rebase_copy(
        &mut self,
        old_index: usize,
        path: &TreePath,
        source: &TreePath,
        ours: &File,
    ) -> Result<usize> {
        let rule = self.old_weave(old_index).rule;
        let new_source = self.new_copy_source(source)?;
        let old_source = match self.inputs.old.find(source, self.base) {
            Some(index) => Some(self.base_file(index)?),
            None => self.inputs.old_sources.baseline.get(source).cloned(),
        };
        let bodies = [old_source.as_ref(), Some(ours)].map(|file| Some(file?.text(rule)?.body));
        let (Some(base), Some((new_source_path, theirs))) = (old_source, new_source) else {
            if let [Some(source), Some(copy)] = &bodies
                && !self
                    .inputs
                    .measure
                    .overlap(path, [source, copy])
                    .is_most_of(1)
            {
                return Ok(self.add_file(old_index, path, ours));
            }
            return self.keep_our_file(old_index, path, None, Cause::SourceDeleted);
        };
        let copy = if self.is_close_copy(path, bodies)
            && let Some(merged) = self.add_merged_file(old_index, path, [&base, ours, &theirs])
        {
            if !same_content(&base, &theirs, rule) {
                self.add_file_remark(merged, RemarkKind::Followed(new_source_path.clone()));
            }
            merged
        } else {
            self.add_file(old_index, path, ours)
        };
        self.result.family.weaves[copy].copied_from = Some(new_source_path);
        Ok(copy)
    }

    /// Returns the path and content that a copy's `source` has after the rebase, or `None` if
    /// upstream deleted it. If a lower layer deletes or moves the source, it is the baseline's
    /// file.
    fn new_copy_source(&self, source: &TreePath) -> Result<Option<(TreePath, File)>> {
        let Some(old_index) = self.inputs.old.find(source, self.base) else {
            let path = self.inputs.new_path(source);
            let file = self.inputs.new_sources.baseline.get(path);
            return Ok(file.map(|file| (path.clone(), file.clone())));
        };
        let Some(new_index) = self.find_new(old_index) else {
            return Ok(None);
        };
        let path = self.new_weave(new_index).last_path(self.base).clone();
        Ok(Some((path, self.their_file(new_index)?)))
    }

    /// Whether more than half of the source's code is in the copy, and the other way round.
    /// `bodies` are the two texts. It is also true if either is `None`, which stands for a file
    /// that is not text.
    pub fn is_close_copy(&self, path: &TreePath, bodies: [Option<Vec<u8>>; 2]) -> bool {
        let [Some(source), Some(copy)] = bodies else {
            return true;
        };
        let overlap = self.inputs.measure.overlap(path, [&source, &copy]);
        overlap.is_most_of(0) && overlap.is_most_of(1)
    }

    /// Replays the addition of `ours` in place of the old weave `replaced`, and returns the file's
    /// new weave. The result depends on what upstream did to the replaced file:
    ///
    /// | upstream | result |
    /// |---|---|
    /// | left its content alone | the layer still replaces it with `ours` |
    /// | gave it the content of `ours` | the replacement is obsolete, and is dropped |
    /// | changed it otherwise | a merge if all three are text, and else a conflict |
    /// | deleted it | a conflict |
    fn rebase_replacement(
        &mut self,
        old_index: usize,
        replaced: usize,
        path: &TreePath,
        ours: &File,
    ) -> Result<usize> {
        let old = self.old_weave(old_index);
        let Some(their_index) = self.find_new(replaced) else {
            return self.keep_our_file(old_index, path, None, Cause::UpstreamDeleted);
        };
        let (base, theirs) = (self.base_file(replaced)?, self.their_file(their_index)?);
        let path = self.new_weave(their_index).last_path(self.base).clone();
        let added = if same_content(&base, &theirs, old.rule) {
            let mut file = ours.clone();
            if ours.mode != Mode::Link {
                file.mode = merged_mode([&base, ours, &theirs]);
            }
            self.add_file(old_index, &path, &file)
        } else if same_content(ours, &theirs, old.rule) {
            if base.mode != ours.mode {
                self.set_mode(their_index, ours.mode);
            }
            self.add_file_remark(their_index, RemarkKind::Obsolete);
            self.new_indexes[old_index].push(their_index);
            return Ok(their_index);
        } else if let Some(merged) = self.add_merged_file(old_index, &path, [&base, ours, &theirs])
        {
            merged
        } else {
            return self.keep_our_file(old_index, &path, Some(their_index), Cause::NotText);
        };
        self.record(their_index, Event::Delete);
        if let Some(source) = &old.copied_from
            && ours.is_binary()
        {
            let source = self.inputs.new_path(source).clone();
            self.result.family.weaves[added].copied_from = Some(source);
        }
        Ok(added)
    }

    /// Has the layer add the three-way merge of the files at `path`, and returns its new weave.
    /// Returns `None` and does nothing unless all three are text.
    fn add_merged_file(
        &mut self,
        old_index: usize,
        path: &TreePath,
        [base, ours, theirs]: [&File; 3],
    ) -> Option<usize> {
        let rule = self.inputs.rules.text.rule(path);
        let (base_text, our_text) = (base.text(rule)?, ours.text(rule)?);
        theirs.text(rule)?;
        let start = File {
            mode: merged_mode([base, ours, theirs]),
            ..theirs.clone()
        };
        let added = self.add_file(old_index, path, &start);
        self.merge_text(added, &base_text.body, &our_text.body, None);
        let versions = UpstreamVersions {
            old: Some(base.clone()),
            new: theirs.clone(),
        };
        self.result.upstream.insert(added, versions);
        Some(added)
    }

    /// Handles the case that upstream now has a file of its own at the path where the layer adds or
    /// moves the weave `new_index`. Does nothing if no other file is at that path.
    ///
    /// The layer then changes upstream's file into ours. With no merge base, every difference
    /// between two texts is a conflict, and other files that differ conflict as a whole. If the two
    /// files are the same, the layer's is obsolete.
    pub fn handle_path_collision(&mut self, old_index: usize, new_index: usize) -> Result<()> {
        let (layer, weaves) = (self.layer, &self.result.family.weaves);
        let path = weaves[new_index].last_path(&self.through).clone();
        let collides = |&other: &usize| {
            other != new_index && weaves[other].path_in(&self.through) == Some(&path)
        };
        let Some(their_index) = (0..weaves.len()).find(collides) else {
            return Ok(());
        };
        let ours = encode(&weaves[new_index], &self.through, self.inputs.rules)?;
        let theirs = self.their_file(their_index)?;
        let is_same = same_content(&ours, &theirs, self.old_weave(old_index).rule);
        let our_body = weaves[new_index].body_in(&self.through);
        let their_body = weaves[their_index].body_in(self.base);

        // Our own weave goes, and with it all that this layer has reported about it.
        self.record(new_index, Event::Delete);
        let (conflicts, remarks) = (&mut self.result.conflicts, &mut self.result.remarks);
        conflicts.retain(|conflict| (conflict.weave, conflict.layer) != (new_index, layer));
        remarks.retain(|remark| (remark.weave, remark.layer) != (new_index, layer));

        if let (Some(our_body), Some(their_body)) = (our_body, their_body) {
            // With their text as the merge base, each region is one difference between the two.
            let mut differences = Merge::new([&their_body, &our_body, &their_body], &PLAIN);
            for region in &mut differences.regions {
                region.base = 0..0;
                region.outcome = RegionOutcome::Conflict(Cause::BothAdded);
            }
            self.record_merge(their_index, &differences);
        } else if !is_same {
            self.keep_our_file(old_index, &path, Some(their_index), Cause::BothAdded)?;
            return Ok(());
        }
        if is_same {
            self.add_file_remark(their_index, RemarkKind::Obsolete);
        }
        if ours.mode == Mode::Executable {
            self.set_mode(their_index, ours.mode);
        }
        self.new_indexes[old_index].push(their_index);
        Ok(())
    }
}

/// Returns the mode of whichever side changed it, or ours if both did.
fn merged_mode([base, ours, theirs]: [&File; 3]) -> Mode {
    merge::pick(base.mode, ours.mode, theirs.mode).unwrap_or(ours.mode)
}
