//! Names the upstream commits behind each conflict, where the baseline is a git repository.

use std::collections::BTreeMap;

use super::merged::Merged;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, count};
use crate::core::diff::{self, Adjacent, Change, map_range};
use crate::core::path::TreePath;
use crate::core::rebase::conflict::ConflictedFile;
use crate::core::rebase::moves::Moves;
use crate::core::rebase::sides::{self, Side};
use crate::core::text;
use crate::core::text::TextRule;
use crate::snapshot::lock::{Lock, LockedBaseline};
use crate::sources::git;
use crate::sources::spec::Source;
use crate::sys::git::line_history::{Culprit, LineHistory};
use crate::workspace::draft::Draft;

const NO_HISTORY: Code = Code::problem("upstream-history");
/// How many commits are named for one conflict, and for how many conflicts of one file. The markers in the
/// file name the newest commit of every conflict.
const MOST_NAMED: usize = 4;

/// Adds upstream's newest commit to the last marker of each conflict. Returns for each conflicted file
/// some sentences that name the commits.
pub fn label_conflicts(
    draft: &mut Draft,
    old_lock: &Lock,
    merged: &mut Merged,
) -> Result<BTreeMap<TreePath, Vec<String>>> {
    let (setup, snapshot) = (draft.setup()?, &merged.snapshot);
    let mut notes = BTreeMap::new();
    for (baseline, new) in snapshot
        .settings
        .baselines
        .iter()
        .zip(snapshot.new_lock().baselines)
    {
        let old = old_lock.baselines.iter().find(|old| old.name == new.name);
        let (Source::Git { location, rev }, Some(old), true) =
            (&baseline.source, old, baseline.steps.keep_the_layout())
        else {
            continue;
        };
        let files = (merged.conflicts.iter_mut())
            .map(|conflict| {
                (
                    names_upstream(conflict, [&new, old], &merged.moves),
                    conflict,
                )
            })
            .filter(|(names, _)| !names.is_empty());
        let files: Vec<_> = files.collect();
        let (Some(from), Some(to)) = (&old.commit, &new.commit) else {
            continue;
        };
        if files.is_empty() || from == to {
            continue;
        }

        let name_all = || {
            let to = git::find(&setup.fetcher(), location, rev, Some(to), true)?;
            let from = git::find(&setup.fetcher(), location, from, Some(from), true)?;
            let history = to.since(&from)?;
            for (names, conflict) in files {
                let names = Vec::from_iter(names.iter().map(String::as_str));
                let rule = snapshot.rules.text.rule(&conflict.path);
                notes.insert(
                    conflict.path.clone(),
                    label(conflict, &names, &history, rule),
                );
            }
            Result::Ok(())
        };
        if let Err(Failure(causes)) = name_all() {
            let warning = NO_HISTORY.warning(
                "upstream's git history cannot be read, so the conflicts do not show which \
                 commits caused them",
            );
            let warning = causes
                .into_iter()
                .map(|cause| cause.message)
                .fold(warning, Diagnostic::note);
            draft.report(warning.help(
                "resolve the conflicts as usual. Only the information about the commits is missing",
            ));
        }
    }
    Ok(notes)
}

/// Returns the paths that the conflicted file has in the repository of one baseline, in its new and its old
/// version. A layer may have renamed the file, and upstream may have moved it.
fn names_upstream(
    conflict: &ConflictedFile,
    versions: [&LockedBaseline; 2],
    moves: &Moves,
) -> Vec<String> {
    let in_repository = |version: &LockedBaseline, path: &TreePath| {
        let name = match &version.mount {
            Some(mount) => path
                .as_str()
                .strip_prefix(mount.as_str())?
                .strip_prefix('/')?,
            None => path.as_str(),
        };
        version.files.contains_key(name).then(|| name.to_owned())
    };
    let is_upstreams = |path: &&TreePath| {
        versions
            .iter()
            .any(|version| in_repository(version, path).is_some())
    };
    let Some(path) = [&conflict.path]
        .into_iter()
        .chain(&conflict.family)
        .find(is_upstreams)
    else {
        return Vec::new();
    };
    let new = moves.get(path).unwrap_or(path);
    let old = moves
        .iter()
        .find(|(_, to)| *to == new)
        .map_or(path, |(from, _)| from);
    versions
        .into_iter()
        .zip([new, old])
        .filter_map(|(version, path)| in_repository(version, path))
        .collect()
}

/// Labels the conflicts of one file, and returns the sentences for its error.
fn label(
    conflict: &mut ConflictedFile,
    names: &[&str],
    history: &LineHistory,
    rule: TextRule,
) -> Vec<String> {
    let text = conflict
        .as_drawn()
        .filter(|_| conflict.spans.is_some())
        .and_then(|file| file.text(rule));
    let theirs = text
        .as_ref()
        .and_then(|text| sides::take(&text.body, Side::Theirs, |_| true).ok());
    let of_file = || {
        Vec::from_iter(sentence(
            "upstream changed the file in",
            &history.of_file(names),
        ))
    };
    let Some((text, theirs)) = text.zip(theirs) else {
        return of_file();
    };

    // Around the conflicts, the text also has the fork's changes that merged.
    let to_upstream = diff::changes(&theirs.body, &history.newest_text(names, rule));
    let ranges = (theirs.conflicts.iter())
        .map(|found| map_range(&to_upstream, &found.new, Adjacent::Exclude).new);
    let culprits = history.of_lines(names, &Vec::from_iter(ranges), rule);

    let mut lines: Vec<Vec<u8>> = text.lines().into_iter().map(<[u8]>::to_vec).collect();
    let mut sentences = Vec::new();
    for (Change { old: at, .. }, culprits) in theirs.conflicts.iter().zip(&culprits) {
        let Some(Culprit { id, subject, .. }) = culprits.first() else {
            continue;
        };
        let more = match culprits.len() - 1 {
            0 => String::new(),
            more => format!(", and {}", count(more, "earlier commit")),
        };
        let marker = &mut lines[at.end - 1];
        *marker = [
            text::without_end(marker),
            format!(" ({id} {subject}{more})\n").as_bytes(),
        ]
        .concat();
        sentences.extend(sentence(
            &format!(
                "upstream changed the lines of the conflict at line {} in",
                at.start + 1
            ),
            culprits,
        ));
    }
    // The file's encoding may lack a character of a subject. Then the markers stay as they are.
    if let (Ok(bytes), Some((_, file))) = (
        text.with_body(lines.concat()).encode(),
        conflict.drawn.first_mut(),
    ) {
        file.content = bytes.into();
    }
    if sentences.len() > MOST_NAMED {
        sentences.truncate(MOST_NAMED);
        sentences.push(
            "for each further conflict, the closing conflict marker in the file shows the \
             upstream commit"
                .to_owned(),
        );
    }
    // A conflict that a check found may be about lines that upstream left alone.
    if sentences.is_empty() {
        of_file()
    } else {
        sentences
    }
}

/// Returns `start`, followed by a line for each of the first few `culprits`.
fn sentence(start: &str, culprits: &[Culprit]) -> Option<String> {
    let named = culprits.iter().take(MOST_NAMED);
    let mut lines: String = named
        .map(
            |Culprit {
                 id,
                 subject,
                 author,
             }| format!("\n{id} {subject} ({author})"),
        )
        .collect();
    if culprits.len() > MOST_NAMED {
        lines += &format!(
            "\nand {}",
            count(culprits.len() - MOST_NAMED, "earlier commit")
        );
    }
    (!culprits.is_empty()).then(|| format!("{start}:{lines}"))
}
