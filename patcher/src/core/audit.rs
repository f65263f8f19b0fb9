//! The checks of one family that `verify` makes without a build. A command makes them too, before it writes.

use super::diagnostic::{Code, Diagnostic, list_some};
use super::excuses::{Tally, TrailingSpace, Version};
use super::family::{Family, Sources, changed_entries};
use super::file::Mode;
use super::path::TreePath;
use super::rules::Rules;
use super::stack::{LayerId, LayerSet};
use super::text::TextRule;
use super::weave::Weave;

pub const OUT_OF_DATE: Code = Code::problem("patches-out-of-date");
pub const WHITESPACE: Code = Code::problem("trailing-whitespace");
pub const LEAK: Code = Code::problem("vanilla-leak");

/// The entries that an extract would write anew, besides those that have a diagnostic of their own.
pub fn rewrites(
    sources: &Sources,
    family: &Family,
    rules: &Rules,
) -> Vec<(Option<LayerId>, Diagnostic)> {
    if family
        .problems
        .iter()
        .any(|problem| problem.diagnostic.is_error())
    {
        return Vec::new();
    }
    let stored = match family.store(sources, &rules.stack.all(), rules) {
        Ok(stored) => stored,
        Err(failure) => return failure.0.into_iter().map(|error| (None, error)).collect(),
    };
    changed_entries(&sources.entries, &stored)
        .into_iter()
        .map(|(layer, name)| (*layer, rules.layer_file(*layer, name)))
        .filter(|(_, file)| {
            !family
                .problems
                .iter()
                .any(|problem| problem.diagnostic.file.as_ref() == Some(file))
        })
        .map(|(layer, file)| {
            let error = OUT_OF_DATE
                .error(
                    "this file is not what `patcher extract-patches` would write, so \
                     extracting would change it",
                )
                .in_file(file);
            (
                Some(layer),
                error.help(
                    "remove this file from its layer, make its change in the tree, and run \
                     `patcher extract-patches`",
                ),
            )
        })
        .collect()
}

/// Whether it is text of the baseline that may not be published.
pub fn is_vanilla(weave: &Weave, rules: &Rules) -> bool {
    weave.creator.is_none() && weave.text().is_some() && !rules.is_public(&weave.path)
}

/// The vanilla file in whose place a layer puts `weave` whole.
pub fn shadowed_by<'f>(weave: &Weave, family: &'f Family, rules: &Rules) -> Option<&'f Weave> {
    let layer = weave
        .creator
        .filter(|_| weave.text().is_some() && weave.copied_from.is_none())?;
    let below = &family.weaves[family.find(&weave.path, &rules.stack[layer].base)?];
    (is_vanilla(below, rules) && below.path_in(&rules.stack.through(layer)).is_none())
        .then_some(below)
}

/// An error for each whole file that stands in the place of a vanilla one.
pub fn shadows(
    sources: &Sources,
    family: &Family,
    rules: &Rules,
) -> Vec<(Option<LayerId>, Diagnostic)> {
    let leaks = family.weaves.iter().filter_map(|weave| {
        let (old, layer) = shadowed_by(weave, family, rules).zip(weave.creator)?;
        let is_whole = sources.entries.contains_key(&(layer, weave.path.clone()));
        let message = format!(
            "the layer replaces the baseline's `{}` with a whole new file, instead of patching it",
            old.path
        );
        Some((
            Some(layer),
            leak(is_whole, layer, &weave.path, message, rules),
        ))
    });
    leaks.collect()
}

/// The files that layers add without any vanilla file to store them against, each with its layer.
pub fn whole_files<'f>(
    family: &'f Family,
    rules: &'f Rules,
) -> impl Iterator<Item = (LayerId, &'f Weave)> {
    let files = family
        .weaves
        .iter()
        .filter(|weave| weave.mode != Mode::Link && weave.copied_from.is_none());
    files
        .filter(move |weave| shadowed_by(weave, family, rules).is_none())
        .filter_map(|weave| Some((weave.creator?, weave)))
}

/// The hunks that fail and the changes without a marker, in the layers and mods outside `shown`.
pub fn hidden_faults(
    family: &Family,
    shown: &LayerSet,
    rules: &Rules,
) -> Vec<(Option<LayerId>, Diagnostic)> {
    let failed = family
        .errors()
        .filter(|problem| !shown.contains(problem.layer));
    let mut faults: Vec<_> = failed
        .map(|problem| (Some(problem.layer), problem.diagnostic.clone()))
        .collect();
    for layer in family
        .layers()
        .into_iter()
        .filter(|&layer| !shown.contains(layer))
    {
        let own = family
            .violations(&rules.stack.through(layer), rules)
            .into_iter()
            .filter(|found| found.layer == layer);
        faults.extend(
            own.map(|found| (Some(layer), found.diagnostic))
                .filter(|(_, found)| found.is_error()),
        );
    }
    faults
}

/// The warning for a file that was to be stored whole.
pub fn concealed(path: &TreePath, source: &TreePath) -> Diagnostic {
    LEAK.warning(format!(
        "half or more of `{path}` comes from the baseline's `{source}`, so it is stored as a \
         patch against that file"
    ))
    .help("commit this patch instead of the whole file")
}

/// The error for a file that `layer` holds whole, although half of it is the game's `source`.
/// With `is_removed`, the baseline's rules take that out, so nothing can be stored against it.
pub fn resemblance(
    is_whole: bool,
    layer: LayerId,
    [path, source]: [&TreePath; 2],
    is_removed: bool,
    rules: &Rules,
) -> Diagnostic {
    let message = format!(
        "the layer adds this as a new file, but half or more of it comes from the \
         baseline's `{source}`"
    );
    let error = leak(is_whole, layer, path, message, rules);
    if is_removed {
        error.help(
            "take the baseline's file off `remove` or `remove_list` in `patcher.toml`, so \
             that a patch can refer to it. Then run `patcher rebase`",
        )
    } else {
        error
    }
}

/// Unless `is_whole`, a patch adds the file.
pub fn leak(
    is_whole: bool,
    layer: LayerId,
    path: &TreePath,
    message: String,
    rules: &Rules,
) -> Diagnostic {
    LEAK.error(message)
        .in_file(rules.layer_file(
            layer,
            &if is_whole {
                path.clone()
            } else {
                path.patch_name()
            },
        ))
        .help(
            "move the file out of the layer and run `patcher bootstrap`. Then put the file in \
             the tree and run `patcher extract-patches`, which stores it as a patch",
        )
}

/// One warning for each entry that adds lines with a space or tab at their end, unless the lock excuses them.
pub fn whitespace(sources: &Sources, family: &Family, rules: &Rules) -> Vec<Diagnostic> {
    let all = rules.stack.all();
    let mut faulty = Version {
        family,
        sources,
        layers: &all,
        rules,
    }
    .trailing_spaces();
    let mut tally = Tally::new(&rules.excuses.whitespace);
    faulty.retain(|space| !tally.take(&space.finding));
    let warnings = faulty
        .chunk_by(|a, b| (a.layer, a.name) == (b.layer, b.name))
        .map(|of_entry| {
            let TrailingSpace {
                layer,
                name,
                line: first,
                ..
            } = of_entry[0];
            let rule = if name.patch_target().is_some() {
                TextRule::Auto
            } else {
                rules.text.rule(name)
            };
            let text = sources.entries[&(layer, name.clone())]
                .text(rule)
                .unwrap_or_default();
            let warning = WHITESPACE
                .warning(format!(
                    "layer `{}` adds trailing whitespace",
                    rules.stack[layer].name
                ))
                .quoting(
                    &rules.layer_file(layer, name),
                    &text.lines(),
                    first,
                    "at the end of this line",
                )
                .help(
                    "remove the whitespace from the file in the tree, then run \
                     `patcher extract-patches`",
                );
            let also = list_some(of_entry[1..].iter().map(|space| space.line + 1));
            if also.is_empty() {
                warning
            } else {
                warning.note(format!(
                    "there is more trailing whitespace on {} {also}",
                    if of_entry.len() == 2 { "line" } else { "lines" }
                ))
            }
        });
    warnings.collect()
}
