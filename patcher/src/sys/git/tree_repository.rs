//! The repository that `git_in_tree` keeps in the tree. Nothing here touches the tree's files.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use git2::{Delta, IndexEntry, IndexTime, Oid, Repository, RepositoryInitOptions, RepositoryState};

use super::objects::{ObjectId, Objects};
use super::{REPOSITORY, command_in, unwritable};
use crate::core::diagnostic::Result;
use crate::sys::{path, read, write};

const BRANCH: &str = "refs/heads/main";
/// Where the last command left the branch, which tells the user's commits from ours.
const GENERATED: &str = "refs/patcher/generated";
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
        self.is_on_the_branch() && self.target(BRANCH) == Some(tip.oid())
    }

    /// Whether git is in the middle of a merge, a rebase or the like.
    pub fn is_busy(&self) -> bool {
        self.repository.state() != RepositoryState::Clean
    }

    /// Whether the user has checked out one of the lower layers' commits.
    pub fn is_rewound(&self) -> bool {
        self.repository.head_detached().unwrap_or(false)
            && self
                .target(GENERATED)
                .zip(self.target("HEAD"))
                .is_some_and(|(tip, head)| self.descends(tip, head))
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
            commit == tip
                || self
                    .target(GENERATED)
                    .is_some_and(|old| old == commit || self.descends(old, commit))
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
        let point = || {
            self.restage(head, tip)?;
            repository.reference(BRANCH, tip, true, "patcher")?;
            if !self.is_on_the_branch() {
                repository.set_head(BRANCH)?;
            }
            repository.reference(GENERATED, tip, true, "patcher")
        };
        point().map_err(unwritable)?;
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
