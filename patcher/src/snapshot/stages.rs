//! Which selections of layers and mods are checked.

use super::setup::Setup;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::stack::{LayerSet, Selection, Stack};
use crate::snapshot::mods::{self, ModSet};

/// One tree to be checked.
pub struct Stage {
    /// As in "`label` does not build".
    pub label: String,
    pub kind: StageKind,
    pub selection: Selection,
    pub shown: LayerSet,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StageKind {
    /// Built for its warnings alone.
    Baseline,
    /// A layer below the top one, on those below it.
    Layer,
    Fork,
    Mods,
}

/// The layers one by one if asked, then the whole fork, then each mod alone and all together.
/// Also gives what keeps a set of mods from being applied at all.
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
