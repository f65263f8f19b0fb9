//! Reads the layers' files from git's history.

use std::path::Path;

use crate::core::diagnostic::Result;
use crate::core::document::Document;
use crate::core::family::{Entries, Group};
use crate::core::file::FileMap;
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::core::stack::{LayerId, Stack};
use crate::snapshot::Snapshot;
use crate::snapshot::settings::Settings;
use crate::sys::git::repository::{Commit, Repository};

/// How far back the history is searched.
pub const MOST_COMMITS: usize = 500;

/// The distinct versions of a family's entries in the commit that git is merging, if any, and then
/// in the latest commits. Empty outside a repository.
pub fn committed(root: &Path, snapshot: &Snapshot, group: &Group) -> Result<Vec<Entries>> {
    let Ok(repository) = Repository::of(root) else {
        return Ok(Vec::new());
    };
    let stack = &snapshot.rules.stack;
    let incoming = ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "ORIG_HEAD"]
        .into_iter()
        .filter_map(|name| repository.commit(name).ok());
    let mut states = Vec::new();
    for commit in incoming.chain(repository.log().take(MOST_COMMITS)) {
        let entries = entries_in(&repository, commit, stack, group);
        if !states.contains(&entries) {
            states.push(entries);
        }
    }
    Ok(states)
}

/// Returns the files that the layers of `stack` have for `group` in `commit`.
pub fn entries_in(
    repository: &Repository,
    commit: Commit,
    stack: &Stack,
    group: &Group,
) -> Entries {
    let mut entries = Entries::new();
    for (layer, folder) in layer_folders(repository, commit, stack) {
        if let Some(layer) = layer {
            let files = files_in(repository, commit, &folder, group).into_iter();
            entries.extend(files.map(|(name, file)| ((layer, name), file)));
        }
    }
    entries
}

/// Returns the folder of a layer that `stack` no longer has, whose files for `group` differ in the two commits.
pub fn changed_layer_that_is_gone(
    repository: &Repository,
    [start, tip]: [Commit; 2],
    stack: &Stack,
    group: &Group,
) -> Option<String> {
    let folders = layer_folders(repository, tip, stack).into_iter();
    let mut gone = folders.filter_map(|(layer, folder)| layer.is_none().then_some(folder));
    gone.find(|folder| {
        files_in(repository, start, folder, group) != files_in(repository, tip, folder, group)
    })
}

/// Returns the folder that each layer of `stack` has in `commit`, and without a layer, the folders of that
/// commit's other layers.
fn layer_folders(
    repository: &Repository,
    commit: Commit,
    stack: &Stack,
) -> Vec<(Option<LayerId>, String)> {
    let top = repository
        .folder(commit, &repository.subfolder)
        .ok()
        .flatten();
    let settings = top.and_then(|top| repository.file(top, SETTINGS_FILE));
    let document =
        settings.and_then(|file| Document::decode(SETTINGS_FILE, file.content.bytes()?).ok());
    let then = document
        .and_then(|document| document.parse::<Settings>().ok())
        .map(|settings| settings.layers)
        .unwrap_or_default();

    let mut folders = Vec::new();
    for (position, layer) in stack.ids().enumerate() {
        // A layer that has been renamed since is known by its position.
        let is_gone = |old: &&Folder| stack.ids().all(|other| stack[other].folder != old.as_str());
        let is_new =
            !stack[layer].is_mod && then.iter().all(|old| old.as_str() != stack[layer].folder);
        let former = then.get(position).filter(|old| is_new && is_gone(old));
        folders.push((
            Some(layer),
            former
                .map_or(stack[layer].folder.as_str(), Folder::as_str)
                .to_owned(),
        ));
    }
    for old in then.iter().map(Folder::as_str) {
        if folders.iter().all(|(_, folder)| folder != old) {
            folders.push((None, old.to_owned()));
        }
    }
    folders
}

fn files_in(repository: &Repository, commit: Commit, folder: &str, group: &Group) -> FileMap {
    let Ok(Some(folder)) = repository.folder(commit, &repository.subfolder.join(folder)) else {
        return FileMap::new();
    };
    let names = group
        .iter()
        .flat_map(|path| [path.clone(), path.patch_name()]);
    names
        .filter_map(|name| Some((name.clone(), repository.file(folder, name.as_str())?)))
        .collect()
}
