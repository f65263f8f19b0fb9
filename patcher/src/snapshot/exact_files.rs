//! The baseline's `exact` files, as the fork's own repository holds them.
//!
//! Their patches hold their line ends. With `core.autocrlf`, git gives each teammate other line ends
//! unless an attribute forbids that, and the patches then apply for only some of the team.

use std::collections::BTreeSet;
use std::path::Path;

use super::Snapshot;
use super::clean_clone::for_all;
use super::missing_sources::is_submodule;
use crate::core::diagnostic::{Code, Diagnostic, Severity};
use crate::core::file::Mode;
use crate::core::leftovers::anchored;
use crate::core::path::TreePath;
use crate::sys::process::git;

const CONVERTED: Code = Code::problem("converted-by-git");

/// A text file of a baseline that lies in the fork's folder.
struct LocalText<'a> {
    /// Its path from the fork's folder.
    name: TreePath,
    /// The length of the baseline's folder in `name`.
    top: usize,
    in_tree: &'a TreePath,
}

impl Snapshot {
    fn local_texts(&self, root: &Path) -> Vec<LocalText<'_>> {
        let mut texts = Vec::new();
        for (baseline, paths) in self
            .settings
            .baselines
            .iter()
            .zip(self.baseline_paths.iter())
        {
            let folder = baseline
                .folder()
                .filter(|_| baseline.steps.keep_the_layout());
            let Some(folder) = folder.and_then(|folder| TreePath::parse(folder.as_str()).ok())
            else {
                continue;
            };
            if is_submodule(&root.join(folder.as_str())) {
                continue;
            }
            for path in paths {
                if self
                    .baseline
                    .get(path)
                    .is_some_and(|entry| !entry.facts.is_binary && entry.mode != Mode::Link)
                {
                    texts.push(LocalText {
                        name: folder.join(&TreePath::known(path.below(baseline.mount.as_ref()))),
                        top: folder.as_str().len(),
                        in_tree: path,
                    });
                }
            }
        }
        texts
    }

    /// Returns the patterns that need `-text` in `.gitattributes`, so that git converts no `exact` file.
    /// A file whose line ends the attributes already settle needs none, and a folder in which all text files
    /// need one gets a single one.
    ///
    /// ```text
    /// exact = ["*.bat", "tests/"]    /baseline/run.bat and /baseline/tests/**
    /// ```
    pub fn patterns_for_exact_files(&self, root: &Path) -> BTreeSet<String> {
        let (mut exact, mut others): (Vec<_>, Vec<_>) = (self.local_texts(root).into_iter())
            .partition(|text| self.rules.text.exact.covers(text.in_tree));
        let settled =
            git::with_settled_line_ends(root, exact.iter().map(|text| text.name.as_str()));
        others.extend(exact.extract_if(.., |text| settled.contains(text.name.as_str())));
        let mixed: BTreeSet<&str> = others.iter().flat_map(|text| text.name.folders()).collect();
        let pattern = |LocalText { name, top, .. }: &LocalText| match name
            .folders()
            .find(|folder| folder.len() >= *top && !mixed.contains(folder))
        {
            Some(folder) => anchored(folder) + "/**",
            None => anchored(name.as_str()),
        };
        exact.iter().map(pattern).collect()
    }

    /// Reports the patched `exact` files that a clone gets with other line ends, as an error, and those
    /// that a clone on another system may get so, as a warning.
    pub fn exact_files_converted_by_git(&self, root: &Path) -> Vec<Diagnostic> {
        if self.rules.text.exact.rules().is_empty() {
            return Vec::new();
        }
        let mut patched = self.local_texts(root);
        patched.retain(|text| {
            self.rules.text.exact.covers(text.in_tree)
                && self.layer_files.contains_key(text.in_tree)
        });
        let folders: BTreeSet<&str> = patched
            .iter()
            .map(|text| &text.name.as_str()[..text.top])
            .collect();
        let tracked = git::line_ends_of_tracked_files(root, folders);
        let (mut converted, mut unprotected) = (Vec::new(), Vec::new());
        for LocalText { name, .. } in &patched {
            match tracked.get(name.as_str()) {
                Some(git::LineEnds::Converted) => converted.push(name.to_string()),
                Some(git::LineEnds::UpToEachClone) => unprotected.push(name.to_string()),
                Some(git::LineEnds::Settled) | None => {}
            }
        }
        let error = CONVERTED
            .error("git stores this `exact` file with other line ends than you have, so its patch would not apply in a clone")
            .help("run `patcher init` to add its rule to `.gitattributes`, then `git add --renormalize` on the file");
        let warning = CONVERTED
            .error("git may change the line ends of this `exact` file in a clone, and its patch would not apply there")
            .with_severity(Severity::Warning)
            .help("run `patcher init` to add its rule to `.gitattributes`; if the baseline's own `.gitattributes` overrides that, add `eol=lf` or `eol=crlf` to the rule");
        for_all(&converted, error)
            .into_iter()
            .chain(for_all(&unprotected, warning))
            .collect()
    }
}
