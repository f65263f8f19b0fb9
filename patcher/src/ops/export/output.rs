//! Where an export goes: never over a file that is there, and gone again if it fails.

use std::path::{Path, PathBuf};

use crate::core::diagnostic::{Code, Result};
use crate::core::file::File;
use crate::core::folder::Folder;
use crate::core::names::{MODS_FOLDER, STORE_FOLDER};
use crate::snapshot::setup::Setup;
use crate::sources::spec::Baseline;
use crate::sys::path::real_path;
use crate::sys::write::FileDate;
use crate::sys::{path, write};

pub const OCCUPIED: Code = Code::problem("export-occupied");

/// Dropping it without [`Destination::keep`] removes what it created.
pub struct Destination {
    pub folder: PathBuf,
    created: Vec<PathBuf>,
}

impl Destination {
    pub fn new(setup: &Setup, folder: &Path) -> Result<Self> {
        let (folder, settings) = (real_path(&path::absolute(folder)?), &setup.settings);
        let fixed = [STORE_FOLDER, MODS_FOLDER].map(Folder::new);
        let baselines = Vec::from_iter(settings.baselines.iter().filter_map(Baseline::folder));
        let mut own = settings
            .layers
            .iter()
            .chain([&settings.tree])
            .chain(&fixed)
            .chain(&baselines);
        if let Some(own) = own.find(|own| folder.starts_with(own.resolve(setup.root()))) {
            let error = OCCUPIED.error(format!(
                "cannot export into `{own}`, because the exported files would become part of the \
                 fork"
            ));
            return Err(error.help("export to a different folder").into());
        }
        Ok(Self {
            folder,
            created: Vec::new(),
        })
    }

    pub fn is_empty(&self) -> bool {
        !path::is_file(&self.folder)
            && path::names_in(&self.folder).is_ok_and(|names| names.is_empty())
    }

    pub fn require_empty(&self) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        Err(OCCUPIED
            .error(format!("{} is not an empty folder", self.folder.display()))
            .help("export to a new or empty folder")
            .into())
    }

    /// The path for something new, which counts as created from now on.
    pub fn claim(&mut self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let missing = path.ancestors().take_while(|above| !path::is_taken(above));
        let Some(outermost) = missing.last() else {
            let error = OCCUPIED.error(format!(
                "{} already exists, and an export never overwrites files",
                path.display()
            ));
            return Err(error
                .help("export to a new folder, or delete the earlier export first")
                .into());
        };
        self.created.push(outermost.to_owned());
        Ok(path)
    }

    pub fn create(&mut self, name: &str, file: &File, date: FileDate) -> Result<()> {
        write::create_dated_with_folders(&self.claim(name)?, file, date)
    }

    pub fn keep(mut self) {
        self.created.clear();
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        for path in self.created.iter().rev() {
            let _ = write::remove_all(path);
        }
    }
}
