//! Repairs a stale patch with a three-way merge, taking the merge base from git's history.
//!
//! This is the last resort, for when too little of a hunk's context is left to place it.
//!
//! ```text
//! text below, in a commit    with the patch    text below, now    result
//! a()                        a()               x()                x()
//! b()                        patched()         b()                patched()
//! c()                        c()               y()                y()
//! ```

use super::Mending;
use super::hunk::stale_place;
use crate::core::code::Syntax;
use crate::core::diff;
use crate::core::edit::{self, Edit};
use crate::core::merge::{Merge, UNMERGED};
use crate::core::patch::{Drawing, Hunk, LineIndex, LineRules, Patch, Placement};
use crate::core::text;

/// A patch as one commit has it.
pub struct CommittedPatch {
    /// The text below the patch in that commit.
    pub source: Vec<u8>,
    pub patch: Patch,
}

impl CommittedPatch {
    /// Splits `hunks` into those that were written for this commit's text, each with the line of
    /// that text at which it starts, and the rest.
    ///
    /// A hunk is recognised if exactly one hunk of the committed patch has the same old lines, and
    /// that one applies where it says. Added lines are not compared, since the merge driver may
    /// have merged them with another branch's.
    fn recognise<'h>(&self, hunks: Vec<&'h Hunk>) -> (Vec<(&'h Hunk, usize)>, Vec<&'h Hunk>) {
        fn old_text(hunk: &Hunk) -> impl Iterator<Item = &[u8]> {
            hunk.old_lines().map(|line| line.text)
        }
        let placements = self.patch.place(&text::lines(&self.source));
        let mut found = Vec::new();
        let mut rest = Vec::new();
        for hunk in hunks {
            let mut matches = (self.patch.hunks.iter().zip(&placements))
                .filter(|(committed, _)| old_text(committed).eq(old_text(hunk)));
            match (matches.next(), matches.next()) {
                (Some((_, &Placement::Stated(at))), None) => found.push((hunk, at)),
                _ => rest.push(hunk),
            }
        }
        (found, rest)
    }
}

impl Mending<'_> {
    /// Returns `patch` rewritten for the present text, or `None` if a hunk conflicts or if no commit
    /// has any of its hunks.
    ///
    /// `history` is newest first. Each hunk gets its own merge base, the newest commit that has
    /// it, because the merge driver joins two branches' hunks in one patch. A hunk that no commit
    /// has must apply as it is.
    pub fn merge(
        &self,
        patch: Patch,
        history: impl Iterator<Item = CommittedPatch>,
    ) -> Option<Vec<u8>> {
        // A merge base cannot tell which of the added lines ended in a CR before the conversion.
        if patch.saved_with_crlf && LineRules::of(&patch, self.rule).is_exact {
            return None;
        }
        let syntax = Syntax::or_plain(self.target);
        let now = text::lines(self.source);
        let mut left: Vec<&Hunk> = patch.hunks.iter().collect();
        // Each is the present text with some of the hunks applied.
        let mut results = Vec::new();
        for committed in history {
            let found;
            (found, left) = committed.recognise(left);
            if !found.is_empty() {
                let edits = found.iter().flat_map(|(hunk, at)| hunk.edits(*at));
                let patched =
                    edit::apply_checked(&text::lines(&committed.source), edits.collect())?;
                let merge = Merge::new([&committed.source, &patched, self.source], syntax);
                if !merge.is_clean() {
                    return None;
                }
                results.push(merge.draw(&UNMERGED));
            }
            if left.is_empty() {
                break;
            }
        }
        if results.is_empty() {
            return None;
        }
        let rest = Patch {
            hunks: left.into_iter().cloned().collect(),
            ..Patch::default()
        };
        let placements = rest.place(&now);
        let index = LineIndex::new(&now);
        let is_sure = |(hunk, placement): (&Hunk, &Placement)| match *placement {
            Placement::Stated(_) => true,
            Placement::Shifted(at) => stale_place(&index, hunk, hunk.old_start, at).is_none(),
            Placement::Missed(_) => false,
        };
        if !rest.hunks.iter().zip(&placements).all(is_sure) {
            return None;
        }
        results.push(edit::apply_checked(&now, rest.edits(&placements))?);

        let mut edits = Vec::new();
        for lines in results.iter().map(|result| text::lines(result)) {
            edits.extend(diff::between(&now, &lines).into_iter().map(|run| Edit {
                old: run.old,
                new: lines[run.new].to_vec(),
            }));
        }
        let result = edit::apply_checked(&now, edits).filter(|result| result != self.source)?;
        let hunks =
            Drawing::new(&now, &text::lines(&result), &[]).hunks(&[], self.style, Some(syntax));
        Some(Patch { hunks, ..patch }.write(self.target, self.style))
    }
}
