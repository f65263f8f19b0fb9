//! Finds names and folders for new layers.

use crate::core::diagnostic::{Result, USAGE};
use crate::core::folder::Folder;
use crate::core::names::MODS_FOLDER;
use crate::core::restack::Planned;
use crate::snapshot::settings::check_layer_count;
use crate::snapshot::setup::Setup;
use crate::sys::path;

/// The folder of a fork's only layer, and the parent folder of its layers once it has several.
pub const PATCHES: &str = "patches";

/// Fails unless `name` is valid both as a folder name on every system and inside a marker's brackets.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let is_portable = crate::core::path::TreePath::parse(name)
        .is_ok_and(|path| crate::core::portability::windows_objection(&path).is_none());
    if is_plain && is_portable {
        return Ok(());
    }
    Err(USAGE
        .error(format!("`{name}` is not a valid name"))
        .help(
            "use only letters, digits, `-`, `_` and `.`, as in `fast-caves`. Start with a \
             letter or digit, and avoid names that Windows forbids, such as `con`",
        )
        .into())
}

impl Setup<'_> {
    pub fn unchanged_plan(&self) -> Vec<Planned> {
        self.settings
            .layers
            .iter()
            .map(Planned::unchanged)
            .collect()
    }

    /// Returns whether there is any file below `folder`.
    pub fn holds_files(&self, folder: &Folder) -> bool {
        path::files_below(&self.root().join(folder.as_str()))
            .next()
            .is_some()
    }

    /// Returns the plan of the stack with the layers `names` added on top.
    ///
    /// If the only layer is `patches`, its folder is needed as the parent of the new ones. That layer then moves
    /// to `patches/main`, or is dropped if it is empty.
    pub fn plan_new_layers(&self, names: &[&str]) -> Result<Vec<Planned>> {
        let mut plan = self.unchanged_plan();
        let is_lone = plan.len() == 1 && plan[0].folder.as_str() == PATCHES;
        if is_lone {
            plan[0].folder = Folder::new(&format!("{PATCHES}/main"));
            plan.retain(|_| self.holds_files(&self.settings.layers[0]));
        }
        let parent = plan
            .last()
            .map_or(PATCHES, |top| top.folder.parent())
            .to_owned();
        check_layer_count(plan.len() + names.len())?;
        for name in names {
            check_name(name)?;
            let folder = Folder::new(&format!("{parent}/{name}"));
            self.check_free(&plan, &folder, !is_lone)?;
            plan.push(Planned {
                folder,
                was: None,
                absorbs: None,
            });
        }
        Ok(plan)
    }

    /// Fails if a new layer cannot use `folder`, because its name or its place is taken.
    pub fn check_free(&self, plan: &[Planned], folder: &Folder, must_be_empty: bool) -> Result<()> {
        let name = folder.name();
        let is_mod = path::is_folder(&self.root().join(MODS_FOLDER).join(name));
        if is_mod
            || plan
                .iter()
                .any(|planned| planned.folder.name().eq_ignore_ascii_case(name))
        {
            return Err(USAGE
                .error(format!("a layer or mod is already named `{name}`"))
                .help("choose another name")
                .into());
        }
        let is_taken = folder
            .resolve(self.root())
            .starts_with(self.settings.tree.resolve(self.root()))
            || folder.as_str() == MODS_FOLDER;
        if is_taken || must_be_empty && self.holds_files(folder) {
            let help = "choose another name. If the folder contains patches that should become a \
                 layer, add it to `layers` in `patcher.toml`";
            return Err(USAGE
                .error(format!(
                    "the folder `{folder}` is already used for something else"
                ))
                .help(help)
                .into());
        }
        Ok(())
    }
}
