//! Accepts the baseline as it is now.

use crate::core::diagnostic::Result;
use crate::core::document::BAD_SETTING;
use crate::snapshot::lock::Lock;
use crate::workspace::{Guard, Intent, Workspace};

pub fn lock(workspace: &Workspace) -> Result<Lock> {
    // Lock: the baseline is expected to differ, and that must not hide a patch that does not apply.
    // Proof: the layers' other faults can be mended only once their baseline is accepted.
    let (lock, _) =
        workspace.transact(Intent::on_layers(&[Guard::Lock, Guard::Proof]), |draft| {
            let snapshot = draft.snapshot()?;
            // A damaged lock is what this command mends, but one from a later release may hold more than we could write back.
            if let Some(Err(failure)) = snapshot.lock.as_deref().map(Lock::parse)
                && failure.0.iter().any(|problem| problem.code != BAD_SETTING)
            {
                return Err(failure);
            }
            let lock = snapshot.proven_lock(draft.feedback())?;
            draft.put_lock(&lock)?;
            draft.prove_all();
            Ok(lock)
        })?;
    Ok(lock)
}
