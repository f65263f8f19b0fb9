//! Finds the baseline that the lock describes, once the settings or the folder no longer give it.
//!
//! A file may come from anywhere, since each is checked against the lock's hash.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::record::Shelf;
use super::target;
use crate::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::disk::drafts::Drafts;
use crate::disk::scan::{Entry, Facts, Listing, Role};
use crate::disk::state::Selection;
use crate::fork::Fork;
use crate::fork::inputs::Inputs;
use crate::fork::lockfile::{self, Lock, LockedBaseline};
use crate::fork::tree::Survey;
use crate::model::file::{File, Mode};
use crate::model::patch::{Operation, Patch};
use crate::model::path::TreePath;
use crate::model::text::TextRule;
use crate::settings::baseline::Source;
use crate::sources;

const OLD_LOST: Code = Code::problem("old-baseline-lost");

pub struct Former {
    /// The layers on the old baseline.
    pub inputs: Inputs,
    /// Files of it that are nowhere to be had, with their hashes. No layer needs their content.
    pub lost: BTreeMap<TreePath, String>,
}

fn hash_of(file: &File) -> String {
    let facts = file.content.bytes().map(|bytes| Facts::of(bytes, Role::Baseline, false));
    facts.map_or_else(|| file.content.digest(), |facts| facts.normalised()).short()
}

struct Search<'a> {
    fork: &'a Fork<'a>,
    found: Listing,
    missing: BTreeMap<TreePath, String>,
    /// Why a source could not be fetched.
    failures: Vec<String>,
}

impl Former {
    pub fn find(fork: &Fork, survey: &Survey, lock: &Lock, selection: &Selection, drafts: &Drafts) -> Result<Self> {
        let files = lock.baselines.iter().flat_map(LockedBaseline::mounted_files);
        let files = files.filter(|(path, _)| !fork.settings.ignore.covers(path));
        let missing = files.map(|(path, hash)| (path, hash.to_owned())).collect();
        let mut search = Search { fork, found: Listing::new(), missing, failures: Vec::new() };
        search.take_from(&Shelf::Old.list(fork)?);
        search.take_from(&survey.inputs.baseline);
        if !search.missing.is_empty() {
            search.in_the_tree(survey)?;
            for locked in &lock.baselines {
                search.at_the_source(locked)?;
                #[cfg(feature = "full")]
                search.in_history(locked)?;
            }
            search.found.extend(Shelf::Old.list(fork)?);
        }

        let Search { mut found, missing, failures, .. } = search;
        let (mut lost, mut needed) = (BTreeMap::new(), Vec::new());
        let layer_files = &survey.inputs.layer_files;
        for (path, hash) in missing {
            let is_source = layer_files.values().flatten().any(|file| file.entry.facts.source.as_ref() == Some(&path));
            match layer_files.get(&path) {
                None if !is_source => drop(lost.insert(path, hash)),
                Some(files) if !is_source && files.iter().all(|file| ignores_content(&file.entry)) => {
                    // A stand-in that equals nothing: enough to see that upstream changed the file.
                    found.insert(path.clone(), drafts.entry(&path, &File::regular(format!("\0{hash}")))?);
                }
                _ => needed.push(path),
            }
        }
        #[cfg(not(feature = "full"))]
        if !needed.is_empty() {
            return Err(crate::diagnostic::needs_full_build("looking for the old baseline in git's history"));
        }
        if !needed.is_empty() {
            let error = OLD_LOST
                .error("the old baseline's version of some patched files is not to be had, and a merge needs it")
                .note(format!("they are {}", list_some(needed)))
                .help("put the old baseline back, run `patcher bootstrap`, and only then bring in the new one");
            return Err(failures.into_iter().fold(error, Diagnostic::note).in_file(lockfile::FILE).into());
        }
        Ok(Self { inputs: fork.inputs_on(vec![found], selection)?, lost })
    }
}

/// Whether a layer's entry deletes its file or replaces it with a binary one.
fn ignores_content(entry: &Entry) -> bool {
    let patch = || Patch::parse("", entry.read().ok()?.content.bytes()?, TextRule::Auto).ok();
    entry.facts.is_binary || patch().is_some_and(|patch| patch.operation == Operation::Delete && patch.hunks.is_empty())
}

impl Search<'_> {
    /// Takes what a baseline's listing has: at the same path, or else at another.
    fn take_from(&mut self, listing: &Listing) {
        let hash = |entry: &Entry| entry.facts.normalised().short();
        let by_hash: HashMap<String, &Entry> = listing.values().map(|entry| (hash(entry), entry)).collect();
        self.missing.retain(|path, wanted| {
            let entry = listing.get(path).filter(|entry| hash(entry) == *wanted).or(by_hash.get(wanted).copied());
            self.found.extend(entry.map(|entry| (path.clone(), entry.clone())));
            entry.is_none()
        });
    }

    /// Shelves `file` if it is the one that is missing at `path`.
    fn offer(&mut self, path: &TreePath, file: Option<File>) -> Result<()> {
        let Some(file) = file.filter(|file| self.missing.get(path) == Some(&hash_of(file))) else { return Ok(()) };
        self.missing.remove(path);
        Shelf::Old.put(self.fork, path, &file)
    }

    /// The last bootstrap kept the text of the patched files, and the others stand in the tree.
    fn in_the_tree(&mut self, survey: &Survey) -> Result<()> {
        let state = self.fork.state().unwrap_or_default();
        let binaries = survey.tree.values().filter(|entry| entry.facts.is_binary);
        let binaries: HashMap<String, &Entry> = binaries.map(|entry| (entry.facts.digest.short(), entry)).collect();
        for (path, hash) in self.missing.clone() {
            let record = state.pristine.get(&path).or(state.files.get(&path));
            self.offer(&path, record.and_then(|record| survey.library().file(record)))?;
            let entry = binaries.get(&hash).copied().or(survey.tree.get(&path));
            self.offer(&path, entry.filter(|_| self.missing.contains_key(&path)).map(Entry::read).transpose()?)?;
        }
        Ok(())
    }

    fn lacks_some_of(&self, locked: &LockedBaseline) -> bool {
        locked.mounted_files().any(|(path, _)| self.missing.contains_key(&path))
    }

    /// The cache may still have the lock's source, or else that may be fetched again.
    fn at_the_source(&mut self, locked: &LockedBaseline) -> Result<()> {
        let is_command = matches!(locked.source, Source::Command { .. });
        // A command's inputs may have been overwritten, so its outputs are known only by what they hold.
        for folder in if is_command { sources::cached_outputs(&self.fork.fetcher()) } else { Vec::new() } {
            self.in_folder(locked, &folder)?;
        }
        if !self.lacks_some_of(locked) {
            return Ok(());
        }
        match self.fork.fetcher().fetch(&locked.source, locked.commit.as_deref()) {
            Ok(folder) => self.in_folder(locked, &folder)?,
            Err(failure) => self.failures.extend(failure.0.into_iter().map(|error| error.message)),
        }
        Ok(())
    }

    fn in_folder(&mut self, locked: &LockedBaseline, folder: &Path) -> Result<()> {
        if self.lacks_some_of(locked) {
            self.take_from(&target::list(self.fork, folder, &locked.name, locked.mount.as_ref())?);
        }
        Ok(())
    }

    /// Looks through the commits of the repository that holds the baseline's folder, newest first.
    #[cfg(feature = "full")]
    fn in_history(&mut self, locked: &LockedBaseline) -> Result<()> {
        let Some(folder) = locked.source.folder().map(|folder| folder.resolve(self.fork.root())) else { return Ok(()) };
        let existing = folder.ancestors().find(|above| above.is_dir()).unwrap_or(&folder);
        let Ok(repository) = git2::Repository::discover(existing) else { return Ok(()) };
        let top = repository.workdir().map(crate::settings::folder::real_path);
        let Some(below) = top.and_then(|top| folder.strip_prefix(top).ok()) else { return Ok(()) };
        let Ok(mut commits) = repository.revwalk() else { return Ok(()) };
        let _ = commits.push_head();
        let mount = locked.mount.as_ref().map_or(0, |mount| mount.as_str().len() + 1);
        let mut wanted: Vec<TreePath> = locked.mounted_files().map(|(path, _)| path).collect();
        let mut seen = std::collections::HashSet::new();
        for commit in commits.flatten() {
            wanted.retain(|path| self.missing.contains_key(path));
            if wanted.is_empty() {
                break;
            }
            let Some(tree) = subtree(&repository, commit, below).filter(|tree| seen.insert(tree.id())) else {
                continue;
            };
            for path in &wanted {
                self.offer(path, blob(&repository, &tree, &path.as_str()[mount..]))?;
            }
        }
        Ok(())
    }
}

#[cfg(feature = "full")]
fn subtree<'r>(repository: &'r git2::Repository, commit: git2::Oid, folder: &Path) -> Option<git2::Tree<'r>> {
    let top = repository.find_commit(commit).ok()?.tree().ok()?;
    if folder.as_os_str().is_empty() { Some(top) } else { repository.find_tree(top.get_path(folder).ok()?.id()).ok() }
}

#[cfg(feature = "full")]
fn blob(repository: &git2::Repository, tree: &git2::Tree, path: &str) -> Option<File> {
    let entry = tree.get_path(Path::new(path)).ok()?;
    let content = repository.find_blob(entry.id()).ok()?.content().to_vec().into();
    Some(File { mode: Mode::from_git(entry.filemode() as u32)?, content })
}
