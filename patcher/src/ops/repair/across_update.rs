//! Makes again, as code, a git merge that brought a branch from before an update of the baseline.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};

use super::committed::changed_layer_that_is_gone;
use super::crossings::{Crossing, Search};
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, collect_all};
use crate::core::excuses::Excuses;
use crate::core::family::{Entries, Family, Group, OnMiss, Sources, changed_entries};
use crate::core::patch::Operation;
use crate::core::rebase::moves::Moves;
use crate::core::repair::remerge::{self, OldBranch};
use crate::core::repair::{Fix, NEEDS_CHECK, Repaired, operation_of};
use crate::core::rewrite::Rewritten;
use crate::core::rules::Rules;
use crate::core::stack::LayerSet;
use crate::snapshot::Snapshot;
use crate::snapshot::lock::Lock;
use crate::snapshot::lock::LockedBaseline;
use crate::snapshot::setup::Setup;
use crate::sources::command::Consent;
use crate::sys::feedback::Feedback;
use crate::sys::git::repository::Repository;
use crate::workspace::draft::Draft;
use crate::workspace::old_baseline::OldBaseline;
use crate::workspace::old_baseline::moves::{all_moves, learn_headers};

const HIDES_UPDATE: Code = Code::problem("merge-hides-update");

/// An older baseline, and where its files have moved since.
struct Older {
    baseline: OldBaseline,
    moves: Moves,
}

/// The older baselines that were looked for, by their hashes. `None` if one is lost.
type OlderBaselines = HashMap<Option<Vec<String>>, Option<Older>>;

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
    let mut search = Search::new(&repository, rules, &lock);
    for error in overridden_files(&mut search, &snapshot, &lock) {
        draft.report(error);
    }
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

    let enabled = LayerSet::from_iter(rules.stack.own_layers().iter().chain(snapshot.shown.iter()));
    let (mut older, mut repaired, mut done) = (OlderBaselines::new(), Vec::new(), Group::new());
    let mut results = BTreeMap::new();
    for (group, _) in groups
        .iter()
        .zip(is_broken)
        .filter(|(_, is_broken)| *is_broken)
    {
        if !group.is_disjoint(&done) {
            continue;
        }
        // A disabled mod that the update left unfit must not hold up the layers.
        let sources = snapshot.sources(group)?;
        let Some((layers, (_, crossings))) = [rules.stack.all(), enabled.clone()]
            .into_iter()
            .find_map(|layers| {
                search
                    .crossings(group, &layers, &sources)
                    .map(|found| (layers, found))
            })
        else {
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
        if paths != *group {
            paths = snapshot.groups(&paths, &[]).into_iter().flatten().collect();
        }
        if !paths.is_disjoint(&done) {
            continue;
        }

        let mut sources = snapshot.sources(&paths)?;
        let left_out = Entries::from_iter(
            sources
                .entries
                .extract_if(.., |(layer, _), _| !layers.contains(*layer)),
        );
        let Some(mut rewritten) = merge_family(
            &mut search,
            &older,
            &paths,
            &layers,
            &sources,
            rules,
            draft.feedback(),
        ) else {
            continue;
        };
        let files = changed_entries(&sources.entries, &rewritten.entries).into_iter();
        repaired.extend(files.map(|(layer, name)| Repaired {
            file: rules.layer_file(*layer, name),
            fixes: vec![Fix::Updated],
        }));
        rewritten.entries.extend(left_out);
        done.extend(paths.clone());
        results.insert(paths, rewritten);
    }
    draft.rewrite(
        "Merging",
        &Vec::from_iter(results.keys().cloned()),
        |group, _| {
            Ok(Rewritten {
                entries: results[group].entries.clone(),
                excuses: results[group].excuses.clone(),
                ..Rewritten::default()
            })
        },
    )?;
    Ok(repaired)
}

/// Returns an error for each file that a branch which has just been merged adds, replaces or deletes as a whole,
/// where the update has added or changed the game's file. Such an entry still applies, and hides upstream's work.
fn overridden_files(search: &mut Search, snapshot: &Snapshot, lock: &Lock) -> Vec<Diagnostic> {
    let hashes = |lock: &Lock| -> HashMap<_, _> {
        let files = lock
            .baselines
            .iter()
            .flat_map(LockedBaseline::mounted_files);
        files.map(|(path, hash)| (path, hash.to_owned())).collect()
    };
    let (rules, mut errors) = (&snapshot.rules, BTreeMap::new());
    let new = LazyCell::new(|| hashes(lock));
    for Crossing { start, tip, .. } in search.latest() {
        let old = search.lock(tip).as_ref().map(hashes).unwrap_or_default();
        for (path, files) in &snapshot.layer_files {
            if new.get(path).is_none_or(|hash| old.get(path) == Some(hash)) {
                continue;
            }
            let group = Group::from([path.clone()]);
            let [start, tip] =
                [start, tip].map(|commit| search.entries(commit, &group, &rules.stack.all()));
            for file in files {
                let key = (file.layer, file.name.clone());
                let Some(brought) = tip.get(&key).filter(|entry| start.get(&key) != Some(entry))
                else {
                    continue;
                };
                let operation = || operation_of(brought.content.bytes()?);
                let is_whole = file.name == *path
                    || matches!(operation(), Some(Operation::Create | Operation::Delete));
                if is_whole && brought.content.digest() == file.entry.facts.digest {
                    let name = rules.layer_file(file.layer, &file.name);
                    let error = HIDES_UPDATE
                        .error(format!(
                            "the merged branch adds, replaces or deletes the whole file `{path}`, \
                             which hides what a game update has since added or changed in that \
                             file"
                        ))
                        .in_file(&name)
                        .help(
                            "compare the branch's version with the game's new version, and edit \
                             the tree to get what the fork should have. This error is reported \
                             until your next commit",
                        );
                    errors.insert(name, error);
                }
            }
        }
    }
    errors.into_values().collect()
}

/// Merges the work of the crossings into the updated `layers`. `sources` is the family as git left it.
fn merge_family(
    search: &mut Search,
    older: &OlderBaselines,
    group: &Group,
    layers: &LayerSet,
    sources: &Sources,
    rules: &Rules,
    feedback: &Feedback,
) -> Option<Rewritten> {
    let (updated, crossings) = search.crossings(group, layers, sources)?;
    let mut branches = Vec::new();
    for &Crossing {
        start,
        tip,
        is_ours,
    } in crossings.iter().rev()
    {
        if let Some(folder) =
            changed_layer_that_is_gone(search.repository, [start, tip], &rules.stack, group)
        {
            let warning = NEEDS_CHECK
                .warning(format!(
                    "the merged branch changed this file in `{folder}`, which is no longer a \
                     layer, so its changes cannot be merged with the game update"
                ))
                .help(
                    "undo the git merge. On the branch, run `patcher layer take` to move those \
                     changes to a layer that still exists, then merge again",
                );
            feedback.report(warning.in_file(rules.tree_file(group.first()?)));
            return None;
        }
        let Older { baseline, moves } = older.get(&search.hashes(tip))?.as_ref()?;
        let files = baseline.snapshot.sources(group).ok()?.baseline;
        let [start, tip] = [start, tip].map(|commit| Sources {
            baseline: files.clone(),
            entries: search.entries(commit, group, layers),
        });
        branches.push(OldBranch {
            start,
            tip,
            moves,
            is_ours,
        });
    }
    // Once git has committed the merge, its result is known exactly.
    let is_edited = search.stopped().is_none() && {
        let committed = search.entries(search.repository.commit("HEAD").ok()?, group, layers);
        let mut keys = committed.keys().chain(sources.entries.keys());
        keys.any(|key| !remerge::is_same_content(committed.get(key), sources.entries.get(key)))
    };
    merge_branches(sources, updated, &branches, is_edited, rules, feedback)
}

/// Merges `branches` into the entries `updated` in turn.
fn merge_branches(
    sources: &Sources,
    updated: Entries,
    branches: &[OldBranch],
    is_edited: bool,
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
    if is_edited
        || !remerge::is_unedited(
            &sources.entries,
            &updated.entries,
            branches,
            &merged.entries,
        )
    {
        let (layer, name) = changed_entries(&sources.entries, &merged.entries).pop_first()?;
        let warning = NEEDS_CHECK.warning(
            "this file's patches were edited after git merged them across a game update, so \
             `patcher repair` does not redo that merge",
        );
        let help = "put the patches back as git left them, and run `patcher repair` to redo the \
            merge. Then make your edit in the tree";
        feedback.report(warning.in_file(rules.layer_file(*layer, name)).help(help));
        return None;
    }

    Some(Rewritten {
        excuses: Excuses::carried_over_merge(&updated, &merged, rules),
        entries: merged.entries,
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
            let warning = NEEDS_CHECK.warning(
                "a branch from before a game update was merged, but the baseline that it was made \
                 for is not available",
            );
            let warning = causes
                .into_iter()
                .flat_map(|cause| cause.notes)
                .fold(warning, Diagnostic::note);
            draft.feedback().report(warning.help(
                "do the merge in a checkout whose tree was generated from that branch, and run \
                 `patcher repair` there",
            ));
            Ok(None)
        }
    }
}
