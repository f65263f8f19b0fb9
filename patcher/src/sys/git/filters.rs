//! Applies git's smudge filters, such as Git LFS, so that a committed file reads as it would in a checkout.
//!
//! The filters, and the attributes that choose among them, come from the working copy and never from
//! the revision being read, which may be a stranger's. The user's git reads both, so without git no
//! filter applies.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};

use super::repository::{GitTree, Repository};
use crate::core::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::core::file::File;
use crate::sys::path::with_slashes;
use crate::sys::process::git::{self, GitError};
use crate::sys::scratch::Scratch;
use crate::sys::{Store, path, write};

const FILTER_FAILED: Code = Code::problem("filter-failed");

/// The filters that are set up for a repository.
pub struct Filters<'a> {
    repository: &'a Repository,
    /// Each `NAME` that has a `filter.NAME.smudge` or `filter.NAME.process` in git's config.
    drivers: Vec<String>,
    /// The answers of [`Filters::select`] for single paths, since each one costs a git process.
    selected: HashMap<PathBuf, Option<String>>,
}

impl<'a> Filters<'a> {
    pub fn new(repository: &'a Repository) -> Self {
        let query = ["--get-regexp", r"^filter\..*\.(smudge|process)$"];
        let settings = git::config(&mut git::command_in(repository.working_copy()), &query);
        let drivers = settings
            .unwrap_or_default()
            .iter()
            .filter_map(|(key, _)| {
                Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned())
            })
            .collect();
        Self {
            repository,
            drivers,
            selected: HashMap::new(),
        }
    }

    fn git(&self) -> std::process::Command {
        git::command_in(self.repository.working_copy())
    }

    /// Returns those of `paths` that a filter applies to. All are relative to the top of the repository.
    fn select(&self, paths: &[PathBuf]) -> std::result::Result<Vec<String>, GitError> {
        if self.drivers.is_empty() {
            return Ok(Vec::new());
        }
        // In the index that `check_out` builds, a revision's `.gitattributes` would take effect.
        let is_attributes = |name: &std::ffi::OsStr| name.eq_ignore_ascii_case(".gitattributes");
        let input: String = paths
            .iter()
            .filter(|path| !path.file_name().is_some_and(is_attributes))
            .map(|path| with_slashes(path) + "\0")
            .collect();
        let arguments = ["check-attr", "-z", "--stdin", "filter"];
        let fields = git::fields(&git::run(self.git().args(arguments), input.as_bytes())?);
        let (answers, _) = fields.as_chunks();
        let selected = answers
            .iter()
            .filter(|[_path, _attribute, driver]| self.drivers.contains(driver))
            .map(|[path, ..]| path.clone());
        Ok(selected.collect())
    }

    /// Filters one committed file. Returns `None` if no filter applies to `path`, or the filter fails.
    pub fn smudge(&mut self, path: &Path, stored: &File) -> Option<File> {
        if !self.selected.contains_key(path) {
            let name = self.select(&[path.to_owned()]).ok()?.pop();
            self.selected.insert(path.to_owned(), name);
        }
        let name = self.selected[path].as_ref()?;
        let id = Oid::hash_object(ObjectType::Blob, stored.content.bytes()?).ok()?;
        let mut command = self.git();
        command.args([
            "cat-file",
            "--filters",
            &format!("--path={name}"),
            &id.to_string(),
        ]);
        Some(File {
            mode: stored.mode,
            content: git::run(&mut command, b"").ok()?.into(),
        })
    }

    /// Filters the files `paths` of a commit's top `tree`, which have been written as raw blobs below
    /// the folder `top`, and replaces them there. Returns a warning if some could not be filtered.
    pub fn check_out(
        &self,
        tree: GitTree,
        paths: &[PathBuf],
        top: &Path,
        store: &Store,
    ) -> Result<Option<Diagnostic>> {
        let names = match self.select(paths) {
            Ok(names) if names.is_empty() => return Ok(None),
            Ok(names) => names,
            Err(error) => {
                let warning = FILTER_FAILED
                    .warning(
                        "git could not list the files that use a filter, such as Git LFS, \
                         so all files are read unfiltered, as git stores them",
                    )
                    .note(error.to_string())
                    .help("check that `git status` works in the repository");
                return Ok(Some(warning));
            }
        };
        let mut entries = String::new();
        for name in &names {
            if let Some(entry) = self.repository.entry(tree, Path::new(name))? {
                entries += &format!("{:o} {}\t{name}\0", entry.filemode(), entry.id());
            }
        }

        // With a temporary index of only these files, one run of each filter serves them all.
        let scratch = Scratch::new(store)?;
        let out = scratch.folder.join("out");
        let run = |arguments: &[&str], input: &str| {
            let mut command = self.git();
            command
                .args(["-c", "core.splitIndex=false"])
                .args(arguments)
                .env("GIT_INDEX_FILE", scratch.folder.join("index"));
            git::run(&mut command, input.as_bytes())
        };
        let prefix = format!("--prefix={}/", out.display());
        let outcome = run(&["update-index", "--add", "-z", "--index-info"], &entries)
            .and_then(|_| run(&["checkout-index", "--all", &prefix], ""));

        let mut unfiltered = Vec::new();
        for name in &names {
            if path::is_file(&out.join(name)) {
                write::rename(&out.join(name), &top.join(name))?;
            } else {
                unfiltered.push(name);
            }
        }
        if unfiltered.is_empty() {
            return Ok(None);
        }
        let warning = FILTER_FAILED
            .warning(format!(
                "a git filter failed, so these files are read unfiltered, as git stores them: {}",
                list_some(&unfiltered)
            ))
            .help(
                "if the files use Git LFS, run `git lfs fetch REMOTE REVISION` to download \
                 them",
            );
        Ok(Some(match outcome {
            Ok(_) => warning,
            Err(error) => warning.note(error.to_string()),
        }))
    }
}
