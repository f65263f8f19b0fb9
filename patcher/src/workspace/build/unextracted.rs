//! Finds the edits of the user's tree that a clean build lacks, since it is made from the layers.

use crate::core::diagnostic::{Code, Result, list_some};
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::snapshot::setup::Setup;
use crate::sys::feedback::Feedback;
use crate::sys::path;
use crate::workspace::working_copy::WorkingCopy;

const UNEXTRACTED: Code = Code::problem("unextracted-edits");

/// Returns the paths with unextracted edits. There are none if the tree was never generated.
pub fn edited_paths(setup: &Setup, snapshot: &Snapshot) -> Result<Vec<TreePath>> {
    if !path::is_folder(&setup.tree_folder()) {
        return Ok(Vec::new());
    }
    let working = WorkingCopy::load_with(setup, snapshot.clone())?;
    let edited = working.edited(working.generated(&Feedback::default())?)?;
    Ok(edited.into_iter().cloned().collect())
}

/// People may expect a build to have what they see in their tree. `purpose` is a word such as "shipped".
pub fn warn_of_unextracted_edits(setup: &Setup, snapshot: &Snapshot, purpose: &str) {
    let message = match edited_paths(setup, snapshot) {
        Ok(paths) if paths.is_empty() => return,
        Ok(paths) => format!(
            "your edits to {} have not been extracted, so they are not {purpose}",
            list_some(paths)
        ),
        Err(_) => format!("the tree cannot be read, so it may have edits that are not {purpose}"),
    };
    let feedback = setup.files.feedback;
    // The warning is printed at the end, which may be many minutes away.
    feedback.notice("Building the layers as they are, without the edits in your tree");
    let help = "to include your edits, run `patcher extract-patches`, then run this command \
         again";
    feedback.report(UNEXTRACTED.warning(message).help(help));
}
