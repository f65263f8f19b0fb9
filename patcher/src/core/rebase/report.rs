//! What a rebase decided without asking.

use serde::{Deserialize, Serialize};

use super::carry::Carried;
use crate::core::merge::Rule;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};

/// Something to say of one layer's change to one file.
pub struct Remark {
    /// An index into the new family.
    pub weave: usize,
    pub layer: LayerId,
    /// Counts lines of the file as the layer leaves it. `None` for all of the file.
    pub line: Option<usize>,
    pub kind: RemarkKind,
}

pub enum RemarkKind {
    Settled(Rule),
    Obsolete,
    /// The file got upstream's changes to this one, of which it is a copy.
    Followed(TreePath),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settled {
    pub path: TreePath,
    /// In the tree, from 1.
    pub line: usize,
    /// The rule's name and what it means, as text: a release with other rules may finish the rebase.
    pub rule: String,
    pub meaning: String,
    pub layer: String,
}

/// A change that upstream has made needless; without a path, a whole layer.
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
    /// Each copy that got upstream's changes, and its source.
    pub followed: Vec<(TreePath, TreePath)>,
}

impl Report {
    pub fn extend(&mut self, other: Self) {
        self.settled.extend(other.settled);
        self.obsolete.extend(other.obsolete);
        self.followed.extend(other.followed);
    }

    pub fn sort(&mut self) {
        self.settled
            .sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        self.settled
            .dedup_by(|a, b| (&a.path, a.line, &a.rule) == (&b.path, b.line, &b.rule));
        self.obsolete.sort();
        self.followed.sort();
    }
}

impl Carried {
    /// The report, with lines as the tree of the `shown` layers has them.
    pub fn report(&self, shown: &LayerSet, rules: &Rules) -> Report {
        let mut report = Report::default();
        for remarks in self
            .remarks
            .chunk_by(|a, b| (a.weave, a.layer) == (b.weave, b.layer))
        {
            let (weave, through) = (
                &self.family.weaves[remarks[0].weave],
                rules.stack.through(remarks[0].layer),
            );
            // The tree lacks a mod that is not enabled, so its lines are counted as the mod leaves them.
            let tree = if shown.contains(remarks[0].layer) {
                shown
            } else {
                &through
            };
            let (own_view, tree_view) = weave
                .text()
                .map(|text| (text.view(&through), text.view(tree)))
                .unwrap_or_default();
            let (path, layer) = (weave.last_path(tree), &rules.stack[remarks[0].layer].name);
            for remark in remarks {
                let line = remark.line.map(|line| {
                    let index = own_view.get(line).or(own_view.last()).copied().unwrap_or(0);
                    1 + tree_view.partition_point(|&shown| shown < index)
                });
                let (path, layer) = (path.clone(), layer.clone());
                match &remark.kind {
                    &RemarkKind::Settled(rule) => report.settled.push(Settled {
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
