//! A file, a folder or some lines of the tree, as a user names them.

mod edits;
mod parts;

use std::ops::Range;

pub use self::edits::{before_edits, take_back, take_only};
pub use self::parts::parts;
use super::diagnostic::{Code, Diagnostic, Result, USAGE};
use super::path::TreePath;

const INDIVISIBLE: Code = Code::problem("range-splits-change");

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
                .error(format!(
                    "`{numbers}` is not a valid line number or range of lines"
                ))
                .help(
                    "count lines from 1, and write a range with the lower number first, as in \
                     `10-20`",
                )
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

/// The lines of the tree that a change covers, if a range names only some of them and it cannot be split.
#[derive(Debug, PartialEq)]
pub struct Indivisible(pub Range<usize>);

impl Indivisible {
    pub fn refusal(&self, file: &str) -> Diagnostic {
        let (first, last) = (self.0.start + 1, self.0.end);
        INDIVISIBLE
            .error(format!(
                "lines {first} to {last} form a single change, but you specified only some of \
                 them"
            ))
            .at(file, first)
            .note(
                "the change cannot be split, because these lines replace other lines and it is \
                 not clear which line replaces which",
            )
            .help(format!(
                "specify all of the lines, as in `{file}:{first}-{last}`"
            ))
    }
}
