//! Moves the fork to a new baseline.
//!
//! `former` and `target` find the two baselines, `carry` merges each family, `conflict` draws what
//! did not merge, `resolve` takes the resolutions in, and `session` commits.

mod abort;
mod carry;
mod conflict;
mod former;
mod moves;
mod park;
mod plan;
mod record;
mod resolve;
mod session;
mod target;

use std::collections::BTreeMap;
use std::path::Path;

pub use self::abort::abort;
pub use self::conflict::Summary;
use self::former::Former;
pub use self::park::{FOLDER as PARKED_FOLDER, parked};
use self::record::Record;
use self::session::{Route, Session};
use self::target::Target;
use crate::diagnostic::{Code, Diagnostic, Failure, Result, USAGE, count, list_some};
use crate::disk::drafts::Drafts;
use crate::disk::scan::{Entry, Listing};
use crate::disk::sealed::Sealed;
use crate::disk::state::{Selection, State};
use crate::fork::Fork;
use crate::fork::extract::Options;
use crate::fork::generate::Library;

use crate::fork::lockfile::{self, BASELINE_CHANGED, Lock};
use crate::fork::tree::{EditKind, Survey};
use crate::model::family::OnMiss;
use crate::model::path::TreePath;
use crate::model::rules::Rules;

const UNDER_WAY: Code = Code::problem("rebase-under-way");
const NOT_READY: Code = Code::problem("rebase-not-ready");
const STALE: Code = Code::problem("rebase-stale");

#[derive(Debug, Default)]
pub struct Rebased {
    /// Otherwise it waits for `--continue`.
    pub is_finished: bool,
    pub conflicts: Vec<TreePath>,
    /// The patched files that upstream moved: the new path by the old.
    pub moved: BTreeMap<TreePath, TreePath>,
    /// Files of the layers, by their paths from the fork's folder.
    pub written: Vec<String>,
    pub removed: Vec<String>,
    pub parked: Vec<String>,
    /// Where edits that parking set back were saved.
    pub saved: Option<String>,
}

/// How far a rebase that stopped has got.
pub struct Progress {
    /// Each with whether it is resolved.
    pub conflicts: Vec<(Summary, bool)>,
    /// Since the rebase wrote the tree.
    pub edits: Vec<(TreePath, EditKind)>,
}

fn is_under_way(fork: &Fork) -> bool {
    Record::path(fork).exists()
}

pub fn refuse_if_under_way(fork: &Fork) -> Result<()> {
    if !is_under_way(fork) {
        return Ok(());
    }
    let help = "`patcher status` lists what is left; end it with `patcher rebase --continue`, `--park` or `--abort`";
    Err(UNDER_WAY.error("a rebase is under way").help(help).into())
}

fn require_under_way(fork: &Fork) -> Result<()> {
    if is_under_way(fork) {
        return Ok(());
    }
    Err(USAGE.error("no rebase is under way").help("start one with `patcher rebase --onto SOURCE`").into())
}

fn load_record(fork: &Fork) -> Result<Record> {
    require_under_way(fork)?;
    Record::load(&Record::path(fork)).ok_or_else(|| {
        let error = STALE.error("the record of the rebase is damaged, or another release of patcher wrote it");
        error.help("go on with that release, or run `patcher rebase --abort`").into()
    })
}

/// `onto` is as the user gave it in the folder `from`. Gives `None` when there is nothing to move to.
pub fn start(fork: &Fork, onto: Option<&str>, name: Option<&str>, from: &Path) -> Result<Option<Rebased>> {
    refuse_if_under_way(fork)?;
    let chosen = (onto.is_some() || name.is_some()).then(|| target::choose(fork, name)).transpose()?;
    refuse_if_parked(fork)?;
    record::clear(fork)?;
    let mut route = route(fork)?;
    if !has_work(&route, chosen)? && onto.is_none() {
        return record::clear(fork).map(|()| None);
    }
    let before = unedited_state(&mut route)?;
    if let Some((index, onto)) = chosen.zip(onto) {
        let baseline = &fork.settings.baselines[index];
        route.target = Some(Target::open(fork, baseline, onto, from, &mut route.baselines[index])?);
    }
    Session::plan(route)?.start(before).map(Some)
}

/// Finishes the rebase with what the tree holds. With `parks`, unresolved conflicts become tracked files.
pub fn resume(fork: &Fork, options: &Options, parks: bool) -> Result<Rebased> {
    let record = load_record(fork)?;
    let mut route = route(fork)?;
    if let Some(target) = &record.target {
        target.apply(fork, &mut route.baselines[target::choose(fork, Some(&target.name))?])?;
    }
    Session::plan(Route { target: record.target, ..route })?.resume(options, parks)
}

/// `None` when no rebase is under way.
pub fn progress(fork: &Fork) -> Result<Option<Progress>> {
    if !is_under_way(fork) {
        return Ok(None);
    }
    let (record, survey) = (load_record(fork)?, fork.survey(None)?);
    let open = unresolved(&record.conflicts, &survey.tree, &survey.inputs.rules)?;
    let written = fork.state().unwrap_or_default().files;
    Ok(Some(Progress {
        conflicts: record.conflicts.iter().map(|found| (found.clone(), !open.contains_key(&found.path))).collect(),
        edits: survey.edits(&written)?,
    }))
}

/// One error for each file that is still in conflict.
fn unresolved(conflicts: &[Summary], tree: &Listing, rules: &Rules) -> Result<BTreeMap<TreePath, Diagnostic>> {
    let mut open = BTreeMap::new();
    for conflict in conflicts {
        let file = tree.get(&conflict.path).map(Entry::read).transpose()?;
        let has_companion = conflict.companion.as_ref().is_some_and(|companion| tree.contains_key(companion));
        open.extend(conflict.error(file.as_ref(), has_companion, rules).map(|error| (conflict.path.clone(), error)));
    }
    Ok(open)
}

fn refuse_if_parked(fork: &Fork) -> Result<()> {
    let parked = parked(fork)?;
    if parked.is_empty() {
        return Ok(());
    }
    let error = NOT_READY.error("conflicts of the last rebase are still parked").note(list_some(parked));
    Err(error.help("finish each as its `.conflict` file says, and remove it").into())
}

/// From the lock's baselines to those that the settings name.
fn route<'a>(fork: &'a Fork<'a>) -> Result<Route<'a>> {
    let survey = fork.survey(None)?;
    let inputs = &survey.inputs;
    // Every layer has to move, so each must be able to show its conflicts.
    let selection = Selection { upto: None, ..survey.selection.clone() };
    let old_lock = inputs.lock.as_deref().map_or_else(|| Ok(fork.lock_for(inputs)), Lock::parse)?;
    let listing =
        |paths: &Vec<TreePath>| paths.iter().map(|path| (path.clone(), inputs.baseline[path].clone())).collect();
    let baselines = inputs.baseline_paths.iter().map(listing).collect();
    let drafts = Drafts::new(&fork.store)?;
    let former = Former::find(fork, &survey, &old_lock, &selection, &drafts)?;
    Ok(Route { fork, survey, selection, old_lock, former, target: None, baselines, drafts })
}

/// Whether the settings name other baselines than the lock. Fails if one of those is not the `chosen` one.
fn has_work(route: &Route, chosen: Option<usize>) -> Result<bool> {
    let (locked, named) = (&route.old_lock.baselines, route.fork.lock_for(&route.survey.inputs).baselines);
    let is_other =
        |&(index, baseline): &(usize, _)| chosen.is_some_and(|chosen| chosen != index) && !locked.contains(baseline);
    let strays = named.iter().enumerate().filter(is_other).map(|(_, baseline)| {
        BASELINE_CHANGED
            .error(format!("baseline `{}` has changed too", baseline.name))
            .in_file(lockfile::FILE)
            .help("restore it, or run `patcher rebase` with no other argument to move every baseline that changed")
    });
    Failure::unless_empty(strays.collect()).map(|()| *locked != named)
}

/// What the tree was generated from. Fails if it has been edited since.
fn unedited_state(route: &mut Route) -> Result<State> {
    let Route { fork, survey, former, .. } = route;
    let mut state = fork.state().unwrap_or_else(|| State { tree: fork.settings.tree.to_string(), ..State::default() });
    match &survey.state {
        Some(surveyed) => state.files.clone_from(&surveyed.files),
        None if survey.tree.is_empty() => (state.files, state.fingerprint) = Default::default(),
        None => {
            state.files = fork.generate(Library { inputs: &former.inputs, pack: &survey.pack }, OnMiss::Skip)?.files;
            survey.assume_modes(&state.files);
        }
    }
    let edited = Survey::edited(survey, &state.files)?;
    if edited.is_empty() {
        return Ok(state);
    }
    let error = NOT_READY
        .error(format!("the tree has unextracted edits in {}", count(edited.len(), "file")))
        .note(list_some(edited))
        .help("on the old baseline, run `patcher extract-patches`, or `patcher bootstrap --force` to set them aside");
    Err(error.into())
}
