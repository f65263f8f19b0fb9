//! Fits a patch to a lower layer's change by merging, with the text that it was written for from an earlier commit.

use crate::core::code::Syntax;
use crate::core::diff;
use crate::core::edit::{self, Edit};
use crate::core::merge::{Merge, UNMERGED};
use crate::core::patch::{Drawing, Hunk, Patch, Placement};
use crate::core::text;

use super::Mending;

/// What a commit has for one patch.
pub struct Earlier {
    /// The text below it.
    pub source: Vec<u8>,
    pub patch: Patch,
}

impl Mending<'_> {
    /// The patch written anew, if each of its hunks stands in one of the `earlier` versions, newest first, and all merge.
    /// They may come from several: the merge driver joins two branches' hunks in one patch.
    pub fn merge(&self, bytes: &[u8], earlier: impl Iterator<Item = Earlier>) -> Option<Vec<u8>> {
        let (syntax, now) = (Syntax::or_plain(self.target), text::lines(self.source));
        let patch = Patch::parse(self.file, bytes, self.rule).ok()?;
        let (mut left, mut results) = (patch.hunks.clone(), Vec::new());
        for Earlier {
            source,
            patch: known,
        } in earlier
        {
            let old = text::lines(&source);
            let placed: Vec<_> = known.hunks.iter().zip(known.place(&old)).collect();
            let mut edits = Vec::new();
            left.retain(|hunk| {
                // Its own changes may have been merged with the other branch's, but it has the old lines of one of them.
                let is_it = |known: &Hunk| {
                    known
                        .old_lines()
                        .map(|line| line.text)
                        .eq(hunk.old_lines().map(|line| line.text))
                };
                let mut places = placed
                    .iter()
                    .filter(|(known, _)| is_it(known))
                    .map(|(_, placement)| placement);
                let Some(&Placement::Stated(at)) =
                    places.next().filter(|_| places.next().is_none())
                else {
                    return true;
                };
                edits.push((hunk.clone(), at));
                false
            });
            if !edits.is_empty() {
                let ours = edit::apply_checked(
                    &old,
                    edits
                        .iter()
                        .flat_map(|(hunk, at)| hunk.edits(*at))
                        .collect(),
                )?;
                let merge = Merge::new([&source, &ours, self.source], syntax);
                results.push(merge.is_clean().then(|| merge.draw(&UNMERGED))?);
            }
            if left.is_empty() {
                break;
            }
        }
        // Those that no commit has must fit as they are.
        let rest = Patch {
            hunks: left,
            ..Patch::default()
        };
        let placements = rest.place(&now);
        placements
            .iter()
            .all(|placement| placement.position().is_some())
            .then_some(())?;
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
