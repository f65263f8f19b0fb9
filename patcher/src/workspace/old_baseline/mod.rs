//! Reconstructs the baseline that the lock describes, which is the merge base of a rebase.
//! `repair` needs it too, for a branch that was made before an update.
//!
//! The user may already have overwritten it. So its files are looked for in the new baseline, the tree, the
//! cache, the old source and git's history. Any of these is safe, since each file is checked against the lock's hash.

pub mod moves;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use crate::core::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::core::file::File;
use crate::core::names::LOCK_FILE;
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::text::TextRule;
use crate::snapshot::Snapshot;
use crate::snapshot::lock::{Lock, LockedBaseline};
use crate::snapshot::setup::Setup;
use crate::sources;
use crate::sys::scan::{Entry, Listing, Role};
use crate::workspace::draft::Draft;
use crate::workspace::rebase_record::Shelf;
use crate::workspace::working_copy::{WorkingCopy, stored_state};

const OLD_LOST: Code = Code::problem("old-baseline-lost");

pub struct OldBaseline {
    /// The layers on the old baseline.
    pub snapshot: Snapshot,
    /// The files that could not be found, with their hashes. No layer needs their content.
    pub lost: BTreeMap<TreePath, String>,
}

struct Search<'a> {
    setup: &'a Setup<'a>,
    found: Listing,
    missing: BTreeMap<TreePath, String>,
    /// Why a source could not be fetched.
    failures: Vec<String>,
}

impl OldBaseline {
    pub fn find(draft: &mut Draft, lock: &Lock) -> Result<Self> {
        Self::find_with(&draft.setup()?, &*draft.working()?, lock)
    }

    /// Like [`OldBaseline::find`], where `setup` says which programs may run.
    pub fn find_with(setup: &Setup, working: &WorkingCopy, lock: &Lock) -> Result<Self> {
        let files = lock
            .baselines
            .iter()
            .flat_map(LockedBaseline::mounted_files);
        let files = files.filter(|(path, _)| !setup.settings.ignore.covers(path));
        let missing = files.map(|(path, hash)| (path, hash.to_owned())).collect();
        let mut search = Search {
            setup,
            found: Listing::new(),
            missing,
            failures: Vec::new(),
        };
        search.take_from(&Shelf::Old.list(&setup.files)?);
        search.take_from(&working.snapshot.baseline);
        if !search.missing.is_empty() {
            search.in_the_tree(working)?;
            for locked in &lock.baselines {
                search.at_the_source(locked)?;
                #[cfg(feature = "full")]
                search.in_history(locked, &working.snapshot);
            }
        }

        let Search {
            mut found,
            missing,
            failures,
            ..
        } = search;
        let (mut lost, mut needed) = (BTreeMap::new(), Vec::new());
        let layer_files = &working.snapshot.layer_files;
        for (path, hash) in missing {
            let is_source = layer_files
                .values()
                .flatten()
                .any(|file| file.entry.facts.source.as_ref() == Some(&path));
            match layer_files.get(&path) {
                None if !is_source => drop(lost.insert(path, hash)),
                Some(files)
                    if !is_source && files.iter().all(|file| ignores_content(&file.entry)) =>
                {
                    // A placeholder that equals no real file is enough to see that upstream changed it.
                    found.insert(
                        path.clone(),
                        Entry::of_tree(File::regular(format!("\0{hash}"))),
                    );
                }
                _ => needed.push(path),
            }
        }
        #[cfg(not(feature = "full"))]
        if !needed.is_empty() {
            return Err(crate::core::diagnostic::needs_full_build(
                "looking for the old baseline in git's history",
            ));
        }
        if !needed.is_empty() {
            let error = OLD_LOST
                .error(
                    "the merge needs some patched files as they were in the old baseline, but \
                     those versions cannot be found",
                )
                .note(format!("these files are needed: {}", list_some(needed)))
                .help(
                    "put the old baseline back and run `patcher bootstrap`, which saves a copy \
                     of these files. Then switch to the new baseline again",
                );
            return Err(failures
                .into_iter()
                .fold(error, Diagnostic::note)
                .in_file(LOCK_FILE)
                .into());
        }
        Ok(Self {
            snapshot: working.snapshot.with_baseline(found),
            lost,
        })
    }
}

/// Returns whether a layer file applies whatever the old content was: it deletes the file, or is a whole binary.
fn ignores_content(entry: &Entry) -> bool {
    let patch = || Patch::parse("", entry.read().ok()?.content.bytes()?, TextRule::Auto).ok();
    entry.facts.is_binary
        || patch()
            .is_some_and(|patch| patch.operation == Operation::Delete && patch.hunks.is_empty())
}

impl Search<'_> {
    /// Takes the missing files that `listing` has, at the same path or at any other.
    fn take_from(&mut self, listing: &Listing) {
        let hash = |entry: &Entry| entry.facts.normalised().short();
        let by_hash: HashMap<String, &Entry> =
            listing.values().map(|entry| (hash(entry), entry)).collect();
        self.missing.retain(|path, wanted| {
            let entry = listing
                .get(path)
                .filter(|entry| hash(entry) == *wanted)
                .or(by_hash.get(wanted).copied());
            self.found
                .extend(entry.map(|entry| (path.clone(), entry.clone())));
            entry.is_none()
        });
    }

    /// Takes `file` if it is the one that is missing at `path`.
    fn offer(&mut self, path: &TreePath, file: Option<File>) {
        let entry = file.map(|file| Entry::new(file, path, Role::Baseline));
        if let Some(entry) =
            entry.filter(|entry| self.missing.get(path) == Some(&entry.facts.normalised().short()))
        {
            self.missing.remove(path);
            self.found.insert(path.clone(), entry);
        }
    }

    /// Looks in the state, which has the vanilla text of the patched files, and in the tree, which has the others.
    fn in_the_tree(&mut self, working: &WorkingCopy) -> Result<()> {
        let state = stored_state(self.setup).unwrap_or_default();
        let binaries = working.tree.values().filter(|entry| entry.facts.is_binary);
        let binaries: HashMap<String, &Entry> = binaries
            .map(|entry| (entry.facts.digest.short(), entry))
            .collect();
        for (path, hash) in self.missing.clone() {
            let record = state.pristine.get(&path).or(state.files.get(&path));
            self.offer(
                &path,
                record.and_then(|record| working.blobs().file(record)),
            );
            let entry = binaries.get(&hash).copied().or(working.tree.get(&path));
            self.offer(
                &path,
                entry
                    .filter(|_| self.missing.contains_key(&path))
                    .map(Entry::read)
                    .transpose()?,
            );
        }
        Ok(())
    }

    fn lacks_some_of(&self, locked: &LockedBaseline) -> bool {
        locked
            .mounted_files()
            .any(|(path, _)| self.missing.contains_key(&path))
    }

    /// Looks in the source that the lock names, from the cache or fetched again.
    fn at_the_source(&mut self, locked: &LockedBaseline) -> Result<()> {
        let is_made = locked.source.is_made(&locked.steps);
        // The inputs of the program that made it may have been overwritten, so every cached output is searched.
        for folder in if is_made {
            sources::cached_outputs(&self.setup.fetcher())
        } else {
            Vec::new()
        } {
            self.in_folder(locked, &folder)?;
        }
        if !self.lacks_some_of(locked) {
            return Ok(());
        }
        match self
            .setup
            .provide(&locked.source, &locked.steps, locked.commit.as_deref())
        {
            Ok(provided) => self.in_folder(locked, &provided.folder)?,
            Err(failure) => self
                .failures
                .extend(failure.0.into_iter().map(|error| error.message)),
        }
        Ok(())
    }

    fn in_folder(&mut self, locked: &LockedBaseline, folder: &Path) -> Result<()> {
        if self.lacks_some_of(locked) {
            let mount = locked.mount.as_ref();
            let mut listing = self
                .setup
                .list(folder, &locked.name, Role::Baseline, mount)?;
            // `remove` need not be applied, because the lock lists no removed file.
            self.setup
                .replace(&locked.steps.replace, mount, &mut listing)?;
            self.take_from(&listing);
        }
        Ok(())
    }

    /// Looks through the commits of the repository that holds the baseline's folder, newest first.
    #[cfg(feature = "full")]
    fn in_history(&mut self, locked: &LockedBaseline, layers: &Snapshot) {
        use std::collections::HashSet;

        let folder = locked
            .source
            .folder()
            .map(|folder| folder.resolve(self.setup.root()));
        let Some(repository) =
            folder.and_then(|folder| crate::sys::git::repository::Repository::of(&folder).ok())
        else {
            return;
        };
        let mut wanted: Vec<TreePath> = locked.mounted_files().map(|(path, _)| path).collect();
        let rules = self
            .setup
            .compile(&locked.steps.replace)
            .unwrap_or_default();
        let mut filtered = crate::sys::git::filters::Filters::new(&repository);
        let (mut seen, mut tried) = (HashSet::new(), HashSet::new());
        // A filter such as Git LFS may download the file, so filters run only for files that the merge needs.
        let files = layers.layer_files.values().flatten();
        let moved = files.filter_map(|file| file.entry.facts.source.as_ref());
        let patched: HashSet<_> = layers.layer_files.keys().chain(moved).collect();
        for commit in repository.log() {
            wanted.retain(|path| self.missing.contains_key(path));
            if wanted.is_empty() {
                break;
            }
            if let Ok(Some(tree)) = repository.folder(commit, &repository.subfolder)
                && seen.insert(tree)
            {
                for path in &wanted {
                    let name = TreePath::known(path.below(locked.mount.as_ref()));
                    let rule = self.setup.settings.text.rule(path);
                    let Some(stored) = repository.file(tree, name.as_str()) else {
                        continue;
                    };
                    let is_worth_asking = patched.contains(path)
                        && tried.insert((path.clone(), stored.content.digest()));
                    let checked_out = is_worth_asking
                        .then(|| {
                            filtered.smudge(&repository.subfolder.join(name.as_str()), &stored)
                        })
                        .flatten();
                    for file in [stored].into_iter().chain(checked_out) {
                        let file = crate::core::replace::replaced(&rules, &name, &file, rule).ok();
                        self.offer(path, file.map(|(file, _)| file));
                    }
                }
            }
        }
    }
}
