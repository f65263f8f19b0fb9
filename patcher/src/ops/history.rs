//! `history`, `undo` and `redo`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::core::diagnostic::{Code, Diagnostic, Result, Severity};
use crate::core::names::STORE_FOLDER;
use crate::snapshot::setup::no_fork;
use crate::sys::path;
use crate::workspace::history::operation::Operation;
use crate::workspace::history::{Direction, Log, LogEntry};
use crate::workspace::{Guard, Intent, Workspace, history};

const NO_HISTORY: Code = Code::problem("nothing-to-undo");
const DAMAGED: Code = Code::problem("history-damaged");

#[derive(Serialize)]
pub struct Described {
    pub id: u64,
    pub command: String,
    /// By their paths from the fork's folder.
    pub files: Vec<String>,
    /// Its changes have been taken back.
    pub undone: bool,
    /// For an undo or a redo, the command that it is of.
    pub of: Option<u64>,
}

/// Like `find_root`; but after an undo of `init` or `adopt`, only the history tells where a fork was.
pub fn find_root(start: &Path) -> Result<PathBuf> {
    let start = path::enter(start)?;
    let is_root = |folder: &&Path| {
        crate::workspace::is_root(folder)
            || path::is_folder(&folder.join(STORE_FOLDER).join(history::FOLDER))
    };
    start
        .ancestors()
        .find(is_root)
        .map(Path::to_owned)
        .ok_or_else(|| no_fork(&start))
}

/// Newest first.
pub fn list(workspace: &Workspace) -> Result<Vec<Described>> {
    let log = Log::read(&workspace.store)?;
    let described = log
        .0
        .iter()
        .rev()
        .filter_map(|&entry| match entry.load(&workspace.store) {
            Some(operation) => Some(describe(&log, entry, &operation)),
            None => {
                workspace
                    .feedback
                    .report(damaged(entry).with_severity(Severity::Warning));
                None
            }
        });
    Ok(described.collect())
}

fn describe(log: &Log, entry: LogEntry, operation: &Operation) -> Described {
    Described {
        id: entry.id,
        command: operation.command.clone(),
        files: operation.changed_files(),
        undone: log.is_undone(entry),
        of: entry.reverses.map(|_| log.origin(entry).id),
    }
}

fn damaged(entry: LogEntry) -> Diagnostic {
    DAMAGED
        .error(format!(
            "operation {} in the history cannot be read, because it is damaged or was written by \
             a newer release of patcher",
            entry.id
        ))
        .in_file(format!("{STORE_FOLDER}/{}", entry.folder()))
        .help(
            "move this folder elsewhere to go on to the previous operation. It contains the files \
             that the unreadable operation replaced",
        )
}

/// Gives the command that was undone or redone, and the folder of the edits that `force` overwrote.
pub fn take_back(
    workspace: &Workspace,
    direction: Direction,
    force: bool,
) -> Result<(Described, Option<String>)> {
    let store = &workspace.store;
    let log = Log::read(store)?;
    let entry = log.next(direction).ok_or_else(|| {
        let verb = if direction == Direction::Undo {
            "undo"
        } else {
            "redo"
        };
        NO_HISTORY
            .error(format!("there is nothing to {verb}"))
            .help("run `patcher history` to see the commands that changed the fork")
    })?;
    let operation = entry.load(store).ok_or_else(|| damaged(entry))?;
    // NoRebase: the start of a rebase can be undone too.
    // Lock and Proof: the earlier fork comes back as it was, even if it was broken.
    let intent = Intent {
        waives: &[Guard::NoRebase, Guard::Lock, Guard::Proof],
        ..Intent::default()
    };
    let (saved, _) = workspace.transact(intent, |draft| {
        draft.reverse(entry, &operation, direction, force)
    })?;

    let origin = log.origin(entry);
    let command = origin
        .load(store)
        .map_or(operation.command.clone(), |origin| origin.command);
    let described = Described {
        id: origin.id,
        command,
        files: operation.changed_files(),
        undone: direction == Direction::Undo,
        of: None,
    };
    Ok((described, saved))
}
