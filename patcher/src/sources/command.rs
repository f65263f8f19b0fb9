//! A baseline that a program makes, such as a decompiler.

use std::path::{Path, PathBuf};

use super::{FETCH_FAILED, Fetcher, cache};
use crate::core::diagnostic::{IoContext, Result};
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::sys::process::Run;
use crate::sys::scan::{Role, Scan};
use crate::sys::{path, process, read};

/// Runs the command, unless it has run with these words and inputs before. With a `source`, it is a `then`, which reads that.
pub fn run(
    fetcher: &Fetcher,
    words: &[String],
    inputs: &[String],
    source: Option<&Path>,
) -> Result<PathBuf> {
    let mut facts = vec![cache::key(words.iter().map(String::as_str))];
    for input in inputs {
        facts.extend(describe(
            fetcher,
            &fetcher.root.join(Folder::new(input).as_str()),
            Folder::new(input).as_str(),
        )?);
    }
    facts.extend(
        source
            .map(|folder| describe(fetcher, folder, ""))
            .transpose()?
            .into_iter()
            .flatten(),
    );
    let role = if source.is_some() {
        "`then` step"
    } else {
        "command"
    };
    cache::folder(
        fetcher,
        &format!(
            "{}{}",
            cache::OF_COMMAND,
            cache::key(facts.iter().map(String::as_str))
        ),
        |folder, _| {
            let program = &words[0];
            fetcher
                .feedback
                .notice(&format!("Running `{program}` to make the baseline"));
            let status = process::command(fetcher.root, words)
                .env("PATCHER_OUT", folder)
                .envs(source.map(|folder| ("PATCHER_IN", folder)))
                .aloud();
            let (what, help) = match status {
                Err(error) => (
                    format!("cannot be started: {error}"),
                    "install it, or correct its name in the settings",
                ),
                Ok(status) if !status.success() => {
                    (format!("failed ({status})"), "see its output above")
                }
                Ok(_) if !path::names_in(folder)?.is_empty() => return Ok(()),
                Ok(_) => (
                    "wrote no file".to_owned(),
                    "have it fill the folder that `$PATCHER_OUT` names",
                ),
            };
            let error = FETCH_FAILED.error(format!("the baseline's {role} `{program}` {what}"));
            Err(error.in_file(SETTINGS_FILE).help(help).into())
        },
    )
}

/// The name and digest of an input, or of each file in it.
fn describe(fetcher: &Fetcher, path: &Path, name: &str) -> Result<Vec<String>> {
    if !path::is_folder(path) {
        let digest = read::stream(path, |_| Ok(())).cannot("read the command's input", path)?;
        return Ok(vec![format!("{digest} {name}")]);
    }
    let scan = Scan::of_all(path, name, Role::Tree);
    Ok(scan
        .run(fetcher.store)?
        .iter()
        .map(|(below, entry)| format!("{} {name}/{below}", entry.facts.digest))
        .collect())
}
