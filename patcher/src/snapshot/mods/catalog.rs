//! All mods of a fork, including disabled and broken ones.

use std::collections::{BTreeMap, BTreeSet};

use super::contents::PATCHES;
use super::manifest::{self, Manifest};
use super::roster::Roster;
use crate::core::diagnostic::{Result, USAGE, list_some};
use crate::core::names::MODS_FOLDER;
use crate::core::stack::Selection;
use crate::snapshot::settings::check_layer_count;
use crate::snapshot::setup::Setup;

/// Mods, by their names.
pub type Names<'a> = BTreeSet<&'a str>;

pub struct Mod {
    /// Its folder's name.
    pub name: String,
    pub enabled: bool,
    /// What the manifest says. The fork's roster can override it.
    pub is_enabled_by_default: bool,
    /// A failure here matters only once the mod is applied.
    pub manifest: Result<Manifest>,
}

pub struct Catalog {
    pub mods: BTreeMap<String, Mod>,
    /// Folders that have no manifest, and so are no mods.
    pub strays: Vec<String>,
}

/// Relative to the fork's folder.
pub fn folder_of(name: &str) -> String {
    format!("{MODS_FOLDER}/{name}")
}

/// Relative to the fork's folder.
pub fn manifest_of(name: &str) -> String {
    format!("{}/{}", folder_of(name), manifest::FILE)
}

/// Relative to the fork's folder.
pub fn layer_of(name: &str) -> String {
    format!("{}/{PATCHES}", folder_of(name))
}

impl Mod {
    fn read(setup: &Setup, name: String) -> Option<Self> {
        let document = match setup.files.read_document(&manifest_of(&name)).transpose()? {
            Ok(document) => document,
            Err(failure) => {
                return Some(Self {
                    name,
                    enabled: true,
                    is_enabled_by_default: true,
                    manifest: Err(failure),
                });
            }
        };
        let manifest = Manifest::read(&document).and_then(|manifest| {
            if manifest.name == name {
                return Ok(manifest);
            }
            let message = format!(
                "the mod is named `{}`, but its folder is named `{name}`",
                manifest.name
            );
            Err(document
                .key("name")
                .error(message)
                .help("give the folder and the mod the same name")
                .into())
        });
        let enabled = match &manifest {
            Ok(manifest) => manifest.enabled.unwrap_or(true),
            Err(_) => !manifest::says_disabled(&document),
        };
        Some(Self {
            name,
            enabled,
            is_enabled_by_default: enabled,
            manifest,
        })
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        self.manifest
            .iter()
            .flat_map(|manifest| manifest.dependencies.keys())
            .map(String::as_str)
    }

    /// Returns the mods that must come before this one if they are applied: its required and
    /// optional dependencies.
    pub fn predecessors(&self) -> impl Iterator<Item = &str> {
        let optional = self
            .manifest
            .iter()
            .flat_map(|manifest| manifest.optional_dependencies.keys());
        self.dependencies().chain(optional.map(String::as_str))
    }
}

impl Catalog {
    pub fn read(setup: &Setup) -> Result<Self> {
        let (mut mods, mut strays) = (BTreeMap::new(), Vec::new());
        let switches = Roster::read(&setup.files)?.enabled;
        for name in setup.files.folders_in(MODS_FOLDER)? {
            match Mod::read(setup, name.clone()) {
                Some(found) => {
                    let enabled = switches.get(&name).copied().unwrap_or(found.enabled);
                    mods.insert(name, Mod { enabled, ..found });
                }
                None => strays.push(name),
            }
        }
        check_layer_count(setup.settings.layers.len() + mods.len())?;
        Ok(Self { mods, strays })
    }

    /// The mod that the user named on the command line.
    pub fn find(&self, name: &str) -> Result<&Mod> {
        self.mods.get(name).ok_or_else(|| {
            let help = if self.mods.is_empty() {
                "create a mod with `patcher mod new`, or install a mod with `patcher mod add`. \
                 The fork has no mods yet"
                    .to_owned()
            } else {
                format!(
                    "use one of the fork's mods: {}",
                    list_some(self.mods.keys())
                )
            };
            USAGE
                .error(format!("there is no mod `{name}`"))
                .help(help)
                .into()
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.mods.keys().map(String::as_str)
    }

    /// Returns the mods that `selection` applies. The selection may be old, so names of mods that
    /// are gone are ignored.
    pub fn selected(&self, selection: &Selection) -> Names<'_> {
        let is_selected = |each: &&Mod| {
            selection.upto.is_none()
                && (each.enabled || selection.with.contains(&each.name))
                && !selection.without.contains(&each.name)
        };
        self.mods
            .values()
            .filter(is_selected)
            .map(|each| each.name.as_str())
            .collect()
    }

    /// The selection that applies exactly `names`.
    pub fn selection_of(&self, names: &Names) -> Selection {
        let (with, without) = self
            .mods
            .keys()
            .cloned()
            .partition(|name| names.contains(name.as_str()));
        Selection {
            upto: None,
            with,
            without,
        }
    }

    /// A mod with all that it depends on, directly or not, as far as the fork has them.
    pub fn with_dependencies<'a>(&'a self, name: &'a str) -> Names<'a> {
        let (mut found, mut pending) = (Names::new(), vec![name]);
        while let Some(name) = pending.pop() {
            if let Some(each) = self.mods.get(name)
                && found.insert(name)
            {
                pending.extend(each.dependencies());
            }
        }
        found
    }
}
