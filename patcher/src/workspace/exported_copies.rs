//! Remembers what each `export tree` held, so that `import tree` can tell the copy's edits from its age.
//!
//! The copy gets an empty folder `.patcher-export/ID`, where the id stands for all its files. An empty
//! folder survives copying and zipping, and neither git nor an import takes it for source.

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

/// Each file, with its text if that is not the baseline's.
#[derive(Deserialize, Serialize)]
struct Exported(BTreeMap<TreePath, (Identity, Option<Vec<u8>>)>);

impl Checksummed for Exported {
    const HEADER: &str = "patcher export 1\n";
}

pub enum Base {
    Known(Records),
    /// The copy was exported from other layers than today's, by a checkout that has the only record of them.
    Other,
    /// Nothing says where the copy came from.
    Unlabelled,
}

/// It leaves out the modes, which not every system keeps.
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

/// Records an export of `files`, and gives the folder that labels the copy, from its top.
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

/// What the copy in `folder` held when it was exported. `current` is what the layers make now.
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
            // It can no longer be merged, but the digest still tells whether it was edited.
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
