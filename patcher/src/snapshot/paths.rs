//! Checks that a tree's paths can exist together, on this system and on others.

use std::collections::{BTreeMap, BTreeSet};

use super::Snapshot;
use crate::core::diagnostic::{Code, Diagnostic, Severity};
use crate::core::path::TreePath;
use crate::core::portability;
use crate::core::stack::LayerId;

const FILE_AND_FOLDER: Code = Code::problem("file-and-folder");
pub(super) const UNPORTABLE: Code = Code::problem("unportable-name");

const RENAME: &str = "rename the file, or list it under `ignore` in `patcher.toml`";

fn unportable(message: String, fails_here: bool) -> Diagnostic {
    let severity = if fails_here {
        Severity::Error
    } else {
        Severity::Warning
    };
    UNPORTABLE.error(message).with_severity(severity)
}

impl Snapshot {
    /// Returns an error for each path that cannot be created on this system, and a warning for each
    /// path that a layer adds and that another system could not create.
    pub fn path_problems<T>(&self, files: &BTreeMap<TreePath, T>) -> Vec<Diagnostic> {
        let mut problems = self.files_in_the_way(files);
        let is_added = |path: &str| files.contains_key(path) && !self.baseline.contains_key(path);
        let collisions = portability::case_collisions(files.keys());
        // A collision in the tree is usually one in its layer too, and is reported only once.
        if collisions.is_empty() {
            problems.extend(self.case_collisions_in_layers());
        }
        for (first, path) in collisions {
            if self.ignores_case || is_added(first) || is_added(path.as_str()) {
                problems.push(self.case_collision(first, path));
            }
        }
        for path in files
            .keys()
            .filter(|path| cfg!(windows) || is_added(path.as_str()))
        {
            if let Some(why) = portability::windows_objection(path) {
                let problem = unportable(
                    format!("Windows cannot create `{path}`: {why}"),
                    cfg!(windows),
                );
                problems.push(problem.in_file(self.rules.tree_file(path)).help(RENAME));
            }
        }
        let names = self
            .baseline
            .keys()
            .chain(self.layer_files.keys())
            .map(TreePath::as_str);
        for (_, name) in portability::unicode_twins(names) {
            if !self.baseline.contains_key(name)
                && let Some(file) = self.layer_files.get(name).and_then(|files| files.first())
            {
                let message = format!(
                    "`{name}` looks the same as the name of another file, but its \
                         accents are encoded in a different Unicode normal form"
                );
                problems.push(
                    UNPORTABLE
                        .warning(message)
                        .in_file(self.rules.layer_file(file.layer, &file.name))
                        .help(
                            "if both names mean the same file, rename this file to match the \
                             baseline's spelling",
                        ),
                );
            }
        }
        problems
    }

    /// Reports that the tree's file `path` and its file or folder `first` differ only in case.
    pub fn case_collision(&self, first: &str, path: &TreePath) -> Diagnostic {
        let message = format!(
            "`{path}` collides with `{first}` on systems that ignore case in \
             file names, such as Windows and macOS"
        );
        unportable(message, self.ignores_case)
            .in_file(self.rules.tree_file(path))
            .help(RENAME)
    }

    /// Reports the files of one layer that differ only in case although the tree's do not. A layer that
    /// deletes `Gui/a.rs` and adds `GUI/b.rs` needs both folders.
    pub fn case_collisions_in_layers(&self) -> Vec<Diagnostic> {
        let mut names: BTreeMap<LayerId, BTreeSet<&TreePath>> = BTreeMap::new();
        for file in self.layer_files.values().flatten() {
            names.entry(file.layer).or_default().insert(&file.name);
        }
        let mut problems = Vec::new();
        for (layer, names) in names {
            for (first, name) in portability::case_collisions(names) {
                let message = format!(
                    "one layer contains both `{name}` and `{first}`, which collide on \
                         systems that ignore case in file names, such as Windows and macOS"
                );
                problems.push(
                    unportable(message, self.ignores_case)
                        .in_file(self.rules.layer_file(layer, name))
                        .help("choose another name, or make the changes to the two names in different layers"),
                );
            }
        }
        problems
    }

    /// Returns an error for each file whose path another file needs as a folder.
    pub fn files_in_the_way<T>(&self, files: &BTreeMap<TreePath, T>) -> Vec<Diagnostic> {
        let problems = portability::files_in_the_way(files)
            .into_iter()
            .map(|(file, inside)| {
                FILE_AND_FOLDER
                    .error(format!(
                        "`{file}` is a file or link, but `{inside}` needs it to be a folder"
                    ))
                    .in_file(self.rules.tree_file(file))
                    .help("rename or remove one of the two files")
            });
        problems.collect()
    }
}
