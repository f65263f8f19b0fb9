//! What every user of git shares: starting the program, and reading a commit's files.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use git2::{ObjectType, Oid, Repository};

use crate::diagnostic::{Failure, IO, Result};
use crate::model::file::Mode;
use crate::sources::Allowance;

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
    let mut command = Command::new("git");
    command.current_dir(folder);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

pub fn unreadable(error: git2::Error) -> Failure {
    let error = IO.error(format!("cannot read the repository: {}", error.message()));
    error.help("fetch the revision in full, then try again").into()
}

/// Gives `visit` the path, mode and raw bytes of each file below `tree`. A submodule has none here.
/// `source` names the tree if it repeats its folders so often that it is refused.
pub fn each_file(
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
