//! Reads a range of commits for `import git`. Files are raw blobs: no filter or line-end setting applies.

use std::fmt;
use std::path::Path;

use git2::{Commit, DiffFile, DiffFindOptions, DiffOptions, Oid, Repository, RevparseMode, Sort};

use super::{MISSING_OBJECTS, git_error};
use crate::core::diagnostic::{Failure, Result};
use crate::core::exchange::description::{self, GitTime};
use crate::core::file::{File, Mode};
use crate::core::path::TreePath;

/// The commits of a range `BASE..TIP`.
pub struct Branch {
    repository: Repository,
    base: Oid,
    tip: Oid,
}

#[derive(Clone, Copy, PartialEq)]
pub struct CommitId(Oid);

impl fmt::Display for CommitId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

pub struct Logged {
    /// `commit 0123456789`, for diagnostics.
    pub name: String,
    pub author: (String, String),
    pub time: GitTime,
    pub message: String,
    /// The first one is the commit that the branch had before.
    pub parents: Vec<CommitId>,
}

pub struct LoggedFile {
    pub path: Vec<u8>,
    /// `None` for a submodule.
    pub file: Option<File>,
}

type GitResult<T> = std::result::Result<T, git2::Error>;

fn name_of(commit: CommitId) -> String {
    format!("commit {:.10}", commit.to_string())
}

fn unreadable(commit: CommitId) -> impl Fn(git2::Error) -> Failure {
    git_error(&format!("read {}", name_of(commit)), MISSING_OBJECTS)
}

impl Branch {
    /// As for `git format-patch`, a `range` of a single revision means the commits since then.
    pub fn open(path: &Path, range: &str) -> Result<Self> {
        let opened = Repository::open(path);
        super::refuse_unsupported(&opened)?;
        let repository = opened.map_err(git_error(
            &format!("open the repository {}", path.display()),
            "give the path of the folder that contains `.git`",
        ))?;
        let find_ends = || {
            let mut ends = repository.revparse(range)?;
            if ends.mode().contains(RevparseMode::SINGLE) {
                ends = repository.revparse(&format!("{range}..HEAD"))?;
            }
            let (base, tip) = ends
                .from()
                .zip(ends.to())
                .ok_or_else(|| git2::Error::from_str("it is not a range of commits"))?;
            GitResult::Ok((base.peel_to_commit()?.id(), tip.peel_to_commit()?.id()))
        };
        let (base, tip) = find_ends().map_err(git_error(
            &format!("list the commits of `{range}`"),
            "write the range as `BASE..TIP`, where BASE is the commit that matches the fork's \
             tree and TIP is the last commit to include",
        ))?;
        Ok(Self {
            repository,
            base,
            tip,
        })
    }

    pub fn tip(&self) -> CommitId {
        CommitId(self.tip)
    }

    /// Returns the newest commit of `BASE`, or of its ancestors, that `commit` has. For a fork, that is the
    /// version of upstream which it had merged by then. `None` if the two share no history.
    pub fn upstream_of(&self, commit: CommitId) -> Option<CommitId> {
        self.repository
            .merge_base(self.base, commit.0)
            .ok()
            .map(CommitId)
    }

    /// Lists the commits, oldest first. With `first_parents`, a branch that was merged counts as its merge.
    pub fn commits(&self, first_parents: bool) -> Result<Vec<CommitId>> {
        let list = || {
            let mut walk = self.repository.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
            if first_parents {
                walk.simplify_first_parent()?;
            }
            walk.push(self.tip)?;
            walk.hide(self.base)?;
            walk.map(|id| id.map(CommitId)).collect::<GitResult<_>>()
        };
        list().map_err(unreadable(self.tip()))
    }

    fn find(&self, commit: CommitId) -> Result<Commit<'_>> {
        self.repository
            .find_commit(commit.0)
            .map_err(unreadable(commit))
    }

    pub fn describe(&self, id: CommitId) -> Result<Logged> {
        let (commit, name) = (self.find(id)?, name_of(id));
        let encoding = commit.message_encoding().ok().flatten();
        let decode = |bytes: &[u8]| description::decode_text(bytes, encoding, &name, 1);
        let author = commit.author();
        Ok(Logged {
            author: (decode(author.name_bytes())?, decode(author.email_bytes())?),
            time: (author.when().seconds(), author.when().offset_minutes()),
            message: decode(commit.message_bytes())?,
            parents: commit.parent_ids().map(CommitId).collect(),
            name,
        })
    }

    /// Returns the name and address of the author of each of `commits` that is no merge. The repository's
    /// `.mailmap` joins a person's several names. Years of history are not refused for a badly encoded one.
    pub fn authors(&self, commits: &[CommitId]) -> Result<Vec<(String, String)>> {
        let (mailmap, mut authors) = (
            self.repository.mailmap().map_err(unreadable(self.tip()))?,
            Vec::new(),
        );
        for &id in commits {
            let commit = self.find(id)?;
            if commit.parent_count() < 2 {
                let author = commit
                    .author_with_mailmap(&mailmap)
                    .unwrap_or_else(|_| commit.author().to_owned());
                let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                authors.push((text(author.name_bytes()), text(author.email_bytes())));
            }
        }
        Ok(authors)
    }

    /// Returns each file that differs between two commits, before and after, with renames found.
    /// A side is `None` where the file does not exist.
    pub fn changes(
        &self,
        old: Option<CommitId>,
        new: CommitId,
    ) -> Result<Vec<[Option<LoggedFile>; 2]>> {
        let tree_of = |commit: CommitId| self.repository.find_commit(commit.0)?.tree();
        let side = |side: DiffFile| {
            let read = || {
                let file = self.read(side.mode().into(), side.id())?;
                GitResult::Ok(LoggedFile {
                    path: side.path_bytes().unwrap_or_default().to_vec(),
                    file,
                })
            };
            side.exists().then(read).transpose()
        };
        let list = || {
            let mut options = DiffOptions::new();
            options.ignore_filemode(false);
            let (old, new) = (old.map(tree_of).transpose()?, tree_of(new)?);
            let mut diff =
                self.repository
                    .diff_tree_to_tree(old.as_ref(), Some(&new), Some(&mut options))?;
            diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
            diff.deltas()
                .map(|delta| Ok([side(delta.old_file())?, side(delta.new_file())?]))
                .collect::<GitResult<_>>()
        };
        list().map_err(unreadable(new))
    }

    /// Returns the file that `commit` has at `path`.
    pub fn file(&self, commit: CommitId, path: &TreePath) -> Result<Option<File>> {
        let tree = self.find(commit)?.tree().map_err(unreadable(commit))?;
        let Ok(entry) = tree.get_path(Path::new(path.as_str())) else {
            return Ok(None);
        };
        self.read(entry.filemode().cast_unsigned(), entry.id())
            .map_err(unreadable(commit))
    }

    /// Returns `None` for a submodule or a folder.
    fn read(&self, mode: u32, id: Oid) -> GitResult<Option<File>> {
        let read = |mode| {
            Ok(File {
                mode,
                content: self.repository.find_blob(id)?.content().to_vec().into(),
            })
        };
        Mode::from_git(mode).map(read).transpose()
    }
}
