//! Fills a draft with the changes that undo an operation. An undo is recorded as an operation too,
//! and a redo undoes that.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::operation::{FileStep, RecordStep, StateBefore, Transition, TreeSteps};
use super::{Direction, LogEntry, Reversal};
use crate::core::code::Syntax;
use crate::core::conflict::Labels;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, collect_all};
use crate::core::family::OnMiss;
use crate::core::file::{File, Identity};
use crate::core::merge::{FileMerge, merge_file};
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::snapshot::Snapshot;
use crate::snapshot::files::Pending;
use crate::sys::scan::{Entry, Role};
use crate::sys::spelling::Spellings;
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
    /// "undo" or "redo", for messages.
    verb: &'static str,
    /// Whether edits that are in the way are saved and overwritten, instead of being an error.
    force: bool,
    /// The paths of those edits.
    overwritten: Mutex<Vec<TreePath>>,
}

/// The places that may still have the old tree's content, besides the history.
struct ContentSources<'a> {
    working: &'a WorkingCopy,
    /// The fork as it was before the operation, and the tree that it generates. `None` if it cannot
    /// be loaded.
    restored: Option<(Arc<Snapshot>, Generation)>,
}

impl Draft<'_> {
    /// Adds the changes that reverse `operation`. Fails with an error for each file where that
    /// would overwrite a later change.
    ///
    /// With `force`, conflicting edits of the tree are saved and overwritten instead, and the
    /// folder that they are saved in is returned.
    pub fn reverse(
        &mut self,
        entry: LogEntry,
        operation: &Operation,
        direction: Direction,
        force: bool,
    ) -> Result<Option<String>> {
        self.effects.reverses = Some(Reversal {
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
        let mut spellings = Spellings::default();
        for change in collect_all(
            operation
                .files
                .iter()
                .map(|file| reverser.restore_file(file, &mut spellings)),
        )?
        .into_iter()
        .flatten()
        {
            if change.new.is_none() && change.folder != "." {
                self.remove_if_empty(&change.folder);
            }
            self.put(change);
        }
        let Some((steps, working)) = operation.tree.as_ref().zip(working) else {
            return Ok(None);
        };
        reverser.restore_tree(self, steps, &working)?;
        let overwritten = reverser
            .overwritten
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        Ok(self.back_up(None, working.entries_at(&overwritten)))
    }
}

impl Reverser<'_> {
    fn blocked(&self, file: String, why: &str, help: &str) -> Failure {
        BLOCKED
            .error(format!(
                "cannot {} the change to this file: {why}",
                self.verb
            ))
            .in_file(file)
            .help(help)
            .into()
    }

    /// Returns the error for a file whose old content cannot be found.
    fn unavailable(&self, file: String) -> Failure {
        let help = "if the layers or the baseline have changed since then, for example through \
             `git pull`, revert that change first";
        self.blocked(
            file,
            "its earlier version can no longer be generated, and is not in the history",
            help,
        )
    }

    /// Returns a file with the `wanted` content and mode, if this operation's entry in the history
    /// has saved that content. `name` and `role` say where the file belongs: at which path, and
    /// whether in a baseline, a layer or the tree.
    fn saved_version(&self, wanted: Identity, name: &TreePath, role: Role) -> Option<Entry> {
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

    /// Returns the change that restores a file outside the tree, or `None` if it already has its
    /// old content.
    fn restore_file(
        &self,
        file @ FileStep { folder, role, step }: &FileStep,
        spellings: &mut Spellings,
    ) -> Result<Option<Pending>> {
        let top = self.store.root.join(folder);
        // After `Sea.rs` was renamed to `sea.rs`, a disk that ignores case still finds the old name.
        let now = if self.store.ignores_case() && spellings.differs(&top, &step.path)? {
            None
        } else {
            read::identity_at(&top.join(step.path.as_str()))?
        };
        let digest = |identity: Option<Identity>| identity.map(|identity| identity.digest);
        if digest(now) != digest(step.new) {
            let help = "put the file back as the command left it, then try again. Otherwise, \
                 make the change that you want by hand";
            let is_done = digest(now) == digest(step.old);
            return if is_done {
                Ok(None)
            } else {
                Err(self.blocked(
                    file.name(),
                    "something else has changed the file since the command ran",
                    help,
                ))
            };
        }
        let new = step
            .old
            .map(|old| {
                self.saved_version(old, &step.path, *role)
                    .ok_or_else(|| self.unavailable(file.name()))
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

    /// Plans the writes that restore the tree and its state.
    fn restore_tree(
        &self,
        draft: &mut Draft,
        steps: &TreeSteps,
        working: &WorkingCopy,
    ) -> Result<()> {
        if steps.folder != working.snapshot.rules.tree {
            return Err(self.blocked(
                SETTINGS_FILE.to_owned(),
                "the `tree` setting has been changed to another folder since the command ran",
                &format!(
                    "set `tree = \"{}\"` in `patcher.toml`, then try again",
                    steps.folder
                ),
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
        let sources = ContentSources { working, restored };

        let state = steps
            .state
            .as_ref()
            .map(|before| self.old_state(before, &sources))
            .transpose()?;
        let writes = steps
            .files
            .par_iter()
            .map(|step| self.restore_tree_file(step, state.as_ref(), &sources));
        let writes = collect_all(writes.collect::<Vec<_>>())?
            .into_iter()
            .flatten()
            .collect();
        draft.remove_if_empty(&steps.folder);
        draft.plan_tree(TreePlan::Set { writes, state });
        Ok(())
    }

    /// Looks for the `wanted` version of a file in what the old fork generates, in its baseline, in
    /// the pack, and last in the history.
    fn find_content(
        &self,
        path: &TreePath,
        wanted: Identity,
        ContentSources { working, restored }: &ContentSources,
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
            .or_else(|| self.saved_version(wanted, path, Role::Tree)?.read().ok())?;
        Some(File {
            mode: wanted.mode,
            ..file
        })
    }

    /// Returns the write that restores a file of the tree, or `None` if it already has its old
    /// content. If the user has edited the file since the operation, the edit is kept by a
    /// three-way merge.
    fn restore_tree_file(
        &self,
        Transition { path, old, new }: &Transition,
        state: Option<&State>,
        sources: &ContentSources,
    ) -> Result<Option<(TreePath, TreeWrite)>> {
        let (rules, now) = (
            &sources.working.snapshot.rules,
            sources.working.tree.get(path),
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
                    self.find_content(path, version, sources)
                        .ok_or_else(|| self.unavailable(name.clone()))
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
        let ours = now.map(Entry::read).transpose()?;
        let base = read(*new).ok().flatten();
        let file = match merge_edit(path, (*new, base), ours, before.as_ref(), rules) {
            Ok(merged) => merged,
            Err(_) if self.force => {
                let overwritten = self.overwritten.lock();
                overwritten
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(path.clone());
                before
            }
            Err((why, line)) => {
                let help = format!(
                    "run `patcher {} --force` to overwrite the file. Your version is saved under \
                     `.patcher/saved/` first",
                    self.verb
                );
                let blocked = self.blocked(
                    name,
                    &format!("you have changed the file since the command ran, and {why}"),
                    &help,
                );
                return Err(blocked.map(|error| Diagnostic { line, ..error }));
            }
        };
        Ok(Some((
            path.clone(),
            TreeWrite::Edited(file.map(Entry::of_tree)),
        )))
    }

    /// Rebuilds the state from before the operation. It gets a fingerprint only if the restored
    /// fork still generates exactly its files.
    fn old_state(&self, before: &StateBefore, sources: &ContentSources) -> Result<State> {
        let (working, tree) = (sources.working, sources.working.snapshot.rules.tree.clone());
        let (selection, draws_conflicts, files, pristine) = match before {
            StateBefore::Empty => {
                return Ok(State {
                    tree,
                    ..State::default()
                });
            }
            // The default state has no folder name, so it is read as if it were lost.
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
                    "the tree has been deleted, or patcher no longer knows how it was generated",
                    "make the change that you want by hand",
                ));
            }
            if now != step.new && now != step.old.as_ref().map(Record::identity) {
                return Err(self.blocked(
                    name,
                    "the file has been generated again from different layers since the command \
                     ran",
                    "make the change that you want by hand",
                ));
            }
            if self.restore_record(step, &mut state.files, sources)? {
                Ok(())
            } else {
                Err(self.unavailable(name))
            }
        }))?;
        for step in pristine {
            // Only a rebase needs these, and it can find them elsewhere.
            if !self.restore_record(step, &mut state.pristine, sources)? {
                state.pristine.remove(&step.path);
            }
        }

        if let Some((snapshot, generation)) = &sources.restored
            && generation.require_applied().is_ok()
            && same_files(&generation.files, &state.files)
            && snapshot.check_lock().is_ok()
        {
            (state.fingerprint, state.is_clean) =
                (Some(snapshot.fingerprint()), generation.is_clean());
        }
        Ok(state)
    }

    /// Restores one path in `records`, which belong to the tree's state, to what it was before the
    /// operation. The file's text goes back into the pack, and a path that had no record is
    /// removed. Returns false if the text is no longer available.
    fn restore_record(
        &self,
        RecordStep { path, old, .. }: &RecordStep,
        records: &mut Records,
        sources: &ContentSources,
    ) -> Result<bool> {
        let Some(mut record) = old.clone() else {
            records.remove(path);
            return Ok(true);
        };
        if record.packed.is_some() {
            let Some(file) = self.find_content(path, record.identity(), sources) else {
                return Ok(false);
            };
            record.packed = read::loaded(&file)?
                .content
                .bytes()
                .map(|bytes| sources.working.pack.put(bytes, record.digest))
                .transpose()?;
        }
        records.insert(path.clone(), record);
        Ok(true)
    }
}

/// Merges the user's version of a file (`ours`) with the version from `before` the operation. The
/// merge base is the version that the operation left. `None` stands for no file.
///
/// The error says why the two conflict, and at which line.
fn merge_edit(
    path: &TreePath,
    (base_identity, base): (Option<Identity>, Option<File>),
    ours: Option<File>,
    before: Option<&File>,
    rules: &Rules,
) -> std::result::Result<Option<File>, (&'static str, Option<usize>)> {
    let rule = rules.text.rule(path);
    let ours = ours.ok_or(("it no longer exists", None))?;
    let Some(before) = before else {
        // A new BOM or other line ends are no reason to keep the file.
        let is_unedited = base.is_some_and(|base| base.reads_like(&ours, rule));
        return if is_unedited {
            Ok(None)
        } else {
            Err(("it would have to be removed", None))
        };
    };
    let labels = Labels {
        ours: "",
        base: "",
        theirs: "",
    };
    let reading = (rule, Syntax::or_plain(path));
    match merge_file(
        (base_identity, base.as_ref()),
        &ours,
        before,
        reading,
        true,
        &labels,
    ) {
        FileMerge::Clean(file) => Ok(Some(file)),
        FileMerge::Impossible(why) => Err((why, None)),
        FileMerge::Conflicted { line, .. } => Err((
            "the lines that you edited would have to change",
            Some(line + 1),
        )),
    }
}
