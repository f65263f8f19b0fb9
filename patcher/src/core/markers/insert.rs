//! Finds where a comment line can be put without changing what a program means.

use crate::core::code::{SpanKind, Spans, Syntax, indentation};
use crate::core::edit::{self, Edit};
use crate::core::path::TreePath;
use crate::core::text::{self, push_lines, starts_of};

/// The sign that opens a marker in this file, and the one that closes it, if that is not the end of
/// the line.
pub type CommentSigns = (&'static str, Option<&'static str>);

/// Returns the language's first line comment, or else its first block comment.
pub fn usual_signs(syntax: &Syntax) -> Option<CommentSigns> {
    match (syntax.line_comments.first(), syntax.block_comments.first()) {
        (Some(open), _) => Some((open, None)),
        (None, block) => block.map(|&(open, close)| (open, Some(close))),
    }
}

/// Chooses the comment signs for the file at `path` with the text `body`. Returns `None` if no
/// signs are certain to make a comment there.
///
/// If the file's name leaves the choice open, its existing comments decide: a `.cfg` file that
/// contains `# Ores` gets a `#`.
pub fn comment_signs(syntax: &Syntax, path: &TreePath, body: &[u8]) -> Option<CommentSigns> {
    if syntax.is_contradicted_by(body) {
        return None;
    }
    let is_ambiguous = Syntax::is_ambiguous(path);
    if !is_ambiguous && !syntax.new_comments.sign_varies {
        return usual_signs(syntax);
    }
    let lines = text::lines(body);
    // Without a space after it, the sign may open a directive, such as `#base`.
    let uses = |sign: &str| {
        let comments = lines
            .iter()
            .filter_map(|line| line.trim_ascii().strip_prefix(sign.as_bytes()));
        comments.filter(|rest| rest.starts_with(b" ")).count()
    };
    match syntax
        .line_comments
        .iter()
        .rev()
        .max_by_key(|sign| uses(sign))
    {
        Some(sign) if uses(sign) > 0 => Some((sign, None)),
        _ if is_ambiguous => None,
        _ => usual_signs(syntax),
    }
}

/// Returns `text` as a one-line comment, or `None` if the text would break out of the comment or
/// turn it into an instruction.
pub fn comment(syntax: &Syntax, (open, close): CommentSigns, text: &str) -> Option<String> {
    let forbidden = syntax.new_comments.forbidden;
    if forbidden.iter().any(|part| text.contains(part))
        || text.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'])
    {
        return None;
    }
    match close {
        None => (!text.trim_end().ends_with('\\')).then(|| format!("{} {text}", open.trim_end())),
        // XML forbids even the first two characters of its closer.
        Some(close) => (!text.contains(&close[..2])).then(|| format!("{open} {text} {close}")),
    }
}

/// Decides at which of the ascending `gaps` it is safe to insert `comment`. For each, it returns
/// the index of the line to insert above, and the indented comment line. A gap above a line that
/// must stay first, such as `#!`, is moved below it.
pub fn comment_lines(
    syntax: &Syntax,
    body: &[u8],
    gaps: impl Iterator<Item = usize>,
    comment: &str,
) -> Vec<(usize, Vec<u8>)> {
    let (lines, spans) = (text::lines(body), Spans::of(syntax, body));
    if !spans.is_sure {
        return Vec::new();
    }
    let (starts, first_free) = (starts_of(&lines), lines_that_stay_first(syntax, &lines));
    let is_in_code = |gap: usize| {
        gap == 0
            || spans.at(starts[gap] - 1).is_none_or(|span| {
                span.range.end == starts[gap] && !lines[gap - 1].ends_with(b"\n")
            })
    };
    let unpaired_quotes = [b'"', b'\''].map(|quote| {
        let places = spans.stray_quotes.iter().filter(|&&at| body[at] == quote);
        places.copied().collect::<Vec<_>>()
    });
    let may_be_in_a_string = |gap: usize| {
        (unpaired_quotes.iter())
            .any(|places| places.partition_point(|&at| at < starts[gap]) % 2 == 1)
    };
    let mut wanted: Vec<(usize, Vec<u8>)> = gaps
        .map(|gap| gap.max(first_free))
        .filter(|&gap| is_in_code(gap) && !may_be_in_a_string(gap))
        .filter(|&gap| !must_stay_together(syntax, &lines[..gap], &lines[gap..]))
        .map(|gap| {
            (
                gap,
                [indent_at(syntax, &lines, gap), comment.as_bytes(), b"\n"].concat(),
            )
        })
        .collect();
    wanted.dedup();

    // Insert them all, read the text again, and keep only those that are read as a whole comment.
    let edits: Vec<_> = wanted
        .iter()
        .map(|(gap, line)| Edit {
            old: *gap..*gap,
            new: vec![line],
        })
        .collect();
    let mut marked = Vec::new();
    push_lines(&mut marked, &edit::apply(&lines, 0..lines.len(), &edits));
    let (starts, spans) = (starts_of(&text::lines(&marked)), Spans::of(syntax, &marked));
    let is_comment = |index: usize, line: &[u8]| {
        let own = starts[index] + indentation(line).len()..starts[index + 1] - 1;
        spans
            .at(own.start)
            .is_some_and(|span| matches!(span.kind, SpanKind::Comment(_)) && span.range == own)
    };
    let proven = wanted
        .into_iter()
        .enumerate()
        .filter(|(above, (gap, line))| is_comment(above + gap, line));
    proven.map(|(_, wanted)| wanted).collect()
}

fn has(line: &[u8], part: &str) -> bool {
    memchr::memmem::find(line, part.as_bytes()).is_some()
}

/// Counts the lines that only work at the very top of the file, such as `#!/bin/sh` or a
/// declaration of the encoding.
fn lines_that_stay_first(syntax: &Syntax, lines: &[&[u8]]) -> usize {
    let is_comment = |line: &[u8]| line.starts_with(b"#");
    if syntax.new_comments.has_leading_directives {
        return lines
            .iter()
            .take_while(|line| is_comment(line) && has(line, "="))
            .count();
    }
    let names_encoding =
        |line: &&[u8]| is_comment(line) && (has(line, "coding:") || has(line, "coding="));
    let is_first = |line: &&[u8]| {
        let line = line.trim_ascii_start().to_ascii_lowercase();
        // An ES shader may have no comment above its `#version`.
        [
            "#!",
            "<?",
            "@charset",
            "#version",
            "#cloud-config",
            "@echo off",
        ]
        .iter()
        .any(|start| line.starts_with(start.as_bytes()))
    };
    match lines.iter().take(2).position(names_encoding) {
        Some(index) => index + 1,
        None => usize::from(lines.first().is_some_and(is_first)),
    }
}

/// Whether a comment between these lines would change their meaning, although no string or comment
/// spans them. That is so after a line that ends in a backslash, or after
/// `// eslint-disable-next-line`.
fn must_stay_together(syntax: &Syntax, above: &[&[u8]], below: &[&[u8]]) -> bool {
    let last = above.last().map_or(&[][..], |line| line.trim_ascii());

    let is_for_next_line = ["next-line", "NEXTLINE", "@ts-ignore", "@ts-expect-error"]
        .iter()
        .any(|instruction| has(last, instruction));
    // The LF that a comment needs above it would turn a CR at the end of the file into a line end.
    let ends_in_cr = above.last().is_some_and(|line| line.ends_with(b"\r"));
    let mut continuations = syntax.new_comments.continuation.into_iter().chain(["\\"]);
    let is_continued = continuations.any(|sign| last.ends_with(sign.as_bytes()));
    is_for_next_line
        || ends_in_cr
        || is_continued
        || (syntax.new_comments.must_stay_together)(above, below)
}

fn indent_at<'a>(syntax: &Syntax, lines: &[&'a [u8]], gap: usize) -> &'a [u8] {
    if !syntax.new_comments.may_be_indented {
        return b"";
    }
    indentation(lines.get(gap).or(lines.last()).copied().unwrap_or_default())
}
