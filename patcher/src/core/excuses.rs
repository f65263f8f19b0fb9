//! What a fork inherited and the lock lets be: unmarked changes, and white space at the ends of lines.
//!
//! The lock knows each by its file and a hash of its text. A command that moves such a change to
//! another file, or draws it another way, without editing it, carries its excuse along.

use std::collections::{BTreeMap, HashMap};

use super::family::{Family, OnMiss, Sources, target_of};
use super::file::Digest;
use super::patch::{Hunk, Sign};
use super::path::TreePath;
use super::rules::Rules;
use super::stack::{LayerId, LayerSet};
use super::text;

/// For each file, the fingerprints of what is let be in it.
pub type Fingerprints = BTreeMap<TreePath, Vec<String>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Excuses {
    pub unmarked: Fingerprints,
    pub whitespace: Fingerprints,
}

/// Something that the lock can excuse.
#[derive(Clone, Debug)]
pub struct Finding {
    pub path: TreePath,
    /// Of its text, so that it holds wherever in the file that moves.
    pub fingerprint: String,
    /// The lines that it removes and adds.
    lines: Vec<(Sign, Vec<u8>)>,
}

impl Finding {
    /// `sides` has the old and the new text of each run in turn.
    pub fn of_change(path: &TreePath, sides: &[Vec<u8>]) -> Self {
        let signed = sides
            .iter()
            .zip([Sign::Removed, Sign::Added].into_iter().cycle());
        let lines = signed.flat_map(|(side, sign)| {
            text::lines(side)
                .into_iter()
                .map(move |line| bare(sign, line))
        });
        Self {
            path: path.clone(),
            fingerprint: Digest::of(&sides.join(&0)).short(),
            lines: lines.collect(),
        }
    }

    pub fn of_line(path: &TreePath, line: &[u8]) -> Self {
        Self {
            path: path.clone(),
            fingerprint: Digest::of(line).short(),
            lines: vec![bare(Sign::Added, line)],
        }
    }
}

fn bare(sign: Sign, line: &[u8]) -> (Sign, Vec<u8>) {
    (sign, text::without_end(line).to_vec())
}

pub fn fingerprints_of(findings: impl IntoIterator<Item = Finding>) -> Fingerprints {
    let mut fingerprints = Fingerprints::new();
    for Finding {
        path, fingerprint, ..
    } in findings
    {
        fingerprints.entry(path).or_default().push(fingerprint);
    }
    fingerprints
}

/// Hands out excuses, each once.
pub struct Tally<'a> {
    excused: &'a Fingerprints,
    left: HashMap<&'a TreePath, Bag<&'a str>>,
}

impl<'a> Tally<'a> {
    pub fn new(excused: &'a Fingerprints) -> Self {
        Self {
            excused,
            left: HashMap::new(),
        }
    }

    /// Says whether there is an excuse left for `finding`.
    pub fn take(&mut self, finding: &Finding) -> bool {
        let Some((path, all)) = self.excused.get_key_value(&finding.path) else {
            return false;
        };
        let left = self
            .left
            .entry(path)
            .or_insert_with(|| Bag::of(all.iter().map(String::as_str)));
        let known = left
            .0
            .get_key_value(finding.fingerprint.as_str())
            .map(|(&known, _)| known);
        known.is_some_and(|known| left.take_all([known]))
    }
}

/// Items, with how often each is there.
struct Bag<T>(HashMap<T, usize>);

impl<T: std::hash::Hash + Eq> Bag<T> {
    fn of(items: impl IntoIterator<Item = T>) -> Self {
        let mut counts = HashMap::new();
        items
            .into_iter()
            .for_each(|item| *counts.entry(item).or_default() += 1);
        Self(counts)
    }

    /// Takes every one of `items`, or none.
    fn take_all(&mut self, items: impl IntoIterator<Item = T>) -> bool {
        let wanted = Self::of(items).0;
        let has_all = wanted
            .iter()
            .all(|(item, times)| self.0.get(item).is_some_and(|left| left >= times));
        for (item, times) in wanted.into_iter().filter(|_| has_all) {
            self.0.entry(item).and_modify(|left| *left -= times);
        }
        has_all
    }
}

/// An added line that ends in a space or a tab.
pub struct TrailingSpace<'a> {
    pub layer: LayerId,
    /// The layer's file that holds it, and the index of its line there.
    pub name: &'a TreePath,
    pub line: usize,
    pub finding: Finding,
}

/// A family, with what it was woven from.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub family: &'a Family,
    pub sources: &'a Sources,
    pub layers: &'a LayerSet,
    pub rules: &'a Rules,
}

impl<'a> Version<'a> {
    pub fn unmarked(self) -> Vec<Finding> {
        self.family
            .all_violations(self.layers, self.rules)
            .into_iter()
            .map(|violation| violation.finding)
            .collect()
    }

    pub fn trailing_spaces(self) -> Vec<TrailingSpace<'a>> {
        let mut found = Vec::new();
        for ((layer, name), entry) in self
            .sources
            .entries
            .iter()
            .filter(|((layer, _), _)| self.layers.contains(*layer))
        {
            let target = target_of(name);
            let mut check = |line: usize, text: &[u8]| {
                let text = text::without_end(text);
                if matches!(text.last(), Some(b' ' | b'\t')) {
                    found.push(TrailingSpace {
                        layer: *layer,
                        name,
                        line,
                        finding: Finding::of_line(&target, text),
                    });
                }
            };
            // A diff's context ends as its source does, and a whole copy of a public file is not the layer's text.
            if target.patch_target().is_some()
                || self.sources.baseline.contains_key(name) && target == *name
            {
                continue;
            } else if target == *name {
                let whole = entry.text(self.rules.text.rule(name)).unwrap_or_default();
                whole
                    .lines()
                    .into_iter()
                    .enumerate()
                    .for_each(|(index, line)| check(index, line));
            } else if let Some(patch) = self.family.patches.get(&(*layer, target.clone())) {
                let added = patch
                    .hunks
                    .iter()
                    .flat_map(Hunk::lines)
                    .filter(|line| line.sign == Sign::Added);
                added.for_each(|line| check(line.patch_line, line.text));
            }
        }
        found
    }

    pub fn whitespace(self) -> Vec<Finding> {
        self.trailing_spaces()
            .into_iter()
            .map(|space| space.finding)
            .collect()
    }

    fn changed_lines(self) -> Bag<(Sign, Vec<u8>)> {
        let lines = self
            .family
            .patches
            .values()
            .flat_map(|patch| &patch.hunks)
            .flat_map(Hunk::lines);
        Bag::of(
            lines
                .filter(|line| line.sign != Sign::Context)
                .map(|line| bare(line.sign, line.text)),
        )
    }

    pub fn has_excuses(self) -> bool {
        self.has_any(&self.rules.excuses.unmarked) || self.has_any(&self.rules.excuses.whitespace)
    }

    fn has_any(self, excused: &Fingerprints) -> bool {
        !excused.is_empty()
            && self
                .sources
                .entries
                .keys()
                .any(|(_, name)| excused.contains_key(&target_of(name)))
    }
}

/// What happened between two versions of a family.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// A change that has lost a line was edited, and needs a marker like any other.
    Edits,
    /// A change may lose lines and keep its excuse: the lines of two layers may have cancelled out, or
    /// the resolution of a conflict may keep only some.
    Restacking,
}

impl Excuses {
    /// The records that must change for `after` to have the excuses of `before`. Mostly there are none.
    pub fn carried(before: Version, after: Version, cause: Cause) -> Self {
        let (
            Self {
                unmarked,
                whitespace,
            },
            mut changed,
        ) = (&before.rules.excuses, Self::default());
        if before.rules.excuses_markers() && before.has_any(unmarked) {
            let mut left = None;
            let is_unedited = |finding: &Finding| {
                let left = left.get_or_insert_with(|| after.changed_lines());
                cause == Cause::Restacking || left.take_all(finding.lines.iter().cloned())
            };
            changed.unmarked = carry(
                unmarked,
                || before.unmarked(),
                after.unmarked(),
                cause,
                is_unedited,
            );
        }
        if before.has_any(whitespace) {
            changed.whitespace = carry(
                whitespace,
                || before.whitespace(),
                after.whitespace(),
                cause,
                |_| true,
            );
        }
        changed
    }

    /// Like [`Excuses::carried`] for a merge that turned the entries `old` into `new`, which are not woven yet.
    pub fn carried_over_merge(old: &Sources, new: &Sources, rules: &Rules) -> Self {
        if rules.excuses.is_empty() {
            return Self::default();
        }
        let layers = &rules.stack.all();
        let families =
            [old, new].map(|sources| Family::weave(sources, layers, rules, OnMiss::Skip));
        let version = |family, sources| Version {
            family,
            sources,
            layers,
            rules,
        };
        Self::carried(
            version(&families[0], old),
            version(&families[1], new),
            Cause::Restacking,
        )
    }

    /// Like [`Excuses::carried`] for a command that only moves changes about, so that a change may be cut in
    /// parts, land on other lines or be parted from its marker. If `before` has no unmarked change without an
    /// excuse, every unmarked change of `after` is excused. Only the layers `shown` count.
    pub fn carried_whole(before: Version, after: Version, shown: &LayerSet) -> Self {
        let mut changed = Self::carried(before, after, Cause::Restacking);
        let rules = before.rules;
        if rules.excuses_markers() && before.family.violations(shown, rules).is_empty() {
            let paths = before
                .sources
                .entries
                .keys()
                .map(|(_, name)| target_of(name));
            let excused = paths.filter(|path| rules.excuses.unmarked.contains_key(path));
            changed.unmarked = excused.map(|path| (path, Vec::new())).collect();
            changed.unmarked.extend(fingerprints_of(
                Version {
                    layers: shown,
                    ..after
                }
                .unmarked(),
            ));
        }
        changed
    }

    pub fn is_empty(&self) -> bool {
        self.unmarked.is_empty() && self.whitespace.is_empty()
    }

    /// Gathers the changes of another family.
    pub fn extend(&mut self, other: Self) {
        self.unmarked.extend(other.unmarked);
        self.whitespace.extend(other.whitespace);
    }

    /// Takes over the records that `changed` has. An empty one goes.
    pub fn amend(&mut self, changed: Self) {
        self.extend(changed);
        [&mut self.unmarked, &mut self.whitespace]
            .into_iter()
            .for_each(|all| all.retain(|_, list| !list.is_empty()));
    }
}

/// Excuses each new finding whose lines all come from excused ones that are no longer found as they were.
fn carry(
    excused: &Fingerprints,
    before: impl FnOnce() -> Vec<Finding>,
    after: Vec<Finding>,
    cause: Cause,
    is_unedited: impl FnMut(&Finding) -> bool,
) -> Fingerprints {
    let mut tally = Tally::new(excused);
    let (kept, mut new): (Vec<_>, Vec<_>) =
        after.into_iter().partition(|finding| tally.take(finding));
    if new.is_empty() {
        return Fingerprints::new();
    }
    let gone: Vec<Finding> = before()
        .into_iter()
        .filter(|finding| tally.take(finding))
        .collect();
    let mut changed: Fingerprints = gone
        .iter()
        .map(|finding| (finding.path.clone(), Vec::new()))
        .collect();
    let mut lines = Bag::of(
        gone.into_iter()
            .filter(is_unedited)
            .flat_map(|finding| finding.lines),
    );
    // Which blank lines and brackets a diff counts as changed depends on the lines around them.
    new.retain(|finding| {
        let has_code = finding
            .lines
            .iter()
            .any(|(_, line)| text::is_significant(line));
        let counted = finding
            .lines
            .iter()
            .filter(|(_, line)| cause == Cause::Edits || !has_code || text::is_significant(line));
        lines.take_all(counted.cloned())
    });
    if new.is_empty() {
        return Fingerprints::new();
    }
    changed.extend(fingerprints_of(kept.into_iter().chain(new)));
    changed
}
