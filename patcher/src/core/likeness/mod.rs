//! Measures how alike two pieces of code are, and finds the file that a new file was moved or
//! copied from.
//!
//! - [`overlap`] has the measure and all its thresholds.
//! - [`Measure`] and [`without_header`] choose the lines of a file that count.
//! - [`Likeness`] is an index for comparing many text files at once, and [`binary`] samples files
//!   that are not text.
//!
//! Whether two texts are the *same* apart from white space is a different question.
//! `text::squeezed` answers it for any line, `Source::normalised` for a known language, and
//! `same_code` as an independent safety check.

pub mod binary;
mod header;
mod index;
mod measure;
pub mod overlap;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet, VecDeque};

use rayon::prelude::*;

pub use self::header::without_header;
pub use self::index::{Likeness, Matches};
pub use self::measure::Measure;
use super::conflict::Marker;
use super::crash;
use super::file::{Digest, File};
use super::patch::blob_id::blob_id;
use super::path::TreePath;
use super::rules::TextRules;
use super::text::{self, Text, TextRule, is_significant};

fn significant_lines(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    text::lines(body)
        .into_iter()
        .filter(|line| is_significant(line))
        .map(<[u8]>::trim_ascii)
}

/// Files with their paths in the tree.
pub type FileList<'a> = Vec<(&'a TreePath, File)>;

/// Returns the decoded text of each file, which is empty for a binary file.
pub fn bodies(files: &FileList, rules: &TextRules) -> Vec<Vec<u8>> {
    files
        .par_iter()
        .map(|(path, file)| {
            file.text(rules.rule(path))
                .map(|text| text.body)
                .unwrap_or_default()
        })
        .collect()
}

/// Pairs added files with the deleted files that they were moved from, and returns the old path by
/// the new one.
///
/// Identical content is the best match. Otherwise half of the new file's distinctive lines must be
/// in the old file; more shared lines win, and then the same file name. No file is in two pairs.
pub fn find_moves(
    deleted: &FileList,
    added: &FileList,
    rules: &TextRules,
    measure: &Measure,
) -> BTreeMap<TreePath, TreePath> {
    if deleted.is_empty() || added.is_empty() {
        return BTreeMap::new();
    }
    let (old_bodies, new_bodies) = (bodies(deleted, rules), bodies(added, rules));
    let identity = |file: &File, body: &[u8]| {
        if body.is_empty() {
            file.content.digest()
        } else {
            Digest::of(body)
        }
    };
    // The added files, each listed under its content alone and under its content and name.
    let mut unchanged: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (new, (path, file)) in added
        .iter()
        .enumerate()
        .filter(|(_, (_, file))| file.content.bytes().is_none_or(|bytes| !bytes.is_empty()))
    {
        let content = identity(file, &new_bodies[new]);
        for name in [None, Some(path.file_name())] {
            unchanged.entry((content, name)).or_default().push_back(new);
        }
    }
    let distinctive = |files: &FileList, bodies: &[Vec<u8>]| -> Vec<_> {
        files
            .par_iter()
            .zip(bodies)
            .map(|((path, _), body)| {
                crash::working_on(|| path.to_string(), || measure.distinctive_code(path, body))
            })
            .collect()
    };
    let (old_code, new_code) = (
        distinctive(deleted, &old_bodies),
        distinctive(added, &new_bodies),
    );
    let likeness = Likeness::new(
        added
            .iter()
            .zip(&new_code)
            .map(|((path, _), code)| (path.file_name(), &code[..])),
    );
    let mut classes: Vec<VecDeque<usize>> = likeness
        .classes
        .iter()
        .map(|class| class.members.clone().into())
        .collect();
    let mut best_free = |old: usize, is_taken: &[bool]| {
        let first_free = |files: &mut VecDeque<usize>| {
            while files.pop_front_if(|new| is_taken[*new]).is_some() {}
            files.front().copied()
        };
        let (name, file) = (deleted[old].0.file_name(), &deleted[old].1);
        let content = identity(file, &old_bodies[old]);
        let same = [Some(name), None].into_iter().find_map(|name| {
            Some((
                (usize::MAX, name.is_some()),
                Reverse(first_free(unchanged.get_mut(&(content, name))?)?),
            ))
        });
        let (score, new) = same.or_else(|| {
            let Matches {
                files,
                classes: alike,
            } = likeness.matches(name, &old_code[old]);
            let alike = alike
                .into_iter()
                .filter_map(|(class, score)| Some((first_free(&mut classes[class])?, score)));
            files
                .into_iter()
                .filter(|&(new, _)| !is_taken[new])
                .chain(alike)
                .map(|(new, score)| (score, Reverse(new)))
                .max()
        })?;
        Some((score, Reverse(old), new))
    };
    // Take the best pair first. An old file whose best match is already taken looks for its next
    // best.
    let (mut moves, mut is_taken) = (BTreeMap::new(), vec![false; added.len()]);
    let mut choices: BinaryHeap<_> = (0..deleted.len())
        .filter_map(|old| best_free(old, &is_taken))
        .collect();
    while let Some((_, Reverse(old), Reverse(new))) = choices.pop() {
        if std::mem::replace(&mut is_taken[new], true) {
            choices.extend(best_free(old, &is_taken));
        } else {
            moves.insert(added[new].0.clone(), deleted[old].0.clone());
        }
    }
    moves
}

/// Whether at least half of the significant lines of `new` occur in `old`. A very short `new` never
/// matches.
pub fn holds_half_of(old: &[u8], new: &[u8]) -> bool {
    !Likeness::new([("", new)]).matches("", old).files.is_empty()
}

/// Whether at least half of the lines or bytes of `new` come from `old`.
pub fn is_half_from(new: &File, old: &File, rule: TextRule) -> bool {
    match (old.text(rule), new.text(rule)) {
        (Some(old), Some(new)) => holds_half_of(&old.body, &new.body),
        _ => (old.content.bytes().zip(new.content.bytes()))
            .is_some_and(|(old, new)| binary::holds_half_of(old, new)),
    }
}

/// Whether all of `file`'s content can be recovered from `holders`, which are other versions of it
/// or patches to it.
pub fn is_held_by(file: &File, holders: &[File], rule: TextRule) -> bool {
    match file.text(rule) {
        Some(text) => contain_lines(holders, &text.lines(), rule),
        None => {
            // A binary patch names the content that it gives.
            let id = format!("..{}", blob_id(file.content.bytes().unwrap_or_default()));
            let names_it = |bytes: &[u8]| memchr::memmem::find(bytes, id.as_bytes()).is_some();
            holders.iter().any(|holder| {
                holder.content == file.content || holder.content.bytes().is_some_and(names_it)
            })
        }
    }
}

/// Whether each of `lines` occurs in one of `holders`, ignoring indentation and the `+`, `-` or
/// space that starts a line of a patch. Blank lines and conflict markers need not occur.
fn contain_lines(holders: &[File], lines: &[&[u8]], rule: TextRule) -> bool {
    // A patch is UTF-8 even where its file is not.
    let texts: Vec<_> = holders
        .iter()
        .flat_map(|holder| [holder.text(rule), holder.text(TextRule::Auto)])
        .flatten()
        .collect();
    let held = texts
        .iter()
        .flat_map(Text::lines)
        .flat_map(|line| [line, &line[1..]])
        .map(<[u8]>::trim_ascii);
    let held: HashSet<&[u8]> = held.chain([&b""[..]]).collect();
    lines
        .iter()
        .all(|line| held.contains(line.trim_ascii()) || Marker::read(line).is_some())
}
