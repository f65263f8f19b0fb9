//! A review as a diff for a terminal, and as Markdown.

use crate::cli::verify::markdown::{code, fenced};
use crate::core::patch::Sign;
use crate::ops::review::changes::{ChangeKind, DiffHunk, DiffLine, Review, ReviewedFile};

/// A name cannot start a line of its own.
fn name(text: &str) -> String {
    crate::core::printable::printable(text).replace('\n', "␊")
}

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

fn unified(hunk: &DiffHunk) -> String {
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
    let mut text = format!("@@ -{old} +{new} @@ {}", hunk.reasons.join("; "))
        .trim_end()
        .to_owned()
        + "\n";
    for line in &hunk.lines {
        let sign = match line.sign {
            Sign::Context => ' ',
            Sign::Removed => '-',
            Sign::Added => '+',
        };
        text += &format!("{sign}{}\n", line.text);
        if line.no_newline {
            text += "\\ No newline at end of file\n";
        }
    }
    text
}

pub fn plain(review: &Review) -> String {
    let mut text = format!(
        "Review of {} → {}\n",
        name(&review.old.to_string()),
        name(&review.new.to_string())
    );
    text.extend(review.remarks().into_iter().map(|remark| remark + "\n"));
    for layer in &review.layers {
        text += &format!("\n=== {} {}\n", layer.noun(), name(&layer.name));
        for file in &layer.files {
            text += &format!("* {}\n", headline(file, name));
            if !file.hunks.is_empty() {
                let side = |absent: ChangeKind, path: String| {
                    if file.kind == absent {
                        "/dev/null".to_owned()
                    } else {
                        name(&path)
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
                text.extend(file.hunks.iter().map(unified));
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
    for layer in &review.layers {
        page += &format!("\n### In {} {}\n", layer.noun(), code(&layer.name));
        for file in &layer.files {
            page += &format!("\n{}\n", headline(file, code));
            if !file.hunks.is_empty() {
                page += &format!(
                    "\n{}",
                    fenced("diff", &file.hunks.iter().map(unified).collect::<String>())
                );
            }
        }
    }
    page
}
