//! Takes the markers out of a layer's changes, for a patch that goes upstream.

use std::collections::BTreeMap;

use super::{MarkerKind, MarkerRules};
use crate::core::code::{SpanKind, Spans, Syntax};
use crate::core::family::Family;
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::{self, starts_of};
use crate::core::weave::Lines;

impl Family {
    /// Removes the marker comments from the lines that `layer` adds. Returns the path and the line of each
    /// marker that has to stay, in the view of that layer alone.
    pub fn remove_markers(
        &mut self,
        layer: LayerId,
        markers: &MarkerRules,
    ) -> Vec<(TreePath, usize)> {
        let (alone, mut left) = (LayerSet::from_iter([layer]), Vec::new());
        for weave in &mut self.weaves {
            let Some((path, text)) = weave.path_in(&alone).cloned().zip(weave.text_mut()) else {
                continue;
            };
            let view = text.view(&alone);
            let is_ours = |text: &Lines, index: usize| text.lines[index].added_by == Some(layer);

            // From the bottom up, so that removing a line does not move those that are still to come.
            for (line, rest) in without_markers(&path, &text.body(&view), markers)
                .into_iter()
                .rev()
            {
                match rest {
                    _ if !is_ours(text, view[line]) => {}
                    Some(rest) => text.set(view[line], &rest),
                    None => drop(text.lines.remove(view[line])),
                }
            }

            let view = text.view(&alone);
            let found = markers.scan(&path, &text.body(&view)).all.into_iter();
            left.extend(
                found
                    .filter(|marker| is_ours(text, view[marker.line]))
                    .map(|marker| (path.clone(), marker.line + 1)),
            );
        }
        left
    }
}

/// Returns what remains of each line of `body` without its marker, or `None` if nothing does.
///
/// Only a comment that starts with the tag and ends on its line is changed. It is removed with its reason,
/// unless its words are a comment of their own or go on in the next line:
///
/// ```text
/// a = 1; // Tides: why             a = 1;
/// a = 1; // in feet // Tides       a = 1; // in feet
/// f(a /* [Tides] */, b);           f(a, b);
/// // [Tides] adapted from Waves    // adapted from Waves
/// // Tides: the moon is            // the moon is
/// // nearer in spring              // nearer in spring
/// // as the Tides manual says      stays
/// // Tides never freeze            stays
/// ```
fn without_markers(
    path: &TreePath,
    body: &[u8],
    rules: &MarkerRules,
) -> BTreeMap<usize, Option<Vec<u8>>> {
    let markers = rules.scan(path, body).all;
    let Some(syntax) = Syntax::of(path, body).filter(|_| !markers.is_empty()) else {
        return BTreeMap::new();
    };
    let (spans, lines) = (Spans::of(syntax, body), text::lines(body));
    let starts = starts_of(&lines);

    let without = |marker: &super::Marker| {
        let (line, first) = (lines[marker.line], starts[marker.line]);
        let end_of_line = first + text::without_end(line).len();
        let span = spans.at(marker.start).filter(|_| spans.is_sure)?;
        let SpanKind::Comment(words) = &span.kind else {
            return None;
        };
        let opener = body[span.range.start..words.start].trim_ascii();
        // A backslash joins the next line to this one, or this one to the line above.
        let is_joined = |end: usize| body[..end].trim_ascii_end().ends_with(b"\\");
        let has_closer = !body[words.end..span.range.end].trim_ascii().is_empty();
        if span.range.start < first
            || body[..span.range.end].trim_ascii_end().len() > end_of_line
            || is_joined(first)
            || !has_closer && is_joined(end_of_line)
        {
            return None;
        }

        let inner =
            memchr::memmem::rfind(&body[words.start..marker.start], &[b" ", opener].concat());
        let start = inner
            .filter(|_| !has_closer)
            .map_or(span.range.start, |at| words.start + at + 1);
        if text::is_significant(body.get(start + opener.len()..marker.start)?) {
            return None;
        }
        let rest = body[marker.rest.clone()].trim_ascii();
        let (is_in_brackets, rest) = rest
            .strip_prefix(b"]")
            .map_or((false, rest), |rest| (true, rest.trim_ascii()));
        let reason = rest
            .strip_prefix(b":")
            .or(rest.strip_prefix(b"-"))
            .map(<[u8]>::trim_ascii);
        let is_a_reason = reason.is_some() || marker.kind != MarkerKind::Line;
        let own_words = reason.unwrap_or(rest);
        let goes_on = || {
            let next = lines
                .get(marker.line + 1)
                .map(|line| line.trim_ascii_start());
            marker.kind != MarkerKind::End
                && body[first..start].trim_ascii().is_empty()
                && next.is_some_and(|next| next.starts_with(opener))
                && markers.iter().all(|other| other.line != marker.line + 1)
        };
        if text::is_significant(own_words) && (!is_a_reason || goes_on()) {
            let from = marker.rest.start + body[marker.rest.clone()].trim_ascii_end().len()
                - own_words.len();
            let kept = [&body[first..start], opener, b" ", &line[from - first..]].concat();
            return (is_a_reason || is_in_brackets).then_some(Some(kept));
        }

        // A later comment on the line, such as `# noqa`, is not part of the reason.
        let later = memchr::memmem::find(&body[marker.rest.clone()], &[b" ", opener].concat())
            .map(|at| marker.rest.start + at)
            .filter(|&at| {
                !has_closer
                    && markers
                        .iter()
                        .all(|other| !(at..end_of_line).contains(&other.start))
            });
        let (before, after) = (
            &body[first..start],
            &body[later.unwrap_or(span.range.end.min(end_of_line))..end_of_line],
        );
        if before.trim_ascii_end().ends_with(b"\\") {
            return None;
        }
        let rest = match (before.trim_ascii(), after.trim_ascii()) {
            ([], []) => return Some(None),
            ([], _) => [before, after.trim_ascii_start()].concat(),
            (_, []) => before.trim_ascii_end().to_vec(),
            _ if b" \t,;)".contains(&after[0]) => [before.trim_ascii_end(), after].concat(),
            // Between two words, a comment of code stands for a space, and one of markup for nothing.
            _ if opener == b"/*" => [before.trim_ascii_end(), b" ", after].concat(),
            _ => [before, after].concat(),
        };
        Some(Some([&rest, &line[end_of_line - first..]].concat()))
    };
    // Of several markers on one line, the first is removed. It takes along those in the same comment.
    markers
        .iter()
        .rev()
        .filter_map(|marker| Some((marker.line, without(marker)?)))
        .collect()
}
