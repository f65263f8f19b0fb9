//! Finds the places in the tree that a command line names.

use std::path::Path;

use crate::core::diagnostic::{Result, USAGE};
use crate::core::path::TreePath;
use crate::core::place::Place;
use crate::snapshot::setup::Setup;
use crate::sys::path;
use crate::sys::path::real_path;

impl Setup<'_> {
    /// `text` is `PATH` or `PATH:FIRST-LAST`, from the folder `from`.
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

    /// `None` for the tree's own folder.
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
                USAGE
                    .error(format!("`{}` is not in the tree", name.display()))
                    .help(format!(
                        "name a file in `{}/`, by its path from the current folder",
                        self.settings.tree
                    ))
                    .into()
            })
    }
}
