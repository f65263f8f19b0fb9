//! Brings patches onto one sparse although they were written for different versions of the file below.

use super::sparse_base::SparseBase;
use crate::core::conflict::Conflict;
use crate::core::edit::Edit;
use crate::core::merge::UNMERGED;
use crate::core::patch::{Lookup, Patch};
use crate::core::repair::context_edit::{ContextEdit, significant};

/// The context by which an edit is known.
const REACH: usize = 3;

/// The ancestor's and their edits on our sparse.
#[derive(Default)]
pub struct Transplanted<'a> {
    pub base: Vec<Edit<'a>>,
    pub theirs: Vec<Edit<'a>>,
    /// Their edits that have no sure place here. They keep their own context, for `repair` to place.
    pub carried: Vec<ContextEdit<'a>>,
    /// Conflicts over edits that have no place here.
    pub conflicts: Vec<u8>,
}

struct Located<'a> {
    piece: ContextEdit<'a>,
    at: Option<usize>,
}

fn pieces(patch: &Patch) -> impl Iterator<Item = ContextEdit<'_>> {
    patch
        .hunks
        .iter()
        .flat_map(|hunk| ContextEdit::all_of(hunk, REACH))
}

impl ContextEdit<'_> {
    /// Whether the two make the same change, and could be at the same place.
    fn is_twin(&self, other: &ContextEdit) -> bool {
        (self.removed_lines(), &self.added) == (other.removed_lines(), &other.added)
            && (self.old == other.old
                || significant(&self.old).any(|line| other.old.contains(&line)))
    }

    /// Whether one could be the other, reworked.
    fn resembles(&self, other: &ContextEdit) -> bool {
        let shared =
            |ours: &[&[u8]], theirs: &[&[u8]]| ours == theirs && significant(ours).next().is_some();
        self.is_twin(other)
            || shared(self.above(), other.above())
            || shared(self.below(), other.below())
            || shared(self.removed_lines(), other.removed_lines())
    }
}

/// Whether an edit of `base` turns up on other lines in `side`, a sign that the file below has changed.
pub fn has_shifted(base: &Patch, side: &Patch) -> bool {
    let (base, side): (Vec<_>, Vec<_>) = (pieces(base).collect(), pieces(side).collect());
    let lacks =
        |pieces: &[ContextEdit], stated: usize| pieces.iter().all(|piece| piece.stated != stated);
    let mut gone = base.iter().filter(|piece| lacks(&side, piece.stated));
    gone.any(|gone| {
        side.iter()
            .any(|piece| gone.resembles(piece) && lacks(&base, piece.stated))
    })
}

fn locate<'a>(sparse: &SparseBase, patch: &'a Patch) -> Vec<Located<'a>> {
    let lookup = Lookup::default();
    let located = pieces(patch).map(|piece| {
        let stated = sparse
            .index_of(piece.stated)
            .filter(|&at| piece.fits(&sparse.lines, at));
        Located {
            at: stated.or_else(|| piece.home(&sparse.lines, &lookup)),
            piece,
        }
    });
    located.collect()
}

/// Gives each edit that has no place that of a twin, unless another of its own patch is there.
fn follow_twins(sparse: &SparseBase, edits: &mut [Located], others: &[Located]) {
    for index in 0..edits.len() {
        let piece = &edits[index].piece;
        let places = others
            .iter()
            .filter(|other| other.piece.is_twin(piece))
            .filter_map(|twin| twin.at);
        let mut free = places.filter(|&at| edits.iter().all(|edit| edit.at != Some(at)));
        let place = edits[index]
            .at
            .or_else(|| free.find(|&at| sparse.lines[at..].starts_with(piece.removed_lines())));
        edits[index].at = place;
    }
}

fn edits<'a>(located: &[Located<'a>]) -> Vec<Edit<'a>> {
    located
        .iter()
        .filter_map(|edit| Some(edit.piece.edit(edit.at?)))
        .collect()
}

/// `sparse` is one that `ours` fits.
pub fn transplant<'a>(
    sparse: &SparseBase,
    [base, ours, theirs]: [&'a Patch; 3],
) -> Transplanted<'a> {
    let [mut base, ours, mut theirs] = [base, ours, theirs].map(|patch| locate(sparse, patch));
    follow_twins(sparse, &mut base, &ours);
    follow_twins(sparse, &mut base, &theirs);
    follow_twins(sparse, &mut theirs, &base);

    let mut done = Transplanted {
        base: edits(&base),
        ..Transplanted::default()
    };
    let others = [edits(&base), edits(&ours)].concat();
    let mut placeless: Vec<&ContextEdit> = base
        .iter()
        .filter(|edit| edit.at.is_none())
        .map(|edit| &edit.piece)
        .collect();
    for Located { piece, at } in &theirs {
        let is_sure = |at: usize| sparse.is_whole && piece.fits(&sparse.lines, at);
        let meets_another = |at: usize| {
            others
                .iter()
                .any(|other| other.old.start <= at + piece.removed.len() && at <= other.old.end)
        };
        if let Some(at) = at.filter(|&at| is_sure(at) || meets_another(at)) {
            done.theirs.push(piece.edit(at));
        } else if let Some(twin) = placeless.iter().position(|old| old.is_twin(piece)) {
            // They left it alone, and we reworked or dropped it.
            placeless.remove(twin);
        } else {
            done.carried.push(piece.clone());
        }
    }

    // The merge on the sparse cannot see what both sides did to an edit that is not on it in full.
    let is_carried = |old: &&ContextEdit| done.carried.iter().any(|piece| piece.resembles(old));
    let reworked = base
        .iter()
        .filter(|edit| edit.at.is_some())
        .map(|edit| &edit.piece)
        .filter(is_carried);
    for old in placeless.iter().copied().chain(reworked) {
        let [ours, theirs] = [&ours, &theirs].map(|side| {
            let alike = side.iter().filter(|edit| edit.piece.resembles(old));
            (
                alike.clone().any(|edit| edit.piece.is_twin(old)),
                alike.flat_map(|edit| edit.piece.added.clone()),
            )
        });
        let (is_kept, ours, theirs): (_, Vec<_>, Vec<_>) =
            (ours.0 || theirs.0, ours.1.collect(), theirs.1.collect());
        if !is_kept && ours != theirs {
            let conflict = Conflict {
                ours: &ours[..],
                base: &old.added,
                theirs: &theirs,
            };
            done.conflicts.extend(conflict.draw(&UNMERGED));
        }
    }
    done
}
