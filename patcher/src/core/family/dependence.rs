//! Finds where one layer depends on the changes of another.
//!
//! Commands that reorder, remove or leave out layers use this to refuse a stack whose patches would not
//! apply or make no sense. A layer depends on another if it changes a file that the other added, removes a line
//! that the other added, or inserts lines between two of the other's lines:
//!
//! ```text
//! low     +start();
//! high    +log();       depends on `low`, which added both neighbours
//! low     +stop();
//! high    +done();      does not, because the next line is the baseline's
//!          return;
//! ```

use std::ops::Range;

use super::Family;
use crate::core::diagnostic::{Code, Diagnostic, list_some};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet, Stack};
use crate::core::weave::{Lines, Weave};

pub const DEPENDS: Code = Code::problem("layer-depends");

/// A place where the layer `upper` depends on a change of the layer `lower`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependence {
    pub upper: LayerId,
    pub lower: LayerId,
    /// An index into [`Family::weaves`].
    pub weave: usize,
    /// An index into the weave's lines, or `None` if the dependence is on the whole file.
    pub line: Option<usize>,
}

/// A run of lines that one layer inserted between two lines of another layer.
pub struct Enclosed {
    pub lines: Range<usize>,
    /// The indices of the neighbours above and below.
    pub between: [usize; 2],
}

impl Family {
    /// Returns every place where a layer depends on another.
    pub fn dependences(&self, stack: &Stack) -> Vec<Dependence> {
        let all = self.weaves.iter().enumerate().flat_map(|(index, weave)| {
            needs(weave, stack)
                .into_iter()
                .map(move |(upper, lower, line)| Dependence {
                    upper,
                    lower,
                    weave: index,
                    line,
                })
        });
        all.filter(|found| found.upper != found.lower).collect()
    }

    /// Returns a dependence from each layer that deletes a file on each lower layer that changes it.
    ///
    /// These only constrain the order: the lower layer may be removed, but cannot move above the deletion.
    pub fn deletions_after_changes(&self, stack: &Stack) -> Vec<Dependence> {
        let (all, mut found) = (stack.all(), Vec::new());
        for (index, weave) in self.weaves.iter().enumerate() {
            let Some(upper) = weave.deleter(&all) else {
                continue;
            };
            let changers = weave
                .layers()
                .into_iter()
                .filter(|&lower| lower != upper && stack.sees(upper, lower));
            found.extend(changers.map(|lower| Dependence {
                upper,
                lower,
                weave: index,
                line: None,
            }));
        }
        found
    }

    /// Turns `broken` into one error for each pair of layers and file, and returns each with its upper layer.
    ///
    /// The message is "layer `upper` depends on changes to `file` from layer `lower`, "
    /// followed by `consequence`.
    /// Line numbers are those of the view `shown`.
    pub fn dependence_errors(
        &self,
        mut broken: Vec<Dependence>,
        consequence: &str,
        shown: &LayerSet,
        rules: &Rules,
    ) -> Vec<(LayerId, Diagnostic)> {
        broken.sort_unstable();
        let groups =
            broken.chunk_by(|a, b| (a.upper, a.lower, a.weave) == (b.upper, b.lower, b.weave));
        let errors = groups.map(|group| {
            let Dependence {
                upper,
                lower,
                weave,
                line,
            } = group[0];
            let (weave, stack) = (&self.weaves[weave], &rules.stack);
            let path = weave.last_path(shown);
            let message = format!(
                "layer `{}` depends on changes to `{path}` from layer `{}`, {consequence}",
                stack[upper].name, stack[lower].name
            );
            let (error, file) = (DEPENDS.error(message), rules.tree_file(path));
            let Some(text) = weave
                .text()
                .filter(|_| line.is_some() && weave.path_in(shown).is_some())
            else {
                return (upper, error.in_file(file));
            };
            let view = text.view(shown);
            let mut places: Vec<usize> = group
                .iter()
                .flat_map(|found| found.line)
                .map(|line| view.partition_point(|&index| index < line))
                .collect();
            places.dedup();
            let mut error = error.quoting(&file, &text.slices(&view), places[0], "here");
            if places.len() > 1 {
                error = error.note(format!(
                    "this also applies to {} {}",
                    if places.len() == 2 { "line" } else { "lines" },
                    list_some(places[1..].iter().map(|place| place + 1))
                ));
            }
            (upper, error)
        });
        errors.collect()
    }

    /// Returns an error for each layer of `shown` that depends on a layer which `shown` leaves out.
    pub fn missing_layer_errors(&self, shown: &LayerSet, rules: &Rules) -> Vec<Diagnostic> {
        let with_bases = rules.stack.with_bases(shown);
        if with_bases == *shown {
            return Vec::new();
        }
        let mut broken = self.dependences(&rules.stack);
        broken.retain(|found| shown.contains(found.upper) && !shown.contains(found.lower));
        let errors = self.dependence_errors(broken, "which is left out", &with_bases, rules);
        let help = |upper: LayerId| {
            format!(
                "add `--without {}` to leave out that layer too, or bootstrap with all layers",
                rules.stack[upper].name
            )
        };
        errors
            .into_iter()
            .map(|(upper, error)| error.help(help(upper)))
            .collect()
    }
}

/// A dependence within one weave: the upper layer, the lower layer, and the line if there is one.
pub type Need = (LayerId, LayerId, Option<usize>);

/// Returns the dependences without which a patch cannot apply: on the layer that added the file, and on
/// the layer that added a line which the patch removes. A layer may be listed as depending on itself.
pub fn needs_of_writers(weave: &Weave) -> Vec<Need> {
    let mut needs = Vec::new();
    if let Some(creator) = weave.creator {
        needs.extend(
            weave
                .layers()
                .into_iter()
                .map(|layer| (layer, creator, None)),
        );
    }
    for (index, line) in weave
        .text()
        .into_iter()
        .flat_map(|text| &text.lines)
        .enumerate()
    {
        needs.extend(
            line.removed_by
                .iter()
                .filter_map(|&remover| Some((remover, line.added_by?, Some(index)))),
        );
    }
    needs
}

/// Returns [`needs_of_writers`], and a dependence for each run of [`enclosed`] lines.
fn needs(weave: &Weave, stack: &Stack) -> Vec<Need> {
    let mut needs = needs_of_writers(weave);
    if let Some(text) = weave.text() {
        needs.extend(enclosed(text, stack).into_iter().filter_map(
            |Enclosed { lines, between }| {
                Some((
                    text.lines[lines.start].added_by?,
                    text.lines[between[0]].added_by?,
                    Some(lines.start),
                ))
            },
        ));
    }
    needs
}

/// Finds the runs of added lines whose two neighbours, as seen in the base of the adding layer, were both
/// added by one other layer.
pub fn enclosed(text: &Lines, stack: &Stack) -> Vec<Enclosed> {
    let mut end = 0;
    let runs = text.lines.chunk_by(|a, b| a.added_by == b.added_by);
    let found = runs.filter_map(|run| {
        let lines = end..end + run.len();
        end = lines.end;
        let base = &stack[run[0].added_by?].base;
        let is_seen = |&index: &usize| text.lines[index].shows_in(base);
        let between = [
            (0..lines.start).rfind(is_seen)?,
            (lines.end..text.lines.len()).find(is_seen)?,
        ];
        let [above, below] = between.map(|index| text.lines[index].added_by);
        (above.is_some() && above == below).then_some(Enclosed { lines, between })
    });
    found.collect()
}
