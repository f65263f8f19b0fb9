//! The options that say which layer gets an edit. Every command that puts edits into layers uses
//! them.

use std::collections::BTreeMap;

use super::commit::Committed;
use super::generate::BlobStore;
use crate::core::diagnostic::{Result, USAGE};
use crate::core::family::OnMiss;
use crate::core::path::TreePath;
use crate::core::rewrite::Rewrite;
use crate::core::route::{Choices, Edits, Routed};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, Stack};
use crate::snapshot::Snapshot;
use crate::snapshot::origins::{TreeEdits, Was};
use crate::sys::state::Records;

#[derive(Clone, Debug, Default)]
pub struct RoutingOptions {
    /// `--layer`: the layer for all edits.
    pub layer: Option<String>,
    /// `--default-layer`: the layer for edits that no layer owns.
    pub default_layer: Option<String>,
    /// Adds the markers that are missing, with this reason.
    pub add_markers: Option<String>,
    pub drop_whitespace: bool,
    /// Goes on even if that may undo work, or the text looks like conflict markers.
    pub force: bool,
}

/// Which edit went to which layer, and what was written.
pub struct Extracted {
    pub stack: Stack,
    pub routed: Vec<Routed>,
    pub committed: Committed,
}

impl RoutingOptions {
    /// Checks the options, and resolves them and the settings to layers. An edit that no layer owns
    /// goes to `--default-layer`, or else to `default_layer` or the only applied layer, unless that
    /// is frozen.
    pub fn choices(&self, snapshot: &Snapshot) -> Result<Choices> {
        let (stack, shown) = (&snapshot.rules.stack, &snapshot.shown);
        if let Some(reason) = &self.add_markers {
            if snapshot.rules.markers.is_none() {
                return Err(USAGE
                    .error(
                        "`--add-markers` needs a tag to put in the markers, but the fork has \
                         not set a tag",
                    )
                    .help("add a `[markers]` table with `tags` to `patcher.toml`")
                    .into());
            }
            if reason.trim().is_empty() || reason.contains(char::is_control) {
                return Err(USAGE
                    .error("the reason for `--add-markers` must be one line of text")
                    .help(
                        "give a short reason for the change, as in `--add-markers \"raise the \
                         sea level\"`",
                    )
                    .into());
            }
        }
        let named = |name: &Option<String>| {
            name.as_deref()
                .map(|name| shown_layer(snapshot, name))
                .transpose()
        };
        let own: Vec<LayerId> = stack
            .ids()
            .filter(|&layer| shown.contains(layer) && !stack[layer].is_mod)
            .collect();
        let preset = snapshot
            .settings
            .default_layer
            .as_deref()
            .and_then(|name| stack.find(name))
            .filter(|layer| own.contains(layer));
        let implied = preset
            .or((own.len() == 1).then(|| own[0]))
            .filter(|&layer| !stack[layer].frozen);
        Ok(Choices {
            shown: shown.clone(),
            layer: named(&self.layer)?,
            fallback: named(&self.default_layer)?.or(implied),
            for_new_files: snapshot
                .settings
                .new_files_layer
                .as_deref()
                .and_then(|name| stack.find(name))
                .filter(|layer| own.contains(layer) && self.default_layer.is_none()),
            drop_whitespace: self.drop_whitespace,
            warns_of_respacing: false,
        })
    }

    /// Returns the rewriter for these options. It leaves checking the result to the commit of the
    /// draft.
    pub fn rewrite<'a>(
        &'a self,
        rules: &'a Rules,
        choices: &'a Choices,
        on_miss: OnMiss,
    ) -> Rewrite<'a> {
        Rewrite {
            rules,
            choices,
            on_miss,
            add_markers: self.add_markers.as_deref(),
            force: self.force,
            is_proven_later: true,
        }
    }
}

/// Looks up the layer or mod `name`, and fails unless the tree was generated with it.
pub fn shown_layer(snapshot: &Snapshot, name: &str) -> Result<LayerId> {
    let layer = snapshot.rules.stack.named(name)?;
    if snapshot.shown.contains(layer) {
        return Ok(layer);
    }
    Err(USAGE
        .error(format!("the tree was generated without `{name}`"))
        .help(format!(
            "run `patcher bootstrap` to generate the tree with all its layers, then try again. \
             If `{name}` is a disabled mod, add `--with {name}`"
        ))
        .into())
}

/// Finds the files among `edits` that were moved, or copied from the game. `current` is the tree
/// before the edits, and `blobs` holds its content.
pub fn find_origins(blobs: BlobStore, current: &Records, edits: &TreeEdits) -> Result<Edits> {
    let was = |path: &TreePath| match current.get(path) {
        None => Was::Nothing,
        Some(record) if record.inherits_style && blobs.snapshot.baseline.contains_key(path) => {
            Was::Patched
        }
        Some(_) => Was::StoredWhole,
    };
    blobs
        .snapshot
        .find_origins(edits, BTreeMap::new(), was, |path| {
            blobs.file(current.get(path)?)
        })
}
