//! Mends one patch, given the text that it applies to.

use crate::core::code::Syntax;
use std::collections::BTreeSet;

use serde::Serialize;

use super::context_edit::ContextEdit;
use super::hunk_match::{HunkMatch, TextBelow};
use super::reading::{DamagedBody, Doubt};
use crate::core::conflict;
use crate::core::diagnostic::{Code, Diagnostic, Result, collect_all, list_some};
use crate::core::diff::Change;
use crate::core::edit;
use crate::core::edit::{Edit, runs_made_by};
use crate::core::patch::{
    Declarations, DiffStyle, Drawing, Hunk, HunkLine, Operation, Patch, RawHunk, Sign,
};
use crate::core::path::TreePath;
use crate::core::text::{
    BOM, TextRule, has_only_crs, {self},
};

const AMBIGUOUS: Code = Code::problem("repair-ambiguous");
const TRUNCATED: Code = Code::problem("repair-truncated");
const NO_FIT: Code = Code::problem("repair-no-fit");

const RESTORE: &str = "restore the patch from version control, or correct it by hand";
const RESOLVE: &str = "run `patcher bootstrap --conflicts`, resolve the markers in the tree, then run `patcher extract-patches`";

/// How much of a stale hunk is searched for on either side of each edit.
const REACH: usize = 10;

/// A kind of damage that was mended.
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
}

pub struct Mending<'a> {
    /// The patch as diagnostics name it.
    pub file: &'a str,
    pub target: &'a TreePath,
    pub rule: TextRule,
    pub style: DiffStyle,
    pub source: &'a [u8],
    pub has_layer_below: bool,
}

/// A hunk, read and placed.
struct Placed {
    hunk: Hunk,
    /// Where each of its edits starts.
    starts: Vec<usize>,
    /// How far its last line is from where the header puts it.
    shift: isize,
    fixes: Vec<Fix>,
}

/// A patch file as UTF-8 without a BOM, and with LFs if it had only CRs.
pub fn decoded(bytes: &[u8]) -> Vec<u8> {
    let decoded = text::trim_boms(text::from_utf16(bytes).as_deref().unwrap_or(bytes))
        .0
        .to_vec();
    if has_only_crs(bytes) {
        text::swapped(&decoded, b'\r', b'\n')
    } else {
        decoded
    }
}

impl Mending<'_> {
    /// The patch written anew, with what was wrong with it; `None` if nothing was.
    pub fn mend(&self, bytes: &[u8]) -> Result<Option<(Vec<u8>, Vec<Fix>)>> {
        let saved = decoded(bytes);
        let saved_lines = text::lines(&saved);
        let (mut patch, _) = Patch::outline(self.file, &saved_lines)?;
        let source = TextBelow {
            lines: text::lines(self.source),
            lookup: Default::default(),
            is_exact: self.rule == TextRule::Exact || patch.operation == Operation::Create,
            may_have_changed: self.has_layer_below,
        };
        let parsed = Patch::parse(self.file, bytes, self.rule);
        if saved_lines.iter().any(|line| conflict::is_marker(line)) {
            return parsed.map(|_| None);
        }
        let syntax = Syntax::or_plain(self.target);
        let sound = parsed.as_ref().ok().and_then(|patch| {
            let result = patch.apply_unshifted(&source.lines)?;
            Some((
                result,
                runs_made_by(&patch.edits(&patch.place(&source.lines))),
            ))
        });
        let is_sound = sound.is_some();
        let mut fixes = BTreeSet::new();
        let (result, mut runs) = match sound {
            Some(read) => read,
            None => self.read(&saved_lines, patch.saved_with_crlf, &source, &mut fixes)?,
        };
        let has_other_ends = patch.saved_with_crlf || has_only_crs(bytes);
        if source.is_exact && has_other_ends && result != self.source {
            let message = "the patch has converted line ends, so nothing tells which of its file's lines end in a CR";
            return Err(AMBIGUOUS
                .error(message)
                .in_file(self.file)
                .help(RESTORE)
                .into());
        }
        if patch.operation != Operation::Delete {
            // Each change is drawn as it was, since the lock knows the changes that it excuses by that.
            let new = text::lines(&result);
            runs.retain(|run| {
                source.lines[run.old.clone()] != new[run.new.clone()] && result != self.source
            });
            patch.hunks =
                Drawing::new(&source.lines, &new, &[]).hunks_of(&runs, self.style, Some(syntax));
        } else if !result.is_empty() && result != self.source {
            return Ok(None);
        }
        if patch.operation == Operation::Modify
            && patch.new_mode.is_none()
            && patch.hunks.is_empty()
        {
            let error = NO_FIT
                .error("once mended, this patch would change nothing")
                .in_file(self.file);
            return if is_sound {
                Ok(None)
            } else {
                Err(error
                    .help("remove it, or restore it from version control")
                    .into())
            };
        }

        let written = patch.write(self.target, self.style);
        let fewer = |old: &[u8], needle: &[u8]| {
            memchr::memmem::find_iter(&written, needle).count()
                < memchr::memmem::find_iter(old, needle).count()
        };
        let as_saved = [
            (Fix::Encoding, text::has_utf16_bom(bytes)),
            (
                Fix::Bom,
                bytes.starts_with(BOM) || !source.is_exact && fewer(&saved, BOM),
            ),
            (
                Fix::LineEnds,
                has_other_ends || !source.is_exact && fewer(&saved, b"\r\n"),
            ),
        ];
        fixes.extend(
            as_saved
                .into_iter()
                .filter_map(|(fix, is_needed)| is_needed.then_some(fix)),
        );
        Ok((!fixes.is_empty()).then(|| (written, fixes.into_iter().collect())))
    }

    /// The text that a damaged patch gives, and the runs by which it does.
    fn read(
        &self,
        saved: &[&[u8]],
        has_crlf: bool,
        source: &TextBelow,
        fixes: &mut BTreeSet<Fix>,
    ) -> Result<(Vec<u8>, Vec<Change>)> {
        let ends_mid_line = saved.last().is_some_and(|line| !line.ends_with(b"\n"));
        let without_cr = |line: &&[u8]| match line.strip_suffix(b"\r\n").filter(|_| has_crlf) {
            Some(content) => [content, b"\n"].concat(),
            None => line.to_vec(),
        };
        let lines: Vec<Vec<u8>> = saved.iter().map(without_cr).collect();
        let lines: Vec<&[u8]> = lines.iter().map(Vec::as_slice).collect();
        let (_, raws) = Patch::outline(self.file, &lines)?;
        let (mut shift, declarations) = (0, Declarations::new(&source.lines));
        let placed = collect_all(raws.iter().enumerate().map(|(index, raw)| {
            let is_last = index + 1 == raws.len();
            let site = DamagedHunk {
                file: self.file,
                target: self.target,
                lines: &lines,
                raw,
                source,
            };
            let body = DamagedBody::new(raw, source, usize::from(self.style.context), is_last);
            // Paper numbers an insertion into an empty file from 1.
            let expected = if source.lines.is_empty() {
                0
            } else {
                raw.old_start.saturating_add_signed(shift)
            };
            let bound = |hunk: &Hunk| {
                let mut hunk = hunk.clone();
                hunk.heading.clone_from(&raw.heading);
                hunk
            };
            let in_declaration = body
                .as_written()
                .filter(|_| !raw.heading.is_empty())
                .and_then(|(hunk, _)| {
                    bound(&hunk)
                        .locate(&source.lines, &source.lookup, expected, &declarations)
                        .position()
                });
            let placed = site.place(
                &body,
                in_declaration.unwrap_or(expected),
                is_last && ends_mid_line,
            )?;
            let above = placed.hunk.leading_context();
            if placed.starts.first().is_some_and(|start| {
                !declarations.allow(&bound(&placed.hunk), start.saturating_sub(above))
            }) {
                return Err(site
                    .explain(&Doubt::NoFit)
                    .note("it fits outside the declaration that its header names")
                    .help(RESOLVE)
                    .into());
            }
            shift = placed.shift;
            Ok(placed)
        }))?;
        fixes.extend(placed.iter().flat_map(|placed| &placed.fixes));
        let edits = placed
            .iter()
            .flat_map(|placed| placed.hunk.edits(0).into_iter().zip(&placed.starts));
        let edits = edits.map(|(edit, &at)| Edit {
            old: at..at + edit.old.len(),
            new: edit.new,
        });
        let mut edits: Vec<Edit> = edits.collect();
        edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
        edit::apply_checked(&source.lines, edits.clone()).map(|result| (result, runs_made_by(&edits))).ok_or_else(
            || {
                let message = "two hunks change the same lines, or one goes on after a last line that has no newline";
                NO_FIT.error(message).in_file(self.file).help(RESOLVE).into()
            },
        )
    }
}

/// One hunk of a damaged patch.
struct DamagedHunk<'a> {
    file: &'a str,
    target: &'a TreePath,
    /// Those of the patch file.
    lines: &'a [&'a [u8]],
    raw: &'a RawHunk<'a>,
    source: &'a TextBelow<'a>,
}

impl DamagedHunk<'_> {
    fn place(&self, body: &DamagedBody, expected: usize, ends_mid_line: bool) -> Result<Placed> {
        let Some((hunk, is_complete)) = body.as_written() else {
            return self.read(body, expected);
        };
        match self.source.home(&hunk, expected) {
            HunkMatch::At(start) => return Ok(self.placed_at(hunk, start, Vec::new())),
            HunkMatch::Several(homes) => return Err(self.several_homes(&homes).into()),
            // The lines that it lacks are not blank ones after all.
            HunkMatch::Nowhere if !is_complete => return self.read(body, expected),
            HunkMatch::Nowhere => {}
        }
        // The counts are right, so only lines of context can have lost their prefixes unseen.
        if let Ok(reading) = body.read(expected)
            && !reading.is_recounted
            && reading.bare.iter().all(|(_, sign)| *sign == Sign::Context)
        {
            return Ok(self.placed_at(reading.hunk, reading.start, vec![Fix::Prefixes]));
        }
        // A patch that breaks off in its last lines of context looks stale too.
        if ends_mid_line {
            return Err(self.explain(&Doubt::Truncated).into());
        }
        self.placed_by_its_edits(hunk)
            .ok_or_else(|| self.explain(&Doubt::NoFit).help(RESOLVE).into())
    }

    fn read(&self, body: &DamagedBody, expected: usize) -> Result<Placed> {
        let reading = body.read(expected).map_err(|doubt| self.explain(&doubt))?;
        let fixes = [
            (!reading.bare.is_empty(), Fix::Prefixes),
            (reading.is_recounted, Fix::Counts),
        ];
        let fixes = fixes
            .into_iter()
            .filter_map(|(is_needed, fix)| is_needed.then_some(fix))
            .collect();
        Ok(self.placed_at(reading.hunk, reading.start, fixes))
    }

    fn placed_at(&self, hunk: Hunk, start: usize, mut fixes: Vec<Fix>) -> Placed {
        fixes.extend((start != hunk.old_start).then_some(Fix::Shifted));
        let differs = |(line, at): (HunkLine, usize)| {
            text::trim_boms(line.text).0 != text::trim_boms(self.source.lines[at]).0
        };
        fixes.extend(
            hunk.old_lines()
                .zip(start..)
                .any(differs)
                .then_some(Fix::TrailingSpace),
        );
        let starts = hunk
            .edits(start)
            .iter()
            .map(|edit| edit.old.start)
            .collect();
        Placed {
            starts,
            shift: start as isize - hunk.old_start as isize,
            hunk,
            fixes,
        }
    }

    fn placed_by_its_edits(&self, hunk: Hunk) -> Option<Placed> {
        // Where every byte counts, context that differs may show that a tool changed the added lines too.
        let is_trimmed = |line: &[u8]| {
            let mut others = self
                .source
                .places_of([line])
                .into_iter()
                .map(|at| self.source.lines[at]);
            others.any(|other| other != line && other.trim_ascii_end() == line.trim_ascii_end())
        };
        if !self.source.may_have_changed
            || self.source.is_exact && hunk.old_lines().any(|line| is_trimmed(line.text))
        {
            return None;
        }
        let pieces = ContextEdit::all_of(&hunk, REACH);
        let starts: Vec<usize> = pieces
            .iter()
            .map(|piece| piece.home(&self.source.lines, &self.source.lookup))
            .collect::<Option<_>>()?;
        let shift = *starts.last()? as isize - pieces.last()?.stated as isize;
        starts.is_sorted().then(|| Placed {
            hunk,
            starts,
            shift,
            fixes: vec![Fix::StaleContext],
        })
    }

    fn several_homes(&self, homes: &[usize]) -> Diagnostic {
        AMBIGUOUS
            .error(format!(
                "the hunk could belong at several places in `{}`",
                self.target
            ))
            .quoting(self.file, self.lines, self.raw.header_line, "this hunk")
            .note(format!(
                "it could start at lines {}",
                list_some(homes.iter().map(|at| at + 1))
            ))
            .help(format!("put the right line in its header; or {RESOLVE}"))
    }

    fn explain(&self, doubt: &Doubt) -> Diagnostic {
        let header = self.raw.header_line;
        let no_fit = format!("no reading of the hunk fits `{}` beyond doubt", self.target);
        let (code, message, line, label) = match *doubt {
            Doubt::NoFit => (NO_FIT, no_fit.as_str(), header, "this hunk"),
            Doubt::Several(line) => (
                AMBIGUOUS,
                "the hunk can be read in more than one way",
                line,
                "they differ here",
            ),
            Doubt::Unconfirmed(line) => (
                AMBIGUOUS,
                "a line has no prefix, and the header's counts do not show that it is a change",
                line,
                "expected ` `, `+` or `-` before this",
            ),
            Doubt::Truncated => (
                TRUNCATED,
                "the hunk may have lost its end",
                header + self.raw.lines.len(),
                "it breaks off here",
            ),
            Doubt::TooDamaged => (
                AMBIGUOUS,
                "the hunk has too many possible readings",
                header,
                "this hunk",
            ),
        };
        code.error(message)
            .quoting(self.file, self.lines, line, label)
            .help(RESTORE)
    }
}
