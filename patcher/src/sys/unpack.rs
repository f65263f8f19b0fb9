//! Writes out files that come from outside: inside one folder, and within a limit.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::core::diagnostic::{Code, Failure, IoContext, LIMIT, Result};
use crate::core::file::{File, Mode};
use crate::core::path::{TreePath, is_alias_of_git};
use crate::sys::spelling::NewNames;
use crate::sys::write;

pub const BAD_CONTENT: Code = Code::problem("bad-source-content");

/// Longer than any system lets a link's target be.
const LONGEST_LINK: u64 = 1 << 16;

/// How much may still be unpacked. A few kilobytes, packed or repeated, could otherwise fill the disk.
pub struct Allowance(Cell<u64>);

impl Allowance {
    const FREE: u64 = 256 << 20;
    const RATIO: u64 = 100;
    /// What a file or folder costs besides its content.
    pub const ENTRY: u64 = 1 << 10;

    pub fn new() -> Self {
        Self(Cell::new(Self::FREE))
    }

    /// Allows for so many more bytes of the source itself.
    pub fn grant(&self, packed: u64) {
        self.0
            .update(|left| left.saturating_add(packed.saturating_mul(Self::RATIO)));
    }

    /// `source` is for the refusal.
    pub fn spend(&self, unpacked: u64, source: &str) -> Result<()> {
        let left = self.0.get().checked_sub(unpacked).ok_or_else(|| {
            LIMIT
                .error(format!(
                    "{source} is too large when unpacked. The limit is 256 MiB plus 100 times \
                     its packed size"
                ))
                .help("if you trust it, unpack it yourself, and use the unpacked folder instead")
        })?;
        self.0.set(left);
        Ok(())
    }
}

/// Writes files whose names come from outside, and keeps each inside `folder`.
pub struct Unpacker<'a> {
    folder: &'a Path,
    /// The source, for messages.
    source: &'a str,
    pub allowance: Allowance,
    written: RefCell<NewNames>,
    folders: RefCell<BTreeSet<TreePath>>,
}

impl<'a> Unpacker<'a> {
    pub fn new(folder: &'a Path, source: &'a str) -> Self {
        Self {
            folder,
            source,
            allowance: Allowance::new(),
            written: RefCell::default(),
            folders: RefCell::default(),
        }
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> Failure {
        let error = BAD_CONTENT.error(format!("cannot unpack {}: {cause}", self.source));
        error
            .help(
                "get an undamaged copy. You can also unpack it yourself, and set the \
                 baseline's `path` to the unpacked folder",
            )
            .into()
    }

    fn refuse(&self, name: &str, why: &str) -> Failure {
        let error = BAD_CONTENT.error(format!("the path `{name}` in {} {why}", self.source));
        error
            .help("get the baseline from a source that has no such paths. Nothing was unpacked")
            .into()
    }

    /// Checks an entry's name, and returns its path below the folder. `None` for the top folder, and for what lies in `.git`.
    fn place(&self, name: &[u8]) -> Result<Option<TreePath>> {
        // Each folder on the way may have to be made, too.
        let depth = 1 + memchr::memchr_iter(b'/', name).count() as u64;
        self.allowance
            .spend(Allowance::ENTRY + depth * name.len() as u64, self.source)?;
        let name = str::from_utf8(name)
            .map_err(|_| self.refuse(&String::from_utf8_lossy(name), "is not valid UTF-8"))?;
        let has_drive = name
            .as_bytes()
            .get(1..3)
            .is_some_and(|rest| rest == b":/" || rest == b":\\");
        if name.starts_with(['/', '\\'])
            || has_drive
            || name.split(['/', '\\']).any(|part| part == "..")
        {
            return Err(self.refuse(
                name,
                "points outside the folder that it would be unpacked into",
            ));
        }
        let parts: Vec<&str> = name
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        if parts.is_empty() || parts.iter().any(|part| is_alias_of_git(part)) {
            return Ok(None);
        }
        let path = TreePath::parse(&parts.join("/")).map_err(|why| self.refuse(name, why))?;
        // Asks the disk, which alone knows what names it takes to be the same.
        let is_no_folder = |above: &&str| {
            fs::symlink_metadata(self.folder.join(above)).is_ok_and(|found| !found.is_dir())
        };
        match path.folders().find(is_no_folder) {
            Some(above) => Err(self.refuse(
                name,
                &format!("uses `{above}` as a folder, but that is a link or a file"),
            )),
            None => Ok(Some(path.clone())),
        }
    }

    /// Like [`Unpacker::place`] for a file that is about to be written, and returns its full path.
    fn claim(&self, name: &[u8]) -> Result<Option<PathBuf>> {
        let Some(path) = self.place(name)? else {
            return Ok(None);
        };
        self.written
            .borrow_mut()
            .claim(self.folder, &path)
            .map_err(|why| {
                let error =
                    BAD_CONTENT.error(format!("the path `{path}` in {} {why}", self.source));
                error.help(
                    "keep the fork on a file system that allows this name, as those of \
                     Linux do, or unpack the files that you need yourself. Nothing was unpacked",
                )
            })?;
        Ok(Some(self.folder.join(path.as_str())))
    }

    /// Notes a folder, which [`Unpacker::empty_folders`] lists if nothing is put into it.
    pub fn add_folder(&self, name: &[u8]) -> Result<()> {
        self.folders.borrow_mut().extend(self.place(name)?);
        Ok(())
    }

    /// Returns the archive's folders that hold nothing. They are not created.
    pub fn empty_folders(&self) -> Vec<TreePath> {
        let folders = self.folders.borrow();
        let parents: BTreeSet<&str> = folders.iter().flat_map(TreePath::folders).collect();
        let is_empty = |name: &&TreePath| {
            !parents.contains(name.as_str()) && !self.folder.join(name.as_str()).exists()
        };
        folders.iter().filter(is_empty).cloned().collect()
    }

    /// Of two entries with one name the later counts, as in tar.
    pub fn add(&self, name: &[u8], mode: Mode, mut content: impl Read) -> Result<()> {
        let Some(path) = self.claim(name)? else {
            return Ok(());
        };
        if fs::symlink_metadata(&path).is_ok_and(|found| found.is_dir()) {
            return Err(self.refuse(
                &String::from_utf8_lossy(name),
                "is both a file and a folder",
            ));
        }
        write::remove_all(&path)?;
        let mut start = Vec::new();
        content
            .by_ref()
            .take(LONGEST_LINK)
            .read_to_end(&mut start)
            .map_err(|error| self.damaged(error))?;
        self.allowance.spend(start.len() as u64, self.source)?;
        write::create_with_folders(
            &path,
            &File {
                mode,
                content: start.into(),
            },
        )?;
        if mode == Mode::Link {
            return Ok(());
        }
        let mut rest = content.take(self.allowance.0.get().saturating_add(1));
        match fs::File::options()
            .append(true)
            .open(&path)
            .and_then(|mut file| io::copy(&mut rest, &mut file))
        {
            Err(error) if error.raw_os_error().is_none() => Err(self.damaged(error)),
            copied => self
                .allowance
                .spend(copied.cannot("write", &path)?, self.source),
        }
    }

    /// Adds a copy of the earlier entry `original`, for a hard link.
    pub fn repeat(&self, name: &[u8], original: &[u8]) -> Result<()> {
        let is_file =
            |path: &PathBuf| fs::symlink_metadata(path).is_ok_and(|found| found.is_file());
        let Some(path) = self.claim(name)? else {
            return Ok(());
        };
        let original = self
            .place(original)?
            .map(|path| self.folder.join(path.as_str()))
            .filter(is_file);
        let original = original.ok_or_else(|| {
            self.refuse(
                &String::from_utf8_lossy(name),
                "is a hard link, but its target is not an earlier file in the archive",
            )
        })?;
        if original == path {
            return Ok(());
        }
        self.allowance.spend(
            fs::metadata(&original).cannot("inspect", &original)?.len(),
            self.source,
        )?;
        write::remove_all(&path)?;
        path.parent().map_or(Ok(()), write::create_folders)?;
        write::copy_all(&original, &path)
    }
}
