//! The names of what a fork keeps in its folder.

pub const SETTINGS_FILE: &str = "patcher.toml";
pub const LOCK_FILE: &str = "patcher.lock";
/// In a layer's folder.
pub const LAYER_FILE: &str = "layer.toml";
pub const MODS_FOLDER: &str = "mods";
/// Conflicts that a rebase left for later.
pub const PARKED_FOLDER: &str = "rebase-parked";
/// The patcher's own bookkeeping.
pub const STORE_FOLDER: &str = ".patcher";
/// In a player's copy of the game, the bookkeeping of `patcher install`.
pub const INSTALL_FOLDER: &str = ".patcher-install";

/// Whether `name` is that of a folder with our bookkeeping, on a disk that may ignore case.
pub fn is_bookkeeping(name: &str) -> bool {
    [STORE_FOLDER, INSTALL_FOLDER]
        .iter()
        .any(|ours| name.eq_ignore_ascii_case(ours))
}
