//! Looks for signs that a pack would pass the game on, although it holds no bytes that `game` has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::core::diagnostic::{Code, Failure, Result, collect_all, list_some};
use crate::core::likeness::binary::sampled_runs;
use crate::core::likeness::overlap::is_half;
use crate::core::path::TreePath;
use crate::core::shipping::encode::CANNOT_SHIP;
use crate::core::shipping::format::Manifest;
use crate::snapshot::setup::Setup;
use crate::sys::feedback::Feedback;
use crate::sys::read;

const SHIPPED_WHOLE: Code = Code::problem("shipped-whole");

/// Finds the files of a closed baseline that a pack would hold half of, or more. Players do not have
/// the game's source, so it would go into the pack as if it were the fork's own:
///
/// ```text
/// Sea.cs with a line added, or inside sources.jar: found    a script with the game's licence on top: not
/// ```
#[derive(Default)]
pub struct ClosedSource {
    /// Each file, with the number of its runs in `runs`.
    files: Vec<(TreePath, usize)>,
    /// The hashes of sampled runs, each with the index of its file. Sorted.
    runs: Vec<(u64, usize)>,
    /// For each built file, the indices in `runs` of those that the pack holds.
    carried: Mutex<BTreeMap<TreePath, BTreeSet<usize>>>,
}

/// Samples `bytes` without their CRs, since a build may change line ends.
fn runs_of(bytes: &[u8]) -> Vec<u64> {
    const SPACING: u64 = 32;
    sampled_runs(bytes.iter().copied().filter(|&byte| byte != b'\r'), SPACING)
}

impl ClosedSource {
    /// A run that more files have is boilerplate.
    const MOST_FILES_OF_A_RUN: usize = 2;
    /// A file with fewer runs of its own may be matched by chance.
    const FEWEST_RUNS: usize = 8;

    pub fn of(setup: &Setup) -> Result<Self> {
        if setup
            .settings
            .baselines
            .iter()
            .all(|baseline| baseline.public)
        {
            return Ok(Self::default());
        }
        let snapshot = setup.without_mods()?;
        // Larger files are assets, which players have.
        let closed = snapshot.baseline.iter().filter(|(path, entry)| {
            !snapshot.rules.is_public(path)
                && (!entry.facts.is_binary || entry.size <= read::SMALL_BYTES)
        });
        let closed = Vec::from_iter(closed);
        let sampled = closed.par_iter().enumerate().map(|(index, (_, entry))| {
            let runs = runs_of(entry.read()?.content.bytes().unwrap_or_default());
            Ok(Vec::from_iter(runs.into_iter().map(|hash| (hash, index))))
        });
        let mut runs = collect_all(sampled.collect::<Vec<_>>())?.concat();
        runs.par_sort_unstable();
        let own = runs
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|same| same.len() <= Self::MOST_FILES_OF_A_RUN);
        let runs = Vec::from_iter(own.flatten().copied());
        let mut files = Vec::from_iter(closed.into_iter().map(|(path, _)| (path.clone(), 0)));
        runs.iter().for_each(|&(_, file)| files[file].1 += 1);
        Ok(Self {
            files,
            runs,
            ..Self::default()
        })
    }

    /// Notes that the pack holds what `new`, a part of the built file `path`, adds to the game's bytes `old`.
    pub fn note(&self, path: &TreePath, new: &[u8], old: &[u8]) {
        if self.runs.is_empty() {
            return;
        }
        let (mut added, old) = (runs_of(new), runs_of(old));
        added.retain(|hash| old.binary_search(hash).is_err());
        let found = Vec::from_iter(added.into_iter().flat_map(|hash| {
            let start = self.runs.partition_point(|run| run.0 < hash);
            (start..self.runs.len()).take_while(move |&at| self.runs[at].0 == hash)
        }));
        let mut carried = self.carried.lock().unwrap_or_else(PoisonError::into_inner);
        carried.entry(path.clone()).or_default().extend(found);
    }

    /// Fails with each built file that would pass a closed one on.
    pub fn check(self) -> Result<()> {
        let carried = self
            .carried
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let errors = carried.into_iter().filter_map(|(path, runs)| {
            let mut counts = BTreeMap::<usize, usize>::new();
            runs.into_iter()
                .for_each(|run| *counts.entry(self.runs[run].1).or_default() += 1);
            let leaked = counts.into_iter().filter(|&(file, count)| {
                count >= Self::FEWEST_RUNS && is_half(count, self.files[file].1)
            });
            let leaked = list_some(leaked.map(|(file, _)| &self.files[file].0));
            (!leaked.is_empty()).then(|| {
                let error = CANNOT_SHIP.error(format!(
                    "this built file contains some of the game's closed source, which players do \
                     not have: {leaked}"
                ));
                error.in_file(path).help(
                    "keep that source out of the build, or leave this file out with `include` \
                     under `[ship]`. If you are allowed to distribute the source, set \
                     `public = true` for its baseline in `patcher.toml`",
                )
            })
        });
        Failure::unless_empty(errors.collect())
    }
}

/// Fails if `game` seems to be the wrong folder, and warns of each of its files that is replaced whole.
pub fn check_use_of_the_game(manifest: &Manifest, feedback: &Feedback) -> Result<()> {
    /// A smaller file may cost more as a delta than that saves.
    const SMALLEST_DELTA: u64 = 4 << 10;
    if manifest.game.is_empty() {
        return Err(CANNOT_SHIP
            .error(
                "the build and the game have nothing in common, so the pack would contain the \
                 whole build",
            )
            .help(
                "check that `game` under `[ship]` (or `--game`) is the right folder. If the fork \
                 only adds files, copy one of the game's files into the build",
            )
            .into());
    }
    for (path, packed) in &manifest.files {
        if manifest.game.contains_key(path)
            && packed.size >= SMALLEST_DELTA
            && packed.body_size > packed.size / 2
        {
            let warning = SHIPPED_WHOLE.warning(
                "the pack contains most of this file, because it has few bytes in common with the \
                 game's version",
            );
            feedback.report(warning.in_file(path).help(
                "if this file is the game's data in a compressed format other than zip or gzip, \
                 check that you are allowed to distribute it",
            ));
        }
    }
    Ok(())
}
