//! Makes the layers match the tree.

mod partial;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use self::partial::Parting;
use crate::core::audit::OUT_OF_DATE;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, count, list_some};
use crate::core::path::TreePath;
use crate::core::place::Place;
use crate::core::rewrite::{may_be_script, script_unmended};
use crate::core::route::Action;
use crate::core::route::{Choices, Edits, Routed};
use crate::snapshot::Snapshot;
use crate::snapshot::origins::TreeEdits;
use crate::sys::read;
use crate::sys::scan::Entry;
use crate::sys::state::Records;
use crate::workspace::draft::{Draft, Taken};
use crate::workspace::glance::{Look, Need};
use crate::workspace::routing::{Extracted, RoutingOptions, find_origins};
use crate::workspace::source_files::LeftOut;
use crate::workspace::working_copy::{Reconciled, STATE_LOST, WorkingCopy, clashes};
use crate::workspace::{Intent, TreePlan, Workspace};

const MASS_DELETION: Code = Code::problem("mass-deletion");

/// With `check` it writes nothing, and reports an error if there is anything to write.
/// `texts` are places as the user wrote them in `folder`; without any, it takes all edits.
pub fn extract(
    workspace: &Workspace,
    options: &RoutingOptions,
    (folder, texts): (&Path, &[String]),
    check: bool,
) -> Result<Extracted> {
    let (mut parting, mut left_out) = (Parting::default(), LeftOut::default());
    let named = match texts {
        [] => Vec::new(),
        _ => workspace.setup()?.named_paths(folder, texts),
    };
    let outcome = workspace.transact(
        Intent {
            is_dry_run: check,
            named,
            ..Intent::default()
        },
        |draft| {
            // Options name layers and places, which only a loaded fork can check.
            let has_options = !texts.is_empty()
                || options.layer.is_some()
                || options.default_layer.is_some()
                || options.add_markers.is_some();
            let working = match draft.look(Need::EditedFiles)? {
                Look::AtRest(_) if has_options => draft.working()?,
                Look::AtRest(_) => return Ok(Default::default()),
                Look::Busy(working) => working,
            };
            left_out.clone_from(&working.left_out);
            let places = if texts.is_empty() {
                Vec::new()
            } else {
                working.places(&draft.setup()?, folder, texts, "extract from")?
            };
            Ok((
                working.snapshot.rules.stack.clone(),
                take_edits(draft, &working, options, &places, &mut parting)?,
            ))
        },
    );
    let ((stack, mut routed), mut committed) =
        outcome.map_err(|failure| failure.map(|error| parting.renumbered(error)))?;
    routed
        .iter_mut()
        .for_each(|change| parting.renumber(change));
    committed.tree.kept = parting.kept();
    committed.tree.left_out = left_out;
    let changed: Vec<_> = committed.written.iter().chain(&committed.removed).collect();
    if check && !changed.is_empty() {
        let error = OUT_OF_DATE.error(format!(
            "extracting would change {}",
            count(changed.len(), "file")
        ));
        workspace.feedback.report(
            error
                .note(list_some(changed))
                .help("run `patcher extract-patches`"),
        );
    }
    Ok(Extracted {
        stack,
        routed,
        committed,
    })
}

fn take_edits(
    draft: &mut Draft,
    working: &WorkingCopy,
    options: &RoutingOptions,
    places: &[Place],
    parting: &mut Parting,
) -> Result<Vec<Routed>> {
    let (snapshot, feedback) = (&working.snapshot, draft.feedback());
    let choices = Choices {
        warns_of_respacing: true,
        ..options.choices(snapshot)?
    };
    working.require_tree("extract from")?;
    let is_clean = match working.state.as_ref().filter(|_| working.is_current) {
        Some(state) => state.is_clean,
        None => working
            .regenerate(feedback)
            .and_then(|now| now.require_whole().map(|()| now.is_clean()))?,
    };
    let current = working.current(feedback)?;
    let mut outcomes = working.reconcile(working.generated(feedback)?, current, working.blobs())?;
    warn_of_mended_scripts(draft, working, &outcomes, places)?;
    let is_partial = !places.is_empty();
    if is_partial {
        *parting = Parting::new(working, current, &mut outcomes, places)?;
    }
    Failure::unless_empty(clashes(&outcomes))?;
    if outcomes.is_empty() && working.is_current && is_clean {
        return Ok(Vec::new());
    }

    let mut edits = working.wanted(&outcomes);
    parting.narrow(&mut edits);
    draft.expect_writes(edits.len());
    let origins = find_origins(working.blobs(), current, &edits)?;
    if !options.force {
        refuse_mass_deletion(snapshot, current, &edits, &origins)?;
    }
    let rewrite = options.rewrite(&snapshot.rules, &choices, working.on_miss());
    // Unless it is clean, families without edits have something to renumber or report.
    let Taken {
        routed,
        mut amended,
    } = draft.route(
        &edits,
        &origins,
        !is_clean && !is_partial,
        |_, sources, edits| rewrite.family(sources, edits),
    )?;
    if working.state.is_none() {
        feedback.sift(doubts_without_state(
            &routed,
            snapshot,
            &draft.setup()?.tree_folder(),
            options.force,
        ))?;
    }

    // The tree catches up with the layers in the same step, so that one state describes both.
    let behind = outcomes
        .into_iter()
        .filter(|(_, outcome)| !matches!(outcome, Reconciled::Keep))
        .map(|(path, _)| path);
    let withheld = is_partial
        .then(|| parting.withheld(draft, &mut amended, rewrite.allowed()))
        .transpose()?;
    draft.plan_tree(TreePlan::Absorb {
        outdated: behind.chain(amended).collect(),
        withheld,
    });
    Ok(routed)
}

/// For the scripts in which nothing but the line ends or the BOM changed, so that they have no edit among `outcomes`.
fn warn_of_mended_scripts(
    draft: &mut Draft,
    working: &WorkingCopy,
    outcomes: &BTreeMap<TreePath, Reconciled>,
    places: &[Place],
) -> Result<()> {
    let current = working.current(draft.feedback())?;
    for path in working.unlike(current) {
        let is_named = places.is_empty() || places.iter().any(|place| place.holds(path));
        let is_unedited = matches!(outcomes.get(path), None | Some(Reconciled::Update));
        let is_as_generated = |entry: &&Entry| {
            let generated = working
                .state
                .as_ref()
                .and_then(|state| state.files.get(path));
            generated.is_some_and(|record| record.digest == entry.facts.digest)
        };
        if is_named
            && is_unedited
            && may_be_script(path)
            && let Some(entry) = working
                .tree
                .get(path)
                .filter(|entry| !is_as_generated(entry))
            && let Some(made) = current
                .get(path)
                .and_then(|record| working.blobs().file(record))
            && let Some(warning) =
                script_unmended(&made, &entry.read()?, path, &working.snapshot.rules)
        {
            draft.report(warning);
        }
    }
    Ok(())
}

/// A tree that a clean-up or a failed copy all but emptied looks like the deletion of everything.
fn refuse_mass_deletion(
    snapshot: &Snapshot,
    current: &Records,
    edits: &TreeEdits,
    origins: &Edits,
) -> Result<()> {
    const MANY: usize = 10;
    let moved: BTreeSet<&TreePath> = origins.moved_from.values().collect();
    let deleted: Vec<_> = edits
        .iter()
        .filter(|(path, edit)| edit.is_none() && !moved.contains(path))
        .map(|(path, _)| path)
        .collect();
    let patched: Vec<_> = deleted
        .iter()
        .filter(|path| snapshot.layer_files.contains_key(**path))
        .collect();
    let left = current.len().saturating_sub(deleted.len());
    let is_all_but_emptied = deleted.len() > (MANY * left).max(1);
    if !is_all_but_emptied || patched.is_empty() && (left > 0 || deleted.len() < MANY) {
        return Ok(());
    }
    let mut error = MASS_DELETION
        .error(format!("the tree lacks {} of its {}", deleted.len(), count(current.len(), "file")))
        .in_file(&snapshot.rules.tree)
        .help("run `patcher bootstrap --force` to get them back, or pass `--force` here if you mean to delete them");
    if !patched.is_empty() {
        error = error.note(format!(
            "extracting would drop the layers' work on {}",
            list_some(patched)
        ));
    }
    Err(error.into())
}

/// Without the record of the last bootstrap, a teammate's change that the tree lacks looks like our undoing it.
fn doubts_without_state(
    routed: &[Routed],
    snapshot: &Snapshot,
    tree: &Path,
    force: bool,
) -> Vec<Diagnostic> {
    let is_old = |routed: &&Routed| {
        let changes_content = matches!(routed.action, Action::Lines { .. } | Action::Replaced);
        changes_content
            && !routed.undoes
            && !force
            && read::is_untouched(&tree.join(routed.path.as_str()))
    };
    let old: BTreeSet<_> = routed
        .iter()
        .filter(is_old)
        .map(|routed| (&routed.path, None))
        .collect();
    let undone: BTreeSet<_> = routed
        .iter()
        .filter(|routed| routed.undoes && !force)
        .map(|routed| (&routed.path, Some(routed.layer)))
        .collect();
    let errors = undone.into_iter().chain(old).map(|(path, layer)| {
        let message = match layer {
            Some(layer) => format!("extracting would undo work of layer `{}` in `{path}`", snapshot.rules.stack[layer].name),
            None => format!("`{path}` differs from the patches, but nobody has edited it since it was generated"),
        };
        STATE_LOST.error(message)
            .in_file(snapshot.rules.tree_file(path))
            .note("there is no record of how the tree was made, so it may just be older than the patches")
            .help("look at `patcher diff`; then pass `--force`, or run `patcher bootstrap --force` to set the tree's version aside")
    });
    let warning = STATE_LOST.warning(
        "there is no record of how the tree was made, so every difference from the patches counts as your edit",
    );
    errors
        .chain((!routed.is_empty()).then_some(warning))
        .collect()
}
