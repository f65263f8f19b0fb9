//! Compares what the adopted layers make with the tree that the old scripts gave.

use std::collections::BTreeSet;
use std::path::Path;

use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::core::path::TreePath;
use crate::core::{diff, text};
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::sys::path;
use crate::sys::scan::{Listing, Role};
use crate::sys::state::Records;
use crate::workspace::intake::require_folder;
use crate::workspace::working_copy::WorkingCopy;

const DIFFERS: Code = Code::problem("adopt-differs");

pub struct Compared {
    pub files: usize,
    /// Those that differ only in a BOM or line ends that they take from the baseline.
    pub restyled: usize,
}

/// The files in `folder`. Where that is the fork's own, each project is taken from there, or from `baseline` in it.
pub fn old_tree(setup: &Setup, snapshot: &Snapshot, folder: &Path, name: &str) -> Result<Listing> {
    if path::real_path(folder) != setup.root() {
        require_folder(folder, name)?;
        return setup.list(folder, name, Role::Tree, None);
    }
    let paths = snapshot.baseline.keys().chain(snapshot.layer_files.keys());
    let projects: BTreeSet<&str> = paths.filter_map(|path| path.folders().next()).collect();
    let is_pristine = |place: &String| {
        setup.settings.baselines.iter().any(|baseline| {
            baseline
                .folder()
                .is_some_and(|folder| folder.as_str() == place)
        })
    };
    let mut tree = Listing::new();
    for project in projects {
        let places = [project.to_owned(), format!("baseline/{project}")];
        if let Some(place) = places
            .iter()
            .find(|place| !is_pristine(place) && path::is_folder(&folder.join(place)))
        {
            tree.append(&mut setup.list(
                &folder.join(place),
                place,
                Role::Tree,
                Some(&TreePath::known(project)),
            )?);
        }
    }
    Ok(tree)
}

/// Fails with every difference between the `generated` files and the old tree, which is `working.tree` and lies
/// in the folder `name`. The `failed_paths` are skipped, because they already have an error.
pub fn compare(
    working: &WorkingCopy,
    name: &str,
    generated: &Records,
    failed_paths: &BTreeSet<TreePath>,
) -> Result<Compared> {
    let differences = working
        .edited(generated)?
        .into_iter()
        .filter(|path| !failed_paths.contains(*path))
        .map(|path| difference(working, name, path, generated));
    Failure::unless_empty(differences.collect::<Result<_>>()?)?;
    Ok(Compared {
        files: generated.len(),
        restyled: working.differing_paths(generated).len(),
    })
}

fn difference(
    working: &WorkingCopy,
    name: &str,
    path: &TreePath,
    generated: &Records,
) -> Result<Diagnostic> {
    let file = format!("{}/{path}", name.trim_end_matches('/'));
    let error = |message: &str, help: &str| DIFFERS.error(message).in_file(&file).help(help);
    let regenerate = "generate the old tree afresh from these patches, and check that the baseline is the one it uses";
    let (old, new) = match (working.tree.get(path), generated.get(path)) {
        (Some(old), Some(new)) => (old.read()?, working.blobs().stored(new, path)?),
        (None, _) => {
            return Ok(error(
                "the layers make this file, and the old tree lacks it",
                regenerate,
            ));
        }
        (_, None) => {
            let help = "if a build or an editor wrote it, remove it or list it under `ignore` in a `patcher.toml`";
            return Ok(error(
                "the old tree has this file, and the layers do not make it",
                help,
            ));
        }
    };
    if old.content == new.content {
        return Ok(error(
            "the layers give this file another mode",
            "set the run bit in the baseline or the layer as it is here",
        ));
    }
    let rule = working.snapshot.rules.text.rule(path);
    let Some((old, new)) = old.text(rule).zip(new.text(rule)) else {
        return Ok(error("the layers give this file other content", regenerate));
    };
    Ok(match diff::changes(&old.body, &new.body).first() {
        None => error(
            "the layers give this added file another BOM or other line ends",
            "save its source as it is here",
        ),
        Some(change) => {
            let note = describe(
                old.lines().get(change.old.start).copied(),
                new.lines().get(change.new.start).copied(),
            );
            let error = error("the layers give this file other text", regenerate);
            error
                .quoting(
                    &file,
                    &old.lines(),
                    change.old.start,
                    "the first difference",
                )
                .note(note)
        }
    })
}

/// What the layers have in place of the old tree's line. Where the two would look the same, it is put in words.
fn describe(old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let Some(new) = new else {
        return "there the layers' file ends".to_owned();
    };
    let shown = String::from_utf8_lossy(text::without_end(new));
    match old {
        Some(old) if text::without_end(old) == text::without_end(new) => {
            let (has, lacks) = if new.ends_with(b"\n") {
                ("the layers' file", "the old one")
            } else {
                ("the old file", "the layers' one")
            };
            format!("only the last newline differs: {has} ends with one, and {lacks} does not")
        }
        Some(old) if old.trim_ascii() == new.trim_ascii() => {
            format!("only white space differs: there the layers have {shown:.200?}")
        }
        _ => format!("there the layers have: {shown:.200}"),
    }
}
