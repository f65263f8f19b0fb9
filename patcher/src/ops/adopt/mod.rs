//! Takes over a fork that is kept in Stratum's, Paper's or tModLoader's layout, as a fork of Paper, or as mail.

mod compare;
mod convert;
mod layout;
mod mail;
mod paper_fork;
mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use compare::Compared;
pub use layout::Layout;

use self::convert::{Converter, OldFile, root_of};
use self::layout::{OldFork, UNCLEAR};
use self::mail::MailFolder;
use crate::core::diagnostic::{Code, Result, list_some};
use crate::core::exchange::apply::Incoming;
use crate::core::family::{OnMiss, target_of};
use crate::core::folder::Folder;
use crate::core::names::{LAYER_FILE, SETTINGS_FILE};
use crate::core::path::TreePath;
use crate::core::stack::LayerId;
use crate::snapshot::files::{Files, Pending};
use crate::snapshot::{LayerFile, Snapshot};
use crate::sources::spec::{Baseline, Source};
use crate::sys::checksummed::Checksummed;
use crate::sys::feedback::Feedback;
use crate::sys::git::repository::Submodule;
use crate::sys::pack::Pack;
use crate::sys::path;
use crate::sys::scan::{Listing, Role};
use crate::sys::state::State;
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::intake::files::{mail_files, read_mailbox};
use crate::workspace::intake::{Intake, layer_names, without_empty};
use crate::workspace::layer_plan::PATCHES;
use crate::workspace::start_fork;
use crate::workspace::working_copy::WorkingCopy;
use crate::workspace::{Guard, Intent, git_files};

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
    pub git_in_tree: bool,
    /// The repository and revision of the pristine source.
    pub git: Option<(String, String)>,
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
    // Opening it first finishes an adoption that was killed.
    start_fork(root, command, feedback, |workspace| {
        // Lock: adoption writes a new lock, so one left from an earlier attempt must not be blamed for a failure.
        // Proof: what the old scripts accepted, such as unmarked changes, is adopted with a warning.
        let intent = Intent::on_layers(&[Guard::Lock, Guard::Proof]);
        workspace
            .transact(intent, |draft| convert_fork(draft, root, options))
            .map(|(adopted, _)| adopted)
    })
}

fn convert_fork(draft: &mut Draft, root: &Path, options: &Options) -> Result<Adopted> {
    if let Some((address, _)) = &options.git {
        draft.files().store.set_credentials_aside(address);
    }
    let present = settings::present(root)?;
    let mut old = OldFork::detect(root, options.layout, &options.order)?;
    let has_baseline = options.git.is_some()
        || !options.baselines.is_empty()
        || present.parse::<toml::Table>()?.contains_key("baseline");
    if old.layout == Layout::Mail && !has_baseline {
        mail::add_those_of_parents(root, &mut old.mail)?;
    }
    let (mut features, mut homes, mut mails) = (Vec::new(), Vec::new(), Vec::new());
    for MailFolder {
        folder,
        mount,
        parent,
        ..
    } in &old.mail
    {
        let read = read_mailbox(
            &root.join(folder.as_str()),
            folder.as_str(),
            draft.feedback(),
        )?;
        features.extend(
            without_empty(read, draft.feedback())
                .into_iter()
                .map(|mut mail| {
                    mail.message.info.frozen |= parent.is_some();
                    Incoming {
                        directory: mount.clone(),
                        ..mail
                    }
                }),
        );
        let home = match (old.layout, mount) {
            (Layout::Mail, Some(mount)) => format!("{PATCHES}/{mount}"),
            (Layout::Mail, None) if let Some(parent) = parent => {
                format!("{PATCHES}/{}", parent.name())
            }
            (Layout::Mail, None) => PATCHES.to_owned(),
            _ => folder.to_string(),
        };
        homes.resize(features.len(), home);
        if parent.is_none() {
            mails.extend(feature_files(draft.files(), folder.as_str())?);
        }
    }
    let names = layer_names(&features, |name| {
        old.folders.iter().any(|folder| folder.name() == name)
            || old
                .mail
                .iter()
                .flat_map(|mail| &mail.parent)
                .any(|parent| parent.name().eq_ignore_ascii_case(name))
            || homes
                .chunk_by(PartialEq::eq)
                .any(|home| path::exists(&root.join(&home[0]).join(name)))
    });
    let feature_folders = homes
        .iter()
        .zip(&names)
        .map(|(home, name)| Folder::new(&format!("{home}/{name}")));
    let layers: Vec<Folder> = old.folders.iter().cloned().chain(feature_folders).collect();
    if layers.is_empty() {
        return Err(UNCLEAR
            .error("none of the patch files here contains a diff, so there is nothing to adopt")
            .help("run `patcher init` to start a new fork instead")
            .into());
    }
    draft.put_document(
        ".",
        SETTINGS_FILE,
        Some(settings::adopted(root, &present, &old, &layers, options)?),
    )?;
    git_files::add_rules(draft)?;
    fetch_from_submodules(draft, &old)?;
    if !present.parse::<toml::Table>()?.contains_key("ignore") {
        settings::add_ignore_rules(draft, &old)?;
    }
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
        .map(|(folder, name)| compare::old_tree(&setup, &snapshot, folder, name))
        .transpose()?;
    let mut converter = Converter {
        intake: Intake::new(draft),
        snapshot,
        layout: old.layout,
        old_tree: old_tree.as_ref(),
        ends_bare: BTreeMap::new(),
    };
    let mut old_files = fill_layers(&mut converter, &old.folders, &features, &homes)?;
    let name = options.compare.as_ref().map(|(_, name)| name.as_str());
    let compared = compare_with_old_tree(&mut converter.intake, old_tree.clone().zip(name))?;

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
    if !set_aside.is_empty() {
        git_files::add_lines(draft, ".gitignore", &[format!("/{ORIGINALS}/")])?;
    }
    old.folders
        .iter()
        .chain(
            old.mail
                .iter()
                .filter(|mail| mail.parent.is_none())
                .map(|mail| &mail.folder),
        )
        .for_each(|folder| draft.remove_if_empty(folder.as_str()));
    Ok(Adopted {
        layout: old.layout,
        layers,
        baselines: setup
            .settings
            .baselines
            .iter()
            .filter_map(Baseline::folder)
            .collect(),
        passed_over: old.passed_over,
        kept: old_files.len() - set_aside.len(),
        set_aside,
        excuses: lock.excuses(),
        compared,
    })
}

/// Generates the tree as `bootstrap` would, and compares it with `old_tree` (a listing and its folder's name)
/// as `status` would. Fails with every difference and every patch that did not apply.
fn compare_with_old_tree(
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
    generation.require_applied()?;
    let compared = old_tree.and_then(|(tree, name)| {
        let copy = WorkingCopy::of_copy(&setup, tree, snapshot, pack, &generation.files);
        let compared = compare::compare(&copy, name, &generation.files, &intake.failed_paths);
        compared
            .map_err(|differences| intake.errors.extend(differences.0))
            .ok()
    });
    intake.fail_on_errors().map(|()| compared)
}

/// Empties the layers, whose folders still hold the old layout, and fills them again from the bottom.
/// The first layers are converted from the old `folders`. The rest come from `features`, and lie in `homes`.
fn fill_layers(
    converter: &mut Converter,
    folders: &[Folder],
    features: &[Incoming],
    homes: &[String],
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

    let (mut old_files, mut features) = (Vec::new(), features.to_vec());
    for (layer, folder) in stack.ids().zip(folders) {
        let (files, mut root) = (listings.remove(&layer).unwrap_or_default(), None);
        if converter.layout.is_papers() {
            // The features beside the folder of source files patch the same files as it does.
            let is_source = folder.name() != "resources";
            let beside = features
                .iter_mut()
                .zip(homes)
                .filter(|(_, home)| is_source && Folder::new(home).parent() == folder.parent());
            let beside: Vec<&mut Incoming> = beside.map(|(feature, _)| feature).collect();

            let mut targets: Vec<TreePath> = files.keys().map(target_of).collect();
            for feature in &beside {
                targets.extend(
                    feature
                        .locate()?
                        .into_iter()
                        .filter_map(|located| located.old),
                );
            }
            let usual = if folder.name() == "sources" {
                "java"
            } else {
                folder.name()
            };
            root = root_of(targets.into_iter(), &snapshot.baseline, usual);

            for feature in beside {
                feature.directory.clone_from(&root);
                for located in feature.locate()? {
                    if let Some((is_bare, path)) = located.old_file_ends_bare().zip(located.old) {
                        converter.ends_bare.entry(path).or_insert(is_bare);
                    }
                }
            }
        }
        old_files.extend(converter.layer(layer, root.as_ref(), files)?);
    }

    let strays: Vec<_> = old_files
        .iter()
        .filter(|file| file.place.is_none())
        .map(|file| &file.path)
        .collect();
    if !strays.is_empty() {
        let warning = STRAY.warning(format!(
            "these files are in the folders of patches, but are not patches: {}",
            list_some(strays)
        ));
        converter
            .intake
            .draft
            .feedback()
            .report(warning.help(format!(
                "look for them in `{ORIGINALS}/` after the fork is adopted. They are moved there \
                 because a layer would copy them into the tree"
            )));
    }
    for (layer, feature) in stack.ids().skip(folders.len()).zip(&features) {
        converter.intake.add_patch(layer, feature)?;
    }
    Ok(old_files)
}

/// Fills the cache from checked-out submodules, which saves fetching the same commit from the network.
fn fetch_from_submodules(draft: &mut Draft, old: &OldFork) -> Result<()> {
    let setup = draft.setup()?;
    for Submodule { folder, commit, .. } in old
        .mail
        .iter()
        .filter_map(|mail| mail.submodule(setup.root()))
    {
        let is_used = setup.settings.baselines.iter().any(|baseline| {
            baseline
                .source
                .repository()
                .is_some_and(|(_, rev)| rev == commit)
        });
        if is_used && path::exists(&setup.root().join(folder.as_str()).join(".git")) {
            let _ = setup.fetcher().fetch(
                &Source::Git {
                    location: folder.to_string(),
                    rev: commit.clone(),
                },
                Some(&commit),
            );
        }
    }
    Ok(())
}

fn feature_files(files: &Files, name: &str) -> Result<Vec<OldFile>> {
    let (mut listing, folder) = (files.list_all(name, Role::Layer)?, TreePath::known(name));
    let mails = mail_files(&files.root.join(name))?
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
