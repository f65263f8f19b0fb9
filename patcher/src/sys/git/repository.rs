//! The commits of the repository that a folder lies in.

use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};

use super::{each_file, refuse_unsupported, unreadable};
use crate::core::diagnostic::{Code, Result};
use crate::core::file::{File, Mode};
use crate::core::folder::Folder;
use crate::sys::path::real_path;

pub const BAD_REVISION: Code = Code::fatal("bad-revision");

pub struct Repository {
    pub(super) repository: git2::Repository,
    /// The folder that it was opened for, from the top of the repository.
    pub subfolder: PathBuf,
}

#[derive(Clone, Copy)]
pub struct Commit(pub(super) Oid);

impl Commit {
    pub fn id(self) -> String {
        self.0.to_string()
    }
}

/// A folder as one commit has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GitTree(Oid);

pub struct Submodule {
    /// From the fork's folder.
    pub folder: Folder,
    pub url: String,
    pub commit: String,
}

impl Repository {
    /// Those below the fork's folder, each at the commit that is staged for it.
    pub fn submodules(&self) -> Vec<Submodule> {
        let described = self
            .repository
            .submodules()
            .unwrap_or_default()
            .into_iter()
            .filter_map(|submodule| {
                Some(Submodule {
                    folder: Folder::new(
                        &submodule
                            .path()
                            .strip_prefix(&self.subfolder)
                            .ok()?
                            .to_string_lossy(),
                    ),
                    url: String::from_utf8_lossy(submodule.opt_url_bytes()?).into_owned(),
                    commit: submodule.index_id()?.to_string(),
                })
            });
        described.collect()
    }

    /// `root` need not exist.
    pub fn of(root: &Path) -> Result<Self> {
        let repository = git2::Repository::discover(
            root.ancestors()
                .find(|above| above.is_dir())
                .unwrap_or(root),
        );
        refuse_unsupported(&repository)?;
        let repository = repository.map_err(|error| error.message().to_owned());
        let found = repository.and_then(|repository| {
            let top = repository
                .workdir()
                .map(real_path)
                .ok_or("the repository is bare")?;
            let subfolder = root
                .strip_prefix(top)
                .map_err(|_| "its working copy is elsewhere")?
                .to_owned();
            Ok(Self {
                repository,
                subfolder,
            })
        });
        found.map_err(|why| {
            let error = BAD_REVISION.error(format!(
                "the fork is in no git repository that can be read: {why}"
            ));
            error
                .help("revisions are git commits: commit the fork first")
                .into()
        })
    }

    pub fn commit(&self, name: &str) -> Result<Commit> {
        self.repository
            .revparse_single(name)
            .and_then(|object| object.peel_to_commit())
            .map(|commit| Commit(commit.id()))
            .map_err(|error| {
                BAD_REVISION
                    .error(format!("`{name}` names no commit: {}", error.message()))
                    .help("give a branch, a tag or a commit's id; fetch it first if it is someone else's")
                    .into()
            })
    }

    pub fn merge_base(&self, one: Commit, other: Commit) -> Result<Commit> {
        self.repository
            .merge_base(one.0, other.0)
            .map(Commit)
            .map_err(|_| {
                BAD_REVISION
                .error("the two revisions have no common ancestor")
                .help("in a shallow clone, fetch more history; or compare them directly, as `A B`")
                .into()
            })
    }

    /// `HEAD` and its ancestors, newest first.
    pub fn log(&self) -> impl Iterator<Item = Commit> {
        let walk = self
            .repository
            .revwalk()
            .and_then(|mut walk| walk.push_head().map(|()| walk));
        walk.into_iter().flatten().flatten().map(Commit)
    }

    /// `path` is from the top of the repository.
    pub fn folder(&self, commit: Commit, path: &Path) -> Result<Option<GitTree>> {
        let top = self
            .repository
            .find_commit(commit.0)
            .and_then(|commit| commit.tree())
            .map_err(unreadable)?;
        if path.as_os_str().is_empty() {
            return Ok(Some(GitTree(top.id())));
        }
        Ok(top
            .get_path(path)
            .ok()
            .filter(|entry| entry.kind() == Some(ObjectType::Tree))
            .map(|entry| GitTree(entry.id())))
    }

    pub fn file(&self, folder: GitTree, path: &str) -> Option<File> {
        let entry = self
            .repository
            .find_tree(folder.0)
            .ok()?
            .get_path(Path::new(path))
            .ok()?;
        let content = self
            .repository
            .find_blob(entry.id())
            .ok()?
            .content()
            .to_vec()
            .into();
        Some(File {
            mode: Mode::from_git(entry.filemode().cast_unsigned())?,
            content,
        })
    }

    /// Gives `visit` the path, mode and raw bytes of each file in `folder`.
    pub fn each_file(
        &self,
        folder: GitTree,
        visit: impl FnMut(&[u8], Mode, &[u8]) -> Result<()>,
    ) -> Result<()> {
        each_file(&self.repository, folder.0, "the revision", visit)
    }
}
