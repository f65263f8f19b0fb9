//! Limits how much of a closed game the review page quotes, and counts what it does quote.
//!
//! The page may show one file of the game in many places: under several layers, under a mod, as a
//! copy, and three times in each overlap of an update. So this runs over the finished review, and
//! recognises the game's lines by their text. It leaves lines out, the least useful first, until at
//! most half of each file is left. Lines that a layer adds or removes are never left out, because
//! they are the change under review, and the patches contain them anyway.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;

use super::changes::{DiffHunk, DiffLine, LayerChange, Quoted, ReviewedFile};
use super::side::ReviewSide;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::likeness::overlap::is_most;
use crate::core::patch::Sign;
use crate::core::path::TreePath;
use crate::core::text::{self, is_significant};

/// How much a reviewer needs a line. Those that are needed most sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    ChangedByLayer,
    /// A change of upstream's that the fork lacks, with the line's index among its hunk's lines of that sign.
    Lost(usize),
    /// Any other change of upstream's, with the line's index among its hunk's lines of that sign.
    ChangedByUpstream(usize),
    /// An unchanged line, with its distance from the nearest changed one.
    Context(usize),
    /// Less than any line.
    None,
}

/// The distinct lines of code in one version of a game's file, without their indentation.
type Code = HashSet<String>;

/// Marks the lines that the page must leave out. Returns how much of the game is left in the page,
/// or `None` if the review is about no closed file.
pub fn limit(layers: &mut [LayerChange], sides: [&ReviewSide; 2]) -> Result<Option<Quoted>> {
    let mut files: Vec<_> = layers
        .iter_mut()
        .flat_map(|layer| &mut layer.files)
        .collect();
    let mut quoting_files = BTreeMap::<TreePath, Vec<usize>>::new();
    for (index, file) in files.iter().enumerate() {
        for path in &file.closed_sources {
            quoting_files.entry(path.clone()).or_default().push(index);
        }
    }
    let sources: Vec<_> = quoting_files
        .into_par_iter()
        .map(|(path, indexes)| Ok((versions_of(&path, sides)?, indexes)))
        .collect();
    let sources = collect_all(sources)?;

    let mut limits = vec![Need::None; files.len()];
    for (versions, indexes) in &sources {
        let needs = needs_by_text(&mut files, indexes);
        let limit = versions
            .iter()
            .map(|code| first_beyond_half(code, &needs))
            .min();
        for &index in indexes {
            limits[index] = limits[index].min(limit.unwrap_or(Need::None));
        }
    }
    for (file, limit) in files.iter_mut().zip(limits) {
        if !file.may_show_whole {
            let mut lines = lines_of(file);
            for (need, line) in &mut lines {
                line.is_left_out = *need >= limit && *need != Need::ChangedByLayer;
            }
            close_gaps_without_code(&mut lines);
        }
    }

    let mut quoted = Quoted::default();
    for (versions, indexes) in &sources {
        let needs = needs_by_text(&mut files, indexes);
        let counts = versions.iter().map(|code| {
            let lines = code.iter().filter(|line| needs.contains_key(line.as_str()));
            (lines.count(), code.len())
        });
        if let Some((lines, total)) = counts.max().filter(|(lines, _)| *lines > 0) {
            quoted.files += 1;
            quoted.lines += lines;
            quoted.lines_in_files += total;
            quoted.files_over_half += usize::from(is_most(lines, total));
        }
    }
    Ok((!sources.is_empty()).then_some(quoted))
}

/// Keeps a gap's lines if none of them is code, so that a lone `{` does not split a hunk in two.
fn close_gaps_without_code(lines: &mut [(Need, &mut DiffLine)]) {
    for gap in lines.split_mut(|(_, line)| !line.is_left_out) {
        if !gap
            .iter()
            .any(|(_, line)| is_significant(line.text.as_bytes()))
        {
            for (_, line) in gap {
                line.is_left_out = false;
            }
        }
    }
}

/// Reads the baseline's file at `path` from each side that has it.
fn versions_of(path: &TreePath, sides: [&ReviewSide; 2]) -> Result<Vec<Code>> {
    let mut versions = Vec::new();
    for side in sides {
        for version in side.versions(&[path].into(), &Default::default())?.values() {
            let body = version.body();
            let code = text::lines(&body)
                .into_iter()
                .filter(|line| is_significant(line));
            versions.push(
                code.map(|line| String::from_utf8_lossy(line.trim_ascii()).into_owned())
                    .collect(),
            );
        }
    }
    Ok(versions)
}

/// Returns the text of each line that the page has for the `files` at `indexes`, with the greatest
/// need for it.
fn needs_by_text(files: &mut [&mut ReviewedFile], indexes: &[usize]) -> HashMap<String, Need> {
    let mut needs = HashMap::new();
    for &index in indexes {
        for (need, line) in lines_of(files[index]) {
            if !line.is_left_out {
                let greatest = needs
                    .entry(line.text.trim_ascii().to_owned())
                    .or_insert(need);
                *greatest = need.min(*greatest);
            }
        }
    }
    needs
}

/// Returns the need of the first line that would take the page beyond half of `code`.
///
/// ```text
/// 60 lines, and a layer changes one in the middle   Context(15): 1 + 2 * 14 lines fit in 30
/// ```
fn first_beyond_half(code: &Code, needs: &HashMap<String, Need>) -> Need {
    let mut needs: Vec<_> = code
        .iter()
        .filter_map(|line| needs.get(line).copied())
        .collect();
    needs.sort_unstable();
    needs.get(code.len() / 2).copied().unwrap_or(Need::None)
}

/// Returns every line that the page would have for `file`.
fn lines_of(file: &mut ReviewedFile) -> Vec<(Need, &mut DiffLine)> {
    let mut lines = Vec::new();
    if !file.overlaps_show_all {
        lines.extend(lines_of_diff(&mut file.hunks, false));
    }
    for overlap in &mut file.overlaps {
        lines.extend(lines_of_diff(&mut overlap.upstream, true));
        lines.extend(lines_of_diff(&mut overlap.before, false));
        lines.extend(lines_of_diff(&mut overlap.after, false));
    }
    lines
}

fn lines_of_diff(hunks: &mut [DiffHunk], is_upstream: bool) -> Vec<(Need, &mut DiffLine)> {
    /// Stands for the unknown number of lines between two hunks that are not joined.
    const GAP: usize = 1000;
    // Each line, with its position in the diff and, if it is one of the hunk's changes, its index
    // among those of its sign. The extra context of an overlap can have other changes, which count as context.
    let mut lines = Vec::new();
    let mut position = 0;
    for hunk in hunks {
        position += if hunk.is_joined { 0 } else { GAP };
        let (mut removed, mut added) = (0.., 0..);
        let shown = hunk.lines.iter_mut().map(|line| match line.sign {
            Sign::Context => (None, line),
            Sign::Removed => (removed.next(), line),
            Sign::Added => (added.next(), line),
        });
        let all = (hunk.above.iter_mut().map(|line| (None, line)))
            .chain(shown)
            .chain(hunk.below.iter_mut().map(|line| (None, line)));
        for (index, line) in all {
            lines.push((line, position, index));
            position += 1;
        }
    }
    let changes = lines.iter().filter(|(.., index)| index.is_some());
    let changes: Vec<usize> = changes.map(|&(_, position, _)| position).collect();
    let distance = |position: usize| {
        let next = changes.partition_point(|&other| other < position);
        let neighbours = changes[next.saturating_sub(1)..].iter().take(2);
        neighbours.map(|other| other.abs_diff(position)).min()
    };
    let with_needs = lines.into_iter().map(|(line, position, index)| {
        let need = match index {
            None => Need::Context(distance(position).unwrap_or(GAP)),
            Some(_) if !is_upstream => Need::ChangedByLayer,
            Some(index) if line.lost => Need::Lost(index),
            Some(index) => Need::ChangedByUpstream(index),
        };
        (need, line)
    });
    with_needs.collect()
}
