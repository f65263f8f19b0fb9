//! A review as a diff for a terminal, and as Markdown.

use super::wording;
use crate::cli::verify::markdown::{code, fenced};
use crate::core::diagnostic::count;
use crate::core::patch::Sign;
use crate::core::printable::{one_line, revealed};
use crate::ops::review::changes::{ChangeKind, DiffHunk, DiffLine, Review, ReviewedFile};

/// Returns a line such as `a.rs → b.rs (moved, +1 -1)`. `quote` escapes the paths for the output
/// format.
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
        wording::description(file)
    )
}

/// Formats a hunk as in a unified diff. `label` follows the first `@@`, and must be empty or end in
/// a space.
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
        let is_lost_too = |other: &DiffLine| other.lost && other.sign == line.sign;
        if line.lost && !hunk.lines.get(at + 1).is_some_and(is_lost_too) {
            let above = hunk.lines[..=at].iter().rev();
            let lines = match above.take_while(|other| is_lost_too(other)).count() {
                1 => "line".to_owned(),
                several => count(several, "line"),
            };
            text += &match line.sign {
                Sign::Removed => format!("\\ LOST: the removal of the {lines} above\n"),
                _ => format!("\\ LOST: the {lines} above\n"),
            };
        }
    }
    text
}

/// Formats the file's overlaps with an update, and then its hunks unless the overlaps show them
/// all.
fn body(file: &ReviewedFile) -> String {
    let mut text = String::new();
    for overlap in &file.overlaps {
        let parts = [
            ("upstream", &overlap.upstream),
            ("before", &overlap.before),
            ("after", &overlap.after),
        ]
        .map(|(label, hunks)| {
            hunks
                .iter()
                .map(|hunk| unified(&format!("{label} "), hunk))
                .collect::<String>()
        })
        .concat();
        if !parts.is_empty() {
            text += &format!("# {}\n{parts}", wording::outcome(overlap.outcome));
        }
    }
    if !text.is_empty() && !file.hunks_to_show().is_empty() {
        text += "# all of the layer's changed lines in this file\n";
    }
    if !file.hunks.is_empty() {
        text.extend(wording::deleted_upstream(file).map(|sentence| format!("# {sentence}\n")));
    }
    text.extend(file.hunks_to_show().iter().map(|hunk| unified("", hunk)));
    text
}

/// Formats the changes outside the layers as the lines of a diff.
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

fn remarks(review: &Review) -> impl Iterator<Item = String> {
    let losses = wording::losses(review)
        .into_iter()
        .map(|(_, sentence)| sentence);
    wording::remarks(review).into_iter().chain(losses)
}

pub fn plain(review: &Review) -> String {
    let mut text = format!(
        "Review of {} → {}\n",
        one_line(&wording::revision(&review.old)),
        one_line(&wording::revision(&review.new))
    );
    text.extend(remarks(review).map(|remark| remark + "\n"));
    if !review.settings.is_empty() {
        text += &format!("\n=== outside the layers\n{}", settings(review));
    }
    for layer in &review.layers {
        text += &format!(
            "\n=== {} {}\n",
            wording::layer_noun(layer),
            one_line(&layer.name)
        );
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
    format!("{text}\n{}\n", wording::summary(review))
}

pub fn markdown(review: &Review) -> String {
    let (old, new) = (
        code(&wording::revision(&review.old)),
        code(&wording::revision(&review.new)),
    );
    let mut page = format!(
        "## Review of {old} → {new}\n\n{}\n",
        wording::summary(review)
    );
    page.extend(remarks(review).map(|remark| format!("\n> {remark}\n")));
    if !review.settings.is_empty() {
        page += &format!(
            "\n### Outside the layers\n\n{}",
            fenced("diff", &settings(review))
        );
    }
    for layer in &review.layers {
        page += &format!(
            "\n### In {} {}\n",
            wording::layer_noun(layer),
            code(&layer.name)
        );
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
