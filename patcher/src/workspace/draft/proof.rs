//! Applies what a draft changes as a fresh checkout would, and finds what `verify --no-build` would reject in it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use super::{Claims, Draft};
use crate::core::audit;
use crate::core::diagnostic::{Diagnostic, Result, collect_all};
use crate::core::family::{Family, Generated, Group, OnMiss, target_of};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rewrite::{Rewrite, not_reproduced, style_lost};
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
use crate::workspace::generate::{BlobStore, Generation, Take};

/// The outcome for the families that were looked at.
#[derive(Clone, Default)]
pub struct Proof {
    /// With the diagnostics of the layers that are shown. It has records only if the proof was given a pack.
    pub generation: Generation,
    /// The paths of the families that were proven.
    pub paths: BTreeSet<TreePath>,
    /// What else `verify` rejects, each with the layer at fault if it is one layer's.
    pub faults: Vec<(Option<LayerId>, Diagnostic)>,
    pub warnings: Vec<Diagnostic>,
    /// The files that layers hold whole, if they are new there or the baseline is.
    whole_files: Vec<(LayerId, TreePath, File)>,
    /// What these families add to a tree of all the fork's own layers.
    own_paths: BTreeMap<TreePath, ()>,
}

struct Prover<'a> {
    snapshot: &'a Snapshot,
    claims: &'a Claims,
    /// The files of layers that change, by their targets.
    changed: BTreeSet<TreePath>,
    pack: Option<&'a Pack>,
    on_miss: OnMiss,
    /// The sets of mods that `verify` applies together.
    mod_sets: Vec<LayerSet>,
}

impl Draft<'_> {
    /// Whether anything changes that the proof looks at.
    pub fn needs_proof(&self) -> bool {
        self.claims.covers_all
            || !self.claims.rewritten.is_empty()
            || self.files.pending().any(|change| change.role != Role::Tree)
    }

    /// The whole tree that the draft makes, with the proof of what it changes.
    pub fn generate(&mut self) -> Result<Arc<Proof>> {
        self.generate_with(OnMiss::Skip, &|_, _| {})
    }

    pub(in crate::workspace) fn generate_with(
        &mut self,
        on_miss: OnMiss,
        take: Take,
    ) -> Result<Arc<Proof>> {
        if let Some(generated) = &self.generated {
            return Ok(Arc::clone(generated));
        }
        let working = self.working()?;
        self.claims.on_miss = Some(on_miss);
        let mut proof = self.prove(Some(&working.pack))?;
        let snapshot = self.snapshot()?;
        let blobs = BlobStore {
            snapshot: &snapshot,
            pack: &working.pack,
        };
        proof.generation.extend(blobs.generate_except(
            &proof.paths,
            on_miss,
            take,
            self.feedback(),
        )?);
        proof
            .generation
            .problems
            .extend(snapshot.path_problems(&proof.generation.files));
        Ok(Arc::clone(self.generated.insert(Arc::new(proof))))
    }

    /// Takes over the result of [`Draft::generate`].
    pub(in crate::workspace) fn take_generated(&mut self, generated: Arc<Proof>) -> Proof {
        self.generated = None;
        Arc::unwrap_or_clone(generated)
    }

    /// Proves the families that change. A whole file that is too much like a vanilla one is first stored against that.
    pub(in crate::workspace) fn prove(&mut self, pack: Option<&Pack>) -> Result<Proof> {
        let (mut proof, mut leaks) = self.attempt(pack)?;
        if !leaks.is_empty() && self.intent.keeps(Guard::Proof) {
            leaks.iter().try_for_each(|leak| self.conceal(leak))?;
            (proof, leaks) = self.attempt(pack)?;
        }
        let snapshot = self.snapshot()?;
        for Leak {
            layer,
            path,
            source,
            ..
        } in leaks
        {
            proof
                .faults
                .push((Some(layer), snapshot.leak_of(layer, &path, &source)));
        }
        Ok(proof)
    }

    fn attempt(&mut self, pack: Option<&Pack>) -> Result<(Proof, Vec<Leak>)> {
        if !self.needs_proof() {
            return Ok(Default::default());
        }
        let (setup, snapshot) = (self.setup()?, self.snapshot()?);
        self.claims.covers_all |= self
            .files
            .pending()
            .any(|change| change.role == Role::Baseline);
        let in_layers = self
            .files
            .pending()
            .filter(|change| change.role == Role::Layer);
        let changed = in_layers.map(|change| target_of(&change.path)).collect();
        let mut prover = Prover {
            snapshot: &snapshot,
            claims: &self.claims,
            changed,
            pack,
            on_miss: self.claims.on_miss.unwrap_or(OnMiss::Skip),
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

        let mut proof = Proof::default();
        for family in collect_all(snapshot.each_family(&groups, |group| prover.family(group)))? {
            proof.generation.extend(family.generation);
            proof.faults.extend(family.faults);
            proof.warnings.extend(family.warnings);
            proof.whole_files.extend(family.whole_files);
            proof.own_paths.extend(family.own_paths);
        }
        proof.paths = groups.into_iter().flatten().collect();
        // With a pack, a tree is generated, and its paths are checked there.
        if pack.is_none()
            || snapshot.selection.upto.is_some()
            || !snapshot.selection.without.is_empty()
        {
            proof.faults.extend(
                snapshot
                    .files_in_the_way(&proof.own_paths)
                    .into_iter()
                    .map(|error| (None, error)),
            );
        }
        let whole_files = std::mem::take(&mut proof.whole_files);
        let sources = snapshot.find_resemblances(
            &whole_files
                .iter()
                .map(|(_, path, file)| (path, file.clone()))
                .collect(),
        )?;
        let leaks = whole_files.into_iter().zip(sources);
        Ok((
            proof,
            leaks
                .filter_map(|((layer, path, file), source)| {
                    Some(Leak {
                        layer,
                        path,
                        file,
                        source: source?,
                    })
                })
                .collect(),
        ))
    }

    fn conceal(
        &mut self,
        Leak {
            layer,
            path,
            file,
            source,
        }: &Leak,
    ) -> Result<()> {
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

/// A file that `layer` holds whole, although half of it is the baseline's `source`.
struct Leak {
    layer: LayerId,
    path: TreePath,
    file: File,
    source: TreePath,
}

impl Prover<'_> {
    /// The families that change, and those whose files could stand in their way.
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
        let all = layer_files.keys().filter(|_| self.claims.covers_all);
        let seeds: BTreeSet<&TreePath> = self
            .changed
            .iter()
            .chain(&self.claims.rewritten)
            .chain(neighbours)
            .chain(all)
            .collect();
        self.snapshot.groups(seeds, &[])
    }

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

    fn family(&self, group: &Group) -> Result<Proof> {
        let Snapshot { rules, shown, .. } = self.snapshot;
        let sources = self.snapshot.sources(group)?;
        let family = Family::weave(&sources, &rules.stack.all(), rules, self.on_miss);
        let (generation, files) = Generation::of_family(&family, shown, rules);
        let mut proof = Proof {
            generation,
            faults: audit::hidden_faults(&family, shown, rules),
            ..Proof::default()
        };
        proof
            .faults
            .extend(audit::shadows(&sources, &family, rules));
        if group
            .iter()
            .any(|path| self.changed.contains(path) && !self.claims.rewritten.contains(path))
        {
            proof
                .faults
                .extend(audit::rewrites(&sources, &family, rules));
        }
        let top_mod = family
            .layers()
            .into_iter()
            .rfind(|&layer| rules.stack[layer].is_mod && !shown.contains(layer));
        for clash in self
            .mod_sets
            .iter()
            .filter(|_| top_mod.is_some())
            .flat_map(|set| family.clashes(set, rules))
        {
            proof.faults.push((top_mod, clash));
        }

        if let Some(pack) = self.pack {
            BlobStore {
                snapshot: self.snapshot,
                pack,
            }
            .record_family(&sources, &files, &mut proof.generation)?;
        }
        for (path, promised) in group
            .iter()
            .filter_map(|path| self.claims.promised.get_key_value(path))
        {
            self.check_promise(
                &family,
                path,
                promised.as_ref(),
                files.get(path),
                &mut proof,
            )?;
        }
        let own = rules.stack.own_layers();
        proof.own_paths = family
            .weaves
            .iter()
            .filter_map(|weave| Some((weave.path_in(&own)?.clone(), ())))
            .collect();
        proof.whole_files = audit::whole_files(&family, rules)
            .filter(|(_, weave)| self.claims.covers_all || self.changed.contains(&weave.path))
            .filter_map(|(layer, weave)| {
                Some((
                    layer,
                    weave.path.clone(),
                    weave.file_in(&rules.stack.through(layer)).ok()?,
                ))
            })
            .collect();
        Ok(proof)
    }

    fn check_promise(
        &self,
        family: &Family,
        path: &TreePath,
        promised: Option<&Entry>,
        made: Option<&Generated>,
        proof: &mut Proof,
    ) -> Result<()> {
        let Snapshot { rules, shown, .. } = self.snapshot;
        let recorded = proof.generation.files.get(path).map(Record::identity);
        if promised.map(Entry::identity)
            == recorded.or_else(|| made.map(|made| made.file.identity()))
        {
            return Ok(());
        }
        match promised.map(Entry::read).transpose()?.zip(made) {
            Some((wanted, made)) if made.file.reads_like(&wanted, rules.text.rule(path)) => {
                proof
                    .warnings
                    .extend(style_lost(family, made, &wanted, path, shown, rules));
                Ok(())
            }
            _ => Err(not_reproduced(family, path, rules).into()),
        }
    }
}

/// The keys that are a folder of `path`, or have it for a folder.
fn above_or_below<'m, T>(
    path: &TreePath,
    files: &'m BTreeMap<TreePath, T>,
) -> impl Iterator<Item = &'m TreePath> + use<'m, T> {
    let above: Vec<_> = path
        .folders()
        .filter_map(|folder| Some(files.get_key_value(folder)?.0))
        .collect();
    // `0` follows `/`.
    let (first, end) = (format!("{path}/"), format!("{path}0"));
    let below = files.range::<str, _>((Bound::Included(&*first), Bound::Excluded(&*end)));
    above.into_iter().chain(below.map(|(path, _)| path))
}
