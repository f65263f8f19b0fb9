//! Maintains the fork's `.gitignore` and `.gitattributes`.

use super::draft::Draft;
use crate::core::diagnostic::{Diagnostic, Result, USAGE};
use crate::core::leftovers::{GITIGNORE, IgnoreRules, Leftovers, anchored};
use crate::core::names::{MODS_FOLDER, STORE_FOLDER};
use crate::core::path::TreePath;
use crate::core::text::{Text, TextRule};
use crate::snapshot::missing_sources::is_submodule;
use crate::snapshot::settings::Settings;
use crate::sys::path;
use crate::sys::process::git;
use std::path::Path;

/// Adds the lines that the fork needs to `.gitignore` and `.gitattributes`. They make git ignore
/// the tree, the store and the local copies of closed baselines, and leave the line ends of
/// the layers and of `exact` files alone.
///
/// Returns only the `.gitignore` rules for the closed baselines, even if the file already had them.
pub fn add_rules(draft: &mut Draft) -> Result<Vec<String>> {
    let settings = draft.setup()?.settings;
    ignore_the_tree(draft)?;
    let mut ignored = vec![format!("/{STORE_FOLDER}/")];
    let of_game = rules_for_closed_game(&draft.files().root, &settings);
    ignored.extend(of_game.clone());
    // Git must not convert the line ends of added files either, so the rule covers whole layers.
    let mut tops: Vec<&str> = settings
        .layers
        .iter()
        .filter_map(|layer| layer.as_str().split('/').next())
        .collect();
    tops.extend([MODS_FOLDER]);
    tops.dedup();
    let attributes: Vec<_> = ["*.patch -text -whitespace".to_owned()]
        .into_iter()
        .chain(
            tops.iter()
                .map(|top| without_conversion(&format!("/{top}/**"))),
        )
        .collect();
    add_lines(draft, ".gitignore", &ignored)?;
    add_lines(draft, ".gitattributes", &attributes)?;
    keep_exact_files(draft)?;
    Ok(of_game)
}

/// Returns the line of `.gitattributes` that has git leave the line ends of `pattern` alone.
fn without_conversion(pattern: &str) -> String {
    pattern.replace(|c: char| c.is_ascii_whitespace(), "[[:space:]]") + " -text"
}

/// Makes git leave the line ends of the baseline's `exact` files alone.
pub(super) fn keep_exact_files(draft: &mut Draft) -> Result<()> {
    let settings = draft.setup()?.settings;
    let has_folder = settings
        .baselines
        .iter()
        .any(|baseline| baseline.folder().is_some());
    if !has_folder || settings.text.exact.rules().is_empty() {
        return Ok(());
    }
    // A command that needs the snapshot reports why it does not load.
    let Ok(snapshot) = draft.snapshot() else {
        return Ok(());
    };
    let patterns = snapshot.patterns_for_exact_files(&draft.files().root);
    if patterns.is_empty() {
        return Ok(());
    }
    let lines: Vec<_> = patterns
        .iter()
        .map(|pattern| without_conversion(pattern))
        .collect();
    // With its rule, git will show a file that it has converted as modified.
    let faults = snapshot.exact_files_converted_by_git(&draft.files().root, |_| true);
    draft.warn_of(faults.into_iter().filter(Diagnostic::is_error));
    add_lines(draft, ".gitattributes", &lines)
}

/// Returns `.gitignore` rules for the folders and archives inside the fork that hold a closed game.
/// It skips any that git already tracks, which was the owner's decision, and submodules, whose
/// content is not part of the fork's repository.
fn rules_for_closed_game(root: &Path, settings: &Settings) -> Vec<String> {
    let tracked = git::tracked_files(root).unwrap_or_default();
    let closed = settings
        .baselines
        .iter()
        .filter(|baseline| !baseline.public);
    let rules = closed.filter_map(|baseline| {
        let name = TreePath::parse(baseline.source.local_copy()?.as_str()).ok()?;
        let is_tracked = tracked
            .iter()
            .any(|file| Path::new(file).starts_with(name.as_str()));
        let place = root.join(name.as_str());
        // A rule that ends in a slash matches no link to a folder.
        let end = if path::is_folder(&place) && !path::is_link(&place) {
            "/"
        } else {
            ""
        };
        (!is_tracked && !is_submodule(&place)).then(|| anchored(name.as_str()) + end)
    });
    rules.collect()
}

/// Makes git ignore the tree, which holds the whole game. The rule is added even if there is no
/// repository yet.
pub(super) fn ignore_the_tree(draft: &mut Draft) -> Result<()> {
    let setup = draft.setup()?;
    let tree = &setup.settings.tree;
    let in_fork = TreePath::parse(tree.as_str()).ok();
    if let Some(tree) = &in_fork {
        let name = TreePath::known(GITIGNORE);
        let rules = IgnoreRules::of_file(&name, &setup.files.read(GITIGNORE)?.unwrap_or_default());
        let rules = Leftovers::new([], &[rules]);
        if tree
            .folders()
            .chain([tree.as_str()])
            .any(|folder| rules.is_ignored(folder, true))
        {
            return Ok(());
        }
    }
    match (in_fork, git::is_ignored(setup.root(), &format!("{tree}/"))) {
        (Some(tree), Some(false) | None) => {
            add_lines(draft, GITIGNORE, &[anchored(tree.as_str()) + "/"])
        }
        // The tree lies elsewhere in the fork's repository.
        (None, Some(false)) => add_lines_in(
            draft,
            tree.parent(),
            GITIGNORE,
            &[anchored(tree.name()) + "/"],
        ),
        (_, Some(true)) | (None, None) => Ok(()),
    }
}

/// Appends the `wanted` lines that are missing from the file `name` in the fork's folder.
pub fn add_lines(draft: &mut Draft, name: &str, wanted: &[String]) -> Result<()> {
    add_lines_in(draft, ".", name, wanted)
}

fn add_lines_in(draft: &mut Draft, folder: &str, name: &str, wanted: &[String]) -> Result<()> {
    let unreadable = || {
        USAGE
            .error(
                "patcher needs to add lines to this file, but cannot do so in the file's \
                 encoding",
            )
            .in_file(name)
            .help("save the file as UTF-8, then try again")
    };
    let text = Text::decode(
        &draft
            .files()
            .read(&format!("{folder}/{name}"))?
            .unwrap_or_default(),
        TextRule::Auto,
    )
    .ok_or_else(unreadable)?;
    let mut body = text.body.clone();
    for line in wanted.iter().filter(|line| {
        !text
            .lines()
            .iter()
            .any(|present| present.trim_ascii() == line.as_bytes())
    }) {
        if body.last().is_some_and(|&byte| byte != b'\n') {
            body.push(b'\n');
        }
        body.extend_from_slice(format!("{line}\n").as_bytes());
    }
    draft.put_document(
        folder,
        name,
        Some(text.with_body(body).encode().map_err(|_| unreadable())?),
    )
}
