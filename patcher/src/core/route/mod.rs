//! Decides which layer gets each edit of the tree, and records it in the weaves.

mod files;
mod lines;
mod pieces;
mod reformatted;
mod respacing;
mod slide;

use std::collections::{BTreeMap, BTreeSet};

use super::family::{Family, Sources};
use super::file::File;
use super::path::TreePath;
use super::rules::Rules;
use super::stack::{LayerId, LayerSet};
use crate::core::diagnostic::{Code, Diagnostic};

const NO_LAYER: Code = Code::problem("route-no-layer");
const UNKNOWN_LAYER: Code = Code::problem("route-unknown-layer");
const BELOW_WRITER: Code = Code::problem("route-below-writer");
const RESPACED: Code = Code::problem("whitespace-changes");
const HIDDEN_LAYER: Code = Code::problem("route-hidden-layer");

/// What the user chose, beyond the markers.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// The layers that the tree was generated with.
    pub shown: LayerSet,
    pub layer: Option<LayerId>,
    /// Takes what nothing else claims.
    pub fallback: Option<LayerId>,
    /// Takes the added files among that.
    pub for_new_files: Option<LayerId>,
    pub drop_whitespace: bool,
    /// Say so if a formatter seems to have rewritten a file.
    pub warns_of_respacing: bool,
}

/// How the tree differs from what the layers make.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// `None` for a deleted file.
    pub files: BTreeMap<TreePath, Option<File>>,
    /// For a new path, the deleted file that became it.
    pub moved_from: BTreeMap<TreePath, TreePath>,
    /// For a file of our own, the baseline file that it is to be stored against, or none.
    pub resembles: BTreeMap<TreePath, Option<TreePath>>,
}

impl Edits {
    /// The pairs of paths that the moves and resemblances put into one family.
    pub fn links(&self) -> Vec<(&TreePath, &TreePath)> {
        let copies = self
            .resembles
            .iter()
            .filter_map(|(path, source)| Some((path, source.as_ref()?)));
        self.moved_from.iter().chain(copies).collect()
    }

    /// What concerns `paths`.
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

/// One edit and where it went.
#[derive(Clone, Debug, PartialEq)]
pub struct Routed {
    pub path: TreePath,
    pub layer: LayerId,
    pub action: Action,
    /// It takes back something that a layer did.
    pub undoes: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// `line` counts from 1, in the tree.
    Lines {
        line: usize,
        added: usize,
        removed: usize,
    },
    /// The baseline's text is back at this line, so the change left the layer.
    Restored {
        line: usize,
    },
    Added,
    Deleted,
    Replaced,
    Moved {
        from: TreePath,
    },
    Mode,
    Style,
}

#[derive(Debug, Default)]
pub struct Routing {
    pub routed: Vec<Routed>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Mods that the tree lacks, and that no longer fit the edited file.
    pub unfit_mods: Vec<(LayerId, TreePath)>,
    /// What `drop_whitespace` left of each file that it changed.
    pub tidied: BTreeMap<TreePath, File>,
}

struct Router<'a> {
    rules: &'a Rules,
    choices: &'a Choices,
    routing: Routing,
}

/// What is known of one edit.
#[derive(Debug, Default)]
struct Claim {
    /// The layer that its marker names.
    named: Option<LayerId>,
    /// The layers whose work it changes. Its layer must see them all.
    writers: Vec<LayerId>,
    /// Who gets it if nobody is named, the best claim first.
    owners: Vec<LayerId>,
}

/// An edit, for a message.
struct EditSite<'a> {
    path: &'a TreePath,
    /// The lines of the file, and the index of the edit's first.
    line: Option<(&'a [&'a [u8]], usize)>,
}

impl Family {
    /// Afterwards, unless there are errors, the view of `choices.shown` is the edited tree.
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
        router.files(self, edits, sources);
        router.routing
    }
}

impl Router<'_> {
    fn name(&self, layer: LayerId) -> &str {
        &self.rules.stack[layer].name
    }

    fn can_take(&self, layer: LayerId, claim: &Claim) -> bool {
        claim
            .writers
            .iter()
            .all(|&writer| self.rules.stack.sees(layer, writer))
    }

    fn is_open(&self, layer: LayerId) -> bool {
        !self.rules.stack[layer].frozen
            || self.choices.layer == Some(layer)
            || self.choices.fallback == Some(layer)
    }

    /// The layer that the marker, `--layer` or ownership gives, in that order.
    fn answer(&self, claim: &Claim) -> Option<LayerId> {
        let chosen = self
            .choices
            .layer
            .filter(|&layer| self.can_take(layer, claim));
        let highest = claim.writers.iter().max();
        let owners = claim.owners.iter().chain(highest).copied();
        claim.named.or(chosen).or_else(|| {
            owners
                .into_iter()
                .find(|&owner| self.is_open(owner) && Some(&owner) >= highest)
        })
    }

    /// Checks an answer, or the fallback in its absence. Reports why there is no layer.
    fn settle(
        &mut self,
        answer: Option<LayerId>,
        claim: &Claim,
        place: &EditSite,
    ) -> Option<LayerId> {
        let Some(layer) = answer.or(self.choices.fallback).or(self.choices.layer) else {
            let stack = &self.rules.stack;
            let tag = self.rules.markers.as_ref().map(|markers| {
                format!(
                    ", name it in the marker, as in `{}(NAME): why`",
                    markers.tags[0]
                )
            });
            let mut error = NO_LAYER
                .error("no layer owns this change")
                .note(format!(
                    "the layers are {}",
                    stack.names(&self.choices.shown)
                ))
                .help(format!(
                    "pass `--default-layer NAME` or `--layer NAME`{}, or set `default_layer`",
                    tag.unwrap_or_default()
                ));
            if let Some(&frozen) = claim
                .writers
                .iter()
                .chain(&claim.owners)
                .find(|&&layer| stack[layer].frozen)
            {
                error = error.note(format!(
                    "`{}` wrote these lines, but is frozen",
                    self.name(frozen)
                ));
            }
            self.refuse(error, place);
            return None;
        };
        let Some(&writer) = claim
            .writers
            .iter()
            .rfind(|&&writer| !self.rules.stack.sees(layer, writer))
        else {
            return Some(layer);
        };
        let (ours, theirs) = (self.name(layer), self.name(writer));
        let (relation, help) = if self.rules.stack[layer].is_mod && self.rules.stack[writer].is_mod
        {
            (
                "on which it does not depend",
                format!(
                    "extract each mod's part on its own, or make `{ours}` depend on `{theirs}`"
                ),
            )
        } else {
            (
                "which lies above it",
                format!(
                    "send it to `{theirs}`, or make it in a tree from `patcher bootstrap --upto {ours}`"
                ),
            )
        };
        self.refuse(
            BELOW_WRITER
                .error(format!("this change cannot go to `{ours}`: it changes the work of `{theirs}`, {relation}"))
                .help(help),
            place,
        );
        None
    }

    fn decide(&mut self, claim: &Claim, place: &EditSite) -> Option<LayerId> {
        self.settle(self.answer(claim), claim, place)
    }

    /// The layer that a marker names; an error when the tree has none of that name.
    fn resolve(&mut self, name: &str, place: &EditSite) -> Option<LayerId> {
        let layer = self.rules.stack.find(name);
        if let Some(layer) = layer.filter(|&layer| self.choices.shown.contains(layer)) {
            return Some(layer);
        }
        let what = if layer.is_some() {
            "which the tree was generated without"
        } else {
            "which is no layer"
        };
        let help = format!(
            "name one of {}; or add a layer with `patcher layer new`",
            self.rules.stack.names(&self.choices.shown)
        );
        self.refuse(
            UNKNOWN_LAYER
                .error(format!("the marker names `{name}`, {what}"))
                .help(help),
            place,
        );
        None
    }

    /// The edit pulls the ground from under a layer that the tree lacks.
    fn disturb(&mut self, hidden: LayerId, place: &EditSite) {
        if self.rules.stack[hidden].is_mod {
            return self.routing.unfit_mods.push((hidden, place.path.clone()));
        }
        let error = HIDDEN_LAYER
            .error(format!("layer `{}`, which the tree was generated without, changes this too", self.name(hidden)))
            .help("run `patcher bootstrap --conflicts` to get the whole tree with your edit in it, and extract from there");
        self.refuse(error, place);
    }

    fn refuse(&mut self, error: Diagnostic, place: &EditSite) {
        let file = self.rules.tree_file(place.path);
        let error = match place.line {
            Some((lines, index)) => error.quoting(&file, lines, index, "the change starts here"),
            None => error.in_file(file),
        };
        if !self.routing.errors.contains(&error) {
            self.routing.errors.push(error);
        }
    }

    fn note(&mut self, path: &TreePath, layer: LayerId, action: Action, undoes: bool) {
        self.routing.routed.push(Routed {
            path: path.clone(),
            layer,
            action,
            undoes,
        });
    }
}
