//! The `[mods]` table: how a fork links mods into its build, and what a new mod starts from.

use serde::Deserialize;

use crate::core::folder::Folder;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModSettings {
    /// The template of the program that links the mods.
    pub link: Option<Folder>,
    /// The template of a new mod.
    pub scaffold: Option<Folder>,
    /// The template of a new mod that is a script.
    pub script_scaffold: Option<Folder>,
    /// The game's version, which must meet each mod's `game` requirement.
    pub game_version: Option<semver::Version>,
    /// Runs in the rendered `link` before `build`, which then replaces the last program only if this passes.
    pub check: Vec<String>,
    /// Runs in the rendered `link`.
    #[serde(deserialize_with = "super::checks::command")]
    pub build: Vec<String>,
    /// Runs in each mod that has a `Cargo.toml`. Empty for no tests.
    pub test: Vec<String>,
    /// Runs in the rendered `link`, in place of the smoke check's command. Empty to keep that.
    pub run: Vec<String>,
}

impl Default for ModSettings {
    fn default() -> Self {
        let cargo = |subcommand: &str| vec!["cargo".to_owned(), subcommand.to_owned()];
        Self {
            link: None,
            scaffold: None,
            script_scaffold: None,
            game_version: None,
            check: Vec::new(),
            build: cargo("build"),
            test: cargo("test"),
            run: Vec::new(),
        }
    }
}
