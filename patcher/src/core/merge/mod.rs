//! Three-way merges of text that take the structure of the code into account.
//!
//! The *base* is the merge base. In a rebase, *ours* is the fork's version and *theirs* is
//! upstream's. A merge has three stages:
//!
//! 1. [`lines`] groups both sides' changes into [`Region`]s, which are ranges of changed lines.
//!    Changes to different lines are combined, even on adjacent lines, where git would conflict.
//! 2. [`rules`] resolves the kinds of conflict that have one right answer, such as two new imports.
//! 3. [`check`] reads the result as code. If the combination is wrong although each side is right
//!    by itself, for example because a name is now defined twice, a region becomes a conflict.
//!
//! Stages 2 and 3 use [`alignment`] to find which lines and blocks of the three versions
//! correspond. They use these terms:
//!
//! - A block's *head* is the code that introduces it, such as a signature or `if (ready)`.
//! - A *substantive* line has code that does more than close a block. Blank lines, comments and
//!   `});` are not substantive.
//! - A *gap* is a position between two lines, given as the index of the line below it.
//! - A *marker*, unlike a conflict marker, is a comment such as `// Tag: why` with which the fork
//!   flags a change of its own.
//!
//! Examples in this module show the versions side by side:
//!
//! ```text
//! base  | ours  | theirs | merged
//! a(1); | a(2); | a(1);  | a(2);
//! b(1); | b(1); | b(3);  | b(3);
//! ```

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
use self::lines::Diffed;
use super::code::Syntax;
use super::conflict::{Cause, Conflict, Labels};
use super::diff::{self, Change};
use super::text::{self, push_lines};

/// The labels of the conflicts that the merge driver leaves in a patch's added lines.
pub const UNMERGED: Labels = Labels {
    ours: "ours (patcher merge-driver)",
    base: "base",
    theirs: "theirs",
};

/// The reason why two changes were merged although git would have reported a conflict.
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
    /// The name in `--json` output.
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

    /// The explanation that is shown to the user.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Neighbours => "the two sides changed neighbouring lines",
            Self::SameChange => "upstream made the same change",
            Self::Imports => "both sides changed the imports",
            Self::Members => "both sides added members",
            Self::ListItems => "both sides added items to a list",
            Self::WhiteSpace => "one side changed only whitespace",
            Self::Words => "the two sides changed different values on the same line",
        }
    }
}

/// What a region became in the merged text.
#[derive(Clone, Debug, PartialEq)]
pub enum RegionOutcome<'a> {
    /// These lines, each of which was taken unchanged from one of the versions.
    Merged(Vec<&'a [u8]>),
    /// This text, with which a rule resolved a conflict.
    ByRule(Vec<u8>, Rule),
    Conflict(Cause),
}

/// A range of lines that one side or both changed, with its line indexes in each version.
#[derive(Clone, Debug)]
pub struct Region<'a> {
    pub base: Range<usize>,
    pub ours: Range<usize>,
    pub theirs: Range<usize>,
    pub outcome: RegionOutcome<'a>,
}

/// The result of a three-way merge of texts. Conflicts are kept as regions; only [`Merge::draw`]
/// writes conflict markers.
pub struct Merge<'a> {
    /// From top to bottom. Between the regions, all three versions have the same lines.
    pub regions: Vec<Region<'a>>,
    pub base: Vec<&'a [u8]>,
    pub ours: Vec<&'a [u8]>,
    pub theirs: Vec<&'a [u8]>,
}

impl Region<'_> {
    /// The merged lines, or `None` for a conflict.
    pub fn merged(&self) -> Option<Vec<&[u8]>> {
        match &self.outcome {
            RegionOutcome::Merged(lines) => Some(lines.clone()),
            RegionOutcome::ByRule(text, _) => Some(text::lines(text)),
            RegionOutcome::Conflict(_) => None,
        }
    }

    /// Returns one region that reaches from the start of this one to the end of `last`.
    fn extended_to<'a>(&self, last: &Region, outcome: RegionOutcome<'a>) -> Region<'a> {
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
            RegionOutcome::ByRule(_, rule) => Some(rule),
            _ => None,
        }
    }

    pub fn is_conflict(&self) -> bool {
        matches!(self.outcome, RegionOutcome::Conflict(_))
    }
}

impl<'a> Merge<'a> {
    /// Merges `texts`, which are the base, ours and theirs, in that order.
    pub fn new(texts: [&'a [u8]; 3], syntax: &'static Syntax) -> Self {
        Self::along(texts, None, syntax, &[])
    }

    /// Like [`Merge::new`], with two options for a rebase.
    ///
    /// `our_runs` is the diff from the base to our text as our patch has it. In repetitive code it
    /// may differ from a fresh diff. If both give the same merged text, the regions follow
    /// `our_runs`, so that the patch keeps its hunks.
    ///
    /// A comment that contains one of `tags` is a marker. Unlike other comments of ours, it may be
    /// dropped when upstream makes the change that it marks.
    pub fn along(
        texts: [&'a [u8]; 3],
        our_runs: Option<Vec<Change>>,
        syntax: &'static Syntax,
        tags: &[String],
    ) -> Self {
        let syntax = syntax.or_declared_by(texts[0]);
        let [base, ours, theirs] = texts.map(text::lines);
        let diffed = diff::between(&base, &ours);
        let their_runs = diff::between(&base, &theirs);
        let both_changed = !diffed.is_empty() && !their_runs.is_empty() && ours != theirs;
        let versions =
            both_changed.then(|| Versions::read(syntax, texts, [&diffed, &their_runs], tags));
        let merge_along = |runs: &[Change]| {
            let mut regions = lines::regions(
                &base,
                Diffed {
                    lines: &ours,
                    changes: runs,
                },
                Diffed {
                    lines: &theirs,
                    changes: &their_runs,
                },
            );
            if let Some(versions) = &versions {
                regions = rules::resolve_conflicts(versions, regions);
                regions = check::turn_faults_into_conflicts(versions, regions);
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

    /// Returns the rule to report for the region at `index`, or `None` if the region is a conflict
    /// or git would have merged it too. A change of ours that merged by lines is reported as
    /// [`Rule::Neighbours`] if a change of theirs overlaps or touches it.
    pub fn rule_of(&self, index: usize) -> Option<Rule> {
        let region = &self.regions[index];
        let RegionOutcome::Merged(_) = region.outcome else {
            return region.rule();
        };
        let [base, ours, theirs] = self.versions_of(region);
        if ours == base || ours == theirs {
            return None;
        }
        let is_touching_change_of_theirs = |other: &Region| {
            let [base, ours, theirs] = self.versions_of(other);
            let touches =
                other.base.end == region.base.start || other.base.start == region.base.end;
            touches && theirs != base && theirs != ours && !other.is_conflict()
        };
        let near = &self.regions[index.saturating_sub(1)..self.regions.len().min(index + 2)];
        (theirs != base || near.iter().any(is_touching_change_of_theirs))
            .then_some(Rule::Neighbours)
    }

    /// The lines of a region in the base, in our text and in theirs.
    fn versions_of(&self, region: &Region) -> [&[&'a [u8]]; 3] {
        [
            &self.base[region.base.clone()],
            &self.ours[region.ours.clone()],
            &self.theirs[region.theirs.clone()],
        ]
    }

    /// Returns the merged text, with conflict markers around our lines, the base's and theirs
    /// wherever they conflict.
    pub fn draw(&self, labels: &Labels) -> Vec<u8> {
        self.text(|[base, ours, theirs]| Conflict { ours, base, theirs }.draw(labels))
    }

    /// Returns the merged text, with their lines wherever the two conflict.
    #[cfg(feature = "full")]
    pub fn or_theirs(&self) -> Vec<u8> {
        self.text(|[_, _, theirs]| theirs.concat())
    }

    /// `settle` gives the text for a conflict between the base's lines, ours and theirs.
    fn text(&self, settle: impl Fn([&[&[u8]]; 3]) -> Vec<u8>) -> Vec<u8> {
        let mut body = Vec::new();
        let mut at = 0;
        for region in &self.regions {
            push_lines(&mut body, &self.theirs[at..region.theirs.start]);
            match region.merged() {
                Some(lines) => push_lines(&mut body, &lines),
                None => push_lines(&mut body, &text::lines(&settle(self.versions_of(region)))),
            }
            at = region.theirs.end;
        }
        push_lines(&mut body, &self.theirs[at..]);
        body
    }
}

/// Merges an indivisible value such as a file mode: returns the version that changed, or `None` if
/// both sides changed it differently.
pub fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base {
        Some(theirs)
    } else if theirs == base || theirs == ours {
        Some(ours)
    } else {
        None
    }
}
