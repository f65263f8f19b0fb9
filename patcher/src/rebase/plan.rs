//! Merges every family onto the new baseline, without touching the fork.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::carry::{Carried, Crossing};
use super::conflict::Conflict;
use super::former::Former;
use super::moves::{self, Moves};
use crate::diagnostic::{Code, Diagnostic, Failure, Result, collect_all};
use crate::disk::drafts::Drafts;
use crate::feedback::Feedback;
use crate::fork::extract::LayerChange;
use crate::fork::inputs::{Group, Inputs};
use crate::fork::rewrite::{mod_unfit, prove, usable_without};
use crate::model::excuses::{Cause, Excuses, Fingerprints, Version, fingerprints_of};
use crate::model::family::{Entries, Family, OnMiss, Sources, changed_entries};
use crate::model::stack::{LayerId, LayerSet};

const MOOT: Code = Code::problem("rebase-dropped");

#[derive(Default)]
pub struct Plan {
    /// What becomes of the layers if every conflict is settled our way.
    pub changes: Vec<LayerChange>,
    /// Each with the paths of its family on the old baseline.
    pub conflicts: Vec<(Conflict, Group)>,
    pub moves: Moves,
    /// What the new lock excuses.
    pub excuses: Excuses,
    pub warnings: Vec<Diagnostic>,
}

pub struct Planner<'a> {
    pub former: &'a Former,
    /// The old layers on the new baseline.
    pub new: &'a Inputs,

    pub drafts: &'a Drafts,
}

impl Planner<'_> {
    pub fn plan(&self, feedback: &Feedback) -> Result<Plan> {
        let old = &self.former.inputs;
        let patched = old.patched_groups();
        let moves = moves::find(self.former, &self.new.baseline, &patched.iter().flatten().collect())?;
        let groups = old.groups(old.layer_files.keys(), &moves.iter().collect::<Vec<_>>());
        let progress = feedback.progress("Merging", groups.len());
        let families: Vec<_> =
            groups.par_iter().map(|group| self.family(group, &moves)).inspect(|_| progress.inc(1)).collect();
        let mut whole = Plan::default();
        for family in collect_all(families)? {
            whole.changes.extend(family.changes);
            whole.conflicts.extend(family.conflicts);
            whole.excuses.extend(family.excuses);
            whole.warnings.extend(family.warnings);
        }
        whole.conflicts.sort_by(|(a, _), (b, _)| a.summary.path.cmp(&b.summary.path));
        Ok(Plan { moves, ..whole })
    }

    fn family(&self, group: &Group, moves: &Moves) -> Result<Plan> {
        let Inputs { rules, shown, .. } = self.new;
        let (old_sources, new_sources) = (self.former.inputs.sources(group)?, self.new.sources(group)?);
        let (mut plan, mut usable) = (Plan::default(), rules.stack.all());
        loop {
            let old = Family::weave(&old_sources, &usable, rules, OnMiss::Skip);
            let errors = || old.problems.iter().filter(|problem| problem.diagnostic.is_error());
            let fatal = errors().filter(|problem| shown.contains(problem.layer));
            let note = "a rebase starts from patches that apply to the old baseline";
            Failure::unless_empty(fatal.map(|problem| problem.diagnostic.clone().note(note)).collect())?;
            let crossing = Crossing { old: &old, old_sources: &old_sources, new_sources: &new_sources, moves, rules };
            let carried = crossing.carry()?;
            let troubled = errors().map(|problem| problem.layer).chain(carried.clashes.iter().map(|clash| clash.layer));
            if let Some(unfit) = troubled.filter(|&layer| !shown.contains(layer)).min() {
                plan.warnings.push(self.unfit(unfit, &old_sources.entries));
                usable = usable_without(&usable, unfit, &rules.stack);
                continue;
            }

            let stored =
                Sources { baseline: new_sources.baseline.clone(), entries: crossing.entries(&carried, &usable)? };
            let proof = self.prove(&carried, &stored, &usable)?;
            plan.changes = draft(self.drafts, &old_sources.entries, &stored.entries)?;
            plan.conflicts = carried.conflicts(shown, rules)?.into_iter().map(|found| (found, group.clone())).collect();
            let before = Version { family: &old, sources: &old_sources, layers: &usable, rules };
            plan.excuses = self.excuse(group, before, Version { family: &proof, sources: &stored, ..before });
            plan.warnings.extend(carried.moot.iter().map(|(layer, path)| {
                MOOT.warning(format!(
                    "upstream and a higher layer both delete `{path}`, so this change to it is dropped"
                ))
                .in_file(rules.layer_file(*layer, &path.patch_name()))
            }));
            return Ok(plan);
        }
    }

    fn unfit(&self, layer: LayerId, entries: &Entries) -> Diagnostic {
        let rules = &self.new.rules;
        let entry = entries.keys().find(|(owner, _)| *owner == layer);
        let file = entry.map_or(rules.stack[layer].folder.clone(), |(_, entry)| rules.layer_file(layer, entry));
        mod_unfit(&rules.stack[layer].name, &file)
    }

    /// Applies the new entries as a fresh checkout would, and compares what each layer leaves with its merge.
    fn prove(&self, carried: &Carried, stored: &Sources, usable: &LayerSet) -> Result<Family> {
        let rules = &self.new.rules;
        let layers: BTreeSet<LayerId> = carried.family.weaves.iter().flat_map(|weave| weave.layers()).collect();
        let mut proof = Family::default();
        for through in layers.into_iter().map(|layer| rules.stack.through(layer)) {
            let wanted = carried.family.files(&through, rules)?.into_iter().map(|(path, made)| (path, made.file));
            proof = prove(stored, usable, &through, &wanted.collect(), rules)?.0;
        }
        Ok(proof)
    }

    /// The family's records in the lock. A merge can move or reshape a change, which stays excused.
    fn excuse(&self, group: &Group, before: Version, after: Version) -> Excuses {
        let Inputs { rules, shown, .. } = self.new;
        let of_family =
            |all: &Fingerprints| group.iter().filter_map(|path| Some((path.clone(), all.get(path)?.clone()))).collect();
        let mut excuses =
            Excuses { unmarked: of_family(&rules.excuses.unmarked), whitespace: of_family(&rules.excuses.whitespace) };
        excuses.amend(Excuses::carried(before, after, Cause::Restacking));
        // The lines that a change removes are upstream's now, so they cannot tell that it is the same change.
        if rules.excuses_markers() && !excuses.unmarked.is_empty() && before.family.violations(shown, rules).is_empty()
        {
            excuses.unmarked = fingerprints_of(Version { layers: shown, ..after }.unmarked());
        }
        excuses
    }
}

/// What turns a family's `old` entries into `new`.
pub fn draft(drafts: &Drafts, old: &Entries, new: &Entries) -> Result<Vec<LayerChange>> {
    let changes = changed_entries(old, new).into_iter().map(|key @ (layer, name)| {
        Ok((*layer, name.clone(), new.get(key).map(|file| drafts.entry(name, file)).transpose()?))
    });
    changes.collect()
}
