//! Routing: decides which layer gets each edit of the tree, and records the edit in the weaves.
//!
//! - `files` handles files that were added, deleted, moved or replaced, and changes of mode.
//! - `text` diffs an edited text file, and `slide` picks the best of several equivalent diffs.
//! - `lines` routes each run of changed lines. `pieces` splits a run that concerns several layers,
//!   and `revert` recognises one that only puts the baseline's text back.
//! - `claim` has the rules that choose a layer, for files and lines alike.
//! - `reformatted` notices, and `respacing` undoes, changes that only a formatter made.
//!
//! The layers that the tree was generated with are *shown*, and the others are *hidden*. The
//! *writer* of a line is the layer that added it. A *marker* is a comment such as
//! `// Tides(storms): why`, which flags a change to the game's code and may name a layer.

mod claim;
mod files;
mod lines;
mod pieces;
mod reformatted;
mod respacing;
mod revert;
mod slide;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use super::family::{Family, Sources};
use super::file::File;
use super::path::TreePath;
use super::rules::Rules;
use super::stack::{LayerId, LayerSet};
use crate::core::diagnostic::{Code, Diagnostic};

const NO_LAYER: Code = Code::problem("route-no-layer");
const HIDDEN_LAYER: Code = Code::problem("route-hidden-layer");

/// The flags and settings that steer routing.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// The layers that the tree was generated with.
    pub shown: LayerSet,
    /// `--layer`. It gets each edit whose marker names no layer, unless the edit changes the work
    /// of a layer that is not in its base.
    pub layer: Option<LayerId>,
    /// The default layer, which gets the edits that no other rule assigns.
    pub fallback: Option<LayerId>,
    /// The setting `new_files_layer`, which gets added files in preference to `fallback`.
    pub for_new_files: Option<LayerId>,
    /// Whether to discard edits that only change the spacing of the baseline's lines.
    pub drop_whitespace: bool,
    /// Whether to warn if a formatter seems to have rewritten a file.
    pub warns_of_respacing: bool,
}

/// How the tree differs from the files that the layers generate.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// The new state of each edited path; `None` for a deleted file.
    pub files: BTreeMap<TreePath, Option<File>>,
    /// The files that were moved: the old path, by the new one.
    pub moved_from: BTreeMap<TreePath, TreePath>,
    /// For a file that a layer adds: the baseline file that it is to be stored as a copy of, or
    /// `None` to store it whole. A path that is not listed keeps the source that it has.
    pub resembles: BTreeMap<TreePath, Option<TreePath>>,
}

impl Edits {
    /// Returns the pairs of paths that must be in one family, because of a move or a copy.
    pub fn links(&self) -> Vec<(&TreePath, &TreePath)> {
        let copies = self
            .resembles
            .iter()
            .filter_map(|(path, source)| Some((path, source.as_ref()?)));
        self.moved_from.iter().chain(copies).collect()
    }

    /// Returns only the edits of `paths`.
    pub fn within(&self, paths: &BTreeSet<TreePath>) -> Self {
        fn part<T: Clone>(
            all: &BTreeMap<TreePath, T>,
            paths: &BTreeSet<TreePath>,
        ) -> BTreeMap<TreePath, T> {
            paths
                .iter()
                .filter_map(|path| Some((path.clone(), all.get(path)?.clone())))
                .collect()
        }
        Self {
            files: part(&self.files, paths),
            moved_from: part(&self.moved_from, paths),
            resembles: part(&self.resembles, paths),
        }
    }
}

/// One edit, and the layer that got it.
#[derive(Clone, Debug, PartialEq)]
pub struct Routed {
    pub path: TreePath,
    pub layer: LayerId,
    pub action: Action,
    /// Whether the edit changes or takes back something that a layer did, and not only the
    /// baseline.
    pub undoes: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Lines were changed. `line` counts from 1, in the edited file.
    Lines {
        line: usize,
        added: usize,
        removed: usize,
    },
    /// The edit put the baseline's text back at `line`, so the layer no longer has a change there.
    Restored {
        line: usize,
    },
    Added,
    Deleted,
    /// The content changed in a way that hunks cannot express, as for a binary file.
    Replaced,
    Moved {
        from: TreePath,
    },
    Mode,
    /// Only the encoding, the BOM or the line ends changed.
    Style,
}

/// The result of routing the edits of one family.
#[derive(Debug, Default)]
pub struct Routing {
    pub routed: Vec<Routed>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Hidden mods that change the same lines or file as an edit does, each with the edited path.
    pub unfit_mods: Vec<(LayerId, TreePath)>,
    /// The files in which `drop_whitespace` discarded something, as they are without it.
    pub tidied: BTreeMap<TreePath, File>,
}

struct Router<'a> {
    rules: &'a Rules,
    choices: &'a Choices,
    routing: Routing,
}

/// Where an edit is, for a diagnostic.
struct EditSite<'a> {
    path: &'a TreePath,
    /// The lines of the edited file, and the index of the first changed one. `None` for an edit of
    /// the file as a whole.
    line: Option<(&'a [&'a [u8]], usize)>,
}

impl Family {
    /// Records each of `edits` in the weaves, as the work of the layer that should get it.
    ///
    /// Afterwards, unless the result has errors, the layers `choices.shown` give the edited files.
    pub fn route(
        &mut self,
        edits: &Edits,
        sources: &Sources,
        choices: &Choices,
        rules: &Rules,
    ) -> Routing {
        let mut router = Router {
            rules,
            choices,
            routing: Routing::default(),
        };
        router.route_files(self, edits, sources);
        router.routing
    }
}

impl Router<'_> {
    fn layer_name(&self, layer: LayerId) -> &str {
        &self.rules.stack[layer].name
    }

    /// Reports that the edit changes something that the layer `hidden` changes too.
    ///
    /// That is an error for one of the fork's own layers. A mod is only listed in
    /// [`Routing::unfit_mods`], since a disabled mod must not block work on the fork.
    fn report_hidden_layer(&mut self, hidden: LayerId, site: &EditSite) {
        if self.rules.stack[hidden].is_mod {
            return self.routing.unfit_mods.push((hidden, site.path.clone()));
        }
        let error = HIDDEN_LAYER
            .error(format!("layer `{}`, which the tree was generated without, changes this too", self.layer_name(hidden)))
            .help("run `patcher bootstrap --conflicts` to get the whole tree with your edit in it, and extract from there");
        self.report_error(error, site);
    }

    /// Points `error` at the edit and adds it to the result, unless the same error is already
    /// there.
    fn report_error(&mut self, error: Diagnostic, site: &EditSite) {
        let file = self.rules.tree_file(site.path);
        let error = match site.line {
            Some((lines, index)) => error.quoting(&file, lines, index, "the change starts here"),
            None => error.in_file(file),
        };
        if !self.routing.errors.contains(&error) {
            self.routing.errors.push(error);
        }
    }

    /// Adds an edit to [`Routing::routed`].
    fn report_routed(&mut self, path: &TreePath, layer: LayerId, action: Action, undoes: bool) {
        self.routing.routed.push(Routed {
            path: path.clone(),
            layer,
            action,
            undoes,
        });
    }
}
