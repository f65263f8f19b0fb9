//! Reads the mods that lie in a folder, each as a folder or as a zip file.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use world_mod_api::host::{self, IGNORED};

use super::Mod;
use super::manifest::{self, Manifest};
use super::text_file::TextFile;
use crate::error::{Error, Result};

/// Of all the files that are read of one mod. A small zip could otherwise fill the memory.
const MAX_BYTES: u64 = 32 << 20;
const CARGO_MANIFEST: &str = "Cargo.toml";

/// The mods `built_in` and those in `folders`, each after those that it depends on. `warn` is told
/// of all that lies there and is not loaded.
///
/// A mod that is built in too has its files from the folder. What is read stays in memory for good.
pub fn with_mods_from(
    folders: &[&Path],
    built_in: &[Mod],
    mut warn: impl FnMut(String),
) -> Result<Vec<Mod>> {
    let mut paths = Vec::new();
    for &folder in folders {
        paths.extend(
            entries_of(folder).map_err(|cause| Error::io("read the mods in", folder, cause))?,
        );
    }
    let mut mods = built_in.to_vec();
    let mut sources: Vec<(String, PathBuf)> = Vec::new();
    for path in paths {
        let label = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let contents = if label.starts_with('.') {
            continue;
        } else if path.is_dir() {
            Contents::of_folder(&path)
                .map_err(|cause| Error::io("read the mod in", &path, cause))?
        } else if label.to_lowercase().ends_with(".zip") {
            let damaged = |cause| {
                Error::of_mod(
                    &label,
                    format!("cannot read {}: {cause}. Get a sound copy", path.display()),
                )
            };
            Contents::of_zip(&path).map_err(damaged)?
        } else {
            warn(format!(
                "{path:?} is ignored. A mod is a folder or a zip file"
            ));
            continue;
        };
        let manifest = contents.manifest(&label)?;
        if !manifest.is_enabled() {
            warn(format!(
                "{path:?} is ignored, because its mod.toml has `enabled = false`"
            ));
            continue;
        }
        let found = contents.into_mod(&manifest, built_in)?;
        // Some file systems ignore case, and a mod's settings are a file of its name.
        let identity = found.name.to_ascii_lowercase().replace('-', "_");
        if let Some((_, other)) = sources.iter().find(|(other, _)| *other == identity) {
            return Err(found.error(format!(
                "it is both in {} and in {}. Remove one",
                other.display(),
                path.display()
            )));
        }
        sources.push((identity, path));
        mods.retain(|other| other.name != found.name);
        mods.push(found);
    }
    manifest::in_order(&mods)
}

fn entries_of(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The folder of a mod's manifest among `names`, with its slash: the top, or the only folder there with one.
fn top_of<'a>(names: impl Iterator<Item = &'a str>) -> &'a str {
    let tops = names.filter_map(|name| name.strip_suffix(manifest::FILE));
    let tops: Vec<_> = tops
        .filter(|top| top.is_empty() || top.find('/') == Some(top.len() - 1))
        .collect();
    if let [only] = tops[..] { only } else { "" }
}

#[derive(Default)]
struct Contents {
    files: Vec<(String, Vec<u8>)>,
    size: u64,
    cargo_manifest: Option<Vec<u8>>,
    has_library_source: bool,
    has_patches: bool,
}

impl Contents {
    fn of_folder(folder: &Path) -> io::Result<Self> {
        // Unpacking a zip often makes one folder too many.
        let inside = entries_of(folder)?
            .into_iter()
            .filter(|path| path.join(manifest::FILE).is_file());
        let top = match Vec::from_iter(inside).as_slice() {
            [only] if !folder.join(manifest::FILE).exists() => only.clone(),
            _ => folder.to_owned(),
        };
        let mut contents = Self::default();
        for name in host::files_of_mod(&top)? {
            let path = top.join(&name);
            contents.consider(name, || File::open(path))?;
        }
        Ok(contents)
    }

    fn of_zip(path: &Path) -> io::Result<Self> {
        let mut zip = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
        let mut names = Vec::new();
        for index in 0..zip.len() {
            // Some Windows tools write their own separator.
            names.push(zip.by_index_raw(index)?.name()?.replace('\\', "/"));
        }
        let top = top_of(names.iter().map(String::as_str));
        let mut contents = Self::default();
        for (index, name) in names
            .iter()
            .enumerate()
            .filter(|(_, name)| !name.ends_with('/'))
        {
            if let Some(name) = name.strip_prefix(top) {
                contents.consider(name.to_owned(), || Ok(zip.by_index(index)?))?;
            }
        }
        contents.files.sort();
        Ok(contents)
    }

    fn consider<R: Read>(
        &mut self,
        name: String,
        open: impl FnOnce() -> io::Result<R>,
    ) -> io::Result<()> {
        self.has_library_source |= name == "src/lib.rs";
        self.has_patches |= name.starts_with("patches/");
        if name != CARGO_MANIFEST && !host::is_read_by_the_engine(&name) {
            if host::looks_meant_for_the_engine(&name) {
                self.files.push((format!("{IGNORED}{name}"), Vec::new()));
            }
            return Ok(());
        }
        let mut bytes = Vec::new();
        let read =
            open().and_then(|file| file.take(MAX_BYTES + 1 - self.size).read_to_end(&mut bytes));
        self.size += read.map_err(|cause| io::Error::other(format!("{name}: {cause}")))? as u64;
        if self.size > MAX_BYTES {
            return Err(io::Error::other(format!(
                "{name} takes it past {} MiB of data",
                MAX_BYTES >> 20
            )));
        }
        if name == CARGO_MANIFEST {
            self.cargo_manifest = Some(bytes);
        } else {
            self.files.push((name, bytes));
        }
        Ok(())
    }

    /// A package of tests alone is no library.
    fn has_library(&self) -> bool {
        #[derive(Deserialize)]
        struct Package {
            lib: Option<IgnoredAny>,
        }
        self.cargo_manifest.as_ref().is_some_and(|bytes| {
            let package =
                TextFile::decode(CARGO_MANIFEST, bytes).and_then(|file| file.parse::<Package>());
            self.has_library_source || !package.is_ok_and(|package| package.lib.is_none())
        })
    }

    /// `label` names the mod until its manifest is read.
    fn manifest(&self, label: &str) -> Result<Manifest> {
        let Some((_, bytes)) = self.files.iter().find(|(name, _)| name == manifest::FILE) else {
            return Err(Error::of_mod(
                label,
                "it has no mod.toml at its top. Move it out of the mods' folder",
            ));
        };
        TextFile::decode(manifest::FILE, bytes)
            .and_then(Manifest::read)
            .map_err(|problem| Error::of_mod(label, problem))
    }

    fn into_mod(self, manifest: &Manifest, built_in: &[Mod]) -> Result<Mod> {
        let mut found = Mod::new(manifest.name().to_owned().leak(), manifest.version().leak());
        found.may_have_patches = self.has_patches;
        let compiled = [
            (self.has_library(), "a Rust library"),
            (self.has_patches, "patches"),
        ];
        if let Some((_, what)) = compiled.into_iter().find(|(holds, _)| *holds) {
            let twin = built_in.iter().find(|twin| twin.name == found.name);
            let Some(twin) = twin.filter(|twin| twin.version == found.version) else {
                let has = twin.map_or("was built without it".to_owned(), |twin| {
                    format!("has version {} of it", twin.version)
                });
                return Err(found.error(format!(
                    "it holds {what}, and this server {has}. To build it in, run `patcher mod add` on it, \
                     `patcher mod enable {}` and `patcher bootstrap --build`",
                    found.name
                )));
            };
            found.register = twin.register;
        }
        let files = self
            .files
            .into_iter()
            .map(|(name, bytes)| (&*name.leak(), &*bytes.leak()));
        Ok(found.with_data(Vec::from_iter(files).leak()))
    }
}
