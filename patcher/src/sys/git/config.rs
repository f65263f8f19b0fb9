//! Git's settings, read without the program.

use std::path::Path;

use git2::{Config, Repository};

/// The keys that match the regular expression `pattern`, with their values, in the order in which they hold in `folder`.
pub fn settings(folder: &Path, pattern: &str) -> Vec<(String, String)> {
    let config = Repository::discover(folder)
        .and_then(|repository| repository.config())
        .or_else(|_| Config::open_default());
    let mut found = Vec::new();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let _ = config.and_then(|config| {
        config.entries(Some(pattern))?.for_each(|entry| {
            found.push((
                text(entry.name_bytes()),
                text(if entry.has_value() {
                    entry.value_bytes()
                } else {
                    b""
                }),
            ));
        })
    });
    found
}
