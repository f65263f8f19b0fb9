//! A mod's `mod.toml`.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};
use serde::Deserialize;

use crate::core::diagnostic::Result;
use crate::core::document::{Document, FORMAT};
use crate::core::path::TreePath;

pub const FILE: &str = "mod.toml";

/// [`FILE`], among a mod's files.
pub fn path() -> TreePath {
    TreePath::known(FILE)
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    #[serde(default = "current_format")]
    format: u32,
    pub name: String,
    #[serde(deserialize_with = "version")]
    pub version: Version,
    pub summary: Option<String>,
    pub license: Option<String>,
    #[serde(default)]
    pub authors: Vec<String>,
    pub homepage: Option<String>,
    pub enabled: Option<bool>,
    /// The versions of the game that it runs in.
    pub game: Option<VersionReq>,
    /// The fork's layers that it needs.
    #[serde(default)]
    pub layers: Vec<String>,
    #[serde(default)]
    pub dependencies: BTreeMap<String, VersionReq>,
    /// Mods that come before this one if they are applied. Its patches cannot build on theirs.
    #[serde(default)]
    pub optional_dependencies: BTreeMap<String, VersionReq>,
    #[serde(default)]
    pub conflicts: Vec<String>,
}

fn current_format() -> u32 {
    FORMAT
}

fn version<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Version, D::Error> {
    let text = String::deserialize(deserializer)?;
    let error = |_| {
        serde::de::Error::custom(format!(
            "`{text}` is not a version of three numbers, such as `1.0.0`"
        ))
    };
    text.parse().map_err(error)
}

impl Manifest {
    pub fn read(document: &Document) -> Result<Self> {
        let manifest: Self = document.parse()?;
        document.check_format(manifest.format)?;
        if !is_name(&manifest.name) {
            let error = document
                .key("name")
                .error(format!("`{}` is not a valid name for a mod", manifest.name));
            return Err(error
                .help("use letters, digits, `-` and `_`, and start with a letter or digit")
                .into());
        }
        Ok(manifest)
    }
}

/// A name is also a folder, a word in markers, and part of an identifier in generated code.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || matches!(character, '-' | '_'))
}

/// Normalises a name. Two mods must differ in this form, because some file systems ignore case and
/// identifiers cannot hold `-`.
pub fn identity(name: &str) -> String {
    name.to_ascii_lowercase().replace('-', "_")
}

/// Whether a manifest that cannot be parsed at least has the line `enabled = false` before its
/// first table.
pub fn says_disabled(document: &Document) -> bool {
    let top = document
        .source
        .lines()
        .take_while(|line| !line.trim_start().starts_with('['));
    top.filter_map(|line| line.parse::<toml::Table>().ok())
        .any(|table| table.get("enabled") == Some(&false.into()))
}
