//! Lists and reads the files of a game as players have it, and those of a build.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::path::{canonical, enter, tree_path};
use super::read;
use crate::core::diagnostic::{IoContext, Result};
use crate::core::file::Mode;
use crate::core::names::is_bookkeeping;
use crate::core::path::TreePath;
use crate::core::shipping::excerpt::{Game, Span};

pub fn open(location: &Path) -> Result<impl Read + Seek + use<>> {
    fs::File::open(location)
        .map(BufReader::new)
        .cannot("read", location)
}

#[derive(Clone)]
pub struct Listed {
    pub location: PathBuf,
    pub mode: Mode,
    pub size: u64,
}

#[derive(Default)]
pub struct Listing {
    pub files: BTreeMap<TreePath, Listed>,
    /// What was left out because a pack cannot hold its name, by its path from the folder.
    pub misnamed: Vec<PathBuf>,
}

/// Lists the files in `folder`, without git's and our own bookkeeping.
///
/// A link within the folder is part of the game, and is listed as a link. A link that leads out of it
/// only serves this machine, and is followed:
///
/// ```text
/// libgame.so -> libgame.so.1    a link
/// assets -> /data/assets        a folder with those files
/// ```
pub fn list(folder: &Path) -> Result<Listing> {
    let (top, mut listing) = (enter(folder)?, Listing::default());
    list_into(&mut listing, &top, Path::new(""), &mut Vec::new()).map(|()| listing)
}

/// `above` has the real paths of the folders that are being listed.
fn list_into(
    listing: &mut Listing,
    top: &Path,
    below: &Path,
    above: &mut Vec<PathBuf>,
) -> Result<()> {
    let folder = enter(&top.join(below))?;
    if above.contains(&folder) {
        return Err(io::Error::other("its links form a loop")).cannot("list", &top.join(below));
    }
    above.push(folder.clone());
    for entry in fs::read_dir(&folder).cannot("list", &folder)? {
        let name = entry.cannot("list", &folder)?.file_name();
        if name.eq_ignore_ascii_case(".git") || is_bookkeeping(&name.to_string_lossy()) {
            continue;
        }
        let (mut location, relative) = (folder.join(&name), below.join(&name));
        if location.is_symlink()
            && let Some(real) = canonical(&location)
                .ok()
                .filter(|real| !real.starts_with(top))
        {
            location = real;
        }
        match (tree_path(&relative), read::mode_and_size(&location)?) {
            (None, _) => listing.misnamed.push(relative),
            (Some(path), Some((mode, size))) => drop(listing.files.insert(
                path,
                Listed {
                    location,
                    mode,
                    size,
                },
            )),
            (Some(_), None) if location.is_dir() => list_into(listing, top, &relative, above)?,
            (Some(_), None) => {}
        }
    }
    above.pop();
    Ok(())
}

/// The game's files on disk.
pub struct GameOnDisk {
    locations: BTreeMap<TreePath, PathBuf>,
    /// The file that was read last, since thousands of excerpts may lie in one jar.
    last: Option<(TreePath, fs::File)>,
}

impl GameOnDisk {
    /// Only the files in `locations` may be read.
    pub fn new(locations: BTreeMap<TreePath, PathBuf>) -> Self {
        Self {
            locations,
            last: None,
        }
    }
}

impl Game for GameOnDisk {
    fn read(&mut self, path: &TreePath, span: Span, bytes: &mut Vec<u8>) -> Result<()> {
        let location = &self.locations[path];
        let mut file = match self.last.take() {
            Some((known, file)) if known == *path => file,
            _ => fs::File::open(location).cannot("read", location)?,
        };
        // A pack may claim an offset that the system refuses.
        if span.end() <= file.metadata().cannot("inspect", location)?.len() {
            bytes.reserve(span.length as usize);
            file.seek(SeekFrom::Start(span.start))
                .and_then(|_| file.by_ref().take(span.length).read_to_end(bytes))
                .cannot("read", location)?;
        }
        self.last = Some((path.clone(), file));
        Ok(())
    }
}
