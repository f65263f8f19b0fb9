//! The fast path of an import, for a diff that changes only the text of an existing file.
//!
//! The new patch is made against the file as the previous layer left it, as if that were the baseline.
//! Weaving all lower layers again for each patch would make the import of a long series quadratic.
//! The commit still proves all layers together.

use super::{Intake, forced_rewrite, frozen_below};
use crate::core::diagnostic::Result;
use crate::core::family::{OnMiss, Sources};
use crate::core::file::{File, FileMap};
use crate::core::path::TreePath;
use crate::core::rewrite::Rewrite;
use crate::core::rewrite::proof::Proof;
use crate::core::route::{Choices, Edits};
use crate::core::rules::Rules;
use crate::core::stack::LayerId;
use crate::sys::scan::{Entry, Role};

impl Intake<'_, '_> {
    /// Stores the `edits` that the fast path can handle in `layer`, and removes them from `edits`.
    /// `before` has the files as the layers below leave them.
    pub(super) fn store_in_place(
        &mut self,
        layer: LayerId,
        before: &FileMap,
        edits: &mut Edits,
    ) -> Result<()> {
        let snapshot = self.draft.snapshot()?;
        let rules = Rules {
            markers: None,
            ..frozen_below(layer, &snapshot.rules)
        };
        let moved: Vec<_> = edits
            .moved_from
            .iter()
            .flat_map(|(new, old)| [new, old])
            .collect();
        let alone = snapshot
            .groups(edits.files.keys(), &[])
            .into_iter()
            .filter(|group| group.len() == 1)
            .flatten();
        let mut stored = Vec::new();
        for path in alone.filter(|path| !moved.contains(&path)) {
            let is_on_top = snapshot
                .layer_files
                .get(&path)
                .into_iter()
                .flatten()
                .all(|file| file.layer < layer);
            let is_excused = rules.excuses.unmarked.contains_key(&path)
                || rules.excuses.whitespace.contains_key(&path);
            if let (Some(old), Some(Some(new)), true) = (
                before.get(&path),
                edits.files.get(&path),
                is_on_top && !is_excused,
            ) && let Some(patch) = patch_between(&path, old, new, layer, &rules)
            {
                stored.push((path, patch));
            }
        }
        drop(snapshot);
        for (path, patch) in stored {
            let name = path.patch_name();
            self.draft.put_entry(
                layer,
                name.clone(),
                Some(Entry::new(patch, &name, Role::Layer)),
            )?;
            self.latest_files
                .extend(edits.files.remove(&path).flatten().map(|file| (path, file)));
        }
        Ok(())
    }
}

/// Returns the patch from `old` to `new`, or `None` unless a patch alone reproduces `new` byte for byte.
fn patch_between(
    path: &TreePath,
    old: &File,
    new: &File,
    layer: LayerId,
    rules: &Rules,
) -> Option<File> {
    let choices = Choices {
        shown: rules.stack.through(layer),
        layer: Some(layer),
        ..Choices::default()
    };
    let mut sources = Sources {
        baseline: [(path.clone(), old.clone())].into(),
        ..Sources::default()
    };
    let edits = Edits {
        files: [(path.clone(), Some(new.clone()))].into(),
        ..Edits::default()
    };
    let rewrite = Rewrite {
        is_proven_later: true,
        ..forced_rewrite(rules, &choices, None)
    };
    let rewritten = rewrite
        .family(&sources, &edits)
        .ok()
        .filter(|rewritten| rewritten.diagnostics.is_empty())?;
    sources.entries = rewritten.entries;
    let proof = Proof::apply(&sources, &choices.shown, rules, OnMiss::Skip);
    let wanted = FileMap::from([(path.clone(), new.clone())]);
    let style_differences = proof.compare(&choices.shown, &wanted).ok()?;
    if !style_differences.is_empty()
        || !proof.family.problems.is_empty()
        || sources.entries.len() != 1
    {
        return None;
    }
    sources.entries.remove(&(layer, path.patch_name()))
}
