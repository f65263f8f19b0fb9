//! Turns the user's edits of one family into new files for its layers.
//!
//! The steps are: weave the layers, route each edit to a layer, write the layers' patches again, and prove
//! that they reproduce the edited files. `proof` and `unfit_mods` also serve the other operations that
//! rewrite layers, such as a rebase.

pub mod proof;
mod style;
pub mod unfit_mods;

use self::proof::{Proof, prove};
pub use self::style::{STYLE_LOST, may_be_script, script_unmended};
use self::unfit_mods::{Broken, Fitted, mod_unfit, without_unfit_mods};
use super::file::FileMap;
use crate::core::conflict;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::core::excuses::{Cause, Excuses, Version};
use crate::core::family::{Entries, Family, OnMiss, Sources};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::route::{Choices, Edits, Routed, Routing};
use crate::core::rules::Rules;
use crate::core::same_code::Allowed;
use crate::core::stack::LayerId;

#[cfg(feature = "full")]
pub use style::is_mended_script;

const UNRESOLVED: Code = Code::problem("conflict-markers");

/// The options for turning edits into patches.
pub struct Rewrite<'a> {
    pub rules: &'a Rules,
    pub choices: &'a Choices,
    pub on_miss: OnMiss,
    /// If set, each unmarked change gets a marker with this reason.
    pub add_markers: Option<&'a str>,
    /// Treat lines that look like conflict markers as ordinary text.
    pub force: bool,
    /// The caller proves the new entries against [`Rewritten::files`]. The commit of a draft weaves them
    /// anyway, so this saves an extract from weaving them twice.
    pub is_proven_later: bool,
}

/// The result of any operation that rewrites the layers of one family.
#[derive(Default)]
pub struct Rewritten {
    /// All of the family's files in all layers, changed or not.
    pub entries: Entries,
    /// The lock's excuses that have to change with the entries.
    pub excuses: Excuses,
    /// The disabled mods that no longer fit, each with the file to name in the warning.
    pub unfit_mods: Vec<(LayerId, String)>,
    /// The files that the entries must generate, if the caller still has to prove that.
    pub files: Option<FileMap>,
    /// The paths whose text an option such as `--add-markers` changed, so that the tree needs updating.
    pub amended: Vec<TreePath>,
    pub routed: Vec<Routed>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Rewrite<'_> {
    /// Returns the ways in which the options may change the user's text.
    pub fn allowed(&self) -> Allowed<'_> {
        Allowed {
            white_space: self.choices.drop_whitespace,
            markers_with_reason: self.add_markers,
            ..Allowed::default()
        }
    }

    /// Rewrites the layers in `sources` so that they generate the family's files with `edits` applied.
    pub fn family(&self, sources: &Sources, edits: &Edits) -> Result<Rewritten> {
        let (rules, shown) = (self.rules, &self.choices.shown);
        let Fitted {
            family,
            layers,
            unfit_mods,
            value: (as_edited, routing),
        } = without_unfit_mods(sources, shown, rules, self.on_miss, |family| {
            self.route(family, sources, edits)
        })?;
        Failure::unless_empty(routing.errors)?;
        let mut amended = Vec::from_iter(routing.tidied.keys().cloned());
        let mut wanted = as_edited.clone();
        wanted.extend(routing.tidied);

        let mut stored = Sources {
            baseline: sources.baseline.clone(),
            entries: family.store(sources, &layers, rules)?,
        };
        let before = Version {
            family: &family,
            sources,
            layers: &layers,
            rules,
        };
        let mut excuses = Excuses::default();
        let mut diagnostics = routing.warnings;
        // Markers and excuses are worked out on the reapplied patches, so they need the proof now.
        if !self.is_proven_later || self.add_markers.is_some() || before.has_excuses() {
            let proof = Proof::apply(&stored, &layers, rules, OnMiss::Skip);
            for difference in proof.compare(shown, &wanted)? {
                let path = &difference.path;
                if !self.is_proven_later
                    && edits.files.contains_key(path)
                    && !amended.contains(path)
                {
                    diagnostics.extend(difference.warning);
                }
            }
            let mut reapplied = proof.family;
            let after = Version {
                family: &reapplied,
                sources: &stored,
                ..before
            };
            excuses = carry_excuses(sources, after);
            let marked = self.add_missing_markers(&mut reapplied, &excuses)?;
            if let Some(marked) = marked {
                amended.extend(marked.keys().cloned());
                wanted.extend(marked);
                stored.entries = reapplied.store(&stored, &layers, rules)?;
                prove(&stored, &layers, shown, &wanted, rules)?;
            }
        }
        if !amended.is_empty() {
            self.allowed().check_all(&as_edited, &wanted, rules)?;
        }
        let unfit_mods = unfit_mods
            .into_iter()
            .map(|(layer, reason)| (layer, reason.file.unwrap_or_default()));
        Ok(Rewritten {
            entries: stored.entries,
            excuses,
            unfit_mods: unfit_mods.collect(),
            files: self.is_proven_later.then_some(wanted),
            amended,
            routed: routing.routed,
            diagnostics,
        })
    }

    /// Routes `edits` into the layers of `family`. Returns the edited files, the routing, and the disabled
    /// mods that the edits break.
    fn route(
        &self,
        family: &mut Family,
        sources: &Sources,
        edits: &Edits,
    ) -> Result<((FileMap, Routing), Broken)> {
        let stack = &self.rules.stack;
        let as_edited = self.edited_files(family, edits)?;
        self.refuse_conflict_markers(&as_edited, family, sources)?;
        let routing = family.route(edits, sources, self.choices, self.rules);
        let mut broken = Broken::new();
        for (disabled, path) in &routing.unfit_mods {
            // An edit breaks a mod only if it goes to a layer in the mod's base, and not to an unrelated mod.
            let changes_its_base =
                |edit: &Routed| edit.path == *path && stack.sees(*disabled, edit.layer);
            if routing.routed.iter().any(changes_its_base) {
                let reason = mod_unfit(&stack[*disabled].name, &self.rules.tree_file(path));
                broken.push((*disabled, reason));
            }
        }
        Ok(((as_edited, routing), broken))
    }

    /// Carries out `--add-markers` on `family`. Returns the files that changed, or `None` if no marker was added.
    fn add_missing_markers(
        &self,
        family: &mut Family,
        excuses: &Excuses,
    ) -> Result<Option<FileMap>> {
        let (rules, shown) = (self.rules, &self.choices.shown);
        let Some(reason) = self.add_markers else {
            return Ok(None);
        };
        let unmarked = family.plain_files(shown, rules)?;
        if !family.add_markers(reason, shown, &rules.amended(excuses)) {
            return Ok(None);
        }
        let mut marked = family.plain_files(shown, rules)?;
        marked.retain(|path, file| unmarked[path] != *file);
        Ok(Some(marked))
    }

    /// Returns the family's generated files with `edits` laid over them.
    fn edited_files(&self, family: &Family, edits: &Edits) -> Result<FileMap> {
        let shown = &self.choices.shown;
        let mut paths = family
            .weaves
            .iter()
            .filter_map(|weave| weave.path_in(shown));
        let mut files = if paths.all(|path| edits.files.contains_key(path)) {
            FileMap::new()
        } else {
            family.plain_files(shown, self.rules)?
        };
        for (path, file) in &edits.files {
            match file {
                Some(file) => files.insert(path.clone(), file.clone()),
                None => files.remove(path),
            };
        }
        Ok(files)
    }

    /// Fails if `files` hold an unresolved conflict.
    ///
    /// A file may contain conflict markers on purpose, so only additional ones count:
    ///
    /// ```text
    /// a guide to git has 3 marker lines as generated and 3 after the edit    accepted
    /// it has 6 after the edit                                                refused, unless `force`
    /// ```
    ///
    /// If we drew conflicts into the generated files ourselves, the count is compared with the baseline's
    /// instead, and `force` does not apply.
    fn refuse_conflict_markers(
        &self,
        files: &FileMap,
        family: &Family,
        sources: &Sources,
    ) -> Result<()> {
        let markers_in = |files: &FileMap| -> Vec<Vec<Diagnostic>> {
            files
                .iter()
                .map(|(path, file)| self.conflict_markers(path, file))
                .collect()
        };
        let found = markers_in(files);
        let has_drawn = family.errors().any(|problem| problem.drawn);
        if found.iter().all(Vec::is_empty) || self.force && !has_drawn {
            return Ok(());
        }
        let intended = if has_drawn {
            markers_in(&sources.baseline)
        } else {
            markers_in(&family.plain_files(&self.choices.shown, self.rules)?)
        };
        if found.iter().flatten().count() <= intended.iter().flatten().count() {
            return Ok(());
        }
        let first_of_each_file = found
            .into_iter()
            .filter_map(|markers| markers.into_iter().next());
        Err(Failure(first_of_each_file.collect()))
    }

    /// Returns an error for each line of `file` that is a conflict marker.
    fn conflict_markers(&self, path: &TreePath, file: &File) -> Vec<Diagnostic> {
        let bytes = file.content.bytes().unwrap_or_default();
        let may_have_any =
            crate::core::text::has_utf16_bom(bytes) || conflict::may_have_markers(bytes);
        let text = may_have_any
            .then(|| file.text(self.rules.text.rule(path)))
            .flatten()
            .unwrap_or_default();
        let lines = text.lines();
        let markers =
            (0..lines.len())
                .filter(|&index| conflict::is_marker(lines[index]))
                .map(|index| {
                    UNRESOLVED
                .error("this file contains conflict markers")
                .quoting(&self.rules.tree_file(path), &lines, index, "the first conflict marker")
                .help("resolve the conflict and remove the conflict markers. If these lines are \
                    meant to be in the file, pass `--force`")
                });
        markers.collect()
    }
}

/// Returns the lock's excuses that must change when the family goes from `sources` to `after`.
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

#[cfg(test)]
mod tests;
