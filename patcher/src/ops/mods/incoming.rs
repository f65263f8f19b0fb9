//! Brings a mod's source to a folder, and finds the mod in it.

use std::path::{Path, PathBuf};

use super::upkeep::NOT_A_MOD;
use crate::core::diagnostic::{Diagnostic, Failure, IO, NEEDS_FULL_BUILD, Result, USAGE};
use crate::core::document::Document;
use crate::core::file::Mode;
use crate::core::location::without_credentials;
use crate::snapshot::mods::contents;
use crate::snapshot::mods::manifest::{self, Manifest};
use crate::snapshot::mods::roster::Origin;
use crate::snapshot::setup::Setup;
use crate::sources::spec::Source;
use crate::sys::path::with_slashes;
use crate::sys::scan::Listing;
use crate::sys::scratch::Scratch;
use crate::sys::unpack::Unpacker;
use crate::sys::{Store, path, read};

/// A mod that is not installed yet. What was unpacked for it goes when this is dropped.
pub struct IncomingMod {
    /// Holds the manifest.
    pub folder: PathBuf,
    /// For messages.
    pub name: String,
    /// The source as it is recorded.
    source: String,
    commit: Option<String>,
    scratch: Option<Scratch>,
}

impl IncomingMod {
    /// `path` is what `source` means if it is no URL. A repository gives `commit`, or else its newest.
    pub fn fetch(setup: &Setup, source: &str, path: &Path, commit: Option<&str>) -> Result<Self> {
        let mut incoming = Self {
            folder: path.to_owned(),
            name: without_credentials(source),
            source: from_the_fork(setup.root(), path),
            commit: None,
            scratch: None,
        };
        if is_bare_repository(path) {
            incoming.check_out(
                setup,
                &path::absolute(path)?.to_string_lossy(),
                "HEAD",
                commit,
            )?;
        } else if path::is_file(path) {
            incoming.unpack(path, setup.files.store)?;
        } else if !path::is_folder(path) {
            if !source.contains(':') || Path::new(source).is_absolute() {
                let error = USAGE.error(format!("there is no file or folder `{source}`"));
                return Err(error
                    .help(
                        "give the path of a mod's folder or archive, or the URL of its git \
                         repository",
                    )
                    .into());
            }
            let (url, rev) = source.rsplit_once('#').unwrap_or((source, "HEAD"));
            incoming.check_out(setup, url, rev, commit)?;
            incoming.source = without_credentials(source);
        }
        incoming.folder = incoming.find_mod()?;
        Ok(incoming)
    }

    pub fn read(&self, setup: &Setup) -> Result<(Manifest, Listing, Origin)> {
        let files = contents::list(setup, &self.folder, &self.name)?;
        let name = format!("{}/{}", self.name, manifest::FILE);
        let manifest = Manifest::read(&Document::decode(
            &name,
            &read::text_file(&self.folder.join(manifest::FILE), &name)?,
        )?)?;
        let origin = Origin {
            source: self.source.clone(),
            commit: self.commit.clone(),
            version: manifest.version.to_string(),
            hash: contents::hash(&files)?,
        };
        Ok((manifest, files, origin))
    }

    /// Without a commit, the repository is always asked, so that a branch gives its newest.
    fn check_out(
        &mut self,
        setup: &Setup,
        url: &str,
        rev: &str,
        commit: Option<&str>,
    ) -> Result<()> {
        let source = Source::Git {
            location: url.to_owned(),
            rev: rev.to_owned(),
        };
        let fetched = setup
            .fetcher()
            .latest_commit(url, commit.unwrap_or(rev))
            .and_then(|commit| Ok((setup.fetcher().fetch(&source, Some(&commit))?, Some(commit))));
        let help = "check that the URL points to a git repository. If it points to an archive, \
            download the archive and give its path instead";
        (self.folder, self.commit) = fetched.map_err(|failure| reworded(failure, help))?;
        Ok(())
    }

    #[cfg(feature = "full")]
    fn unpack(&mut self, archive: &Path, store: &Store) -> Result<()> {
        self.folder
            .clone_from(&self.scratch.insert(Scratch::new(store)?).folder);
        crate::sys::archive::unpack(archive, &Unpacker::new(&self.folder, &self.name)).map_err(
            |failure| {
                reworded(
                    failure,
                    "ask the mod's author for a working archive. Nothing has been installed",
                )
            },
        )
    }

    #[cfg(not(feature = "full"))]
    fn unpack(&mut self, _: &Path, _: &Store) -> Result<()> {
        Err(crate::core::diagnostic::needs_full_build(
            "reading an archive",
        ))
    }

    /// The mod is at the top, or in the only folder there that has a manifest.
    fn find_mod(&self) -> Result<PathBuf> {
        let is_mod = |folder: &PathBuf| {
            matches!(
                read::mode_and_size(&folder.join(manifest::FILE)),
                Ok(Some((Mode::Regular | Mode::Executable, _)))
            )
        };
        if is_mod(&self.folder) {
            return Ok(self.folder.clone());
        }
        let inside = path::names_in(&self.folder)?
            .into_iter()
            .map(|name| self.folder.join(name));
        let mut mods: Vec<PathBuf> = inside
            .filter(|folder| !path::is_link(folder))
            .filter(is_mod)
            .collect();
        let (what, help) = match mods.len() {
            1 => return Ok(mods.remove(0)),
            0 => (
                "no mod".to_owned(),
                "check that this is a mod. It must have a `mod.toml` in its top folder, or in one \
                 folder directly below that",
            ),
            many => (
                format!("{many} mods"),
                "run `patcher mod add` on the folder of each mod separately",
            ),
        };
        Err(NOT_A_MOD
            .error(format!("`{}` contains {what}", self.name))
            .help(help)
            .into())
    }
}

fn is_bare_repository(path: &Path) -> bool {
    path::is_file(&path.join("HEAD")) && path::is_folder(&path.join("objects"))
}

/// A path that holds on other machines too, if the two have a folder in common.
fn from_the_fork(root: &Path, path: &Path) -> String {
    let (root, path) = (path::real_path(root), path::real_path(path));
    let mut above = root
        .ancestors()
        .take_while(|folder| folder.parent().is_some())
        .enumerate();
    let relative = above.find_map(|(climb, folder)| {
        Some("../".repeat(climb) + &path.strip_prefix(folder).ok()?.to_string_lossy())
    });
    relative.map_or_else(|| with_slashes(path), with_slashes)
}

/// The fetching code speaks of baselines and the settings that name them.
fn reworded(failure: Failure, help: &str) -> Failure {
    let reword = |error: Diagnostic| match error.code {
        IO | NEEDS_FULL_BUILD => error,
        _ => Diagnostic {
            file: None,
            ..error
        }
        .help(help),
    };
    failure.map(reword)
}
