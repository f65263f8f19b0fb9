//! Undoes what a formatter did to a file, and keeps the user's real edits. This is
//! `--drop-whitespace`.

use std::ops::Range;

use foldhash::HashMap;

use crate::core::code::{Inside, Source, Syntax, indentation, spelled};
use crate::core::diff::{self, Change};

/// An edited text, the text before the edit, and the result so far.
pub struct Respacing<'a> {
    old: &'a Source<'a>,
    new: &'a Source<'a>,
    /// Whether a line of `old` is the baseline's.
    is_vanilla: &'a dyn Fn(usize) -> bool,
    /// The lines of `new`, some of which have been given their old spacing.
    lines: Vec<Vec<u8>>,
}

/// Returns `new` with the baseline's lines spaced as they are in `old`. Where such lines are mixed
/// with real edits, the layers' lines among them get their old spacing too, and new lines get the
/// old style of indentation. The number of lines does not change.
pub fn undo(
    syntax: &'static Syntax,
    [old, new]: [&[u8]; 2],
    is_vanilla: &dyn Fn(usize) -> bool,
) -> Vec<u8> {
    let [old, new] = Source::read_alike(syntax, [old, new]);
    let mut respacing = Respacing {
        old: &old,
        new: &new,
        is_vanilla,
        lines: new.lines.iter().map(|line| line.to_vec()).collect(),
    };
    let runs = changes(&old.lines, &new.lines);
    for change in diff::joined(&runs, &new.lines) {
        let (first, last) = (&change[0], &change[change.len() - 1]);
        let (was, is) = (first.old.start..last.old.end, first.new.start..last.new.end);
        let mut replaced = change.iter().flat_map(|run| run.old.clone());
        if replaced.all(is_vanilla) && respacing.is_only_reindented(&was, &is) {
            respacing.restore_spacing(was.zip(is));
        } else {
            respacing.undo_around_edits(was, is);
        }
    }
    respacing.keep_the_structure();
    respacing.lines.concat()
}

/// A diff that pairs lines whatever their indentation. An ordinary one would pair a `break;` that
/// went from two spaces to four with another `break;` that had four before.
fn changes(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    let [bare_old, bare_new] =
        [old, new].map(|lines| Vec::from_iter(lines.iter().copied().map(unindented)));
    let mut runs = diff::between(&bare_old, &bare_new);
    let reindented =
        diff::unchanged(runs.clone(), old.len()).filter(|&(was, is)| old[was] != new[is]);
    runs.extend(reindented.map(Change::one_for_one));
    runs.sort_by_key(|run| (run.old.start, run.new.start));
    diff::fused(runs)
}

fn unindented(line: &[u8]) -> &[u8] {
    &line[indentation(line).len()..]
}

impl Respacing<'_> {
    /// For each pair of an old and a new line index, replaces the new line with the old one.
    fn restore_spacing(&mut self, pairs: impl IntoIterator<Item = (usize, usize)>) {
        for (was, is) in pairs {
            self.lines[is] = self.old.lines[was].to_vec();
        }
    }

    /// Whether the lines differ only in an indentation that means nothing.
    ///
    /// A string of several lines counts only if it moved whole, with the line that opens it. If a
    /// line inside it moved alone, the user changed the string.
    fn is_only_reindented(&self, was: &Range<usize>, is: &Range<usize>) -> bool {
        let (old, new) = (self.old, self.new);
        let cuts_a_string = [(old, was), (new, is)].iter().any(|(source, lines)| {
            [lines.start, lines.end].map(|gap| source.inside(gap) == Inside::Literal) != [false; 2]
        });
        let is_same = |(was, is): (usize, usize)| {
            unindented(old.lines[was]) == unindented(new.lines[is])
                && (!new.syntax.nests_by_indentation
                    || !new.has_code(is)
                    || depth(old, was) == depth(new, is))
        };
        was.len() == is.len() && !cuts_a_string && was.clone().zip(is.clone()).all(is_same)
    }

    /// Restores the spacing of lines among which the user also changed code.
    ///
    /// A line that was moved into a block or out of one keeps its new depth. Such lines, and new
    /// ones, are indented in the file's old style: if four spaces go back to a tab, a new line with
    /// eight spaces gets two tabs.
    fn undo_around_edits(&mut self, was: Range<usize>, is: Range<usize>) {
        let (old, new) = (self.old, self.new);
        let keys = [(old, was.clone()), (new, is.clone())]
            .map(|(source, range)| range.map(|line| key(source, line)).collect::<Vec<_>>());
        let [old_keys, new_keys] = keys
            .each_ref()
            .map(|keys| keys.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let mut pairs: Vec<_> = diff::unchanged(diff::between(&old_keys, &new_keys), was.len())
            .map(|(old, new)| (was.start + old, is.start + new))
            .collect();
        pairs.retain(|&(was, is)| depth(old, was) == depth(new, is));
        if !pairs
            .iter()
            .any(|&(was, is)| (self.is_vanilla)(was) && old.lines[was] != new.lines[is])
        {
            return;
        }
        let with_code = pairs
            .iter()
            .filter(|&&(was, _)| old.has_code(was) && old.inside(was) == Inside::Code);
        let indents: HashMap<_, _> = with_code
            .map(|&(was, is)| (indentation(new.lines[is]), indentation(old.lines[was])))
            .filter(|(new, _)| !new.is_empty())
            .collect();
        for line in is.filter(|&line| !starts_in_a_string(new, line)) {
            let (mut rest, mut indent) = (new.lines[line], Vec::new());
            while let Some((new, old)) = indents
                .iter()
                .filter(|(new, _)| rest.starts_with(new))
                .max_by_key(|(new, _)| new.len())
            {
                indent.extend_from_slice(old);
                rest = &rest[new.len()..];
            }
            self.lines[line] = [&indent, rest].concat();
        }
        self.restore_spacing(pairs);
    }

    /// Gives the user's own spacing back to each top-level statement whose structure would change,
    /// as that of a Python function does when only half of its body gets the old indentation.
    fn keep_the_structure(&mut self) {
        let (edited, body) = (self.new, self.lines.concat());
        let tidied = Source::read(edited.syntax, &body);
        let (wanted, found) = (structure(edited), structure(&tidied));
        let starts_at_the_top = |line: usize| {
            [(edited, &wanted), (&tidied, &found)]
                .iter()
                .all(|(source, structure)| {
                    structure
                        .get(line)
                        .is_some_and(|position| position.depth.is_some())
                        && source.indent(line) == 0
                })
        };
        let all: Vec<usize> = (0..self.lines.len()).collect();
        for statement in all.chunk_by(|_, &line| !starts_at_the_top(line)) {
            let is_changed = |&line: &usize| {
                found
                    .get(line)
                    .is_none_or(|found| found.is_changed_from(&wanted[line]))
            };
            if statement.iter().any(is_changed) {
                for &line in statement {
                    self.lines[line] = edited.lines[line].to_vec();
                }
            }
        }
    }
}

/// The properties of a line that restoring white space must not change.
struct Position {
    inside: Inside,
    /// How many blocks are around it, if it starts a statement in a language that nests by
    /// indentation.
    depth: Option<usize>,
    /// Whether it is not aligned with the other statements of its block, which Python rejects.
    is_misaligned: bool,
}

impl Position {
    fn is_changed_from(&self, wanted: &Self) -> bool {
        (self.inside, self.depth) != (wanted.inside, wanted.depth)
            || self.is_misaligned && !wanted.is_misaligned
    }
}

fn structure(source: &Source) -> Vec<Position> {
    let mut levels: Vec<&[u8]> = vec![b""];
    let positions = (0..source.lines.len()).map(|line| {
        let mut position = Position {
            inside: source.inside(line),
            depth: None,
            is_misaligned: false,
        };
        // A definition and its decorator are one statement, but they must still be aligned.
        let continues = source.is_in_statement(line);
        let starts_statement = (source.code_on(line).first())
            .is_some_and(|first| !continues || first.is_among("@ def class async"));
        if source.syntax.nests_by_indentation && starts_statement && position.inside == Inside::Code
        {
            let (indent, open) = (indentation(source.lines[line]), levels.len());
            levels.retain(|level| indent.starts_with(level));
            if levels.last() != Some(&indent) {
                position.is_misaligned = continues || levels.len() < open;
                levels.push(indent);
            }
            position.depth = Some(source.depth(source.block_of(line)));
        }
        position
    });
    positions.collect()
}

fn depth(source: &Source, line: usize) -> (usize, bool) {
    let continues = source.syntax.is_understood() && source.is_in_statement(line);
    (source.depth(source.block_of(line)), continues)
}

/// Whether the line starts inside a string, where its indentation is content.
fn starts_in_a_string(source: &Source, line: usize) -> bool {
    source.inside(line) == Inside::Literal
}

/// Returns a key for comparing lines whatever their spacing: `a=b; // c` and `a = b;  // c` have
/// the same key.
///
/// White space inside a string or a comment is kept. Indentation is dropped even in Python, so the
/// caller compares the depths. In text that cannot be read as code, the line is only trimmed.
fn key(source: &Source, line: usize) -> Vec<u8> {
    let text = source.lines[line];
    let mut key = if starts_in_a_string(source, line) {
        text.to_vec()
    } else if starts_in_a_string(source, line + 1) {
        unindented(text).to_vec()
    } else if source.is_understood() {
        let comments = source.comments(line..line + 1);
        let comments = comments
            .iter()
            .flat_map(|comment| comment.text.trim_ascii());
        spelled(&source.code_on(line))
            .into_iter()
            .chain([0])
            .chain(comments.copied())
            .collect()
    } else {
        text.trim_ascii().to_vec()
    };
    // Only the last line may lack its end.
    key.push(u8::from(text.ends_with(b"\n")));
    key
}
