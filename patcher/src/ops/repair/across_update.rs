//! Finds in git's history the merge that brought a branch from before an update of the baseline, and makes
//! that merge again as code.
//!
//! The search goes back from `HEAD` until a family's patches apply. On the way it collects the *crossings*:
//! merges, and commits that `git rebase` or `git cherry-pick` copied, whose work was done on an older
//! baseline. A merge or a copy that git has stopped in counts too.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::committed::{MOST_COMMITS, entries_in};
use crate::core::diagnostic::{Diagnostic, Failure, Result, collect_all};
use crate::core::excuses::Cause;
use crate::core::excuses::{Excuses, Version};
use crate::core::family::{Entries, Family, Group, OnMiss, Sources, changed_entries};
use crate::core::names::LOCK_FILE;
use crate::core::rebase::moves::Moves;
use crate::core::repair::remerge::{self, OldBranch};
use crate::core::repair::{Fix, NEEDS_CHECK, Repaired};
use crate::core::rewrite::Rewritten;
use crate::core::rules::Rules;
use crate::snapshot::lock::Lock;
use crate::snapshot::setup::Setup;
use crate::sources::command::Consent;
use crate::sys::feedback::Feedback;
use crate::sys::git::repository::{Commit, Repository};
use crate::workspace::draft::Draft;
use crate::workspace::old_baseline::OldBaseline;
use crate::workspace::old_baseline::moves::{all_moves, learn_headers};

/// The work from `start` to `tip`, both of which have an older baseline than the fork has now.
#[derive(Clone, Copy)]
struct Crossing {
    start: Commit,
    tip: Commit,
    is_ours: bool,
}

/// An older baseline, and where its files have moved since.
struct Older {
    baseline: OldBaseline,
    moves: Moves,
}

struct Search<'a> {
    repository: &'a Repository,
    rules: &'a Rules,
    /// The hashes of the baselines that the fork has now.
    current: Vec<String>,
    /// The hashes in the lock of each commit that was looked at.
    hashes: HashMap<Commit, Option<Vec<String>>>,
    originals: OnceCell<HashMap<Commit, Commit>>,
}

/// Rewrites those of `groups` that do not apply because of such a merge.
pub fn merge_again(draft: &mut Draft, groups: &[Group]) -> Result<Vec<Repaired>> {
    let (mut setup, snapshot) = (draft.setup()?, draft.snapshot()?);
    let (Ok(repository), Some(Ok(lock))) = (
        Repository::of(setup.root()),
        snapshot.lock.as_deref().map(Lock::parse),
    ) else {
        return Ok(Vec::new());
    };
    // An older lock may be a stranger's, and may name a program.
    setup.files.consent = Consent::None;
    let rules = &snapshot.rules;
    let mut search = Search {
        repository: &repository,
        rules,
        current: hashes_in(&lock),
        hashes: HashMap::new(),
        originals: OnceCell::new(),
    };
    let is_broken = collect_all(snapshot.each_family(groups, |group| {
        Ok(!Family::weave(
            &snapshot.sources(group)?,
            &rules.stack.all(),
            rules,
            OnMiss::Skip,
        )
        .problems
        .is_empty())
    }))?;

    let mut older: HashMap<Option<Vec<String>>, Option<Older>> = HashMap::new();
    let (mut repaired, mut done) = (Vec::new(), Group::new());
    for (group, _) in groups
        .iter()
        .zip(is_broken)
        .filter(|(_, is_broken)| *is_broken)
    {
        if !group.is_disjoint(&done) {
            continue;
        }
        let Some((_, crossings)) = search.crossings(group, &snapshot.sources(group)?) else {
            continue;
        };

        // A file that upstream moved has its patches under two names.
        let mut paths = group.clone();
        for crossing in &crossings {
            let key = search.hashes(crossing.tip);
            if !older.contains_key(&key) {
                older.insert(
                    key.clone(),
                    find_older(draft, &setup, search.lock(crossing.tip))?,
                );
            }
            let moves = older[&key].iter().flat_map(|older| &older.moves);
            let moves = moves.filter(|(from, to)| group.contains(*from) || group.contains(*to));
            paths.extend(moves.flat_map(|(from, to)| [from.clone(), to.clone()]));
        }
        let group: Group = snapshot.groups(&paths, &[]).into_iter().flatten().collect();

        let sources = snapshot.sources(&group)?;
        let Some((updated, crossings)) = search.crossings(&group, &sources) else {
            continue;
        };
        let branches = crossings.iter().rev().map(
            |&Crossing {
                 start,
                 tip,
                 is_ours,
             }| {
                let Older { baseline, moves } = older.get(&search.hashes(tip))?.as_ref()?;
                let files = baseline.snapshot.sources(&group).ok()?.baseline;
                let [start, tip] = [start, tip].map(|commit| Sources {
                    baseline: files.clone(),
                    entries: search.entries(commit, &group),
                });
                Some(OldBranch {
                    start,
                    tip,
                    moves,
                    is_ours,
                })
            },
        );
        let Some(branches) = branches.collect::<Option<Vec<_>>>() else {
            continue;
        };
        let Some(rewritten) = merge_family(&sources, updated, &branches, rules, draft.feedback())
        else {
            continue;
        };

        let files = changed_entries(&sources.entries, &rewritten.entries).into_iter();
        repaired.extend(files.map(|(layer, name)| Repaired {
            file: rules.layer_file(*layer, name),
            fixes: vec![Fix::Updated],
        }));
        draft.rewrite("Merging", std::slice::from_ref(&group), |_, _| {
            Ok(Rewritten {
                entries: rewritten.entries.clone(),
                excuses: rewritten.excuses.clone(),
                ..Rewritten::default()
            })
        })?;
        done.extend(group);
    }
    Ok(repaired)
}

/// Merges `branches` into the entries `updated` in turn. `sources` is the family as git left it.
fn merge_family(
    sources: &Sources,
    updated: Entries,
    branches: &[OldBranch],
    rules: &Rules,
    feedback: &Feedback,
) -> Option<Rewritten> {
    let updated = Sources {
        baseline: sources.baseline.clone(),
        entries: updated,
    };
    let mut merged = updated.clone();
    for branch in branches {
        merged.entries = remerge::merge_branch(&merged, branch, &sources.entries, rules)?;
    }
    if merged.entries == sources.entries {
        return None;
    }
    if !remerge::is_unedited(
        &sources.entries,
        &updated.entries,
        branches,
        &merged.entries,
    ) {
        let (layer, name) = changed_entries(&sources.entries, &merged.entries).pop_first()?;
        let warning = NEEDS_CHECK.warning("this file's patches were edited after a merge with an update of the baseline, so that merge is not made again");
        let help = "to have it made again, put the patches back as git left them, run `patcher repair`, and then make your edit in the tree";
        feedback.report(warning.in_file(rules.layer_file(*layer, name)).help(help));
        return None;
    }

    let (old, new) = (
        remerge::weave_if_sound(&updated, rules)?,
        remerge::weave_if_sound(&merged, rules)?,
    );
    let before = Version {
        family: &old,
        sources: &updated,
        layers: &rules.stack.all(),
        rules,
    };
    let excuses = Excuses::carried(
        before,
        Version {
            family: &new,
            sources: &merged,
            ..before
        },
        Cause::Restacking,
    );
    Some(Rewritten {
        entries: merged.entries,
        excuses,
        ..Rewritten::default()
    })
}

/// Finds the baseline that `lock` describes. If it is lost, this warns and returns `None`.
fn find_older(draft: &mut Draft, setup: &Setup, lock: Option<Lock>) -> Result<Option<Older>> {
    let Some(lock) = lock else { return Ok(None) };
    let working = draft.working()?;
    match OldBaseline::find_with(setup, &working, &lock) {
        Ok(baseline) => {
            let moves = all_moves(
                &baseline,
                &working.snapshot.baseline,
                &learn_headers(&baseline.snapshot)?,
            )?;
            Ok(Some(Older { baseline, moves }))
        }
        Err(Failure(causes)) => {
            let warning = NEEDS_CHECK.warning("a branch from before an update was merged, and the baseline that it was made for is not to be had");
            let warning = causes
                .into_iter()
                .flat_map(|cause| cause.notes)
                .fold(warning, Diagnostic::note);
            draft.feedback().report(warning.help("merge in a checkout whose tree was generated from that branch, and run `patcher repair` there"));
            Ok(None)
        }
    }
}

fn hashes_in(lock: &Lock) -> Vec<String> {
    lock.baselines
        .iter()
        .map(|baseline| baseline.hash.clone())
        .collect()
}

impl Search<'_> {
    fn lock(&self, commit: Commit) -> Option<Lock> {
        let folder = self
            .repository
            .folder(commit, &self.repository.subfolder)
            .ok()??;
        Lock::parse(self.repository.file(folder, LOCK_FILE)?.content.bytes()?).ok()
    }

    fn hashes(&mut self, commit: Commit) -> Option<Vec<String>> {
        if !self.hashes.contains_key(&commit) {
            self.hashes
                .insert(commit, self.lock(commit).as_ref().map(hashes_in));
        }
        self.hashes[&commit].clone()
    }

    fn is_current(&mut self, commit: Commit) -> bool {
        self.hashes(commit).as_ref() == Some(&self.current)
    }

    fn entries(&self, commit: Commit, group: &Group) -> Entries {
        entries_in(self.repository, commit, &self.rules.stack, group)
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

    /// Returns the newest entries of `group` in the history that apply to the present baseline, and the
    /// crossings since then, newest first. `None` if there is none, or if another commit changed the entries.
    fn crossings(&mut self, group: &Group, now: &Sources) -> Option<(Entries, Vec<Crossing>)> {
        let (repository, mut at) = (self.repository, self.repository.commit("HEAD").ok()?);
        let named = |name: &str| repository.commit(name).ok();
        let stopped = match (
            named("MERGE_HEAD"),
            named("CHERRY_PICK_HEAD").or_else(|| named("REBASE_HEAD")),
        ) {
            (Some(theirs), _) => self.in_merge(at, theirs),
            (None, Some(original)) if repository.is_busy() => self.in_copy(original, at),
            (None, _) => None,
        };
        let mut crossings = Vec::new();
        if let Some((crossing, updated)) = stopped {
            crossings.push(crossing);
            at = updated;
        }

        for _ in 0..MOST_COMMITS {
            if !self.is_current(at) {
                return None;
            }
            let sources = Sources {
                baseline: now.baseline.clone(),
                entries: self.entries(at, group),
            };
            if Family::weave(&sources, &self.rules.stack.all(), self.rules, OnMiss::Skip)
                .problems
                .is_empty()
            {
                return (!crossings.is_empty()).then_some((sources.entries, crossings));
            }
            let parents = repository.parents(at);
            let found = match parents[..] {
                [ours, theirs] => self.in_merge(ours, theirs),
                [parent] => {
                    let original = self
                        .originals
                        .get_or_init(|| repository.originals(MOST_COMMITS))
                        .get(&at)
                        .copied();
                    original.and_then(|original| self.in_copy(original, parent))
                }
                _ => None,
            };
            at = match found {
                Some((crossing, updated)) => {
                    crossings.push(crossing);
                    updated
                }
                None => parents
                    .into_iter()
                    .find(|&parent| self.entries(parent, group) == sources.entries)?,
            };
        }
        None
    }
}
