//! A mod before it is loaded.

use world_mod_api::Registry;
use world_mod_api::host::IGNORED;

use super::manifest::{self, Manifest};
use super::text_file::TextFile;
use crate::error::{Error, Result};

/// A mod as it is linked into a program.
#[derive(Clone, Copy, Debug)]
pub struct Mod {
    pub(super) name: &'static str,
    pub(super) version: &'static str,
    pub(super) data: &'static [(&'static str, &'static [u8])],
    pub(super) register: Option<fn(&mut Registry)>,
    /// The engine cannot see whether a mod that is built in has patched it.
    pub(super) may_have_patches: bool,
}

impl Mod {
    /// A mod with neither data nor code.
    pub const fn new(name: &'static str, version: &'static str) -> Self {
        Self {
            name,
            version,
            data: &[],
            register: None,
            may_have_patches: true,
        }
    }

    /// Gives it files: each one's name, and its contents. All are data but `mod.toml` and `scripts/*`.
    #[must_use]
    pub const fn with_data(self, data: &'static [(&'static str, &'static [u8])]) -> Self {
        Self { data, ..self }
    }

    /// Gives it code, which runs after its data files are read.
    #[must_use]
    pub const fn with_code(self, register: fn(&mut Registry)) -> Self {
        Self {
            register: Some(register),
            ..self
        }
    }

    /// The mod's name.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The mod's version.
    pub const fn version(&self) -> &'static str {
        self.version
    }

    fn files(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<TextFile<'static>>> {
        let files = self
            .data
            .iter()
            .filter(|(name, _)| !name.starts_with(IGNORED) && wanted(name));
        files
            .map(|(name, bytes)| {
                TextFile::decode(name, bytes).map_err(|problem| self.error(problem))
            })
            .collect()
    }

    pub(super) fn scripts(&self) -> Result<Vec<TextFile<'static>>> {
        self.files(is_script)
    }

    pub(super) fn data_files(&self) -> Result<Vec<TextFile<'static>>> {
        self.files(|name| name != manifest::FILE && !is_script(name))
    }

    /// A warning for each file that looks like data or a script, and is not read.
    pub(super) fn ignored_files(&self) -> impl Iterator<Item = String> {
        let paths = self
            .data
            .iter()
            .filter_map(|(name, _)| name.strip_prefix(IGNORED));
        paths.map(|path| {
            format!(
                "mod `{}`: {path:?} is ignored. Only mod.toml, data/*.toml and scripts/main.luau are read",
                self.name
            )
        })
    }

    /// `None` for a mod that was linked without one.
    pub(super) fn manifest(&self) -> Result<Option<Manifest>> {
        let file = self.files(|name| name == manifest::FILE)?.pop();
        file.map(Manifest::read)
            .transpose()
            .map_err(|problem| self.error(problem))
    }

    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        Error::of_mod(self.name, problem)
    }
}

fn is_script(name: &str) -> bool {
    name.starts_with("scripts/")
}
