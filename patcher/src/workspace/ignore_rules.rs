//! Chooses the `ignore` rules of a new fork: the build output of its projects, and editors'
//! leftovers.

use std::collections::BTreeSet;
use std::path::Path;

use toml_edit::Array;

use crate::core::leftovers;
use crate::core::path::TreePath;
use crate::sys::{path, read};

/// A baseline or a layer: a folder whose files have the same paths as those of the tree below
/// `mount`.
pub struct Mirror<'a> {
    pub folder: &'a Path,
    pub mount: Option<TreePath>,
    pub is_layer: bool,
}

/// Returns the value of `ignore`, including the `extra` rules.
///
/// A rule for editors' leftovers is omitted if it would hide a file of a layer. `*.orig` and
/// `*.rej` are also omitted if the baseline has such a file: a game that ships `Cargo.toml.orig`
/// keeps it.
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
            if read::is_apple_double(file) {
                return false;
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

/// If `file` is a project file, returns the paths that its build writes. `place` is its path in the
/// tree, and `is_top` says that it lies directly in its baseline or layer.
///
/// ```text
/// Api/Api.csproj                        Api/bin/  Api/obj/
/// Cargo.toml without a Cargo.lock       target/   Cargo.lock
/// crates/a/Cargo.toml, a member crate   nothing
/// ```
fn build_output(file: &Path, place: &TreePath, is_top: bool) -> Vec<String> {
    // Games do ship source in folders such as `build`, so those get no rule. New files in them
    // still count as leftovers.
    let is_never_source =
        |folder: &String| matches!(folder.rsplit('/').next(), Some("target" | "bin" | "obj"));
    let folders = leftovers::build_folders_of(place).filter(is_never_source);
    let mut output: Vec<_> = folders.map(|folder| folder + "/").collect();
    if place.file_name() == "Cargo.toml" && !path::is_file(&file.with_file_name("Cargo.lock")) {
        let manifest = read::optional(file).ok().flatten().unwrap_or_default();
        // A member crate is built into its workspace's folder.
        if !is_top && memchr::memmem::find(&manifest, b"[workspace]").is_none() {
            return Vec::new();
        }
        // A build creates the lock file if the baseline has none, which must not count as an edit.
        output.push(format!("{}lock", place.as_str().trim_end_matches("toml")));
    }
    output
}
