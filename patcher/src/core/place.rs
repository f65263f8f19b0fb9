//! A file, a folder or some lines of the tree, as a user names them.

use std::ops::Range;

use super::diagnostic::{Result, USAGE};
use super::diff::Change;
use super::path::TreePath;
use super::{diff, edit, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// `None` for the whole tree.
    pub path: Option<TreePath>,
    /// Indexes of lines in the tree's file.
    pub lines: Option<Range<usize>>,
}

impl Place {
    /// Splits `PATH:FIRST-LAST` or `PATH:LINE`, where lines count from 1. `None` if no numbers follow a colon.
    pub fn split_lines(text: &str) -> Option<(&str, Result<Range<usize>>)> {
        let (path, numbers) = text.rsplit_once(':')?;
        let (first, last) = numbers.split_once('-').unwrap_or((numbers, numbers));
        let (first, last): (usize, usize) = first.parse().ok().zip(last.parse().ok())?;
        let wrong = || {
            USAGE
                .error(format!("`{numbers}` names no lines"))
                .help("count from 1, and put the first line first")
                .into()
        };
        Some((
            path,
            if (1..=last).contains(&first) {
                Ok(first - 1..last)
            } else {
                Err(wrong())
            },
        ))
    }

    pub fn holds(&self, path: &TreePath) -> bool {
        self.path
            .as_ref()
            .is_none_or(|own| own == path || path.folders().any(|folder| folder == own.as_str()))
    }
}

/// The parts of `runs` that lie on `lines` of their new side.
///
/// An insertion, or a run that replaces line for line, is cut at the edges; any other run is taken whole.
/// A deletion counts if it lies between two of the lines, or beside them when nothing else does.
fn runs_on(runs: &[Change], lines: &Range<usize>) -> Vec<Change> {
    let within = |run: &Change| {
        let (start, end) = (run.new.start.max(lines.start), run.new.end.min(lines.end));
        if run.new.is_empty() {
            return (lines.start < run.new.start && run.new.start < lines.end).then(|| run.clone());
        }
        (start < end).then(|| match run.old.len() {
            0 => Change {
                old: run.old.clone(),
                new: start..end,
            },
            length if length == run.new.len() => Change {
                old: run.old.start + start - run.new.start..run.old.start + end - run.new.start,
                new: start..end,
            },
            _ => run.clone(),
        })
    };
    let found: Vec<Change> = runs.iter().filter_map(within).collect();
    let is_beside =
        |run: &&Change| run.new.is_empty() && [lines.start, lines.end].contains(&run.new.start);
    if found.is_empty() {
        runs.iter().filter(is_beside).cloned().collect()
    } else {
        found
    }
}

/// The text `new` without those of its differences from `old` that lie on one of `ranges`.
pub fn take_back(old: &[u8], new: &[u8], mut ranges: Vec<Range<usize>>) -> Vec<u8> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touch = later.start <= earlier.end;
        earlier.end = if touch {
            earlier.end.max(later.end)
        } else {
            earlier.end
        };
        touch
    });
    let runs = diff::changes(old, new);
    let mut reversed: Vec<Change> = ranges
        .iter()
        .flat_map(|range| runs_on(&runs, range))
        .map(|run| Change {
            old: run.new,
            new: run.old,
        })
        .collect();
    // A run that is taken whole can lie on two ranges.
    reversed.dedup();
    edit::apply_runs(&text::lines(new), &text::lines(old), &reversed)
}
