//! What a new fork ignores: build output where its projects put that, and editors' leftovers.

use std::collections::BTreeSet;
use std::path::Path;

use toml_edit::Array;

use crate::core::leftovers;
use crate::core::path::TreePath;
use crate::sys::{path, read};

/// A folder that mirrors the tree from `mount` down.
pub struct Mirror<'a> {
    pub folder: &'a Path,
    pub mount: Option<TreePath>,
    pub is_layer: bool,
}

/// With the `extra` rules. One for leftovers is left out if it would hide a layer's file, or a backup that was shipped as source.
pub fn for_new_fork(mirrors: &[Mirror], extra: Vec<String>) -> Array {
    let (mut output, mut of_editors) = (BTreeSet::from_iter(extra), leftovers::OF_EDITORS.to_vec());
    for Mirror {
        folder,
        mount,
        is_layer,
    } in mirrors
    {
        path::visit_below(folder, |file, is_folder| {
            let Some(name) = file.strip_prefix(folder).ok().and_then(path::tree_path) else {
                return false;
            };
            if is_folder {
                return !path::is_file(&file.join("CACHEDIR.TAG"));
            }
            let is_top = name.folders().next().is_none();
            let place = name
                .patch_target()
                .unwrap_or(name)
                .mounted_at(mount.as_ref());
            output.extend(
                build_output(file, &place, is_top)
                    .iter()
                    .map(|name| leftovers::anchored(name)),
            );
            let hit = leftovers::editors_rule_for(&place)
                .filter(|rule| *is_layer || ["*.orig", "*.rej"].contains(rule));
            of_editors.retain(|&rule| Some(rule) != hit);
            false
        });
    }
    let mut rules: Array = output
        .iter()
        .map(String::as_str)
        .chain(of_editors)
        .collect();
    rules
        .iter_mut()
        .for_each(|rule| rule.decor_mut().set_prefix("\n    "));
    rules.set_trailing("\n");
    rules.set_trailing_comma(true);
    rules
}

/// What a build writes beside `file`, which lands at `place` in the tree.
fn build_output(file: &Path, place: &TreePath, is_top: bool) -> Vec<String> {
    // Games do ship source in the other build folders, such as `build`. Those are left out only of an extract.
    let is_never_source =
        |folder: &String| matches!(folder.rsplit('/').next(), Some("target" | "bin" | "obj"));
    let folders = leftovers::build_folders_of(place).filter(is_never_source);
    let mut output: Vec<_> = folders.map(|folder| folder + "/").collect();
    if place.file_name() == "Cargo.toml" && !path::is_file(&file.with_file_name("Cargo.lock")) {
        let manifest = read::optional(file).ok().flatten().unwrap_or_default();
        // A member is built into its workspace's folder.
        if !is_top && memchr::memmem::find(&manifest, b"[workspace]").is_none() {
            return Vec::new();
        }
        // A build writes the lock file where the baseline has none, and that is no edit.
        output.push(format!("{}lock", place.as_str().trim_end_matches("toml")));
    }
    output
}
