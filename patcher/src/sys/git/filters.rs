//! Files that git stores through a filter, as LFS does, and that a checkout has with other bytes.
//!
//! The filters, and the attributes that choose among them, are the working copy's and never a revision's.

use std::path::{Path, PathBuf};

use git2::{AttrCheckFlags, AttrValue, ObjectType, Oid};

use super::repository::Repository;
use super::{command_in, config};
use crate::core::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::core::file::{File, Mode};
use crate::sys::scratch::Scratch;
use crate::sys::{Store, path, write};

const FILTER_FAILED: Code = Code::problem("filter-failed");

fn gits_name(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

pub struct Filtered<'a> {
    repository: &'a git2::Repository,
    /// The names of the filters that the user has set up.
    drivers: Vec<String>,
    /// By their paths from the top of the repository.
    files: Vec<(String, Mode, Oid)>,
}

impl<'a> Filtered<'a> {
    pub fn new(Repository { repository, .. }: &'a Repository) -> Self {
        let keys = config::settings(repository.path(), r"^filter\..*\.(smudge|process)$");
        let driver = |key: &str| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned());
        Self {
            repository,
            drivers: keys.iter().filter_map(|(key, _)| driver(key)).collect(),
            files: Vec::new(),
        }
    }

    fn applies_to(&self, path: &Path) -> bool {
        let is_rules = |name: &std::ffi::OsStr| name.eq_ignore_ascii_case(".gitattributes");
        if self.drivers.is_empty() || path.file_name().is_some_and(is_rules) {
            return false;
        }
        let value = self
            .repository
            .get_attr(path, "filter", AttrCheckFlags::FILE_THEN_INDEX);
        matches!(AttrValue::from_string(value.ok().flatten()),
            AttrValue::String(driver) if self.drivers.iter().any(|known| known == driver))
    }

    /// One committed file as a checkout has it, if a filter applies to `path` and succeeds.
    pub fn one(&self, path: &Path, stored: &File) -> Option<File> {
        let working_copy = self
            .repository
            .workdir()
            .filter(|_| self.applies_to(path))?;
        let id = Oid::hash_object(ObjectType::Blob, stored.content.bytes()?).ok()?;
        let output = command_in(working_copy)
            .args([
                "cat-file",
                "--filters",
                &format!("--path={}", gits_name(path)),
                &id.to_string(),
            ])
            .output()
            .ok()?;
        output.status.success().then(|| File {
            mode: stored.mode,
            content: output.stdout.into(),
        })
    }

    /// `path` is from the top of the repository, and `stored` the file's blob.
    pub fn consider(&mut self, path: PathBuf, mode: Mode, stored: &[u8]) {
        if self.applies_to(&path)
            && let Ok(id) = Oid::hash_object(ObjectType::Blob, stored)
        {
            self.files.push((gits_name(&path), mode, id));
        }
    }

    /// Puts each file as a checkout has it over the stored one below `top`. Gives a warning if some stay as stored.
    pub fn check_out(self, top: &Path, store: &Store) -> Result<Option<Diagnostic>> {
        let Some(working_copy) = self.repository.workdir().filter(|_| !self.files.is_empty())
        else {
            return Ok(None);
        };
        let scratch = Scratch::new(store)?;
        let (list, out) = (scratch.folder.join("list"), scratch.folder.join("out"));
        let entries = self.files.iter().map(|(name, mode, id)| {
            format!(
                "{} {id}\t{name}\0",
                if *mode == Mode::Executable {
                    "100755"
                } else {
                    "100644"
                }
            )
        });
        write::overwrite(&list, entries.collect::<String>().as_bytes())?;
        // With an index of only these files, one run of each filter serves them all.
        let git = |arguments: &[&str]| {
            let mut command = command_in(working_copy);
            command.args(["-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"]);
            command
                .args(arguments)
                .env("GIT_INDEX_FILE", scratch.folder.join("index"));
            command.stdin(std::fs::File::open(&list)?).output()
        };
        let prefix = format!("--prefix={}/", out.display());
        let outcome = git(&["update-index", "--add", "-z", "--index-info"])
            .and_then(|_| git(&["checkout-index", "--all", &prefix]));
        let mut missing = Vec::new();
        for (name, ..) in &self.files {
            if path::is_file(&out.join(name)) {
                write::rename(&out.join(name), &top.join(name))?;
            } else {
                missing.push(name);
            }
        }
        let said = outcome.map_or_else(
            |error| error.to_string(),
            |output| String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        );
        Ok((!missing.is_empty()).then(|| {
            FILTER_FAILED
                .warning(format!(
                    "git's filter failed, so these are read as git stores them: {}",
                    list_some(&missing)
                ))
                .note(said)
                .help("for Git LFS, run `git lfs fetch REMOTE REVISION`")
        }))
    }
}
