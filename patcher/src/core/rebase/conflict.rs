//! Describes a file that a rebase left in conflict, and checks whether the user has resolved it.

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

/// A file with conflicts, from all layers together.
///
/// It is saved in the record of a stopped rebase. There, `F` only identifies a file whose content
/// is stored beside the record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConflictedFile<F = File> {
    pub path: TreePath,
    /// The layers that conflict, from the lowest up.
    pub layers: Vec<String>,
    /// Why the file conflicts, for the user.
    pub reason: String,
    /// For a file that cannot hold conflict markers: the extra file, `NAME.upstream-side`, that
    /// holds upstream's version. The user deletes it to say that the conflict is resolved.
    pub companion: Option<TreePath>,
    /// How many lines of the two sides themselves look like conflict markers, as in a manual of
    /// git. The file counts as resolved once it has no more such lines than this.
    pub marker_like_lines: usize,
    /// The paths of the file's family.
    pub family: Group,
    /// The file with our side of every conflict, which is what the rebased layers generate. `None`
    /// if they delete it.
    pub ours: Option<F>,
    /// Upstream's version of the file. `None` if it has none.
    pub upstream: Option<F>,
    /// The files to write to the tree: the file with its markers, or else our version and the
    /// companion.
    pub drawn: Vec<(TreePath, F)>,
    /// Where the conflicts lie in `ours`. `None` when the conflict is about the whole file.
    pub spans: Option<Vec<Span>>,
}

/// The lines of one conflict, and the layers that conflict there, from the lowest up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub lines: Range<usize>,
    pub layers: Vec<String>,
}

/// Whether `marker` has the label that a rebase gives the first or last marker of a conflict.
pub fn is_from_a_rebase(marker: Marker) -> bool {
    match marker {
        Marker::Ours(label) => label.starts_with(b"layer"),
        Marker::Theirs(label) => label.starts_with(NEW_BASELINE.as_bytes()),
        Marker::Base(_) | Marker::Divider => false,
    }
}

/// Counts the lines that look like conflict markers.
pub fn count_markers(body: &[u8]) -> usize {
    text::lines(body)
        .into_iter()
        .filter_map(Marker::read)
        .count()
}

/// Names the layers for a message, as in "layer wind" or "layers wind, storms".
pub fn whose(layers: &[String]) -> String {
    let noun = if layers.len() == 1 { "layer" } else { "layers" };
    format!("{noun} {}", layers.join(", "))
}

impl<F> ConflictedFile<F> {
    /// Returns the error to report, or `None` if the conflict is resolved.
    ///
    /// `file` is what the tree has at the path, and `has_companion` says whether the companion is
    /// still there. A conflict with a companion is resolved once that is gone. Any other is
    /// resolved once the markers are gone, or the file itself.
    pub fn error(
        &self,
        file: Option<&File>,
        has_companion: bool,
        rules: &Rules,
    ) -> Option<Diagnostic> {
        let name = rules.tree_file(&self.path);
        let error = self.headline(rules);
        if let Some(companion) = self.companion.as_ref().map(TreePath::file_name) {
            let help = format!(
                "compare the file with `{companion}`, which shows upstream's side. Make \
                 the file what you want and delete `{companion}`, or choose one side \
                 with `patcher resolve`. Then run `patcher rebase --continue`"
            );
            return has_companion.then(|| error.help(help));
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
        let error = error.quoting(&name, &lines, first, "the first conflict");
        Some(match (&self.ours, &self.upstream) {
            (_, None) => self.with_help_for_a_deleted_file(error, rules),
            (None, _) => error.help(format!(
                "delete the file if the fork should still be without it. To keep upstream's \
                 version, run `patcher resolve {name} --theirs`. Then run \
                 `patcher rebase --continue`"
            )),
            _ => error.help(
                "edit the file until the conflict markers are gone, or choose one side with \
                 `patcher resolve`. Then run `patcher rebase --continue`",
            ),
        })
    }

    /// Adds the next steps for a file that upstream no longer has.
    fn with_help_for_a_deleted_file(&self, error: Diagnostic, rules: &Rules) -> Diagnostic {
        let (name, layer) = (rules.tree_file(&self.path), &self.layers[0]);
        let keeping = if self.family.iter().all(|path| rules.is_public(path)) {
            format!("to keep the file as part of the fork, run `patcher resolve {name} --ours`")
        } else {
            "the game is closed, so you cannot keep this file while half or more of it is the \
             game's code"
                .to_owned()
        };
        error.note(keeping).help(format!(
            "run `patcher layer show {layer} {name}` to see your change. If upstream moved the \
             code, make the change again in its new place. Then delete this file, and run \
             `patcher rebase --continue --default-layer {layer}`"
        ))
    }

    /// Returns the error that says why the file conflicts, without a line or a next step.
    pub fn headline(&self, rules: &Rules) -> Diagnostic {
        let message = format!(
            "`{}` conflicts in {}: {}",
            self.path,
            self.whose(),
            self.reason
        );
        CONFLICT.error(message).in_file(rules.tree_file(&self.path))
    }

    /// Returns the file's path, and that of its companion if it has one.
    pub fn paths(&self) -> impl Iterator<Item = &TreePath> {
        [&self.path].into_iter().chain(&self.companion)
    }

    pub fn whose(&self) -> String {
        whose(&self.layers)
    }

    /// Applies `convert` to `ours`, `upstream` and each file in `drawn`. Saving a stopped rebase
    /// uses this to replace each file with a reference to it, and loading does the reverse.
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
