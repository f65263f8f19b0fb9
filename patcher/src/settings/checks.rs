//! The `[checks]` table: how the tree is built, tested and started.

use std::path::Path;

use serde::Deserialize;

use super::folder::Folder;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    /// Where they run; by default in the tree.
    pub dir: Option<Folder>,
    build: Option<Vec<String>>,
    test: Option<Vec<String>>,
    pub smoke: Option<toml::Table>,
}

impl Checks {
    /// `folder` is where the checks run. An empty list turns a default off.
    pub fn build(&self, folder: &Path) -> Option<Vec<String>> {
        or_cargo(self.build.as_deref(), "build", folder)
    }

    pub fn test(&self, folder: &Path) -> Option<Vec<String>> {
        or_cargo(self.test.as_deref(), "test", folder)
    }
}

fn or_cargo(command: Option<&[String]>, subcommand: &str, folder: &Path) -> Option<Vec<String>> {
    match command {
        Some(command) => (!command.is_empty()).then(|| command.to_vec()),
        None => folder.join("Cargo.toml").is_file().then(|| vec!["cargo".to_owned(), subcommand.to_owned()]),
    }
}
