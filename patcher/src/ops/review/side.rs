//! Loads one side of a review with all of its layers applied, and gives access to its files.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::changes::Revision;
use super::replaced_baseline;
use super::settings::Configuration;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::names::MODS_FOLDER;
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet, Selection};
use crate::core::weave::{Event, Weave};
use crate::snapshot::Snapshot;
use crate::snapshot::mods::contents;
use crate::snapshot::revision::{RevisionFolder, Trust};
use crate::snapshot::setup::Setup;
use crate::snapshot::woven::Woven;
use crate::sys::git::repository::{Commit, Repository};
use crate::sys::process::git;
use crate::sys::scan::Listing;
use crate::sys::scan::{Entry, Role};

pub struct ReviewSide {
    pub revision: Revision,
    pub woven: Woven,
    pub configuration: Configuration,
    /// Errors that make the tree differ from what its author had: a baseline that does not match
    /// the lock, and patches that do not apply.
    pub wrong_baselines: Vec<Diagnostic>,
    pub failed_patches: Vec<Diagnostic>,
    /// The baseline's files that git tracks as they are, by their paths in the tree.
    pub committed_baseline: BTreeSet<TreePath>,
    /// Each mod's files other than its patches, by their paths from the fork's folder.
    mod_files: BTreeMap<LayerId, Listing>,
    /// The temporary folder with the revision's files, which is deleted when this is dropped.
    _export: Option<RevisionFolder>,
}

/// Only the old side may be on an earlier baseline than the one on disk. On the new side that is a
/// fault, which the reviewer must hear of.
#[derive(Clone, Copy)]
pub enum Age<'a> {
    /// `folder` is where the user says that the earlier baseline is.
    Old {
        folder: Option<&'a Path>,
    },
    New,
}

/// A file of one side, with the `shown` layers applied.
#[derive(Clone)]
pub struct FileVersion<'a> {
    pub side: &'a ReviewSide,
    pub weave: Cow<'a, Weave>,
    pub shown: LayerSet,
}

pub type FileVersions<'a> = BTreeMap<TreePath, FileVersion<'a>>;

impl ReviewSide {
    pub fn of_working_copy(setup: &Setup) -> Result<Self> {
        Self::new(
            setup,
            setup.snapshot(&Selection::default())?,
            Revision {
                name: "the working copy".to_owned(),
                commit: None,
            },
            &git::tracked_files(setup.root()).unwrap_or_default(),
        )
    }

    pub fn of_commit(
        working: &Setup,
        repository: &Repository,
        name: &str,
        commit: Commit,
        age: Age,
    ) -> Result<Self> {
        let export = RevisionFolder::of(repository, commit, &working.files)?;
        let revision = Revision {
            name: name.to_owned(),
            commit: Some(commit.id()),
        };
        let side = export
            .load(working, Trust::DataOnly)
            .and_then(|(setup, mut snapshot)| {
                // `load` takes `public` from the working copy, which may itself be the change under
                // review. So a baseline counts as public only if the revision says so too.
                let declared = export
                    .settings()
                    .into_iter()
                    .flat_map(|settings| settings.baselines);
                for ((_, is_public), baseline) in snapshot.rules.mounts.iter_mut().zip(declared) {
                    *is_public &= baseline.public;
                }
                if let Age::Old { folder } = age
                    && snapshot.check_lock().is_err()
                    && let Some(restored) = replaced_baseline::restore(&snapshot, working, folder)?
                {
                    snapshot = restored;
                }
                Self::new(&setup, snapshot, revision, &export.names)
            });
        let side = side.map_err(|failure| {
            failure.map(|error| error.note(format!("this problem is in {name}")))
        })?;
        Ok(Self {
            _export: Some(export),
            ..side
        })
    }

    /// `committed` lists the files that git tracks, by their paths from the fork's folder.
    fn new(
        setup: &Setup,
        snapshot: Snapshot,
        revision: Revision,
        committed: &[String],
    ) -> Result<Self> {
        let woven = Woven::new(snapshot, setup.files.feedback)?;
        let wrong_baselines = woven
            .snapshot
            .check_lock()
            .err()
            .map_or_else(Vec::new, |failure| failure.0);
        let of_patches = woven
            .families
            .iter()
            .flat_map(|(_, family)| &family.problems);
        let failed_patches = of_patches
            .map(|problem| problem.diagnostic.clone())
            .filter(Diagnostic::is_error)
            .collect();

        let committed_baseline = committed_baseline(&woven.snapshot, committed);
        let stack = &woven.rules().stack;
        let in_mods = committed
            .iter()
            .filter(|name| name.starts_with(MODS_FOLDER));
        let committed: Vec<TreePath> = in_mods
            .filter_map(|name| TreePath::parse(name).ok())
            .collect();
        let mut mod_files = BTreeMap::new();
        for layer in stack.ids().filter(|&layer| stack[layer].is_mod) {
            let name = format!("{MODS_FOLDER}/{}", stack[layer].name);
            let mount = TreePath::parse(&name).ok();
            let mut listing = Listing::new();
            // A committed file is shown even if it looks like a leftover, because the mod's code
            // can include any file.
            for path in &committed {
                if path.folders().any(|folder| folder == name) {
                    let entry = Entry::at(&setup.root().join(path.as_str()), path, Role::Tree)?;
                    listing.extend(entry.map(|entry| (path.clone(), entry)));
                }
            }
            let files = contents::files(setup, &setup.root().join(&name), &name)?.into_iter();
            listing.extend(files.map(|(path, entry)| (path.mounted_at(mount.as_ref()), entry)));
            listing.retain(|path, _| !path.folders().any(|folder| folder == stack[layer].folder));
            mod_files.insert(layer, listing);
        }
        Ok(Self {
            revision,
            configuration: Configuration::of(setup, &woven.snapshot)?,
            woven,
            wrong_baselines,
            failed_patches,
            committed_baseline,
            mod_files,
            _export: None,
        })
    }

    pub fn name_of(&self, layer: LayerId) -> &str {
        &self.woven.rules().stack[layer].name
    }

    pub fn find_mod(&self, name: &str) -> Option<LayerId> {
        let stack = &self.woven.rules().stack;
        stack.find(name).filter(|&layer| stack[layer].is_mod)
    }

    /// Returns all paths, before and after renames, of the families in which `layer` has a file.
    pub fn paths_touched_by(&self, layer: LayerId) -> impl Iterator<Item = &TreePath> {
        let families = self.woven.families.iter();
        let touched = families
            .filter(move |(sources, _)| sources.entries.keys().any(|(other, _)| *other == layer));
        touched
            .flat_map(|(_, family)| &family.weaves)
            .flat_map(|weave| {
                let renames = weave.events.iter().filter_map(|(_, event)| {
                    if let Event::Rename(path) = event {
                        Some(path)
                    } else {
                        None
                    }
                });
                renames.chain([&weave.path])
            })
    }

    /// Returns the files at `paths` in the tree of the `shown` layers. A path that it lacks is left
    /// out.
    pub fn versions(
        &self,
        paths: &BTreeSet<&TreePath>,
        shown: &LayerSet,
    ) -> Result<FileVersions<'_>> {
        let mut versions = FileVersions::new();
        for &path in paths {
            let weave = match (
                self.woven.family(path),
                self.woven.snapshot.baseline.get(path),
            ) {
                (Some(family), _) => family
                    .find(path, shown)
                    .map(|index| Cow::Borrowed(&family.weaves[index])),
                (None, Some(entry)) => Some(Cow::Owned(Weave::new(
                    None,
                    path.clone(),
                    &entry.read()?,
                    self.woven.rules().text.rule(path),
                ))),
                (None, None) => None,
            };
            versions.extend(weave.map(|weave| {
                (
                    path.clone(),
                    FileVersion {
                        side: self,
                        weave,
                        shown: shown.clone(),
                    },
                )
            }));
        }
        Ok(versions)
    }

    /// Returns a mod's files other than its patches, as if its layer added them to the tree.
    pub fn mod_versions(&self, layer: LayerId) -> Result<FileVersions<'_>> {
        let rules = self.woven.rules();
        let versions = self
            .mod_files
            .get(&layer)
            .into_iter()
            .flatten()
            .map(|(path, entry)| {
                let weave = Cow::Owned(Weave::new(
                    Some(layer),
                    path.clone(),
                    &entry.read()?,
                    rules.text.rule(path),
                ));
                Ok((
                    path.clone(),
                    FileVersion {
                        side: self,
                        weave,
                        shown: rules.stack.through(layer),
                    },
                ))
            });
        versions.collect()
    }

    /// `other` is a file of the other side. Returns the layer among `shown` that deletes that file
    /// on this side.
    pub fn deleter_of(&self, other: &FileVersion, shown: &LayerSet) -> Option<&str> {
        let weaves = &self.woven.family(&other.weave.path)?.weaves;
        let mut same = weaves.iter().filter(|weave| {
            weave.path == other.weave.path
                && weave.creator.map(|layer| self.name_of(layer)) == other.creator()
        });
        same.find_map(|weave| weave.deleter(shown))
            .map(|layer| self.name_of(layer))
    }
}

/// Returns the paths in the tree of the `committed` files that lie in a baseline's folder.
fn committed_baseline(snapshot: &Snapshot, committed: &[String]) -> BTreeSet<TreePath> {
    let mut paths = BTreeSet::new();
    for baseline in &snapshot.settings.baselines {
        if let Some(folder) = baseline.source.folder()
            && baseline.steps.keep_the_layout()
        {
            let prefix = format!("{}/", folder.as_str());
            let inside = committed
                .iter()
                .filter_map(|name| TreePath::parse(name.strip_prefix(&prefix)?).ok());
            paths.extend(inside.map(|path| path.mounted_at(baseline.mount.as_ref())));
        }
    }
    paths
}

impl<'a> FileVersion<'a> {
    pub fn path(&self) -> &TreePath {
        self.weave.last_path(&self.shown)
    }

    /// Returns the layer that added the file, or `None` for a file of the baseline.
    pub fn creator(&self) -> Option<&'a str> {
        self.weave.creator.map(|layer| self.side.name_of(layer))
    }

    /// Returns the highest shown layer that has a matching event on the file, such as a rename.
    pub fn last_layer_with_event(&self, is_wanted: fn(&Event) -> bool) -> Option<&'a str> {
        self.weave
            .events_in(&self.shown)
            .rfind(|(_, event)| is_wanted(event))
            .map(|(layer, _)| self.side.name_of(*layer))
    }

    /// Returns the text, or nothing for a binary file.
    pub fn body(&self) -> Vec<u8> {
        self.weave.body_in(&self.shown).unwrap_or_default()
    }

    /// If a layer stores this file as a copy, returns its source: as the layers below leave it or,
    /// if it is no longer at that path, as the baseline has it.
    pub fn copy_source(&self) -> Option<Self> {
        let (path, layer) = self.weave.copied_from.as_ref().zip(self.weave.creator)?;
        let below = [
            &self.side.woven.rules().stack[layer].base,
            &LayerSet::default(),
        ];
        below
            .into_iter()
            .find_map(|shown| self.side.versions(&[path].into(), shown).ok()?.remove(path))
    }

    /// Returns the same file with no layer applied.
    pub fn pristine(&self) -> Self {
        Self {
            shown: LayerSet::default(),
            ..self.clone()
        }
    }
}
