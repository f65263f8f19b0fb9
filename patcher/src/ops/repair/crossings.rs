//! Finds in git's history the work that was done before an update of the baseline, and merged after it.
//!
//! The search goes back from `HEAD` until a family's patches apply. On the way it collects the *crossings*:
//! merges, and commits that `git rebase` or `git cherry-pick` copied, whose work was done on an older
//! baseline. A merge or a copy that git has stopped in counts too.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::committed::{MOST_COMMITS, entries_in};
use crate::core::family::{Entries, Family, Group, OnMiss, Sources};
use crate::core::names::LOCK_FILE;
use crate::core::rules::Rules;
use crate::core::stack::LayerSet;
use crate::snapshot::lock::Lock;
use crate::sys::git::repository::{Commit, Repository};

/// The work from `start` to `tip`, both of which have an older baseline than the fork has now.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub start: Commit,
    pub tip: Commit,
    pub is_ours: bool,
}

pub struct Search<'a> {
    pub repository: &'a Repository,
    rules: &'a Rules,
    /// The hashes of the baselines that the fork has now.
    current: Vec<String>,
    /// The hashes in the lock of each commit that was looked at.
    hashes: HashMap<Commit, Option<Vec<String>>>,
    originals: OnceCell<HashMap<Commit, Commit>>,
}

fn hashes_in(lock: &Lock) -> Vec<String> {
    lock.baselines
        .iter()
        .map(|baseline| baseline.hash.clone())
        .collect()
}

impl<'a> Search<'a> {
    /// `lock` is the one that the fork has now.
    pub fn new(repository: &'a Repository, rules: &'a Rules, lock: &Lock) -> Self {
        Self {
            repository,
            rules,
            current: hashes_in(lock),
            hashes: HashMap::new(),
            originals: OnceCell::new(),
        }
    }

    pub fn lock(&self, commit: Commit) -> Option<Lock> {
        let folder = self
            .repository
            .folder(commit, &self.repository.subfolder)
            .ok()??;
        Lock::parse(self.repository.file(folder, LOCK_FILE)?.content.bytes()?).ok()
    }

    pub fn hashes(&mut self, commit: Commit) -> Option<Vec<String>> {
        if !self.hashes.contains_key(&commit) {
            self.hashes
                .insert(commit, self.lock(commit).as_ref().map(hashes_in));
        }
        self.hashes[&commit].clone()
    }

    fn is_current(&mut self, commit: Commit) -> bool {
        self.hashes(commit).as_ref() == Some(&self.current)
    }

    pub fn entries(&self, commit: Commit, group: &Group, layers: &LayerSet) -> Entries {
        let mut entries = entries_in(self.repository, commit, &self.rules.stack, group);
        entries.retain(|(layer, _), _| layers.contains(*layer));
        entries
    }

    /// Returns the work from `start` to `tip`, if all of it was done on one older baseline.
    fn crossing(&mut self, start: Commit, tip: Commit, is_ours: bool) -> Option<Crossing> {
        let is_on_one = self.hashes(start)? == self.hashes(tip)?;
        (is_on_one && !self.is_current(tip)).then_some(Crossing {
            start,
            tip,
            is_ours,
        })
    }

    /// Returns the crossing in the merge of two commits, and the one of them that has the update.
    fn in_merge(&mut self, ours: Commit, theirs: Commit) -> Option<(Crossing, Commit)> {
        let start = self.repository.merge_base(ours, theirs).ok()?;
        let found = match self.crossing(start, ours, true) {
            Some(crossing) => (crossing, theirs),
            None => (self.crossing(start, theirs, false)?, ours),
        };
        Some(found)
    }

    /// Returns the crossing in a copy of `original` onto `parent`, and that parent.
    fn in_copy(&mut self, original: Commit, parent: Commit) -> Option<(Crossing, Commit)> {
        let start = *self.repository.parents(original).first()?;
        Some((self.crossing(start, original, false)?, parent))
    }

    /// Returns the crossing that git has stopped in, and the commit with the update.
    pub fn stopped(&mut self) -> Option<(Crossing, Commit)> {
        let repository = self.repository;
        let named = |name: &str| repository.commit(name).ok();
        let head = named("HEAD")?;
        match (
            named("MERGE_HEAD"),
            named("CHERRY_PICK_HEAD").or_else(|| named("REBASE_HEAD")),
        ) {
            (Some(theirs), _) => self.in_merge(head, theirs),
            (None, Some(original)) if repository.is_busy() => self.in_copy(original, head),
            (None, _) => None,
        }
    }

    /// Returns the crossing that made `commit`, and its parent with the update.
    fn made(&mut self, commit: Commit) -> Option<(Crossing, Commit)> {
        let repository = self.repository;
        match repository.parents(commit)[..] {
            [ours, theirs] => self.in_merge(ours, theirs),
            [parent] => {
                let original = *self
                    .originals
                    .get_or_init(|| repository.originals(MOST_COMMITS))
                    .get(&commit)?;
                self.in_copy(original, parent)
            }
            _ => None,
        }
    }

    /// Returns the crossing that git has stopped in, if any, and the commit from which to look further back.
    fn start(&mut self) -> Option<(Vec<Crossing>, Commit)> {
        Some(match self.stopped() {
            Some((crossing, updated)) => (vec![crossing], updated),
            None => (Vec::new(), self.repository.commit("HEAD").ok()?),
        })
    }

    /// Returns the crossings since the last commit that is none.
    pub fn latest(&mut self) -> Vec<Crossing> {
        let Some((mut crossings, mut at)) = self.start() else {
            return Vec::new();
        };
        while let Some((crossing, updated)) = self.is_current(at).then(|| self.made(at)).flatten() {
            crossings.push(crossing);
            at = updated;
        }
        crossings
    }

    /// Returns the newest entries of `group` and `layers` in the history that apply to the present baseline, and
    /// the crossings since then, newest first. `None` if there is none, or if another commit changed the entries.
    pub fn crossings(
        &mut self,
        group: &Group,
        layers: &LayerSet,
        now: &Sources,
    ) -> Option<(Entries, Vec<Crossing>)> {
        let (mut crossings, mut at) = self.start()?;
        for _ in 0..MOST_COMMITS {
            if !self.is_current(at) {
                return None;
            }
            let sources = Sources {
                baseline: now.baseline.clone(),
                entries: self.entries(at, group, layers),
            };
            if Family::weave(&sources, layers, self.rules, OnMiss::Skip)
                .problems
                .is_empty()
            {
                return (!crossings.is_empty()).then_some((sources.entries, crossings));
            }
            at = match self.made(at) {
                Some((crossing, updated)) => {
                    crossings.push(crossing);
                    updated
                }
                None => self
                    .repository
                    .parents(at)
                    .into_iter()
                    .find(|&parent| self.entries(parent, group, layers) == sources.entries)?,
            };
        }
        None
    }
}
