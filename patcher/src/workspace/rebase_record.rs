//! The files that a stopped rebase keeps in `.patcher/rebase`. A rebase is under way exactly while
//! the record exists; without the record, the rest of the folder is ignored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::draft::Draft;
use crate::core::diagnostic::{Code, Diagnostic, Result, USAGE};
use crate::core::file::{Digest, File, Identity};
use crate::core::path::TreePath;
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::rebase::moves::Moves;
use crate::core::rebase::report::Report;
use crate::core::rules::Rules;
use crate::snapshot::files::Files;
use crate::snapshot::setup::Setup;
use crate::sys::checksummed::Checksummed;
use crate::sys::scan::{Entry, Listing, Role};
use crate::sys::state::State;
use crate::sys::{Store, path};

const UNDER_WAY: Code = Code::problem("rebase-under-way");
pub const STALE: Code = Code::problem("rebase-stale");
pub const START_AGAIN: &str = "run `patcher rebase --abort`, which saves your resolutions, and \
     then start the rebase again";

const FOLDER: &str = ".patcher/rebase";
const RECORD: &str = "record";

/// What `--continue`, `--park` and `--abort` need to know about a stopped rebase.
#[derive(Serialize, Deserialize)]
pub struct RebaseRecord {
    /// `None` for a rebase without `--onto`.
    pub target: Option<Target>,
    pub conflicts: Vec<ConflictedFile<Identity>>,
    /// The state from before the rebase, which `--abort` restores.
    pub before: State,
    /// The files that the rebase added to the tree, which `--abort` removes.
    pub created: Vec<TreePath>,
    /// `None` if it was read from a record of format 1 or 2, which did not store that.
    pub merge: Option<StoredMerge>,
}

impl Checksummed for RebaseRecord {
    const HEADER: &str = "patcher rebase 3\n";
}

/// The result of the merge, with every conflict resolved in favour of the fork's side. The contents
/// of its files are on [`Shelf::Merged`].
#[derive(Serialize, Deserialize)]
pub struct StoredMerge {
    /// The layers that the merge started from, and those that it made.
    pub old_layers: LayerFiles,
    pub new_layers: LayerFiles,
    pub old_lock: Option<Digest>,
    pub new_lock: Vec<u8>,
    pub moves: Moves,
    pub report: Report,
}

/// Every file of every layer and mod, by the layer's name and the file's path in it.
pub type LayerFiles = BTreeMap<(String, TreePath), Identity>;

/// Formats 1 and 2, which have the same fields.
#[derive(Serialize, Deserialize)]
struct EarlierRecord<const FORMAT: u8> {
    target: Option<Target>,
    conflicts: Vec<EarlierConflict>,
    before: State,
    created: Vec<TreePath>,
}

/// The first five fields of a [`ConflictedFile`].
type EarlierConflict = (TreePath, Vec<String>, String, Option<TreePath>, usize);

impl<const FORMAT: u8> Checksummed for EarlierRecord<FORMAT> {
    const HEADER: &str = match FORMAT {
        1 => "patcher rebase 1\n",
        _ => "patcher rebase 2\n",
    };
}

impl<const FORMAT: u8> From<EarlierRecord<FORMAT>> for RebaseRecord {
    fn from(earlier: EarlierRecord<FORMAT>) -> Self {
        let conflicts = earlier.conflicts.into_iter().map(
            |(path, layers, reason, companion, marker_like_lines)| ConflictedFile {
                family: [path.clone()].into(),
                path,
                layers,
                reason,
                companion,
                marker_like_lines,
                ours: None,
                upstream: None,
                drawn: Vec::new(),
                spans: None,
            },
        );
        Self {
            target: earlier.target,
            conflicts: conflicts.collect(),
            before: earlier.before,
            created: earlier.created,
            merge: None,
        }
    }
}

/// The baseline that `--onto` names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    /// The baseline's name.
    pub name: String,
    pub kind: TargetKind,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum TargetKind {
    /// A folder. Its content is the old baseline's without the `removed` files, and with the files
    /// of [`Shelf::New`].
    Folder { removed: Vec<TreePath> },
    /// Another `rev` of the baseline's repository, and the commit that it named when the rebase
    /// began.
    Revision { rev: String, commit: String },
    /// Another version of a crate, written as `name@1.2.3`.
    Crate(String),
}

impl RebaseRecord {
    pub fn path(store: &Store) -> PathBuf {
        store.root.join(FOLDER).join(RECORD)
    }

    pub fn read(store: &Store) -> Result<Self> {
        let path = Self::path(store);
        let record = Self::load(&path)
            .or_else(|| EarlierRecord::<2>::load(&path).map(Self::from))
            .or_else(|| EarlierRecord::<1>::load(&path).map(Self::from));
        record.ok_or_else(|| {
            let error = STALE.error(
                "the saved progress of the rebase cannot be read. It is damaged, or \
                     another release of patcher wrote it",
            );
            error
                .help(
                    "finish the rebase with the release of patcher that started it. To cancel \
                     the rebase instead, run `patcher rebase --abort`",
                )
                .into()
        })
    }

    /// Returns the conflicts with their files. A record of format 1 or 2 has no files, and gives none.
    pub fn conflicted_files(&self, files: &Files) -> Result<Vec<ConflictedFile>> {
        let shelf = Shelf::Merged.list(files)?;
        let conflicts = self
            .conflicts
            .iter()
            .filter(|_| self.merge.is_some())
            .cloned();
        conflicts
            .map(|conflict| conflict.map_files(|identity| unshelve(&shelf, identity)))
            .collect()
    }

    pub fn put(&self, draft: &mut Draft) -> Result<()> {
        draft.put_document(FOLDER, RECORD, Some(self.seal()))
    }
}

pub fn is_under_way(store: &Store) -> bool {
    path::exists(&RebaseRecord::path(store))
}

pub fn refuse_if_under_way(store: &Store) -> Result<()> {
    let help = "run `patcher status` to see what is left to resolve, then finish with `patcher \
         rebase --continue`. To finish now and set the unresolved conflicts aside for later, run \
         `patcher rebase --park`. To cancel the rebase, run `patcher rebase --abort`";
    if is_under_way(store) {
        Err(UNDER_WAY.error("a rebase is under way").help(help).into())
    } else {
        Ok(())
    }
}

pub fn require_under_way(store: &Store) -> Result<()> {
    let error = USAGE
        .error("no rebase is under way")
        .help("to start a rebase, run `patcher rebase --onto SOURCE`");
    if is_under_way(store) {
        Ok(())
    } else {
        Err(error.into())
    }
}

/// Returns the name of a file's content on [`Shelf::Merged`].
pub fn name_on_shelf(identity: Identity) -> TreePath {
    TreePath::known(&identity.digest.to_string())
}

/// Reads a file from `shelf`, which lists [`Shelf::Merged`].
pub fn unshelve(shelf: &Listing, identity: Identity) -> Result<File> {
    let entry = shelf.get(&name_on_shelf(identity));
    let Some(entry) = entry.filter(|entry| entry.facts.digest == identity.digest) else {
        let error = STALE.error("a file in `.patcher/rebase/merged` is missing or has changed");
        return Err(error.help(START_AGAIN).into());
    };
    Ok(File {
        mode: identity.mode,
        ..entry.read()?
    })
}

/// Reads the file of `conflict` from the tree, and says whether any of its conflicts is still open.
pub fn in_tree(conflict: &ConflictedFile, setup: &Setup) -> Result<(Option<File>, bool)> {
    let location = |path: &TreePath| setup.tree_folder().join(path.as_str());
    let entry = Entry::at(&location(&conflict.path), &conflict.path, Role::Tree)?;
    let file = entry.as_ref().map(Entry::read).transpose()?;
    let has_companion = conflict
        .companion
        .as_ref()
        .is_some_and(|companion| path::is_taken(&location(companion)));
    let rules = Rules {
        text: setup.settings.text.clone(),
        ..Rules::default()
    };
    let is_open = conflict
        .error(file.as_ref(), has_companion, &rules)
        .is_some();
    Ok((file, is_open))
}

/// Returns an error for each file of `tree` whose conflict is not resolved yet.
pub fn unresolved<F>(
    conflicts: &[ConflictedFile<F>],
    tree: &Listing,
    rules: &Rules,
) -> Result<BTreeMap<TreePath, Diagnostic>> {
    let mut open = BTreeMap::new();
    for conflict in conflicts {
        let file = tree.get(&conflict.path).map(Entry::read).transpose()?;
        let has_companion = conflict
            .companion
            .as_ref()
            .is_some_and(|companion| tree.contains_key(companion));
        open.extend(
            conflict
                .error(file.as_ref(), has_companion, rules)
                .map(|error| (conflict.path.clone(), error)),
        );
    }
    Ok(open)
}

/// A folder of files that a rebase sets aside. They keep their paths in the tree, except on
/// `Merged`.
#[derive(Clone, Copy)]
pub enum Shelf {
    /// The old baseline's files that its folder no longer has. Only a rebase with a record of
    /// format 1 or 2 has any.
    Old,
    /// The files of the `--onto` folder that differ from the old baseline.
    New,
    /// The tree's files that the rebase replaced.
    Tree,
    /// The contents that the record refers to, each named by its digest.
    Merged,
}

impl Shelf {
    fn name(self) -> String {
        let part = match self {
            Self::Old => "old",
            Self::New => "new",
            Self::Tree => "tree",
            Self::Merged => "merged",
        };
        format!("{FOLDER}/{part}")
    }

    pub fn put(self, draft: &mut Draft, files: Listing) -> Result<()> {
        let mut old = self.list(draft.files())?;
        old.retain(|path, _| files.contains_key(path));
        draft.put_listing(&self.name(), Role::Tree, &old, &files);
        Ok(())
    }

    pub fn list(self, files: &Files) -> Result<Listing> {
        files.list_all(&self.name(), Role::Baseline)
    }
}

/// Removes the record and the shelves, which ends the rebase.
pub fn clear(draft: &mut Draft) -> Result<()> {
    for shelf in [Shelf::Old, Shelf::New, Shelf::Tree, Shelf::Merged] {
        let old = shelf.list(draft.files())?;
        draft.put_listing(&shelf.name(), Role::Tree, &old, &Listing::new());
    }
    draft.remove_if_empty(FOLDER);
    draft.put_document(FOLDER, RECORD, None)
}
