//! What the mods keep in the save.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use parking_lot::Mutex;
use world_mod_api::Value;

use crate::store::StateRecord;

/// What one mod may store.
pub const MAX_BYTES: usize = 16 << 20;

/// The memory that an entry takes, roughly.
pub fn size_of(key: &str, value: Option<&Value>) -> usize {
    match value {
        None => 0,
        Some(Value::Text(text)) => 64 + key.len() + text.len(),
        Some(_) => 64 + key.len(),
    }
}

/// The state of each mod, by its name. That of a mod which is not loaded stays as it is.
pub struct ModState(Mutex<HashMap<String, Entries>>);

#[derive(Default)]
struct Entries {
    values: BTreeMap<String, Value>,
    size: usize,
    modified: BTreeSet<String>,
}

impl Entries {
    fn set(&mut self, key: String, value: Option<Value>) {
        self.size =
            self.size + size_of(&key, value.as_ref()) - size_of(&key, self.values.get(&key));
        match value {
            Some(value) => self.values.insert(key, value),
            None => self.values.remove(&key),
        };
    }
}

impl ModState {
    pub fn restore(records: Vec<StateRecord>) -> Self {
        let mut mods = HashMap::<_, Entries>::new();
        for StateRecord { owner, key, value } in records {
            mods.entry(owner).or_default().set(key, value);
        }
        Self(Mutex::new(mods))
    }

    pub fn get(&self, owner: &str, key: &str) -> Option<Value> {
        self.0.lock().get(owner)?.values.get(key).cloned()
    }

    pub fn keys(&self, owner: &str) -> BTreeSet<String> {
        self.0
            .lock()
            .get(owner)
            .into_iter()
            .flat_map(|entries| entries.values.keys().cloned())
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0
            .lock()
            .values()
            .all(|entries| entries.values.is_empty())
    }

    pub fn size(&self, owner: &str) -> usize {
        self.0.lock().get(owner).map_or(0, |entries| entries.size)
    }

    pub fn change(&self, owner: &str, changes: BTreeMap<String, Option<Value>>) {
        let mut mods = self.0.lock();
        let entries = mods.entry(owner.to_owned()).or_default();
        for (key, value) in changes {
            entries.modified.insert(key.clone());
            entries.set(key, value);
        }
    }

    /// The entries that changed since the last call.
    pub fn take_modified(&self) -> Vec<StateRecord> {
        let mut records = Vec::new();
        for (owner, entries) in self.0.lock().iter_mut() {
            for key in std::mem::take(&mut entries.modified) {
                records.push(StateRecord {
                    owner: owner.clone(),
                    value: entries.values.get(&key).cloned(),
                    key,
                });
            }
        }
        records
    }

    /// For entries that could not be written.
    pub fn mark_modified(&self, records: Vec<StateRecord>) {
        let mut mods = self.0.lock();
        for StateRecord { owner, key, .. } in records {
            mods.entry(owner).or_default().modified.insert(key);
        }
    }
}
