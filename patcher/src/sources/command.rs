//! A baseline that a program makes, such as a decompiler. Such programs are started only here.

use std::path::{Path, PathBuf};

use super::{FETCH_FAILED, Fetcher, cache};
use crate::core::diagnostic::{Code, IoContext, Result};
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::sys::process::run_visibly;
use crate::sys::scan::{Role, Scan};
use crate::sys::scratch::Scratch;
use crate::sys::{path, process, read, write};

pub const NOT_RUN: Code = Code::fatal("program-not-run");

/// Which programs a command may start. Using a program's cached output needs no consent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Consent {
    /// None. The command only reads, and the settings may be those of a stranger's branch.
    None,
    /// Those that this checkout has run before, with the same words and inputs.
    Known,
    /// The fork's own programs. A parent fork that the lock does not pin gets [`Consent::Known`].
    Own,
    All,
}

/// A baseline's `command` or `then` setting.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub words: &'a [String],
    pub inputs: &'a [String],
}

impl Program<'_> {
    /// Returns the program's `inputs`, and any file of the fork at `root` that its command line names,
    /// as `tool.sh` and `--config=tool.toml` do. On Windows, `./tool` names `tool.cmd`.
    pub fn files(&self, root: &Path) -> Vec<String> {
        let real_root = path::real_path(root);
        let is_in_fork = |name: &&str| {
            let file = path::resolve(&real_root, name);
            file.starts_with(&real_root) && path::is_file(&file)
        };
        let program = Path::new(&self.words[0]);
        let is_path_in_fork = program.components().count() > 1
            && path::resolve(&real_root, program).starts_with(&real_root);
        let located =
            (cfg!(windows) && is_path_in_fork).then(|| process::locate(&real_root, program));
        let script =
            (located.as_ref()).and_then(|file| file.strip_prefix(&real_root).ok()?.to_str());
        let names = self.words.iter().flat_map(|word| {
            let value = word.split_once('=').map(|(_, value)| value);
            [word.as_str()].into_iter().chain(value)
        });
        let named = names.chain(script).filter(is_in_fork);
        let mut files = Vec::new();
        for name in self.inputs.iter().map(String::as_str).chain(named) {
            let name = Folder::new(name).to_string();
            if !files.contains(&name) {
                files.push(name);
            }
        }
        files
    }

    /// Returns what identifies the program: digests of its command line and of its input files.
    fn identity(&self, fetcher: &Fetcher) -> Result<Vec<String>> {
        let mut identity = vec![cache::key(self.words.iter().map(String::as_str))];
        for name in self.files(fetcher.root) {
            identity.extend(describe(fetcher, &fetcher.root.join(&name), &name)?);
        }
        Ok(identity)
    }

    /// Returns the folder with the program's output, and runs the program unless that is cached.
    /// `source` is the folder that a `then` step reads.
    pub fn output(&self, fetcher: &Fetcher, source: Option<&Path>) -> Result<PathBuf> {
        let of_source = match source {
            Some(folder) => describe(fetcher, folder, "")?,
            None => Vec::new(),
        };
        let cache_name = |identity: &[String]| {
            let key = cache::key(identity.iter().chain(&of_source).map(String::as_str));
            format!("{}{key}", cache::OF_COMMAND)
        };
        let identity = self.identity(fetcher)?;
        if let Some(cached) = fetcher.store.cached_baseline(&cache_name(&identity)) {
            remember_run(fetcher, &identity)?;
            return Ok(cached);
        }
        fetcher.require_access()?;
        require_consent(fetcher, &identity, &self.words.join(" "))?;

        // Each run gets a new folder, so a program that outlives a killed patcher cannot write into a
        // later run's output.
        let scratch = Scratch::new(fetcher.store)?;
        let output = self.run(fetcher, source, &scratch.folder)?;
        // The command line may name a file that the program has just written, such as its log.
        let identity = self.identity(fetcher)?;
        remember_run(fetcher, &identity)?;
        cache::folder(fetcher, &cache_name(&identity), |folder, _| {
            write::remove_all(folder)?;
            write::rename(&output, folder)
        })
    }

    /// Runs the program, and returns the folder in `scratch` that it has filled.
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
        let (what, help) = match run_visibly(&mut command) {
            Err(error) => (
                format!("cannot be started: {error}"),
                "install the program, or correct its name in `patcher.toml`",
            ),
            Ok(status) if !status.success() => (
                format!("failed ({status})"),
                "look for the cause in the program's output above",
            ),
            Ok(_) if !path::names_in(&output)?.is_empty() => return Ok(output),
            Ok(_) => (
                "did not write any files".to_owned(),
                "make the program write its files to the folder given in the environment \
                 variable `PATCHER_OUT`",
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

/// Returns the name of the cache's note that exists once this checkout has run the program with this `identity`.
fn record_of_run(identity: &[String]) -> String {
    format!("ran-{}", cache::key(identity.iter().map(String::as_str)))
}

pub(super) fn has_run(fetcher: &Fetcher, identity: &[String]) -> bool {
    fetcher.store.cache_note(&record_of_run(identity)).is_some()
}

pub(super) fn remember_run(fetcher: &Fetcher, identity: &[String]) -> Result<()> {
    if has_run(fetcher, identity) {
        return Ok(());
    }
    fetcher
        .store
        .write_cache_note(&record_of_run(identity), Vec::new())
}

/// Fails unless the fetcher's [`Consent`] allows the program. `shown` names it in the error.
pub(super) fn require_consent(fetcher: &Fetcher, identity: &[String], shown: &str) -> Result<()> {
    let error = match fetcher.consent {
        Consent::All | Consent::Own => return Ok(()),
        Consent::Known if has_run(fetcher, identity) => return Ok(()),
        Consent::Known => NOT_RUN
            .error(format!(
                "the parent fork needs to run a program that is new or has changed: `{shown}`"
            ))
            .help(
                "review the program and its inputs, because it would run with your \
                 permissions. If you trust it, run this command again with `--trust`",
            ),
        Consent::None => NOT_RUN
            .error(format!(
                "the baseline is made by `{shown}`, which has not yet been run with these inputs \
                 in this checkout"
            ))
            .help(
                "if you trust the program, run `patcher bootstrap` to run it. This command \
                 only reads the fork, so it does not start the program",
            ),
    };
    Err(error.in_file(SETTINGS_FILE).into())
}

/// Returns the digest and name of an input file, or of each file in an input folder.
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
