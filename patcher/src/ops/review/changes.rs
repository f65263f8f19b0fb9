//! The result of a review. `cli/review` puts it into words, and `--json` prints the serialised
//! fields.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use super::settings::SettingChange;
use crate::core::code::{Language, SpanKind};
use crate::core::file::Digest;
use crate::core::patch::Sign;
use crate::core::path::TreePath;

#[derive(Debug)]
pub struct Review {
    pub old: Revision,
    pub new: Revision,
    pub baseline: Option<BaselineChange>,
    /// `patcher.toml` differs in more than comments and layout.
    pub settings_changed: bool,
    pub settings: Vec<SettingChange>,
    /// On both sides, every patch applies and the baseline matches the lock.
    pub is_complete: bool,
    /// The layers that have a change or an [`Overlap`], lowest first.
    pub layers: Vec<LayerChange>,
    /// Only for a page that is about files of a closed game.
    pub quoted: Option<Quoted>,
}

/// How much of a closed game a page contains. A line that is only punctuation is not counted, and
/// one that a file repeats is counted once.
#[derive(Debug, Default, Serialize)]
pub struct Quoted {
    pub lines: usize,
    /// The game's files that those lines come from, and how many lines these have in all.
    pub files: usize,
    pub lines_in_files: usize,
    pub files_over_half: usize,
}

#[derive(Debug, Serialize)]
pub struct Revision {
    /// The name that the user gave, or a description such as `the working copy`.
    pub name: String,
    /// `None` for the working copy.
    pub commit: Option<String>,
}

/// How many of the baseline's files were modified, added and deleted.
#[derive(Debug, Serialize)]
pub struct BaselineChange {
    pub modified: usize,
    pub added: usize,
    pub deleted: usize,
}

#[derive(Debug)]
pub struct LayerChange {
    pub name: String,
    pub is_mod: bool,
    pub files: Vec<ReviewedFile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Modified,
    Added,
    Deleted,
    Moved,
}

/// One layer's part of the changes to one file.
#[derive(Clone, Debug, Serialize)]
pub struct ReviewedFile {
    /// The path in the tree. For a mod's own file, the path from the fork's folder.
    pub path: String,
    pub kind: ChangeKind,
    /// The old path of a moved file, or the source of a copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub binary: bool,
    /// The new mode, if it changed or if a new file is executable or a link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<&'static str>,
    pub added: usize,
    pub removed: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<DiffHunk>,
    /// The layer's effect on the file differs between the revisions. If not, the file is listed
    /// only for its `overlaps`.
    #[serde(skip)]
    pub is_changed: bool,
    #[serde(skip)]
    pub overlaps: Vec<Overlap>,
    /// The layer had lines in this file, and the new baseline lacks it.
    #[serde(skip)]
    pub is_deleted_upstream: bool,
    /// The overlaps show every change that `hunks` has.
    #[serde(skip)]
    pub overlaps_show_all: bool,
    /// A digest of the lines that this layer changes, or of both versions if no line changes.
    #[serde(skip)]
    pub change_digest: Digest,
    #[serde(skip)]
    pub language: Option<Language>,
    /// The files of a closed game that the versions of this file come from.
    #[serde(skip)]
    pub closed_sources: BTreeSet<TreePath>,
    /// The page may include the whole file, because it may be published, git tracks it already, or
    /// the user asked for it.
    #[serde(skip)]
    pub may_show_whole: bool,
}

/// A place where upstream's update of the baseline touches or comes near a layer's change, or where
/// a layer's change was lost in the update.
#[derive(Clone, Debug, Serialize)]
pub struct Overlap {
    pub outcome: OverlapOutcome,
    /// Upstream's change, as a diff of the file with the layers below this one applied.
    pub upstream: Vec<DiffHunk>,
    /// The layer's change on the old baseline.
    pub before: Vec<DiffHunk>,
    /// The layer's change on the new baseline.
    pub after: Vec<DiffHunk>,
}

/// What became of a layer's change in an update. Those that a reviewer most needs to read sort
/// first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum OverlapOutcome {
    /// The layer undoes something that upstream changed.
    DiscardsUpstream,
    /// Lines that the layer used to add are gone, or lines that it used to remove are back.
    DropsOwn,
    /// The layer's change differs, and no loss was found.
    Reworked,
    /// The layer changed nothing here before.
    New,
    /// The layer no longer changes anything here.
    Obsolete,
    /// The layer removes and adds the same lines as before.
    Same,
}

impl OverlapOutcome {
    pub fn is_loss(self) -> bool {
        self <= Self::DropsOwn
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct DiffHunk {
    /// The reasons that the markers on its added lines give.
    pub reasons: Vec<String>,
    pub lines: Vec<DiffLine>,
    /// For the page: the names of the declarations around the hunk, outermost first.
    #[serde(skip)]
    pub declarations: Vec<String>,
    /// For the page: more context above and below, which it shows on a click.
    #[serde(skip)]
    pub above: Vec<DiffLine>,
    #[serde(skip)]
    pub below: Vec<DiffLine>,
    /// No line is left out between `above` and the previous hunk's `below`, or the start of the
    /// file.
    #[serde(skip)]
    pub is_joined: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct DiffLine {
    #[serde(rename = "kind")]
    pub sign: Sign,
    /// The line's number, from 1, in each version that has it.
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// The text without its newline.
    pub text: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_newline: bool,
    /// In an [`Overlap`]: the new tree lacks the change that this line made.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
    /// For the page: the byte ranges of the words in a `lost` line that the new tree lacks.
    #[serde(skip)]
    pub lost_words: Vec<Range<usize>>,
    /// For the page: it must not contain this line's text, which is a closed game's.
    #[serde(skip)]
    pub is_left_out: bool,
    /// For the page: the byte ranges of comments, literals and tags in `text`.
    #[serde(skip)]
    pub spans: Vec<(Range<usize>, SpanKind)>,
}

impl Review {
    /// Removes all quoted source, for `--stat`.
    pub fn drop_source(&mut self) {
        for file in self.layers.iter_mut().flat_map(|layer| &mut layer.files) {
            file.hunks.clear();
            for overlap in &mut file.overlaps {
                (overlap.upstream, overlap.before, overlap.after) = Default::default();
            }
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &ReviewedFile> {
        self.layers.iter().flat_map(|layer| &layer.files)
    }
}

impl ReviewedFile {
    /// Returns the hunks, or none if the overlaps already show all that they do.
    pub fn hunks_to_show(&self) -> &[DiffHunk] {
        if self.overlaps_show_all {
            &[]
        } else {
            &self.hunks
        }
    }

    /// Returns a digest of the change that a reviewer reads here. It depends neither on the layer's
    /// name nor on context or line numbers, which other layers' edits can change.
    pub fn digest(&self) -> Digest {
        let overlaps = self.overlaps.iter().map(|overlap| {
            let diffs = [&overlap.upstream, &overlap.before, &overlap.after].map(|hunks| {
                let lines = hunks.iter().flat_map(|hunk| &hunk.lines);
                let changed = lines.filter(|line| line.sign != Sign::Context);
                Vec::from_iter(changed.map(|line| (line.sign, &line.text)))
            });
            (overlap.outcome, diffs)
        });
        let change = (
            (&self.path, self.kind, &self.from, self.mode),
            self.is_changed.then(|| self.change_digest.as_bytes()),
            Vec::from_iter(overlaps),
        );
        Digest::of(&serde_json::to_vec(&change).expect("strings and numbers are valid JSON"))
    }

    /// Returns the outcome among the overlaps that a reviewer most needs to read.
    pub fn worst_outcome(&self) -> Option<OverlapOutcome> {
        self.overlaps.iter().map(|overlap| overlap.outcome).min()
    }

    /// Whether the file changed only in its line ends or its encoding.
    pub fn is_restyled(&self) -> bool {
        self.is_changed
            && self.kind == ChangeKind::Modified
            && !self.binary
            && self.mode.is_none()
            && self.added + self.removed == 0
    }
}
