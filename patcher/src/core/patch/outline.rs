//! Splits a patch into its header and its hunks, however damaged the hunks' lines are.

use super::Patch;
use super::parse::{MALFORMED, Reader, parse_hunk_header};
use crate::core::diagnostic::Result;

/// What a hunk's header claims, and the lines that stand below it.
pub struct RawHunk<'a> {
    /// The index of the `@@` line in the patch file.
    pub header_line: usize,
    pub heading: Vec<u8>,
    pub old_start: usize,
    pub old_count: usize,
    pub new_count: usize,
    /// As they are in the file, up to the next header or a mail signature.
    pub lines: &'a [&'a [u8]],
}

impl Patch {
    /// The patch without hunks, and its hunks unread. `lines` are those of the file, decoded.
    pub fn outline<'a>(file: &'a str, lines: &'a [&'a [u8]]) -> Result<(Self, Vec<RawHunk<'a>>)> {
        let mut reader = Reader {
            file,
            lines: lines.to_vec(),
            at: 0,
        };
        let patch = reader.header()?;
        while reader
            .peek()
            .is_some_and(|line| line.trim_ascii().is_empty())
        {
            reader.at += 1;
        }
        let mut hunks = Vec::new();
        while reader.peek().is_some() && !reader.at_signature() {
            let (old_start, counts) =
                reader.peek().and_then(parse_hunk_header).ok_or_else(|| {
                    reader
                        .error(
                            MALFORMED,
                            "no hunk header can be read here",
                            "expected `@@ -LINE,COUNT +LINE,COUNT @@`",
                        )
                        .help("restore the patch from version control, or put back the header")
                })?;
            let header_line = reader.at;
            reader.at += 1;
            while reader.peek().is_some() && !reader.starts(0, b"@@ -") && !reader.at_signature() {
                reader.at += 1;
            }
            let lines = &lines[header_line + 1..reader.at];
            hunks.push(RawHunk {
                header_line,
                heading: super::heading::of_header(reader.lines[header_line]),
                old_start,
                old_count: counts.old,
                new_count: counts.new,
                lines,
            });
        }
        Ok((patch, hunks))
    }
}
