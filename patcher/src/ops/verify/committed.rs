//! What git holds outside the layers that must not be published: the tree, a copy or an export of it, or a password.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::checklist::{Check, Report};
use crate::core::audit::LEAK;
use crate::core::diagnostic::{Code, Diagnostic, Result, count, list_some};
use crate::core::file::File;
use crate::core::folder::Folder;
use crate::core::location::without_credentials;
use crate::core::names::{SETTINGS_FILE, STORE_FOLDER};
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::sys::scan::{Entry, Role};

pub const UNCHECKED: Code = Code::problem("leaks-unchecked");
const PASSWORD: Code = Code::problem("password-committed");

/// A folder with fewer of the baseline's names, such as a licence and a build file, is no copy of it.
const FEWEST_OF_A_COPY: usize = 10;

/// Unrelated projects share such files, as they do Gradle's wrapper. Files without an extension count too.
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

/// The files that git holds, from the fork's folder, or why it could not be asked.
pub type Tracked = std::result::Result<Vec<String>, String>;

fn lies_in(name: &str, place: &str) -> bool {
    name.strip_prefix(place)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn check(
    snapshot: &Snapshot,
    root: &Path,
    tracked: Tracked,
    report: &mut Report,
) -> Result<()> {
    let tracked = match tracked {
        Ok(names) => names,
        Err(why) => {
            let warning = UNCHECKED
                .warning("git cannot say which files it holds, so only the layers were checked");
            report.record(
                Check::Leaks,
                [warning
                    .note(why)
                    .help("make `git ls-files` work in the fork's folder")],
            );
            return Ok(());
        }
    };
    if tracked.iter().any(|name| name == SETTINGS_FILE) {
        report.record(Check::Leaks, passwords(snapshot));
    }

    // By each path in the tree and below its mount, the closed files that nobody committed on purpose.
    let (mut closed, mut total, mut in_the_open) = (BTreeMap::new(), 0, Vec::new());
    let mut own: Vec<Folder> = vec![Folder::new(STORE_FOLDER)];
    for (baseline, paths) in snapshot
        .settings
        .baselines
        .iter()
        .zip(snapshot.baseline_paths.iter())
    {
        // Where git holds a baseline's folder under its own name, that is a submodule or a link.
        let holds_it = |name: &str, place: &str| {
            lies_in(name, place) && (name != place || baseline.folder().is_none())
        };
        let is_tracked = |place: &Folder| tracked.iter().any(|name| holds_it(name, place.as_str()));
        let committed = baseline.source.local_copy().filter(is_tracked);
        own.extend(committed.clone());
        match committed {
            _ if baseline.public => {}
            Some(place) => in_the_open.push(format!("`{place}`")),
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
    if !in_the_open.is_empty() {
        let remark = format!("git holds the whole baseline in {}", list_some(in_the_open));
        report.narrow(Check::Leaks, "The layers hold no vanilla source", remark);
    } else if snapshot
        .settings
        .baselines
        .iter()
        .all(|baseline| baseline.public)
    {
        report.narrow(
            Check::Leaks,
            "No closed source is committed",
            "every baseline is public".to_owned(),
        );
    }
    if total == 0 {
        return Ok(());
    }

    let stack = &snapshot.rules.stack;
    own.extend(stack.ids().map(|layer| Folder::new(&stack[layer].folder)));
    let mut others: Vec<&str> = tracked.iter().map(String::as_str).collect();
    others.retain(|name| !own.iter().any(|place| lies_in(name, place.as_str())));
    let copies = copied_folders(&others, &closed, total, snapshot.settings.tree.as_str());
    others.retain(|name| !copies.keys().any(|folder| lies_in(name, folder)));
    let mut leaks: Vec<_> = copies
        .into_iter()
        .map(|(folder, names)| {
            let message = format!(
                "git holds {} of the baseline in this folder",
                count(names.len(), "file")
            );
            leak(folder, message).note(list_some(names))
        })
        .collect();
    if tracked.iter().any(|name| lies_in(name, STORE_FOLDER)) {
        leaks.push(leak(
            STORE_FOLDER,
            "git holds this folder, which has the baseline's text in it".to_owned(),
        ));
    }
    leaks.extend(copied_files(snapshot, root, &others, &closed)?);
    report.record(Check::Leaks, leaks);
    Ok(())
}

fn passwords(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let lines = snapshot.settings.document.source.lines().zip(1..);
    let faulty = lines.filter(|(line, _)| {
        let key = line.split('=').next().unwrap_or_default().trim();
        ["git", "archive", "fork"].contains(&key) && without_credentials(line) != *line
    });
    let error = PASSWORD
        .error("git holds this address with its password or token")
        .help("take that out and have it replaced; give the new one to git's credential helper");
    faulty
        .map(|(_, number)| error.clone().at(SETTINGS_FILE, number))
        .collect()
}

/// The folders that hold the `tree`, or half of the baseline by its names, each with those names.
fn copied_folders<'n>(
    tracked: &[&'n str],
    closed: &BTreeMap<&str, bool>,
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
                .is_some_and(|is_whole| *is_whole || *folder != tree)
        });
        if let Some((folder, rest)) = found {
            by_folder.entry(folder).or_default().push(rest);
        }
    }
    by_folder.retain(|folder, names| {
        *folder == tree || names.len() >= FEWEST_OF_A_COPY.max(total.div_ceil(2))
    });
    by_folder
}

/// An error for each of the `tracked` files that is half a closed file of the same name, or is an export that holds one.
fn copied_files(
    snapshot: &Snapshot,
    root: &Path,
    tracked: &[&str],
    closed: &BTreeMap<&str, bool>,
) -> Result<Vec<Diagnostic>> {
    let closed_names: BTreeSet<&str> = snapshot
        .closed_files()
        .map(|(path, _)| path.file_name())
        .collect();
    // Each tracked file's name, with a file that it is or holds.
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
        for held in files_in_export(&String::from_utf8_lossy(
            file.content.bytes().unwrap_or_default(),
        )) {
            match held {
                Held::Old(old) if closed.contains_key(old.as_str()) => {
                    _ = sources.entry(name).or_default().insert(old)
                }
                Held::Old(_) => {}
                Held::New(text) => suspects.push((name, path.clone(), File::regular(text))),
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
                "git holds this file, which has half or more of the baseline's {}",
                list_some::<String>(sources)
            ),
        )
    };
    Ok(sources.into_iter().map(error).collect())
}

/// A file that a diff holds whole.
enum Held {
    /// One that it deletes, or a binary one that it changes, by its path.
    Old(String),
    /// The text of one that it adds.
    New(String),
}

fn files_in_export(text: &str) -> impl Iterator<Item = Held> {
    text.split("diff --git ").skip(1).filter_map(|diff| {
        let has_line = |start: &str| diff.lines().any(|line| line.starts_with(start));
        if has_line("--- /dev/null") {
            let added = diff
                .lines()
                .filter(|line| !line.starts_with("+++ "))
                .filter_map(|line| line.strip_prefix('+'));
            return Some(Held::New(added.flat_map(|line| [line, "\n"]).collect()));
        }
        let names = diff.lines().next()?.replace('"', "");
        let old = names.strip_prefix("a/")?.split_once(" b/")?.0;
        (has_line("+++ /dev/null") || has_line("literal ")).then(|| Held::Old(old.to_owned()))
    })
}

fn leak(place: &str, message: String) -> Diagnostic {
    LEAK.error(message).in_file(place).help(
        "take it out with `git rm -r --cached`, ignore it, and rewrite the commits that hold it before you push; \
         or declare the baseline `public`",
    )
}
