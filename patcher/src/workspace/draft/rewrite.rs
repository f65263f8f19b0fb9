//! Changes a draft's layers family by family, with the core's help.

use super::Draft;
use crate::core::diagnostic::{Failure, Result};
use crate::core::excuses::Excuses;
use crate::core::family::{Entries, Group, Sources, changed_entries};
use crate::core::file::FileMap;
use crate::core::path::TreePath;
use crate::core::rewrite::Rewritten;
use crate::core::route::{Edits, Routed};
use crate::core::stack::LayerId;
use crate::snapshot::lock::Lock;
use crate::snapshot::origins::TreeEdits;
use crate::sys::read;
use crate::sys::scan::{Entry, Role};

/// What a draft keeps of a [`Rewritten`] family.
struct FamilyChange {
    entries: Vec<(LayerId, TreePath, Option<Entry>)>,
    promised: TreeEdits,
    /// Without its entries and files.
    rest: Rewritten,
}

/// What became of some edits.
#[derive(Default)]
pub struct Taken {
    pub routed: Vec<Routed>,
    /// The paths where the layers now make something else than was written, because the user asked for more.
    pub amended: Vec<TreePath>,
}

impl Draft<'_> {
    /// Gives each of `groups` the entries that `family` works out for it. `doing` labels the progress bar.
    pub fn rewrite(
        &mut self,
        doing: &str,
        groups: &[Group],
        family: impl Fn(&Group, &Sources) -> Result<Rewritten> + Sync,
    ) -> Result<Taken> {
        self.rewrite_with(doing, groups, &TreeEdits::new(), family)
    }

    /// Takes `edits` of the tree into the layers. `origins` has the moves and resemblances among them.
    /// With `all_families`, those without an edit are given to `family` too.
    pub fn route(
        &mut self,
        edits: &TreeEdits,
        origins: &Edits,
        all_families: bool,
        family: impl Fn(&Group, &Sources, &Edits) -> Result<Rewritten> + Sync,
    ) -> Result<Taken> {
        let snapshot = self.snapshot()?;
        let groups = snapshot.groups(
            edits
                .keys()
                .chain(snapshot.layer_files.keys().filter(|_| all_families)),
            &origins.links(),
        );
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

    /// The families that succeed are kept even if others fail, so that their faults can be reported too.
    fn rewrite_with(
        &mut self,
        doing: &str,
        groups: &[Group],
        edits: &TreeEdits,
        family: impl Fn(&Group, &Sources) -> Result<Rewritten> + Sync,
    ) -> Result<Taken> {
        let (snapshot, progress) = (
            self.snapshot()?,
            self.feedback().progress(doing, groups.len()),
        );
        let outcomes = snapshot.each_family(groups, |group| {
            progress.inc(1);
            let sources = snapshot.sources(group)?;
            family(group, &sources)
                .map(|rewritten| FamilyChange::of(group, &sources.entries, rewritten, edits))
        });
        let stack = snapshot.rules.stack.clone();
        drop(snapshot);

        let (mut taken, mut excuses, mut errors) =
            (Taken::default(), Excuses::default(), Vec::new());
        for (group, outcome) in groups.iter().zip(outcomes) {
            let Ok(FamilyChange {
                entries,
                promised,
                rest,
            }) = outcome.map_err(|failure| errors.extend(failure.0))
            else {
                continue;
            };
            if !(entries.is_empty() && promised.is_empty()) {
                self.claims.rewritten.extend(group.iter().cloned());
            }
            entries
                .into_iter()
                .try_for_each(|(layer, name, entry)| self.put_entry(layer, name, entry))?;
            self.claims.promised.extend(promised);
            rest.unfit_mods
                .iter()
                .for_each(|(layer, file)| self.warn_of_mod(&stack[*layer].name, file));
            rest.diagnostics
                .into_iter()
                .for_each(|found| self.report(found));
            excuses.extend(rest.excuses);
            taken.routed.extend(rest.routed);
            taken.amended.extend(rest.amended);
        }
        self.amend_excuses(excuses)?;
        Failure::unless_empty(errors).map(|()| taken)
    }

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
        // An edit's own entry stands for its file, which then need not stay in memory.
        let promise = |path: &TreePath, files: &FileMap| match edits
            .get(path)
            .filter(|_| !rest.amended.contains(path))
        {
            Some(edit) => edit.clone(),
            None => files.get(path).map(|file| Entry::of_tree(file.clone())),
        };
        let files = rest.files.take();
        let promised = files
            .iter()
            .flat_map(|files| {
                group
                    .iter()
                    .map(|path| (path.clone(), promise(path, files)))
                    .collect::<Vec<_>>()
            })
            .collect();
        Self {
            entries: entries.collect(),
            promised,
            rest,
        }
    }
}
