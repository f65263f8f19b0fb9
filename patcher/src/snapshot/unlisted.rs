//! Finds folders that look like layers, but that the settings do not list, as after taking one side of a git conflict.

use std::collections::BTreeSet;

use super::setup::Setup;
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::folder::Folder;
use crate::core::names::{LAYER_FILE, MODS_FOLDER, SETTINGS_FILE};
use crate::sys::path;

const UNLISTED: Code = Code::problem("layer-unlisted");

impl Setup<'_> {
    /// Returns an error for each unlisted folder beside a layer that holds a `layer.toml` or a
    /// patch. With `layers = ["patches/api"]`:
    ///
    /// ```text
    /// patches/server/a.c.patch                           an error
    /// the same, and the comment `# patches/server`       none: it was left out on purpose
    /// ```
    pub fn unlisted_layers(&self) -> Vec<Diagnostic> {
        let settings = &self.settings;
        let parents: BTreeSet<&str> = settings.layers.iter().map(Folder::parent).collect();
        let baselines = settings
            .baselines
            .iter()
            .filter_map(|baseline| baseline.folder());
        let baselines = Vec::from_iter(baselines);
        let mods = Folder::new(MODS_FOLDER);
        let known: BTreeSet<_> = settings
            .layers
            .iter()
            .chain(&baselines)
            .chain([&settings.tree, &mods])
            .map(|folder| folder.resolve(self.root()))
            .collect();
        let beside = parents.into_iter().flat_map(|parent| {
            let names = self.files.folders_in(parent).unwrap_or_default();
            names
                .into_iter()
                .map(move |name| (parent == ".", Folder::new(&format!("{parent}/{name}"))))
        });
        let unlisted = beside.filter(|(is_at_the_top, folder)| {
            let place = folder.resolve(self.root());
            // In the fork's own folder only a `layer.toml` counts: a search for patches might cover
            // all of `target`.
            let has_patches = || {
                !is_at_the_top
                    && path::files_below(&place)
                        .any(|file| file.extension().is_some_and(|end| end == "patch"))
            };
            known
                .range(place.clone()..)
                .next()
                .is_none_or(|known| !known.starts_with(&place))
                && (path::is_file(&place.join(LAYER_FILE)) || has_patches())
        });
        let is_named = |folder: &Folder| {
            let source = &settings.document.source;
            let is_in_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
            source.match_indices(folder.as_str()).any(|(at, name)| {
                let (before, after) = (&source[..at], &source[at + name.len()..]);
                before
                    .rsplit('\n')
                    .next()
                    .is_some_and(|line| line.contains('#'))
                    && !after.starts_with(is_in_name)
            })
        };
        let unlisted = unlisted.filter(|(_, folder)| !is_named(folder));
        unlisted
            .map(|(_, folder)| unlisted_layer(&folder))
            .collect()
    }
}

fn unlisted_layer(folder: &Folder) -> Diagnostic {
    let message = format!(
        "`{folder}` looks like a layer, but `layers` does not list it, so none of it is applied"
    );
    UNLISTED.error(message).in_file(SETTINGS_FILE).help(
        "add the folder to `layers`, or remove it. To keep the folder without applying it, \
             mention its path in a comment in `patcher.toml`",
    )
}
