//! The history of the commands that changed something, kept in `.patcher/history`.
//!
//! Each entry is a folder with an [`Operation`] and the files that the command replaced. The
//! folder's name is a number, followed for an undo or redo by the entry that it reverses: `12`,
//! `13-undo-12`, `14-redo-13`. So an undo changes no earlier entry, and adding an entry is the one
//! rename that ends a transaction.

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
/// The most commands that the history keeps, not counting undos and redos.
const MOST_COMMANDS: usize = 100;
const MOST_BYTES: u64 = 128 << 20;
/// This many commands are kept even if they exceed [`MOST_BYTES`].
const FEWEST_COMMANDS: usize = 3;
const RECORD: &str = "operation";

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Undo,
    Redo,
}

/// Marks an entry as the undo or redo of another.
#[derive(Clone, Copy)]
pub struct Reversal {
    pub direction: Direction,
    /// The id of the entry that is reversed.
    pub target: u64,
}

/// An entry of the history, as far as its folder's name describes it.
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

    /// Returns the entry's folder, relative to `.patcher`.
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

    /// Reads the operation. Returns `None` if it is damaged or a later release wrote it.
    pub fn load(self, store: &Store) -> Option<Operation> {
        Operation::load(&store.folder.join(self.folder()).join(RECORD))
    }

    /// Returns the content with this digest, if the operation saved it and it is intact.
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

/// The entries of the history, oldest first.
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

    /// Returns the undo or redo that reversed `entry`.
    fn reversal_of(&self, entry: LogEntry) -> Option<LogEntry> {
        self.0.iter().copied().find(|later| {
            later
                .reverses
                .is_some_and(|reversal| reversal.target == entry.id)
        })
    }

    /// Whether the changes of `entry` are undone now. Entry 12 is undone after `13-undo-12`, and no
    /// longer after `14-redo-13`.
    pub fn is_undone(&self, entry: LogEntry) -> bool {
        std::iter::successors(Some(entry), |&entry| self.reversal_of(entry)).count() % 2 == 0
    }

    /// Returns the command that `entry` goes back to: 12 for both `13-undo-12` and `14-redo-13`,
    /// and for 12 itself.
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

    /// Returns the entry that an undo or a redo would reverse: the newest one that is not reversed
    /// yet. A redo considers only undos, and an undo everything else.
    pub fn next(&self, direction: Direction) -> Option<LogEntry> {
        let mut unreversed = self
            .0
            .iter()
            .copied()
            .rev()
            .filter(|&entry| self.reversal_of(entry).is_none());
        unreversed.find(|entry| entry.is_undo() == (direction == Direction::Redo))
    }
}

/// Removes the oldest entries beyond the limits. Failures are ignored, since they only waste space.
pub(super) fn prune(store: &Store) {
    let Ok(Log(entries)) = Log::read(store) else {
        return;
    };
    let size = |entry: &LogEntry| path::size_of_files_in(&store.folder.join(entry.folder()));
    // Measuring every entry is slow, so it is done only after an entry that is larger than its
    // share.
    let is_measured = entries
        .last()
        .is_some_and(|newest| size(newest) > MOST_BYTES / MOST_COMMANDS as u64);
    let (mut commands, mut bytes, mut oldest_kept) = (0, 0, 0);
    for entry in entries.iter().rev() {
        if is_measured {
            bytes += size(entry);
        }
        if commands == MOST_COMMANDS || commands >= FEWEST_COMMANDS && bytes > MOST_BYTES {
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

/// Returns the versions of layer files that commands have replaced since the tree was last
/// generated, newest first. They are grouped by the path in the tree that they apply to.
pub fn earlier_versions(
    store: &Store,
    is_wanted: impl Fn(&TreePath) -> bool,
) -> BTreeMap<TreePath, Vec<File>> {
    let entries = Log::read(store).map(|log| log.0).unwrap_or_default();
    let operations = entries
        .into_iter()
        .rev()
        .filter_map(|entry| Some((entry, entry.load(store)?)));
    let wrote_state = |operation: &Operation| {
        operation
            .tree
            .as_ref()
            .is_some_and(|tree| tree.state.is_some())
    };
    let mut versions: BTreeMap<TreePath, Vec<File>> = BTreeMap::new();
    for (entry, operation) in operations.take_while(|(_, operation)| !wrote_state(operation)) {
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
