//! Whether the loaded mods are those that generated the world.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use crate::error::{Error, Result};
use crate::store::{Mark, ModRecord, Store};

pub struct Recipe {
    /// The loaded mods that shape the world, by name.
    pub mods: Vec<ModRecord>,
    /// Whether the save names these as the mods that generate it.
    pub is_recorded: AtomicBool,
    /// Whether its unfinished columns may have the passes of others.
    pub has_foreign_rim: bool,
    /// The mods that shaped the world and are not loaded, unless the operator has accepted that.
    missing: BTreeSet<String>,
}

/// A mod that is loaded.
pub struct Ingredient {
    pub record: ModRecord,
    /// False for a mod that can make no difference to a new column, such as one with only commands.
    pub shapes_the_world: bool,
}

impl Recipe {
    /// Also gives a warning, if new columns may not match the old ones. With `accepts_missing`, the
    /// save forgets the mods that are not loaded.
    pub fn compare(
        loaded: Vec<Ingredient>,
        store: &Store,
        accepts_missing: bool,
    ) -> Result<(Self, Option<String>)> {
        let (recorded, is_mixed) = (store.generating_mods()?, store.has_mark(Mark::MixedRim)?);
        let mut missing = shapers(recorded.as_deref(), store)?;
        let mut mods = Vec::new();
        for Ingredient {
            record,
            shapes_the_world,
        } in loaded
        {
            let has_shaped_it = missing.remove(&record.name);
            mods.extend((shapes_the_world || has_shaped_it).then_some(record));
        }
        mods.sort_by(|a, b| a.name.cmp(&b.name));

        let change = match &recorded {
            Some(old) => (*old != mods)
                .then(|| format!("was generated with other mods: {}", changes(old, &mods))),
            None if mods.is_empty() && missing.is_empty() => None,
            None => Some("has no record of the mods that generated it".to_owned()),
        };
        let is_recorded = change.is_none() && !is_mixed && recorded.is_some();
        let has_columns = change.is_some() && !store.all_columns()?.is_empty();
        let change = change.filter(|_| has_columns);
        if change.is_none() {
            missing.clear();
        } else if accepts_missing && !missing.is_empty() {
            let mut kept = recorded.unwrap_or_else(|| mods.clone());
            kept.retain(|old| !missing.contains(&old.name));
            store.write_generating_mods(&kept, true)?;
            missing.clear();
        }

        let outlook = if missing.is_empty() {
            "Borders may show between its columns and new ones; /wgen regen R replaces the old"
        } else {
            "It will not generate or be edited until they are back, or you start with --accept-mods"
        };
        let recipe = Self {
            is_recorded: AtomicBool::new(is_recorded),
            has_foreign_rim: is_mixed || change.is_some(),
            mods,
            missing,
        };
        Ok((
            recipe,
            change.map(|change| format!("this world {change}. {outlook}")),
        ))
    }

    /// Fails while a mod is missing. New columns would lack its work for good, and it would not hear of edits.
    pub fn require_its_mods(&self) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(self.missing.iter().map(|name| format!("`{name}`")));
        Err(Error::MissingMods(names.join(", ")))
    }
}

/// The names of the mods that shaped the world. Format 2 has no record, but its blocks name their mods.
fn shapers(recorded: Option<&[ModRecord]>, store: &Store) -> Result<BTreeSet<String>> {
    if let Some(records) = recorded {
        return Ok(records.iter().map(|record| record.name.clone()).collect());
    }
    let blocks = store.mod_blocks()?;
    let owners = blocks.iter().filter_map(|kind| kind.name.rsplit_once(':'));
    Ok(owners.map(|(owner, _)| owner.to_owned()).collect())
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
