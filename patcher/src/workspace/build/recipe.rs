//! Tells whether the artefacts in a scratch copy were made in the way that the next build would.
//!
//! A build tool notices a changed source file. Most do not notice that their own command has
//! changed, as from `make OPT=0` to `make OPT=2`.

use std::collections::HashSet;
use std::path::Path;

use crate::core::file::Digest;
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::sys::build_copy::CopyContents;

/// Returns the *recipe*: a digest of the baseline, the commands and their scripts.
///
/// `outside_tree` has the fork's other files. One counts as a script if a word of a command ends in its
/// name, whatever the extension, as `../build` stands for `build.cmd` on Windows.
pub fn recipe(snapshot: &Snapshot, outside_tree: &CopyContents) -> String {
    let checks = &snapshot.settings.checks;
    let mut hashed = format!("{:?}", (&checks.dir, &checks.build, &checks.test)).into_bytes();
    for (path, entry) in snapshot.baseline.iter() {
        hashed.extend(path.as_str().as_bytes());
        hashed.extend(entry.facts.digest.as_bytes());
    }
    let words = [&checks.build, &checks.test]
        .into_iter()
        .flatten()
        .flatten();
    let named: HashSet<_> = words
        .filter_map(|word| Path::new(word).file_stem())
        .collect();
    let is_layers = |path: &TreePath| {
        snapshot
            .settings
            .layers
            .iter()
            .any(|layer| Path::new(path.as_str()).starts_with(layer.as_str()))
    };
    for (path, file) in outside_tree {
        if Path::new(path.as_str())
            .file_stem()
            .is_some_and(|stem| named.contains(stem))
            && !is_layers(path)
        {
            hashed.extend(file.content.digest().as_bytes());
        }
    }
    Digest::of(&hashed).to_string()
}
