//! A fork as it will be. Nothing in a draft is on disk, and a copy of one can be tried out and dropped.

pub mod proof;
mod restack;
mod rewrite;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::proof::Proof;
pub use self::rewrite::Taken;
use super::commit::tree::TreePlan;
use super::glance::{Look, Need};
use super::history::Reversal;
use super::working_copy::WorkingCopy;
use super::{Intent, glance};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::family::OnMiss;
use crate::core::file::{File, Mode};
use crate::core::names::{LOCK_FILE, PARKED_FOLDER, STORE_FOLDER};
use crate::core::path::TreePath;
use crate::core::rewrite::mod_unfit;
use crate::core::stack::{LayerId, Selection};
use crate::snapshot::Snapshot;
use crate::snapshot::files::{Files, Pending};
use crate::snapshot::lock::Lock;
use crate::snapshot::origins::TreeEdits;
use crate::snapshot::settings::Settings;
use crate::snapshot::setup::Setup;
use crate::sources::Access;
use crate::sources::command::Consent;
use crate::sources::spec::Source;
use crate::sys::feedback::Feedback;
use crate::sys::scan::{Entry, Listing, Role};
use crate::sys::{read, write};

#[derive(Clone)]
pub struct Draft<'w> {
    pub(super) intent: Intent,
    pub(super) files: Files<'w>,
    /// These three follow from `files`, and are loaded when they are asked for.
    settings: Option<Arc<Settings>>,
    pub(super) snapshot: Option<Arc<Snapshot>>,
    generated: Option<Arc<Proof>>,
    /// The fork as it is, without the draft's changes.
    pub(super) working: Option<Arc<WorkingCopy>>,
    pub(super) tree: TreePlan,
    claims: Claims,
    /// Reported once the draft is written. An error among them is for work that the command could not do.
    pub(super) reports: Vec<Diagnostic>,
    /// Each is a folder under `.patcher/saved`, with the files to copy there first.
    pub(super) rescues: Vec<(String, Listing)>,
    /// The folders that go if they are left empty.
    pub(super) vacated: BTreeSet<String>,
    /// The operation of the history that this takes back.
    pub(super) reverses: Option<Reversal>,
    /// The mods that were said not to fit.
    unfit_mods: BTreeSet<String>,
}

/// What the proof has to establish.
#[derive(Clone, Default)]
struct Claims {
    /// The paths whose entries came out of a weave, and so are as an extract would write them.
    rewritten: BTreeSet<TreePath>,
    /// What the layers must generate at a path.
    promised: TreeEdits,
    /// Every family is proven, even one whose files stay as they are.
    covers_all: bool,
    /// What the tree is generated with, if it is generated anew.
    on_miss: Option<OnMiss>,
}

impl<'w> Draft<'w> {
    pub(super) fn new(mut files: Files<'w>, intent: Intent) -> Self {
        if intent.is_offline {
            files.access = Access::CacheOnly;
        }
        files.consent = match (intent.is_dry_run, intent.distrusts_parents) {
            (true, _) => Consent::None,
            (false, true) => Consent::Own,
            (false, false) => Consent::All,
        };
        Self {
            intent,
            files,
            settings: None,
            snapshot: None,
            generated: None,
            working: None,
            tree: TreePlan::Leave,
            claims: Claims::default(),
            reports: Vec::new(),
            rescues: Vec::new(),
            vacated: BTreeSet::new(),
            reverses: None,
            unfit_mods: BTreeSet::new(),
        }
    }

    pub fn files(&self) -> &Files<'w> {
        &self.files
    }

    pub fn feedback(&self) -> &'w Feedback {
        self.files.feedback
    }

    pub fn setup(&mut self) -> Result<Setup<'w>> {
        let files = self.files.clone();
        let setup = match self.settings.clone() {
            Some(settings) => Setup { files, settings },
            None => Setup::read(files)?,
        };
        self.settings = Some(Arc::clone(&setup.settings));
        Ok(setup)
    }

    /// The fork with the changes so far.
    pub fn snapshot(&mut self) -> Result<Arc<Snapshot>> {
        if let Some(snapshot) = &self.snapshot {
            return Ok(Arc::clone(snapshot));
        }
        let setup = self.setup()?;
        let mut selection = self
            .intent
            .selection
            .get_or_insert_with(|| glance::last_selection(&setup))
            .clone();
        glance::forget_missing_layer(&mut selection, &setup.settings);
        Ok(Arc::clone(
            self.snapshot.insert(Arc::new(setup.snapshot(&selection)?)),
        ))
    }

    /// Returns [`Draft::snapshot`] if it is already loaded.
    pub(super) fn loaded_snapshot(&self) -> Option<&Arc<Snapshot>> {
        self.snapshot.as_ref()
    }

    /// Records that the draft undoes or redoes an operation of the history.
    pub(super) fn set_reversal(&mut self, reversal: Reversal) {
        self.reverses = Some(reversal);
    }

    /// The tree, and the fork without the changes.
    pub fn working(&mut self) -> Result<Arc<WorkingCopy>> {
        if let Some(working) = &self.working {
            return Ok(Arc::clone(working));
        }
        let working = WorkingCopy::load(&self.setup_on_disk()?, self.intent.selection.clone())?;
        Ok(self.keep(working))
    }

    /// [`Draft::working`], for a command that has nothing to do in a fork at rest.
    pub fn look(&mut self, need: Need) -> Result<Look<Arc<WorkingCopy>>> {
        let setup = self.setup_on_disk()?;
        match glance::look(
            &setup,
            self.intent.selection.clone(),
            need,
            &self.intent.named,
        )? {
            Look::AtRest(heading) => {
                self.warn_of(setup.unlisted_layers());
                Ok(Look::AtRest(heading))
            }
            Look::Busy(working) => Ok(Look::Busy(self.keep(*working))),
        }
    }

    pub(super) fn setup_on_disk(&mut self) -> Result<Setup<'w>> {
        if self.is_unchanged() {
            self.setup()
        } else {
            let mut files = Files::new(self.files.store, self.feedback());
            (files.access, files.consent) = (self.files.access, self.files.consent);
            Setup::read(files)
        }
    }

    fn keep(&mut self, working: WorkingCopy) -> Arc<WorkingCopy> {
        if self.is_unchanged() {
            self.intent.selection = Some(working.snapshot.selection.clone());
            self.snapshot = Some(Arc::clone(&working.snapshot));
        }
        Arc::clone(self.working.insert(Arc::new(working)))
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.files.pending().next().is_none()
    }

    /// Whether there is nothing to prove, to write or to record.
    pub(super) fn is_blank(&self) -> bool {
        self.is_unchanged()
            && !self.needs_proof()
            && matches!(self.tree, TreePlan::Leave)
            && self.rescues.is_empty()
            && self.reverses.is_none()
    }

    /// From here on, the draft's snapshot applies these layers and mods.
    pub fn select(&mut self, selection: Selection) {
        self.intent.selection = Some(selection);
        (self.snapshot, self.generated) = (None, None);
    }

    /// Changes any file of the fork but the tree's.
    pub fn put(&mut self, change: Pending) {
        let is_read_by_snapshots =
            !(change.folder.starts_with(STORE_FOLDER) || change.folder == PARKED_FOLDER);
        if is_read_by_snapshots {
            (self.settings, self.snapshot, self.generated) = (None, None, None);
        }
        self.files.put(change);
    }

    /// Writes or removes a small file that people keep, such as the settings or a `layer.toml`.
    pub fn put_document(
        &mut self,
        folder: &str,
        name: &str,
        content: Option<Vec<u8>>,
    ) -> Result<()> {
        let change = self.document_change(folder, name, content)?;
        self.put(change);
        Ok(())
    }

    fn document_change(
        &self,
        folder: &str,
        name: &str,
        content: Option<Vec<u8>>,
    ) -> Result<Pending> {
        let (path, role) = (TreePath::known(name), Role::Tree);
        let old = read::identity_at(&self.files.root.join(folder).join(name))?;
        let mode = old
            .map(|old| old.mode)
            .filter(|&mode| mode != Mode::Link)
            .unwrap_or(Mode::Regular);
        let new = content.map(|bytes| {
            Entry::new(
                File {
                    mode,
                    content: bytes.into(),
                },
                &path,
                role,
            )
        });
        Ok(Pending {
            folder: folder.to_owned(),
            path,
            role,
            old,
            new,
        })
    }

    /// Turns the files `old` of `folder` into `new`.
    pub fn put_listing(&mut self, folder: &str, role: Role, old: &Listing, new: &Listing) {
        for path in old.keys().chain(new.keys()) {
            let (old, new) = (old.get(path).map(Entry::identity), new.get(path).cloned());
            self.put(Pending {
                folder: folder.to_owned(),
                path: path.clone(),
                role,
                old,
                new,
            });
        }
    }

    /// Puts a file into a layer of [`Draft::snapshot`] as it is, or takes one out.
    pub fn put_entry(&mut self, layer: LayerId, name: TreePath, new: Option<Entry>) -> Result<()> {
        let snapshot = self.take_snapshot()?;
        let (folder, old) = (
            snapshot.rules.stack[layer].folder.clone(),
            snapshot.layer_file(layer, &name).map(Entry::identity),
        );
        self.files.put(Pending {
            folder,
            path: name.clone(),
            role: Role::Layer,
            old,
            new: new.clone(),
        });
        self.snapshot = Some(Arc::new(snapshot.with_entry(layer, name, new)));
        Ok(())
    }

    pub fn put_lock(&mut self, lock: &Lock) -> Result<()> {
        let snapshot = self.take_snapshot()?.with_lock(lock);
        self.files
            .put(self.document_change(".", LOCK_FILE, snapshot.lock.clone())?);
        self.snapshot = Some(Arc::new(snapshot));
        Ok(())
    }

    /// To make the next one from it, which is far quicker than loading that.
    fn take_snapshot(&mut self) -> Result<Snapshot> {
        let snapshot = self.snapshot()?;
        (self.snapshot, self.generated) = (None, None);
        Ok(Arc::unwrap_or_clone(snapshot))
    }

    /// Has a git source stand for `commit`, whatever the lock says.
    pub fn pin(&mut self, source: Source, commit: String) {
        self.files.pins.push((source, commit));
        (self.snapshot, self.generated) = (None, None);
    }

    /// Lets the disk get ready for so many files, while they are still being worked out.
    pub fn expect_writes(&self, files: usize) {
        if files > write::FEW_FILES && !self.intent.is_dry_run {
            write::begin_flush(&self.files.store.folder);
        }
    }

    pub fn plan_tree(&mut self, plan: TreePlan) {
        self.tree = plan;
    }

    /// Has every family proven, for a change that bears on them all.
    pub fn prove_all(&mut self) {
        self.claims.covers_all = true;
    }

    /// Has `diagnostic` reported if the draft is written.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        if !self.reports.contains(&diagnostic) {
            self.reports.push(diagnostic);
        }
    }

    /// Has `faults` of the fork reported as warnings, for a command that goes on despite them.
    pub fn warn_of(&mut self, faults: impl IntoIterator<Item = Diagnostic>) {
        for fault in faults {
            self.report(fault.tolerated());
        }
    }

    pub fn reports(&self) -> &[Diagnostic] {
        &self.reports
    }

    fn warn_of_mod(&mut self, name: &str, file: &str) {
        self.unfit_mods.insert(name.to_owned());
        self.report(mod_unfit(name, file));
    }

    pub(super) fn has_warned_of_mod(&self, name: &str) -> bool {
        self.unfit_mods.contains(name)
    }

    pub(super) fn has_promises(&self) -> bool {
        !self.claims.promised.is_empty()
    }

    /// Has `files` copied to a new folder under `.patcher/saved`, or to `below` in it, and names that folder.
    pub fn rescue(&mut self, below: Option<&str>, files: Listing) -> Option<String> {
        let top = (!files.is_empty()).then(|| self.files.store.new_rescue_folder())?;
        let folder = below.map_or(top.clone(), |below| format!("{top}/{below}"));
        self.rescues.push((folder.clone(), files));
        Some(folder)
    }

    /// Has `folder` removed if the draft leaves it empty.
    pub fn vacate(&mut self, folder: &str) {
        self.vacated.insert(folder.to_owned());
    }

    /// Frees the listings on another thread, which a command that is about to end need not wait for.
    pub(super) fn discard(self) {
        let Self {
            snapshot,
            generated,
            working,
            claims,
            ..
        } = self;
        rayon::spawn(move || drop((snapshot, generated, working, claims)));
    }
}
