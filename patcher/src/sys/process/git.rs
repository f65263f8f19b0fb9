//! Runs the user's `git` program. Unlike `sys::git`, this module is in the light build too.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{fmt, io, thread};

use crate::sys::path;

/// Git sets these variables for its hooks. When the patcher runs in a hook, they would point every
/// git that it starts at the hook's repository.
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

/// Why a git command did not succeed.
pub enum GitError {
    /// Usually git is not installed.
    NotStarted(io::Error),
    Failed(Output),
}

impl GitError {
    fn exit_code(&self) -> Option<i32> {
        match self {
            Self::NotStarted(_) => None,
            Self::Failed(output) => output.status.code(),
        }
    }
}

impl fmt::Display for GitError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotStarted(error) => write!(formatter, "`git` cannot be started: {error}"),
            Self::Failed(output) => match String::from_utf8_lossy(&output.stderr).trim() {
                "" => write!(formatter, "`git` failed ({})", output.status),
                message => formatter.write_str(message),
            },
        }
    }
}

/// Returns a command that runs `git` in `folder`, and starts no file system monitor. Git for Windows
/// skips paths of more than 260 characters unless it is told otherwise.
pub fn command_in(folder: &Path) -> Command {
    let mut command = super::command(folder, &["git"]);
    command.args(["-c", "core.fsmonitor=false", "-c", "core.longpaths=true"]);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Runs a git command with `input` on its stdin. Returns its stdout if it exits with 0.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, GitError> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let output = command.spawn().and_then(|mut child| {
        let mut stdin = child.stdin.take().expect("stdin is piped");
        // Git may fill its output pipe before it has read all input, so another thread writes.
        // If git stops reading, its exit status says why.
        thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output()
        })
    });
    match output {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(GitError::Failed(output)),
        Err(error) => Err(GitError::NotStarted(error)),
    }
}

/// Splits the output of a command that was given `-z` into its fields.
pub fn fields(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output)
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

/// Runs `git config --null` with `query`, and returns the keys and values that it lists.
/// A key without a value is `true`.
#[cfg(feature = "full")]
pub fn config(git: &mut Command, query: &[&str]) -> Result<Vec<(String, String)>, GitError> {
    let listed = match run(git.args(["config", "--null"]).args(query), b"") {
        // No key matches.
        Err(error) if error.exit_code() == Some(1) => Vec::new(),
        outcome => outcome?,
    };
    let settings = fields(&listed).into_iter().map(|entry| {
        let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
        (key.to_owned(), value.to_owned())
    });
    Ok(settings.collect())
}

/// Returns the user as `Name <address>`, if git's settings in `folder` or the environment name one. Git's
/// guess from the login and the name of the machine does not count.
#[cfg(feature = "full")]
pub fn user(folder: &Path) -> Option<String> {
    let arguments = ["-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"];
    let ident = String::from_utf8(run(command_in(folder).args(arguments), b"").ok()?).ok()?;
    // The time follows.
    Some(ident[..=ident.rfind('>')?].to_owned())
}

/// Keeps any git that `command` starts below `folder` from finding a repository above `folder`.
pub fn hide_repositories(command: &mut Command, folder: &Path) {
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command.env("GIT_CEILING_DIRECTORIES", folder);
}

/// Returns the commit that is checked out in the repository that holds `folder`, if git can tell.
pub fn head(folder: &Path) -> Option<String> {
    let id = run(
        command_in(folder).args(["rev-parse", "--verify", "HEAD"]),
        b"",
    )
    .ok()?;
    Some(String::from_utf8_lossy(&id).trim().to_owned())
}

/// Whether a file in `folder` is changed or new since the last commit, or git cannot tell.
pub fn has_changes(folder: &Path) -> bool {
    let arguments = [
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-unormal",
        "--",
        ".",
    ];
    !run(command_in(folder).args(arguments), b"").is_ok_and(|changes| changes.is_empty())
}

pub fn is_in_repository(folder: &Path) -> bool {
    folder
        .ancestors()
        .any(|above| path::is_taken(&above.join(".git")))
}

/// Runs a command that lists something in the repository that holds `folder`. Outside a repository
/// the list is empty, and git is not started.
fn list<'a>(
    folder: &Path,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<u8>, GitError> {
    if !is_in_repository(folder) {
        return Ok(Vec::new());
    }
    run(command_in(folder).args(arguments), b"")
}

/// Returns the untracked files at or below `places` that git ignores, relative to `folder`.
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
    let listed = list(folder, listing.into_iter().chain(places)).unwrap_or_default();
    fields(&listed).into_iter().collect()
}

/// Returns every file in the repository's index, relative to `folder`.
/// Fails with the reason if there is a repository and git cannot list it.
pub fn tracked_files(folder: &Path) -> Result<Vec<String>, String> {
    let listed = list(folder, ["ls-files", "-z", "--", ":/"]).map_err(|error| error.to_string())?;
    Ok(fields(&listed))
}

/// Whether git ignores `name`, which ends in a slash for a folder. `None` if git cannot tell.
pub fn is_ignored(folder: &Path, name: &str) -> Option<bool> {
    if !is_in_repository(folder) {
        return None;
    }
    let arguments = ["check-ignore", "--quiet", "--no-index", "--", name];
    match run(command_in(folder).args(arguments), b"") {
        Ok(_) => Some(true),
        Err(error) if error.exit_code() == Some(1) => Some(false),
        Err(_) => None,
    }
}

/// The line ends that a file's attributes give it in every clone.
pub enum CheckedOutAs {
    Committed,
    Lf,
    Crlf,
}

/// Looks up the attributes of the files `names` below `folder`. It leaves out those whose line ends depend
/// on the clone.
pub fn line_end_attributes<'a>(
    folder: &Path,
    names: impl Iterator<Item = &'a str>,
) -> BTreeMap<String, CheckedOutAs> {
    let input: String = names.flat_map(|name| [name, "\0"]).collect();
    if input.is_empty() || !is_in_repository(folder) {
        return BTreeMap::new();
    }
    // Of the two answers for a file the later one counts, and `-text` turns `eol` off.
    let arguments = ["check-attr", "-z", "--stdin", "eol", "text"];
    let fields =
        fields(&run(command_in(folder).args(arguments), input.as_bytes()).unwrap_or_default());
    let (answers, _) = fields.as_chunks();
    let settled = answers.iter().filter_map(|[name, attribute, value]| {
        let line_ends = match (attribute.as_str(), value.as_str()) {
            ("text", "unset") => CheckedOutAs::Committed,
            ("eol", "lf") => CheckedOutAs::Lf,
            ("eol", "crlf") => CheckedOutAs::Crlf,
            _ => return None,
        };
        Some((name.clone(), line_ends))
    });
    settled.collect()
}

/// What a clone does to the line ends of a tracked file.
pub enum LineEnds {
    /// Every clone gets those that the file has here.
    Settled,
    /// They depend on the clone's system and its `core.autocrlf`.
    UpToEachClone,
    /// The index or an `eol` attribute has other ones than the file.
    Converted,
}

/// Returns the [`LineEnds`] of each tracked file at or below `places`, by its path from `folder`.
pub fn line_ends_of_tracked_files(
    folder: &Path,
    places: BTreeSet<&str>,
) -> BTreeMap<String, LineEnds> {
    if places.is_empty() {
        return BTreeMap::new();
    }
    let listing = ["--literal-pathspecs", "ls-files", "-z", "--eol", "--"];
    let listed = list(folder, listing.into_iter().chain(places)).unwrap_or_default();
    // An entry is `i/lf    w/crlf  attr/text eol=crlf`, a tab, and the path.
    let parse = |entry: &String| {
        let (facts, name) = entry.split_once('\t')?;
        let (in_index, rest) = facts.strip_prefix("i/")?.split_once("w/")?;
        let (on_disk, attributes) = rest.split_once("attr/")?;
        let eol = attributes.trim().split_once("eol=").map(|(_, eol)| eol);
        let line_ends =
            if on_disk.trim() != "none" && eol.unwrap_or(in_index.trim()) != on_disk.trim() {
                LineEnds::Converted
            } else if eol.is_some() || attributes.trim() == "-text" {
                LineEnds::Settled
            } else {
                LineEnds::UpToEachClone
            };
        Some((name.to_owned(), line_ends))
    };
    fields(&listed).iter().filter_map(parse).collect()
}

/// Reads files below `folder` from the last 20 commits in `HEAD`'s reflog and from the newest stash.
///
/// `keys_of` is called with each file's path relative to `folder`. The file's content is returned
/// once for each key, so a file without keys is not read.
pub fn recently_checked_out<K: Clone>(
    folder: &Path,
    keys_of: impl Fn(&str) -> Vec<K>,
) -> Vec<(K, Vec<u8>)> {
    let reflog = ["rev-list", "--walk-reflogs", "--max-count=20", "HEAD", "--"];
    let reflog = list(folder, reflog).unwrap_or_default();
    let reflog = String::from_utf8_lossy(&reflog);
    let commits: BTreeSet<&str> = reflog.lines().chain(["refs/stash"]).collect();
    let entries: BTreeSet<String> = commits
        .into_iter()
        .flat_map(|commit| list(folder, ["ls-tree", "-r", "-z", commit]))
        .flat_map(|listed| fields(&listed))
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
    let batch = match run(
        command_in(folder).args(["cat-file", "--batch=%(objectsize)"]),
        ids.as_bytes(),
    ) {
        // The objects that git printed before it failed are still good.
        Ok(stdout) | Err(GitError::Failed(Output { stdout, .. })) => stdout,
        Err(GitError::NotStarted(_)) => Vec::new(),
    };
    let mut rest = &batch[..];
    let mut files = Vec::new();
    for (_, keys) in wanted {
        let Some((content, after)) = next_object(rest) else {
            break;
        };
        files.extend(keys.into_iter().map(|key| (key, content.to_vec())));
        rest = after;
    }
    files
}

/// Splits the first object's content from the rest of `cat-file --batch` output. Each object is a
/// line with its size, that many bytes, and a newline.
fn next_object(batch: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memchr(b'\n', batch)?;
    let size = str::from_utf8(&batch[..end]).ok()?.parse().ok()?;
    let (content, rest) = batch[end + 1..].split_at_checked(size)?;
    Some((content, rest.get(1..)?))
}

/// Sets keys in the config of the repository that holds `folder`. Fails with git's message.
pub fn set_locally(folder: &Path, settings: &[(&str, &str)]) -> Result<(), String> {
    for (key, value) in settings {
        run(
            command_in(folder).args(["config", "--local", key, value]),
            b"",
        )
        .map_err(|error| error.to_string())?;
    }
    Ok(())
}

/// Merges three versions of a file as git does without a merge driver. Returns the result, and
/// whether it is free of conflicts.
pub fn merge_text([base, ours, theirs]: &[PathBuf; 3]) -> Result<(Vec<u8>, bool), String> {
    let mut command = super::command(Path::new("."), &["git", "merge-file", "--stdout"]);
    command
        .args(["-L", "ours", "-L", "base", "-L", "theirs", "--"])
        .args([ours, base, theirs]);
    match run(&mut command, b"") {
        Ok(merged) => Ok((merged, true)),
        // The exit code is the number of conflicts.
        Err(GitError::Failed(output)) if matches!(output.status.code(), Some(1..128)) => {
            Ok((output.stdout, false))
        }
        Err(error) => Err(error.to_string()),
    }
}
