//! Makes the body of one built file.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::delta::Delta;
use super::excerpt::{Excerpt, ExcerptReader, Game};
use super::format::{PackedFile, push_frame, push_value};
use super::game_index::GameIndex;
use super::limit::{Budget, LARGEST_BUFFER, LONGEST_SEGMENT};
use super::zips::{self, Expanded, Obstacle};
use crate::core::diagnostic::{Code, Failure, Result};
use crate::core::file::Digest;
use crate::core::path::TreePath;

pub const CANNOT_SHIP: Code = Code::problem("cannot-ship");

pub struct Encoded {
    pub file: PackedFile,
    pub body: Vec<u8>,
    /// Whether this is a zip file that players get with the same entries, but with other bytes.
    pub is_recompressed: bool,
}

pub struct Encoder<G> {
    index: GameIndex,
    reader: Mutex<ExcerptReader<G>>,
}

impl<G: Game + Send> Encoder<G> {
    pub fn new(index: GameIndex, game: G) -> Self {
        Self {
            index,
            reader: Mutex::new(ExcerptReader::new(game)),
        }
    }

    /// `bytes` are those of the built file `path`. `note` is shown each segment, and the game's bytes
    /// that it draws on.
    pub fn encode(
        &self,
        path: &TreePath,
        mut bytes: Vec<u8>,
        is_executable: bool,
        note: impl Fn(&[u8], &[u8]) + Sync,
    ) -> Result<Encoded> {
        let index = &self.index;
        let is_in_game = |raw: &[u8]| index.has_entry(raw);
        let mut expanded = zips::expand(&bytes, &is_in_game);
        let is_recompressed = matches!(expanded, Err(Obstacle::OtherDeflater(_)));
        if is_recompressed {
            bytes = zips::recompress(&bytes, &is_in_game).map_err(|error| {
                refusal(
                    path,
                    format!("this archive cannot be compressed again for the pack: {error}"),
                )
            })?;
            expanded = zips::expand(&bytes, &is_in_game);
        }
        let expanded = expanded.map_err(|obstacle| obstacle.refusal(path))?;
        let (size, digest) = (bytes.len(), Digest::of(&bytes));
        drop(bytes);

        let segments = segments(path, &expanded, size, index);
        let excerpts = segments.iter().flat_map(|(_, excerpts)| excerpts);
        let used = Vec::from_iter(
            excerpts
                .map(|excerpt| excerpt.file)
                .collect::<BTreeSet<_>>(),
        );
        let sources: Vec<TreePath> = used.iter().map(|&file| index.paths[file].clone()).collect();
        let encoded = segments.into_par_iter().map(|(range, mut excerpts)| {
            for excerpt in &mut excerpts {
                excerpt.file = used.partition_point(|&file| file < excerpt.file);
            }
            let (old, new) = (self.read(&sources, &excerpts)?, &expanded.bytes[range]);
            note(new, &old);
            Ok(frames_of(&excerpts, Delta::between(&old, new)))
        });
        let mut body = Vec::new();
        push_frame(&mut body, &expanded.marks);
        body.extend(encoded.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        let file = PackedFile {
            is_executable,
            size: size as u64,
            digest,
            sources,
            body_size: body.len() as u64,
        };
        Ok(Encoded {
            file,
            body,
            is_recompressed,
        })
    }

    fn read(&self, files: &[TreePath], excerpts: &[Excerpt]) -> Result<Vec<u8>> {
        let (mut reader, mut bytes) = (
            self.reader.lock().unwrap_or_else(PoisonError::into_inner),
            Vec::new(),
        );
        for excerpt in excerpts {
            reader.read(files, excerpt, &mut bytes, &mut Budget::unlimited())?;
        }
        Ok(bytes)
    }
}

impl Obstacle {
    fn refusal(&self, path: &TreePath) -> Failure {
        let (name, why) = match self {
            Self::OtherDeflater(name) => (name, "cannot be compressed again to the same bytes"),
            Self::TooLarge(name) => (
                name,
                "is larger than 1 GiB, which is the limit for a changed file inside an archive",
            ),
        };
        refusal(
            path,
            format!("`{}` in this archive {why}", String::from_utf8_lossy(name)),
        )
    }
}

fn refusal(path: &TreePath, message: String) -> Failure {
    let error = CANNOT_SHIP.error(message).in_file(path);
    error
        .note(
            "if the archive were shipped as it is, the pack would contain the parts of it that \
             come from the game",
        )
        .help("change the build so that it stores the files in this archive without compression")
        .into()
}

/// Cuts `expanded` into segments, each with its excerpts. `file_size` is the size before expanding.
fn segments(
    path: &TreePath,
    expanded: &Expanded,
    file_size: usize,
    index: &GameIndex,
) -> Vec<(Range<usize>, Vec<Excerpt>)> {
    let size = expanded.bytes.len();
    // An install holds a segment's excerpts in memory, so a segment is only a part of the file.
    let longest = (file_size / 4).clamp(2 << 20, LONGEST_SEGMENT);
    let starts = Vec::from_iter((0..size).step_by(longest));
    starts
        .into_par_iter()
        .flat_map_iter(|start| fit(path, expanded, start..size.min(start + longest), index))
        .collect()
}

/// Finds the excerpts for `range`. If they are too large together, its halves become segments of their own.
fn fit(
    path: &TreePath,
    expanded: &Expanded,
    range: Range<usize>,
    index: &GameIndex,
) -> Vec<(Range<usize>, Vec<Excerpt>)> {
    let (start, end) = (range.start as u64, range.end as u64);
    let entries = expanded.entries.iter().filter_map(|(name, span)| {
        let (first, last) = (span.start.max(start), span.end().min(end));
        (first < last).then(|| (&name[..], first - span.start..last - span.start))
    });
    let whole_file = expanded.marks.is_empty().then_some((&[][..], start..end));
    let names = Vec::from_iter(whole_file.into_iter().chain(entries));
    let excerpts = index.excerpts_for(path, &expanded.bytes[range.clone()], &names);
    if excerpts
        .iter()
        .map(|excerpt| excerpt.span.length)
        .sum::<u64>()
        <= LARGEST_BUFFER as u64
    {
        return vec![(range, excerpts)];
    }
    let middle = range.start.midpoint(range.end);
    let halves = [range.start..middle, middle..range.end].into_iter();
    halves
        .flat_map(|half| fit(path, expanded, half, index))
        .collect()
}

fn frames_of(excerpts: &[Excerpt], delta: Delta) -> Vec<u8> {
    let mut listed = Vec::new();
    excerpts
        .iter()
        .for_each(|excerpt| push_value(&mut listed, excerpt));
    let mut segment = Vec::new();
    for content in [
        listed,
        delta.steps,
        delta.gaps,
        delta.changes,
        delta.literals,
    ] {
        push_frame(&mut segment, &content);
    }
    segment
}
