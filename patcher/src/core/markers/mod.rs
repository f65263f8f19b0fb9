//! Markers: the comments that say which fork changed a baseline file, and why. They are unrelated
//! to conflict markers.
//!
//! With the tag `Tides`, a marker is either on a line of the change, or a pair around it. It may
//! name its layer in brackets:
//!
//! ```text
//! speed = 2; // Tides: boats were too slow
//! // Tides(storms) start: waves
//! wave();
//! // Tides end
//! ```

mod check;
mod insert;
#[cfg(feature = "full")]
mod strip;

use std::ops::Range;

use serde::Deserialize;

use super::code::{Spans, Syntax};
use super::path::{Patterns, TreePath};

/// How a missing marker is reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Error,
    Warn,
    /// As an error, except for the violations that the lock records.
    New,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MarkerRules {
    /// Never empty. The first is the one that the patcher writes.
    pub tags: Vec<String>,
    #[serde(default)]
    pub level: Level,
    #[serde(default)]
    pub exempt: Patterns,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkerKind {
    Line,
    Start,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    /// The index of its line.
    pub line: usize,
    /// Where its tag starts in the text.
    pub start: usize,
    /// An index into the tags.
    pub tag: usize,
    pub kind: MarkerKind,
    /// The layer that it names, and where that name stands in the text.
    pub layer: Option<(String, Range<usize>)>,
    /// The rest of its comment, up to the end of the line.
    pub rest: Range<usize>,
}

/// The markers of one text.
#[derive(Debug, Default)]
pub struct Markers {
    /// In the text's order.
    pub all: Vec<Marker>,
    /// Matching starts and ends, as indexes into `all`; an inner block comes before the one around
    /// it.
    pub blocks: Vec<(usize, usize)>,
    /// Starts and ends without a partner, as indexes into `all`.
    pub unmatched: Vec<usize>,
}

impl MarkerRules {
    /// Finds the markers in a file. There are none if the comments of its type are not known.
    pub fn scan(&self, path: &TreePath, body: &[u8]) -> Markers {
        Syntax::of(path, body)
            .map(|syntax| self.scan_with(syntax, body))
            .unwrap_or_default()
    }

    fn scan_with(&self, syntax: &Syntax, body: &[u8]) -> Markers {
        let mut hits: Vec<(usize, usize)> = Vec::new();
        for (tag, word) in self.tags.iter().enumerate() {
            hits.extend(memchr::memmem::find_iter(body, word).map(|at| (at, tag)));
        }
        hits.sort_unstable();
        let mut markers = Markers::default();
        if hits.is_empty() {
            return markers;
        }
        let spans = Spans::of(syntax, body);
        let mut comments = spans.comments().peekable();
        let (mut line, mut counted) = (0, 0);
        for (at, tag) in hits {
            while comments.next_if(|comment| comment.end <= at).is_some() {}
            let Some(comment) = comments.peek().filter(|comment| comment.start <= at) else {
                continue;
            };
            line += memchr::memchr_iter(b'\n', &body[counted..at]).count();
            counted = at;
            let line_end = memchr::memchr(b'\n', &body[at..comment.end])
                .map_or(comment.end, |length| at + length);
            markers.all.extend(read_marker(
                &body[..line_end],
                at..at + self.tags[tag].len(),
                line,
                tag,
            ));
        }
        markers.pair_blocks(self.tags.len());
        markers
    }
}

fn is_ascii_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Reads the marker whose tag is at `word`, or returns `None` if the tag is part of a longer word.
/// `text` ends where the tag's comment or line does.
fn read_marker(text: &[u8], word: Range<usize>, line: usize, tag: usize) -> Option<Marker> {
    let after = text.get(word.end..)?;
    // The tag must be a whole word. A character has at most four bytes.
    let before = String::from_utf8_lossy(&text[word.start.saturating_sub(4)..word.start]);
    let behind = String::from_utf8_lossy(&after[..after.len().min(4)]);
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    if before.ends_with(is_in_word) || behind.starts_with(is_in_word) {
        return None;
    }
    let mut at = word.end;
    let name_length = after
        .strip_prefix(b"(")
        .and_then(|rest| memchr::memchr(b')', rest));
    let layer = name_length.filter(|&length| length > 0).map(|length| {
        let range = at + 1..at + 1 + length;
        at = range.end + 1;
        (
            String::from_utf8_lossy(text[range.clone()].trim_ascii()).into_owned(),
            range,
        )
    });
    let next = text[at..].trim_ascii_start();
    let keyword = |keyword: &[u8]| {
        next.strip_prefix(keyword).filter(|rest| match rest {
            [b'-', second, ..] => !second.is_ascii_alphabetic(),
            [first, ..] => !is_ascii_word_byte(*first),
            [] => true,
        })
    };
    let (kind, rest) = match (keyword(b"start"), keyword(b"end")) {
        (Some(rest), _) => (MarkerKind::Start, rest),
        (_, Some(rest)) => (MarkerKind::End, rest),
        _ => (MarkerKind::Line, next),
    };
    Some(Marker {
        line,
        start: word.start,
        tag,
        kind,
        layer,
        rest: text.len() - rest.len()..text.len(),
    })
}

impl Markers {
    fn pair_blocks(&mut self, tags: usize) {
        let mut open = vec![Vec::new(); tags];
        for (index, marker) in self.all.iter().enumerate() {
            match marker.kind {
                MarkerKind::Line => {}
                MarkerKind::Start => open[marker.tag].push(index),
                MarkerKind::End => match open[marker.tag].pop() {
                    Some(start) => self.blocks.push((start, index)),
                    None => self.unmatched.push(index),
                },
            }
        }
        self.unmatched.extend(open.into_iter().flatten());
    }

    /// The markers on these lines.
    pub fn on(&self, lines: &Range<usize>) -> &[Marker] {
        let from = |line| self.all.partition_point(|marker| marker.line < line);
        &self.all[from(lines.start)..from(lines.end)]
    }

    /// The start of the innermost block that opens above `lines` and is still open at their end.
    /// An empty range is the gap above that line.
    pub fn block_around(&self, lines: &Range<usize>) -> Option<&Marker> {
        let holds = |&&(start, end): &&(usize, usize)| {
            self.all[start].line < lines.start
                && self.all[end].line >= lines.start.max(lines.end.saturating_sub(1))
        };
        self.blocks
            .iter()
            .find(holds)
            .map(|&(start, _)| &self.all[start])
    }
}

#[cfg(test)]
mod tests;
