//! The files that an install has replaced, which are kept in its folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::record::Installed;
use super::{Changes, LEFT};
use crate::core::diagnostic::{Diagnostic, Result, Severity};
use crate::core::path::TreePath;
use crate::sys::feedback::Feedback;
use crate::sys::{Store, path, read, write};

const FOLDER: &str = "kept";
/// It hides the file from a game that loads every `.dll` or `.jar` below its folder.
const ENDING: &str = ".original";

/// Returns where in the install's folder the file that lay at `path` is kept.
pub fn kept_name(path: &TreePath) -> TreePath {
    TreePath::known(&format!("{FOLDER}/{path}{ENDING}"))
}

/// Returns a free name beside `path`, for a kept file that cannot go back there, and a warning that says so.
pub fn name_beside(store: &Store, path: &TreePath) -> (TreePath, Diagnostic) {
    let endings = [String::new()]
        .into_iter()
        .chain((2..).map(|number| format!("-{number}")));
    let mut names = endings.map(|ending| format!("{path}.before-fork{ending}"));
    let free = names
        .find(|name| !path::is_taken(&store.root.join(name)))
        .unwrap_or_default();
    let warning = LEFT
        .warning(format!(
            "the file that was here before the fork was installed is now named `{free}`"
        ))
        .in_file(path)
        .help(
            "if the game has been updated since then, you can delete that older file. Otherwise, \
             rename it back if you want the game's own file, which you need to install the fork again",
        );
    (TreePath::known(&free), warning)
}

/// Clears away the kept files that none of the `installed` ones has replaced any more. One that is back
/// in its place is deleted, and any other is moved beside its place.
///
/// This follows the transaction, so that a file stays kept until it is safely back. If it fails or is
/// stopped, the next install or removal does it.
pub fn clear_away(
    store: &Store,
    installed: &BTreeMap<TreePath, Installed>,
    changes: &mut Changes,
    feedback: &Feedback,
) {
    let top = store.folder.join(FOLDER);
    let mut clear = |path: &TreePath, kept: PathBuf| -> Result<()> {
        if read::digest_at(&kept)? == read::digest_at(&store.root.join(path.as_str()))? {
            write::remove(&kept)?;
        } else {
            let (beside, warning) = name_beside(store, path);
            let location = store.root.join(beside.as_str());
            location.parent().map_or(Ok(()), write::create_folders)?;
            write::rename(&kept, &location)?;
            feedback.report(warning);
            changes.restored.push(beside);
        }
        Ok(())
    };
    for name in Vec::from_iter(path::files_below(&top)) {
        let path = path::with_slashes(&name)
            .strip_suffix(ENDING)
            .map(TreePath::parse);
        if let Some(Ok(path)) = path
            && installed
                .get(&path)
                .is_none_or(|file| file.replaced.is_none())
        {
            let kept = top.join(name);
            let errors = clear(&path, kept.clone())
                .err()
                .into_iter()
                .flat_map(|failure| failure.0);
            errors.for_each(|error| feedback.report(error.with_severity(Severity::Warning)));
            write::remove_empty_folders(kept.parent().unwrap_or(&top), &store.folder);
        }
    }
    // A command that was stopped may have left only the folders.
    write::remove_if_empty(&top);
}
