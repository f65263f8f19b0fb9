//! Reads a hunk whose lines may have lost their prefixes and whose header may count wrongly.
//!
//! Any line may be bare, for an indented one that lost its prefix still starts with a space. Each bare
//! line, and a wrong header, is one fault. The readings with the fewest faults must all give one text.

use std::collections::BTreeMap;

use super::hunk_match::TextBelow;
use crate::core::edit;
use crate::core::patch::{Hunk, MAX_TRIMMED_CONTEXT, RawHunk, Sign};
use crate::core::text::{trim_boms, trim_crs};

/// Bounds the search in one hunk to a fraction of a second.
const MAX_STEPS: usize = 5_000_000;
const MAX_READINGS_ALIKE: usize = 16;

struct DamagedLine {
    /// With its prefix, if it has one.
    text: Vec<u8>,
    patch_line: usize,
}

/// The lines of a hunk, then the blank ones that an editor may have trimmed from the end of the file.
pub struct DamagedBody<'a> {
    raw: &'a RawHunk<'a>,
    source: &'a TextBelow<'a>,
    lines: Vec<DamagedLine>,
    /// How many lines stand in the file, and how many of those precede the blank ones at the end.
    written: usize,
    solid: usize,
    /// How many lines of context the fork's patches have.
    context: usize,
}

/// The lines that are taken to be bare, by index, with the sign that each lost.
type Bare = Vec<(usize, Sign)>;

pub struct Reading {
    pub hunk: Hunk,
    pub start: usize,
    pub bare: Bare,
    pub is_recounted: bool,
}

pub enum Doubt {
    NoFit,
    /// Readings differ, first on this line of the patch.
    Several(usize),
    /// Nothing confirms that this bare line is a change.
    Unconfirmed(usize),
    Truncated,
    TooDamaged,
}

impl DamagedLine {
    /// The sign that it appears to have, and the text after that.
    fn as_written(&self) -> Option<(Sign, &[u8])> {
        match self.text.split_first()? {
            (b' ', rest) => Some((Sign::Context, rest)),
            (b'-', rest) => Some((Sign::Removed, rest)),
            (b'+', rest) => Some((Sign::Added, rest)),
            _ => self.is_blank().then_some((Sign::Context, &self.text)),
        }
    }

    fn is_blank(&self) -> bool {
        matches!(&self.text[..], b"\n" | b"\r\n")
    }
}

impl Reading {
    fn faults(&self) -> usize {
        self.bare.len() + usize::from(self.is_recounted)
    }

    fn end(&self) -> usize {
        self.start + self.hunk.old_lines().count()
    }
}

impl<'a> DamagedBody<'a> {
    pub fn new(
        raw: &'a RawHunk<'a>,
        source: &'a TextBelow<'a>,
        context: usize,
        is_last: bool,
    ) -> Self {
        let mut lines = Vec::new();
        let mut rest = raw.lines.iter().zip(raw.header_line + 1..).peekable();
        while let Some((line, patch_line)) = rest.next() {
            let has_end = rest.next_if(|(next, _)| next.starts_with(b"\\ ")).is_none();
            let mut text = line.strip_suffix(b"\n").unwrap_or(line);
            if !source.is_exact {
                text = trim_boms(if has_end { trim_crs(text).0 } else { text }).0;
            }
            lines.push(DamagedLine {
                text: [text, if has_end { b"\n" } else { b"" }].concat(),
                patch_line,
            });
        }
        let written = lines.len();
        let solid = lines
            .iter()
            .rposition(|line| !line.is_blank())
            .map_or(0, |last| last + 1);
        let trimmed = || DamagedLine {
            text: b"\n".to_vec(),
            patch_line: raw.header_line + raw.lines.len(),
        };
        lines.extend(std::iter::repeat_with(trimmed).take(if is_last {
            MAX_TRIMMED_CONTEXT
        } else {
            0
        }));
        Self {
            raw,
            source,
            lines,
            written,
            solid,
            context,
        }
    }

    /// The hunk, if every line has a prefix and the counts are right; and whether all its lines stand in the file.
    pub fn as_written(&self) -> Option<(Hunk, bool)> {
        let signs: Option<Vec<Sign>> = self.lines[..self.solid]
            .iter()
            .map(|line| Some(line.as_written()?.0))
            .collect();
        let signs = signs?;
        let without = |other: Sign| signs.iter().filter(|&&sign| sign != other).count();
        let blanks = self.raw.old_count.checked_sub(without(Sign::Added))?;
        let length = self.solid + blanks;
        (without(Sign::Removed) + blanks == self.raw.new_count && length <= self.lines.len()).then(
            || {
                (
                    self.hunk(length, &[], self.raw.old_start),
                    length <= self.written,
                )
            },
        )
    }

    fn hunk(&self, length: usize, bare: &[(usize, Sign)], start: usize) -> Hunk {
        let mut hunk = Hunk::default();
        (hunk.old_start, hunk.header_line) = (self.raw.old_start, self.raw.header_line);
        let mut opens_file = start == 0 && !self.source.is_exact;
        for (index, line) in self.lines[..length].iter().enumerate() {
            let lost = bare
                .iter()
                .find(|(at, _)| *at == index)
                .map(|(_, sign)| (*sign, &line.text[..]));
            let Some((sign, text)) = lost.or(line.as_written()) else {
                continue;
            };
            hunk.push(
                sign,
                if opens_file { trim_boms(text).0 } else { text },
                line.patch_line,
            );
            opens_file &= sign == Sign::Removed;
        }
        hunk
    }

    /// The one reading that fits the source: at `expected` if any does, else wherever the hunk's first line is.
    pub fn read(&self, expected: usize) -> Result<Reading, Doubt> {
        let mut steps = 0;
        let doubt = match self.choose(self.readings(expected, &mut steps)?) {
            Err(doubt @ (Doubt::NoFit | Doubt::Unconfirmed(_))) => doubt,
            settled => return settled,
        };
        let Some(first) = self.lines.iter().find(|line| !line.text.starts_with(b"+")) else {
            return Err(doubt);
        };
        let is_first = |at: &usize| {
            self.source.has(*at, &first.text)
                || first
                    .as_written()
                    .is_some_and(|(_, text)| self.source.has(*at, text))
        };
        let mut readings = Vec::new();
        let forms = [&first.text[..]]
            .into_iter()
            .chain(first.as_written().map(|(_, text)| text));
        for start in self.source.places_of(forms).into_iter().filter(is_first) {
            readings.extend(self.readings(start, &mut steps)?);
        }
        self.choose(readings).map_err(|elsewhere| {
            if matches!(elsewhere, Doubt::NoFit) {
                doubt
            } else {
                elsewhere
            }
        })
    }

    /// For each pair of counts that the lines can have at `start`, the readings with the fewest bare lines.
    fn readings(&self, start: usize, steps: &mut usize) -> Result<Vec<Reading>, Doubt> {
        let mut readings = Vec::new();
        let mut states = BTreeMap::from([((0, 0), vec![Bare::new()])]);
        states.retain(|_, _| start <= self.source.lines.len());
        for length in 0..=self.lines.len() {
            for (&(old, new), alike) in states.iter().filter(|_| length >= self.solid) {
                let is_recounted = (old, new) != (self.raw.old_count, self.raw.new_count);
                // With no counts to go by, the hunk takes the blank lines at its end for as long as they match.
                let is_whole = length == self.written
                    || length < self.written
                        && !self.source.has(start + old, &self.lines[length].text);
                for bare in alike.iter().filter(|_| !is_recounted || is_whole) {
                    *steps += length;
                    let hunk = self.hunk(length, bare, start);
                    readings.push(Reading {
                        hunk,
                        start,
                        bare: bare.clone(),
                        is_recounted,
                    });
                }
            }
            if length < self.lines.len() {
                states = self.advance(&states, length, start);
            }
            *steps += states
                .values()
                .flatten()
                .map(|bare| 1 + bare.len())
                .sum::<usize>();
            if *steps > MAX_STEPS {
                return Err(Doubt::TooDamaged);
            }
        }
        Ok(readings)
    }

    /// Takes the line `index` in each way that the source allows.
    fn advance(&self, states: &States, index: usize, start: usize) -> States {
        let line = &self.lines[index];
        let mut ways: Vec<(Sign, &[u8], bool)> = Vec::new();
        ways.extend(line.as_written().map(|(sign, text)| (sign, text, false)));
        if index < self.written {
            ways.extend(
                [Sign::Context, Sign::Removed, Sign::Added]
                    .map(|sign| (sign, &line.text[..], true)),
            );
        }
        let mut next = States::new();
        for (&(old, new), alike) in states {
            for &(sign, text, is_bare) in &ways {
                if sign != Sign::Added && !self.source.has(start + old, text) {
                    continue;
                }
                let counts = (
                    old + usize::from(sign != Sign::Added),
                    new + usize::from(sign != Sign::Removed),
                );
                let best = next.entry(counts).or_default();
                let faults = alike[0].len() + usize::from(is_bare);
                best.retain(|bare| bare.len() <= faults);
                if best.first().is_none_or(|bare| bare.len() == faults) {
                    best.extend(
                        alike
                            .iter()
                            .map(|bare| [bare, &[(index, sign)][..usize::from(is_bare)]].concat()),
                    );
                    best.truncate(MAX_READINGS_ALIKE);
                }
            }
        }
        next
    }

    fn choose(&self, mut readings: Vec<Reading>) -> Result<Reading, Doubt> {
        let fewest = readings
            .iter()
            .map(Reading::faults)
            .min()
            .ok_or(Doubt::NoFit)?;
        // Context of the usual length settles a tie. Without it, one fault fewer is too little to go on.
        if readings
            .iter()
            .any(|reading| reading.faults() == fewest && self.has_full_context(reading))
        {
            readings.retain(|reading| reading.faults() == fewest && self.has_full_context(reading));
        } else {
            readings.retain(|reading| {
                reading.faults() <= fewest + usize::from(self.has_full_context(reading))
            });
        }
        let guessed = |reading: &Reading| {
            let change = reading.bare.iter().find(|(_, sign)| *sign != Sign::Context);
            change
                .filter(|_| reading.is_recounted)
                .map(|(index, _)| &self.lines[*index])
        };
        if readings.iter().all(|reading| guessed(reading).is_some()) {
            let line = guessed(&readings[0]).filter(|line| line.as_written().is_none());
            return Err(line.map_or(Doubt::NoFit, |line| Doubt::Unconfirmed(line.patch_line)));
        }
        if readings.len() >= MAX_READINGS_ALIKE {
            return Err(Doubt::TooDamaged);
        }
        let result = |reading: &Reading| {
            edit::apply_checked(&self.source.lines, reading.hunk.edits(reading.start))
        };
        let first = &readings[0];
        if let Some(other) = readings[1..]
            .iter()
            .find(|other| result(other) != result(first))
        {
            let differing = first
                .hunk
                .lines()
                .zip(other.hunk.lines())
                .find(|(a, b)| a.sign != b.sign);
            return Err(Doubt::Several(
                differing.map_or(self.raw.header_line, |(line, _)| line.patch_line),
            ));
        }
        if readings
            .iter()
            .any(|reading| self.may_be_truncated(reading))
        {
            return Err(Doubt::Truncated);
        }
        Ok(readings.swap_remove(0))
    }

    fn has_full_context(&self, reading: &Reading) -> bool {
        let leading = reading.hunk.leading_context();
        (leading >= self.context || reading.start == 0) && self.has_full_tail(reading)
    }

    fn has_full_tail(&self, reading: &Reading) -> bool {
        let trailing = reading.hunk.lines().fold(0, |run, line| {
            if line.sign == Sign::Context {
                run + 1
            } else {
                0
            }
        });
        trailing >= self.context || reading.end() == self.source.lines.len()
    }

    /// Whether the header could be right, and the hunk's end lost.
    fn may_be_truncated(&self, reading: &Reading) -> bool {
        let old = self
            .raw
            .old_count
            .checked_sub(reading.hunk.old_lines().count());
        let new = self
            .raw
            .new_count
            .checked_sub(reading.hunk.new_lines().count());
        let (Some(old), Some(new), true) = (old, new, reading.is_recounted) else {
            return false;
        };
        let has_room_for_a_change = old.min(new) >= self.context && old.max(new) > self.context;
        let (end, length) = (reading.end() + old, self.source.lines.len());
        end == length || !self.has_full_tail(reading) || end < length && has_room_for_a_change
    }
}

/// The best readings of a hunk's first lines, by how many old and new lines they make of them.
type States = BTreeMap<(usize, usize), Vec<Bare>>;
