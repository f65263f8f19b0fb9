//! The code of a review as the page's script reads it. `templates/review/data.js` has the same types.

use std::ops::Range;

use serde::Serialize;

use super::words::{LONGEST_LINE, changed_words};
use crate::core::code::SpanKind;
use crate::core::patch::Sign;
use crate::ops::review::changes::{DiffHunk, DiffLine, ReviewedFile};

/// How many lines ahead a removed line's new self is looked for.
const PAIRING_REACH: usize = 8;

const ADDED: u8 = 1;
const REMOVED: u8 = 2;
const HIDDEN: u8 = 4;
const LOST: u8 = 8;
const NO_NEWLINE: u8 = 16;
/// The nth such removed line of a run stands beside its nth such added line.
const PAIRED: u8 = 32;
/// The page lacks the line above it.
const CUT: u8 = 64;

const CHANGED_WORD: usize = 3;

/// Flags, the old and the new number or 0, the text, and marks: each a start and an end in UTF-16 units, and a kind.
#[derive(Serialize)]
struct Line<'a>(
    u8,
    usize,
    usize,
    &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")] Vec<usize>,
);

/// The index of a hunk's first line, the declarations around it, and its reasons.
type Head<'a> = (usize, &'a [String], &'a [String]);

#[derive(Serialize)]
struct Pane<'a> {
    lines: Vec<Line<'a>>,
    heads: Vec<Head<'a>>,
}

#[derive(Serialize)]
struct Place<'a> {
    title: &'static str,
    loss: bool,
    panes: [Pane<'a>; 3],
}

#[derive(Serialize)]
struct File<'a> {
    language: Option<String>,
    open: bool,
    places: Vec<Place<'a>>,
    own: Pane<'a>,
}

/// JSON in which nothing can end the element that holds it.
pub fn json(file: &ReviewedFile) -> String {
    let places = file.places.iter().map(|place| Place {
        title: place.outcome.words(),
        loss: place.outcome.is_loss(),
        panes: place.parts().map(|(_, hunks)| pane(hunks)),
    });
    let file = File {
        language: file.language.map(|language| format!("{language:?}")),
        open: file.is_open,
        places: places.collect(),
        own: pane(file.own_hunks()),
    };
    serde_json::to_string(&file)
        .expect("strings and numbers are valid JSON")
        .replace('<', r"\u003c")
}

fn pane(hunks: &[DiffHunk]) -> Pane<'_> {
    let (mut lines, mut heads) = (Vec::new(), Vec::new());
    for hunk in hunks {
        lines.extend(hunk.above.iter().map(|above| line(above, HIDDEN)));
        let start = lines.len();
        heads.push((start, &hunk.declarations[..], &hunk.reasons[..]));
        lines.extend(hunk.lines.iter().map(|shown| line(shown, 0)));
        if !hunk.is_joined {
            lines[start - hunk.above.len()].0 |= CUT;
        }
        for run in lines[start..].split_mut(|line| line.0 & (ADDED | REMOVED) == 0) {
            let (removed, added) =
                run.split_at_mut(run.iter().take_while(|line| line.0 & REMOVED != 0).count());
            pair(removed, added);
        }
        lines.extend(hunk.below.iter().map(|below| line(below, HIDDEN)));
    }
    Pane { lines, heads }
}

fn line(line: &DiffLine, hidden: u8) -> Line<'_> {
    let flags = [
        (line.sign == Sign::Added, ADDED),
        (line.sign == Sign::Removed, REMOVED),
        (line.lost, LOST),
        (line.no_newline, NO_NEWLINE),
    ];
    let flags = flags
        .iter()
        .filter(|(holds, _)| *holds)
        .fold(hidden, |all, (_, flag)| all | flag);
    let mut shown = Line(
        flags,
        line.old.unwrap_or(0),
        line.new.unwrap_or(0),
        &line.text,
        Vec::new(),
    );
    for (range, kind) in line
        .spans
        .iter()
        .filter(|_| line.text.len() <= LONGEST_LINE)
    {
        shown.mark(
            range,
            match kind {
                SpanKind::Comment(_) => 0,
                SpanKind::Literal => 1,
                SpanKind::Tag => 2,
            },
        );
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

/// Finds for each removed line the added one that resembles it, and marks the words that differ.
fn pair<'a>(removed: &mut [Line<'a>], added: &mut [Line<'a>]) {
    let mut next = 0;
    for old in removed {
        let mut candidates = (next..added.len()).take(PAIRING_REACH);
        let Some((at, words)) =
            candidates.find_map(|at| Some((at, changed_words(old.3, added[at].3)?)))
        else {
            continue;
        };
        for (line, words) in [old, &mut added[at]].into_iter().zip(words) {
            line.0 |= PAIRED;
            words.iter().for_each(|word| line.mark(word, CHANGED_WORD));
        }
        next = at + 1;
    }
}
