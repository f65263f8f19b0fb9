//! Proves a draft: applies the families that it changes as a fresh checkout would, compares them with the
//! files that the command promised, and makes the checks of `verify --no-build` on them.
//!
//! This only collects the findings. `commit::verdict` decides which of them refuse the draft.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use super::{Claims, Draft};
use crate::core::audit;
use crate::core::diagnostic::{Diagnostic, Result, collect_all};
use crate::core::family::{Family, Group, OnMiss, Sources, target_of};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rewrite::Rewrite;
use crate::core::rewrite::proof::Proof;
use crate::core::route::{Choices, Edits};
use crate::core::stack::{LayerId, LayerSet};
use crate::snapshot::Snapshot;
use crate::snapshot::origins::TreeEdits;
use crate::snapshot::stages::stages;
use crate::sys::pack::Pack;
use crate::sys::path;
use crate::sys::scan::{Entry, Role};
use crate::sys::state::Record;
use crate::workspace::Guard;
use crate::workspace::generate::{BlobStore, Generation, OnFile};

/// What the proof found in the families that it covered.
#[derive(Clone, Default)]
pub struct ProofReport {
    /// The diagnostics of the layers that are shown, and if the proof was given a pack, the generated files.
    pub generation: Generation,
    /// The paths of the covered families.
    pub paths: BTreeSet<TreePath>,
    /// The other errors that `verify` would report, each with the layer at fault if there is just one.
    pub faults: Vec<(Option<LayerId>, Diagnostic)>,
    pub warnings: Vec<Diagnostic>,
    /// The files that layers hold whole and that still have to be checked for leaks.
    whole_files: Vec<(LayerId, TreePath, File)>,
    /// The paths that these families have in a tree of all the fork's own layers.
    own_paths: BTreeMap<TreePath, ()>,
}

/// A file that `layer` holds whole, although half or more of it is the baseline's file `source`.
/// Publishing the layer would publish that part of the game.
struct Leak {
    layer: LayerId,
    path: TreePath,
    file: File,
    source: TreePath,
}

/// The read-only part of a draft that the families need, to be proved in parallel.
struct Prover<'a> {
    snapshot: &'a Snapshot,
    claims: &'a Claims,
    /// The paths in the tree whose layer files change.
    changed: BTreeSet<TreePath>,
    /// Where to store the generated text, if the caller wants records of the files.
    pack: Option<&'a Pack>,
    on_miss: OnMiss,
    /// The sets of mods that `verify` applies together.
    mod_sets: Vec<LayerSet>,
}

impl Draft<'_> {
    /// Returns whether the draft changes a layer or a baseline, or makes any claim about a family.
    pub(in crate::workspace) fn needs_proof(&self) -> bool {
        self.claims.covers_all
            || !self.claims.rewritten.is_empty()
            || self.files.pending().any(|change| change.role != Role::Tree)
    }

    /// Proves the draft and generates its whole tree. The commit reuses the result unless the draft changes again.
    pub fn generate(&mut self) -> Result<Arc<ProofReport>> {
        if let Some(generated) = &self.derived.generated {
            return Ok(Arc::clone(generated));
        }
        let report = Arc::new(self.take_generated(OnMiss::Skip, &|_, _| {})?);
        Ok(Arc::clone(self.derived.generated.insert(report)))
    }

    /// Like [`Draft::generate`], but hands the result over instead of caching it. `take` is called with
    /// some of the files while they are in memory.
    pub(in crate::workspace) fn take_generated(
        &mut self,
        on_miss: OnMiss,
        take: OnFile,
    ) -> Result<ProofReport> {
        if let Some(generated) = self.derived.generated.take() {
            return Ok(Arc::unwrap_or_clone(generated));
        }
        let working = self.working()?;
        let mut report = self.prove(Some(&working.pack), on_miss)?;
        let snapshot = self.snapshot()?;
        let blobs = BlobStore {
            snapshot: &snapshot,
            pack: &working.pack,
        };
        let generation = &mut report.generation;
        generation.extend(blobs.generate_except(&report.paths, on_miss, take, self.feedback())?);
        generation
            .problems
            .extend(snapshot.path_problems(&generation.files));
        Ok(report)
    }

    /// Proves the families that change, and checks their whole files for leaks.
    ///
    /// Unless the command waives the proof, a file that leaks is first turned into a patch against the
    /// vanilla file that it resembles. So this may change the draft.
    pub(in crate::workspace) fn prove(
        &mut self,
        pack: Option<&Pack>,
        on_miss: OnMiss,
    ) -> Result<ProofReport> {
        if !self.needs_proof() {
            return Ok(ProofReport::default());
        }
        let mut report = self.prove_families(pack, on_miss)?;
        let mut leaks = report.take_leaks(&*self.snapshot()?)?;
        if !leaks.is_empty() && self.intent.enforces(Guard::Proof) {
            for leak in &leaks {
                self.store_as_patch(leak)?;
            }
            report = self.prove_families(pack, on_miss)?;
            leaks = report.take_leaks(&*self.snapshot()?)?;
        }
        let snapshot = self.snapshot()?;
        for leak in leaks {
            let error = snapshot.leak_of(leak.layer, &leak.path, &leak.source);
            report.faults.push((Some(leak.layer), error));
        }
        Ok(report)
    }

    /// [`Draft::prove`] without the check for leaks.
    pub(in crate::workspace) fn prove_families(
        &mut self,
        pack: Option<&Pack>,
        on_miss: OnMiss,
    ) -> Result<ProofReport> {
        let setup = self.setup()?;
        let snapshot = self.snapshot()?;
        let pending = |role: Role| {
            self.files
                .pending()
                .filter(move |change| change.role == role)
        };
        self.claims.covers_all |= pending(Role::Baseline).next().is_some();
        let mut prover = Prover {
            snapshot: &snapshot,
            claims: &self.claims,
            changed: pending(Role::Layer)
                .map(|change| target_of(&change.path))
                .collect(),
            pack,
            on_miss,
            mod_sets: Vec::new(),
        };
        let groups = prover.groups();
        if groups.iter().any(|group| prover.has_several_mods(group)) {
            let (stages, _) = stages(&setup, &snapshot.rules.stack, false)?;
            prover.mod_sets = stages
                .into_iter()
                .map(|stage| stage.shown)
                .filter(|set| *set != snapshot.shown)
                .collect();
        }

        let mut report = ProofReport::default();
        for family in collect_all(snapshot.each_family(&groups, |group| prover.family(group)))? {
            report.generation.extend(family.generation);
            report.faults.extend(family.faults);
            report.warnings.extend(family.warnings);
            report.whole_files.extend(family.whole_files);
            report.own_paths.extend(family.own_paths);
        }
        report.paths = groups.into_iter().flatten().collect();
        // A caller with a pack generates a tree and checks its paths. That is enough if the tree has all layers.
        let selection = &snapshot.selection;
        if pack.is_none() || selection.upto.is_some() || !selection.without.is_empty() {
            for error in snapshot.files_in_the_way(&report.own_paths) {
                report.faults.push((None, error));
            }
        }
        Ok(report)
    }

    /// Replaces a whole file that leaks with a patch against the vanilla file that it resembles.
    fn store_as_patch(&mut self, leak: &Leak) -> Result<()> {
        let Leak {
            layer,
            path,
            file,
            source,
        } = leak;
        let rules = self.snapshot()?.rules.with_frozen(|_, _| false);
        let choices = Choices {
            shown: rules.stack.through(*layer),
            layer: Some(*layer),
            ..Choices::default()
        };
        let rewrite = Rewrite {
            rules: &rules,
            choices: &choices,
            on_miss: OnMiss::Skip,
            add_markers: None,
            force: true,
            is_proven_later: false,
        };
        let edits = TreeEdits::from([(path.clone(), Some(Entry::of_tree(file.clone())))]);
        let origins = Edits {
            resembles: [(path.clone(), Some(source.clone()))].into(),
            ..Edits::default()
        };
        self.route(&edits, &origins, false, |_, sources, edits| {
            rewrite.family(sources, edits)
        })?;

        let patch = rules.layer_file(*layer, &path.patch_name());
        if !path::is_taken(&self.files.root.join(&patch)) {
            self.report(audit::concealed(path, source).in_file(patch));
        }
        Ok(())
    }
}

impl ProofReport {
    /// Returns those of `whole_files` that resemble a file of the game.
    fn take_leaks(&mut self, snapshot: &Snapshot) -> Result<Vec<Leak>> {
        let whole_files = std::mem::take(&mut self.whole_files);
        let files = whole_files
            .iter()
            .map(|(_, path, file)| (path, file.clone()));
        let sources = snapshot.find_resemblances(&files.collect())?;
        let leaks =
            whole_files
                .into_iter()
                .zip(sources)
                .filter_map(|((layer, path, file), source)| {
                    Some(Leak {
                        layer,
                        path,
                        file,
                        source: source?,
                    })
                });
        Ok(leaks.collect())
    }
}

impl Prover<'_> {
    /// Returns the families to prove: those that change, and those with a path that could collide with a
    /// changed one. For example, a new file `a/b` collides with a file `a` and with a file `a/b/c`.
    fn groups(&self) -> Vec<Group> {
        let Snapshot {
            baseline,
            layer_files,
            ..
        } = self.snapshot;
        let changed = self
            .changed
            .iter()
            .filter(|path| !baseline.contains_key(*path) || !layer_files.contains_key(*path));
        let neighbours = changed.flat_map(|path| {
            above_or_below(path, baseline).chain(above_or_below(path, layer_files))
        });
        let mut seeds: BTreeSet<&TreePath> = self
            .changed
            .iter()
            .chain(&self.claims.rewritten)
            .chain(neighbours)
            .collect();
        if self.claims.covers_all {
            seeds.extend(layer_files.keys());
        }
        self.snapshot.groups(seeds, &[])
    }

    /// Returns whether mods have two or more files in the family, without which no two mods can clash there.
    fn has_several_mods(&self, group: &Group) -> bool {
        let files = group
            .iter()
            .filter_map(|path| self.snapshot.layer_files.get(path))
            .flatten();
        files
            .filter(|file| self.snapshot.rules.stack[file.layer].is_mod)
            .nth(1)
            .is_some()
    }

    fn family(&self, group: &Group) -> Result<ProofReport> {
        let Snapshot { rules, shown, .. } = self.snapshot;
        let sources = self.snapshot.sources(group)?;
        let proof = Proof::apply(&sources, &rules.stack.all(), rules, self.on_miss);
        let family = &proof.family;
        let (generation, files) = Generation::of_family(family, shown, rules);
        let mut report = ProofReport {
            generation,
            faults: self.audit(group, &sources, family),
            ..ProofReport::default()
        };
        if let Some(pack) = self.pack {
            let blobs = BlobStore {
                snapshot: self.snapshot,
                pack,
            };
            blobs.record_family(&sources, &files, &mut report.generation)?;
        }

        for path in group {
            let Some(promised) = self.claims.promised.get(path) else {
                continue;
            };
            // Digests that are already known spare reading the promised file again.
            let generated = files.get(path);
            let recorded = report.generation.files.get(path).map(Record::identity);
            let identity = recorded.or_else(|| Some(generated?.file.identity()));
            if promised.as_ref().map(Entry::identity) != identity {
                let wanted = promised.as_ref().map(Entry::read).transpose()?;
                let difference = proof.compare_file(shown, path, generated, wanted.as_ref())?;
                report
                    .warnings
                    .extend(difference.and_then(|difference| difference.warning));
            }
        }

        let own = rules.stack.own_layers();
        report.own_paths = family
            .weaves
            .iter()
            .filter_map(|weave| Some((weave.path_in(&own)?.clone(), ())))
            .collect();
        for (layer, weave) in audit::whole_files(family, rules) {
            if (self.claims.covers_all || self.changed.contains(&weave.path))
                && let Ok(file) = weave.file_in(&rules.stack.through(layer))
            {
                report.whole_files.push((layer, weave.path.clone(), file));
            }
        }
        Ok(report)
    }

    /// Makes the checks of `verify` that generating the shown layers does not cover.
    fn audit(
        &self,
        group: &Group,
        sources: &Sources,
        family: &Family,
    ) -> Vec<(Option<LayerId>, Diagnostic)> {
        let Snapshot { rules, shown, .. } = self.snapshot;
        let mut faults = audit::hidden_faults(family, shown, rules);
        faults.extend(audit::shadows(sources, family, rules));
        let was_put_verbatim =
            |path: &TreePath| self.changed.contains(path) && !self.claims.rewritten.contains(path);
        if group.iter().any(was_put_verbatim) {
            faults.extend(audit::rewrites(sources, family, rules));
        }
        let top_disabled_mod = family
            .layers()
            .into_iter()
            .rfind(|&layer| rules.stack[layer].is_mod && !shown.contains(layer));
        if top_disabled_mod.is_some() {
            for set in &self.mod_sets {
                let clashes = family.clashes(set, rules).into_iter();
                faults.extend(clashes.map(|clash| (top_disabled_mod, clash)));
            }
        }
        faults
    }
}

/// Returns the keys of `files` that are a parent folder of `path`, or lie below `path`.
fn above_or_below<'m, T>(
    path: &TreePath,
    files: &'m BTreeMap<TreePath, T>,
) -> impl Iterator<Item = &'m TreePath> + use<'m, T> {
    let above: Vec<_> = path
        .folders()
        .filter_map(|folder| Some(files.get_key_value(folder)?.0))
        .collect();
    // `0` is the character after `/`, so this range holds exactly the keys that start with `path/`.
    let (first, end) = (format!("{path}/"), format!("{path}0"));
    let below = files.range::<str, _>((Bound::Included(&*first), Bound::Excluded(&*end)));
    above.into_iter().chain(below.map(|(path, _)| path))
}
