//! A zip, tar or tar.gz file, by path or URL, pinned by its checksum.

use std::fs;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::location::{Location, without_credentials};
use super::unpack::Unpacker;
use super::web::Client;
use super::{Access, FETCH_FAILED, Fetcher, cache};
use crate::diagnostic::{Code, Failure, IoContext, Result};
use crate::disk::{read, write};
use crate::model::file::Mode;
use crate::settings;

const WRONG_CHECKSUM: Code = Code::problem("checksum-mismatch");

/// A stranger's server could send for ever.
const LARGEST_ANONYMOUS_DOWNLOAD: u64 = 4 << 30;

pub fn fetch(fetcher: &Fetcher, location: &str, sha256: &str) -> Result<PathBuf> {
    cache::folder(fetcher.store, &format!("archive-{sha256}"), |folder, scratch| {
        let source = without_credentials(location);
        let path = match Location::of_archive(location) {
            Location::Local(path) => fetcher.root.join(path),
            _ => download(fetcher, location, &scratch.join("download"))?,
        };
        let mut hasher = Sha256::new();
        let hashed = read::stream(&path, |piece| {
            hasher.update(piece);
            Ok(())
        });
        hashed.cannot("read the archive", &path)?;
        let actual: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        if actual != sha256 {
            let error = WRONG_CHECKSUM
                .error(format!("{source} is not the archive that `sha256` describes"))
                .note(format!("expected {sha256}"))
                .note(format!("found    {actual}"))
                .help("get the archive again; or, if you trust this one, put its checksum in the settings");
            return Err(error.in_file(settings::FILE).into());
        }
        unpack(&path, &Unpacker::new(folder, &source))
    })
}

fn download(fetcher: &Fetcher, url: &str, path: &Path) -> Result<PathBuf> {
    let shown = without_credentials(url);
    let failed = |cause: io::Error| -> Failure {
        let error = FETCH_FAILED.error(format!("cannot download {shown}: {cause}")).in_file(settings::FILE);
        let help = "check `archive` and your connection, then try again; a path to a copy of the file works too";
        fetcher.explain_access(error.help(help)).into()
    };
    fetcher.feedback.notice(&format!("Downloading {shown}"));
    let body = Client::new(url, fetcher.logins()).get("").map_err(failed)?.into_body();
    let progress = fetcher.feedback.progress("KiB", (body.content_length().unwrap_or(0) >> 10) as usize);
    let mut file = write::checkpoint().and_then(|()| fs::File::create(path)).cannot("write", path)?;
    let (mut reader, mut buffer, mut received) = (body.into_reader(), vec![0; 1 << 16], 0);
    loop {
        let cut = |cause| failed(io::Error::other(format!("it broke off after {received} bytes ({cause})")));
        let length = reader.read(&mut buffer).map_err(cut)?;
        if length == 0 {
            return Ok(path.to_owned());
        }
        file.write_all(&buffer[..length]).cannot("write", path)?;
        received += length as u64;
        if fetcher.access == Access::Anonymous && received > LARGEST_ANONYMOUS_DOWNLOAD {
            return Err(failed(io::Error::other("it has more than 4 GiB")));
        }
        progress.set_position(received >> 10);
    }
}

/// Goes by the content: a URL need not end in the file's name.
pub fn unpack(path: &Path, unpacker: &Unpacker) -> Result<()> {
    let (mut file, mut start) = (fs::File::open(path).cannot("read", path)?, Vec::new());
    Read::by_ref(&mut file).take(512).read_to_end(&mut start).and_then(|_| file.rewind()).cannot("read", path)?;
    unpacker.allowance.grant(file.metadata().cannot("inspect", path)?.len());
    let file = BufReader::new(file);
    match &start[..] {
        _ if start.get(257..262) == Some(b"ustar") => untar(file, unpacker),
        [b'P', b'K', ..] => unzip(file, unpacker),
        [0x1f, 0x8b, ..] => untar(flate2::bufread::MultiGzDecoder::new(file), unpacker),
        _ => Err(unpacker.damaged("it is not a zip, tar or tar.gz file")),
    }
}

fn file_mode(bits: u32) -> Mode {
    if bits & 0o100 == 0 { Mode::Regular } else { Mode::Executable }
}

fn unzip(file: impl Read + Seek, unpacker: &Unpacker) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file).map_err(|error| unpacker.damaged(error))?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| unpacker.damaged(error))?;
        // Some Windows tools write their own separator.
        let name = entry.name().map_err(|error| unpacker.damaged(error))?.replace('\\', "/");
        if entry.is_dir() {
            unpacker.place(name.as_bytes())?;
            continue;
        }
        let mode = if entry.is_symlink() { Mode::Link } else { file_mode(entry.unix_mode().unwrap_or(0)) };
        unpacker.add(name.as_bytes(), mode, entry)?;
    }
    Ok(())
}

fn untar(file: impl Read, unpacker: &Unpacker) -> Result<()> {
    use tar::EntryType::{Continuous, Directory, GNUSparse, Link, Regular, Symlink};
    let mut archive = tar::Archive::new(file);
    for entry in archive.entries().map_err(|error| unpacker.damaged(error))? {
        let entry = entry.map_err(|error| unpacker.damaged(error))?;
        let (name, target) =
            (entry.path_bytes().into_owned(), entry.link_name_bytes().unwrap_or_default().into_owned());
        match entry.header().entry_type() {
            Regular | Continuous | GNUSparse if !name.ends_with(b"/") => {
                unpacker.add(&name, file_mode(entry.header().mode().unwrap_or(0)), entry)?
            }
            Symlink => unpacker.add(&name, Mode::Link, &target[..])?,
            Link => unpacker.repeat(&name, &target)?,
            Directory => drop(unpacker.place(&name)?),
            // Devices, pipes and notes on the archive itself are no files of a tree.
            _ => {}
        }
    }
    Ok(())
}
