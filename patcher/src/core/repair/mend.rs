//! Repairs one patch file, given the text that it applies to.
//!
//! The hunks are placed and applied, and the patch is then written afresh from the result.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Serialize;

use super::hunk::{AMBIGUOUS, DamagedHunk, NO_FIT, PlacedHunk, RESOLVE, RESTORE};
use super::interpret::DamagedBody;
use crate::core::code::Syntax;
use crate::core::conflict;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::diff::Change;
use crate::core::edit::{self, Edit, runs_made_by};
use crate::core::patch::{
    DiffStyle, Drawing, HunkFinder, LineRules, Operation, Patch, RawHunk, decode_file,
};
use crate::core::path::TreePath;
use crate::core::text::{self, BOM, TextRule, has_only_crs};

/// A kind of damage that was repaired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fix {
    Encoding,
    Bom,
    LineEnds,
    Prefixes,
    Counts,
    TrailingSpace,
    Shifted,
    StaleContext,
    Merged,
    #[cfg_attr(not(feature = "full"), expect(dead_code))]
    Updated,
}

/// All that is needed to repair one patch, apart from its bytes.
pub struct Mending<'a> {
    /// The patch's name in diagnostics.
    pub file: &'a str,
    pub target: &'a TreePath,
    pub rule: TextRule,
    pub style: DiffStyle,
    /// The text of `target` below the patch.
    pub source: &'a [u8],
    /// Without a lower layer the context cannot be stale, since the lock pins the baseline.
    pub has_layer_below: bool,
}

/// The result of applying a patch.
struct Applied {
    text: Vec<u8>,
    /// The runs of lines that the patch changed.
    runs: Vec<Change>,
    fixes: BTreeSet<Fix>,
}

/// Like [`decode_file`], and also converts line ends that are a CR alone, which the parser refuses.
pub fn decoded(bytes: &[u8]) -> Cow<'_, [u8]> {
    let decoded = decode_file(bytes);
    if has_only_crs(bytes) {
        text::swapped(&decoded, b'\r', b'\n').into()
    } else {
        decoded
    }
}

impl Mending<'_> {
    /// Returns the repaired patch and what was wrong with it. It fails if the damage cannot be
    /// repaired, as when a hunk has no place.
    ///
    /// Returns `None` if the patch needs no repair. It also leaves alone a patch that parses but
    /// holds conflict markers, and a deletion that lists only part of its file.
    pub fn mend(&self, bytes: &[u8]) -> Result<Option<(Vec<u8>, Vec<Fix>)>> {
        let decoded = decoded(bytes);
        let patch_lines = text::lines(&decoded);
        let (mut patch, raw_hunks) = Patch::outline(self.file, &patch_lines)?;
        let rules = LineRules::of(&patch, self.rule);
        let old = text::lines(self.source);
        let parsed = Patch::parse(self.file, bytes, self.rule);
        if patch_lines.iter().any(|line| conflict::is_marker(line)) {
            return parsed.map(|_| None);
        }
        let undamaged = parsed.ok().and_then(|patch| apply_undamaged(&patch, &old));
        let is_undamaged = undamaged.is_some();
        let Applied {
            text: result,
            mut runs,
            mut fixes,
        } = match undamaged {
            Some(applied) => applied,
            None => self.apply_damaged(&patch_lines, &raw_hunks, rules, &old)?,
        };
        let has_converted_ends = patch.saved_with_crlf || has_only_crs(bytes);
        if rules.is_exact && has_converted_ends && result != self.source {
            let message = "the line endings of this patch were converted, so there is no way to \
                tell which lines of its file should end in a carriage return (CR)";
            return Err(AMBIGUOUS
                .error(message)
                .in_file(self.file)
                .help(RESTORE)
                .into());
        }
        if patch.operation != Operation::Delete {
            // The patch's own runs are kept, since the lock identifies excused changes by them.
            let new = text::lines(&result);
            runs.retain(|run| {
                old[run.old.clone()] != new[run.new.clone()] && result != self.source
            });
            let syntax = Syntax::or_plain(self.target);
            patch.hunks = Drawing::new(&old, &new, &[]).hunks_of(&runs, self.style, Some(syntax));
        } else if !result.is_empty() && result != self.source {
            // A deletion that lists only part of the file is left for the weave to report.
            return Ok(None);
        }
        if patch.operation == Operation::Modify
            && patch.new_mode.is_none()
            && patch.hunks.is_empty()
        {
            if is_undamaged {
                return Ok(None);
            }
            return Err(NO_FIT
                .error("this patch would change nothing after it was repaired")
                .in_file(self.file)
                .help("remove the patch, or restore it from version control")
                .into());
        }

        let written = patch.write(self.target, self.style);
        let count = |text: &[u8], needle: &[u8]| memchr::memmem::find_iter(text, needle).count();
        let dropped = |needle| !rules.is_exact && count(&written, needle) < count(&decoded, needle);
        if text::has_utf16_bom(bytes) {
            fixes.insert(Fix::Encoding);
        }
        if bytes.starts_with(BOM) || dropped(BOM) {
            fixes.insert(Fix::Bom);
        }
        if has_converted_ends || dropped(b"\r\n") {
            fixes.insert(Fix::LineEnds);
        }
        Ok((!fixes.is_empty()).then(|| (written, fixes.into_iter().collect())))
    }

    /// Applies to the lines `old` a patch that does not parse, or whose hunks do not match where
    /// they say. Fails if a hunk cannot be placed, or if two hunks overlap.
    fn apply_damaged(
        &self,
        patch_lines: &[&[u8]],
        raw_hunks: &[RawHunk],
        rules: LineRules,
        old: &[&[u8]],
    ) -> Result<Applied> {
        let mut source = HunkFinder::new(old);
        source.is_lenient = !rules.is_exact;
        let ends_mid_line = patch_lines
            .last()
            .is_some_and(|line| !line.ends_with(b"\n"));
        let context = usize::from(self.style.context);
        let mut shift = 0;
        let placed = collect_all(raw_hunks.iter().enumerate().map(|(index, raw)| {
            let is_last = index + 1 == raw_hunks.len();
            let hunk = DamagedHunk {
                file: self.file,
                patch_lines,
                raw,
                body: DamagedBody::new(raw, patch_lines, rules, &source, context, is_last),
                target: self.target,
                source: &source,
                has_layer_below: self.has_layer_below,
                ends_mid_line: is_last && ends_mid_line,
            };
            // An empty file has only one place, whichever line the header gives.
            let expected = if old.is_empty() {
                0
            } else {
                raw.header.old_start.saturating_add_signed(shift)
            };
            hunk.place(expected).inspect(|placed| shift = placed.shift)
        }))?;
        let mut edits: Vec<Edit> = placed.iter().flat_map(PlacedHunk::edits).collect();
        edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
        let Some(text) = edit::apply_checked(old, edits.clone()) else {
            let message = "the hunks of this patch cannot be combined. Either two of them change \
                the same lines, or a hunk continues after a last line that has no newline";
            return Err(NO_FIT
                .error(message)
                .in_file(self.file)
                .help(RESOLVE)
                .into());
        };
        Ok(Applied {
            text,
            runs: runs_made_by(&edits),
            fixes: placed
                .iter()
                .flat_map(|hunk| &hunk.fixes)
                .copied()
                .collect(),
        })
    }
}

/// `None` unless every hunk matches where it says.
fn apply_undamaged(patch: &Patch, old: &[&[u8]]) -> Option<Applied> {
    Some(Applied {
        text: patch.apply_unshifted(old)?,
        runs: runs_made_by(&patch.edits(&patch.place(old))),
        fixes: BTreeSet::new(),
    })
}
