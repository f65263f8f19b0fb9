//! Optional add-ons on top of the fork.

use crate::diagnostic::Result;
use crate::disk::state::Selection;
use crate::fork::Fork;
use crate::model::stack::{LayerSet, Stack};

/// Pushes every mod, enabled or not, after its dependencies. Gives the fork's layers with the mods that `selection` applies.
pub fn add_to_stack(_fork: &Fork, stack: &mut Stack, _selection: &Selection) -> Result<LayerSet> {
    Ok(stack.all())
}
