//! The folder that listed files are read from. It caches their content, since a command needs most files several times.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::read;
use crate::core::diagnostic::{IO, Result};
use crate::core::file::{Content, Identity};
use crate::core::path::TreePath;

/// How many bytes of files one command has kept in memory so far.
#[derive(Debug, Default)]
pub struct Kept(AtomicU64);

/// Enough for the source of most games, and for an edited copy of it. Any further file is read each time.
const MOST_KEPT_BYTES: u64 = 48 << 20;

#[derive(Debug)]
pub struct Origin {
    folder: PathBuf,
    /// The folder of the tree at which `folder` is mounted. Listed paths start with it.
    mount: Option<TreePath>,
    /// The listing is from an earlier command, so each file is compared with its digest when it is read.
    is_remembered: bool,
    contents: Mutex<HashMap<TreePath, Content>>,
    kept: Arc<Kept>,
}

impl Origin {
    pub fn new(
        folder: &Path,
        mount: Option<&TreePath>,
        is_remembered: bool,
        kept: &Arc<Kept>,
    ) -> Arc<Self> {
        Arc::new(Self {
            folder: folder.to_owned(),
            mount: mount.cloned(),
            is_remembered,
            contents: Mutex::default(),
            kept: Arc::clone(kept),
        })
    }

    pub fn location(&self, path: &TreePath) -> PathBuf {
        self.folder.join(path.below(self.mount.as_ref()))
    }

    fn contents(&self) -> MutexGuard<'_, HashMap<TreePath, Content>> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn keep(&self, path: &TreePath, content: &Content) {
        let size = content.bytes().map_or(u64::MAX, |bytes| bytes.len() as u64);
        if size <= read::SMALL_BYTES
            && self.kept.0.fetch_add(size, Ordering::Relaxed) < MOST_KEPT_BYTES
        {
            self.contents().insert(path.clone(), content.clone());
        }
    }

    /// The content of the file that was listed at `path` with this identity and size.
    pub fn read(
        &self,
        path: &TreePath,
        Identity { mode, digest }: Identity,
        size: u64,
    ) -> Result<Content> {
        if let Some(content) = self.contents().get(path) {
            return Ok(content.clone());
        }
        let location = self.location(path);
        let content = Content::from(read::bytes(&location, mode, size)?);
        if self.is_remembered && content.digest() != digest {
            let error = IO.error(format!(
                "{} has changed since the last command",
                location.display()
            ));
            return Err(error
                .help("run `patcher status` to see what has changed")
                .into());
        }
        self.keep(path, &content);
        Ok(content)
    }
}
