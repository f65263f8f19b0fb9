//! Finds what the merged text would define twice, or run twice.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::merged::MergedText;
use super::stale::NEARBY_LINES;
use super::{Fault, quoted};
use crate::core::code::{BlockId, Content, DataFormat, Definition, Locals, Source, Token, spelled};
use crate::core::conflict::Cause;
use crate::core::merge::alignment::MergeSide;

/// Checks that no member, import, constant or key of a data file is defined twice in one scope,
/// unless a side already repeats it as often.
///
/// ```text
/// base   | ours           | theirs
/// int a; | void open() {} | int a;
///        | int a;         | void open() {}
/// ```
pub fn definitions(merged: &MergedText) -> Vec<Fault> {
    let repeated = repeats(merged, &merged.new_words);
    if repeated.is_empty() {
        return Vec::new();
    }
    let before = MergeSide::BOTH.map(|side| repeats(merged.version(side), &merged.new_words));
    let mut faults = Vec::new();
    for (name, pairs) in repeated {
        if before
            .iter()
            .all(|side| side.get(&name).map_or(0, Vec::len) < pairs.len())
        {
            let is_old = |pair: &[usize; 2]| {
                MergeSide::BOTH
                    .iter()
                    .any(|&side| pair.iter().all(|&line| merged.origin(line, side).is_some()))
            };
            // A pair that one side already had, as under `#if` and `#else`, is not the merge's
            // fault.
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

/// Finds the repeated definitions of the `wanted` names. For each name, it returns the line pairs
/// of a definition and its next repetition.
fn repeats(source: &Source, wanted: &HashSet<&[u8]>) -> HashMap<Vec<u8>, Vec<[usize; 2]>> {
    let mut repeats = HashMap::<_, Vec<_>>::default();
    let mut seen = HashMap::default();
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

/// Checks that the two sides have not each declared the same local in one block, in a language that
/// forbids that.
///
/// ```text
/// base | ours       | theirs
/// a(); | int n = 1; | a();
///      | a();       | int n = 2;
/// ```
pub fn locals(merged: &MergedText) -> Vec<Fault> {
    if merged
        .syntax
        .grammar()
        .is_none_or(|grammar| grammar.may_redeclare)
    {
        return Vec::new();
    }
    let ours = merged
        .new_lines()
        .filter(|&(_, side, _)| side == MergeSide::Ours);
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

/// Checks that the two sides have not added the same statement a few lines apart, so that it would
/// run twice.
///
/// ```text
/// base | ours     | theirs
/// a(); | users++; | a();
///      | a();     | users++;
/// ```
pub fn statements(merged: &MergedText) -> Vec<Fault> {
    /// A shorter statement, such as `break;`, is often repeated on purpose.
    const FEWEST_TOKENS: usize = 3;
    /// Outside functions, a line that occurs this often in the base is part of every entry, as in a
    /// lock file.
    const BOILERPLATE: usize = 5;
    // TOML tables are not blocks, so the same line in two tables would look like a repetition.
    if merged.syntax.data_format() == Some(DataFormat::Toml) {
        return Vec::new();
    }
    let mut last_seen = HashMap::default();
    let mut faults = Vec::new();
    for (line, side, origin) in merged.new_lines() {
        let is_boilerplate = || {
            merged.function_of(line).is_none()
                && merged.versions.base.lines_with(&merged.code_on(line)).len() >= BOILERPLATE
        };
        // The same heading may occur in two sections. `definitions` checks headings.
        let is_heading = || {
            matches!(merged.syntax.content, Content::Prose)
                && merged.version(side).has_key_on(origin)
        };
        if !merged.is_substantive(line) || is_heading() {
            continue;
        }
        for (parent, lines, code) in
            statements_on(merged, line).filter(|(.., code)| code.len() >= FEWEST_TOKENS)
        {
            if let Some((other_side, above)) =
                last_seen.insert((parent, spelled(&code)), (side, lines.clone()))
                && other_side != side
                && above != lines
                && lines.start.saturating_sub(above.end) < NEARBY_LINES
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

/// Returns the statements that start on `line`. The block around the line counts as a statement
/// too, if it declares nothing and has at most [`NEARBY_LINES`] lines. Each comes as its parent
/// block, its lines and its code.
fn statements_on<'a>(
    source: &Source<'a>,
    line: usize,
) -> impl Iterator<Item = (Option<BlockId>, Range<usize>, Vec<Token<'a>>)> {
    let parent = source.block_of(line);
    let starting = source
        .statements(parent, line..line + 1)
        .map(move |statement| {
            (
                parent,
                source.lines_of(statement),
                source.start_of(statement),
            )
        });
    let enclosing = parent
        .map(|block| &source.blocks()[block])
        .filter(|block| block.lines.len() <= NEARBY_LINES && block.declaration.is_none())
        .map(|block| {
            (
                block.parent,
                block.lines.clone(),
                source.code(block.lines.clone()),
            )
        });
    starting.chain(enclosing)
}
