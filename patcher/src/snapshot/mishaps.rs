//! What git, checkouts and careless rules do to a fork without any patch failing.

use std::path::Path;

use super::Snapshot;
use crate::core::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::core::litter;
use crate::core::names::{MODS_FOLDER, SETTINGS_FILE};
use crate::sys::process::git;
use crate::sys::scan::Entry;
use crate::sys::{path, read};

const HIDES: Code = Code::problem("ignore-hides-source");
const POINTER: Code = Code::problem("lfs-pointer");
const NOT_COMMITTED: Code = Code::problem("ignored-by-git");
const EXPOSED: Code = Code::problem("tree-not-ignored");
const SUBMODULE: Code = Code::problem("submodule-missing");

pub const FETCH_LFS: &str = "install Git LFS, and run `git lfs pull`";
pub const FETCH_SUBMODULE: &str = "run `git submodule update --init --recursive`";

/// Whether it is the few lines that stand in for a file where Git LFS has not fetched that.
pub fn is_lfs_pointer(entry: &Entry) -> bool {
    const SIZES: std::ops::Range<u64> = 126..160;
    let is_pointer =
        |bytes: &[u8]| bytes.starts_with(b"version https://git-lfs.github.com/spec/v1");
    SIZES.contains(&entry.size)
        && entry
            .read()
            .is_ok_and(|file| file.content.bytes().is_some_and(is_pointer))
}

/// A warning for those of the layers' files `names` that git would leave out of a commit.
pub fn ignored_by_git(
    root: &Path,
    folders: &[&str],
    names: impl Iterator<Item = String>,
) -> Option<Diagnostic> {
    let ignored = git::ignored_files(root, folders.iter().copied().chain([SETTINGS_FILE]));
    // A fork that is ignored as a whole only happens to lie in that repository.
    let names: Vec<_> = names
        .filter(|name| ignored.contains(name) && !ignored.contains(SETTINGS_FILE))
        .collect();
    let warning = NOT_COMMITTED
        .warning("git ignores this file, so a commit would lack it")
        .in_file(names.first()?);
    let warning = warning.help("add it with `git add --force`; `git check-ignore -v` names the rule, which a `!` line for the layers overrides");
    Some(if names.len() > 1 {
        warning.note(format!("it also ignores {}", list_some(&names[1..])))
    } else {
        warning
    })
}

impl Snapshot {
    pub fn lfs_pointers(&self) -> Option<Diagnostic> {
        let in_layers = self
            .layer_files
            .values()
            .flatten()
            .filter(|file| is_lfs_pointer(&file.entry));
        let in_baseline = self
            .baseline
            .iter()
            .filter(|(_, entry)| is_lfs_pointer(entry));
        let names: Vec<_> = in_layers
            .map(|file| self.rules.layer_file(file.layer, &file.name))
            .chain(in_baseline.map(|(path, _)| self.rules.tree_file(path)))
            .collect();
        let warning = POINTER
            .warning("this is a Git LFS pointer, and not the file that it stands for")
            .in_file(names.first()?)
            .help(FETCH_LFS);
        Some(if names.len() > 1 {
            warning.note(format!("so are {}", list_some(&names[1..])))
        } else {
            warning
        })
    }

    pub fn ignored_by_git(&self, root: &Path) -> Option<Diagnostic> {
        let folders: Vec<_> = self
            .settings
            .layers
            .iter()
            .map(|folder| folder.as_str())
            .chain([MODS_FOLDER])
            .collect();
        ignored_by_git(
            root,
            &folders,
            self.layer_files
                .values()
                .flatten()
                .map(|file| self.rules.layer_file(file.layer, &file.name)),
        )
    }

    pub fn exposed_tree(&self, root: &Path) -> Option<Diagnostic> {
        let tree = &self.rules.tree;
        let warning = EXPOSED
            .warning("git does not ignore the tree, so a commit would publish the whole game");
        git::would_add(root, tree).then(|| {
            warning
                .in_file(tree)
                .help(format!("add the line `/{tree}/` to `.gitignore`"))
        })
    }

    /// Fails for an empty baseline that is a submodule, before a lock could record it as it is.
    pub fn require_submodules(&self, root: &Path) -> Result<()> {
        let empty = self
            .settings
            .baselines
            .iter()
            .zip(self.baseline_paths.iter())
            .filter(|(_, paths)| paths.is_empty());
        for folder in empty.filter_map(|(baseline, _)| baseline.folder()) {
            let place = folder.resolve(root);
            let is_listed_in = |above: &Path| {
                let listing = read::optional(&above.join(".gitmodules"))
                    .ok()
                    .flatten()
                    .unwrap_or_default();
                let listing = String::from_utf8_lossy(&listing);
                listing
                    .lines()
                    .filter_map(|line| line.split_once('='))
                    .any(|(key, name)| key.trim() == "path" && place == above.join(name.trim()))
            };
            if place.ancestors().any(is_listed_in) {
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
                    || litter::rule_for(&name).is_some()
                    || is_build_output(place);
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

/// Whether it says so, or lies beside a project's file.
fn is_build_output(place: &Path) -> bool {
    let is_project = |name: &String| {
        [
            "Cargo.toml",
            "pom.xml",
            "package.json",
            "proj",
            ".gradle",
            ".gradle.kts",
            ".sln",
        ]
        .iter()
        .any(|end| name.ends_with(end))
    };
    path::is_file(&place.join("CACHEDIR.TAG"))
        || place
            .parent()
            .and_then(|folder| path::names_in(folder).ok())
            .is_some_and(|names| names.iter().any(is_project))
}
