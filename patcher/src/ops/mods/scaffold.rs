//! `mod new`.

use std::collections::BTreeMap;

use super::upkeep::check_room;
use super::{intent, put_mod};
use crate::core::diagnostic::{Result, USAGE};
use crate::core::document::FORMAT;
use crate::core::file::{File, FileMap};
use crate::core::path::TreePath;
use crate::core::portability::windows_objection;
use crate::snapshot::mods::catalog::{Catalog, folder_of};
use crate::snapshot::mods::manifest;
use crate::snapshot::setup::Setup;
use crate::sys::scan::{Entry, Listing, Role};
use crate::workspace::Workspace;
use crate::workspace::build::template::{
    Subject, {self},
};

const FIRST_VERSION: &str = "0.1.0";

/// Creates an enabled mod, and gives its files by their paths from the fork's folder.
/// Without the fork's scaffold, that is a manifest alone: a mod to extract patches into.
pub fn create(workspace: &Workspace, name: &str, uses_scaffold: bool) -> Result<Vec<String>> {
    let (files, _) = workspace.transact(intent(), |draft| {
        let files = first_files(&draft.setup()?, name, uses_scaffold)?;
        let files: Listing = files
            .into_iter()
            .map(|(path, file)| (path.clone(), Entry::new(file, &path, Role::Layer)))
            .collect();
        put_mod(draft, name, &Listing::new(), &files);
        Ok(files)
    })?;
    Ok(files
        .keys()
        .map(|path| format!("{}/{path}", folder_of(name)))
        .collect())
}

fn first_files(setup: &Setup, name: &str, uses_scaffold: bool) -> Result<FileMap> {
    let is_portable = TreePath::parse(name).is_ok_and(|path| windows_objection(&path).is_none());
    if !manifest::is_name(name) || name.contains(char::is_uppercase) || !is_portable {
        let error = USAGE.error(format!("`{name}` cannot be a new mod's name"));
        return Err(error
            .help("use lower-case letters, digits, `-` and `_`, as in `tall-trees`")
            .into());
    }
    check_room(setup, &Catalog::read(setup)?, name)?;

    let mut files = BTreeMap::new();
    if let Some(scaffold) = setup
        .settings
        .mods
        .scaffold
        .as_ref()
        .filter(|_| uses_scaffold)
    {
        // The prefix keeps any name clear of Rust's keywords, and of the crates that the fork uses.
        let package = Some(format!("mod-{name}"));
        let subject = Subject {
            name: name.to_owned(),
            version: FIRST_VERSION.to_owned(),
            package,
        };
        files = template::render(setup, "scaffold", scaffold, &[subject])?;
    }
    let manifest = format!("format = {FORMAT}\nname = \"{name}\"\nversion = \"{FIRST_VERSION}\"\n");
    files
        .entry(manifest::path())
        .or_insert(File::regular(manifest));

    Ok(files)
}
