//! Reads files without following links, and without holding large binaries in memory.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use crate::core::diagnostic::{IoContext, LIMIT, Result};
use crate::core::file::{Content, Digest, File, Identity, Mode};
use crate::core::text::has_utf16_bom;

pub const MAX_TEXT_BYTES: u64 = 256 << 20;
/// Binary files above this size are streamed.
pub const SMALL_BYTES: u64 = 1 << 20;

pub fn has_run_bit(metadata: &fs::Metadata) -> bool {
    cfg_select! {
        unix => { std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 }
        _ => { let _ = metadata; false }
    }
}

/// Whether this is the file `._NAME` in which macOS keeps the attributes of `NAME`, in an archive or on
/// a disk that has no place for them.
pub fn is_apple_double(path: &Path) -> bool {
    const MAGIC: [u8; 4] = [0, 5, 0x16, 7];
    let mut start = [0; MAGIC.len()];
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
        && fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file())
        && fs::File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
        && start == MAGIC
}

/// `None` when there is no such file.
pub fn optional(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if is_absence(&error) => Ok(None),
        read => read.map(Some).cannot("read", path),
    }
}

/// A text file that the user names. `name` is for the refusal of one that is too large.
pub fn text_file(path: &Path, name: &str) -> Result<Vec<u8>> {
    let size = fs::metadata(path).cannot("read", path)?.len();
    if size > MAX_TEXT_BYTES {
        return Err(too_large(name, size));
    }
    fs::read(path).cannot("read", path)
}

pub fn is_absence(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

/// A file's bytes, or a link's target. `size` is what the file had when it was listed.
pub fn bytes(path: &Path, mode: Mode, size: u64) -> Result<Vec<u8>> {
    // On Windows, a link that the patcher wrote is a file that holds its target.
    if mode == Mode::Link && (cfg!(unix) || path.is_symlink()) {
        return Ok(fs::read_link(path)
            .cannot("read the link", path)?
            .into_os_string()
            .into_encoded_bytes());
    }
    let read = || {
        let (mut file, mut bytes) = (fs::File::open(path)?, vec![0; size as usize + 1]);
        let length = file.read(&mut bytes).or_else(|error| {
            if error.kind() == io::ErrorKind::Interrupted {
                Ok(0)
            } else {
                Err(error)
            }
        })?;
        bytes.truncate(length);
        // A read that had room for more, and gave just the size that is expected, met the file's end.
        if length as u64 != size || size == 0 {
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    read().cannot("read", path)
}

/// Feeds a file to `consume` piece by piece, and gives its digest.
pub fn stream(path: &Path, mut consume: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<Digest> {
    let mut file = fs::File::open(path)?;
    let mut hasher = blake3::Hasher::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(hasher.finalize().into()),
            Ok(length) => {
                hasher.update(&buffer[..length]);
                consume(&buffer[..length])?;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// The digest of a large file, if it is binary. `name` is for the refusal of a text that is too large.
pub fn digest_if_binary(path: &Path, name: &str, size: u64) -> Result<Option<Digest>> {
    let (mut seen, mut has_nul, mut is_utf16) = (0, false, false);
    let digest = stream(path, |piece| {
        // UTF-32 starts like UTF-16, and counts as binary.
        is_utf16 |= seen == 0 && has_utf16_bom(piece) && piece.get(2..4) != Some(b"\0\0");
        has_nul |= memchr::memchr(0, piece).is_some();
        seen += piece.len() as u64;
        let is_text = is_utf16 || !has_nul && seen > MAX_TEXT_BYTES;
        if is_text && size > MAX_TEXT_BYTES {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(())
        }
    });
    match digest {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(too_large(name, size)),
        digest => Ok(Some(digest.cannot("read", path)?).filter(|_| has_nul && !is_utf16)),
    }
}

pub fn too_large(name: &str, size: u64) -> crate::core::diagnostic::Failure {
    let error = LIMIT.error(format!(
        "this file is {} MiB in size, but the limit for a text file or patch is 256 MiB",
        size.div_ceil(1 << 20)
    ));
    error
        .in_file(name)
        .help("split the file, or list it under `ignore` in `patcher.toml`")
        .into()
}

/// The digest of the file or link at `path`; `None` for nothing, or a folder.
pub fn digest_at(path: &Path) -> Result<Option<Digest>> {
    Ok(identity_at(path)?.map(|identity| identity.digest))
}

/// The file at `path`, if it is the one that is `wanted`.
#[cfg(feature = "full")]
pub fn file_with(path: &Path, wanted: Identity) -> Option<File> {
    let content = Content::Streamed {
        source: path.to_owned(),
        digest: wanted.digest,
    };
    loaded(&File {
        mode: wanted.mode,
        content,
    })
    .ok()
}

pub fn identity_at(path: &Path) -> Result<Option<Identity>> {
    let Some((mode, size)) = mode_and_size(path)? else {
        return Ok(None);
    };
    let digest = if mode == Mode::Link || size <= SMALL_BYTES {
        Digest::of(&bytes(path, mode, size)?)
    } else {
        stream(path, |_| Ok(())).cannot("read", path)?
    };
    Ok(Some(Identity { mode, digest }))
}

/// Of the file or link at `path`; `None` for nothing, or a folder.
pub fn mode_and_size(path: &Path) -> Result<Option<(Mode, u64)>> {
    let metadata = match fs::symlink_metadata(path) {
        Err(error) if is_absence(&error) => return Ok(None),
        metadata => metadata.cannot("inspect", path)?,
    };
    let mode = match metadata.is_file() {
        true if has_run_bit(&metadata) => Some(Mode::Executable),
        true => Some(Mode::Regular),
        false => metadata.is_symlink().then_some(Mode::Link),
    };
    Ok(mode.map(|mode| (mode, metadata.len())))
}

/// `file` with all its content in memory, however large.
pub fn loaded(file: &File) -> Result<File> {
    match &file.content {
        Content::Bytes(_) => Ok(file.clone()),
        Content::Streamed { source, .. } => Ok(File {
            mode: file.mode,
            content: fs::read(source).cannot("read", source)?.into(),
        }),
    }
}

/// Gives `consume` all of `content`, without loading a large file whole.
pub fn each_piece(content: &Content, mut consume: impl FnMut(&[u8])) -> Result<()> {
    match content {
        Content::Bytes(bytes) => consume(bytes),
        Content::Streamed { source, .. } => {
            let consume = |piece: &[u8]| {
                consume(piece);
                Ok(())
            };
            stream(source, consume).cannot("read", source)?;
        }
    }
    Ok(())
}

/// Loads the large ones among `files`.
pub fn load_all<'f>(files: impl IntoIterator<Item = &'f mut File>) -> Result<()> {
    for file in files {
        *file = loaded(file)?;
    }
    Ok(())
}

/// See [`super::write::is_untouched`].
pub fn is_untouched(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| super::write::is_untouched(&metadata))
}
