//! A zip or tar file, by path or URL, pinned by its checksum.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{FETCH_FAILED, Fetcher, cache};
use crate::core::diagnostic::{Code, IoContext, Result, list_some};
use crate::core::location::{Location, without_credentials};
use crate::core::names::SETTINGS_FILE;
use crate::sys::scratch::Scratch;
use crate::sys::unpack::Unpacker;
use crate::sys::{read, web};

const EMPTY_FOLDER: Code = Code::problem("empty-folder");
const WRONG_CHECKSUM: Code = Code::problem("checksum-mismatch");

pub fn fetch(fetcher: &Fetcher, location: &str, sha256: &str) -> Result<PathBuf> {
    cache::folder(fetcher, &format!("archive-{sha256}"), |folder, scratch| {
        let source = without_credentials(location);
        let path = on_disk(fetcher, location, scratch)?;
        let actual = checksum(&path)?;
        if actual != sha256 {
            let error = WRONG_CHECKSUM
                .error(format!(
                    "the checksum of {source} does not match `sha256` in `patcher.toml`"
                ))
                .note(format!("expected {sha256}"))
                .note(format!("found    {actual}"))
                .help(
                    "get the archive again. If you trust this copy, set `sha256` to the \
                     checksum that was found",
                );
            return Err(error.in_file(SETTINGS_FILE).into());
        }
        let unpacker = Unpacker::new(folder, &source);
        crate::sys::archive::unpack(&path, &unpacker)?;
        let empty = unpacker.empty_folders();
        if !empty.is_empty() {
            let warning = EMPTY_FOLDER.warning(format!(
                "the archive has empty folders, which will not be created in the tree: {}",
                list_some(empty)
            ));
            let help = "if the game needs such a folder, create it in the tree with a file such \
                 as `.keep` inside, then run `patcher extract-patches`";
            fetcher.feedback.report(warning.help(help));
        }
        Ok(())
    })
}

fn checksum(path: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    let hashed = read::stream(path, |piece| {
        hasher.update(piece);
        Ok(())
    });
    hashed.cannot("read the archive", path)?;
    Ok(hasher
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}

/// Caches an archive whose checksum is not known yet, and returns that checksum.
pub fn first_fetch(fetcher: &Fetcher, location: &str) -> Result<String> {
    let scratch = Scratch::new(fetcher.store)?;
    let path = on_disk(fetcher, location, &scratch.folder)?;
    let sha256 = checksum(&path)?;
    fetch(fetcher, &path.to_string_lossy(), &sha256).map(|_| sha256)
}

/// Returns the archive's path, after downloading it into `scratch` if it is remote.
fn on_disk(fetcher: &Fetcher, location: &str, scratch: &Path) -> Result<PathBuf> {
    match Location::of_archive(&fetcher.expand(location)?) {
        Location::Local(path) => Ok(fetcher.root.join(path)),
        _ => download(fetcher, location, &scratch.join("download")),
    }
}

fn download(fetcher: &Fetcher, url: &str, path: &Path) -> Result<PathBuf> {
    let shown = without_credentials(url);
    fetcher.feedback.notice(&format!("Downloading {shown}"));
    let url = fetcher.store.with_credentials(url);
    web::download(&url, fetcher.logins(), path, fetcher.feedback)?.map_err(|cause| {
        let error = FETCH_FAILED
            .error(format!("cannot download {shown}: {cause}"))
            .in_file(SETTINGS_FILE);
        let help = "check the address in `archive` and your connection, then try again. You can \
             also set `archive` to the path of a local copy";
        fetcher.explain_access(error.help(help))
    })?;
    Ok(path.to_owned())
}
