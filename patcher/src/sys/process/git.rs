//! The user's `git`, which every build can ask. Without it, or outside a repository, there is nothing to know.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Output};

use crate::sys::path;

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
    let mut command = super::command(folder, &["git"]);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

fn ask<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Option<Output> {
    let is_in_repository = folder
        .ancestors()
        .any(|above| path::is_taken(&above.join(".git")));
    is_in_repository.then(|| {
        command_in(folder)
            .args(["-c", "core.fsmonitor=false"])
            .args(arguments)
            .output()
            .ok()
    })?
}

/// What a command with `-z` lists.
fn names<'a, C: FromIterator<String>>(
    folder: &Path,
    arguments: impl IntoIterator<Item = &'a str>,
) -> C {
    let listed = ask(folder, arguments)
        .map(|output| output.stdout)
        .unwrap_or_default();
    String::from_utf8_lossy(&listed)
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

/// The files at or below `places` that `git add` would pass over, by their paths from `folder`.
pub fn ignored_files<'a>(
    folder: &Path,
    places: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<String> {
    let listing = [
        "--literal-pathspecs",
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--",
    ];
    names(folder, listing.into_iter().chain(places))
}

/// The files of the whole repository that are committed or staged, by their paths from `folder`.
pub fn tracked_files(folder: &Path) -> Vec<String> {
    names(folder, ["ls-files", "-z", "--", ":/"])
}

/// Whether `git add` would take in the folder `name`.
pub fn would_add(folder: &Path, name: &str) -> bool {
    let output = ask(
        folder,
        [
            "check-ignore",
            "--quiet",
            "--no-index",
            "--",
            &format!("{name}/"),
        ],
    );
    output.is_some_and(|output| output.status.code() == Some(1))
}
