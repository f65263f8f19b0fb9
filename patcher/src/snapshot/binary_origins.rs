//! Finds the game's binary file that a new one shares most of its bytes with.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::Snapshot;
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
    /// Reading all of a game's assets for each new one would take too long. So the source is looked for at
    /// the same path, and among the files with the same extension and between half and twice the size.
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
        self.sample.is_telling() && (path == self.path || is_alike())
    }
}

impl Snapshot {
    /// For each of the binary `files`, the closed file of the game that holds half of its bytes.
    pub(super) fn search_binaries(&self, files: &FileList) -> Result<Vec<Option<TreePath>>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let originals: Vec<_> = self
            .closed_files()
            .filter(|(_, entry)| entry.facts.is_binary)
            .collect();
        if originals.is_empty() {
            return Ok(vec![None; files.len()]);
        }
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

        // Each gives the index of a new file and how much of it the original has.
        let compare = |&(path, entry): &(&TreePath, &Entry)| -> Result<Vec<(usize, usize)>> {
            let (same, others): (Vec<usize>, Vec<usize>) =
                (0..new.len()).partition(|&at| digests[at] == entry.facts.digest);
            let same = same.into_iter().filter(|&at| new[at].sample.is_telling());
            let mut found: Vec<_> = same.map(|at| (at, usize::MAX)).collect();
            let seekers: Vec<usize> = others
                .into_iter()
                .filter(|&at| new[at].may_come_from(path, entry))
                .collect();
            if !seekers.is_empty() {
                let samples: Vec<&Sample> = seekers.iter().map(|&at| &new[at].sample).collect();
                let mut search = Search::new(&samples);
                read::each_piece(&entry.unread()?.content, |piece| search.feed(piece))?;
                let matches = seekers.into_iter().zip(search.matches());
                found.extend(matches.filter_map(|(at, share)| Some((at, share?))));
            }
            Ok(found)
        };
        let found = collect_all(originals.par_iter().map(compare).collect::<Vec<_>>())?;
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
}
