//! Everything that the tree is generated from, listed but not yet read.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use rayon::prelude::*;

use super::{Fork, lockfile};
use crate::diagnostic::{Code, Failure, Result, USAGE, collect_all};
use crate::disk::read;
use crate::disk::scan::{Entry, Listing, Role};
use crate::disk::state::Selection;
use crate::disk::walk::Walk;
use crate::model::family::{Sources, target_of};
use crate::model::file::Digest;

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

/// The inputs before any file of a baseline or layer is read.
pub(super) struct InputWalks {
    pub baselines: Vec<Walk>,
    /// One for each layer of `stack`.
    pub layers: Vec<Walk>,
    pub stack: Stack,
    pub shown: LayerSet,
    pub lock: Option<Vec<u8>>,
}

/// The paths of one family.
pub type Group = BTreeSet<TreePath>;

impl Fork<'_> {
    /// Does not compare the baseline with the lock; see [`Fork::check_lock`].
    pub fn inputs(&self, selection: &Selection) -> Result<Inputs> {
        self.read_inputs(self.walk_inputs(selection)?)
    }

    /// The inputs with other baselines, one for each of the settings, in place of those that the settings name.
    pub fn inputs_on(&self, baselines: Vec<Listing>, selection: &Selection) -> Result<Inputs> {
        let InputWalks { stack, shown, layers, lock, .. } = self.walk_layers(selection)?;
        self.assemble(baselines, self.read_all(layers)?, stack, shown, lock)
    }

    pub fn scan_baselines(&self) -> Result<Vec<Listing>> {
        self.read_all(self.walk_baselines()?)
    }

    pub(super) fn walk_inputs(&self, selection: &Selection) -> Result<InputWalks> {
        let (baselines, rest) = rayon::join(|| self.walk_baselines(), || self.walk_layers(selection));
        Ok(InputWalks { baselines: baselines?, ..rest? })
    }

    pub(super) fn read_inputs(
        &self,
        InputWalks { baselines, layers, stack, shown, lock }: InputWalks,
    ) -> Result<Inputs> {
        let (baselines, layers) = rayon::join(|| self.read_all(baselines), || self.read_all(layers));
        self.assemble(baselines?, layers?, stack, shown, lock)
    }

    fn read_all(&self, walks: Vec<Walk>) -> Result<Vec<Listing>> {
        collect_all(walks.into_par_iter().map(|walk| walk.read(&self.store)).collect::<Vec<_>>())
    }

    fn walk_baselines(&self) -> Result<Vec<Walk>> {
        collect_all(self.settings.baselines.iter().map(|baseline| {
            let folder = self.fetcher().fetch(&baseline.source, self.known_commit(&baseline.source).as_deref())?;
            let name = baseline.folder().map_or(baseline.name(), |folder| folder.as_str());
            self.scan(&folder, name, Role::Baseline, baseline.mount.as_ref()).walk(&self.store)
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

    /// All but the baselines.
    fn walk_layers(&self, selection: &Selection) -> Result<InputWalks> {
        let (stack, shown) = self.stack(selection)?;
        let folders: Vec<&str> = stack.ids().map(|layer| stack[layer].folder.as_str()).collect();
        let walk = |name| self.scan(&self.root().join(name), name, Role::Layer, None).walk(&self.store);
        let layers = collect_all(folders.into_par_iter().map(walk).collect::<Vec<_>>())?;
        let lock = read::optional(&self.root().join(lockfile::FILE))?;
        Ok(InputWalks { baselines: Vec::new(), layers, stack, shown, lock })
    }

    fn assemble(
        &self,
        baselines: Vec<Listing>,
        listings: Vec<Listing>,
        stack: Stack,
        shown: LayerSet,
        lock: Option<Vec<u8>>,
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
        let rules = Rules {
            stack,
            tree: settings.tree.to_string(),
            text: settings.text.clone(),
            diff: settings.diff,
            markers: settings.markers.clone(),
            excuses: lock.as_deref().map(lockfile::Lock::excuses_in).unwrap_or_default(),
            mounts: settings.baselines.iter().map(|baseline| (baseline.mount.clone(), baseline.public)).collect(),
            baseline_folders: crate::model::path::folders_of(baseline.keys()).map(str::to_owned).collect(),
        };
        Ok(Inputs { rules, shown, baseline, baseline_paths, layer_files, lock, by_digest: OnceLock::new() })
    }

    /// Changes whenever anything does that the tree or its diagnostics depend on.
    pub fn fingerprint(&self, inputs: &Inputs) -> Digest {
        const BATCH: usize = 32 << 10;
        let stack = &inputs.rules.stack;
        let mut hasher = blake3::Hasher::new();
        let mut data = self.fingerprint_start(stack, &inputs.shown, inputs.lock.as_deref());
        let mut add = |parts: &[&[u8]]| {
            push_parts(&mut data, parts);
            if data.len() >= BATCH {
                hasher.update(&data);
                data.clear();
            }
        };
        for (path, entry) in &inputs.baseline {
            add(&[path.as_str().as_bytes(), &[entry.mode as u8], entry.facts.digest.as_bytes()]);
        }
        for LayerFile { layer, name, entry } in inputs.layer_files.values().flatten() {
            let folder = stack[*layer].folder.as_bytes();
            add(&[folder, name.as_str().as_bytes(), &[entry.mode as u8], entry.facts.digest.as_bytes()]);
        }
        hasher.update(&data).finalize().into()
    }

    /// What a fingerprint covers besides the files of the baselines and the layers.
    pub(super) fn fingerprint_start(&self, stack: &Stack, shown: &LayerSet, lock: Option<&[u8]>) -> Vec<u8> {
        let mut data = Vec::new();
        let version = env!("CARGO_PKG_VERSION").as_bytes();
        push_parts(
            &mut data,
            &[version, self.document.source.as_bytes(), Digest::of(lock.unwrap_or_default()).as_bytes()],
        );
        for layer in stack.ids() {
            let base: Vec<u8> =
                stack.ids().filter(|_| stack[layer].is_mod).map(|other| u8::from(stack.sees(layer, other))).collect();
            push_parts(&mut data, &[stack[layer].folder.as_bytes(), &[u8::from(shown.contains(layer))], &base]);
        }
        data
    }
}

/// Each with its length, so that no two lists give the same bytes.
fn push_parts(data: &mut Vec<u8>, parts: &[&[u8]]) {
    for part in parts {
        data.extend_from_slice(&(part.len() as u32).to_le_bytes());
        data.extend_from_slice(part);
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
