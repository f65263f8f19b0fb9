//! Finds a result that is not well formed, though both sides are.

use super::Fault;
use super::merged::Merged;
use crate::core::code::{DataFormat, Source};
use crate::core::conflict::Cause;
use crate::core::merge::Region;
use crate::core::merge::alignment::Side;

/// Each gives a line at or near which a text goes wrong.
const READERS: [fn(&Source) -> Option<usize>; 3] =
    [invalid_data, unpaired_bracket, unpaired_directive];

/// What both sides can read, the result can be read too.
/// We add `0,` above the last item of a list in JSON, and upstream removes that item.
pub fn malformed(merged: &Merged) -> Vec<Fault> {
    if merged.regions.iter().any(Region::is_conflict) {
        return Vec::new();
    }
    let lines = READERS.iter().filter_map(|read| {
        read(merged).filter(|_| {
            Side::BOTH
                .iter()
                .all(|&side| read(merged.version(side)).is_none())
        })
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
                .map_or(0, |span| span.start);
            Some(memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count())
        }
        DataFormat::Xml | DataFormat::Yaml => None,
    }
}

fn unpaired_bracket(source: &Source) -> Option<usize> {
    (source.syntax.is_understood() && !source.is_well_formed()).then_some(0)
}

/// Each side puts an `#if` of its own above one line, and both put the same `#endif` below it.
fn unpaired_directive(source: &Source) -> Option<usize> {
    source.syntax.has_directives().then_some(())?;
    // The line of each `#if` that is open, and whether it has had its `#else`.
    let mut open = Vec::new();
    for (line, text) in source.lines.iter().enumerate() {
        let Some(order) = text
            .trim_ascii_start()
            .strip_prefix(b"#")
            .map(<[u8]>::trim_ascii_start)
        else {
            continue;
        };
        if order.starts_with(b"if") {
            open.push((line, false));
        } else if order.starts_with(b"endif") || order.starts_with(b"el") {
            match open.pop() {
                Some(_) if order.starts_with(b"endif") => {}
                Some((start, false)) => open.push((start, order.starts_with(b"else"))),
                _ => return Some(line),
            }
        }
    }
    open.pop().map(|(line, _)| line)
}
