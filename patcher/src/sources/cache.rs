//! The cache of fetched baselines: a folder for each, named after its content, that is whole or absent.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::diagnostic::{Code, Failure, IoContext, Result};
use crate::disk::write;
use crate::fork::Fork;
use crate::model::file::{Digest, File, Mode};
use crate::model::path::TreePath;

pub const BAD_CONTENT: Code = Code::problem("bad-source-content");

/// Longer than any system lets a link's target be.
const LONGEST_LINK: u64 = 1 << 16;

/// A name for the cache that depends on every one of `parts`.
pub fn key<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let data: String = parts.into_iter().map(|part| format!("{}:{part}", part.len())).collect();
    Digest::of(data.as_bytes()).to_string()[..32].to_owned()
}

/// The cache's folder `name`. If it is not there yet, `fill` makes it in the first folder that it is given,
/// and may use the second as it likes.
pub fn folder(fork: &Fork, name: &str, fill: impl FnOnce(&Path, &Path) -> Result<()>) -> Result<PathBuf> {
    let folder = fork.store.baseline_cache.join(name);
    if folder.is_dir() {
        return Ok(folder);
    }
    let scratch = fork.store.baseline_cache.join(format!("partial-{name}"));
    let files = scratch.join("files");
    write::remove_all(&scratch)?;
    let filled = write::create_folders(&files)
        .and_then(|()| fill(&files, &scratch))
        .and_then(|()| write::rename(&files, &folder));
    let _ = write::remove_all(&scratch);
    filled.map(|()| folder)
}

/// Writes files whose names come from outside, and keeps each inside `folder`.
pub struct Unpacker<'a> {
    pub folder: &'a Path,
    /// The source, for messages.
    pub source: &'a str,
}

impl Unpacker<'_> {
    pub fn damaged(&self, cause: impl std::fmt::Display) -> Failure {
        let error = BAD_CONTENT.error(format!("cannot unpack {}: {cause}", self.source));
        error.help("use an intact zip, tar or tar.gz; or unpack it yourself, and name the folder as `path`").into()
    }

    fn refuse(&self, name: &str, why: &str) -> Failure {
        let error = BAD_CONTENT.error(format!("the entry `{name}` of {} {why}", self.source));
        error.help("nothing was unpacked; get the baseline from a source without such entries").into()
    }

    /// Where an entry goes. `None` for the top folder, and for what lies in `.git`.
    pub fn place(&self, name: &[u8]) -> Result<Option<PathBuf>> {
        let name =
            str::from_utf8(name).map_err(|_| self.refuse(&String::from_utf8_lossy(name), "is not named in UTF-8"))?;
        let has_drive = name.as_bytes().get(1..3).is_some_and(|rest| rest == b":/" || rest == b":\\");
        if name.starts_with(['/', '\\']) || has_drive || name.split(['/', '\\']).any(|part| part == "..") {
            return Err(self.refuse(name, "leads outside it"));
        }
        let parts: Vec<&str> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.is_empty() || parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            return Ok(None);
        }
        let path = TreePath::parse(&parts.join("/")).map_err(|why| self.refuse(name, why))?;
        // Asks the disk, which alone knows what names it takes to be the same.
        let is_no_folder =
            |above: &&str| fs::symlink_metadata(self.folder.join(above)).is_ok_and(|found| !found.is_dir());
        match path.folders().find(is_no_folder) {
            Some(above) => Err(self.refuse(name, &format!("leads through `{above}`, which is a link or a file"))),
            None => Ok(Some(self.folder.join(path.as_str()))),
        }
    }

    /// Of two entries with one name the later counts, as in tar.
    pub fn add(&self, name: &[u8], mode: Mode, mut content: impl Read) -> Result<()> {
        let Some(path) = self.place(name)? else { return Ok(()) };
        if fs::symlink_metadata(&path).is_ok_and(|found| found.is_dir()) {
            return Err(self.refuse(&String::from_utf8_lossy(name), "is both a file and a folder"));
        }
        write::remove_all(&path)?;
        let mut start = Vec::new();
        content.by_ref().take(LONGEST_LINK).read_to_end(&mut start).map_err(|error| self.damaged(error))?;
        write::create_with_folders(&path, &File { mode, content: start.into() })?;
        if mode == Mode::Link {
            return Ok(());
        }
        match fs::File::options().append(true).open(&path).and_then(|mut file| io::copy(&mut content, &mut file)) {
            Err(error) if error.raw_os_error().is_none() => Err(self.damaged(error)),
            copied => copied.map(drop).cannot("write", &path),
        }
    }

    /// Adds a copy of the earlier entry `original`, for a hard link.
    pub fn repeat(&self, name: &[u8], original: &[u8]) -> Result<()> {
        let is_file = |path: &PathBuf| fs::symlink_metadata(path).is_ok_and(|found| found.is_file());
        let Some(path) = self.place(name)? else { return Ok(()) };
        let original = self.place(original)?.filter(is_file);
        let original =
            original.ok_or_else(|| self.refuse(&String::from_utf8_lossy(name), "links to no file before it"))?;
        if original == path {
            return Ok(());
        }
        write::remove_all(&path)?;
        path.parent().map_or(Ok(()), write::create_folders)?;
        write::copy_all(&original, &path)
    }
}
