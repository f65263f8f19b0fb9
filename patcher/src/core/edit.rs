//! Replacements of lines, and the one way to carry them out.

use std::ops::Range;

use super::diff;
use super::diff::Change;
use super::text::push_lines;

/// Replaces a range of source lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit<'a> {
    pub old: Range<usize>,
    pub new: Vec<&'a [u8]>,
}

impl Edit<'_> {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.old == other.old || self.old.start < other.old.end && other.old.start < self.old.end
    }
}

/// The lines `span` of `source` after `edits`, which lie in it, in order and apart.
pub fn apply<'e, 'a: 'e>(
    source: &[&'a [u8]],
    span: Range<usize>,
    edits: impl IntoIterator<Item = &'e Edit<'a>>,
) -> Vec<&'a [u8]> {
    let (mut lines, mut at) = (Vec::with_capacity(span.len()), span.start);
    for edit in edits {
        lines.extend(&source[at..edit.old.start]);
        lines.extend(&edit.new);
        at = edit.old.end;
    }
    lines.extend(&source[at..span.end]);
    lines
}

/// [`apply`], for edits that nothing vouches for. `None` if two collide, one lies past the end, or one would
/// join a line to a last line that has no newline.
pub fn apply_checked(source: &[&[u8]], mut edits: Vec<Edit>) -> Option<Vec<u8>> {
    edits.sort_by_key(|edit| (edit.old.start, edit.old.end));
    if edits.windows(2).any(|pair| pair[0].overlaps(&pair[1]))
        || edits.iter().any(|edit| edit.old.end > source.len())
    {
        return None;
    }
    let lines = apply(source, 0..source.len(), &edits);
    lines
        .iter()
        .rev()
        .skip(1)
        .all(|line| line.ends_with(b"\n"))
        .then(|| lines.concat())
}

/// The text of `old` with some of the runs that turn it into `new`.
pub fn apply_runs<'r>(
    old: &[&[u8]],
    new: &[&[u8]],
    runs: impl IntoIterator<Item = &'r Change>,
) -> Vec<u8> {
    let edits: Vec<Edit> = runs
        .into_iter()
        .map(|run| Edit {
            old: run.old.clone(),
            new: new[run.new.clone()].to_vec(),
        })
        .collect();
    let mut body = Vec::new();
    push_lines(&mut body, &apply(old, 0..old.len(), &edits));
    body
}

/// The runs that sorted `edits` make, with the lines that they add counted in the result.
pub fn runs_made_by(edits: &[Edit]) -> Vec<Change> {
    let (mut old_end, mut new_end) = (0, 0);
    let runs = edits.iter().map(|edit| {
        let start = new_end + edit.old.start - old_end;
        (old_end, new_end) = (edit.old.end, start + edit.new.len());
        Change {
            old: edit.old.clone(),
            new: start..new_end,
        }
    });
    diff::fused(runs.collect())
}
