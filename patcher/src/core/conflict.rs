//! Conflicts and their causes. This is the only module that writes or parses conflict markers.
//!
//! Every conflict is written in git's diff3 style, which editors know:
//!
//! ```text
//! <<<<<<< layer storms
//! int waves = 20;
//! ||||||| old baseline
//! int waves = 2;
//! =======
//! int waves = Wind();
//! >>>>>>> new baseline
//! ```

use std::fmt;
use std::ops::Range;

use super::text::push_lines;

const OURS: &str = "<<<<<<<";
const BASE: &str = "|||||||";
const DIVIDER: &str = "=======";
const THEIRS: &str = ">>>>>>>";

/// The three versions of something that did not merge. `T` is usually their lines, or a range of
/// lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict<T> {
    pub ours: T,
    pub base: T,
    pub theirs: T,
}

/// What the markers call the three versions.
pub type Labels<'a> = Conflict<&'a str>;

/// Why two changes did not merge. The messages are worded for a merge with upstream. The checks in
/// `merge` have examples.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    SameLines,
    /// The name, key or statement that would occur twice.
    Twice(String),
    /// The constants that would share a number.
    SameNumber(String, String),
    /// The constant that both sides raised by one.
    BothRaised(String),
    /// The name that would be used where nothing defines it.
    Undefined(String),
    /// The local that would mean something else than it did to the line that uses it.
    OtherMeaning(String),
    /// The `else`, annotation or comment that would be separated from its code.
    Detached(String),
    EmptiedBlock,
    LostComment,
    Malformed,
    OtherBlock,
    MovedLines,
    BothAdded,
    UpstreamDeleted,
    SourceDeleted,
    WeDeleted,
    NotText,
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SameLines => write!(out, "upstream changed the same lines"),
            Self::Twice(what) => write!(out, "`{what}` would appear twice"),
            Self::SameNumber(ours, theirs) => {
                write!(out, "`{ours}` and `{theirs}` would have the same number")
            }
            Self::BothRaised(name) => write!(
                out,
                "both sides increased `{name}` by one, each for its own changes"
            ),
            Self::Undefined(name) => write!(
                out,
                "one side uses `{name}` in a place where the other side no longer defines it"
            ),
            Self::OtherMeaning(name) => write!(
                out,
                "one side uses `{name}`, and the other side changed what that name refers to"
            ),
            Self::Detached(what) => write!(
                out,
                "`{what}` would be separated from the code that it belongs to"
            ),
            Self::EmptiedBlock => write!(out, "a block would be left empty"),
            Self::LostComment => write!(
                out,
                "upstream made the same change, but without our comment"
            ),
            Self::Malformed => write!(out, "the merged file would not have valid syntax"),
            Self::OtherBlock => write!(
                out,
                "a change might end up in a different block from the one it was written for"
            ),
            Self::MovedLines => write!(
                out,
                "one side changed lines that the other side commented out, repeated or moved"
            ),
            Self::BothAdded => write!(out, "upstream added a file of the same name"),
            Self::UpstreamDeleted => write!(out, "upstream deleted the file"),
            Self::SourceDeleted => {
                write!(
                    out,
                    "upstream deleted the file from which this file was copied"
                )
            }
            Self::WeDeleted => write!(out, "upstream changed a file that the fork deletes"),
            Self::NotText => write!(
                out,
                "upstream also changed the file, which is not text and so cannot be merged"
            ),
        }
    }
}

impl<Line> Conflict<Vec<Line>> {
    /// The three versions with markers around them. `line_of` makes a line from a marker's text.
    pub fn with_markers(
        self,
        labels: &Labels,
        mut line_of: impl FnMut(Vec<u8>) -> Line,
    ) -> Vec<Line> {
        let parts = [
            (format!("{OURS} {}\n", labels.ours), self.ours),
            (format!("{BASE} {}\n", labels.base), self.base),
            (format!("{DIVIDER}\n"), self.theirs),
            (format!("{THEIRS} {}\n", labels.theirs), Vec::new()),
        ];
        let mut all = Vec::new();
        for (marker, lines) in parts {
            all.push(line_of(marker.into_bytes()));
            all.extend(lines);
        }
        all
    }
}

impl Conflict<&[&[u8]]> {
    /// [`Conflict::with_markers`] as text. A version whose last line has no end gets one.
    pub fn draw(&self, labels: &Labels) -> Vec<u8> {
        let owned = |lines: &[&[u8]]| lines.iter().map(|line| line.to_vec()).collect();
        let lines = Conflict {
            ours: owned(self.ours),
            base: owned(self.base),
            theirs: owned(self.theirs),
        };
        let mut text = Vec::new();
        for line in lines.with_markers(labels, |marker| marker) {
            push_lines(&mut text, &[&line]);
        }
        text
    }
}

/// A line that is a conflict marker, with its label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker<'a> {
    Ours(&'a [u8]),
    Base(&'a [u8]),
    Divider,
    Theirs(&'a [u8]),
}

impl<'a> Marker<'a> {
    pub fn read(line: &'a [u8]) -> Option<Self> {
        let (signs, rest) = line.split_at_checked(OURS.len())?;
        if rest.first().is_some_and(|byte| !byte.is_ascii_whitespace()) {
            return None;
        }
        match str::from_utf8(signs).ok()? {
            OURS => Some(Self::Ours(rest.trim_ascii())),
            BASE => Some(Self::Base(rest.trim_ascii())),
            DIVIDER if rest.trim_ascii().is_empty() => Some(Self::Divider),
            THEIRS => Some(Self::Theirs(rest.trim_ascii())),
            _ => None,
        }
    }
}

/// Whether the line can only be a marker. `=======` does not count, since it also underlines
/// headings.
pub fn is_marker(line: &[u8]) -> bool {
    Marker::read(line).is_some_and(|marker| marker != Marker::Divider)
}

/// A quick test on a whole text. If it is false, no line of the text [`is_marker`].
pub fn may_have_markers(text: &[u8]) -> bool {
    [OURS, BASE, THEIRS]
        .iter()
        .any(|signs| memchr::memmem::find(text, signs.as_bytes()).is_some())
}

/// A conflict that was found in a text.
#[derive(Debug, PartialEq)]
pub struct Found {
    /// From its first marker to its last.
    pub lines: Range<usize>,
    /// `None` if the markers inside it do not tell the versions apart.
    pub versions: Option<Conflict<Range<usize>>>,
}

/// Finds the conflicts whose first and last markers pass `is_wanted`.
///
/// The caller knows its own labels. Other markers may be part of the text, as in a manual of git.
pub fn find<'a>(
    lines: impl IntoIterator<Item = &'a [u8]>,
    is_wanted: impl Fn(Marker) -> bool,
) -> Vec<Found> {
    let (mut found, mut start, mut base, mut dividers) = (Vec::new(), None, None, Vec::new());
    for (at, line) in lines.into_iter().enumerate() {
        match (Marker::read(line), start) {
            (Some(marker @ Marker::Ours(_)), None) if is_wanted(marker) => {
                (start, base, dividers) = (Some(at), None, Vec::new());
            }
            (Some(Marker::Base(_)), Some(_)) if base.is_none() => {
                (base, dividers) = (Some(at), Vec::new());
            }
            (Some(Marker::Divider), Some(_)) => dividers.push(at),
            (Some(marker @ Marker::Theirs(_)), Some(first)) if is_wanted(marker) => {
                let versions = match dividers[..] {
                    [divider] => Some(Conflict {
                        ours: first + 1..base.unwrap_or(divider),
                        base: base.map_or(divider, |base| base + 1)..divider,
                        theirs: divider + 1..at,
                    }),
                    _ => None,
                };
                found.push(Found {
                    lines: first..at + 1,
                    versions,
                });
                start = None;
            }
            _ => {}
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::text::lines;

    const LABELS: Labels = Labels {
        ours: "mine",
        base: "old",
        theirs: "new",
    };

    fn drawn(theirs: &[u8]) -> Vec<u8> {
        let conflict = Conflict {
            ours: &[&b"Title\n"[..], b"=======\n"][..],
            base: &[],
            theirs: &lines(theirs),
        };
        [&b"top\n"[..], &conflict.draw(&LABELS)].concat()
    }

    #[test]
    fn what_is_written_is_found_again() {
        let text = drawn(b"no end");
        assert_eq!(
            text,
            b"top\n<<<<<<< mine\nTitle\n=======\n||||||| old\n=======\nno end\n>>>>>>> new\n"
        );
        let versions = Some(Conflict {
            ours: 2..4,
            base: 5..5,
            theirs: 6..7,
        });
        assert_eq!(
            find(lines(&text), |_| true),
            [Found {
                lines: 1..8,
                versions
            }]
        );
        assert_eq!(
            find(lines(&text), |marker| marker != Marker::Ours(b"mine")),
            []
        );
    }

    #[test]
    fn a_second_divider_leaves_the_versions_unknown() {
        let text = drawn(b"Title\n=======\n");
        assert_eq!(find(lines(&text), |_| true)[0].versions, None);
    }
}
