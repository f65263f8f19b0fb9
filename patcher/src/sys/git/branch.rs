//! The repository in which `export git` creates a branch. [`CommitWriter`] makes the commits.

use std::path::Path;

use git2::{Reference, Repository, RepositoryInitOptions, Signature};

use super::objects::{CommitText, CommitWriter};
use super::unwritable;
use crate::core::diagnostic::Result;

pub struct ExportRepository(Repository);

fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub fn is_valid_name(branch: &str) -> bool {
    !branch.contains('\0') && Reference::is_valid_name(&reference(branch))
}

/// Returns `text` as git would commit it: dated now unless it has a date, and without quotes or
/// commas at the ends of the author's name and address.
pub fn as_committed_now(text: CommitText) -> Result<CommitText> {
    let now = Signature::now(&text.author.0, &text.author.1).map_err(unwritable)?;
    let string = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let time = (now.when().seconds(), now.when().offset_minutes());
    Ok(CommitText {
        message: text.message,
        author: (string(now.name_bytes()), string(now.email_bytes())),
        time: text.time.or(Some(time)),
    })
}

impl ExportRepository {
    /// Creates a repository whose `HEAD` names `branch`.
    pub fn create(folder: &Path, branch: &str) -> Result<Self> {
        let mut options = RepositoryInitOptions::new();
        options.initial_head(branch).external_template(false);
        Repository::init_opts(folder, &options)
            .map(Self)
            .map_err(unwritable)
    }

    /// Returns `None` if `folder` is not a repository.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let opened = Repository::open(folder);
        super::refuse_unsupported(&opened)?;
        Ok(opened.ok().map(Self))
    }

    pub fn has_branch(&self, branch: &str) -> bool {
        self.0.find_reference(&reference(branch)).is_ok()
    }

    pub fn commit_writer(&self) -> Result<CommitWriter<'_>> {
        CommitWriter::new(&self.0)
    }

    /// If `HEAD` has exactly the files that `writer` has so far, has `writer` build on it, and returns its id.
    pub fn continue_from_head(&self, writer: &mut CommitWriter) -> Result<Option<String>> {
        let Ok(head) = self.0.head().and_then(|head| head.peel_to_commit()) else {
            return Ok(None);
        };
        Ok(writer.continue_from(&head)?.then(|| head.id().to_string()))
    }

    /// Creates `branch` at the commit with the id `tip`.
    pub fn create_branch(&self, branch: &str, tip: &str) -> Result<()> {
        let tip = tip.parse().map_err(unwritable)?;
        self.0
            .reference(&reference(branch), tip, false, "patcher export")
            .map(drop)
            .map_err(unwritable)
    }

    /// Writes the first index of a repository from [`Self::create`], with the files of `HEAD`.
    pub fn create_index(&self) -> Result<()> {
        let create = || {
            let mut index = self.0.index()?;
            index.read_tree(&self.0.head()?.peel_to_tree()?)?;
            index.write()
        };
        create().map_err(unwritable)
    }
}
