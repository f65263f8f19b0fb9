//! Three-way merges that know the code.
//!
//! A merge first finds a result: `lines` merges by lines, and unlike git combines changes on neighbouring ones,
//! and `rules` settles the kinds of conflict that have one right answer. Then `check` reads that result, and makes
//! a conflict of whatever is wrong with it.

mod alignment;
mod check;
mod file;
mod lines;
mod rules;
#[cfg(test)]
mod tests;

use std::ops::Range;

use self::alignment::Versions;
pub use self::file::{FileMerge, merge_file};
use super::code::Syntax;
use super::conflict::{Cause, Conflict, Labels};
use super::diff::{self, Change};
use super::text::{self, push_lines};

/// How the merge driver labels the conflicts that it leaves in a patch's added lines.
pub const UNMERGED: Labels = Labels {
    ours: "ours (patcher merge-driver)",
    base: "base",
    theirs: "theirs",
};

/// What settled two changes that git would have left in conflict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Neighbours,
    SameChange,
    Imports,
    Members,
    ListItems,
    WhiteSpace,
    Words,
}

impl Rule {
    /// As `--json` gives it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Neighbours => "neighbours",
            Self::SameChange => "same-change",
            Self::Imports => "imports",
            Self::Members => "members",
            Self::ListItems => "list-items",
            Self::WhiteSpace => "white-space",
            Self::Words => "words",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Neighbours => "the two changed neighbouring lines",
            Self::SameChange => "upstream made our change",
            Self::Imports => "both changed the imports",
            Self::Members => "both added members",
            Self::ListItems => "both added items to a list",
            Self::WhiteSpace => "one side changed only white space",
            Self::Words => "the two changed different values on the line",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum RegionOutcome<'a> {
    Merged(Vec<&'a [u8]>),
    Settled(Vec<u8>, Rule),
    Conflict(Cause),
}

pub use RegionOutcome as Outcome;

/// A stretch that either side changed, by the indexes of its lines in each text.
#[derive(Clone, Debug)]
pub struct Region<'a> {
    pub base: Range<usize>,
    pub ours: Range<usize>,
    pub theirs: Range<usize>,
    pub outcome: RegionOutcome<'a>,
}

/// The outcome of a three-way merge of texts. Its conflicts are values until they are drawn.
pub struct Merge<'a> {
    /// From top to bottom. Between them, all three texts agree.
    pub regions: Vec<Region<'a>>,
    pub base: Vec<&'a [u8]>,
    pub ours: Vec<&'a [u8]>,
    pub theirs: Vec<&'a [u8]>,
}

impl Region<'_> {
    /// `None` for a conflict.
    pub fn merged(&self) -> Option<Vec<&[u8]>> {
        match &self.outcome {
            RegionOutcome::Merged(lines) => Some(lines.clone()),
            RegionOutcome::Settled(text, _) => Some(text::lines(text)),
            RegionOutcome::Conflict(_) => None,
        }
    }

    /// One region from the start of this one to the end of `last`.
    fn down_to<'a>(&self, last: &Region, outcome: RegionOutcome<'a>) -> Region<'a> {
        Region {
            base: self.base.start..last.base.end,
            ours: self.ours.start..last.ours.end,
            theirs: self.theirs.start..last.theirs.end,
            outcome,
        }
    }

    /// The rule that resolved this region, if it did not merge by lines.
    pub fn rule(&self) -> Option<Rule> {
        match self.outcome {
            RegionOutcome::Settled(_, rule) => Some(rule),
            _ => None,
        }
    }

    pub fn is_conflict(&self) -> bool {
        matches!(self.outcome, RegionOutcome::Conflict(_))
    }
}

impl<'a> Merge<'a> {
    /// The texts are the base, ours and theirs.
    pub fn new(texts: [&'a [u8]; 3], syntax: &'static Syntax) -> Self {
        Self::along(texts, None, syntax, &[])
    }

    /// The same merge, cut along `our_runs` if that gives the same text. A patch then keeps the way that it is drawn.
    /// A comment with one of the `tags` is a marker, which goes when upstream makes the change that it marks.
    pub fn along(
        texts: [&'a [u8]; 3],
        our_runs: Option<Vec<Change>>,
        syntax: &'static Syntax,
        tags: &[String],
    ) -> Self {
        let syntax = syntax.or_declared_by(texts[0]);
        let [base, ours, theirs] = texts.map(text::lines);
        let (diffed, their_runs) = (diff::between(&base, &ours), diff::between(&base, &theirs));
        let is_contested = !diffed.is_empty() && !their_runs.is_empty() && ours != theirs;
        let versions =
            is_contested.then(|| Versions::read(syntax, texts, [&diffed, &their_runs], tags));
        let merge_along = |runs: &[Change]| {
            let mut regions = lines::regions(&base, (&ours, runs), (&theirs, &their_runs));
            if let Some(versions) = &versions {
                regions = check::checked(versions, rules::settled(versions, regions));
            }
            Self {
                regions,
                base: base.clone(),
                ours: ours.clone(),
                theirs: theirs.clone(),
            }
        };
        let usual = merge_along(&diffed);
        let along_ours = our_runs
            .filter(|runs| *runs != diffed)
            .map(|runs| merge_along(&runs));
        along_ours
            .filter(|merge| merge.draw(&UNMERGED) == usual.draw(&UNMERGED))
            .unwrap_or(usual)
    }

    pub fn conflicts(&self) -> impl Iterator<Item = (&Region<'a>, &Cause)> {
        self.regions
            .iter()
            .filter_map(|region| match &region.outcome {
                RegionOutcome::Conflict(cause) => Some((region, cause)),
                _ => None,
            })
    }

    pub fn is_clean(&self) -> bool {
        self.conflicts().next().is_none()
    }

    /// What merged our change in the region at `index`, if git would not have merged it.
    pub fn rule_of(&self, index: usize) -> Option<Rule> {
        let changes = |region: &Region| {
            let base = &self.base[region.base.clone()];
            let sides = [
                &self.ours[region.ours.clone()],
                &self.theirs[region.theirs.clone()],
            ];
            (sides.map(|side| side != base), sides[0] == sides[1])
        };
        let region = &self.regions[index];
        let ([we_changed, they_changed], is_same_change) = changes(region);
        let near = &self.regions[index.saturating_sub(1)..self.regions.len().min(index + 2)];
        let touches_theirs = near.iter().any(|other| {
            let ([_, they_changed], is_same_change) = changes(other);
            let touches =
                other.base.end == region.base.start || other.base.start == region.base.end;
            touches && they_changed && !is_same_change && !other.is_conflict()
        });
        match region.outcome {
            RegionOutcome::Settled(_, rule) => Some(rule),
            RegionOutcome::Merged(_)
                if we_changed && !is_same_change && (they_changed || touches_theirs) =>
            {
                Some(Rule::Neighbours)
            }
            _ => None,
        }
    }

    /// The merged text, with markers around each conflict.
    pub fn draw(&self, labels: &Labels) -> Vec<u8> {
        let (mut body, mut at) = (Vec::new(), 0);
        for region in &self.regions {
            push_lines(&mut body, &self.theirs[at..region.theirs.start]);
            match region.merged() {
                Some(lines) => push_lines(&mut body, &lines),
                None => {
                    let conflict = Conflict {
                        ours: &self.ours[region.ours.clone()],
                        base: &self.base[region.base.clone()],
                        theirs: &self.theirs[region.theirs.clone()],
                    };
                    push_lines(&mut body, &[&conflict.draw(labels)]);
                }
            }
            at = region.theirs.end;
        }
        push_lines(&mut body, &self.theirs[at..]);
        body
    }
}

/// Merges three values that have no parts; `None` when both sides changed it differently.
pub fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base {
        Some(theirs)
    } else if theirs == base || theirs == ours {
        Some(ours)
    } else {
        None
    }
}
