//! Brings what `mod add` is pointed at to a folder, and finds the mod in it.

use std::path::{Path, PathBuf};

use super::manifest;
use super::upkeep::NOT_A_MOD;
use crate::diagnostic::{Diagnostic, Failure, IO, IoContext, NEEDS_FULL_BUILD, Result, USAGE};
use crate::disk::write;
use crate::fork::Fork;
use crate::settings::baseline::Source;
use crate::sources::{self, Unpacker};

const SCRATCH_FOLDER: &str = "incoming-mod";

/// A mod that is not installed yet. What was unpacked for it goes when this is dropped.
pub struct Incoming {
    /// Holds the manifest.
    pub folder: PathBuf,
    /// For messages.
    pub name: String,
    scratch: PathBuf,
}

impl Incoming {
    /// `path` is what `source` means if it is no URL.
    pub fn fetch(fork: &Fork, source: &str, path: &Path) -> Result<Self> {
        let scratch = fork.store.folder.join(SCRATCH_FOLDER);
        let mut incoming = Self { folder: path.to_owned(), name: sources::without_credentials(source), scratch };
        if is_bare_repository(path) {
            incoming.folder = clone(fork, &std::path::absolute(path).cannot("find", path)?.to_string_lossy(), "HEAD")?;
        } else if path.is_file() {
            incoming.unpack(path)?;
        } else if !path.is_dir() {
            if !source.contains(':') || Path::new(source).is_absolute() {
                let error = USAGE.error(format!("there is no file or folder `{source}`"));
                return Err(error.help("name a mod's folder, its archive, or a git URL").into());
            }
            let (url, rev) = source.rsplit_once('#').unwrap_or((source, "HEAD"));
            incoming.folder = clone(fork, url, rev)?;
        }
        incoming.folder = incoming.find_mod()?;
        Ok(incoming)
    }

    fn unpack(&mut self, archive: &Path) -> Result<()> {
        write::remove_all(&self.scratch)?;
        write::create_folders(&self.scratch)?;
        self.folder.clone_from(&self.scratch);
        sources::unpack(archive, &Unpacker::new(&self.scratch, &self.name))
            .map_err(|failure| reworded(failure, "nothing was installed; ask the mod's author for a sound archive"))
    }

    /// The mod is at the top, or in the only folder there that has a manifest.
    fn find_mod(&self) -> Result<PathBuf> {
        let is_mod = |folder: &PathBuf| folder.join(manifest::FILE).symlink_metadata().is_ok_and(|file| file.is_file());
        if is_mod(&self.folder) {
            return Ok(self.folder.clone());
        }
        let entries = std::fs::read_dir(&self.folder).cannot("list", &self.folder)?.flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let mut mods: Vec<PathBuf> = folders.map(|entry| entry.path()).filter(is_mod).collect();
        let (what, help) = match mods.len() {
            1 => return Ok(mods.remove(0)),
            0 => ("no mod".to_owned(), "a mod has a `mod.toml` at its top, or in one folder there"),
            many => (format!("{many} mods"), "add their folders one by one"),
        };
        Err(NOT_A_MOD.error(format!("`{}` holds {what}", self.name)).help(help).into())
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        let _ = write::remove_all(&self.scratch);
    }
}

fn is_bare_repository(path: &Path) -> bool {
    path.join("HEAD").is_file() && path.join("objects").is_dir()
}

/// The repository is always asked, so that a branch gives its newest commit.
fn clone(fork: &Fork, url: &str, rev: &str) -> Result<PathBuf> {
    let source = Source::Git { location: url.to_owned(), rev: rev.to_owned() };
    fork.fetcher().latest_commit(url, rev).and_then(|commit| fork.fetcher().fetch(&source, Some(&commit))).map_err(
        |failure| reworded(failure, "check the URL, which must be a git repository's; download an archive first"),
    )
}

/// The fetching code speaks of baselines and the settings that name them.
fn reworded(failure: Failure, help: &str) -> Failure {
    let reword = |error: Diagnostic| match error.code {
        IO | NEEDS_FULL_BUILD => error,
        _ => Diagnostic { file: None, ..error }.help(help),
    };
    Failure(failure.0.into_iter().map(reword).collect())
}
