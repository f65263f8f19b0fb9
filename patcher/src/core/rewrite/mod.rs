//! Takes the edits of one family into its layers.

mod style;

use std::collections::BTreeMap;

pub use self::style::{may_be_script, script_unmended, style_lost};
use super::file::FileMap;
use crate::core::conflict;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::core::excuses::{Cause, Excuses, Version};
use crate::core::family::{Entries, Family, OnMiss, Sources, is_held_conflict};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::route::{Choices, Edits, Routed};
use crate::core::rules::Rules;
use crate::core::same_code::Allowed;
use crate::core::stack::{LayerId, LayerSet};

#[cfg(feature = "full")]
pub use style::is_mended_script;

const UNRESOLVED: Code = Code::problem("conflict-markers");
const UNPROVEN: Code = Code::problem("not-reproduced");
const MOD_UNFIT: Code = Code::problem("mod-unfit");

pub struct Rewrite<'a> {
    pub rules: &'a Rules,
    pub choices: &'a Choices,
    pub on_miss: OnMiss,
    /// The reason to give in markers that are missing.
    pub add_markers: Option<&'a str>,
    /// Take lines that look like conflict markers for ordinary text.
    pub force: bool,
    /// The caller applies the new entries and compares them with [`Rewritten::files`], so that need not be done here.
    pub is_proven_later: bool,
}

/// A family after any change to its layers.
#[derive(Default)]
pub struct Rewritten {
    /// All that the layers now hold for it.
    pub entries: Entries,
    /// The lock's records that have to change with them.
    pub excuses: Excuses,
    /// The mods outside the tree that it no longer fits, and the file at fault. They are left as they are.
    pub unfit_mods: Vec<(LayerId, String)>,
    /// What the entries must generate, if that is still to be proven.
    pub files: Option<FileMap>,
    /// The paths where that is not what the user wrote, because the user asked for more.
    pub amended: Vec<TreePath>,
    pub routed: Vec<Routed>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Rewrite<'_> {
    /// How the result may differ from what the user wrote.
    pub fn allowed(&self) -> Allowed<'_> {
        Allowed {
            white_space: self.choices.drop_whitespace,
            markers_with_reason: self.add_markers,
            layer_name: None,
        }
    }

    pub fn family(&self, sources: &Sources, edits: &Edits) -> Result<Rewritten> {
        let (rules, shown) = (self.rules, &self.choices.shown);
        let mut usable = rules.stack.all();
        let mut unfit_mods = Vec::new();
        let (family, routing, mut wanted) = loop {
            let mut family = Family::weave(sources, &usable, rules, self.on_miss);
            let mut unfit = self.broken_mods(&family)?;
            if unfit.is_empty() {
                let wanted = self.wanted(&family, sources, edits)?;
                let routing = family.route(edits, sources, self.choices, rules);
                // What goes to another mod leaves a mod's own ground as it was.
                let disturbed = routing.unfit_mods.iter().filter(|(layer, path)| {
                    routing
                        .routed
                        .iter()
                        .any(|edit| edit.path == *path && rules.stack.sees(*layer, edit.layer))
                });
                unfit.extend(disturbed.map(|(layer, path)| (*layer, rules.tree_file(path))));
                if unfit.is_empty() {
                    break (family, routing, wanted);
                }
            }
            usable = rules.stack.without(&usable, unfit[0].0);
            unfit_mods.push(unfit.swap_remove(0));
        };
        Failure::unless_empty(routing.errors)?;
        let (written, mut amended) = (
            wanted.clone(),
            Vec::from_iter(routing.tidied.keys().cloned()),
        );
        wanted.extend(routing.tidied);

        let mut stored = Sources {
            baseline: sources.baseline.clone(),
            entries: family.store(sources, &usable, rules)?,
        };
        let before = Version {
            family: &family,
            sources,
            layers: &usable,
            rules,
        };
        let (mut excuses, mut diagnostics) = (Excuses::default(), routing.warnings);
        if !self.is_proven_later || self.add_markers.is_some() || before.has_excuses() {
            let mut proof = prove(&stored, &usable, shown, &wanted, rules)?;
            excuses = carry_excuses(
                sources,
                Version {
                    family: &proof,
                    sources: &stored,
                    ..before
                },
            );
            let files = proof.files(shown, rules)?;
            let edited = edits
                .files
                .keys()
                .filter(|path| !self.is_proven_later && !amended.contains(path));
            diagnostics.extend(edited.filter_map(|path| {
                style_lost(
                    &proof,
                    files.get(path)?,
                    wanted.get(path)?,
                    path,
                    shown,
                    rules,
                )
            }));
            if self
                .add_markers
                .is_some_and(|reason| proof.add_markers(reason, shown, &rules.amended(&excuses)))
            {
                for (path, marked) in proof
                    .plain_files(shown, rules)?
                    .into_iter()
                    .filter(|(path, file)| files[path].file != *file)
                {
                    amended.push(path.clone());
                    wanted.insert(path, marked);
                }
                stored.entries = proof.store(&stored, &usable, rules)?;
                prove(&stored, &usable, shown, &wanted, rules)?;
            }
        }
        if !amended.is_empty() {
            self.allowed().check_all(&written, &wanted, rules)?;
        }
        let files = self.is_proven_later.then_some(wanted);
        Ok(Rewritten {
            entries: stored.entries,
            excuses,
            unfit_mods,
            files,
            amended,
            routed: routing.routed,
            diagnostics,
        })
    }

    /// The mods outside the tree that do not apply. Any other patch that does not is an error.
    fn broken_mods(&self, family: &Family) -> Result<Vec<(LayerId, String)>> {
        let (mut mods, mut errors) = (Vec::new(), Vec::new());
        for problem in family
            .problems
            .iter()
            .filter(|problem| problem.diagnostic.is_error())
        {
            let is_shown = self.choices.shown.contains(problem.layer);
            if !is_shown && self.rules.stack[problem.layer].is_mod {
                mods.push((
                    problem.layer,
                    problem.diagnostic.file.clone().unwrap_or_default(),
                ));
            } else if !(is_shown && problem.drawn) {
                errors.push(problem.diagnostic.clone());
            }
        }
        Failure::unless_empty(errors).map(|()| mods)
    }

    /// The family's files as the tree has them.
    fn wanted(&self, family: &Family, sources: &Sources, edits: &Edits) -> Result<FileMap> {
        let shown = &self.choices.shown;
        let generated = || family.plain_files(shown, self.rules);
        let mut paths = family
            .weaves
            .iter()
            .filter_map(|weave| weave.path_in(shown));
        let mut wanted = if paths.all(|path| edits.files.contains_key(path)) {
            BTreeMap::new()
        } else {
            generated()?
        };
        for (path, file) in &edits.files {
            match file {
                Some(file) => wanted.insert(path.clone(), file.clone()),
                None => wanted.remove(path),
            };
        }
        let markers_in = |files: &FileMap| -> Vec<Vec<Diagnostic>> {
            files
                .iter()
                .map(|(path, file)| self.conflict_markers(path, file))
                .collect()
        };
        let found = markers_in(&wanted);
        let has_drawn = family
            .problems
            .iter()
            .any(|problem| problem.drawn && problem.diagnostic.is_error());
        if found.iter().all(Vec::is_empty) || self.force && !has_drawn {
            return Ok(wanted);
        }
        // Some files speak of conflict markers. Only those that are new are unresolved.
        let innocent = if has_drawn {
            markers_in(&sources.baseline)
        } else {
            markers_in(&generated()?)
        };
        if found.iter().flatten().count() <= innocent.iter().flatten().count() {
            return Ok(wanted);
        }
        Err(Failure(
            found
                .into_iter()
                .filter_map(|markers| markers.into_iter().next())
                .collect(),
        ))
    }

    fn conflict_markers(&self, path: &TreePath, file: &File) -> Vec<Diagnostic> {
        let bytes = file.content.bytes().unwrap_or_default();
        let may_have_any =
            crate::core::text::has_utf16_bom(bytes) || conflict::may_have_markers(bytes);
        let text = may_have_any
            .then(|| file.text(self.rules.text.rule(path)))
            .flatten()
            .unwrap_or_default();
        let lines = text.lines();
        let markers = (0..lines.len()).filter(|&index| conflict::is_marker(lines[index])).map(|index| {
            UNRESOLVED
                .error("the file holds conflict markers")
                .quoting(&self.rules.tree_file(path), &lines, index, "the first")
                .help("resolve the conflict and remove its markers; if they are meant to be there, pass `--force`")
        });
        markers.collect()
    }
}

/// `sources` are what the family was before the edits.
fn carry_excuses(sources: &Sources, after: Version) -> Excuses {
    let before = Version { sources, ..after };
    if !before.has_excuses() || sources.entries == after.sources.entries {
        return Excuses::default();
    }
    let family = Family::weave(sources, after.layers, after.rules, OnMiss::Skip);
    Excuses::carried(
        Version {
            family: &family,
            ..before
        },
        after,
        Cause::Edits,
    )
}

/// Applies the new entries as a fresh checkout would, and compares.
pub fn prove(
    stored: &Sources,
    usable: &LayerSet,
    shown: &LayerSet,
    wanted: &FileMap,
    rules: &Rules,
) -> Result<Family> {
    let proof = Family::weave(stored, usable, rules, OnMiss::Skip);
    compare(&proof, shown, wanted, rules).map(|()| proof)
}

/// Fails unless the layers `shown` of a freshly woven family give the `wanted` files.
pub fn compare(proof: &Family, shown: &LayerSet, wanted: &FileMap, rules: &Rules) -> Result<()> {
    Failure::unless_empty(proof.clashes(shown, rules))?;
    let files = proof.files(shown, rules)?;
    let is_reproduced = |path: &&TreePath| {
        let sides = files.get(*path).zip(wanted.get(*path));
        sides.is_some_and(|(made, wanted)| made.file.reads_like(wanted, rules.text.rule(path)))
    };
    let has_failed = proof
        .errors()
        .any(|problem| !is_held_conflict(&problem.diagnostic));
    match wanted
        .keys()
        .chain(files.keys())
        .find(|path| has_failed || !is_reproduced(path))
    {
        Some(path) => Err(not_reproduced(proof, path, rules).into()),
        None => Ok(()),
    }
}

pub fn not_reproduced(proof: &Family, path: &TreePath, rules: &Rules) -> Diagnostic {
    let mut error = UNPROVEN
        .error("no patches were found that give back this file, so none were written")
        .in_file(rules.tree_file(path));
    if let Some(problem) = proof.errors().next() {
        error = error.note(format!(
            "in layer `{}`: {}",
            rules.stack[problem.layer].name, problem.diagnostic.message
        ));
    }
    let has_mods = proof
        .layers()
        .into_iter()
        .any(|layer| rules.stack[layer].is_mod);
    let help = if has_mods {
        "lines that mods insert at one place stand in the order of the mods' names: reorder yours, or extract in a tree without the other mods"
    } else {
        "extract the edit in smaller steps, or send all of it to the top layer with `--layer`"
    };
    error.help(help)
}

pub fn mod_unfit(name: &str, file: &str) -> Diagnostic {
    MOD_UNFIT
        .warning(format!("the disabled mod `{name}` does not fit this file, and is left as it is"))
        .in_file(file)
        .help(format!(
            "to mend it, run `patcher bootstrap --conflicts --with {name}`, resolve the markers, and extract"
        ))
}

#[cfg(test)]
mod tests;
