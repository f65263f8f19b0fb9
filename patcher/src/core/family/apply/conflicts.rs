//! Turns a hunk that does not apply into a conflict, at the place where it comes closest to
//! matching.
//!
//! If a hunk changes `speed = 1;` to `speed = 2;`, but the file has `speed = 5;` there:
//!
//! ```text
//! <<<<<<< the file now
//! speed = 5;
//! ||||||| what the hunk expects
//! speed = 1;
//! =======
//! speed = 2;
//! >>>>>>> patches/wind/a.c.patch
//! ```

use std::ops::Range;

use crate::core::conflict::{Conflict, Labels};
use crate::core::patch::{Hunk, Miss, Patch, Placement};

pub(super) struct HunkConflict {
    /// The lines of the source that the conflict replaces.
    pub old: Range<usize>,
    /// The conflict with its markers.
    pub text: Vec<u8>,
    /// How many lines its last side has, which is the hunk's new side.
    pub hunk_lines: usize,
}

/// Returns a conflict for each hunk of `patch` that failed to match `source`. `placements` says for
/// each hunk where it matched or why it did not, and `name` labels the patch's side.
///
/// A conflict that would overlap another hunk's change, or an earlier conflict, is inserted below
/// that instead.
pub(super) fn for_failed_hunks(
    patch: &Patch,
    placements: &[Placement],
    source: &[&[u8]],
    name: &str,
) -> Vec<HunkConflict> {
    let edits = patch.edits(placements).into_iter();
    let mut taken: Vec<Range<usize>> = edits.map(|edit| edit.old).collect();
    let mut conflicts = Vec::new();
    for (hunk, placement) in patch.hunks.iter().zip(placements) {
        let Placement::Missed(miss) = placement else {
            continue;
        };
        let sides = trimmed_sides(hunk, miss, source);
        let mut old = sides.source;
        while let Some(other) = taken
            .iter()
            .find(|other| other.start < old.end && old.start < other.end)
        {
            old = other.end..other.end;
        }
        let labels = Labels {
            ours: "the file now",
            base: "what the hunk expects",
            theirs: name,
        };
        let conflict = Conflict {
            ours: &source[old.clone()],
            base: &sides.hunk_old,
            theirs: &sides.hunk_new,
        };
        conflicts.push(HunkConflict {
            old: old.clone(),
            text: conflict.draw(&labels),
            hunk_lines: sides.hunk_new.len(),
        });
        taken.push(old);
    }
    conflicts
}

struct ConflictSides<'a> {
    source: Range<usize>,
    hunk_old: Vec<&'a [u8]>,
    hunk_new: Vec<&'a [u8]>,
}

/// Returns the closest match in `source` and the hunk's two sides, without the lines that all three
/// start or end with. Those are usually the hunk's context.
fn trimmed_sides<'a>(hunk: &'a Hunk, miss: &Miss, source: &[&[u8]]) -> ConflictSides<'a> {
    let old: Vec<_> = hunk.old_lines().map(|line| line.text).collect();
    let new: Vec<_> = hunk.new_lines().map(|line| line.text).collect();
    let start = miss.closest().min(source.len());
    let mut range = start..source.len().min(start + old.len());
    let (mut old, mut new) = (&old[..], &new[..]);
    while !range.is_empty() && [old.first(), new.first()] == [Some(&source[range.start]); 2] {
        (range.start, old, new) = (range.start + 1, &old[1..], &new[1..]);
    }
    while !range.is_empty() && [old.last(), new.last()] == [Some(&source[range.end - 1]); 2] {
        (range.end, old, new) = (range.end - 1, &old[..old.len() - 1], &new[..new.len() - 1]);
    }
    ConflictSides {
        source: range,
        hunk_old: old.to_vec(),
        hunk_new: new.to_vec(),
    }
}
