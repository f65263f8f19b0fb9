//! Tells git about the merge driver.

use std::path::Path;

use git2::{ConfigLevel, Repository};

use crate::diagnostic::{IO, IoContext, Result, USAGE};
use crate::disk::journal::Transaction;
use crate::fork::Fork;
use crate::fork::init::stage_lines;

impl Fork<'_> {
    /// Gives the command that git will run.
    pub fn install_merge_driver(&self) -> Result<String> {
        let repository = Repository::discover(self.root()).map_err(|error| {
            USAGE
                .error("the fork is not in a git repository that can be opened")
                .note(error.message())
                .help("run `git init` first")
        })?;
        // Git quotes what it puts in place of each `%`.
        let driver = format!("{} merge-driver -- %O %A %B %P", program()?);
        let transaction = Transaction::begin(&self.store)?;
        stage_lines(&transaction, self.root(), ".gitattributes", &["*.patch merge=patcher".to_owned()])?;
        let configure = || {
            let mut config = repository.config()?.open_level(ConfigLevel::Local)?;
            config.set_str("merge.patcher.name", "merges patches by the code that they produce")?;
            config.set_str("merge.patcher.driver", &driver)
        };
        configure().map_err(|error| {
            IO.error(format!("cannot change the repository's config: {}", error.message()))
                .help("remove the cause, then try again")
        })?;
        transaction.commit(None).map(|()| driver)
    }
}

/// This program as git's shell can find it: by name where `PATH` leads here, which outlasts a move.
fn program() -> Result<String> {
    let this = std::env::current_exe().cannot("find", Path::new("this program"))?;
    let name = format!("patcher{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|folder| folder.join(&name)).find(|program| program.is_file());
    if found.is_some_and(|found| found.is_absolute() && found.canonicalize().ok() == this.canonicalize().ok()) {
        return Ok("patcher".to_owned());
    }
    let this = this.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    Ok(format!("'{}'", this.replace('\'', r"'\''").replace('%', "%%")))
}
