//! Reads a range of git commits as patches, from raw blobs: no filter or setting of git's converts them.

use std::path::Path;

use git2::{Commit, DiffFile, DiffFindOptions, DiffOptions, FileMode, Repository, RevparseMode, Sort};

use super::Incoming;
use crate::diagnostic::Result;

use crate::exchange::export::diff::{Dialect, FileChange};
use crate::exchange::parse::{self, Message, UNREADABLE};
use crate::exchange::{description, git_error};
use crate::feedback::Feedback;
use crate::model::file::{File, Mode};
use crate::model::path::TreePath;

const DAMAGED: &str = "check the repository with `git fsck`; a shallow clone may lack the commit's parent";

/// A merge counts as one change, against its first parent.
pub fn read_commits(path: &Path, range: &str, feedback: &Feedback) -> Result<Vec<Incoming>> {
    let repository = Repository::open(path)
        .map_err(git_error(&format!("open the repository {}", path.display()), "name the folder that holds `.git`"))?;
    let commits = walk(&repository, range).map_err(git_error(
        &format!("list the commits of `{range}`"),
        "write `BASE..TIP`, where BASE is the commit that the fork's tree stands for",
    ))?;
    commits.iter().map(|commit| patch_of(&repository, commit, feedback)).collect()
}

fn walk<'r>(repository: &'r Repository, range: &str) -> std::result::Result<Vec<Commit<'r>>, git2::Error> {
    let mut ends = repository.revparse(range)?;
    if ends.mode().contains(RevparseMode::SINGLE) {
        // As `git format-patch` reads it.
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

fn patch_of(repository: &Repository, commit: &Commit, feedback: &Feedback) -> Result<Incoming> {
    let source = format!("commit {:.10}", commit.id().to_string());
    let unreadable = git_error(&format!("read {source}"), DAMAGED);
    let diff = changes(repository, commit).map_err(&unreadable)?;
    let side = |file: DiffFile| -> Result<Option<(TreePath, File)>> {
        let name = file.path_bytes().unwrap_or_default();
        let shown = String::from_utf8_lossy(name);
        let mode = match file.mode() {
            _ if !file.exists() => return Ok(None),
            FileMode::Commit => {
                feedback.report(super::submodule_left_out(&shown).in_file(&source));
                return Ok(None);
            }
            FileMode::Link => Mode::Link,
            FileMode::BlobExecutable => Mode::Executable,
            _ => Mode::Regular,
        };
        let path = str::from_utf8(name).map_err(|_| "is not UTF-8").and_then(TreePath::parse).map_err(|why| {
            UNREADABLE
                .error(format!("the path `{shown}` {why}"))
                .in_file(&source)
                .help("rename the file in that commit")
        })?;
        let blob = repository.find_blob(file.id()).map_err(&unreadable)?;
        Ok(Some((path, File { mode, content: blob.content().to_vec().into() })))
    };
    let mut written = Vec::new();
    for delta in diff.deltas() {
        written.extend(FileChange { old: side(delta.old_file())?, new: side(delta.new_file())? }.write(Dialect::Git)?);
    }

    let mut message = parse::messages(&source, &written)?.pop().unwrap_or(Message { line: 1, ..Message::default() });
    let decode = |bytes: &[u8]| description::decode(bytes, commit.message_encoding().ok().flatten());
    let author = commit.author();
    message.info.author = description::author(&decode(author.name_bytes()), &decode(author.email_bytes()));
    message.info.date = description::date_of(author.when());
    description::add_text(&mut message.info, &decode(commit.message_bytes()));
    Ok(Incoming::new(source.clone(), message.info.summary.clone().unwrap_or_default(), message))
}

fn changes<'r>(repository: &'r Repository, commit: &Commit) -> std::result::Result<git2::Diff<'r>, git2::Error> {
    let before = (commit.parent_count() > 0).then(|| commit.parent(0)?.tree()).transpose()?;
    let mut options = DiffOptions::new();
    options.ignore_filemode(false);
    let mut diff = repository.diff_tree_to_tree(before.as_ref(), Some(&commit.tree()?), Some(&mut options))?;
    diff.find_similar(Some(DiffFindOptions::new().renames(true))).map(|()| diff)
}
