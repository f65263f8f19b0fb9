//! Relates each side of a merge to the base: which lines it kept, removed and added, and which of
//! its blocks correspond to those of the base.

mod blocks;

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;

use self::blocks::BlockCache;
use super::Region;
use crate::core::code::{Source, Syntax, Token, spelled};
use crate::core::diff::{self, Change};

use crate::core::text::squeezed;

/// The three texts of a merge, read as code.
pub struct Versions<'a> {
    pub base: Version<'a>,
    pub ours: Version<'a>,
    pub theirs: Version<'a>,
    /// A comment that contains one of these is a marker, which flags a change of the fork.
    tags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MergeSide {
    Ours,
    Theirs,
}

impl MergeSide {
    pub const BOTH: [Self; 2] = [Self::Ours, Self::Theirs];
}

/// One of the three texts, read as code and aligned with the base. Lines that differ only in white
/// space count as the same line.
pub struct Version<'a> {
    source: Source<'a>,
    /// For each line of the base, its index in this version, unless it was removed or edited.
    kept: Vec<Option<u32>>,
    /// For each line of this version, its index in the base, unless it is new or edited.
    origins: Vec<Option<u32>>,
    /// The sorted hashes of each line's code, and in the same order the lines that they belong to.
    line_hashes: OnceCell<(Vec<u64>, Vec<usize>)>,
    /// The lines on which a key of a data file starts, in order.
    key_lines: OnceCell<Vec<usize>>,
    block_cache: BlockCache,
}

impl<'a> std::ops::Deref for Version<'a> {
    type Target = Source<'a>;

    fn deref(&self) -> &Source<'a> {
        &self.source
    }
}

/// A region from the point of view of one side. `side` is that side's version and `other` is the
/// opposite one, so a rule or check is written once and used in both directions.
pub struct SideView<'v, 'a> {
    pub is_ours: bool,
    pub base: &'v Version<'a>,
    pub side: &'v Version<'a>,
    pub other: &'v Version<'a>,
    /// The region's lines in each version.
    pub in_base: Range<usize>,
    pub in_side: Range<usize>,
    pub in_other: Range<usize>,
    tags: &'v [String],
}

impl<'a> Versions<'a> {
    /// Reads the base, ours and theirs, given the diff from the base to each side.
    pub fn read(
        syntax: &'static Syntax,
        texts: [&'a [u8]; 3],
        [our_runs, their_runs]: [&[Change]; 2],
        tags: &[String],
    ) -> Self {
        let [base, ours, theirs] = Source::read_alike(syntax, texts);
        let ours = Version::new(&base.lines, ours, our_runs);
        let theirs = Version::new(&base.lines, theirs, their_runs);
        Self {
            base: Version::new(&base.lines.clone(), base, &[]),
            ours,
            theirs,
            tags: tags.to_vec(),
        }
    }

    pub fn are_well_formed(&self) -> bool {
        self.all().iter().all(|version| version.is_well_formed())
    }

    pub fn all(&self) -> [&Version<'a>; 3] {
        [&self.base, &self.ours, &self.theirs]
    }

    /// Returns a region (a range of changed lines) twice: first with ours as [`SideView::side`],
    /// and then with theirs.
    pub fn views(
        &self,
        Region {
            base, ours, theirs, ..
        }: &Region,
    ) -> [SideView<'_, 'a>; 2] {
        let (ours, theirs) = ((&self.ours, ours), (&self.theirs, theirs));
        [(true, ours, theirs), (false, theirs, ours)].map(
            |(is_ours, (side, in_side), (other, in_other))| SideView {
                is_ours,
                base: &self.base,
                side,
                other,
                in_base: base.clone(),
                in_side: in_side.clone(),
                in_other: in_other.clone(),
                tags: &self.tags,
            },
        )
    }
}

impl<'v, 'a> SideView<'v, 'a> {
    pub fn base_lines(&self) -> &'v [&'a [u8]] {
        &self.base.lines[self.in_base.clone()]
    }

    pub fn side_lines(&self) -> &'v [&'a [u8]] {
        &self.side.lines[self.in_side.clone()]
    }

    /// Whether the text of each comment that this side added in the region occurs in `comments` or
    /// in the base's comments there. White space and markers are ignored.
    pub fn are_comments_in(&self, comments: &[Token]) -> bool {
        let old = without_spaces(self.base.comments(self.in_base.clone()));
        let kept = without_spaces(comments);
        let has = |text: &[u8], part: &[u8]| memchr::memmem::find(text, part).is_some();
        let new = self.side.comments(self.in_side.clone());
        // A marker's reason may continue on the following lines, so a marker ends its paragraph.
        let mut paragraphs = new.chunk_by(|above, below| {
            below.line() == above.line() + 1 && !self.side.has_code(below.line())
        });
        paragraphs.all(|paragraph| {
            let is_marker = |comment: &Token| {
                self.tags
                    .iter()
                    .any(|tag| has(comment.text, tag.as_bytes()))
            };
            let mut plain = paragraph
                .iter()
                .take_while(|comment| !is_marker(comment))
                // Skip lines of the base, which the side has at most commented out.
                .filter(|comment| self.side.origin(comment.line()).is_none())
                .map(|comment| without_spaces(&[*comment]));
            plain.all(|comment| has(&kept, &comment) || has(&old, &comment))
        })
    }

    /// The lines of the base in the region that this side removed or edited.
    pub fn removed(&self) -> impl Iterator<Item = usize> + Clone {
        self.in_base
            .clone()
            .filter(|&line| self.side.kept(line).is_none())
    }

    /// The lines of this side in the region that are new or edited.
    pub fn added(&self) -> impl Iterator<Item = usize> + Clone {
        self.in_side
            .clone()
            .filter(|&line| self.side.origin(line).is_none())
    }

    pub fn is_changed(&self) -> bool {
        self.base_lines() != self.side_lines()
    }
}

/// Diffs two lists of lines, treating lines that differ only in white space as equal.
pub fn diff_ignoring_spaces(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    let [old, new] =
        [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| squeezed(line))));
    let [old, new] = [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(Vec::as_slice)));
    diff::between(&old, &new)
}

/// Concatenates the tokens and drops all white space, even inside them.
pub fn without_spaces(tokens: &[Token]) -> Vec<u8> {
    let bytes = tokens.iter().flat_map(|token| token.text);
    bytes
        .filter(|byte| !byte.is_ascii_whitespace())
        .copied()
        .collect()
}

impl<'a> Version<'a> {
    fn new(base: &[&[u8]], source: Source<'a>, runs: &[Change]) -> Self {
        let runs = runs.iter().flat_map(|run| {
            diff_ignoring_spaces(&base[run.old.clone()], &source.lines[run.new.clone()])
                .into_iter()
                .map(|inner| inner.shifted(run.old.start, run.new.start))
        });
        let mut kept = vec![None; base.len()];
        let mut origins = vec![None; source.lines.len()];
        for (old, new) in diff::unchanged(runs, base.len()) {
            (kept[old], origins[new]) = (Some(new as u32), Some(old as u32));
        }
        Self {
            source,
            kept,
            origins,
            line_hashes: OnceCell::new(),
            key_lines: OnceCell::new(),
            block_cache: BlockCache::default(),
        }
    }

    /// The index in this version of a line of the base, or `None` if it was removed or edited.
    pub fn kept(&self, base_line: usize) -> Option<usize> {
        self.kept[base_line].map(|line| line as usize)
    }

    /// The index in the base of a line of this version, or `None` if it is new or edited.
    pub fn origin(&self, line: usize) -> Option<usize> {
        self.origins[line].map(|line| line as usize)
    }

    pub fn has_key_on(&self, line: usize) -> bool {
        let lines =
            (self.key_lines).get_or_init(|| self.keys().iter().map(|key| key.line).collect());
        lines.binary_search(&line).is_ok()
    }

    /// Returns the lines, in order, whose code is exactly `code`, ignoring spacing and comments.
    pub fn lines_with(&self, code: &[Token]) -> &[usize] {
        let hash = |code: &[Token]| FixedState::default().hash_one(spelled(code));
        let (hashes, lines) = self.line_hashes.get_or_init(|| {
            let all = (0..self.lines.len()).map(|line| (hash(&self.code_on(line)), line));
            let mut all = Vec::from_iter(all);
            all.sort_unstable();
            all.into_iter().unzip()
        });
        let wanted = hash(code);
        &lines[hashes.partition_point(|&hash| hash < wanted)
            ..hashes.partition_point(|&hash| hash <= wanted)]
    }
}
