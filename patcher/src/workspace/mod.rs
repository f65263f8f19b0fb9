//! Changes a fork. A command fills a [`Draft`] in memory, and [`Workspace::transact`] is the only
//! way to write one.
//!
//! These words recur in this module. The glossary in `ARCHITECTURE.md` has more.
//!
//! - *Vanilla* text is the baseline's, and the *game* is the program whose source the baseline is.
//!   A baseline is *closed*, and may not be published, unless the settings call it `public`.
//! - A *mod* is an optional layer in `mods/`, which may also have code of its own to link.
//! - The *selection* is the layers and mods that were asked for, and the *shown* ones are those
//!   that it applies.
//! - A *setup* is the fork's folder with its settings. A *snapshot* also lists the baselines and
//!   layers, and its *fingerprint* is a digest of all that the tree is generated from.
//! - The *store* is the folder `.patcher`. In it, the *state* describes the tree as it was last
//!   generated, with a *record* of each file's mode and digest. The *pack* holds their text.
//! - The *lock* is `patcher.lock`, which says which baseline the patches were made for.
//! - A *marker* is a comment that says why the fork changed a line. Conflict markers are unrelated.

pub mod build;
mod commit;
pub mod draft;
#[cfg(feature = "full")]
pub mod exported_copies;
pub mod generate;
pub mod git_files;
pub mod history;
pub mod ignore_rules;
#[cfg(feature = "full")]
pub mod intake;
pub mod layer_plan;
pub mod old_baseline;
pub mod patched_crates;
pub mod places;
pub mod rebase_record;
pub mod resolutions;
mod restyled;
pub mod routing;
pub mod source_files;
#[cfg(feature = "full")]
pub mod tree_git;
mod true_base;
pub mod working_copy;

use std::path::{Path, PathBuf};

pub use self::commit::Committed;
pub use self::commit::tree::{TreePlan, TreeReport, TreeWrite, Withheld};
use self::draft::Draft;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::names::MODS_FOLDER;
use crate::core::names::SETTINGS_FILE;
use crate::core::names::STORE_FOLDER;
use crate::core::rules::Rules;
use crate::core::stack::Selection;
use crate::snapshot::files::Files;
use crate::snapshot::setup::{Setup, no_fork};
use crate::sources::command::Consent;
use crate::sys::feedback::Feedback;
use crate::sys::write;
use crate::sys::{Store, path};

/// An open fork. No other command runs on it until this is dropped.
pub struct Workspace<'a> {
    pub store: Store,
    pub feedback: &'a Feedback,
    /// The command line, for the history.
    command: &'a str,
}

/// A check that every transaction gets, unless its command waives it.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    /// No rebase is under way.
    NoRebase,
    /// If the command reads the baseline, the baseline matches the lock. When the command fails for another
    /// reason and the baseline differs, that difference is reported instead, as the likely cause.
    Lock,
    /// `verify --no-build` accepts the layer files that change, and new settings break no bootstrap.
    /// If this is waived, the proof still runs where it can, and its errors become warnings.
    Proof,
}

/// How a command wants its draft handled.
#[derive(Clone, Default)]
pub struct Intent {
    /// The layers and mods to apply. `None` means those of the last bootstrap.
    pub selection: Option<Selection>,
    /// The guards to skip. Say why beside each use.
    pub waives: &'static [Guard],
    /// Use only cached baselines: fetch none, and run no program to make one.
    pub is_offline: bool,
    /// Which programs may run to make a baseline. By default all may, and in a dry run none.
    pub consent: Option<Consent>,
    /// Check everything, and write nothing.
    pub is_dry_run: bool,
    /// Adapts the marker violations that the proof finds to the command: adds help, or makes warnings of them.
    pub explain_violations: Option<Explanation>,
}

type Explanation = fn(Vec<Diagnostic>, &Rules) -> Vec<Diagnostic>;

impl Intent {
    /// The intent of a command that works on all layers and the enabled mods, whatever the tree was generated with.
    pub fn on_layers(waives: &'static [Guard]) -> Self {
        Self {
            selection: Some(Selection::default()),
            waives,
            ..Self::default()
        }
    }

    fn enforces(&self, guard: Guard) -> bool {
        !self.waives.contains(&guard)
    }
}

/// Returns whether `folder` holds a fork. A folder inside another fork's `mods/` does not count: a mod comes
/// from a stranger, and its settings could name programs to run.
pub fn is_root(folder: &Path) -> bool {
    let has_settings = |folder: &Path| path::is_file(&folder.join(SETTINGS_FILE));
    let is_mods_folder =
        |above: &Path| above.ends_with(MODS_FOLDER) && above.parent().is_some_and(has_settings);
    has_settings(folder) && !folder.ancestors().any(is_mods_folder)
}

/// Returns the folder of the nearest fork at or above `start`.
pub fn find_root(start: &Path) -> Result<PathBuf> {
    let start = path::enter(start)?;
    let root = start.ancestors().find(|folder| is_root(folder));
    root.map(Path::to_owned).ok_or_else(|| no_fork(&start))
}

/// Opens `root`, which holds no fork yet, and runs `start`. If that fails, no `.patcher/` is left behind.
pub fn start_fork<T>(
    root: &Path,
    command: &str,
    feedback: &Feedback,
    start: impl FnOnce(&Workspace) -> Result<T>,
) -> Result<T> {
    let store = root.join(STORE_FOLDER);
    let had_store = path::exists(&store);
    let outcome = Workspace::open(root, command, feedback).and_then(|workspace| start(&workspace));
    // Staged files that are still there belong to a journal, which the next command needs.
    if outcome.is_err() && !had_store && !path::exists(&store.join("staging")) {
        let _ = write::remove_all(&store);
    }
    outcome
}

impl<'a> Workspace<'a> {
    /// `root` need not hold a fork yet.
    pub fn open(root: &Path, command: &'a str, feedback: &'a Feedback) -> Result<Self> {
        Ok(Self {
            store: Store::open(root, feedback)?,
            feedback,
            command,
        })
    }

    pub fn files(&self) -> Files<'_> {
        Files::new(&self.store, self.feedback)
    }

    pub fn setup(&self) -> Result<Setup<'_>> {
        Setup::read(self.files())
    }

    /// Like [`Workspace::setup`], but allows the programs that make baselines to run. For commands that build
    /// or export the fork.
    pub fn trusted_setup(&self) -> Result<Setup<'_>> {
        let mut files = self.files();
        files.consent = Consent::All;
        Setup::read(files)
    }

    /// Calls `change` to fill a draft, and writes the draft together with its entry in the history.
    /// Either all of it is written, or nothing.
    ///
    /// The draft must pass each [`Guard`] that `intent` does not waive. One of them is the *proof*,
    /// which applies the changed patches afresh and checks the result as `verify --no-build` would.
    pub fn transact<'w, T>(
        &'w self,
        intent: Intent,
        change: impl FnOnce(&mut Draft<'w>) -> Result<T>,
    ) -> Result<(T, Committed)> {
        if !intent.is_dry_run {
            self.store.require_writable()?;
        }
        if intent.enforces(Guard::NoRebase) {
            rebase_record::refuse_if_under_way(&self.store)?;
        }
        // Whatever the command is, it may end the rebase or take the user's resolutions out of the tree.
        if !intent.is_dry_run {
            resolutions::remember(self);
        }
        let mut draft = Draft::new(self.files(), intent);
        #[cfg(not(feature = "full"))]
        if !draft.intent.is_dry_run && self.setup().is_ok_and(|setup| setup.settings.git_in_tree) {
            return Err(crate::core::diagnostic::needs_full_build("`git_in_tree`"));
        }
        let value =
            change(&mut draft).map_err(|failure| commit::explain_failure(&mut draft, failure))?;
        let committed = commit::commit(&mut draft, self.command)?;
        #[cfg(feature = "full")]
        if !draft.intent.is_dry_run {
            tree_git::update_repository(&mut draft, committed.has_new_state);
        }
        draft.drop_in_background();
        Ok((value, committed))
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        self.store.report_concurrent_writer(self.feedback);
    }
}
