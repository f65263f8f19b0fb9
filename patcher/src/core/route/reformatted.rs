//! Detects that a formatter has rewritten a file. This runs on every edited file, so for speed it
//! only looks at the lines that the diff found, and does not read them as code.

use foldhash::HashSet;

use crate::core::code::indentation;
use crate::core::diff::Change;
use crate::core::text::is_significant;

/// If fewer lines were respaced, the user may well have done it on purpose.
const FEWEST_LINES: usize = 20;

/// Counts the baseline's lines that changed only in white space. Returns `None` unless they are so
/// many that a formatter must have run.
pub fn respaced_lines(
    [old, new]: [&[&[u8]]; 2],
    runs: &[Change],
    is_vanilla: impl Fn(usize) -> bool,
) -> Option<usize> {
    let replacements = || {
        runs.iter()
            .filter(|run| !run.old.is_empty() && !run.new.is_empty())
    };
    if replacements().map(|run| run.old.len()).sum::<usize>() < FEWEST_LINES {
        return None;
    }
    let removed = ChangedLines::new(old, runs.iter().flat_map(|run| run.old.clone()));
    let added = ChangedLines::new(new, runs.iter().flat_map(|run| run.new.clone()));
    let in_old = removed.respaced_in(&added, is_vanilla);
    (in_old >= FEWEST_LINES)
        .then(|| in_old.min(added.respaced_in(&removed, |_| true)))
        .filter(|&lines| lines >= FEWEST_LINES)
}

/// The removed lines of a diff, or its added lines.
struct ChangedLines<'a> {
    text: &'a [&'a [u8]],
    /// The index of each changed line, and a hash of the line without any white space.
    lines: Vec<(usize, u64)>,
    hashes: HashSet<u64>,
}

impl<'a> ChangedLines<'a> {
    fn new(text: &'a [&'a [u8]], changed: impl Iterator<Item = usize>) -> Self {
        let hash = |line: &[u8]| {
            let visible = line.trim_ascii().iter().filter(|&&byte| byte > b' ');
            visible.fold(0u64, |hash, &byte| {
                hash.wrapping_mul(1_000_003).wrapping_add(byte.into())
            })
        };
        let lines: Vec<_> = changed.map(|line| (line, hash(text[line]))).collect();
        Self {
            text,
            hashes: lines.iter().map(|&(_, hash)| hash).collect(),
            lines,
        }
    }

    /// Counts the lines that pass `counts` and that `other` has too, with different spacing.
    ///
    /// Lines indented below a line that only this side has are not counted, since wrapping code in
    /// a new `if (ready) {` indents it for a reason.
    fn respaced_in(&self, other: &Self, counts: impl Fn(usize) -> bool) -> usize {
        let shared = other
            .lines
            .iter()
            .filter(|(_, hash)| self.hashes.contains(hash));
        let only_moved: HashSet<&[u8]> = shared.map(|&(line, _)| other.text[line]).collect();
        let (mut count, mut wrapper_indent) = (0, None);
        for &(index, hash) in &self.lines {
            let line = self.text[index];
            let indent = indentation(line).len();
            // Braces and directives stand as far left as the wrapper, or further, and do not end
            // its block.
            let is_statement = is_significant(line) && !line[indent..].starts_with(b"#");
            if is_statement && wrapper_indent.is_some_and(|wrapper| indent <= wrapper) {
                wrapper_indent = None;
            }
            if wrapper_indent.is_some() {
                continue;
            }
            if other.hashes.contains(&hash) {
                count += usize::from(hash != 0 && counts(index) && !only_moved.contains(line));
            } else if is_statement {
                wrapper_indent = Some(indent);
            }
        }
        count
    }
}
