//! Leaves out the disabled mods that a change to the layers would break.
//!
//! A change rewrites the patches of every mod, enabled or not, so that they keep applying. But a mod that is
//! not in the tree must not block the change. Such an *unfit* mod keeps its files, and the user gets a warning.
//!
//! ```text
//! the disabled mod `fog` has    -view(10);
//!                               +view(4);
//! the user extracts             view(10); -> view(12);
//! ```
//!
//! Here the extract succeeds without `fog` and the mods that depend on it.

use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::core::family::{Family, OnMiss, Sources};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};

const MOD_UNFIT: Code = Code::problem("mod-unfit");

/// Layers and mods that a change would break, each with the reason.
pub type Broken = Vec<(LayerId, Diagnostic)>;

/// The result of [`without_unfit_mods`].
pub struct Fitted<T> {
    /// The weave of `layers`, as the successful attempt left it.
    pub family: Family,
    /// All layers and mods, except for the unfit mods and those that depend on them.
    pub layers: LayerSet,
    pub unfit_mods: Broken,
    /// What the successful attempt returned.
    pub value: T,
}

/// Weaves all layers and mods and calls `attempt`, which tries the change and returns the layers that it breaks.
///
/// If a mod outside `shown` is broken or does not apply, this starts again without that mod. If any other layer
/// is, this fails. A hunk of a shown layer that `on_miss` turned into conflict markers counts as applied.
pub fn without_unfit_mods<T>(
    sources: &Sources,
    shown: &LayerSet,
    rules: &Rules,
    on_miss: OnMiss,
    attempt: impl Fn(&mut Family) -> Result<(T, Broken)>,
) -> Result<Fitted<T>> {
    let stack = &rules.stack;
    let mut layers = stack.all();
    let mut unfit_mods = Vec::new();
    loop {
        let mut family = Family::weave(sources, &layers, rules, on_miss);
        let mut broken: Broken = family
            .errors()
            .filter(|problem| !(problem.drawn && shown.contains(problem.layer)))
            .map(|problem| (problem.layer, problem.diagnostic.clone()))
            .collect();
        if broken.is_empty() {
            let value;
            (value, broken) = attempt(&mut family)?;
            if broken.is_empty() {
                return Ok(Fitted {
                    family,
                    layers,
                    unfit_mods,
                    value,
                });
            }
        }
        let (mut disabled, fatal): (Broken, Broken) = broken
            .into_iter()
            .partition(|(layer, _)| stack[*layer].is_mod && !shown.contains(*layer));
        Failure::unless_empty(fatal.into_iter().map(|(_, error)| error).collect())?;
        // One at a time, because the others may only be broken as a consequence.
        let (unfit, reason) = disabled.swap_remove(0);
        layers = stack.without(&layers, unfit);
        unfit_mods.push((unfit, reason));
    }
}

/// The warning that the disabled mod `name` no longer fits `file`.
pub fn mod_unfit(name: &str, file: &str) -> Diagnostic {
    MOD_UNFIT
        .warning(format!(
            "the disabled mod `{name}` does not apply to this version of the file, so the mod's \
             changes to it were not updated"
        ))
        .in_file(file)
        .help(format!(
            "to update the mod, run `patcher bootstrap --conflicts --with {name}`, resolve the \
             conflicts in the tree, then extract your edits"
        ))
}
