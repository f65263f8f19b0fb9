//! A warning or error of a build, and the patch that it is traced to.

use serde::{Deserialize, Serialize};

use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::path::TreePath;
use crate::core::stack::LayerSet;
use crate::snapshot::woven::Woven;

pub const NEW_WARNING: Code = Code::problem("new-warning");
const COMPILE_ERROR: Code = Code::problem("compile-error");

/// A place in the scratch copy.
#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    /// From the tree's folder if `is_in_tree`, else from the fork's.
    pub path: TreePath,
    pub is_in_tree: bool,
    pub line: usize,
}

/// What a compiler said.
#[derive(Clone, Debug)]
pub struct Remark {
    pub is_error: bool,
    /// The build itself did not give it.
    pub is_of_tests: bool,
    /// Cargo gives it again when it has nothing to compile. Other tools do not.
    pub is_repeated: bool,
    pub text: String,
    /// The file or tool that it names, for when that is no file of the copy.
    pub source: String,
    /// The main one first.
    pub spots: Vec<Spot>,
    /// As the compiler shows it.
    pub rendered: String,
}

/// What a warning is known by, from build to build.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Identity {
    source: String,
    pub text: String,
}

impl Remark {
    /// The same for a warning of the baseline wherever the layers move it.
    pub fn identity(&self, woven: &Woven, shown: &LayerSet) -> Identity {
        let path = self.spots.first().map(|spot| {
            let family = woven.family(&spot.path).filter(|_| spot.is_in_tree);
            let weave =
                family.and_then(|family| Some(&family.weaves[family.find(&spot.path, shown)?]));
            weave.map_or(&spot.path, |weave| &weave.path).to_string()
        });
        // A message may cite a line of its own, which the layers shift.
        let mut cites_line = false;
        let words = self.text.split_inclusive([' ', ':']).map(|word| {
            let is_cited =
                std::mem::replace(&mut cites_line, word.ends_with(':') || word == "line ");
            word.trim_start_matches(|c: char| is_cited && c.is_ascii_digit())
        });
        Identity {
            source: path.unwrap_or_else(|| self.source.clone()),
            text: words.collect(),
        }
    }

    pub fn is_on_a_layers_line(&self, woven: &Woven, shown: &LayerSet) -> bool {
        let main = self.spots.first().filter(|spot| spot.is_in_tree);
        main.and_then(|spot| woven.trace(&spot.path, spot.line, shown))
            .is_some_and(|origin| origin.is_exact)
    }

    /// Placed on the patch's line that caused it, as far as that can be told.
    pub fn diagnostic(&self, woven: &Woven, shown: &LayerSet) -> Diagnostic {
        let rules = woven.rules();
        let diagnostic = if self.is_error {
            COMPILE_ERROR.error(&self.text)
        } else {
            NEW_WARNING.warning(&self.text)
        };
        let mut diagnostic =
            diagnostic.help("mend it in the tree, then run `patcher extract-patches`");
        let origins = self.spots.iter().filter(|spot| spot.is_in_tree);
        let origins = origins.filter_map(|spot| woven.trace(&spot.path, spot.line, shown));
        match (
            self.spots.first(),
            origins.min_by_key(|origin| !origin.is_exact),
        ) {
            (Some(spot), _) if !spot.is_in_tree => {
                diagnostic = diagnostic.at(&spot.path, spot.line).help("mend that file")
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
                        format!("the compiler points at the baseline's text; the nearest change is this, of {author}")
                    }
                });
                (diagnostic.file, diagnostic.line) = (Some(origin.location.0), origin.location.1);
            }
            (Some(spot), None) => {
                diagnostic = diagnostic.at(rules.tree_file(&spot.path), spot.line).note(
                    "no layer changes this file; `--each-layer` shows with which one it starts",
                );
            }
            (None, None) => {
                diagnostic = diagnostic.note(
                    "it names no file of the fork; `--each-layer` shows with which layer it starts",
                )
            }
        }
        diagnostic.note(&self.rendered)
    }
}
