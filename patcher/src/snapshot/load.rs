//! Loads a [`Snapshot`]. It first walks the folders and then reads the files, so that a command can
//! stop after the walk.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::lock::Lock;
use super::parent::{Inherited, Provided};
use super::setup::Setup;
use super::{LayerFile, Snapshot};
use crate::core::diagnostic::Diagnostic;
use crate::core::diagnostic::{Code, Result, collect_all};
use crate::core::diagnostic::{Failure, LIMIT};
use crate::core::document::Document;
use crate::core::family::target_of;
use crate::core::names::{LAYER_FILE, LOCK_FILE, SETTINGS_FILE};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet, Selection, Stack};
use crate::sources::spec::Baseline;
use crate::sources::spec::Source;
use crate::sys::scan::{Listing, Role, Scan};
use crate::sys::walk::Walk;

const SHARED_PATH: Code = Code::fatal("baselines-overlap");

/// The walked folders of a fork's baselines and layers, none of whose files is read yet.
pub struct InputWalks {
    baselines: BaselineWalks,
    /// For each baseline, its `remove_list`.
    pub removal_lists: Vec<Option<Document>>,
    pub layers: LayerWalks,
}

#[derive(Default)]
struct BaselineWalks {
    /// The walk of each baseline, with its commit if it is a git source.
    walks: Vec<(Walk, Option<String>)>,
    inherited: Inherited,
}

pub struct LayerWalks {
    /// One for each layer of `stack`.
    walks: Vec<Walk>,
    pub selection: Selection,
    pub stack: Stack,
    pub shown: LayerSet,
    pub lock: Option<Vec<u8>>,
}

impl InputWalks {
    pub fn of_baselines(&self) -> impl Iterator<Item = &Walk> {
        self.baselines.walks.iter().map(|(walk, _)| walk)
    }

    pub fn of_layers(&self) -> impl Iterator<Item = &Walk> {
        self.layers.walks.iter()
    }

    pub fn skipped_baselines(&self) -> bool {
        self.of_baselines().any(|walk| walk.is_skipped)
    }
}

/// Makes a baseline's files available, at the given commit if any. The usual one is
/// [`Setup::provide`].
pub type Fetch<'f> = &'f (dyn Fn(&Baseline, Option<&str>) -> Result<Provided> + Sync);

impl Setup<'_> {
    /// Loads the snapshot. It does not compare the baselines with the lock; see
    /// [`Snapshot::check_lock`].
    pub fn snapshot(&self, selection: &Selection) -> Result<Snapshot> {
        self.read_inputs(self.walk_inputs(selection)?)
    }

    pub fn walk_inputs(&self, selection: &Selection) -> Result<InputWalks> {
        self.walk_inputs_with(selection, &|baseline, commit| self.fetch(baseline, commit))
    }

    pub fn walk_inputs_with(&self, selection: &Selection, fetch: Fetch) -> Result<InputWalks> {
        let (baselines, layers) = rayon::join(
            || self.find_baselines(fetch, |scan| scan.walk(self.files.store)),
            || self.walk_layers(selection),
        );
        self.input_walks(baselines?, layers)
    }

    /// Walks only the layers. The listings of the baselines will come from the cache, and may be
    /// out of date.
    pub fn walk_layers_only(&self, selection: &Selection) -> Result<InputWalks> {
        let baselines = self
            .find_baselines(&|baseline, commit| self.fetch(baseline, commit), |scan| {
                Ok(scan.skipped())
            });
        self.input_walks(baselines?, self.walk_layers(selection))
    }

    /// Makes the walks that [`Setup::walk_layers_only`] left out.
    pub fn walk_baselines(&self, inputs: &mut InputWalks) -> Result<()> {
        let fetch: Fetch = &|baseline, commit| self.fetch(baseline, commit);
        inputs.baselines = self.find_baselines(fetch, |scan| scan.walk(self.files.store))?;
        Ok(())
    }

    fn fetch(&self, baseline: &Baseline, commit: Option<&str>) -> Result<Provided> {
        self.provide(&baseline.source, &baseline.steps, commit)
    }

    fn find_baselines(
        &self,
        fetch: Fetch,
        walk: impl Fn(Scan) -> Result<Walk>,
    ) -> Result<BaselineWalks> {
        let mut found = BaselineWalks::default();
        let mut find = |baseline: &Baseline| {
            let known = self.known_commit(&baseline.source);
            let Provided { folder, inherited } = fetch(baseline, known.as_deref())?;
            found.inherited.add(inherited, baseline.mount.as_ref())?;
            let name = match &baseline.source {
                Source::Path(folder) if baseline.steps.keep_the_layout() => folder.as_str(),
                _ => baseline.name(),
            };
            let walk = walk(Scan {
                folder: &folder,
                name,
                role: Role::Baseline,
                mount: baseline.mount.as_ref(),
                ignore: &self.settings.ignore,
            })?;
            found
                .walks
                .push((walk, known.or_else(|| self.known_commit(&baseline.source))));
            Result::Ok(())
        };
        let mut errors: Vec<Diagnostic> = Vec::new();
        for baseline in &self.settings.baselines {
            errors.extend(
                find(baseline)
                    .err()
                    .into_iter()
                    .flat_map(|failure| failure.0),
            );
            // The limit exists to bound the work, so the remaining baselines are not tried.
            if errors.iter().any(|error| error.code == LIMIT) {
                break;
            }
        }
        Failure::unless_empty(errors).map(|()| found)
    }

    fn input_walks(
        &self,
        baselines: BaselineWalks,
        layers: Result<LayerWalks>,
    ) -> Result<InputWalks> {
        let removal_lists = self
            .settings
            .baselines
            .iter()
            .map(|baseline| self.removal_list(baseline));
        Ok(InputWalks {
            baselines,
            removal_lists: collect_all(removal_lists)?,
            layers: layers?,
        })
    }

    fn walk_layers(&self, selection: &Selection) -> Result<LayerWalks> {
        let (stack, shown) = self.stack(selection)?;
        let folders: Vec<&str> = stack
            .ids()
            .map(|layer| stack[layer].folder.as_str())
            .collect();
        let walk = |name| self.walk(&self.root().join(name), name, Role::Layer, None);
        let walks = collect_all(folders.into_par_iter().map(walk).collect::<Vec<_>>())?;
        Ok(LayerWalks {
            walks,
            selection: selection.clone(),
            stack,
            shown,
            lock: self.files.read(LOCK_FILE)?,
        })
    }

    /// Reads the walked files, and applies the baselines' `remove` and `replace` rules.
    pub fn read_inputs(
        &self,
        InputWalks {
            baselines,
            removal_lists,
            layers,
        }: InputWalks,
    ) -> Result<Snapshot> {
        let LayerWalks {
            walks,
            selection,
            stack,
            shown,
            lock,
        } = layers;
        let BaselineWalks {
            walks: baselines,
            inherited,
        } = baselines;
        let hidden_layer_files = walks.iter().flat_map(Walk::ignored_files).collect();
        let baseline_tops = baselines
            .iter()
            .map(|(walk, _)| walk.folder.clone())
            .collect();
        let (baselines, commits) = baselines.into_iter().unzip();
        let (baselines, layers) = rayon::join(|| self.read_all(baselines), || self.read_all(walks));
        let (mut baselines, mut idle_rules, mut removed) = (baselines?, Vec::new(), Listing::new());
        for ((baseline, list), listing) in self
            .settings
            .baselines
            .iter()
            .zip(&removal_lists)
            .zip(&mut baselines)
        {
            idle_rules.extend(self.apply_rules(baseline, list.as_ref(), listing, &mut removed)?);
        }
        let (baseline, baseline_paths) = self.join_baselines(baselines)?;

        let layer_files = by_target(stack.ids().zip(layers?));
        let settings = Arc::clone(&self.settings);
        let rules = Rules {
            stack,
            tree: settings.tree.to_string(),
            text: settings.text.clone(),
            diff: settings.diff,
            widest_context: settings.diff.widest_context(),
            markers: settings.markers.clone(),
            excuses: lock.as_deref().map(Lock::excuses_in).unwrap_or_default(),
            mounts: settings
                .baselines
                .iter()
                .map(|baseline| (baseline.mount.clone(), baseline.public))
                .collect(),
            baseline_folders: super::folders_in(&baseline),
            knows_run_bits: self.files.store.knows_run_bits,
        };
        Ok(Snapshot {
            settings,
            rules,
            selection,
            shown,
            layer_files,
            lock,
            commits,
            baseline_tops,
            idle_rules,
            hidden_layer_files,
            inherited,
            removed: Arc::new(removed),
            fetched: Arc::clone(&self.files.store.fetched),
            baseline: Arc::new(baseline),
            baseline_paths: Arc::new(baseline_paths),
            ignores_case: self.files.store.ignores_case(),
            binaries: Arc::default(),
            resemblances: Arc::default(),
        })
    }

    fn read_all(&self, walks: Vec<Walk>) -> Result<Vec<Listing>> {
        collect_all(
            walks
                .into_par_iter()
                .map(|walk| self.files.list(walk))
                .collect::<Vec<_>>(),
        )
    }

    /// Merges the listings of all baselines, and also returns the paths of each. Fails if two share
    /// a path.
    fn join_baselines(&self, listings: Vec<Listing>) -> Result<(Listing, Vec<Vec<TreePath>>)> {
        let paths = listings
            .iter()
            .map(|listing| listing.keys().cloned().collect())
            .collect();
        let mut joined = Listing::new();
        for (mut listing, baseline) in listings.into_iter().zip(&self.settings.baselines) {
            if let Some(path) = listing.keys().find(|path| joined.contains_key(*path)) {
                let error = SHARED_PATH.error(format!(
                    "baseline `{}` and a baseline listed before it both contain `{path}`",
                    baseline.name()
                ));
                return Err(error
                    .in_file(SETTINGS_FILE)
                    .help(
                        "set `mount` to a different folder for each baseline, so that their \
                         files do not overlap in the tree",
                    )
                    .into());
            }
            joined.append(&mut listing);
        }
        Ok((joined, paths))
    }
}

/// Groups the files of the layers by the path in the tree that they add or patch.
fn by_target(
    layers: impl Iterator<Item = (LayerId, Listing)>,
) -> BTreeMap<TreePath, Vec<LayerFile>> {
    let mut files: BTreeMap<TreePath, Vec<LayerFile>> = BTreeMap::new();
    for (layer, listing) in layers {
        for (name, entry) in listing {
            if name.as_str() != LAYER_FILE {
                files
                    .entry(target_of(&name))
                    .or_default()
                    .push(LayerFile { layer, name, entry });
            }
        }
    }
    files
}
