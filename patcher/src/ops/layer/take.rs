//! `layer take`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::bytes::Regex;

use crate::core::diagnostic::{Code, Diagnostic, Result, USAGE};
use crate::core::path::TreePath;
use crate::core::place::Place;
use crate::core::rules::Rules;
use crate::core::take::Take;
use crate::workspace::draft::Taken;
use crate::workspace::routing::{Extracted, shown_layer};
use crate::workspace::working_copy::WorkingCopy;
use crate::workspace::{Intent, TreePlan, Workspace};

const NOTHING: Code = Code::problem("nothing-to-take");

/// `texts` are places as the user wrote them in `folder`; without any, the place is the whole tree. With a
/// `pattern`, only the changes with a matching line move. Each change is given with the layer that it left.
pub fn take(
    workspace: &Workspace,
    folder: &Path,
    texts: &[String],
    pattern: Option<&Regex>,
    into: &str,
    from: Option<&str>,
) -> Result<Extracted> {
    if from == Some(into) {
        return Err(USAGE
            .error("`--from` and `--into` specify the same layer")
            .help(
                "pass `--from` the layer that has the changes now, and `--into` the layer that \
                 should get them",
            )
            .into());
    }
    let intent = Intent {
        explain_violations: Some(parted_from_marker),
        ..Intent::default()
    };
    let ((stack, routed), committed) = workspace.transact(intent, |draft| {
        let (setup, working) = (draft.setup()?, draft.working()?);
        let (snapshot, mut places) = (
            &working.snapshot,
            working.places(&setup, folder, texts, "take changes from")?,
        );
        if places.is_empty() {
            places.push(Place {
                path: None,
                lines: None,
            });
        }
        let take = Take {
            rules: &snapshot.rules,
            shown: &snapshot.shown,
            places: &places,
            texts: &numbered_texts(&working, &places)?,
            pattern,
            into: shown_layer(snapshot, into)?,
            from: from.map(|name| shown_layer(snapshot, name)).transpose()?,
        };
        let is_named = |path: &TreePath| places.iter().any(|place| place.holds(path));
        let mut groups = snapshot.patched_groups();
        groups.retain(|group| group.iter().any(is_named));
        let Taken { routed, amended } =
            draft.rewrite("Moving", &groups, |_, sources| take.family(sources))?;
        if routed.is_empty() {
            let whose = from.map_or(format!("no layer other than `{into}` has a"), |name| {
                format!("layer `{name}` has no")
            });
            let help = format!(
                "run `patcher blame FILE` to see which layer wrote each line. If the change is an \
                 edit that you have not extracted yet, run \
                 `patcher extract-patches FILE:LINES --layer {into}` instead"
            );
            let place = if texts.is_empty() {
                String::new()
            } else {
                format!(" at {}", texts.join(", "))
            };
            let matching = pattern
                .map(|pattern| format!(" with a line that matches `{pattern}`"))
                .unwrap_or_default();
            return Err(NOTHING
                .error(format!("{whose} change{place}{matching}"))
                .help(help)
                .into());
        }
        if !amended.is_empty() {
            draft.plan_tree(TreePlan::Update {
                force: false,
                conflicts: false,
            });
        }
        Ok((snapshot.rules.stack.clone(), routed))
    })?;
    Ok(Extracted {
        stack,
        routed,
        committed,
    })
}

/// The text in the tree of each file whose lines are named.
fn numbered_texts(working: &WorkingCopy, places: &[Place]) -> Result<BTreeMap<TreePath, Vec<u8>>> {
    let paths: BTreeSet<_> = places
        .iter()
        .filter(|place| place.lines.is_some())
        .flat_map(|place| &place.path)
        .collect();
    let texts = working.entries_at(paths).into_iter().map(|(path, entry)| {
        let text = entry.read()?.text(working.snapshot.rules.text.rule(&path));
        Ok((path, text.unwrap_or_default().body))
    });
    texts.collect()
}

fn parted_from_marker(violations: Vec<Diagnostic>, _: &Rules) -> Vec<Diagnostic> {
    let help = "move a change together with its marker, and a marked block as a whole, from its \
        `start` to its `end`. To split them up, first give each part a marker of its own";
    violations
        .into_iter()
        .map(|violation| {
            violation
                .note("this problem would appear after the move")
                .help(help)
        })
        .collect()
}
