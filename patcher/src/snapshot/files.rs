//! A fork's folder as a command sees it: what is on disk, with what the command is about to write laid over it.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::parent::Confinement;
use crate::core::diagnostic::Result;
use crate::core::document::Document;
use crate::core::file::Identity;
use crate::core::layer_info::LayerInfo;
use crate::core::names::{LAYER_FILE, PARKED_FOLDER};
use crate::core::path::TreePath;
use crate::sources::Access;
use crate::sources::command::Consent;
use crate::sources::spec::Source;
use crate::sys::feedback::Feedback;
use crate::sys::scan::{Entry, Listing, Role, Scan};
use crate::sys::walk::Walk;
use crate::sys::{Store, path, read};

#[derive(Clone)]
pub struct Files<'a> {
    pub root: PathBuf,
    /// Holds the caches. A revision or a parent fork uses the store of the checkout.
    pub store: &'a Store,
    pub feedback: &'a Feedback,
    pub access: Access,
    pub consent: Consent,
    /// Limits what a parent fork that was fetched from a repository may read.
    pub confinement: Option<Confinement>,
    /// The commits that git sources are about to be locked at.
    pub pins: Vec<(Source, String)>,
    /// If this is a parent fork, the chain of forks that led to it: the folder of each, and how it
    /// names its parent.
    pub descendants: Vec<(PathBuf, String)>,
    /// The unwritten changes, by the full path of each file.
    pending: Arc<BTreeMap<PathBuf, Pending>>,
}

/// A change to one file that is not written yet.
#[derive(Clone)]
pub struct Pending {
    /// Relative to the fork's folder.
    pub folder: String,
    pub path: TreePath,
    /// The kind of folder. [`Role::Tree`] also stands for any folder that is neither a layer nor a
    /// baseline.
    pub role: Role,
    pub old: Option<Identity>,
    /// `None` removes the file.
    pub new: Option<Entry>,
}

impl<'a> Files<'a> {
    pub fn new(store: &'a Store, feedback: &'a Feedback) -> Self {
        Self {
            root: store.root.clone(),
            store,
            feedback,
            access: Access::AsUser,
            consent: Consent::None,
            confinement: None,
            pins: Vec::new(),
            descendants: Vec::new(),
            pending: Arc::default(),
        }
    }

    /// Adds a change. It replaces an earlier change to the same file, and both are dropped if they
    /// cancel out.
    pub fn put(&mut self, mut change: Pending) {
        let (location, pending) = (
            self.root.join(&change.folder).join(change.path.as_str()),
            Arc::make_mut(&mut self.pending),
        );
        let slot = pending.entry(location);
        if let Slot::Occupied(earlier) = &slot {
            change.old = earlier.get().old;
        }
        if change.old != change.new.as_ref().map(Entry::identity) {
            slot.insert_entry(change);
        } else if let Slot::Occupied(earlier) = slot {
            earlier.remove();
        }
    }

    pub fn pending(&self) -> impl Iterator<Item = &Pending> {
        self.pending.values()
    }

    /// Returns the pending changes below `folder`, with paths relative to it.
    fn pending_in<'s>(
        &'s self,
        folder: &'s Path,
    ) -> impl Iterator<Item = (TreePath, Option<&'s Entry>)> {
        let inside =
            self.pending
                .range(folder.to_owned()..)
                .map_while(move |(location, change)| {
                    Some((location.strip_prefix(folder).ok()?, change))
                });
        inside.filter_map(|(below, change)| Some((path::tree_path(below)?, change.new.as_ref())))
    }

    /// Reads a small file by its path relative to the fork's folder. Returns `None` if it does not
    /// exist.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let location = self.root.join(name);
        let Some(change) = self.pending.get(&location) else {
            return read::optional(&location);
        };
        let file = change
            .new
            .as_ref()
            .map(|entry| read::loaded(&entry.read()?))
            .transpose()?;
        Ok(file.and_then(|file| Some(file.content.bytes()?.to_vec())))
    }

    pub fn read_document(&self, name: &str) -> Result<Option<Document>> {
        self.read(name)?
            .map(|bytes| Document::decode(name, &bytes))
            .transpose()
    }

    pub fn layer_info(&self, folder: &str) -> Result<LayerInfo> {
        let document = self.read_document(&format!("{folder}/{LAYER_FILE}"))?;
        document
            .as_ref()
            .map_or_else(|| Ok(LayerInfo::default()), LayerInfo::read)
    }

    /// Returns the names of the folders in `folder`, except hidden ones.
    pub fn folders_in(&self, folder: &str) -> Result<BTreeSet<String>> {
        let top = self.root.join(folder);
        let on_disk = path::names_in(&top)?
            .into_iter()
            .filter(|name| path::is_folder(&top.join(name)));
        let coming = self
            .pending_in(&top)
            .filter_map(|(path, _)| Some(path.folders().next()?.to_owned()));
        Ok(on_disk
            .chain(coming)
            .filter(|name| !name.starts_with('.'))
            .collect())
    }

    /// Lists every file in one of the fork's folders, even those that the settings ignore.
    pub fn list_all(&self, folder: &str, role: Role) -> Result<Listing> {
        self.list(Scan::of_all(&self.root.join(folder), folder, role).walk(self.store)?)
    }

    /// Reads the files of `walk`, and lays the pending changes over them.
    pub fn list(&self, walk: Walk) -> Result<Listing> {
        let (folder, mount) = (walk.folder.clone(), walk.mount.clone());
        let mut listing = walk.read(self.store)?;
        for (path, new) in self.pending_in(&folder) {
            let path = path.mounted_at(mount.as_ref());
            match new {
                Some(entry) => listing.insert(path, entry.clone()),
                None => listing.remove(&path),
            };
        }
        Ok(listing)
    }

    /// Returns the files that a rebase parked, relative to the fork's folder.
    pub fn parked(&self) -> Result<Vec<String>> {
        Ok(self
            .list_all(PARKED_FOLDER, Role::Tree)?
            .keys()
            .map(|path| format!("{PARKED_FOLDER}/{path}"))
            .collect())
    }
}
