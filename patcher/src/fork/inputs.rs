//! Everything that the tree is generated from, listed but not yet read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use rayon::prelude::*;

use super::{Fork, lockfile};
use crate::diagnostic::{Code, Failure, Result, USAGE, collect_all};
use crate::disk::read;
use crate::disk::scan::{Entry, Listing, Role, Scan};
use crate::disk::state::Selection;
use crate::model::family::{Sources, target_of};
use crate::model::file::Digest;
use crate::model::markers::Level;
use crate::model::path::TreePath;
use crate::model::rules::Rules;
use crate::model::stack::{Layer, LayerId, LayerSet, Stack};
use crate::settings::layer::{self, LayerInfo};

const REQUIRES: Code = Code::problem("layer-requires");
const SHARED_PATH: Code = Code::fatal("baselines-overlap");

/// A file of a layer.
#[derive(Clone, Debug)]
pub struct LayerFile {
    pub layer: LayerId,
    pub name: TreePath,
    pub entry: Entry,
}

pub struct Inputs {
    pub rules: Rules,
    /// The layers and mods that the selection applies.
    pub shown: LayerSet,
    /// All baselines, by path in the tree.
    pub baseline: Listing,
    /// For each baseline of the settings, its paths in the tree.
    pub baseline_paths: Vec<Vec<TreePath>>,
    /// By the path in the tree that they stand for.
    pub layer_files: BTreeMap<TreePath, Vec<LayerFile>>,
    pub lock: Option<Vec<u8>>,
    by_digest: OnceLock<HashMap<Digest, Entry>>,
}

/// The paths of one family.
pub type Group = BTreeSet<TreePath>;

impl Fork<'_> {
    /// Does not compare the baseline with the lock; see [`Fork::check_lock`].
    pub fn inputs(&self, selection: &Selection) -> Result<Inputs> {
        let (baselines, layers) = rayon::join(|| self.scan_baselines(), || self.scan_layers(selection));
        self.assemble(baselines?, layers?)
    }

    /// The inputs with other baselines, one for each of the settings, in place of those that the settings name.
    pub fn inputs_on(&self, baselines: Vec<Listing>, selection: &Selection) -> Result<Inputs> {
        self.assemble(baselines, self.scan_layers(selection)?)
    }

    pub fn scan_baselines(&self) -> Result<Vec<Listing>> {
        collect_all(self.settings.baselines.iter().map(|baseline| {
            let folder = crate::sources::folder_of(self, baseline)?;
            let name = baseline.folder().map_or(baseline.name(), |folder| folder.as_str());
            Scan {
                folder: &folder,
                name,
                role: Role::Baseline,
                mount: baseline.mount.as_ref(),
                ignore: &self.settings.ignore,
            }
            .run(&self.store)
        }))
    }

    pub fn layer_info(&self, folder: &str) -> Result<LayerInfo> {
        let document = self.read_document(&format!("{folder}/{}", layer::FILE))?;
        document.as_ref().map_or_else(|| Ok(LayerInfo::default()), LayerInfo::read)
    }

    /// The fork's layers and then its mods, with those that `selection` applies.
    pub fn stack(&self, selection: &Selection) -> Result<(Stack, LayerSet)> {
        let infos = collect_all(self.settings.layers.iter().map(|folder| self.layer_info(folder.as_str())))?;
        let (mut stack, mut base, mut problems) = (Stack::default(), LayerSet::default(), Vec::new());
        for (folder, info) in self.settings.layers.iter().zip(infos) {
            for missing in info.requires.iter().filter(|name| stack.find(name).is_none()) {
                let error =
                    REQUIRES.error(format!("layer `{}` requires `{missing}`, which is not below it", folder.name()));
                problems.push(
                    error
                        .in_file(format!("{folder}/{}", layer::FILE))
                        .help("put that layer earlier in `layers`, or drop it from `requires`"),
                );
            }
            let layer = Layer {
                name: folder.name().to_owned(),
                folder: folder.to_string(),
                base: base.clone(),
                is_mod: false,
                frozen: info.frozen,
            };
            base.insert(stack.push(layer));
        }
        Failure::unless_empty(problems)?;
        let upto = selection.upto.as_deref().map(|name| find_layer(&stack, name)).transpose()?;
        let with_mods = crate::mods::add_to_stack(self, &mut stack, selection)?;
        let shown = upto.map_or(with_mods, |top| stack.through(top));
        Ok((stack, shown))
    }

    /// [`Fork::stack`], with each layer's files.
    pub fn scan_layers(&self, selection: &Selection) -> Result<(Stack, LayerSet, Vec<Listing>)> {
        let (stack, shown) = self.stack(selection)?;
        let folders: Vec<&str> = stack.ids().map(|layer| stack[layer].folder.as_str()).collect();
        let listings: Vec<_> = folders
            .into_par_iter()
            .map(|name| {
                Scan {
                    folder: &self.root().join(name),
                    name,
                    role: Role::Layer,
                    mount: None,
                    ignore: &self.settings.ignore,
                }
                .run(&self.store)
            })
            .collect();
        let listings = collect_all(listings)?;
        Ok((stack, shown, listings))
    }

    fn assemble(
        &self,
        baselines: Vec<Listing>,
        (stack, shown, listings): (Stack, LayerSet, Vec<Listing>),
    ) -> Result<Inputs> {
        let settings = &self.settings;
        let mut layer_files: BTreeMap<TreePath, Vec<LayerFile>> = BTreeMap::new();
        for (layer, listing) in stack.ids().zip(listings) {
            for (name, entry) in listing.into_iter().filter(|(name, _)| name.as_str() != layer::FILE) {
                layer_files.entry(target_of(&name)).or_default().push(LayerFile { layer, name, entry });
            }
        }
        let baseline_paths = baselines.iter().map(|listing| listing.keys().cloned().collect()).collect();
        let mut baseline = Listing::new();
        for (mut listing, source) in baselines.into_iter().zip(&settings.baselines) {
            if let Some(path) = listing.keys().find(|path| baseline.contains_key(*path)) {
                let error =
                    SHARED_PATH.error(format!("baseline `{}` and an earlier one both have `{path}`", source.name()));
                return Err(error.in_file(crate::settings::FILE).help("give them different values for `mount`").into());
            }
            baseline.append(&mut listing);
        }
        let lock = read::optional(&self.root().join(lockfile::FILE))?;
        let mut markers = settings.markers.clone();
        if let Some((markers, lock)) = markers.as_mut().filter(|markers| markers.level == Level::New).zip(lock.as_ref())
        {
            markers.excused = lockfile::Lock::parse(lock).map(|lock| lock.unmarked).unwrap_or_default();
        }
        let rules = Rules {
            stack,
            tree: settings.tree.to_string(),
            text: settings.text.clone(),
            diff: settings.diff,
            markers,
            mounts: settings.baselines.iter().map(|baseline| (baseline.mount.clone(), baseline.public)).collect(),
            baseline_folders: crate::model::path::folders_of(baseline.keys()).map(str::to_owned).collect(),
        };
        Ok(Inputs { rules, shown, baseline, baseline_paths, layer_files, lock, by_digest: OnceLock::new() })
    }

    /// Changes whenever anything does that the tree or its diagnostics depend on.
    pub fn fingerprint(&self, inputs: &Inputs) -> Digest {
        let mut data = Vec::with_capacity(128 * inputs.baseline.len());
        let mut add = |parts: &[&[u8]]| {
            for part in parts {
                data.extend_from_slice(&part.len().to_le_bytes());
                data.extend_from_slice(part);
            }
        };
        add(&[
            env!("CARGO_PKG_VERSION").as_bytes(),
            self.document.source.as_bytes(),
            inputs.lock.as_deref().unwrap_or_default(),
        ]);
        let stack = &inputs.rules.stack;
        for layer in stack.ids() {
            let base: Vec<u8> =
                stack.ids().filter(|_| stack[layer].is_mod).map(|other| u8::from(stack.sees(layer, other))).collect();
            add(&[stack[layer].folder.as_bytes(), &[u8::from(inputs.shown.contains(layer))], &base]);
        }
        for (path, entry) in &inputs.baseline {
            add(&[path.as_str().as_bytes(), &[entry.mode as u8], entry.facts.digest.as_bytes()]);
        }
        for LayerFile { layer, name, entry } in inputs.layer_files.values().flatten() {
            add(&[
                stack[*layer].folder.as_bytes(),
                name.as_str().as_bytes(),
                &[entry.mode as u8],
                entry.facts.digest.as_bytes(),
            ]);
        }
        Digest::of(&data)
    }
}

pub fn find_layer(stack: &Stack, name: &str) -> Result<LayerId> {
    stack.find(name).ok_or_else(|| {
        USAGE
            .error(format!("there is no layer `{name}`"))
            .help(format!("the layers are {}", stack.names(&stack.all())))
            .into()
    })
}

impl Inputs {
    /// The families that hold `seeds`. `links` ties paths together beyond the layers' renames and copies.
    pub fn groups<'p>(
        &'p self,
        seeds: impl IntoIterator<Item = &'p TreePath>,
        links: &[(&'p TreePath, &'p TreePath)],
    ) -> Vec<Group> {
        let stored = self.layer_files.iter().flat_map(|(target, files)| {
            files.iter().filter_map(move |file| Some((target, file.entry.facts.source.as_ref()?)))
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

    /// The families that any layer touches.
    pub fn patched_groups(&self) -> Vec<Group> {
        self.groups(self.layer_files.keys(), &[])
    }

    pub fn sources(&self, group: &Group) -> Result<Sources> {
        let mut sources = Sources::default();
        for path in group {
            if let Some(entry) = self.baseline.get(path) {
                sources.baseline.insert(path.clone(), entry.read()?);
            }
            for file in self.layer_files.get(path).into_iter().flatten() {
                sources.entries.insert((file.layer, file.name.clone()), file.entry.read()?);
            }
        }
        Ok(sources)
    }

    pub fn layer_file(&self, layer: LayerId, name: &TreePath) -> Option<&Entry> {
        let files = self.layer_files.get(&target_of(name))?;
        files.iter().find(|file| file.layer == layer && file.name == *name).map(|file| &file.entry)
    }

    /// A binary file of the baseline or a layer that has this content.
    pub fn binary_with(&self, digest: &Digest) -> Option<&Entry> {
        let index = self.by_digest.get_or_init(|| {
            let entries = self.baseline.values().chain(self.layer_files.values().flatten().map(|file| &file.entry));
            entries.filter(|entry| entry.facts.is_binary).map(|entry| (entry.facts.digest, entry.clone())).collect()
        });
        index.get(digest)
    }
}
