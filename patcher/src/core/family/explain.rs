//! Builds the diagnostics for hunks that do not apply at the line they state, and for patches that
//! hold conflicts.

use super::{Problem, is_held_conflict, removal};
use crate::core::conflict::Marker;
use crate::core::diagnostic::{Code, Diagnostic, Excerpt, list_some};
use crate::core::merge::UNMERGED;
use crate::core::patch::{Hunk, Miss, Patch, Placement, Sign};
use crate::core::path::TreePath;

pub const SHIFTED: Code = Code::problem("hunk-shifted");
const MISMATCH: Code = Code::problem("hunk-mismatch");
const AMBIGUOUS: Code = Code::problem("hunk-ambiguous");
pub const UNMERGED_PATCH: Code = Code::problem("patch-unmerged");
const OVERLAP: Code = Code::problem("hunk-overlap");

pub const RESOLVE_HELP: &str = "run `patcher bootstrap --conflicts` to get conflict markers in \
    the tree, resolve the conflicts, then run `patcher extract-patches`";

/// The patch and the file that a diagnostic quotes.
pub struct PatchContext<'a> {
    pub patch_file: &'a str,
    /// The lines of the patch file, as UTF-8.
    pub patch_lines: &'a [&'a [u8]],
    pub source_path: &'a TreePath,
    /// The file as the layers below leave it.
    pub source: &'a [&'a [u8]],
    /// Whether a lower layer has an error in this family, which may be the real cause.
    pub has_failed_below: bool,
}

impl PatchContext<'_> {
    fn quote_patch(&self, diagnostic: Diagnostic, index: usize, label: &str) -> Diagnostic {
        diagnostic.quoting(self.patch_file, self.patch_lines, index, label)
    }

    fn source_excerpt(&self, index: usize, label: &str) -> Option<Excerpt> {
        Excerpt::around(
            &format!("{} before this layer", self.source_path),
            self.source,
            index,
            label,
        )
    }
}

/// Returns an error for a hunk that failed, and a warning for one that applied at another line than
/// it states. There is no warning if a lower layer failed, since that alone moves the lines.
pub fn placement(context: &PatchContext, hunk: &Hunk, placement: &Placement) -> Option<Diagnostic> {
    let path = context.source_path;
    let stated = hunk.old_start + 1;
    let diagnostic = match placement {
        Placement::Stated(_) => return None,
        // The hunk above it was shifted, and this one is where it says.
        Placement::Shifted(at) if *at == hunk.old_start => return None,
        Placement::Shifted(_) if context.has_failed_below => return None,
        Placement::Shifted(at) => {
            let warning = SHIFTED
                .warning(format!(
                    "the hunk's header specifies line {stated} of `{path}`, but the hunk was \
                     applied at line {}, the only place where it matches",
                    at + 1
                ))
                .help("run `patcher extract-patches` to update the line numbers in the patch");
            return Some(warning.at(context.patch_file, hunk.header_line + 1));
        }
        Placement::Missed(Miss::Nowhere { closest }) => mismatch(context, hunk, *closest),
        Placement::Missed(Miss::Ambiguous(places)) => {
            let error = AMBIGUOUS.error(format!(
                "the hunk does not match at line {stated} of `{path}`. It matches at several \
                 other lines, so it is not clear where it belongs"
            ));
            context
                .quote_patch(error, hunk.header_line, "this hunk")
                .excerpt(context.source_excerpt(places[0], "the closest match starts here"))
                .note(format!(
                    "the hunk matches at lines {}",
                    list_some(places.iter().map(|at| at + 1))
                ))
                .help(format!(
                    "write the correct line number in the hunk's `@@` header. Alternatively, \
                     {RESOLVE_HELP}"
                ))
        }
        Placement::Missed(Miss::Elsewhere(at)) => {
            let error = MISMATCH.error(format!(
                "the hunk's header says that it belongs in `{}`, but the hunk does not match \
                 that part of `{path}`",
                String::from_utf8_lossy(&hunk.heading)
            ));
            context
                .quote_patch(error, hunk.header_line, "this hunk")
                .excerpt(context.source_excerpt(
                    *at,
                    "the hunk matches here, in a different part of the file",
                ))
                .help(format!(
                    "if that declaration has changed, write its new text in the hunk's `@@` \
                     header. Otherwise, {RESOLVE_HELP}"
                ))
        }
        Placement::Missed(Miss::Overlap(at)) => {
            let error = OVERLAP.error(format!(
                "this hunk and an earlier hunk change the same lines of `{path}`"
            ));
            context
                .quote_patch(error, hunk.header_line, "this hunk")
                .excerpt(context.source_excerpt(*at, "the hunk matches here"))
                .help(format!(
                    "if the patch contains this hunk twice, remove one copy. Otherwise, \
                     {RESOLVE_HELP}"
                ))
        }
    };
    Some(if context.has_failed_below {
        diagnostic.note("a lower layer's patch also failed on this file, which may be the cause")
    } else {
        diagnostic
    })
}

/// The error for a hunk that matches nowhere. It shows the first line at which the hunk differs
/// from its closest match, which starts at `closest`.
fn mismatch(context: &PatchContext, hunk: &Hunk, closest: usize) -> Diagnostic {
    let error = MISMATCH
        .error(format!(
            "the lines that this hunk expects do not match `{}`, so it cannot be applied",
            context.source_path
        ))
        .help(format!(
            "if this happened after a git merge, run `patcher repair`. Otherwise, {RESOLVE_HELP}"
        ));
    let differing = hunk
        .old_lines()
        .zip(closest..)
        .find(|(line, at)| context.source.get(*at) != Some(&line.text));
    let Some((line, at)) = differing else {
        return context.quote_patch(
            error,
            hunk.header_line,
            "this hunk reaches past the end of the file, or would join two lines there",
        );
    };
    let (label, note) = match context.source.get(at) {
        None => (
            "the file ends here, before the closest match is complete",
            None,
        ),
        Some(found) => {
            let invisible = found.trim_ascii() == line.text.trim_ascii();
            (
                "the closest match has this line instead",
                invisible
                    .then_some("the two lines differ only in whitespace or in their line endings"),
            )
        }
    };
    let error = context
        .quote_patch(error, line.patch_line, "the patch expects this line")
        .excerpt(context.source_excerpt(at, label));
    match note {
        Some(note) => error.note(note).help(format!(
            "run `patcher repair`, which fixes whitespace at the ends of lines. Alternatively, \
             {RESOLVE_HELP}"
        )),
        None => error,
    }
}

/// Returns an error for the first conflict that the merge driver or `layer remove` left among the
/// lines that `patch` adds.
pub fn held_conflict(patch_file: &str, patch: &Patch) -> Option<Diagnostic> {
    let opens_conflict =
        |text: &[u8]| Marker::read(text) == Some(Marker::Ours(UNMERGED.ours.as_bytes()));
    let mut lines = patch.hunks.iter().flat_map(Hunk::lines);
    let marker = lines.find(|line| {
        line.sign == Sign::Added
            && (opens_conflict(line.text) || removal::opens_conflict(line.text))
    })?;
    if !opens_conflict(marker.text) {
        return Some(removal::unresolved_in(patch_file, marker.patch_line + 1));
    }
    let error =
        UNMERGED_PATCH.error("the patch contains a conflict that a git merge left unresolved");
    Some(
        error
            .at(patch_file, marker.patch_line + 1)
            .help(RESOLVE_HELP),
    )
}

/// Advises `repair` on each conflict of a git merge above which another patch fails.
pub fn advise_repair(problems: &mut [Problem]) {
    let failures = problems
        .iter()
        .filter(|problem| problem.diagnostic.is_error() && !is_held_conflict(&problem.diagnostic));
    let highest_failure = failures.map(|problem| problem.layer).max();
    for problem in problems {
        if problem.diagnostic.code == UNMERGED_PATCH && Some(problem.layer) < highest_failure {
            problem.diagnostic.notes.push(
                "a higher layer's patch for this file does not apply. Run `patcher repair` first, \
                 so that it applies around the conflict"
                    .to_owned(),
            );
        }
    }
}

pub fn incomplete_deletion(path: &TreePath) -> Diagnostic {
    MISMATCH
        .error(format!(
            "the patch deletes `{path}`, but the file has more lines than the patch lists"
        ))
        .help(
            "remove the patch. If you still want the file deleted, delete it in the tree and \
             run `patcher extract-patches`",
        )
}
