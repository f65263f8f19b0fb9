//! `mod remove`.

use super::{change_roster, intent, put_mod};
use crate::core::diagnostic::{Code, Result, list_some};
use crate::core::path::TreePath;
use crate::snapshot::mods::catalog::{Catalog, folder_of};
use crate::snapshot::mods::roster::Roster;
use crate::sys::scan::{Listing, Role};
use crate::sys::{path, write};
use crate::workspace::Workspace;

const NEEDED: Code = Code::problem("mod-needed");
/// In a mod's folder. It can be large, and a build makes it again.
const BUILD_OUTPUT: &str = "target";

/// Removes mods with their records. Gives the folder in which their files are saved, if they had any.
pub fn remove(workspace: &Workspace, names: &[String]) -> Result<Option<String>> {
    let setup = &workspace.setup()?;
    let (saved, _) = workspace.transact(intent(), |draft| {
        let (catalog, recorded) = (Catalog::read(setup)?, Roster::read(&setup.files)?.installed);
        let mut all = Listing::new();
        for name in names {
            if !recorded.contains_key(name) {
                catalog.find(name)?;
            }
            let stays = catalog
                .mods
                .values()
                .filter(|other| !names.contains(&other.name));
            let dependents: Vec<_> = stays
                .filter(|other| other.dependencies().any(|needed| needed == name))
                .map(|other| &other.name)
                .collect();
            if !dependents.is_empty() {
                let error = NEEDED.error(format!(
                    "cannot remove the mod `{name}`, because it is needed by {}",
                    list_some(dependents)
                ));
                return Err(error
                    .in_file(folder_of(name))
                    .help(format!(
                        "remove the mods that need it in the same command. To switch it off \
                         instead, run `patcher mod disable {name}`"
                    ))
                    .into());
            }
            let mut files = setup.files.list_all(&folder_of(name), Role::Layer)?;
            files.retain(|path, _| path.folders().next() != Some(BUILD_OUTPUT));
            put_mod(draft, name, &files, &Listing::new());
            draft.remove_if_empty(&folder_of(name));
            change_roster(draft, |roster| roster.forget(name))?;
            let folder = TreePath::known(name);
            all.extend(
                files
                    .into_iter()
                    .map(|(path, entry)| (folder.join(&path), entry)),
            );
        }
        Ok(draft.back_up(None, all))
    })?;
    for folder in names.iter().map(|name| setup.root().join(folder_of(name))) {
        // Only Cargo's tag shows that nobody's work lies there.
        if path::is_file(&folder.join(BUILD_OUTPUT).join("CACHEDIR.TAG")) {
            write::remove_all(&folder.join(BUILD_OUTPUT))?;
        }
        write::remove_if_empty(&folder);
    }
    Ok(saved)
}
