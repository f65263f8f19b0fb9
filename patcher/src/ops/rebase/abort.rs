//! Puts the tree back as it was before the rebase.

use std::collections::BTreeMap;

use super::intent;
use crate::core::diagnostic::Result;
use crate::sys::scan::{Entry, Listing};
use crate::sys::state::State;
use crate::workspace::rebase_record::{RebaseRecord, STALE, Shelf};
use crate::workspace::working_copy::{WorkingCopy, stored_state};
use crate::workspace::{TreePlan, TreeWrite, Workspace, rebase_record};

/// Returns the folder with a backup of the edits that were made during the rebase, if there were any.
pub fn abort(workspace: &Workspace) -> Result<Option<String>> {
    rebase_record::require_under_way(&workspace.store)?;
    let (saved, _) = workspace.transact(intent(workspace, true)?, |draft| {
        let (setup, working) = (draft.setup()?, draft.working()?);
        let shelved = Shelf::Tree.list(draft.files())?;
        rebase_record::clear(draft)?;
        let (Ok(record), Some(during)) =
            (RebaseRecord::read(&workspace.store), stored_state(&setup))
        else {
            let warning = STALE.warning(
                "the rebase was aborted, but the tree could not be put back, because the saved \
                 information about the rebase is damaged or comes from another release of patcher",
            );
            draft.report(warning.help(
                "run `patcher bootstrap --force`, which backs up the edits in the tree and \
                 generates it again",
            ));
            return Ok(None);
        };
        let saved = draft.back_up(None, working.entries_at(working.edited(&during.files)?));
        if shelved.is_empty() && record.created.len() == during.files.len() {
            draft.remove_if_empty(setup.settings.tree.as_str());
        }
        draft.plan_tree(restoring_plan(&working, record, during, &shelved)?);
        Ok(saved)
    })?;
    Ok(saved)
}

/// Returns the plan that turns the tree, whose state is `during`, back into the one before the rebase.
/// `shelved` has the files that the rebase replaced or removed.
fn restoring_plan(
    working: &WorkingCopy,
    record: RebaseRecord,
    during: State,
    shelved: &Listing,
) -> Result<TreePlan> {
    let mut writes = BTreeMap::new();
    writes.extend(
        record
            .created
            .into_iter()
            .map(|path| (path, TreeWrite::Edited(None))),
    );
    writes.extend(
        shelved
            .iter()
            .map(|(path, entry)| (path.clone(), TreeWrite::Edited(Some(entry.clone())))),
    );
    for path in working.differing_paths(&during.files) {
        if !writes.contains_key(path) {
            let file = during
                .files
                .get(path)
                .map(|record| working.blobs().stored(record, path))
                .transpose()?;
            writes.insert(path.clone(), TreeWrite::Edited(file.map(Entry::of_tree)));
        }
    }
    // The pack may have been compacted since, which moves the texts that the old state points to.
    let mut before = record.before;
    for (path, record) in before
        .files
        .iter_mut()
        .filter(|(_, record)| record.packed.is_some())
    {
        if let Some(same) = during
            .files
            .get(path)
            .filter(|now| now.digest == record.digest)
        {
            record.packed = same.packed;
        } else if let Some(entry) = shelved
            .get(path)
            .filter(|entry| entry.facts.digest == record.digest)
        {
            record.packed = entry
                .read()?
                .content
                .bytes()
                .map(|bytes| working.pack.put(bytes, record.digest))
                .transpose()?;
        }
    }
    Ok(TreePlan::Set {
        writes,
        state: Some(State {
            pristine: during.pristine,
            ..before
        }),
    })
}
