//! Whether the loaded mods are those that generated the world.

use std::sync::atomic::AtomicBool;

use crate::error::Result;
use crate::store::{Mark, ModRecord, Store};

pub struct Recipe {
    /// The loaded mods, by name.
    pub mods: Vec<ModRecord>,
    /// Whether the save names these as the mods that generate it.
    pub is_recorded: AtomicBool,
    /// Whether its unfinished columns may have the passes of others.
    pub has_foreign_rim: bool,
}

impl Recipe {
    /// Also gives a warning, if new columns may not match the old ones.
    pub fn compare(mut mods: Vec<ModRecord>, store: &Store) -> Result<(Self, Option<String>)> {
        mods.sort_by(|a, b| a.name.cmp(&b.name));
        let (recorded, is_mixed) = (store.generating_mods()?, store.has_mark(Mark::MixedRim)?);
        let change = match &recorded {
            Some(old) => (*old != mods)
                .then(|| format!("was generated with other mods: {}", changes(old, &mods))),
            None if mods.is_empty() && store.mod_blocks()?.is_empty() => None,
            None => Some("has no record of the mods that generated it".to_owned()),
        };
        let is_empty = change.is_none() || store.all_columns()?.is_empty();
        let recipe = Self {
            is_recorded: AtomicBool::new(change.is_none() && !is_mixed && recorded.is_some()),
            has_foreign_rim: is_mixed || !is_empty,
            mods,
        };
        let warn = |change| {
            format!(
                "this world {change}. Borders may show between its columns and new ones; /wgen regen R replaces the old"
            )
        };
        Ok((recipe, change.filter(|_| !is_empty).map(warn)))
    }
}

fn changes(old: &[ModRecord], new: &[ModRecord]) -> String {
    let gone = old
        .iter()
        .filter(|old| !new.iter().any(|new| new.name == old.name));
    let mut changes: Vec<_> = gone
        .map(|old| format!("`{}` {} is gone", old.name, old.version))
        .collect();
    for ModRecord {
        name,
        version,
        digest,
        settings,
    } in new
    {
        changes.push(match old.iter().find(|old| old.name == *name) {
            None => format!("`{name}` {version} is new"),
            Some(old) if old.version != *version => {
                format!("`{name}` was {} and is {version}", old.version)
            }
            Some(old) if old.digest != *digest => format!("the files of `{name}` have changed"),
            Some(old) if old.settings != *settings => {
                format!("`{name}` had the settings {}", old.settings)
            }
            Some(_) => continue,
        });
    }
    changes.join("; ")
}
