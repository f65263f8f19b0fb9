//! Merges a branch from before an update of the baseline with the updated fork, as code.
//!
//! Git merges each patch by itself, and keeps a patch that only one side changed as it is. So after such a
//! merge, the branch's hunks are still those for the old baseline. Here each layer's files are merged
//! instead, and the patches are written from the results:
//!
//! ```text
//! merge base    the old baseline, with the layers as they were when the branch began
//! one side      the old baseline, with the branch's layers
//! the other     the new baseline, with the updated layers
//! ```

use std::collections::{BTreeSet, HashSet};

use super::combine::THIS_SIDE;
use super::known_text::KnownText;
use super::{makes_text_unreliable, text_below};
use crate::core::code::Syntax;
use crate::core::family::{Entries, Family, OnMiss, Sources, target_of};
use crate::core::file::File;
use crate::core::merge::{Merge, UNMERGED, pick};
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::rebase::moves::Moves;
use crate::core::rules::Rules;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::TextRule;
use crate::core::{conflict, text};

/// One family at both ends of a branch, on the old baseline.
pub struct OldBranch<'a> {
    pub start: Sources,
    pub tip: Sources,
    /// Where upstream has moved the old baseline's files since.
    pub moves: &'a Moves,
    /// Whether the branch is "ours" in git's merge, for the labels of a conflict.
    pub is_ours: bool,
}

/// The family in one of the three versions.
struct Side<'a> {
    family: Family,
    /// By the names that they have after upstream's moves.
    entries: Entries,
    moves: &'a Moves,
}

impl<'a> Side<'a> {
    fn new(sources: &Sources, moves: &'a Moves, rules: &Rules) -> Option<Self> {
        let entries = sources.entries.iter().map(|((layer, name), file)| {
            let moved = name
                .patch_target()
                .and_then(|target| Some(moves.get(&target)?.patch_name()));
            ((*layer, moved.unwrap_or(name.clone())), file.clone())
        });
        Some(Self {
            family: weave_if_sound(sources, rules)?,
            entries: entries.collect(),
            moves,
        })
    }

    /// Returns the text that `layers` leave at the first of `paths` that exists.
    fn text(&self, paths: &[&TreePath], layers: &LayerSet) -> Option<Vec<u8>> {
        paths.iter().find_map(|&path| {
            let old = self
                .moves
                .iter()
                .find(|(_, to)| *to == path)
                .map_or(path, |(from, _)| from);
            self.family.weaves[self.family.find(old, layers)?].body_in(layers)
        })
    }

    /// Returns `Err` for an entry that is no patch of an existing text, such as a whole file or a deletion.
    fn patch(
        &self,
        key: &(LayerId, TreePath),
        rule: TextRule,
    ) -> std::result::Result<Option<Patch>, ()> {
        let Some(file) = self.entries.get(key) else {
            return Ok(None);
        };
        let bytes = file
            .content
            .bytes()
            .filter(|_| key.1.patch_target().is_some())
            .ok_or(())?;
        let mut patch = Patch::parse("", bytes, rule).map_err(drop)?;
        match &mut patch.operation {
            Operation::Create | Operation::Delete => return Err(()),
            _ if patch.delta.is_some() => return Err(()),
            Operation::Rename(source) | Operation::Copy(source) => {
                *source = self.moves.get(source).unwrap_or(source).clone();
            }
            Operation::Modify => {}
        }
        Ok(Some(Patch {
            saved: Some(file.content.clone()),
            ..patch
        }))
    }
}

/// Returns the family if all its patches apply. They may hold conflict markers.
fn weave_if_sound(sources: &Sources, rules: &Rules) -> Option<Family> {
    let family = Family::weave(sources, &rules.stack.all(), rules, OnMiss::Skip);
    let is_sound = !family
        .problems
        .iter()
        .any(|problem| makes_text_unreliable(&problem.diagnostic));
    is_sound.then_some(family)
}

/// Returns the entries of `updated` with the work of `branch`, or `None` if markers in a text cannot show
/// how the two conflict. `from_git` is what git made of the merge, which stands where both sides changed
/// an entry that is no patch of a text.
pub fn merge_branch(
    updated: &Sources,
    branch: &OldBranch,
    from_git: &Entries,
    rules: &Rules,
) -> Option<Entries> {
    let unmoved = Moves::new();
    let sides = [
        Side::new(&branch.start, branch.moves, rules)?,
        Side::new(&branch.tip, branch.moves, rules)?,
        Side::new(updated, &unmoved, rules)?,
    ];
    let keys: BTreeSet<_> = sides.iter().flat_map(|side| side.entries.keys()).collect();

    let mut merged = Sources {
        baseline: updated.baseline.clone(),
        entries: Entries::new(),
    };
    for &key @ (layer, name) in &keys {
        let target = target_of(name);
        let rule = rules.text.rule(&target);
        let entry = match sides.each_ref().map(|side| side.patch(key, rule)) {
            [Ok(start), Ok(tip), Ok(new)] => {
                let patches = [start.as_ref(), tip.as_ref(), new.as_ref()];
                let mut patch = merge_headers(patches)?;
                let paths = Vec::from_iter([&target].into_iter().chain(patch.operation.source()));
                let top = keys.iter().rfind(|(upper, other)| {
                    other == name && (upper == layer || !rules.stack[*upper].is_mod)
                });
                let views = [*layer, top?.0].map(|layer| rules.stack.through(layer));
                let text = merge_texts(&sides, &paths, &views, branch.is_ours)?;

                let family = weave_if_sound(&merged, rules)?;
                let below = text_below(&family, &merged, rules, *layer, &target, &patch.operation)?;
                let models = Vec::from_iter(new.iter().chain(&tip));
                patch.hunks = KnownText::whole(&below).hunks(
                    &[text],
                    &models,
                    rules.diff,
                    Syntax::or_plain(&target),
                );
                let does_nothing = patch.hunks.is_empty()
                    && patch.operation == Operation::Modify
                    && patch.new_mode.is_none();
                (!does_nothing).then(|| {
                    File::regular(patch.write_over(
                        new.as_ref(),
                        &Vec::from_iter(&tip),
                        &target,
                        rule,
                        rules.diff,
                    ))
                })
            }
            _ => {
                let [start, tip, new] = sides.each_ref().map(|side| side.entries.get(key));
                // A deletion names its file, and so cannot follow it.
                if start != tip && tip.is_some() && !branch.tip.entries.contains_key(key) {
                    return None;
                }
                pick(start, tip, new).unwrap_or(from_git.get(key)).cloned()
            }
        };
        merged
            .entries
            .extend(entry.map(|entry| (key.clone(), entry)));
    }
    weave_if_sound(&merged, rules).map(|_| merged.entries)
}

/// Merges all of three versions of a patch but their hunks.
fn merge_headers(versions: [Option<&Patch>; 3]) -> Option<Patch> {
    let nothing = Patch::default();
    let [start, tip, new] = versions.map(|patch| patch.unwrap_or(&nothing));
    Some(Patch {
        description: pick(&start.description, &tip.description, &new.description)?.clone(),
        operation: pick(&start.operation, &tip.operation, &new.operation)?.clone(),
        old_mode: new.old_mode.or(tip.old_mode),
        new_mode: pick(start.new_mode, tip.new_mode, new.new_mode)?,
        ..Patch::default()
    })
}

/// Merges a file as the first of `views` leaves it. The second is that of the top layer which changes it.
///
/// A conflict that is gone at the top is only about which layer holds some lines, as when the branch edited
/// lines that the update moved up to another layer. There the updated side counts, and the edit follows its lines.
fn merge_texts(
    sides: &[Side; 3],
    paths: &[&TreePath],
    views: &[LayerSet; 2],
    is_branch_ours: bool,
) -> Option<Vec<u8>> {
    let [here, at_top] = views
        .each_ref()
        .map(|view| sides.each_ref().map(|side| side.text(paths, view)));
    let [Some(start), Some(tip), Some(new)] = &here else {
        let [start, tip, new] = here;
        return pick(start, tip, new)?;
    };
    let syntax = Syntax::or_plain(paths[0]);
    let merge = Merge::new([start, tip, new], syntax);
    let is_clean_at_top = || matches!(&at_top, [Some(start), Some(tip), Some(new)] if Merge::new([start, tip, new], syntax).is_clean());
    if merge.is_clean() || is_clean_at_top() {
        return Some(merge.or_theirs());
    }
    let swapped = Some(Merge::new([start, new, tip], syntax))
        .filter(|swapped| !is_branch_ours && !swapped.is_clean());
    Some(swapped.unwrap_or(merge).draw(&UNMERGED))
}

/// Whether `from_git` is what a merge of `branches` into `updated` left, and nobody has edited it since, so
/// that `merged` may replace it.
///
/// An entry that only one side changed must be that side's. Of the others, git's result is not known exactly.
/// They must change no line that the merge's inputs do not have, which would be lost. And they must still have each
/// line that a branch brought into `merged`, or else someone has taken that out on purpose.
pub fn is_unedited(
    from_git: &Entries,
    updated: &Entries,
    branches: &[OldBranch],
    merged: &Entries,
) -> bool {
    let is_as_git_left_it = |key: &(LayerId, TreePath)| {
        let expected = branches
            .iter()
            .try_fold(updated.get(key), |so_far, branch| {
                let start = branch.start.entries.get(key);
                // Git may take a new patch for a renamed one, and merge the other side's changes into it.
                let may_be_renamed = start.is_none() && key.1.patch_target().is_some();
                pick(start, branch.tip.entries.get(key), so_far).filter(|_| !may_be_renamed)
            });
        expected.is_none_or(|expected| is_same_content(expected, from_git.get(key)))
    };
    if !from_git.keys().chain(merged.keys()).all(is_as_git_left_it) {
        return false;
    }

    let of_branches = branches
        .iter()
        .flat_map(|branch| [&branch.start.entries, &branch.tip.entries]);
    let known: HashSet<_> = of_branches
        .chain([updated, merged])
        .flat_map(hunk_lines)
        .map(|(_, line)| line)
        .collect();
    let present: HashSet<_> = hunk_lines(from_git).collect();
    let has_own_change = present.iter().any(|(sign, line)| {
        *sign != b' ' && !known.contains(line) && !line.starts_with(THIS_SIDE.as_bytes())
    });

    let kept: HashSet<_> = hunk_lines(merged)
        .filter(|(sign, _)| *sign != b' ')
        .collect();
    let lacks_a_change = branches.iter().any(|branch| {
        let before: HashSet<_> = hunk_lines(&branch.start.entries).collect();
        let mut brought = hunk_lines(&branch.tip.entries)
            .filter(|line| kept.contains(line) && !before.contains(line));
        brought.any(|(_, line)| b"+- ".iter().all(|&sign| !present.contains(&(sign, line))))
    });
    // Such a conflict of the merge driver quotes only some of one side's lines.
    let is_unmerged = present
        .iter()
        .any(|(_, line)| line.starts_with(THIS_SIDE.as_bytes()));
    !has_own_change && (is_unmerged || !lacks_a_change)
}

/// Modes are left out, since not every file system has them.
pub fn is_same_content(one: Option<&File>, other: Option<&File>) -> bool {
    let [one, other] = [one, other].map(|file| Some(file?.content.digest()));
    one == other
}

/// Returns the sign and the text of the lines of all hunks, except for blank lines, lone brackets and conflict
/// markers. The patches need not parse, as git may have left its own conflict markers in them.
fn hunk_lines(entries: &Entries) -> impl Iterator<Item = (u8, &[u8])> {
    let patches = entries
        .iter()
        .filter(|((_, name), _)| name.patch_target().is_some());
    let lines = patches.flat_map(|(_, file)| {
        let lines = text::lines(file.content.bytes().unwrap_or_default());
        lines
            .into_iter()
            .skip_while(|line| !line.starts_with(b"@@"))
    });
    lines.filter_map(|line| match line.split_first()? {
        (&sign, rest)
            if b"+- ".contains(&sign)
                && text::is_significant(rest)
                && !conflict::is_marker(rest) =>
        {
            Some((sign, text::without_end(rest)))
        }
        _ => None,
    })
}
