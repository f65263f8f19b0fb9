//! The JSON from which the page's script renders a file. `templates/review/data.js` declares the
//! same types.

use std::ops::Range;

use serde::Serialize;

use super::word_diff::{LONGEST_LINE, changed_words};
use super::wording;
use crate::core::code::SpanKind;
use crate::core::patch::Sign;
use crate::ops::review::changes::{DiffHunk, DiffLine, ReviewedFile};

/// How many added lines are tried as the new version of a removed line.
const PAIRING_LOOKAHEAD: usize = 8;

const ADDED: u8 = 1;
const REMOVED: u8 = 2;
/// Extra context, which is shown on a click.
const HIDDEN: u8 = 4;
const LOST: u8 = 8;
const NO_NEWLINE: u8 = 16;
/// The line has a counterpart. In a run of changed lines, the nth paired removed line is shown
/// beside the nth paired added line.
const PAIRED: u8 = 32;
/// Lines are left out above this one.
const CUT: u8 = 64;

/// The kind of mark for a word that differs. Kinds 0 to 2 are comments, literals and tags.
const CHANGED_WORD: usize = 3;

/// A line: its flags, its old and its new number (0 if it has none), its text, and its marks. Each
/// mark is three numbers: a start and an end in UTF-16 units, and a kind.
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
            pair_lines(removed, added);
        }
        lines.extend(hunk.below.iter().map(|below| line(below, HIDDEN)));
    }
    PaneData { lines, heads }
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
    if line.text.len() > LONGEST_LINE {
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

/// Pairs each removed line with the next added line that resembles it, and marks the words that
/// differ.
///
/// ```text
/// -dig(1);
/// +// Deeper.
/// +dig(2);      paired with `dig(1);`, and `1` and `2` are marked
/// ```
fn pair_lines<'a>(removed: &mut [Line<'a>], added: &mut [Line<'a>]) {
    let mut next = 0;
    for old in removed {
        let mut candidates = (next..added.len()).take(PAIRING_LOOKAHEAD);
        let Some((at, words)) =
            candidates.find_map(|at| Some((at, changed_words(old.3, added[at].3)?)))
        else {
            continue;
        };
        for (line, words) in [old, &mut added[at]].into_iter().zip(words) {
            line.0 |= PAIRED;
            for word in &words {
                line.mark(word, CHANGED_WORD);
            }
        }
        next = at + 1;
    }
}
