//! Which layers build on which, and where.

use std::ops::Range;

use super::{Family, OnMiss, Sources};
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, list_some};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet, Stack};
use crate::core::weave::{Lines, Weave};

pub const DEPENDS: Code = Code::problem("layer-depends");

/// A place at which `upper` needs the work of `lower`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependence {
    pub upper: LayerId,
    pub lower: LayerId,
    /// An index into the family.
    pub weave: usize,
    /// An index into the weave; `None` where it is about the whole file.
    pub line: Option<usize>,
}

/// Lines of one layer that stand between two lines of another.
pub struct Enclosed {
    pub lines: Range<usize>,
    pub between: [usize; 2],
}

/// A family with all the layers and mods that a change to its stack can carry along.
pub struct Fitting<T> {
    pub family: Family,
    pub layers: LayerSet,
    /// The mods outside the tree that it cannot. They are left as they are.
    pub unfit: Vec<LayerId>,
    pub outcome: T,
}

impl Family {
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

    /// A file can be deleted whatever became of the layers that changed it, but not before they do.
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

    /// One error for each two layers and file, with the upper one. `shown` counts the lines, and `trouble` completes
    /// "`upper` builds on what `lower` does to this file, ".
    pub fn dependence_errors(
        &self,
        mut broken: Vec<Dependence>,
        trouble: &str,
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
                "`{}` builds on what `{}` does to `{path}`, {trouble}",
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
                    "also on lines {}",
                    list_some(places[1..].iter().map(|place| place + 1))
                ));
            }
            (upper, error)
        });
        errors.collect()
    }

    /// An error for each layer of `shown` that builds on one of the fork's own that is left out.
    pub fn without_ground(&self, shown: &LayerSet, rules: &Rules) -> Vec<Diagnostic> {
        let with_bases = rules.stack.with_bases(shown);
        if with_bases == *shown {
            return Vec::new();
        }
        let mut broken = self.dependences(&rules.stack);
        broken.retain(|found| shown.contains(found.upper) && !shown.contains(found.lower));
        let errors = self.dependence_errors(broken, "which is left out", &with_bases, rules);
        let help = |upper: LayerId| {
            format!(
                "add `--without {}`, or bootstrap with all layers",
                rules.stack[upper].name
            )
        };
        errors
            .into_iter()
            .map(|(upper, error)| error.help(help(upper)))
            .collect()
    }

    /// Weaves all layers and gives the family to `attempt`, which says which layers object, and why.
    /// A mod outside `shown` that objects or does not apply is left out of the next try.
    pub fn fitting<T>(
        sources: &Sources,
        shown: &LayerSet,
        rules: &Rules,
        attempt: impl Fn(&Self) -> (T, Vec<(LayerId, Diagnostic)>),
    ) -> Result<Fitting<T>> {
        let (stack, mut layers, mut unfit) = (&rules.stack, rules.stack.all(), Vec::new());
        loop {
            let family = Self::weave(sources, &layers, rules, OnMiss::Skip);
            let mut objections: Vec<_> = family
                .errors()
                .map(|problem| (problem.layer, problem.diagnostic.clone()))
                .collect();
            if objections.is_empty() {
                let outcome;
                (outcome, objections) = attempt(&family);
                if objections.is_empty() {
                    return Ok(Fitting {
                        family,
                        layers,
                        unfit,
                        outcome,
                    });
                }
            }
            let (spare, errors): (Vec<_>, Vec<_>) = objections
                .into_iter()
                .partition(|(layer, _)| stack[*layer].is_mod && !shown.contains(*layer));
            Failure::unless_empty(errors.into_iter().map(|(_, error)| error).collect())?;
            unfit.push(spare[0].0);
            layers = stack.without(&layers, spare[0].0);
        }
    }
}

/// A layer, one whose work on a file it needs, and the line.
pub type Need = (LayerId, LayerId, Option<usize>);

/// Each layer needs the one that added the file, and the one that wrote a line which it removes.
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

pub fn enclosed(text: &Lines, stack: &Stack) -> Vec<Enclosed> {
    let mut end = 0;
    let stretches = text.lines.chunk_by(|a, b| a.added_by == b.added_by);
    let found = stretches.filter_map(|stretch| {
        let lines = end..end + stretch.len();
        end = lines.end;
        let base = &stack[stretch[0].added_by?].base;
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
