//! Tells what a formatter did to a file from what its editor meant.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::core::code::{Inside, Source, Syntax, indentation, spelled};
use crate::core::diff::{self, Change};
use crate::core::text::{self, squeezed};

/// Fewer lines may well be meant.
const MANY: usize = 20;

/// An edited text beside the one that it was.
pub struct Respacing<'a> {
    pub old: &'a [&'a [u8]],
    pub new: &'a [&'a [u8]],
    /// Whether a line of `old` is the baseline's.
    pub is_vanilla: &'a dyn Fn(usize) -> bool,
    pub syntax: &'static Syntax,
}

impl Respacing<'_> {
    /// How many lines changed only in white space, if that is so many that a formatter must have run.
    pub fn excess(&self, runs: &[Change]) -> Option<usize> {
        let replaced = || {
            runs.iter()
                .filter(|run| !run.new.is_empty())
                .flat_map(|run| &self.old[run.old.clone()])
        };
        replaced().nth(MANY - 1)?;
        let added: HashSet<_> = runs
            .iter()
            .flat_map(|run| &self.new[run.new.clone()])
            .map(|line| squeezed(line))
            .collect();
        replaced()
            .filter(|line| added.contains(&squeezed(line)))
            .nth(MANY - 1)?;
        let tidied = self.undone();
        let differing = text::lines(&tidied)
            .into_iter()
            .zip(self.new)
            .filter(|(tidied, line)| tidied != *line);
        Some(differing.count()).filter(|&lines| lines >= MANY)
    }

    /// `new` with the baseline's lines spaced as they were. It has as many lines.
    pub fn undone(&self) -> Vec<u8> {
        let runs = diff::between(self.old, self.new);
        let (mut lines, mut mixed): (Vec<Vec<u8>>, _) = (
            self.new.iter().map(|line| line.to_vec()).collect(),
            Vec::new(),
        );
        for change in diff::joined(&runs, self.new) {
            let (first, last) = (&change[0], &change[change.len() - 1]);
            let (was, is) = (first.old.start..last.old.end, first.new.start..last.new.end);
            let unindented = |line: &&[u8]| line[indentation(line).len()..].to_vec();
            if change
                .iter()
                .flat_map(|run| run.old.clone())
                .all(self.is_vanilla)
                && self.old[was.clone()]
                    .iter()
                    .map(unindented)
                    .eq(self.new[is.clone()].iter().map(unindented))
            {
                is.zip(was)
                    .for_each(|(is, was)| lines[is] = self.old[was].to_vec());
            } else if !was.is_empty() && !is.is_empty() {
                mixed.push((was, is));
            }
        }
        let (plain, old) = (lines.concat(), self.old.concat());
        if mixed.is_empty() {
            return plain;
        }
        let edited = self.new.concat();
        let sources = Source::read_alike(self.syntax, [&old, &edited]);
        mixed
            .into_iter()
            .for_each(|(was, is)| self.undo_around_edits(&sources, was, is, &mut lines));
        // Where indentation nests, putting some of it back must not move a line to another block.
        let tidied = lines.concat();
        let [before, after] = Source::read_alike(self.syntax, [&plain, &tidied]);
        let is_same = (0..lines.len()).all(|line| {
            before.code_on(line).is_empty() || depth(&before, line) == depth(&after, line)
        });
        if is_same {
            lines.concat()
        } else {
            plain.clone()
        }
    }

    /// A line that an edit wraps or unwraps keeps its new indentation. New lines get the file's own kind.
    fn undo_around_edits(
        &self,
        [old, new]: &[Source; 2],
        was: Range<usize>,
        is: Range<usize>,
        lines: &mut [Vec<u8>],
    ) {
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
            .any(|&(was, is)| (self.is_vanilla)(was) && self.old[was] != self.new[is])
        {
            return;
        }
        let with_code = pairs
            .iter()
            .filter(|&&(was, _)| !old.code_on(was).is_empty() && old.inside(was) == Inside::Code);
        let indents: HashMap<_, _> = with_code
            .map(|&(was, is)| (indentation(self.new[is]), indentation(self.old[was])))
            .filter(|(new, _)| !new.is_empty())
            .collect();
        for line in is.filter(|&line| new.inside(line) != Inside::Literal) {
            let (mut rest, mut indent) = (self.new[line], Vec::new());
            while let Some((new, old)) = indents
                .iter()
                .filter(|(new, _)| rest.starts_with(new))
                .max_by_key(|(new, _)| new.len())
            {
                indent.extend_from_slice(old);
                rest = &rest[new.len()..];
            }
            lines[line] = [&indent, rest].concat();
        }
        pairs
            .into_iter()
            .for_each(|(was, is)| lines[is] = self.old[was].to_vec());
    }
}

fn depth(source: &Source, line: usize) -> (usize, bool) {
    let continues = source.syntax.is_understood() && source.is_in_statement(line);
    (source.chain(source.block_of(line)).count(), continues)
}

/// What a line says, without the white space that means nothing.
fn key(source: &Source, line: usize) -> Vec<u8> {
    let text = source.lines[line];
    let mut key = if [line, line + 1]
        .iter()
        .any(|&gap| source.inside(gap) == Inside::Literal)
    {
        text.to_vec()
    } else if source.is_understood() {
        let comments = source
            .comments(line..line + 1)
            .iter()
            .flat_map(|comment| comment.text.trim_ascii());
        spelled(source.code_on(line))
            .into_iter()
            .chain([0])
            .chain(comments.copied())
            .collect()
    } else {
        text.trim_ascii().to_vec()
    };
    // Only the last line may lack its end.
    key.extend([u8::from(text.ends_with(b"\n")), b'\n']);
    key
}
