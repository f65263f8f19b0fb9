//! Draws a conflict wherever a layer built on one that is being removed.
//!
//! The markers, and the removed layer's lines among them, become lines of the lowest layer that built on it.
//! So the patches above still apply, and a resolution is an ordinary edit that finds that layer.

use std::ops::Range;

use super::Family;
use super::explain::RESOLVE;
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

fn is_from_a_removal(marker: Marker) -> bool {
    match marker {
        Marker::Ours(label) => {
            label.starts_with(WITHOUT.as_bytes()) && label.ends_with(SIGNATURE.as_bytes())
        }
        Marker::Theirs(label) => label.starts_with(LAYER.as_bytes()),
        Marker::Base(_) | Marker::Divider => false,
    }
}

pub fn opens_conflict(line: &[u8]) -> bool {
    matches!(Marker::read(line), Some(marker @ Marker::Ours(_)) if is_from_a_removal(marker))
}

/// The lines of `view` that each such conflict spans, with the layer that holds it.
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

/// For a layer's file that still holds such a conflict.
pub fn unresolved_in(file: &str, line: usize) -> Diagnostic {
    REMOVAL_CONFLICT
        .error("this built on a layer that was removed, and the conflict is not resolved")
        .at(file, line)
        .help(RESOLVE)
}

struct Removal<'a> {
    removed: LayerId,
    stack: &'a Stack,
}

impl Family {
    /// Each such conflict, by its place in the tree.
    pub fn removal_conflicts(&self, shown: &LayerSet, rules: &Rules) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for (path, text) in self
            .weaves
            .iter()
            .filter_map(|weave| weave.path_in(shown).zip(weave.text()))
        {
            for (lines, layer) in conflicts_in(text, &text.view(shown)) {
                let error = REMOVAL_CONFLICT.error(format!(
                    "layer `{}` built on the removed layer here",
                    rules.stack[layer].name
                ));
                errors.push(
                    error
                        .at(rules.tree_file(path), lines.start + 1)
                        .help(RESOLVE),
                );
            }
        }
        errors
    }

    /// Afterwards, no layer of `shown` needs `removed`, unless it is for a file that is not text.
    pub fn draw_removal(&mut self, removed: LayerId, shown: &LayerSet, stack: &Stack) {
        let mut dependences = self.dependences(stack);
        dependences.retain(|found| found.lower == removed && shown.contains(found.upper));
        let removal = Removal { removed, stack };
        for (index, weave) in self.weaves.iter_mut().enumerate() {
            let here = dependences.iter().filter(|found| found.weave == index);
            if weave.creator == Some(removed) {
                here.map(|found| found.upper)
                    .min()
                    .into_iter()
                    .for_each(|heir| removal.whole(weave, heir, shown));
            } else if let Some(text) = weave.text_mut() {
                // From the bottom up, so that the indexes hold.
                for site in removal.sites(text).into_iter().rev() {
                    let within = here
                        .clone()
                        .filter(|found| found.line.is_some_and(|line| site.contains(&line)));
                    if let Some(heir) = within.map(|found| found.upper).min() {
                        removal.draw(text, site, heir, true);
                    }
                }
            }
        }
    }
}

impl Removal<'_> {
    /// For a file that the removed layer added. If it was deleted again, there is nothing to decide.
    fn whole(&self, weave: &mut Weave, heir: LayerId, shown: &LayerSet) {
        let is_deleted = weave.deleter(shown).is_some();
        if weave.text().is_none() && !is_deleted {
            return;
        }
        let through = self.stack.through(heir);
        (weave.path, weave.mode) = (weave.last_path(&through).clone(), weave.mode_in(&through));
        weave.creator = Some(heir);
        match weave.text_mut() {
            Some(text) if is_deleted => text
                .lines
                .iter_mut()
                .for_each(|line| self.bequeath(line, heir)),
            Some(text) => self.draw(text, 0..text.lines.len(), heir, false),
            None => {}
        }
    }

    /// Each change of the removed layer, with what others put into it or in its place.
    fn sites(&self, text: &Lines) -> Vec<Range<usize>> {
        let base = &self.stack[self.removed].base;
        let is_its_own = |line: &Line| {
            line.added_by == Some(self.removed) || line.removed_by.contains(&self.removed)
        };
        let is_ground = |line: &Line| line.shows_in(base) && !is_its_own(line);
        let is_swept_along = |line: &&Line| {
            if line.was_added_within(base) {
                !line.removed_by.is_empty()
            } else {
                line.replaces
            }
        };
        let (mut sites, mut at) = (Vec::<Range<usize>>::new(), 0);
        while let Some(start) = (at..text.lines.len()).find(|&index| is_its_own(&text.lines[index]))
        {
            let limit = (start..text.lines.len())
                .find(|&index| is_ground(&text.lines[index]))
                .unwrap_or(text.lines.len());
            at = 1
                + (start..limit)
                    .rfind(|&index| is_its_own(&text.lines[index]))
                    .unwrap_or(start);
            if !text.lines[at - 1]
                .removed_by
                .iter()
                .all(|&layer| layer == self.removed)
            {
                at += text.lines[at..].iter().take_while(is_swept_along).count();
            }
            sites.push(start..at);
        }
        sites
    }

    fn bequeath(&self, line: &mut Line, heir: LayerId) {
        line.added_by = line
            .added_by
            .map(|layer| if layer == self.removed { heir } else { layer });
    }

    fn draw(&self, text: &mut Lines, site: Range<usize>, heir: LayerId, shows_removed: bool) {
        let (base, name) = (
            &self.stack[self.removed].base,
            &self.stack[self.removed].name,
        );
        let crs = text.lines.get(site.start).map_or(0, |line| line.crs);
        let (below, mut above): (Vec<_>, Vec<_>) = text.lines[site.clone()]
            .iter()
            .cloned()
            .partition(|line| line.was_added_within(base));
        let its_own = above
            .iter()
            .filter(|line| shows_removed && line.added_by == Some(self.removed));
        let mut its_own: Vec<_> = its_own.cloned().collect();
        for line in &mut its_own {
            (line.added_by, line.removed_by) = (Some(heir), Vec::new());
        }
        above.iter_mut().for_each(|line| self.bequeath(line, heir));
        let labels = Labels {
            ours: &format!("{WITHOUT}{name}{SIGNATURE}"),
            base: &format!("with {name}"),
            theirs: &format!("{LAYER}{}", self.stack[heir].name),
        };
        let conflict = Conflict {
            ours: below,
            base: its_own,
            theirs: above,
        };
        let lines = conflict.with_markers(&labels, |marker| text.new_line(&marker, heir, crs));
        text.lines.splice(site, lines);
    }
}
