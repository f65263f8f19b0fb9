//! Finds the parts of the game that share bytes with a segment, under whatever name they lie there.
//!
//! Every file, and the content of every zip entry, is cut into blocks. The index has a sample of each
//! block's runs of 32 bytes, chosen by their hashes, so the same run is chosen wherever it occurs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::excerpt::{Excerpt, Span};
use super::limit::{DEEPEST_ZIP, LARGEST_ENTRY};
use super::{repack, zips};
use crate::core::file::Digest;
use crate::core::likeness::binary::sampled_runs;
use crate::core::likeness::overlap::is_half;
use crate::core::path::TreePath;

const BLOCK: u64 = 64 << 10;
/// The least number of bytes for each sampled run. Segments are sampled at this rate, so they have
/// every run that a block's sample could have.
const DENSEST: u64 = 16;
/// About how many runs the index holds for a large game.
const MOST_RUNS: u64 = 8 << 20;
/// A run that more blocks have is looked up in the first so many.
const MOST_BLOCKS_OF_A_RUN: usize = 16;
/// How many bytes a file must supply for a pack to need it.
const WORTH_A_DEPENDENCY: u64 = 512;

struct Block {
    excerpt: Excerpt,
    /// How many bytes each of its sampled runs stands for.
    spacing: u64,
    run_count: usize,
}

impl Block {
    /// About how many bytes `runs` of its runs stand for. Most of a file or entry is worth a dependency,
    /// however small that is.
    fn worth(&self, runs: usize) -> u64 {
        let least = if runs >= 2 && is_half(runs, self.run_count) {
            WORTH_A_DEPENDENCY
        } else {
            0
        };
        (runs as u64 * self.spacing).max(least)
    }
}

/// What the index knows of one file of the game.
#[derive(Default)]
pub struct FileIndex {
    blocks: Vec<Block>,
    /// Each sampled run's hash, with the index of its block.
    runs: Vec<(u64, usize)>,
    /// The blocks of each entry by its name, and those of the file itself under the empty name.
    named: HashMap<Vec<u8>, Vec<Range<usize>>>,
    /// The digests of the entries' compressed bytes.
    entries: Vec<Digest>,
}

/// The place of what is being indexed: in a file, and there perhaps in nested entries.
#[derive(Clone)]
struct Nesting {
    file: usize,
    deflated: Vec<Span>,
    /// Where it starts, if it is an entry that is stored without compression.
    offset: u64,
    depth: usize,
    widest_spacing: u64,
}

impl FileIndex {
    /// `file` is the file's index in the game's list, and `game_size` the size of all files there.
    pub fn of(reader: &mut (impl Read + Seek), file: usize, game_size: u64) -> io::Result<Self> {
        let place = Nesting {
            file,
            deflated: Vec::new(),
            offset: 0,
            depth: 0,
            widest_spacing: (game_size / MOST_RUNS).max(64),
        };
        let mut index = Self::default();
        index.add_blocks(reader, Vec::new(), &place)?;
        index.add_entries(reader, &place).map(|()| index)
    }

    fn add_blocks(
        &mut self,
        reader: &mut (impl Read + Seek),
        name: Vec<u8>,
        place: &Nesting,
    ) -> io::Result<()> {
        let (size, first, mut bytes) = (
            reader.seek(SeekFrom::End(0))?,
            self.blocks.len(),
            Vec::new(),
        );
        // A small file is sampled more densely, so that a copy of it is not missed.
        let spacing = (size / 32).clamp(DENSEST, place.widest_spacing);
        reader.rewind()?;
        for start in (0..size).step_by(BLOCK as usize) {
            bytes.clear();
            let length = reader.by_ref().take(BLOCK).read_to_end(&mut bytes)? as u64;
            let runs = sampled_runs(bytes.iter().copied(), spacing).into_iter();
            let run_count = runs.len();
            self.runs.extend(runs.map(|hash| (hash, self.blocks.len())));
            let excerpt = Excerpt {
                file: place.file,
                deflated: place.deflated.clone(),
                span: Span { start, length },
            };
            self.blocks.push(Block {
                excerpt,
                spacing,
                run_count,
            });
        }
        self.named
            .entry(name)
            .or_default()
            .push(first..self.blocks.len());
        Ok(())
    }

    fn add_entries(&mut self, reader: &mut (impl Read + Seek), place: &Nesting) -> io::Result<()> {
        if place.depth == DEEPEST_ZIP {
            return Ok(());
        }
        for entry in zips::entries(&mut *reader)? {
            let mut raw = Vec::new();
            reader.seek(SeekFrom::Start(entry.span.start))?;
            reader
                .by_ref()
                .take(entry.span.length)
                .read_to_end(&mut raw)?;
            self.entries.push(Digest::of(&raw));
            let mut inner = place.clone();
            inner.depth += 1;
            inner.offset += entry.span.start;
            if !entry.is_deflated {
                // Its bytes are among the blocks already, but it may be a zip file itself.
                self.add_entries(&mut Cursor::new(raw), &inner)?;
            } else if let Some(content) = repack::inflate(&raw, entry.size.min(LARGEST_ENTRY)) {
                inner.deflated.push(Span {
                    start: std::mem::take(&mut inner.offset),
                    length: raw.len() as u64,
                });
                let mut content = Cursor::new(content);
                self.add_blocks(&mut content, entry.name, &inner)?;
                self.add_entries(&mut content, &inner)?;
            }
        }
        Ok(())
    }
}

pub struct GameIndex {
    /// Sorted.
    pub(super) paths: Vec<TreePath>,
    files: Vec<FileIndex>,
    /// Each run's hash with the indices of its file and block, sorted.
    runs: Vec<(u64, u32, u32)>,
    entries: HashSet<Digest>,
}

/// What a segment has of an entry: the entry's name, or the empty one for the file itself, and a range of its bytes.
pub(super) type Part<'a> = (&'a [u8], Range<u64>);

/// For each block of one file, the indices of the segment's runs that it has.
type Hits = BTreeMap<usize, Vec<usize>>;

impl GameIndex {
    /// `files` are those of the sorted `paths`.
    pub fn new(paths: Vec<TreePath>, mut files: Vec<FileIndex>) -> Self {
        let (mut runs, mut entries) = (Vec::new(), HashSet::default());
        for (index, file) in files.iter_mut().enumerate() {
            let own = std::mem::take(&mut file.runs).into_iter();
            runs.extend(own.map(|(hash, block)| (hash, index as u32, block as u32)));
            entries.extend(std::mem::take(&mut file.entries));
        }
        runs.par_sort_unstable();
        Self {
            paths,
            files,
            runs,
            entries,
        }
    }

    /// Whether an entry of one of the game's zip files has these compressed bytes.
    pub(super) fn has_entry(&self, raw: &[u8]) -> bool {
        self.entries.contains(&Digest::of(raw))
    }

    /// Returns sorted excerpts that hold what `segment` of the built file `path` shares with the game.
    ///
    /// The game's file at the same path always counts. Players must have every file that a pack draws
    /// on, so another one counts only if it adds 512 bytes, a quarter of the segment, or most of itself:
    ///
    /// ```text
    /// for a new Fork.dll    Game.exe, which has most of its code: yes    a.dll, with the same header: no
    /// ```
    pub(super) fn excerpts_for(
        &self,
        path: &TreePath,
        segment: &[u8],
        parts: &[Part],
    ) -> Vec<Excerpt> {
        let wanted = sampled_runs(segment.iter().copied(), DENSEST);
        let own = self.paths.binary_search(path).ok();
        let mut hits = self.hits(&wanted, own);
        let mut choice = Choice {
            is_found: vec![false; wanted.len()],
            excerpts: Vec::new(),
        };
        if let Some(own) = own {
            choice.draw_on(
                &self.files[own],
                &hits.remove(&own).unwrap_or_default(),
                parts,
            );
        }
        let least_gain = (segment.len() as u64 / 4).clamp(1, WORTH_A_DEPENDENCY);
        choice.take_best_first(
            hits.keys().copied(),
            least_gain,
            |choice, file| choice.gain(&self.files[file], &hits[&file]),
            |choice, file| choice.draw_on(&self.files[file], &hits[&file], parts),
        );
        joined(choice.excerpts)
    }

    /// Looks up the runs `wanted`, and returns the hits in each file. Those in `own` are never crowded out.
    fn hits(&self, wanted: &[u64], own: Option<usize>) -> BTreeMap<usize, Hits> {
        let mut hits = BTreeMap::<usize, Hits>::new();
        for (run, &hash) in wanted.iter().enumerate() {
            let starting_at = |file: usize| {
                let start = self
                    .runs
                    .partition_point(|other| *other < (hash, file as u32, 0));
                let found = self.runs[start..].iter().take(MOST_BLOCKS_OF_A_RUN);
                found.take_while(move |other| other.0 == hash)
            };
            let is_crowded = starting_at(0).count() == MOST_BLOCKS_OF_A_RUN;
            let in_own = own.filter(|_| is_crowded).into_iter().flat_map(starting_at);
            for &(_, file, block) in starting_at(0).chain(in_own) {
                let runs = hits
                    .entry(file as usize)
                    .or_default()
                    .entry(block as usize)
                    .or_default();
                if runs.last() != Some(&run) {
                    runs.push(run);
                }
            }
        }
        hits
    }
}

/// The blocks that have been chosen for a segment so far.
struct Choice {
    /// For each of the segment's runs, whether a chosen block has it.
    is_found: Vec<bool>,
    excerpts: Vec<Excerpt>,
}

impl Choice {
    /// About how many more of the segment's bytes the blocks `hits` of `file` would supply.
    fn gain<'h>(
        &self,
        file: &FileIndex,
        hits: impl IntoIterator<Item = (&'h usize, &'h Vec<usize>)>,
    ) -> u64 {
        let mut counted = BTreeSet::new();
        let gains = hits.into_iter().map(|(&block, runs)| {
            let new = runs
                .iter()
                .filter(|&&run| !self.is_found[run] && counted.insert(run));
            file.blocks[block].worth(new.count())
        });
        gains.sum()
    }

    /// Chooses the blocks of `file` that help.
    fn draw_on(&mut self, file: &FileIndex, hits: &Hits, parts: &[Part]) {
        let take = |choice: &mut Self, block: usize| {
            choice.excerpts.push(file.blocks[block].excerpt.clone());
            for &run in hits.get(&block).into_iter().flatten() {
                choice.is_found[run] = true;
            }
        };
        // The same range of the old version of a file or entry is always taken. Code in which many
        // addresses have changed has few runs left, and is still a good match.
        for (name, range) in parts {
            let (first, end) = (
                (range.start / BLOCK) as usize,
                range.end.div_ceil(BLOCK) as usize,
            );
            let versions = file.named.get(*name).into_iter().flatten();
            let fitting = versions
                .map(|all| all.end.min(all.start + first)..all.end.min(all.start + end + 1));
            let best = fitting.max_by_key(|blocks| self.gain(file, hits.range(blocks.clone())));
            best.into_iter()
                .flatten()
                .for_each(|block| take(self, block));
        }
        let gain = |choice: &Self, block: usize| choice.gain(file, hits.get_key_value(&block));
        self.take_best_first(hits.keys().copied(), 1, gain, take);
    }

    /// Takes the candidate with the largest gain again and again, while that is at least `least_gain`.
    /// A gain can only fall, so it is computed anew only when its candidate is the next in line.
    fn take_best_first(
        &mut self,
        candidates: impl Iterator<Item = usize>,
        least_gain: u64,
        gain: impl Fn(&Self, usize) -> u64,
        take: impl Fn(&mut Self, usize),
    ) {
        let mut line: BinaryHeap<_> = candidates
            .map(|each| (gain(self, each), Reverse(each)))
            .collect();
        while let Some((known, Reverse(next))) =
            line.pop().filter(|(known, _)| *known >= least_gain)
        {
            match gain(self, next) {
                now if now == known => take(self, next),
                now => line.push((now, Reverse(next))),
            }
        }
    }
}

/// Sorts `excerpts`, and makes one of those that touch.
fn joined(mut excerpts: Vec<Excerpt>) -> Vec<Excerpt> {
    excerpts.sort();
    excerpts.dedup_by(|later, earlier| {
        let touches = (later.file, &later.deflated) == (earlier.file, &earlier.deflated)
            && later.span.start <= earlier.span.end();
        if touches {
            earlier.span.length = later.span.end() - earlier.span.start;
        }
        touches
    });
    excerpts
}
