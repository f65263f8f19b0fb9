//! Merges a draft's layers onto the new baseline. In the draft, every conflict is resolved in the fork's
//! favour. The conflicts are returned separately, to be drawn in the tree.

use crate::core::rebase::report::{Obsolete, Report};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use super::target;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::family::{Generated, MOD_CLASH};
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::rebase::merge::Merger;
use crate::core::rebase::moves::Moves;
use crate::snapshot::Snapshot;
use crate::sys::state::Records;
use crate::workspace::draft::Draft;
use crate::workspace::draft::proof::ProofReport;
use crate::workspace::generate::BlobStore;
use crate::workspace::old_baseline::OldBaseline;
use crate::workspace::old_baseline::moves::{find_moves, learn_headers};
use crate::workspace::rebase_record::Target;

pub struct Merged {
    pub conflicts: Vec<ConflictedFile>,
    pub moves: Moves,
    pub report: Report,
    /// The fork after the merge.
    pub snapshot: Arc<Snapshot>,
    pub proof: Arc<ProofReport>,
}

impl Merged {
    /// Rebases `draft` from `old` onto `target`, or without one, onto the baseline that the settings now give.
    pub fn merge(draft: &mut Draft, old: &OldBaseline, target: Option<&Target>) -> Result<Self> {
        target.map_or(Ok(()), |target| target::apply(draft, target))?;
        let new = draft.snapshot()?;
        draft.put_lock(&new.new_lock().with_excuses(new.rules.excuses.clone()))?;
        draft.prove_all();

        let measure = learn_headers(&old.snapshot)?;
        let moves = find_moves(old, &new.baseline, &measure)?;
        let groups = old.snapshot.groups(
            old.snapshot.layer_files.keys(),
            &moves.iter().collect::<Vec<_>>(),
        );
        let merger = Merger {
            rules: &new.rules,
            shown: &new.shown,
            moves: &moves,
            measure: &measure,
        };
        let found = Mutex::new((Vec::new(), Report::default()));
        draft.rewrite("Merging", &groups, |group, new_sources| {
            let merged = merger.family(group, &old.snapshot.sources(group)?, new_sources)?;
            let (conflicts, report) = &mut *found.lock().unwrap_or_else(PoisonError::into_inner);
            conflicts.extend(merged.conflicts);
            report.extend(merged.report);
            Ok(merged.rewritten)
        })?;
        let (mut conflicts, mut report) =
            found.into_inner().unwrap_or_else(PoisonError::into_inner);
        conflicts.sort_by(|a, b| a.path.cmp(&b.path));
        let proof = generate(draft)?;
        let snapshot = draft.snapshot()?;
        let emptied = &layers_in_use(&old.snapshot) - &layers_in_use(&snapshot);
        report
            .obsolete
            .extend(emptied.into_iter().map(|layer| Obsolete {
                path: None,
                line: None,
                layer: layer.to_owned(),
            }));
        report.sort();
        Ok(Self {
            conflicts,
            moves,
            report,
            snapshot,
            proof,
        })
    }

    /// Returns the records of the merged tree, with conflict markers in the conflicted files.
    pub fn drawn(&self, blobs: BlobStore) -> Result<Records> {
        let mut records = self.proof.generation.files.clone();
        for (path, file) in self.conflicts.iter().flat_map(|conflict| &conflict.drawn) {
            let inherits_style = records
                .get(path)
                .is_some_and(|record| record.inherits_style);
            records.insert(
                path.clone(),
                blobs.record_in_pack(&Generated {
                    file: file.clone(),
                    inherits_style,
                })?,
            );
        }
        Ok(records)
    }
}

fn layers_in_use(snapshot: &Snapshot) -> BTreeSet<&str> {
    let files = snapshot.layer_files.values().flatten();
    files
        .map(|file| snapshot.rules.stack[file.layer].name.as_str())
        .collect()
}

/// Generates the draft's tree, and fails unless all of its layers apply.
pub fn generate(draft: &mut Draft) -> Result<Arc<ProofReport>> {
    let proof = draft.generate()?;
    let explain =
        |problem: Diagnostic| match problem.note("this problem would appear on the new baseline") {
            clash if clash.code == MOD_CLASH => clash.help(
                "disable one of the two mods with `patcher mod disable MOD`, run \
                 `patcher bootstrap`, and rebase again. Afterwards, run \
                 `patcher bootstrap --conflicts --with MOD` to fix that mod in the tree",
            ),
            problem => problem,
        };
    proof
        .generation
        .require_applied()
        .map_err(|failure| failure.map(explain))
        .map(|()| proof)
}
