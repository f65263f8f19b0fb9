//! Finds the game's binary file that a new one shares most of its bytes with.

use std::cmp::Reverse;

use rayon::prelude::*;

use crate::core::diagnostic::{Result, collect_all};
use crate::core::file::File;
use crate::core::likeness::FileList;
use crate::core::likeness::binary::{Sample, Search};
use crate::core::path::TreePath;
use crate::sys::read;
use crate::sys::scan::Entry;

struct NewFile<'a> {
    path: &'a TreePath,
    size: u64,
    sample: Sample,
}

impl NewFile<'_> {
    /// Whether the game's file at `path` is worth searching for this file's bytes. Reading all of a
    /// game's assets would take too long, so only the same path counts, and files with the same
    /// extension and between half and twice the size. Exact copies are found by digest anyway.
    ///
    /// ```text
    /// for a new boss.png of 10 KB:    mob.png, 12 KB: yes    sky.png, 2 MB: no    roar.ogg, 10 KB: no
    /// ```
    fn may_come_from(&self, path: &TreePath, entry: &Entry) -> bool {
        let extension = |path: &TreePath| {
            path.file_name()
                .rsplit_once('.')
                .map(|(_, end)| end.to_ascii_lowercase())
        };
        let is_alike = || {
            (self.size / 2..=2 * self.size).contains(&entry.size)
                && extension(path) == extension(self.path)
        };
        self.sample.is_large_enough() && (path == self.path || is_alike())
    }
}

/// Returns, for each of `files`, the one of `originals` that holds at least half of its bytes.
pub fn search(
    files: &FileList,
    originals: &[(&TreePath, &Entry)],
) -> Result<Vec<Option<TreePath>>> {
    let describe = |&(path, ref file): &(_, File)| {
        let (mut sample, mut size) = (Sample::default(), 0);
        read::each_piece(&file.content, |piece| {
            sample.feed(piece);
            size += piece.len() as u64;
        })?;
        Ok(NewFile { path, size, sample })
    };
    let new = collect_all(files.par_iter().map(describe).collect::<Vec<_>>())?;
    let digests: Vec<_> = files
        .iter()
        .map(|(_, file)| file.content.digest())
        .collect();

    // Returns the index of each new file that this original resembles, with how much of it the
    // original holds.
    let compare = |&(path, entry): &(&TreePath, &Entry)| -> Result<Vec<(usize, usize)>> {
        let (same, others): (Vec<usize>, Vec<usize>) =
            (0..new.len()).partition(|&at| digests[at] == entry.facts.digest);
        let same = same
            .into_iter()
            .filter(|&at| new[at].sample.is_large_enough());
        let mut found: Vec<_> = same.map(|at| (at, usize::MAX)).collect();
        let candidates: Vec<usize> = others
            .into_iter()
            .filter(|&at| new[at].may_come_from(path, entry))
            .collect();
        if !candidates.is_empty() {
            let samples: Vec<&Sample> = candidates.iter().map(|&at| &new[at].sample).collect();
            let mut search = Search::new(&samples);
            read::each_piece(&entry.unread()?.content, |piece| search.feed(piece))?;
            let matches = candidates.into_iter().zip(search.matches());
            found.extend(matches.filter_map(|(at, share)| Some((at, share?))));
        }
        Ok(found)
    };
    let found = collect_all(originals.par_iter().map(compare).collect::<Vec<_>>())?;
    // The largest share wins, then an original at the same path, then the first path.
    let mut best = vec![None; new.len()];
    for ((path, _), found) in originals.iter().zip(found) {
        for (at, share) in found {
            best[at] = best[at].max(Some((share, *path == new[at].path, Reverse(*path))));
        }
    }
    Ok(best
        .into_iter()
        .map(|best| Some(best?.2.0.clone()))
        .collect())
}
