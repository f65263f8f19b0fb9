//! The user's `git`, which every build can ask. Outside a repository there is nothing to know.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::Run;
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

/// Keeps a git that `command` starts below `folder` from finding a repository above that.
pub fn hide_repositories(command: &mut Command, folder: &Path) {
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command.env("GIT_CEILING_DIRECTORIES", folder);
}

pub fn is_in_repository(folder: &Path) -> bool {
    folder
        .ancestors()
        .any(|above| path::is_taken(&above.join(".git")))
}

fn ask<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> Option<Output> {
    is_in_repository(folder).then(|| {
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
    split_names(&listed)
}

fn split_names<C: FromIterator<String>>(listed: &[u8]) -> C {
    String::from_utf8_lossy(listed)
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
/// Fails with the reason if there is a repository and git does not answer.
pub fn tracked_files(folder: &Path) -> Result<Vec<String>, String> {
    if !is_in_repository(folder) {
        return Ok(Vec::new());
    }
    match ask(folder, ["ls-files", "-z", "--", ":/"]) {
        None => Err("`git` cannot be started".to_owned()),
        Some(output) if output.status.success() => Ok(split_names(&output.stdout)),
        Some(output) => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
    }
}

/// Whether git ignores `name`, which ends in a slash for a folder. `None` where it has no answer.
pub fn is_ignored(folder: &Path, name: &str) -> Option<bool> {
    let output = ask(
        folder,
        ["check-ignore", "--quiet", "--no-index", "--", name],
    )?;
    match output.status.code()? {
        0 => Some(true),
        1 => Some(false),
        _ => None,
    }
}

/// The files below `folder` in the commits that were checked out last, and in the newest stash.
///
/// `keys_of` is given each file's path from `folder`. Its content is listed once for each key.
pub fn recently_checked_out<K: Clone>(
    folder: &Path,
    keys_of: impl Fn(&str) -> Vec<K>,
) -> Vec<(K, Vec<u8>)> {
    let listed = ask(
        folder,
        ["rev-list", "--walk-reflogs", "--max-count=20", "HEAD", "--"],
    );
    let listed = String::from_utf8(listed.map(|output| output.stdout).unwrap_or_default())
        .unwrap_or_default();
    let commits: BTreeSet<&str> = listed.lines().chain(["refs/stash"]).collect();
    let entries: BTreeSet<String> = commits
        .into_iter()
        .flat_map(|commit| names::<Vec<_>>(folder, ["ls-tree", "-r", "-z", commit]))
        .collect();
    // Each entry is `MODE blob ID`, a tab, and the path.
    let wanted: Vec<(&str, Vec<K>)> = entries
        .iter()
        .filter_map(|entry| {
            let (facts, name) = entry.split_once('\t')?;
            Some((facts.split_once(" blob ")?.1, keys_of(name)))
        })
        .filter(|(_, keys)| !keys.is_empty())
        .collect();
    let ids: String = wanted.iter().flat_map(|(id, _)| [*id, "\n"]).collect();
    let Ok(output) = command_in(folder)
        .args(["cat-file", "--batch=%(objectsize)"])
        .answer(&ids)
    else {
        return Vec::new();
    };
    let (mut rest, mut files) = (&output.stdout[..], Vec::new());
    for (_, keys) in wanted {
        let Some((content, after)) = next_object(rest) else {
            break;
        };
        files.extend(keys.into_iter().map(|key| (key, content.to_vec())));
        rest = after;
    }
    files
}

/// Splits off a line with a size, so many bytes and a newline.
fn next_object(batch: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memchr(b'\n', batch)?;
    let size = str::from_utf8(&batch[..end]).ok()?.parse().ok()?;
    let (content, rest) = batch[end + 1..].split_at_checked(size)?;
    Some((content, rest.get(1..)?))
}

/// Sets keys in the repository that holds `folder`. Fails with what git says.
pub fn set_locally(folder: &Path, settings: &[(&str, &str)]) -> Result<(), String> {
    for (key, value) in settings {
        let output = command_in(folder)
            .args(["config", "--local", key, value])
            .output();
        let output = output.map_err(|error| format!("`git` cannot be started: {error}"))?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).trim().to_owned());
        }
    }
    Ok(())
}

/// What git would make of three versions of a file without a merge driver, and whether that is free of conflicts.
pub fn merge_text([base, ours, theirs]: &[PathBuf; 3]) -> Result<(Vec<u8>, bool), String> {
    let output = super::command(Path::new("."), &["git", "merge-file", "--stdout"])
        .args(["-L", "ours", "-L", "base", "-L", "theirs", "--"])
        .args([ours, base, theirs])
        .output()
        .map_err(|error| format!("`git` cannot be started: {error}"))?;
    // The status is the number of conflicts.
    match output.status.code() {
        Some(conflicts @ 0..128) => Ok((output.stdout, conflicts == 0)),
        _ => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
    }
}
