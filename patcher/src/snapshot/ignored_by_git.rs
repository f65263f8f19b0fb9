//! Finds the files of a fork's layers and mods that a commit would lack.

use super::mods::catalog::folder_of;
use super::mods::contents;
use super::setup::Setup;
use super::{Snapshot, clean_clone};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::names::{LAYER_FILE, MODS_FOLDER};

impl Snapshot {
    /// Returns one error that lists all files of the layers and mods that git ignores, if any.
    pub fn files_ignored_by_git(&self, setup: &Setup) -> Result<Option<Diagnostic>> {
        let stack = &self.rules.stack;
        let in_layers = self.layer_files.values().flatten();
        let mut names: Vec<String> = in_layers
            .map(|file| self.rules.layer_file(file.layer, &file.name))
            .collect();
        for layer in stack.ids().map(|layer| &stack[layer]) {
            names.push(format!("{}/{LAYER_FILE}", layer.folder));
            if layer.is_mod {
                let folder = folder_of(&layer.name);
                let files = contents::installed_files(setup, &layer.name)?;
                names.extend(files.keys().map(|path| format!("{folder}/{path}")));
            }
        }
        names.sort();
        names.dedup();
        let folders = setup.settings.layers.iter().map(|folder| folder.as_str());
        let folders: Vec<&str> = folders.chain([MODS_FOLDER]).collect();
        Ok(clean_clone::ignored_by_git(
            setup.root(),
            &folders,
            names.into_iter(),
        ))
    }
}
