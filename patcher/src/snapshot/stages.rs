//! Which selections of layers and mods are checked.

use super::setup::Setup;
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::stack::{LayerSet, Selection, Stack};
use crate::snapshot::mods;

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
    let mods = mods::selections_to_verify(setup)?;
    for (label, selection) in mods
        .into_iter()
        .chain([("the enabled mods".to_owned(), Selection::default())])
    {
        let shown = match setup.stack(&selection) {
            // The order of the mods depends on the selection; their names do not.
            Ok((theirs, shown)) => theirs
                .ids()
                .filter(|&id| shown.contains(id))
                .filter_map(|id| stack.find(&theirs[id].name))
                .collect(),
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
