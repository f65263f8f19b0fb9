//! A draft is a fork as it will be once a command's changes are written.
//!
//! The changes exist only in memory, so a command can clone a draft, try something, and drop the clone.
//! This module has the ways to read a draft and to plan what else its commit does. `put`, `rewrite` and
//! `restack` change its files, and `proof` checks them.

pub mod proof;
mod put;
mod restack;
mod rewrite;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::proof::ProofReport;
pub use self::rewrite::Taken;
use super::Intent;
use super::commit::tree::TreePlan;
use super::history::Reversal;
use super::working_copy::{self, Loaded, Purpose, WorkingCopy};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::snapshot::files::Files;
use crate::snapshot::origins::TreeEdits;
use crate::snapshot::settings::Settings;
use crate::snapshot::setup::Setup;
use crate::sources::Access;
use crate::sources::command::Consent;
use crate::sys::feedback::Feedback;
use crate::sys::scan::Listing;
use crate::sys::write;

#[derive(Clone)]
pub struct Draft<'w> {
    pub(super) intent: Intent,
    /// The fork's folder, with the draft's changes laid over it.
    pub(super) files: Files<'w>,
    derived: Derived,
    /// The tree and the fork as they are on disk, once loaded. The draft's changes do not affect this.
    pub(super) working: Option<Arc<WorkingCopy>>,
    pub(super) claims: Claims,
    pub(super) effects: Effects,
    /// Diagnostics to report once the draft is written. An error here is about work that the command had
    /// to leave undone, such as a conflict, and does not stop the commit.
    pub(super) reports: Vec<Diagnostic>,
}

/// A cache of the values that follow from a draft's files. Each is computed when it is first needed, and
/// any change to the files clears them all.
#[derive(Clone, Default)]
struct Derived {
    settings: Option<Arc<Settings>>,
    snapshot: Option<Arc<Snapshot>>,
    /// The result of [`Draft::generate`].
    generated: Option<Arc<ProofReport>>,
}

impl Derived {
    fn of(snapshot: Arc<Snapshot>) -> Self {
        Self {
            settings: Some(Arc::clone(&snapshot.settings)),
            snapshot: Some(snapshot),
            generated: None,
        }
    }
}

/// What the command says about its changes, for the proof to check or to take into account.
#[derive(Clone, Default)]
pub(super) struct Claims {
    /// The paths whose layer files were written from a weave, and so are already in the form that an
    /// extract would give them.
    rewritten: BTreeSet<TreePath>,
    /// The file that the layers must generate at each of these paths, or `None` for no file.
    pub promised: TreeEdits,
    /// Prove every family, and not only those whose files change.
    covers_all: bool,
    /// The disabled mods that the user is already warned of, so that their faults need no second warning.
    pub unfit_mods: BTreeSet<String>,
}

/// What the commit does besides writing the draft's files.
#[derive(Clone, Default)]
pub(super) struct Effects {
    pub tree: TreePlan,
    /// Folders under `.patcher/saved`, each with the files to copy there before anything is replaced.
    pub backups: Vec<(String, Listing)>,
    /// Folders to remove afterwards if they are empty.
    pub vacated: BTreeSet<String>,
    /// The operation of the history that the draft undoes or redoes.
    pub reverses: Option<Reversal>,
}

impl<'w> Draft<'w> {
    pub(super) fn new(mut files: Files<'w>, intent: Intent) -> Self {
        if intent.is_offline {
            files.access = Access::CacheOnly;
        }
        files.consent = match intent.consent {
            Some(consent) => consent,
            None if intent.is_dry_run => Consent::None,
            None => Consent::All,
        };
        Self {
            intent,
            files,
            derived: Derived::default(),
            working: None,
            claims: Claims::default(),
            effects: Effects::default(),
            reports: Vec::new(),
        }
    }

    pub fn files(&self) -> &Files<'w> {
        &self.files
    }

    pub fn is_dry_run(&self) -> bool {
        self.intent.is_dry_run
    }

    pub fn feedback(&self) -> &'w Feedback {
        self.files.feedback
    }

    pub fn setup(&mut self) -> Result<Setup<'w>> {
        let files = self.files.clone();
        let setup = match self.derived.settings.clone() {
            Some(settings) => Setup { files, settings },
            None => Setup::read(files)?,
        };
        self.derived.settings = Some(Arc::clone(&setup.settings));
        Ok(setup)
    }

    /// Returns the fork with the draft's changes so far.
    pub fn snapshot(&mut self) -> Result<Arc<Snapshot>> {
        if let Some(snapshot) = &self.derived.snapshot {
            return Ok(Arc::clone(snapshot));
        }
        let setup = self.setup()?;
        let mut selection = self
            .intent
            .selection
            .get_or_insert_with(|| working_copy::last_selection(&setup))
            .clone();
        working_copy::forget_missing_layer(&mut selection, &setup.settings);
        Ok(Arc::clone(
            self.derived
                .snapshot
                .insert(Arc::new(setup.snapshot(&selection)?)),
        ))
    }

    /// Returns [`Draft::snapshot`] if it is already loaded.
    pub(super) fn loaded_snapshot(&self) -> Option<&Arc<Snapshot>> {
        self.derived.snapshot.as_ref()
    }

    /// Returns the tree and the fork as they are on disk, without the draft's changes.
    pub fn working(&mut self) -> Result<Arc<WorkingCopy>> {
        if let Some(working) = &self.working {
            return Ok(Arc::clone(working));
        }
        let working = WorkingCopy::load(&self.setup_on_disk()?, self.intent.selection.clone())?;
        Ok(self.cache_working_copy(Arc::new(working)))
    }

    /// Like [`Draft::working`], but skips the loading if the fork is up to date.
    pub fn load_unless_up_to_date(&mut self, purpose: Purpose) -> Result<Loaded> {
        let setup = self.setup_on_disk()?;
        let loaded =
            WorkingCopy::load_unless_up_to_date(&setup, self.intent.selection.clone(), purpose)?;
        match &loaded {
            Loaded::UpToDate { .. } => self.warn_of(setup.unlisted_layers()),
            Loaded::WorkingCopy(working) => _ = self.cache_working_copy(Arc::clone(working)),
        }
        Ok(loaded)
    }

    /// Like [`Draft::setup`], but without the draft's changes.
    pub(super) fn setup_on_disk(&mut self) -> Result<Setup<'w>> {
        if self.is_unchanged() {
            self.setup()
        } else {
            let mut files = Files::new(self.files.store, self.feedback());
            (files.access, files.consent) = (self.files.access, self.files.consent);
            Setup::read(files)
        }
    }

    /// While the draft has no changes, the working copy's snapshot is the draft's too, which saves a load.
    fn cache_working_copy(&mut self, working: Arc<WorkingCopy>) -> Arc<WorkingCopy> {
        if self.is_unchanged() {
            self.intent.selection = Some(working.snapshot.selection.clone());
            self.derived = Derived::of(Arc::clone(&working.snapshot));
        }
        Arc::clone(self.working.insert(working))
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.files.pending().next().is_none()
    }

    /// Announces that about `files` files will be written. For many, this starts to flush the file system in
    /// the background, so that the commit has less to wait for.
    pub fn expect_writes(&self, files: usize) {
        if files > write::FEW_FILES && !self.intent.is_dry_run {
            write::begin_flush(&self.files.store.folder);
        }
    }

    /// Sets what the commit does to the tree.
    pub fn plan_tree(&mut self, plan: TreePlan) {
        self.effects.tree = plan;
    }

    /// Makes the proof cover every family, for a change that affects them all, such as a new baseline.
    pub fn prove_all(&mut self) {
        self.claims.covers_all = true;
    }

    /// Reports `diagnostic` if the draft gets written.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        if !self.reports.contains(&diagnostic) {
            self.reports.push(diagnostic);
        }
    }

    /// Reports errors of the fork as warnings, for a command that goes on despite them.
    pub fn warn_of(&mut self, faults: impl IntoIterator<Item = Diagnostic>) {
        for fault in faults {
            self.report(fault.tolerated());
        }
    }

    pub fn reports(&self) -> &[Diagnostic] {
        &self.reports
    }

    /// Makes the commit copy `files` to a new folder under `.patcher/saved`, or to its subfolder `below`.
    /// Returns that folder, or `None` if there are no files.
    pub fn back_up(&mut self, below: Option<&str>, files: Listing) -> Option<String> {
        let top = (!files.is_empty()).then(|| self.files.store.new_backup_folder())?;
        let folder = below.map_or(top.clone(), |below| format!("{top}/{below}"));
        self.effects.backups.push((folder.clone(), files));
        Some(folder)
    }

    /// Makes the commit remove `folder` if it ends up empty.
    pub fn remove_if_empty(&mut self, folder: &str) {
        self.effects.vacated.insert(folder.to_owned());
    }

    /// Frees the large listings on another thread, so that the command can exit without waiting for that.
    pub(super) fn drop_in_background(self) {
        let large = (self.derived, self.working, self.claims);
        rayon::spawn(move || drop(large));
    }
}
