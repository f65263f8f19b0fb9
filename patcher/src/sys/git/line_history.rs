//! Finds the commits between two versions of a file that changed some of its lines, as `git log -L` does.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use git2::{Commit, Oid, Repository, Sort};
use std::collections::HashMap;

use super::unreadable;
use crate::core::diagnostic::Result;
use crate::core::diff::{self, Adjacent, Change, map_range};
use crate::core::exchange::description;
use crate::core::text::{Text, TextRule};

/// The commits that a repository has at `new` and not at `old`.
pub struct LineHistory<'r> {
    repository: &'r Repository,
    /// Each comes before its parents, so the first is `new`.
    commits: Vec<Commit<'r>>,
}

#[derive(Clone, PartialEq)]
pub struct Culprit {
    /// The start of the commit's id.
    pub id: String,
    pub subject: String,
    pub author: String,
}

/// The lines of one version of the file that each question is about, by the question's index.
type Followed = BTreeMap<usize, Range<usize>>;

impl<'r> LineHistory<'r> {
    pub(super) fn between(repository: &'r Repository, old: Oid, new: Oid) -> Result<Self> {
        let list = || {
            let mut walk = repository.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME)?;
            walk.push(new)?;
            walk.hide(old)?;
            walk.map(|id| repository.find_commit(id?))
                .collect::<std::result::Result<_, git2::Error>>()
        };
        Ok(Self {
            repository,
            commits: list().map_err(unreadable)?,
        })
    }

    /// Returns the text that the newest commit has under the first of `names`, or nothing.
    pub fn newest_text(&self, names: &[&str], rule: TextRule) -> Vec<u8> {
        let blob = self
            .commits
            .first()
            .and_then(|commit| blob_of(commit, names));
        self.text_of(blob, rule)
    }

    fn text_of(&self, blob: Option<Oid>, rule: TextRule) -> Vec<u8> {
        let blob = blob.and_then(|id| self.repository.find_blob(id).ok());
        let text = blob.and_then(|blob| Text::decode(blob.content(), rule));
        text.unwrap_or_default().body
    }

    /// Returns the commits that changed, added or deleted the file, newest first. `names` are its paths
    /// in the newest commit and in earlier ones.
    pub fn of_file(&self, names: &[&str]) -> Vec<Culprit> {
        let changes_it = |commit: &&Commit| {
            let mut parents = commit.parents();
            parents.len() == 1
                && parents.all(|parent| blob_of(&parent, names) != blob_of(commit, names))
        };
        self.commits
            .iter()
            .filter(changes_it)
            .map(culprit)
            .collect()
    }

    /// For each of `ranges`, which count lines of [`Self::newest_text`], returns the commits that changed
    /// those lines or deleted lines beside them, newest first.
    ///
    /// The lines are followed from each commit to its parents. A merge is passed over: the lines are followed
    /// into the one parent that has them as they are, or else into all.
    pub fn of_lines(
        &self,
        names: &[&str],
        ranges: &[Range<usize>],
        rule: TextRule,
    ) -> Vec<Vec<Culprit>> {
        let mut found = vec![Vec::new(); ranges.len()];
        let mut pending: HashMap<Oid, Followed> = HashMap::new();
        let newest = self.commits.first().map(Commit::id);
        pending.extend(newest.map(|id| (id, ranges.iter().cloned().enumerate().collect())));

        for commit in &self.commits {
            let Some(followed) = pending.remove(&commit.id()) else {
                continue;
            };
            let blob = blob_of(commit, names);
            let to_parents = commit
                .parents()
                .map(|parent| match blob_of(&parent, names) {
                    same if same == blob => (parent.id(), Vec::new()),
                    other => (
                        parent.id(),
                        diff::changes(&self.text_of(blob, rule), &self.text_of(other, rule)),
                    ),
                });
            let to_parents: Vec<(Oid, Vec<Change>)> = to_parents.collect();

            for (question, lines) in followed {
                let unchanged = to_parents.iter().find(|(_, changes)| {
                    !changes
                        .iter()
                        .any(|change| diff::collide(&change.old, &lines))
                });
                if unchanged.is_none() && to_parents.len() == 1 {
                    found[question].push(culprit(commit));
                }
                for (parent, changes) in unchanged.map_or(&to_parents[..], std::slice::from_ref) {
                    let adjacent = if lines.is_empty() {
                        Adjacent::Include
                    } else {
                        Adjacent::Exclude
                    };
                    let there = map_range(changes, &lines, adjacent).new;
                    let known = pending
                        .entry(*parent)
                        .or_default()
                        .entry(question)
                        .or_insert(there.clone());
                    *known = known.start.min(there.start)..known.end.max(there.end);
                }
            }
        }
        found
    }
}

fn blob_of(commit: &Commit, names: &[&str]) -> Option<Oid> {
    let tree = commit.tree().ok()?;
    names
        .iter()
        .find_map(|name| Some(tree.get_path(Path::new(name)).ok()?.id()))
}

fn culprit(commit: &Commit) -> Culprit {
    let text = |bytes: &[u8]| description::one_line(&String::from_utf8_lossy(bytes));
    Culprit {
        id: format!("{:.10}", commit.id().to_string()),
        subject: text(commit.summary_bytes().unwrap_or_default()),
        author: text(commit.author().name_bytes()),
    }
}
