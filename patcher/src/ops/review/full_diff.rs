//! A diff that lists every line of two texts, and how hunks are cut from it.

use std::ops::Range;

use super::changes::{DiffHunk, DiffLine};
use crate::core::code::{Source, SpanKind, Spans, Syntax};
use crate::core::diff::Change;
use crate::core::patch::Sign;
use crate::core::path::TreePath;
use crate::core::text;

/// The lines of context on each side of a change.
pub const CONTEXT: usize = 3;
/// How many more lines the page may include on each side of a hunk, if it may not include the whole
/// file.
pub const EXTRA_CONTEXT: usize = 20;

/// A text that a review quotes.
pub struct QuotedText<'a> {
    pub lines: Vec<&'a [u8]>,
    /// Only for the page, and only if the language is known.
    syntax_info: Option<SyntaxInfo<'a>>,
}

/// What the page needs in order to highlight a text and to name the declarations around a hunk.
struct SyntaxInfo<'a> {
    /// The byte offset at which each line starts.
    line_starts: Vec<usize>,
    spans: Spans,
    source: Source<'a>,
}

impl<'a> QuotedText<'a> {
    pub fn new(path: &TreePath, body: &'a [u8], is_for_page: bool) -> Self {
        let lines = text::lines(body);
        let syntax = is_for_page.then(|| Syntax::of(path, body)).flatten();
        let syntax_info = syntax.map(|syntax| SyntaxInfo {
            line_starts: text::starts_of(&lines),
            spans: Spans::of(syntax, body),
            source: Source::read(syntax, body),
        });
        Self { lines, syntax_info }
    }

    /// Returns the comments, literals and tags in the first `length` bytes of a line, as ranges in
    /// that line.
    fn spans_on(&self, line: usize, length: usize) -> Vec<(Range<usize>, SpanKind)> {
        let Some(SyntaxInfo {
            line_starts, spans, ..
        }) = &self.syntax_info
        else {
            return Vec::new();
        };
        let start = line_starts[line];
        let first = spans.all.partition_point(|span| span.range.end <= start);
        let on_line = spans.all[first..]
            .iter()
            .take_while(|span| span.range.start < start + length);
        on_line
            .map(|span| {
                (
                    span.range.start.saturating_sub(start)..length.min(span.range.end - start),
                    span.kind.clone(),
                )
            })
            .collect()
    }

    /// Returns the names of the declarations around a line, outermost first.
    fn declarations_around(&self, line: usize) -> Vec<String> {
        let Some(SyntaxInfo { source, .. }) = &self.syntax_info else {
            return Vec::new();
        };
        let declarations = source
            .chain(source.block_of(line))
            .filter_map(|block| source.blocks()[block].declaration.as_ref());
        let names = declarations.filter(|declaration| !declaration.name.is_empty());
        let mut names: Vec<_> = names
            .map(|declaration| String::from_utf8_lossy(&declaration.name).into_owned())
            .collect();
        names.reverse();
        names
    }
}

/// One line of a diff, with its index in each text that has it.
#[derive(Clone, Copy)]
pub struct DiffRow {
    pub sign: Sign,
    pub old: Option<usize>,
    pub new: Option<usize>,
}

/// Returns a row for every line of two texts. Within a change, the removed lines come before the
/// added ones.
pub fn rows(changes: &[Change], old_length: usize) -> Vec<DiffRow> {
    let row = |sign, old, new| DiffRow { sign, old, new };
    let same = |(old, new)| row(Sign::Context, Some(old), Some(new));
    let (mut rows, mut old_at, mut new_at) = (Vec::with_capacity(old_length), 0, 0);
    for Change { old, new } in changes {
        rows.extend((old_at..old.start).zip(new_at..).map(same));
        rows.extend(old.clone().map(|at| row(Sign::Removed, Some(at), None)));
        rows.extend(new.clone().map(|at| row(Sign::Added, None, Some(at))));
        (old_at, new_at) = (old.end, new.end);
    }
    rows.extend((old_at..old_length).zip(new_at..).map(same));
    rows
}

pub struct FullDiff<'s, 'a> {
    pub old: &'s QuotedText<'a>,
    pub new: &'s QuotedText<'a>,
    pub rows: Vec<DiffRow>,
}

impl FullDiff<'_, '_> {
    /// Returns the text that has the row's line, preferring the new one, and the line's index in
    /// it.
    fn text_and_index(&self, row: &DiffRow) -> (&QuotedText<'_>, usize) {
        match row.new {
            Some(index) => (self.new, index),
            None => (self.old, row.old.unwrap_or_default()),
        }
    }

    fn line(&self, row: &DiffRow) -> DiffLine {
        let (quoted, index) = self.text_and_index(row);
        let content = quoted.lines[index].strip_suffix(b"\n");
        let bytes = content.unwrap_or(quoted.lines[index]);
        let text = String::from_utf8_lossy(bytes);
        DiffLine {
            sign: row.sign,
            old: row.old.map(|index| index + 1),
            new: row.new.map(|index| index + 1),
            spans: if text.as_bytes() == bytes {
                quoted.spans_on(index, bytes.len())
            } else {
                Vec::new()
            },
            text: text.into_owned(),
            no_newline: content.is_none(),
            lost: false,
            lost_words: Vec::new(),
            is_left_out: false,
        }
    }

    /// Returns the hunks around the rows at the sorted indexes `changed`. Each gets up to
    /// `extra_context` more lines in `above` and `below`, without overlapping its neighbours.
    pub fn hunks(&self, changed: &[usize], extra_context: usize) -> Vec<DiffHunk> {
        let groups: Vec<_> = changed
            .chunk_by(|above, below| below - above <= 2 * CONTEXT + 1)
            .collect();
        let start_of = |group: &[usize]| group[0].saturating_sub(CONTEXT);
        let lines =
            |range: Range<usize>| self.rows[range].iter().map(|row| self.line(row)).collect();
        let mut previous_end = 0;
        let hunks = groups.iter().enumerate().map(|(nth, group)| {
            let shown = start_of(group)..self.rows.len().min(group[group.len() - 1] + CONTEXT + 1);
            let next = groups
                .get(nth + 1)
                .map_or(self.rows.len(), |next| start_of(next));
            let first = shown.start.saturating_sub(extra_context).max(previous_end);
            let is_joined = first == previous_end;
            previous_end = next.min(shown.end.saturating_add(extra_context));
            let (quoted, index) = self.text_and_index(&self.rows[group[0]]);
            DiffHunk {
                reasons: Vec::new(),
                declarations: quoted.declarations_around(index),
                above: lines(first..shown.start),
                below: lines(shown.end..previous_end),
                lines: lines(shown),
                is_joined,
            }
        });
        hunks.collect()
    }
}
