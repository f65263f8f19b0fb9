//! Fills a draft with what takes an operation back. An undo is an operation too, and a redo takes that back.

use crate::core::code::Syntax;
use std::sync::Arc;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::operation::{FileStep, RecordStep, StateBefore, Transition, TreeSteps};
use super::{Direction, LogEntry, Reversal};
use crate::core::conflict::Labels;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, collect_all};
use crate::core::family::OnMiss;
use crate::core::file::{File, Identity};
use crate::core::merge::{FileMerge, merge_file};
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::snapshot::files::Pending;
use crate::sys::scan::{Entry, Role};
use crate::sys::state::{Record, Records, State, same_files};
use crate::sys::{Store, read};
use crate::workspace::commit::tree::{TreePlan, TreeWrite};
use crate::workspace::draft::Draft;
use crate::workspace::generate::{BlobStore, Generation};
use crate::workspace::history::operation::Operation;
use crate::workspace::working_copy::WorkingCopy;

const BLOCKED: Code = Code::problem("undo-blocked");

struct Reverser<'a> {
    store: &'a Store,
    entry: LogEntry,
    operation: &'a Operation,
    /// As in "`verb` would".
    verb: &'static str,
    /// An edit that is in the way is saved and overwritten.
    force: bool,
    /// The paths of those edits.
    overwritten: Mutex<Vec<TreePath>>,
}

/// Where the old tree's content is looked for, if the operation did not keep it.
struct Surroundings<'a> {
    working: &'a WorkingCopy,
    /// The fork as the operation found it, and what that generates; `None` if it cannot be loaded.
    restored: Option<(Arc<Snapshot>, Generation)>,
}

impl Draft<'_> {
    /// Fails, naming each file, if that would overwrite what happened since. With `force`, edits of the tree are no
    /// reason to fail: it gives the folder in which they are saved.
    pub fn reverse(
        &mut self,
        entry: LogEntry,
        operation: &Operation,
        direction: Direction,
        force: bool,
    ) -> Result<Option<String>> {
        self.set_reversal(Reversal {
            direction,
            target: entry.id,
        });
        let verb = if direction == Direction::Undo {
            "undo"
        } else {
            "redo"
        };
        let reverser = Reverser {
            store: self.files.store,
            entry,
            operation,
            verb,
            force,
            overwritten: Mutex::default(),
        };
        let working = operation
            .tree
            .as_ref()
            .map(|_| self.working())
            .transpose()?;
        for change in collect_all(operation.files.iter().map(|file| reverser.file(file)))?
            .into_iter()
            .flatten()
        {
            if change.new.is_none() && change.folder != "." {
                self.vacate(&change.folder);
            }
            self.put(change);
        }
        let Some((steps, working)) = operation.tree.as_ref().zip(working) else {
            return Ok(None);
        };
        reverser.tree(self, steps, &working)?;
        let overwritten = reverser
            .overwritten
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        Ok(self.rescue(None, working.entries_at(&overwritten)))
    }
}

impl Reverser<'_> {
    fn blocked(&self, file: String, why: &str, help: &str) -> Failure {
        BLOCKED
            .error(format!("cannot {} this file: {why}", self.verb))
            .in_file(file)
            .help(help)
            .into()
    }

    fn gone(&self, file: String) -> Failure {
        let help =
            "if the layers or the baseline were changed since, as by a pull, take that back first";
        self.blocked(
            file,
            "its earlier version can no longer be generated, and is not in the history",
            help,
        )
    }

    fn kept(&self, wanted: Identity, name: &TreePath, role: Role) -> Option<Entry> {
        let entry = self
            .entry
            .kept(self.store, self.operation, wanted.digest, name, role)?;
        if entry.mode == wanted.mode {
            return Some(entry);
        }
        Some(Entry::new(
            File {
                mode: wanted.mode,
                ..entry.read().ok()?
            },
            name,
            role,
        ))
    }

    /// `None` when the file is already as it was.
    fn file(&self, file @ FileStep { folder, role, step }: &FileStep) -> Result<Option<Pending>> {
        let now = read::identity_at(&self.store.root.join(file.name()))?;
        let digest = |identity: Option<Identity>| identity.map(|identity| identity.digest);
        if digest(now) != digest(step.new) {
            let help =
                "put it back as the command left it, or make the change that you want by hand";
            let is_done = digest(now) == digest(step.old);
            return if is_done {
                Ok(None)
            } else {
                Err(self.blocked(file.name(), "something else has changed it since", help))
            };
        }
        let new = step
            .old
            .map(|old| {
                self.kept(old, &step.path, *role)
                    .ok_or_else(|| self.gone(file.name()))
            })
            .transpose()?;
        Ok(Some(Pending {
            folder: folder.clone(),
            path: step.path.clone(),
            role: *role,
            old: now,
            new,
        }))
    }

    fn tree(&self, draft: &mut Draft, steps: &TreeSteps, working: &WorkingCopy) -> Result<()> {
        if steps.folder != working.snapshot.rules.tree {
            return Err(self.blocked(
                SETTINGS_FILE.to_owned(),
                "`tree` names another folder now",
                &format!("set `tree = \"{}\"`", steps.folder),
            ));
        }
        let mut on_miss = working.on_miss();
        if let Some(StateBefore::Differing {
            selection,
            draws_conflicts,
            ..
        }) = &steps.state
        {
            draft.select(selection.clone());
            on_miss = if *draws_conflicts {
                OnMiss::DrawConflict
            } else {
                OnMiss::Skip
            };
        }
        let restored = draft.snapshot().ok().and_then(|snapshot| {
            let generation = BlobStore {
                snapshot: &snapshot,
                pack: &working.pack,
            }
            .generate(on_miss, draft.feedback())
            .ok()?;
            Some((snapshot, generation))
        });
        let around = Surroundings { working, restored };

        let state = steps
            .state
            .as_ref()
            .map(|before| self.state(before, &around))
            .transpose()?;
        let writes = steps
            .files
            .par_iter()
            .map(|step| self.tree_file(step, state.as_ref(), &around));
        let writes = collect_all(writes.collect::<Vec<_>>())?
            .into_iter()
            .flatten()
            .collect();
        draft.vacate(&steps.folder);
        draft.plan_tree(TreePlan::Set { writes, state });
        Ok(())
    }

    fn content(
        &self,
        path: &TreePath,
        wanted: Identity,
        Surroundings { working, restored }: &Surroundings,
    ) -> Option<File> {
        let is_wanted = |record: &&Record| record.digest == wanted.digest;
        let in_state = || {
            working
                .blobs()
                .file(working.state.as_ref()?.files.get(path).filter(is_wanted)?)
        };
        let generated = || {
            let (snapshot, generation) = restored.as_ref()?;
            let vanilla = || {
                snapshot
                    .baseline
                    .get(path)
                    .filter(|entry| entry.facts.digest == wanted.digest)?
                    .read()
                    .ok()
            };
            let record = generation.files.get(path).filter(is_wanted);
            record
                .and_then(|record| {
                    BlobStore {
                        snapshot,
                        pack: &working.pack,
                    }
                    .file(record)
                })
                .or_else(vanilla)
        };
        let file = generated()
            .or_else(in_state)
            .or_else(|| self.kept(wanted, path, Role::Tree)?.read().ok())?;
        Some(File {
            mode: wanted.mode,
            ..file
        })
    }

    /// The three-way merge of the file as the operation left it, as it is, and as it was.
    fn tree_file(
        &self,
        Transition { path, old, new }: &Transition,
        state: Option<&State>,
        around: &Surroundings,
    ) -> Result<Option<(TreePath, TreeWrite)>> {
        let (rules, now) = (
            &around.working.snapshot.rules,
            around.working.tree.get(path),
        );
        let (name, identity) = (rules.tree_file(path), now.map(Entry::identity));
        if identity == *old {
            return Ok(None);
        }
        let is_packed =
            |record: &Record| Some(record.identity()) == *old && record.packed.is_some();
        if identity == *new
            && state.is_some_and(|state| state.files.get(path).map_or(old.is_none(), is_packed))
        {
            return Ok(Some((path.clone(), TreeWrite::Generated)));
        }
        let read = |version: Option<Identity>| {
            version
                .map(|version| {
                    self.content(path, version, around)
                        .ok_or_else(|| self.gone(name.clone()))
                })
                .transpose()
        };
        let before = read(*old)?;
        if identity == *new {
            return Ok(Some((
                path.clone(),
                TreeWrite::Edited(before.map(Entry::of_tree)),
            )));
        }
        let (ours, base) = (now.map(Entry::read).transpose()?, read(*new).ok().flatten());
        let rule = rules.text.rule(path);
        let clash = |why: &str, line: Option<usize>| {
            if self.force {
                self.overwritten
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(path.clone());
                return Ok(before.clone());
            }
            let help = format!(
                "run `patcher {} --force`, which first saves your version under `.patcher/saved/`",
                self.verb
            );
            let blocked = self.blocked(
                name.clone(),
                &format!("it was edited since, and {why}"),
                &help,
            );
            Err(blocked.map(|error| Diagnostic { line, ..error }))
        };
        let merged = match (ours, before.clone()) {
            (Some(ours), before)
                if base
                    .as_ref()
                    .is_some_and(|base| base.reads_like(&ours, rule))
                    && before.is_none() =>
            {
                None
            }
            (Some(_), None) => clash("would be removed", None)?,
            (None, _) => clash("is gone", None)?,
            (Some(ours), Some(before)) => {
                let labels = Labels {
                    ours: "",
                    base: "",
                    theirs: "",
                };
                match merge_file(
                    (*new, base.as_ref()),
                    &ours,
                    &before,
                    (rule, Syntax::or_plain(path)),
                    true,
                    &labels,
                ) {
                    FileMerge::Clean(file) => Some(file),
                    FileMerge::Impossible(why) => clash(why, None)?,
                    FileMerge::Conflicted { line, .. } => {
                        clash("the same lines would change", Some(line + 1))?
                    }
                }
            }
        };
        Ok(Some((
            path.clone(),
            TreeWrite::Edited(merged.map(Entry::of_tree)),
        )))
    }

    fn state(&self, before: &StateBefore, around: &Surroundings) -> Result<State> {
        let (working, tree) = (around.working, around.working.snapshot.rules.tree.clone());
        let (selection, draws_conflicts, files, pristine) = match before {
            StateBefore::Empty => {
                return Ok(State {
                    tree,
                    ..State::default()
                });
            }
            // A state that names no tree says nothing about this one.
            StateBefore::Lost => return Ok(State::default()),
            StateBefore::Differing {
                selection,
                draws_conflicts,
                files,
                pristine,
            } => (selection.clone(), *draws_conflicts, files, pristine),
        };
        let mut state = State {
            tree,
            selection,
            draws_conflicts,
            fingerprint: None,
            is_clean: false,
            ..working.state.clone().unwrap_or_default()
        };
        collect_all(files.iter().map(|step| {
            let (name, now) = (
                working.snapshot.rules.tree_file(&step.path),
                state.files.get(&step.path).map(Record::identity),
            );
            if now != step.new && working.state.is_none() {
                return Err(self.blocked(
                    name,
                    "the tree, or the record of how it was made, is gone",
                    "make the change that you want by hand",
                ));
            }
            if now != step.new && now != step.old.as_ref().map(Record::identity) {
                return Err(self.blocked(
                    name,
                    "it was generated from other layers since",
                    "make the change that you want by hand",
                ));
            }
            if self.restore_record(step, &mut state.files, around)? {
                Ok(())
            } else {
                Err(self.gone(name))
            }
        }))?;
        for step in pristine {
            // A rebase has other places to look for what is missing here.
            if !self.restore_record(step, &mut state.pristine, around)? {
                state.pristine.remove(&step.path);
            }
        }

        if let Some((snapshot, generation)) = &around.restored
            && generation.require_whole().is_ok()
            && same_files(&generation.files, &state.files)
            && snapshot.check_lock().is_ok()
        {
            (state.fingerprint, state.is_clean) =
                (Some(snapshot.fingerprint()), generation.is_clean());
        }
        Ok(state)
    }

    /// Says whether the record's text was to be had.
    fn restore_record(
        &self,
        RecordStep { path, old, .. }: &RecordStep,
        records: &mut Records,
        around: &Surroundings,
    ) -> Result<bool> {
        let Some(mut record) = old.clone() else {
            records.remove(path);
            return Ok(true);
        };
        if record.packed.is_some() {
            let Some(file) = self.content(path, record.identity(), around) else {
                return Ok(false);
            };
            record.packed = read::loaded(&file)?
                .content
                .bytes()
                .map(|bytes| around.working.pack.put(bytes, record.digest))
                .transpose()?;
        }
        records.insert(path.clone(), record);
        Ok(true)
    }
}
