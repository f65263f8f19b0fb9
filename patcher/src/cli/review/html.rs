//! A review as one page that needs no other file.

use std::ops::Range;

use askama::Template;
use base64::Engine;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::colours::{
    Colours, Painter, {self},
};
use crate::core::patch::Sign;
use crate::ops::review::changes::{ChangeKind, DiffHunk, DiffLine, Review, ReviewedFile};

const STYLE: &str = include_str!("../../../templates/review.css");
const SCRIPT: &str = include_str!("../../../templates/review.js");
/// How many lines ahead an added line's old self is looked for.
const PAIRING_REACH: usize = 8;

#[derive(Template)]
#[template(path = "review.html")]
struct Page<'a> {
    review: &'a Review,
    /// For each layer, for each of its files, the table.
    tables: Vec<Vec<Table>>,
    style: &'static str,
    script: String,
    /// Lets this script run, and no other.
    script_hash: String,
}

struct Table {
    /// The rows, with all source text escaped.
    markup: String,
    rows: usize,
    /// A file that only one side has gets the whole width.
    is_split: bool,
}

pub fn render(review: &Review) -> String {
    let tables = review
        .layers
        .par_iter()
        .map(|layer| layer.files.par_iter().map(table).collect())
        .collect();
    // Browsers hash the script with LF line ends, however this file was checked out.
    let script = SCRIPT.replace('\r', "");
    let script_hash = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(&script));
    Page {
        review,
        tables,
        style: STYLE,
        script,
        script_hash,
    }
    .render()
    .expect("a string takes any text")
}

/// One side of a row.
struct Cell<'a> {
    line: &'a DiffLine,
    number: Option<usize>,
    colours: Colours,
    words: Vec<Range<usize>>,
}

fn table(file: &ReviewedFile) -> Table {
    let is_one_sided = |sign| {
        file.hunks
            .iter()
            .flat_map(|hunk| &hunk.lines)
            .all(|line| line.sign == sign)
    };
    let is_split = !(file.kind == ChangeKind::Added && is_one_sided(Sign::Added)
        || file.kind == ChangeKind::Deleted);
    let mut table = Table {
        markup: String::new(),
        rows: 0,
        is_split,
    };
    for hunk in &file.hunks {
        let rows = side_by_side(hunk, &file.path);
        table.rows += rows.len() + 1;
        let markup = &mut table.markup;
        *markup += &format!(
            "<tbody tabindex=\"-1\"><tr class=\"why\"><td colspan=\"{}\">",
            if is_split { 4 } else { 2 }
        );
        *markup += &format!(
            "line {}",
            hunk.lines
                .iter()
                .find_map(|line| line.new)
                .or(hunk.lines[0].old)
                .unwrap_or(1)
        );
        for reason in &hunk.reasons {
            *markup += " <q>";
            push_text(markup, reason);
            *markup += "</q>";
        }
        for row in rows {
            *markup += "<tr>";
            for cell in row.iter().filter(|cell| is_split || cell.is_some()) {
                push_cell(markup, cell.as_ref());
            }
        }
        *markup += "</tbody>\n";
    }
    table
}

fn side_by_side<'a>(hunk: &'a DiffHunk, path: &str) -> Vec<[Option<Cell<'a>>; 2]> {
    let painter = || Painter::new(colours::syntax_of(path), &hunk.lines[0].text);
    let (mut old, mut new) = (painter(), painter());
    let last_removed = hunk
        .lines
        .iter()
        .rposition(|line| line.sign == Sign::Removed);
    let cell = |line: &'a DiffLine, number, colours| Cell {
        line,
        number,
        colours,
        words: Vec::new(),
    };
    let (mut rows, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
    for (index, line) in hunk.lines.iter().enumerate() {
        match line.sign {
            Sign::Removed => removed.push(cell(line, line.old, old.paint(&line.text))),
            Sign::Added => added.push(cell(line, line.new, new.paint(&line.text))),
            Sign::Context => {
                rows.extend(paired(
                    std::mem::take(&mut removed),
                    std::mem::take(&mut added),
                ));
                if Some(index) < last_removed {
                    old.paint(&line.text);
                }
                let colours = new.paint(&line.text);
                rows.push([
                    Some(cell(line, line.old, colours.clone())),
                    Some(cell(line, line.new, colours)),
                ]);
            }
        }
    }
    rows.extend(paired(removed, added));
    rows
}

/// Puts each removed line beside the added line that resembles it, and the rest beside each other in order.
fn paired<'a>(mut removed: Vec<Cell<'a>>, mut added: Vec<Cell<'a>>) -> Vec<[Option<Cell<'a>>; 2]> {
    let (mut anchors, mut next) = (Vec::new(), 0);
    for (index, old) in removed.iter_mut().enumerate() {
        let mut candidates = (next..added.len()).take(PAIRING_REACH);
        let found = candidates.find_map(|at| {
            Some((
                at,
                colours::changed_words(&old.line.text, &added[at].line.text)?,
            ))
        });
        if let Some((at, words)) = found {
            [old.words, added[at].words] = words;
            anchors.push((index, at));
            next = at + 1;
        }
    }
    anchors.push((removed.len(), added.len()));
    let (mut removed, mut added) = (
        removed.into_iter().enumerate().peekable(),
        added.into_iter().enumerate().peekable(),
    );
    let mut rows = Vec::new();
    for (old_end, new_end) in anchors {
        rows.extend(std::iter::from_fn(|| {
            let row = [
                removed.next_if(|(at, _)| *at < old_end),
                added.next_if(|(at, _)| *at < new_end),
            ];
            row.iter()
                .any(Option::is_some)
                .then(|| row.map(|cell| Some(cell?.1)))
        }));
        rows.extend(
            removed
                .next()
                .zip(added.next())
                .map(|((_, old), (_, new))| [Some(old), Some(new)]),
        );
    }
    rows
}

fn push_cell(markup: &mut String, cell: Option<&Cell>) {
    let Some(Cell {
        line,
        number,
        colours,
        words,
    }) = cell
    else {
        return markup.push_str("<td class=\"gap\" colspan=\"2\">");
    };
    let class = match line.sign {
        Sign::Context => "",
        Sign::Removed => " class=\"del\"",
        Sign::Added => " class=\"add\"",
    };
    *markup += &format!(
        "<th{class}>{}<td{class}>",
        number.map(|number| number.to_string()).unwrap_or_default()
    );
    let ranges = colours.iter().map(|(range, _)| range).chain(words);
    let mut cuts: Vec<usize> = ranges
        .flat_map(|range| [range.start, range.end])
        .chain([0, line.text.len()])
        .collect();
    cuts.sort_unstable();
    cuts.dedup();
    for piece in cuts.windows(2) {
        let colour = colours
            .iter()
            .find(|(range, _)| range.contains(&piece[0]))
            .map(|(_, class)| *class);
        let word = words
            .iter()
            .any(|range| range.contains(&piece[0]))
            .then_some("w");
        let classes = colour.into_iter().chain(word).collect::<Vec<_>>().join(" ");
        if classes.is_empty() {
            push_text(markup, &line.text[piece[0]..piece[1]]);
        } else {
            *markup += &format!("<span class=\"{classes}\">");
            push_text(markup, &line.text[piece[0]..piece[1]]);
            *markup += "</span>";
        }
    }
    if line.no_newline && line.sign != Sign::Context {
        *markup += "<small>no newline</small>";
    }
}

/// Characters that are invisible, or that reorder the text around them, can make code read as what it is not.
fn push_text(markup: &mut String, text: &str) {
    for c in text.chars() {
        let is_hidden = matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
        match c {
            '&' => *markup += "&amp;",
            '<' => *markup += "&lt;",
            '>' => *markup += "&gt;",
            _ if is_hidden || c.is_control() && c != '\t' => {
                *markup += &format!("<small>U+{:04X}</small>", u32::from(c))
            }
            _ => markup.push(c),
        }
    }
}
