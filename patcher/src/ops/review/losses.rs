//! What a layer's change lost on its way over an update: upstream's work, or its own.
//!
//! A resolution rewrites lines, so this goes by words. It points a reviewer at lines, and decides nothing.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::changes::Outcome;
use crate::core::code::{Syntax, without_comments, words};
use crate::core::diff::Change;
use crate::core::likeness::overlap::{is_half, is_most};
use crate::core::path::TreePath;
use crate::core::text::{self, is_significant};

/// The result of [`code_lines`].
pub type CodeLines = Vec<Vec<u8>>;

/// A layer's runs at one place of one tree.
pub struct Side<'a> {
    /// The whole file, without the layer and with it.
    pub base: &'a [&'a [u8]],
    pub body: &'a [&'a [u8]],
    pub runs: Vec<&'a Change>,
}

impl<'a> Side<'a> {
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

    /// Whether it adds a line with most of the names that tell `line` from those that it removes.
    fn rewrites(&self, line: &[u8], code: &CodeLines) -> bool {
        let common = tally(self.removed());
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

pub struct Meeting<'a> {
    /// From the base of `before` to that of `after`.
    pub upstream: Vec<&'a Change>,
    pub before: Side<'a>,
    pub after: Side<'a>,
    /// The new file with all layers, each line trimmed. A line may have gone to another layer.
    pub finished: &'a HashSet<&'a [u8]>,
}

/// Lines, by their indexes.
#[derive(Default)]
pub struct Losses {
    /// Of the new base: upstream wrote them, and the layer takes them out.
    pub overridden: BTreeSet<usize>,
    /// Of the old base: upstream took them out, and the layer writes them again.
    pub put_back: BTreeSet<usize>,
    /// Of the old file with the layer: it wrote them, and nothing like them is left.
    pub dropped: BTreeSet<usize>,
}

/// Each word with the one before it, so that an order counts too.
fn pairs(line: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    words(line).zip(words(line).skip(1))
}

fn tally<'a>(lines: impl Iterator<Item = &'a [u8]>) -> HashMap<&'a [u8], usize> {
    let mut tally = HashMap::new();
    lines
        .flat_map(words)
        .for_each(|word| *tally.entry(word).or_default() += 1);
    tally
}

pub fn trimmed<'a>(lines: impl Iterator<Item = &'a [u8]>) -> HashSet<&'a [u8]> {
    lines.map(<[u8]>::trim_ascii).collect()
}

impl Meeting<'_> {
    pub fn is_same(&self) -> bool {
        self.before.added().eq(self.after.added()) && self.before.removed().eq(self.after.removed())
    }

    pub fn outcome(&self, losses: &Losses) -> Outcome {
        match (&self.before.runs[..], &self.after.runs[..]) {
            _ if !(losses.overridden.is_empty() && losses.put_back.is_empty()) => {
                Outcome::DiscardsUpstream
            }
            _ if !losses.dropped.is_empty() => Outcome::DropsOwn,
            _ if self.is_same() => Outcome::Same,
            ([], _) => Outcome::New,
            (_, []) => Outcome::Obsolete,
            _ => Outcome::Reworked,
        }
    }

    pub fn losses(&self) -> Losses {
        let path = TreePath::parse("a.c").expect("a plain name");
        let code = [&self.before, &self.after].map(|side| code_lines(&path, &side.body.concat()));
        self.find_losses(&code)
    }

    /// Takes the [`code_lines`] of the file with the layer applied, before the update and after it.
    pub fn find_losses(&self, [old_code, new_code]: &[CodeLines; 2]) -> Losses {
        let mut losses = Losses::default();
        if !self.is_same() {
            for change in &self.upstream {
                self.find_discarded(change, new_code, &mut losses);
            }
            losses.dropped = self.dropped(old_code);
        }
        losses
    }

    fn find_discarded(&self, change: &Change, new_code: &CodeLines, losses: &mut Losses) {
        let (old, new) = (
            &self.before.base[change.old.clone()],
            &self.after.base[change.new.clone()],
        );
        let (had, has) = (tally(old.iter().copied()), tally(new.iter().copied()));
        let (wrote, writes) = (tally(self.before.added()), tally(self.after.added()));
        let (old_lines, new_lines) = (trimmed(old.iter().copied()), trimmed(new.iter().copied()));
        let (lines_then, lines_now) = (trimmed(self.before.added()), trimmed(self.after.added()));
        let old_pairs: HashSet<_> = old.iter().flat_map(|line| pairs(line)).collect();
        let our_pairs: HashSet<_> = self.after.added().flat_map(pairs).collect();
        let all_old: Vec<_> = old.iter().flat_map(|line| words(line)).collect();
        if all_old
            .iter()
            .copied()
            .eq(new.iter().flat_map(|line| words(line)))
        {
            return;
        }

        for (at, line) in change.new.clone().zip(new) {
            let text = line.trim_ascii();
            if !self.after.removes(at)
                || !is_significant(line)
                || lines_now.contains(text)
                || old_lines.contains(text)
            {
                continue;
            }
            let mut brought = words(line)
                .filter(|word| !had.contains_key(word))
                .peekable();
            let is_missing = if brought.peek().is_some() {
                brought.any(|word| !writes.contains_key(word))
            } else {
                // Upstream only took words out or reordered them, and the layer's lines did not follow.
                wrote == writes && !pairs(line).all(|pair| our_pairs.contains(&pair))
                    || pairs(line)
                        .any(|pair| !old_pairs.contains(&pair) && !our_pairs.contains(&pair))
            };
            losses.overridden.extend(is_missing.then_some(at));
        }
        for (at, line) in change.old.clone().zip(old) {
            let text = line.trim_ascii();
            let is_gone_upstream = is_significant(line) && !new_lines.contains(text);
            // The layer wrote the line again, or still has its own version of it where upstream has none.
            let is_back = lines_now.contains(text) && !lines_then.contains(text)
                || has.is_empty() && self.before.removes(at) && self.after.rewrites(line, new_code);
            losses
                .put_back
                .extend((is_gone_upstream && is_back).then_some(at));
        }
    }

    fn dropped(&self, old_code: &CodeLines) -> BTreeSet<usize> {
        let upstreams = || {
            self.upstream
                .iter()
                .flat_map(|change| &self.after.base[change.new.clone()])
                .copied()
        };
        let theirs = tally(self.before.removed());
        let here = tally(self.after.added().chain(upstreams()));
        let lines = self.before.runs.iter().flat_map(|run| run.new.clone());
        lines
            .filter(|&at| {
                let line = self.before.body[at];
                let code = &old_code[at];
                // What the layer itself brought to the line. Where most of that is still here, it was reworked.
                let own: Vec<_> = words(code)
                    .filter(|word| is_significant(word) && !theirs.contains_key(word))
                    .collect();
                let kept = own.iter().filter(|word| here.contains_key(*word)).count();
                !self.finished.contains(line.trim_ascii())
                    && !self.finished.contains(code.trim_ascii())
                    && !is_half(kept, own.len())
            })
            .collect()
    }
}

/// Returns the lines of a file with its comments blanked out. A marker is removed when upstream
/// adopts the change that it marks, and that must not count as a loss.
pub fn code_lines(path: &TreePath, body: &[u8]) -> CodeLines {
    let syntax = Syntax::of(path, body).unwrap_or_else(|| Syntax::or_plain(path));
    let code = without_comments(syntax, body);
    text::lines(&code).into_iter().map(<[u8]>::to_vec).collect()
}
