//! Reads and writes git repositories. Each job has one tool, and neither is a fallback for the other.
//!
//! | tool | jobs | why |
//! |---|---|---|
//! | libgit2 | objects, references and diffs; creating a repository | It starts no process, and needs no git. |
//! | the user's `git` | config, attributes, filters, an existing index, the network | libgit2 reads no split or sparse index, and only part of the config. |
//!
//! What libgit2 cannot read of objects and references is refused by name: a reftable, SHA-256 ids, and
//! the objects that a partial clone has not fetched.

pub mod branch;
pub mod diff;
pub mod fetch;
pub mod filters;
pub mod line_history;
pub mod log;
pub mod objects;
pub mod repository;
pub mod tree_repository;

use std::collections::HashSet;

use git2::{ObjectType, Oid, Repository};

use super::unpack::Allowance;
use crate::core::diagnostic::{Code, Failure, IO, Result};
use crate::core::file::Mode;

/// libgit2 does not fetch a missing object on demand, as git does in a partial clone.
const MISSING_OBJECTS: &str = "if this is a partial clone, run `git fetch --refetch \
     --no-filter`. If it is a shallow clone, run `git fetch --unshallow`. Otherwise, check the \
     repository with `git fsck`";

fn unreadable(error: git2::Error) -> Failure {
    let error = IO.error(format!("cannot read the repository: {}", error.message()));
    error.help(MISSING_OBJECTS).into()
}

/// Calls `visit` with the path, mode and raw bytes of each file below `tree`. Submodules are skipped.
///
/// A few small trees that each list the next one twice expand to billions of files. So the walk fails,
/// naming `source`, once its output is far larger than the distinct objects that it has read.
fn each_file(
    repository: &Repository,
    tree: Oid,
    source: &str,
    mut visit: impl FnMut(&[u8], Mode, &[u8]) -> Result<()>,
) -> Result<()> {
    let allowance = Allowance::new();
    let mut seen = HashSet::new();
    let mut pending = vec![(tree, Vec::new())];
    while let Some((id, folder)) = pending.pop() {
        let is_new_folder = seen.insert(id);
        for entry in &repository.find_tree(id).map_err(unreadable)? {
            let path = [&folder[..], entry.name_bytes()].concat();
            if is_new_folder {
                allowance.grant((entry.name_bytes().len() + entry.id().as_bytes().len()) as u64);
            }
            allowance.spend(Allowance::ENTRY + path.len() as u64, source)?;
            if entry.kind() == Some(ObjectType::Tree) {
                pending.push((entry.id(), [&path[..], b"/"].concat()));
            } else if let Some(mode) = Mode::from_git(entry.filemode().cast_unsigned()) {
                let blob = repository.find_blob(entry.id()).map_err(unreadable)?;
                if seen.insert(entry.id()) {
                    allowance.grant(blob.size() as u64);
                }
                allowance.spend(blob.size() as u64, source)?;
                visit(&path, mode, blob.content())?;
            }
        }
    }
    Ok(())
}

const REPOSITORY: Code = Code::fatal("repository");

/// If libgit2 failed to open a repository because of its format, returns a message and a next step.
/// Only the text of the error tells the formats apart; libgit2 is vendored, and is not translated.
fn unsupported(error: &git2::Error) -> Option<(String, &'static str)> {
    let said = error.message().to_lowercase();
    let (what, help) = if said.contains("refstorage") {
        (
            "keeps its references in a reftable",
            "convert it with `git refs migrate --ref-format=files`, or use a clone made with `--ref-format=files`",
        )
    } else if said.contains("sha256") {
        (
            "uses SHA-256 object ids",
            "copy it into a SHA-1 repository with `git fast-export --all` and `git fast-import`. \
             To check only the files that are checked out, run `patcher verify` without a \
             revision",
        )
    } else if said.contains("unsupported extension") {
        (
            "uses an extension of git's format",
            "make a plain clone of the repository with `git clone`, and use that clone",
        )
    } else {
        return None;
    };
    Some((
        format!("the repository {what}, which patcher cannot read"),
        help,
    ))
}

fn refuse_unsupported(opened: &std::result::Result<Repository, git2::Error>) -> Result<()> {
    match opened.as_ref().err().and_then(unsupported) {
        Some((message, help)) => Err(REPOSITORY.error(message).help(help).into()),
        None => Ok(()),
    }
}

/// Returns a function that turns a libgit2 error into "cannot `action`: cause".
fn git_error(action: &str, help: &str) -> impl Fn(git2::Error) -> Failure + use<> {
    let (action, help) = (action.to_owned(), help.to_owned());
    move |error| {
        REPOSITORY
            .error(format!("cannot {action}: {}", error.message()))
            .help(&help)
            .into()
    }
}

fn unwritable(error: git2::Error) -> Failure {
    git_error(
        "write to the repository",
        "check the repository's permissions and the free disk space, then try again",
    )(error)
}
