//! Writes a commit for the baseline and one for each layer. Only the families that changed are woven for it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::core::diagnostic::Result;
use crate::core::exchange::description;
use crate::core::family::{Family, Group, OnMiss};
use crate::core::file::{Digest, File, Identity};
use crate::core::layer_info::LayerInfo;
use crate::core::path::TreePath;
use crate::core::stack::LayerSet;
use crate::snapshot::setup::Setup;
use crate::snapshot::{LayerFile, Snapshot, fingerprint};
use crate::sys::checksummed::Checksummed;
use crate::sys::git::objects::{CommitText, GitFolder, ObjectId, Objects};
use crate::sys::git::tree_repository::TreeRepository;
use crate::sys::pack::Pack;
use crate::sys::read;
use crate::sys::state::State;
use crate::workspace::generate::BlobStore;

/// What the last update worked out.
#[derive(Default, Serialize, Deserialize)]
pub struct Memo {
    /// With the digest of all that it depends on.
    pub tip: Option<(Digest, ObjectId)>,
    /// The baseline's files, by content.
    blobs: HashMap<Digest, ObjectId>,
    /// By the digest of each family's inputs.
    families: HashMap<Digest, Vec<Step>>,
}

impl Checksummed for Memo {
    const HEADER: &str = "patcher tree repository 1\n";
}

/// What one layer makes of one path.
#[derive(Clone, Serialize, Deserialize)]
struct Step {
    layer: String,
    path: TreePath,
    file: Option<(Identity, ObjectId)>,
}

fn blob(objects: &Objects, file: &File) -> Result<ObjectId> {
    objects.blob(read::loaded(file)?.content.bytes().unwrap_or_default())
}

/// Gives the last commit, whose files are those of `state`.
pub fn write_commits(
    repository: &TreeRepository,
    setup: &Setup,
    snapshot: &Snapshot,
    state: &State,
    old: &Memo,
) -> Result<(ObjectId, Memo)> {
    let (objects, stack) = (repository.objects()?, &snapshot.rules.stack);
    let blobs = snapshot.baseline.par_iter().map(|(_, entry)| {
        let known = old
            .blobs
            .get(&entry.facts.digest)
            .copied()
            .filter(|&id| objects.has(id));
        Ok((
            entry.facts.digest,
            known.map_or_else(|| blob(&objects, &entry.read()?), Ok)?,
        ))
    });
    let common = Digest::of(&fingerprint::start(
        &snapshot.settings,
        stack,
        &snapshot.shown,
        None,
    ));
    let families = snapshot.each_family(&snapshot.patched_groups(), |group| {
        let key = inputs_of(group, snapshot, common);
        let is_whole = |steps: &&Vec<Step>| {
            steps
                .iter()
                .flat_map(|step| step.file)
                .all(|(_, id)| objects.has(id))
        };
        let known = old.families.get(&key).filter(is_whole).cloned();
        Ok((
            key,
            known.map_or_else(|| steps_of(group, snapshot, &objects), Ok)?,
        ))
    });
    let memo = Memo {
        tip: None,
        blobs: blobs.collect::<Result<_>>()?,
        families: families.into_iter().collect::<Result<_>>()?,
    };

    let (mut top, mut files) = (GitFolder::default(), HashMap::default());
    for (path, entry) in snapshot.baseline.iter() {
        top.put(
            path.as_str(),
            Some((entry.mode, memo.blobs[&entry.facts.digest])),
        );
        files.insert(path, entry.identity());
    }
    let mut tip = objects.commit(&mut top, None, &text("Baseline", &LayerInfo::default()))?;
    let mut steps: BTreeMap<&str, Vec<&Step>> = BTreeMap::new();
    memo.families
        .values()
        .flatten()
        .for_each(|step| steps.entry(&step.layer).or_default().push(step));
    for layer in stack
        .ids()
        .filter(|&layer| snapshot.shown.contains(layer))
        .map(|layer| &stack[layer])
    {
        for Step { path, file, .. } in steps.remove(layer.name.as_str()).unwrap_or_default() {
            top.put(
                path.as_str(),
                file.map(|(identity, id)| (identity.mode, id)),
            );
            match file {
                Some((identity, _)) => files.insert(path, *identity),
                None => files.remove(path),
            };
        }
        tip = objects.commit(
            &mut top,
            Some(tip),
            &text(&layer.name, &setup.files.layer_info(&layer.folder)?),
        )?;
    }

    // The tree may be behind the layers, or hold conflict markers.
    let differing: Vec<_> = state
        .files
        .iter()
        .filter(|(path, record)| files.remove(path) != Some(record.identity()))
        .collect();
    if !differing.is_empty() || !files.is_empty() {
        let pack = Pack::open(setup.files.store, Some(state))?;
        files.keys().for_each(|path| top.put(path.as_str(), None));
        for (path, record) in differing {
            let stored = BlobStore {
                snapshot,
                pack: &pack,
            }
            .stored(record, path);
            let file = stored.or_else(|failure| {
                read::file_with(&setup.tree_folder().join(path.as_str()), record.identity())
                    .ok_or(failure)
            })?;
            top.put(path.as_str(), Some((record.mode, blob(&objects, &file)?)));
        }
        tip = objects.commit(
            &mut top,
            Some(tip),
            &text(
                "The tree as generated, where the layers now differ",
                &LayerInfo::default(),
            ),
        )?;
    }
    objects.finish().map(|()| (tip, memo))
}

/// Nothing in it depends on who runs the command, or when.
fn text(name: &str, info: &LayerInfo) -> CommitText {
    let subject = description::subject(info, name);
    let trailer = (subject != name).then(|| format!("Layer: {name}"));
    let paragraphs: Vec<_> = [
        Some(subject.as_str()),
        info.notes.as_deref().map(str::trim_end),
        trailer.as_deref(),
    ]
    .into_iter()
    .flatten()
    .collect();
    CommitText {
        message: paragraphs.join("\n\n") + "\n",
        author: description::name_and_address(info),
        time: info
            .date
            .as_deref()
            .and_then(description::parse_date)
            .as_ref()
            .map(description::git_time)
            .unwrap_or_default(),
    }
}

fn inputs_of(group: &Group, snapshot: &Snapshot, common: Digest) -> Digest {
    let mut inputs = common.as_bytes().to_vec();
    for path in group {
        let of_layers = snapshot.layer_files.get(path).into_iter().flatten();
        let of_layers = of_layers.map(|LayerFile { layer, name, entry }| {
            (snapshot.rules.stack[*layer].name.as_str(), name, entry)
        });
        for (layer, name, entry) in snapshot
            .baseline
            .get(path)
            .map(|entry| ("", path, entry))
            .into_iter()
            .chain(of_layers)
        {
            inputs.extend(
                [
                    layer.as_bytes(),
                    b"\0",
                    name.as_str().as_bytes(),
                    &[0, entry.mode as u8],
                    entry.facts.digest.as_bytes(),
                ]
                .concat(),
            );
        }
    }
    Digest::of(&inputs)
}

fn steps_of(group: &Group, snapshot: &Snapshot, objects: &Objects) -> Result<Vec<Step>> {
    let (rules, sources) = (&snapshot.rules, snapshot.sources(group)?);
    let family = Family::weave(&sources, &snapshot.shown, rules, OnMiss::Skip);
    let (mut view, mut before, mut steps) = (LayerSet::default(), sources.baseline, Vec::new());
    for layer in family
        .layers()
        .into_iter()
        .filter(|&layer| snapshot.shown.contains(layer))
    {
        view.insert(layer);
        let after = family.plain_files(&view, rules)?;
        for path in group
            .iter()
            .filter(|path| before.get(*path) != after.get(*path))
        {
            let file = after
                .get(path)
                .map(|file| blob(objects, file).map(|id| (file.identity(), id)))
                .transpose()?;
            steps.push(Step {
                layer: rules.stack[layer].name.clone(),
                path: path.clone(),
                file,
            });
        }
        before = after;
    }
    Ok(steps)
}
