//! What an import does besides filling a layer when a whole fork moves in, with `import git --squash`.

use crate::core::diagnostic::{Code, Failure, Result, collect_all};
use crate::core::exchange::apply::CHECK_BASE;
use crate::core::excuses::{Excuses, Version, fingerprints_of};
use crate::core::family::{Family, OnMiss};
use crate::core::leftovers::anchored;
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet};
use crate::sys::git::log::Branch;
use crate::workspace::Workspace;
use crate::workspace::draft::Draft;

const OTHER_BASE: Code = Code::problem("import-other-base");

pub struct WholeFork {
    /// The name of its layer.
    pub name: String,
    /// The files of which it only changed the line ends or the BOM.
    pub restyled: Vec<TreePath>,
}

/// Lists the files `restyled` under `exact`, so that the layer keeps the change, and returns those that it
/// added. A file of a closed game is left out, because its patch would quote every line.
pub fn keep_line_ends(draft: &mut Draft, restyled: &[TreePath]) -> Result<Vec<TreePath>> {
    let fork = draft.snapshot()?;
    let is_wanted = |path: &&TreePath| {
        fork.rules.is_public(path)
            && !fork.rules.text.exact.covers(path)
            && !fork.settings.ignore.covers(path)
    };
    let added: Vec<TreePath> = restyled.iter().filter(is_wanted).cloned().collect();
    if !added.is_empty() {
        let edited = fork.settings.document.edited(|document| {
            let text = document.entry("text").or_insert(toml_edit::table());
            if let Some(exact) = text["exact"]
                .or_insert(toml_edit::value(toml_edit::Array::new()))
                .as_array_mut()
            {
                exact.extend(added.iter().map(|path| anchored(path.as_str())));
            }
        })?;
        draft.put_document(".", SETTINGS_FILE, Some(edited))?;
    }
    Ok(added)
}

/// Adds to the lock the unmarked changes and trailing white space that `layer` has, so that only new ones are
/// reported, and returns them. That takes the marker level `new`, which is set unless the settings name a level.
pub fn excuse_inherited_faults(draft: &mut Draft, layer: LayerId) -> Result<Excuses> {
    let settings = draft.setup()?.settings;
    // A new lock would accept a changed baseline too.
    draft.snapshot()?.check_lock()?;
    if settings.markers.is_some() {
        let edited = settings.document.edited(|document| {
            if let Some(markers) = document["markers"].as_table_like_mut() {
                markers.entry("level").or_insert(toml_edit::value("new"));
            }
        })?;
        draft.put_document(".", SETTINGS_FILE, Some(edited))?;
    }
    let snapshot = draft.snapshot()?;
    let rules = &snapshot.rules;
    let (mut added, mut all) = (Excuses::default(), rules.excuses.clone());
    // A fork that requires a marker on every change gets no new excuses.
    if rules.markers.is_none() || rules.excuses_markers() {
        let of_families = snapshot.each_family(&snapshot.patched_groups(), |group| {
            let sources = snapshot.sources(group)?;
            let family = Family::weave(&sources, &rules.stack.through(layer), rules, OnMiss::Skip);
            let unmarked = family
                .all_violations(&rules.stack.through(layer), rules)
                .into_iter();
            let version = Version {
                family: &family,
                sources: &sources,
                layers: &LayerSet::from_iter([layer]),
                rules,
            };
            Ok(Excuses {
                unmarked: fingerprints_of(
                    unmarked
                        .filter(|found| found.layer == layer)
                        .map(|found| found.finding),
                ),
                whitespace: fingerprints_of(version.whitespace()),
            })
        });
        collect_all(of_families)?
            .into_iter()
            .for_each(|of_family| added.extend(of_family));
    }
    for (old, new) in [
        (&mut all.unmarked, &added.unmarked),
        (&mut all.whitespace, &added.whitespace),
    ] {
        for (path, fingerprints) in new {
            old.entry(path.clone())
                .or_default()
                .extend_from_slice(fingerprints);
        }
    }
    draft.put_lock(&snapshot.new_lock().with_excuses(all))?;
    Ok(added)
}

/// Adds to the `failure` of an import from `branch` its likely cause, if there is one: the baseline is
/// another commit of upstream than the branch stands on.
pub fn with_likely_cause(mut failure: Failure, workspace: &Workspace, branch: &Branch) -> Failure {
    let cause = || {
        let setup = workspace.setup().ok()?;
        let [baseline] = &setup.settings.baselines[..] else {
            return None;
        };
        let (ours, theirs) = (
            setup.known_commit(&baseline.source)?,
            branch.upstream_of(branch.tip())?.to_string(),
        );
        let error = OTHER_BASE.error(format!(
            "the branch is based on commit {theirs:.10}, but the baseline is commit {ours:.10}"
        ));
        let help = format!(
            "if this branch is the fork that you are moving in, set `rev = \"{theirs}\"` in \
             `patcher.toml`, run `patcher rebase`, and import again"
        );
        (ours != theirs
            && setup
                .settings
                .layers
                .iter()
                .all(|layer| !setup.holds_files(layer)))
        .then(|| error.help(help))
    };
    if failure.is_the_forks()
        && failure
            .0
            .iter()
            .any(|error| error.help.as_deref() == Some(CHECK_BASE))
    {
        failure.0.extend(cause());
    }
    failure
}
