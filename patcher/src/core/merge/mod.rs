//! Three-way merges that know the code.
//!
//! `lines` merges by lines, and unlike git combines changes on neighbouring ones. `settle` resolves the
//! kinds of conflict that have one right answer. `guard` makes a conflict of whatever would go astray.

mod advice;
mod alignment;
mod file;
mod guard;
mod lines;
mod members;
mod settle;
mod stale;
#[cfg(test)]
mod tests;
mod words;

use std::ops::Range;

use serde::Serialize;

pub use self::advice::{Advice, Doubt};
use self::alignment::Versions;
pub use self::file::{FileMerge, merge_file};
use super::code::Syntax;
use super::diff::{self, Change};
use super::text::{self, push_lines};

/// How the merge driver labels the conflicts that it leaves in a patch's added lines.
pub const UNMERGED: Labels = Labels {
    ours: "ours (patcher merge-driver)",
    base: "base",
    theirs: "theirs",
};

/// What the three parts of a conflict are called in its markers.
pub struct Labels<'a> {
    pub ours: &'a str,
    pub base: &'a str,
    pub theirs: &'a str,
}

/// How far a merge goes.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Method {
    /// It settles conflicts by rule, if that leaves none.
    #[default]
    Settling,
    /// It settles none: the texts are parts of a file, or the file has a conflict already.
    Guarded,
    /// By lines alone, for a rebase whose record is of format 1: its tree was drawn that way.
    LinesOnly,
}

/// By what a conflict was settled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    SameChange,
    Imports,
    Members,
    ListItems,
    WhiteSpace,
    Words,
}

/// Why a region is in conflict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dispute {
    SameLines,
    /// The change would land in another block or statement than it was written in.
    Astray,
    /// The other side commented out, repeated or moved the lines that it changes.
    Stale,
    /// It uses a local that would be out of reach.
    LocalParted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome<'a> {
    Merged(Vec<&'a [u8]>),
    Settled(Vec<u8>, Rule),
    Conflict(Dispute),
}

/// A stretch that either side changed, by the indexes of its lines in each text.
#[derive(Clone, Debug)]
pub struct Region<'a> {
    pub base: Range<usize>,
    pub ours: Range<usize>,
    pub theirs: Range<usize>,
    pub outcome: Outcome<'a>,
}

/// The outcome of a three-way merge of texts. Its conflicts are values until they are drawn.
pub struct Merge<'a> {
    /// From top to bottom. Between them, all three texts agree.
    pub regions: Vec<Region<'a>>,
    pub base: Vec<&'a [u8]>,
    pub ours: Vec<&'a [u8]>,
    pub theirs: Vec<&'a [u8]>,
    /// What merged, but may no longer be right.
    pub advice: Vec<Advice>,
}

impl Dispute {
    /// For a merge with upstream.
    pub fn reason(self) -> &'static str {
        match self {
            Self::SameLines => "upstream changed the same lines",
            Self::Astray => {
                "upstream reshaped the code here, so a change might land in another block than it was written in"
            }
            Self::Stale => "one side changed lines that the other commented out, repeated or moved",
            Self::LocalParted => "the merge would part lines from a local that they use",
        }
    }
}

impl Region<'_> {
    /// `None` for a conflict.
    pub fn merged(&self) -> Option<Vec<&[u8]>> {
        match &self.outcome {
            Outcome::Merged(lines) => Some(lines.clone()),
            Outcome::Settled(text, _) => Some(text::lines(text)),
            Outcome::Conflict(_) => None,
        }
    }

    fn is_conflict(&self) -> bool {
        matches!(self.outcome, Outcome::Conflict(_))
    }
}

impl<'a> Merge<'a> {
    /// The texts are the base, ours and theirs.
    pub fn new(texts: [&'a [u8]; 3], syntax: &'static Syntax, method: Method) -> Self {
        Self::along(texts, None, syntax, method)
    }

    /// The same merge, cut along `our_runs` if that gives the same text. A patch then keeps the way that it is drawn.
    pub fn along(
        texts: [&'a [u8]; 3],
        our_runs: Option<Vec<Change>>,
        syntax: &'static Syntax,
        method: Method,
    ) -> Self {
        let [base, ours, theirs] = texts.map(text::lines);
        let diff = if method == Method::LinesOnly {
            diff::anchored
        } else {
            diff::between
        };
        let (diffed, their_runs) = (diff(&base, &ours), diff(&base, &theirs));
        let is_contested = !diffed.is_empty() && !their_runs.is_empty() && ours != theirs;
        let versions = (is_contested && method != Method::LinesOnly)
            .then(|| Versions::read(syntax, texts, [&diffed, &their_runs]));
        let mut merge = Self {
            regions: Vec::new(),
            base,
            ours,
            theirs,
            advice: Vec::new(),
        };
        let merge_along = |merge: &mut Self, runs: &[Change]| {
            merge.regions = lines::regions(
                &merge.base,
                (&merge.ours, runs),
                (&merge.theirs, &their_runs),
            );
            if let Some(versions) = &versions {
                merge.judge(versions, method == Method::Settling);
            }
        };
        merge_along(&mut merge, &diffed);
        if let Some(runs) = our_runs.filter(|runs| *runs != diffed) {
            let (text, usual) = (
                merge.draw(&UNMERGED),
                (merge.regions.clone(), merge.advice.clone()),
            );
            merge_along(&mut merge, &runs);
            if merge.draw(&UNMERGED) != text {
                (merge.regions, merge.advice) = usual;
            }
        }
        merge
    }

    fn judge(&mut self, versions: &Versions<'a>, may_settle: bool) {
        let guarded = guard::guarded(versions, self.regions.clone());
        let by_lines = std::mem::take(&mut self.regions);
        if may_settle
            && by_lines.iter().any(Region::is_conflict)
            && let Some(settled) = settle::settled(versions, by_lines)
        {
            self.regions = guard::guarded(versions, settled);
        }
        let is_settled = !self.regions.is_empty()
            && self.conflicts().is_empty()
            && members::is_sound(versions, &self.draw(&UNMERGED));
        if !is_settled {
            self.regions = guarded;
        }
        self.advice = advice::advice(versions, &self.regions);
    }

    /// For each conflict, the index of its first line in our text.
    pub fn conflicts(&self) -> Vec<usize> {
        self.regions
            .iter()
            .filter(|region| region.is_conflict())
            .map(|region| region.ours.start)
            .collect()
    }

    /// The merged text, with markers around each conflict.
    pub fn draw(&self, labels: &Labels) -> Vec<u8> {
        let (mut body, mut at) = (Vec::new(), 0);
        for region in &self.regions {
            push_lines(&mut body, &self.theirs[at..region.theirs.start]);
            match region.merged() {
                Some(lines) => push_lines(&mut body, &lines),
                None => {
                    let (ours, base) = (
                        &self.ours[region.ours.clone()],
                        &self.base[region.base.clone()],
                    );
                    push_lines(
                        &mut body,
                        &[&draw_conflict(
                            ours,
                            base,
                            &self.theirs[region.theirs.clone()],
                            labels,
                        )],
                    );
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

/// A conflict in git's diff3 style, which editors know.
pub fn draw_conflict(ours: &[&[u8]], base: &[&[u8]], theirs: &[&[u8]], labels: &Labels) -> Vec<u8> {
    let mut drawn = Vec::new();
    let parts = [
        (format!("<<<<<<< {}\n", labels.ours), ours),
        (format!("||||||| {}\n", labels.base), base),
        ("=======\n".to_owned(), theirs),
        (format!(">>>>>>> {}\n", labels.theirs), &[]),
    ];
    for (marker, lines) in parts {
        push_lines(&mut drawn, &[marker.as_bytes()]);
        push_lines(&mut drawn, lines);
    }
    drawn
}

/// `=======` is not one: it also underlines headings.
pub fn is_conflict_marker(line: &[u8]) -> bool {
    [b"<<<<<<<", b"|||||||", b">>>>>>>"].iter().any(|marker| {
        line.strip_prefix(*marker)
            .is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
    })
}
