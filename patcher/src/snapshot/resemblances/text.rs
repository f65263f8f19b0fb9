//! Finds the game's text file that a new one shares most of its lines with.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::core::diagnostic::Result;
use crate::core::file::File;
use crate::core::likeness::{self, FileList, Likeness};
use crate::core::path::TreePath;
use crate::snapshot::Snapshot;
use crate::sys::scan::Entry;

/// Returns, for each of `files`, the one of `originals` that holds at least half of its lines.
///
/// That must be so both for the whole file and for the part below its header, since a shared licence
/// makes no copy:
///
/// ```text
/// the game's licence in 30 lines, then 10 new lines         no source
/// the same licence, then 8 lines of mob.c and 2 new ones    mob.c
/// ```
pub fn search(
    files: &FileList,
    originals: &[(&TreePath, &Entry)],
    snapshot: &Snapshot,
) -> Result<Vec<Option<TreePath>>> {
    let rules = &snapshot.rules.text;
    let without_header = |(path, file): &(&TreePath, File)| {
        let text = file.text(rules.rule(path)).unwrap_or_default();
        snapshot.working_on(path, || likeness::without_header(path, &text.body))
    };
    let bodies: Vec<_> = files
        .par_iter()
        .with_max_len(1)
        .map(without_header)
        .collect();
    let names = files.iter().map(|(path, _)| path.file_name());
    let index = Likeness::new(names.zip(bodies.iter().map(|body| &body[..])));
    if index.is_empty() {
        return Ok(vec![None; files.len()]);
    }

    let matches = originals.par_iter().with_max_len(32).map(|(path, entry)| {
        let file = entry.read()?;
        let text = file.text_with_any_line_ends(rules.rule(path));
        Ok(index.matches(path.file_name(), &text))
    });
    // The highest score wins, and among equals the first path.
    let mut best_of_file = vec![None; files.len()];
    let mut best_of_class = vec![None; index.classes.len()];
    for (original, found) in matches.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
        let rank = |score| Some((score, Reverse(originals[original].0), original));
        for (at, score) in found.files {
            best_of_file[at] = best_of_file[at].max(rank(score));
        }
        for (at, score) in found.classes {
            best_of_class[at] = best_of_class[at].max(rank(score));
        }
    }
    for (class, best) in index.classes.iter().zip(best_of_class) {
        for &member in &class.members {
            best_of_file[member] = best_of_file[member].max(best);
        }
    }

    let confirmed = files
        .par_iter()
        .zip(best_of_file)
        .map(|((path, file), best)| {
            let Some((.., original)) = best else {
                return Ok(None);
            };
            let (source, entry) = originals[original];
            let original = entry.read()?;
            let old = original.text_with_any_line_ends(rules.rule(source));
            let new = file.text_with_any_line_ends(rules.rule(path));
            Ok(likeness::holds_half_of(&old, &new).then(|| source.clone()))
        });
    confirmed.collect()
}
