//! `resolve`: settles conflicts of a stopped rebase or of a git merge by taking one side.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, collect_all};
use crate::core::diff;
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::place::{self, Place};
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::rebase::sides::{self, Side};
use crate::core::rules::Rules;
use crate::snapshot::setup::Setup;
use crate::sys::scan::Entry;
use crate::workspace::rebase_record::{self, RebaseRecord, STALE, START_AGAIN};
use crate::workspace::{Guard, Intent, TreePlan, TreeWrite, Workspace};

const NOTHING: Code = Code::problem("nothing-to-resolve");

pub struct Resolved {
    /// The files that were written or removed.
    pub files: Vec<TreePath>,
    /// Those of `files` that were removed, because the chosen side has no such file.
    pub deleted: Vec<TreePath>,
    /// The files that still have a conflict.
    pub open: Vec<TreePath>,
    pub is_in_rebase: bool,
}

/// `texts` are places as the user wrote them in `folder`.
pub fn resolve(
    workspace: &Workspace,
    folder: &Path,
    texts: &[String],
    side: Side,
) -> Result<Resolved> {
    if rebase_record::is_under_way(&workspace.store) {
        in_a_rebase(workspace, folder, texts, side)
    } else {
        after_a_merge(workspace, folder, texts, side)
    }
}

/// Resolves the conflicts that `bootstrap --conflicts` drew for a git merge. The result is an edit to extract.
fn after_a_merge(
    workspace: &Workspace,
    folder: &Path,
    texts: &[String],
    side: Side,
) -> Result<Resolved> {
    let (resolved, _) = workspace.transact(Intent::default(), |draft| {
        let (setup, working) = (draft.setup()?, draft.working()?);
        let places = collect_all(texts.iter().map(|text| setup.place(folder, text)))?;
        let rules = &working.snapshot.rules;

        let (mut writes, mut open) = (BTreeMap::new(), Vec::new());
        for (path, mut file) in working.files_in_conflict()? {
            let ranges = place::lines_named(&places, &path);
            let (resolved, taken) = sides::with_side(
                &path,
                &file,
                side,
                None,
                |lines| is_named(ranges.as_deref(), lines),
                rules,
            )?;
            if taken > 0 {
                file = resolved;
                writes.insert(
                    path.clone(),
                    TreeWrite::Edited(Some(Entry::of_tree(file.clone()))),
                );
            }
            open.extend(working.has_conflict(&path, &file).then_some(path));
        }
        let files = Vec::from_iter(writes.keys().cloned());
        require_each_used(&places, texts, &files)?;
        draft.plan_tree(TreePlan::Set {
            writes,
            state: None,
        });
        Ok(Resolved {
            files,
            deleted: Vec::new(),
            open,
            is_in_rebase: false,
        })
    })?;
    Ok(resolved)
}

fn in_a_rebase(
    workspace: &Workspace,
    folder: &Path,
    texts: &[String],
    side: Side,
) -> Result<Resolved> {
    let record = RebaseRecord::read(&workspace.store)?;
    if record.merge.is_none() {
        let error = STALE.error(
            "this rebase was started by an earlier release of patcher, which did not save the two \
             sides of each conflict",
        );
        return Err(error
            .help(format!(
                "resolve the conflicts in your editor. Alternatively, {START_AGAIN}"
            ))
            .into());
    }

    // This only edits the tree of a stopped rebase, whose baseline may already differ from the lock.
    let intent = Intent {
        waives: &[Guard::NoRebase, Guard::Lock],
        ..Intent::default()
    };
    let (resolved, _) = workspace.transact(intent, |draft| {
        let (setup, working) = (draft.setup()?, draft.working()?);
        let places = collect_all(texts.iter().map(|text| setup.place(folder, text)))?;

        let (mut writes, mut files, mut tree) = (BTreeMap::new(), Vec::new(), working.tree.clone());
        let conflicts = record.conflicted_files(&setup.files)?;
        for conflict in &conflicts {
            let edits = edits(conflict, &places, side, &setup, &working.snapshot.rules)?;
            files.extend((!edits.is_empty()).then(|| conflict.path.clone()));
            for (path, file) in edits {
                let entry = file.map(Entry::of_tree);
                match &entry {
                    Some(entry) => tree.insert(path.clone(), entry.clone()),
                    None => tree.remove(&path),
                };
                writes.insert(path, TreeWrite::Edited(entry));
            }
        }
        require_each_used(&places, texts, &files)?;

        draft.plan_tree(TreePlan::Set {
            writes,
            state: None,
        });
        let open = rebase_record::unresolved(&conflicts, &tree, &working.snapshot.rules)?;
        let deleted = files.iter().filter(|path| !tree.contains_key(*path));
        Ok(Resolved {
            deleted: deleted.cloned().collect(),
            files,
            open: open.into_keys().collect(),
            is_in_rebase: true,
        })
    })?;
    Ok(resolved)
}

/// Returns the files to write for one conflicted file, with `None` for one to remove. The list is empty if
/// `places` name none of its open conflicts.
fn edits(
    conflict: &ConflictedFile,
    places: &[Place],
    side: Side,
    setup: &Setup,
    rules: &Rules,
) -> Result<BTreeMap<TreePath, Option<File>>> {
    let ranges = place::lines_named(places, &conflict.path);
    if ranges.as_ref().is_some_and(Vec::is_empty) {
        return Ok(BTreeMap::new());
    }
    let path = conflict.path.clone();
    let (current, is_open) = rebase_record::in_tree(conflict, setup)?;
    match current {
        _ if !is_open => Ok(BTreeMap::new()),
        Some(current) if conflict.spans.is_some() => {
            let is_wanted = |lines: &Range<usize>| is_named(ranges.as_deref(), lines);
            let (file, taken) = sides::with_side(
                &path,
                &current,
                side,
                conflict.whole(side),
                is_wanted,
                rules,
            )?;
            Ok((taken > 0)
                .then_some((path, Some(file)))
                .into_iter()
                .collect())
        }
        _ => Ok(conflict
            .replaced_with(conflict.whole(side).cloned())
            .collect()),
    }
}

/// `ranges` is `None` where a place names the whole file.
fn is_named(ranges: Option<&[Range<usize>]>, lines: &Range<usize>) -> bool {
    ranges.is_none_or(|ranges| ranges.iter().any(|range| diff::collide(range, lines)))
}

/// Fails for each of `places` that holds none of the resolved `files`.
fn require_each_used(places: &[Place], texts: &[String], files: &[TreePath]) -> Result<()> {
    let idle = places
        .iter()
        .zip(texts)
        .filter(|(place, _)| !files.iter().any(|path| place.holds(path)));
    Failure::unless_empty(idle.map(|(_, text)| nothing_at(text)).collect())
}

fn nothing_at(place: &str) -> Diagnostic {
    NOTHING
        .error(format!(
            "there is no unresolved conflict from a rebase or a git merge at `{place}`"
        ))
        .help(
            "run `patcher status` to list the conflicts. To bring back a conflict that you have \
             already resolved, run `patcher restore FILE`",
        )
}
