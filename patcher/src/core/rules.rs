//! All that the core needs to know of a fork's settings.

use std::borrow::Cow;

use super::excuses::Excuses;
use super::markers::{Level, MarkerRules};
use super::patch::DiffStyle;
use super::path::{Patterns, TreePath};
use super::stack::{Layer, LayerId, Stack};
use super::text::TextRule;

#[derive(Clone, Debug, Default)]
pub struct TextRules {
    pub exact: Patterns,
    /// The first that matches counts.
    pub encodings: Vec<(Patterns, &'static encoding_rs::Encoding)>,
}

impl TextRules {
    pub fn rule(&self, path: &TreePath) -> TextRule {
        if self.exact.covers(path) {
            return TextRule::Exact;
        }
        let declared = self
            .encodings
            .iter()
            .find(|(patterns, _)| patterns.covers(path));
        declared.map_or(TextRule::Auto, |&(_, encoding)| TextRule::Legacy(encoding))
    }
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub stack: Stack,
    /// The tree's folder as diagnostics name it.
    pub tree: String,
    pub text: TextRules,
    pub diff: DiffStyle,
    /// A patch that quotes a closed file further from its changes than this leaks it.
    pub widest_context: usize,
    pub markers: Option<MarkerRules>,
    pub excuses: Excuses,
    /// Where each baseline is mounted (`None` at the top) and whether its text may be published.
    pub mounts: Vec<(Option<TreePath>, bool)>,
    /// A layer that puts a file in the place of one of these needs the name for the folder's deletions.
    pub baseline_folders: std::collections::BTreeSet<String>,
    /// Whether the disk stores run bits. If not, every file of the baseline is read as regular.
    pub knows_run_bits: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            stack: Stack::default(),
            tree: String::new(),
            text: TextRules::default(),
            diff: DiffStyle::default(),
            widest_context: usize::MAX,
            markers: None,
            excuses: Excuses::default(),
            mounts: Vec::new(),
            baseline_folders: Default::default(),
            knows_run_bits: true,
        }
    }
}

impl Rules {
    /// Whether the baseline's file at `path` may stand whole in a layer.
    pub fn is_public(&self, path: &TreePath) -> bool {
        let holds = |mount: &Option<TreePath>| {
            mount
                .as_ref()
                .is_none_or(|mount| path.folders().any(|folder| folder == mount.as_str()))
        };
        self.mounts
            .iter()
            .filter(|(mount, _)| holds(mount))
            .max()
            .is_some_and(|(_, public)| *public)
    }

    /// With some of the lock's excuses changed.
    pub fn amended(&self, changed: &Excuses) -> Cow<'_, Self> {
        let mut rules = Cow::Borrowed(self);
        if !changed.is_empty() {
            rules.to_mut().excuses.amend(changed.clone());
        }
        rules
    }

    /// Whether the lock may excuse marker violations.
    pub fn excuses_markers(&self) -> bool {
        self.markers
            .as_ref()
            .is_some_and(|markers| markers.level == Level::New)
    }

    /// `is_frozen` is given each layer, and whether it is frozen now.
    pub fn with_frozen(&self, is_frozen: impl Fn(LayerId, bool) -> bool) -> Self {
        let mut stack = Stack::default();
        for layer in self.stack.ids() {
            stack.push(Layer {
                frozen: is_frozen(layer, self.stack[layer].frozen),
                ..self.stack[layer].clone()
            });
        }
        Self {
            stack,
            ..self.clone()
        }
    }

    pub fn tree_file(&self, path: &TreePath) -> String {
        format!("{}/{path}", self.tree)
    }

    pub fn layer_file(&self, layer: LayerId, name: &TreePath) -> String {
        format!("{}/{name}", self.stack[layer].folder)
    }
}
