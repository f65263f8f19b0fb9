//! The selections of layers and mods that `verify` checks.

use super::setup::Setup;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::stack::{LayerSet, Selection, Stack};
use crate::snapshot::mods::{self, ModSet};

/// One tree to be checked.
pub struct Stage {
    /// The stage's name in a message such as "the fork does not build".
    pub label: String,
    pub kind: StageKind,
    /// Says which mods to link.
    pub selection: Selection,
    pub shown: LayerSet,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StageKind {
    /// The unpatched baseline, which `verify` builds only to learn its warnings.
    Baseline,
    /// The layers up to one that is not the top layer.
    Layer,
    Fork,
    Mods,
}

impl Stage {
    /// The stage that has exactly the `shown` layers and mods of `stack`.
    pub fn of(stack: &Stack, shown: LayerSet, label: &str) -> Self {
        let mods = |is_shown: bool| -> Vec<String> {
            stack
                .ids()
                .filter(|&layer| stack[layer].is_mod && shown.contains(layer) == is_shown)
                .map(|layer| stack[layer].name.clone())
                .collect()
        };
        let selection = Selection {
            upto: None,
            with: mods(true),
            without: mods(false),
        };
        let kind = if !selection.with.is_empty() {
            StageKind::Mods
        } else if shown == stack.own_layers() {
            StageKind::Fork
        } else if shown == LayerSet::default() {
            StageKind::Baseline
        } else {
            StageKind::Layer
        };
        Self {
            label: label.to_owned(),
            kind,
            selection,
            shown,
        }
    }
}

/// Returns the stages: each layer if `each_layer` is set, then the whole fork, then each mod alone,
/// and all mods together. Also returns the errors of the sets of mods that cannot be applied.
pub fn stages(
    setup: &Setup,
    stack: &Stack,
    each_layer: bool,
) -> Result<(Vec<Stage>, Vec<Diagnostic>)> {
    let (own, mut problems) = (stack.own_layers(), Vec::new());
    let layers = stack.ids().filter(|&layer| own.contains(layer));
    let mut stages: Vec<Stage> = layers
        .map(|layer| Stage {
            label: if each_layer {
                format!("layer `{}`", stack[layer].name)
            } else {
                "the fork".to_owned()
            },
            kind: if stack.through(layer) == own {
                StageKind::Fork
            } else {
                StageKind::Layer
            },
            selection: Selection {
                upto: Some(stack[layer].name.clone()),
                ..Selection::default()
            },
            shown: stack.through(layer),
        })
        .filter(|stage| each_layer || stage.kind == StageKind::Fork)
        .collect();
    for ModSet {
        label,
        selection,
        layers,
    } in mods::sets_to_verify(setup, stack)?
    {
        let shown = match layers {
            Ok(mods) => own.iter().chain(mods.iter()).collect(),
            Err(failure) => {
                problems.extend(failure.0);
                continue;
            }
        };
        if stages.iter().all(|stage| stage.shown != shown) {
            stages.push(Stage {
                label,
                kind: StageKind::Mods,
                selection,
                shown,
            });
        }
    }
    Ok((stages, problems))
}
