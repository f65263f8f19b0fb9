//! A file that a rebase left in conflict, and the test of whether its user has resolved that.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::core::conflict::Marker;
use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::family::Group;
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::text;

const CONFLICT: Code = Code::problem("rebase-conflict");

pub const OLD_BASELINE: &str = "old baseline";
pub const NEW_BASELINE: &str = "new baseline";

/// It is part of the record of a stopped rebase. There, `F` is the identity of a file that is kept beside the record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConflictedFile<F = File> {
    pub path: TreePath,
    /// The layers that conflict, from the lowest up.
    pub layers: Vec<String>,
    pub reason: String,
    /// Where no markers can be drawn, this file holds upstream's side until the conflict is resolved.
    pub companion: Option<TreePath>,
    /// How many lines of the file's own text look like conflict markers.
    pub marker_like_lines: usize,
    /// The paths that renames and copies tie to this one.
    pub family: Group,
    /// The file if the layers have their way in every conflict. The merged layers generate this.
    pub ours: Option<F>,
    /// The file if upstream has its way entirely.
    pub upstream: Option<F>,
    /// What the tree gets, at the path and the companion's.
    pub drawn: Vec<(TreePath, F)>,
    /// Where the conflicts lie in `ours`. `None` when the conflict is about the whole file.
    pub spans: Option<Vec<Span>>,
}

/// The lines of one conflict, and the layers that wrote them, from the lowest up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub lines: Range<usize>,
    pub layers: Vec<String>,
}

/// Whether a rebase could have written this first or last marker of a conflict.
pub fn is_from_a_rebase(marker: Marker) -> bool {
    match marker {
        Marker::Ours(label) => label.starts_with(b"layer"),
        Marker::Theirs(label) => label.starts_with(NEW_BASELINE.as_bytes()),
        Marker::Base(_) | Marker::Divider => false,
    }
}

pub fn count_markers(body: &[u8]) -> usize {
    text::lines(body)
        .into_iter()
        .filter_map(Marker::read)
        .count()
}

/// As in "layer low" and "layers low, high".
pub fn whose(layers: &[String]) -> String {
    let noun = if layers.len() == 1 { "layer" } else { "layers" };
    format!("{noun} {}", layers.join(", "))
}

impl<F> ConflictedFile<F> {
    /// The error to report, unless the conflict is resolved in `file`, the tree's file at its path.
    pub fn error(
        &self,
        file: Option<&File>,
        has_companion: bool,
        rules: &Rules,
    ) -> Option<Diagnostic> {
        let name = rules.tree_file(&self.path);
        let error = CONFLICT.error(format!(
            "`{}` conflicts in {}: {}",
            self.path,
            self.whose(),
            self.reason
        ));
        if let Some(companion) = self.companion.as_ref().map(TreePath::file_name) {
            let help = format!(
                "leave the file as you want it and remove `{companion}`, which holds upstream's side; then run `patcher rebase --continue`"
            );
            return has_companion.then(|| error.in_file(name).help(help));
        }
        let text = file?.text(rules.text.rule(&self.path))?;
        if count_markers(&text.body) <= self.marker_like_lines {
            return None;
        }
        let lines = text.lines();
        let markers = || lines.iter().map(|line| Marker::read(line));
        let first = markers()
            .position(|marker| marker.is_some_and(is_from_a_rebase))
            .or_else(|| markers().position(|marker| marker.is_some()))?;
        let help = "resolve the markers or delete the file, then run `patcher rebase --continue`; or `--park` or `--abort`";
        Some(
            error
                .quoting(&name, &lines, first, "the first conflict")
                .help(help),
        )
    }

    pub fn whose(&self) -> String {
        whose(&self.layers)
    }

    /// The same conflict, with each of its files in another form.
    pub fn map_files<G>(
        self,
        mut convert: impl FnMut(F) -> Result<G>,
    ) -> Result<ConflictedFile<G>> {
        Ok(ConflictedFile {
            path: self.path,
            layers: self.layers,
            reason: self.reason,
            companion: self.companion,
            marker_like_lines: self.marker_like_lines,
            family: self.family,
            ours: self.ours.map(&mut convert).transpose()?,
            upstream: self.upstream.map(&mut convert).transpose()?,
            drawn: (self.drawn.into_iter())
                .map(|(path, file)| Ok((path, convert(file)?)))
                .collect::<Result<_>>()?,
            spans: self.spans,
        })
    }
}
