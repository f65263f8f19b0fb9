//! Works out what a hunk means when its lines have lost prefixes or its header counts wrongly.
//!
//! An *interpretation* gives each line a sign (context, removed or added), such that the context
//! and the removed lines match the file. Any line may have lost its prefix (the space, `-` or `+`),
//! since an indented line still starts with a space without it. Each lost prefix is one *fault*,
//! and wrong counts are one more. A hunk is repaired only if the best interpretations all give the
//! same text. They are ranked by their faults and their context: see [`DamagedBody::best_of`].
//!
//! ```text
//! file    hunk               interpretations of `x()`
//! a()     @@ -1,2 +1,3 @@
//! b()      a()               context or removed: impossible, the file lacks it
//!         x()                added: one fault, and the counts agree
//!          b()
//! ```

use std::collections::BTreeMap;

use crate::core::edit;
use crate::core::patch::{
    BodyLine, Hunk, HunkBuilder, HunkFinder, HunkHeader, LineCounts, LineRules,
    MAX_TRIMMED_CONTEXT, RawHunk, Sign,
};
use crate::core::text::trim_boms;

/// Bounds the search in one hunk to a fraction of a second.
const MAX_STEPS: usize = 5_000_000;
/// A hunk with this many equally good interpretations is refused.
const MAX_TIES: usize = 16;

/// The lines of a hunk that may be damaged.
pub struct DamagedBody<'a> {
    header: &'a HunkHeader,
    source: &'a HunkFinder<'a>,
    rules: LineRules,
    /// The hunk's lines. The last hunk of a patch also gets the blank lines that an editor may
    /// have trimmed from the end of the file.
    lines: Vec<BodyLine<'a>>,
    /// How many of `lines` stand in the patch file.
    written: usize,
    /// How many of `lines` surely belong to the hunk: all but the blank ones at the end.
    certain: usize,
    /// How many lines of context the fork's patches have.
    context: usize,
}

/// The lines that are taken to have lost their prefixes: each one's index in the hunk, and its sign.
type LostPrefixes = Vec<(usize, Sign)>;

/// The best ways to interpret a hunk's first lines, for each pair of counts that they can add up to.
type Partials = BTreeMap<LineCounts, Vec<LostPrefixes>>;

pub struct Interpretation {
    pub hunk: Hunk,
    /// The line of the file at which the hunk starts.
    pub start: usize,
    pub lost_prefixes: LostPrefixes,
    pub has_wrong_counts: bool,
}

/// Why a hunk is not repaired. The numbers are indices of lines in the patch file.
pub enum Refusal {
    NoFit,
    /// The best interpretations give different texts, and first differ on this line.
    Ambiguous(usize),
    /// This line would have to be an added or removed one, but the counts do not confirm that.
    UnconfirmedChange(usize),
    Truncated,
    TooDamaged,
}

impl Interpretation {
    fn faults(&self) -> usize {
        self.lost_prefixes.len() + usize::from(self.has_wrong_counts)
    }

    fn end(&self) -> usize {
        self.start + self.hunk.old_lines().count()
    }
}

impl<'a> DamagedBody<'a> {
    /// Reads the lines of the hunk `raw` from `patch_lines`, the whole patch file, without
    /// interpreting them yet.
    ///
    /// `source` is the text that the patch applies to, and `context` is how many lines of context
    /// the fork's patches have. `is_last` says that the hunk ends the patch, so that an editor may
    /// have trimmed blank lines from it.
    pub fn new(
        raw: &'a RawHunk,
        patch_lines: &[&'a [u8]],
        rules: LineRules,
        source: &'a HunkFinder<'a>,
        context: usize,
        is_last: bool,
    ) -> Self {
        let mut lines: Vec<_> = rules.read_all(patch_lines, raw.body.clone()).collect();
        if !rules.is_exact {
            // A tool that stumbled on a BOM may have put it before the prefix, or dropped the prefix.
            for line in &mut lines {
                line.text = trim_boms(line.text).0;
            }
        }
        let written = lines.len();
        let certain = lines
            .iter()
            .rposition(|line| !line.is_blank() || !line.has_newline)
            .map_or(0, |last| last + 1);
        if is_last {
            let trimmed = BodyLine {
                text: b"",
                has_newline: true,
                index: raw.body.end - 1,
            };
            lines.extend([trimmed; MAX_TRIMMED_CONTEXT]);
        }
        Self {
            header: &raw.header,
            source,
            rules,
            lines,
            written,
            certain,
            context,
        }
    }

    /// If every line has a prefix and the counts are right, returns the hunk, and whether it adds
    /// up without any trimmed blank lines.
    pub fn as_written(&self) -> Option<(Hunk, bool)> {
        let mut counts = LineCounts::default();
        for line in &self.lines[..self.certain] {
            counts = counts.plus(line.split_prefix()?.0);
        }
        let blanks = self.header.counts.old.checked_sub(counts.old)?;
        let length = self.certain + blanks;
        if counts.new + blanks != self.header.counts.new || length > self.lines.len() {
            return None;
        }
        let hunk = self.hunk(length, &[], self.header.old_start);
        Some((hunk, length <= self.written))
    }

    /// Builds a hunk from the first `length` lines, for the line `start` of the file.
    fn hunk(&self, length: usize, lost_prefixes: &[(usize, Sign)], start: usize) -> Hunk {
        let mut builder = HunkBuilder::new(self.header, start, self.rules);
        for (index, &line) in self.lines[..length].iter().enumerate() {
            let lost = lost_prefixes.iter().find(|(at, _)| *at == index);
            if let Some((sign, line)) = lost.map(|&(_, sign)| (sign, line)).or(line.split_prefix())
            {
                builder.push(sign, line);
            }
        }
        builder.hunk
    }

    /// Returns the one interpretation that fits the file. The line `expected` is tried first, and
    /// then every place where the hunk's first old line stands.
    pub fn interpret(&self, expected: usize) -> Result<Interpretation, Refusal> {
        let mut steps = 0;
        let refusal = match self.choose(self.interpretations(expected, &mut steps)?) {
            Err(refusal @ (Refusal::NoFit | Refusal::UnconfirmedChange(_))) => refusal,
            decided => return decided,
        };
        let mut found = Vec::new();
        for start in self.places_of_first_old_line() {
            found.extend(self.interpretations(start, &mut steps)?);
        }
        match self.choose(found) {
            Err(Refusal::NoFit) => Err(refusal),
            decided => decided,
        }
    }

    /// Where the file has the hunk's first line that is not an added one, with or without its prefix.
    fn places_of_first_old_line(&self) -> Vec<usize> {
        let Some(&first) = self.lines.iter().find(|line| !line.text.starts_with(b"+")) else {
            return Vec::new();
        };
        let mut places = Vec::new();
        for line in [first]
            .into_iter()
            .chain(first.split_prefix().map(|(_, rest)| rest))
        {
            let run = [line.text];
            let candidates = self.source.index.candidates(&run);
            places.extend(candidates.filter(|&at| self.source.has_body_line(at, line)));
        }
        places.sort_unstable();
        places.dedup();
        places
    }

    /// For each pair of counts that the hunk can have at `start`, the interpretations with the
    /// fewest lost prefixes. `steps` counts the work done.
    fn interpretations(
        &self,
        start: usize,
        steps: &mut usize,
    ) -> Result<Vec<Interpretation>, Refusal> {
        let mut found = Vec::new();
        if start > self.source.lines.len() {
            return Ok(found);
        }
        let mut partials = Partials::from([(LineCounts::default(), vec![LostPrefixes::new()])]);
        for length in 0..=self.lines.len() {
            for (&counts, ties) in &partials {
                if !self.may_end_after(length, counts, start) {
                    continue;
                }
                *steps += length * ties.len();
                found.extend(ties.iter().map(|lost| Interpretation {
                    hunk: self.hunk(length, lost, start),
                    start,
                    lost_prefixes: lost.clone(),
                    has_wrong_counts: counts != self.header.counts,
                }));
            }
            if length < self.lines.len() {
                partials = self.extend_by_line(&partials, length, start);
            }
            let kept = partials.values().flatten();
            *steps += kept.map(|lost| 1 + lost.len()).sum::<usize>();
            if *steps > MAX_STEPS {
                return Err(Refusal::TooDamaged);
            }
        }
        Ok(found)
    }

    /// Whether the hunk may consist of its first `length` lines, which add up to `counts`. Where
    /// those are not the header's counts, it takes the blank lines at its end as long as they match.
    fn may_end_after(&self, length: usize, counts: LineCounts, start: usize) -> bool {
        length >= self.certain
            && (counts == self.header.counts
                || length == self.written
                || length < self.written
                    && !self
                        .source
                        .has_body_line(start + counts.old, self.lines[length]))
    }

    /// Extends each partial interpretation by the line `index`, with each sign that the file allows.
    fn extend_by_line(&self, partials: &Partials, index: usize, start: usize) -> Partials {
        let line = self.lines[index];
        // Each way has a sign, the line's text under that sign, and whether the prefix was lost.
        let mut ways = Vec::new();
        ways.extend(line.split_prefix().map(|(sign, rest)| (sign, rest, false)));
        if index < self.written {
            ways.extend([Sign::Context, Sign::Removed, Sign::Added].map(|sign| (sign, line, true)));
        }
        let mut next = Partials::new();
        for (counts, ties) in partials {
            for &(sign, line, is_lost) in &ways {
                if sign != Sign::Added && !self.source.has_body_line(start + counts.old, line) {
                    continue;
                }
                let best = next.entry(counts.plus(sign)).or_default();
                let faults = ties[0].len() + usize::from(is_lost);
                best.retain(|lost| lost.len() <= faults);
                if best.first().is_none_or(|lost| lost.len() == faults) {
                    let fault = is_lost.then_some((index, sign));
                    best.extend(ties.iter().map(|lost| [lost, fault.as_slice()].concat()));
                    best.truncate(MAX_TIES);
                }
            }
        }
        next
    }

    /// Returns one of the [best](Self::best_of) interpretations, provided that they all give the
    /// same text. It also refuses if there are none or too many, if each has an [unconfirmed
    /// change](Self::unconfirmed_change), or if the hunk may have lost its end.
    fn choose(&self, found: Vec<Interpretation>) -> Result<Interpretation, Refusal> {
        let mut best = self.best_of(found);
        let Some(first) = best.first() else {
            return Err(Refusal::NoFit);
        };
        if let Some(line) = self.unconfirmed_change(first)
            && best
                .iter()
                .all(|other| self.unconfirmed_change(other).is_some())
        {
            return Err(match line.split_prefix() {
                Some(_) => Refusal::NoFit,
                None => Refusal::UnconfirmedChange(line.index),
            });
        }
        if best.len() >= MAX_TIES {
            return Err(Refusal::TooDamaged);
        }
        let text = |each: &Interpretation| {
            edit::apply_checked(self.source.lines, each.hunk.edits(each.start))
        };
        if let Some(other) = best[1..].iter().find(|other| text(other) != text(first)) {
            let mut pairs = first.hunk.lines().zip(other.hunk.lines());
            let differing = pairs.find(|(a, b)| a.sign != b.sign);
            return Err(Refusal::Ambiguous(
                differing.map_or(self.header.index, |(line, _)| line.patch_line),
            ));
        }
        if best.iter().any(|each| self.may_be_truncated(each)) {
            return Err(Refusal::Truncated);
        }
        Ok(best.swap_remove(0))
    }

    /// Keeps the interpretations with the fewest faults. Having the fork's usual context on both
    /// sides breaks a tie, and is also enough to stay in the running with one fault more.
    ///
    /// ```text
    /// A: 1 fault, full context     B: 1 fault, short context     keeps A
    /// A: 2 faults, full context    B: 1 fault, short context     keeps both
    /// ```
    fn best_of(&self, mut found: Vec<Interpretation>) -> Vec<Interpretation> {
        let fewest = found.iter().map(Interpretation::faults).min().unwrap_or(0);
        let is_ideal =
            |each: &Interpretation| each.faults() == fewest && self.has_full_context(each);
        if found.iter().any(is_ideal) {
            found.retain(is_ideal);
        } else {
            found.retain(|each| each.faults() <= fewest + usize::from(self.has_full_context(each)));
        }
        found
    }

    /// The first line that is taken for an added or removed one without a prefix, if the counts
    /// are wrong as well. Any stray text could be read that way.
    ///
    /// ```text
    /// @@ -1,2 +1,2 @@
    ///  a()
    /// TODO: check       as an added line, this would need `+1,3`
    ///  b()
    /// ```
    fn unconfirmed_change(&self, found: &Interpretation) -> Option<BodyLine<'a>> {
        if !found.has_wrong_counts {
            return None;
        }
        let (index, _) = (found.lost_prefixes.iter()).find(|(_, sign)| *sign != Sign::Context)?;
        Some(self.lines[*index])
    }

    fn has_full_context(&self, found: &Interpretation) -> bool {
        (found.hunk.leading_context() >= self.context || found.start == 0)
            && self.has_full_trailing_context(found)
    }

    fn has_full_trailing_context(&self, found: &Interpretation) -> bool {
        let trailing = found.hunk.lines().fold(0, |run, line| match line.sign {
            Sign::Context => run + 1,
            _ => 0,
        });
        trailing >= self.context || found.end() == self.source.lines.len()
    }

    /// Whether the header's counts could be right, and the end of the hunk lost. That is so if the
    /// trailing context is short, or if the missing lines could hold a change: with its context,
    /// or without where they would reach the end of the file.
    ///
    /// With three lines of context, for a hunk that has 7 old and 7 new lines:
    ///
    /// ```text
    /// @@ -1,8 +1,7 @@      one line is missing, too few for a change: the count is wrong
    /// @@ -1,11 +1,11 @@    four are missing, enough for a change and its context: refused
    /// ```
    fn may_be_truncated(&self, found: &Interpretation) -> bool {
        let stated = self.header.counts;
        let missing_old = stated.old.checked_sub(found.hunk.old_lines().count());
        let missing_new = stated.new.checked_sub(found.hunk.new_lines().count());
        let (Some(old), Some(new), true) = (missing_old, missing_new, found.has_wrong_counts)
        else {
            return false;
        };
        let has_room_for_a_change = old.min(new) >= self.context && old.max(new) > self.context;
        let stated_end = found.end() + old;
        stated_end == self.source.lines.len()
            || !self.has_full_trailing_context(found)
            || stated_end < self.source.lines.len() && has_room_for_a_change
    }
}
