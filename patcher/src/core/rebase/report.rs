//! What a rebase decided without asking the user, to be shown when it ends.

use serde::{Deserialize, Serialize};

use super::replay::RebasedFamily;
use crate::core::merge::Rule;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};

/// A decision about one layer's change to one file. It becomes an item of the [`Report`] once all
/// layers are rebased, and the final paths and line numbers are known.
pub struct Remark {
    /// The file's index in [`RebasedFamily::family`].
    pub weave: usize,
    pub layer: LayerId,
    /// Counts from 0, in the rebased file as the layer leaves it. `None` for the file as a whole.
    pub line: Option<usize>,
    pub kind: RemarkKind,
}

pub enum RemarkKind {
    /// Git would have reported a conflict here, and this rule resolved it.
    ResolvedBy(Rule),
    /// Upstream has made the same change, so the layer no longer has it.
    Obsolete,
    /// The file is a copy of the one at this path, and got upstream's changes to it.
    Followed(TreePath),
}

/// A place where one of the merge's rules resolved what git would have left as a conflict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settled {
    pub path: TreePath,
    /// Counts from 1, in the tree's file.
    pub line: usize,
    /// The rule's name. It and `meaning` are stored as text, since a version of the tool with other
    /// rules may finish the rebase.
    pub rule: String,
    pub meaning: String,
    pub layer: String,
}

/// A change that upstream has made too. Without a path, it is a whole layer that is now empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Obsolete {
    pub path: Option<TreePath>,
    pub line: Option<usize>,
    pub layer: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub settled: Vec<Settled>,
    pub obsolete: Vec<Obsolete>,
    /// Each copy that got upstream's changes to its source, and that source.
    pub followed: Vec<(TreePath, TreePath)>,
}

impl Report {
    pub fn extend(&mut self, other: Self) {
        self.settled.extend(other.settled);
        self.obsolete.extend(other.obsolete);
        self.followed.extend(other.followed);
    }

    /// Sorts each list by path. A rule that is listed for one line in several layers is kept once.
    pub fn sort(&mut self) {
        self.settled
            .sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        self.settled
            .dedup_by(|a, b| (&a.path, a.line, &a.rule) == (&b.path, b.line, &b.rule));
        self.obsolete.sort();
        self.followed.sort();
    }
}

impl RebasedFamily {
    /// Lists the conflicts that a rule resolved, the changes that upstream has made too, and the
    /// copies that got upstream's changes. Paths and line numbers are those of the tree that the
    /// layers `shown` generate.
    pub fn report(&self, shown: &LayerSet, rules: &Rules) -> Report {
        let mut report = Report::default();
        for remarks in self
            .remarks
            .chunk_by(|a, b| (a.weave, a.layer) == (b.weave, b.layer))
        {
            let weave = &self.family.weaves[remarks[0].weave];
            let through = rules.stack.through(remarks[0].layer);
            // The tree lacks a mod that is not enabled, so its lines are counted as the mod leaves
            // them.
            let tree = if shown.contains(remarks[0].layer) {
                shown
            } else {
                &through
            };
            let (own_view, tree_view) = weave
                .text()
                .map(|text| (text.view(&through), text.view(tree)))
                .unwrap_or_default();
            let path = weave.last_path(tree);
            let layer = &rules.stack[remarks[0].layer].name;
            for remark in remarks {
                let line = remark.line.map(|line| {
                    let index = own_view.get(line).or(own_view.last()).copied().unwrap_or(0);
                    1 + tree_view.partition_point(|&shown| shown < index)
                });
                let (path, layer) = (path.clone(), layer.clone());
                match &remark.kind {
                    &RemarkKind::ResolvedBy(rule) => report.settled.push(Settled {
                        path,
                        line: line.unwrap_or(1),
                        rule: rule.name().to_owned(),
                        meaning: rule.meaning().to_owned(),
                        layer,
                    }),
                    RemarkKind::Obsolete => report.obsolete.push(Obsolete {
                        path: Some(path),
                        line,
                        layer,
                    }),
                    RemarkKind::Followed(source) => report.followed.push((path, source.clone())),
                }
            }
        }
        report
            .obsolete
            .extend(self.deleted_by_both.iter().map(|(layer, path)| Obsolete {
                path: Some(path.clone()),
                line: None,
                layer: rules.stack[*layer].name.clone(),
            }));
        report
    }
}
