//! Reads zip files, tar files and their compressions, and writes zip files.

use std::io::{BufReader, Cursor, Read, Seek, Write};
use std::path::Path;
use std::{fs, io};

use zip::write::SimpleFileOptions;
use zip::{DateTime, System, ZipWriter};

use super::read;
use super::scan::Listing;
use super::unpack::Unpacker;
use crate::core::diagnostic::{IoContext, Result};
use crate::core::exchange::parse::UNREADABLE;
use crate::core::file::{Content, Mode};
use std::io::BufRead;

/// Goes by the content: a URL need not end in the file's name.
pub fn unpack(path: &Path, unpacker: &Unpacker) -> Result<()> {
    let (mut file, mut start) = (fs::File::open(path).cannot("read", path)?, Vec::new());
    Read::by_ref(&mut file)
        .take(512)
        .read_to_end(&mut start)
        .and_then(|_| file.rewind())
        .cannot("read", path)?;
    unpacker
        .allowance
        .grant(file.metadata().cannot("inspect", path)?.len());
    let file = BufReader::new(file);
    match &start[..] {
        _ if start.get(257..262) == Some(b"ustar") => untar(file, unpacker),
        [b'P', b'K', ..] => unzip(file, unpacker),
        _ => match decompressor(&start, file) {
            Some(tar) => untar(tar, unpacker),
            None => Err(unpacker.damaged(
                "it is not a zip file or a supported tar file. A tar file must be \
                         uncompressed, or compressed with gzip, xz or bzip2",
            )),
        },
    }
}

/// Returns a reader of what `packed` holds, if its first bytes, `start`, are those of gzip, xz or bzip2.
/// Each may be several streams in a row, as parallel packers write them.
fn decompressor<'r>(start: &[u8], packed: impl BufRead + 'r) -> Option<Box<dyn Read + 'r>> {
    /// An xz file states how much memory it needs. `xz -9` asks for 65 MiB.
    const MOST_KIB_FOR_XZ: u32 = 1 << 20;
    match start {
        [0x1f, 0x8b, ..] => Some(Box::new(flate2::bufread::MultiGzDecoder::new(packed))),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Box::new(lzma_rust2::XzReader::new_mem_limit(
            packed,
            true,
            MOST_KIB_FOR_XZ,
        ))),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
            Some(Box::new(bzip2::bufread::MultiBzDecoder::new(packed)))
        }
        _ => None,
    }
}

fn file_mode(bits: u32) -> Mode {
    if bits & 0o100 == 0 {
        Mode::Regular
    } else {
        Mode::Executable
    }
}

fn unzip(file: impl Read + Seek, unpacker: &Unpacker) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file).map_err(|error| unpacker.damaged(error))?;
    for index in 0..archive.len() {
        let entry = archive
            .by_index(index)
            .map_err(|error| unpacker.damaged(error))?;
        // Some Windows tools write their own separator.
        let name = entry
            .name()
            .map_err(|error| unpacker.damaged(error))?
            .replace('\\', "/");
        if entry.is_dir() {
            unpacker.add_folder(name.as_bytes())?;
            continue;
        }
        let mode = if entry.is_symlink() {
            Mode::Link
        } else {
            file_mode(entry.unix_mode().unwrap_or(0))
        };
        unpacker.add(name.as_bytes(), mode, entry)?;
    }
    Ok(())
}

fn untar(file: impl Read, unpacker: &Unpacker) -> Result<()> {
    use tar::EntryType::{Continuous, Directory, GNUSparse, Link, Regular, Symlink};
    let mut archive = tar::Archive::new(file);
    for entry in archive.entries().map_err(|error| unpacker.damaged(error))? {
        let entry = entry.map_err(|error| unpacker.damaged(error))?;
        let (name, target) = (
            entry.path_bytes().into_owned(),
            entry.link_name_bytes().unwrap_or_default().into_owned(),
        );
        match entry.header().entry_type() {
            Regular | Continuous | GNUSparse if !name.ends_with(b"/") => {
                unpacker.add(&name, file_mode(entry.header().mode().unwrap_or(0)), entry)?
            }
            Symlink => unpacker.add(&name, Mode::Link, &target[..])?,
            Link => unpacker.repeat(&name, &target)?,
            Directory => unpacker.add_folder(&name)?,
            // Devices, pipes and notes on the archive itself are no files of a tree.
            _ => {}
        }
    }
    Ok(())
}

/// Its bytes follow from the files' names, modes and contents alone. All lies in the one folder `name`.
pub fn zipped(name: &str, listing: &Listing) -> Result<Vec<u8>> {
    let plain = SimpleFileOptions::default()
        .last_modified_time(DateTime::default())
        .system(System::Unix);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, entry) in listing {
        let (path, file) = (format!("{name}/{path}"), entry.read()?);
        let permissions = if entry.mode == Mode::Executable {
            0o755
        } else {
            0o644
        };
        let mut add = || -> io::Result<()> {
            if let (Mode::Link, Some(target)) = (file.mode, file.content.bytes()) {
                return Ok(zip.add_symlink(&path, String::from_utf8_lossy(target), plain)?);
            }
            zip.start_file(
                &path,
                plain
                    .unix_permissions(permissions)
                    .large_file(entry.size >= u32::MAX.into()),
            )?;
            match &file.content {
                Content::Bytes(bytes) => zip.write_all(bytes),
                Content::Streamed { source, .. } => {
                    read::stream(source, |piece| zip.write_all(piece)).map(drop)
                }
            }
        };
        add().cannot("pack", Path::new(&path))?;
    }
    Ok(zip
        .finish()
        .map_err(io::Error::from)
        .cannot("pack", Path::new(name))?
        .into_inner())
}

/// Returns the text in a compressed patch, which may be as long as any other, or `None` if `bytes` are not
/// compressed in a known way. `name` is the file's for diagnostics.
pub fn decompressed(bytes: &[u8], name: &str) -> Result<Option<Vec<u8>>> {
    let Some(reader) = decompressor(bytes, bytes) else {
        return Ok(None);
    };
    let (mut text, mut limited) = (Vec::new(), reader.take(read::MAX_TEXT_BYTES + 1));
    limited.read_to_end(&mut text).map_err(|error| {
        UNREADABLE
            .error(format!("this file cannot be unpacked: {error}"))
            .in_file(name)
            .help("get an undamaged copy of the file, then try again")
    })?;
    if limited.limit() == 0 {
        Err(read::too_large(name, text.len() as u64))
    } else {
        Ok(Some(text))
    }
}
