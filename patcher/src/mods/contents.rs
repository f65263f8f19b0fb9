//! What kinds of thing a mod's folder holds.

use std::path::Path;

use crate::settings::document::Document;

pub const CARGO_MANIFEST: &str = "Cargo.toml";
pub const CARGO_LOCK: &str = "Cargo.lock";

/// Whether the mod has a library, which a build would compile and run.
/// This only reads, as it is asked of mods that nobody trusts yet; and no other mod is ever linked.
pub fn has_code(folder: &Path) -> bool {
    let Ok(bytes) = std::fs::read(folder.join(CARGO_MANIFEST)) else { return false };
    let table = Document::decode(CARGO_MANIFEST, &bytes).ok().and_then(|document| document.source.parse().ok());
    let has_only_tests = |table: toml::Table| table.contains_key("package") && !table.contains_key("lib");
    folder.join("src/lib.rs").exists() || !table.is_some_and(has_only_tests)
}
