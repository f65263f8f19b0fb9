//! `mod add`: installs a mod from a stranger. Nothing of it is run.

use std::path::Path;

use super::incoming::IncomingMod;
use super::upkeep::{Description, check_room, read_and_warn};
use super::{intent, put_mod};
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::document::Document;
use crate::core::file::File;
use crate::snapshot::mods::catalog::{Catalog, Mod, folder_of};
use crate::snapshot::mods::manifest::Manifest;
use crate::snapshot::mods::{contents, manifest};
use crate::sys::read;
use crate::sys::scan::{Entry, Listing};
use crate::workspace::Workspace;

const INSTALLED: Code = Code::problem("mod-installed");

pub struct Added {
    pub description: Description,
    /// Where the mod that it replaced was saved.
    pub saved: Option<String>,
}

/// `source` is the command line's word for the mod, and `location` the path that it would mean.
pub fn add(workspace: &Workspace, source: &str, location: &Path, replace: bool) -> Result<Added> {
    let setup = &workspace.setup()?;
    // The incoming mod is given back, as its files are read when the draft is written.
    let ((name, saved, _), _) = workspace.transact(intent(), |draft| {
        let incoming = IncomingMod::fetch(setup, source, location)?;
        let mut files = contents::list(setup, &incoming.folder, &incoming.name)?;
        let manifest_name = format!("{}/{}", incoming.name, manifest::FILE);
        let document = Document::decode(
            &manifest_name,
            &read::text_file(&incoming.folder.join(manifest::FILE), &manifest_name)?,
        )?;
        let new = Manifest::read(&document)?;

        let (catalog, target) = (Catalog::read(setup)?, folder_of(&new.name));
        let (mut old_files, mut saved) = (Listing::new(), None);
        match catalog.mods.get(&new.name) {
            None => check_room(setup, &catalog, &new.name)?,
            Some(old) if replace => {
                // Whether it is on is the player's choice, not the new version's.
                if old.enabled != new.enabled.unwrap_or(true) {
                    files.insert(
                        manifest::path(),
                        Entry::of_tree(File::regular(manifest::with_enabled(
                            &document,
                            old.enabled,
                        )?)),
                    );
                }
                old_files = contents::list(setup, &setup.root().join(&target), &target)?;
                // It may hold edits that exist nowhere else.
                saved = draft.rescue(Some(&old.name), old_files.clone());
            }
            Some(old) => return Err(already_installed(old).into()),
        }
        put_mod(draft, &new.name, &old_files, &files);
        Ok((new.name, saved, incoming))
    })?;
    Ok(Added {
        description: Description::of(setup, read_and_warn(setup)?.find(&name)?),
        saved,
    })
}

fn already_installed(old: &Mod) -> Diagnostic {
    let version = old
        .manifest
        .as_ref()
        .map(|manifest| format!(", in version {}", manifest.version));
    INSTALLED
        .error(format!(
            "the mod `{}` is already installed{}",
            old.name,
            version.unwrap_or_default()
        ))
        .in_file(folder_of(&old.name))
        .help("pass `--replace`, which saves the installed one under `.patcher/` first")
}
