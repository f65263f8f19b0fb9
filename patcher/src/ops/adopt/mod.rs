//! Takes over a fork that is kept in Stratum's, Paper's or tModLoader's layout.

mod compare;
mod convert;
mod layout;
mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use compare::Compared;
pub use layout::Layout;

use self::convert::{Converter, OldFile, root_of};
use self::layout::{OldFork, PAPER_FEATURES};
use crate::core::diagnostic::{Code, Result, list_some};
use crate::core::exchange::apply::Incoming;
use crate::core::family::{OnMiss, target_of};
use crate::core::folder::Folder;
use crate::core::names::{LAYER_FILE, SETTINGS_FILE, STORE_FOLDER};
use crate::core::path::TreePath;
use crate::core::stack::LayerId;
use crate::snapshot::files::{Files, Pending};
use crate::snapshot::{LayerFile, Snapshot};
use crate::sys::checksummed::Checksummed;
use crate::sys::feedback::Feedback;
use crate::sys::pack::Pack;
use crate::sys::scan::{Listing, Role};
use crate::sys::state::State;
use crate::sys::{path, write};
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::intake::files::{mail_files, read_mailbox};
use crate::workspace::intake::{Intake, layer_names, list_copy, without_empty};
use crate::workspace::working_copy::WorkingCopy;
use crate::workspace::{Guard, Intent, Workspace, git_files};

const STRAY: Code = Code::problem("adopt-stray");

/// Every file that no layer holds byte for byte is moved here, so that nothing is deleted.
pub const ORIGINALS: &str = "before-adopt";

#[derive(Debug, Default)]
pub struct Options {
    pub layout: Option<Layout>,
    /// Each is `DIR` or `MOUNT=DIR`.
    pub baselines: Vec<String>,
    pub public: Vec<String>,
    pub tags: Vec<String>,
    pub tree: Option<String>,
    /// The layers of a chain, lowest first.
    pub order: Vec<String>,
    /// The tree that the old scripts gave, and its name for diagnostics.
    pub compare: Option<(PathBuf, String)>,
}

pub struct Adopted {
    pub layout: Layout,
    pub layers: Vec<Folder>,
    /// The folders that hold the pristine source.
    pub baselines: Vec<Folder>,
    /// The folders of `patches` that are no layers.
    pub passed_over: Vec<Folder>,
    /// How many of the old files the layers hold byte for byte.
    pub kept: usize,
    /// The others, by their old paths.
    pub set_aside: Vec<TreePath>,
    /// What the lock lets be.
    pub excuses: crate::core::excuses::Excuses,
    pub compared: Option<Compared>,
}

/// Writes settings, lock and layers, or nothing. The tree is left to `bootstrap`.
pub fn adopt(
    root: &Path,
    options: &Options,
    command: &str,
    feedback: &Feedback,
) -> Result<Adopted> {
    let store = root.join(STORE_FOLDER);
    let had_store = path::exists(&store);
    // Opening it first finishes an adoption that was killed.
    let outcome = Workspace::open(root, command, feedback).and_then(|workspace| {
        // What the old scripts let pass is adopted, with a warning.
        let intent = Intent::on_layers(&[Guard::Lock, Guard::Proof]);
        workspace
            .transact(intent, |draft| convert_fork(draft, root, options))
            .map(|(adopted, _)| adopted)
    });
    // Staged files that are still there belong to a journal, which the next command needs.
    if outcome.is_err() && !had_store && !path::exists(&store.join("staging")) {
        let _ = write::remove_all(&store);
    }
    outcome
}

fn convert_fork(draft: &mut Draft, root: &Path, options: &Options) -> Result<Adopted> {
    let present = settings::present(root)?;
    let old = OldFork::detect(root, options.layout, &options.order)?;
    let has_features = old.layout == Layout::Paper && path::is_folder(&root.join(PAPER_FEATURES));
    let features = if has_features {
        read_mailbox(&root.join(PAPER_FEATURES), PAPER_FEATURES)?
    } else {
        Vec::new()
    };
    let features = without_empty(features, draft.feedback());
    let names = layer_names(&features, |name| {
        old.folders.iter().any(|folder| folder.name() == name)
            || path::exists(&root.join(PAPER_FEATURES).join(name))
    });
    let feature_folders = names
        .iter()
        .map(|name| Folder::new(&format!("{PAPER_FEATURES}/{name}")));
    let layers: Vec<Folder> = old.folders.iter().cloned().chain(feature_folders).collect();

    let mails = if has_features {
        feature_files(draft.files())?
    } else {
        Vec::new()
    };
    draft.put_document(
        ".",
        SETTINGS_FILE,
        Some(settings::adopted(root, &present, &old, &layers, options)?),
    )?;
    git_files::add_rules(draft)?;
    for (folder, feature) in layers[old.folders.len()..].iter().zip(&features) {
        draft.put_document(
            folder.as_str(),
            LAYER_FILE,
            Some(feature.message.info.to_toml()),
        )?;
    }
    let (setup, snapshot) = (draft.setup()?, draft.snapshot()?);
    let old_tree = options
        .compare
        .as_ref()
        .map(|(folder, name)| list_copy(&setup, folder, name))
        .transpose()?;
    let mut converter = Converter {
        intake: Intake::new(draft),
        snapshot,
        layout: old.layout,
        old_tree: old_tree.as_ref(),
        ends_bare: BTreeMap::new(),
    };
    let mut old_files = fill_layers(&mut converter, old.folders.len(), &features)?;
    let name = options.compare.as_ref().map(|(_, name)| name.as_str());
    let compared = check_result(&mut converter.intake, old_tree.clone().zip(name))?;

    let snapshot = draft.snapshot()?;
    let lock = snapshot.proven_lock(draft.feedback())?;
    draft.put_lock(&lock)?;
    for OldFile { path, entry, .. } in &mails {
        draft.put(Pending {
            folder: ".".to_owned(),
            path: path.clone(),
            role: Role::Tree,
            old: Some(entry.identity()),
            new: None,
        });
    }
    old_files.extend(mails);
    let set_aside = set_aside(draft, &snapshot, &old_files);
    old.folders
        .iter()
        .for_each(|folder| draft.vacate(folder.as_str()));
    Ok(Adopted {
        layout: old.layout,
        layers,
        baselines: setup
            .settings
            .baselines
            .iter()
            .filter_map(|baseline| baseline.folder().cloned())
            .collect(),
        passed_over: old.passed_over,
        kept: old_files.len() - set_aside.len(),
        set_aside,
        excuses: lock.excuses(),
        compared,
    })
}

/// Fails with every patch that did not fit, and every difference from `old_tree`, which comes with its folder's name.
fn check_result(
    intake: &mut Intake,
    old_tree: Option<(Listing, &str)>,
) -> Result<Option<Compared>> {
    let (setup, snapshot) = (intake.draft.setup()?, intake.draft.snapshot()?);
    let store = setup.files.store;
    let pack = Arc::new(Pack::open(
        store,
        State::load(&State::path(store)).as_ref(),
    )?);
    let generation = BlobStore {
        snapshot: &snapshot,
        pack: &pack,
    }
    .generate(OnMiss::Skip, setup.files.feedback)?;
    generation.require_whole()?;
    let compared = old_tree.and_then(|(tree, name)| {
        let copy = WorkingCopy::of_copy(&setup, tree, snapshot, pack, &generation.files);
        let compared = compare::compare(&copy, name, &generation.files, &intake.spoiled);
        compared
            .map_err(|differences| intake.misfits.extend(differences.0))
            .ok()
    });
    intake.require_fit().map(|()| compared)
}

/// Empties the layers, which were read as if they were ours, and fills them again from the bottom.
/// The first `folders` come from the old folders, and the rest from `features`.
fn fill_layers(
    converter: &mut Converter,
    folders: usize,
    features: &[Incoming],
) -> Result<Vec<OldFile>> {
    let snapshot = Arc::clone(&converter.snapshot);
    let stack = &snapshot.rules.stack;
    let mut listings: BTreeMap<LayerId, Listing> = BTreeMap::new();
    for LayerFile { layer, name, entry } in snapshot
        .layer_files
        .values()
        .flatten()
        .filter(|file| !stack[file.layer].is_mod)
    {
        listings
            .entry(*layer)
            .or_default()
            .insert(name.clone(), entry.clone());
        converter
            .intake
            .draft
            .put_entry(*layer, name.clone(), None)?;
    }

    let (mut old_files, mut source_root) = (Vec::new(), None);
    for layer in stack.ids().take(folders) {
        let (files, mut root) = (listings.remove(&layer).unwrap_or_default(), None);
        if converter.layout == Layout::Paper {
            let (mut targets, name): (Vec<TreePath>, _) =
                (files.keys().map(target_of).collect(), &*stack[layer].name);
            // The features patch the same files as `sources`.
            for feature in features.iter().filter(|_| name == "sources") {
                targets.extend(
                    feature
                        .locate()?
                        .into_iter()
                        .filter_map(|located| located.old),
                );
            }
            let usual = if name == "sources" { "java" } else { name };
            root = root_of(targets.into_iter(), &snapshot.baseline, usual);
            for feature in features.iter().filter(|_| name == "sources") {
                for located in (Incoming {
                    directory: root.clone(),
                    ..feature.clone()
                })
                .locate()?
                {
                    if let Some((is_bare, path)) = located.old_file_ends_bare().zip(located.old) {
                        converter.ends_bare.entry(path).or_insert(is_bare);
                    }
                }
            }
        }
        old_files.extend(converter.layer(layer, root.as_ref(), files)?);
        source_root.get_or_insert(root);
    }
    let strays: Vec<_> = old_files
        .iter()
        .filter(|file| file.place.is_none())
        .map(|file| &file.path)
        .collect();
    if !strays.is_empty() {
        let warning = STRAY.warning(format!(
            "these lie among the patches, but are none: {}",
            list_some(strays)
        ));
        converter
            .intake
            .draft
            .feedback()
            .report(warning.help(format!(
                "in a layer they would join the tree, so they go to `{ORIGINALS}`"
            )));
    }
    for (layer, feature) in stack.ids().skip(folders).zip(features) {
        converter.intake.add_patch(
            layer,
            &Incoming {
                directory: source_root.clone().flatten(),
                ..feature.clone()
            },
        )?;
    }
    Ok(old_files)
}

fn feature_files(files: &Files) -> Result<Vec<OldFile>> {
    let (mut listing, folder) = (
        files.list_all(PAPER_FEATURES, Role::Layer)?,
        TreePath::known(PAPER_FEATURES),
    );
    let mails = mail_files(&files.root.join(PAPER_FEATURES))?
        .into_iter()
        .filter_map(|name| listing.remove_entry(&*name));
    Ok(mails
        .map(|(name, entry)| OldFile {
            path: folder.join(&name),
            entry,
            place: None,
        })
        .collect())
}

/// Copies the old files that the layers of `snapshot` do not hold byte for byte, and lists them.
fn set_aside(draft: &mut Draft, snapshot: &Snapshot, old_files: &[OldFile]) -> Vec<TreePath> {
    let changed = old_files.iter().filter(|OldFile { entry, place, .. }| {
        let in_layer = place
            .as_ref()
            .and_then(|(layer, name)| snapshot.layer_file(*layer, name));
        in_layer.is_none_or(|new| new.facts.digest != entry.facts.digest)
    });
    let paths = changed.map(|OldFile { path, entry, .. }| {
        draft.put(Pending {
            folder: ORIGINALS.to_owned(),
            path: path.clone(),
            role: Role::Tree,
            old: None,
            new: Some(entry.clone()),
        });
        path.clone()
    });
    paths.collect()
}
