//! Reads the lines of a hunk. The rules for CRs, BOMs and a missing last newline are all here.
//!
//! The parser, `repair`, the import and the check for leaks find a hunk's end in different ways,
//! because they trust its header to different degrees. They all read its lines with [`LineRules`].

use std::borrow::Cow;
use std::ops::Range;

use super::{Hunk, Operation, Patch, Sign, heading};
use crate::core::text::{self, TextRule};

/// Editors trim blank lines from the end of a file, so the last hunk may lack this many blank
/// lines of context.
pub const MAX_TRIMMED_CONTEXT: usize = 3;

/// Undoes what an editor may have done to a patch file as a whole: converts UTF-16 to UTF-8, and
/// removes a leading BOM. All other bytes stay as they are.
pub fn decode_file(bytes: &[u8]) -> Cow<'_, [u8]> {
    match text::from_utf16(bytes) {
        Some(utf8) => Cow::Owned(text::trim_boms(&utf8).0.to_vec()),
        None => Cow::Borrowed(text::trim_boms(bytes).0),
    }
}

/// Decides which CRs and BOMs in a hunk are part of the patched file's text.
#[derive(Clone, Copy, Default)]
pub struct LineRules {
    /// The patched file is compared byte for byte, so its CRs and BOM are content.
    pub is_exact: bool,
    /// Each line of the patch file has one CR that an editor or a checkout added.
    saved_with_crlf: bool,
}

impl LineRules {
    /// The rules for the hunks of `patch`, whose file has the text rule `rule`. A patch that
    /// creates a file is always exact, as there is no old file to take line ends from.
    pub fn of(patch: &Patch, rule: TextRule) -> Self {
        Self {
            is_exact: rule == TextRule::Exact || patch.operation == Operation::Create,
            saved_with_crlf: patch.saved_with_crlf,
        }
    }

    /// Reads `lines[index]`, together with the `\ No newline at end of file` below it, if any.
    pub fn read<'a>(self, lines: &[&'a [u8]], index: usize) -> Option<BodyLine<'a>> {
        let line = lines.get(index)?;
        let mut text = line.strip_suffix(b"\n").unwrap_or(line);
        if self.saved_with_crlf {
            text = text.strip_suffix(b"\r").unwrap_or(text);
        }
        let next = lines.get(index + 1);
        let has_newline = !next.is_some_and(|next| next.starts_with(b"\\ "));
        // CRs are a line end only before a newline.
        if has_newline && !self.is_exact {
            text = text::trim_crs(text).0;
        }
        Some(BodyLine {
            text,
            has_newline,
            index,
        })
    }

    /// Reads the lines in `range`, whatever their prefixes.
    pub fn read_all<'a>(
        self,
        lines: &[&'a [u8]],
        range: Range<usize>,
    ) -> impl Iterator<Item = BodyLine<'a>> {
        let lines = &lines[..range.end];
        std::iter::successors(self.read(lines, range.start), move |line| {
            self.read(lines, line.next_index())
        })
    }
}

/// One line of a hunk.
#[derive(Clone, Copy)]
pub struct BodyLine<'a> {
    /// The line without its end. It includes the prefix until [`BodyLine::split_prefix`].
    pub text: &'a [u8],
    /// False if `\ No newline at end of file` follows.
    pub has_newline: bool,
    /// The line's index in the patch file.
    pub index: usize,
}

impl BodyLine<'_> {
    /// Returns the line's sign and the rest of the line, or `None` if it has no prefix.
    /// A blank line is context whose space was trimmed.
    pub fn split_prefix(self) -> Option<(Sign, Self)> {
        let (sign, text) = match self.text {
            [b' ', text @ ..] => (Sign::Context, text),
            [b'-', text @ ..] => (Sign::Removed, text),
            [b'+', text @ ..] => (Sign::Added, text),
            _ if self.is_blank() => (Sign::Context, self.text),
            _ => return None,
        };
        Some((sign, Self { text, ..self }))
    }

    /// Whether the line has nothing but its end.
    pub fn is_blank(self) -> bool {
        text::trim_crs(self.text).0.is_empty()
    }

    /// The index of the hunk's next line in the patch file.
    pub fn next_index(self) -> usize {
        self.index + if self.has_newline { 1 } else { 2 }
    }
}

/// How many lines a hunk has in the old file and in the new one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineCounts {
    pub old: usize,
    pub new: usize,
}

impl LineCounts {
    /// The counts on a `@@` line, whether or not its line numbers make sense.
    pub fn in_header(line: &[u8]) -> Option<Self> {
        let (old, new, _) = hunk_ranges(line)?;
        Some(Self {
            old: split_range(old)?.1,
            new: split_range(new)?.1,
        })
    }

    /// The counts with one more line of this sign.
    pub fn plus(self, sign: Sign) -> Self {
        Self {
            old: self.old + usize::from(sign != Sign::Added),
            new: self.new + usize::from(sign != Sign::Removed),
        }
    }

    /// Whether neither count is greater than that of `limit`.
    pub fn is_within(self, limit: Self) -> bool {
        self.old <= limit.old && self.new <= limit.new
    }
}

/// What a `@@` line states.
pub struct HunkHeader {
    /// The line's index in the patch file.
    pub index: usize,
    /// See [`Hunk::old_start`].
    pub old_start: usize,
    pub counts: LineCounts,
    /// See [`Hunk::heading`].
    pub heading: Vec<u8>,
}

impl HunkHeader {
    /// The start of the new range follows from the other numbers, so it may be written `_`.
    pub fn parse(line: &[u8], index: usize) -> Option<Self> {
        let (old, new, rest) = hunk_ranges(line)?;
        let (old_start, old) = split_range(old)?;
        let (new_start, new) = split_range(new)?;
        if new_start != "_" {
            number(new_start)?;
        }
        Some(Self {
            index,
            old_start: number(old_start)?.checked_sub(usize::from(old > 0))?,
            counts: LineCounts { old, new },
            heading: heading::after_ranges(rest),
        })
    }
}

/// Splits `@@ -1,2 +3,4 @@ text` into `1,2`, `3,4` and ` @@ text`.
pub fn hunk_ranges(line: &[u8]) -> Option<(&str, &str, &[u8])> {
    let rest = line.strip_prefix(b"@@ -")?;
    let (ranges, rest) = rest.split_at(memchr::memmem::find(rest, b" @@")?);
    let (old, new) = str::from_utf8(ranges).ok()?.split_once(" +")?;
    Some((old, new, rest))
}

/// Splits `START,COUNT`. A count that is left out is 1.
fn split_range(range: &str) -> Option<(&str, usize)> {
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    Some((start, number(count)?))
}

fn number(digits: &str) -> Option<usize> {
    digits.parse::<u32>().ok().map(|number| number as usize)
}

/// Collects lines into a [`Hunk`], and removes the BOM from the first line of the file.
pub struct HunkBuilder {
    pub hunk: Hunk,
    /// The lines that were pushed so far.
    pub counts: LineCounts,
    may_have_bom: bool,
}

impl HunkBuilder {
    /// `start` is the index of the hunk's first line in the old file.
    pub fn new(header: &HunkHeader, start: usize, rules: LineRules) -> Self {
        let room = header.counts.old.max(header.counts.new).min(64) + 4;
        let mut hunk = Hunk::with_room(header.old_start, header.index, room);
        hunk.heading.clone_from(&header.heading);
        Self {
            hunk,
            counts: LineCounts::default(),
            may_have_bom: start == 0 && !rules.is_exact,
        }
    }

    /// `line` is without its prefix.
    pub fn push(&mut self, sign: Sign, line: BodyLine) {
        let is_first = sign != Sign::Added && self.counts.old == 0
            || sign != Sign::Removed && self.counts.new == 0;
        self.counts = self.counts.plus(sign);
        let mut text = line.text;
        if self.may_have_bom && is_first {
            text = text::trim_boms(text).0;
        }
        if line.has_newline {
            self.hunk.push_parts(sign, text, b"\n", line.index);
        } else if !text.is_empty() {
            // The text is empty for a file that holds only a BOM, and such a file has no line.
            self.hunk.push_parts(sign, text, b"", line.index);
        }
    }
}
