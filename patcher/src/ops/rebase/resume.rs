//! Finishes a stopped rebase, by extracting the user's resolutions from the tree into the merged layers.

use std::collections::{BTreeMap, BTreeSet};

use super::merged::Merged;
use super::migrate::migrate;
use super::stored::{self, changed_meanwhile};
use super::{Rebased, finish, intent, merged};
use crate::core::audit::LEAK;
use crate::core::diagnostic::{Diagnostic, Failure, Result, errors_among};
use crate::core::family::OnMiss;
use crate::core::likeness;
use crate::core::names::PARKED_FOLDER;
use crate::core::path::TreePath;
use crate::core::rebase::park::{Parker, Parking};
use crate::core::rebase::resolve::Resolver;
use crate::core::rewrite::Rewrite;
use crate::core::route::Routed;
use crate::snapshot::Snapshot;
use crate::snapshot::origins::TreeEdits;
use crate::sys::scan::{Entry, Listing, Role};
use crate::sys::state::{Record, Records, State};
use crate::workspace::draft::Draft;
use crate::workspace::generate::BlobStore;
use crate::workspace::rebase_record::{RebaseRecord, STALE, START_AGAIN, unresolved};
use crate::workspace::routing::{RoutingOptions, find_origins};
use crate::workspace::working_copy::{Reconciled, WorkingCopy};
use crate::workspace::{Workspace, rebase_record};

struct Resumption<'a> {
    merged: &'a Merged,
    old: &'a Snapshot,
    options: &'a RoutingOptions,
    /// The files that the user wants, at every path that was edited or had a conflict.
    wanted: TreeEdits,
    parked: BTreeMap<&'a TreePath, Parking>,
    /// The parked files that are reset to the new baseline's version as a whole.
    reset: BTreeSet<&'a TreePath>,
}

/// Runs `--continue`, or with `parks`, `--park`, which saves the unresolved conflicts as tracked files.
pub fn resume(workspace: &Workspace, options: &RoutingOptions, parks: bool) -> Result<Rebased> {
    rebase_record::require_under_way(&workspace.store)?;
    let record = RebaseRecord::read(&workspace.store)?;
    let outcome = workspace.transact(intent(workspace, true)?, |draft| {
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
            reset: BTreeSet::new(),
        };
        if parks {
            for path in open.keys() {
                resumption.park(path, false)?;
            }
        }
        resumption.refuse_leaks(&working, &record.before)?;
        let (resolved, routed) = resumption.resolve(draft)?;
        *draft = resolved;
        let resolved = resumption.layers_by_file(&routed);

        let Resumption { parked, reset, .. } = resumption;
        let discarded = edited
            .iter()
            .filter(|path| reset.contains(path) || companions.contains(path));
        let saved = draft.back_up(None, working.entries_at(discarded));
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
            resolved,
            parked,
            saved,
            ..finish(draft, merged, record.target.as_ref())?
        })
    });
    let (done, committed) = outcome.map_err(|failure| failure.map(with_help_for_a_rebase))?;
    super::warn_of_unused_crates(workspace)?;
    Ok(done.completed(committed))
}

/// The errors of routing and of markers advise an extract, which a rebase refuses. `--continue` does that
/// work here, and takes the same options.
fn with_help_for_a_rebase(mut error: Diagnostic) -> Diagnostic {
    error.help = (error.help)
        .map(|help| help.replace("patcher extract-patches", "patcher rebase --continue"));
    error
}

/// Returns the user's edits of the tree that the rebase wrote. The files at the `kept` paths always count as edits.
///
/// Fails if `merged` does not give that tree, because extracting would then undo someone else's change.
fn edits(
    working: &WorkingCopy,
    merged: &Merged,
    before: &State,
    kept: &BTreeSet<TreePath>,
) -> Result<TreeEdits> {
    let help = format!("put back what was deleted. If you cannot, {START_AGAIN}");
    let gone = || {
        STALE
            .error(
                "the tree that the rebase wrote is gone, or patcher's information about that tree \
                 is missing",
            )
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
    // If the rebase was killed and the user edited a file before the journal was replayed, that file was not written.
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
        is_in_conflict(path) || matches!(outcomes.get(*path), Some(Reconciled::Clash(..)))
    });
    let errors = unmergeable.map(|path| {
        let error = STALE.error(
            "this file is still the version from before the rebase, and it cannot be merged with \
             the rebased version. Either the rebase was interrupted, or it now has new changes \
             for the file",
        );
        error
            .in_file(merged.snapshot.rules.tree_file(path))
            .help(START_AGAIN)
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
    /// Parks a file: takes upstream's side of its remaining conflicts, and saves the fork's side for later.
    /// With `whole`, or if the conflicts cannot be parked one by one, all of the fork's changes to it are parked.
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
                self.reset.insert(path);
                parker.whole(self.old.sources(&conflict.family)?.entries)
            }
        };
        self.wanted
            .insert(path.clone(), parking.file.clone().map(Entry::of_tree));
        self.parked.insert(path, parking);
        Ok(())
    }

    /// Fails if the user keeps a closed game's file that upstream has deleted. A layer could only hold it whole,
    /// and no later check would know it for the game's. `before` has its old text.
    fn refuse_leaks(&self, working: &WorkingCopy, before: &State) -> Result<()> {
        let (snapshot, mut errors) = (&self.merged.snapshot, Vec::new());
        let rules = &snapshot.rules;
        for conflict in &self.merged.conflicts {
            let Some(Some(kept)) = self
                .wanted
                .get(&conflict.path)
                .filter(|_| conflict.upstream.is_none())
            else {
                continue;
            };
            let kept = kept.read()?;
            let is_its_source = |path: &&TreePath| {
                let old = before
                    .pristine
                    .get(*path)
                    .and_then(|record| working.blobs().file(record));
                !rules.is_public(path)
                    && old.is_some_and(|old| {
                        likeness::is_half_from(&kept, &old, rules.text.rule(path))
                    })
            };
            if let Some(source) = conflict.family.iter().find(is_its_source) {
                let file = rules.tree_file(&conflict.path);
                let error = LEAK
                    .error(format!(
                        "upstream has deleted the game's `{source}`, and half or more of this \
                         file comes from it. Keeping the file would copy the game's closed source \
                         into a layer"
                    ))
                    .help(format!(
                        "delete the file, or keep only your own lines in it, and run \
                         `patcher rebase --continue` again. To set the conflict aside for later, \
                         bring it back with `patcher restore {}`, then run `patcher rebase --park`",
                        Vec::from_iter(conflict.paths().map(|path| rules.tree_file(path)))
                            .join(" ")
                    ));
                errors.push(error.in_file(file));
            }
        }
        Failure::unless_empty(errors)
    }

    /// Returns the layers that got the edits of each resolved file. A file without edits keeps our side,
    /// which is in the layers that conflicted.
    fn layers_by_file(&self, routed: &[Routed]) -> BTreeMap<TreePath, Vec<String>> {
        let stack = &self.merged.snapshot.rules.stack;
        let mut edited = BTreeMap::<&TreePath, BTreeSet<_>>::new();
        for edit in routed {
            edited.entry(&edit.path).or_default().insert(edit.layer);
        }
        let conflicts = self.merged.conflicts.iter();
        conflicts
            .filter(|conflict| !self.parked.contains_key(&conflict.path))
            .map(|conflict| {
                let layers = match edited.get(&conflict.path) {
                    Some(layers) => layers.iter().map(|&id| stack[id].name.clone()).collect(),
                    None => conflict.layers.clone(),
                };
                (conflict.path.clone(), layers)
            })
            .collect()
    }

    /// Returns a clone of `draft` whose layers generate the wanted files, and where each edit went.
    fn resolve<'w>(&mut self, draft: &Draft<'w>) -> Result<(Draft<'w>, Vec<Routed>)> {
        loop {
            let mut attempt = draft.clone();
            let routed = self.extract_wanted(&mut attempt)?;
            let violations = errors_among(&merged::generate(&mut attempt)?.generation.violations);
            // Parking some lines can break the rest, as when a block loses its start marker. Then the whole file is parked.
            let is_broken = |path: &&TreePath| {
                let name = Some(self.merged.snapshot.rules.tree_file(path));
                !self.reset.contains(path)
                    && violations.iter().any(|violation| violation.file == name)
            };
            let broken: Vec<&TreePath> = self.parked.keys().copied().filter(is_broken).collect();
            if broken.is_empty() {
                return Ok((attempt, routed));
            }
            for path in broken {
                self.park(path, true)?;
            }
        }
    }

    fn extract_wanted(&self, draft: &mut Draft) -> Result<Vec<Routed>> {
        let Merged {
            snapshot,
            proof,
            conflicts,
            ..
        } = self.merged;
        let working = draft.working()?;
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
            .map(|taken| taken.routed)
    }
}
