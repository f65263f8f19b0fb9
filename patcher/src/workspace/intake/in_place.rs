//! The usual case of an import: a patch changes the text of a file, and nothing else about it.
//!
//! That needs only the file as the patch before left it. Weaving every layer below once more would
//! make the import of a long series quadratic. The commit proves all layers together in any case.

use super::{Intake, forced, frozen_below};
use crate::core::diagnostic::Result;
use crate::core::family::{Family, OnMiss, Sources};
use crate::core::file::{File, FileMap};
use crate::core::path::TreePath;
use crate::core::rewrite::Rewrite;
use crate::core::route::{Choices, Edits};
use crate::core::rules::Rules;
use crate::core::stack::LayerId;
use crate::sys::scan::{Entry, Role};

impl Intake<'_, '_> {
    /// Stores those of `edits` that are such, takes them out, and remembers their files for the next layer.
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
            self.latest
                .extend(edits.files.remove(&path).flatten().map(|file| (path, file)));
        }
        Ok(())
    }
}

/// `None` unless a patch alone gives `new` byte for byte.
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
        ..forced(rules, &choices, None)
    };
    let rewritten = rewrite
        .family(&sources, &edits)
        .ok()
        .filter(|rewritten| rewritten.diagnostics.is_empty())?;
    sources.entries = rewritten.entries;
    let proof = Family::weave(&sources, &choices.shown, rules, OnMiss::Skip);
    let is_exact = proof.problems.is_empty()
        && proof.plain_files(&choices.shown, rules).ok()?.get(path) == Some(new);
    sources
        .entries
        .remove(&(layer, path.patch_name()))
        .filter(|_| is_exact && sources.entries.is_empty())
}
