//! Merges one family onto the new baseline.

use super::carry::{Carried, Crossing};
use super::conflict::ConflictedFile;
use super::moves::Moves;
use super::report::Report;
use crate::core::diagnostic::{Code, Failure, Result};
use crate::core::excuses::{Cause, Excuses, Version, fingerprints_of};
use crate::core::family::{Family, Group, OnMiss, Sources};
use crate::core::likeness::Measure;
use crate::core::rewrite::{Rewritten, compare};
use crate::core::rules::Rules;
use crate::core::stack::LayerSet;

const MOOT: Code = Code::problem("rebase-dropped");

pub struct Merger<'a> {
    pub rules: &'a Rules,
    /// Any other mod that does not merge is left as it is.
    pub shown: &'a LayerSet,
    pub moves: &'a Moves,
    pub measure: &'a Measure,
}

pub struct MergedFamily {
    /// What becomes of the layers if every conflict is settled our way.
    pub rewritten: Rewritten,
    pub conflicts: Vec<ConflictedFile>,
    pub report: Report,
}

impl Merger<'_> {
    /// `old_sources` and `new_sources` have the same entries, each with its own baseline.
    pub fn family(
        &self,
        group: &Group,
        old_sources: &Sources,
        new_sources: &Sources,
    ) -> Result<MergedFamily> {
        let Self {
            rules,
            shown,
            moves,
            measure,
        } = *self;
        let (mut usable, mut unfit_mods) = (rules.stack.all(), Vec::new());
        loop {
            let old = Family::weave(old_sources, &usable, rules, OnMiss::Skip);
            let fatal = old.errors().filter(|problem| shown.contains(problem.layer));
            let note = "a rebase starts from patches that apply to the old baseline";
            Failure::unless_empty(
                fatal
                    .map(|problem| problem.diagnostic.clone().note(note))
                    .collect(),
            )?;
            let crossing = Crossing {
                old: &old,
                old_sources,
                new_sources,
                moves,
                measure,
                rules,
            };
            let carried = crossing.carry()?;
            let troubled = old
                .errors()
                .map(|problem| problem.layer)
                .chain(carried.conflicts.iter().map(|found| found.layer));
            if let Some(unfit) = troubled.filter(|&layer| !shown.contains(layer)).min() {
                let entry = old_sources
                    .entries
                    .keys()
                    .find(|(owner, _)| *owner == unfit);
                unfit_mods.push((
                    unfit,
                    entry.map_or(rules.stack[unfit].folder.clone(), |(_, name)| {
                        rules.layer_file(unfit, name)
                    }),
                ));
                usable = rules.stack.without(&usable, unfit);
                continue;
            }
            let stored = Sources {
                baseline: new_sources.baseline.clone(),
                entries: crossing.entries(&carried, &usable)?,
            };
            let proof = self.prove(&carried, &stored, &usable)?;
            let before = Version {
                family: &old,
                sources: old_sources,
                layers: &usable,
                rules,
            };
            let excuses = self.excuses(
                group,
                before,
                Version {
                    family: &proof,
                    sources: &stored,
                    ..before
                },
            );
            let dropped = carried.moot.iter().map(|(layer, path)| {
                MOOT.warning(format!(
                    "upstream and a higher layer both delete `{path}`, so this change to it is dropped"
                ))
                .in_file(rules.layer_file(*layer, &path.patch_name()))
            });
            let rewritten = Rewritten {
                entries: stored.entries,
                excuses,
                unfit_mods,
                diagnostics: dropped.collect(),
                ..Rewritten::default()
            };
            return Ok(MergedFamily {
                rewritten,
                conflicts: carried.conflicted_files(group, shown, rules)?,
                report: carried.report(shown, rules),
            });
        }
    }

    /// Applies the new entries as a fresh checkout would, and compares what each layer leaves with its merge.
    fn prove(&self, carried: &Carried, stored: &Sources, usable: &LayerSet) -> Result<Family> {
        let proof = Family::weave(stored, usable, self.rules, OnMiss::Skip);
        for through in carried
            .family
            .layers()
            .into_iter()
            .map(|layer| self.rules.stack.through(layer))
        {
            compare(
                &proof,
                &through,
                &carried.family.plain_files(&through, self.rules)?,
                self.rules,
            )?;
        }
        Ok(proof)
    }

    /// The family's records in the lock that change. A merge can move or reshape a change, which stays excused.
    fn excuses(&self, group: &Group, before: Version, after: Version) -> Excuses {
        let mut changed = Excuses::carried(before, after, Cause::Restacking);
        let excused: Vec<_> = group
            .iter()
            .filter(|path| self.rules.excuses.unmarked.contains_key(*path))
            .collect();
        // The lines that a change removes are upstream's now, so they cannot tell that it is the same change.
        if self.rules.excuses_markers()
            && !excused.is_empty()
            && before.family.violations(self.shown, self.rules).is_empty()
        {
            changed.unmarked = excused
                .into_iter()
                .map(|path| (path.clone(), Vec::new()))
                .collect();
            changed.unmarked.extend(fingerprints_of(
                Version {
                    layers: self.shown,
                    ..after
                }
                .unmarked(),
            ));
        }
        changed
    }
}
