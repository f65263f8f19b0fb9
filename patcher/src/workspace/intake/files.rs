//! Reads mail patches and quilt series from disk.

use std::path::Path;

use crate::core::diagnostic::{Result, collect_all};
use crate::core::exchange::apply::Incoming;
use crate::core::exchange::description::title_of_file;
use crate::core::exchange::parse::{
    UNREADABLE, {self},
};
use crate::sys::{path, read};

/// The names of a folder's mail patches, by their numbers and then by name.
pub fn mail_files(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for name in path::names_in(folder)? {
        let extension = name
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

/// `path` is an mbox, one mail or a folder of either. `name` is that path for diagnostics.
pub fn read_mailbox(path: &Path, name: &str) -> Result<Vec<Incoming>> {
    if path::is_folder(path) {
        let within = |file: &String| {
            read_mails(
                &path.join(file),
                &format!("{}/{file}", name.trim_end_matches('/')),
            )
        };
        return Ok(collect_all(mail_files(path)?.iter().map(within))?
            .into_iter()
            .flatten()
            .collect());
    }
    read_mails(path, name)
}

fn read_mails(path: &Path, name: &str) -> Result<Vec<Incoming>> {
    let messages = parse::messages(name, &read::text_file(path, name)?)?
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

/// `strip` is for the patches that have no `-p` of their own.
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
            // Quilt lets the series stand beside the folder `patches` as well as in it.
            let mut places = [listed.name.clone(), format!("patches/{}", listed.name)].into_iter();
            let file = places
                .find(|file| path::is_file(&path.with_file_name(file)))
                .ok_or_else(|| {
                    let error = UNREADABLE.error(format!(
                        "the series lists `{}`, which is not beside it",
                        listed.name
                    ));
                    error
                        .at(name, listed.line)
                        .help("correct the name, or put a `#` before it")
                })?;
            let source = format!("{above}{file}");
            let messages = parse::messages(
                &source,
                &read::text_file(&path.with_file_name(&file), &source)?,
            )?;
            let patches = messages.into_iter().map(|message| Incoming {
                strip: listed.strip.unwrap_or(strip),
                is_reversed: listed.is_reversed,
                ..Incoming::new(source.clone(), title_of_file(&file).to_owned(), message)
            });
            Ok(patches.collect::<Vec<_>>())
        });
    Ok(collect_all(listed)?.into_iter().flatten().collect())
}
