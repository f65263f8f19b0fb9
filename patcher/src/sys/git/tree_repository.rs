//! The git repository that `git_in_tree` keeps in the tree. Nothing here touches the tree's files.
//!
//! The user works in this repository too, so its index and config are left to the user's `git`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use git2::{Oid, Repository, RepositoryInitOptions, RepositoryState};

use super::objects::{CommitWriter, ObjectId};
use super::repository::Commit;
use super::{REPOSITORY, each_file, refuse_unsupported, unreadable, unwritable};
use crate::core::diagnostic::{Failure, IoContext, Result};
use crate::core::file::{Digest, File, Mode};
use crate::core::path::TreePath;
use crate::core::text;
use crate::sys::process::git::{self, GitError};
use crate::sys::{fault, path, read, write};

const BRANCH: &str = "refs/heads/main";
/// Where the last command left the branch. Commits on top of this one are the user's.
const GENERATED: &str = "refs/patcher/generated";
/// The commit that the branch and the index are being moved to. It remains if the command is killed.
const UNDER_WAY: &str = "refs/patcher/under-way";
/// A file in `.git` with the id of every commit that the patcher has made, one on each line.
const OUR_COMMITS: &str = "patcher-commits";
/// A file in `.git` with the digest of the `.patcher/state` that the generated commit was made for.
const FOLLOWED_STATE: &str = "patcher-state";
/// A file in `.git` with the paths that the patcher has made unmerged, each followed by a NUL.
const UNMERGED_PATHS: &str = "patcher-unmerged";
const PUSH_HOOK: &str = "#!/bin/sh
# Written by patcher, which removes it when every baseline is `public`.
echo 'error: this repository contains the whole game, which may not be published' >&2
echo 'help: run `git push` in the folder that has patcher.toml, to publish only the patches' >&2
echo 'help: if the game may be published, set `public = true` for each baseline in patcher.toml' >&2
exit 1
";

/// Whether `script` is [`PUSH_HOOK`], apart from the wording of its messages.
fn is_our_hook(script: &[u8]) -> bool {
    let without_messages = |script| {
        let lines = text::lines(script).into_iter();
        lines.filter(|line| !line.starts_with(b"echo '"))
    };
    without_messages(script).eq(without_messages(PUSH_HOOK.as_bytes()))
}

/// A file in `.git` that caches blob ids between updates. It also marks the repository as the patcher's:
/// one without it is never changed.
const MEMO: &str = "patcher-memo";
/// The text of `.git/info/attributes`. That file overrides `.gitattributes` and `core.autocrlf`, so git
/// stores and restores files byte for byte.
const ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";
/// The default of `gc.autoPackLimit`, above which `git gc --auto` merges the packs.
const MOST_PACKS: usize = 50;

/// The merge base, our version and theirs of each conflicted file. `None` where a side has no file.
pub type Unmerged = BTreeMap<TreePath, [Option<File>; 3]>;

pub struct TreeRepository {
    repository: Repository,
    tree: PathBuf,
}

/// The newest generated commit in the history of `HEAD`. The user's edits are measured from it.
pub enum HeadBase {
    /// The commit that the last command made.
    Current(Commit),
    /// The commit of a lower layer, or one from an earlier command.
    Older(Commit),
    /// No commit has been generated yet.
    Unborn,
    /// `HEAD` descends from no generated commit.
    Foreign,
}

fn git_failed(error: GitError) -> Failure {
    let help = match error {
        GitError::NotStarted(_) => "install git, or remove `git_in_tree` from `patcher.toml`",
        GitError::Failed(_) => {
            "check that `git status` works in the tree, then run `patcher \
             bootstrap`"
        }
    };
    REPOSITORY
        .error(format!("cannot update the tree's repository: {error}"))
        .help(help)
        .into()
}

impl TreeRepository {
    /// Returns `None` unless the tree has a repository that the patcher made and can open.
    pub fn open(tree: &Path) -> Option<Self> {
        if !path::exists(&tree.join(".git").join(MEMO)) {
            return None;
        }
        Some(Self {
            repository: Repository::open(tree).ok()?,
            tree: tree.to_owned(),
        })
    }

    /// Creates the repository, or completes one whose creation was interrupted.
    pub fn create(tree: &Path) -> Result<Self> {
        let folder = tree.join(".git");
        let is_free = !path::is_taken(&folder)
            || path::is_folder(&folder) && path::names_in(&folder)?.is_empty();
        if !is_free && !path::exists(&folder.join(MEMO)) {
            let error = REPOSITORY.error("the tree has a git repository that patcher did not make");
            return Err(error
                .help(
                    "move the tree's `.git` somewhere else, or remove `git_in_tree` from \
                     `patcher.toml`",
                )
                .into());
        }
        // The user may have converted our repository, as with `git refs migrate`.
        refuse_unsupported(&Repository::open(tree))?;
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

    pub fn commit_writer(&self) -> Result<CommitWriter<'_>> {
        CommitWriter::new(&self.repository)
    }

    /// Returns a git command for this repository. It runs none of the user's hooks.
    fn git(&self) -> Command {
        let mut command = git::command_in(&self.tree);
        command.args(["--git-dir=.git", "-c", "core.hooksPath=/dev/null"]);
        command
    }

    fn target(&self, reference: &str) -> Option<Oid> {
        self.repository.refname_to_id(reference).ok()
    }

    fn is_on_the_branch(&self) -> bool {
        self.repository
            .head()
            .is_ok_and(|head| head.name_bytes() == BRANCH.as_bytes())
    }

    /// Whether `main` is checked out and at `tip`, with no move left unfinished.
    pub fn is_at(&self, tip: ObjectId) -> bool {
        self.is_on_the_branch()
            && self.target(BRANCH) == Some(tip.oid())
            && self.target(UNDER_WAY).is_none()
    }

    /// Whether git is in the middle of a merge, a rebase or the like.
    pub fn is_busy(&self) -> bool {
        self.repository.state() != RepositoryState::Clean
    }

    /// Finds the generated commit that `HEAD` builds on, following first parents. A branch that has
    /// merged the current generated commit counts as building on that one.
    pub fn head_base(&self) -> Result<HeadBase> {
        let Some(tip) = self.target(GENERATED) else {
            return Ok(HeadBase::Unborn);
        };
        let Some(head) = self.target("HEAD") else {
            return Ok(HeadBase::Foreign);
        };
        let is_current = |commit: Oid| commit == tip || Some(commit) == self.target(UNDER_WAY);
        if is_current(head) {
            return Ok(HeadBase::Current(Commit(head)));
        }
        let ours = self.our_commits()?;
        // A repository may be older than its list of our commits. Those commits are recognised by
        // their date, which is 1970 unless the layer has one.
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
            return Ok(HeadBase::Foreign);
        };
        let has_merged_the_tip = self.descends(head, tip) && !self.descends(found, tip);
        Ok(if is_current(found) {
            HeadBase::Current(Commit(found))
        } else if has_merged_the_tip {
            HeadBase::Current(Commit(tip))
        } else {
            HeadBase::Older(Commit(found))
        })
    }

    /// Whether the generated commit was made for the state file with this digest. After a kill, it may
    /// have been made for an earlier state.
    pub fn follows(&self, state: Digest) -> bool {
        let noted = read::optional(&self.repository.path().join(FOLLOWED_STATE));
        noted.is_ok_and(|noted| noted.as_deref() == Some(state.as_bytes()))
    }

    /// Records that the generated commit was made for the state file with this digest.
    pub fn record_state(&self, state: Digest) -> Result<()> {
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

    /// Appends to [`OUR_COMMITS`] the commits of `tip` that the previous generated history lacks.
    fn record_commits(&self, tip: Oid) -> Result<()> {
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

    /// Calls `visit` with the path and the content of each file of `commit`.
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

    /// Installs the hook that refuses a push if the game is closed, and removes it otherwise. A
    /// `pre-push` hook of the user's own is left alone.
    pub fn refuse_pushes(&self, is_closed: bool) -> Result<()> {
        let hooks = self.repository.path().join("hooks");
        let hook = hooks.join("pre-push");
        match read::optional(&hook)? {
            None if is_closed => {
                // If the user's config names a folder of hooks, git would not look in this one.
                let query = ["--get-regexp", r"^core\.hookspath$"];
                let found = git::config(&mut git::command_in(&self.tree), &query);
                if !found.map_err(git_failed)?.is_empty() {
                    let arguments = ["config", "--local", "core.hooksPath", ".git/hooks"];
                    git::run(self.git().args(arguments), b"").map_err(git_failed)?;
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
            Some(present) if !is_closed && is_our_hook(&present) => write::remove(&hook),
            _ => Ok(()),
        }
    }

    fn descends(&self, commit: Oid, ancestor: Oid) -> bool {
        self.repository
            .graph_descendant_of(commit, ancestor)
            .unwrap_or(false)
    }

    /// Writes `.git/info/exclude` with the ignore `patterns`, and `.git/info/attributes`.
    pub fn write_info_files(&self, patterns: &[String]) -> Result<()> {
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

    /// Points `main`, `HEAD` and the index at `tip`. Returns the branches that were created to keep
    /// the user's own commits reachable.
    pub fn move_to(&self, tip: ObjectId) -> Result<Vec<String>> {
        let tip = tip.oid();
        let head = self.target("HEAD");
        let kept = self.keep_users_commits(tip)?;
        self.record_commits(tip)?;
        // After a kill, the index may be at `HEAD` or at the commit that the killed command was moving to.
        if let Some(interrupted) = self.target(UNDER_WAY) {
            self.move_index(Some(interrupted), head.unwrap_or(tip))?;
        }
        let point_at_tip = |reference: &str| {
            fault::checkpoint().cannot("write", self.repository.path())?;
            self.repository
                .reference(reference, tip, true, "patcher")
                .map_err(unwritable)
        };
        let mut under_way = point_at_tip(UNDER_WAY)?;
        self.move_index(head, tip)?;
        point_at_tip(BRANCH)?;
        if !self.is_on_the_branch() {
            self.repository.set_head(BRANCH).map_err(unwritable)?;
        }
        point_at_tip(GENERATED)?;
        under_way.delete().map_err(unwritable)?;
        Ok(kept)
    }

    /// Creates a branch `kept-ID` wherever `main` or a detached `HEAD` has commits of the user's,
    /// which the move to `tip` would abandon. Returns the branches' names.
    fn keep_users_commits(&self, tip: Oid) -> Result<Vec<String>> {
        let is_generated = |commit: Oid| {
            [Some(tip), self.target(GENERATED), self.target(UNDER_WAY)]
                .into_iter()
                .flatten()
                .any(|ours| ours == commit || self.descends(ours, commit))
        };
        let mut abandoned = Vec::from_iter(self.target(BRANCH));
        if self.repository.head_detached().unwrap_or(false) {
            abandoned.extend(self.target("HEAD"));
        }
        let mut kept = Vec::new();
        for commit in abandoned {
            if !is_generated(commit) {
                let branch = format!("kept-{:.10}", commit.to_string());
                self.repository
                    .reference(&format!("refs/heads/{branch}"), commit, true, "patcher")
                    .map_err(unwritable)?;
                kept.push(branch);
            }
        }
        Ok(kept)
    }

    /// Moves the index from the commit `old` to `new`. It changes only where the two differ, so that
    /// what the user has staged in other files stays.
    fn move_index(&self, old: Option<Oid>, new: Oid) -> Result<()> {
        let mut command = self.git();
        let entries = match old {
            Some(old) if path::exists(&self.repository.path().join("index")) => {
                let entries = self.changed_entries(old, new).map_err(unreadable)?;
                if entries.is_empty() {
                    return Ok(());
                }
                command.args(["update-index", "-z", "--index-info"]);
                entries
            }
            _ => {
                command.args(["read-tree", "--no-sparse-checkout", &new.to_string()]);
                Vec::new()
            }
        };
        git::run(&mut command, &entries).map_err(git_failed)?;
        Ok(())
    }

    /// Lists the files that differ between two commits, as input for `git update-index -z --index-info`.
    /// A deleted file has the mode 0, which removes its entry.
    fn changed_entries(&self, old: Oid, new: Oid) -> std::result::Result<Vec<u8>, git2::Error> {
        let tree_of = |commit| self.repository.find_commit(commit)?.tree();
        let (old, new) = (tree_of(old)?, tree_of(new)?);
        let mut entries = Vec::new();
        if old.id() == new.id() {
            return Ok(entries);
        }
        let diff = self
            .repository
            .diff_tree_to_tree(Some(&old), Some(&new), None)?;
        let mut files: Vec<_> = diff.deltas().map(|delta| delta.new_file()).collect();
        // Removals come first, since a file that becomes a link is listed as removed and added.
        files.sort_by_key(git2::DiffFile::exists);
        for file in files {
            entries.extend(format!("{:o} {}\t", u32::from(file.mode()), file.id()).bytes());
            entries.extend(file.path_bytes().unwrap_or_default());
            entries.push(0);
        }
        Ok(entries)
    }

    /// Makes the index list the files of `wanted` as unmerged. A file that an earlier call listed, and this
    /// one does not, gets the entry that `HEAD` has.
    pub fn set_unmerged(&self, wanted: &Unmerged) -> Result<()> {
        let note = self.repository.path().join(UNMERGED_PATHS);
        let mut paths =
            BTreeSet::from_iter(git::fields(&read::optional(&note)?.unwrap_or_default()));
        paths.extend(wanted.keys().map(TreePath::to_string));
        if paths.is_empty() {
            return Ok(());
        }

        let head = self
            .repository
            .head()
            .and_then(|head| head.peel_to_tree())
            .map_err(unreadable)?;
        let (writer, mut entries) = (self.commit_writer()?, String::new());
        for path in &paths {
            // The mode 0 removes all of the path's entries. Stages 1 to 3 are the versions of a conflict.
            entries += &format!("0 {}\t{path}\0", Oid::ZERO_SHA1);
            if let Some(versions) = wanted.get(path.as_str()) {
                for (file, stage) in versions.iter().zip(1..) {
                    let Some(file) = file else { continue };
                    entries += &format!(
                        "{} {} {stage}\t{path}\0",
                        file.mode.git_octal(),
                        writer.blob(file)?
                    );
                }
            } else if let Ok(entry) = head.get_path(Path::new(path)) {
                entries += &format!("{:o} {}\t{path}\0", entry.filemode(), entry.id());
            }
        }
        writer.finish()?;

        // The note comes first, so that the next command finds the entries after a kill.
        let write_note = |paths: Vec<&str>| {
            write::replace(
                &note,
                paths
                    .iter()
                    .flat_map(|path| [path, "\0"])
                    .collect::<String>()
                    .into_bytes(),
            )
        };
        write_note(paths.iter().map(String::as_str).collect())?;
        git::run(
            self.git().args(["update-index", "-z", "--index-info"]),
            entries.as_bytes(),
        )
        .map_err(git_failed)?;
        write_note(wanted.keys().map(TreePath::as_str).collect())
    }

    /// Has git merge the packs once there are many, as each update adds one. The repository is closed
    /// first, because Windows cannot remove the packs that libgit2 has open.
    pub fn close(self) -> Result<()> {
        let names = path::names_in(&self.repository.path().join("objects/pack"))?;
        drop(self.repository);
        if names.iter().filter(|name| name.ends_with(".pack")).count() > MOST_PACKS {
            // Except on Windows, git goes on in the background. If it fails, the repository is only larger.
            let _ = git::command_in(&self.tree)
                .args(["gc", "--auto", "--quiet"])
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status();
        }
        Ok(())
    }
}
