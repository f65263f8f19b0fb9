//! A review as a diff for a terminal, and as Markdown.

use crate::cli::verify::markdown::{code, fenced};
use crate::core::diagnostic::count;
use crate::core::patch::Sign;
use crate::core::printable::{one_line, revealed};
use crate::ops::review::changes::{ChangeKind, DiffHunk, DiffLine, Review, ReviewedFile};

/// `quote` keeps users' text from being read as anything else.
fn headline(file: &ReviewedFile, quote: fn(&str) -> String) -> String {
    let from = file
        .from
        .as_ref()
        .map(|from| format!("{} → ", quote(from)))
        .unwrap_or_default();
    let lines = if file.added + file.removed > 0 {
        format!(", +{} -{}", file.added, file.removed)
    } else {
        String::new()
    };
    format!(
        "{from}{} ({}{lines})",
        quote(&file.path),
        file.description()
    )
}

/// `label` ends in a space, or is empty.
fn unified(label: &str, hunk: &DiffHunk) -> String {
    let range = |without: Sign, number: fn(&DiffLine) -> Option<usize>| {
        let start = hunk.lines.iter().find_map(number).unwrap_or(0);
        format!(
            "{start},{}",
            hunk.lines
                .iter()
                .filter(|line| line.sign != without)
                .count()
        )
    };
    let (old, new) = (
        range(Sign::Added, |line| line.old),
        range(Sign::Removed, |line| line.new),
    );
    let mut text = format!(
        "@@ {label}-{old} +{new} @@ {}",
        revealed(&hunk.reasons.join("; "))
    )
    .trim_end()
    .to_owned()
        + "\n";
    for (at, line) in hunk.lines.iter().enumerate() {
        let sign = match line.sign {
            Sign::Context => ' ',
            Sign::Removed => '-',
            Sign::Added => '+',
        };
        text += &format!("{sign}{}\n", revealed(&line.text));
        if line.no_newline {
            text += "\\ No newline at end of file\n";
        }
        if line.lost && hunk.lines.get(at + 1).is_none_or(|next| !next.lost) {
            let lost = hunk.lines[..=at]
                .iter()
                .rev()
                .take_while(|line| line.lost)
                .count();
            text += &format!("\\ LOST: the {} above\n", count(lost, "line"));
        }
    }
    text
}

/// Each place of an update, then what else changed.
fn body(file: &ReviewedFile) -> String {
    let mut text = String::new();
    for place in &file.places {
        let parts = place
            .parts()
            .map(|(label, hunks)| {
                hunks
                    .iter()
                    .map(|hunk| unified(&format!("{label} "), hunk))
                    .collect::<String>()
            })
            .concat();
        if !parts.is_empty() {
            text += &format!("# {}\n{parts}", place.outcome.words());
        }
    }
    if !text.is_empty() && !file.own_hunks().is_empty() {
        text += "# all of its changed lines\n";
    }
    text.extend(file.own_hunks().iter().map(|hunk| unified("", hunk)));
    text
}

/// The changes outside the layers, as the lines of a diff.
pub fn settings(review: &Review) -> String {
    let mut text = String::new();
    for change in &review.settings {
        for (sign, value) in [('-', &change.old), ('+', &change.new)] {
            if let Some(value) = value {
                text += &format!(
                    "{sign}{}\n",
                    one_line(&revealed(&format!("{} = {value}", change.key)))
                );
            }
        }
    }
    text
}

pub fn plain(review: &Review) -> String {
    let mut text = format!(
        "Review of {} → {}\n",
        one_line(&review.old.to_string()),
        one_line(&review.new.to_string())
    );
    text.extend(review.remarks().into_iter().map(|remark| remark + "\n"));
    if !review.settings.is_empty() {
        text += &format!("\n=== outside the layers\n{}", settings(review));
    }
    for layer in &review.layers {
        text += &format!("\n=== {} {}\n", layer.noun(), one_line(&layer.name));
        for file in &layer.files {
            text += &format!("* {}\n", headline(file, one_line));
            let body = body(file);
            if !body.is_empty() {
                let side = |absent: ChangeKind, path: String| {
                    if file.kind == absent {
                        "/dev/null".to_owned()
                    } else {
                        one_line(&path)
                    }
                };
                let old = side(
                    ChangeKind::Added,
                    format!("a/{}", file.from.as_ref().unwrap_or(&file.path)),
                );
                text += &format!(
                    "--- {old}\n+++ {}\n",
                    side(ChangeKind::Deleted, format!("b/{}", file.path))
                );
                text += &body;
            }
        }
    }
    format!("{text}\n{}\n", review.summary())
}

pub fn markdown(review: &Review) -> String {
    let (old, new) = (code(&review.old.to_string()), code(&review.new.to_string()));
    let mut page = format!("## Review of {old} → {new}\n\n{}\n", review.summary());
    page.extend(
        review
            .remarks()
            .iter()
            .map(|remark| format!("\n> {remark}\n")),
    );
    if !review.settings.is_empty() {
        page += &format!(
            "\n### Outside the layers\n\n{}",
            fenced("diff", &settings(review))
        );
    }
    for layer in &review.layers {
        page += &format!("\n### In {} {}\n", layer.noun(), code(&layer.name));
        for file in &layer.files {
            page += &format!("\n{}\n", headline(file, code));
            let body = body(file);
            if !body.is_empty() {
                page += &format!("\n{}", fenced("diff", &body));
            }
        }
    }
    page
}
