//! Rebases one family: merges each of its layers onto the new baseline, and writes the layers'
//! patches again. It then *proves* the patches: applies them afresh, and checks that they give the
//! result of the merge.

use super::conflict::ConflictedFile;
use super::moves::Moves;
use super::replay::{FamilyRebase, RebasedFamily};
use super::report::Report;
use crate::core::diagnostic::{Code, Result};
use crate::core::excuses::{Cause, Excuses, Version};
use crate::core::family::{Family, Group, OnMiss, Sources};
use crate::core::likeness::Measure;
use crate::core::rewrite::Rewritten;
use crate::core::rewrite::proof::Proof;
use crate::core::rewrite::unfit_mods::{Fitted, mod_unfit, without_unfit_mods};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};

const DROPPED: Code = Code::problem("rebase-dropped");

pub struct Merger<'a> {
    pub rules: &'a Rules,
    /// The layers and enabled mods. A disabled mod that does not merge cleanly is left as it is.
    pub shown: &'a LayerSet,
    pub moves: &'a Moves,
    pub measure: &'a Measure,
}

pub struct MergedFamily {
    /// The layers with every conflict resolved in the fork's favour.
    pub rewritten: Rewritten,
    pub conflicts: Vec<ConflictedFile>,
    pub report: Report,
}

impl Merger<'_> {
    /// Merges the family `group`. `old_sources` and `new_sources` have the same layer files, on the old
    /// and the new baseline.
    pub fn family(
        &self,
        group: &Group,
        old_sources: &Sources,
        new_sources: &Sources,
    ) -> Result<MergedFamily> {
        let (rules, shown) = (self.rules, self.shown);
        let first_file_of = |layer: LayerId| match old_sources
            .entries
            .keys()
            .find(|(owner, _)| *owner == layer)
        {
            Some((_, name)) => rules.layer_file(layer, name),
            None => rules.stack[layer].folder.clone(),
        };
        let merge = |old: &mut Family| {
            let carried = FamilyRebase {
                old,
                old_sources,
                new_sources,
                moves: self.moves,
                measure: self.measure,
                rules,
            }
            .run();
            let conflicts = carried.iter().flat_map(|carried| &carried.conflicts);
            let lowest_unfit = conflicts
                .map(|conflict| conflict.layer)
                .filter(|&layer| !shown.contains(layer))
                .min()
                .map(|layer| {
                    (
                        layer,
                        mod_unfit(&rules.stack[layer].name, &first_file_of(layer)),
                    )
                });
            // A failure of the merge is passed as the value, so that it does not get the note below.
            Ok((carried, Vec::from_iter(lowest_unfit)))
        };
        let note = "the patches must apply to the old baseline before they can be rebased";
        let Fitted {
            family: old,
            layers,
            unfit_mods,
            value: carried,
        } = without_unfit_mods(old_sources, shown, rules, OnMiss::Skip, merge)
            .map_err(|failure| failure.map(|error| error.note(note)))?;
        let carried = carried?;

        let stored = Sources {
            baseline: new_sources.baseline.clone(),
            entries: carried.family.store(new_sources, &layers, rules)?,
        };
        let reapplied = self.prove_each_layer(&carried, &stored, &layers)?;
        let before = Version {
            family: &old,
            sources: old_sources,
            layers: &layers,
            rules,
        };
        let after = Version {
            family: &reapplied,
            sources: &stored,
            ..before
        };
        let excuses = self.changed_excuses(group, before, after);
        let dropped = carried.dropped_changes.iter().map(|(layer, path)| {
            DROPPED
                .warning(format!(
                    "this change to `{path}` is dropped, because both upstream and a higher \
                     layer delete the file"
                ))
                .in_file(rules.layer_file(*layer, &path.patch_name()))
        });
        let unfit_mods = unfit_mods
            .into_iter()
            .map(|(layer, _)| (layer, first_file_of(layer)));
        Ok(MergedFamily {
            rewritten: Rewritten {
                entries: stored.entries,
                excuses,
                unfit_mods: unfit_mods.collect(),
                diagnostics: dropped.collect(),
                ..Rewritten::default()
            },
            conflicts: carried.conflicted_files(group, shown, rules)?,
            report: carried.report(shown, rules),
        })
    }

    /// Proves that `stored` reproduces the merge after every layer, and not only after the top one.
    fn prove_each_layer(
        &self,
        carried: &RebasedFamily,
        stored: &Sources,
        layers: &LayerSet,
    ) -> Result<Family> {
        let proof = Proof::apply(stored, layers, self.rules, OnMiss::Skip);
        for layer in carried.family.layers() {
            let through = self.rules.stack.through(layer);
            proof.compare(&through, &carried.family.plain_files(&through, self.rules)?)?;
        }
        Ok(proof.family)
    }

    /// Returns the new list of excuses for each path of this family whose list has to change.
    ///
    /// An [excuse](crate::core::excuses) is an entry in `patcher.lock` that lets an inherited
    /// change lack its marker comment, or a line end in white space. It has to follow its change
    /// when the merge moves or reshapes that.
    fn changed_excuses(&self, group: &Group, before: Version, after: Version) -> Excuses {
        // An excuse recognises its change by the lines, which upstream may have rewritten. In a file without
        // excuses, a change that has lost its marker should stop the rebase.
        if group
            .iter()
            .any(|path| self.rules.excuses.unmarked.contains_key(path))
        {
            Excuses::carried_whole(before, after, self.shown)
        } else {
            Excuses::carried(before, after, Cause::Restacking)
        }
    }
}
