//! Reads the conflicts that a rebase or a git merge drew into a file, and replaces them with one of their sides.

use std::ops::Range;

use super::conflict::{ConflictedFile, is_from_a_rebase};
use crate::core::conflict::{self, Found, Marker};
use crate::core::diagnostic::{Code, Result};
use crate::core::diff::Change;
use crate::core::family::unencodable;
use crate::core::file::File;
use crate::core::merge::UNMERGED;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::text::{self, TextRule, push_lines};

const UNCLEAR: Code = Code::problem("conflict-unclear");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    /// The fork's.
    Ours,
    /// The old baseline's.
    Base,
    /// The new baseline's.
    Theirs,
}

/// A text in which some conflicts were replaced with one of their sides.
pub struct Taken {
    pub body: Vec<u8>,
    /// For each of those conflicts, its lines with their markers as `old`, and its side's lines as `new`.
    pub conflicts: Vec<Change>,
}

/// Returns the conflicts that a rebase or the merge driver drew among `lines`.
pub fn conflicts_in(lines: &[&[u8]]) -> Vec<Found> {
    let of_a_merge = [
        Marker::Ours(UNMERGED.ours.as_bytes()),
        Marker::Theirs(UNMERGED.theirs.as_bytes()),
    ];
    conflict::find(lines.iter().copied(), |marker| {
        is_from_a_rebase(marker) || of_a_merge.contains(&marker)
    })
}

/// Replaces with its `side` each conflict of `body` whose lines pass `is_wanted`. The error is the index of
/// the first line of a conflict whose markers do not tell its sides apart.
pub fn take(
    body: &[u8],
    side: Side,
    is_wanted: impl Fn(&Range<usize>) -> bool,
) -> std::result::Result<Taken, usize> {
    let lines = text::lines(body);
    let (mut kept, mut conflicts, mut at) = (Vec::new(), Vec::new(), 0);
    for found in conflicts_in(&lines)
        .into_iter()
        .filter(|found| is_wanted(&found.lines))
    {
        let versions = found.versions.ok_or(found.lines.start)?;
        let chosen = match side {
            Side::Ours => versions.ours,
            Side::Base => versions.base,
            Side::Theirs => versions.theirs,
        };
        kept.extend(&lines[at..found.lines.start]);
        let start = kept.len();
        kept.extend(&lines[chosen]);
        at = found.lines.end;
        conflicts.push(Change {
            old: found.lines,
            new: start..kept.len(),
        });
    }
    kept.extend(&lines[at..]);
    let mut body = Vec::new();
    push_lines(&mut body, &kept);
    Ok(Taken { body, conflicts })
}

impl ConflictedFile {
    /// Returns the file as the rebase wrote it to the tree, if it did.
    pub fn as_drawn(&self) -> Option<&File> {
        let mut drawn = self.drawn.iter();
        drawn
            .find(|(path, _)| *path == self.path)
            .map(|(_, file)| file)
    }

    /// Returns what to write so that the tree has `file` and no companion, with `None` for a file to remove.
    pub fn replaced_with(
        &self,
        file: Option<File>,
    ) -> impl Iterator<Item = (TreePath, Option<File>)> {
        let companion = self.companion.clone().map(|path| (path, None));
        [(self.path.clone(), file)].into_iter().chain(companion)
    }

    /// Returns the whole file of one side, or `None` if that side has none. The base's is not kept.
    pub fn whole(&self, side: Side) -> Option<&File> {
        match side {
            Side::Ours => self.ours.as_ref(),
            Side::Base => None,
            Side::Theirs => self.upstream.as_ref(),
        }
    }
}

/// Returns `current` with `side` in place of each conflict whose lines pass `is_wanted`, and how many
/// those were. Everything else in the file stays as it is. `whole` is that side's own file, if it is known.
pub fn with_side(
    path: &TreePath,
    current: &File,
    side: Side,
    whole: Option<&File>,
    is_wanted: impl Fn(&Range<usize>) -> bool,
    rules: &Rules,
) -> Result<(File, usize)> {
    let (rule, name) = (rules.text.rule(path), rules.tree_file(path));
    let Some(text) = current.text(rule) else {
        return Ok((current.clone(), 0));
    };
    let Taken {
        mut body,
        conflicts,
    } = take(&text.body, side, is_wanted).map_err(|line| {
        UNCLEAR
            .error(
                "the conflict markers here do not show where one side ends and the other \
                 begins",
            )
            .quoting(&name, &text.lines(), line, "the conflict starts here")
            .note(
                "either a conflict marker is missing, or the file has a line of its own that \
                 reads `=======`",
            )
            .help("resolve this conflict in your editor")
    })?;
    // Between markers, a last line got a newline that its side's file may lack.
    let ends_the_file = conflicts
        .last()
        .is_some_and(|last| last.old.end == text.lines().len());
    if ends_the_file && lacks_last_newline(whole, rule) {
        body.pop_if(|byte| *byte == b'\n');
    }
    let content = text
        .with_body(body)
        .encode()
        .map_err(|error| unencodable(&name, &error))?;
    Ok((
        File {
            mode: current.mode,
            content: content.into(),
        },
        conflicts.len(),
    ))
}

fn lacks_last_newline(file: Option<&File>, rule: TextRule) -> bool {
    let text = file.and_then(|file| file.text(rule));
    text.is_some_and(|text| text.body.last().is_some_and(|&byte| byte != b'\n'))
}
