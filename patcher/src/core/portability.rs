//! Sets of paths that cannot stand in one folder, here or on another system.

use std::collections::{BTreeMap, HashMap};

use unicode_normalization::UnicodeNormalization;

use super::path::TreePath;

/// In bytes. Linux allows no more in the name of a file.
pub const LONGEST_NAME: usize = 255;

/// Pairs of a file and a path that needs it to be a folder.
pub fn files_in_the_way<T>(files: &BTreeMap<TreePath, T>) -> Vec<(&TreePath, &TreePath)> {
    let mut pairs: Vec<_> = files
        .keys()
        .filter_map(|path| {
            Some((
                path.folders()
                    .find_map(|folder| files.get_key_value(folder))?
                    .0,
                path,
            ))
        })
        .collect();
    pairs.dedup_by_key(|(file, _)| *file);
    pairs
}

/// Pairs of paths that Windows and macOS take for one.
pub fn case_collisions<'a>(
    paths: impl IntoIterator<Item = &'a TreePath>,
) -> Vec<(&'a str, &'a TreePath)> {
    let mut spellings: HashMap<String, &str> = HashMap::new();
    let mut collisions = Vec::new();
    let mut previous = "";
    for path in paths {
        for part in path.folders_apart_from(previous).chain([path.as_str()]) {
            let first = *spellings.entry(part.to_lowercase()).or_insert(part);
            if first != part {
                collisions.push((first, path));
                break;
            }
        }
        previous = path.as_str();
    }
    collisions
}

/// Pairs of names that look the same, and differ only in how their accents are encoded. macOS takes them for one.
pub fn unicode_twins<'a>(names: impl Iterator<Item = &'a str>) -> Vec<(&'a str, &'a str)> {
    let mut spellings: HashMap<String, &str> = HashMap::new();
    let pairs = names
        .filter(|name| !name.is_ascii())
        .map(|name| (*spellings.entry(name.nfc().collect()).or_insert(name), name));
    pairs.filter(|(first, name)| first != name).collect()
}

/// Why Windows cannot create this path, if it cannot.
pub fn windows_objection(path: &TreePath) -> Option<&'static str> {
    path.as_str().split('/').find_map(|part| {
        let stem = part.split('.').next().unwrap_or(part).to_ascii_uppercase();
        let is_device = matches!(
            stem.as_bytes(),
            b"CON"
                | b"PRN"
                | b"AUX"
                | b"NUL"
                | [b'C', b'O', b'M', b'1'..=b'9']
                | [b'L', b'P', b'T', b'1'..=b'9']
        );
        if is_device {
            Some("it uses a name that is reserved for a device")
        } else if part.ends_with(['.', ' ']) {
            Some("a name in its path ends in a dot or a space")
        } else if part.contains(|c: char| c < ' ' || r#"<>:"\|?*"#.contains(c)) {
            Some(r#"it contains a control character or one of <>:"\|?*"#)
        } else {
            None
        }
    })
}
