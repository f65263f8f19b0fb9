//! What leaves some of the game's files out of a baseline: a submodule that is not checked out, or a careless `ignore`.

use std::path::Path;

use super::Snapshot;
use crate::core::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::core::leftovers;
use crate::core::names::SETTINGS_FILE;
use crate::sys::{path, read};

const HIDES: Code = Code::problem("ignore-hides-source");
const SUBMODULE: Code = Code::problem("submodule-missing");
pub const FETCH_SUBMODULE: &str = "run `git submodule update --init --recursive`";

/// Whether a `.gitmodules` above the folder `place` lists it.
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
    /// Fails for an empty baseline that is a submodule, before a lock could record it as it is.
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

    /// A warning for each rule of `ignore` that holds at any depth, and so hides more of the baseline than build output.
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
            let (rule, names) = (of_rule[0].0, list_some(of_rule.iter().map(|(_, name)| name)));
            let warning = HIDES.warning(format!("the rule `{rule}` of `ignore` keeps some of the baseline out of the tree: {names}"));
            warning.in_file(SETTINGS_FILE).help(format!("write `/{rule}` for the top folder only, then run `patcher lock`; or `/**/{rule}` if this is meant"))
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
