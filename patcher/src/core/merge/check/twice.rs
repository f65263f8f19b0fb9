//! Finds what the merge would define twice, or run twice.

use foldhash::{HashMap, HashSet};

use super::merged::Merged;
use super::stale::CLOSE_BY;
use super::{Fault, quoted};
use crate::core::code::{Content, DataFormat, Definition, Locals, Source, spelled};
use crate::core::conflict::Cause;
use crate::core::merge::alignment::Side;

/// No member, import, constant or key stands twice in one scope, unless it did on one side.
/// We add `void opened()` at the top of a class, and upstream adds it at the bottom.
pub fn definitions(merged: &Merged) -> Vec<Fault> {
    let repeated = repeats(merged, &merged.new_words);
    if repeated.is_empty() {
        return Vec::new();
    }
    let before = Side::BOTH.map(|side| repeats(merged.version(side), &merged.new_words));
    let mut faults = Vec::new();
    for (name, pairs) in repeated {
        if before
            .iter()
            .all(|side| side.get(&name).map_or(0, Vec::len) < pairs.len())
        {
            let is_old = |pair: &[usize; 2]| {
                Side::BOTH
                    .iter()
                    .any(|&side| pair.iter().all(|&line| merged.origin(line, side).is_some()))
            };
            // What each side repeats for itself, as under `#if` and `#else`, adds up to no fault.
            let new = pairs.into_iter().filter(|pair| {
                !is_old(pair) || before.iter().all(|side| !side.contains_key(&name))
            });
            faults.extend(new.map(|pair| Fault {
                cause: Cause::Twice(quoted(&name)),
                lines: pair.to_vec(),
            }));
        }
    }
    faults.sort_by(|one, other| one.lines.cmp(&other.lines));
    faults
}

/// By name, the line of each definition that repeats another, after the line of that other.
fn repeats(source: &Source, wanted: &HashSet<&[u8]>) -> HashMap<Vec<u8>, Vec<[usize; 2]>> {
    let (mut repeats, mut seen) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
    for Definition {
        name,
        scope,
        line,
        parameters,
    } in source.definitions(|name| wanted.contains(name))
    {
        // A field and a function may share a name in most languages.
        if let Some(above) = seen.insert((scope, name.clone(), parameters), line) {
            repeats.entry(name).or_default().push([above, line]);
        }
    }
    repeats
}

/// No block declares a local twice: both sides add `int count = …` to one function.
pub fn locals(merged: &Merged) -> Vec<Fault> {
    if merged
        .syntax
        .grammar()
        .is_none_or(|grammar| grammar.may_redeclare)
    {
        return Vec::new();
    }
    let ours = merged
        .new_lines()
        .filter(|&(_, side, _)| side == Side::Ours);
    let mut functions = Vec::from_iter(ours.filter_map(|(line, ..)| merged.function_of(line)));
    functions.dedup();
    let mut faults = Vec::new();
    for function in functions {
        for (name, all) in Locals::of(merged, function).declared {
            for pair in all.windows(2).filter(|pair| pair[0].scope == pair[1].scope) {
                let lines = vec![pair[0].line, pair[1].line];
                if let [Some((one, _)), Some((other, _))] =
                    [0, 1].map(|nth| merged.author(lines[nth]))
                    && one != other
                {
                    faults.push(Fault {
                        cause: Cause::Twice(quoted(name)),
                        lines,
                    });
                }
            }
        }
    }
    faults.sort_by(|one, other| one.lines.cmp(&other.lines));
    faults
}

/// A statement that both sides added a few lines apart does not run twice.
/// We add `users++;` above a blank line, and upstream adds it below.
pub fn statements(merged: &Merged) -> Vec<Fault> {
    /// With fewer tokens, a statement such as `break;` says too little.
    const FEWEST_TOKENS: usize = 3;
    /// Outside functions, a line that the base has this often belongs to every entry, as in a lock file.
    const BOILERPLATE: usize = 5;
    // There a statement says nothing of the table that it is in.
    if merged.syntax.data_format() == Some(DataFormat::Toml) {
        return Vec::new();
    }
    let mut last_seen = HashMap::default();
    let mut faults = Vec::new();
    for (line, side, origin) in merged.new_lines() {
        let is_boilerplate = || {
            merged.function_of(line).is_none()
                && merged.versions.base.places(&merged.code_on(line)).len() >= BOILERPLATE
        };
        // A heading says nothing of the section that it is in.
        let is_heading = || {
            matches!(merged.syntax.content, Content::Prose)
                && merged.version(side).has_key_on(origin)
        };
        if !merged.says_something(line) || is_heading() {
            continue;
        }
        let parent = merged.block_of(line);
        let own = (merged.statements(parent, line..line + 1)).map(|statement| {
            (
                parent,
                merged.lines_of(statement),
                merged.start_of(statement),
            )
        });
        // The line may be a part of a short statement that starts above it.
        let around = (parent.map(|block| &merged.blocks()[block]))
            .filter(|block| block.lines.len() <= CLOSE_BY && block.declaration.is_none())
            .map(|block| {
                (
                    block.parent,
                    block.lines.clone(),
                    merged.code(block.lines.clone()),
                )
            });
        for (parent, lines, code) in own
            .chain(around)
            .filter(|(.., code)| code.len() >= FEWEST_TOKENS)
        {
            if let Some((other_side, above)) =
                last_seen.insert((parent, spelled(&code)), (side, lines.clone()))
                && other_side != side
                && above != lines
                && lines.start.saturating_sub(above.end) < CLOSE_BY
                && !is_boilerplate()
            {
                faults.push(Fault {
                    cause: Cause::Twice(quoted(merged.lines[lines.start])),
                    lines: vec![above.start, line],
                });
            }
        }
    }
    faults
}
