//! Finds what was lost where an update of the baseline overlaps a layer's change: upstream's work,
//! or the layer's own.
//!
//! Resolving a conflict rewrites lines, so this compares words. The result only points a reviewer
//! at lines; no command acts on it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::changes::OverlapOutcome;
use crate::core::code::{self, Syntax, without_comments};
use crate::core::diff::Change;
use crate::core::likeness::overlap::{is_half, is_most};
use crate::core::path::TreePath;
use crate::core::text::{self, is_significant};

/// The result of [`code_lines`].
type CodeLines = Vec<Vec<u8>>;

/// One file's code without its comments. Each pair is from before the update and from after it.
pub struct Code {
    /// The lines of the file with the layer applied.
    with_layer: [CodeLines; 2],
    /// How often each trimmed line occurs without the layer, with it, and with all layers.
    counts: HashMap<Vec<u8>, [[usize; 2]; 3]>,
}

impl Code {
    /// Takes the file without the layer, with it, and with all layers.
    pub fn of(path: &TreePath, texts: [[&[u8]; 2]; 3]) -> Self {
        let lines = texts.map(|pair| pair.map(|text| code_lines(path, text)));
        let mut counts = HashMap::<_, [[usize; 2]; 3]>::new();
        for (kind, pair) in lines.iter().enumerate() {
            for (age, lines) in pair.iter().enumerate() {
                for line in lines {
                    counts.entry(line.trim_ascii().to_vec()).or_default()[kind][age] += 1;
                }
            }
        }
        let [_, with_layer, _] = lines;
        Self { with_layer, counts }
    }

    /// Whether a line that the layer added is still in the file, be it elsewhere, in another layer
    /// or as upstream's. If the game has `save();` twice and the layer added a third, the file must
    /// still have three, less any that upstream removed.
    fn still_has(&self, line: &[u8]) -> bool {
        let [base, with_layer, finished] = self.counts[line.trim_ascii()];
        let removed_upstream = base[0].saturating_sub(base[1]);
        [with_layer, finished]
            .iter()
            .any(|&[old, new]| new > 0 && new + removed_upstream >= old)
    }
}

/// The changes that a layer makes in one overlap, either before the update or after it.
pub struct LayerRuns<'a> {
    /// The whole file without the layer.
    pub base: &'a [&'a [u8]],
    /// The whole file with the layer applied.
    pub body: &'a [&'a [u8]],
    pub runs: Vec<&'a Change>,
}

impl<'a> LayerRuns<'a> {
    fn added(&self) -> impl Iterator<Item = &'a [u8]> {
        self.runs
            .iter()
            .flat_map(|run| &self.body[run.new.clone()])
            .copied()
    }

    fn removed(&self) -> impl Iterator<Item = &'a [u8]> {
        self.runs
            .iter()
            .flat_map(|run| &self.base[run.old.clone()])
            .copied()
    }

    /// Whether the layer adds a line with most of the distinctive words of `line`, which are those
    /// that occur in no line that it removes. `code` is the [`code_lines`] of `body`.
    fn rewrites(&self, line: &[u8], code: &CodeLines) -> bool {
        let common = word_counts(self.removed());
        let names: Vec<_> = words(line)
            .filter(|word| is_significant(word) && !common.contains_key(word))
            .collect();
        let mut added = self.runs.iter().flat_map(|run| &code[run.new.clone()]);
        added.any(|added| {
            let added_words: HashSet<_> = words(added).collect();
            let shared = names.iter().filter(|name| added_words.contains(*name));
            is_most(shared.count(), names.len())
        })
    }

    fn removes(&self, line: usize) -> bool {
        self.runs.iter().any(|run| run.old.contains(&line))
    }
}

/// The lines of one place where upstream's changes and a layer's overlap.
pub struct OverlapLines<'a> {
    /// Upstream's changes, from the base of `before` to that of `after`.
    pub upstream: Vec<&'a Change>,
    pub before: LayerRuns<'a>,
    pub after: LayerRuns<'a>,
    /// The trimmed lines of the new file with all layers applied, since a change may have moved to
    /// another layer.
    pub finished: &'a HashSet<&'a [u8]>,
}

/// The indexes of lines, each with the byte ranges of its words that were lost.
pub type LostWords = BTreeMap<usize, Vec<Range<usize>>>;

/// The indexes of the lines whose effect was lost.
#[derive(Default)]
pub struct Losses {
    /// In the new base: upstream added these lines, and the layer removes them.
    pub overridden: LostWords,
    /// In the old base: upstream removed these lines, and the layer adds them again.
    pub put_back: BTreeSet<usize>,
    /// In the old file with the layer applied: the layer added these lines, and nothing like them
    /// is left.
    pub dropped: LostWords,
    /// In the old base: the layer removed these lines, and they are back.
    pub no_longer_removed: BTreeSet<usize>,
}

/// Splits a line into words and punctuation marks. A number such as `0.5f` is one word, since `1.5f`
/// has nothing of it.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end_of_last = 0;
    code::words(line).filter_map(move |word| {
        let start = line
            .element_offset(&word[0])
            .filter(|&start| start >= end_of_last)?;
        end_of_last = start + word.len();
        if word[0].is_ascii_digit() && matches!(line[end_of_last..], [b'.', b'0'..=b'9', ..]) {
            end_of_last += 1 + code::words(&line[end_of_last + 1..]).next()?.len();
        }
        Some(&line[start..end_of_last])
    })
}

/// Returns the byte ranges of the words in `line` for which `is_wanted` holds.
fn find_words(line: &[u8], is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Range<usize>> {
    let ranges = words(line)
        .filter(|word| is_wanted(word))
        .filter_map(|word| {
            let start = line.element_offset(&word[0])?;
            Some(start..start + word.len())
        });
    ranges.collect()
}

/// Returns each two consecutive words, so that comparisons notice a change of order.
fn word_pairs(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    words(line).zip(words(line).skip(1))
}

fn word_counts<'a>(lines: impl Iterator<Item = &'a [u8]>) -> HashMap<&'a [u8], usize> {
    let mut counts = HashMap::new();
    for word in lines.flat_map(words) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

pub fn trimmed<'a>(lines: impl Iterator<Item = &'a [u8]>) -> HashSet<&'a [u8]> {
    lines.map(<[u8]>::trim_ascii).collect()
}

impl OverlapLines<'_> {
    /// Whether the layer removes and adds the same lines after the update as before it.
    pub fn is_same(&self) -> bool {
        self.before.added().eq(self.after.added()) && self.before.removed().eq(self.after.removed())
    }

    pub fn outcome(&self, losses: &Losses) -> OverlapOutcome {
        match (&self.before.runs[..], &self.after.runs[..]) {
            _ if !(losses.overridden.is_empty() && losses.put_back.is_empty()) => {
                OverlapOutcome::DiscardsUpstream
            }
            _ if !(losses.dropped.is_empty() && losses.no_longer_removed.is_empty()) => {
                OverlapOutcome::DropsOwn
            }
            _ if self.is_same() => OverlapOutcome::Same,
            ([], _) => OverlapOutcome::New,
            (_, []) => OverlapOutcome::Obsolete,
            _ => OverlapOutcome::Reworked,
        }
    }

    /// `in_new_base` maps a line of the old base to the new one, if upstream left it alone. There is
    /// nothing to find if [`Self::is_same`].
    pub fn find_losses(&self, code: &Code, in_new_base: impl Fn(usize) -> Option<usize>) -> Losses {
        let [old_code, new_code] = &code.with_layer;
        let mut losses = Losses::default();
        for change in self
            .upstream
            .iter()
            .filter(|change| !self.is_only_respaced(change))
        {
            losses.overridden.extend(self.overridden(change));
            losses.put_back.extend(self.put_back(change, new_code));
        }
        losses.dropped = self.dropped(code);
        for run in &self.before.runs {
            if losses.dropped.range(run.new.clone()).next().is_none() {
                losses.no_longer_removed.extend(self.no_longer_removed(
                    run,
                    old_code,
                    &in_new_base,
                ));
            }
        }
        losses
    }

    /// The lines that a change of upstream's removes, and those that it adds.
    fn lines_of(&self, change: &Change) -> (&[&[u8]], &[&[u8]]) {
        (
            &self.before.base[change.old.clone()],
            &self.after.base[change.new.clone()],
        )
    }

    fn is_only_respaced(&self, change: &Change) -> bool {
        let (old, new) = self.lines_of(change);
        old.iter()
            .copied()
            .flat_map(words)
            .eq(new.iter().copied().flat_map(words))
    }

    /// Returns upstream's new lines that the layer now removes without taking over what was new in
    /// them. For example, upstream makes `send(packet)` into `send(checked(packet))`, and the layer
    /// still replaces that line with `queue(packet)`.
    fn overridden(&self, change: &Change) -> LostWords {
        let (old, new) = self.lines_of(change);
        let old_words = word_counts(old.iter().copied());
        let old_lines = trimmed(old.iter().copied());
        let old_pairs: HashSet<_> = old.iter().copied().flat_map(word_pairs).collect();
        let our_words = word_counts(self.after.added());
        let our_lines = trimmed(self.after.added());
        let our_pairs: HashSet<_> = self.after.added().flat_map(word_pairs).collect();
        let has_same_words_as_before = word_counts(self.before.added()) == our_words;

        let lacks_what_is_new = |line: &[u8]| {
            let mut new_words = words(line)
                .filter(|word| !old_words.contains_key(word))
                .peekable();
            if new_words.peek().is_some() {
                return new_words.any(|word| !our_words.contains_key(word));
            }
            // Upstream only removed or reordered words, so test whether the layer's lines followed.
            word_pairs(line).any(|pair| {
                !our_pairs.contains(&pair)
                    && (has_same_words_as_before || !old_pairs.contains(&pair))
            })
        };
        let overridden = change.new.clone().zip(new).filter(|&(at, line)| {
            let text = line.trim_ascii();
            self.after.removes(at)
                && is_significant(line)
                && !our_lines.contains(text)
                && !old_lines.contains(text)
                && lacks_what_is_new(line)
        });
        let is_lost = |word: &[u8]| !old_words.contains_key(word) && !our_words.contains_key(word);
        overridden
            .map(|(at, line)| (at, find_words(line, is_lost)))
            .collect()
    }

    /// Returns the old lines that upstream removed, but that the layer now adds again, or of which
    /// it keeps an edited form. For example, upstream deletes `send(packet)`, and the layer still
    /// has the `queue(packet)` with which it replaced that line.
    fn put_back(&self, change: &Change, new_code: &CodeLines) -> Vec<usize> {
        let (old, new) = self.lines_of(change);
        let new_lines = trimmed(new.iter().copied());
        let is_deletion = new_lines.iter().all(|line| line.is_empty());
        let added_before = trimmed(self.before.added());
        let added_now = trimmed(self.after.added());
        let put_back = change.old.clone().zip(old).filter(|&(at, line)| {
            let text = line.trim_ascii();
            let is_added_again = added_now.contains(text) && !added_before.contains(text);
            let is_kept_edited =
                || is_deletion && self.before.removes(at) && self.after.rewrites(line, new_code);
            is_significant(line)
                && !new_lines.contains(text)
                && (is_added_again || is_kept_edited())
        });
        put_back.map(|(at, _)| at).collect()
    }

    /// Returns the lines that the layer added before the update, and whose work was lost. Only the
    /// words that the layer contributed count, and they are looked for in the lines that are new here:
    ///
    /// ```text
    /// game            before                  after
    /// send(packet)    queue(packet)           send(packet)           lost: no `queue`
    /// send(packet)    queue(packet, now)      queue(packet, soon)    reworked: half is left
    /// if a {          if a && b && !c {       if a && b {            lost: `c` went, and nothing came
    /// if a > b {      if a >= b {             if a > max {           lost: no `=`
    /// ```
    fn dropped(&self, code: &Code) -> LostWords {
        let [old_code, new_code] = &code.with_layer;
        let own_code = |side: &LayerRuns, code: &CodeLines| -> Vec<Vec<u8>> {
            let lines = side.runs.iter().flat_map(|run| &code[run.new.clone()]);
            lines.map(|line| line.trim_ascii().to_vec()).collect()
        };
        let (before, after) = (
            own_code(&self.before, old_code),
            own_code(&self.after, new_code),
        );
        let unchanged: HashSet<_> = before.iter().collect();
        let rewritten = || {
            after
                .iter()
                .filter(|line| !unchanged.contains(line))
                .map(Vec::as_slice)
        };
        let upstreams = self
            .upstream
            .iter()
            .flat_map(|change| self.lines_of(change).1)
            .copied();
        let here = word_counts(rewritten().chain(upstreams));
        let upstreams_old = self
            .upstream
            .iter()
            .flat_map(|change| self.lines_of(change).0)
            .copied();
        let the_games = word_counts(self.before.removed().chain(upstreams_old));
        let old_words = word_counts(before.iter().map(Vec::as_slice));
        let has_new_words = rewritten()
            .flat_map(words)
            .any(|word| !old_words.contains_key(word));

        let mut dropped = LostWords::new();
        for at in self.before.runs.iter().flat_map(|run| run.new.clone()) {
            let line = &old_code[at];
            if !is_significant(line) || code.still_has(line) {
                continue;
            }
            let is_own = |word: &[u8]| !the_games.contains_key(word);
            // Operators count only if the layer changed nothing else in the line.
            let has_own_name = words(line).any(|word| is_own(word) && is_significant(word));
            let counts = |word: &[u8]| {
                is_own(word)
                    && if has_own_name {
                        is_significant(word)
                    } else {
                        !b"(){}[];,".contains(&word[0])
                    }
            };
            let own = words(line).filter(|word| counts(word)).count();
            let lost = find_words(line, |word| counts(word) && !here.contains_key(word));
            let is_reworked = has_new_words && is_half(own - lost.len(), own);
            if !lost.is_empty() && !is_reworked {
                dropped.insert(at, lost);
            }
        }
        dropped
    }

    /// Returns the lines that one of the layer's runs removed before the update, and that are back.
    /// For example, the layer deleted `phone_home();`, and now the tree has that line again. A run
    /// that put code in their place may have been reworked, so it counts only if the layer no longer
    /// changes anything here.
    fn no_longer_removed(
        &self,
        run: &Change,
        old_code: &CodeLines,
        in_new_base: impl Fn(usize) -> Option<usize>,
    ) -> Vec<usize> {
        let added_code = old_code[run.new.clone()]
            .iter()
            .any(|line| is_significant(line));
        if added_code && !self.after.runs.is_empty() {
            return Vec::new();
        }
        let is_back = |&at: &usize| {
            let line = self.before.base[at];
            is_significant(line)
                && in_new_base(at).is_some_and(|at| !self.after.removes(at))
                && self.finished.contains(line.trim_ascii())
        };
        run.old.clone().filter(is_back).collect()
    }
}

/// Returns the lines of a file with its comments blanked out. A marker is removed when upstream
/// adopts the change that it marks, and that must not count as a loss.
fn code_lines(path: &TreePath, body: &[u8]) -> CodeLines {
    let syntax = Syntax::of(path, body).unwrap_or_else(|| Syntax::or_plain(path));
    let code = without_comments(syntax, body);
    text::lines(&code).into_iter().map(<[u8]>::to_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it counts as a loss if the layer no longer replaces `old` with `ours`, because
    /// upstream has replaced it with `theirs`.
    fn is_dropped(name: &str, [old, ours, theirs]: [&str; 3]) -> bool {
        let [old, ours, theirs] = [old, ours, theirs].map(|line| [line.as_bytes()]);
        let change = Change::one_for_one((0, 0));
        let overlap = OverlapLines {
            upstream: vec![&change],
            before: LayerRuns {
                base: &old,
                body: &ours,
                runs: vec![&change],
            },
            after: LayerRuns {
                base: &theirs,
                body: &theirs,
                runs: Vec::new(),
            },
            finished: &trimmed(theirs.into_iter()),
        };
        let texts = [
            [old[0], theirs[0]],
            [ours[0], theirs[0]],
            [ours[0], theirs[0]],
        ];
        let code = Code::of(&TreePath::known(name), texts);
        !overlap.find_losses(&code, |_| None).dropped.is_empty()
    }

    #[test]
    fn only_real_comments_are_ignored() {
        let urls = [
            r#"get("http://game/a");"#,
            r#"get("http://fork/b");"#,
            r#"get("http://game/c");"#,
        ];
        assert!(is_dropped("a.c", urls));
        assert!(is_dropped("a.py", ["n = a", "n = a // parts", "n = b"]));
        assert!(!is_dropped("a.c", ["f(1);", "f(2); // Tag: more", "f(2);"]));
    }
}
