//! Merges three versions of a patch for git's merge driver.
//!
//! Each version is applied to the text below it (the file as the lower layers leave it), the
//! results are merged as code, and the merged text is diffed again. The operation (such as a
//! rename), the mode and the description (the text above the first header) are merged on their own.

use super::known_text::KnownText;
use super::relocate::{Relocated, has_shifted, relocate};
use crate::core::code::{PLAIN, Syntax};
use crate::core::conflict::Conflict;
use crate::core::merge::{Merge, UNMERGED, pick};
use crate::core::patch::{DiffStyle, Hunk, Operation, Patch, Sign};

/// The start of a line that describes one side, in a conflict that markers in the code cannot show.
pub(super) const THIS_SIDE: &str = "This side";

pub struct Versions {
    /// `None` where both sides added the patch.
    pub base: Option<Patch>,
    pub ours: Patch,
    pub theirs: Patch,
}

#[derive(Default)]
pub struct Combined {
    /// Always a valid patch. Conflict markers are among its added lines.
    pub patch: Patch,
    pub has_conflicts: bool,
    /// The descriptions conflicted, so the patch has ours and then theirs.
    pub has_both_descriptions: bool,
    /// The versions were written for different texts, so hunks may be shifted or stale.
    pub is_approximate: bool,
    /// No change is left. A merge driver cannot delete the file, so the patch has a hunk that does nothing.
    pub changes_nothing: bool,
}

impl Versions {
    /// Merges the three versions into one valid patch, with any conflicts among its added lines.
    ///
    /// `source` is the text below the patch in the working copy. If it is missing or ours does not
    /// apply to it, the text is pieced together from the old lines of the hunks.
    pub fn combine(
        &self,
        source: Option<&[u8]>,
        syntax: &'static Syntax,
        style: DiffStyle,
    ) -> Combined {
        let nothing = Patch::default();
        let versions @ [base, ours, theirs] = [
            self.base.as_ref().unwrap_or(&nothing),
            &self.ours,
            &self.theirs,
        ];
        let mut combined = self
            .merged(versions, source, syntax, style)
            .unwrap_or_else(|| self.conflict_of_operations());
        let description = Merge::new(
            [&base.description, &ours.description, &theirs.description],
            &PLAIN,
        );
        combined.has_both_descriptions = !description.is_clean();
        combined.patch.description = if combined.has_both_descriptions {
            [&ours.description[..], &theirs.description].concat()
        } else {
            description.draw(&UNMERGED)
        };
        combined
    }

    /// `None` if markers in the code cannot show the conflict, as when one side deletes the file
    /// and the other edits it.
    fn merged(
        &self,
        versions: [&Patch; 3],
        source: Option<&[u8]>,
        syntax: &'static Syntax,
        style: DiffStyle,
    ) -> Option<Combined> {
        let [base, ours, theirs] = versions;
        let adds_or_deletes =
            |patch: &Patch| matches!(patch.operation, Operation::Create | Operation::Delete);
        if ours.operation != theirs.operation
            && (self.base.is_none() || versions.into_iter().any(adds_or_deletes))
        {
            // Such patches have no text in common to merge, so only one side may have changed.
            let [base, ours, theirs] =
                versions.map(|patch| (&patch.operation, patch.new_mode, changes(patch)));
            let patch = if pick(&base, &ours, &theirs)? == &ours {
                &self.ours
            } else {
                &self.theirs
            };
            return Some(Combined {
                patch: patch.clone(),
                ..Combined::default()
            });
        }
        let operation = pick(&base.operation, &ours.operation, &theirs.operation)?.clone();
        if operation == Operation::Delete {
            return Some(Combined {
                patch: ours.clone(),
                ..Combined::default()
            });
        }
        let new_mode = pick(base.new_mode, ours.new_mode, theirs.new_mode)?;
        let mut combined = merge_code(versions, source, syntax, style)?;
        let patch = &mut combined.patch;
        (patch.operation, patch.new_mode) = (operation, new_mode);
        patch.old_mode = ours.old_mode.or(theirs.old_mode);
        if patch.operation == Operation::Modify
            && patch.new_mode.is_none()
            && patch.hunks.is_empty()
        {
            patch
                .hunks
                .push(no_op_hunk(ours).or_else(|| no_op_hunk(theirs))?);
            combined.changes_nothing = true;
        }
        Some(combined)
    }

    /// Returns our patch, or theirs if ours deletes the file, with a conflict at the top of the
    /// file that says what each side does. The conflict also holds the lines that the other patch
    /// adds.
    fn conflict_of_operations(&self) -> Combined {
        let keeps_ours = self.ours.operation != Operation::Delete;
        let [ours, theirs] =
            [(&self.ours, keeps_ours), (&self.theirs, !keeps_ours)].map(|(patch, is_kept)| {
                let added = changes(patch)
                    .into_iter()
                    .filter(|(sign, _)| *sign == Sign::Added && !is_kept);
                [summary(patch, is_kept).as_bytes()]
                    .into_iter()
                    .chain(added.map(|(_, text)| text))
                    .collect::<Vec<_>>()
                    .concat()
            });
        let conflict = Conflict {
            ours: &[&ours[..]][..],
            base: &[],
            theirs: &[&theirs[..]],
        }
        .draw(&UNMERGED);
        let mut patch = if keeps_ours { &self.ours } else { &self.theirs }.clone();
        prepend(&mut patch, &conflict);
        Combined {
            patch,
            has_conflicts: true,
            ..Combined::default()
        }
    }
}

/// Merges the hunks. The text below them is the first of these that ours applies to: `source`, the
/// lines that all three versions quote, and the lines that ours quotes.
fn merge_code(
    versions: [&Patch; 3],
    source: Option<&[u8]>,
    syntax: &'static Syntax,
    style: DiffStyle,
) -> Option<Combined> {
    let [base, ours, theirs] = versions;
    let is_aligned = || !has_shifted(base, ours) && !has_shifted(base, theirs);
    let known = source
        .map(KnownText::whole)
        .filter(|known| known.edits_of(ours).is_some())
        .or_else(|| is_aligned().then(|| KnownText::quoted_by(&versions))?)
        .or_else(|| KnownText::quoted_by(&[ours]))?;
    let in_place = known.edits_of(base).zip(known.edits_of(theirs));
    let mut combined = Combined {
        is_approximate: in_place.is_none(),
        ..Combined::default()
    };
    let others = match in_place {
        Some((base, theirs)) => Relocated {
            base,
            theirs,
            ..Relocated::default()
        },
        None => relocate(&known, versions),
    };
    let base_texts = known.texts(&others.base)?;
    let their_texts = known.texts(&others.theirs)?;
    let mut texts = known.texts(&known.edits_of(ours)?)?;
    // A region may start inside a comment or a string, so only a whole file is read as code.
    let syntax = if known.is_whole { syntax } else { &PLAIN };
    for ((text, base), theirs) in texts.iter_mut().zip(&base_texts).zip(&their_texts) {
        let merge = Merge::new([base, text, theirs], syntax);
        combined.has_conflicts |= !merge.is_clean();
        *text = merge.draw(&UNMERGED);
    }
    let hunks = &mut combined.patch.hunks;
    *hunks = known.hunks(&texts, &[ours, theirs], style, syntax);
    if !others.deferred.is_empty() {
        let known = KnownText::quoted_by(&[theirs])?;
        let edits = others
            .deferred
            .iter()
            .map(|edit| Some(edit.edit(known.index_of(edit.stated)?)));
        hunks.extend(known.hunks(
            &known.texts(&edits.collect::<Option<Vec<_>>>()?)?,
            &[theirs],
            style,
            syntax,
        ));
        hunks.sort_by_key(|hunk| hunk.old_start);
    }
    if !others.conflicts.is_empty() {
        prepend(&mut combined.patch, &others.conflicts);
        combined.has_conflicts = true;
    }
    Some(combined)
}

/// A patch's added and removed lines.
fn changes(patch: &Patch) -> Vec<(Sign, &[u8])> {
    let lines = patch.hunks.iter().flat_map(Hunk::lines);
    lines
        .filter(|line| line.sign != Sign::Context)
        .map(|line| (line.sign, line.text))
        .collect()
}

/// One side's line in the conflict that [`Versions::conflict_of_operations`] writes.
fn summary(patch: &Patch, is_kept: bool) -> String {
    let does = match &patch.operation {
        Operation::Modify => "changes this file".to_owned(),
        Operation::Create => "adds this file".to_owned(),
        Operation::Delete => "deletes this file".to_owned(),
        Operation::Rename(source) => format!("moves `{source}` here"),
        Operation::Copy(source) => format!("copies `{source}` here"),
    };
    let mode = patch
        .new_mode
        .map(|mode| format!(", with mode {}", mode.git_octal()))
        .unwrap_or_default();
    format!(
        "{THIS_SIDE} {does}{mode}{}.\n",
        if is_kept {
            "; the rest of the file is its version"
        } else {
            ""
        }
    )
}

/// Makes the patch add `text` at the top of its file.
fn prepend(patch: &mut Patch, text: &[u8]) {
    let mut hunk = Hunk::default();
    for line in crate::core::text::lines(text) {
        hunk.push(Sign::Added, line, 0);
    }
    if patch
        .hunks
        .first()
        .is_some_and(|first| first.old_start == 0)
    {
        for line in patch.hunks.remove(0).lines() {
            hunk.push(line.sign, line.text, 0);
        }
    }
    patch.hunks.insert(0, hunk);
}

/// A hunk that replaces one old line of `patch` with itself.
fn no_op_hunk(patch: &Patch) -> Option<Hunk> {
    let (start, line) = patch
        .hunks
        .iter()
        .find_map(|hunk| Some((hunk.old_start, hunk.old_lines().next()?)))?;
    let mut hunk = Hunk::default();
    hunk.old_start = start;
    hunk.push(Sign::Removed, line.text, 0);
    hunk.push(Sign::Added, line.text, 0);
    Some(hunk)
}
