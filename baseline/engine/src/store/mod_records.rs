//! Which mods generated the save, what they have stored in it, and the work that a change of mods has left.

use redb::{ReadableTable, TableDefinition, WriteTransaction};
use world_mod_api::Value;

use super::{DbResult, META, Store, optional_table};
use crate::error::Result;

/// By name: the version, the digest of the files, and the settings.
const MODS: TableDefinition<&str, (&str, u64, &str)> = TableDefinition::new("mods");
/// By mod and key: a flag, a number or a text.
const STATE: TableDefinition<(&str, &str), StoredValue> = TableDefinition::new("mod_state");

type StoredValue = (Option<bool>, Option<f64>, Option<&'static str>);

/// A mod, with all of it that can change what is generated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModRecord {
    pub name: String,
    pub version: String,
    pub digest: u64,
    pub settings: String,
}

pub struct StateRecord {
    pub owner: String,
    pub key: String,
    /// `None` removes the entry.
    pub value: Option<Value>,
}

/// Set before work that takes several saves and cleared after it, so that a kill cannot hide it.
#[derive(Clone, Copy)]
pub enum Mark {
    /// The unfinished columns have the passes of more than one set of mods.
    MixedRim,
    /// Some columns were lit when a mod's block had another glow or solidity.
    StaleLight,
}

impl Mark {
    pub(super) fn key(self) -> &'static str {
        match self {
            Self::MixedRim => "mixed-rim",
            Self::StaleLight => "stale-light",
        }
    }
}

impl Store {
    pub fn has_mark(&self, mark: Mark) -> Result<bool> {
        self.read(|save| Ok(save.open_table(META)?.get(mark.key())?.is_some()))
    }

    pub fn set_mark(&self, mark: Mark, is_set: bool) -> Result<()> {
        self.change(|save| write_mark(save, mark, is_set))
    }

    /// The mods that the save last generated with, by name. Format 2 did not record them.
    pub fn generating_mods(&self) -> Result<Option<Vec<ModRecord>>> {
        self.read(|save| {
            let Some(table) = optional_table(save, MODS)? else {
                return Ok(None);
            };
            let mut records = Vec::new();
            for entry in table.iter()? {
                let (name, record) = entry?;
                let (version, digest, settings) = record.value();
                records.push(ModRecord {
                    name: name.value().to_owned(),
                    version: version.to_owned(),
                    digest,
                    settings: settings.to_owned(),
                });
            }
            Ok(Some(records))
        })
    }

    pub fn write_generating_mods(&self, records: &[ModRecord], has_mixed_rim: bool) -> Result<()> {
        self.change(|save| {
            write_mark(save, Mark::MixedRim, has_mixed_rim)?;
            save.delete_table(MODS)?;
            let mut table = save.open_table(MODS)?;
            for record in records {
                table.insert(
                    &*record.name,
                    (&*record.version, record.digest, &*record.settings),
                )?;
            }
            Ok(())
        })
    }

    pub fn mod_state(&self) -> Result<Vec<StateRecord>> {
        self.read(|save| {
            let mut records = Vec::new();
            let Some(table) = optional_table(save, STATE)? else {
                return Ok(records);
            };
            for entry in table.iter()? {
                let (name, stored) = entry?;
                let ((owner, key), (flag, number, text)) = (name.value(), stored.value());
                let text = text.map(|text| Value::Text(text.to_owned()));
                let value = flag.map(Value::Flag).or(number.map(Value::Number)).or(text);
                records.push(StateRecord {
                    owner: owner.to_owned(),
                    key: key.to_owned(),
                    value,
                });
            }
            Ok(records)
        })
    }
}

fn write_mark(save: &WriteTransaction, mark: Mark, is_set: bool) -> DbResult<()> {
    let mut meta = save.open_table(META)?;
    if is_set {
        meta.insert(mark.key(), 1)?
    } else {
        meta.remove(mark.key())?
    };
    Ok(())
}

pub(super) fn write_state(save: &WriteTransaction, records: &[StateRecord]) -> DbResult<()> {
    if records.is_empty() {
        return Ok(());
    }
    let mut table = save.open_table(STATE)?;
    for StateRecord { owner, key, value } in records {
        let name = (&**owner, &**key);
        match value {
            Some(Value::Flag(flag)) => table.insert(name, (Some(*flag), None, None))?,
            Some(Value::Number(number)) => table.insert(name, (None, Some(*number), None))?,
            Some(Value::Text(text)) => table.insert(name, (None, None, Some(&**text)))?,
            _ => table.remove(name)?,
        };
    }
    Ok(())
}
