//! Git: the program, and repositories through libgit2. Nothing outside this module names either.

pub mod branch;
pub mod config;
pub mod fetch;
pub mod log;
pub mod repository;

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use git2::{ObjectType, Oid, Repository};

use super::process;
use super::unpack::Allowance;
use crate::core::diagnostic::{Code, Failure, IO, Result};
use crate::core::file::Mode;

/// Git sets these for its hooks. They would point another git at that repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_SHALLOW_FILE",
];

/// The user's `git`, as if started in `folder`.
pub fn command_in(folder: &Path) -> Command {
    let mut command = process::command(folder, &["git"]);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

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

/// What git would make of three versions of a file without a merge driver, and whether that is free of conflicts.
pub fn merge_text(versions: [&[u8]; 3]) -> std::result::Result<(Vec<u8>, bool), String> {
    let [base, ours, theirs] = versions.map(|version| {
        let mut input = git2::MergeFileInput::new();
        input.content(version);
        input
    });
    let mut options = git2::MergeFileOptions::new();
    options.our_label("ours").their_label("theirs");
    // Unlike `merge_file`, this starts libgit2.
    let merged = git2::Config::new()
        .and_then(|_| git2::merge_file(&base, &ours, &theirs, Some(&mut options)));
    merged
        .map(|merged| (merged.content().to_vec(), merged.is_automergeable()))
        .map_err(|error| error.message().to_owned())
}
