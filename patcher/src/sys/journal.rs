//! Changes many files as one step.
//!
//! New content is staged first, so a full disk changes nothing. A journal then lists the renames that
//! put it in place. A failure undoes them; after a kill, the next command carries them on. Each step
//! checks what it is about to replace, so a file that was edited in between is left alone.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::checksummed::Checksummed;
use super::pack::Pack;
use super::path::is_taken;
use super::scan::Entry;
use super::spelling::{self, Spellings};
use super::state::State;
use super::{Store, fault, read, retry, write};
use crate::core::diagnostic::{Code, Failure, IO, Result, collect_all, list_some};
use crate::core::file::{Digest, File, Mode};
use crate::core::names::STORE_FOLDER;
use crate::core::path::TreePath;
use crate::sys::feedback::Feedback;
use crate::sys::write::FileDate;

pub const IN_THE_WAY: Code = Code::problem("path-in-the-way");
pub(super) const CHANGED: Code = Code::problem("changed-meanwhile");
const RECOVERED: Code = Code::problem("recovered");

/// One file's change.
pub struct Replacement<'a> {
    /// Relative to the fork's folder. Created if need be, and never removed.
    pub folder: &'a str,
    pub path: &'a TreePath,
    /// What must be there now.
    pub old: Option<Digest>,
    /// `None` removes the file.
    pub new: Option<&'a Entry>,
    /// It exists nowhere else, so it is flushed to disk before anything relies on it.
    pub is_precious: bool,
    pub date: FileDate,
}

/// The place of a change whose file the caller creates. The fields are those of a [`Replacement`].
pub struct Target<'a> {
    pub folder: &'a str,
    pub path: &'a TreePath,
    pub old: Option<Digest>,
}

#[derive(Debug, Serialize, Deserialize)]
struct JournalStep {
    id: usize,
    folder: String,
    path: TreePath,
    old: Option<Digest>,
    new: Option<Digest>,
    is_precious: bool,
}

impl JournalStep {
    fn backup_name(&self) -> String {
        format!("{}.old", self.id)
    }

    /// A path of the step's folder, as diagnostics name it.
    fn name(&self, path: &str) -> String {
        if self.folder == "." {
            path.to_owned()
        } else {
            format!("{}/{path}", self.folder)
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Journal {
    /// A folder that did not exist, staged whole.
    new_folder: Option<String>,
    steps: Vec<JournalStep>,
}

impl Checksummed for Journal {
    const HEADER: &str = "patcher journal 1\n";
}

const KEEPING: &str = "keeping";

/// What is to outlast a transaction.
#[derive(Serialize, Deserialize)]
pub struct Keeping {
    /// From `.patcher`.
    pub folder: String,
    /// The replaced files that are not worth keeping.
    pub discarded: Vec<String>,
}

impl Checksummed for Keeping {
    const HEADER: &str = "patcher keeping 1\n";
}

/// Where a transaction keeps its files.
struct Staging<'a> {
    store: &'a Store,
    folder: PathBuf,
}

/// Dropping it uncommitted changes nothing.
pub struct Transaction<'a> {
    staging: Staging<'a>,
    next_id: AtomicUsize,
    journal: Mutex<Journal>,
    /// The ids of the files that were written ahead, and have no step yet.
    ahead: Mutex<HashMap<(Mode, Digest), Vec<usize>>>,
}

impl<'a> Transaction<'a> {
    pub fn begin(store: &'a Store) -> Result<Self> {
        let staging = Staging::new(store);
        write::create_folders(&staging.folder)?;
        Ok(Self {
            staging,
            next_id: AtomicUsize::new(0),
            journal: Mutex::default(),
            ahead: Mutex::default(),
        })
    }

    /// Runs `work` while `entries`, which are about to be staged, go to disk. For many files, that
    /// takes as long as proving them.
    pub fn write_ahead<T: Send>(
        &self,
        entries: &[Entry],
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<T> {
        if entries.len() <= write::FEW_FILES {
            return work();
        }
        let write = |entry: &Entry| {
            let id = self.next_id.fetch_add(1, Ordering::Relaxed);
            let path = self.staging.staged_as(id);
            write::create(&path, &entry.unread()?)?;
            let mut ahead = self.ahead.lock().unwrap_or_else(PoisonError::into_inner);
            ahead
                .entry((entry.mode, entry.facts.digest))
                .or_default()
                .push(id);
            Ok(path)
        };
        std::thread::scope(|scope| {
            let write_all = || {
                let paths = entries.iter().map(write).collect::<Result<_>>();
                // This only waits, so it gets no worker's thread. Without one, the commit flushes them.
                // It may hand the files to the workers, so one of those must be free while we wait for it.
                paths.map(|paths| {
                    let flush = || write::sync_all(paths);
                    let has_free_worker = rayon::current_num_threads() > 1;
                    has_free_worker.then(|| std::thread::Builder::new().spawn_scoped(scope, flush))
                })
            };
            let (flusher, value) = rayon::join(write_all, work);
            let value = value?;
            if let Some(Ok(flusher)) = flusher? {
                flusher
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok(value)
        })
    }

    /// Gives the name under which [`Transaction::keep_as`] keeps the file that is replaced.
    pub fn stage(&self, change: &Replacement) -> Result<String> {
        let written = change.new.and_then(|entry| {
            let mut ahead = self.ahead.lock().unwrap_or_else(PoisonError::into_inner);
            ahead.get_mut(&(entry.mode, entry.facts.digest))?.pop()
        });
        let step = JournalStep {
            id: written.unwrap_or_else(|| self.next_id.fetch_add(1, Ordering::Relaxed)),
            folder: change.folder.to_owned(),
            path: change.path.clone(),
            old: change.old,
            new: change.new.map(|entry| entry.facts.digest),
            is_precious: change.is_precious,
        };
        if let (Some(entry), None) = (change.new, written) {
            write::create_dated(&self.staging.staged(&step), &entry.unread()?, change.date)?;
        }
        let backup = step.backup_name();
        self.add(step);
        Ok(backup)
    }

    /// Stages a precious file with the digest `new`, which `make` creates at the path that it is given.
    /// Without a digest, the file at `target` is removed.
    pub fn stage_made(
        &self,
        target: &Target,
        new: Option<Digest>,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let step = JournalStep {
            id: self.next_id.fetch_add(1, Ordering::Relaxed),
            folder: target.folder.to_owned(),
            path: target.path.clone(),
            old: target.old,
            new,
            is_precious: true,
        };
        if new.is_some() {
            make(&self.staging.staged(&step))?;
        }
        self.add(step);
        Ok(())
    }

    fn add(&self, step: JournalStep) {
        let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        journal.steps.push(step);
    }

    /// Adds a file to what [`Transaction::keep_as`] keeps.
    pub fn attach(&self, name: &str, file: &File) -> Result<()> {
        write::create(&self.staging.folder.join(name), file)
    }

    /// Once the changes are made, the files that they replaced become `keeping.folder`, in one rename.
    pub fn keep_as(&self, keeping: &Keeping) -> Result<()> {
        self.attach(KEEPING, &File::regular(keeping.seal()))
    }

    /// Gives an empty folder to fill, which becomes `folder` in a single rename.
    pub fn stage_folder(&self, folder: &str) -> Result<PathBuf> {
        self.journal
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .new_folder = Some(folder.to_owned());
        write::create_folders(&self.staging.whole_folder()).map(|()| self.staging.whole_folder())
    }

    /// `state`, with the pack that it refers to, takes effect together with the changes.
    pub fn commit(mut self, state: Option<(State, &Pack)>) -> Result<()> {
        let mut journal = std::mem::take(
            self.journal
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner),
        );
        journal
            .steps
            .sort_by(|a, b| (&a.folder, &a.path).cmp(&(&b.folder, &b.path)));
        let staging = &self.staging;
        let stage_state = || {
            let Some((mut state, pack)) = state else {
                return Ok(());
            };
            pack.finish(&mut state, staging.folder.join("pack"))?;
            let staged = write::create(&staging.folder.join("state"), &File::regular(state.seal()));
            // A command that is about to end need not wait until its records are freed.
            rayon::spawn(move || drop(state));
            staged
        };
        let precious = journal
            .steps
            .iter()
            .filter(|step| step.is_precious && step.new.is_some());
        let mut flushed: Vec<PathBuf> = precious.map(|step| staging.staged(step)).collect();
        let draft = staging.folder.join("journal-draft");
        write::create(&draft, &File::regular(journal.seal()))?;
        // After a power cut, steps that only make sense together need their journal.
        let needs_journal =
            journal.steps.len() > 1 && journal.steps.iter().any(|step| step.is_precious);
        flushed.extend(needs_journal.then(|| draft.clone()));
        let (staged, synced) = rayon::join(stage_state, || write::sync_all(flushed));
        staged.and(synced)?;
        write::rename(&draft, &staging.journal())?;
        let outcome = if needs_journal {
            write::sync(&staging.folder)
        } else {
            Ok(())
        }
        .and_then(|()| staging.carry_out(&journal, journal.steps.iter().collect()))
        .and_then(|blocked| {
            Failure::unless_empty(blocked.into_iter().flat_map(|(_, why)| why.0).collect())
        });
        if let Err(failure) = outcome.and_then(|()| staging.install_state()) {
            // If undoing fails too, the journal stays and the next command goes forward instead.
            let _ = staging
                .undo(&journal)
                .and_then(|()| write::remove(&staging.journal()));
            return Err(failure);
        }
        // Everything is in place; a journal that stays is found to be done.
        let _ = staging.close();
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.staging.folder.exists() && !self.staging.journal().exists() {
            let _ = write::remove_all(&self.staging.folder);
        }
    }
}

/// Finishes the transaction of a command that was killed, if there is one.
pub fn recover(store: &Store, feedback: &Feedback) -> Result<()> {
    let staging = Staging::new(store);
    if let Some(journal) = Journal::load(&staging.journal()) {
        feedback.notice("Finishing an interrupted command");
        staging.finish_corrections(&journal)?;
        let pending = journal.steps.iter().filter(|step| !staging.is_done(step));
        // What was not flushed may have come back from a power cut empty.
        let is_whole = |step: &&JournalStep| {
            step.new.is_none() || read::digest_at(&staging.staged(step)) == Ok(step.new)
        };
        let (whole, damaged): (Vec<_>, Vec<_>) = pending.partition(is_whole);
        let mut blocked = staging.carry_out(&journal, whole)?;
        blocked.extend(
            damaged
                .into_iter()
                .map(|step| (Some(step), changed(&step.name(step.path.as_str())))),
        );
        if !blocked.is_empty() {
            staging.make_do_without(&journal, &blocked, feedback)?;
        }
        staging.install_state()?;
        staging.close()?;
    }
    write::remove_all(&staging.folder)
}

/// Fails if a killed command has left its changes half made. For a store that cannot [`recover`].
pub fn refuse_if_unfinished(store: &Store) -> Result<()> {
    let journal = Staging::new(store).journal();
    if read::mode_and_size(&journal)?.is_none() {
        return Ok(());
    }
    let error = IO
        .error("a command was interrupted, and finishing it needs write access to the fork")
        .in_file(format!("{}/staging/journal", store.name))
        .help(
            "run `patcher status` as a user who can write to the fork's folder. That finishes \
             the interrupted command",
        );
    Err(error.into())
}

/// A step that found something else in its place; `None` stands for the new folder.
type Blocked<'j> = (Option<&'j JournalStep>, Failure);

impl<'a> Staging<'a> {
    fn new(store: &'a Store) -> Self {
        Self {
            store,
            folder: store.folder.join("staging"),
        }
    }

    fn journal(&self) -> PathBuf {
        self.folder.join("journal")
    }

    fn whole_folder(&self) -> PathBuf {
        self.folder.join("folder")
    }

    fn staged(&self, step: &JournalStep) -> PathBuf {
        self.staged_as(step.id)
    }

    fn staged_as(&self, id: usize) -> PathBuf {
        self.folder.join(format!("{id}.new"))
    }

    fn backup(&self, step: &JournalStep) -> PathBuf {
        self.folder.join(step.backup_name())
    }

    fn target(&self, step: &JournalStep) -> PathBuf {
        self.store.root.join(&step.folder).join(step.path.as_str())
    }

    /// Each step is one rename, so the staging folder itself shows how far things got.
    fn is_done(&self, step: &JournalStep) -> bool {
        if step.new.is_some() {
            !is_taken(&self.staged(step))
        } else {
            is_taken(&self.backup(step))
        }
    }

    fn carry_out<'j>(
        &self,
        journal: &'j Journal,
        pending: Vec<&'j JournalStep>,
    ) -> Result<Vec<Blocked<'j>>> {
        retry::start_afresh();
        let mut blocked = Vec::new();
        if let Some(folder) = journal
            .new_folder
            .as_ref()
            .filter(|_| is_taken(&self.whole_folder()))
        {
            let target = self.store.root.join(folder);
            if is_taken(&target) {
                blocked.push((None, changed(folder)));
            } else {
                target.parent().map_or(Ok(()), write::create_folders)?;
                write::rename(&self.whole_folder(), &target)?;
            }
        }
        // Removals first: a file may make way for a folder, or a folder for a file.
        let (removals, writes): (Vec<&JournalStep>, Vec<&JournalStep>) =
            pending.into_iter().partition(|step| step.new.is_none());
        let take = |steps: Vec<&'j JournalStep>| {
            // The steps are sorted, so most of a folder's follow each other.
            let outcomes = steps.into_par_iter().map_init(
                || None,
                |last_folder, step| Ok(self.step(step, last_folder)?.map(|why| (Some(step), why))),
            );
            collect_all(outcomes.collect::<Vec<_>>())
                .map(|outcomes| outcomes.into_iter().flatten())
                .map_err(first_only)
        };
        blocked.extend(take(removals)?);
        journal
            .steps
            .iter()
            .filter(|step| step.new.is_none())
            .for_each(|step| self.prune(step));
        blocked.extend(take(writes)?);
        let added = journal.steps.iter().filter(|step| step.old.is_none());
        self.correct_spelling(added.filter(|step| step.new.is_some() && self.is_done(step)))?;
        let precious = journal.steps.iter().filter(|step| step.is_precious);
        let mut folders: Vec<PathBuf> = precious
            .filter_map(|step| Some(self.target(step).parent()?.to_owned()))
            .collect();
        folders.dedup();
        write::sync_all(folders)?;
        Ok(blocked)
    }

    /// Gives the reason if the step cannot be taken. `last_folder` is the one that a file was last put into,
    /// which is known to be a folder with no link above it.
    fn step(
        &self,
        step: &JournalStep,
        last_folder: &mut Option<PathBuf>,
    ) -> Result<Option<Failure>> {
        let (target, top) = (self.target(step), self.store.root.join(&step.folder));
        let name = |path: &str| step.name(path);
        let in_the_way = |path: &str, what: &str| {
            let error = IN_THE_WAY.error(format!(
                "{what} is in the way, so `{}` cannot be written",
                name(step.path.as_str())
            ));
            Ok(Some(
                error
                    .in_file(name(path))
                    .help("move it somewhere else, then try again")
                    .into(),
            ))
        };
        let is_no_folder = |folder: &&str| {
            fs::symlink_metadata(top.join(folder)).is_ok_and(|metadata| !metadata.is_dir())
        };
        let is_checked = last_folder.as_deref() == target.parent();
        if !is_checked && let Some(folder) = step.path.folders().find(is_no_folder) {
            return if step.new.is_some() {
                in_the_way(folder, "a file or link")
            } else {
                Ok(None)
            };
        }
        let is_occupied = is_taken(&target);
        let found = if is_occupied {
            read::digest_at(&target)?
        } else {
            None
        };
        if found != step.old && found != step.new {
            return Ok(Some(changed(&name(step.path.as_str()))));
        }
        fault::before_replacing(&target);
        let rename = |from: &Path, to: &Path| {
            let is_done = write::rename_if(from, to, &|| Ok(read::digest_at(&target)? == found))?;
            Ok((!is_done).then(|| changed(&name(step.path.as_str()))))
        };
        match (found, step.new) {
            (None, None) => return Ok(None),
            (Some(_), None) => return rename(&target, &self.backup(step)),
            (Some(_), Some(_)) if is_taken(&self.backup(step)) => {}
            (Some(_), Some(_)) => write::duplicate(&target, &self.backup(step))?,
            (None, Some(_)) if is_occupied && !write::remove_if_empty(&target) => {
                return in_the_way(step.path.as_str(), "a folder");
            }
            (None, Some(_)) => target
                .parent()
                .filter(|folder| !is_checked && !folder.is_dir())
                .map_or(Ok(()), write::create_folders)?,
        }
        *last_folder = target.parent().map(Path::to_owned);
        rename(&self.staged(step), &target)
    }

    /// Gives the paths of `steps` their exact spelling on a disk that ignores case. When `Gui/a.rs`
    /// becomes `GUI/a.rs`, ignored files may keep the folder `Gui` from being removed and made anew.
    fn correct_spelling<'j>(&self, steps: impl IntoIterator<Item = &'j JournalStep>) -> Result<()> {
        if self.store.ignores_case() {
            let mut spellings = Spellings::default();
            for step in steps {
                spellings.correct(&self.store.root.join(&step.folder), &step.path)?;
            }
        }
        Ok(())
    }

    fn finish_corrections(&self, journal: &Journal) -> Result<()> {
        if self.store.ignores_case() {
            for step in &journal.steps {
                spelling::finish_correction(&self.store.root.join(&step.folder), &step.path)?;
            }
        }
        Ok(())
    }

    fn prune(&self, step: &JournalStep) {
        let top = self.store.root.join(&step.folder);
        let _ = step
            .path
            .folders()
            .rev()
            .try_for_each(|folder| fs::remove_dir(top.join(folder)));
    }

    fn undo(&self, journal: &Journal) -> Result<()> {
        self.finish_corrections(journal)?;
        let (removals, writes): (Vec<&JournalStep>, Vec<&JournalStep>) = journal
            .steps
            .iter()
            .filter(|step| self.is_done(step))
            .partition(|step| step.new.is_none());
        for step in writes {
            if is_taken(&self.backup(step)) {
                // Staged again first, so that the target is never missing.
                write::duplicate(&self.target(step), &self.staged(step))?;
                write::rename(&self.backup(step), &self.target(step))?;
            } else {
                write::rename(&self.target(step), &self.staged(step))?;
            }
        }
        journal
            .steps
            .iter()
            .filter(|step| step.old.is_none())
            .for_each(|step| self.prune(step));
        for step in &removals {
            self.target(step)
                .parent()
                .map_or(Ok(()), write::create_folders)?;
            write::rename(&self.backup(step), &self.target(step))?;
        }
        self.correct_spelling(removals)?;
        match journal
            .new_folder
            .as_ref()
            .filter(|_| !is_taken(&self.whole_folder()))
        {
            Some(folder) => write::rename(&self.store.root.join(folder), &self.whole_folder()),
            None => Ok(()),
        }
    }

    /// Ends the transaction, by moving or removing its journal.
    fn close(&self) -> Result<()> {
        let Some(Keeping { folder, discarded }) = Keeping::load(&self.folder.join(KEEPING)) else {
            return write::remove(&self.journal());
        };
        let kept = self.store.folder.join(folder);
        kept.parent()
            .filter(|parent| !parent.is_dir())
            .map_or(Ok(()), write::create_folders)?;
        write::rename(&self.folder, &kept)?;
        // What stays of these only takes space.
        let names = discarded
            .par_iter()
            .map(String::as_str)
            .chain(["journal", KEEPING]);
        names.for_each(|name| drop(fs::remove_file(kept.join(name))));
        Ok(())
    }

    /// The pack goes first: a state that meets the wrong pack finds no merge base, and refuses to merge.
    fn install_state(&self) -> Result<()> {
        let staged = ["pack", "state"]
            .into_iter()
            .filter(|name| is_taken(&self.folder.join(name)));
        staged.into_iter().try_for_each(|name| {
            write::rename(&self.folder.join(name), &self.store.folder.join(name))
        })
    }

    /// Keeps what could not be written, and corrects the staged state so that it claims nothing untrue.
    fn make_do_without(
        &self,
        journal: &Journal,
        blocked: &[Blocked],
        feedback: &Feedback,
    ) -> Result<()> {
        let steps: Vec<&JournalStep> = blocked.iter().filter_map(|(step, _)| *step).collect();
        let staged_state = self.folder.join("state");
        if let Some(mut state) = State::load(&staged_state) {
            let old = State::load(&State::path(self.store)).unwrap_or_default();
            if steps.len() == blocked.len() && steps.iter().all(|step| step.folder == state.tree) {
                steps
                    .iter()
                    .for_each(|step| copy_record(&old, &mut state, &step.path));
            } else {
                // The layers did not get everything, so the tree's edits must still count as edits.
                let new = std::mem::replace(&mut state, old);
                let written = journal.steps.iter().filter(|step| {
                    step.folder == new.tree && !step.is_precious && self.is_done(step)
                });
                written.for_each(|step| copy_record(&new, &mut state, &step.path));
            }
            state.fingerprint = None;
            write::remove(&self.folder.join("pack"))?;
            write::replace(&staged_state, state.seal())?;
        }
        let backup = self.store.new_backup_folder();
        // What an install writes is still in its pack, or among the files that it keeps.
        let is_in_a_fork = self.store.name == STORE_FOLDER;
        let precious: Vec<_> = steps
            .iter()
            .filter(|step| is_in_a_fork && step.is_precious && step.new.is_some())
            .collect();
        for step in &precious {
            let saved = self
                .store
                .root
                .join(&backup)
                .join(step.folder.rsplit('/').next().unwrap_or_default())
                .join(step.path.as_str());
            saved.parent().map_or(Ok(()), write::create_folders)?;
            write::copy_all(&self.staged(step), &saved)?;
        }
        let names = list_some(
            blocked
                .iter()
                .flat_map(|(_, why)| &why.0)
                .filter_map(|why| why.file.as_ref()),
        );
        let mut warning = RECOVERED.warning(format!(
            "an earlier command was interrupted. These paths have changed since then, so they \
             were left as they are: {names}"
        ));
        if !precious.is_empty() {
            warning = warning.note(format!(
                "the files that the command was about to write there are saved in `{backup}`"
            ));
        }
        feedback.report(warning.help("run the interrupted command again"));
        Ok(())
    }
}

fn copy_record(from: &State, to: &mut State, path: &TreePath) {
    match from.files.get(path) {
        Some(record) => to.files.insert(path.clone(), record.clone()),
        None => to.files.remove(path),
    };
}

fn changed(name: &str) -> Failure {
    CHANGED
        .error("this path changed while the command was running, so nothing was written")
        .in_file(name)
        .help("run the command again")
        .into()
}

/// A full disk fails every write; one error says it.
pub fn first_only(mut failure: Failure) -> Failure {
    failure.0.truncate(1);
    failure
}
