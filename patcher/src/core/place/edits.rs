//! Takes or discards the edits on some lines of a file, and none on any other line.

use std::borrow::Cow;
use std::ops::Range;

use super::{Indivisible, parts};
use crate::core::diff::{self, Change};
use crate::core::{edit, text};

/// The text `old` with only those of its differences from `new` that lie on one of `ranges` of `new`.
pub fn take_only(old: &[u8], new: &[u8], ranges: &[Range<usize>]) -> Result<Vec<u8>, Indivisible> {
    let [old_text, new_text] = [old, new].map(with_last_newline);
    let comparison = Comparison::new(&old_text, &new_text, ranges);
    let body = edit::apply_runs(&comparison.old, &comparison.new, &comparison.named_edits()?);
    Ok(ending_like(
        body,
        if comparison.names_last_line() {
            new
        } else {
            old
        },
    ))
}

/// The text `new` without those of its differences from `old` that lie on one of `ranges`.
pub fn take_back(old: &[u8], new: &[u8], ranges: &[Range<usize>]) -> Result<Vec<u8>, Indivisible> {
    let [old_text, new_text] = [old, new].map(with_last_newline);
    let comparison = Comparison::new(&old_text, &new_text, ranges);
    let reversed = comparison.named_edits()?.into_iter().map(|run| Change {
        old: run.new,
        new: run.old,
    });
    let body = edit::apply_runs(&comparison.new, &comparison.old, &Vec::from_iter(reversed));
    Ok(ending_like(
        body,
        if comparison.names_last_line() {
            old
        } else {
            new
        },
    ))
}

/// The lines of `old` that stand on `ranges` of `new`, or that the lines there replaced.
pub fn before_edits(old: &[u8], new: &[u8], ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let [old, new] = [old, new].map(with_last_newline);
    let Comparison {
        old, ranges, runs, ..
    } = Comparison::new(&old, &new, ranges);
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
        .map(|range| origin(range.start).start..old.len().min(origin(range.end - 1).end));
    found.filter(|range| !range.is_empty()).collect()
}

/// Lines that are appended to a file without a last newline also give its old last line one. To a diff, that
/// line is then part of their change, so texts are compared as if each ended in a newline.
fn with_last_newline(text: &[u8]) -> Cow<'_, [u8]> {
    if !lacks_last_newline(text) {
        return text.into();
    }
    [text, last_line_end(text)].concat().into()
}

fn lacks_last_newline(text: &[u8]) -> bool {
    text.last().is_some_and(|&byte| byte != b'\n')
}

/// Only an `exact` file keeps its CRs in the text.
fn last_line_end(text: &[u8]) -> &'static [u8] {
    match memchr::memrchr(b'\n', text) {
        Some(end) if text[..end].ends_with(b"\r") => b"\r\n",
        _ => b"\n",
    }
}

/// `body` without its last newline, if `model` has none. An empty last line needs it to be a line at all.
fn ending_like(mut body: Vec<u8>, model: &[u8]) -> Vec<u8> {
    let bare = body.strip_suffix(last_line_end(model));
    if let Some(bare) = bare.filter(|bare| lacks_last_newline(model) && lacks_last_newline(bare)) {
        body.truncate(bare.len());
    }
    body
}

/// Two texts, and the lines that the user named in the new one.
struct Comparison<'a> {
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    /// In order, and no two touch.
    ranges: Vec<Range<usize>>,
    /// The differences. One that a range covers only in part is split into its [`parts()`].
    runs: Vec<Change>,
}

impl<'a> Comparison<'a> {
    fn new(old: &'a [u8], new: &'a [u8], ranges: &[Range<usize>]) -> Self {
        let mut comparison = Self {
            old: text::lines(old),
            new: text::lines(new),
            ranges: joined(ranges),
            runs: Vec::new(),
        };
        let runs = diff::between(&comparison.old, &comparison.new);
        for (index, run) in runs.iter().enumerate() {
            let above = comparison.runs.last().map_or(0, |run| run.new.end);
            let below = runs
                .get(index + 1)
                .map_or(comparison.new.len(), |run| run.new.start);
            let parts = comparison.split(run, above..below);
            comparison.runs.extend(parts);
        }
        comparison
    }

    fn covers(&self, lines: &Range<usize>) -> bool {
        (self.ranges.iter()).any(|range| range.start <= lines.start && lines.end <= range.end)
    }

    fn touches(&self, lines: &Range<usize>) -> bool {
        (self.ranges.iter()).any(|range| range.start.max(lines.start) < range.end.min(lines.end))
    }

    fn names_last_line(&self) -> bool {
        self.touches(&(self.new.len().saturating_sub(1)..self.new.len()))
    }

    /// `room` is the stretch of the new text between the runs above and below.
    fn split(&self, run: &Change, room: Range<usize>) -> Vec<Change> {
        if !self.touches(&run.new) || self.covers(&run.new) {
            return vec![run.clone()];
        }
        if let Some(slid) = self.slid_into_a_range(run, room) {
            return vec![slid];
        }
        let parts = parts(&self.old[run.old.clone()], &self.new[run.new.clone()]).into_iter();
        parts
            .map(|part| part.shifted(run.old.start, run.new.start))
            .collect()
    }

    /// The same insertion, drawn where a range covers it. A diff may take a new function to end in the `/**`
    /// of the next one, while the user names it from its own `/**` on.
    fn slid_into_a_range(&self, run: &Change, room: Range<usize>) -> Option<Change> {
        let (Range { start, end }, new) = (run.new.clone(), &self.new);
        let up = (room.start..start)
            .rev()
            .take_while(|&line| new[line] == new[line + end - start]);
        let down = (end..room.end).take_while(|&line| new[line] == new[line + start - end]);
        let mut starts = up.chain(down.map(|line| line + 1 + start - end));
        let first = starts
            .find(|&first| run.old.is_empty() && self.covers(&(first..first + end - start)))?;
        let gap = run.old.start + first - start;
        Some(Change {
            old: gap..gap,
            new: first..first + end - start,
        })
    }

    /// The differences on the named lines. A deletion counts if it lies between two lines of a range, or
    /// beside a range that holds no other difference.
    fn named_edits(&self) -> Result<Vec<Change>, Indivisible> {
        let is_cut = |run: &&Change| self.touches(&run.new) && !self.covers(&run.new);
        if let Some(run) = self.runs.iter().find(is_cut) {
            return Err(Indivisible(run.new.clone()));
        }
        let mut named = Vec::new();
        for range in &self.ranges {
            let (beside, within): (Vec<_>, Vec<_>) = (self.runs.iter())
                .filter(|run| range.start <= run.new.start && run.new.end <= range.end)
                .partition(|run| run.new.end == range.start || run.new.start == range.end);
            named.extend(
                if within.is_empty() { beside } else { within }
                    .into_iter()
                    .cloned(),
            );
        }
        Ok(named)
    }
}

fn joined(ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut ranges = ranges.to_vec();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touch = later.start <= earlier.end;
        if touch {
            earlier.end = earlier.end.max(later.end);
        }
        touch
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What an extract of the lines takes, and what a restore of them leaves. They count from 1.
    fn cut(old: &str, new: &str, first: usize, last: usize) -> Result<[String; 2], Indivisible> {
        let (old, new, range) = (old.as_bytes(), new.as_bytes(), first - 1..last);
        let ranges = std::slice::from_ref(&range);
        let texts = [take_only(old, new, ranges)?, take_back(old, new, ranges)?];
        Ok(texts.map(|text| String::from_utf8(text).unwrap()))
    }

    #[test]
    fn lines_appended_to_a_file_without_a_last_newline_are_an_insertion() {
        for end in ["\n", "\r\n"] {
            let (old, new) = (
                ["a", "}"].join(end),
                ["a", "}", "mine {", "}", "debug"].join(end),
            );
            assert_eq!(
                cut(&old, &new, 3, 4).unwrap(),
                [
                    ["a", "}", "mine {", "}"].join(end),
                    ["a", "}", "debug"].join(end)
                ]
            );
            assert_eq!(cut(&old, &new, 3, 5).unwrap(), [new, old]);
        }
    }

    #[test]
    fn a_last_newline_belongs_to_the_last_line() {
        assert_eq!(cut("a\nb", "A\nb\n", 1, 1).unwrap(), ["A\nb", "a\nb\n"]);
        assert_eq!(cut("a\nb", "A\nb\n", 2, 2).unwrap(), ["a\nb\n", "A\nb"]);
    }

    #[test]
    fn a_new_line_is_told_from_the_changed_line_beside_it() {
        assert_eq!(
            cut("hp = 1;\n", "hp = 2;\nlog(hp);\n", 2, 2).unwrap(),
            ["hp = 1;\nlog(hp);\n", "hp = 2;\n"]
        );
        assert_eq!(
            cut("hp = 1;\nrest();\n", "log(hp);\nhp = 2;\n", 1, 1).unwrap(),
            ["log(hp);\nhp = 1;\nrest();\n", "hp = 2;\n"]
        );
    }

    #[test]
    fn lines_that_cannot_be_told_apart_are_not_guessed_at() {
        for new in ["{\nheal();\nrest();\n}\n", "{\nhp = 2;\nhp = 3;\n}\n"] {
            assert_eq!(cut("{\nhp = 1;\n}\n", new, 3, 4), Err(Indivisible(1..3)));
        }
    }

    #[test]
    fn an_insertion_is_taken_where_the_user_sees_it() {
        let (old, new) = (
            "#[test]\nfn a() {}\n",
            "#[test]\nfn b() {}\n#[test]\nfn a() {}\n",
        );
        for first in [1, 2] {
            assert_eq!(cut(old, new, first, first + 1).unwrap(), [new, old]);
        }
    }
}
