//! Merges three versions of a patch: what they do to the file, to its mode and to its code.

use super::sparse_base::SparseBase;
use super::transplant::{Transplanted, has_shifted, transplant};
use crate::core::code::{PLAIN, Syntax};
use crate::core::conflict::Conflict;
use crate::core::merge::{Merge, UNMERGED, pick};
use crate::core::patch::{DiffStyle, Hunk, Operation, Patch, Sign};

pub struct Versions {
    /// `None` where both sides added the patch.
    pub base: Option<Patch>,
    pub ours: Patch,
    pub theirs: Patch,
}

#[derive(Default)]
pub struct Combined {
    /// Well formed, with conflict markers among its added lines if need be.
    pub patch: Patch,
    pub has_conflicts: bool,
    pub has_both_descriptions: bool,
    /// The versions were written for different files.
    pub is_approximate: bool,
    /// It has a hunk only because git needs a file, and a patch needs a change.
    pub is_void: bool,
}

impl Versions {
    /// `source` is the text below the patch in the working copy, which is trusted only if ours fits it.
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
            .unwrap_or_else(|| self.irreconcilable());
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

    /// `None` where the versions differ in more than code.
    fn merged(
        &self,
        versions: [&Patch; 3],
        source: Option<&[u8]>,
        syntax: &'static Syntax,
        style: DiffStyle,
    ) -> Option<Combined> {
        let [base, ours, theirs] = versions;
        let is_rewritten =
            |patch: &Patch| matches!(patch.operation, Operation::Create | Operation::Delete);
        if ours.operation != theirs.operation
            && (self.base.is_none() || versions.into_iter().any(is_rewritten))
        {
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
                .push(void_hunk(ours).or_else(|| void_hunk(theirs))?);
            combined.is_void = true;
        }
        Some(combined)
    }

    /// One side's patch, with a conflict at its top that says what each side does.
    fn irreconcilable(&self) -> Combined {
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

fn merge_code(
    versions: [&Patch; 3],
    source: Option<&[u8]>,
    syntax: &'static Syntax,
    style: DiffStyle,
) -> Option<Combined> {
    let [base, ours, theirs] = versions;
    let is_aligned = || !has_shifted(base, ours) && !has_shifted(base, theirs);
    let sparse = source
        .map(SparseBase::whole)
        .filter(|sparse| sparse.edits_of(ours).is_some())
        .or_else(|| SparseBase::quoted_by(&versions).filter(|_| is_aligned()))
        .or_else(|| SparseBase::quoted_by(&[ours]))?;
    let in_place = sparse.edits_of(base).zip(sparse.edits_of(theirs));
    let mut combined = Combined {
        is_approximate: in_place.is_none(),
        ..Combined::default()
    };
    let others = match in_place {
        Some((base, theirs)) => Transplanted {
            base,
            theirs,
            ..Transplanted::default()
        },
        None => transplant(&sparse, versions),
    };
    let (base_texts, their_texts) = (sparse.texts(&others.base)?, sparse.texts(&others.theirs)?);
    let mut texts = sparse.texts(&sparse.edits_of(ours)?)?;
    // A stretch may start in the middle of a comment or a string, and cannot show what else the file has.
    let syntax = if sparse.is_whole { syntax } else { &PLAIN };
    for ((text, base), theirs) in texts.iter_mut().zip(&base_texts).zip(&their_texts) {
        let merge = Merge::new([base, text, theirs], syntax);
        combined.has_conflicts |= !merge.is_clean();
        *text = merge.draw(&UNMERGED);
    }
    let hunks = &mut combined.patch.hunks;
    *hunks = sparse.hunks(&texts, &[ours, theirs], style, syntax);
    if !others.carried.is_empty() {
        let sparse = SparseBase::quoted_by(&[theirs])?;
        let edits = others
            .carried
            .iter()
            .map(|piece| Some(piece.edit(sparse.index_of(piece.stated)?)));
        hunks.extend(sparse.hunks(
            &sparse.texts(&edits.collect::<Option<Vec<_>>>()?)?,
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
        "This side {does}{mode}{}.\n",
        if is_kept {
            "; the rest of the file is its version"
        } else {
            ""
        }
    )
}

/// Has the patch add `text` at the top of its file.
fn prepend(patch: &mut Patch, text: &[u8]) {
    let mut hunk = Hunk::default();
    crate::core::text::lines(text)
        .into_iter()
        .for_each(|line| hunk.push(Sign::Added, line, 0));
    if patch
        .hunks
        .first()
        .is_some_and(|first| first.old_start == 0)
    {
        patch
            .hunks
            .remove(0)
            .lines()
            .for_each(|line| hunk.push(line.sign, line.text, 0));
    }
    patch.hunks.insert(0, hunk);
}

/// Replaces a line that `patch` quotes with itself.
fn void_hunk(patch: &Patch) -> Option<Hunk> {
    let (start, line) = patch
        .hunks
        .iter()
        .find_map(|hunk| Some((hunk.old_start, hunk.old_lines().next()?)))?;
    let mut hunk = Hunk::default();
    hunk.old_start = start;
    [Sign::Removed, Sign::Added]
        .into_iter()
        .for_each(|sign| hunk.push(sign, line.text, 0));
    Some(hunk)
}
