//! Finds the edits of the user's tree that a clean build lacks, since it is made from the layers.

use crate::core::diagnostic::Result;
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::sys::feedback::Feedback;
use crate::sys::path;
use crate::workspace::working_copy::WorkingCopy;

/// Returns the paths with unextracted edits. There are none if the tree was never generated.
pub fn edited_paths(setup: &Setup, snapshot: &Snapshot) -> Result<Vec<TreePath>> {
    if !path::is_folder(&setup.tree_folder()) {
        return Ok(Vec::new());
    }
    let working = WorkingCopy::load_with(setup, snapshot.clone())?;
    let edited = working.edited(working.generated(&Feedback::default())?)?;
    Ok(edited.into_iter().cloned().collect())
}
