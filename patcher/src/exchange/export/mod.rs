//! Writes the fork out for other tools: as a tree, as mail patches, as a quilt series or as commits.

mod commits;
pub mod diff;
mod mail;
mod output;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;

use self::diff::{Dialect, FileChange};
use self::output::Output;
use super::description;
use crate::diagnostic::{Code, Result, collect_all, list_some};
use crate::disk::state::Records;
use crate::fork::Fork;
use crate::fork::inputs::{Group, Inputs};
use crate::fork::tree::Survey;
use crate::model::family::{Family, OnMiss};
use crate::model::file::File;
use crate::model::stack::{LayerId, LayerSet};
use crate::settings::layer::{self, LayerInfo};

const LEFT_OUT: Code = Code::problem("export-incomplete");

/// A layer or mod that changes something.
struct Exported {
    name: String,
    info: LayerInfo,
    date: Option<mail_parser::DateTime>,
    /// Deletions first, so that a folder can take a file's place.
    changes: Vec<FileChange>,
}

impl Fork<'_> {
    /// The inputs as the last bootstrap chose them, and the files that they make.
    fn survey_for_export(&self) -> Result<(Survey, Records)> {
        crate::rebase::refuse_if_under_way(self)?;
        let survey = self.survey(None)?;
        self.check_lock(&survey.inputs)?;
        let files = self.generate_whole(&survey)?.files;
        let generated = survey.state.as_ref().map_or(&files, |state| &state.files);
        let edited = if survey.tree.is_empty() { Vec::new() } else { survey.edited(generated)? };
        if !edited.is_empty() {
            let warning = LEFT_OUT.warning(format!("edits that are not extracted are left out: {}", list_some(edited)));
            self.feedback.report(warning.help("to include them, run `patcher extract-patches` first"));
        }
        Ok((survey, files))
    }

    /// Gives the number of files.
    pub fn export_tree(&self, folder: &Path) -> Result<usize> {
        let mut output = Output::new(self, folder)?;
        output.require_empty()?;
        let (survey, files) = self.survey_for_export()?;
        write_tree(&mut output, &survey, &files)?;
        output.keep();
        Ok(files.len())
    }

    /// Writes a patch for each layer into `folder`, and gives their names. With `series`, that file lists them for quilt.
    pub fn export_patches(&self, folder: &Path, series: Option<&str>) -> Result<Vec<String>> {
        let mut output = Output::new(self, folder)?;
        let layers = self.exported_layers(&self.survey_for_export()?.0.inputs)?;
        let dialect = if series.is_some() { Dialect::Quilt } else { Dialect::Git };
        let mut names = Vec::new();
        for (layer, number) in layers.iter().zip(1..) {
            // Quilt ends a name at a space, and a line at a `#`.
            let name =
                format!("{number:04}-{}.patch", layer.name.replace(|c: char| c.is_whitespace() || c == '#', "-"));
            output.create(&name, &File::regular(mail::write(layer, number, layers.len(), dialect)?))?;
            names.push(name);
        }
        if let Some(series) = series {
            output.create(series, &File::regular(names.iter().flat_map(|name| [name, "\n"]).collect::<String>()))?;
        }
        output.keep();
        Ok(names)
    }

    fn exported_layers(&self, inputs: &Inputs) -> Result<Vec<Exported>> {
        let families: Vec<_> =
            inputs.patched_groups().par_iter().map(|group| changes_by_layer(inputs, group)).collect();
        let mut changes: BTreeMap<LayerId, Vec<FileChange>> = BTreeMap::new();
        for (layer, change) in collect_all(families)?.into_iter().flatten() {
            changes.entry(layer).or_default().push(change);
        }
        let layers = changes.into_iter().map(|(layer, mut changes)| {
            let layer = &inputs.rules.stack[layer];
            let info = self.layer_info(&layer.folder)?;
            let date = info.date.as_deref().and_then(description::parse_date);
            if let Some(text) = info.date.as_ref().filter(|_| date.is_none()) {
                let warning = LEFT_OUT.warning(format!("the date `{text}` cannot be read, and is left out"));
                let file = format!("{}/{}", layer.folder, layer::FILE);
                self.feedback
                    .report(warning.in_file(file).help("write it as in 2026-01-31 or 2026-01-31T12:00:00+01:00"));
            }
            changes.sort_by_key(|change| change.new.is_some());
            Ok(Exported { name: layer.name.clone(), info, date, changes })
        });
        collect_all(layers)
    }
}

fn write_tree(output: &mut Output, survey: &Survey, files: &Records) -> Result<()> {
    files.iter().try_for_each(|(path, record)| output.create(path.as_str(), &survey.stored(record, path)?))
}

/// What each applied layer does to a family. A mod's changes are given against all before it, other mods too.
fn changes_by_layer(inputs: &Inputs, group: &Group) -> Result<Vec<(LayerId, FileChange)>> {
    let (rules, sources) = (&inputs.rules, inputs.sources(group)?);
    let family = Family::weave(&sources, &inputs.shown, rules, OnMiss::Skip);
    let active: BTreeSet<LayerId> = family.weaves.iter().flat_map(|weave| weave.layers()).collect();
    let (mut view, mut before, mut changes) = (LayerSet::default(), sources.baseline, Vec::new());
    for layer in active {
        let below = view.clone();
        view.insert(layer);
        let after: BTreeMap<_, _> =
            family.files(&view, rules)?.into_iter().map(|(path, made)| (path, made.file)).collect();
        let moves = family.weaves.iter().filter_map(|weave| weave.path_in(&view).zip(weave.path_in(&below)));
        let moved_from: BTreeMap<_, _> =
            moves.filter(|(new, old)| !before.contains_key(*new) && !after.contains_key(*old)).collect();
        for (path, file) in &after {
            let old = before.remove_entry(*moved_from.get(path).unwrap_or(&path));
            let new = Some((path.clone(), file.clone()));
            changes.extend((old != new).then_some((layer, FileChange { old, new })));
        }
        changes.extend(before.into_iter().map(|old| (layer, FileChange { old: Some(old), new: None })));
        before = after;
    }
    Ok(changes)
}
