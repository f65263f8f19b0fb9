//! A baseline that a program makes, such as a decompiler.

use std::path::PathBuf;
use std::process::Stdio;

use super::{FETCH_FAILED, Fetcher, cache};
use crate::diagnostic::{IoContext, Result};
use crate::disk::read;
use crate::disk::scan::{Role, Scan};
use crate::fork::build::Step;
use crate::model::path::Patterns;
use crate::settings::{self, folder::Folder};

const PREFIX: &str = "command-";

/// Runs the command, unless it has run with these words and inputs before.
pub fn run(fetcher: &Fetcher, words: &[String], inputs: &[String]) -> Result<PathBuf> {
    let mut facts = vec![cache::key(words.iter().map(String::as_str))];
    for input in inputs {
        facts.extend(describe(fetcher, Folder::new(input).as_str())?);
    }
    cache::folder(fetcher.store, &format!("{PREFIX}{}", cache::key(facts.iter().map(String::as_str))), |folder, _| {
        let program = &words[0];
        fetcher.feedback.notice(&format!("Running `{program}` to make the baseline"));
        let status = Step { folder: fetcher.root.to_owned(), words: words.to_vec() }
            .command()
            .env("PATCHER_OUT", folder)
            .stdin(Stdio::null())
            // Our own stdout may be JSON.
            .stdout(std::io::stderr())
            .status();
        let (what, help) = match status {
            Err(error) => (format!("cannot be started: {error}"), "install it, or correct `command`"),
            Ok(status) if !status.success() => (format!("failed ({status})"), "see its output above"),
            Ok(_) if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) => return Ok(()),
            Ok(_) => ("wrote no file".to_owned(), "have it fill the folder that `$PATCHER_OUT` names"),
        };
        let error = FETCH_FAILED.error(format!("the baseline's command `{program}` {what}"));
        Err(error.in_file(settings::FILE).help(help).into())
    })
}

/// The name and digest of an input, or of each file in it.
fn describe(fetcher: &Fetcher, name: &str) -> Result<Vec<String>> {
    let path = fetcher.root.join(name);
    if !path.is_dir() {
        let digest = read::stream(&path, |_| Ok(())).cannot("read the command's input", &path)?;
        return Ok(vec![format!("{digest} {name}")]);
    }
    let scan = Scan { folder: &path, name, role: Role::Tree, mount: None, ignore: &Patterns::default() };
    Ok(scan.run(fetcher.store)?.iter().map(|(below, entry)| format!("{} {name}/{below}", entry.facts.digest)).collect())
}

/// What any command has made so far.
pub fn cached_outputs(fetcher: &Fetcher) -> Vec<PathBuf> {
    let entries = fetcher.store.baseline_cache.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)).map(|entry| entry.path()).collect()
}
