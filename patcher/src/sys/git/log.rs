//! Reads a range of commits for `import git`. Files are raw blobs: no filter or line-end setting applies.

use std::path::Path;

use git2::{Commit, DiffFile, DiffFindOptions, DiffOptions, Repository, RevparseMode, Sort};

use super::{MISSING_OBJECTS, git_error};
use crate::core::diagnostic::Result;
use crate::core::exchange::description;
use crate::core::exchange::description::GitTime;
use crate::core::file::{File, Mode};

/// A commit, and how it differs from its first parent.
pub struct Logged {
    /// `commit 0123456789`, for diagnostics.
    pub name: String,
    pub author: (String, String),
    pub time: GitTime,
    pub message: String,
    /// Each changed file before and after the commit. `None` where it does not exist.
    pub changes: Vec<[Option<LoggedFile>; 2]>,
}

pub struct LoggedFile {
    pub path: Vec<u8>,
    /// `None` for a submodule.
    pub file: Option<File>,
}

/// Calls `convert` with each commit of `range`, oldest first, following first parents.
pub fn read_commits<T>(
    path: &Path,
    range: &str,
    convert: impl Fn(Logged) -> Result<T>,
) -> Result<Vec<T>> {
    let opened = Repository::open(path);
    super::refuse_unsupported(&opened)?;
    let repository = opened.map_err(git_error(
        &format!("open the repository {}", path.display()),
        "name the folder that holds `.git`",
    ))?;
    let commits = walk(&repository, range).map_err(git_error(
        &format!("list the commits of `{range}`"),
        "write `BASE..TIP`, where BASE is the commit that the fork's tree stands for",
    ))?;
    commits
        .iter()
        .map(|commit| convert(read(&repository, commit)?))
        .collect()
}

fn walk<'r>(
    repository: &'r Repository,
    range: &str,
) -> std::result::Result<Vec<Commit<'r>>, git2::Error> {
    let mut ends = repository.revparse(range)?;
    if ends.mode().contains(RevparseMode::SINGLE) {
        // As for `git format-patch`, a single revision means the commits since then.
        ends = repository.revparse(&format!("{range}..HEAD"))?;
    }
    let mut walk = repository.revwalk()?;
    walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
    walk.simplify_first_parent()?;
    if let Some((base, tip)) = ends.from().zip(ends.to()) {
        walk.push(tip.peel_to_commit()?.id())?;
        walk.hide(base.peel_to_commit()?.id())?;
    }
    walk.map(|id| repository.find_commit(id?)).collect()
}

fn read(repository: &Repository, commit: &Commit) -> Result<Logged> {
    let name = format!("commit {:.10}", commit.id().to_string());
    let unreadable = git_error(&format!("read {name}"), MISSING_OBJECTS);
    let side = |side: DiffFile| -> Result<Option<LoggedFile>> {
        if !side.exists() {
            return Ok(None);
        }
        let file = match Mode::from_git(side.mode().into()) {
            Some(mode) => {
                let blob = repository.find_blob(side.id()).map_err(&unreadable)?;
                let content = blob.content().to_vec().into();
                Some(File { mode, content })
            }
            None => None,
        };
        let path = side.path_bytes().unwrap_or_default().to_vec();
        Ok(Some(LoggedFile { path, file }))
    };
    let diff = changes(repository, commit).map_err(&unreadable)?;
    let changes = diff
        .deltas()
        .map(|delta| Ok([side(delta.old_file())?, side(delta.new_file())?]))
        .collect::<Result<_>>()?;
    let encoding = commit.message_encoding().ok().flatten();
    let decode = |bytes: &[u8]| description::decode_text(bytes, encoding, &name, 1);
    let author = commit.author();
    Ok(Logged {
        author: (decode(author.name_bytes())?, decode(author.email_bytes())?),
        time: (author.when().seconds(), author.when().offset_minutes()),
        message: decode(commit.message_bytes())?,
        name,
        changes,
    })
}

fn changes<'r>(
    repository: &'r Repository,
    commit: &Commit,
) -> std::result::Result<git2::Diff<'r>, git2::Error> {
    let before = (commit.parent_count() > 0)
        .then(|| commit.parent(0)?.tree())
        .transpose()?;
    let mut options = DiffOptions::new();
    options.ignore_filemode(false);
    let mut diff =
        repository.diff_tree_to_tree(before.as_ref(), Some(&commit.tree()?), Some(&mut options))?;
    diff.find_similar(Some(DiffFindOptions::new().renames(true)))
        .map(|()| diff)
}
