//! The tree on disk, compared with what it was generated as and with what the layers generate now.

mod load;
mod selection;
mod up_to_date;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

pub use self::selection::{all_layers, forget_missing_layer, last_selection, stored_heading};
pub use self::up_to_date::{Loaded, Purpose};
use super::generate::{BlobStore, Generation};
use super::restyled::Restyled;
use super::source_files::LeftOut;
use crate::core::code::Syntax;
use crate::core::conflict::{self, Cause, Labels, Marker};
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::family::OnMiss;
use crate::core::file::{Content, File};
use crate::core::merge::{FileMerge, merge_file};
use crate::core::path::TreePath;
use crate::core::text;
use crate::snapshot::Snapshot;
use crate::snapshot::origins::TreeEdits;
use crate::snapshot::setup::Setup;
use crate::sys::checksummed::Checksummed;
use crate::sys::feedback::Feedback;
use crate::sys::pack::Pack;
use crate::sys::scan::{Entry, Listing};
use crate::sys::state::{Record, Records, State};

pub const CLASH: Code = Code::problem("edit-clash");
pub const STATE_LOST: Code = Code::problem("state-lost");
const NO_TREE: Code = Code::problem("no-tree");

/// The tree on disk, the record of how it was generated, and a snapshot of the fork.
///
/// Each file has up to three versions: the *generated* one, which the last command wrote; the one
/// in the tree, which may be edited; and the *current* one, which the layers generate now.
pub struct WorkingCopy {
    pub snapshot: Arc<Snapshot>,
    /// The tree's source files. Empty when there is no tree.
    pub tree: Listing,
    /// The leftovers, which are not in `tree`.
    pub left_out: LeftOut,
    /// The generated files that a power cut has left empty. They count as out of date, not as
    /// edited.
    pub emptied: BTreeSet<TreePath>,
    /// Whether `state` was rebuilt from a commit of the tree's git repository.
    pub is_from_repository: bool,
    /// The record of what was generated. `None` if it is lost or there is no tree.
    pub state: Option<State>,
    pub pack: Arc<Pack>,
    /// Whether the snapshot has exactly the inputs that generated `state.files`.
    pub is_current: bool,
    restyled: Restyled,
    regenerated: OnceLock<Generation>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EditKind {
    Modified,
    Added,
    Deleted,
}

/// The labels of a conflict between an edit and the layers.
const CLASH_LABELS: Labels = Labels {
    ours: "your edit",
    base: "as generated",
    theirs: "the patches",
};

/// What happens to one file when the tree's edits are merged with what the layers generate now.
#[derive(Debug)]
pub enum Reconciled {
    /// The file was not edited, and is replaced by the current version.
    Update,
    /// The file was edited and the layers have not changed it, so it stays.
    Keep,
    /// Both the user and the layers changed the file, and this is the clean merge.
    Merge(File),
    /// Both changed the file, and the changes conflict. If a text merge was possible, this also
    /// holds the file with conflict markers.
    Clash(Box<Diagnostic>, Option<File>),
}

/// Reads `.patcher/state`. Returns `None` if it is missing, damaged or describes another folder. It
/// does not check that the tree still exists.
pub fn stored_state(setup: &Setup) -> Option<State> {
    State::load(&State::path(setup.files.store))
        .filter(|state| state.tree == setup.settings.tree.as_str())
}

impl WorkingCopy {
    /// Whether the tree has no files although the baseline has some.
    pub fn lacks_tree(&self) -> bool {
        self.tree.is_empty() && !self.snapshot.baseline.is_empty()
    }

    /// Fails if the tree is missing. `purpose` completes "there is no tree in `fork` to …".
    pub fn require_tree(&self, purpose: &str) -> Result<()> {
        let error = NO_TREE.error(format!(
            "there is no tree in `{}` to {purpose}",
            self.snapshot.rules.tree
        ));
        if self.lacks_tree() {
            Err(error
                .help("run `patcher bootstrap` to generate the tree")
                .into())
        } else {
            Ok(())
        }
    }

    /// Returns how hunks that do not apply were handled when the tree was generated.
    pub fn on_miss(&self) -> OnMiss {
        self.state.as_ref().map_or(OnMiss::Skip, State::on_miss)
    }

    /// Applies the layers to the baseline in memory. The result is kept for later calls.
    pub fn regenerate(&self, feedback: &Feedback) -> Result<&Generation> {
        if let Some(generation) = self.regenerated.get() {
            return Ok(generation);
        }
        let generation = self.blobs().generate(self.on_miss(), feedback)?;
        Ok(self.regenerated.get_or_init(|| generation))
    }

    /// Returns the files of the tree in which a conflict that `bootstrap --conflicts` drew is still open.
    pub fn files_in_conflict(&self) -> Result<BTreeMap<TreePath, File>> {
        let mut files = BTreeMap::new();
        if self.on_miss() == OnMiss::DrawConflict {
            for (path, entry) in self.entries_at(self.snapshot.layer_files.keys()) {
                let file = entry.read()?;
                if self.has_conflict(&path, &file) {
                    files.insert(path, file);
                }
            }
        }
        Ok(files)
    }

    /// Whether the tree's file at `path` has an open conflict between an edit and the layers.
    pub fn has_clash(&self, path: &TreePath) -> Result<bool> {
        let markers = [
            Marker::Ours(CLASH_LABELS.ours.as_bytes()),
            Marker::Theirs(CLASH_LABELS.theirs.as_bytes()),
        ];
        let file = self.tree.get(path).map(Entry::read).transpose()?;
        let text = file.and_then(|file| file.text(self.snapshot.rules.text.rule(path)));
        Ok(text.is_some_and(|text| {
            conflict::may_have_markers(&text.body)
                && !conflict::find(text.lines(), |marker| markers.contains(&marker)).is_empty()
        }))
    }

    pub fn has_conflict(&self, path: &TreePath, file: &File) -> bool {
        let text = file.text(self.snapshot.rules.text.rule(path));
        text.is_some_and(|text| !conflict::find(text.lines(), |_| true).is_empty())
    }

    /// Returns the files that the layers generate now. They come from the state if that is current.
    pub fn current(&self, feedback: &Feedback) -> Result<&Records> {
        match self.state.as_ref().filter(|_| self.is_current) {
            Some(state) => Ok(&state.files),
            None => Ok(&self.regenerate(feedback)?.files),
        }
    }

    /// Returns the files that the tree was generated with, against which edits are measured. If the
    /// state is lost, the current files have to stand in for them.
    pub fn generated(&self, feedback: &Feedback) -> Result<&Records> {
        static NONE: Records = Records::new();
        match &self.state {
            Some(state) => Ok(&state.files),
            None if self.tree.is_empty() => Ok(&NONE),
            None => self.current(feedback),
        }
    }

    /// Returns the entries of those `paths` that exist in the tree.
    pub fn entries_at<'p>(&self, paths: impl IntoIterator<Item = &'p TreePath>) -> Listing {
        paths
            .into_iter()
            .filter_map(|path| Some((path.clone(), self.tree.get(path)?.clone())))
            .collect()
    }

    pub fn blobs(&self) -> BlobStore<'_> {
        BlobStore {
            snapshot: &self.snapshot,
            pack: &self.pack,
        }
    }

    /// Whether the tree's file at `path` is the one that `record` describes, where `None` means no
    /// file.
    ///
    /// A file whose record `inherits_style` also matches if only its BOM or line ends differ, as
    /// after an editor has saved `a\n` as `a\r\n`.
    fn matches_record(&self, path: &TreePath, record: Option<&Record>) -> Result<bool> {
        let (record, entry) = match (record, self.tree.get(path)) {
            (Some(record), Some(entry)) => (record, entry),
            (record, entry) => return Ok(record.is_none() && entry.is_none()),
        };
        if record.mode != entry.mode
            || record.digest == entry.facts.digest
            || !record.inherits_style
        {
            return Ok(record.mode == entry.mode && record.digest == entry.facts.digest);
        }
        let rule = self.snapshot.rules.text.rule(path);
        if self.restyled.contains(record, entry, rule) {
            return Ok(true);
        }
        let working = entry.read()?;
        // A cheap comparison rules out most real edits. It need not check the pack's text against
        // its digest, because a file counts as edited if that text is damaged, too.
        let original = self
            .snapshot
            .baseline
            .get(path)
            .filter(|original| original.facts.digest == record.digest);
        let generated = match original {
            // An extract needs the baseline's file anyway, and this way it is read only once.
            Some(original) => original.read().ok().map(|file| file.content),
            None => self.pack.get_unchecked(record).map(Content::from),
        };
        let sides = generated
            .as_ref()
            .and_then(Content::bytes)
            .zip(working.content.bytes());
        if sides
            .is_some_and(|(generated, working)| text::read_alike(generated, working) == Some(false))
        {
            return Ok(false);
        }
        let is_same =
            (self.blobs().file(record)).is_some_and(|file| file.reads_like(&working, rule));
        if is_same {
            self.restyled.insert(record, entry, rule);
        }
        Ok(is_same)
    }

    /// Returns the paths at which the tree differs from `records` in bytes or mode, including files
    /// that only one of them has.
    pub fn differing_paths<'a>(&'a self, records: &'a Records) -> Vec<&'a TreePath> {
        differing_paths(&self.tree, records)
    }

    /// Returns the paths that the user has edited since the tree was `generated`. That leaves out
    /// files that only have another BOM or other line ends, and those that a power cut emptied.
    pub fn edited<'a>(&'a self, generated: &'a Records) -> Result<Vec<&'a TreePath>> {
        let mut differing = self.differing_paths(generated);
        differing.retain(|path| !self.emptied.contains(*path));
        let suspects = differing.into_par_iter().filter_map(|path| {
            self.matches_record(path, generated.get(path))
                .map(|same| (!same).then_some(path))
                .transpose()
        });
        let edited = suspects.collect();
        self.restyled.save();
        edited
    }

    /// Like [`WorkingCopy::edited`], and also says how each path was edited.
    pub fn edits(&self, generated: &Records) -> Result<Vec<(TreePath, EditKind)>> {
        let kind =
            |path: &TreePath| match (generated.contains_key(path), self.tree.contains_key(path)) {
                (true, true) => EditKind::Modified,
                (true, false) => EditKind::Deleted,
                (false, _) => EditKind::Added,
            };
        Ok(self
            .edited(generated)?
            .into_iter()
            .map(|path| (path.clone(), kind(path)))
            .collect())
    }

    /// Merges the tree's edits with the `current` files, using the `generated` ones as the merge
    /// base. Paths at which the tree already has the current version are left out. `blobs` must
    /// hold the content of `current`.
    pub fn reconcile(
        &self,
        generated: &Records,
        current: &Records,
        blobs: BlobStore,
    ) -> Result<BTreeMap<TreePath, Reconciled>> {
        let edited: BTreeSet<&TreePath> = self.edited(generated)?.into_iter().collect();
        if std::ptr::eq(generated, current) && self.emptied.is_empty() {
            return Ok(edited
                .into_iter()
                .map(|path| (path.clone(), Reconciled::Keep))
                .collect());
        }
        let layers_changed = |path: &TreePath| {
            generated.get(path).map(Record::identity) != current.get(path).map(Record::identity)
        };
        let outcome = |path: &TreePath| {
            Ok(match (edited.contains(path), layers_changed(path)) {
                (false, layers_changed) => {
                    (layers_changed || self.emptied.contains(path)).then_some(Reconciled::Update)
                }
                (true, false) => Some(Reconciled::Keep),
                (true, true) if self.matches_record(path, current.get(path))? => None,
                (true, true) => {
                    Some(self.merge(path, generated.get(path), current.get(path), blobs)?)
                }
            })
        };
        let paths: BTreeSet<&TreePath> = self.differing_paths(current).into_iter().collect();
        paths
            .into_par_iter()
            .filter_map(|path| {
                self.snapshot
                    .working_on(path, || outcome(path))
                    .map(|outcome| Some((path.clone(), outcome?)))
                    .transpose()
            })
            .collect()
    }

    /// Returns the content that the user wants at each edited path: the merge if there is a clean
    /// one, and otherwise the tree's file.
    pub fn wanted(&self, outcomes: &BTreeMap<TreePath, Reconciled>) -> TreeEdits {
        let edits = outcomes.iter().filter_map(|(path, outcome)| match outcome {
            Reconciled::Update => None,
            Reconciled::Merge(file) => Some((path.clone(), Some(Entry::of_tree(file.clone())))),
            Reconciled::Keep | Reconciled::Clash(..) => {
                Some((path.clone(), self.tree.get(path).cloned()))
            }
        });
        edits.collect()
    }

    /// Merges one file that both the user and the layers have changed. The merge base is the
    /// `generated` version, our side is the tree's file, and theirs is `current`, which the layers
    /// generate now. `None` stands for no file. If either side deletes the file, that is a clash.
    fn merge(
        &self,
        path: &TreePath,
        generated: Option<&Record>,
        current: Option<&Record>,
        blobs: BlobStore,
    ) -> Result<Reconciled> {
        let name = self.snapshot.rules.tree_file(path);
        let clash = |why: &str| {
            CLASH
                .error(format!(
                    "your edit of `{path}` conflicts with a change in the patches: {why}"
                ))
                .in_file(&name)
                .help(
                    "run `patcher bootstrap --conflicts`, then resolve the conflict in the \
                     tree. To set all your edits aside instead, run `patcher bootstrap --force`",
                )
        };
        let unmergeable = |why: &str| Ok(Reconciled::Clash(Box::new(clash(why)), None));
        let (Some(entry), Some(current)) = (self.tree.get(path), current) else {
            return unmergeable(if current.is_some() {
                "you deleted the file, and the patches now change it"
            } else {
                "the patches now delete or move the file"
            });
        };
        let (ours, theirs) = (entry.read()?, blobs.stored(current, path)?);
        let (rule, base) = (
            self.snapshot.rules.text.rule(path),
            generated.and_then(|old| self.blobs().file(old)),
        );
        match merge_file(
            (generated.map(Record::identity), base.as_ref()),
            &ours,
            &theirs,
            (rule, Syntax::or_plain(path)),
            !current.inherits_style,
            &CLASH_LABELS,
        ) {
            FileMerge::Clean(file) => Ok(Reconciled::Merge(file)),
            FileMerge::Impossible(why) => unmergeable(why),
            FileMerge::Conflicted { drawn, line, cause } => {
                let why = match cause {
                    _ if generated.is_none() => "both sides added the file".to_owned(),
                    Cause::SameLines => "both sides changed the same lines".to_owned(),
                    cause => cause.to_string(),
                };
                let error = clash(&why).quoting(
                    &name,
                    &ours.text(rule).unwrap_or_default().lines(),
                    line,
                    "the first conflict",
                );
                Ok(Reconciled::Clash(Box::new(error), Some(drawn)))
            }
        }
    }
}

/// Compares two sorted maps in one pass; see [`WorkingCopy::differing_paths`].
fn differing_paths<'a>(tree: &'a Listing, records: &'a Records) -> Vec<&'a TreePath> {
    let mut tree = tree.iter().peekable();
    let mut paths = Vec::new();
    for (path, record) in records {
        while let Some((added, _)) = tree.next_if(|(other, _)| *other < path) {
            paths.push(added);
        }
        let entry = tree.next_if(|(other, _)| *other == path);
        if entry.is_none_or(|(_, entry)| entry.identity() != record.identity()) {
            paths.push(path);
        }
    }
    paths.extend(tree.map(|(added, _)| added));
    paths
}

/// Returns the errors of the files that could not be merged.
pub fn clashes(outcomes: &BTreeMap<TreePath, Reconciled>) -> Vec<Diagnostic> {
    outcomes
        .values()
        .filter_map(|outcome| {
            if let Reconciled::Clash(clash, _) = outcome {
                Some(Diagnostic::clone(clash))
            } else {
                None
            }
        })
        .collect()
}
