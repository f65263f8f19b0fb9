//! Writes a conflict wherever a layer builds on a layer that is being removed.
//!
//! If `wind` changed `speed = 1;` to `speed = 2;`, and `storms` changed that to `speed = 3;`, then
//! removing `wind` gives:
//!
//! ```text
//! <<<<<<< without wind (patcher layer remove)
//! speed = 1;
//! ||||||| with wind
//! speed = 2;
//! =======
//! speed = 3;
//! >>>>>>> layer storms
//! ```
//!
//! The conflict markers and the removed layer's lines become lines of the *dependant*, the lowest
//! layer that built on the removed one there. So all higher patches still apply, and the user's
//! resolution is an ordinary edit that is routed to the dependant.

use std::ops::Range;

use super::Family;
use super::explain::RESOLVE_HELP;
use crate::core::conflict::{self, Conflict, Labels, Marker};
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet, Stack};
use crate::core::weave::{Line, Lines, Weave};

pub const REMOVAL_CONFLICT: Code = Code::problem("removal-conflict");

/// The first marker is labelled `without NAME (patcher layer remove)`, and the last `layer NAME`.
const WITHOUT: &str = "without ";
const SIGNATURE: &str = " (patcher layer remove)";
const LAYER: &str = "layer ";

/// Whether `marker` is the first or last marker of a conflict that this module wrote.
fn is_from_a_removal(marker: Marker) -> bool {
    match marker {
        Marker::Ours(label) => {
            label.starts_with(WITHOUT.as_bytes()) && label.ends_with(SIGNATURE.as_bytes())
        }
        Marker::Theirs(label) => label.starts_with(LAYER.as_bytes()),
        Marker::Base(_) | Marker::Divider => false,
    }
}

/// Whether `line` is the first marker of a conflict that this module wrote.
pub fn opens_conflict(line: &[u8]) -> bool {
    matches!(Marker::read(line), Some(marker @ Marker::Ours(_)) if is_from_a_removal(marker))
}

/// Finds the conflicts that this module wrote. Returns the positions in `view` that each spans,
/// with its dependant.
pub fn conflicts_in(text: &Lines, view: &[usize]) -> Vec<(Range<usize>, LayerId)> {
    let lines = view.iter().map(|&index| text.get(index));
    let found = conflict::find(lines, is_from_a_removal).into_iter();
    found
        .filter_map(|found| {
            let layer = text.lines[view[found.lines.start]].added_by?;
            Some((found.lines, layer))
        })
        .collect()
}

/// The error for a layer's `file` that still holds such a conflict at `line`.
pub fn unresolved_in(file: &str, line: usize) -> Diagnostic {
    REMOVAL_CONFLICT
        .error(
            "this change depended on a layer that was removed, and the resulting conflict is \
             not resolved yet",
        )
        .at(file, line)
        .help(RESOLVE_HELP)
}

struct Removal<'a> {
    removed: LayerId,
    stack: &'a Stack,
}

impl Family {
    /// Returns an error for each conflict from a removal that the files have once the layers
    /// `shown` are applied.
    pub fn removal_conflicts(&self, shown: &LayerSet, rules: &Rules) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for (path, text) in self
            .weaves
            .iter()
            .filter_map(|weave| weave.path_in(shown).zip(weave.text()))
        {
            for (lines, layer) in conflicts_in(text, &text.view(shown)) {
                let error = REMOVAL_CONFLICT.error(format!(
                    "layer `{}` has a conflict here, because its change depended on the removed \
                     layer",
                    rules.stack[layer].name
                ));
                errors.push(
                    error
                        .at(rules.tree_file(path), lines.start + 1)
                        .help(RESOLVE_HELP),
                );
            }
        }
        errors
    }

    /// Writes a conflict at each place where a layer builds on `removed`. Only the layers `shown`,
    /// which the tree is generated with, count.
    ///
    /// Afterwards none of them needs `removed` any more, except for a binary file or link that
    /// `removed` adds.
    pub fn draw_removal(&mut self, removed: LayerId, shown: &LayerSet, stack: &Stack) {
        let mut dependences = self.dependences(stack);
        dependences.retain(|found| found.lower == removed && shown.contains(found.upper));
        let removal = Removal { removed, stack };
        for (index, weave) in self.weaves.iter_mut().enumerate() {
            let here = dependences.iter().filter(|found| found.weave == index);
            if weave.creator == Some(removed) {
                if let Some(dependant) = here.map(|found| found.upper).min() {
                    removal.transfer_file(weave, dependant, shown);
                }
            } else if let Some(text) = weave.text_mut() {
                // From the bottom up, so that a conflict does not move the ranges that are still to
                // come.
                for range in removal.changed_ranges(text).into_iter().rev() {
                    let within = here
                        .clone()
                        .filter(|found| found.line.is_some_and(|line| range.contains(&line)));
                    if let Some(dependant) = within.map(|found| found.upper).min() {
                        let base_side = removal.copy_own_lines(text, &range, dependant);
                        removal.write_conflict(text, range, base_side, dependant);
                    }
                }
            }
        }
    }
}

impl Removal<'_> {
    /// Makes `dependant` the creator of a file that the removed layer added, and the whole text one
    /// conflict.
    ///
    /// There is no conflict if a shown layer deletes the file again, since nothing is left to
    /// decide. Any other file that is not text cannot hold a conflict, and is left alone.
    fn transfer_file(&self, weave: &mut Weave, dependant: LayerId, shown: &LayerSet) {
        let is_deleted = weave.deleter(shown).is_some();
        if weave.text().is_none() && !is_deleted {
            return;
        }
        let through = self.stack.through(dependant);
        weave.path = weave.last_path(&through).clone();
        weave.mode = weave.mode_in(&through);
        weave.creator = Some(dependant);
        match weave.text_mut() {
            Some(text) if is_deleted => self.transfer_lines(&mut text.lines, dependant),
            Some(text) => self.write_conflict(text, 0..text.lines.len(), Vec::new(), dependant),
            None => {}
        }
    }

    /// Returns the range of the weave that each change of the removed layer spans.
    ///
    /// A range runs from the first to the last line that the layer added or removed, with no line
    /// between them that it left unchanged. Lines that higher layers inserted there are part of it.
    /// If another layer removed the last line, the range goes on to the end of that layer's change:
    ///
    /// ```text
    /// speed = 1;    removed by `wind`                       the range for `wind` starts here
    /// speed = 2;    added by `wind`, removed by `storms`
    /// rain = 0;     removed by `storms`
    /// storm();      added by `storms` in place of the two   and ends here
    /// draw();
    /// ```
    fn changed_ranges(&self, text: &Lines) -> Vec<Range<usize>> {
        let (lines, base) = (&text.lines, &self.stack[self.removed].base);
        let is_changed = |line: &Line| {
            line.added_by == Some(self.removed) || line.removed_by.contains(&self.removed)
        };
        let is_left_unchanged = |line: &Line| line.shows_in(base) && !is_changed(line);
        let is_part_of_a_replacement = |line: &&Line| {
            if line.was_added_within(base) {
                !line.removed_by.is_empty()
            } else {
                line.is_replacement
            }
        };
        let mut ranges = Vec::new();
        let mut end = 0;
        while let Some(start) = (end..lines.len()).find(|&index| is_changed(&lines[index])) {
            let limit = (start..lines.len())
                .find(|&index| is_left_unchanged(&lines[index]))
                .unwrap_or(lines.len());
            let last = (start..limit)
                .rfind(|&index| is_changed(&lines[index]))
                .unwrap_or(start);
            end = last + 1;
            if lines[last].removed_by.iter().any(|&by| by != self.removed) {
                end += lines[end..]
                    .iter()
                    .take_while(is_part_of_a_replacement)
                    .count();
            }
            ranges.push(start..end);
        }
        ranges
    }

    /// Makes `dependant` the writer of those `lines` that the removed layer added.
    fn transfer_lines(&self, lines: &mut [Line], dependant: LayerId) {
        for line in lines {
            if line.added_by == Some(self.removed) {
                line.added_by = Some(dependant);
            }
        }
    }

    /// Returns copies of the lines that the removed layer added in `range`, as visible lines of
    /// `dependant`.
    fn copy_own_lines(&self, text: &Lines, range: &Range<usize>, dependant: LayerId) -> Vec<Line> {
        let mut copies = text.lines[range.clone()].to_vec();
        copies.retain(|line| line.added_by == Some(self.removed));
        for line in &mut copies {
            line.added_by = Some(dependant);
            line.removed_by.clear();
        }
        copies
    }

    /// Replaces `range` of the weave with a conflict that `dependant` holds.
    ///
    /// Its first side has the lines from below the removed layer, its middle is `base_side`, and
    /// its last side has the lines of the removed layer and those above.
    fn write_conflict(
        &self,
        text: &mut Lines,
        range: Range<usize>,
        base_side: Vec<Line>,
        dependant: LayerId,
    ) {
        let removed = &self.stack[self.removed];
        let crs = text.lines.get(range.start).map_or(0, |line| line.crs);
        let (below, mut above): (Vec<_>, Vec<_>) = text.lines[range.clone()]
            .iter()
            .cloned()
            .partition(|line| line.was_added_within(&removed.base));
        self.transfer_lines(&mut above, dependant);
        let labels = Labels {
            ours: &format!("{WITHOUT}{}{SIGNATURE}", removed.name),
            base: &format!("with {}", removed.name),
            theirs: &format!("{LAYER}{}", self.stack[dependant].name),
        };
        let conflict = Conflict {
            ours: below,
            base: base_side,
            theirs: above,
        };
        let lines = conflict.with_markers(&labels, |marker| text.new_line(&marker, dependant, crs));
        text.lines.splice(range, lines);
    }
}
