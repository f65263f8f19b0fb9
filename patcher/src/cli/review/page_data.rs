//! The JSON from which the page's script renders a file. `templates/review/data.js` declares the
//! same types.

use std::ops::Range;

use serde::Serialize;

use super::word_diff::{LONGEST_LINE, changed_words};
use super::{pairing, wording};
use crate::core::code::SpanKind;
use crate::core::patch::Sign;
use crate::ops::review::changes::{DiffHunk, DiffLine, ReviewedFile};

const ADDED: u16 = 1;
const REMOVED: u16 = 2;
/// Extra context, which is shown on a click.
const HIDDEN: u16 = 4;
const LOST: u16 = 8;
const NO_NEWLINE: u16 = 16;
/// The line has a counterpart. In a run of changed lines, the nth paired removed line is shown
/// beside the nth paired added line.
const PAIRED: u16 = 32;
/// Lines are left out above this one.
const CUT: u16 = 64;
/// The line differs from its counterpart only in white space.
const RESPACED: u16 = 128;
/// A changed line of a closed game, whose text the page does not have.
const WITHHELD: u16 = 256;

/// The kinds of mark for a word that differs and for one that was lost. Kinds 0 to 2 are comments,
/// literals and tags.
const CHANGED_WORD: usize = 3;
const LOST_WORD: usize = 4;

/// A line: its flags, its old and its new number (0 if it has none), its text, and its marks. Each
/// mark is three numbers: a start and an end in UTF-16 units, and a kind.
#[derive(Serialize)]
struct Line<'a>(
    u16,
    usize,
    usize,
    &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")] Vec<usize>,
);

/// The index of a hunk's first line, the declarations around it, and its reasons.
type Head<'a> = (usize, &'a [String], &'a [String]);

#[derive(Serialize)]
struct PaneData<'a> {
    lines: Vec<Line<'a>>,
    heads: Vec<Head<'a>>,
}

#[derive(Serialize)]
struct OverlapData<'a> {
    title: &'static str,
    loss: bool,
    panes: [PaneData<'a>; 3],
}

#[derive(Serialize)]
struct FileData<'a> {
    language: Option<&'static str>,
    /// The file comes from a closed game, so the Markdown of a note quotes only the fork's own lines.
    closed: bool,
    /// The page has, or may have, the whole file.
    open: bool,
    #[serde(rename = "places")]
    overlaps: Vec<OverlapData<'a>>,
    own: PaneData<'a>,
}

/// Returns the file's JSON, with `<` escaped so that no text can close the `<script>` element
/// around it.
pub fn json(file: &ReviewedFile) -> String {
    let overlaps = file.overlaps.iter().map(|overlap| OverlapData {
        title: wording::outcome(overlap.outcome),
        loss: overlap.outcome.is_loss(),
        panes: [&overlap.upstream, &overlap.before, &overlap.after].map(|hunks| pane(hunks)),
    });
    let file = FileData {
        language: file.language.map(|language| language.0),
        closed: !file.closed_sources.is_empty(),
        open: file.may_show_whole,
        overlaps: overlaps.collect(),
        own: pane(file.hunks_to_show()),
    };
    serde_json::to_string(&file)
        .expect("strings and numbers are valid JSON")
        .replace('<', r"\u003c")
}

fn pane(hunks: &[DiffHunk]) -> PaneData<'_> {
    let (mut lines, mut heads) = (Vec::new(), Vec::new());
    let mut is_cut = false;
    for hunk in hunks {
        is_cut |= !hunk.is_joined;
        let mut head = Some((&hunk.declarations[..], &hunk.reasons[..]));
        let folded = |source| (source, line(source, HIDDEN));
        let all = (hunk.above.iter().map(folded))
            .chain(hunk.lines.iter().zip(paired_lines(&hunk.lines)))
            .chain(hunk.below.iter().map(folded));
        for (source, mut line) in all {
            if source.is_left_out && (source.sign == Sign::Context || line.0 & HIDDEN != 0) {
                is_cut = true;
                continue;
            }
            if line.0 & HIDDEN == 0
                && let Some((declarations, reasons)) = head.take()
            {
                heads.push((lines.len(), declarations, reasons));
            }
            if std::mem::take(&mut is_cut) {
                line.0 |= CUT;
            }
            lines.push(line);
        }
    }
    PaneData { lines, heads }
}

fn line(line: &DiffLine, hidden: u16) -> Line<'_> {
    let flags = [
        (line.sign == Sign::Added, ADDED),
        (line.sign == Sign::Removed, REMOVED),
        (line.lost, LOST),
        (line.no_newline, NO_NEWLINE),
        (line.is_left_out, WITHHELD),
    ];
    let flags = flags
        .iter()
        .filter(|(holds, _)| *holds)
        .fold(hidden, |all, (_, flag)| all | flag);
    let mut shown = Line(
        flags,
        line.old.unwrap_or(0),
        line.new.unwrap_or(0),
        if line.is_left_out { "" } else { &line.text },
        Vec::new(),
    );
    if line.is_left_out || line.text.len() > LONGEST_LINE {
        return shown;
    }
    for (range, kind) in &line.spans {
        shown.mark(
            range,
            match kind {
                SpanKind::Comment(_) => 0,
                SpanKind::Literal => 1,
                SpanKind::Tag => 2,
            },
        );
    }
    for range in &line.lost_words {
        shown.mark(range, LOST_WORD);
    }
    shown
}

impl Line<'_> {
    fn mark(&mut self, bytes: &Range<usize>, kind: usize) {
        let units = |end| {
            self.3[..self.3.ceil_char_boundary(end)]
                .encode_utf16()
                .count()
        };
        let mark = [units(bytes.start), units(bytes.end), kind];
        self.4.extend(mark);
    }
}

/// Returns a hunk's lines, with each removed line that has a new version paired with it, and the
/// words that differ between the two marked.
fn paired_lines(hunk: &[DiffLine]) -> Vec<Line<'_>> {
    let mut lines: Vec<_> = hunk.iter().map(|source| line(source, 0)).collect();
    let mut start = 0;
    for run in hunk.split(|line| line.sign == Sign::Context) {
        let removed = run
            .iter()
            .take_while(|line| line.sign == Sign::Removed)
            .count();
        for pair in pairing::pairs(&run[..removed], &run[removed..]) {
            let indexes = [start + pair.removed, start + removed + pair.added];
            if indexes.iter().any(|&at| hunk[at].is_left_out) {
                continue;
            }
            let words = changed_words(&hunk[indexes[0]].text, &hunk[indexes[1]].text);
            for (at, words) in indexes.into_iter().zip(words) {
                lines[at].0 |= if pair.is_respaced {
                    PAIRED | RESPACED
                } else {
                    PAIRED
                };
                for word in &words {
                    lines[at].mark(word, CHANGED_WORD);
                }
            }
        }
        start += run.len() + 1;
    }
    lines
}
