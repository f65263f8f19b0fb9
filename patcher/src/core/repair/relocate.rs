//! Lines up three versions of a patch that were written for different versions of the file below.
//!
//! That happens when a branch also changed a lower layer. Their hunks and the merge base's then do
//! not match our text where they say, so each of their edits is looked for by its context.

use super::context_edit::{ContextEdit, significant};
use super::known_text::KnownText;
use crate::core::conflict::Conflict;
use crate::core::edit::Edit;
use crate::core::merge::UNMERGED;
use crate::core::patch::{LineIndex, Patch};

/// How many lines on either side of an edit identify it.
const CONTEXT: usize = 3;

/// The edits of the merge base and of theirs, as ranges of our known text.
#[derive(Default)]
pub struct Relocated<'a> {
    pub base: Vec<Edit<'a>>,
    pub theirs: Vec<Edit<'a>>,
    /// Their edits that have no sure place in our text. These go into the merged patch with their
    /// own context, for `repair` to place after the merge.
    pub deferred: Vec<ContextEdit<'a>>,
    /// Conflicts, with markers, over edits that both sides changed and that have no common place.
    pub conflicts: Vec<u8>,
}

/// An edit, and the line of our known text at which it starts, if it was found.
struct Located<'a> {
    edit: ContextEdit<'a>,
    at: Option<usize>,
}

fn context_edits(patch: &Patch) -> impl Iterator<Item = ContextEdit<'_>> {
    patch
        .hunks
        .iter()
        .flat_map(|hunk| ContextEdit::all_of(hunk, CONTEXT))
}

impl ContextEdit<'_> {
    /// Whether the two are one edit in two versions of a patch: they remove and add the same
    /// lines, and share all their old lines or a significant one.
    ///
    /// ```text
    ///  a()       changed()
    /// +x()      +x()
    ///  b()       b()
    /// ```
    fn is_same_edit(&self, other: &ContextEdit) -> bool {
        (self.removed_lines(), &self.added) == (other.removed_lines(), &other.added)
            && (self.old == other.old
                || significant(&self.old).any(|line| other.old.contains(&line)))
    }

    /// Whether one could be a reworked version of the other: they have the same significant
    /// context above, the same below, or the same removed lines.
    ///
    /// ```text
    ///  a()       a()
    /// +x(1)     +x(2)
    ///  b()       changed()
    /// ```
    fn resembles(&self, other: &ContextEdit) -> bool {
        let shared =
            |ours: &[&[u8]], theirs: &[&[u8]]| ours == theirs && significant(ours).next().is_some();
        self.is_same_edit(other)
            || shared(self.above(), other.above())
            || shared(self.below(), other.below())
            || shared(self.removed_lines(), other.removed_lines())
    }
}

/// Whether an edit of `base` turns up on another line in `side`, which shows that the file below
/// has changed and that the two patches' line numbers cannot be compared.
///
/// ```text
/// base          side
/// @@ -5 …       @@ -55 …      and `side` has no edit at 5, nor `base` at 55
/// -a()          -a()
/// ```
pub fn has_shifted(base: &Patch, side: &Patch) -> bool {
    let [base, side] = [base, side].map(|patch| context_edits(patch).collect::<Vec<_>>());
    let lacks = |edits: &[ContextEdit], line: usize| edits.iter().all(|edit| edit.stated != line);
    let mut gone = base.iter().filter(|edit| lacks(&side, edit.stated));
    gone.any(|gone| {
        side.iter()
            .any(|edit| gone.resembles(edit) && lacks(&base, edit.stated))
    })
}

/// Looks for each edit of `patch` at its stated line, and then by its context.
fn locate<'a>(known: &KnownText, index: &LineIndex, patch: &'a Patch) -> Vec<Located<'a>> {
    let located = context_edits(patch).map(|edit| {
        let stated = known
            .index_of(edit.stated)
            .filter(|&at| edit.fits(&known.lines, at));
        Located {
            at: stated.or_else(|| edit.locate(index)),
            edit,
        }
    });
    located.collect()
}

/// Gives each of `edits` that was not found the place of the same edit in `others`, unless another
/// of `edits` is there. Otherwise an edit that one side undid would look like the other's new work.
fn copy_places(known: &KnownText, edits: &mut [Located], others: &[Located]) {
    for index in 0..edits.len() {
        let Located { edit, at: None } = &edits[index] else {
            continue;
        };
        edits[index].at = others
            .iter()
            .filter(|other| other.edit.is_same_edit(edit))
            .filter_map(|other| other.at)
            .filter(|&at| edits.iter().all(|own| own.at != Some(at)))
            .find(|&at| known.lines[at..].starts_with(edit.removed_lines()));
    }
}

fn placed_edits<'a>(located: &[Located<'a>]) -> Vec<Edit<'a>> {
    located
        .iter()
        .filter_map(|Located { edit, at }| Some(edit.edit((*at)?)))
        .collect()
}

/// Finds the edits of the merge base and of theirs in `known`, a text to which ours applies.
pub fn relocate<'a>(known: &KnownText, versions: [&'a Patch; 3]) -> Relocated<'a> {
    let index = LineIndex::new(&known.lines);
    let [mut base, ours, mut theirs] = versions.map(|patch| locate(known, &index, patch));
    copy_places(known, &mut base, &ours);
    copy_places(known, &mut base, &theirs);
    copy_places(known, &mut theirs, &base);

    let mut done = Relocated {
        base: placed_edits(&base),
        ..Relocated::default()
    };
    let others = [placed_edits(&base), placed_edits(&ours)].concat();
    let (found_base, mut lost_base): (Vec<_>, Vec<_>) =
        base.iter().partition(|old| old.at.is_some());
    for Located { edit, at } in &theirs {
        let is_sure = |at: usize| known.is_whole && edit.fits(&known.lines, at);
        // Edits that touch must go through the merge, which may find a conflict between them.
        let touches_another = |at: usize| {
            others
                .iter()
                .any(|other| other.old.start <= at + edit.removed.len() && at <= other.old.end)
        };
        if let Some(at) = at.filter(|&at| is_sure(at) || touches_another(at)) {
            done.theirs.push(edit.edit(at));
        } else if let Some(same) = lost_base.iter().position(|old| old.edit.is_same_edit(edit)) {
            // They left this edit alone, and we reworked or dropped it.
            lost_base.remove(same);
        } else {
            done.deferred.push(edit.clone());
        }
    }

    // The merge of the known text misses a conflict over an edit of the merge base if that edit,
    // or their version of it, has no place there.
    let was_deferred = |old: &&Located| done.deferred.iter().any(|edit| edit.resembles(&old.edit));
    for old in lost_base
        .into_iter()
        .chain(found_base.into_iter().filter(was_deferred))
    {
        if let [Some(ours), Some(theirs)] = [&ours, &theirs].map(|side| reworked(&old.edit, side))
            && ours != theirs
        {
            let conflict = Conflict {
                ours: &ours[..],
                base: &old.edit.added,
                theirs: &theirs,
            };
            done.conflicts.extend(conflict.draw(&UNMERGED));
        }
    }
    done
}

/// The lines that `side` adds in place of those of the edit `old`, or `None` if it kept that edit.
fn reworked<'a>(old: &ContextEdit, side: &[Located<'a>]) -> Option<Vec<&'a [u8]>> {
    let edits = side.iter().map(|located| &located.edit);
    if edits.clone().any(|edit| edit.is_same_edit(old)) {
        return None;
    }
    let alike = edits.filter(|edit| edit.resembles(old));
    Some(alike.flat_map(|edit| edit.added.clone()).collect())
}
