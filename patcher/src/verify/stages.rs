//! Which selections of layers and mods are checked.

use super::checklist::{Check, Report};
use super::woven::Woven;
use crate::diagnostic::Result;
use crate::disk::state::Selection;
use crate::fork::Fork;
use crate::model::stack::LayerSet;
use crate::mods;

/// One tree to be checked.
pub struct Stage {
    /// As in "`label` does not build".
    pub label: String,
    pub kind: Kind,
    pub selection: Selection,
    pub shown: LayerSet,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Built for its warnings alone.
    Baseline,
    /// A layer below the top one, on those below it.
    Layer,
    Fork,
    Mods,
}

/// The layers one by one if asked, then the whole fork, then each mod alone and all together.
pub fn stages(fork: &Fork, woven: &Woven, each_layer: bool, report: &mut Report) -> Result<Vec<Stage>> {
    let (stack, own) = (&woven.rules().stack, woven.layers());
    let layers = stack.ids().filter(|&layer| own.contains(layer));
    let mut stages: Vec<Stage> = layers
        .map(|layer| Stage {
            label: if each_layer { format!("layer `{}`", stack[layer].name) } else { "the fork".to_owned() },
            kind: if stack.through(layer) == own { Kind::Fork } else { Kind::Layer },
            selection: Selection { upto: Some(stack[layer].name.clone()), ..Selection::default() },
            shown: stack.through(layer),
        })
        .filter(|stage| each_layer || stage.kind == Kind::Fork)
        .collect();
    let mods = mods::selections_to_verify(fork)?;
    for (label, selection) in mods.into_iter().chain([("the enabled mods".to_owned(), Selection::default())]) {
        let shown = match fork.stack(&selection) {
            // The order of the mods depends on the selection; their names do not.
            Ok((theirs, shown)) => {
                theirs.ids().filter(|&id| shown.contains(id)).filter_map(|id| stack.find(&theirs[id].name)).collect()
            }
            Err(failure) => {
                report.record(Check::Apply, failure.0);
                continue;
            }
        };
        if stages.iter().all(|stage| stage.shown != shown) {
            stages.push(Stage { label, kind: Kind::Mods, selection, shown });
        }
    }
    Ok(stages)
}
