//! `extract-patches`: puts the tree's edits into the layers.

mod partial;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use self::partial::PartialExtract;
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
use crate::workspace::routing::{Extracted, RoutingOptions, find_origins};
use crate::workspace::source_files::LeftOut;
use crate::workspace::working_copy::{
    Loaded, Purpose, Reconciled, STATE_LOST, WorkingCopy, clashes,
};
use crate::workspace::{Intent, TreePlan, Workspace};

const MASS_DELETION: Code = Code::problem("mass-deletion");

/// Extracts the edits at the files, folders or lines that the arguments `texts` name, relative to
/// `folder`. Without arguments it extracts all edits.
///
/// With `check` it writes nothing, and reports an error if there is anything to write.
pub fn extract(
    workspace: &Workspace,
    options: &RoutingOptions,
    (folder, texts): (&Path, &[String]),
    check: bool,
) -> Result<Extracted> {
    let mut partial = PartialExtract::default();
    let mut left_out = LeftOut::default();
    let named = match texts {
        [] => Vec::new(),
        _ => workspace.setup()?.named_paths(folder, texts),
    };
    let outcome = workspace.transact(
        Intent {
            is_dry_run: check,
            ..Intent::default()
        },
        |draft| {
            // Options that name layers or files must be checked even if there is nothing to
            // extract.
            let has_options = !texts.is_empty()
                || options.layer.is_some()
                || options.default_layer.is_some()
                || options.add_markers.is_some();
            let working = match draft.load_unless_up_to_date(Purpose::Extract { named: &named })? {
                Loaded::UpToDate { .. } if has_options => draft.working()?,
                Loaded::UpToDate { .. } => return Ok(Default::default()),
                Loaded::WorkingCopy(working) => working,
            };
            left_out.clone_from(&working.left_out);
            let places = if texts.is_empty() {
                Vec::new()
            } else {
                working.places(&draft.setup()?, folder, texts, "extract from")?
            };
            Ok((
                working.snapshot.rules.stack.clone(),
                route_edits(draft, &working, options, &places, &mut partial)?,
            ))
        },
    );
    let ((stack, mut routed), mut committed) =
        outcome.map_err(|failure| failure.map(|error| partial.renumbered(error)))?;
    for change in &mut routed {
        partial.renumber(change);
    }
    committed.tree.kept = partial.kept();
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
                .help("run `patcher extract-patches` without `--check` to make these changes"),
        );
    }
    Ok(Extracted {
        stack,
        routed,
        committed,
    })
}

/// Routes the edits at `places`, or all edits, into the layers of `draft`, and returns where each
/// went.
///
/// `partial` is an out-parameter because the caller also needs it after a failure, to correct the
/// line numbers of the errors.
fn route_edits(
    draft: &mut Draft,
    working: &WorkingCopy,
    options: &RoutingOptions,
    places: &[Place],
    partial: &mut PartialExtract,
) -> Result<Vec<Routed>> {
    let snapshot = &working.snapshot;
    let feedback = draft.feedback();
    let choices = Choices {
        warns_of_respacing: true,
        ..options.choices(snapshot)?
    };
    working.require_tree("extract from")?;
    let is_clean = match &working.state {
        Some(state) if working.is_current => state.is_clean,
        _ => working
            .regenerate(feedback)
            .and_then(|now| now.require_applied().map(|()| now.is_clean()))?,
    };
    let current = working.current(feedback)?;
    let mut outcomes = working.reconcile(working.generated(feedback)?, current, working.blobs())?;
    warn_of_restyled_scripts(draft, working, &outcomes, places)?;
    let is_partial = !places.is_empty();
    if is_partial {
        *partial = PartialExtract::new(working, current, &mut outcomes, places)?;
    }
    Failure::unless_empty(clashes(&outcomes))?;
    if outcomes.is_empty() && working.is_current && is_clean {
        return Ok(Vec::new());
    }

    let mut edits = working.wanted(&outcomes);
    partial.restrict(&mut edits);
    draft.expect_writes(edits.len());
    let origins = find_origins(working.blobs(), current, &edits)?;
    if !options.force {
        refuse_mass_deletion(snapshot, current, &edits, &origins)?;
    }
    let rewrite = options.rewrite(&snapshot.rules, &choices, working.on_miss());
    // If the layers gave diagnostics, families without edits may have hunks to renumber or faults
    // to report.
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
        feedback.sift(check_without_state(
            &routed,
            snapshot,
            &draft.setup()?.tree_folder(),
            options.force,
        ))?;
    }

    // The tree is updated in the same transaction, so that the new state describes both it and the
    // layers.
    let behind = outcomes
        .into_iter()
        .filter(|(_, outcome)| !matches!(outcome, Reconciled::Keep))
        .map(|(path, _)| path);
    let withheld = is_partial
        .then(|| partial.withheld(draft, &mut amended, rewrite.allowed()))
        .transpose()?;
    draft.plan_tree(TreePlan::Absorb {
        outdated: behind.chain(amended).collect(),
        withheld,
    });
    Ok(routed)
}

/// Warns about scripts in which the user changed only the line ends or the BOM. That is not an
/// edit, so converting a CRLF `run.sh` to LF would otherwise be dropped without a word.
fn warn_of_restyled_scripts(
    draft: &mut Draft,
    working: &WorkingCopy,
    outcomes: &BTreeMap<TreePath, Reconciled>,
    places: &[Place],
) -> Result<()> {
    let current = working.current(draft.feedback())?;
    for path in working.differing_paths(current) {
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
            && let Some(generated) = current
                .get(path)
                .and_then(|record| working.blobs().file(record))
            && let Some(warning) =
                script_unmended(&generated, &entry.read()?, path, &working.snapshot.rules)
        {
            draft.report(warning);
        }
    }
    Ok(())
}

/// Fails if the tree looks emptied by accident, as by a clean-up or a failed copy.
///
/// That is when at least two files were deleted, and more than ten times as many as remain. In
/// addition, either a layer would lose work, or nothing remains of at least ten files.
///
/// ```text
/// 95 of 100 deleted, one of them patched    refused
/// 95 of 100 deleted, none of them patched   accepted
/// all 100 deleted                           refused
/// 50 of 100 deleted                         accepted
/// ```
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
        .error(format!(
            "{} of the tree's {} are missing, which looks like an accident",
            deleted.len(),
            count(current.len(), "file")
        ))
        .in_file(&snapshot.rules.tree)
        .help(
            "run `patcher bootstrap --force` to get the files back. If you meant to delete them, \
             run this command again with `--force`",
        );
    if !patched.is_empty() {
        error = error.note(format!(
            "extracting would remove the layers' changes to {}",
            list_some(patched)
        ));
    }
    Err(error.into())
}

/// Returns the diagnostics for an extract without a state, which cannot tell an edit from an old
/// tree.
///
/// After a pull, for example, the tree lacks a teammate's change, and extracting would remove it
/// from the layer. So, unless `force` is set, it is an error to undo a layer's work, or to extract
/// from a file that nobody has written since it was generated.
fn check_without_state(
    routed: &[Routed],
    snapshot: &Snapshot,
    tree: &Path,
    force: bool,
) -> Vec<Diagnostic> {
    let is_stale = |routed: &&Routed| {
        let changes_content = matches!(routed.action, Action::Lines { .. } | Action::Replaced);
        changes_content
            && !routed.undoes
            && !force
            && read::is_untouched(&tree.join(routed.path.as_str()))
    };
    let old: BTreeSet<_> = routed
        .iter()
        .filter(is_stale)
        .map(|routed| (&routed.path, None))
        .collect();
    let undone: BTreeSet<_> = routed
        .iter()
        .filter(|routed| routed.undoes && !force)
        .map(|routed| (&routed.path, Some(routed.layer)))
        .collect();
    let errors = undone.into_iter().chain(old).map(|(path, layer)| {
        let message = match layer {
            Some(layer) => format!(
                "extracting would undo changes that layer `{}` makes to `{path}`",
                snapshot.rules.stack[layer].name
            ),
            None => format!(
                "`{path}` differs from what the patches generate, but nobody has edited it since \
                 it was generated"
            ),
        };
        STATE_LOST
            .error(message)
            .in_file(snapshot.rules.tree_file(path))
            .note(
                "patcher does not know which patches this tree was generated from, so the tree \
                 may just be older than the patches",
            )
            .help(
                "run `patcher diff` to see the differences. If they are your edits, run this \
                 command again with `--force`. If not, run `patcher bootstrap --force`, which \
                 backs up the tree's version and replaces it",
            )
    });
    let warning = STATE_LOST.warning(
        "patcher does not know which patches this tree was generated from, so every difference \
         from the current patches counts as your edit",
    );
    errors
        .chain((!routed.is_empty()).then_some(warning))
        .collect()
}
