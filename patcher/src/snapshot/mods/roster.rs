//! `mods/mods.toml`: which mods are switched, and where the installed ones came from.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml_edit::{DocumentMut, Item, Table, value};

use super::manifest::is_name;
use crate::core::diagnostic::Result;
use crate::core::document::{Document, FORMAT};
use crate::core::location::is_commit_id;
use crate::core::names::MODS_FOLDER;
use crate::snapshot::files::Files;

/// In the mods' folder.
pub const FILE: &str = "mods.toml";
const ENABLED: &str = "enabled";
const INSTALLED: &str = "installed";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Roster {
    format: u32,
    /// Only where that is not the mod's own default.
    #[serde(default)]
    pub enabled: BTreeMap<String, bool>,
    #[serde(default)]
    pub installed: BTreeMap<String, Origin>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    /// As `mod add` takes it, but with a path from the fork's folder, and with no password.
    pub source: String,
    pub commit: Option<String>,
    pub version: String,
    pub hash: String,
}

pub fn name() -> String {
    format!("{MODS_FOLDER}/{FILE}")
}

impl Roster {
    pub fn read(files: &Files) -> Result<Self> {
        let Some(document) = files.read_document(&name())? else {
            return Ok(Self::default());
        };
        let roster: Self = document.parse()?;
        document.check_format(roster.format)?;
        for (name, origin) in &roster.installed {
            if !is_name(name) {
                return Err(document
                    .key(INSTALLED)
                    .key(name)
                    .error(format!("`{name}` is not a valid name for a mod"))
                    .into());
            }
            if let Some(commit) = origin
                .commit
                .as_ref()
                .filter(|commit| !is_commit_id(commit))
            {
                return Err(document
                    .key(INSTALLED)
                    .key(name)
                    .key("commit")
                    .error(format!("`{commit}` is not a full commit id"))
                    .into());
            }
        }
        Ok(roster)
    }
}

/// The file's changes, which keep its comments.
pub struct Changes<'a>(&'a mut DocumentMut);

impl Changes<'_> {
    /// `None` removes the entry, and the table with its last one.
    fn put(&mut self, table: &str, name: &str, item: Option<Item>) {
        let mut new = Table::new();
        new.set_implicit(true);
        let Some(entries) = self
            .0
            .entry(table)
            .or_insert(Item::Table(new))
            .as_table_like_mut()
        else {
            return;
        };
        match item {
            Some(item) => entries.insert(name, item),
            None => entries.remove(name),
        };
        if entries.is_empty() {
            self.0.remove(table);
        }
    }

    /// `default` is what the mod's own manifest says.
    pub fn switch(&mut self, name: &str, enabled: bool, default: bool) {
        self.put(ENABLED, name, (enabled != default).then(|| value(enabled)));
    }

    pub fn record(&mut self, name: &str, origin: &Origin) {
        let Origin {
            source,
            commit,
            version,
            hash,
        } = origin;
        let fields = [
            ("source", Some(source)),
            ("commit", commit.as_ref()),
            ("version", Some(version)),
            ("hash", Some(hash)),
        ];
        let table = fields
            .into_iter()
            .filter_map(|(key, text)| Some((key, value(text?))))
            .collect();
        self.put(INSTALLED, name, Some(Item::Table(table)));
    }

    pub fn forget(&mut self, name: &str) {
        self.put(ENABLED, name, None);
        self.put(INSTALLED, name, None);
    }
}

/// The file after `change`. `None` if it then says nothing.
pub fn edited(files: &Files, change: impl FnOnce(&mut Changes)) -> Result<Option<Vec<u8>>> {
    let blank =
        format!("# `patcher mod` keeps this file. Commit it.\nformat = {FORMAT}\n").into_bytes();
    let bytes = files.read(&name())?.unwrap_or_else(|| blank.clone());
    let edited =
        Document::decode(&name(), &bytes)?.edited(|document| change(&mut Changes(document)))?;
    Ok((edited != blank).then_some(edited))
}
