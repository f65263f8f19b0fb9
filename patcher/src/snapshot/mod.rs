//! Reads a fork, and never changes it. [`files::Files`] is the fork's folder, a [`setup::Setup`]
//! adds its settings, and a [`Snapshot`] lists its baselines and layers.

pub mod clean_clone;
mod exact_files;
pub mod files;
pub mod fingerprint;
mod ignored_by_git;
pub mod load;
pub mod lock;
pub mod missing_sources;
pub mod mods;
pub mod origins;
pub mod parent;
pub mod paths;
mod pruning;
mod resemblances;
#[cfg(feature = "full")]
pub mod revision;
pub mod settings;
pub mod setup;
pub mod stages;
pub mod trace;
mod unlisted;
pub mod woven;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use self::lock::Lock;
use self::resemblances::ResemblanceCache;
use self::settings::Settings;
use crate::core::crash;
use crate::core::diagnostic::{Diagnostic, Result, collect_all};
use crate::core::family::{Family, Group, OnMiss, Sources, target_of};
use crate::core::file::{Digest, FileMap};
use crate::core::path::{TreePath, folders_of};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet, Selection};
use crate::sys::fault;
use crate::sys::fetched::Fetched;
use crate::sys::read;
use crate::sys::scan::{Entry, Listing};

/// A file of a layer.
#[derive(Clone, Debug)]
pub struct LayerFile {
    pub layer: LayerId,
    pub name: TreePath,
    pub entry: Entry,
}

/// Everything that the tree is generated from, at one moment. Files are listed, and read when they are needed.
#[derive(Clone)]
pub struct Snapshot {
    pub settings: Arc<Settings>,
    pub rules: Rules,
    pub selection: Selection,
    /// The layers and mods that the selection applies.
    pub shown: LayerSet,
    /// The files of all baselines, by their paths in the tree.
    pub baseline: Arc<Listing>,
    /// For each baseline of the settings, its paths in the tree.
    pub baseline_paths: Arc<Vec<Vec<TreePath>>>,
    /// The files of all layers and mods, by the path in the tree that they add or patch.
    pub layer_files: BTreeMap<TreePath, Vec<LayerFile>>,
    pub lock: Option<Vec<u8>>,
    /// For each baseline of the settings that is a git source, its commit.
    commits: Vec<Option<String>>,
    /// For each baseline of the settings, the folder that it was read from.
    baseline_tops: Vec<PathBuf>,
    /// An error for each `remove` or `replace` rule that matches nothing, or not as often as its
    /// `count` says.
    idle_rules: Vec<Diagnostic>,
    /// The files in the layers' folders that `ignore` hides, by their paths from the fork's folder.
    hidden_layer_files: Vec<String>,
    pub inherited: parent::Inherited,
    /// The game's files that `remove` and `remove_list` took out of the baseline.
    removed: Arc<Listing>,
    fetched: Arc<Fetched>,
    ignores_case: bool,
    binaries: Arc<OnceLock<HashMap<Digest, Entry>>>,
    resemblances: Arc<ResemblanceCache>,
}

fn folders_in(baseline: &Listing) -> BTreeSet<String> {
    folders_of(baseline.keys()).map(str::to_owned).collect()
}

impl Snapshot {
    /// Returns the paths of each family that contains one of `seeds`. Renames and copies in the
    /// layers tie paths into a family, and `links` adds further ties.
    pub fn groups<'p>(
        &'p self,
        seeds: impl IntoIterator<Item = &'p TreePath>,
        links: &[(&'p TreePath, &'p TreePath)],
    ) -> Vec<Group> {
        let stored = self.layer_files.iter().flat_map(|(target, files)| {
            files
                .iter()
                .filter_map(move |file| Some((target, file.entry.facts.source.as_ref()?)))
        });
        let mut neighbours: HashMap<&TreePath, Vec<&TreePath>> = HashMap::new();
        for (a, b) in stored.chain(links.iter().copied()) {
            neighbours.entry(a).or_default().push(b);
            neighbours.entry(b).or_default().push(a);
        }
        let mut grouped = BTreeSet::new();
        let mut groups = Vec::new();
        for seed in seeds {
            let (mut group, mut pending) = (Group::new(), vec![seed]);
            while let Some(path) = pending.pop() {
                if grouped.insert(path) {
                    group.insert(path.clone());
                    pending.extend(neighbours.get(path).into_iter().flatten());
                }
            }
            groups.extend((!group.is_empty()).then_some(group));
        }
        groups
    }

    /// Returns the paths of each family that a layer touches.
    pub fn patched_groups(&self) -> Vec<Group> {
        self.groups(self.layer_files.keys(), &[])
    }

    /// Runs `work` for each of `groups`, in parallel. A panic in it is reported with the family's file.
    pub fn each_family<T: Send>(
        &self,
        groups: &[Group],
        work: impl Fn(&Group) -> T + Sync,
    ) -> Vec<T> {
        let run = |group: &Group| {
            let path = group.first().expect("a group has a path");
            self.working_on(path, || work(group))
        };
        // Files differ greatly in size, so large batches would leave a core idle at the end.
        groups.par_iter().with_max_len(8).map(run).collect()
    }

    /// Runs `work`. A panic in it is reported with the tree's file at `path`.
    pub fn working_on<T>(&self, path: &TreePath, work: impl FnOnce() -> T) -> T {
        crash::working_on(
            || self.rules.tree_file(path),
            || {
                fault::before_work_on(path.as_str());
                work()
            },
        )
    }

    /// Reads a family's files from the baseline and the layers.
    pub fn sources(&self, group: &Group) -> Result<Sources> {
        let mut sources = Sources::default();
        for path in group {
            if let Some(entry) = self.baseline.get(path) {
                sources.baseline.insert(path.clone(), entry.read()?);
            }
            for file in self.layer_files.get(path).into_iter().flatten() {
                sources
                    .entries
                    .insert((file.layer, file.name.clone()), file.entry.read()?);
            }
        }
        if sources.has_delta() {
            read::load_all(sources.files_mut())?;
        }
        Ok(sources)
    }

    pub fn layer_file(&self, layer: LayerId, name: &TreePath) -> Option<&Entry> {
        let files = self.layer_files.get(&target_of(name))?;
        files
            .iter()
            .find(|file| file.layer == layer && file.name == *name)
            .map(|file| &file.entry)
    }

    /// Finds a binary file with this content in the baseline or a layer.
    pub fn binary_with(&self, digest: &Digest) -> Option<&Entry> {
        let index = self.binaries.get_or_init(|| {
            let entries = self
                .baseline
                .values()
                .chain(self.layer_files.values().flatten().map(|file| &file.entry));
            entries
                .filter(|entry| entry.facts.is_binary)
                .map(|entry| (entry.facts.digest, entry.clone()))
                .collect()
        });
        index.get(digest)
    }

    /// Returns a snapshot of the same layers on another baseline.
    pub fn with_baseline(&self, baseline: Listing) -> Self {
        let mut other = Self {
            binaries: Arc::default(),
            resemblances: Arc::default(),
            ..self.clone()
        };
        other.rules.baseline_folders = folders_in(&baseline);
        Self {
            baseline: Arc::new(baseline),
            ..other
        }
    }

    /// Returns the snapshot with one file of a layer added, replaced or, for `None`, removed.
    pub fn with_entry(mut self, layer: LayerId, name: TreePath, entry: Option<Entry>) -> Self {
        let target = target_of(&name);
        let mut files = self.layer_files.remove(&target).unwrap_or_default();
        files.retain(|file| (file.layer, &file.name) != (layer, &name));
        files.extend(entry.map(|entry| LayerFile { layer, name, entry }));
        files.sort_by(|a, b| (a.layer, &a.name).cmp(&(b.layer, &b.name)));
        if !files.is_empty() {
            self.layer_files.insert(target, files);
        }
        Self {
            binaries: Arc::default(),
            ..self
        }
    }

    pub fn with_lock(mut self, lock: &Lock) -> Self {
        self.rules.excuses = lock.excuses();
        Self {
            lock: Some(lock.to_toml()),
            ..self
        }
    }

    /// Applies the layers of `view` to the families that contain `paths`. Returns their files, and
    /// the errors of the hunks that did not apply.
    pub fn files_in<'p>(
        &'p self,
        paths: impl IntoIterator<Item = &'p TreePath>,
        view: &LayerSet,
    ) -> Result<(FileMap, Vec<Diagnostic>)> {
        let family = |group: &Group| {
            let family = Family::weave(&self.sources(group)?, view, &self.rules, OnMiss::Skip);
            Ok((
                family.plain_files(view, &self.rules)?,
                family.diagnostics(view, &self.rules),
            ))
        };
        let families = collect_all(self.each_family(&self.groups(paths, &[]), family))?;
        let (files, diagnostics): (Vec<_>, Vec<_>) = families.into_iter().unzip();
        Ok((
            files.into_iter().flatten().collect(),
            diagnostics
                .into_iter()
                .flatten()
                .filter(Diagnostic::is_error)
                .collect(),
        ))
    }
}
