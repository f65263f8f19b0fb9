//! What a review found. Every form of output reads these types, and `--json` is their shape.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

use super::settings::SettingChange;
use crate::core::code::{Language, SpanKind};
use crate::core::diagnostic::count;
use crate::core::file::Digest;
use crate::core::patch::Sign;

#[derive(Debug)]
pub struct Review {
    pub old: Revision,
    pub new: Revision,
    pub baseline: Option<BaselineChange>,
    pub settings_changed: bool,
    pub settings: Vec<SettingChange>,
    /// Every patch of both sides applies.
    pub is_complete: bool,
    /// Only those with a change, or with one that the update meets; lowest first.
    pub layers: Vec<LayerChange>,
}

#[derive(Debug, Serialize)]
pub struct Revision {
    /// As the user wrote it.
    pub name: String,
    /// `None` for the working copy.
    pub commit: Option<String>,
}

/// Numbers of files.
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

#[derive(Clone, Debug, Serialize)]
pub struct ReviewedFile {
    /// In the tree; for a mod's own file, from the fork's folder.
    pub path: String,
    pub kind: ChangeKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub binary: bool,
    /// The new mode, where it changed or a new file has an unusual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<&'static str>,
    pub added: usize,
    pub removed: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hunks: Vec<DiffHunk>,
    /// What the layer does to the file differs in the two trees. Otherwise it is here for its `places`.
    #[serde(skip)]
    pub is_changed: bool,
    #[serde(skip)]
    pub places: Vec<Place>,
    /// The places show all that `hunks` do.
    #[serde(skip)]
    pub is_covered: bool,
    /// Stands for both of its versions.
    #[serde(skip)]
    pub digest: Digest,
    #[serde(skip)]
    pub language: Option<Language>,
    /// A page may hold all of it.
    #[serde(skip)]
    pub is_open: bool,
}

/// Where an update of the baseline meets a layer's change.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub outcome: Outcome,
    /// The update, as it reaches the layer through those below.
    pub upstream: Vec<DiffHunk>,
    /// The layer's change on the old baseline.
    pub before: Vec<DiffHunk>,
    pub after: Vec<DiffHunk>,
}

/// What became of a change. The first most needs reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    DiscardsUpstream,
    DropsOwn,
    Reworked,
    New,
    Obsolete,
    Same,
}

impl Outcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::DiscardsUpstream => "discards a change of upstream's",
            Self::DropsOwn => "drops lines of its own",
            Self::Reworked => "reworked",
            Self::New => "new with the update",
            Self::Obsolete => "no longer needed",
            Self::Same => "the same change, in changed code",
        }
    }

    pub fn is_loss(self) -> bool {
        self <= Self::DropsOwn
    }
}

impl Place {
    pub fn parts(&self) -> [(&'static str, &[DiffHunk]); 3] {
        [
            ("upstream", &self.upstream),
            ("before", &self.before),
            ("after", &self.after),
        ]
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct DiffHunk {
    /// What the markers of its changes say.
    pub reasons: Vec<String>,
    pub lines: Vec<DiffLine>,
    /// For a page: what it lies in, and more context to show when that is asked for.
    #[serde(skip)]
    pub declarations: Vec<String>,
    #[serde(skip)]
    pub above: Vec<DiffLine>,
    #[serde(skip)]
    pub below: Vec<DiffLine>,
    /// No line lies between that context and the previous hunk's.
    #[serde(skip)]
    pub is_joined: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct DiffLine {
    #[serde(serialize_with = "sign_name", rename = "kind")]
    pub sign: Sign,
    /// Its number in each tree that has it.
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// Without its end.
    pub text: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_newline: bool,
    /// In a [`Place`]: the new tree lacks what this line did.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
    /// For a page: its comments, literals and tags.
    #[serde(skip)]
    pub spans: Vec<(Range<usize>, SpanKind)>,
}

fn sign_name<S: serde::Serializer>(sign: &Sign, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(match sign {
        Sign::Context => "context",
        Sign::Removed => "removed",
        Sign::Added => "added",
    })
}

impl Review {
    pub fn drop_source(&mut self) {
        for file in self.layers.iter_mut().flat_map(|layer| &mut layer.files) {
            file.hunks.clear();
            for place in &mut file.places {
                (place.upstream, place.before, place.after) = Default::default();
            }
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &ReviewedFile> {
        self.layers.iter().flat_map(|layer| &layer.files)
    }

    fn places(&self) -> impl Iterator<Item = &Place> {
        self.files().flat_map(|file| &file.places)
    }

    /// What a reader should know besides the layers' changes. None of it is users' text.
    pub fn remarks(&self) -> Vec<String> {
        let baseline = self.baseline.as_ref().map(|BaselineChange { modified, added, deleted }| {
            let modified = count(*modified, "file");
            let shown = match self.places().count() {
 0 => "That meets no layer's change, and is not shown".to_owned(),
 places => format!("That is shown where it meets a layer's change, in {}", count(places, "place")),
};
format!("The baseline changed ({modified} modified, {added} added, {deleted} deleted). {shown}.")
        });
        let losses = [Outcome::DiscardsUpstream, Outcome::DropsOwn]
            .into_iter()
            .filter_map(|loss| {
                let places = self.places().filter(|place| place.outcome == loss).count();
                (places > 0)
                    .then(|| format!("In {}, a layer {}.", count(places, "place"), loss.words()))
            });
        let others = [
            (
                self.settings_changed,
                "The settings in patcher.toml changed; they can name commands that verify runs.",
            ),
            (
                !self.is_complete,
                "A revision does not apply cleanly, so this may lack something or show too much.",
            ),
        ];
        baseline
            .into_iter()
            .chain(losses)
            .chain(
                others
                    .iter()
                    .filter(|(holds, _)| *holds)
                    .map(|(_, text)| text.to_string()),
            )
            .collect()
    }

    pub fn summary(&self) -> String {
        if self.layers.is_empty() {
            return "No layer's effect on the code changed.".to_owned();
        }
        let (entries, added, removed) =
            self.files()
                .fold((0, 0, 0), |(entries, added, removed), file| {
                    (entries + 1, added + file.added, removed + file.removed)
                });
        // A file is listed under each layer that changes it.
        let paths: std::collections::BTreeSet<_> = self.files().map(|file| &file.path).collect();
        let distinct = if paths.len() < entries {
            format!(" ({})", count(paths.len(), "distinct path"))
        } else {
            String::new()
        };
        format!(
            "{} in {}{distinct}, +{added} -{removed}",
            count(entries, "file"),
            count(self.layers.len(), "layer")
        )
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.commit {
            Some(id) if id.starts_with(&self.name) => write!(formatter, "{id:.10}"),
            Some(id) => write!(formatter, "{} ({id:.10})", self.name),
            None => formatter.write_str(&self.name),
        }
    }
}

impl LayerChange {
    pub fn noun(&self) -> &'static str {
        if self.is_mod { "mod" } else { "layer" }
    }
}

impl ChangeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Modified => "modified",
            Self::Added => "added",
            Self::Deleted => "deleted",
            Self::Moved => "moved",
        }
    }
}

impl ReviewedFile {
    /// Those that say more than its places.
    pub fn own_hunks(&self) -> &[DiffHunk] {
        if self.is_covered { &[] } else { &self.hunks }
    }

    /// That of the place which most needs reading.
    pub fn outcome(&self) -> Option<Outcome> {
        self.places.iter().map(|place| place.outcome).min()
    }

    /// Such as `added, binary`. It leaves out where a moved file came from.
    pub fn description(&self) -> String {
        let is_restyled = self.is_changed
            && self.kind == ChangeKind::Modified
            && !self.binary
            && self.mode.is_none()
            && self.added + self.removed == 0;
        let words = [
            (self.kind != ChangeKind::Modified || self.places.is_empty())
                .then_some(self.kind.name()),
            self.binary.then_some("binary"),
            self.mode,
            is_restyled.then_some("line ends or encoding"),
            self.outcome().map(Outcome::words),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
