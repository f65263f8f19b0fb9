//! A warning or error that a build printed, and how it is traced to the patch line that caused it.

use serde::{Deserialize, Serialize};

use super::NEW_WARNING;
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::path::TreePath;
use crate::core::stack::LayerSet;
use crate::snapshot::woven::Woven;

const COMPILE_ERROR: Code = Code::problem("compile-error");

/// A line of a file in the scratch copy.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceLine {
    /// Relative to the tree if `is_in_tree`, and otherwise to the fork's folder.
    pub path: TreePath,
    pub is_in_tree: bool,
    pub line: usize,
}

/// A warning or error from a compiler, a linker or another build tool.
#[derive(Clone, Debug)]
pub struct BuildMessage {
    pub is_error: bool,
    /// A test command printed it, and the build command did not.
    pub is_from_tests: bool,
    /// The tool prints it again even when it recompiles nothing. This is known only of the messages
    /// in Cargo's JSON output.
    pub is_replayed: bool,
    pub text: String,
    /// The file or tool that the message names. It identifies a message that has no `locations`.
    pub source: String,
    /// The lines that the message points at, with the primary one first.
    pub locations: Vec<SourceLine>,
    /// The whole message as the tool prints it, which for rustc includes the quoted source.
    pub rendered: String,
}

/// Identifies a warning across builds by its file and its text, without line numbers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct WarningKey {
    source: String,
    pub text: String,
}

impl BuildMessage {
    /// Returns a key that stays the same when the layers shift a vanilla line or rename its file.
    /// It has the file's path in the baseline, and the text without any number that follows `:` or
    /// `line `.
    ///
    /// ```text
    /// new.c:52: 'x' shadows the declaration at line 40   (a layer renames old.c to new.c)
    /// key: old.c, "'x' shadows the declaration at line "
    /// ```
    pub fn key(&self, woven: &Woven, shown: &LayerSet) -> WarningKey {
        let path = self.locations.first().map(|location| {
            let family = woven.family(&location.path).filter(|_| location.is_in_tree);
            let weave =
                family.and_then(|family| Some(&family.weaves[family.find(&location.path, shown)?]));
            weave
                .map_or(&location.path, |weave| &weave.path)
                .to_string()
        });
        let mut expects_line_number = false;
        let words = self.text.split_inclusive([' ', ':']).map(|word| {
            let is_line_number = std::mem::replace(
                &mut expects_line_number,
                word.ends_with(':') || word == "line ",
            );
            word.trim_start_matches(|c: char| is_line_number && c.is_ascii_digit())
        });
        WarningKey {
            source: path.unwrap_or_else(|| self.source.clone()),
            text: words.collect(),
        }
    }

    /// Whether one of the `shown` layers wrote the line that the message points at.
    pub fn is_on_added_line(&self, woven: &Woven, shown: &LayerSet) -> bool {
        let primary = self
            .locations
            .first()
            .filter(|location| location.is_in_tree);
        primary
            .and_then(|location| woven.trace(&location.path, location.line, shown))
            .is_some_and(|origin| origin.is_exact)
    }

    /// Converts the message to a diagnostic that points at the patch line which wrote the code. If
    /// the compiler points only at the baseline's lines, the diagnostic points at the nearest
    /// change in that file, or at the tree's line if no layer changes the file. A message about a
    /// file outside the tree keeps its own location.
    pub fn diagnostic(&self, woven: &Woven, shown: &LayerSet) -> Diagnostic {
        let rules = woven.rules();
        let diagnostic = if self.is_error {
            COMPILE_ERROR.error(&self.text)
        } else {
            NEW_WARNING.warning(&self.text)
        };
        let mut diagnostic =
            diagnostic.help("fix the code in the tree, then run `patcher extract-patches`");
        let origins = self.locations.iter().filter(|location| location.is_in_tree);
        let origins =
            origins.filter_map(|location| woven.trace(&location.path, location.line, shown));
        match (
            self.locations.first(),
            origins.min_by_key(|origin| !origin.is_exact),
        ) {
            (Some(location), _) if !location.is_in_tree => {
                diagnostic = diagnostic
                    .at(&location.path, location.line)
                    .help("fix the code in this file directly, because it is not part of the tree")
            }
            (_, Some(origin)) => {
                let layer = &rules.stack[origin.layer];
                let author = format!(
                    "{} `{}`",
                    if layer.is_mod { "mod" } else { "layer" },
                    layer.name
                );
                diagnostic = diagnostic.note(match origin.is_exact {
                    true => format!("{author} wrote this line"),
                    false => {
                        format!("the compiler points at a line of the baseline. The location shown is the \
                            nearest change, which {author} made")
                    }
                });
                (diagnostic.file, diagnostic.line) = (Some(origin.location.0), origin.location.1);
            }
            (Some(location), None) => {
                diagnostic = diagnostic
                    .at(rules.tree_file(&location.path), location.line)
                    .note(
                        "no layer changes this file. Run `patcher verify --each-layer` to find the layer \
                         that causes the problem",
                    );
            }
            (None, None) => {
                diagnostic = diagnostic.note(
                    "the compiler's message does not mention a file of the fork. Run \
                 `patcher verify --each-layer` to find the layer that causes the problem",
                )
            }
        }
        diagnostic.note(&self.rendered)
    }
}
