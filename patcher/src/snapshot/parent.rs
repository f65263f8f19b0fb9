//! Parent forks: a baseline that is the tree of another fork, without that fork's mods.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Snapshot;
use super::files::Files;
use super::setup::Setup;
use super::woven::Woven;
use crate::core::diagnostic::LIMIT;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, errors_among};
use crate::core::file::Mode;
use crate::core::leftovers::IgnoreRules;
use crate::core::location::Location;
use crate::core::location::without_credentials;
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::sources::cache;
use crate::sources::command::Consent;
use crate::sources::spec::{Source, Steps};
use crate::sys::checksummed::Checksummed;
use crate::sys::{path, write};
use serde::{Deserialize, Serialize};

const CYCLE: Code = Code::fatal("fork-cycle");

/// The most ancestors that a fork may have in one chain, and in total.
const DEEPEST_CHAIN: usize = 16;
const MOST_PARENTS: usize = 64;

/// The folder with a baseline's files, before its `remove` and `replace`.
pub struct Provided {
    pub folder: PathBuf,
    pub inherited: Inherited,
}

/// What a fork inherits from its ancestors besides files.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Inherited {
    /// Their `ignore` rules.
    pub ignore: Vec<IgnoreRules>,
    /// The files in which their rebases parked changes.
    pub parked: Vec<String>,
    forks: usize,
}

impl Checksummed for Inherited {
    const HEADER: &str = "patcher inherited 1\n";
}

impl Inherited {
    /// Adds what is inherited through the baseline that is mounted at `mount`.
    pub(super) fn add(&mut self, other: Self, mount: Option<&TreePath>) -> Result<()> {
        self.ignore.extend(other.ignore.into_iter().map(|rules| {
            IgnoreRules {
                folder: rules
                    .folder
                    .map(|folder| folder.mounted_at(mount))
                    .or(mount.cloned()),
                ..rules
            }
        }));
        self.parked.extend(other.parked);
        self.forks += other.forks;
        if self.forks > MOST_PARENTS {
            return Err(too_many(format!(
                "the fork has more than {MOST_PARENTS} parent forks, counting the parents of its \
                 parents"
            )));
        }
        Ok(())
    }

    /// Returns what a child inherits from `parent`, which its settings name as `location`.
    fn from_parent(parent: &Snapshot, files: &Files, location: &str) -> Result<Self> {
        let mut inherited = parent.inherited.clone();
        inherited.ignore.push(IgnoreRules {
            folder: None,
            lines: parent.settings.ignore.rules().to_vec(),
        });
        inherited.parked.extend(files.parked()?);
        for file in &mut inherited.parked {
            *file = format!("{}/{file}", location.trim_end_matches('/'));
        }
        inherited.forks += 1;
        Ok(inherited)
    }
}

fn too_many(message: String) -> Failure {
    let help = "use fewer parent forks. Run `patcher export tree` in a parent to turn it into a \
         plain folder, and use that folder as the baseline";
    LIMIT
        .error(message)
        .in_file(SETTINGS_FILE)
        .help(help)
        .into()
}

/// The folder that a parent fork was fetched into. The fork's settings may name nothing outside it
/// on this machine.
#[derive(Clone)]
#[cfg_attr(not(feature = "full"), expect(dead_code))]
pub struct Confinement {
    pub top: PathBuf,
    /// Whether the repository itself is on this machine. Then it may name other local repositories
    /// and archives.
    pub is_local: bool,
}

impl<'a> Setup<'a> {
    /// Fetches or generates a baseline, applies its `steps`, and returns the folder with the
    /// result.
    pub fn provide(
        &self,
        source: &Source,
        steps: &Steps,
        commit: Option<&str>,
    ) -> Result<Provided> {
        let (mut folder, mut inherited) =
            (self.fetcher().fetch(source, commit)?, Inherited::default());
        if let Source::Fork { location, rev } = source {
            let mut files = self.parent_files(location, &folder)?;
            if files.consent == Consent::Own {
                let is_pinned = commit.is_some() && commit == self.locked_commit(source).as_deref();
                files.consent = if is_pinned {
                    Consent::All
                } else {
                    Consent::Known
                };
            }
            if rev.is_some() {
                let is_local = matches!(Location::of_repository(location), Location::Local(_));
                files.confinement = Some(Confinement {
                    top: path::real_path(&folder),
                    is_local,
                });
            }
            Provided { folder, inherited } =
                self.tree_of_parent(location, files, "own", |files| {
                    #[cfg(feature = "full")]
                    if let Some(confinement) = &files.confinement {
                        super::revision::confine_parent(&files.root, confinement)?;
                    }
                    Setup::read(files)?.without_mods()
                })?;
        }
        Ok(Provided {
            folder: self.fetcher().refine(source, folder, steps)?,
            inherited,
        })
    }

    pub fn own_layers(&self) -> Selection {
        Selection {
            upto: self.settings.layers.last().map(|top| top.name().to_owned()),
            ..Selection::default()
        }
    }

    pub fn without_mods(&self) -> Result<Snapshot> {
        self.snapshot(&self.own_layers())
    }

    /// Opens the parent fork at `root`, and fails for a cycle or a chain that is too long. The
    /// parent uses this fork's caches, so nothing is written to its folder.
    pub fn parent_files(&self, location: &str, root: &Path) -> Result<Files<'a>> {
        let mut files = Files::new(self.files.store, self.files.feedback);
        files.descendants = self.files.descendants.clone();
        files
            .descendants
            .push((path::real_path(self.root()), without_credentials(location)));
        (files.root, files.access) = (root.to_owned(), self.files.access);
        (files.consent, files.confinement) = (self.files.consent, self.files.confinement.clone());
        if files.descendants.len() > DEEPEST_CHAIN {
            return Err(too_many(format!(
                "the chain of parent forks is longer than {DEEPEST_CHAIN}"
            )));
        }
        if files.descendants.iter().all(|(other, _)| other != root) {
            return Ok(files);
        }
        let chain: Vec<_> = files
            .descendants
            .iter()
            .map(|(_, parent)| format!("`{parent}`"))
            .collect();
        let error = CYCLE.error(format!(
            "the parent forks form a cycle: this fork is based on {}",
            chain.join(", which is based on ")
        ));
        Err(error
            .in_file(SETTINGS_FILE)
            .help("give one of these forks a different baseline")
            .into())
    }

    /// Returns the parent's tree from the cache, after generating it with `load` if need be.
    /// `trust` names how far `load` trusts the parent, and is part of the cache key.
    pub(super) fn tree_of_parent(
        &self,
        location: &str,
        files: Files<'a>,
        trust: &str,
        load: impl Fn(Files<'a>) -> Result<Snapshot>,
    ) -> Result<Provided> {
        let (location, store) = (without_credentials(location), self.files.store);
        let commit = store
            .baseline_caches()
            .find_map(|cache| files.root.strip_prefix(cache).ok())
            .map(Path::to_string_lossy);
        let names = |version: &str| {
            let key = cache::key([trust, version]);
            (
                format!("{}{key}", cache::OF_FORK),
                format!("inherited-{key}"),
            )
        };
        // A commit never changes, so the fork in it has to be read only once.
        if let Some((name, notes)) = commit.as_deref().map(names)
            && let Some(folder) = store.cached_baseline(&name)
            && let Some(inherited) = Inherited::load(&folder.with_file_name(notes))
        {
            return Ok(Provided { folder, inherited });
        }
        let provide = || {
            let parent = load(files.clone())?;
            parent.check_lock()?;
            let inherited = Inherited::from_parent(&parent, &files, &location)?;
            let (name, notes) = match &commit {
                Some(commit) => names(commit),
                None => names(&parent.fingerprint().to_string()),
            };
            let folder = cache::folder(&self.fetcher(), &name, |folder, _| {
                self.write_tree(parent, folder)
            })?;
            if commit.is_some() {
                store.save_cache(&folder.with_file_name(notes), inherited.seal());
            }
            Result::Ok(Provided { folder, inherited })
        };
        provide().map_err(|failure| failure.map(|error| in_parent(error, &location)))
    }

    fn write_tree(&self, parent: Snapshot, folder: &Path) -> Result<()> {
        let woven = Woven::new(parent, self.files.feedback)?;
        woven.require_applied()?;
        let mut files: BTreeMap<_, _> = woven.patched(&woven.snapshot.shown)?;
        for (path, entry) in woven.unpatched() {
            files.insert(path.clone(), entry.unread()?);
        }
        Failure::unless_empty(errors_among(&woven.snapshot.path_problems(&files)))?;
        // Links come last, so that nothing is written through one.
        let (links, others): (Vec<_>, Vec<_>) =
            files.iter().partition(|(_, file)| file.mode == Mode::Link);
        [others, links].into_iter().try_for_each(|batch| {
            batch.into_par_iter().try_for_each(|(path, file)| {
                write::create_with_folders(&folder.join(path.as_str()), file)
            })
        })
    }
}

/// Rewrites an error so that it names the parent fork and the files in it.
fn in_parent(mut error: Diagnostic, location: &str) -> Diagnostic {
    if error.code == CYCLE || error.code == LIMIT {
        return error;
    }
    let files = error
        .file
        .iter_mut()
        .chain(error.excerpts.iter_mut().map(|excerpt| &mut excerpt.file));
    files.for_each(|file| *file = format!("{}/{file}", location.trim_end_matches('/')));
    error.note(format!(
        "this problem is in the parent fork `{location}`. Fix it there, or use another revision \
         of that fork"
    ))
}
