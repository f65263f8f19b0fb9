//! Finds the place of one hunk of a damaged patch, or says why it has none.

use super::Fix;
use super::context_edit::{ContextEdit, near_matches};
use super::interpret::{DamagedBody, Interpretation, Refusal};
use crate::core::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::core::edit::Edit;
use crate::core::patch::{Hunk, HunkFinder, LineIndex, Miss, Placement, RawHunk, Sign};
use crate::core::path::TreePath;
use crate::core::text::trim_boms;

pub const AMBIGUOUS: Code = Code::problem("repair-ambiguous");
pub const NO_FIT: Code = Code::problem("repair-no-fit");
const TRUNCATED: Code = Code::problem("repair-truncated");

pub const RESTORE: &str = "restore the patch from version control, or correct it by hand";
pub const RESOLVE: &str = "run `patcher bootstrap --conflicts` to get conflict markers in the \
    tree, resolve the conflicts, then run `patcher extract-patches`";

/// How many lines on either side of an edit are used to find it when its hunk is stale.
const STALE_CONTEXT: usize = 10;

/// One hunk of a damaged patch.
pub struct DamagedHunk<'a> {
    /// The patch's name in diagnostics, and its lines.
    pub file: &'a str,
    pub patch_lines: &'a [&'a [u8]],
    pub raw: &'a RawHunk,
    pub body: DamagedBody<'a>,
    /// The patched file's path, and its text below the patch.
    pub target: &'a TreePath,
    pub source: &'a HunkFinder<'a>,
    /// A lower layer may have changed the text since the patch was written.
    pub has_layer_below: bool,
    /// The patch file ends in this hunk, in the middle of a line.
    pub ends_mid_line: bool,
}

/// A repaired hunk, with its place in the file.
pub struct PlacedHunk {
    hunk: Hunk,
    /// The line at which each of its edits starts.
    starts: Vec<usize>,
    /// How far its last edit is from where the header puts it.
    pub shift: isize,
    pub fixes: Vec<Fix>,
}

impl PlacedHunk {
    pub fn edits(&self) -> impl Iterator<Item = Edit<'_>> {
        let edits = self.hunk.edits(0).into_iter().zip(&self.starts);
        edits.map(|(edit, &at)| Edit {
            old: at..at + edit.old.len(),
            new: edit.new,
        })
    }
}

impl DamagedHunk<'_> {
    /// Finds the hunk's place in the file. `expected` is the header's line, moved as far as the
    /// previous hunk moved.
    pub fn place(&self, expected: usize) -> Result<PlacedHunk> {
        let placed = match self.body.as_written() {
            Some((hunk, is_complete)) => self.place_well_formed(hunk, is_complete, expected)?,
            None => self.place_malformed(expected)?,
        };
        if let Some(first_edit) = placed.starts.first() {
            let start = first_edit.saturating_sub(placed.hunk.leading_context());
            if !self.source.heading_allows(&placed.hunk, start) {
                return Err(self.outside_its_declaration().into());
            }
        }
        Ok(placed)
    }

    /// Places a hunk whose prefixes and counts look right. It goes at the line `expected` if it
    /// matches there, or else at its only other match; several matches are an error. If it matches
    /// nowhere, it is tried as a hunk whose context lost its prefixes, and then as a stale one.
    ///
    /// `is_complete` is false if the counts only add up with blank lines restored at its end. If
    /// such a hunk matches nowhere, it is treated as malformed instead.
    fn place_well_formed(
        &self,
        hunk: Hunk,
        is_complete: bool,
        expected: usize,
    ) -> Result<PlacedHunk> {
        match self.source.locate(&hunk, expected) {
            Placement::Shifted(at)
                if self.has_layer_below
                    && let Some(stale) = stale_place(&self.source.index, &hunk, expected, at) =>
            {
                return Err(self.ambiguous(&[stale, at]).into());
            }
            Placement::Stated(at) | Placement::Shifted(at) => {
                return Ok(self.placed_at(hunk, at, Vec::new()));
            }
            Placement::Missed(Miss::Ambiguous(mut places)) => {
                places.sort_unstable();
                return Err(self.ambiguous(&places).into());
            }
            Placement::Missed(Miss::Elsewhere(_)) => {
                return Err(self.outside_its_declaration().into());
            }
            // The missing lines were not blank ones after all.
            Placement::Missed(_) if !is_complete => return self.place_malformed(expected),
            Placement::Missed(_) => {}
        }
        // The counts are right, so only indented context can have lost its prefix unnoticed.
        if let Ok(found) = self.body.interpret(expected)
            && !found.has_wrong_counts
            && (found.lost_prefixes.iter()).all(|(_, sign)| *sign == Sign::Context)
        {
            return Ok(self.placed_at(found.hunk, found.start, vec![Fix::Prefixes]));
        }
        // A last line of context that was cut short would pass for stale context.
        if self.ends_mid_line {
            return Err(self.explain(&Refusal::Truncated).into());
        }
        self.place_stale(hunk)
            .ok_or_else(|| self.explain(&Refusal::NoFit).help(RESOLVE).into())
    }

    /// Places a hunk that has lost prefixes or has wrong counts.
    fn place_malformed(&self, expected: usize) -> Result<PlacedHunk> {
        let Interpretation {
            hunk,
            start,
            lost_prefixes,
            has_wrong_counts,
        } = (self.body.interpret(expected)).map_err(|refusal| self.explain(&refusal))?;
        let mut fixes = Vec::new();
        if !lost_prefixes.is_empty() {
            fixes.push(Fix::Prefixes);
        }
        if has_wrong_counts {
            fixes.push(Fix::Counts);
        }
        Ok(self.placed_at(hunk, start, fixes))
    }

    /// Returns the placement of a hunk that matches in full at `start`. It adds a fix to `fixes` if
    /// the header names another line, and one if the old lines differ from the file's in trailing
    /// whitespace.
    fn placed_at(&self, hunk: Hunk, start: usize, mut fixes: Vec<Fix>) -> PlacedHunk {
        if start != hunk.old_start {
            fixes.push(Fix::Shifted);
        }
        if (hunk.old_lines().zip(start..))
            .any(|(line, at)| trim_boms(line.text).0 != trim_boms(self.source.lines[at]).0)
        {
            fixes.push(Fix::TrailingSpace);
        }
        PlacedHunk {
            starts: hunk
                .edits(start)
                .iter()
                .map(|edit| edit.old.start)
                .collect(),
            shift: start as isize - hunk.old_start as isize,
            hunk,
            fixes,
        }
    }

    /// Places each edit of a hunk on its own, for when a lower layer has changed the context.
    ///
    /// Returns `None` if there is no lower layer, or if the edits are not all found in their order.
    /// It also refuses a hunk whose old lines differ in trailing whitespace from a file that is
    /// compared byte for byte.
    fn place_stale(&self, hunk: Hunk) -> Option<PlacedHunk> {
        let index = &self.source.index;
        let differs_in_trailing_space = |line: &[u8]| {
            (index.candidates(&[line]).map(|at| index.lines[at]))
                .any(|other| other != line && other.trim_ascii_end() == line.trim_ascii_end())
        };
        // A tool that trimmed the context will have trimmed the added lines too, and in a file that
        // is compared byte for byte that is a loss.
        let was_trimmed = !self.source.is_lenient
            && hunk
                .old_lines()
                .any(|line| differs_in_trailing_space(line.text));
        if was_trimmed || !self.has_layer_below {
            return None;
        }
        let edits = ContextEdit::all_of(&hunk, STALE_CONTEXT);
        let starts: Vec<usize> = edits
            .iter()
            .map(|edit| edit.locate(index))
            .collect::<Option<_>>()?;
        let shift = *starts.last()? as isize - edits.last()?.stated as isize;
        starts.is_sorted().then(|| PlacedHunk {
            hunk,
            starts,
            shift,
            fixes: vec![Fix::StaleContext],
        })
    }

    fn ambiguous(&self, places: &[usize]) -> Diagnostic {
        AMBIGUOUS
            .error(format!(
                "the hunk could belong at several places in `{}`",
                self.target
            ))
            .quoting(
                self.file,
                self.patch_lines,
                self.raw.header.index,
                "this hunk",
            )
            .note(format!(
                "the hunk could start at lines {}",
                list_some(places.iter().map(|at| at + 1))
            ))
            .help(format!(
                "write the correct line number in the hunk's `@@` header. Alternatively, \
                 {RESOLVE}"
            ))
    }

    fn outside_its_declaration(&self) -> Diagnostic {
        self.explain(&Refusal::NoFit)
            .note(
                "the hunk does match elsewhere, but not inside the declaration that its `@@` \
                 header mentions",
            )
            .help(RESOLVE)
    }

    fn explain(&self, refusal: &Refusal) -> Diagnostic {
        let header = self.raw.header.index;
        let no_fit = format!(
            "the lines of this hunk no longer match `{}`, so it cannot be placed",
            self.target
        );
        let (code, message, line, label) = match *refusal {
            Refusal::NoFit => (NO_FIT, no_fit.as_str(), header, "this hunk"),
            Refusal::Ambiguous(line) => (
                AMBIGUOUS,
                "this damaged hunk could be repaired in several ways that give different results",
                line,
                "the possible repairs first differ here",
            ),
            Refusal::UnconfirmedChange(line) => (
                AMBIGUOUS,
                "a line does not start with a space, `+` or `-`. It seems to be an added or \
                 removed line, but the line counts in the hunk's header do not confirm that",
                line,
                "expected ` `, `+` or `-` before this",
            ),
            Refusal::Truncated => (
                TRUNCATED,
                "the end of this hunk may have been cut off",
                self.raw.body.end - 1,
                "the hunk stops here",
            ),
            Refusal::TooDamaged => (
                AMBIGUOUS,
                "this hunk is too damaged to repair, because there are too many ways to \
                 interpret it",
                header,
                "this hunk",
            ),
        };
        code.error(message)
            .quoting(self.file, self.patch_lines, line, label)
            .help(RESTORE)
    }
}

/// For a hunk whose only match is at `found`, returns a place nearer to `expected` where most
/// of its lines match. That may be its real place, which a lower layer changed.
///
/// ```text
/// hunk, for line 10    line 10    line 80
///  open()              open()     open()
/// -read()              peek()     read()      the only match, but perhaps of other code
///  close()             close()    close()
/// ```
///
/// An exact match in the declaration that the hunk's heading names is trusted.
pub fn stale_place(index: &LineIndex, hunk: &Hunk, expected: usize, found: usize) -> Option<usize> {
    let old: Vec<&[u8]> = hunk.old_lines().map(|line| line.text).collect();
    let is_trusted = !hunk.heading.is_empty() && index.lines[found..].starts_with(&old);
    if is_trusted {
        return None;
    }
    near_matches(&old, index).find(|at| at.abs_diff(expected) < found.abs_diff(expected))
}
