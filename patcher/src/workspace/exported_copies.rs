//! Records what each `export tree` wrote, so that `import tree` can tell edits of the copy from
//! later changes to the layers.
//!
//! The copy is labelled with an empty folder `.patcher-export/ID`, where the id is a hash of its
//! files. An empty folder survives copying and zipping, and neither git nor an import takes it for
//! source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::generate::BlobStore;
use crate::core::diagnostic::Result;
use crate::core::file::{Digest, File, Identity};
use crate::core::path::TreePath;
use crate::sys::checksummed::Checksummed;
use crate::sys::state::{Record, Records};
use crate::sys::{Store, path, write};

const LABEL_FOLDER: &str = ".patcher-export";

/// The exported files. Text that differs from the baseline is stored too.
#[derive(Deserialize, Serialize)]
struct Exported(BTreeMap<TreePath, (Identity, Option<Vec<u8>>)>);

impl Checksummed for Exported {
    const HEADER: &str = "patcher export 1\n";
}

/// The merge base for importing a copy.
pub enum Base {
    /// The files as they were exported.
    Known(Records),
    /// The copy was exported from another version of the layers, and this checkout has no record of
    /// it.
    Other,
    /// The copy has no label.
    Unlabelled,
}

/// Hashes the paths and contents of `files`, but not their modes, which not every system keeps.
fn id_of(files: &Records) -> String {
    let mut hasher = blake3::Hasher::new();
    for (path, record) in files {
        hasher.update(path.as_str().as_bytes()).update(b"\0");
        hasher.update(record.digest.as_bytes());
    }
    Digest::from(hasher.finalize()).short()
}

fn record_path(store: &Store, id: &str) -> PathBuf {
    store.folder.join("exports").join(id)
}

/// Records an export of `files`, and returns the label's path inside the copy.
///
/// A read-only store keeps no record. An import then accepts the copy only while the layers
/// generate the same files.
pub fn remember(store: &Store, blobs: BlobStore, files: &Records) -> Result<String> {
    let id = id_of(files);
    let label = format!("{LABEL_FOLDER}/{id}");
    if !store.is_writable() {
        return Ok(label);
    }
    let described = files.iter().map(|(path, record)| {
        let vanilla = blobs.snapshot.baseline.get(path);
        let is_vanilla = vanilla.is_some_and(|entry| entry.facts.digest == record.digest);
        let file = if is_vanilla {
            None
        } else {
            blobs.file(record).filter(File::is_text)
        };
        let text = file.and_then(|file| Some(file.content.bytes()?.to_vec()));
        (path.clone(), (record.identity(), text))
    });
    write::create_folders(&store.folder.join("exports"))?;
    write::replace(
        &record_path(store, &id),
        Exported(described.collect()).seal(),
    )?;
    Ok(label)
}

/// Finds what the copy in `folder` held when it was exported. `current` is what the layers generate
/// now.
pub fn base_of(folder: &Path, store: &Store, blobs: BlobStore, current: &Records) -> Result<Base> {
    let labels = path::names_in(&folder.join(LABEL_FOLDER))?;
    let exported = match &labels[..] {
        [] => return Ok(Base::Unlabelled),
        [id] if *id == id_of(current) => return Ok(Base::Known(current.clone())),
        [id] => Exported::load(&record_path(store, id)),
        // One export was copied over another, so each file may be from either.
        _ => None,
    };
    let Some(Exported(files)) = exported else {
        return Ok(Base::Other);
    };
    let mut base = Records::new();
    for (path, (Identity { mode, digest }, text)) in files {
        let vanilla = blobs.snapshot.baseline.get(&path);
        let file = match (text, vanilla.filter(|entry| entry.facts.digest == digest)) {
            (Some(text), _) => Some(File::regular(text)),
            (None, entry) => entry.map(|entry| entry.read()).transpose()?,
        };
        let record = match file {
            Some(file) => blobs.record_at(&path, &File { mode, ..file })?,
            // Without its content the file cannot be merged, but the digest still tells whether it
            // was edited.
            None => Record {
                mode,
                digest,
                inherits_style: false,
                packed: None,
            },
        };
        base.insert(path, record);
    }
    Ok(Base::Known(base))
}
