//! Rewrites a patch file so that the header and the hunks that did not change keep their bytes.

use foldhash::HashMap;

use super::write::{HunkFormat, Numbers};
use super::{DiffStyle, Hunk, LineRules, Operation, Patch, Sign, decode_file, hunk_ranges};
use crate::core::file::Mode;
use crate::core::path::TreePath;
use crate::core::text::{self, BOM, TextRule};

/// An existing patch file, without a BOM and with LF line ends, cut into its parts.
struct Saved<'a> {
    /// Everything above the first hunk.
    head: Vec<u8>,
    hunks: Vec<SavedHunk<'a>>,
    /// Everything below the last hunk, such as a mail's signature.
    tail: Vec<u8>,
    /// The file's way of writing hunks, which new hunks copy.
    format: HunkFormat,
}

struct SavedHunk<'a> {
    hunk: &'a Hunk,
    numbers: Numbers,
    header: Vec<u8>,
    body: Vec<u8>,
    /// How many blank lines of context an editor has trimmed from the end of the file.
    trimmed: usize,
}

impl<'a> Saved<'a> {
    fn of(patch: &'a Patch, rule: TextRule) -> Option<Self> {
        if patch.delta.is_some() {
            return None;
        }
        let decoded = decode_file(patch.saved.as_ref()?.bytes()?);
        let raw = text::lines(&decoded);
        let rules = LineRules::of(patch, rule);
        let first_hunk = patch
            .hunks
            .first()
            .map_or(raw.len(), |hunk| hunk.header_line);
        let with_lf = |index: usize| {
            let text = match rules.read(&raw, index) {
                Some(line) if index > first_hunk => line.text,
                _ => text::without_end(raw[index]),
            };
            let has_end = raw[index].ends_with(b"\n");
            [text, if has_end { b"\n" } else { b"" }].concat()
        };
        let mut lines: Vec<Vec<u8>> = (0..raw.len()).map(with_lf).collect();
        let mut hunks = Vec::new();
        let mut end = first_hunk;
        let mut format = HunkFormat {
            has_new_start: true,
            indents_blank_lines: false,
        };
        for (index, (hunk, numbers)) in patch.numbered_hunks().enumerate() {
            let (mut last, mut trimmed) = (hunk.header_line, 0);
            for line in hunk.lines() {
                let saved = &mut lines[line.patch_line];
                if line.patch_line <= last {
                    trimmed += 1;
                } else if saved.get(1..).is_some_and(|rest| rest.starts_with(BOM))
                    && !line.text.starts_with(BOM)
                {
                    // The parser dropped this BOM, and the hunk may not stay at the top of the file.
                    *saved = [&saved[..1], text::trim_boms(&saved[1..]).0].concat();
                }
                format.indents_blank_lines |= line.sign == Sign::Context && saved == b" \n";
                last = line.patch_line;
            }
            let notes = lines[last + 1..]
                .iter()
                .take_while(|line| line.starts_with(b"\\ "))
                .count();
            end = patch
                .hunks
                .get(index + 1)
                .map_or(last + 1 + notes, |next| next.header_line);
            let header = lines[hunk.header_line].clone();
            let body = lines[hunk.header_line + 1..end].concat();
            format.has_new_start &= !hunk_ranges(&header)?.1.starts_with('_');
            hunks.push(SavedHunk {
                hunk,
                numbers,
                header,
                body,
                trimmed,
            });
        }
        Some(Self {
            head: lines[..first_hunk].concat(),
            hunks,
            tail: lines[end..].concat(),
            format,
        })
    }
}

impl SavedHunk<'_> {
    /// What follows the numbers: ` @@`, and perhaps a heading that another tool wrote.
    fn heading(&self) -> &[u8] {
        match hunk_ranges(&self.header) {
            Some((.., rest)) if self.hunk.heading.is_empty() => text::without_end(rest),
            _ => b" @@",
        }
    }

    /// The `@@` line with new start lines. Its counts and heading stay as they were written.
    fn renumbered(&self, numbers: Numbers, format: HunkFormat) -> Vec<u8> {
        let (old, new, rest) = match hunk_ranges(&self.header) {
            Some(ranges) if numbers != self.numbers => ranges,
            _ => return self.header.clone(),
        };
        let count = |range: &str| range.find(',').map(|comma| range[comma..].to_owned());
        let old = format!(
            "{}{}",
            numbers.old.stated_start(),
            count(old).unwrap_or_default()
        );
        let new = match format.has_new_start {
            true => format!(
                "{}{}",
                numbers.new.stated_start(),
                count(new).unwrap_or_default()
            ),
            false => format!("_,{}", numbers.new.count),
        };
        [format!("@@ -{old} +{new}").as_bytes(), rest].concat()
    }
}

/// A hunk's heading and lines. Two hunks that share them differ at most in their line numbers.
fn content(hunk: &Hunk) -> (&[u8], Vec<(Sign, &[u8])>) {
    (
        &hunk.heading,
        hunk.lines().map(|line| (line.sign, line.text)).collect(),
    )
}

/// A hunk's first three old lines. An edited hunk takes another tool's heading from the saved hunk
/// that starts with the same lines.
fn opening(hunk: &Hunk) -> Vec<&[u8]> {
    hunk.old_lines().take(3).map(|line| line.text).collect()
}

impl Patch {
    /// Like [`Patch::write`], for a patch that replaces `own`. A hunk that is also in `own` or in one
    /// of `others` is copied from there.
    pub fn write_over(
        &self,
        own: Option<&Self>,
        others: &[&Self],
        target: &TreePath,
        rule: TextRule,
        style: DiffStyle,
    ) -> Vec<u8> {
        if self.delta.is_some() {
            return self.write(target, style);
        }
        let own = own.and_then(|own| Some((own, Saved::of(own, rule)?)));
        let others: Vec<Saved> = others
            .iter()
            .filter_map(|other| Saved::of(other, rule))
            .collect();
        let models = || own.iter().map(|(_, saved)| saved).chain(&others);
        let Some(mut format) = models().next().map(|saved| saved.format) else {
            return self.write(target, style);
        };
        format.has_new_start &= style.new_offsets;

        let mut unchanged = HashMap::<_, Vec<&SavedHunk>>::default();
        let mut by_opening = HashMap::default();
        for saved in models().flat_map(|saved| &saved.hunks).rev() {
            unchanged
                .entry(content(saved.hunk))
                .or_default()
                .push(saved);
            by_opening.insert(opening(saved.hunk), saved);
        }
        let mut written = match own.as_ref().filter(|(own, _)| self.has_the_header_of(own)) {
            Some((_, saved)) => saved.head.clone(),
            None => self.head(target),
        };
        let mut trimmed = 0;
        // Puts back what an editor trimmed from the previous hunk, which is no longer the last.
        let mut finish_hunk = |written: &mut Vec<u8>, next_trimmed: usize| {
            if written.last().is_some_and(|&last| last != b'\n') {
                written.push(b'\n');
            }
            written.extend(b"\n".repeat(std::mem::replace(&mut trimmed, next_trimmed)));
        };
        for (hunk, numbers) in self.numbered_hunks() {
            let same = unchanged.get_mut(&content(hunk)).and_then(Vec::pop);
            finish_hunk(&mut written, same.map_or(0, |saved| saved.trimmed));
            match same {
                Some(saved) => {
                    written.extend([saved.renumbered(numbers, format), saved.body.clone()].concat())
                }
                None => {
                    let heading = by_opening
                        .get(&opening(hunk))
                        .map_or(&b" @@"[..], |saved| saved.heading());
                    hunk.write(numbers, heading, format, &mut written);
                }
            }
        }
        if let Some((_, saved)) = own.as_ref().filter(|(_, saved)| !saved.tail.is_empty()) {
            finish_hunk(&mut written, 0);
            written.extend(&saved.tail);
        }
        written
    }

    /// Whether the header of `old` is right for this patch too.
    fn has_the_header_of(&self, old: &Self) -> bool {
        let has_same_modes = match self.operation {
            Operation::Create => {
                self.new_mode.unwrap_or(Mode::Regular) == old.new_mode.unwrap_or(Mode::Regular)
            }
            _ => {
                self.new_mode == old.new_mode
                    && (self.new_mode.is_none() || self.old_mode == old.old_mode)
            }
        };
        (&self.description, &self.operation) == (&old.description, &old.operation)
            && self.hunks.is_empty() == old.hunks.is_empty()
            && has_same_modes
    }
}
