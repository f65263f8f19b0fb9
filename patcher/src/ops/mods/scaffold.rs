//! `mod new`.

use std::collections::BTreeMap;

use super::upkeep::{check_room, put_switches};
use super::{intent, put_mod};
use crate::core::diagnostic::{Result, USAGE};
use crate::core::document::{Document, FORMAT};
use crate::core::file::{File, FileMap};
use crate::core::path::TreePath;
use crate::core::portability::windows_objection;
use crate::snapshot::mods::catalog::{Catalog, folder_of, manifest_of};
use crate::snapshot::mods::manifest::{self, Manifest};
use crate::snapshot::setup::Setup;
use crate::sys::scan::{Entry, Listing, Role};
use crate::workspace::Workspace;
use crate::workspace::build::template::{self, Subject};

const FIRST_VERSION: &str = "0.1.0";

/// What a new mod starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// A manifest alone: a mod to extract patches into.
    Empty,
    Scaffold,
    ScriptScaffold,
}

pub struct Created {
    /// By their paths from the fork's folder.
    pub files: Vec<String>,
    /// The mods that it depends on and that were off.
    pub enabled: Vec<String>,
}

/// Creates an enabled mod, and enables those that its template depends on.
pub fn create(workspace: &Workspace, name: &str, start: Start) -> Result<Created> {
    let (created, _) = workspace.transact(intent(), |draft| {
        let files = first_files(&draft.setup()?, name, start)?;
        let manifest = files[&manifest::path()].content.bytes().unwrap_or_default();
        let manifest = Manifest::read(&Document::decode(&manifest_of(name), manifest)?)?;
        let enabled = match Vec::from_iter(manifest.dependencies.into_keys()).as_slice() {
            [] => Vec::new(),
            needed => put_switches(draft, needed, true)?,
        };
        let files: Listing = files
            .into_iter()
            .map(|(path, file)| (path.clone(), Entry::new(file, &path, Role::Layer)))
            .collect();
        put_mod(draft, name, &Listing::new(), &files);
        let files = files
            .keys()
            .map(|path| format!("{}/{path}", folder_of(name)));
        Ok(Created {
            files: files.collect(),
            enabled,
        })
    })?;
    Ok(created)
}

fn first_files(setup: &Setup, name: &str, start: Start) -> Result<FileMap> {
    let is_portable = TreePath::parse(name).is_ok_and(|path| windows_objection(&path).is_none());
    if !manifest::is_name(name) || name.contains(char::is_uppercase) || !is_portable {
        let error = USAGE.error(format!("`{name}` is not a valid name for a new mod"));
        return Err(error
            .help("use lower-case letters, digits, `-` and `_`, as in `tall-trees`")
            .into());
    }
    check_room(setup, &Catalog::read(setup)?, name)?;

    let mut files = BTreeMap::new();
    let settings = &setup.settings.mods;
    let setting = match start {
        Start::Empty => None,
        Start::Scaffold => Some(("scaffold", &settings.scaffold)),
        Start::ScriptScaffold => Some(("script_scaffold", &settings.script_scaffold)),
    };
    if let Some((key, scaffold)) = setting {
        let scaffold = scaffold.as_ref().ok_or_else(|| {
            let error = USAGE.error("this fork has no template for this kind of mod");
            error.help(format!(
                "set `{key}` under `[mods]` in `patcher.toml` to the folder of a template"
            ))
        })?;
        // The prefix keeps any name clear of Rust's keywords, and of the crates that the fork uses.
        let package = Some(format!("mod-{name}"));
        let subject = Subject {
            name: name.to_owned(),
            version: FIRST_VERSION.to_owned(),
            package,
        };
        files = template::render(setup, key, scaffold, &[subject])?;
    }
    let manifest = format!("format = {FORMAT}\nname = \"{name}\"\nversion = \"{FIRST_VERSION}\"\n");
    files
        .entry(manifest::path())
        .or_insert(File::regular(manifest));

    Ok(files)
}
