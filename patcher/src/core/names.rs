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
