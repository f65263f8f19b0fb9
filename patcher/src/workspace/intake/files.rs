//! Reads mail patches and quilt series from disk.

use std::path::Path;

use super::SKIPPED;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::exchange::apply::Incoming;
use crate::core::exchange::description;
use crate::core::exchange::description::{reroll_prefix, title_of_file};
use crate::core::exchange::parse::{self, Message, UNREADABLE};
use crate::core::location::without_credentials;
use crate::sources::FETCH_FAILED;
use crate::sys::feedback::Feedback;
use crate::sys::scratch::Scratch;
use crate::sys::web::{self, Logins};
use crate::sys::{Store, archive, path, read};

/// Returns the names of the `.patch`, `.diff`, `.eml` and `.mbox` files in `folder`, including
/// compressed ones but not hidden ones. They are sorted by leading number and then by name, and
/// those without a number come first:
///
/// ```text
/// intro.eml   2-b.patch.gz   10-a.patch
/// ```
pub fn mail_files(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for name in path::names_in(folder)? {
        let extension = description::without_compression(&name)
            .rsplit_once('.')
            .map(|(_, extension)| extension.to_lowercase());
        let is_mail = extension
            .is_some_and(|extension| ["patch", "diff", "eml", "mbox"].contains(&&*extension));
        names.extend((is_mail && !name.starts_with('.')).then_some(name));
    }
    let number = |name: &str| {
        name.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse::<u64>()
            .ok()
    };
    names.sort_by_key(|name| (number(name), name.clone()));
    Ok(names)
}

/// Reads an mbox, a single mail, or a folder of either. `name` is how diagnostics refer to `path`.
pub fn read_mailbox(path: &Path, name: &str, feedback: &Feedback) -> Result<Vec<Incoming>> {
    if path::is_folder(path) {
        let mails = mail_files(path)?;
        for other in path::names_in(path)?
            .iter()
            .filter(|file| !mails.contains(file) && !file.starts_with('.'))
        {
            let bytes = Some(path.join(other))
                .filter(|file| path::is_file(file))
                .and_then(|file| read::text_file(&file, other).ok());
            if bytes.is_some_and(|bytes| memchr::memmem::find(&bytes, b"\n@@ -").is_some()) {
                let warning = SKIPPED.warning(
                    "this file contains a diff, but it was skipped because its name \
                         does not look like a patch's name",
                );
                feedback.report(
                    warning
                        .in_file(format!("{}/{other}", name.trim_end_matches('/')))
                        .help("to import the file, rename it so that its name ends in `.patch`"),
                );
            }
        }
        let within = |file: &String| {
            read_mails(
                &path.join(file),
                &format!("{}/{file}", name.trim_end_matches('/')),
            )
        };
        return Ok(collect_all(mails.iter().map(within))?
            .into_iter()
            .flatten()
            .collect());
    }
    read_mails(path, name)
}

/// Reads the messages of one file, which may be compressed. If there is only one and it is not an exported layer,
/// `own_name` is recorded in its layer's description as the original file name.
fn read_messages(path: &Path, name: &str, own_name: Option<&str>) -> Result<Vec<Message>> {
    let mut bytes = read::text_file(path, name)?;
    if let Some(text) = archive::decompressed(&bytes, name)? {
        bytes = text;
    } else if [b"\x28\xb5\x2f\xfd", b"PK\x03\x04"]
        .iter()
        .any(|magic| bytes.starts_with(*magic))
    {
        return Err(UNREADABLE
            .error(
                "this file is compressed in a format that patcher cannot read. Only gzip, xz \
                 and bzip2 are supported",
            )
            .in_file(name)
            .help("unpack the file yourself, then try again with the result")
            .into());
    }
    let mut messages = parse::messages(name, &bytes)?;
    if let [only] = &mut messages[..]
        && only.layer.is_none()
    {
        only.info.file = own_name.map(|name| description::without_compression(name).to_owned());
    }
    Ok(messages)
}

/// Downloads and reads a mailbox from an `http` or `https` address, such as a pull request's `.patch`.
pub fn download_mailbox(url: &str, store: &Store, feedback: &Feedback) -> Result<Vec<Incoming>> {
    let (scratch, shown) = (Scratch::new(store)?, without_credentials(url));
    let file = scratch.folder.join("download");
    feedback.notice(&format!("Downloading {shown}"));
    web::download(url, Logins::AsSetUpIn(store.root.clone()), &file, feedback)?.map_err(
        |cause| {
            FETCH_FAILED
                .error(format!("cannot download {shown}: {cause}"))
                .help(
                    "check the address and your connection. You can also download the file \
                     yourself and give its path instead",
                )
        },
    )?;
    read_mails(&file, &shown)
}

/// Reads a file of mails, and returns a patch for each. If the file holds one mail and is numbered,
/// like `0001-fix.patch` or `v2-0001-fix.patch`, its name is kept for the layer's description; see
/// [`read_messages`].
fn read_mails(path: &Path, name: &str) -> Result<Vec<Incoming>> {
    let numbered = name.rsplit('/').next().filter(|own| {
        own[reroll_prefix(own).len()..]
            .split_once('-')
            .is_some_and(|(number, _)| number.parse::<u64>().is_ok())
    });
    let messages = read_messages(path, name, numbered)?
        .into_iter()
        .map(|message| {
            let subject = message
                .info
                .summary
                .as_deref()
                .filter(|subject| subject.contains(|c: char| c.is_ascii_alphanumeric()));
            Incoming::new(
                name.to_owned(),
                subject.unwrap_or(title_of_file(name)).to_owned(),
                message,
            )
        });
    Ok(messages.collect())
}

/// Reads a quilt series and the patches that it lists. `path` is the `series` file or its folder,
/// and `name` is how messages spell that path. `strip` applies to the patches without a `-p` of
/// their own.
pub fn read_series(path: &Path, name: &str, strip: usize) -> Result<Vec<Incoming>> {
    if path::is_folder(path) {
        return read_series(
            &path.join("series"),
            &format!("{}/series", name.trim_end_matches('/')),
            strip,
        );
    }
    let above = name.rfind('/').map_or("", |slash| &name[..=slash]);
    let listed = parse::series(name, &read::text_file(path, name)?)?
        .into_iter()
        .map(|listed| {
            // Quilt allows the series file to be in the folder `patches` or next to it.
            let mut places = [listed.name.clone(), format!("patches/{}", listed.name)].into_iter();
            let file = places
                .find(|file| path::is_file(&path.with_file_name(file)))
                .ok_or_else(|| {
                    let error = UNREADABLE.error(format!(
                        "the series file lists `{}`, but that patch is neither next to it nor in \
                         a `patches` folder next to it",
                        listed.name
                    ));
                    error.at(name, listed.line).help(
                        "correct the name. To skip the patch, put a `#` at the start of \
                             its line",
                    )
                })?;
            let source = format!("{above}{file}");
            let messages = read_messages(&path.with_file_name(&file), &source, Some(&listed.name))?;
            let patches = messages.into_iter().map(|message| Incoming {
                strip: listed.strip.unwrap_or(strip),
                is_reversed: listed.is_reversed,
                ..Incoming::new(source.clone(), title_of_file(&file).to_owned(), message)
            });
            Ok(patches.collect::<Vec<_>>())
        });
    Ok(collect_all(listed)?.into_iter().flatten().collect())
}
