//! Detects two reasons why a baseline may lack some of the game's files: a submodule that is not
//! checked out, and an `ignore` rule that matches too much.

use std::path::Path;

use super::Snapshot;
use crate::core::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::core::leftovers;
use crate::core::names::SETTINGS_FILE;
use crate::sys::{path, read};

const HIDES: Code = Code::problem("ignore-hides-source");
const SUBMODULE: Code = Code::problem("submodule-missing");
pub const FETCH_SUBMODULE: &str = "run `git submodule update --init --recursive` to check the \
     submodule out";

/// Whether the folder `place` is listed in a `.gitmodules` above it.
pub fn is_submodule(place: &Path) -> bool {
    place.ancestors().any(|above| {
        let listing = read::optional(&above.join(".gitmodules"))
            .ok()
            .flatten()
            .unwrap_or_default();
        String::from_utf8_lossy(&listing)
            .lines()
            .filter_map(|line| line.split_once('='))
            .any(|(key, name)| key.trim() == "path" && place == above.join(name.trim()))
    })
}

impl Snapshot {
    /// Fails if a baseline is an empty submodule, so that no lock records it as empty.
    pub fn require_submodules(&self, root: &Path) -> Result<()> {
        let empty = self
            .settings
            .baselines
            .iter()
            .zip(self.baseline_paths.iter())
            .filter(|(_, paths)| paths.is_empty());
        for folder in empty.filter_map(|(baseline, _)| baseline.folder()) {
            if is_submodule(&folder.resolve(root)) {
                return Err(SUBMODULE
                    .error("the baseline is a submodule that is not checked out")
                    .in_file(folder)
                    .help(FETCH_SUBMODULE)
                    .into());
            }
        }
        Ok(())
    }

    /// Returns a warning for each `ignore` rule that matches at any depth and hides what looks like
    /// source.
    ///
    /// ```text
    /// rule `build/`, hides src/mob/build/                    warning
    /// rule `build/`, hides app/build/ beside build.gradle    none: probably build output
    /// rule `/build/` or `tools/build/`                       none: the user named this very folder
    /// ```
    ///
    /// Editors' leftovers, empty folders and names that start with `.` or `_` give no warning
    /// either.
    pub fn hidden_sources(&self) -> Vec<Diagnostic> {
        let mut hidden: Vec<(&str, String)> = Vec::new();
        for (top, baseline) in self.baseline_tops.iter().zip(&self.settings.baselines) {
            path::visit_below(top, |place, is_folder| {
                let Some(name) = place.strip_prefix(top).ok().and_then(path::tree_path) else {
                    return false;
                };
                let name = name.mounted_at(baseline.mount.as_ref());
                let Some(rule) = self.settings.ignore.rule_for(name.as_str(), is_folder) else {
                    return true;
                };
                let is_expected = rule.trim_end_matches('/').contains('/')
                    || name.file_name().starts_with(['.', '_'])
                    || leftovers::editors_rule_for(&name).is_some()
                    || may_be_build_output(place);
                if !is_expected && (!is_folder || path::files_below(place).next().is_some()) {
                    hidden.push((rule, format!("{name}{}", if is_folder { "/" } else { "" })));
                }
                false
            });
        }
        hidden.sort();
        let warnings = hidden.chunk_by(|a, b| a.0 == b.0).map(|of_rule| {
            let (rule, names) = (
                of_rule[0].0,
                list_some(of_rule.iter().map(|(_, name)| name)),
            );
            let warning = HIDES.warning(format!(
                "the `ignore` rule `{rule}` keeps these parts of the baseline out of the tree: \
                 {names}"
            ));
            warning.in_file(SETTINGS_FILE).help(format!(
                "to match only in the top folder, change the rule to `/{rule}`, then run \
                 `patcher lock`. If it should match in every folder, write `/**/{rule}` to \
                 silence this warning"
            ))
        });
        warnings.collect()
    }
}

/// Whether `place` is a folder that a build tool has tagged as its own, or lies beside a project file.
fn may_be_build_output(place: &Path) -> bool {
    let has_tag = |tag: &&str| path::is_file(&place.join(tag));
    let neighbours = || {
        place
            .parent()
            .and_then(|folder| path::names_in(folder).ok())
    };
    leftovers::BUILD_FOLDER_TAGS.iter().any(has_tag)
        || neighbours()
            .is_some_and(|names| names.iter().any(|name| leftovers::is_project_file(name)))
}
