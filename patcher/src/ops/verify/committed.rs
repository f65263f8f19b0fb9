//! Vanilla files that git holds outside the layers: the tree, a copy of it, or the bookkeeping.

use std::collections::BTreeMap;

use super::checklist::{Check, Report};
use crate::core::audit::LEAK;
use crate::core::diagnostic::{Diagnostic, count, list_some};
use crate::core::folder::Folder;
use crate::core::names::{MODS_FOLDER, STORE_FOLDER};
use crate::snapshot::Snapshot;

/// A folder with fewer of the baseline's names, such as a licence and a build file, is no copy of it.
const FEWEST_OF_A_COPY: usize = 10;

fn lies_in(name: &str, folder: &str) -> bool {
    name.strip_prefix(folder)
        .is_some_and(|rest| rest.starts_with('/'))
}

/// `committed` names each file that git holds, from the fork's folder.
pub fn check(snapshot: &Snapshot, committed: &[String], report: &mut Report) {
    let settings = &snapshot.settings;
    // By each path in the tree and below its mount, the closed files that nobody committed on purpose.
    let (mut closed, mut total, mut in_the_open) = (BTreeMap::new(), 0, Vec::new());
    for (baseline, paths) in settings
        .baselines
        .iter()
        .zip(snapshot.baseline_paths.iter())
    {
        let is_committed =
            |folder: &&Folder| committed.iter().any(|name| lies_in(name, folder.as_str()));
        match baseline.folder().filter(is_committed) {
            _ if baseline.public => {}
            Some(folder) => in_the_open.push(folder),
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
        let folders = list_some(in_the_open.iter().map(|folder| format!("`{folder}`")));
        report.describe(
            Check::Leaks,
            format!("none but the baseline itself, in {folders}"),
        );
    }
    if total == 0 {
        return;
    }

    let own = settings
        .layers
        .iter()
        .chain(in_the_open)
        .map(Folder::as_str)
        .chain([MODS_FOLDER, STORE_FOLDER]);
    let own: Vec<_> = own.collect();
    let tree = settings.tree.as_str();
    let mut by_folder: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for name in committed
        .iter()
        .filter(|name| !own.iter().any(|folder| lies_in(name, folder)))
    {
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
    let copies = by_folder.into_iter().filter(|(folder, names)| {
        *folder == tree || names.len() >= FEWEST_OF_A_COPY.max(total.div_ceil(2))
    });
    let mut leaks: Vec<_> = copies
        .map(|(folder, names)| {
            let message = format!(
                "git holds {} of the baseline in this folder",
                count(names.len(), "file")
            );
            leak(folder, message).note(list_some(names))
        })
        .collect();
    if committed.iter().any(|name| lies_in(name, STORE_FOLDER)) {
        leaks.push(leak(
            STORE_FOLDER,
            "git holds this folder, which has the baseline's text in it".to_owned(),
        ));
    }
    report.record(Check::Leaks, leaks);
}

fn leak(folder: &str, message: String) -> Diagnostic {
    LEAK.error(message).in_file(folder).help(
        "take it out with `git rm -r --cached`, ignore it, and rewrite the commits that hold it before you push; \
         or declare the baseline `public`",
    )
}
