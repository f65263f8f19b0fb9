//! Resolves arguments such as `fork/a.rs:10-20` to files, folders and line ranges of the tree.

use std::path::Path;

use super::working_copy::WorkingCopy;
use crate::core::diagnostic::{Result, USAGE, collect_all, count};
use crate::core::path::TreePath;
use crate::core::place::Place;
use crate::snapshot::setup::Setup;
use crate::sys::path;
use crate::sys::path::real_path;
use crate::sys::state::Records;

impl WorkingCopy {
    /// Resolves the arguments `texts`, given in the folder `from`, and checks that each exists. For
    /// `purpose`, see [`WorkingCopy::require_tree`].
    pub fn places(
        &self,
        setup: &Setup,
        from: &Path,
        texts: &[String],
        purpose: &str,
    ) -> Result<Vec<Place>> {
        let places = collect_all(texts.iter().map(|text| setup.place(from, text)))?;
        self.require_tree(purpose)?;
        let generated = self.generated(setup.files.feedback)?;
        collect_all(
            places
                .iter()
                .zip(texts)
                .map(|(place, text)| require_existing(place, text, self, generated)),
        )?;
        Ok(places)
    }
}

impl Setup<'_> {
    /// Returns the paths that `texts` name, before the tree is loaded. It skips bad arguments,
    /// which [`WorkingCopy::places`] reports later.
    pub fn named_paths(&self, from: &Path, texts: &[String]) -> Vec<TreePath> {
        texts
            .iter()
            .filter_map(|text| self.place(from, text).ok()?.path)
            .collect()
    }

    /// Parses `PATH` or `PATH:FIRST-LAST`, relative to the folder `from`. If a file is really named
    /// `a:1-2`, the argument means that file.
    pub fn place(&self, from: &Path, text: &str) -> Result<Place> {
        let numbered = Place::split_lines(text).filter(|_| !path::is_taken(&from.join(text)));
        let (name, lines) = match numbered {
            Some((name, lines)) => (name, Some(lines?)),
            None => (text, None),
        };
        Ok(Place {
            path: self.path_in_tree(from, Path::new(name))?,
            lines,
        })
    }

    /// Converts `name`, relative to the folder `from`, to a path in the tree. Returns `None` for
    /// the tree's own folder, and fails for anything outside it.
    pub fn path_in_tree(&self, from: &Path, name: &Path) -> Result<Option<TreePath>> {
        let (location, tree) = (from.join(name), real_path(&self.tree_folder()));
        // A link in the tree is a file of its own, and is not followed.
        let unfollowed = location
            .parent()
            .zip(location.file_name())
            .map(|(folder, name)| real_path(folder).join(name));
        let real = unfollowed
            .filter(|place| place.starts_with(&tree))
            .unwrap_or_else(|| real_path(&location));
        if real == tree {
            return Ok(None);
        }
        real.strip_prefix(&tree)
            .ok()
            .and_then(path::tree_path)
            .map(Some)
            .ok_or_else(|| {
                let folder = &self.settings.tree;
                // Commands print paths from the tree's top, and people paste them back.
                let is_from_the_top = name.is_relative()
                    && path::exists(&tree.join(name))
                    && real_path(from) == real_path(self.root());
                let help = match is_from_the_top {
                    true => format!(
                        "paths start at the current folder, so write `{folder}/{}`",
                        name.display()
                    ),
                    false => format!(
                        "give the path of a file in `{folder}/`, relative to the current folder"
                    ),
                };
                USAGE
                    .error(format!(
                        "`{}` is not inside the tree's folder, `{folder}/`",
                        name.display()
                    ))
                    .help(help)
                    .into()
            })
    }
}

/// Fails unless `place` names a file that the tree has or had, and any lines start inside that
/// file. `text` is the argument as it was typed.
fn require_existing(
    place: &Place,
    text: &str,
    working: &WorkingCopy,
    generated: &Records,
) -> Result<()> {
    let refuse =
        |why: &str, help: &str| Err(USAGE.error(format!("`{text}` {why}")).help(help).into());
    let Some(lines) = &place.lines else {
        let is_known = working
            .tree
            .keys()
            .chain(generated.keys())
            .chain(working.snapshot.baseline.keys())
            .any(|path| place.holds(path));
        let is_ignored = |path| working.snapshot.settings.ignore.covers(path);
        return if is_known {
            Ok(())
        } else if place.path.as_ref().is_some_and(is_ignored) {
            refuse(
                "is hidden by `ignore` in `patcher.toml`",
                "make that `ignore` rule narrower, or add a rule that starts with `!` to make an \
                 exception",
            )
        } else {
            refuse(
                "does not match any file in the tree",
                "check the path. To list the files that you have edited, run `patcher status`",
            )
        };
    };
    let file = place
        .path
        .as_ref()
        .and_then(|path| working.tree.get_key_value(path));
    let text = file
        .map(|(path, entry)| {
            entry
                .read()
                .map(|file| file.text(working.snapshot.rules.text.rule(path)))
        })
        .transpose()?;
    match text.flatten().map(|text| text.lines().len()) {
        None => refuse(
            "has line numbers, but its path is not a text file in the tree",
            "check the path, or leave out the line numbers",
        ),
        Some(length) if lines.start >= length => refuse(
            &format!(
                "starts after the end of the file, which has {}",
                count(length, "line")
            ),
            "use the line numbers that the file has in the tree now",
        ),
        Some(_) => Ok(()),
    }
}
