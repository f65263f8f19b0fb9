//! Opens the changed entries of a built zip file or jar, so that they can be compared with the game's.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};

use zip::result::{ZipError, ZipResult};
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::excerpt::Span;
use super::format::push_value;
use super::limit::{DEEPEST_ZIP, LARGEST_ENTRY};
use super::repack::{LEVELS, Mark, deflate, inflate};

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

/// Whether `file` ends with the last record of a zip file. What comes before the entries does not
/// matter: it may be a script or a program that starts them.
fn ends_like_a_zip(file: &mut (impl Read + Seek)) -> io::Result<bool> {
    /// The record's last two bytes are the length of a comment that follows it.
    const RECORD_SIZE: usize = 22;
    let (size, mut end) = (file.seek(SeekFrom::End(0))?, Vec::new());
    let longest = RECORD_SIZE as u64 + u64::from(u16::MAX);
    file.seek(SeekFrom::Start(size.saturating_sub(longest)))?;
    file.read_to_end(&mut end)?;
    Ok(
        memchr::memmem::rfind_iter(&end, b"PK\x05\x06").any(|start| {
            let record = end[start..].split_first_chunk::<RECORD_SIZE>();
            record.is_some_and(|([.., low, high], comment)| {
                comment.len() == usize::from(u16::from_le_bytes([*low, *high]))
            })
        }),
    )
}

/// Returns the entries of `file` in the order of their bytes, or none if it is no zip file.
pub fn entries(mut file: impl Read + Seek) -> io::Result<Vec<Entry>> {
    let archive = ends_like_a_zip(&mut file)?.then(|| ZipArchive::new(file).ok());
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
            if entry.size > LARGEST_ENTRY {
                return Err(Obstacle::TooLarge(entry.name));
            }
            let Some(content) = inflate(raw, entry.size) else {
                self.bytes.extend(raw);
                continue;
            };
            let mut levels = [usual_level].into_iter().chain(LEVELS);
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
    let mut changed: Vec<usize> = changed_entries(file, depth, is_in_game)
        .map(|(entry, _)| entry.index)
        .collect();
    changed.sort_unstable();
    let mut archive = ZipArchive::new(Cursor::new(file))?;
    if archive.has_duplicate_names() {
        return Err(ZipError::UnsupportedArchive("two entries have one name"));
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
        // An inner jar keeps its bytes if it can, since the outer one may list its hash.
        let inner = Expanded::default().add(&content, depth + 1, is_in_game);
        if let Err(Obstacle::OtherDeflater(_)) = inner {
            content = recompress_at(&content, depth + 1, is_in_game)?;
        }
        writer.start_file_with_options(entry.options().name(entry.name_raw()))?;
        writer.write_all(&content)?;
    }
    Ok([uncounted, &writer.finish()?.into_inner()].concat())
}
