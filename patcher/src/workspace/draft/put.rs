//! The methods that change a draft's files. Each clears or updates the cached settings and
//! snapshot, if the change can affect them.

use std::sync::Arc;

use super::{Derived, Draft};
use crate::core::diagnostic::Result;
use crate::core::file::{File, Mode};
use crate::core::names::{LOCK_FILE, PARKED_FOLDER, STORE_FOLDER};
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, Selection};
use crate::snapshot::Snapshot;
use crate::snapshot::files::Pending;
use crate::snapshot::lock::Lock;
use crate::sources::spec::Source;
use crate::sys::read;
use crate::sys::scan::{Entry, Listing, Role};

impl Draft<'_> {
    /// Forgets all that was derived from the draft's files.
    fn invalidate(&mut self) {
        self.derived = Derived::default();
    }

    /// Chooses the layers and mods that the draft's snapshot applies from now on.
    pub fn select(&mut self, selection: Selection) {
        self.invalidate();
        self.intent.selection = Some(selection);
    }

    /// Makes the git baseline `source` resolve to `commit`, whatever the lock says.
    pub fn pin(&mut self, source: Source, commit: String) {
        self.invalidate();
        self.files.pins.push((source, commit));
    }

    /// Writes or removes any file of the fork outside the tree. For the tree, see [`Draft::plan_tree`].
    pub fn put(&mut self, change: Pending) {
        let is_read_by_snapshots =
            !(change.folder.starts_with(STORE_FOLDER) || change.folder == PARKED_FOLDER);
        if is_read_by_snapshots {
            self.invalidate();
        }
        self.files.put(change);
    }

    /// Writes or removes a small file such as the settings or a `layer.toml`, keeping its mode.
    pub fn put_document(
        &mut self,
        folder: &str,
        name: &str,
        content: Option<Vec<u8>>,
    ) -> Result<()> {
        let path = TreePath::known(name);
        let old = read::identity_at(&self.files.root.join(folder).join(name))?;
        let mode = old
            .map(|old| old.mode)
            .filter(|&mode| mode != Mode::Link)
            .unwrap_or(Mode::Regular);
        let new = content.map(|bytes| {
            let content = bytes.into();
            Entry::new(File { mode, content }, &path, Role::Tree)
        });
        self.put(Pending {
            folder: folder.to_owned(),
            path,
            role: Role::Tree,
            old,
            new,
        });
        Ok(())
    }

    /// Replaces the files `old` of `folder` with the files `new`.
    pub fn put_listing(&mut self, folder: &str, role: Role, old: &Listing, new: &Listing) {
        for path in old.keys().chain(new.keys()) {
            self.put(Pending {
                folder: folder.to_owned(),
                path: path.clone(),
                role,
                old: old.get(path).map(Entry::identity),
                new: new.get(path).cloned(),
            });
        }
    }

    /// Writes or removes one file of a layer, byte for byte.
    pub fn put_entry(&mut self, layer: LayerId, name: TreePath, new: Option<Entry>) -> Result<()> {
        let snapshot = self.take_snapshot()?;
        self.put(Pending {
            folder: snapshot.rules.stack[layer].folder.clone(),
            path: name.clone(),
            role: Role::Layer,
            old: snapshot.layer_file(layer, &name).map(Entry::identity),
            new: new.clone(),
        });
        self.derived = Derived::of(Arc::new(snapshot.with_entry(layer, name, new)));
        Ok(())
    }

    pub fn put_lock(&mut self, lock: &Lock) -> Result<()> {
        let snapshot = self.take_snapshot()?.with_lock(lock);
        self.put_document(".", LOCK_FILE, snapshot.lock.clone())?;
        self.derived = Derived::of(Arc::new(snapshot));
        Ok(())
    }

    /// Takes the snapshot out of the cache, so that the caller can update it in place. That is far
    /// quicker than loading it again after each file.
    fn take_snapshot(&mut self) -> Result<Snapshot> {
        let snapshot = self.snapshot()?;
        self.invalidate();
        Ok(Arc::unwrap_or_clone(snapshot))
    }
}
