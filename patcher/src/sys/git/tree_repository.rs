//! The repository that `git_in_tree` keeps in the tree. Nothing here touches the tree's files.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use git2::{Delta, IndexEntry, IndexTime, Oid, Repository, RepositoryInitOptions, RepositoryState};

use super::objects::{ObjectId, Objects};
use super::repository::Commit;
use super::{REPOSITORY, command_in, unwritable};
use super::{each_file, unreadable};
use crate::core::diagnostic::IoContext;
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::core::file::{File, Mode};
use crate::sys::fault;
use crate::sys::{path, read, write};
use std::collections::HashSet;

const BRANCH: &str = "refs/heads/main";
/// Where the last command left the branch, which tells the user's commits from ours.
const GENERATED: &str = "refs/patcher/generated";
/// Where a command that has not finished was taking the branch and the index.
const UNDER_WAY: &str = "refs/patcher/under-way";
/// In `.git`, the id of every commit that the patcher has made, one on each line.
const OUR_COMMITS: &str = "patcher-commits";
const FOLLOWED_STATE: &str = "patcher-state";
const PUSH_HOOK: &str = "#!/bin/sh
# Written by patcher, which removes it when every baseline is `public`.
echo 'error: this repository holds the whole game, which may not be published' >&2
echo 'help: push the fork that holds the patches; or set `public = true` on each baseline in patcher.toml' >&2
exit 1
";
/// In `.git`. Only a repository that has it is ours to change.
const MEMO: &str = "patcher-memo";
/// This file outranks the tree's own and `core.autocrlf`, so git stores and restores the very bytes.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
/// With more, `git gc --auto` joins them.
const MOST_PACKS: usize = 50;

pub struct TreeRepository {
    repository: Repository,
    tree: PathBuf,
}

/// The newest generated commit that `HEAD` stands on.
pub enum Footing {
    /// The one that the last command made.
    Current(Commit),
    /// A lower layer's, or that of an earlier command.
    Older(Commit),
    /// Nothing has been generated yet.
    Unborn,
    /// None: `HEAD` has a history of its own.
    Foreign,
}

impl TreeRepository {
    /// `None` unless the tree has one of ours.
    pub fn open(tree: &Path) -> Option<Self> {
        let repository =
            path::exists(&tree.join(".git").join(MEMO)).then(|| Repository::open(tree).ok())??;
        Some(Self {
            repository,
            tree: tree.to_owned(),
        })
    }

    pub fn create(tree: &Path) -> Result<Self> {
        let folder = tree.join(".git");
        let is_free = !path::is_taken(&folder)
            || path::is_folder(&folder) && path::names_in(&folder)?.is_empty();
        if !is_free && !path::exists(&folder.join(MEMO)) {
            let error = REPOSITORY.error("the tree has a git repository that patcher did not make");
            return Err(error
                .help("move its `.git` away, or drop `git_in_tree` from the settings")
                .into());
        }
        write::create_folders(&folder)?;
        write::replace(&folder.join(MEMO), Vec::new())?;
        let mut options = RepositoryInitOptions::new();
        let repository =
            Repository::init_opts(tree, options.initial_head(BRANCH).external_template(false))
                .map_err(unwritable)?;
        Ok(Self {
            repository,
            tree: tree.to_owned(),
        })
    }

    pub fn memo(&self) -> PathBuf {
        self.repository.path().join(MEMO)
    }

    pub fn objects(&self) -> Result<Objects<'_>> {
        self.repository.odb().map(Objects::new).map_err(unwritable)
    }

    fn target(&self, reference: &str) -> Option<Oid> {
        self.repository.refname_to_id(reference).ok()
    }

    fn is_on_the_branch(&self) -> bool {
        self.repository
            .head()
            .is_ok_and(|head| head.name_bytes() == BRANCH.as_bytes())
    }

    pub fn is_at(&self, tip: ObjectId) -> bool {
        self.is_on_the_branch()
            && self.target(BRANCH) == Some(tip.oid())
            && self.target(UNDER_WAY).is_none()
    }

    /// Whether git is in the middle of a merge, a rebase or the like.
    pub fn is_busy(&self) -> bool {
        self.repository.state() != RepositoryState::Clean
    }

    pub fn footing(&self) -> Result<Footing> {
        let Some(tip) = self.target(GENERATED) else {
            return Ok(Footing::Unborn);
        };
        let Some(head) = self.target("HEAD") else {
            return Ok(Footing::Foreign);
        };
        let is_current = |commit: Oid| commit == tip || Some(commit) == self.target(UNDER_WAY);
        if is_current(head) {
            return Ok(Footing::Current(Commit(head)));
        }
        let ours = self.our_commits()?;
        // Releases that kept no list dated a commit 1970 unless its layer had a date.
        let is_ours = |commit: &git2::Commit| {
            let id = commit.id();
            is_current(id)
                || ours.contains(&id)
                || commit.time().seconds() == 0
                || self.descends(tip, id)
        };
        let Some(found) = self
            .first_parents(head)
            .find(is_ours)
            .map(|commit| commit.id())
        else {
            return Ok(Footing::Foreign);
        };
        let has_merged_the_tip = self.descends(head, tip) && !self.descends(found, tip);
        Ok(if is_current(found) {
            Footing::Current(Commit(found))
        } else if has_merged_the_tip {
            Footing::Current(Commit(tip))
        } else {
            Footing::Older(Commit(found))
        })
    }

    /// Whether the generated commit was made for the state with this digest. After a kill it may be for an earlier one.
    pub fn follows(&self, state: Digest) -> bool {
        let noted = read::optional(&self.repository.path().join(FOLLOWED_STATE));
        noted.is_ok_and(|noted| noted.as_deref() == Some(state.as_bytes()))
    }

    pub fn note_following(&self, state: Digest) -> Result<()> {
        if self.follows(state) {
            return Ok(());
        }
        write::replace(
            &self.repository.path().join(FOLLOWED_STATE),
            state.as_bytes().to_vec(),
        )
    }

    /// `start`, its first parent, and so on.
    fn first_parents(&self, start: Oid) -> impl Iterator<Item = git2::Commit<'_>> {
        let start = self.repository.find_commit(start).ok();
        std::iter::successors(start, |commit| commit.parent(0).ok())
    }

    fn our_commits(&self) -> Result<HashSet<Oid>> {
        let list = read::optional(&self.repository.path().join(OUR_COMMITS))?.unwrap_or_default();
        let list = String::from_utf8_lossy(&list);
        Ok(list
            .lines()
            .filter_map(|id| Oid::from_str(id).ok())
            .collect())
    }

    /// Adds to the list the commits of `tip` that the last generated one lacks.
    fn list_commits_of(&self, tip: Oid) -> Result<()> {
        let listed = self
            .target(GENERATED)
            .into_iter()
            .flat_map(|old| self.first_parents(old));
        let listed: HashSet<Oid> = listed.map(|commit| commit.id()).collect();
        let ids = self.first_parents(tip).map(|commit| commit.id());
        let lines = ids
            .take_while(|id| !listed.contains(id))
            .map(|id| format!("{id}\n"));
        write::append(
            &self.repository.path().join(OUR_COMMITS),
            lines.collect::<String>().as_bytes(),
        )
    }

    /// Gives `visit` the path and the content of each file of `commit`.
    pub fn each_file(
        &self,
        commit: Commit,
        mut visit: impl FnMut(&[u8], File) -> Result<()>,
    ) -> Result<()> {
        let tree = self
            .repository
            .find_commit(commit.0)
            .map_err(unreadable)?
            .tree_id();
        each_file(
            &self.repository,
            tree,
            "the tree's repository",
            |name, mode, content| {
                visit(
                    name,
                    File {
                        mode,
                        content: content.to_vec().into(),
                    },
                )
            },
        )
    }

    /// Installs or removes the hook that refuses a push. A hook of the user's own stays.
    pub fn refuse_pushes(&self, is_closed: bool) -> Result<()> {
        let hooks = self.repository.path().join("hooks");
        let hook = hooks.join("pre-push");
        match read::optional(&hook)? {
            None if is_closed => {
                // With a folder of hooks in the user's own settings, git would not look here.
                let asked = command_in(&self.tree)
                    .args(["config", "--get", "core.hooksPath"])
                    .output();
                if asked.is_ok_and(|output| output.status.success()) {
                    let config = self.repository.config();
                    config
                        .and_then(|mut config| config.set_str("core.hooksPath", ".git/hooks"))
                        .map_err(unwritable)?;
                }
                let staged = hook.with_added_extension("patcher-new");
                let script = File {
                    mode: Mode::Executable,
                    ..File::regular(PUSH_HOOK)
                };
                write::remove(&staged)?;
                write::create_with_folders(&staged, &script)?;
                write::rename(&staged, &hook)
            }
            Some(present) if !is_closed && present == PUSH_HOOK.as_bytes() => write::remove(&hook),
            _ => Ok(()),
        }
    }

    fn descends(&self, commit: Oid, ancestor: Oid) -> bool {
        self.repository
            .graph_descendant_of(commit, ancestor)
            .unwrap_or(false)
    }

    pub fn set_ignored(&self, patterns: &[String]) -> Result<()> {
        let excluded: String = patterns
            .iter()
            .map(String::as_str)
            .chain(["*.patcher-new"])
            .flat_map(|pattern| [pattern, "\n"])
            .collect();
        for (name, text) in [("exclude", excluded.as_str()), ("attributes", ATTRIBUTES)] {
            let file = self.repository.path().join("info").join(name);
            if read::optional(&file)?.is_none_or(|present| present != text.as_bytes()) {
                write::create_folders(&self.repository.path().join("info"))?;
                write::replace(&file, text.into())?;
            }
        }
        Ok(())
    }

    /// Makes `tip` the `HEAD`. Gives the branches that now hold what the user had committed.
    pub fn move_to(&self, tip: ObjectId) -> Result<Vec<String>> {
        let (tip, repository) = (tip.oid(), &self.repository);
        let is_ours = |commit: Oid| {
            let generated = [Some(tip), self.target(GENERATED), self.target(UNDER_WAY)];
            generated
                .into_iter()
                .flatten()
                .any(|ours| ours == commit || self.descends(ours, commit))
        };
        let head = self.target("HEAD");
        let abandoned = [
            self.target(BRANCH),
            head.filter(|_| repository.head_detached().unwrap_or(false)),
        ];
        let mut kept = Vec::new();
        for commit in abandoned
            .into_iter()
            .flatten()
            .filter(|&commit| !is_ours(commit))
        {
            let branch = format!("kept-{:.10}", commit.to_string());
            repository
                .reference(&format!("refs/heads/{branch}"), commit, true, "patcher")
                .map_err(unwritable)?;
            kept.push(branch);
        }
        self.list_commits_of(tip)?;
        // After a kill, the index may be at `HEAD` or at where the killed command was taking it.
        if let Some(interrupted) = self.target(UNDER_WAY) {
            self.restage(Some(interrupted), head.unwrap_or(tip))
                .map_err(unwritable)?;
        }
        let point = |reference: &str| {
            fault::checkpoint().cannot("write", repository.path())?;
            repository
                .reference(reference, tip, true, "patcher")
                .map_err(unwritable)
        };
        let mut under_way = point(UNDER_WAY)?;
        self.restage(head, tip).map_err(unwritable)?;
        point(BRANCH)?;
        if !self.is_on_the_branch() {
            repository.set_head(BRANCH).map_err(unwritable)?;
        }
        point(GENERATED)?;
        under_way.delete().map_err(unwritable)?;
        if path::names_in(&repository.path().join("objects/pack"))?
            .iter()
            .filter(|name| name.ends_with(".pack"))
            .count()
            > MOST_PACKS
        {
            // It goes on in the background. Without git, the repository is only larger.
            let _ = command_in(&self.tree)
                .args(["gc", "--auto", "--quiet"])
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status();
        }
        Ok(kept)
    }

    /// Changes the index only where the two commits differ, so that what the user staged elsewhere stays.
    fn restage(&self, old: Option<Oid>, new: Oid) -> std::result::Result<(), git2::Error> {
        let tree_of = |commit| self.repository.find_commit(commit)?.tree();
        let (mut index, new) = (self.repository.index()?, tree_of(new)?);
        let Some(old) = old.filter(|_| !index.is_empty()).map(tree_of).transpose()? else {
            return index.read_tree(&new).and_then(|()| index.write());
        };
        if old.id() == new.id() {
            return Ok(());
        }
        let diff = self
            .repository
            .diff_tree_to_tree(Some(&old), Some(&new), None)?;
        let (removed, put): (Vec<_>, Vec<_>) = diff
            .deltas()
            .partition(|delta| delta.status() == Delta::Deleted);
        for path in removed.iter().filter_map(|delta| delta.old_file().path()) {
            if index.get_path(path, 0).is_some() {
                index.remove(path, 0)?;
            }
        }
        for file in put.iter().map(git2::DiffDelta::new_file) {
            index.add(&index_entry(
                file.path_bytes().unwrap_or_default(),
                file.mode().into(),
                file.id(),
            ))?;
        }
        index.write()
    }
}

/// Without times and size, so git compares the content.
pub(super) fn index_entry(path: &[u8], mode: u32, id: Oid) -> IndexEntry {
    let never = IndexTime::new(0, 0);
    IndexEntry {
        id,
        mode,
        path: path.into(),
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        uid: 0,
        gid: 0,
        file_size: 0,
        flags: 0,
        flags_extended: 0,
    }
}
