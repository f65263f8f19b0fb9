//! Finds syntax errors in the merged text that neither side has.

use super::Fault;
use super::merged::MergedText;
use crate::core::code::{DataFormat, Source};
use crate::core::conflict::Cause;
use crate::core::merge::Region;
use crate::core::merge::alignment::MergeSide;

/// Each returns a line at or near a syntax error, or `None` if it finds no error.
const VALIDATORS: [fn(&Source) -> Option<usize>; 3] =
    [invalid_data, unpaired_bracket, unpaired_directive];

/// Checks that the merged text passes every validator that both sides pass. It is skipped if there
/// is a conflict already. Here the result would be `[0,]`, which is not JSON:
///
/// ```text
/// base | ours | theirs
/// [    | [    | [
///   1  |   0, | ]
/// ]    |   1  |
///      | ]    |
/// ```
pub fn malformed(merged: &MergedText) -> Vec<Fault> {
    if merged.regions.iter().any(Region::is_conflict) {
        return Vec::new();
    }
    let lines = VALIDATORS.iter().filter_map(|find_error| {
        let line = find_error(merged)?;
        let is_valid = |&side: &MergeSide| find_error(merged.version(side)).is_none();
        MergeSide::BOTH.iter().all(is_valid).then_some(line)
    });
    lines
        .map(|line| Fault {
            cause: Cause::Malformed,
            lines: vec![line],
        })
        .collect()
}

fn invalid_data(source: &Source) -> Option<usize> {
    let text = || String::from_utf8_lossy(&source.lines.concat()).into_owned();
    match source.syntax.data_format()? {
        DataFormat::Json => {
            let error = serde_json::from_str::<serde::de::IgnoredAny>(&text()).err()?;
            Some(error.line().saturating_sub(1))
        }
        DataFormat::Toml => {
            let text = text();
            let at = text
                .parse::<toml::Table>()
                .err()?
                .span()
                .map_or(0, |range| range.start);
            Some(memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count())
        }
        DataFormat::Xml | DataFormat::Yaml => None,
    }
}

/// Reports an unclosed bracket, string or comment. Its position is not known, so this gives line 0.
fn unpaired_bracket(source: &Source) -> Option<usize> {
    (source.syntax.is_understood() && !source.is_well_formed()).then_some(0)
}

/// Finds an `#if`, `#else` or `#endif` without its partner. Here the merge would keep one `#endif`:
///
/// ```text
/// base | ours     | theirs
/// A(); | #if OURS | A();
/// B(); | A();     | #if THEIRS
///      | B();     | B();
///      | #endif   | #endif
/// ```
fn unpaired_directive(source: &Source) -> Option<usize> {
    if !source.syntax.has_directives() {
        return None;
    }
    // The line of each `#if` that is open, and whether it has had its `#else`.
    let mut open = Vec::new();
    for (line, text) in source.lines.iter().enumerate() {
        let Some(directive) = text
            .trim_ascii_start()
            .strip_prefix(b"#")
            .map(<[u8]>::trim_ascii_start)
        else {
            continue;
        };
        if directive.starts_with(b"if") {
            open.push((line, false));
        } else if directive.starts_with(b"endif") || directive.starts_with(b"el") {
            match open.pop() {
                Some(_) if directive.starts_with(b"endif") => {}
                Some((start, false)) => open.push((start, directive.starts_with(b"else"))),
                _ => return Some(line),
            }
        }
    }
    open.pop().map(|(line, _)| line)
}
