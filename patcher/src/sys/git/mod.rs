//! Git: the program, and repositories through libgit2. Nothing outside this module names either.

pub mod branch;
pub mod config;
pub mod diff;
pub mod fetch;
pub mod filters;
pub mod log;
pub mod objects;
pub mod repository;
pub mod tree_repository;

use std::collections::HashSet;

use git2::{ObjectType, Oid, Repository};

pub use super::process::git::command_in;
use super::unpack::Allowance;
use crate::core::diagnostic::{Code, Failure, IO, Result};
use crate::core::file::Mode;

fn unreadable(error: git2::Error) -> Failure {
    let error = IO.error(format!("cannot read the repository: {}", error.message()));
    error
        .help("fetch the revision in full, then try again")
        .into()
}

/// Gives `visit` the path, mode and raw bytes of each file below `tree`. A submodule has none here.
/// `source` names the tree if it repeats its folders so often that it is refused.
fn each_file(
    repository: &Repository,
    tree: Oid,
    source: &str,
    mut visit: impl FnMut(&[u8], Mode, &[u8]) -> Result<()>,
) -> Result<()> {
    let (allowance, mut seen) = (Allowance::new(), HashSet::new());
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

/// For a repository that only the `git` program can read: what it has, and what to do about that.
fn unsupported(error: &git2::Error) -> Option<(String, &'static str)> {
    let said = error.message().to_lowercase();
    let (what, help) = if said.contains("refstorage") {
        (
            "keeps its references in a reftable",
            "convert it with `git refs migrate --ref-format=files`, or use a clone made with `--ref-format=files`",
        )
    } else if said.contains("sha256") {
        (
            "has SHA-256 ids",
            "copy it into a SHA-1 repository with `git fast-export --all` and `git fast-import`; `verify` works on a checkout as it is",
        )
    } else if said.contains("unsupported extension") {
        (
            "uses an extension of git's format",
            "use a plain clone of it",
        )
    } else {
        return None;
    };
    Some((
        format!("the repository {what}, which the patcher cannot read"),
        help,
    ))
}

fn refuse_unsupported(opened: &std::result::Result<Repository, git2::Error>) -> Result<()> {
    match opened.as_ref().err().and_then(unsupported) {
        Some((message, help)) => Err(REPOSITORY.error(message).help(help).into()),
        None => Ok(()),
    }
}

/// Turns git's error into "cannot `action`: cause".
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
        "check its permissions and the disk's space, then try again",
    )(error)
}
