//! `mod add`: installs a mod from a stranger. Nothing of it is run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::catalog::{Catalog, Mod, folder_of};
use super::contents;
use super::incoming::Incoming;
use super::manifest::{self, Manifest};
use super::upkeep::{Description, check_room, read_and_warn};
use crate::diagnostic::{Code, Diagnostic, IoContext, Result, collect_all};
use crate::disk::journal::{Change, Transaction};
use crate::disk::scan::Listing;
use crate::disk::write;
use crate::fork::Fork;
use crate::model::file::File;
use crate::model::path::TreePath;
use crate::settings::document::Document;

const INSTALLED: Code = Code::problem("mod-installed");

type Files = BTreeMap<TreePath, File>;

pub struct Added {
    pub description: Description,
    /// Where the mod that it replaced was saved.
    pub saved: Option<String>,
}

/// `source` is the command line's word for the mod, and `location` the path that it would mean.
pub fn add(fork: &Fork, source: &str, location: &Path, replace: bool) -> Result<Added> {
    let incoming = Incoming::fetch(fork, source, location)?;
    let (folder, source) = (&incoming.folder, &incoming.name);
    let listing = contents::list(fork, folder, source)?;
    let mut files: Files =
        collect_all(listing.iter().map(|(path, entry)| Ok((path.clone(), entry.read()?))))?.into_iter().collect();
    let path = folder.join(manifest::FILE);
    let document =
        Document::decode(&format!("{source}/{}", manifest::FILE), &std::fs::read(&path).cannot("read", &path)?)?;
    let new = Manifest::read(&document)?;

    let (catalog, target) = (Catalog::read(fork)?, folder_of(&new.name));
    let (mut old_files, mut saved) = (Listing::new(), None);
    match catalog.mods.get(&new.name) {
        None => check_room(fork, &catalog, &new.name)?,
        Some(old) if replace => {
            // Whether it is on is the player's choice, not the new version's.
            if old.enabled != new.enabled.unwrap_or(true) {
                files.insert(manifest::path(), File::regular(manifest::with_enabled(&document, old.enabled)?));
            }
            old_files = contents::list(fork, &fork.root().join(&target), &target)?;
            // It may hold edits that exist nowhere else.
            let folder = saved.insert(format!("{}/{}", fork.store.new_rescue_folder(), old.name));
            fork.store.rescue(folder, &old_files)?;
        }
        Some(old) => return Err(already_installed(old).into()),
    }
    install(fork, &target, &old_files, &files)?;
    let catalog = read_and_warn(fork)?;
    Ok(Added { description: Description::of(fork, catalog.find(&new.name)?), saved })
}

fn already_installed(old: &Mod) -> Diagnostic {
    let version = old.manifest.as_ref().map(|manifest| format!(", in version {}", manifest.version));
    INSTALLED
        .error(format!("the mod `{}` is already installed{}", old.name, version.unwrap_or_default()))
        .in_file(folder_of(&old.name))
        .help("pass `--replace`, which saves the installed one under `.patcher/` first")
}

fn install(fork: &Fork, folder: &str, old: &Listing, new: &Files) -> Result<()> {
    let transaction = Transaction::begin(&fork.store)?;
    if old.is_empty() {
        stage_new_mod(&transaction, folder, new)?;
    } else {
        for path in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let old = old.get(path).map(|entry| entry.facts.digest);
            transaction.stage(&Change { folder, path, old, new: new.get(path), is_precious: true })?;
        }
    }
    transaction.commit(None)
}

/// The mod's folder appears in one step.
pub(super) fn stage_new_mod(transaction: &Transaction, folder: &str, files: &Files) -> Result<()> {
    let staged = transaction.stage_folder(folder)?;
    files.iter().try_for_each(|(path, file)| write::create_with_folders(&staged.join(path.as_str()), file))
}
