//! Reads a range of git commits as patches.
//!
//! The commits' parents need not be the fork's tree, so their files become hunks, which are applied like
//! any others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::core::code::Syntax;
use crate::core::diagnostic::{LIMIT, Result, count};
use crate::core::exchange::apply::{Incoming, is_about_style};
use crate::core::exchange::description;
use crate::core::exchange::file_change::{Dialect, FileChange};
use crate::core::exchange::parse::{self, Message, UNREADABLE};
use crate::core::file::File;
use crate::core::layer_info::LayerInfo;
use crate::core::merge::{self, Merge};
use crate::core::path::TreePath;
use crate::core::stack::MAX_LAYERS;
use crate::core::text::TextRule;
use crate::sys::feedback::Feedback;
use crate::sys::git::log::{Branch, CommitId, Logged, LoggedFile};
use crate::workspace::intake::submodule_left_out;

/// Returns a patch for each commit that the branch had in turn. A merge counts as one change.
///
/// A branch that merges its upstream has older commits that were made for older versions of it. Each commit's
/// files are therefore merged onto the last version, and a patch is the difference between two such
/// results. What upstream did is in both, and so in no patch.
pub fn read_commits(branch: &Branch, feedback: &Feedback) -> Result<Vec<Incoming>> {
    let commits = branch.commits(true)?;
    if commits.len() > MAX_LAYERS {
        let error = LIMIT.error(format!(
            "the range has {} commits, which would each become a layer, but a fork can have at \
             most 1,000 layers",
            commits.len()
        ));
        return Err(error
            .help("pass `--squash NAME` to import all the commits as one layer")
            .into());
    }

    let (latest, mut patches) = (branch.upstream_of(branch.tip()), Vec::new());
    let mut upstream = None;
    for id in commits {
        let commit = branch.describe(id)?;
        let parent = commit.parents.first().copied();
        let upstream_before = upstream.or_else(|| branch.upstream_of(parent?));
        upstream = if commit.parents.len() > 1 {
            branch.upstream_of(id)
        } else {
            upstream_before
        };

        let mut changes = file_changes(branch.changes(parent, id)?, &commit.name, feedback)?;
        if let Some(latest) = latest.filter(|&latest| upstream_before != Some(latest)) {
            let versions = [(parent, upstream_before), (Some(id), upstream)];
            changes = on_latest_upstream(branch, changes, versions, latest)?;
            // Such as a merge of upstream without a conflict.
            if changes.is_empty() {
                continue;
            }
        }
        let Logged {
            name,
            author,
            time,
            message,
            ..
        } = commit;
        let mut info = LayerInfo {
            author: description::author(&author.0, &author.1),
            date: description::date_of(time),
            ..LayerInfo::default()
        };
        description::add_text(&mut info, &message);
        patches.push(patch_of(name, info, &changes)?);
    }
    Ok(patches)
}

/// Returns one patch, for the layer `name`, with all that the branch has and its upstream does not. Also
/// returns the files of which the branch only changed the line ends or the BOM.
pub fn read_squashed(
    branch: &Branch,
    name: &str,
    feedback: &Feedback,
) -> Result<(Incoming, Vec<TreePath>)> {
    let (tip, commits) = (branch.tip(), branch.commits(false)?);
    let (upstream, source) = (branch.upstream_of(tip), count(commits.len(), "commit"));
    let changes = file_changes(branch.changes(upstream, tip)?, &source, feedback)?;

    // The most frequent come first. One person may have used several spellings of a name or an address.
    let mut authors: Vec<(usize, (String, String))> = Vec::new();
    for (name, address) in branch.authors(&commits)?.into_iter().rev() {
        let is_same = |known: &(String, String)| {
            known.0 == name || !address.is_empty() && known.1.eq_ignore_ascii_case(&address)
        };
        match authors.iter_mut().find(|(_, known)| is_same(known)) {
            Some((commits, _)) => *commits += 1,
            None => authors.push((1, (name, address))),
        }
    }
    authors.sort_by_key(|(commits, _)| Reverse(*commits));
    let authors = Vec::from_iter(
        authors
            .iter()
            .filter_map(|(_, (name, address))| description::author(name, address)),
    );
    let credits = authors
        .iter()
        .map(|author| format!("\nCo-authored-by: {}", description::one_line(author)));

    let since = upstream
        .map(|upstream| format!(" since {upstream}"))
        .unwrap_or_default();
    let info = LayerInfo {
        summary: Some(format!(
            "The fork's changes up to commit {:.10}",
            tip.to_string()
        )),
        author: authors.first().cloned(),
        date: description::date_of(branch.describe(tip)?.time),
        notes: Some(
            format!(
                "This is the sum of {source}{since}.\n{}",
                String::from_iter(credits)
            )
            .trim_end()
            .to_owned(),
        ),
        ..LayerInfo::default()
    };
    let mut patch = patch_of(format!("the sum of {source}"), info, &changes)?;
    patch.message.layer = Some(name.to_owned());
    let restyled = changes.into_iter().filter_map(|FileChange { old, new }| {
        let ((_, old), (path, new)) = old.zip(new)?;
        is_about_style(&path, [&old, &new], TextRule::Auto).then_some(path)
    });
    Ok((patch, restyled.collect()))
}

fn patch_of(source: String, info: LayerInfo, changes: &[FileChange]) -> Result<Incoming> {
    let written: Vec<u8> = changes
        .iter()
        .flat_map(|change| change.write(Dialect::Git))
        .collect();
    let message = parse::messages(&source, &written)?.pop();
    let message = Message {
        info,
        ..message.unwrap_or(Message {
            line: 1,
            ..Message::default()
        })
    };
    Ok(Incoming::new(
        source,
        message.info.summary.clone().unwrap_or_default(),
        message,
    ))
}

/// Checks the paths of `changes`, and leaves out submodules with a warning. `source` names the commit.
fn file_changes(
    changes: Vec<[Option<LoggedFile>; 2]>,
    source: &str,
    feedback: &Feedback,
) -> Result<Vec<FileChange>> {
    let side = |side: Option<LoggedFile>| -> Result<Option<(TreePath, File)>> {
        let Some(LoggedFile { path, file }) = side else {
            return Ok(None);
        };
        let shown = String::from_utf8_lossy(&path);
        let Some(file) = file else {
            feedback.report(submodule_left_out(&shown).in_file(source));
            return Ok(None);
        };
        let path = str::from_utf8(&path)
            .map_err(|_| "is not UTF-8")
            .and_then(TreePath::parse)
            .map_err(|why| {
                UNREADABLE
                    .error(format!("the path `{shown}` {why}"))
                    .in_file(source)
                    .help("rename the file in that commit")
            })?;
        Ok(Some((path, file)))
    };
    changes
        .into_iter()
        .map(|[old, new]| {
            Ok(FileChange {
                old: side(old)?,
                new: side(new)?,
            })
        })
        .collect()
}

/// Returns what `changes` would have been if the branch had stood on the commit `latest` of upstream all along.
/// `versions` are the commits before and after them, each with the commit of upstream that it stood on.
fn on_latest_upstream(
    branch: &Branch,
    changes: Vec<FileChange>,
    versions: [(Option<CommitId>, Option<CommitId>); 2],
    latest: CommitId,
) -> Result<Vec<FileChange>> {
    let mut paths: Vec<TreePath> = changes
        .iter()
        .flat_map(|change| change.old.iter().chain(&change.new))
        .map(|(path, _)| path.clone())
        .collect();
    // A merge also changes a file if it keeps the branch's version of one that upstream changed.
    if let [(_, old), (_, Some(new))] = versions
        && old != Some(new)
    {
        let files = branch.changes(old, new)?.into_iter().flatten().flatten();
        paths.extend(
            files.filter_map(|file| TreePath::parse(str::from_utf8(&file.path).ok()?).ok()),
        );
    }

    let mut merged = BTreeMap::new();
    for path in BTreeSet::from_iter(paths) {
        let file =
            |commit: Option<CommitId>| commit.map_or(Ok(None), |commit| branch.file(commit, &path));
        let theirs = file(Some(latest))?;
        let [old, new] = versions.map(|(ours, base)| {
            Result::Ok(merge_or_yield(
                &path,
                [file(base)?, file(ours)?, theirs.clone()],
            ))
        });
        let (old, new) = (old?, new?);
        if old != new {
            let [old, new] = [old, new].map(|file| Some((path.clone(), file?)));
            merged.insert(path, FileChange { old, new });
        }
    }

    // A file that the branch renamed stays a rename.
    for (from, to) in changes
        .iter()
        .filter_map(|change| Some((&change.old.as_ref()?.0, &change.new.as_ref()?.0)))
    {
        if merged.get(from).is_some_and(|change| change.new.is_none())
            && merged.get(to).is_some_and(|change| change.old.is_none())
        {
            let old = merged.remove(from).and_then(|change| change.old);
            merged
                .entry(to.clone())
                .and_modify(|change| change.old = old);
        }
    }
    let mut merged = Vec::from_iter(merged.into_values());
    // Deletions come first, so that a folder can take a file's place.
    merged.sort_by_key(|change| change.new.is_some());
    Ok(merged)
}

/// Merges the branch's version of a file with upstream's, and takes upstream's side of any conflict. The
/// branch resolved that conflict in a later merge, so the change comes in with that merge.
fn merge_or_yield(path: &TreePath, [base, ours, theirs]: [Option<File>; 3]) -> Option<File> {
    if let Some(file) = merge::pick(&base, &ours, &theirs) {
        return file.clone();
    }
    let merged = || {
        let [base, ours, theirs] = [base.as_ref()?, ours.as_ref()?, theirs.as_ref()?];
        let [Some(old), Some(our_text), Some(their_text)] =
            [base, ours, theirs].map(|file| file.text(TextRule::Auto))
        else {
            return None;
        };
        let body = Merge::new(
            [&old.body, &our_text.body, &their_text.body],
            Syntax::or_plain(path),
        )
        .or_theirs();
        let mode = merge::pick(base.mode, ours.mode, theirs.mode).unwrap_or(theirs.mode);
        Some(File {
            mode,
            content: their_text.with_body(body).encode().ok()?.into(),
        })
    };
    merged().or(theirs)
}
