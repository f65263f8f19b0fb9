//! Provides a baseline's files. A local folder is used in place; any other source is fetched once, into
//! the cache.

#[cfg(feature = "full")]
mod archive;
pub mod cache;
pub mod command;
#[cfg(feature = "full")]
pub mod git;
mod package;
pub mod spec;

use std::path::{Path, PathBuf};

pub use self::archive::first_fetch as first_fetch_archive;
pub use self::cache::cached_outputs;
use self::command::{Consent, Program};
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, list_some};
use crate::core::document::{BAD_SETTING, Document, Values};
use crate::core::folder::Folder;
use crate::core::location::without_credentials;
use crate::core::location::{Location, is_commit_id};
use crate::core::names::SETTINGS_FILE;
use crate::sources::spec::{Baseline, Source, Steps};
use crate::sys::feedback::Feedback;
use crate::sys::{Store, path};

pub const FETCH_FAILED: Code = Code::fatal("fetch-failed");

/// Whether the user's passwords, keys and tokens may be used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    AsUser,
    /// For a source that only a revision under review names.
    Anonymous,
    /// Nothing is fetched or run, so a cache miss is an error.
    CacheOnly,
}

#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    /// Holds the cache.
    pub store: &'a Store,
    /// Where paths start and programs run. Git and Cargo read their settings there.
    pub root: &'a Path,
    /// The settings that name the sources.
    pub document: &'a Document,
    pub access: Access,
    pub consent: Consent,
    pub feedback: &'a Feedback,
}

impl Fetcher<'_> {
    /// Returns a folder with the files of `source`. A git source is read at `commit` if one is given.
    /// For a parent fork, the folder holds that fork's settings and layers, not its tree.
    pub fn fetch(&self, source: &Source, commit: Option<&str>) -> Result<PathBuf> {
        match source {
            Source::Path(name) => {
                let folder = self
                    .root
                    .join(Folder::new(&self.expand(name.as_str())?).as_str());
                if path::is_folder(&folder) {
                    return Ok(folder);
                }
                let key = self.table_of(source).key("path");
                let error = if path::exists(&folder) {
                    key.error(format!("the baseline `{name}` is not a folder"))
                        .help("set `path` to the folder with the game's unchanged source")
                } else {
                    key.error(format!("the baseline's folder `{name}` is missing"))
                        .note(
                            "a closed game is not stored in git, so a new clone of its fork does \
                             not include it",
                        )
                        .help(format!(
                            "put your own copy of the game's unchanged source in `{name}`, in the \
                             version that the fork was made for. If the game is somewhere else, \
                             correct `path`"
                        ))
                };
                Err(error.into())
            }
            Source::Fork {
                location,
                rev: None,
            } => {
                let folder = path::real_path(&self.root.join(self.expand(location)?));
                if path::is_file(&folder.join(SETTINGS_FILE)) {
                    return Ok(folder);
                }
                let error = self.table_of(source).key("fork").error(format!(
                    "`{location}` is not a folder with a `{SETTINGS_FILE}`"
                ));
                Err(error
                    .help(
                        "correct the path in `fork`. If it is a bare git repository, also set \
                         `rev` to a commit, tag or branch",
                    )
                    .into())
            }
            Source::Git { location, rev }
            | Source::Fork {
                location,
                rev: Some(rev),
            } => {
                let pinned = commit.filter(|commit| is_commit_id(commit));
                let (commit, folder) = git::fetch(self, location, rev, pinned)
                    .map_err(|failure| as_written(failure, location))?;
                if pinned.is_none() {
                    self.store
                        .write_cache_note(&resolved_rev_note(location, rev), commit.into_bytes())?;
                }
                Ok(folder)
            }
            Source::Archive { location, sha256 } => archive::fetch(self, location, sha256)
                .map_err(|failure| as_written(failure, location)),
            Source::Crate { name, version } => package::fetch(self, name, version),
            Source::Command { words, inputs } => Program { words, inputs }.output(self, None),
        }
    }

    /// Returns `location` with `~/` and each `${NAME}` replaced, if it is a path. An address stays as it is, so
    /// that settings cannot send the environment to a server. No error quotes a variable's value.
    pub fn expand(&self, location: &str) -> Result<String> {
        if !is_from_environment(location) {
            return Ok(location.to_owned());
        }
        let why = match path::expand(location) {
            Ok(expanded) if !matches!(Location::of_repository(&expanded), Location::Local(_)) => {
                "expands to a network address, but an environment variable may only supply a \
                 local path"
                    .to_owned()
            }
            Ok(expanded) if path::exists(&self.root.join(&expanded)) => return Ok(expanded),
            Ok(_) => "does not exist on this machine".to_owned(),
            Err(why) => why,
        };
        let error = BAD_SETTING
            .error(format!("the baseline `{location}` {why}"))
            .in_file(SETTINGS_FILE);
        Err(error
            .help(
                "put your copy of the game at that path. If the path uses an environment \
                 variable, set it to where you keep the game",
            )
            .into())
    }

    /// The table of the settings that names `source`. There is none for a source that only the lock has.
    fn table_of(&self, source: &Source) -> Values<'_> {
        self.document
            .key("baseline")
            .filter(|baseline: Baseline| baseline.source == *source)
    }

    /// Applies `strip` and `then` to the `folder` that holds `source`, and returns the resulting folder.
    pub fn refine(&self, source: &Source, mut folder: PathBuf, steps: &Steps) -> Result<PathBuf> {
        for _ in 0..steps.strip {
            folder = path::lone_folder_in(&folder)?.ok_or_else(|| {
                let error = self.table_of(source).key("strip").error(
                    "`strip` cannot remove a level of folders, because that level does \
                         not consist of exactly one folder",
                );
                error
                    .note(format!(
                        "that level contains: {}",
                        list_some(path::names_in(&folder).unwrap_or_default())
                    ))
                    .help("set `strip` to a lower number, or remove it")
            })?;
        }
        if steps.then.is_empty() {
            Ok(folder)
        } else {
            Program {
                words: &steps.then,
                inputs: &steps.inputs,
            }
            .output(self, Some(&folder))
        }
    }

    /// Asks the repository which commit `rev` names now.
    pub fn latest_commit(&self, location: &str, rev: &str) -> Result<String> {
        if is_commit_id(rev) {
            return Ok(rev.to_ascii_lowercase());
        }
        Ok(git::fetch(self, location, rev, None)?.0)
    }

    /// Returns a git source's commit, if it is known without asking the repository: from `rev` itself,
    /// the lock, or an earlier fetch. The lock comes before the fetch so that every clone of the fork
    /// gets the same files after a branch has moved.
    pub fn known_commit(
        &self,
        source: &Source,
        locked: impl FnOnce() -> Option<String>,
    ) -> Option<String> {
        let (location, rev) = source.repository()?;
        let remembered =
            || String::from_utf8(self.store.cache_note(&resolved_rev_note(location, rev))?).ok();
        let commit = is_commit_id(rev)
            .then(|| rev.to_owned())
            .or_else(locked)
            .or_else(remembered);
        commit
            .filter(|commit| is_commit_id(commit))
            .map(|commit| commit.to_ascii_lowercase())
    }

    #[cfg(feature = "full")]
    fn logins(&self) -> crate::sys::web::Logins {
        match self.access {
            Access::AsUser => crate::sys::web::Logins::AsSetUpIn(self.root.to_owned()),
            Access::Anonymous | Access::CacheOnly => crate::sys::web::Logins::None,
        }
    }

    fn require_access(&self) -> Result<()> {
        let error = FETCH_FAILED
            .error("the baseline has not been fetched yet")
            .help("run `patcher bootstrap` to fetch it");
        if self.access == Access::CacheOnly {
            Err(error.into())
        } else {
            Ok(())
        }
    }

    /// If the fetch was anonymous, adds a note to its error that says so.
    fn explain_access(&self, error: Diagnostic) -> Diagnostic {
        match self.access {
            Access::AsUser | Access::CacheOnly => error,
            Access::Anonymous => error
                .note(
                    "your logins were not used, because this source is only in the revision's \
                     settings and not in yours",
                )
                .help(
                    "if the source needs a login and you trust the revision, check the \
                     revision out with git, and run patcher on that checkout instead",
                ),
        }
    }
}

fn is_from_environment(location: &str) -> bool {
    path::uses_environment(location)
        && matches!(Location::of_repository(location), Location::Local(_))
}

/// Whether `source` is a path that depends on the user's home folder or environment.
pub fn depends_on_environment(source: &Source) -> bool {
    matches!(location_of(source), Some(Location::Local(path)) if path::uses_environment(&path.to_string_lossy()))
}

/// Where a source is read from; `None` for one that a program provides.
pub fn location_of(source: &Source) -> Option<Location> {
    match source {
        Source::Path(folder) => Some(Location::Local(folder.as_str().into())),
        Source::Fork {
            location,
            rev: None,
        } => Some(Location::Local(location.into())),
        Source::Git { location, .. } | Source::Fork { location, .. } => {
            Some(Location::of_repository(location))
        }
        Source::Archive { location, .. } => Some(Location::of_archive(location)),
        Source::Crate { .. } | Source::Command { .. } => None,
    }
}

#[cfg(not(feature = "full"))]
mod archive {
    use crate::sources::*;

    pub fn first_fetch(fetcher: &Fetcher, location: &str) -> Result<String> {
        fetch(fetcher, location, "").map(|_| String::new())
    }

    pub fn fetch(_: &Fetcher, _: &str, _: &str) -> Result<PathBuf> {
        Err(crate::core::diagnostic::needs_full_build(
            "a baseline that is an archive",
        ))
    }
}

#[cfg(not(feature = "full"))]
mod git {
    use crate::sources::*;

    pub fn fetch(_: &Fetcher, _: &str, _: &str, _: Option<&str>) -> Result<(String, PathBuf)> {
        Err(crate::core::diagnostic::needs_full_build(
            "reading a git repository",
        ))
    }
}

/// Returns the name of the cache's note that holds the commit which a tag or branch named when it was fetched.
fn resolved_rev_note(location: &str, rev: &str) -> String {
    format!("rev-{}", cache::key([&*without_credentials(location), rev]))
}

/// Puts `location` as the settings have it wherever `failure` quotes what its variables stand for.
fn as_written(failure: Failure, location: &str) -> Failure {
    let Some(expanded) = is_from_environment(location)
        .then(|| path::expand(location).ok())
        .flatten()
    else {
        return failure;
    };
    failure.map(|mut error| {
        for text in [&mut error.message]
            .into_iter()
            .chain(&mut error.notes)
            .chain(&mut error.help)
        {
            *text = text.replace(&expanded, location);
        }
        error
    })
}
