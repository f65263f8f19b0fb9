//! Writes the commits of the tree's repository: one for the baseline, and one for each layer.
//!
//! Blob ids are cached in a [`Memo`], so only the families that changed since the last update are woven.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::core::diagnostic::Result;
use crate::core::exchange::description;
use crate::core::family::{Family, Group, OnMiss};
use crate::core::file::{Digest, Identity};
use crate::core::layer_info::LayerInfo;
use crate::core::path::TreePath;
use crate::core::stack::LayerSet;
use crate::snapshot::setup::Setup;
use crate::snapshot::{LayerFile, Snapshot, fingerprint};
use crate::sys::checksummed::Checksummed;
use crate::sys::git::objects::{CommitText, CommitWriter, ObjectId};
use crate::sys::git::tree_repository::TreeRepository;
use crate::sys::pack::Pack;
use crate::sys::process::git;
use crate::sys::read;
use crate::sys::state::State;
use crate::workspace::generate::BlobStore;

/// A cache of what the last update computed, stored in the tree's `.git`.
#[derive(Default, Serialize, Deserialize)]
pub struct Memo {
    /// The digest of everything that the commits depend on, and the last of those commits.
    pub tip: Option<(Digest, ObjectId)>,
    /// The blob of each baseline file, by the digest of its content.
    blobs: HashMap<Digest, ObjectId>,
    /// The changes that the layers make to each family, by [`family_key`].
    families: HashMap<Digest, Vec<LayerChange>>,
}

impl Checksummed for Memo {
    const HEADER: &str = "patcher tree repository 1\n";
}

/// One layer's change to one path.
#[derive(Clone, Serialize, Deserialize)]
struct LayerChange {
    layer: String,
    path: TreePath,
    /// The file after the change, and its blob. `None` if the layer deletes it.
    file: Option<(Identity, ObjectId)>,
}

/// The files of the latest commit.
type Committed<'a> = HashMap<&'a TreePath, Identity>;

/// Writes a commit for the baseline, one for each shown layer, and one more if the files of `state`
/// differ from the result. Returns the last commit, and the [`Memo`] that replaces `old`.
///
/// A layer that names no author is committed as git's user. The ids do not depend on the time, so one
/// user gets the same ones in every clone.
pub fn write_commits(
    repository: &TreeRepository,
    setup: &Setup,
    snapshot: &Snapshot,
    state: &State,
    old: &Memo,
) -> Result<(ObjectId, Memo)> {
    let mut writer = repository.commit_writer()?;
    let memo = write_blobs(&writer, snapshot, old)?;

    let mut committed = Committed::default();
    for (path, entry) in snapshot.baseline.iter() {
        writer.set(path, Some((entry.mode, memo.blobs[&entry.facts.digest])));
        committed.insert(path, entry.identity());
    }
    let mut tip = writer.commit(&CommitText::of_baseline())?;

    let mut changes: BTreeMap<&str, Vec<&LayerChange>> = BTreeMap::new();
    for change in memo.families.values().flatten() {
        changes.entry(&change.layer).or_default().push(change);
    }
    let (stack, user) = (
        &snapshot.rules.stack,
        LazyCell::new(|| git::user(setup.root())),
    );
    for layer in stack.ids().filter(|&layer| snapshot.shown.contains(layer)) {
        let layer = &stack[layer];
        for LayerChange { path, file, .. } in
            changes.remove(layer.name.as_str()).unwrap_or_default()
        {
            writer.set(path, file.map(|(identity, blob)| (identity.mode, blob)));
            match file {
                Some((identity, _)) => committed.insert(path, *identity),
                None => committed.remove(path),
            };
        }
        let mut info = setup.files.layer_info(&layer.folder)?;
        info.author = info.author.or_else(|| user.clone());
        let mut text = CommitText::of_layer(&layer.name, &info);
        if description::subject(&info, &layer.name) != layer.name {
            text.message += &format!("\nLayer: {}\n", layer.name);
        }
        tip = writer.commit(&text)?;
    }

    let tip = commit_difference(&mut writer, committed, setup, snapshot, state)?.unwrap_or(tip);
    writer.finish()?;
    Ok((tip, memo))
}

/// Stores every version of every file as a blob, and returns the blobs' ids. An id from `old` is reused
/// if its object still exists: `git gc` may have removed it.
fn write_blobs(writer: &CommitWriter, snapshot: &Snapshot, old: &Memo) -> Result<Memo> {
    let stack = &snapshot.rules.stack;
    let settings = Digest::of(&fingerprint::start(
        &snapshot.settings,
        stack,
        &snapshot.shown,
        None,
    ));
    let families = snapshot.each_family(&snapshot.patched_groups(), |group| {
        let key = family_key(group, snapshot, settings);
        let has_blobs = |changes: &[LayerChange]| {
            let mut files = changes.iter().filter_map(|change| change.file);
            files.all(|(_, blob)| writer.has(blob))
        };
        match old.families.get(&key) {
            Some(changes) if has_blobs(changes) => Ok((key, changes.clone())),
            _ => Ok((key, layer_changes(group, snapshot, writer)?)),
        }
    });
    let blobs = snapshot.baseline.par_iter().map(|(_, entry)| {
        let digest = entry.facts.digest;
        match old.blobs.get(&digest) {
            Some(&blob) if writer.has(blob) => Ok((digest, blob)),
            _ => Ok((digest, writer.blob(&entry.read()?)?)),
        }
    });
    Ok(Memo {
        tip: None,
        blobs: blobs.collect::<Result<_>>()?,
        families: families.into_iter().collect::<Result<_>>()?,
    })
}

/// Adds one more commit if the tree was generated with other files than the layers now make, so that
/// `git diff` shows only the user's edits. That happens when the tree is behind the layers after a
/// pull, or holds the conflict markers of a stopped rebase.
fn commit_difference(
    writer: &mut CommitWriter,
    mut committed: Committed,
    setup: &Setup,
    snapshot: &Snapshot,
    state: &State,
) -> Result<Option<ObjectId>> {
    let mut differing = Vec::new();
    for (path, record) in state.files.iter() {
        if committed.remove(path) != Some(record.identity()) {
            differing.push((path, record));
        }
    }
    if differing.is_empty() && committed.is_empty() {
        return Ok(None);
    }
    // What is left in `committed` is not in the tree.
    for path in committed.keys() {
        writer.set(path, None);
    }
    let pack = Pack::open(setup.files.store, Some(state))?;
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
        writer.set(path, Some((record.mode, writer.blob(&file)?)));
    }
    let subject = "The tree as generated, where the layers now differ";
    let text = CommitText::of_layer(subject, &LayerInfo::default());
    writer.commit(&text).map(Some)
}

/// Returns a digest of all that a family's files depend on: the `settings`, and the family's files in
/// the baseline and in the layers.
fn family_key(group: &Group, snapshot: &Snapshot, settings: Digest) -> Digest {
    let mut inputs = settings.as_bytes().to_vec();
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

/// Weaves a family, and returns what each layer changes in it. Each version is stored as a blob.
fn layer_changes(
    group: &Group,
    snapshot: &Snapshot,
    writer: &CommitWriter,
) -> Result<Vec<LayerChange>> {
    let rules = &snapshot.rules;
    let sources = snapshot.sources(group)?;
    let family = Family::weave(&sources, &snapshot.shown, rules, OnMiss::Skip);
    let mut view = LayerSet::default();
    let mut before = sources.baseline;
    let mut changes = Vec::new();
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
                .map(|file| writer.blob(file).map(|id| (file.identity(), id)))
                .transpose()?;
            changes.push(LayerChange {
                layer: rules.stack[layer].name.clone(),
                path: path.clone(),
                file,
            });
        }
        before = after;
    }
    Ok(changes)
}
