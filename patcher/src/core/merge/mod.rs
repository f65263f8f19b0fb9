//! Three-way merges in which, unlike in git, changes on neighbouring lines combine.

mod file;

use std::ops::Range;

pub use self::file::{FileMerge, merge_file};
use super::diff::{
    Change, {self},
};
use super::edit;
use super::edit::Edit;
use super::text::{
    is_significant, push_lines, {self},
};

/// How the merge driver labels the conflicts that it leaves in a patch's added lines.
pub const UNMERGED: Labels = Labels {
    ours: "ours (patcher merge-driver)",
    base: "base",
    theirs: "theirs",
};

/// What the three parts of a conflict are called in its markers.
pub struct Labels<'a> {
    pub ours: &'a str,
    pub base: &'a str,
    pub theirs: &'a str,
}

/// The outcome of a three-way merge of texts. Its conflicts are values until they are drawn.
pub struct Merge<'a> {
    /// From top to bottom. Between them, all three texts agree.
    pub regions: Vec<Region<'a>>,
    their_lines: Vec<&'a [u8]>,
}

/// An edit that one of the two sides made.
struct SideEdit<'a> {
    is_ours: bool,
    edit: Edit<'a>,
}

impl<'a> std::ops::Deref for SideEdit<'a> {
    type Target = Edit<'a>;

    fn deref(&self) -> &Edit<'a> {
        &self.edit
    }
}

/// A stretch of the base that either side changed.
pub struct Region<'a> {
    pub base: Vec<&'a [u8]>,
    pub ours: Vec<&'a [u8]>,
    /// Indexes into their lines.
    pub theirs: Range<usize>,
    /// `None` for a conflict.
    pub merged: Option<Vec<&'a [u8]>>,
}

impl<'a> Merge<'a> {
    pub fn new(base: &'a [u8], ours: &'a [u8], theirs: &'a [u8]) -> Self {
        Self {
            regions: regions_with(base, (ours, diff::changes(base, ours)), theirs),
            their_lines: text::lines(theirs),
        }
    }

    /// The same merge, cut along `our_runs` if that gives the same text. A patch then keeps the way that it is drawn.
    pub fn along(base: &'a [u8], ours: &'a [u8], theirs: &'a [u8], our_runs: Vec<Change>) -> Self {
        let with = |runs| Self {
            regions: regions_with(base, (ours, runs), theirs),
            their_lines: text::lines(theirs),
        };
        let diffed = diff::changes(base, ours);
        if diffed == our_runs {
            return with(diffed);
        }
        let (own, usual) = (with(our_runs), with(diffed));
        if own.draw(&UNMERGED) == usual.draw(&UNMERGED) {
            own
        } else {
            usual
        }
    }

    /// For each conflict, the index of its first line in our text.
    pub fn conflicts(&self) -> Vec<usize> {
        let (mut conflicts, mut theirs_at, mut ours_at) = (Vec::new(), 0, 0);
        for region in &self.regions {
            ours_at += region.theirs.start - theirs_at;
            conflicts.extend(region.merged.is_none().then_some(ours_at));
            (theirs_at, ours_at) = (region.theirs.end, ours_at + region.ours.len());
        }
        conflicts
    }

    /// The merged text, with markers around each conflict.
    pub fn draw(&self, labels: &Labels) -> Vec<u8> {
        let (mut body, mut at) = (Vec::new(), 0);
        for region in &self.regions {
            push_lines(&mut body, &self.their_lines[at..region.theirs.start]);
            let theirs = &self.their_lines[region.theirs.clone()];
            match &region.merged {
                Some(lines) => push_lines(&mut body, lines),
                None => push_lines(
                    &mut body,
                    &[&draw_conflict(&region.ours, &region.base, theirs, labels)],
                ),
            }
            at = region.theirs.end;
        }
        push_lines(&mut body, &self.their_lines[at..]);
        body
    }
}

fn regions_with<'a>(
    base: &'a [u8],
    ours: (&'a [u8], Vec<Change>),
    theirs: &'a [u8],
) -> Vec<Region<'a>> {
    let base_lines = text::lines(base);
    let mut edits = Vec::new();
    for (is_ours, (body, runs)) in [(true, ours), (false, (theirs, diff::changes(base, theirs)))] {
        let lines = text::lines(body);
        edits.extend(runs.into_iter().map(|run| SideEdit {
            is_ours,
            edit: Edit {
                old: run.old,
                new: lines[run.new].to_vec(),
            },
        }));
    }
    edits.sort_by_key(|edit| (edit.old.start, edit.old.end));

    let mut regions = Vec::new();
    let (mut base_at, mut theirs_at) = (0, 0);
    for cluster in clusters(&edits, &base_lines) {
        let span = cluster[0].old.start..cluster.iter().map(|edit| edit.old.end).max().unwrap_or(0);
        let start = theirs_at + span.start - base_at;
        let of_side = |is_ours| {
            cluster
                .iter()
                .filter(move |edit| edit.is_ours == is_ours)
                .map(|edit| &edit.edit)
        };
        let [ours, theirs] =
            [true, false].map(|is_ours| edit::apply(&base_lines, span.clone(), of_side(is_ours)));
        let base = &base_lines[span.clone()];
        (base_at, theirs_at) = (span.end, start + theirs.len());
        let merged = resolve(cluster, base, &ours, &theirs);
        if merged.is_some() || !is_line_for_line(cluster) {
            regions.push(Region {
                base: base.to_vec(),
                ours,
                theirs: start..theirs_at,
                merged,
            });
            continue;
        }
        // The lines at either end that only they changed are no part of the conflict.
        let first = (0..base.len())
            .find(|&at| ours[at] != base[at])
            .unwrap_or(0);
        let end = (0..base.len())
            .rfind(|&at| ours[at] != base[at])
            .map_or(base.len(), |last| last + 1);
        let parts = [
            (0..first, true),
            (first..end, false),
            (end..base.len(), true),
        ];
        regions.extend(parts.into_iter().filter(|(part, _)| !part.is_empty()).map(
            |(part, is_theirs)| Region {
                base: base[part.clone()].to_vec(),
                ours: ours[part.clone()].to_vec(),
                theirs: start + part.start..start + part.end,
                merged: is_theirs.then(|| theirs[part].to_vec()),
            },
        ));
    }
    regions
}

fn is_line_for_line(cluster: &[SideEdit]) -> bool {
    cluster.iter().all(|edit| edit.old.len() == edit.new.len())
}

/// Splits the sorted edits into groups that cannot be applied independently.
fn clusters<'e, 'a>(edits: &'e [SideEdit<'a>], base: &[&'a [u8]]) -> Vec<&'e [SideEdit<'a>]> {
    let mut clusters = Vec::new();
    let (mut first, mut end) = (0, 0);
    for (index, edit) in edits.iter().enumerate() {
        let tied = edit.old.start < end
            || edits[first..index]
                .iter()
                .rev()
                .take(2)
                .any(|above| entangled(above, edit, base));
        if index > first && !tied {
            clusters.push(&edits[first..index]);
            first = index;
        }
        end = end.max(edit.old.end);
    }
    clusters.extend((first < edits.len()).then(|| &edits[first..]));
    clusters
}

/// Whether two edits that share no line could still be one change, which must not be made twice.
fn entangled<'a>(above: &SideEdit<'a>, below: &SideEdit<'a>, base: &[&'a [u8]]) -> bool {
    if above.is_ours == below.is_ours || above.old.end > below.old.start {
        return false;
    }
    if above.old.end == below.old.start {
        let repeats = |inserted: &SideEdit, other: &SideEdit| {
            inserted.old.is_empty()
                && inserted
                    .new
                    .iter()
                    .any(|line| is_significant(line) && other.new.contains(line))
        };
        if above.old.is_empty() && below.old.is_empty()
            || repeats(above, below)
            || repeats(below, above)
        {
            return true;
        }
        if uproots(above, below, base) {
            return true;
        }
    }
    // In repetitive text, two diffs can draw the same change at different places.
    let span = above.old.start..below.old.end;
    (above.old.len(), above.new.len()) == (below.old.len(), below.new.len())
        && edit::apply(base, span.clone(), [&above.edit]) == edit::apply(base, span, [&below.edit])
}

/// Whether `above` takes away the indented block that its neighbour `below` changes. Merged, that
/// change would land in whichever block came to stand there.
fn uproots(above: &SideEdit, below: &SideEdit, base: &[&[u8]]) -> bool {
    /// With this many lines gone, a new opening line is more likely another block's than the old one reworded.
    const REWRITE: usize = 3;
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let mut changed = base[below.old.clone()].iter().chain(&below.new);
    let Some(depth) = changed
        .find(|line| is_significant(line))
        .map(|line| indent(line))
    else {
        return false;
    };
    let opens = |lines: &[&[u8]]| {
        lines
            .iter()
            .any(|line| is_significant(line) && indent(line) < depth)
    };
    let removed = &base[above.old.clone()];
    opens(removed)
        && (!opens(&above.new)
            || removed.iter().filter(|line| is_significant(line)).count() >= REWRITE)
}

fn resolve<'a>(
    cluster: &[SideEdit],
    base: &[&'a [u8]],
    ours: &[&'a [u8]],
    theirs: &[&'a [u8]],
) -> Option<Vec<&'a [u8]>> {
    if ours == base || ours == theirs {
        return Some(theirs.to_vec());
    }
    if theirs == base {
        return Some(ours.to_vec());
    }
    // One side made the other's change and changed neighbouring lines as well.
    if let [above, below] = cluster {
        for (part, whole) in [(above, below), (below, above)] {
            let at_start = part.old.start == whole.old.start && whole.new.starts_with(&part.new);
            let at_end = part.old.end == whole.old.end && whole.new.ends_with(&part.new);
            if part.old.len() < whole.old.len() && !part.new.is_empty() && (at_start || at_end) {
                return Some(if whole.is_ours { ours } else { theirs }.to_vec());
            }
        }
    }
    if !is_line_for_line(cluster) {
        return None;
    }
    (0..base.len())
        .map(|at| pick(base[at], ours[at], theirs[at]))
        .collect()
}

/// Merges three values that have no parts; `None` when both sides changed it differently.
pub fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base {
        Some(theirs)
    } else if theirs == base || theirs == ours {
        Some(ours)
    } else {
        None
    }
}

/// A conflict in git's diff3 style, which editors know.
pub fn draw_conflict(ours: &[&[u8]], base: &[&[u8]], theirs: &[&[u8]], labels: &Labels) -> Vec<u8> {
    let mut drawn = Vec::new();
    let parts = [
        (format!("<<<<<<< {}\n", labels.ours), ours),
        (format!("||||||| {}\n", labels.base), base),
        ("=======\n".to_owned(), theirs),
        (format!(">>>>>>> {}\n", labels.theirs), &[]),
    ];
    for (marker, lines) in parts {
        push_lines(&mut drawn, &[marker.as_bytes()]);
        push_lines(&mut drawn, lines);
    }
    drawn
}

/// `=======` is not one: it also underlines headings.
pub fn is_conflict_marker(line: &[u8]) -> bool {
    [b"<<<<<<<", b"|||||||", b">>>>>>>"].iter().any(|marker| {
        line.strip_prefix(*marker)
            .is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Merges texts written as one word a line; `None` on a conflict.
    fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
        let body = |words: &str| {
            words
                .split(' ')
                .flat_map(|word| format!("{word}\n").into_bytes())
                .collect::<Vec<_>>()
        };
        let labels = Labels {
            ours: "ours",
            base: "base",
            theirs: "theirs",
        };
        let [one_way, other_way] = [(ours, theirs), (theirs, ours)].map(|(ours, theirs)| {
            let [base, ours, theirs] = [base, ours, theirs].map(body);
            let merge = Merge::new(&base, &ours, &theirs);
            merge.conflicts().is_empty().then(|| {
                String::from_utf8(merge.draw(&labels))
                    .unwrap()
                    .trim_end()
                    .replace('\n', " ")
            })
        });
        assert_eq!(one_way, other_way);
        one_way
    }

    #[test]
    fn neighbouring_changes_combine() {
        assert_eq!(merged("a b c", "a B c", "a b C").unwrap(), "a B C");
        assert_eq!(merged("a b c", "a new b c", "a B c").unwrap(), "a new B c");
        assert_eq!(merged("a b c", "a b new c", "a c").unwrap(), "a new c");
    }

    #[test]
    fn a_change_that_both_made_is_made_once() {
        assert_eq!(merged("a b c", "a B c", "a B C").unwrap(), "a B C");
        assert_eq!(
            merged("a b c", "a new b c", "a new B c").unwrap(),
            "a new B c"
        );
        assert_eq!(merged("a b c d", "A B c d", "a B C d").unwrap(), "A B C d");
    }

    #[test]
    fn real_clashes_conflict() {
        assert_eq!(merged("a b c", "a X c", "a Y c"), None);
        assert_eq!(merged("a b", "a x b", "a y b"), None);
        assert_eq!(merged("a b", "a x b", "a x y b"), None);
        assert_eq!(merged("a b c d", "a b new c d", "a d"), None);
        assert_eq!(merged("a b c", "a c", "a B c"), None);
    }

    #[test]
    fn a_change_does_not_outlive_the_block_that_it_lies_in() {
        assert_eq!(
            merged("g{ \ta \tb }", "g{ \ta \tb \tnew }", "h{ \tx \ty }"),
            None
        );
        assert_eq!(merged("if: \ta z", "if: \ta \tnew z", "z"), None);
        assert_eq!(
            merged("g{ \ta }", "g{ \tnew \ta }", "G{ \ta }").unwrap(),
            "G{ \tnew \ta }"
        );
    }

    #[test]
    fn markers_stand_on_lines_of_their_own() {
        let labels = Labels {
            ours: "ours",
            base: "base",
            theirs: "theirs",
        };
        let merge = Merge::new(b"a\nb", b"a\nx", b"a\ny");
        assert_eq!(
            merge.draw(&labels),
            b"a\n<<<<<<< ours\nx\n||||||| base\nb\n=======\ny\n>>>>>>> theirs\n"
        );
        assert_eq!(merge.conflicts(), [1]);
    }
}
