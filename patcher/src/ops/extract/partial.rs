//! Parts the edits at some places from the others, which stay edits.

use std::collections::{BTreeMap, BTreeSet};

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

#[derive(Default)]
pub struct Parting {
    /// The files of which only some edits are taken.
    cut: BTreeMap<TreePath, Cut>,
    /// Those of which none is, each with whether the layers have something new for it.
    left: BTreeMap<TreePath, bool>,
}

struct Cut {
    /// With only those edits.
    taken: File,
    /// As diagnostics name it.
    name: String,
    /// From that to the tree's file.
    rest: Vec<Change>,
}

impl Parting {
    /// Takes out of `outcomes` the edited files that `places` do not name. Naming one end of a move names both.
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
        let left = outcomes.extract_if(.., |path, outcome| {
            !matches!(outcome, Reconciled::Update) && !is_named(path)
        });
        let mut parting = Self {
            left: left
                .map(|(path, outcome)| (path, !matches!(outcome, Reconciled::Keep)))
                .collect(),
            ..Self::default()
        };

        let rules = &working.snapshot.rules;
        for (path, outcome) in outcomes
            .iter()
            .filter(|(_, outcome)| matches!(outcome, Reconciled::Keep | Reconciled::Merge(_)))
        {
            let Some((ranges, entry)) = place::lines_named(places, path)
                .filter(|ranges| !ranges.is_empty())
                .zip(working.tree.get(path))
            else {
                continue;
            };
            let name = rules.tree_file(path);
            if matches!(outcome, Reconciled::Merge(_)) {
                let error = CLASH.error("the patches have changed this file since it was generated, so its line numbers no longer hold");
                return Err(error
                    .in_file(name)
                    .help(
                        "run `patcher bootstrap`, which keeps your edits, and name the lines again",
                    )
                    .into());
            }
            let source = moved_from.get(path).unwrap_or(path);
            let old = current
                .get(source)
                .map(|record| working.blobs().stored(record, source))
                .transpose()?;
            let (file, rule) = (entry.read()?, rules.text.rule(path));
            let (now, was) = (
                file.text(rule).unwrap_or_default(),
                old.as_ref().and_then(|old| old.text(rule)),
            );
            let body = place::take_only(
                was.as_ref().map_or(&[], |was| &was.body),
                &now.body,
                &ranges,
            )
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
            if !rest.is_empty() || taken.mode != file.mode {
                parting.cut.insert(path.clone(), Cut { taken, name, rest });
            }
        }
        Ok(parting)
    }

    pub fn narrow(&self, edits: &mut TreeEdits) {
        edits.extend(
            self.cut
                .iter()
                .map(|(path, cut)| (path.clone(), Some(Entry::of_tree(cut.taken.clone())))),
        );
    }

    /// The files that still have edits afterwards.
    pub fn kept(&self) -> Vec<TreePath> {
        let mut paths: Vec<_> = self.cut.keys().chain(self.left.keys()).cloned().collect();
        paths.sort();
        paths
    }

    /// What the tree needs so that the other edits stay. Takes the cut files out of those that `draft` has `amended`,
    /// which it may have done only in the `allowed` ways.
    pub fn withheld(
        &self,
        draft: &mut Draft,
        amended: &mut Vec<TreePath>,
        allowed: Allowed,
    ) -> Result<Withheld> {
        let (working, snapshot) = (draft.working()?, draft.snapshot()?);
        let mut writes = BTreeMap::new();
        for path in amended.extract_if(.., |path| self.cut.contains_key(path)) {
            let (Cut { taken, name, .. }, ours) = (&self.cut[&path], working.tree[&path].read()?);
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
                    "what the extract would change in this file touches your other edits of it",
                );
                return Err(error.in_file(name).help("name those lines too, or leave out `--add-markers` and `--drop-whitespace`").into());
            };
            allowed.check(&path, &ours, &merged, &snapshot.rules)?;
            writes.insert(path, TreeWrite::Edited(Some(Entry::of_tree(merged))));
        }
        let behind = self
            .left
            .iter()
            .filter(|(_, is_behind)| **is_behind)
            .map(|(path, _)| path.clone());
        Ok(Withheld {
            writes,
            behind: behind.collect(),
        })
    }

    /// Makes a line of the text that was taken a line of the tree.
    pub fn renumber(&self, change: &mut Routed) {
        if let (Some(cut), Action::Lines { line, .. } | Action::Restored { line }) =
            (self.cut.get(&change.path), &mut change.action)
        {
            *line = cut.in_tree(*line);
        }
    }

    pub fn renumbered(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let cut = self
            .cut
            .values()
            .find(|cut| Some(&cut.name) == diagnostic.file.as_ref());
        if let Some((cut, line)) = cut.zip(diagnostic.line) {
            diagnostic.line = Some(cut.in_tree(line));
            for excerpt in diagnostic
                .excerpts
                .iter_mut()
                .filter(|excerpt| excerpt.file == cut.name)
            {
                excerpt.first_line = cut
                    .in_tree(excerpt.first_line + excerpt.focus)
                    .saturating_sub(excerpt.focus)
                    .max(1);
            }
        }
        diagnostic
    }
}

impl Cut {
    /// Both count from 1.
    fn in_tree(&self, line: usize) -> usize {
        let above = self.rest.iter().rfind(|run| run.old.end < line);
        above.map_or(line, |run| line - run.old.end + run.new.end)
    }
}
