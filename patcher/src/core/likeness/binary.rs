//! Estimates whether half of a binary file's bytes also occur in another file, without holding
//! either in memory.
//!
//! Every run of 32 bytes has a rolling hash. The lowest few hundred hashes are a fair sample of the
//! file, so the share of them that another file has estimates how much of the file it contains. A
//! run that repeats, as padding does, counts once.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::overlap::is_half;

const RUN: usize = 32;
const SAMPLE_SIZE: usize = 256;
/// A file with fewer different runs is little more than its format's header.
const FEWEST_RUNS: usize = 64;

/// A fixed random number for each byte, from SplitMix64.
const NOISE: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        let mut value = (byte as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        table[byte] = value ^ value >> 31;
        byte += 1;
    }
    table
};

/// The hash of the run that ends with `byte`, from that of the run before. The oldest byte is
/// shifted out.
fn roll(hash: u64, byte: u8) -> u64 {
    (hash << 2).wrapping_add(NOISE[byte as usize])
}

/// Returns the hashes of about one in `spacing` of the runs in `bytes`, sorted. A run is chosen by its
/// hash alone, and a wider spacing chooses some of the runs that a narrower one does.
pub fn sampled_runs(bytes: impl Iterator<Item = u8>, spacing: u64) -> Vec<u64> {
    let (bound, mut hash, mut chosen) = (u64::MAX / spacing, 0, Vec::new());
    for (length, byte) in (1_usize..).zip(bytes) {
        hash = roll(hash, byte);
        if hash < bound && length >= RUN && chosen.last() != Some(&hash) {
            chosen.push(hash);
        }
    }
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}

/// The lowest hashes of a file, which is fed in piece by piece.
#[derive(Default)]
pub struct Sample {
    lowest: BTreeSet<u64>,
    hash: u64,
}

impl Sample {
    pub fn feed(&mut self, piece: &[u8]) {
        let mut bound = self.bound();
        for &byte in piece {
            let previous = self.hash;
            self.hash = roll(previous, byte);
            if self.hash < bound && self.hash != previous && self.lowest.insert(self.hash) {
                if self.lowest.len() > SAMPLE_SIZE {
                    self.lowest.pop_last();
                }
                bound = self.bound();
            }
        }
    }

    /// Returns the value that a hash must be below in order to join the sample.
    fn bound(&self) -> u64 {
        match self.lowest.last() {
            Some(&highest) if self.lowest.len() == SAMPLE_SIZE => highest,
            _ => u64::MAX,
        }
    }

    /// Whether the file has enough different runs for a match to mean anything.
    pub fn is_large_enough(&self) -> bool {
        self.lowest.len() >= FEWEST_RUNS
    }
}

/// Looks for several samples in one file that is fed to it piece by piece.
pub struct Search<'a> {
    samples: &'a [&'a Sample],
    /// Whether each of their hashes was found.
    found: HashMap<u64, bool>,
    highest: u64,
    hash: u64,
}

impl<'a> Search<'a> {
    pub fn new(samples: &'a [&'a Sample]) -> Self {
        let hashes = samples.iter().flat_map(|sample| &sample.lowest);
        Self {
            samples,
            highest: hashes.clone().copied().max().unwrap_or(0),
            found: hashes.map(|&hash| (hash, false)).collect(),
            hash: 0,
        }
    }

    pub fn feed(&mut self, piece: &[u8]) {
        for &byte in piece {
            self.hash = roll(self.hash, byte);
            if self.hash <= self.highest
                && let Some(is_found) = self.found.get_mut(&self.hash)
            {
                *is_found = true;
            }
        }
    }

    /// For each sample, how many of its hashes the file has, if that is half or more.
    pub fn matches(&self) -> impl Iterator<Item = Option<usize>> {
        self.samples.iter().map(|sample| {
            let found = sample.lowest.iter().filter(|hash| self.found[hash]).count();
            (sample.is_large_enough() && is_half(found, sample.lowest.len())).then_some(found)
        })
    }
}

/// Whether about half of the bytes of `new`, or more, occur in `old`.
pub fn holds_half_of(old: &[u8], new: &[u8]) -> bool {
    let mut sample = Sample::default();
    sample.feed(new);
    let samples = [&sample];
    let mut search = Search::new(&samples);
    search.feed(old);
    search.matches().flatten().count() > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(seed: u64, length: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..length).map(|_| random.u8(..)).collect()
    }

    #[test]
    fn shared_bytes_count_wherever_they_lie_and_shared_padding_does_not() {
        let old = [noise(1, 9000), vec![0; 90_000]].concat();
        assert!(holds_half_of(
            &old,
            &[&noise(2, 3001), &old[1..7000]].concat()
        ));
        assert!(!holds_half_of(
            &old,
            &[&noise(2, 7001), &old[1..3000]].concat()
        ));
        assert!(!holds_half_of(
            &old,
            &[noise(2, 9000), vec![0; 90_000]].concat()
        ));
    }
}
