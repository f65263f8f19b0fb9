//! Two texts with their lines merged, and the hunks that are cut from that.

use std::ops::Range;

use super::changes::{DiffHunk, DiffLine};
use crate::core::code::{Source, SpanKind, Spans, Syntax};
use crate::core::diff::Change;
use crate::core::patch::Sign;
use crate::core::path::TreePath;
use crate::core::text;

pub const CONTEXT: usize = 3;
/// How many more lines a page holds on each side of a hunk, where it may not hold the whole file.
pub const FURTHER: usize = 20;

/// A text that a review quotes.
pub struct Quoted<'a> {
    pub lines: Vec<&'a [u8]>,
    /// For a page only.
    reading: Option<Reading<'a>>,
}

struct Reading<'a> {
    /// Of each line, in the text.
    starts: Vec<usize>,
    spans: Spans,
    source: Source<'a>,
}

impl<'a> Quoted<'a> {
    pub fn new(path: &TreePath, body: &'a [u8], is_for_page: bool) -> Self {
        let lines = text::lines(body);
        let syntax = is_for_page.then(|| Syntax::of(path, body)).flatten();
        let reading = syntax.map(|syntax| Reading {
            starts: text::starts_of(&lines),
            spans: Spans::of(syntax, body),
            source: Source::read(syntax, body),
        });
        Self { lines, reading }
    }

    /// The comments, literals and tags on a line, by its bytes.
    fn spans_on(&self, line: usize, length: usize) -> Vec<(Range<usize>, SpanKind)> {
        let Some(Reading { starts, spans, .. }) = &self.reading else {
            return Vec::new();
        };
        let start = starts[line];
        let first = spans.all.partition_point(|span| span.range.end <= start);
        let on_it = spans.all[first..]
            .iter()
            .take_while(|span| span.range.start < start + length);
        on_it
            .map(|span| {
                (
                    span.range.start.saturating_sub(start)..length.min(span.range.end - start),
                    span.kind.clone(),
                )
            })
            .collect()
    }

    /// The names of the declarations around a line, from the outside in.
    fn declarations_around(&self, line: usize) -> Vec<String> {
        let Some(Reading { source, .. }) = &self.reading else {
            return Vec::new();
        };
        let declarations = source
            .chain(source.block_of(line))
            .filter_map(|block| source.blocks()[block].declaration.as_ref());
        let names = declarations.filter(|declaration| !declaration.name.is_empty());
        let mut names: Vec<_> = names
            .map(|declaration| String::from_utf8_lossy(&declaration.name).into_owned())
            .collect();
        names.reverse();
        names
    }
}

/// A line of either text, by its indexes.
#[derive(Clone, Copy)]
pub struct Slot {
    pub sign: Sign,
    pub old: Option<usize>,
    pub new: Option<usize>,
}

/// All lines of two texts, with those of a change as removed and then added.
pub fn slots(changes: &[Change], old_length: usize) -> Vec<Slot> {
    let slot = |sign, old, new| Slot { sign, old, new };
    let same = |(old, new)| slot(Sign::Context, Some(old), Some(new));
    let (mut slots, mut old_at, mut new_at) = (Vec::with_capacity(old_length), 0, 0);
    for Change { old, new } in changes {
        slots.extend((old_at..old.start).zip(new_at..).map(same));
        slots.extend(old.clone().map(|at| slot(Sign::Removed, Some(at), None)));
        slots.extend(new.clone().map(|at| slot(Sign::Added, None, Some(at))));
        (old_at, new_at) = (old.end, new.end);
    }
    slots.extend((old_at..old_length).zip(new_at..).map(same));
    slots
}

/// How far from the sorted `changed` lines a page may go, and still hold at most half of a file's `total` lines.
pub fn reach_within_half(changed: &[usize], total: usize) -> usize {
    let held = |reach: usize| -> usize {
        let far = CONTEXT + reach;
        let stretches = changed.chunk_by(|above, below| below - above <= 2 * far);
        stretches
            .map(|lines| {
                total
                    .min(lines[lines.len() - 1] + far + 1)
                    .saturating_sub(lines[0].saturating_sub(far))
            })
            .sum()
    };
    (1..=FURTHER)
        .rfind(|&reach| held(reach) * 2 <= total)
        .unwrap_or(0)
}

pub struct Sheet<'s, 'a> {
    pub old: &'s Quoted<'a>,
    pub new: &'s Quoted<'a>,
    pub slots: Vec<Slot>,
}

impl Sheet<'_, '_> {
    /// The text that has the slot's line, and its index there.
    fn home(&self, slot: &Slot) -> (&Quoted<'_>, usize) {
        match slot.new {
            Some(index) => (self.new, index),
            None => (self.old, slot.old.unwrap_or_default()),
        }
    }

    fn line(&self, slot: &Slot) -> DiffLine {
        let (quoted, index) = self.home(slot);
        let content = quoted.lines[index].strip_suffix(b"\n");
        let bytes = content.unwrap_or(quoted.lines[index]);
        let text = String::from_utf8_lossy(bytes);
        DiffLine {
            sign: slot.sign,
            old: slot.old.map(|index| index + 1),
            new: slot.new.map(|index| index + 1),
            spans: if text.as_bytes() == bytes {
                quoted.spans_on(index, bytes.len())
            } else {
                Vec::new()
            },
            text: text.into_owned(),
            no_newline: content.is_none(),
            lost: false,
        }
    }

    /// The hunks around the slots `wanted`, each with up to `reach` more lines on either side.
    pub fn hunks(&self, wanted: &[usize], reach: usize) -> Vec<DiffHunk> {
        let groups: Vec<_> = wanted
            .chunk_by(|above, below| below - above <= 2 * CONTEXT + 1)
            .collect();
        let start_of = |group: &[usize]| group[0].saturating_sub(CONTEXT);
        let lines = |range: Range<usize>| {
            self.slots[range]
                .iter()
                .map(|slot| self.line(slot))
                .collect()
        };
        let mut taken = 0;
        let hunks = groups.iter().enumerate().map(|(nth, group)| {
            let shown = start_of(group)..self.slots.len().min(group[group.len() - 1] + CONTEXT + 1);
            let next = groups
                .get(nth + 1)
                .map_or(self.slots.len(), |next| start_of(next));
            let first = shown.start.saturating_sub(reach).max(taken);
            let is_joined = first == taken;
            taken = next.min(shown.end.saturating_add(reach));
            let (quoted, index) = self.home(&self.slots[group[0]]);
            DiffHunk {
                reasons: Vec::new(),
                declarations: quoted.declarations_around(index),
                above: lines(first..shown.start),
                below: lines(shown.end..taken),
                lines: lines(shown),
                is_joined,
            }
        });
        hunks.collect()
    }
}
