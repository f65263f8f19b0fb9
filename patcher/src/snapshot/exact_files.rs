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
use crate::sys::process::git::{self, CheckedOutAs};
use crate::sys::scan::Entry;

const CONVERTED: Code = Code::problem("converted-by-git");

/// A text file of a baseline that lies in the fork's folder.
struct LocalText<'a> {
    /// Its path from the fork's folder.
    name: TreePath,
    /// The length of the baseline's folder in `name`.
    top: usize,
    in_tree: &'a TreePath,
}

/// Whether a checkout with these line ends gives the file as it is here.
fn keeps(line_ends: &CheckedOutAs, entry: &Entry) -> bool {
    let count = |end: &str| {
        let file = entry.read().ok()?;
        Some(memchr::memmem::find_iter(file.content.bytes()?, end).count())
    };
    match line_ends {
        CheckedOutAs::Committed => true,
        CheckedOutAs::Lf => count("\r\n") == Some(0),
        CheckedOutAs::Crlf => count("\r\n") == count("\n"),
    }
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
    /// A file whose line ends the attributes already keep needs none, and a folder in which all text files
    /// need one gets a single one.
    ///
    /// ```text
    /// exact = ["*.bat", "tests/"]    /baseline/run.bat and /baseline/tests/**
    /// ```
    pub fn patterns_for_exact_files(&self, root: &Path) -> BTreeSet<String> {
        let (mut exact, mut others): (Vec<_>, Vec<_>) = (self.local_texts(root).into_iter())
            .partition(|text| self.rules.text.exact.covers(text.in_tree));
        let attributes =
            git::line_end_attributes(root, exact.iter().map(|text| text.name.as_str()));
        others.extend(exact.extract_if(.., |text| {
            let promised = attributes.get(text.name.as_str());
            promised.is_some_and(|promised| keeps(promised, &self.baseline[text.in_tree]))
        }));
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

    /// Reports the `exact` files that a clone gets with other line ends, as an error, and those that a clone
    /// on another system may get so, as a warning. It looks only at those whose paths in the tree are `wanted`.
    pub fn exact_files_converted_by_git(
        &self,
        root: &Path,
        wanted: impl Fn(&TreePath) -> bool,
    ) -> Vec<Diagnostic> {
        if self.rules.text.exact.rules().is_empty() {
            return Vec::new();
        }
        let mut exact = self.local_texts(root);
        exact.retain(|text| self.rules.text.exact.covers(text.in_tree) && wanted(text.in_tree));
        let folders: BTreeSet<&str> = exact
            .iter()
            .map(|text| &text.name.as_str()[..text.top])
            .collect();
        let tracked = git::line_ends_of_tracked_files(root, folders);
        let (mut converted, mut unprotected) = (Vec::new(), Vec::new());
        for LocalText { name, .. } in &exact {
            match tracked.get(name.as_str()) {
                Some(git::LineEnds::Converted) => converted.push(name.to_string()),
                Some(git::LineEnds::UpToEachClone) => unprotected.push(name.to_string()),
                Some(git::LineEnds::Settled) | None => {}
            }
        }
        let error = CONVERTED
            .error(
                "this file is listed under `exact`, but git stores it with different line \
                 endings than your copy has, so a patch cannot apply to both versions",
            )
            .note(
                "if the file has a patch that applies in this checkout, your copy has the \
                 right line endings",
            )
            .help(
                "run `patcher init` to add a rule for the file to `.gitattributes`. Then run \
                 `git add --renormalize FILE` to keep your copy. To use git's version instead, \
                 delete the file and run `git checkout FILE`",
            );
        let warning = CONVERTED
            .error(
                "this file is listed under `exact`, but git may change its line endings in a \
                 clone, and its patch would not apply there",
            )
            .with_severity(Severity::Warning)
            .help(
                "run `patcher init` to add a rule for the file to `.gitattributes`. If the \
                 baseline's own `.gitattributes` overrides that rule, add `eol=lf` or `eol=crlf` \
                 to the rule",
            );
        for_all(&converted, error)
            .into_iter()
            .chain(for_all(&unprotected, warning))
            .collect()
    }
}
