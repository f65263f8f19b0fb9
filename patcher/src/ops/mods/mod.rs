//! The `mod` commands.

pub mod add;
mod incoming;
mod own_work;
#[cfg(feature = "full")]
pub mod pack;
pub mod remove;
pub mod scaffold;
pub mod sync;
pub mod upkeep;

use crate::core::diagnostic::Result;
use crate::core::names::MODS_FOLDER;
use crate::core::path::TreePath;
use crate::snapshot::files::Pending;
use crate::snapshot::mods::catalog::{folder_of, layer_of};
use crate::snapshot::mods::{contents, roster};
use crate::sys::scan::{Entry, Listing, Role};
use crate::workspace::draft::Draft;
use crate::workspace::{Guard, Intent};

/// The intent of the commands that add or remove a mod's files.
///
/// Lock is waived because they must work before the baseline is there, and checking it would load it.
/// Proof is waived because a mod has to be installed before it can be mended; its faults are warnings.
fn intent() -> Intent {
    Intent {
        is_offline: true,
        ..Intent::on_layers(&[Guard::Lock, Guard::Proof])
    }
}

fn change_roster(draft: &mut Draft, change: impl FnOnce(&mut roster::Changes)) -> Result<()> {
    let edited = roster::edited(draft.files(), change)?;
    draft.put_document(MODS_FOLDER, roster::FILE, edited)
}

/// Turns the files `old` of a mod into `new`.
fn put_mod(draft: &mut Draft, name: &str, old: &Listing, new: &Listing) {
    let layer = TreePath::known(contents::PATCHES);
    for path in old.keys().chain(new.keys()) {
        let (folder, role, below) = match path.folders().next() == Some(contents::PATCHES) {
            true => (
                layer_of(name),
                Role::Layer,
                TreePath::known(path.below(Some(&layer))),
            ),
            false => (folder_of(name), Role::Tree, path.clone()),
        };
        draft.put(Pending {
            folder,
            path: below,
            role,
            old: old.get(path).map(Entry::identity),
            new: new.get(path).cloned(),
        });
    }
    draft.remove_if_empty(&layer_of(name));
}
