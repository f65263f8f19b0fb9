//! A baseline that a program makes, such as a decompiler. This is the only place that starts one.

use std::path::{Path, PathBuf};

use super::{FETCH_FAILED, Fetcher, cache};
use crate::core::diagnostic::{Code, IoContext, Result};
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::sys::process::Run;
use crate::sys::scan::{Role, Scan};
use crate::sys::scratch::Scratch;
use crate::sys::{path, process, read, write};

const NOT_RUN: Code = Code::fatal("program-not-run");

/// Which programs a command may start. What the cache holds of a program's output needs no consent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Consent {
    /// None. The command only reads, and the settings may be those of a stranger's branch.
    None,
    /// Those that this checkout has run before, with the same words and inputs.
    Known,
    /// The fork's own. A parent that the lock does not pin gets [`Consent::Known`].
    Own,
    All,
}

/// A `command` or a `then`.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub words: &'a [String],
    pub inputs: &'a [String],
}

impl Program<'_> {
    /// Its `inputs`, and the files of the fork at `root` that its words name, as `tool.sh` and `--config=tool.toml` do.
    pub fn files(&self, root: &Path) -> Vec<String> {
        let real_root = path::real_path(root);
        let names = self.words.iter().flat_map(|word| {
            let value = word.split_once('=').map(|(_, value)| value);
            [word.as_str()].into_iter().chain(value)
        });
        let named = names.filter(|name| {
            let file = root.join(name);
            path::is_file(&file) && path::real_path(&file).starts_with(&real_root)
        });
        let mut files = Vec::new();
        for name in self.inputs.iter().map(String::as_str).chain(named) {
            let name = Folder::new(name).to_string();
            if !files.contains(&name) {
                files.push(name);
            }
        }
        files
    }

    /// All that tells it from another program.
    fn facts(&self, fetcher: &Fetcher) -> Result<Vec<String>> {
        let mut facts = vec![cache::key(self.words.iter().map(String::as_str))];
        for name in self.files(fetcher.root) {
            facts.extend(describe(fetcher, &fetcher.root.join(&name), &name)?);
        }
        Ok(facts)
    }

    /// The folder with its output, from the cache if it can be. With a `source`, it is a `then`, which reads that.
    pub fn output(&self, fetcher: &Fetcher, source: Option<&Path>) -> Result<PathBuf> {
        let of_source = match source {
            Some(folder) => describe(fetcher, folder, "")?,
            None => Vec::new(),
        };
        let cache_name = |facts: &[String]| {
            let key = cache::key(facts.iter().chain(&of_source).map(String::as_str));
            format!("{}{key}", cache::OF_COMMAND)
        };
        let facts = self.facts(fetcher)?;
        if let Some(cached) = fetcher.store.cached_baseline(&cache_name(&facts)) {
            remember_run(fetcher, &facts)?;
            return Ok(cached);
        }
        fetcher.require_access()?;
        require_consent(fetcher, &facts, &self.words.join(" "))?;

        // Its name is new for each run, so a program that outlives a killed command spoils no later one.
        let scratch = Scratch::new(fetcher.store)?;
        let output = self.run(fetcher, source, &scratch.folder)?;
        // The words may name a file that the program writes, such as its log.
        let facts = self.facts(fetcher)?;
        remember_run(fetcher, &facts)?;
        cache::folder(fetcher, &cache_name(&facts), |folder, _| {
            write::remove_all(folder)?;
            write::rename(&output, folder)
        })
    }

    /// Gives the folder in `scratch` that the program has filled.
    fn run(&self, fetcher: &Fetcher, source: Option<&Path>, scratch: &Path) -> Result<PathBuf> {
        let (input, output) = (scratch.join("in"), scratch.join("out"));
        let program = &self.words[0];
        fetcher
            .feedback
            .notice(&format!("Running `{program}` to make the baseline"));
        let mut command = process::command(fetcher.root, self.words);
        // Inside the fork's repository, `git apply` would skip every file without a word.
        process::git::hide_repositories(&mut command, scratch);
        write::create_folders(&output)?;
        command.env("PATCHER_OUT", &output);
        if let Some(source) = source {
            // Formatters and deobfuscators work in place.
            write::copy_all(&path::real_path(source), &input)?;
            command.env("PATCHER_IN", &input);
        }
        let (what, help) = match command.aloud() {
            Err(error) => (
                format!("cannot be started: {error}"),
                "install it, or correct its name in the settings",
            ),
            Ok(status) if !status.success() => {
                (format!("failed ({status})"), "see its output above")
            }
            Ok(_) if !path::names_in(&output)?.is_empty() => return Ok(output),
            Ok(_) => (
                "wrote no file".to_owned(),
                "have it fill the folder that `$PATCHER_OUT` names",
            ),
        };
        let role = if source.is_some() {
            "`then` step"
        } else {
            "command"
        };
        let error = FETCH_FAILED.error(format!("the baseline's {role} `{program}` {what}"));
        Err(error.in_file(SETTINGS_FILE).help(help).into())
    }
}

/// The file that exists once this checkout has run the program of these `facts`.
fn record_of_run(fetcher: &Fetcher, facts: &[String]) -> PathBuf {
    let key = cache::key(facts.iter().map(String::as_str));
    fetcher.store.baseline_cache.join(format!("ran-{key}"))
}

pub(super) fn has_run(fetcher: &Fetcher, facts: &[String]) -> bool {
    path::exists(&record_of_run(fetcher, facts))
}

pub(super) fn remember_run(fetcher: &Fetcher, facts: &[String]) -> Result<()> {
    if has_run(fetcher, facts) {
        return Ok(());
    }
    write::create_folders(&fetcher.store.baseline_cache)?;
    write::replace(&record_of_run(fetcher, facts), Vec::new())
}

/// `shown` is the program as the error is to name it.
pub(super) fn require_consent(fetcher: &Fetcher, facts: &[String], shown: &str) -> Result<()> {
    let error = match fetcher.consent {
        Consent::All | Consent::Own => return Ok(()),
        Consent::Known if has_run(fetcher, facts) => return Ok(()),
        Consent::Known => NOT_RUN
            .error(format!("the parent fork has a new or changed program: `{shown}`"))
            .help("it would run with your rights: read it and its inputs, then pass `--trust`"),
        Consent::None => NOT_RUN
            .error(format!("the baseline is made by `{shown}`, which this checkout has not run on these inputs"))
            .help("a command that only reads starts no program; if you trust this one, run `patcher bootstrap`"),
    };
    Err(error.in_file(SETTINGS_FILE).into())
}

/// The name and digest of an input, or of each file in it.
pub(super) fn describe(fetcher: &Fetcher, path: &Path, name: &str) -> Result<Vec<String>> {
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
