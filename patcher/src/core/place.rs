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

/// The lines of `path` that `places` name; `None` if one names all of it.
pub fn lines_named(places: &[Place], path: &TreePath) -> Option<Vec<Range<usize>>> {
    places
        .iter()
        .filter(|place| place.holds(path))
        .map(|place| place.lines.clone())
        .collect()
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

/// The differences between `old` and `new` that lie on one of `ranges` of `new`.
fn runs_within(old: &[u8], new: &[u8], mut ranges: Vec<Range<usize>>) -> Vec<Change> {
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
    let mut found: Vec<Change> = ranges
        .iter()
        .flat_map(|range| runs_on(&runs, range))
        .collect();
    // A run that is taken whole can lie on two ranges.
    found.dedup();
    found
}

/// The text `new` without those of its differences from `old` that lie on one of `ranges`.
pub fn take_back(old: &[u8], new: &[u8], ranges: Vec<Range<usize>>) -> Vec<u8> {
    let runs = runs_within(old, new, ranges).into_iter();
    let reversed: Vec<_> = runs
        .map(|run| Change {
            old: run.new,
            new: run.old,
        })
        .collect();
    edit::apply_runs(&text::lines(new), &text::lines(old), &reversed)
}

/// The text `old` with only those of its differences from `new` that lie on one of `ranges` of `new`.
pub fn take_only(old: &[u8], new: &[u8], ranges: Vec<Range<usize>>) -> Vec<u8> {
    edit::apply_runs(
        &text::lines(old),
        &text::lines(new),
        &runs_within(old, new, ranges),
    )
}

/// The lines of `old` that stand on `ranges` of `new`, or that the lines there replaced.
pub fn before_edits(old: &[u8], new: &[u8], ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let (runs, length) = (diff::changes(old, new), text::lines(old).len());
    let origin =
        |line: usize| match runs[..runs.partition_point(|run| run.new.start <= line)].last() {
            Some(run) if line < run.new.end => run.old.clone(),
            run => {
                let old = run.map_or(line, |run| run.old.end + (line - run.new.end));
                old..old.saturating_add(1)
            }
        };
    let found = ranges
        .iter()
        .map(|range| origin(range.start).start..length.min(origin(range.end - 1).end));
    found.filter(|range| !range.is_empty()).collect()
}
