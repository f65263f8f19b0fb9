//! Checks that a tree's paths can exist together, on this system and on others.

use std::collections::BTreeMap;

use super::Snapshot;
use crate::core::diagnostic::{Code, Diagnostic, Severity};
use crate::core::path::TreePath;
use crate::core::portability;

const FILE_AND_FOLDER: Code = Code::problem("file-and-folder");
const UNPORTABLE: Code = Code::problem("unportable-name");

impl Snapshot {
    /// Returns an error for each path that cannot be created on this system, and a warning for each
    /// path that a layer adds and that another system could not create.
    pub fn path_problems<T>(&self, files: &BTreeMap<TreePath, T>) -> Vec<Diagnostic> {
        let mut problems = self.files_in_the_way(files);
        let mut objection = |path: &TreePath, fails_here: bool, is_ours: bool, message: String| {
            let severity = if fails_here {
                Severity::Error
            } else {
                Severity::Warning
            };
            let problem = UNPORTABLE
                .error(message)
                .with_severity(severity)
                .in_file(self.rules.tree_file(path));
            problems.extend(
                (fails_here || is_ours)
                    .then(|| problem.help("rename it, or list it under `ignore`")),
            );
        };
        let is_added = |path: &str| files.contains_key(path) && !self.baseline.contains_key(path);
        for (first, path) in portability::case_collisions(files.keys()) {
            let message = format!(
                "`{path}` collides with `{first}` where case is ignored, as on Windows and macOS"
            );
            objection(
                path,
                self.ignores_case,
                is_added(first) || is_added(path.as_str()),
                message,
            );
        }
        for path in files
            .keys()
            .filter(|path| cfg!(windows) || is_added(path.as_str()))
        {
            if let Some(why) = portability::windows_objection(path) {
                objection(
                    path,
                    cfg!(windows),
                    true,
                    format!("Windows cannot create `{path}`: {why}"),
                );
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
                    "`{name}` looks like the name of another file, but has its accents in the other Unicode normal form"
                );
                problems.push(
                    UNPORTABLE
                        .warning(message)
                        .in_file(self.rules.layer_file(file.layer, &file.name))
                        .help("if one file is meant, give both the baseline's spelling"),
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
                    .help("rename or remove one of the two")
            });
        problems.collect()
    }
}
