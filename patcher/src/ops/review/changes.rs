//! What a review found. Every form of output reads these types, and `--json` is their shape.

use std::fmt;

use serde::Serialize;

use crate::core::diagnostic::count;
use crate::core::patch::Sign;

#[derive(Debug)]
pub struct Review {
    pub old: Revision,
    pub new: Revision,
    pub baseline: Option<BaselineChange>,
    pub settings_changed: bool,
    /// Every patch of both sides applies.
    pub is_complete: bool,
    /// Only those with a change, lowest first.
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

#[derive(Debug, Serialize)]
pub struct LayerChange {
    pub name: String,
    #[serde(rename = "mod")]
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

#[derive(Debug, Serialize)]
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
}

#[derive(Debug, Serialize)]
pub struct DiffHunk {
    /// What the markers of its changes say.
    pub reasons: Vec<String>,
    pub lines: Vec<DiffLine>,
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
        self.layers
            .iter_mut()
            .flat_map(|layer| &mut layer.files)
            .for_each(|file| file.hunks.clear());
    }

    /// What a reader should know besides the layers' changes. None of it is users' text.
    pub fn remarks(&self) -> Vec<String> {
        let baseline = self.baseline.as_ref().map(|BaselineChange { modified, added, deleted }| {
            let modified = count(*modified, "file");
            format!("The baseline changed ({modified} modified, {added} added, {deleted} deleted); that is not shown.")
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
        let files = || self.layers.iter().flat_map(|layer| &layer.files);
        let paths: std::collections::BTreeSet<_> = files().map(|file| &file.path).collect();
        let (added, removed) = files().fold((0, 0), |(added, removed), file| {
            (added + file.added, removed + file.removed)
        });
        format!(
            "{} in {}, +{added} -{removed}",
            count(paths.len(), "file"),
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
    /// Such as `added, binary`. It leaves out where a moved file came from.
    pub fn description(&self) -> String {
        let is_restyled = self.kind == ChangeKind::Modified
            && !self.binary
            && self.mode.is_none()
            && self.added + self.removed == 0;
        let words = [
            Some(self.kind.name()),
            self.binary.then_some("binary"),
            self.mode,
            is_restyled.then_some("line ends or encoding"),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}
