//! Moves the fork to a new baseline.

use crate::diagnostic::Result;
use crate::fork::Fork;

pub fn refuse_if_under_way(_fork: &Fork) -> Result<()> {
    Ok(())
}
