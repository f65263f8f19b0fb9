//! Shows the open conflicts of a stopped rebase as unmerged entries of git's index, which is where
//! `git mergetool` and editors look for them.

use crate::core::diagnostic::Result;
use crate::core::rebase::sides::{self, Side};
use crate::core::rules::Rules;
use crate::snapshot::setup::Setup;
use crate::sys::git::tree_repository::{TreeRepository, Unmerged};
use crate::workspace::rebase_record::{self, RebaseRecord};

/// Each of the three versions is the merged file with that side of every open conflict. A merge tool then
/// shows only what the rebase could not merge.
pub fn update(repository: &TreeRepository, setup: &Setup) -> Result<()> {
    let mut unmerged = Unmerged::new();
    if rebase_record::is_under_way(setup.files.store) {
        let rules = Rules {
            text: setup.settings.text.clone(),
            ..Rules::default()
        };
        for conflict in RebaseRecord::read(setup.files.store)?.conflicted_files(&setup.files)? {
            let (current, true) = rebase_record::in_tree(&conflict, setup)? else {
                continue;
            };
            let versions = [Side::Base, Side::Ours, Side::Theirs].map(|side| {
                let current = current.as_ref().filter(|_| conflict.spans.is_some());
                match current.map(|current| {
                    sides::with_side(
                        &conflict.path,
                        current,
                        side,
                        conflict.whole(side),
                        |_| true,
                        &rules,
                    )
                }) {
                    Some(Ok((file, _))) => Some(file),
                    // The conflict is about the whole file, or its markers cannot be read.
                    None | Some(Err(_)) => conflict.whole(side).cloned(),
                }
            });
            unmerged.insert(conflict.path, versions);
        }
    }
    repository.set_unmerged(&unmerged)
}
