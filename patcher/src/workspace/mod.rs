//! Changing a fork. A command fills a [`Draft`], and [`Workspace::transact`] is the only way to write one.

pub mod build;
mod commit;
pub mod draft;
#[cfg(feature = "full")]
pub mod exported_copies;
pub mod generate;
pub mod git_files;
pub mod glance;
pub mod history;
pub mod ignore_rules;
#[cfg(feature = "full")]
pub mod intake;
pub mod layer_plan;
pub mod patched_crates;
pub mod places;
pub mod rebase_record;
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
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::Selection;
use crate::snapshot::files::Files;
use crate::snapshot::setup::{Setup, no_fork};
use crate::sources::command::Consent;
use crate::sys::feedback::Feedback;
use crate::sys::{Store, path};

/// An open fork. No other command runs on it until this is dropped.
pub struct Workspace<'a> {
    pub store: Store,
    pub feedback: &'a Feedback,
    /// The command line, as the history is to show it.
    command: &'a str,
}

/// A check that every change gets, unless its command waives it.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    /// No rebase is under way.
    NoRebase,
    /// If the command reads the baseline, that is the one which the lock records.
    Lock,
    /// `verify --no-build` accepts the layers' files that change. If this is waived, each fault is a warning.
    Proof,
}

/// How a command wants its draft handled.
#[derive(Clone, Default)]
pub struct Intent {
    /// Without one, that of the last bootstrap.
    pub selection: Option<Selection>,
    pub waives: &'static [Guard],
    /// No baseline is fetched or made for it.
    pub is_offline: bool,
    /// A parent fork's new or changed program is not run, but reported.
    pub distrusts_parents: bool,
    /// Everything is checked, and nothing is written.
    pub is_dry_run: bool,
    /// The files and folders of the tree that count as source even if they look like leftovers.
    pub named: Vec<TreePath>,
    /// Rewords or softens the marker violations that would stop it.
    pub explain_violations: Option<Explanation>,
}

type Explanation = fn(Vec<Diagnostic>, &Rules) -> Vec<Diagnostic>;

impl Intent {
    /// For a command that has nothing to do with the tree: it sees all layers and the enabled mods.
    pub fn on_layers(waives: &'static [Guard]) -> Self {
        Self {
            selection: Some(Selection::default()),
            waives,
            ..Self::default()
        }
    }

    fn keeps(&self, guard: Guard) -> bool {
        !self.waives.contains(&guard)
    }
}

/// Whether `folder` holds a fork. One among another's mods does not count, as it would have that mod's programs run.
pub fn is_root(folder: &Path) -> bool {
    let has_settings = |folder: &Path| path::is_file(&folder.join(SETTINGS_FILE));
    let is_mods_folder =
        |above: &Path| above.ends_with(MODS_FOLDER) && above.parent().is_some_and(has_settings);
    has_settings(folder) && !folder.ancestors().any(is_mods_folder)
}

/// The nearest fork at or above `start`.
pub fn find_root(start: &Path) -> Result<PathBuf> {
    let start = path::enter(start)?;
    let root = start.ancestors().find(|folder| is_root(folder));
    root.map(Path::to_owned).ok_or_else(|| no_fork(&start))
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

    /// [`Workspace::setup`], for a command that builds or exports the fork, and so may run its baselines' programs.
    pub fn trusted_setup(&self) -> Result<Setup<'_>> {
        let mut files = self.files();
        files.consent = Consent::All;
        Setup::read(files)
    }

    /// Lets `change` fill a draft; then guards, proves, writes and records it, all or nothing.
    pub fn transact<'w, T>(
        &'w self,
        intent: Intent,
        change: impl FnOnce(&mut Draft<'w>) -> Result<T>,
    ) -> Result<(T, Committed)> {
        if intent.keeps(Guard::NoRebase) {
            rebase_record::refuse_if_under_way(&self.store)?;
        }
        let mut draft = Draft::new(self.files(), intent);
        #[cfg(not(feature = "full"))]
        if !draft.intent.is_dry_run && self.setup().is_ok_and(|setup| setup.settings.git_in_tree) {
            return Err(crate::core::diagnostic::needs_full_build("`git_in_tree`"));
        }
        let value = change(&mut draft).map_err(|failure| commit::explain(&mut draft, failure))?;
        let committed = commit::commit(&mut draft, self.command)?;
        #[cfg(feature = "full")]
        if !draft.intent.is_dry_run {
            tree_git::follow(&mut draft, committed.has_new_state);
        }
        draft.discard();
        Ok((value, committed))
    }
}
