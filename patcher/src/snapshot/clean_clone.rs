//! Finds faults that make a clean clone of a fork differ from its author's tree although every patch
//! applies, such as a layer file that git ignores.
//!
//! Each is an error of `verify`. Commands that write still work, and give the same as warnings. Other
//! such faults are found as the patches are applied ([`crate::core::family::UNLIKE_THE_AUTHORS`]), and
//! an unused crate by asking Cargo.

use std::path::Path;

use super::Snapshot;
use super::setup::Setup;
use crate::core::diagnostic::{Code, Diagnostic, Severity, list_some};
use crate::core::leftovers;
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::sys::process::git;
use crate::sys::scan::Entry;

const POINTER: Code = Code::problem("lfs-pointer");
const NOT_COMMITTED: Code = Code::problem("ignored-by-git");
const HIDDEN: Code = Code::problem("ignore-hides-layer-file");
pub const PARKED: Code = Code::problem("parked-changes");
pub const FETCH_LFS: &str = "install Git LFS, then run `git lfs pull` to download the real files";

/// Whether the file is a Git LFS pointer: the few lines that stand in for content that was not fetched.
pub fn is_lfs_pointer(entry: &Entry) -> bool {
    const SIZES: std::ops::Range<u64> = 126..160;
    let is_pointer =
        |bytes: &[u8]| bytes.starts_with(b"version https://git-lfs.github.com/spec/v1");
    SIZES.contains(&entry.size)
        && entry
            .read()
            .is_ok_and(|file| file.content.bytes().is_some_and(is_pointer))
}

/// Places `error` in the first of `files`, and lists the others in a note. `None` if there are no files.
pub(super) fn for_all(files: &[String], error: Diagnostic) -> Option<Diagnostic> {
    let (first, others) = files.split_first()?;
    let error = error.in_file(first);
    Some(if others.is_empty() {
        error
    } else {
        error.note(format!("the same goes for {}", list_some(others)))
    })
}

/// Whether `name` is an editor's swap or backup file, which no clone needs.
fn is_of_an_editor(name: &str) -> bool {
    let path = TreePath::parse(name.trim_start_matches("../"));
    path.is_ok_and(|path| leftovers::editors_rule_for(&path).is_some())
}

/// Returns an error for those of the files `names` in `folders` that git would leave out of a commit.
pub fn ignored_by_git(
    root: &Path,
    folders: &[&str],
    names: impl Iterator<Item = String>,
) -> Option<Diagnostic> {
    let ignored = git::ignored_files(root, folders.iter().copied().chain([SETTINGS_FILE]));
    // If the whole fork is ignored, it is not meant to be committed to this repository.
    if ignored.contains(SETTINGS_FILE) {
        return None;
    }
    let names: Vec<_> = names.filter(|name| ignored.contains(name)).collect();
    let help = "add the file with `git add --force`. To find the rule that ignores it, run `git \
         check-ignore -v FILE`. To override that rule for the layers, add a line that starts \
         with `!` to `.gitignore`";
    for_all(
        &names,
        NOT_COMMITTED
            .error("git ignores this file, so it would be missing from your commits")
            .help(help),
    )
}

impl Snapshot {
    /// Returns the faults that can be found without starting a program.
    pub fn unlike_a_clean_clone(&self, setup: &Setup) -> Vec<Diagnostic> {
        let mut hidden = self.hidden_layer_files.clone();
        hidden.retain(|name| !is_of_an_editor(name));
        let hides = HIDDEN
            .error(
                "this file is in a layer, but it is not applied because an `ignore` rule \
                 matches it",
            )
            .help("remove the file, or make the `ignore` rule in `patcher.toml` narrower");
        let parked = PARKED
            .error(
                "the parent fork set this change aside as an unresolved conflict with \
                 `patcher rebase --park`, so the change is missing from its tree",
            )
            .help("use a revision of the parent fork in which these conflicts are resolved");
        let mut faults = setup.unlisted_layers();
        faults.extend(for_all(&hidden, hides));
        faults.extend(self.lfs_pointers());
        faults.extend(self.idle_rules.iter().cloned());
        faults.extend(for_all(&self.inherited.parked, parked));
        faults
    }

    fn lfs_pointers(&self) -> impl Iterator<Item = Diagnostic> {
        // A pointer in the place of a patch fails as a patch.
        let in_layers =
            self.layer_files.values().flatten().filter(|file| {
                !file.name.as_str().ends_with(".patch") && is_lfs_pointer(&file.entry)
            });
        let mut checked_out: Vec<_> = in_layers
            .map(|file| self.rules.layer_file(file.layer, &file.name))
            .collect();
        // Every clone fetches the same pointers from a repository or an archive, and so has the author's tree.
        let mut fetched = Vec::new();
        let pointers = self
            .baseline
            .iter()
            .filter(|(_, entry)| is_lfs_pointer(entry));
        for (path, _) in pointers {
            let mut baselines = self
                .settings
                .baselines
                .iter()
                .zip(self.baseline_paths.iter());
            let is_in_a_folder = baselines.any(|(baseline, paths)| {
                baseline.folder().is_some() && paths.binary_search(path).is_ok()
            });
            let name = self.rules.tree_file(path);
            if is_in_a_folder {
                checked_out.push(name);
            } else {
                fetched.push(name);
            }
        }
        let error = POINTER.error(
            "this file is only a Git LFS pointer, so its real content is \
             missing",
        );
        let warning = error.clone().with_severity(Severity::Warning);
        let warning = warning.help(
            "if the build needs the file, check the baseline out with Git LFS, and \
                 set the baseline's `path` in `patcher.toml` to that folder",
        );
        [
            for_all(&checked_out, error.help(FETCH_LFS)),
            for_all(&fetched, warning),
        ]
        .into_iter()
        .flatten()
    }
}
