//! Reads the commits of the repository that holds a folder, usually the fork's.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use git2::{ErrorClass, ObjectType, Oid, TreeEntry};

use super::{each_file, refuse_unsupported, unreadable};
use crate::core::diagnostic::{Code, Result};
use crate::core::file::{File, Mode};
use crate::core::folder::Folder;
use crate::sys::path::real_path;
use crate::sys::process::git;

pub const BAD_REVISION: Code = Code::fatal("bad-revision");

pub struct Repository {
    repository: git2::Repository,
    /// The folder that was passed to [`Self::of`], relative to the top of the working copy.
    pub subfolder: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    /// Relative to [`Repository::subfolder`].
    pub folder: Folder,
    pub url: String,
    pub commit: String,
}

impl Repository {
    /// Returns the submodules below [`Self::subfolder`], each at the commit that the index has for it.
    /// There are none if git cannot be run.
    pub fn submodules(&self) -> Vec<Submodule> {
        let command = || git::command_in(self.working_copy());
        let query = ["--file", ".gitmodules", "--get-regexp", r"^submodule\."];
        let settings = git::config(&mut command(), &query).unwrap_or_default();
        let settings: BTreeMap<String, String> = settings.into_iter().collect();
        let submodules = settings.iter().filter_map(|(key, path)| {
            let url = settings.get(&format!("{}.url", key.strip_suffix(".path")?))?;
            let folder = Path::new(path).strip_prefix(&self.subfolder).ok()?;
            let arguments = [
                "--literal-pathspecs",
                "ls-files",
                "-z",
                "--stage",
                "--",
                path,
            ];
            let staged = git::run(command().args(arguments), b"").ok()?;
            // A submodule's entry is `160000 ID 0`, a tab, and the path.
            let commit = git::fields(&staged).into_iter().find_map(|entry| {
                let rest = entry.strip_prefix("160000 ")?;
                Some(rest.strip_suffix(&format!(" 0\t{path}"))?.to_owned())
            })?;
            Some(Submodule {
                folder: Folder::new(&folder.to_string_lossy()),
                url: url.clone(),
                commit,
            })
        });
        submodules.collect()
    }

    pub(super) fn working_copy(&self) -> &Path {
        self.repository
            .workdir()
            .expect("a bare repository is refused when it is opened")
    }

    /// Opens the repository that holds the folder `root`, which need not exist.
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
                "the fork is not in a git repository that patcher can read: {why}"
            ));
            error
                .help("commit the fork first, because this command reads it from git commits")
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
                    .error(format!(
                        "cannot find the commit `{name}`: {}",
                        error.message()
                    ))
                    .help(
                        "give a branch, a tag or a commit id. If the commit is in someone \
                         else's repository, fetch it first",
                    )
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
                    .help(
                        "if this is a shallow clone, fetch more history. To compare the two \
                         revisions directly, write `A B` instead of `A...B`",
                    )
                    .into()
            })
    }

    /// Whether git is in the middle of a merge, a rebase or the like.
    pub fn is_busy(&self) -> bool {
        self.repository.state() != git2::RepositoryState::Clean
    }

    pub fn parents(&self, commit: Commit) -> Vec<Commit> {
        let found = self.repository.find_commit(commit.0).into_iter();
        found
            .flat_map(|commit| Vec::from_iter(commit.parent_ids().map(Commit)))
            .collect()
    }

    /// Finds the commits that `git rebase` or `git cherry-pick` copied, by the commit that is their copy.
    /// A copy keeps its author, its date and its subject. The originals are looked for in `ORIG_HEAD`, and then
    /// in the newest `most` commits of all branches that `HEAD` lacks.
    pub fn originals(&self, most: usize) -> HashMap<Commit, Commit> {
        let identity = |commit: Commit| {
            let commit = self.repository.find_commit(commit.0).ok()?;
            let author = commit.author();
            Some((
                author.email_bytes().to_vec(),
                author.when().seconds(),
                commit.summary_bytes()?.to_vec(),
            ))
        };
        let mut elsewhere = HashMap::new();
        for start in [&["refs/heads/*", "refs/remotes/*"][..], &[]] {
            let Ok(mut walk) = self.repository.revwalk() else {
                continue;
            };
            let pushed = match start {
                [] => self
                    .repository
                    .refname_to_id("ORIG_HEAD")
                    .and_then(|id| walk.push(id)),
                globs => globs.iter().try_for_each(|glob| walk.push_glob(glob)),
            };
            if pushed.and_then(|()| walk.hide_head()).is_ok() {
                let commits = walk.flatten().take(most).map(Commit);
                elsewhere.extend(commits.filter_map(|commit| Some((identity(commit)?, commit))));
            }
        }
        let copies = self.log().take(most);
        copies
            .filter_map(|copy| Some((copy, *elsewhere.get(&identity(copy)?)?)))
            .collect()
    }

    /// `HEAD` and its ancestors, newest first.
    pub fn log(&self) -> impl Iterator<Item = Commit> {
        let walk = self
            .repository
            .revwalk()
            .and_then(|mut walk| walk.push_head().map(|()| walk));
        walk.into_iter().flatten().flatten().map(Commit)
    }

    /// Returns the folder at `path`, relative to the top of the repository, if `commit` has one.
    pub fn folder(&self, commit: Commit, path: &Path) -> Result<Option<GitTree>> {
        let commit = self.repository.find_commit(commit.0).map_err(unreadable)?;
        let top = GitTree(commit.tree_id());
        if path.as_os_str().is_empty() {
            return Ok(Some(top));
        }
        Ok(self
            .entry(top, path)?
            .filter(|entry| entry.kind() == Some(ObjectType::Tree))
            .map(|entry| GitTree(entry.id())))
    }

    /// Looks up `path` below `folder`. A tree object that is missing on the way is an error, since
    /// the path may well exist.
    pub(super) fn entry(&self, folder: GitTree, path: &Path) -> Result<Option<TreeEntry<'static>>> {
        let tree = self.repository.find_tree(folder.0).map_err(unreadable)?;
        match tree.get_path(path) {
            Err(error) if error.class() == ErrorClass::Odb => Err(unreadable(error)),
            found => Ok(found.ok()),
        }
    }

    /// Whether `folder` lists a file at `path`, even if a partial clone lacks its content.
    pub fn has_file(&self, folder: GitTree, path: &str) -> Result<bool> {
        let entry = self.entry(folder, Path::new(path))?;
        Ok(entry.is_some_and(|entry| entry.kind() == Some(ObjectType::Blob)))
    }

    /// Reads a file for a search of the history, which can skip what it cannot read. So `None` means
    /// either that there is no such file, or that a partial clone lacks it.
    pub fn file(&self, folder: GitTree, path: &str) -> Option<File> {
        let entry = self.entry(folder, Path::new(path)).ok()??;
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

    /// Calls `visit` with the path, mode and raw bytes of each file in `folder`.
    pub fn each_file(
        &self,
        folder: GitTree,
        visit: impl FnMut(&[u8], Mode, &[u8]) -> Result<()>,
    ) -> Result<()> {
        each_file(&self.repository, folder.0, "the revision", visit)
    }
}
