//! `mod add`: installs a mod from a stranger. Nothing of it is run.

use std::path::Path;

use super::incoming::IncomingMod;
use super::own_work;
use super::upkeep::{Description, check_room, read_and_warn};
use super::{change_roster, intent, put_mod};
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::snapshot::mods::catalog::{Catalog, Mod, folder_of};
use crate::snapshot::mods::contents;
use crate::snapshot::mods::manifest::Manifest;
use crate::snapshot::mods::roster::Origin;
use crate::sys::scan::Listing;
use crate::workspace::Workspace;
use crate::workspace::draft::Draft;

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
        let incoming = IncomingMod::fetch(setup, source, location, None)?;
        let (new, files, origin) = incoming.read(setup)?;
        let catalog = Catalog::read(setup)?;
        let saved = match catalog.mods.get(&new.name) {
            Some(old) if !replace => return Err(already_installed(old).into()),
            _ => install(draft, &catalog, &new, &files, &origin)?,
        };
        Ok((new.name, saved, incoming))
    })?;
    Ok(Added {
        description: Description::of(setup, read_and_warn(setup)?.find(&name)?),
        saved,
    })
}

/// Puts a mod in the place of any of its name, and gives the folder in which that one is saved.
pub(super) fn install(
    draft: &mut Draft,
    catalog: &Catalog,
    new: &Manifest,
    files: &Listing,
    origin: &Origin,
) -> Result<Option<String>> {
    let (setup, name, old) = (&draft.setup()?, &new.name, catalog.mods.get(&new.name));
    let old_files = match old {
        Some(_) => contents::installed_files(setup, name)?,
        None => check_room(setup, catalog, name).map(|()| Listing::new())?,
    };
    // They may hold edits that exist nowhere else.
    let saved = draft.back_up(Some(name), old_files.clone());
    own_work::remember_as_published(setup.files.store, files)?;
    put_mod(draft, name, &old_files, files);
    change_roster(draft, |roster| {
        roster.record(name, origin);
        // Whether it is on is the player's choice, not the new version's.
        if let Some(old) = old {
            roster.switch(name, old.enabled, new.enabled.unwrap_or(true));
        }
    })?;
    Ok(saved)
}

fn already_installed(old: &Mod) -> Diagnostic {
    let version = old
        .manifest
        .as_ref()
        .map(|manifest| format!(" (version {})", manifest.version));
    INSTALLED
        .error(format!(
            "the mod `{}` is already installed{}",
            old.name,
            version.unwrap_or_default()
        ))
        .in_file(folder_of(&old.name))
        .help(
            "pass `--replace` to replace it. The installed version is first saved under \
             `.patcher/`",
        )
}
