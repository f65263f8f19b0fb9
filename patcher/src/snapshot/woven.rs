//! A fork with every layer and mod applied in memory, so that any selection of them is only a view.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::core::diagnostic::{Failure, Result, collect_all};
use crate::core::family::{Family, OnMiss, Sources};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::LayerSet;
use crate::snapshot::Snapshot;
use crate::sys::feedback::Feedback;

pub struct Woven {
    pub snapshot: Snapshot,
    /// The families that a layer touches.
    pub families: Vec<(Sources, Family)>,
    /// For each of their paths, the index of its family.
    family_of: BTreeMap<TreePath, usize>,
}

impl Woven {
    pub fn new(snapshot: Snapshot, feedback: &Feedback) -> Result<Self> {
        let (groups, all) = (snapshot.patched_groups(), snapshot.rules.stack.all());
        let progress = feedback.progress("Applying", groups.len());
        let families = snapshot.each_family(&groups, |group| {
            progress.inc(1);
            let sources = snapshot.sources(group)?;
            let family = Family::weave(&sources, &all, &snapshot.rules, OnMiss::Skip);
            Ok((sources, family))
        });
        let families = collect_all(families)?;
        let paths = groups
            .into_iter()
            .zip(0..)
            .flat_map(|(group, index)| group.into_iter().zip(std::iter::repeat(index)));
        Ok(Self {
            snapshot,
            families,
            family_of: paths.collect(),
        })
    }

    pub fn rules(&self) -> &Rules {
        &self.snapshot.rules
    }

    /// Fails unless the layers that the snapshot shows apply.
    pub fn require_applied(&self) -> Result<()> {
        let problems = self
            .families
            .iter()
            .flat_map(|(_, family)| family.diagnostics(&self.snapshot.shown, self.rules()));
        Failure::unless_empty(problems.filter(|problem| problem.is_error()).collect())
    }

    /// The fork's own layers, without mods.
    pub fn layers(&self) -> LayerSet {
        self.rules().stack.own_layers()
    }

    pub fn patched_paths(&self) -> BTreeSet<&TreePath> {
        self.family_of.keys().collect()
    }

    pub fn family(&self, path: &TreePath) -> Option<&Family> {
        Some(&self.families[*self.family_of.get(path)?].1)
    }

    /// The baseline's files that no layer touches.
    pub fn unpatched(&self) -> impl Iterator<Item = (&TreePath, &crate::sys::scan::Entry)> {
        self.snapshot
            .baseline
            .iter()
            .filter(|(path, _)| !self.family_of.contains_key(*path))
    }

    /// Returns the files of the patched families, as the `shown` layers generate them.
    pub fn patched(&self, shown: &LayerSet) -> Result<BTreeMap<TreePath, File>> {
        let files: Vec<_> = self
            .families
            .par_iter()
            .map(|(_, family)| family.files(shown, self.rules()))
            .collect();
        Ok(collect_all(files)?
            .into_iter()
            .flatten()
            .map(|(path, generated)| (path, generated.file))
            .collect())
    }
}
