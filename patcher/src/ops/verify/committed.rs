//! Looks for leaks among the files that git tracks outside the layers: the tree, a copy or an export
//! of a closed baseline, and passwords in `patcher.toml`.
//!
//! A baseline is *closed* unless the settings call it `public`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::checklist::{Check, Note, Report};
use crate::core::audit::LEAK;
use crate::core::diagnostic::{Code, Diagnostic, Result, count, list_some};
use crate::core::file::File;
use crate::core::folder::Folder;
use crate::core::location::without_credentials;
use crate::core::names::{SETTINGS_FILE, STORE_FOLDER};
use crate::core::patch::{LineRules, Sign, decode_file};
use crate::core::path::TreePath;
use crate::core::text;
use crate::snapshot::Snapshot;
use crate::sys::scan::{Entry, Role};

pub const UNCHECKED: Code = Code::problem("leaks-unchecked");
const PASSWORD: Code = Code::problem("password-committed");

/// A folder counts as a copy of the baseline only if it has at least this many of its paths. A licence
/// and a build file alone prove nothing.
const MIN_FILES_IN_A_COPY: usize = 10;

/// Files with these extensions, or with none, are not compared with the baseline's. Unrelated projects
/// often share them, as they do Gradle's wrapper.
const BOILERPLATE: [&str; 12] = [
    "md",
    "txt",
    "bat",
    "jar",
    "properties",
    "xml",
    "yml",
    "yaml",
    "toml",
    "json",
    "gradle",
    "kts",
];

/// The paths that git tracks, relative to the fork's folder, or why git could not list them.
pub type Tracked = std::result::Result<Vec<String>, String>;

/// The paths of the closed baselines that are not committed on purpose, each with whether it is a
/// path in the tree. A baseline that is mounted in a subfolder of the tree has each file listed
/// twice:
///
/// ```text
/// engine/src/a.rs   true    the baseline's `mount` is `engine`
/// src/a.rs          false
/// ```
type ClosedPaths<'a> = BTreeMap<&'a str, bool>;

/// Whether the path `name` is `place` or lies below it.
fn lies_in(name: &str, place: &str) -> bool {
    name.strip_prefix(place)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Records in `report` each leak among the `tracked` files.
pub fn check(
    snapshot: &Snapshot,
    root: &Path,
    tracked: Tracked,
    report: &mut Report,
) -> Result<()> {
    let tracked = match tracked {
        Ok(names) => names,
        Err(why) => {
            let warning = UNCHECKED.warning(
                "git could not list the files that it tracks, so only the layers were checked for \
                    copies of the game's source",
            );
            report.record(
                Check::Leaks,
                [warning.note(why).help(
                    "run `git ls-files` in the fork's folder, and fix the problem that it reports",
                )],
            );
            return Ok(());
        }
    };
    if tracked.iter().any(|name| name == SETTINGS_FILE) {
        report.record(Check::Leaks, passwords(snapshot));
    }

    let mut closed = ClosedPaths::new();
    let mut total = 0;
    let mut committed_baselines = Vec::new();
    // The folders that are not searched for copies: the store, committed baselines and the layers.
    let mut exempt: Vec<Folder> = vec![Folder::new(STORE_FOLDER)];
    for (baseline, paths) in snapshot
        .settings
        .baselines
        .iter()
        .zip(snapshot.baseline_paths.iter())
    {
        // If git tracks a baseline's folder itself, and not the files in it, it is a submodule or a link.
        let is_baseline_file = |name: &str, place: &str| {
            lies_in(name, place) && (name != place || baseline.folder().is_none())
        };
        let is_tracked = |place: &Folder| {
            tracked
                .iter()
                .any(|name| is_baseline_file(name, place.as_str()))
        };
        let committed = baseline.source.local_copy().filter(is_tracked);
        exempt.extend(committed.clone());
        match committed {
            _ if baseline.public => {}
            Some(place) => committed_baselines.push(place),
            None => {
                total += paths.len();
                closed.extend(
                    paths
                        .iter()
                        .map(|path| (path.below(baseline.mount.as_ref()), false)),
                );
                closed.extend(paths.iter().map(|path| (path.as_str(), true)));
            }
        }
    }
    let inputs = binary_inputs(snapshot, root, &tracked)?;
    if !committed_baselines.is_empty() {
        report.set_note(Check::Leaks, Note::BaselinesCommitted(committed_baselines));
    } else if !inputs.is_empty() {
        report.set_note(Check::Leaks, Note::InputsCommitted(inputs));
    } else if snapshot
        .settings
        .baselines
        .iter()
        .all(|baseline| baseline.public)
    {
        report.set_note(Check::Leaks, Note::AllBaselinesPublic);
    }
    if total == 0 {
        return Ok(());
    }

    let stack = &snapshot.rules.stack;
    exempt.extend(stack.ids().map(|layer| Folder::new(&stack[layer].folder)));
    let mut others: Vec<&str> = tracked.iter().map(String::as_str).collect();
    others.retain(|name| !exempt.iter().any(|place| lies_in(name, place.as_str())));
    let copies = copied_folders(&others, &closed, total, snapshot.settings.tree.as_str());
    others.retain(|name| !copies.keys().any(|folder| lies_in(name, folder)));
    let mut leaks: Vec<_> = copies
        .into_iter()
        .map(|(folder, names)| {
            let message = format!(
                "git tracks {} from the closed baseline in this folder",
                count(names.len(), "file")
            );
            leak(folder, message).note(list_some(names))
        })
        .collect();
    if tracked.iter().any(|name| lies_in(name, STORE_FOLDER)) {
        leaks.push(leak(
            STORE_FOLDER,
            "git tracks this folder, which contains source from the closed baseline".to_owned(),
        ));
    }
    leaks.extend(copied_files(snapshot, root, &others, &closed)?);
    report.record(Check::Leaks, leaks);
    Ok(())
}

/// The `tracked` binary files among the `inputs` of the closed baselines' programs. Such a file may be
/// the game itself or only a decompiler, so it is mentioned and does not count as a leak.
fn binary_inputs(snapshot: &Snapshot, root: &Path, tracked: &[String]) -> Result<Vec<String>> {
    let baselines = snapshot.settings.baselines.iter();
    let inputs: Vec<Folder> = baselines
        .filter(|baseline| !baseline.public)
        .flat_map(|baseline| baseline.programs())
        .flat_map(|program| program.inputs.iter().map(|input| Folder::new(input)))
        .collect();
    let mut found = Vec::new();
    for name in tracked {
        if inputs.iter().any(|input| lies_in(name, input.as_str()))
            && let Ok(path) = TreePath::parse(name.trim_start_matches("../"))
            && let Some(entry) = Entry::at(&root.join(name), &path, Role::Tree)?
            && entry.facts.is_binary
        {
            found.push(name.clone());
        }
    }
    Ok(found)
}

/// An error for each address in the settings that includes a password or token.
fn passwords(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let lines = snapshot.settings.document.source.lines().zip(1..);
    let faulty = lines.filter(|(line, _)| {
        let key = line.split('=').next().unwrap_or_default().trim();
        ["git", "archive", "fork"].contains(&key) && without_credentials(line) != *line
    });
    let error = PASSWORD
        .error("this address includes a password or token, and git tracks the file that it is in")
        .help("remove the password or token from the address, and revoke it. Give its replacement to git's \
            credential helper");
    faulty
        .map(|(_, number)| error.clone().at(SETTINGS_FILE, number))
        .collect()
}

/// The tracked folders that are copies of the baseline, each with the baseline's paths that it has.
/// For example, `old/src/a.rs` counts towards `old` if the baseline has `src/a.rs`.
///
/// The `tree` is a copy if it has any such path. Another folder needs at least
/// [`MIN_FILES_IN_A_COPY`], and at least half of `total`, the number of files in the `closed`
/// baselines.
fn copied_folders<'n>(
    tracked: &[&'n str],
    closed: &ClosedPaths,
    total: usize,
    tree: &str,
) -> BTreeMap<&'n str, Vec<&'n str>> {
    let mut by_folder: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for name in tracked {
        let mut splits = name
            .match_indices('/')
            .map(|(at, _)| (&name[..at], &name[at + 1..]));
        let found = splits.find(|(folder, rest)| {
            closed
                .get(rest)
                .is_some_and(|is_tree_path| *is_tree_path || *folder != tree)
        });
        if let Some((folder, rest)) = found {
            by_folder.entry(folder).or_default().push(rest);
        }
    }
    by_folder.retain(|folder, names| {
        *folder == tree || names.len() >= MIN_FILES_IN_A_COPY.max(total.div_ceil(2))
    });
    by_folder
}

/// Returns an error for each of the `tracked` files that takes half or more of its own content from
/// one closed file. Only two kinds of file are read: those with the file name of a closed file, and
/// exported patches.
///
/// ```text
/// backup/Sea.cs       compared, since the baseline has `src/Sea.cs`
/// tools/README.md     not compared, since `md` is among the extensions in `BOILERPLATE`
/// out/0001.patch      a leak if it deletes `src/Sea.cs`, or adds a file that resembles it
/// ```
fn copied_files(
    snapshot: &Snapshot,
    root: &Path,
    tracked: &[&str],
    closed: &ClosedPaths,
) -> Result<Vec<Diagnostic>> {
    let closed_names: BTreeSet<&str> = snapshot
        .closed_files()
        .map(|(path, _)| path.file_name())
        .collect();
    // Each suspect is a tracked file's name, with its content or with a file that it adds as a patch.
    let mut suspects: Vec<(&str, TreePath, File)> = Vec::new();
    let mut sources: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for &name in tracked {
        let Ok(path) = TreePath::parse(name.trim_start_matches("../")) else {
            continue;
        };
        let extension = path
            .file_name()
            .rsplit_once('.')
            .filter(|(stem, _)| !stem.is_empty())
            .map(|(_, end)| end);
        let is_export = matches!(extension, Some("patch" | "diff" | "mbox" | "eml"));
        let is_namesake = closed_names.contains(path.file_name())
            && extension.is_some_and(|end| !BOILERPLATE.contains(&end));
        if !is_export && !is_namesake {
            continue;
        }
        let Some(entry) = Entry::at(&root.join(name), &path, Role::Tree)? else {
            continue;
        };
        let file = entry.read()?;
        if is_namesake {
            suspects.push((name, path, file));
            continue;
        }
        for held in files_in_export(file.content.bytes().unwrap_or_default()) {
            match held {
                WholeFile::Old(old) if closed.contains_key(old.as_str()) => {
                    _ = sources.entry(name).or_default().insert(old)
                }
                WholeFile::Old(_) => {}
                WholeFile::New(text) => suspects.push((name, path.clone(), File::regular(text))),
            }
        }
    }
    let files = suspects
        .iter()
        .map(|(_, path, file)| (path, file.clone()))
        .collect();
    for ((name, ..), source) in suspects.iter().zip(snapshot.find_resemblances(&files)?) {
        let is_closed = |source: &TreePath| {
            closed.contains_key(source.as_str()) || !snapshot.baseline.contains_key(source)
        };
        if let Some(source) = source.filter(is_closed) {
            sources.entry(name).or_default().insert(source.to_string());
        }
    }
    let error = |(name, sources)| {
        leak(
            name,
            format!(
                "git tracks this file, which contains much of {} from the closed baseline",
                list_some::<String>(sources)
            ),
        )
    };
    Ok(sources.into_iter().map(error).collect())
}

/// A file whose whole content can be recovered from a diff.
enum WholeFile {
    /// The path of a file that the diff deletes, or of a binary file that it replaces.
    Old(String),
    /// The text of a file that the diff adds.
    New(Vec<u8>),
}

/// The whole files in a patch of git's format. Counts are ignored and unreadable lines skipped, since
/// a damaged patch leaks as much as a valid one.
fn files_in_export(bytes: &[u8]) -> Vec<WholeFile> {
    const DIFF: &[u8] = b"diff --git ";
    let decoded = decode_file(bytes);
    let lines = text::lines(&decoded);
    let diffs = lines.chunk_by(|_, next| !next.starts_with(DIFF));
    let files = diffs.filter_map(|diff| {
        let names = String::from_utf8_lossy(diff[0].strip_prefix(DIFF)?).replace('"', "");
        let find = |start: &[u8]| diff.iter().position(|line| line.starts_with(start));
        if let Some(old_name) = find(b"--- /dev/null") {
            let mut added = Vec::new();
            for line in LineRules::default().read_all(diff, old_name + 2..diff.len()) {
                if let Some((Sign::Added, line)) = line.split_prefix() {
                    added.extend([line.text, b"\n"].into_iter().flatten());
                }
            }
            return Some(WholeFile::New(added));
        }
        let old = names.strip_prefix("a/")?.split_once(" b/")?.0;
        let holds_old = find(b"+++ /dev/null").or(find(b"literal ")).is_some();
        holds_old.then(|| WholeFile::Old(old.to_owned()))
    });
    files.collect()
}

fn leak(place: &str, message: String) -> Diagnostic {
    LEAK.error(message).in_file(place).help(
        "run `git rm -r --cached` on this path, add it to `.gitignore`, and rewrite the commits that contain it \
         before you push. If the game's source may be published, set `public = true` for the baseline instead",
    )
}
