//! Extracts only the edits in the named files and lines. The other edits stay in the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::core::code::Syntax;
use crate::core::diagnostic::{Diagnostic, Failure, Result};
use crate::core::diff::{self, Change};
use crate::core::family::unencodable;
use crate::core::file::File;
use crate::core::merge::{FileMerge, UNMERGED, merge_file};
use crate::core::path::TreePath;
use crate::core::place::{self, Place};
use crate::core::route::{Action, Routed};
use crate::core::same_code::Allowed;
use crate::snapshot::origins::TreeEdits;
use crate::sys::scan::Entry;
use crate::sys::state::Records;
use crate::workspace::draft::Draft;
use crate::workspace::routing::find_origins;
use crate::workspace::working_copy::{CLASH, Reconciled, WorkingCopy};
use crate::workspace::{TreeWrite, Withheld};

/// The edits that an extract leaves in the tree. By default it leaves none.
#[derive(Default)]
pub struct PartialExtract {
    /// The files of which only some edits are extracted.
    split: BTreeMap<TreePath, SplitFile>,
    /// The edited files that were not named, each with whether the layers have changed it too.
    unnamed: BTreeMap<TreePath, bool>,
}

struct SplitFile {
    /// The file with only the edits to extract.
    taken: File,
    /// The file's name in diagnostics.
    name: String,
    /// The other edits, as a diff from `taken` to the tree's file.
    rest: Vec<Change>,
}

impl PartialExtract {
    /// Removes from `outcomes` the edited files that `places` do not name, and splits the files of
    /// which they name lines. Naming a moved file's old or new path names both.
    pub fn new(
        working: &WorkingCopy,
        current: &Records,
        outcomes: &mut BTreeMap<TreePath, Reconciled>,
        places: &[Place],
    ) -> Result<Self> {
        let moved_from =
            find_origins(working.blobs(), current, &working.wanted(outcomes))?.moved_from;
        let is_held = |path: &TreePath| places.iter().any(|place| place.holds(path));
        let named_moves: BTreeSet<&TreePath> = moved_from
            .iter()
            .filter(|(new, old)| is_held(new) || is_held(old))
            .flat_map(|(new, old)| [new, old])
            .collect();
        let is_named = |path: &TreePath| is_held(path) || named_moves.contains(path);
        let unnamed = outcomes.extract_if(.., |path, outcome| {
            !matches!(outcome, Reconciled::Update) && !is_named(path)
        });
        let mut partial = Self {
            unnamed: unnamed
                .map(|(path, outcome)| (path, !matches!(outcome, Reconciled::Keep)))
                .collect(),
            ..Self::default()
        };

        for (path, outcome) in outcomes.iter() {
            let ranges = place::lines_named(places, path).unwrap_or_default();
            if ranges.is_empty() || !working.tree.contains_key(path) {
                continue;
            }
            match outcome {
                Reconciled::Keep => {
                    let source = moved_from.get(path).unwrap_or(path);
                    let old = current.get(source);
                    let old = old
                        .map(|record| working.blobs().stored(record, source))
                        .transpose()?;
                    if let Some(file) = SplitFile::new(working, path, old, &ranges)? {
                        partial.split.insert(path.clone(), file);
                    }
                }
                Reconciled::Merge(_) => {
                    let error = CLASH.error(
                        "the patches have changed this file since it was generated, so the line \
                         numbers that you gave may be out of date",
                    );
                    let help = "run `patcher bootstrap`, which updates the file and keeps your \
                        edits. Then try again with the new line numbers";
                    let name = working.snapshot.rules.tree_file(path);
                    return Err(error.in_file(name).help(help).into());
                }
                Reconciled::Update | Reconciled::Clash(..) => {}
            }
        }
        Ok(partial)
    }

    /// Replaces each partly extracted file in `edits` by its version with only the named edits.
    pub fn restrict(&self, edits: &mut TreeEdits) {
        edits.extend(
            self.split
                .iter()
                .map(|(path, split)| (path.clone(), Some(Entry::of_tree(split.taken.clone())))),
        );
    }

    /// Returns the files that still have edits after the extract.
    pub fn kept(&self) -> Vec<TreePath> {
        let mut paths: Vec<_> = self
            .split
            .keys()
            .chain(self.unnamed.keys())
            .cloned()
            .collect();
        paths.sort();
        paths
    }

    /// Returns what the commit must do to the tree so that the other edits survive.
    ///
    /// `amended` lists the files whose text the extract itself changed, as by adding markers. For a
    /// partly extracted file, that change is merged with the remaining edits and checked against
    /// `allowed`, and the file is removed from `amended`.
    pub fn withheld(
        &self,
        draft: &mut Draft,
        amended: &mut Vec<TreePath>,
        allowed: Allowed,
    ) -> Result<Withheld> {
        let (working, snapshot) = (draft.working()?, draft.snapshot()?);
        let mut writes = BTreeMap::new();
        for path in amended.extract_if(.., |path| self.split.contains_key(path)) {
            let (SplitFile { taken, name, .. }, ours) =
                (&self.split[&path], working.tree[&path].read()?);
            let (files, errors) = snapshot.files_in([&path], &snapshot.shown)?;
            Failure::unless_empty(errors)?;
            let reading = (snapshot.rules.text.rule(&path), Syntax::or_plain(&path));
            let FileMerge::Clean(merged) = merge_file(
                (Some(taken.identity()), Some(taken)),
                &ours,
                &files[&path],
                reading,
                false,
                &UNMERGED,
            ) else {
                let error = CLASH.error(
                    "extracting these lines would also change the file in the tree, and that \
                     change conflicts with your other edits to it",
                );
                return Err(error
                    .in_file(name)
                    .help(
                        "extract the lines of those other edits too, or leave out `--add-markers` \
                         and `--drop-whitespace`",
                    )
                    .into());
            };
            allowed.check(&path, &ours, &merged, &snapshot.rules)?;
            writes.insert(path, TreeWrite::Edited(Some(Entry::of_tree(merged))));
        }
        let behind = self
            .unnamed
            .iter()
            .filter(|(_, is_behind)| **is_behind)
            .map(|(path, _)| path.clone());
        Ok(Withheld {
            writes,
            behind: behind.collect(),
        })
    }

    /// Converts the line number of `change` from the partly edited file to the file in the tree.
    pub fn renumber(&self, change: &mut Routed) {
        if let (Some(split), Action::Lines { line, .. } | Action::Restored { line }) =
            (self.split.get(&change.path), &mut change.action)
        {
            *line = split.in_tree(*line);
        }
    }

    /// Like [`PartialExtract::renumber`], for a diagnostic and its excerpts.
    pub fn renumbered(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let split = self
            .split
            .values()
            .find(|split| Some(&split.name) == diagnostic.file.as_ref());
        if let Some((split, line)) = split.zip(diagnostic.line) {
            diagnostic.line = Some(split.in_tree(line));
            for excerpt in diagnostic
                .excerpts
                .iter_mut()
                .filter(|excerpt| excerpt.file == split.name)
            {
                excerpt.first_line = split
                    .in_tree(excerpt.first_line + excerpt.focus)
                    .saturating_sub(excerpt.focus)
                    .max(1);
            }
        }
        diagnostic
    }
}

impl SplitFile {
    /// Splits the edits from `old` to the tree's file at `path` into those in the line `ranges` and
    /// the rest. Returns `None` if there is no rest. A change of mode always belongs to the rest.
    fn new(
        working: &WorkingCopy,
        path: &TreePath,
        old: Option<File>,
        ranges: &[Range<usize>],
    ) -> Result<Option<Self>> {
        let rules = &working.snapshot.rules;
        let name = rules.tree_file(path);
        let file = working.tree[path].read()?;
        let now = file.text(rules.text.rule(path)).unwrap_or_default();
        let was = old.as_ref().and_then(|old| old.text(rules.text.rule(path)));
        let body = place::take_only(was.as_ref().map_or(&[], |was| &was.body), &now.body, ranges)
            .map_err(|change| change.refusal(&name))?;
        let rest = diff::changes(&body, &now.body);
        let bytes = now
            .with_body(body)
            .encode()
            .map_err(|error| unencodable(&name, &error))?;
        let taken = File {
            mode: old.map_or(file.mode, |old| old.mode),
            content: bytes.into(),
        };
        let has_rest = !rest.is_empty() || taken.mode != file.mode;
        Ok(has_rest.then_some(Self { taken, name, rest }))
    }

    /// Converts a line number of `taken` to one of the tree's file, both counted from 1. If the
    /// other edits add 3 lines at the top, line 10 becomes line 13.
    fn in_tree(&self, line: usize) -> usize {
        let above = self.rest.iter().rfind(|run| run.old.end < line);
        above.map_or(line, |run| line - run.old.end + run.new.end)
    }
}
