//! Splits a patch into its header and its hunks without trusting the hunks' counts or prefixes.
//! `repair` starts from this, since the parser stops at damage.

use std::ops::Range;

use super::parse::{MALFORMED, Reader};
use super::{HunkHeader, Patch};
use crate::core::diagnostic::Result;

/// A hunk whose lines have not been read yet.
pub struct RawHunk {
    pub header: HunkHeader,
    /// The lines of the patch file up to the next hunk, a mail signature or the end.
    pub body: Range<usize>,
}

impl Patch {
    /// Returns the patch without its hunks, and where each hunk lies in `lines`.
    pub fn outline(file: &str, lines: &[&[u8]]) -> Result<(Self, Vec<RawHunk>)> {
        let mut reader = Reader { file, lines, at: 0 };
        let patch = reader.header()?;
        reader.skip_blank_lines();
        let is_done = |reader: &Reader| reader.peek().is_none() || reader.at_signature();
        let mut hunks = Vec::new();
        while !is_done(&reader) {
            let header = HunkHeader::parse(lines[reader.at], reader.at).ok_or_else(|| {
                reader
                    .error(
                        MALFORMED,
                        "a hunk should start here, but this line is not a valid hunk header",
                        "expected `@@ -LINE,COUNT +LINE,COUNT @@`",
                    )
                    .help("restore the patch from version control, or put back the header")
            })?;
            reader.at += 1;
            while !is_done(&reader) && !reader.starts(0, b"@@ -") {
                reader.at += 1;
            }
            let body = header.index + 1..reader.at;
            hunks.push(RawHunk { header, body });
        }
        Ok((patch, hunks))
    }
}
