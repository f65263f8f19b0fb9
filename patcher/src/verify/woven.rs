//! A fork with every layer and mod applied in memory, so that any selection of them is only a view.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::diagnostic::{Result, collect_all};
use crate::disk::scan::Listing;
use crate::disk::state::Selection;
use crate::fork::Fork;
use crate::fork::inputs::Inputs;
use crate::model::family::{Family, OnMiss, Sources};
use crate::model::file::File;
use crate::model::path::TreePath;
use crate::model::rules::Rules;
use crate::model::stack::LayerSet;

pub struct Woven {
    pub inputs: Inputs,
    /// Those that any layer touches.
    pub families: Vec<(Sources, Family)>,
    /// For each of their paths, the index of its family.
    family_of: BTreeMap<TreePath, usize>,
}

impl Woven {
    pub fn new(fork: &Fork, baselines: Vec<Listing>) -> Result<Self> {
        let inputs = fork.inputs_on(baselines, &Selection::default())?;
        let (groups, all) = (inputs.patched_groups(), inputs.rules.stack.all());
        let progress = fork.feedback.progress("Applying", groups.len());
        let families = groups.par_iter().inspect(|_| progress.inc(1)).map(|group| {
            let sources = inputs.sources(group)?;
            let family = Family::weave(&sources, &all, &inputs.rules, OnMiss::Skip);
            Ok((sources, family))
        });
        let families = collect_all(families.collect::<Vec<_>>())?;
        let paths =
            groups.into_iter().zip(0..).flat_map(|(group, index)| group.into_iter().zip(std::iter::repeat(index)));
        Ok(Self { inputs, families, family_of: paths.collect() })
    }

    pub fn rules(&self) -> &Rules {
        &self.inputs.rules
    }

    /// The fork's own layers, without mods.
    pub fn layers(&self) -> LayerSet {
        let stack = &self.rules().stack;
        stack.ids().filter(|&layer| !stack[layer].is_mod).collect()
    }

    pub fn patched_paths(&self) -> BTreeSet<&TreePath> {
        self.family_of.keys().collect()
    }

    pub fn family(&self, path: &TreePath) -> Option<&Family> {
        Some(&self.families[*self.family_of.get(path)?].1)
    }

    /// The baseline's files that no layer touches.
    pub fn unpatched(&self) -> impl Iterator<Item = (&TreePath, &crate::disk::scan::Entry)> {
        self.inputs.baseline.iter().filter(|(path, _)| !self.family_of.contains_key(*path))
    }

    /// The rest of the tree, as `shown` makes it.
    pub fn patched(&self, shown: &LayerSet) -> Result<BTreeMap<TreePath, File>> {
        let files: Vec<_> = self.families.par_iter().map(|(_, family)| family.files(shown, self.rules())).collect();
        Ok(collect_all(files)?.into_iter().flatten().map(|(path, generated)| (path, generated.file)).collect())
    }
}
