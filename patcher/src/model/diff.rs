//! Line diffs.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, TextDiff};

use super::text::{self, is_significant};

/// A run of removed and added lines, as line indexes into each side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The runs that turn `old` into `new`, in order, with kept lines between any two.
pub fn changes(old: &[u8], new: &[u8]) -> Vec<Change> {
    if old == new {
        return Vec::new();
    }
    // Only `diff_lines` has the indent heuristic, but it would end a line at a lone CR.
    if has_lone_cr(old) || has_lone_cr(new) {
        return runs(&similar::capture_diff_slices(Algorithm::Histogram, &text::lines(old), &text::lines(new)));
    }
    runs(TextDiff::configure().algorithm(Algorithm::Histogram).indent_heuristic(true).diff_lines(old, new).ops())
}

fn has_lone_cr(text: &[u8]) -> bool {
    memchr::memchr_iter(b'\r', text).any(|at| text.get(at + 1) != Some(&b'\n'))
}

fn runs(ops: &[DiffOp]) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for op in ops {
        let (old, new) = (old_at..old_at + op.old_range().len(), new_at..new_at + op.new_range().len());
        (old_at, new_at) = (old.end, new.end);
        if op.tag() == DiffTag::Equal {
            continue;
        }
        match changes.last_mut() {
            Some(last) if last.old.end == old.start => (last.old.end, last.new.end) = (old.end, new.end),
            _ => changes.push(Change { old, new }),
        }
    }
    changes
}

/// Groups the runs that have only blank or punctuation-only lines between them: a reader sees one change.
pub fn joined<'c>(changes: &'c [Change], new_lines: &[&[u8]]) -> Vec<&'c [Change]> {
    changes
        .chunk_by(|above, below| !new_lines[above.new.end..below.new.start].iter().any(|line| is_significant(line)))
        .collect()
}
