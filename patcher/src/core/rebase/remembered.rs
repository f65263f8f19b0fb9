//! Applies an earlier resolution to a conflict that has come again.
//!
//! What is remembered is a file as the rebase drew it, and as the user left it. Each conflict counts as
//! one line, which stands for its three sides. The user's edits are then a diff that replaces such
//! lines, and an edit is made again if the lines that it replaced are still the same:
//!
//! ```text
//! drawn then    resolved    drawn now     result
//! CONFLICT A    both();     CONFLICT A    both();
//! ...           ...         ...           ...
//! CONFLICT B    ours();     CONFLICT C    CONFLICT C
//! ```

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::conflict::ConflictedFile;
use super::sides::{Side, conflicts_in};
use crate::core::conflict::Marker;
use crate::core::diff::{Adjacent, Change};
use crate::core::file::{Digest, File};
use crate::core::text::{self, Text, TextRule};
use crate::core::{diff, edit};

/// Edits this close together count as one, since a diff may cut one resolution at a line such as `}`.
const NEARBY: usize = 3;

/// What the user made of a conflicted file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Resolution {
    /// The file's text before and after, in which some conflicts may still be open.
    Lines { drawn: Vec<u8>, resolved: Vec<u8> },
    /// A decision about the file as a whole. It holds only while both `sides` have the same content.
    File {
        sides: [Option<Digest>; 2],
        choice: Choice,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Choice {
    Ours,
    Theirs,
    Deleted,
    Content(Vec<u8>),
}

/// A conflicted file with an earlier resolution applied.
pub struct Replayed {
    /// `None` if the file was deleted.
    pub file: Option<File>,
    /// How many conflicts are resolved.
    pub resolved: usize,
    /// Whether some of the user's edits no longer fit, and were left out.
    pub is_partial: bool,
}

fn sides_of(conflict: &ConflictedFile) -> [Option<Digest>; 2] {
    [&conflict.ours, &conflict.upstream].map(|side| side.as_ref().map(|file| file.content.digest()))
}

impl Resolution {
    /// Describes what the tree has at the path of `conflict`. `is_open` says that it is not fully resolved.
    /// Returns `None` if nothing is resolved.
    pub fn of(
        conflict: &ConflictedFile,
        current: Option<&File>,
        is_open: bool,
        rule: TextRule,
    ) -> Option<Self> {
        let texts = [conflict.as_drawn(), current].map(|file| file?.text(rule));
        if let (Some(_), [Some(drawn), Some(resolved)]) = (&conflict.spans, texts) {
            let open = |text: &Text| conflicts_in(&text.lines()).len();
            let resolves_any = open(&resolved) < open(&drawn);
            return resolves_any.then_some(Self::Lines {
                drawn: drawn.body,
                resolved: resolved.body,
            });
        }
        if is_open {
            return None;
        }
        let sides = sides_of(conflict);
        let choice = match current.map(|file| &file.content) {
            None => Choice::Deleted,
            Some(content) if Some(content.digest()) == sides[0] => Choice::Ours,
            Some(content) if Some(content.digest()) == sides[1] => Choice::Theirs,
            Some(content) => Choice::Content(content.bytes()?.to_vec()),
        };
        Some(Self::File { sides, choice })
    }

    /// Whether this was made for exactly the conflicts that `conflict` has.
    pub fn is_for(&self, conflict: &ConflictedFile, rule: TextRule) -> bool {
        match self {
            Self::Lines { drawn, .. } => {
                let now = conflict.as_drawn().and_then(|file| file.text(rule));
                now.is_some_and(|now| Folded::of(&now.body).keys == Folded::of(drawn).keys)
            }
            Self::File { sides, .. } => *sides == sides_of(conflict),
        }
    }

    /// Returns `None` if this resolves none of the conflicts in `conflict`.
    pub fn replay(&self, conflict: &ConflictedFile, rule: TextRule) -> Option<Replayed> {
        match self {
            Self::Lines { drawn, resolved } => {
                let file = conflict.as_drawn().filter(|_| conflict.spans.is_some())?;
                let text = file.text(rule)?;
                let (body, resolved, is_partial) = replay_lines([drawn, resolved, &text.body])?;
                let content = text.with_body(body).encode().ok()?.into();
                Some(Replayed {
                    file: Some(File {
                        mode: file.mode,
                        content,
                    }),
                    resolved,
                    is_partial,
                })
            }
            Self::File { choice, .. } if self.is_for(conflict, rule) => {
                let file = match choice {
                    Choice::Ours => conflict.whole(Side::Ours).cloned(),
                    Choice::Theirs => conflict.whole(Side::Theirs).cloned(),
                    Choice::Deleted => None,
                    Choice::Content(bytes) => Some(File {
                        mode: conflict.ours.as_ref().or(conflict.upstream.as_ref())?.mode,
                        content: bytes.clone().into(),
                    }),
                };
                let resolved = conflict.spans.as_ref().map_or(1, Vec::len);
                Some(Replayed {
                    file,
                    resolved,
                    is_partial: false,
                })
            }
            Self::File { .. } => None,
        }
    }
}

/// A text as a list of pieces, each of which is an ordinary line or a whole conflict.
#[derive(Default)]
struct Folded {
    pieces: Vec<Vec<u8>>,
    /// What each piece is compared by. For a conflict that leaves out the labels of its markers, which
    /// name layers and commits.
    keys: Vec<Vec<u8>>,
    is_conflict: Vec<bool>,
}

impl Folded {
    fn of(body: &[u8]) -> Self {
        let (lines, mut folded, mut at) = (text::lines(body), Self::default(), 0);
        let mut conflicts = conflicts_in(&lines).into_iter().peekable();
        while at < lines.len() {
            let conflict = conflicts.next_if(|found| found.lines.start == at);
            let own = &lines[at..conflict.as_ref().map_or(at + 1, |found| found.lines.end)];
            let without_label = |line: &&[u8]| match Marker::read(line) {
                Some(_) if conflict.is_some() => vec![0],
                _ => line.to_vec(),
            };
            folded
                .keys
                .push(own.iter().flat_map(without_label).collect());
            folded.pieces.push(own.concat());
            folded.is_conflict.push(conflict.is_some());
            at += own.len();
        }
        folded
    }

    fn changes_to(&self, other: &Self) -> Vec<Change> {
        let [old, new] =
            [self, other].map(|text| Vec::from_iter(text.keys.iter().map(Vec::as_slice)));
        diff::between(&old, &new)
    }

    fn conflicts_within(&self, range: &Range<usize>) -> usize {
        self.is_conflict[range.clone()]
            .iter()
            .filter(|is_conflict| **is_conflict)
            .count()
    }
}

/// Makes in `now` the edits that turned `drawn` into `resolved`. Returns the text, how many conflicts that
/// resolves, and whether an edit was left out.
///
/// An edit away from all conflicts may belong to any of their resolutions, as when the user moved our lines
/// to another function. So it is made only if all of the resolutions are.
fn replay_lines(texts: [&[u8]; 3]) -> Option<(Vec<u8>, usize, bool)> {
    let [drawn, resolved, now] = texts.map(Folded::of);
    let (edits, since) = (drawn.changes_to(&resolved), drawn.changes_to(&now));
    let groups: Vec<&[Change]> = edits
        .chunk_by(|above, below| below.old.start - above.old.end <= NEARBY)
        .collect();

    let conflicts = |group: &[Change]| -> usize {
        group
            .iter()
            .map(|edit| drawn.conflicts_within(&edit.old))
            .sum()
    };
    let fits = |group: &[Change]| {
        group.iter().all(|edit| {
            since
                .iter()
                .all(|change| !diff::collide(&edit.old, &change.old))
        })
    };
    let do_all_resolutions_fit = groups
        .iter()
        .all(|group| conflicts(group) == 0 || fits(group));
    let made: Vec<&[Change]> = (groups.iter().copied())
        .filter(|group| fits(group) && (do_all_resolutions_fit || conflicts(group) > 0))
        .collect();

    let moved = made.iter().copied().flatten().map(|edit| Change {
        old: diff::map_range(&since, &edit.old, Adjacent::Exclude).new,
        new: edit.new.clone(),
    });
    let moved: Vec<Change> = moved.collect();
    let [gone, kept] = [
        moved
            .iter()
            .map(|edit| now.conflicts_within(&edit.old))
            .sum::<usize>(),
        moved
            .iter()
            .map(|edit| resolved.conflicts_within(&edit.new))
            .sum(),
    ];
    let [old, new] =
        [&now, &resolved].map(|text| Vec::from_iter(text.pieces.iter().map(Vec::as_slice)));
    (gone > kept).then(|| {
        (
            edit::apply_runs(&old, &new, &moved),
            gone - kept,
            made.len() < groups.len(),
        )
    })
}
