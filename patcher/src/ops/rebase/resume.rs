//! Finishes a rebase that stopped, with what the tree holds.

use std::collections::{BTreeMap, BTreeSet};

use super::merged::Merged;
use super::migrate::migrate;
use super::stored::{self, START_AGAIN, changed_meanwhile};
use super::{Rebased, finish, intent, merged, require_under_way};
use crate::core::diagnostic::{Failure, Result, errors_among};
use crate::core::family::OnMiss;
use crate::core::names::PARKED_FOLDER;
use crate::core::path::TreePath;
use crate::core::rebase::park::{Parker, Parking};
use crate::core::rebase::resolve::Resolver;
use crate::core::rewrite::Rewrite;
use crate::snapshot::Snapshot;
use crate::snapshot::origins::TreeEdits;
use crate::sys::scan::{Entry, Listing, Role};
use crate::sys::state::{Record, Records, State};
use crate::workspace::Workspace;
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::rebase_record::{RebaseRecord, STALE, unresolved};
use crate::workspace::routing::{RoutingOptions, find_origins};
use crate::workspace::working_copy::{Outcome, WorkingCopy};

struct Resumption<'a> {
    merged: &'a Merged,
    old: &'a Snapshot,
    options: &'a RoutingOptions,
    /// The files that the user wants, where those may not be the merged ones.
    wanted: TreeEdits,
    parked: BTreeMap<&'a TreePath, Parking>,
    /// The parked files that go back to the new baseline's version whole.
    set_back: BTreeSet<&'a TreePath>,
}

/// With `parks`, unresolved conflicts become tracked files.
pub fn resume(workspace: &Workspace, options: &RoutingOptions, parks: bool) -> Result<Rebased> {
    require_under_way(workspace)?;
    let record = RebaseRecord::read(&workspace.store)?;
    let (done, committed) = workspace.transact(intent(workspace, true)?, |draft| {
        let working = draft.working()?;
        let (merged, kept) = match &record.merge {
            Some(merge) => (stored::restore(draft, &record, merge)?, BTreeSet::new()),
            None => migrate(draft, &record)?,
        };
        let mut wanted = edits(&working, &merged, &record.before, &kept)?;
        let edited: Vec<_> = wanted.keys().cloned().collect();
        let open = unresolved(&merged.conflicts, &working.tree, &merged.snapshot.rules)?;
        if !parks && !options.force {
            Failure::unless_empty(open.values().cloned().collect())?;
        }
        let companions: BTreeSet<_> = merged
            .conflicts
            .iter()
            .filter_map(|conflict| conflict.companion.as_ref())
            .collect();
        wanted.extend(merged.conflicts.iter().map(|conflict| {
            (
                conflict.path.clone(),
                working.tree.get(&conflict.path).cloned(),
            )
        }));
        wanted.retain(|path, _| !companions.contains(path));

        let mut resumption = Resumption {
            merged: &merged,
            old: &working.snapshot,
            options,
            wanted,
            parked: BTreeMap::new(),
            set_back: BTreeSet::new(),
        };
        open.keys()
            .filter(|_| parks)
            .try_for_each(|path| resumption.park(path, false))?;
        *draft = resumption.resolve(draft)?;

        let Resumption {
            parked, set_back, ..
        } = resumption;
        let discarded = edited
            .iter()
            .filter(|path| set_back.contains(path) || companions.contains(path));
        let saved = draft.rescue(None, working.entries_at(discarded));
        let kept = parked.into_values().flat_map(|parking| parking.kept);
        let kept: Listing = kept
            .map(|(path, file)| (path, Entry::of_tree(file)))
            .collect();
        draft.put_listing(PARKED_FOLDER, Role::Tree, &Listing::new(), &kept);
        let parked = kept
            .keys()
            .map(|path| format!("{PARKED_FOLDER}/{path}"))
            .collect();
        Ok(Rebased {
            parked,
            saved,
            ..finish(draft, merged)?
        })
    })?;
    done.completed(workspace, committed)
}

/// What the user made of the tree that the rebase wrote. Against any other merge, that would undo someone's work.
/// At the `kept` paths, the tree counts as it is.
fn edits(
    working: &WorkingCopy,
    merged: &Merged,
    before: &State,
    kept: &BTreeSet<TreePath>,
) -> Result<TreeEdits> {
    let help = format!("undo that change; or {START_AGAIN}");
    let gone = || {
        STALE
            .error("the tree that the rebase wrote, or the record of it, is gone")
            .help(&help)
    };
    let written = &working.state.as_ref().ok_or_else(gone)?.files;
    let blobs = BlobStore {
        snapshot: &merged.snapshot,
        pack: &working.pack,
    };
    let mut drawn = merged.drawn(blobs)?;
    for path in kept {
        match written.get(path) {
            Some(record) => drawn.insert(path.clone(), record.clone()),
            None => drawn.remove(path),
        };
    }

    let identity = |records: &Records, path: &TreePath| records.get(path).map(Record::identity);
    let differing: BTreeSet<&TreePath> = written
        .keys()
        .chain(drawn.keys())
        .filter(|path| identity(written, path) != identity(&drawn, path))
        .collect();
    // A rebase that was killed leaves alone the files that were edited before it could be carried on.
    let (unwritten, stale): (Vec<_>, Vec<_>) = differing
        .into_iter()
        .partition(|path| identity(written, path) == identity(&before.files, path));
    if !stale.is_empty() {
        return Err(changed_meanwhile(stale));
    }
    let outcomes = working.reconcile(written, &drawn, blobs)?;
    let is_in_conflict = |path: &TreePath| {
        merged
            .conflicts
            .iter()
            .any(|conflict| conflict.drawn.iter().any(|(drawn, _)| drawn == path))
    };
    let unmergeable = unwritten.into_iter().filter(|path| {
        is_in_conflict(path) || matches!(outcomes.get(*path), Some(Outcome::Clash(..)))
    });
    let errors = unmergeable.map(|path| {
        let error = STALE.error("this file is from before the rebase, which was interrupted or has new changes for it, and the two do not merge");
        error.in_file(merged.snapshot.rules.tree_file(path)).help(START_AGAIN)
    });
    Failure::unless_empty(errors.collect())?;
    let mut wanted = working.wanted(&outcomes);
    wanted.extend(
        kept.iter()
            .map(|path| (path.clone(), working.tree.get(path).cloned())),
    );
    Ok(wanted)
}

impl Resumption<'_> {
    /// Settles the conflicts of a file upstream's way for now: unless `whole`, only those that are still drawn in it.
    fn park(&mut self, path: &TreePath, whole: bool) -> Result<()> {
        let Some(conflict) = self
            .merged
            .conflicts
            .iter()
            .find(|conflict| conflict.path == *path)
        else {
            return Ok(());
        };
        let (parker, path) = (
            Parker {
                conflict,
                rules: &self.old.rules,
            },
            &conflict.path,
        );
        let current = self.wanted[path]
            .as_ref()
            .filter(|_| !whole)
            .map(Entry::read)
            .transpose()?;
        let parking = match current.and_then(|current| parker.lines(&current)) {
            Some(parking) => parking,
            None => {
                self.set_back.insert(path);
                parker.whole(self.old.sources(&conflict.family)?.entries)
            }
        };
        self.wanted
            .insert(path.clone(), parking.file.clone().map(Entry::of_tree));
        self.parked.insert(path, parking);
        Ok(())
    }

    /// `draft` with what the user wants in its layers.
    fn resolve<'w>(&mut self, draft: &Draft<'w>) -> Result<Draft<'w>> {
        loop {
            let mut attempt = draft.clone();
            self.take_in(&mut attempt)?;
            let violations = errors_among(&merged::generate(&mut attempt)?.generation.violations);
            // What merged may make no sense alone, as when a block lost its start marker. Then all of the file waits.
            let is_broken = |path: &&TreePath| {
                let name = Some(self.merged.snapshot.rules.tree_file(path));
                !self.set_back.contains(path)
                    && violations.iter().any(|violation| violation.file == name)
            };
            let broken: Vec<&TreePath> = self.parked.keys().copied().filter(is_broken).collect();
            if broken.is_empty() {
                return Ok(attempt);
            }
            broken
                .into_iter()
                .try_for_each(|path| self.park(path, true))?;
        }
    }

    fn take_in(&self, draft: &mut Draft) -> Result<()> {
        let (
            Merged {
                snapshot,
                proof,
                conflicts,
                ..
            },
            working,
        ) = (self.merged, draft.working()?);
        let choices = self.options.choices(snapshot)?;
        let resolver = Resolver {
            rewrite: Rewrite {
                is_proven_later: false,
                ..self
                    .options
                    .rewrite(&snapshot.rules, &choices, OnMiss::Skip)
            },
            chosen_fallback: choices
                .fallback
                .filter(|_| self.options.default_layer.is_some()),
            conflicts: conflicts
                .iter()
                .map(|conflict| (&conflict.path, conflict))
                .collect(),
        };
        let origins = find_origins(
            BlobStore {
                snapshot,
                pack: &working.pack,
            },
            &proof.generation.files,
            &self.wanted,
        )?;
        let marks_all = self.options.add_markers.is_some();
        draft
            .route(
                &self.wanted,
                &origins,
                marks_all,
                |group, sources, edits| resolver.family(group, sources, edits),
            )
            .map(drop)
    }
}
