//! Compares what affects the tree from outside the layers: the settings, the commits that the lock
//! pins, the files that the settings name, and which mods are enabled.

use std::collections::BTreeMap;

use serde::Serialize;
use toml::Value;

use crate::core::diagnostic::Result;
use crate::core::location::without_credentials;
use crate::core::names::{LOCK_FILE, SETTINGS_FILE};
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::sys::{path, read};

/// One revision's configuration.
#[derive(Default)]
pub struct Configuration {
    /// `patcher.toml` as plain TOML, which unlike `Settings` can be compared key by key.
    pub settings: toml::Table,
    /// Each value as text, under a key such as `patcher.toml: baseline[0].rev`.
    values: BTreeMap<String, String>,
    /// The hashes of the files that a baseline's programs use. A file that is not committed exists
    /// only in the working copy, so these are compared only if both sides have them.
    program_files: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct SettingChange {
    pub key: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Configuration {
    pub fn of(setup: &Setup, snapshot: &Snapshot) -> Result<Self> {
        let mut configuration = Self::default();
        let table: toml::Table = setup.settings.document.source.parse().unwrap_or_default();
        for (key, value) in &table {
            configuration.add_flattened(format!("{SETTINGS_FILE}: {key}"), value);
        }
        configuration.settings = table;
        for baseline in &setup.settings.baselines {
            if let Some(commit) = setup.known_commit(&baseline.source) {
                configuration.values.insert(
                    format!("{LOCK_FILE}: commit of {}", baseline.name()),
                    commit,
                );
            }
            if let Some(name) = &baseline.remove_list {
                let list = setup
                    .files
                    .read_document(name.as_str())?
                    .unwrap_or_default();
                for (path, _) in list.list_entries() {
                    configuration
                        .values
                        .insert(format!("{name}: {path}"), "removed".to_owned());
                }
            }
            for name in baseline
                .programs()
                .flat_map(|program| program.files(setup.root()))
            {
                let file = path::resolve(setup.root(), &name);
                if file.starts_with(path::real_path(setup.root()))
                    && let Some(digest) = read::digest_at(&file)?
                {
                    configuration
                        .program_files
                        .insert(format!("{name}: hash"), digest.short());
                }
            }
        }
        let stack = &snapshot.rules.stack;
        for layer in snapshot.shown.iter().filter(|&layer| stack[layer].is_mod) {
            configuration.values.insert(
                format!("mod {}: enabled", stack[layer].name),
                "true".to_owned(),
            );
        }
        Ok(configuration)
    }

    /// Adds `value` under `key`, with one entry for each value in a table or in a list of tables.
    ///
    /// ```text
    /// [[baseline]]
    /// rev = "v2"             ->  baseline[0].rev = "v2"
    /// remove = ["a", "b"]    ->  baseline[0].remove = ["a", "b"]
    /// ```
    fn add_flattened(&mut self, key: String, value: &Value) {
        match value {
            Value::Table(table) => {
                for (name, value) in table {
                    self.add_flattened(format!("{key}.{name}"), value);
                }
            }
            Value::Array(items) if items.iter().any(Value::is_table) => {
                for (index, item) in items.iter().enumerate() {
                    self.add_flattened(format!("{key}[{index}]"), item);
                }
            }
            _ => {
                self.values
                    .insert(key, without_credentials(&value.to_string()));
            }
        }
    }

    /// Returns the values that were added, removed or changed, in the order of their keys.
    pub fn changes_to(&self, new: &Self) -> Vec<SettingChange> {
        let mut sides: BTreeMap<&String, [Option<&String>; 2]> = BTreeMap::new();
        for (side, (configuration, other)) in [(self, new), (new, self)].into_iter().enumerate() {
            let files = configuration
                .program_files
                .iter()
                .filter(|(key, _)| other.program_files.contains_key(*key));
            for (key, value) in configuration.values.iter().chain(files) {
                sides.entry(key).or_default()[side] = Some(value);
            }
        }
        let changed = sides.into_iter().filter(|(_, [old, new])| old != new);
        changed
            .map(|(key, [old, new])| SettingChange {
                key: key.clone(),
                old: old.cloned(),
                new: new.cloned(),
            })
            .collect()
    }
}
