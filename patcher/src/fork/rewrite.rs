//! Takes the edits of one family into its layers, and proves the result before anything is written.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::model::excuses::{Cause, Excuses, Version};
use crate::model::family::{Entries, Family, Generated, OnMiss, Sources};
use crate::model::file::File;
use crate::model::merge::is_conflict_marker;
use crate::model::path::TreePath;
use crate::model::route::{Choices, Edits, Routed};
use crate::model::rules::Rules;
use crate::model::stack::{LayerId, LayerSet, Stack};

const UNRESOLVED: Code = Code::problem("conflict-markers");
const UNPROVEN: Code = Code::problem("not-reproduced");
const MOD_UNFIT: Code = Code::problem("mod-unfit");
const STYLE_LOST: Code = Code::problem("style-not-kept");

pub struct Rewrite<'a> {
    pub rules: &'a Rules,
    pub choices: &'a Choices,
    pub on_miss: OnMiss,
    /// The reason to give in markers that are missing.
    pub add_markers: Option<&'a str>,
    /// Take lines that look like conflict markers for ordinary text.
    pub force: bool,
}

pub struct Rewritten {
    /// All that the layers now hold for the family.
    pub entries: Entries,
    /// What they generate.
    pub files: BTreeMap<TreePath, Generated>,
    /// The paths where that is not what the user wrote, because the user asked for more.
    pub amended: Vec<TreePath>,
    pub routed: Vec<Routed>,
    /// The lock's records that have to change with them.
    pub excuses: Excuses,
    /// Marker violations, and warnings.
    pub diagnostics: Vec<Diagnostic>,
}

impl Rewrite<'_> {
    pub fn family(&self, sources: &Sources, edits: &Edits) -> Result<Rewritten> {
        let (rules, shown) = (self.rules, &self.choices.shown);
        let mut usable = rules.stack.all();
        let mut diagnostics = Vec::new();
        let (family, routing, mut wanted) = loop {
            let mut family = Family::weave(sources, &usable, rules, self.on_miss);
            let mut unfit = self.broken_mods(&family)?;
            if unfit.is_empty() {
                let wanted = self.wanted(&family, sources, edits)?;
                let routing = family.route(edits, sources, self.choices, rules);
                // What goes to another mod leaves a mod's own ground as it was.
                let disturbed = routing.unfit_mods.iter().filter(|(layer, path)| {
                    routing.routed.iter().any(|edit| edit.path == *path && rules.stack.sees(*layer, edit.layer))
                });
                unfit.extend(disturbed.map(|(layer, path)| (*layer, rules.tree_file(path))));
                if unfit.is_empty() {
                    break (family, routing, wanted);
                }
            }
            let (layer, file) = &unfit[0];
            diagnostics.push(mod_unfit(&rules.stack[*layer].name, file));
            usable = usable_without(&usable, *layer, &rules.stack);
        };
        Failure::unless_empty(routing.errors)?;
        let mut amended: Vec<TreePath> = routing.tidied.keys().cloned().collect();
        wanted.extend(routing.tidied);

        let mut stored =
            Sources { baseline: sources.baseline.clone(), entries: family.store(sources, &usable, rules)? };
        let (mut proof, mut files) = prove(&stored, &usable, shown, &wanted, rules)?;
        let excuses = self.carry_excuses(sources, Version { family: &proof, sources: &stored, layers: &usable, rules });
        let mut rules = Cow::Borrowed(rules);
        if !excuses.is_empty() {
            rules.to_mut().excuses.amend(excuses.clone());
        }
        let rules = &*rules;
        if self.add_markers.is_some_and(|reason| proof.add_markers(reason, shown, rules)) {
            let marked: BTreeMap<_, _> =
                proof.files(shown, rules)?.into_iter().map(|(path, generated)| (path, generated.file)).collect();
            amended
                .extend(marked.iter().filter(|(path, file)| files[*path].file != **file).map(|(path, _)| path.clone()));
            stored.entries = proof.store(&stored, &usable, rules)?;
            (proof, files) = prove(&stored, &usable, shown, &marked, rules)?;
        }
        diagnostics.extend(proof.diagnostics(shown, rules));
        diagnostics.extend(proof.violations(shown, rules).into_iter().map(|violation| violation.diagnostic));
        let is_ours =
            |path: &TreePath| proof.find(path, shown).is_some_and(|index| proof.weaves[index].creator.is_some());
        let restyled = edits
            .files
            .keys()
            .filter(|path| is_ours(path) && !amended.contains(path) && wanted.get(*path) != Some(&files[*path].file));
        diagnostics.extend(restyled.map(|path| {
            STYLE_LOST
                .warning("the text is kept, but a patch makes this file, so its BOM and line ends will be those of the file that is patched")
                .in_file(rules.tree_file(path))
                .help("if they matter, list the file under `exact` in `[text]`")
        }));
        Ok(Rewritten { entries: stored.entries, files, amended, routed: routing.routed, excuses, diagnostics })
    }

    fn carry_excuses(&self, sources: &Sources, after: Version) -> Excuses {
        let before = Version { sources, ..after };
        if !before.has_excuses() || sources.entries == after.sources.entries {
            return Excuses::default();
        }
        let family = Family::weave(sources, after.layers, self.rules, OnMiss::Skip);
        Excuses::carried(Version { family: &family, ..before }, after, Cause::Edits)
    }

    /// The mods outside the tree that do not apply. Any other patch that does not is an error.
    fn broken_mods(&self, family: &Family) -> Result<Vec<(LayerId, String)>> {
        let (mut mods, mut errors) = (Vec::new(), Vec::new());
        for problem in family.problems.iter().filter(|problem| problem.diagnostic.is_error()) {
            let is_shown = self.choices.shown.contains(problem.layer);
            if !is_shown && self.rules.stack[problem.layer].is_mod {
                mods.push((problem.layer, problem.diagnostic.file.clone().unwrap_or_default()));
            } else if !(is_shown && problem.drawn) {
                errors.push(problem.diagnostic.clone());
            }
        }
        Failure::unless_empty(errors).map(|()| mods)
    }

    /// The family's files as the tree has them.
    fn wanted(&self, family: &Family, sources: &Sources, edits: &Edits) -> Result<BTreeMap<TreePath, File>> {
        let shown = &self.choices.shown;
        let generated = || -> Result<BTreeMap<TreePath, File>> {
            Ok(family.files(shown, self.rules)?.into_iter().map(|(path, generated)| (path, generated.file)).collect())
        };
        let mut paths = family.weaves.iter().filter_map(|weave| weave.path_in(shown));
        let mut wanted = if paths.all(|path| edits.files.contains_key(path)) { BTreeMap::new() } else { generated()? };
        for (path, file) in &edits.files {
            match file {
                Some(file) => wanted.insert(path.clone(), file.clone()),
                None => wanted.remove(path),
            };
        }
        let markers_in = |files: &BTreeMap<TreePath, File>| -> Vec<Vec<Diagnostic>> {
            files.iter().map(|(path, file)| self.conflict_markers(path, file)).collect()
        };
        let found = markers_in(&wanted);
        let has_drawn = family.problems.iter().any(|problem| problem.drawn && problem.diagnostic.is_error());
        if found.iter().all(Vec::is_empty) || self.force && !has_drawn {
            return Ok(wanted);
        }
        // Some files speak of conflict markers. Only those that are new are unresolved.
        let innocent = if has_drawn { markers_in(&sources.baseline) } else { markers_in(&generated()?) };
        if found.iter().flatten().count() <= innocent.iter().flatten().count() {
            return Ok(wanted);
        }
        Err(Failure(found.into_iter().filter_map(|markers| markers.into_iter().next()).collect()))
    }

    fn conflict_markers(&self, path: &TreePath, file: &File) -> Vec<Diagnostic> {
        let bytes = file.content.bytes().unwrap_or_default();
        let may_have_any = crate::model::text::has_utf16_bom(bytes)
            || [b"<<<<<<<", b"|||||||", b">>>>>>>"].iter().any(|marker| memchr::memmem::find(bytes, *marker).is_some());
        let text = may_have_any.then(|| file.text(self.rules.text.rule(path))).flatten().unwrap_or_default();
        let lines = text.lines();
        let markers = (0..lines.len()).filter(|&index| is_conflict_marker(lines[index])).map(|index| {
            UNRESOLVED
                .error("the file holds conflict markers")
                .quoting(&self.rules.tree_file(path), &lines, index, "the first")
                .help("resolve the conflict and remove its markers; if they are meant to be there, pass `--force`")
        });
        markers.collect()
    }
}

/// Applies the new entries as a fresh checkout would, and compares.
pub fn prove(
    stored: &Sources,
    usable: &LayerSet,
    shown: &LayerSet,
    wanted: &BTreeMap<TreePath, File>,
    rules: &Rules,
) -> Result<(Family, BTreeMap<TreePath, Generated>)> {
    let proof = Family::weave(stored, usable, rules, OnMiss::Skip);
    Failure::unless_empty(proof.clashes(shown, rules))?;
    let files = proof.files(shown, rules)?;
    let is_reproduced = |path: &&TreePath| {
        files
            .get(*path)
            .zip(wanted.get(*path))
            .is_some_and(|(made, wanted)| made.file.reads_like(wanted, rules.text.rule(path)))
    };
    let failed = proof.problems.iter().find(|problem| problem.diagnostic.is_error());
    let mut paths = wanted.keys().chain(files.keys());
    let Some(path) = paths.find(|path| failed.is_some() || !is_reproduced(path)) else {
        return Ok((proof, files));
    };
    let mut error = UNPROVEN
        .error("no patches were found that give back this file, so none were written")
        .in_file(rules.tree_file(path));
    if let Some(problem) = failed {
        error = error.note(format!("in layer `{}`: {}", rules.stack[problem.layer].name, problem.diagnostic.message));
    }
    let has_mods = proof.weaves.iter().flat_map(|weave| weave.layers()).any(|layer| rules.stack[layer].is_mod);
    let help = if has_mods {
        "lines that mods insert at one place stand in the order of the mods' names: reorder yours, or extract in a tree without the other mods"
    } else {
        "extract the edit in smaller steps, or send all of it to the top layer with `--layer`"
    };
    Err(error.help(help).into())
}

pub fn mod_unfit(name: &str, file: &str) -> Diagnostic {
    MOD_UNFIT
        .warning(format!("the disabled mod `{name}` does not fit this file, and is left as it is"))
        .in_file(file)
        .help(format!(
            "to mend it, run `patcher bootstrap --conflicts --with {name}`, resolve the markers, and extract"
        ))
}

/// `usable` without a mod and those that depend on it.
pub fn usable_without(usable: &LayerSet, unfit: LayerId, stack: &Stack) -> LayerSet {
    stack.ids().filter(|&other| usable.contains(other) && !stack.sees(other, unfit)).collect()
}

#[cfg(test)]
#[path = "rewrite_tests.rs"]
mod tests;
