//! Loads a [`WorkingCopy`] in two steps: it lists the folders, and then reads the files that the
//! scan caches do not know.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::selection::{selection_in, stored_heading};
use super::{WorkingCopy, differing_paths, stored_state};
use crate::core::diagnostic::Result;
use crate::core::file::{Digest, Mode};
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::snapshot::Snapshot;
use crate::snapshot::load::InputWalks;
use crate::snapshot::setup::Setup;
use crate::sys::Store;
use crate::sys::pack::Pack;
use crate::sys::scan::Listing;
use crate::sys::state::{Records, State, StateHeader};
use crate::sys::walk::Walk;
use crate::workspace::generate::BlobStore;
use crate::workspace::restyled::Restyled;
use crate::workspace::source_files::{self, Known, LeftOut, SourceFiles};
use crate::workspace::true_base;

/// The result of the first step: the names, sizes and times of the fork's files.
pub(super) struct Walks {
    pub inputs: InputWalks,
    pub tree: Walk,
    pub heading: Option<StateHeader>,
}

impl Walks {
    /// Walks the tree while `walk_inputs` walks the layers, and perhaps the baselines. `selection`
    /// defaults to that of the last bootstrap.
    pub fn new<'s>(
        setup: &Setup<'s>,
        selection: Option<Selection>,
        walk_inputs: fn(&Setup<'s>, &Selection) -> Result<InputWalks>,
    ) -> Result<Self> {
        let inputs = || {
            let heading = stored_heading(setup);
            let selection =
                selection.unwrap_or_else(|| selection_in(heading.as_ref(), &setup.settings));
            (heading, walk_inputs(setup, &selection))
        };
        let ((heading, inputs), tree) = rayon::join(inputs, || setup.walk_tree());
        Ok(Self {
            inputs: inputs?,
            tree: tree?,
            heading,
        })
    }

    /// Whether any file was written so recently that another write might leave its *stamp*, which
    /// is its size, inode and times, as it is.
    pub fn is_racy(&self, store: &Store) -> bool {
        let inputs = self.inputs.of_baselines().chain(self.inputs.of_layers());
        let mut walks = inputs.chain([&self.tree]);
        store
            .now()
            .is_none_or(|now| walks.any(|walk| walk.is_racy(&now)))
    }
}

/// How far the tree was read without the snapshot.
///
/// A new file may be a large leftover that should not be read, and it takes the snapshot to tell.
/// Most trees have no new file, though, and can be read while the snapshot loads.
enum TreeFiles {
    /// The tree has no new file, and this is its listing.
    Listed(Listing),
    /// The tree probably has new files, and none of it was read.
    Walked(Walk),
    /// Reading it failed or revealed a new file, so it has to be walked again.
    Discarded,
}

impl TreeFiles {
    /// Reads the tree unless it has more files than it was generated with.
    fn read_early(walk: Walk, heading: Option<&StateHeader>, store: &Store) -> Self {
        if heading.is_some_and(|heading| walk.paths().count() <= heading.files) {
            walk.read(store).map_or(Self::Discarded, Self::Listed)
        } else {
            Self::Walked(walk)
        }
    }

    /// The count of files proves nothing: deleting `a.c` and adding `a.o` leaves it as it was.
    fn discard_if_any_is_new(self, state: Option<&State>) -> Self {
        let Self::Listed(listing) = &self else {
            return self;
        };
        let has_no_new_file = state.is_some_and(|state| {
            differing_paths(listing, &state.files)
                .into_iter()
                .all(|path| state.files.contains_key(path))
        });
        if has_no_new_file {
            self
        } else {
            Self::Discarded
        }
    }

    fn into_source_files(self, setup: &Setup, known: &Known) -> Result<SourceFiles> {
        match self {
            Self::Listed(files) => Ok(SourceFiles {
                files,
                left_out: LeftOut::default(),
            }),
            Self::Walked(walk) => source_files::read(walk, setup.files.store, known),
            Self::Discarded => source_files::read(setup.walk_tree()?, setup.files.store, known),
        }
    }
}

/// The parts of a working copy that can be read before there is a snapshot.
struct TreeSide {
    files: TreeFiles,
    emptied: BTreeSet<TreePath>,
    stored_state: Option<State>,
    restyled: Restyled,
}

impl TreeSide {
    fn read(setup: &Setup, walk: Walk, heading: Option<&StateHeader>) -> Self {
        let store = setup.files.store;
        let emptied = walk.emptied().cloned().collect();
        let (stored_state, files) = rayon::join(
            || stored_state(setup),
            || TreeFiles::read_early(walk, heading, store),
        );
        Self {
            files: files.discard_if_any_is_new(stored_state.as_ref()),
            emptied,
            stored_state,
            restyled: Restyled::load_from(store),
        }
    }

    /// Whether an extract can use `snapshot` although its baseline's listing came from the cache,
    /// and may be out of date.
    ///
    /// It can if the only edits are to a few of the game's text files, and the baseline's versions
    /// of those have not changed, because their patches depend on nothing else in the baseline.
    ///
    /// ```text
    /// edited src/a.c and src/b.c    yes: reads these two from the baseline, and checks their digests
    /// added src/c.c                 no: it may be a copy of any file of the baseline
    /// deleted src/a.c               no
    /// ```
    fn can_use_cached_baseline(&self, snapshot: &Snapshot, fingerprint: Digest) -> bool {
        /// Hashing more files than this takes longer than walking the baseline.
        const MOST_EDITS: usize = 32;
        let (Some(state), TreeFiles::Listed(tree)) = (&self.stored_state, &self.files) else {
            return false;
        };
        if state.fingerprint != Some(fingerprint) || !state.is_clean {
            return false;
        }
        let mut edited = Vec::new();
        for path in differing_paths(tree, &state.files) {
            let Some((record, entry)) = state.files.get(path).zip(tree.get(path)) else {
                return false;
            };
            let is_text_of_the_game = record.inherits_style
                && !entry.facts.is_binary
                && snapshot.baseline.contains_key(path);
            if !is_text_of_the_game {
                return false;
            }
            let rule = snapshot.rules.text.rule(path);
            if !self.restyled.contains(record, entry, rule) {
                edited.push(path);
            }
        }
        // Reading a file of a cached listing fails if the file no longer has the listed digest.
        (1..=MOST_EDITS).contains(&edited.len())
            && (snapshot.groups(edited, &[]).iter()).all(|group| snapshot.sources(group).is_ok())
    }
}

impl WorkingCopy {
    /// Loads the tree and a snapshot. `selection` defaults to that of the last bootstrap.
    pub fn load(setup: &Setup, selection: Option<Selection>) -> Result<Self> {
        let walks = Walks::new(setup, selection, Setup::walk_inputs)?;
        Self::read(setup, walks, &[])
    }

    /// Loads the tree, for a command that already has a snapshot of the fork.
    pub fn load_with(setup: &Setup, snapshot: Snapshot) -> Result<Self> {
        let tree = TreeSide::read(setup, setup.walk_tree()?, None);
        let fingerprint = snapshot.fingerprint();
        Self::assemble(setup, snapshot, fingerprint, tree, &[])
    }

    /// The second step. The files at or below `named` count as source even if they look like
    /// leftovers.
    pub(super) fn read(setup: &Setup, walks: Walks, named: &[TreePath]) -> Result<Self> {
        let selection = walks.inputs.layers.selection.clone();
        let has_cached_baseline = walks.inputs.skipped_baselines();
        let with_fingerprint = |snapshot: Snapshot| (snapshot.fingerprint(), snapshot);
        let (mut loaded, tree) = rayon::join(
            || setup.read_inputs(walks.inputs).map(with_fingerprint),
            || TreeSide::read(setup, walks.tree, walks.heading.as_ref()),
        );
        if has_cached_baseline
            && !loaded.as_ref().is_ok_and(|(fingerprint, snapshot)| {
                tree.can_use_cached_baseline(snapshot, *fingerprint)
            })
        {
            loaded = setup.snapshot(&selection).map(with_fingerprint);
        }
        let (fingerprint, snapshot) = loaded?;
        Self::assemble(setup, snapshot, fingerprint, tree, named)
    }

    /// Finds what the tree was generated as, and which of its files are source.
    fn assemble(
        setup: &Setup,
        snapshot: Snapshot,
        fingerprint: Digest,
        tree: TreeSide,
        named: &[TreePath],
    ) -> Result<Self> {
        let store = setup.files.store;
        let pack = Arc::new(Pack::open(store, tree.stored_state.as_ref())?);
        let blobs = BlobStore {
            snapshot: &snapshot,
            pack: &pack,
        };
        let from_repository = if setup.settings.git_in_tree {
            true_base::from_repository(setup, blobs, tree.stored_state.as_ref())?
        } else {
            None
        };
        let is_from_repository = from_repository.is_some();
        let mut state = from_repository.or(tree.stored_state);
        let known = Known {
            blobs,
            generated: state.as_ref().map(|state| &state.files),
            named,
        };
        let SourceFiles { files, left_out } = tree.files.into_source_files(setup, &known)?;
        if files.is_empty() {
            state = None;
        }

        let generated_from = state.as_ref().and_then(|state| state.fingerprint);
        let is_current = tree.emptied.is_empty() && generated_from == Some(fingerprint);
        if !is_current && let Some(state) = &mut state {
            // A file that a new `ignore` rule hides would otherwise look deleted.
            let ignore = &setup.settings.ignore;
            state.files.retain(|path, _| !ignore.covers(path));
        }
        let mut working = Self {
            snapshot: Arc::new(snapshot),
            tree: files,
            left_out,
            emptied: tree.emptied,
            is_from_repository,
            state,
            pack,
            is_current,
            restyled: tree.restyled,
            regenerated: OnceLock::new(),
        };
        if !store.knows_run_bits {
            let generated = working.generated(setup.files.feedback)?;
            working.tree = with_generated_modes(working.tree.clone(), generated);
        }
        Ok(working)
    }

    /// Wraps the listing of a tree outside the fork, which is to be compared with `generated`.
    #[cfg(feature = "full")]
    pub fn of_copy(
        setup: &Setup,
        mut tree: Listing,
        snapshot: Arc<Snapshot>,
        pack: Arc<Pack>,
        generated: &Records,
    ) -> Self {
        if !setup.files.store.knows_run_bits {
            tree = with_generated_modes(tree, generated);
        }
        Self {
            snapshot,
            tree,
            left_out: LeftOut::default(),
            emptied: BTreeSet::new(),
            is_from_repository: false,
            state: None,
            pack,
            is_current: false,
            restyled: Restyled::load_from(setup.files.store),
            regenerated: OnceLock::new(),
        }
    }
}

/// Gives each file the mode that it was generated with, for a file system that cannot store
/// executable bits. Off Unix this also covers links, which are written as plain files there.
fn with_generated_modes(mut tree: Listing, generated: &Records) -> Listing {
    for (path, entry) in &mut tree {
        if entry.mode != Mode::Link
            && let Some(record) = generated.get(path)
            && (record.mode != Mode::Link || !cfg!(unix))
        {
            entry.mode = record.mode;
        }
    }
    tree
}
