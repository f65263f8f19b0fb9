//! Takes what was done in the tree during a rebase into the layers: each resolution into the layer
//! that conflicted, and any other edit as `extract-patches` would.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::conflict::{Conflict, Disputed};
use super::plan::draft;
use crate::diagnostic::{Result, collect_all};
use crate::disk::drafts::Drafts;
use crate::disk::state::Records;
use crate::fork::Fork;
use crate::fork::extract::{LayerChange, Options};
use crate::fork::generate::Library;
use crate::fork::inputs::Group;
use crate::fork::rewrite::Rewrite;
use crate::model::diff::{self, Change};
use crate::model::excuses::Excuses;
use crate::model::family::OnMiss;
use crate::model::file::File;
use crate::model::merge::push_lines;
use crate::model::path::TreePath;
use crate::model::route::{Choices, Edits};
use crate::model::rules::Rules;
use crate::model::stack::LayerId;

/// The files that the user wants, where those may not be the merged ones; `None` for no file.
pub type Wanted = BTreeMap<TreePath, Option<File>>;

/// Where some of a file's changes go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Destination {
    /// They resolve a conflict of this layer alone.
    Layer(LayerId),
    /// They lie in a conflict of several layers, or near one. This one gets what no layer owns.
    Owner(LayerId),
}

pub struct Resolver<'a> {
    /// With the merged layers.
    pub library: Library<'a>,
    /// What those generate.
    pub merged: &'a Records,
    pub conflicts: BTreeMap<&'a TreePath, &'a Conflict>,
    pub options: &'a Options,
    pub drafts: &'a Drafts,
}

impl Resolver<'_> {
    pub fn resolve(&self, fork: &Fork, wanted: &Wanted) -> Result<(Vec<LayerChange>, Excuses)> {
        let inputs = self.library.inputs;
        let choices = fork.choices(inputs, self.options)?;
        let edits = self.with_origins(wanted)?;
        let resemblances = edits.resembles.iter().filter_map(|(path, source)| Some((path, source.as_ref()?)));
        let links: Vec<_> = edits.moved_from.iter().chain(resemblances).collect();
        let unmarked = inputs.layer_files.keys().filter(|_| self.options.add_markers.is_some());
        let groups = inputs.groups(wanted.keys().chain(unmarked), &links);
        let families: Vec<_> = groups.par_iter().map(|group| self.family(group, &edits, &choices)).collect();
        let (mut changes, mut excuses) = (Vec::new(), Excuses::default());
        for (of_family, changed) in collect_all(families)? {
            changes.extend(of_family);
            excuses.extend(changed);
        }
        Ok((changes, excuses))
    }

    fn with_origins(&self, wanted: &Wanted) -> Result<Edits> {
        let edited = wanted.iter().map(|(path, file)| (path, file.is_some()));
        let origins = self.library.find_origins(self.merged, edited, |path| Ok(wanted[path].clone()))?;
        Ok(Edits { files: wanted.clone(), ..origins })
    }

    /// Extracts in steps: one for each destination of the resolutions, and one for the rest.
    fn family(&self, group: &Group, edits: &Edits, choices: &Choices) -> Result<(Vec<LayerChange>, Excuses)> {
        let inputs = self.library.inputs;
        let (mut steps, mut rest) = (BTreeMap::<Destination, Edits>::new(), Edits::default());
        for (path, file) in group.iter().filter_map(|path| edits.files.get_key_value(path)) {
            let is_moved = edits.moved_from.iter().any(|(to, from)| to == path || from == path);
            let stages = match self.conflicts.get(path).filter(|_| !is_moved) {
                Some(conflict) => self.stages(conflict, file.as_ref()),
                None => Vec::new(),
            };
            let mut last = &mut rest;
            for (destination, stage) in stages {
                last = steps.entry(destination).or_default();
                last.files.insert(path.clone(), stage);
            }
            last.files.insert(path.clone(), file.clone());
            last.moved_from.extend(edits.moved_from.get(path).map(|from| (path.clone(), from.clone())));
            last.resembles.extend(edits.resembles.get(path).map(|source| (path.clone(), source.clone())));
        }

        let original = inputs.sources(group)?;
        let (mut sources, mut excuses) = (original.clone(), Excuses::default());
        let mut extract = |rules: &Rules, choices: &Choices, edits: &Edits, add_markers| -> Result<()> {
            let mut rules = rules.clone();
            rules.excuses.amend(excuses.clone());
            let rewrite =
                Rewrite { rules: &rules, choices, on_miss: OnMiss::Skip, add_markers, force: self.options.force };
            let rewritten = rewrite.family(&sources, edits)?;
            sources.entries = rewritten.entries;
            excuses.extend(rewritten.excuses);
            Ok(())
        };
        // A frozen layer has to move with the rest, so it takes its resolutions too.
        let thawed = inputs.rules.with_frozen(|_, _| false);
        for (destination, edits) in &steps {
            let (layer, fallback) = match *destination {
                Destination::Layer(layer) => (Some(layer), Some(layer)),
                Destination::Owner(layer) => (choices.layer, self.chosen_fallback(choices).or(Some(layer))),
            };
            extract(&thawed, &Choices { layer, fallback, ..choices.clone() }, edits, None)?;
        }
        if !rest.files.is_empty() || self.options.add_markers.is_some() {
            let conflicted = group.iter().find_map(|path| Some(self.conflicts.get(path)?.layer));
            let fallback = self.chosen_fallback(choices).or(conflicted).or(choices.fallback);
            extract(
                &inputs.rules,
                &Choices { fallback, ..choices.clone() },
                &rest,
                self.options.add_markers.as_deref(),
            )?;
        }
        Ok((draft(self.drafts, &original.entries, &sources.entries)?, excuses))
    }

    fn chosen_fallback(&self, choices: &Choices) -> Option<LayerId> {
        choices.fallback.filter(|_| self.options.default_layer.is_some())
    }

    /// The file on its way from our side of the conflict to `resolved`, one destination's changes at a time.
    fn stages(&self, conflict: &Conflict, resolved: Option<&File>) -> Vec<(Destination, Option<File>)> {
        let at_once = || vec![(Destination::Layer(conflict.layer), resolved.cloned())];
        let text = resolved.and_then(|file| file.text(self.library.inputs.rules.text.rule(&conflict.summary.path)));
        let (Some(disputed), Some(resolved), Some(text)) = (&conflict.lines, resolved, text) else { return at_once() };
        let (old, new) = (disputed.ours.lines(), text.lines());
        let changes = diff::changes(&disputed.ours.body, &text.body);
        let destinations: Vec<Destination> = changes.iter().map(|change| destination(disputed, change)).collect();
        let stages = destinations.iter().collect::<BTreeSet<_>>().into_iter().map(|&reached| {
            let (mut body, mut at) = (Vec::new(), 0);
            for (change, _) in changes.iter().zip(&destinations).filter(|(_, destination)| **destination <= reached) {
                push_lines(&mut body, &old[at..change.old.start]);
                push_lines(&mut body, &new[change.new.clone()]);
                at = change.old.end;
            }
            push_lines(&mut body, &old[at..]);
            let content = text.with_body(body).encode().ok()?.into();
            Some((reached, Some(File { mode: resolved.mode, content })))
        });
        stages.collect::<Option<_>>().unwrap_or_else(at_once)
    }
}

fn destination(disputed: &Disputed, change: &Change) -> Destination {
    // 0 for lines in the span, 1 for lines or a gap that touch it, and so on.
    let distance = |span: &std::ops::Range<usize>| {
        (span.start + 1).saturating_sub(change.old.end).max((change.old.start + 1).saturating_sub(span.end))
    };
    let least = disputed.spans.iter().map(|span| distance(&span.ours)).min().unwrap_or(0);
    let nearest = || disputed.spans.iter().filter(|span| distance(&span.ours) == least);
    let layers: BTreeSet<LayerId> = nearest().flat_map(|span| span.layers.iter().copied()).collect();
    let lowest = *layers.first().expect("a conflict has a span, and a span a layer");
    if least <= 1 && layers.len() == 1 { Destination::Layer(lowest) } else { Destination::Owner(lowest) }
}
