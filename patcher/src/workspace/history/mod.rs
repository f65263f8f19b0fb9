//! The log of the commands that changed something, in `.patcher/history`.
//!
//! Each is a folder that holds an [`Operation`] and the files that it replaced. The folder's name is a number and,
//! for an undo or redo, which operation it takes back: `12`, `13-undo-12`, `14-redo-13`. So the log only grows at its
//! end, in the one rename that ends a transaction.

pub mod operation;
pub mod recorder;
pub mod reverse;

use std::collections::BTreeMap;

use self::operation::FileStep;
use crate::core::diagnostic::Result;
use crate::core::family::target_of;
use crate::core::file::{Digest, File};
use crate::core::path::TreePath;
use crate::sys::checksummed::Checksummed;
use crate::sys::scan::{Entry, Role};
use crate::sys::{Store, path, write};
use crate::workspace::history::operation::Operation;

pub const FOLDER: &str = "history";
/// How many operations stay, not counting undos and redos.
const KEPT: usize = 100;
const KEPT_BYTES: u64 = 128 << 20;
const KEPT_WHATEVER_THEIR_SIZE: usize = 3;
const RECORD: &str = "operation";

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Undo,
    Redo,
}

#[derive(Clone, Copy)]
pub struct Reversal {
    pub direction: Direction,
    /// The id of the operation that is taken back.
    pub target: u64,
}

/// An operation as its folder's name describes it.
#[derive(Clone, Copy)]
pub struct LogEntry {
    pub id: u64,
    pub reverses: Option<Reversal>,
}

impl LogEntry {
    fn parse(name: &str) -> Option<Self> {
        let parts: Vec<&str> = name.split('-').collect();
        let reverses = match parts[1..] {
            [] => None,
            ["undo", target] => Some(Reversal {
                direction: Direction::Undo,
                target: target.parse().ok()?,
            }),
            ["redo", target] => Some(Reversal {
                direction: Direction::Redo,
                target: target.parse().ok()?,
            }),
            _ => return None,
        };
        Some(Self {
            id: parts[0].parse().ok()?,
            reverses,
        })
    }

    /// From `.patcher`.
    pub fn folder(self) -> String {
        match self.reverses {
            None => format!("{FOLDER}/{}", self.id),
            Some(Reversal {
                direction: Direction::Undo,
                target,
            }) => format!("{FOLDER}/{}-undo-{target}", self.id),
            Some(Reversal {
                direction: Direction::Redo,
                target,
            }) => format!("{FOLDER}/{}-redo-{target}", self.id),
        }
    }

    /// `None` when it is damaged, or a later release wrote it.
    pub fn load(self, store: &Store) -> Option<Operation> {
        Operation::load(&store.folder.join(self.folder()).join(RECORD))
    }

    /// The version of a file with this digest, if `operation` kept it whole.
    pub fn kept(
        self,
        store: &Store,
        operation: &Operation,
        digest: Digest,
        name: &TreePath,
        role: Role,
    ) -> Option<Entry> {
        let location = store
            .folder
            .join(self.folder())
            .join(operation.kept.get(&digest)?);
        Entry::at(&location, name, role)
            .ok()?
            .filter(|entry| entry.facts.digest == digest)
    }

    fn is_undo(self) -> bool {
        self.reverses
            .is_some_and(|reversal| reversal.direction == Direction::Undo)
    }
}

/// Oldest first.
pub struct Log(pub Vec<LogEntry>);

impl Log {
    pub fn read(store: &Store) -> Result<Self> {
        let mut entries: Vec<_> = path::names_in(&store.folder.join(FOLDER))?
            .iter()
            .filter_map(|name| LogEntry::parse(name))
            .collect();
        entries.sort_by_key(|entry| entry.id);
        Ok(Self(entries))
    }

    /// The operation that took `entry` back.
    fn reversal_of(&self, entry: LogEntry) -> Option<LogEntry> {
        self.0.iter().copied().find(|later| {
            later
                .reverses
                .is_some_and(|reversal| reversal.target == entry.id)
        })
    }

    /// Whether its changes are gone: it was taken back, and that was not taken back in turn.
    pub fn is_undone(&self, entry: LogEntry) -> bool {
        std::iter::successors(Some(entry), |&entry| self.reversal_of(entry)).count() % 2 == 0
    }

    /// The command that `entry` undid or redid in the end; for any other entry, itself.
    pub fn origin(&self, entry: LogEntry) -> LogEntry {
        let target = |entry: &LogEntry| {
            self.0
                .iter()
                .copied()
                .find(|earlier| Some(earlier.id) == entry.reverses.map(|reversal| reversal.target))
        };
        std::iter::successors(Some(entry), target)
            .last()
            .unwrap_or(entry)
    }

    /// What an undo or a redo would take back.
    pub fn next(&self, direction: Direction) -> Option<LogEntry> {
        let mut open = self
            .0
            .iter()
            .copied()
            .rev()
            .filter(|&entry| self.reversal_of(entry).is_none());
        open.find(|entry| entry.is_undo() == (direction == Direction::Redo))
    }
}

/// Removes the oldest operations beyond the limits. What stays only takes space, so a failure here is none of the command's.
pub(super) fn prune(store: &Store) {
    let Ok(Log(entries)) = Log::read(store) else {
        return;
    };
    let size = |entry: &LogEntry| path::size_of_files_in(&store.folder.join(entry.folder()));
    // Measuring every operation is slow, and small ones cannot add up to the limit.
    let is_measured = entries
        .last()
        .is_some_and(|newest| size(newest) > KEPT_BYTES / KEPT as u64);
    let (mut commands, mut bytes, mut oldest_kept) = (0, 0, 0);
    for entry in entries.iter().rev() {
        if is_measured {
            bytes += size(entry);
        }
        if commands == KEPT || commands >= KEPT_WHATEVER_THEIR_SIZE && bytes > KEPT_BYTES {
            for old in entries.iter().filter(|old| old.id < oldest_kept) {
                let _ = write::remove_all(&store.folder.join(old.folder()));
            }
            return;
        }
        if entry.reverses.is_none() {
            (commands, oldest_kept) = (commands + 1, entry.id);
        }
    }
}

/// What commands have replaced in the layers since the tree last matched them, by the paths of the tree that it stood for.
pub fn earlier_versions(
    store: &Store,
    is_wanted: impl Fn(&TreePath) -> bool,
) -> BTreeMap<TreePath, Vec<File>> {
    let entries = Log::read(store).map(|log| log.0).unwrap_or_default();
    let operations = entries
        .into_iter()
        .rev()
        .filter_map(|entry| Some((entry, entry.load(store)?)));
    let generates = |operation: &Operation| {
        operation
            .tree
            .as_ref()
            .is_some_and(|tree| tree.state.is_some())
    };
    let mut versions: BTreeMap<TreePath, Vec<File>> = BTreeMap::new();
    for (entry, operation) in operations.take_while(|(_, operation)| !generates(operation)) {
        for FileStep { step, role, .. } in operation
            .files
            .iter()
            .filter(|file| file.role == Role::Layer)
        {
            let target = target_of(&step.path);
            let old = step.old.filter(|_| is_wanted(&target));
            if let Some(file) = old.and_then(|old| {
                entry
                    .kept(store, &operation, old.digest, &step.path, *role)?
                    .read()
                    .ok()
            }) {
                versions.entry(target).or_default().push(file);
            }
        }
    }
    versions
}
