//! `mod new`.

use std::collections::BTreeMap;

use super::add::stage_new_mod;
use super::catalog::{Catalog, folder_of};
use super::manifest;
use super::template::{self, Subject};
use super::upkeep::check_room;
use crate::diagnostic::{Result, USAGE};
use crate::disk::journal::Transaction;
use crate::fork::Fork;
use crate::model::file::File;
use crate::model::path::TreePath;
use crate::model::portability::windows_objection;
use crate::settings::document::FORMAT;

const FIRST_VERSION: &str = "0.1.0";

/// Creates an enabled mod, and gives its files by their paths from the fork's folder.
/// Without the fork's scaffold, that is a manifest alone: a mod to extract patches into.
pub fn create(fork: &Fork, name: &str, uses_scaffold: bool) -> Result<Vec<String>> {
    let is_portable = TreePath::parse(name).is_ok_and(|path| windows_objection(&path).is_none());
    if !manifest::is_name(name) || name.contains(char::is_uppercase) || !is_portable {
        let error = USAGE.error(format!("`{name}` cannot be a new mod's name"));
        return Err(error.help("use lower-case letters, digits, `-` and `_`, as in `tall-trees`").into());
    }
    check_room(fork, &Catalog::read(fork)?, name)?;

    let mut files = BTreeMap::new();
    if let Some(scaffold) = fork.settings.mods.scaffold.as_ref().filter(|_| uses_scaffold) {
        // The prefix keeps any name clear of Rust's keywords, and of the crates that the fork uses.
        let package = Some(format!("mod-{name}"));
        let subject = Subject { name: name.to_owned(), version: FIRST_VERSION.to_owned(), package };
        files = template::render(fork, "scaffold", scaffold, &[subject])?;
    }
    let manifest = format!("format = {FORMAT}\nname = \"{name}\"\nversion = \"{FIRST_VERSION}\"\n");
    files.entry(manifest::path()).or_insert(File::regular(manifest));

    let (folder, transaction) = (folder_of(name), Transaction::begin(&fork.store)?);
    stage_new_mod(&transaction, &folder, &files)?;
    transaction.commit(None)?;
    Ok(files.keys().map(|path| format!("{folder}/{path}")).collect())
}
