//! Writes a branch of commits from raw bytes, without a working copy.

use std::path::Path;

use git2::{Index, Oid, Reference, Repository, RepositoryInitOptions, Signature, Time};

use super::tree_repository::index_entry;
use super::unwritable;
use crate::core::diagnostic::Result;
use crate::core::exchange::description::GitTime;
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::sys::read;

pub struct BranchWriter {
    repository: Repository,
    /// In memory: the repository's own is not touched.
    index: Index,
    tip: Option<Oid>,
}

fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub fn is_valid_name(branch: &str) -> bool {
    !branch.contains('\0') && Reference::is_valid_name(&reference(branch))
}

impl BranchWriter {
    pub fn in_new_repository(folder: &Path, branch: &str) -> Result<Self> {
        let mut options = RepositoryInitOptions::new();
        Self::new(
            Repository::init_opts(
                folder,
                options.initial_head(branch).external_template(false),
            )
            .map_err(unwritable)?,
        )
    }

    /// `None` if `folder` is no repository.
    pub fn open(folder: &Path) -> Result<Option<Self>> {
        let opened = Repository::open(folder);
        super::refuse_unsupported(&opened)?;
        opened.ok().map(Self::new).transpose()
    }

    fn new(repository: Repository) -> Result<Self> {
        Ok(Self {
            repository,
            index: Index::new().map_err(unwritable)?,
            tip: None,
        })
    }

    pub fn has_branch(&self, branch: &str) -> bool {
        self.repository.find_reference(&reference(branch)).is_ok()
    }

    pub fn put(&mut self, path: &TreePath, file: &File) -> Result<()> {
        let id = self
            .repository
            .blob(read::loaded(file)?.content.bytes().unwrap_or_default())
            .map_err(unwritable)?;
        let mode =
            u32::from_str_radix(file.mode.git_octal(), 8).expect("modes are written in octal");
        let entry = index_entry(path.as_str().as_bytes(), mode, id);
        self.index.add(&entry).map_err(unwritable)
    }

    pub fn remove(&mut self, path: &TreePath) -> Result<()> {
        self.index
            .remove(Path::new(path.as_str()), 0)
            .map_err(unwritable)
    }

    /// Goes on from `HEAD` if that has exactly the files that were put so far, and gives its id.
    pub fn continue_from_head(&mut self) -> Result<Option<String>> {
        let tree = self
            .index
            .write_tree_to(&self.repository)
            .map_err(unwritable)?;
        let head = self
            .repository
            .head()
            .and_then(|head| head.peel_to_commit())
            .ok();
        self.tip = head
            .filter(|head| head.tree_id() == tree)
            .map(|head| head.id());
        Ok(self.tip.map(|tip| tip.to_string()))
    }

    /// Gives the commit's id. Without a `time` it is made now.
    pub fn commit(
        &mut self,
        message: &str,
        (name, address): (String, String),
        time: Option<GitTime>,
    ) -> Result<String> {
        let mut commit = || {
            let author = match time {
                Some((seconds, minutes)) => {
                    Signature::new(&name, &address, &Time::new(seconds, minutes))?
                }
                None => Signature::now(&name, &address)?,
            };
            let tree = self
                .repository
                .find_tree(self.index.write_tree_to(&self.repository)?)?;
            let parent = self
                .tip
                .map(|tip| self.repository.find_commit(tip))
                .transpose()?;
            self.repository.commit(
                None,
                &author,
                &author,
                message,
                &tree,
                parent.as_ref().as_slice(),
            )
        };
        let id = commit().map_err(unwritable)?;
        Ok(self.tip.insert(id).to_string())
    }

    /// Names the last commit `branch`. With `fills_index`, the repository's own index gets its files.
    pub fn finish(self, branch: &str, fills_index: bool) -> Result<()> {
        let Some(tip) = self.tip else { return Ok(()) };
        let finish = || {
            self.repository
                .reference(&reference(branch), tip, false, "patcher export")?;
            if !fills_index {
                return Ok(());
            }
            let mut index = self.repository.index()?;
            index.read_tree(&self.repository.find_commit(tip)?.tree()?)?;
            index.write()
        };
        finish().map_err(unwritable)
    }
}
