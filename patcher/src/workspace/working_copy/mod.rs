//! The tree on disk, compared with what it was generated as and with what the layers generate now.

mod load;
mod selection;
mod up_to_date;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

pub use self::selection::{all_layers, forget_missing_layer, last_selection};
pub use self::up_to_date::{Loaded, Purpose};
use super::generate::{BlobStore, Generation};
use super::restyled::Restyled;
use super::source_files::LeftOut;
use crate::core::code::Syntax;
use crate::core::conflict::{Cause, Labels};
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

/// What a command starts from.
pub struct WorkingCopy {
    pub snapshot: Arc<Snapshot>,
    /// Empty when there is no tree.
    pub tree: Listing,
    /// The new files that are no source, and so are not in `tree`.
    pub left_out: LeftOut,
    /// The files whose content a power cut took. They are out of date, and no edits.
    pub emptied: BTreeSet<TreePath>,
    /// `state` was read from a commit of the tree's repository.
    pub is_from_repository: bool,
    /// `None` when it is lost, or there is no tree for it to describe.
    pub state: Option<State>,
    pub pack: Arc<Pack>,
    /// The inputs are the very ones that generated `state.files`.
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

/// What becomes of one path when the edits are carried over to what the layers make now.
#[derive(Debug)]
pub enum Reconciled {
    /// Not edited, and out of date.
    Update,
    /// Edited, and the layers have nothing new for it.
    Keep,
    /// Edited, and merged with what is new.
    Merge(File),
    /// Edited, and at odds with what is new; for text, here with conflict markers.
    Clash(Box<Diagnostic>, Option<File>),
}

pub type Outcome = Reconciled;

/// What the tree was last generated from, unless that is lost. The tree itself may be gone.
pub fn stored_state(setup: &Setup) -> Option<State> {
    State::load(&State::path(setup.files.store))
        .filter(|state| state.tree == setup.settings.tree.as_str())
}

impl WorkingCopy {
    /// Whether the tree is missing, and not merely made of nothing.
    pub fn lacks_tree(&self) -> bool {
        self.tree.is_empty() && !self.snapshot.baseline.is_empty()
    }

    /// `purpose` completes "there is no tree in `fork` to …".
    pub fn require_tree(&self, purpose: &str) -> Result<()> {
        let error = NO_TREE.error(format!(
            "there is no tree in `{}` to {purpose}",
            self.snapshot.rules.tree
        ));
        if self.lacks_tree() {
            Err(error.help("run `patcher bootstrap`").into())
        } else {
            Ok(())
        }
    }

    pub fn on_miss(&self) -> OnMiss {
        self.state.as_ref().map_or(OnMiss::Skip, State::on_miss)
    }

    /// What the inputs generate now.
    pub fn regenerate(&self, feedback: &Feedback) -> Result<&Generation> {
        if let Some(generation) = self.regenerated.get() {
            return Ok(generation);
        }
        let generation = self.blobs().generate(self.on_miss(), feedback)?;
        Ok(self.regenerated.get_or_init(|| generation))
    }

    /// The files of [`WorkingCopy::regenerate`], which mostly need no generating.
    pub fn current(&self, feedback: &Feedback) -> Result<&Records> {
        match self.state.as_ref().filter(|_| self.is_current) {
            Some(state) => Ok(&state.files),
            None => Ok(&self.regenerate(feedback)?.files),
        }
    }

    /// What an edit is a difference from: the tree as it was generated, or if that is not known, as it would be.
    pub fn generated(&self, feedback: &Feedback) -> Result<&Records> {
        static NONE: Records = Records::new();
        match &self.state {
            Some(state) => Ok(&state.files),
            None if self.tree.is_empty() => Ok(&NONE),
            None => self.current(feedback),
        }
    }

    /// Those of `paths` that the tree has.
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

    /// Whether the tree's file at `path` is what `record` describes, BOM and line ends aside where they are no edit.
    fn holds(&self, path: &TreePath, record: Option<&Record>) -> Result<bool> {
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
        // Against a damaged pack the answer is "edited" either way, so a difference needs no check of its digest.
        let original = self
            .snapshot
            .baseline
            .get(path)
            .filter(|original| original.facts.digest == record.digest);
        let generated = match original {
            // An extract will want this one too, and it is then read only once.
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

    /// The paths at which the tree's bytes or modes are not those of `records`.
    pub fn unlike<'a>(&'a self, records: &'a Records) -> Vec<&'a TreePath> {
        differing_paths(&self.tree, records)
    }

    /// The paths at which the tree has been edited, if `generated` is what it was.
    pub fn edited<'a>(&'a self, generated: &'a Records) -> Result<Vec<&'a TreePath>> {
        let mut unlike = self.unlike(generated);
        unlike.retain(|path| !self.emptied.contains(*path));
        let suspects = unlike.into_par_iter().filter_map(|path| {
            self.holds(path, generated.get(path))
                .map(|same| (!same).then_some(path))
                .transpose()
        });
        let edited = suspects.collect();
        self.restyled.save();
        edited
    }

    /// [`WorkingCopy::edited`], with what was done at each path.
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

    /// The three-way merge of the tree as `generated`, as it is, and as the layers make it now. `blobs` holds `current`.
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
        let is_new = |path: &TreePath| {
            generated.get(path).map(Record::identity) != current.get(path).map(Record::identity)
        };
        let outcome = |path: &TreePath| {
            Ok(match (edited.contains(path), is_new(path)) {
                (false, is_new) => {
                    (is_new || self.emptied.contains(path)).then_some(Reconciled::Update)
                }
                (true, false) => Some(Reconciled::Keep),
                (true, true) if self.holds(path, current.get(path))? => None,
                (true, true) => {
                    Some(self.merge(path, generated.get(path), current.get(path), blobs)?)
                }
            })
        };
        let paths: BTreeSet<&TreePath> = self.unlike(current).into_iter().collect();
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

    /// The files that the user wants where `outcomes` have an edit.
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

    fn merge(
        &self,
        path: &TreePath,
        generated: Option<&Record>,
        current: Option<&Record>,
        blobs: BlobStore,
    ) -> Result<Reconciled> {
        let name = self.snapshot.rules.tree_file(path);
        let clash = |why: &str| {
            CLASH.error(format!("your edit of `{path}` clashes with the patches: {why}")).in_file(&name).help(
                "run `patcher bootstrap --conflicts` to resolve it in the tree, or `patcher bootstrap --force` to set all your edits aside",
            )
        };
        let unmergeable = |why: &str| Ok(Reconciled::Clash(Box::new(clash(why)), None));
        let (Some(entry), Some(current)) = (self.tree.get(path), current) else {
            return unmergeable(if current.is_some() {
                "you deleted the file, and they changed it"
            } else {
                "they delete or move the file"
            });
        };
        let (ours, theirs) = (entry.read()?, blobs.stored(current, path)?);
        let (rule, base) = (
            self.snapshot.rules.text.rule(path),
            generated.and_then(|old| self.blobs().file(old)),
        );
        let labels = Labels {
            ours: "your edit",
            base: "as generated",
            theirs: "the patches",
        };
        match merge_file(
            (generated.map(Record::identity), base.as_ref()),
            &ours,
            &theirs,
            (rule, Syntax::or_plain(path)),
            !current.inherits_style,
            &labels,
        ) {
            FileMerge::Clean(file) => Ok(Reconciled::Merge(file)),
            FileMerge::Impossible(why) => unmergeable(why),
            FileMerge::Conflicted { drawn, line, cause } => {
                let why = match cause {
                    _ if generated.is_none() => "both added the file".to_owned(),
                    Cause::SameLines => "both changed the same lines".to_owned(),
                    cause => cause.to_string(),
                };
                let error = clash(&why).quoting(
                    &name,
                    &ours.text(rule).unwrap_or_default().lines(),
                    line,
                    "the first clash",
                );
                Ok(Reconciled::Clash(Box::new(error), Some(drawn)))
            }
        }
    }
}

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
