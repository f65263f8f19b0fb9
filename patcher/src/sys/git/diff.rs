//! Diffs in git's own layout, so that exported mail matches what `git format-patch` writes.

use git2::{Diff, DiffOptions, DiffStatsFormat, Patch};

/// Returns the diff from its first `@@` line on, or `None` if it has no hunk.
pub fn hunks(old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let mut options = DiffOptions::new();
    options.indent_heuristic(true).force_text(true);
    let patch = Patch::from_buffers(old, None, new, None, Some(&mut options))
        .and_then(|mut patch| patch.to_buf())
        .ok()?;
    Some(patch[memchr::memmem::find(&patch, b"\n@@ ")? + 1..].to_vec())
}

/// Returns the diffstat that `git format-patch` puts above `diffs`.
pub fn stat(diffs: &[u8]) -> Vec<u8> {
    const WIDTH: usize = 72;
    let format = DiffStatsFormat::FULL | DiffStatsFormat::INCLUDE_SUMMARY;
    Diff::from_buffer(diffs)
        .and_then(|diff| diff.stats()?.to_buf(format, WIDTH))
        .map(|list| list.to_vec())
        .unwrap_or_default()
}
