//! Skips loading the working copy when a command would find nothing to do.
//!
//! A fork is *up to date* when its tree is exactly what the baselines and layers generate, and they
//! give no diagnostic. A command that finds it so saves a signature of the names, sizes and times
//! of all their files in `.patcher/rest`. While the signature matches, the next command only has
//! to list the folders.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::WorkingCopy;
use super::load::Walks;
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::snapshot::fingerprint;
use crate::snapshot::load::LayerWalks;
use crate::snapshot::setup::Setup;
use crate::sys::checksummed::Checksummed;

const SIGNATURE_FILE: &str = "rest";

/// The result of [`WorkingCopy::load_unless_up_to_date`].
pub enum Loaded {
    /// The tree has no edits and needs no update. It was generated with this selection, and has
    /// this many files.
    UpToDate {
        selection: Selection,
        files: usize,
    },
    WorkingCopy(Arc<WorkingCopy>),
}

/// What a command does with the working copy.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// It compares the tree with what the layers generate, which depends on the whole baseline.
    Compare,
    /// It extracts the edits, which often depends on only a few files of the baseline. The files
    /// at or below `named` count as source even if they look like leftovers.
    Extract { named: &'a [TreePath] },
}

/// Changes whenever a file is added to, removed from or written in the fork's folders.
#[derive(PartialEq, Serialize, Deserialize)]
struct Signature {
    /// Also covers the settings, the lock and the state.
    layers_and_tree: Digest,
    baselines: Digest,
}

impl Checksummed for Signature {
    const HEADER: &str = "patcher rest 2\n";
}

impl Signature {
    /// Computes the signature of the folders that `walks` lists.
    ///
    /// Returns `None` if the fork cannot be up to date: it has no `patcher.lock` or no state, or
    /// its tree was generated with diagnostics, with another selection or without a fingerprint. It
    /// also returns `None` on a system that does not record a file's change time (`ctime`).
    fn of(walks: &Walks, setup: &Setup) -> Option<Self> {
        let LayerWalks {
            selection,
            stack,
            shown,
            lock,
            ..
        } = &walks.inputs.layers;
        let heading = walks.heading.as_ref()?;
        if !heading.is_clean || heading.selection != *selection {
            return None;
        }
        let mut layers_and_tree = blake3::Hasher::new();
        layers_and_tree
            .update(heading.fingerprint?.as_bytes())
            .update(&[u8::from(setup.files.store.knows_run_bits)])
            .update(&fingerprint::start(
                &setup.settings,
                stack,
                shown,
                Some(lock.as_ref()?),
            ));
        for list in walks.inputs.removal_lists.iter().flatten() {
            layers_and_tree.update(Digest::of(list.source.as_bytes()).as_bytes());
        }
        for walk in walks.inputs.of_layers().chain([&walks.tree]) {
            walk.sign(&mut layers_and_tree)?;
        }
        let mut baselines = blake3::Hasher::new();
        for walk in walks.inputs.of_baselines() {
            walk.sign(&mut baselines)?;
        }
        Some(Self {
            layers_and_tree: layers_and_tree.finalize().into(),
            baselines: baselines.finalize().into(),
        })
    }
}

impl WorkingCopy {
    /// Like [`WorkingCopy::load`], but reads no file of the baselines, the layers or the tree if
    /// none has changed since a command found the fork up to date.
    pub fn load_unless_up_to_date(
        setup: &Setup,
        selection: Option<Selection>,
        purpose: Purpose,
    ) -> Result<Loaded> {
        let store = setup.files.store;
        let (mut walks, named) = match purpose {
            Purpose::Compare => (Walks::new(setup, selection, Setup::walk_inputs)?, &[][..]),
            Purpose::Extract { named } => (
                Walks::new(setup, selection, Setup::walk_layers_only)?,
                named,
            ),
        };
        let signature_path = store.folder.join(SIGNATURE_FILE);
        let saved = Signature::load(&signature_path);
        if walks.inputs.skipped_baselines() {
            let may_be_up_to_date = saved.as_ref().is_some_and(|saved| {
                Signature::of(&walks, setup)
                    .is_some_and(|now| now.layers_and_tree == saved.layers_and_tree)
            });
            if !may_be_up_to_date {
                let working = Self::read(setup, walks, named)?;
                return Ok(Loaded::WorkingCopy(Arc::new(working)));
            }
            // Only a change to a baseline could still leave something to do.
            setup.walk_baselines(&mut walks.inputs)?;
        }

        let signature = Signature::of(&walks, setup);
        if signature.is_some()
            && signature == saved
            && let Some(heading) = walks.heading.take()
        {
            return Ok(Loaded::UpToDate {
                selection: heading.selection,
                files: heading.files,
            });
        }
        // This is asked before any file is read, so that a write during the read alters the
        // signature.
        let is_racy = walks.is_racy(store);
        let working = Self::read(setup, walks, named)?;
        if let Some(signature) = signature
            && !is_racy
            && working.is_up_to_date(setup)
        {
            store.save_cache(&signature_path, signature.seal());
        }
        Ok(Loaded::WorkingCopy(Arc::new(working)))
    }

    /// Whether `status`, `bootstrap` and an extract would have nothing to do or to report, given
    /// that the tree was generated without diagnostics.
    fn is_up_to_date(&self, setup: &Setup) -> bool {
        self.state.as_ref().is_some_and(|state| {
            self.is_current
                && self.left_out.files.is_empty()
                && self.differing_paths(&state.files).is_empty()
                && self.snapshot.unlike_a_clean_clone(setup).is_empty()
        })
    }
}
