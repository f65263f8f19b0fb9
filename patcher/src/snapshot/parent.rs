//! A baseline that is another fork's tree, without its mods.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Snapshot;
use super::files::Files;
use super::setup::Setup;
use super::woven::Woven;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, errors_among};
use crate::core::file::Mode;
use crate::core::location::without_credentials;
use crate::core::names::SETTINGS_FILE;
use crate::core::stack::Selection;
use crate::sources::cache;
use crate::sources::spec::{Source, Steps};
use crate::sys::{path, write};

const CYCLE: Code = Code::fatal("fork-cycle");

impl<'a> Setup<'a> {
    /// The folder with a baseline's files, before its `remove` and `replace`.
    pub fn provide(&self, source: &Source, steps: &Steps, commit: Option<&str>) -> Result<PathBuf> {
        let mut folder = self.fetcher().fetch(source, commit)?;
        if let Source::Fork { location, .. } = source {
            folder = self.tree_of_parent(location, &folder, "own", |files| {
                Setup::read(files)?.without_mods()
            })?;
        }
        self.fetcher().refine(folder, steps)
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

    /// The files of the fork at `root`, which this one stands on. Its caches are this one's, so nothing is written there.
    pub fn parent_files(&self, location: &str, root: &Path) -> Result<Files<'a>> {
        let mut files = Files::new(self.files.store, self.files.feedback);
        files.descendants = self.files.descendants.clone();
        files
            .descendants
            .push((path::real_path(self.root()), without_credentials(location)));
        (files.root, files.access) = (root.to_owned(), self.files.access);
        if files.descendants.iter().all(|(other, _)| other != root) {
            return Ok(files);
        }
        let chain: Vec<_> = files
            .descendants
            .iter()
            .map(|(_, parent)| format!("`{parent}`"))
            .collect();
        let error = CYCLE.error(format!(
            "a fork stands on itself: this one stands on {}",
            chain.join(", which stands on ")
        ));
        Err(error
            .in_file(SETTINGS_FILE)
            .help("give one of them another baseline")
            .into())
    }

    /// `load` reads the parent with some `trust`, and what it gives is kept apart from what another trust gave.
    pub(super) fn tree_of_parent(
        &self,
        location: &str,
        root: &Path,
        trust: &str,
        load: impl Fn(Files<'a>) -> Result<Snapshot>,
    ) -> Result<PathBuf> {
        let files = self.parent_files(location, root)?;
        let load = || load(files.clone()).and_then(|parent| parent.check_lock().map(|()| parent));
        let name = |version: &str| format!("{}{}", cache::OF_FORK, cache::key([trust, version]));
        let tree = match root.strip_prefix(&self.files.store.baseline_cache) {
            // A commit stays as it is, so its fork is read only once.
            Ok(commit) => cache::folder(
                &self.fetcher(),
                &name(&commit.to_string_lossy()),
                |folder, _| self.write_tree(load()?, folder),
            ),
            Err(_) => load().and_then(|parent| {
                cache::folder(
                    &self.fetcher(),
                    &name(&parent.fingerprint().to_string()),
                    |folder, _| self.write_tree(parent, folder),
                )
            }),
        };
        tree.map_err(|failure| {
            failure.map(|error| in_parent(error, &without_credentials(location)))
        })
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

fn in_parent(mut error: Diagnostic, location: &str) -> Diagnostic {
    if error.code == CYCLE {
        return error;
    }
    let files = error
        .file
        .iter_mut()
        .chain(error.excerpts.iter_mut().map(|excerpt| &mut excerpt.file));
    files.for_each(|file| *file = format!("{}/{file}", location.trim_end_matches('/')));
    error.note(format!(
        "this is in the parent fork `{location}`: mend it there, or stand on another revision of it"
    ))
}
