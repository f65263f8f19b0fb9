//! Warns where a layer that conflicted keeps its old lines, because a higher layer replaces them.
//!
//! The user resolves a conflict in the tree, which shows only the higher layer's lines. So the
//! higher layer gets the resolution, and the lower one still has our side of the conflict:
//!
//! ```text
//!            before the rebase       after it
//! baseline   Old                     New
//! `wind`     Old.Copy()              Old.Copy()           undoes upstream's change
//! `storms`   Old.Copy().Add(1)       New.Copy().Add(1)
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::conflict::{ConflictedFile, Span};
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::family::{Family, OnMiss, Sources};
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::is_significant;
use crate::core::weave::Lines;

const OLD_TEXT: Code = Code::problem("rebase-old-text");

/// Returns the warnings for `conflict`. `merged` has the layers before its resolution, and
/// `resolved` after it.
pub fn warnings(
    conflict: &ConflictedFile,
    [merged, resolved]: [&Sources; 2],
    shown: &LayerSet,
    rules: &Rules,
) -> Vec<Diagnostic> {
    let woven = |sources: &Sources| {
        let family = Family::weave(sources, shown, rules, OnMiss::Skip);
        family.weaves[family.find(&conflict.path, shown)?]
            .text()
            .cloned()
    };
    let Some(spans) = &conflict.spans else {
        return Vec::new();
    };
    let Some((before, after)) = woven(merged).zip(woven(resolved)) else {
        return Vec::new();
    };
    let (file, view) = (rules.tree_file(&conflict.path), after.view(shown));
    let mut warnings = Vec::new();
    for (layer, old_lines) in replaced_lines(&before, spans, shown, rules) {
        let own_view = after.view(&rules.stack.through(layer));
        for run in Lines::changes(&own_view, &view) {
            let is_old = |&&index: &&usize| {
                after.lines[index].added_by == Some(layer) && old_lines.contains(after.get(index))
            };
            let Some(&old) = own_view[run.old].iter().find(is_old) else {
                continue;
            };
            let writers = view[run.new.clone()]
                .iter()
                .filter_map(|&index| after.lines[index].added_by);
            let removers = after.lines[old].removed_by.iter().copied();
            let Some(higher) = writers.chain(removers).max() else {
                continue;
            };
            let start = run.new.start.min(view.len().saturating_sub(1));
            let names = [layer, higher].map(|layer| rules.stack[layer].name.as_str());
            let warning = warning(names, &file, start..run.new.end);
            warnings.push(warning.quoting(&file, &after.read(&view), start, "the resolved lines"));
        }
    }
    warnings
}

/// Returns the lines that each layer has in its conflicts, but that a higher layer removes.
fn replaced_lines<'t>(
    text: &'t Lines,
    spans: &[Span],
    shown: &LayerSet,
    rules: &Rules,
) -> BTreeMap<LayerId, BTreeSet<&'t [u8]>> {
    let view = text.view(shown);
    let mut replaced = BTreeMap::<_, BTreeSet<_>>::new();
    for span in spans {
        let above = span.lines.start.checked_sub(1).and_then(|at| view.get(at));
        let end = view.get(span.lines.end).copied();
        for index in above.map_or(0, |above| above + 1)..end.unwrap_or(text.lines.len()) {
            let line = &text.lines[index];
            if let Some(layer) = line.added_by
                && span.layers.contains(&rules.stack[layer].name)
                && !line.shows_in(shown)
                && is_significant(text.get(index))
            {
                replaced.entry(layer).or_default().insert(text.get(index));
            }
        }
    }
    replaced
}

fn warning([lower, higher]: [&str; 2], file: &str, lines: Range<usize>) -> Diagnostic {
    let place = match lines.len() {
        0 | 1 => format!("{file}:{}", lines.start + 1),
        _ => format!("{file}:{}-{}", lines.start + 1, lines.end),
    };
    OLD_TEXT
        .warning(format!(
            "layer `{lower}` still has its text from before the update here, which may undo \
             upstream's change"
        ))
        .note(format!(
            "layer `{higher}` replaces that text, so any edit that you made to these lines went to \
             `{higher}`. The old text only appears in a tree without `{higher}`"
        ))
        .help(format!(
            "run `patcher layer take {place} --into {lower}` to put the whole change in \
             `{lower}`. To split it again, edit the lines to what `{lower}` should have and \
             extract, then edit them back and extract with `--layer {higher}`"
        ))
}
