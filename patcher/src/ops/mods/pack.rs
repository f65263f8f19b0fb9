//! `mod pack`: a mod as one zip archive, whose bytes follow from the files' names, modes and contents alone.

use std::path::{Path, PathBuf};

use crate::core::diagnostic::{Result, USAGE};
use crate::snapshot::mods::catalog::{Catalog, folder_of};
use crate::snapshot::mods::contents;
use crate::snapshot::setup::Setup;
use crate::sys::path::real_path;
use crate::sys::{archive, path, write};

pub struct Packed {
    pub archive: PathBuf,
    pub files: usize,
}

/// `destination` is the archive, or a folder to put `NAME-VERSION.zip` in.
pub fn pack(setup: &Setup, name: &str, destination: &Path) -> Result<Packed> {
    let version = Catalog::read(setup)?.find(name)?.manifest.clone()?.version;
    let archive = if path::is_folder(destination) {
        destination.join(format!("{name}-{version}.zip"))
    } else {
        destination.to_owned()
    };
    let folder = setup.root().join(folder_of(name));
    if real_path(&archive).starts_with(real_path(&folder)) {
        let error = USAGE.error(
            "the archive would be written inside the mod's folder, so it would be included the \
             next time that the mod is packed",
        );
        return Err(error
            .help("pass `--output` with a path outside the mod's folder")
            .into());
    }
    let listing = contents::list(setup, &folder, &folder_of(name))?;
    write::replace(&archive, archive::zipped(name, &listing)?)?;
    Ok(Packed {
        archive,
        files: listing.len(),
    })
}
