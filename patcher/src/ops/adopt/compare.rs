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
    let regenerate = "generate the old tree again from these patches with your old scripts, and \
        check that they use the same baseline";
    let (old, new) = match (working.tree.get(path), generated.get(path)) {
        (Some(old), Some(new)) => (old.read()?, working.blobs().stored(new, path)?),
        (None, _) => {
            return Ok(error(
                "the adopted layers generate this file, but it is missing from the old tree",
                regenerate,
            ));
        }
        (_, None) => {
            let help = "if a build or an editor wrote the file, delete it, or list it under \
                `ignore` in a `patcher.toml` in this folder";
            return Ok(error(
                "the old tree has this file, but the adopted layers do not generate it",
                help,
            ));
        }
    };
    if old.content == new.content {
        return Ok(error(
            "the adopted layers generate this file with a different file mode",
            "set or clear the file's executable bit in the baseline or in the layer, so that it \
             matches the old tree",
        ));
    }
    let rule = working.snapshot.rules.text.rule(path);
    let Some((old, new)) = old.text(rule).zip(new.text(rule)) else {
        return Ok(error(
            "the adopted layers generate this file with different content",
            regenerate,
        ));
    };
    Ok(match diff::changes(&old.body, &new.body).first() {
        None => error(
            "the adopted layers add this file with a different byte order mark (BOM) or different \
             line endings",
            "save the file in the layer with the same byte order mark and line endings as in the \
             old tree",
        ),
        Some(change) => {
            let note = describe(
                old.lines().get(change.old.start).copied(),
                new.lines().get(change.new.start).copied(),
            );
            let error = error(
                "the adopted layers generate this file with different text",
                regenerate,
            );
            error
                .quoting(
                    &file,
                    &old.lines(),
                    change.old.start,
                    "this is the first difference",
                )
                .note(note)
        }
    })
}

/// What the layers have in place of the old tree's line. Where the two would look the same, it is put in words.
fn describe(old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let Some(new) = new else {
        return "the generated file ends before this line".to_owned();
    };
    let shown = String::from_utf8_lossy(text::without_end(new));
    match old {
        Some(old) if text::without_end(old) == text::without_end(new) => {
            let (has, lacks) = if new.ends_with(b"\n") {
                ("the generated file", "the old file")
            } else {
                ("the old file", "the generated file")
            };
            format!(
                "only the final newline differs: {has} ends with a newline, and {lacks} does not"
            )
        }
        Some(old) if old.trim_ascii() == new.trim_ascii() => {
            format!(
                "only the whitespace differs. In the generated file, this line is {shown:.200?}"
            )
        }
        _ => format!("in the generated file, this line is: {shown:.200}"),
    }
}
