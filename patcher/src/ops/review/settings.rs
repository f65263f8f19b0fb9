//! What changes the tree from outside the layers: the settings, the lock's pins, and the files that the settings name.

use std::collections::BTreeMap;

use serde::Serialize;
use toml::Value;

use crate::core::diagnostic::Result;
use crate::core::location::without_credentials;
use crate::core::names::{LOCK_FILE, SETTINGS_FILE};
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::sys::{path, read};

/// Each value as text, by a key such as `patcher.toml: baseline[0].rev`.
#[derive(Default)]
pub struct Facts {
    values: BTreeMap<String, String>,
    /// The hashes of the programs' files. One that is not committed is on one side only, and is no change.
    program_files: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct SettingChange {
    pub key: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Facts {
    pub fn of(setup: &Setup, snapshot: &Snapshot) -> Result<Self> {
        let mut facts = Self::default();
        let table: toml::Table = setup.settings.document.source.parse().unwrap_or_default();
        for (key, value) in &table {
            facts.add(format!("{SETTINGS_FILE}: {key}"), value);
        }
        for baseline in &setup.settings.baselines {
            if let Some(commit) = setup.known_commit(&baseline.source) {
                facts.values.insert(
                    format!("{LOCK_FILE}: commit of {}", baseline.name()),
                    commit,
                );
            }
            if let Some(name) = &baseline.remove_list {
                let list = setup
                    .files
                    .read_document(name.as_str())?
                    .unwrap_or_default();
                let lines = list
                    .source
                    .lines()
                    .map(str::trim)
                    .filter(|line| !line.is_empty() && !line.starts_with('#'));
                facts
                    .values
                    .extend(lines.map(|line| (format!("{name}: {line}"), "removed".to_owned())));
            }
            for name in baseline
                .programs()
                .flat_map(|program| program.files(setup.root()))
            {
                let file = path::real_path(&setup.root().join(&name));
                if file.starts_with(path::real_path(setup.root()))
                    && let Some(digest) = read::digest_at(&file)?
                {
                    facts
                        .program_files
                        .insert(format!("{name}: hash"), digest.short());
                }
            }
        }
        let stack = &snapshot.rules.stack;
        for layer in snapshot.shown.iter().filter(|&layer| stack[layer].is_mod) {
            facts.values.insert(
                format!("mod {}: enabled", stack[layer].name),
                "true".to_owned(),
            );
        }
        Ok(facts)
    }

    /// Takes tables apart, and lists of tables too.
    fn add(&mut self, key: String, value: &Value) {
        match value {
            Value::Table(table) => {
                for (name, value) in table {
                    self.add(format!("{key}.{name}"), value);
                }
            }
            Value::Array(items) if items.iter().any(Value::is_table) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(format!("{key}[{index}]"), item);
                }
            }
            _ => drop(
                self.values
                    .insert(key, without_credentials(&value.to_string())),
            ),
        }
    }

    pub fn changes_to(&self, new: &Self) -> Vec<SettingChange> {
        let mut sides: BTreeMap<&String, [Option<&String>; 2]> = BTreeMap::new();
        for (side, (facts, other)) in [(self, new), (new, self)].into_iter().enumerate() {
            let files = facts
                .program_files
                .iter()
                .filter(|(key, _)| other.program_files.contains_key(*key));
            for (key, value) in facts.values.iter().chain(files) {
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
