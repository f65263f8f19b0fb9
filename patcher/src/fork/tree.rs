//! The tree on disk, compared with what was generated and with what the layers make now.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Fork;
use super::generate::Library;
use super::glance::Glance;
use super::inputs::Inputs;
use crate::diagnostic::{Code, Diagnostic, IO, Result};
use crate::disk::journal::{Change, Transaction};
use crate::disk::pack::Pack;
use crate::disk::scan::{Listing, Role};
use crate::disk::state::{Record, Records, Selection, State};
use crate::disk::walk::Walk;
use crate::model::file::{File, Mode};
use crate::model::merge::{self, Labels};
use crate::model::path::TreePath;
use crate::model::text::{self, Text};

const CLASH: Code = Code::problem("edit-clash");

/// What a command starts from.
pub struct Survey {
    pub inputs: Inputs,
    pub selection: Selection,
    /// Empty when there is no tree.
    pub tree: Listing,
    /// `None` when it is lost, or there is no tree for it to describe.
    pub state: Option<State>,
    pub pack: Pack,
    /// The inputs are the very ones that generated `state.files`.
    pub is_current: bool,
    knows_run_bits: bool,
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
pub enum Outcome {
    /// Not edited, and out of date.
    Update,
    /// Edited, and the layers have nothing new for it.
    Keep,
    /// Edited, and merged with what is new.
    Merge(File),
    /// Edited, and at odds with what is new; for text, here with conflict markers.
    Clash(Box<Diagnostic>, Option<File>),
}

impl Fork<'_> {
    /// Without a `selection`, goes by that of the last bootstrap.
    pub fn survey(&self, selection: Option<Selection>) -> Result<Survey> {
        self.survey_from(self.glance(selection)?.0)
    }

    pub(super) fn survey_from(&self, Glance { selection, inputs, tree }: Glance) -> Result<Survey> {
        let (inputs, (state, tree)) = rayon::join(
            || self.read_inputs(inputs).map(|inputs| (self.fingerprint(&inputs), inputs)),
            || rayon::join(|| self.state(), || tree.read(&self.store)),
        );
        let ((fingerprint, inputs), tree) = (inputs?, tree?);
        let state = state.filter(|_| !tree.is_empty());
        let pack = Pack::open(&self.store, state.as_ref())?;
        let is_current = state.as_ref().is_some_and(|state| state.fingerprint == Some(fingerprint));
        let knows_run_bits = self.store.knows_run_bits;
        let mut survey = Survey { inputs, selection, tree, state: None, pack, is_current, knows_run_bits };
        if let Some(mut state) = state {
            if !is_current {
                state.files.retain(|path, _| !self.settings.ignore.covers(path));
            }
            survey.assume_modes(&state.files);
            survey.state = Some(state);
        }
        Ok(survey)
    }

    pub(super) fn walk_tree(&self) -> Result<Walk> {
        self.scan(&self.tree_folder(), self.settings.tree.as_str(), Role::Tree, None).walk(&self.store)
    }
}

impl Survey {
    /// Where the file system keeps no run bits or links, their absence is no edit.
    pub fn assume_modes(&mut self, generated: &Records) {
        if self.knows_run_bits {
            return;
        }
        for (path, entry) in self.tree.iter_mut().filter(|(_, entry)| entry.mode != Mode::Link) {
            let mode = generated.get(path).map(|record| record.mode);
            entry.mode = mode.filter(|&mode| mode != Mode::Link || !cfg!(unix)).unwrap_or(entry.mode);
        }
    }

    /// Frees the listings on another thread, which a command that is about to end need not wait for.
    pub fn discard(self) {
        let Self { inputs, tree, state, .. } = self;
        rayon::spawn(move || drop((inputs, tree, state)));
    }

    pub fn library(&self) -> Library<'_> {
        Library { inputs: &self.inputs, pack: &self.pack }
    }

    /// Whether the tree's file at `path` is what `record` describes, BOM and line ends aside where they are no edit.
    fn holds(&self, path: &TreePath, record: Option<&Record>) -> Result<bool> {
        let (record, entry) = match (record, self.tree.get(path)) {
            (Some(record), Some(entry)) => (record, entry),
            (record, entry) => return Ok(record.is_none() && entry.is_none()),
        };
        if record.mode != entry.mode || record.digest == entry.facts.digest || !record.inherits_style {
            return Ok(record.mode == entry.mode && record.digest == entry.facts.digest);
        }
        let working = entry.read()?;
        // Against a damaged pack the answer is "edited" either way.
        let sides = self.pack.get_unchecked(record).zip(working.content.bytes());
        if sides.is_some_and(|(generated, working)| text::plainly_differ(&generated, working)) {
            return Ok(false);
        }
        Ok(self.library().file(record).is_some_and(|file| file.reads_like(&working, self.inputs.rules.text.rule(path))))
    }

    /// The paths at which the tree's bytes or modes are not those of `records`.
    pub fn unlike<'a>(&'a self, records: &'a Records) -> Vec<&'a TreePath> {
        let mut tree = self.tree.iter().peekable();
        let mut paths = Vec::new();
        for (path, record) in records {
            while let Some((added, _)) = tree.next_if(|(other, _)| *other < path) {
                paths.push(added);
            }
            let entry = tree.next_if(|(other, _)| *other == path);
            if entry.is_none_or(|(_, entry)| (entry.mode, entry.facts.digest) != (record.mode, record.digest)) {
                paths.push(path);
            }
        }
        paths.extend(tree.map(|(added, _)| added));
        paths
    }

    /// The paths at which the tree has been edited, if `generated` is what it was.
    pub fn edited<'a>(&'a self, generated: &'a Records) -> Result<Vec<&'a TreePath>> {
        let suspects = self.unlike(generated).into_par_iter();
        suspects
            .filter_map(|path| self.holds(path, generated.get(path)).map(|same| (!same).then_some(path)).transpose())
            .collect()
    }

    /// [`Survey::edited`], with what was done at each path.
    pub fn edits(&self, generated: &Records) -> Result<Vec<(TreePath, EditKind)>> {
        let kind = |path: &TreePath| match (generated.contains_key(path), self.tree.contains_key(path)) {
            (true, true) => EditKind::Modified,
            (true, false) => EditKind::Deleted,
            (false, _) => EditKind::Added,
        };
        Ok(self.edited(generated)?.into_iter().map(|path| (path.clone(), kind(path))).collect())
    }

    /// The three-way merge of the tree as `generated`, as it is, and as the layers make it now.
    pub fn reconcile(&self, generated: &Records, current: &Records) -> Result<BTreeMap<TreePath, Outcome>> {
        let edited: BTreeSet<&TreePath> = self.edited(generated)?.into_iter().collect();
        if std::ptr::eq(generated, current) {
            return Ok(edited.into_iter().map(|path| (path.clone(), Outcome::Keep)).collect());
        }
        let is_new = |path: &TreePath| match (generated.get(path), current.get(path)) {
            (Some(old), Some(new)) => !old.is_same_file(new),
            (old, new) => old.is_some() != new.is_some(),
        };
        let outcome = |path: &TreePath| {
            Ok(match (edited.contains(path), is_new(path)) {
                (false, is_new) => is_new.then_some(Outcome::Update),
                (true, false) => Some(Outcome::Keep),
                (true, true) if self.holds(path, current.get(path))? => None,
                (true, true) => Some(self.merge(path, generated.get(path), current.get(path))?),
            })
        };
        let paths: BTreeSet<&TreePath> = self.unlike(current).into_iter().collect();
        paths
            .into_par_iter()
            .filter_map(|path| outcome(path).map(|outcome| Some((path.clone(), outcome?))).transpose())
            .collect()
    }

    fn merge(&self, path: &TreePath, generated: Option<&Record>, current: Option<&Record>) -> Result<Outcome> {
        let name = self.inputs.rules.tree_file(path);
        let clash = |why: &str| {
            CLASH.error(format!("your edit of `{path}` clashes with the patches: {why}")).in_file(&name).help(
                "run `patcher bootstrap --conflicts` to resolve it in the tree, or `patcher bootstrap --force` to set all your edits aside",
            )
        };
        let unmergeable = |why: &str| Ok(Outcome::Clash(Box::new(clash(why)), None));
        let (Some(entry), Some(current)) = (self.tree.get(path), current) else {
            return unmergeable(if current.is_some() {
                "you deleted the file, and they changed it"
            } else {
                "they delete or move the file"
            });
        };
        let (ours, theirs) = (entry.read()?, self.stored(current, path)?);
        let mode =
            generated.map_or(Some(ours.mode), |old| merge::pick(old.mode, ours.mode, theirs.mode)).unwrap_or(ours.mode);
        if let Some(digest) = generated.and_then(|old| merge::pick(old.digest, entry.facts.digest, current.digest)) {
            let content = if digest == current.digest { theirs.content } else { ours.content };
            return Ok(Outcome::Merge(File { mode, content }));
        }
        let rule = self.inputs.rules.text.rule(path);
        let Some((our_text, their_text)) = ours.text(rule).zip(theirs.text(rule)) else {
            return unmergeable("both changed a file that is not text");
        };
        // Without the old text, the whole file is one conflict.
        let base: Text = generated.and_then(|old| self.library().file(old)?.text(rule)).unwrap_or_default();
        let labels = Labels { ours: "your edit", base: "as generated", theirs: "the patches" };
        let merged = merge::merge(&base.body, &our_text.body, &their_text.body, &labels);
        let is_restyled =
            !current.inherits_style && base.with_body(our_text.body.clone()).encode() != our_text.encode();
        let Ok(bytes) = if is_restyled { &our_text } else { &their_text }.with_body(merged.body).encode() else {
            return unmergeable("the file's encoding cannot hold both");
        };
        let file = File { mode, content: bytes.into() };
        Ok(match merged.conflicts.first() {
            None => Outcome::Merge(file),
            Some(&line) => {
                let why = if generated.is_some() { "both changed the same lines" } else { "both added the file" };
                Outcome::Clash(
                    Box::new(clash(why).quoting(&name, &our_text.lines(), line, "the first clash")),
                    Some(file),
                )
            }
        })
    }

    /// The content of a record that this command generated.
    pub fn stored(&self, record: &Record, path: &TreePath) -> Result<File> {
        self.library().file(record).ok_or_else(|| {
            IO.error(format!("the source of `{path}` changed while the command ran")).help("try again").into()
        })
    }

    /// Stages a change to the tree. What `is_precious` holds edits that no layer has.
    pub fn stage(
        &self,
        transaction: &Transaction,
        path: &TreePath,
        new: Option<&File>,
        is_precious: bool,
    ) -> Result<()> {
        let entry = self.tree.get(path);
        if entry.map(|entry| (entry.mode, entry.facts.digest)) == new.map(|file| (file.mode, file.content.digest())) {
            return Ok(());
        }
        transaction.stage(&Change {
            folder: &self.inputs.rules.tree,
            path,
            old: entry.map(|entry| entry.facts.digest),
            new,
            is_precious,
        })
    }

    /// Stages the file that `current` has at `path`, or its absence.
    pub fn stage_update(&self, transaction: &Transaction, path: &TreePath, current: &Records) -> Result<()> {
        let file = current.get(path).map(|record| self.stored(record, path)).transpose()?;
        self.stage(transaction, path, file.as_ref(), false)
    }
}
