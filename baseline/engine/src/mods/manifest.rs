//! A mod's `mod.toml`, and whether a set of mods satisfies theirs.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::Mod;
use super::text_file::{self, TextFile};
use crate::error::Result;

pub const FILE: &str = "mod.toml";

type Ranges = BTreeMap<String, Spanned<VersionReq>>;

#[derive(Deserialize)]
struct Fields {
    name: Spanned<String>,
    version: Version,
    enabled: Option<bool>,
    game: Option<Spanned<VersionReq>>,
    #[serde(default)]
    layers: Vec<Spanned<String>>,
    #[serde(default)]
    conflicts: Vec<Spanned<String>>,
    #[serde(default)]
    dependencies: Ranges,
    #[serde(default)]
    optional_dependencies: Ranges,
}

/// Those of [`Fields`], and those that only people and build tools read.
const KEYS: [&str; 13] = [
    "format",
    "name",
    "version",
    "summary",
    "license",
    "authors",
    "homepage",
    "enabled",
    "game",
    "layers",
    "conflicts",
    "dependencies",
    "optional_dependencies",
];

pub struct Manifest {
    fields: Fields,
    file: TextFile<'static>,
}

impl Manifest {
    pub fn read(file: TextFile<'static>) -> text_file::Result<Self> {
        file.check_format()?;
        let keys: BTreeMap<Spanned<String>, IgnoredAny> = file.parse()?;
        if let Some(key) = keys
            .keys()
            .find(|key| !KEYS.contains(&key.get_ref().as_str()))
        {
            return Err(file.error(
                key.span().start,
                format!("unknown key `{key}`. The keys are {}", KEYS.join(", ")),
            ));
        }
        let fields: Fields = file.parse()?;
        let name = fields.name.get_ref();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.chars().all(is_allowed) {
            let problem = format!("{name:?} cannot name a mod. Use letters, digits, - and _");
            return Err(file.error(fields.name.span().start, problem));
        }
        Ok(Self { fields, file })
    }

    pub fn name(&self) -> &str {
        self.fields.name.get_ref()
    }

    pub fn version(&self) -> String {
        self.fields.version.to_string()
    }

    pub fn is_enabled(&self) -> bool {
        self.fields.enabled.unwrap_or(true)
    }

    /// The optional ones too.
    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let Fields {
            dependencies,
            optional_dependencies,
            ..
        } = &self.fields;
        dependencies
            .keys()
            .chain(optional_dependencies.keys())
            .map(String::as_str)
    }

    /// Fails unless this server, with `mods`, is one that the mod can run in.
    pub fn check(&self, mods: &[Mod]) -> text_file::Result<()> {
        let Self { fields, file } = self;
        let fits = |range: &VersionReq, version: &str| {
            Version::parse(version).is_ok_and(|version| range.matches(&version))
        };
        let ours = env!("CARGO_PKG_VERSION");
        if let Some(range) = fields
            .game
            .as_ref()
            .filter(|range| !fits(range.get_ref(), ours))
        {
            let problem = format!(
                "it needs version {range} of the game, and this is {ours}. Use versions that fit"
            );
            return Err(file.error(range.span().start, problem));
        }
        // A changed engine lists its changes after a colon in `/version`.
        let lines = crate::version_lines();
        let layers = lines
            .iter()
            .filter_map(|line| line.split_once(": "))
            .flat_map(|(_, list)| list.split(", "));
        if let Some(layer) = fields
            .layers
            .iter()
            .find(|layer| !layers.clone().any(|has| has == layer.get_ref()))
        {
            let problem =
                format!("it needs the layer `{layer}`. Use a server whose /version names that");
            return Err(file.error(layer.span().start, problem));
        }

        let find = |name: &str| mods.iter().find(|other| other.name == name);
        for (name, range) in fields
            .dependencies
            .iter()
            .chain(&fields.optional_dependencies)
        {
            let problem = match find(name) {
                Some(found) if fits(range.get_ref(), found.version) => continue,
                Some(found) => format!(
                    "but version {} is loaded. Use a version that fits",
                    found.version
                ),
                None if fields.dependencies.contains_key(name) => {
                    "which is neither built in nor enabled in the mods' folder. Add it".to_owned()
                }
                None => continue,
            };
            return Err(file.error(
                range.span().start,
                format!("it needs `{name}` {range}, {problem}"),
            ));
        }
        match fields
            .conflicts
            .iter()
            .find(|other| find(other.get_ref()).is_some())
        {
            Some(other) => Err(file.error(
                other.span().start,
                format!("it conflicts with `{other}`. Remove one of them"),
            )),
            None => Ok(()),
        }
    }
}

/// First the mods that depend on no other, then those that depend only on these, and so on; each
/// round by name. A mod with no manifest stays after all that were given before it.
pub fn in_order(mods: &[Mod]) -> Result<Vec<Mod>> {
    let mut waiting = Vec::new();
    for (index, entry) in mods.iter().enumerate() {
        let needs: Vec<String> = match entry.manifest()? {
            Some(manifest) => manifest.dependencies().map(str::to_owned).collect(),
            None => mods[..index]
                .iter()
                .map(|earlier| earlier.name.to_owned())
                .collect(),
        };
        waiting.push((*entry, needs));
    }
    waiting.sort_by_key(|(entry, _)| entry.name);
    let mut order = Vec::new();
    while let Some(&(first, _)) = waiting.first() {
        let left: Vec<_> = waiting.iter().map(|(entry, _)| entry.name).collect();
        let round = waiting.extract_if(.., |(_, needs)| {
            !needs.iter().any(|name| left.contains(&name.as_str()))
        });
        order.extend(round.map(|(entry, _)| entry));
        if waiting.len() == left.len() {
            let problem = format!(
                "{FILE}: the dependencies among {} form a cycle. Drop one",
                left.join(", ")
            );
            return Err(first.error(problem));
        }
    }
    Ok(order)
}
