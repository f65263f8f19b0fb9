//! One file's unified diff: reading it, writing it, and finding where its hunks belong.

mod amend;
pub mod base85;
mod binary;
pub mod blob_id;
mod body;
mod draw;
mod git_header;
mod header;
mod heading;
mod line_index;
mod naming;
mod outline;
mod parse;
mod pin;
mod place;
mod quote;
mod readable;
mod write;

pub use binary::{BinaryDelta, DeltaFault, apply_git_delta, inflate_block};
pub use body::{
    BodyLine, HunkBuilder, HunkHeader, LineCounts, LineRules, MAX_TRIMMED_CONTEXT, decode_file,
    hunk_ranges,
};
pub use draw::Drawing;
pub use git_header::HeaderLine;
pub use header::{UNSAFE_PATH, has_source_header, may_hold_delta};
pub use line_index::LineIndex;
pub use outline::RawHunk;
pub use place::{HunkFinder, Miss, Placement};
pub use quote::unquote;
pub use readable::ReadableDiff;
pub use write::DiffStyle;

use self::heading::Declarations;
use super::file::{Content, Mode};
use super::path::TreePath;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch {
    /// The text above the first header, with LF line ends. A rewrite keeps it.
    pub description: Vec<u8>,
    pub operation: Operation,
    /// The mode before, where the patch states one.
    pub old_mode: Option<Mode>,
    /// The mode after, where the patch sets one.
    pub new_mode: Option<Mode>,
    pub hunks: Vec<Hunk>,
    /// A binary file has this instead of hunks.
    pub delta: Option<BinaryDelta>,
    /// An editor or a checkout gave the patch's own lines CRLF ends.
    pub saved_with_crlf: bool,
    /// The patch file as it was read, so that [`Patch::write_over`] can keep its bytes.
    pub saved: Option<Content>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Operation {
    #[default]
    Modify,
    Create,
    Delete,
    Rename(TreePath),
    Copy(TreePath),
}

impl Operation {
    /// The other file that the operation reads.
    pub fn source(&self) -> Option<&TreePath> {
        match self {
            Self::Rename(source) | Self::Copy(source) => Some(source),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hunk {
    /// The index of the first old line, or of the line that a bare insertion goes before.
    pub old_start: usize,
    /// The index of the `@@` line in the patch file.
    pub header_line: usize,
    /// The declaration that the hunk must lie in, from `patcher:in` on its `@@` line. Empty if none.
    pub heading: Vec<u8>,
    text: Vec<u8>,
    lines: Vec<StoredLine>,
}

#[derive(Clone, Debug, PartialEq)]
struct StoredLine {
    sign: Sign,
    /// Where the line ends in the hunk's `text`; it starts where the one before ends.
    end: usize,
    patch_line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sign {
    Context,
    Removed,
    Added,
}

#[derive(Clone, Copy, Debug)]
pub struct HunkLine<'a> {
    pub sign: Sign,
    /// Includes the LF, except for a last line that has none.
    pub text: &'a [u8],
    /// The line's index in the patch file.
    pub patch_line: usize,
}

impl Hunk {
    /// An empty hunk with capacity for about `lines` lines.
    fn with_room(old_start: usize, header_line: usize, lines: usize) -> Self {
        const USUAL_LINE: usize = 48;
        Self {
            old_start,
            header_line,
            heading: Vec::new(),
            text: Vec::with_capacity(lines * USUAL_LINE),
            lines: Vec::with_capacity(lines),
        }
    }

    pub fn push(&mut self, sign: Sign, text: &[u8], patch_line: usize) {
        self.push_parts(sign, text, b"", patch_line);
    }

    fn push_all(&mut self, sign: Sign, lines: &[&[u8]]) {
        for line in lines {
            self.push(sign, line, 0);
        }
    }

    fn push_parts(&mut self, sign: Sign, content: &[u8], line_end: &[u8], patch_line: usize) {
        self.text.extend_from_slice(content);
        self.text.extend_from_slice(line_end);
        self.lines.push(StoredLine {
            sign,
            end: self.text.len(),
            patch_line,
        });
    }

    pub fn lines(&self) -> impl Iterator<Item = HunkLine<'_>> {
        let mut start = 0;
        self.lines.iter().map(move |line| HunkLine {
            sign: line.sign,
            text: &self.text[std::mem::replace(&mut start, line.end)..line.end],
            patch_line: line.patch_line,
        })
    }

    /// How many lines of context stand above the hunk's first change.
    pub fn leading_context(&self) -> usize {
        self.lines()
            .take_while(|line| line.sign == Sign::Context)
            .count()
    }

    /// The first line of context that lies more than `reach` lines from every change.
    pub fn context_beyond(&self, reach: usize) -> Option<HunkLine<'_>> {
        if self.lines.len() <= reach {
            return None;
        }
        let changes: Vec<usize> = (0..self.lines.len())
            .filter(|&at| self.lines[at].sign != Sign::Context)
            .collect();
        let is_far = |at: usize| {
            let next = changes.partition_point(|&change| change.saturating_add(reach) < at);
            changes.get(next).is_none_or(|&change| change > at + reach)
        };
        self.lines()
            .nth((0..self.lines.len()).find(|&at| is_far(at))?)
    }

    pub fn old_lines(&self) -> impl Iterator<Item = HunkLine<'_>> {
        self.lines().filter(|line| line.sign != Sign::Added)
    }

    pub fn new_lines(&self) -> impl Iterator<Item = HunkLine<'_>> {
        self.lines().filter(|line| line.sign != Sign::Removed)
    }
}

impl Patch {
    /// The content of the file that a `Create` patch adds.
    pub fn created(&self) -> Vec<u8> {
        self.hunks
            .iter()
            .flat_map(Hunk::new_lines)
            .flat_map(|line| line.text)
            .copied()
            .collect()
    }
}

#[cfg(test)]
mod tests;
