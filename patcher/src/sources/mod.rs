//! Where a baseline's files come from.

use std::path::PathBuf;

use crate::diagnostic::Result;
use crate::fork::Fork;
use crate::settings::baseline::Baseline;

/// A folder that holds the baseline.
pub fn folder_of(fork: &Fork, baseline: &Baseline) -> Result<PathBuf> {
    let name = baseline.folder().map_or("", |folder| folder.as_str());
    let folder = fork.root().join(name);
    if folder.is_dir() {
        return Ok(folder);
    }
    let error = fork.document.error_near(&format!("\"{name}\""), format!("the baseline `{name}` is not a folder"));
    Err(error.help("put the pristine source there, or correct `path`").into())
}
