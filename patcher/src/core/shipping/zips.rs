//! Opens the changed entries of a built zip file or jar, so that they can be compared with the game's.
//! A gzip file counts as a zip file with one entry.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

use zip::result::{ZipError, ZipResult};
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::excerpt::Span;
use super::format::push_value;
use super::limit::{DEEPEST_ZIP, LARGEST_ENTRY};
use super::repack::{LEVELS, Mark, deflate, inflate};

/// Deflate can shrink nothing by more than this.
const MOST_DEFLATED_RATIO: u64 = 1032;

/// An entry that is stored or deflated, and not encrypted.
pub struct Entry {
    index: usize,
    pub name: Vec<u8>,
    /// Where its bytes lie in the zip file.
    pub span: Span,
    pub is_deflated: bool,
    /// The size of its content.
    pub size: u64,
}

/// Returns how many bytes follow the last record of the zip file `file`, or `None` if it is no zip file.
///
/// A script or a program may stand before the entries, or a signature after them. With something at
/// both ends, the zip file is only a part of some other format.
fn bytes_after_zip(file: &mut (impl Read + Seek), start: &[u8]) -> io::Result<Option<usize>> {
    /// The record's last two bytes are the length of a comment that follows it.
    const RECORD_SIZE: usize = 22;
    let (size, mut end) = (file.seek(SeekFrom::End(0))?, Vec::new());
    let longest = RECORD_SIZE as u64 + u64::from(u16::MAX);
    file.seek(SeekFrom::Start(size.saturating_sub(longest)))?;
    file.read_to_end(&mut end)?;
    Ok(
        memchr::memmem::rfind_iter(&end, b"PK\x05\x06").find_map(|at| {
            let ([.., low, high], rest) = end[at..].split_first_chunk::<RECORD_SIZE>()?;
            let after = rest
                .len()
                .checked_sub(u16::from_le_bytes([*low, *high]).into())?;
            (after == 0 || start.starts_with(b"PK\x03\x04")).then_some(after)
        }),
    )
}

const GZIP_START: &[u8] = b"\x1f\x8b\x08";

/// A gzip file has a header, the deflated content, its checksum in 4 bytes, and its size in 4 more.
fn gzip_entry(file: &mut (impl Read + Seek)) -> io::Result<Entry> {
    let (end, mut size) = (file.seek(SeekFrom::End(-4))?, [0; 4]);
    file.read_exact(&mut size).and_then(|()| file.rewind())?;
    // The decoder has read the header once it is made.
    let mut decoder = flate2::bufread::GzDecoder::new(io::BufReader::new(file));
    let start = decoder.get_mut().stream_position()?;
    Ok(Entry {
        index: 0,
        name: b"the content".to_vec(),
        span: Span {
            start,
            length: end.saturating_sub(start + 4),
        },
        is_deflated: true,
        size: u32::from_le_bytes(size).into(),
    })
}

/// Returns the entries of `file` in the order of their bytes, or none if it is no zip file.
pub fn entries(mut file: impl Read + Seek) -> io::Result<Vec<Entry>> {
    let mut start = Vec::new();
    file.rewind()?;
    file.by_ref().take(4).read_to_end(&mut start)?;
    if start.len() == 4 && start.starts_with(GZIP_START) {
        return gzip_entry(&mut file).map(|entry| vec![entry]);
    }
    let archive = bytes_after_zip(&mut file, &start)?.map(|_| ZipArchive::new(file).ok());
    let Some(mut archive) = archive.flatten() else {
        return Ok(Vec::new());
    };
    let count = archive.len();
    let describe = |index| {
        let entry = archive.by_index_raw(index).ok()?;
        let is_deflated = entry.compression() == CompressionMethod::Deflated;
        let is_readable = is_deflated || entry.compression() == CompressionMethod::Stored;
        (is_readable && !entry.encrypted()).then_some(Entry {
            index,
            name: entry.name_raw().to_vec(),
            span: Span {
                start: entry.data_start()?,
                length: entry.compressed_size(),
            },
            is_deflated,
            size: entry.size(),
        })
    };
    let mut entries: Vec<Entry> = (0..count).filter_map(describe).collect();
    entries.sort_by_key(|entry| entry.span);
    entries.dedup_by(|later, earlier| later.span.start < earlier.span.end());
    Ok(entries)
}

/// A built file with its changed entries inflated.
#[derive(Default)]
pub struct Expanded {
    pub bytes: Vec<u8>,
    /// Each a [`Mark`].
    pub marks: Vec<u8>,
    /// The name of each inflated entry, and where it lies in `bytes`.
    pub entries: Vec<(Vec<u8>, Span)>,
    last_mark: usize,
}

/// Why a file cannot be expanded. Each names an entry.
pub enum Obstacle {
    /// It was deflated by another library than zlib, so an install could not give it the same bytes.
    OtherDeflater(Vec<u8>),
    TooLarge(Vec<u8>),
}

/// Says whether an entry of the game has exactly these compressed bytes. Such an entry stays as it is.
pub type IsInGame<'a> = &'a dyn Fn(&[u8]) -> bool;

pub fn expand(file: &[u8], is_in_game: IsInGame) -> Result<Expanded, Obstacle> {
    let mut expanded = Expanded::default();
    expanded.add(file, 0, is_in_game).map(|()| expanded)
}

/// Returns the entries of `file` that the game does not have, each with its compressed bytes. The
/// file lies `depth` zip files deep.
fn changed_entries<'a>(
    file: &'a [u8],
    depth: usize,
    is_in_game: IsInGame<'a>,
) -> impl Iterator<Item = (Entry, &'a [u8])> {
    let found = (depth < DEEPEST_ZIP).then(|| entries(Cursor::new(file)).ok());
    found
        .flatten()
        .into_iter()
        .flatten()
        .filter_map(move |entry| {
            let raw = entry.span.of(file).filter(|raw| !is_in_game(raw))?;
            Some((entry, raw))
        })
}

impl Expanded {
    fn add(&mut self, file: &[u8], depth: usize, is_in_game: IsInGame) -> Result<(), Obstacle> {
        let (mut done, mut usual_level) = (0, LEVELS[0]);
        for (entry, raw) in changed_entries(file, depth, is_in_game) {
            self.bytes.extend(&file[done..entry.span.start as usize]);
            done = entry.span.end() as usize;
            if !entry.is_deflated {
                self.add(raw, depth + 1, is_in_game)?;
                continue;
            }
            // The size is only a claim, and in a file that merely starts like gzip it is any number.
            if entry.size > LARGEST_ENTRY && entry.size / MOST_DEFLATED_RATIO <= entry.span.length {
                return Err(Obstacle::TooLarge(entry.name));
            }
            let Some(content) = inflate(raw, entry.size.min(LARGEST_ENTRY)) else {
                self.bytes.extend(raw);
                continue;
            };
            let others = LEVELS
                .into_iter()
                .filter(move |&level| level != usual_level);
            let mut levels = [usual_level].into_iter().chain(others);
            match levels.find(|&level| deflate(&content, level) == raw) {
                Some(level) => usual_level = level,
                None => return Err(Obstacle::OtherDeflater(entry.name)),
            }
            self.mark(Some(usual_level));
            let start = self.bytes.len() as u64;
            self.add(&content, depth + 1, is_in_game)?;
            let length = self.bytes.len() as u64 - start;
            self.entries.push((entry.name, Span { start, length }));
            self.mark(None);
        }
        self.bytes.extend(&file[done..]);
        Ok(())
    }

    fn mark(&mut self, level: Option<u8>) {
        let distance = (self.bytes.len() - self.last_mark) as u64;
        push_value(&mut self.marks, &Mark { distance, level });
        self.last_mark = self.bytes.len();
    }
}

/// Writes the zip file `file` anew, with its changed entries deflated by zlib. The entries keep their
/// order, names, contents, dates and modes.
pub fn recompress(file: &[u8], is_in_game: IsInGame) -> ZipResult<Vec<u8>> {
    recompress_at(file, 0, is_in_game)
}

fn recompress_at(file: &[u8], depth: usize, is_in_game: IsInGame) -> ZipResult<Vec<u8>> {
    // An inner jar keeps its bytes if it can, since the outer one may list its hash.
    let reproducible =
        |content: Vec<u8>| match Expanded::default().add(&content, depth + 1, is_in_game) {
            Err(Obstacle::OtherDeflater(_)) => recompress_at(&content, depth + 1, is_in_game),
            _ => Ok(content),
        };
    if file.starts_with(GZIP_START) {
        let (mut content, header) = (Vec::new(), gzip_entry(&mut Cursor::new(file))?.span.start);
        flate2::bufread::GzDecoder::new(file).read_to_end(&mut content)?;
        let (content, mut checksum) = (reproducible(content)?, flate2::Crc::new());
        checksum.update(&content);
        let trailer = [checksum.sum(), checksum.amount()].map(u32::to_le_bytes);
        return Ok([
            &file[..header as usize],
            &deflate(&content, LEVELS[0]),
            trailer.as_flattened(),
        ]
        .concat());
    }
    let mut changed: Vec<usize> = changed_entries(file, depth, is_in_game)
        .map(|(entry, _)| entry.index)
        .collect();
    changed.sort_unstable();
    let mut archive = ZipArchive::new(Cursor::new(file))?;
    if archive.has_duplicate_names() {
        return Err(ZipError::UnsupportedArchive(
            "two files in the archive have the same name",
        ));
    }
    let mut first_entry = archive.central_directory_start();
    for index in 0..archive.len() {
        first_entry = first_entry.min(archive.by_index_raw(index)?.header_start());
    }
    // What stands before the entries stays. The zip file's offsets count either all of it or none.
    let (uncounted, counted) =
        file[..first_entry as usize].split_at(archive.offset().min(first_entry) as usize);
    let mut start = Cursor::new(Vec::new());
    start.write_all(counted)?;
    let mut writer = ZipWriter::new(start);
    writer.set_raw_comment(archive.comment().into())?;
    for index in 0..archive.len() {
        if changed.binary_search(&index).is_err() {
            writer.raw_copy_file(archive.by_index_raw(index)?)?;
            continue;
        }
        let (mut entry, mut content) = (archive.by_index(index)?, Vec::new());
        entry.read_to_end(&mut content)?;
        writer.start_file_with_options(entry.options().name(entry.name_raw()))?;
        writer.write_all(&reproducible(content)?)?;
    }
    let after = bytes_after_zip(&mut Cursor::new(file), file)?.unwrap_or(0);
    Ok([
        uncounted,
        &writer.finish()?.into_inner(),
        &file[file.len() - after..],
    ]
    .concat())
}
