//! `mod pack`: a mod as one zip archive, whose bytes follow from the files' names, modes and contents alone.

use std::io::{self, Cursor, Write};
use std::path::{Path, PathBuf};

use zip::write::SimpleFileOptions;
use zip::{DateTime, System, ZipWriter};

use super::catalog::{Catalog, folder_of};
use super::contents;
use crate::diagnostic::{IoContext, Result, USAGE};
use crate::disk::scan::Listing;
use crate::disk::{read, write};
use crate::fork::Fork;
use crate::model::file::Mode;
use crate::settings::folder::real_path;

pub struct Packed {
    pub archive: PathBuf,
    pub files: usize,
}

/// `destination` is the archive, or a folder to put `NAME-VERSION.zip` in.
pub fn pack(fork: &Fork, name: &str, destination: &Path) -> Result<Packed> {
    let version = Catalog::read(fork)?.find(name)?.manifest.clone()?.version;
    let archive =
        if destination.is_dir() { destination.join(format!("{name}-{version}.zip")) } else { destination.to_owned() };
    let folder = fork.root().join(folder_of(name));
    if real_path(&archive).starts_with(real_path(&folder)) {
        let error = USAGE.error("the archive would lie inside the mod, and so be part of the next one");
        return Err(error.help("name another place with `--output`").into());
    }
    let listing = contents::list(fork, &folder, &folder_of(name))?;
    write::replace(&archive, zipped(name, &listing).cannot("pack", &folder)?)?;
    Ok(Packed { archive, files: listing.len() })
}

/// All lies in one folder, so that unpacking by hand into `mods/` works too.
fn zipped(name: &str, listing: &Listing) -> io::Result<Vec<u8>> {
    let plain = SimpleFileOptions::default().last_modified_time(DateTime::default()).system(System::Unix);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, entry) in listing {
        let path = format!("{name}/{path}");
        if entry.mode == Mode::Link {
            zip.add_symlink(path, std::fs::read_link(&entry.location)?.to_string_lossy(), plain)?;
            continue;
        }
        let permissions = if entry.mode == Mode::Executable { 0o755 } else { 0o644 };
        zip.start_file(path, plain.unix_permissions(permissions).large_file(entry.size >= u32::MAX.into()))?;
        read::stream(&entry.location, |piece| zip.write_all(piece))?;
    }
    Ok(zip.finish()?.into_inner())
}
