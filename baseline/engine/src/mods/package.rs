//! A mod before it is loaded.

use world_mod_api::Registry;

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
}

impl Mod {
    /// A mod with neither data nor code.
    pub const fn new(name: &'static str, version: &'static str) -> Self {
        Self {
            name,
            version,
            data: &[],
            register: None,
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

    fn files(&self, wanted: impl Fn(&str) -> bool) -> Vec<TextFile<'static>> {
        let files = self.data.iter().filter(|(name, _)| wanted(name));
        files
            .map(|(name, bytes)| TextFile::decode(name, bytes))
            .collect()
    }

    pub(super) fn scripts(&self) -> Vec<TextFile<'static>> {
        self.files(is_script)
    }

    pub(super) fn data_files(&self) -> Vec<TextFile<'static>> {
        self.files(|name| name != manifest::FILE && !is_script(name))
    }

    /// `None` for a mod that was linked without one.
    pub(super) fn manifest(&self) -> Result<Option<Manifest>> {
        let file = self.files(|name| name == manifest::FILE).pop();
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
