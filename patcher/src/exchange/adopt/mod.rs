//! Takes over a fork that is kept in Stratum's, Paper's or tModLoader's layout.

mod compare;
mod convert;
mod layout;
mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use compare::Compared;
pub use layout::Layout;

use self::convert::{Converter, OldFile, root_of};
use self::layout::{OldFork, PAPER_FEATURES};
use super::draft::{Draft, stage_info};
use super::import::{Incoming, layer_names, mail_files, read_mailbox, without_empty};
use crate::diagnostic::{Code, Result, list_some};
use crate::disk::journal::{Change, Transaction};
use crate::disk::scan::{Entry, Listing, Role, Scan};
use crate::disk::state::Selection;
use crate::disk::{STORE_FOLDER, Store, write};
use crate::feedback::Feedback;
use crate::fork::init::stage_git_files;

use crate::fork::{Fork, lockfile, stage_kept_file};
use crate::model::family::target_of;
use crate::model::path::TreePath;
use crate::model::stack::LayerId;
use crate::settings::Settings;
use crate::settings::document::Document;
use crate::settings::folder::Folder;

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
    pub excuses: crate::model::excuses::Excuses,
    pub compared: Option<Compared>,
}

/// Writes settings, lock and layers, or nothing. The tree is left to `bootstrap`.
pub fn adopt(root: &Path, options: &Options, feedback: &Feedback) -> Result<Adopted> {
    let store = root.join(STORE_FOLDER);
    let had_store = store.exists();
    let outcome = open_and_adopt(root, options, feedback);
    // Staged files that are still there belong to a journal, which the next command needs.
    if outcome.is_err() && !had_store && !store.join("staging").exists() {
        let _ = write::remove_all(&store);
    }
    outcome
}

fn open_and_adopt(root: &Path, options: &Options, feedback: &Feedback) -> Result<Adopted> {
    // First, as it finishes an adoption that was killed.
    let store = Store::open(root, feedback)?;
    let present = settings::present(root)?;
    let old = OldFork::detect(root, options.layout, &options.order)?;
    let has_features = old.layout == Layout::Paper && root.join(PAPER_FEATURES).is_dir();
    let features = if has_features { read_mailbox(&root.join(PAPER_FEATURES), PAPER_FEATURES)? } else { Vec::new() };
    let features = without_empty(features, feedback);
    let names = layer_names(&features, |name| {
        old.folders.iter().any(|folder| folder.name() == name) || root.join(PAPER_FEATURES).join(name).exists()
    });
    let feature_folders = names.iter().map(|name| Folder::new(&format!("{PAPER_FEATURES}/{name}")));
    let layers: Vec<Folder> = old.folders.iter().cloned().chain(feature_folders).collect();

    let written = settings::adopted(root, &present, &old, &layers, options)?;
    let document = Document::decode(crate::settings::FILE, &written)?;
    let fork = Fork { settings: Settings::read(&document, root)?, store, document, feedback };
    let old_tree = options.compare.as_ref().map(|(folder, name)| fork.scan_copy(folder, name)).transpose()?;
    let mut draft = Draft::new(&fork, fork.survey(Some(Selection::default()))?)?;
    let mut converter =
        Converter { draft: &mut draft, layout: old.layout, old_tree: old_tree.as_ref(), ends_bare: BTreeMap::new() };
    let mut old_files = fill_layers(&mut converter, old.folders.len(), &features)?;
    if has_features {
        old_files.extend(feature_files(&fork)?);
    }

    let generated = fork.generate_whole(&draft.survey)?.files;
    let mut compared = None;
    if let Some((tree, (_, name))) = old_tree.zip(options.compare.as_ref()) {
        draft.survey.tree = tree;
        draft.survey.assume_modes(&generated);
        match compare::compare(&draft.survey, name, &generated, &draft.spoiled) {
            Ok(same) => compared = Some(same),
            Err(differences) => draft.misfits.extend(differences.0),
        }
    }
    draft.require_fit()?;
    let lock = fork.proven_lock(draft.inputs())?;

    let transaction = Transaction::begin(&fork.store)?;
    stage_kept_file(&transaction, root, ".", crate::settings::FILE, Some(written))?;
    stage_kept_file(&transaction, root, ".", lockfile::FILE, Some(lock.to_toml()))?;
    stage_git_files(&transaction, root, &fork.settings)?;
    for (folder, feature) in layers[old.folders.len()..].iter().zip(&features) {
        stage_info(&transaction, folder, &feature.message.info)?;
    }
    let set_aside = stage_layers(&transaction, &draft, &old_files)?;
    transaction.commit(None)?;
    let excuses = lock.excuses();
    let baselines = fork.settings.baselines.iter().filter_map(|baseline| baseline.folder().cloned()).collect();
    Ok(Adopted {
        layout: old.layout,
        layers,
        baselines,
        passed_over: old.passed_over,
        kept: old_files.len() - set_aside.len(),
        set_aside,
        excuses,
        compared,
    })
}

/// Empties the layers, which were read as if they were ours, and fills them again from the bottom.
/// The first `folders` come from the old folders, and the rest from `features`.
fn fill_layers(converter: &mut Converter, folders: usize, features: &[Incoming]) -> Result<Vec<OldFile>> {
    let inputs = &mut converter.draft.survey.inputs;
    let stack = inputs.rules.stack.clone();
    let mut listings: BTreeMap<LayerId, Listing> = BTreeMap::new();
    for files in inputs.layer_files.values_mut() {
        for file in files.extract_if(.., |file| !stack[file.layer].is_mod) {
            listings.entry(file.layer).or_default().insert(file.name, file.entry);
        }
    }
    inputs.layer_files.retain(|_, files| !files.is_empty());

    let (mut old_files, mut source_root) = (Vec::new(), None);
    for layer in stack.ids().take(folders) {
        let (files, mut root) = (listings.remove(&layer).unwrap_or_default(), None);
        if converter.layout == Layout::Paper {
            let (mut targets, name): (Vec<TreePath>, _) = (files.keys().map(target_of).collect(), &*stack[layer].name);
            // The features patch the same files as `sources`.
            for feature in features.iter().filter(|_| name == "sources") {
                targets.extend(feature.locate()?.into_iter().filter_map(|located| located.old));
            }
            let usual = if name == "sources" { "java" } else { name };
            root = root_of(targets.into_iter(), &converter.draft.inputs().baseline, usual);
            for feature in features.iter().filter(|_| name == "sources") {
                for located in (Incoming { directory: root.clone(), ..feature.clone() }).locate()? {
                    if let Some((is_bare, path)) = located.old_file_ends_bare().zip(located.old) {
                        converter.ends_bare.entry(path).or_insert(is_bare);
                    }
                }
            }
        }
        old_files.extend(converter.layer(layer, root.as_ref(), files)?);
        source_root.get_or_insert(root);
    }
    let strays: Vec<_> = old_files.iter().filter(|file| file.place.is_none()).map(|file| &file.path).collect();
    if !strays.is_empty() {
        let warning = STRAY.warning(format!("these lie among the patches, but are none: {}", list_some(strays)));
        converter
            .draft
            .fork
            .feedback
            .report(warning.help(format!("in a layer they would join the tree, so they go to `{ORIGINALS}`")));
    }
    for (layer, feature) in stack.ids().skip(folders).zip(features) {
        converter.draft.add_patch(layer, &Incoming { directory: source_root.clone().flatten(), ..feature.clone() })?;
    }
    Ok(old_files)
}

fn feature_files(fork: &Fork) -> Result<Vec<OldFile>> {
    let (folder, mount) = (fork.root().join(PAPER_FEATURES), TreePath::parse(PAPER_FEATURES).ok());
    let ignore = Default::default();
    let scan =
        Scan { folder: &folder, name: PAPER_FEATURES, role: Role::Layer, mount: mount.as_ref(), ignore: &ignore };
    let mut listing = scan.run(&fork.store)?;
    let mails =
        mail_files(&folder)?.into_iter().filter_map(|name| listing.remove_entry(&*format!("{PAPER_FEATURES}/{name}")));
    Ok(mails.map(|(path, entry)| OldFile { path, entry, place: None }).collect())
}

/// Stages what turns the old files into the layers, and lists those that are set aside.
fn stage_layers(transaction: &Transaction, draft: &Draft, old_files: &[OldFile]) -> Result<Vec<TreePath>> {
    let inputs = draft.inputs();
    let mut files: BTreeMap<TreePath, (Option<&Entry>, Option<&Entry>)> = BTreeMap::new();
    let mut set_aside = Vec::new();
    for OldFile { path, entry, place } in old_files {
        files.entry(path.clone()).or_default().0 = Some(entry);
        let in_layer = place.as_ref().and_then(|(layer, name)| inputs.layer_file(*layer, name));
        if in_layer.is_none_or(|new| new.facts.digest != entry.facts.digest) {
            let original = entry.read()?;
            transaction.stage(&Change {
                folder: ORIGINALS,
                path,
                old: None,
                new: Some(&original),
                is_precious: true,
            })?;
            set_aside.push(path.clone());
        }
    }
    for file in inputs.layer_files.values().flatten().filter(|file| !inputs.rules.stack[file.layer].is_mod) {
        let path =
            TreePath::parse(&inputs.rules.layer_file(file.layer, &file.name)).expect("the layers lie in the fork");
        files.entry(path).or_default().1 = Some(&file.entry);
    }
    let digest = |entry: Option<&Entry>| entry.map(|entry| entry.facts.digest);
    for (path, (old, new)) in files.iter().filter(|(_, (old, new))| digest(*old) != digest(*new)) {
        let new = new.map(Entry::read).transpose()?;
        transaction.stage(&Change { folder: ".", path, old: digest(*old), new: new.as_ref(), is_precious: true })?;
    }
    Ok(set_aside)
}
