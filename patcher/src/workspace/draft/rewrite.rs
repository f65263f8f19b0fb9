//! Runs a function from `core` on families in parallel, and puts the layer files that it returns into the draft.

use super::Draft;
use crate::core::diagnostic::{Failure, Result};
use crate::core::excuses::Excuses;
use crate::core::family::{Entries, Group, Sources, changed_entries};
use crate::core::path::TreePath;
use crate::core::rewrite::Rewritten;
use crate::core::rewrite::unfit_mods::mod_unfit;
use crate::core::route::{Edits, Routed};
use crate::core::stack::{LayerId, Stack};
use crate::snapshot::lock::Lock;
use crate::snapshot::origins::TreeEdits;
use crate::sys::read;
use crate::sys::scan::{Entry, Role};

/// A [`Rewritten`] family, reduced to what the draft needs so that the rest can be freed early.
struct FamilyChange {
    /// Only the layer files that change.
    entries: Vec<(LayerId, TreePath, Option<Entry>)>,
    promised: TreeEdits,
    /// The other fields. Its `entries` and `files` are empty.
    rest: Rewritten,
}

/// Where the edits of a rewrite went.
#[derive(Default)]
pub struct Taken {
    pub routed: Vec<Routed>,
    /// See [`Rewritten::amended`].
    pub amended: Vec<TreePath>,
}

impl Draft<'_> {
    /// Replaces the layer files of each of `groups` with those that `family` returns for it.
    /// `doing` labels the progress bar.
    pub fn rewrite(
        &mut self,
        doing: &str,
        groups: &[Group],
        family: impl Fn(&Group, &Sources) -> Result<Rewritten> + Sync,
    ) -> Result<Taken> {
        self.rewrite_with(doing, groups, &TreeEdits::new(), family)
    }

    /// Like [`Draft::rewrite`] for the families that `edits` touch, and passes `family` the edits of each.
    ///
    /// `origins` says which edited files were moved or copied from which others. With `all_families`, the patched
    /// families without an edit are rewritten too.
    pub fn route(
        &mut self,
        edits: &TreeEdits,
        origins: &Edits,
        all_families: bool,
        family: impl Fn(&Group, &Sources, &Edits) -> Result<Rewritten> + Sync,
    ) -> Result<Taken> {
        let snapshot = self.snapshot()?;
        let mut paths = Vec::from_iter(edits.keys());
        if all_families {
            paths.extend(snapshot.layer_files.keys());
        }
        let groups = snapshot.groups(paths, &origins.links());
        // While the snapshot is shared, the draft could only update it by copying it.
        drop(snapshot);
        self.rewrite_with("Extracting", &groups, edits, |group, sources| {
            let mut own = origins.within(group);
            for (path, entry) in group.iter().filter_map(|path| edits.get_key_value(path)) {
                own.files
                    .insert(path.clone(), entry.as_ref().map(Entry::read).transpose()?);
            }
            // A large binary file is loaded only if a delta is to be made of it.
            let needs_delta = own.resembles.iter().any(|(path, source)| {
                let old = source
                    .as_ref()
                    .and_then(|source| sources.baseline.get(source));
                let new = own.files.get(path).and_then(Option::as_ref);
                old.zip(new)
                    .is_some_and(|(old, new)| new.is_binary() && old.content != new.content)
            });
            if !needs_delta {
                return family(group, sources, &own);
            }
            let mut sources = sources.clone();
            read::load_all(sources.files_mut())?;
            read::load_all(own.files.values_mut().flatten())?;
            family(group, &sources, &own)
        })
    }

    /// If some families fail, the others are still put into the draft. The proof can then report their
    /// faults in the same run.
    fn rewrite_with(
        &mut self,
        doing: &str,
        groups: &[Group],
        edits: &TreeEdits,
        family: impl Fn(&Group, &Sources) -> Result<Rewritten> + Sync,
    ) -> Result<Taken> {
        let snapshot = self.snapshot()?;
        let progress = self.feedback().progress(doing, groups.len());
        let outcomes = snapshot.each_family(groups, |group| {
            progress.inc(1);
            let sources = snapshot.sources(group)?;
            family(group, &sources)
                .map(|rewritten| FamilyChange::of(group, &sources.entries, rewritten, edits))
        });
        let stack = snapshot.rules.stack.clone();
        drop(snapshot);

        let mut taken = Taken::default();
        let mut excuses = Excuses::default();
        let mut errors = Vec::new();
        for (group, outcome) in groups.iter().zip(outcomes) {
            let FamilyChange {
                entries,
                promised,
                rest,
            } = match outcome {
                Ok(change) => change,
                Err(failure) => {
                    errors.extend(failure.0);
                    continue;
                }
            };
            if !(entries.is_empty() && promised.is_empty()) {
                self.claims.rewritten.extend(group.iter().cloned());
            }
            for (layer, name, entry) in entries {
                self.put_entry(layer, name, entry)?;
            }
            self.claims.promised.extend(promised);
            self.warn_of_unfit_mods(&stack, &rest.unfit_mods);
            for diagnostic in rest.diagnostics {
                self.report(diagnostic);
            }
            excuses.extend(rest.excuses);
            taken.routed.extend(rest.routed);
            taken.amended.extend(rest.amended);
        }
        self.amend_excuses(excuses)?;
        Failure::unless_empty(errors).map(|()| taken)
    }

    pub(super) fn warn_of_unfit_mods(&mut self, stack: &Stack, unfit_mods: &[(LayerId, String)]) {
        for (layer, file) in unfit_mods {
            let name = &stack[*layer].name;
            self.claims.unfit_mods.insert(name.clone());
            self.report(mod_unfit(name, file));
        }
    }

    /// Updates the excuses in the lock, if the fork has a lock.
    pub(super) fn amend_excuses(&mut self, changed: Excuses) -> Result<()> {
        if changed.is_empty() {
            return Ok(());
        }
        let Some(lock) = self
            .snapshot()?
            .lock
            .as_deref()
            .map(Lock::parse)
            .transpose()?
        else {
            return Ok(());
        };
        let mut excuses = lock.excuses();
        excuses.amend(changed);
        self.put_lock(&lock.with_excuses(excuses))
    }
}

impl FamilyChange {
    fn of(group: &Group, old: &Entries, mut rest: Rewritten, edits: &TreeEdits) -> Self {
        let new = std::mem::take(&mut rest.entries);
        let entries = changed_entries(old, &new)
            .into_iter()
            .map(|key @ (layer, name)| {
                (
                    *layer,
                    name.clone(),
                    new.get(key)
                        .map(|file| Entry::new(file.clone(), name, Role::Layer)),
                )
            });
        let mut promised = TreeEdits::new();
        if let Some(files) = rest.files.take() {
            for path in group {
                let entry = match edits.get(path) {
                    // The edit's entry refers to the file on disk, so the text need not stay in memory.
                    Some(edit) if !rest.amended.contains(path) => edit.clone(),
                    _ => files.get(path).map(|file| Entry::of_tree(file.clone())),
                };
                promised.insert(path.clone(), entry);
            }
        }
        Self {
            entries: entries.collect(),
            promised,
            rest,
        }
    }
}
