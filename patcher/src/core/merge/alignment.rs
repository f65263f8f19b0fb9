//! What each side made of the base's lines and blocks.

use std::cell::{OnceCell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::Region;
use crate::core::code::{BlockId, Declaration, Source, Syntax, Token, spelled};
use crate::core::diff::{self, Change};
use crate::core::likeness::overlap::{EDITED, RENAMED, is_half, similarity};
use crate::core::text::squeezed;

/// The three texts of a merge, read as code.
pub struct Versions<'a> {
    pub base: Version<'a>,
    pub ours: Version<'a>,
    pub theirs: Version<'a>,
    /// A comment with one of these is a marker.
    tags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Ours,
    Theirs,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Ours, Self::Theirs];
}

pub struct Version<'a> {
    source: Source<'a>,
    /// For each line of the base, where it is here, however it is spaced.
    kept: Vec<Option<u32>>,
    /// For each line here, the line of the base that it was.
    origins: Vec<Option<u32>>,
    /// The hashes of the lines' code in order, and the line of each.
    places: OnceCell<(Vec<u64>, Vec<usize>)>,
    /// The lines of the base that say something and are kept here, in order.
    telling: OnceCell<Vec<usize>>,
    declared: OnceCell<HashMap<Vec<u8>, Vec<BlockId>>>,
    /// The lines on which a key of a data file starts, in order.
    key_lines: OnceCell<Vec<usize>>,
    heirs: RefCell<HashMap<BlockId, Option<BlockId>>>,
}

impl<'a> std::ops::Deref for Version<'a> {
    type Target = Source<'a>;

    fn deref(&self) -> &Source<'a> {
        &self.source
    }
}

/// A region as one side sees it.
pub struct View<'v, 'a> {
    pub is_ours: bool,
    pub base: &'v Version<'a>,
    pub side: &'v Version<'a>,
    pub other: &'v Version<'a>,
    pub in_base: Range<usize>,
    pub in_side: Range<usize>,
    pub in_other: Range<usize>,
    tags: &'v [String],
}

impl<'a> Versions<'a> {
    pub fn read(
        syntax: &'static Syntax,
        texts: [&'a [u8]; 3],
        [our_runs, their_runs]: [&[Change]; 2],
        tags: &[String],
    ) -> Self {
        let [base, ours, theirs] = Source::read_alike(syntax, texts);
        let (ours, theirs) = (
            Version::new(&base.lines, ours, our_runs),
            Version::new(&base.lines, theirs, their_runs),
        );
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

    /// Ours, then theirs.
    pub fn views(
        &self,
        Region {
            base, ours, theirs, ..
        }: &Region,
    ) -> [View<'_, 'a>; 2] {
        let (ours, theirs) = ((&self.ours, ours), (&self.theirs, theirs));
        [(true, ours, theirs), (false, theirs, ours)].map(
            |(is_ours, (side, in_side), (other, in_other))| View {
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

impl<'v, 'a> View<'v, 'a> {
    pub fn base_lines(&self) -> &'v [&'a [u8]] {
        &self.base.lines[self.in_base.clone()]
    }

    pub fn side_lines(&self) -> &'v [&'a [u8]] {
        &self.side.lines[self.in_side.clone()]
    }

    /// Whether `comments` say all that the side's new comments here say, markers aside.
    pub fn are_comments_in(&self, comments: &[Token]) -> bool {
        let (old, kept) = (
            without_spaces(self.base.comments(self.in_base.clone())),
            without_spaces(comments),
        );
        let has = |text: &[u8], part: &[u8]| memchr::memmem::find(text, part).is_some();
        let new = self.side.comments(self.in_side.clone());
        // The reason of a marker may go on over lines.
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
                // Old lines that the side has only put inside a comment.
                .filter(|comment| self.side.origin(comment.line()).is_none())
                .map(|comment| without_spaces(&[*comment]));
            plain.all(|comment| has(&kept, &comment) || has(&old, &comment))
        })
    }

    /// The lines of the base here that the side took away or changed.
    pub fn removed(&self) -> impl Iterator<Item = usize> + Clone {
        self.in_base
            .clone()
            .filter(|&line| self.side.kept(line).is_none())
    }

    /// The side's own lines here.
    pub fn added(&self) -> impl Iterator<Item = usize> + Clone {
        self.in_side
            .clone()
            .filter(|&line| self.side.origin(line).is_none())
    }

    pub fn is_changed(&self) -> bool {
        self.base_lines() != self.side_lines()
    }
}

/// The diff of two stretches, in which lines that differ only in white space are the same.
pub fn changes_beyond_spacing(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    let [old, new] =
        [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| squeezed(line))));
    let [old, new] = [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(Vec::as_slice)));
    diff::between(&old, &new)
}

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
            changes_beyond_spacing(&base[run.old.clone()], &source.lines[run.new.clone()])
                .into_iter()
                .map(|inner| inner.shifted(run.old.start, run.new.start))
        });
        let (mut kept, mut origins) = (vec![None; base.len()], vec![None; source.lines.len()]);
        for (old, new) in diff::unchanged(runs, base.len()) {
            (kept[old], origins[new]) = (Some(new as u32), Some(old as u32));
        }
        Self {
            source,
            kept,
            origins,
            places: OnceCell::new(),
            telling: OnceCell::new(),
            declared: OnceCell::new(),
            key_lines: OnceCell::new(),
            heirs: RefCell::default(),
        }
    }

    pub fn kept(&self, base_line: usize) -> Option<usize> {
        self.kept[base_line].map(|line| line as usize)
    }

    pub fn origin(&self, line: usize) -> Option<usize> {
        self.origins[line].map(|line| line as usize)
    }

    pub fn has_key_on(&self, line: usize) -> bool {
        let lines =
            (self.key_lines).get_or_init(|| self.keys().iter().map(|key| key.line).collect());
        lines.binary_search(&line).is_ok()
    }

    /// The lines whose code is `code`.
    pub fn places(&self, code: &[Token]) -> &[usize] {
        let hash = |code: &[Token]| FixedState::default().hash_one(spelled(code));
        let (hashes, lines) = self.places.get_or_init(|| {
            let all = (0..self.lines.len()).map(|line| (hash(&self.code_on(line)), line));
            let mut all = Vec::from_iter(all);
            all.sort_unstable();
            all.into_iter().unzip()
        });
        let wanted = hash(code);
        &lines[hashes.partition_point(|&hash| hash < wanted)
            ..hashes.partition_point(|&hash| hash <= wanted)]
    }

    fn declaration(&self, block: BlockId) -> Option<&Declaration> {
        self.blocks()[block]
            .declaration
            .as_ref()
            .filter(|declaration| !declaration.name.is_empty())
    }

    fn named(&self, name: &[u8]) -> &[BlockId] {
        let declared = self.declared.get_or_init(|| {
            let mut declared = HashMap::<_, Vec<_>>::default();
            for block in 0..self.blocks().len() {
                if let Some(declaration) = self.declaration(block) {
                    declared
                        .entry(declaration.name.clone())
                        .or_default()
                        .push(block);
                }
            }
            declared
        });
        declared.get(name).map_or(&[], Vec::as_slice)
    }

    fn head(&self, block: BlockId) -> Vec<Token<'a>> {
        self.tokens(&self.blocks()[block].head)
    }

    /// What the base's `block` has become here.
    pub fn heir(&self, base: &Self, block: BlockId) -> Option<BlockId> {
        // From the outside in, because each goes by its parent's.
        let mut unknown: Vec<_> = base
            .chain(Some(block))
            .take_while(|block| !self.heirs.borrow().contains_key(block))
            .collect();
        while let Some(block) = unknown.pop() {
            let heir = match base.declaration(block) {
                Some(declaration) => self.declared_heir(base, block, declaration),
                None => self.plain_heir(base, block),
            };
            self.heirs.borrow_mut().insert(block, heir);
        }
        self.heirs.borrow()[&block]
    }

    fn declared_heir(
        &self,
        base: &Self,
        block: BlockId,
        declaration: &Declaration,
    ) -> Option<BlockId> {
        let parent = base.blocks()[block].parent;
        let among = |version: &Self, parent: Option<BlockId>, name: &[u8]| -> Vec<BlockId> {
            version
                .named(name)
                .iter()
                .copied()
                .filter(|&block| version.blocks()[block].parent == parent)
                .collect()
        };
        let new_parent = parent.map_or(Some(None), |parent| self.heir(base, parent).map(Some));
        let namesakes = new_parent
            .map(|parent| among(self, parent, &declaration.name))
            .unwrap_or_default();
        let old_namesakes = among(base, parent, &declaration.name);
        let is_new = |&heir: &BlockId| {
            old_namesakes
                .iter()
                .all(|&old| base.declaration(old) != self.declaration(heir))
        };
        let same: Vec<_> = namesakes
            .iter()
            .copied()
            .filter(|&heir| self.declaration(heir) == Some(declaration))
            .collect();
        let has_twin = old_namesakes
            .iter()
            .any(|&old| old != block && base.declaration(old) == Some(declaration));
        let by_text = || self.plain_heir(base, block);
        match (&same[..], &namesakes[..]) {
            (&[only], _) if !has_twin => Some(only),
            ([], &[only]) if old_namesakes.len() == 1 => Some(only),
            ([], [_, ..]) => by_text().filter(|heir| namesakes.contains(heir) && is_new(heir)),
            ([_, ..], _) => by_text().filter(|heir| same.contains(heir)),
            // It was renamed, or put in another parent.
            ([], []) => by_text().filter(|&heir| match self.declaration(heir) {
                Some(new) if new.name == declaration.name => {
                    base.named(&new.name).len() == 1 && self.named(&new.name).len() == 1
                }
                Some(new) => {
                    among(base, parent, &new.name).is_empty() && self.shares_most(base, block, heir)
                }
                None => false,
            }),
        }
    }

    /// The lines of `block` below its head that say something.
    fn body(&self, block: BlockId) -> impl Iterator<Item = usize> {
        let block = &self.blocks()[block];
        (block.opening + 1..block.lines.end).filter(|&line| self.says_something(line))
    }

    fn shares_most(&self, base: &Self, block: BlockId, heir: BlockId) -> bool {
        let lines = &self.blocks()[heir].lines;
        let shared = base
            .body(block)
            .filter_map(|line| self.kept(line))
            .filter(|kept| lines.contains(kept))
            .count();
        is_half(
            shared,
            base.body(block).count().max(self.body(heir).count()),
        ) || similarity(
            &base.code(base.blocks()[block].lines.clone()),
            &self.code(lines.clone()),
        ) > RENAMED
    }

    /// For a block without a name, by its head and what it holds.
    fn plain_heir(&self, base: &Self, block: BlockId) -> Option<BlockId> {
        let old = &base.blocks()[block];
        let telling = self.telling.get_or_init(|| {
            let kept = (0..base.lines.len()).filter(|&line| self.kept(line).is_some());
            kept.filter(|&line| base.says_something(line)).collect()
        });
        let [first, end] = [old.opening + 1, old.lines.end]
            .map(|bound| telling.partition_point(|&line| line < bound));
        let held = &telling[first..end.max(first)];
        // The block that is as many levels above the middle one of the lines that it held.
        let by_content = held
            .get(held.len().saturating_sub(1) / 2)
            .and_then(|&line| {
                let inner = base.block_of(line);
                let levels = base.depth(inner).checked_sub(base.depth(Some(block)))?;
                let heir = self.ancestor(self.block_of(self.kept(line)?), levels);
                heir.filter(|_| base.ancestor(inner, levels) == Some(block))
            });
        let has_same_head =
            |&heir: &BlockId| spelled(&self.head(heir)) == spelled(&base.head(block));
        let is_new = |&heir: &BlockId| {
            let new = &self.blocks()[heir];
            (new.lines.start..=new.opening).any(|line| self.origin(line).is_none())
        };
        let from = |line| self.blocks().partition_point(|block| block.opening < line);
        let only_place =
            match [base, self].map(|version| version.places(&base.code_on(old.lines.start))) {
                [[_], &[line]] => {
                    (from(line)..from(line + old.opening - old.lines.start + 1)).find(has_same_head)
                }
                _ => None,
            };
        if let Some(heir) = by_content.filter(has_same_head).or(only_place) {
            return Some(heir);
        }
        // Otherwise it opens between the lines that were kept above and below its head.
        let start = (0..old.lines.start)
            .rev()
            .find_map(|line| self.kept(line))
            .map_or(0, |above| above + 1);
        let end = (old.opening + 1..base.lines.len())
            .find_map(|line| self.kept(line))
            .map_or(self.lines.len(), |below| below + 1);
        let near = (from(start)..from(end)).filter(|heir| {
            is_new(heir) || self.kept(old.opening) == Some(self.blocks()[*heir].opening)
        });
        let mut unchanged = near.clone().filter(has_same_head);
        if let Some(heir) = unchanged
            .clone()
            .find(|heir| !is_new(heir))
            .or_else(|| unchanged.next().filter(|_| unchanged.next().is_none()))
        {
            return Some(heir);
        }
        let score = |heir: BlockId| similarity(&base.head(block), &self.head(heir));
        let best = near
            .clone()
            .filter(is_new)
            .max_by(|&a, &b| score(a).total_cmp(&score(b)));
        let is_clearly_best = |&best: &BlockId| {
            score(best) >= EDITED
                && near
                    .clone()
                    .all(|other| other == best || score(other) < score(best))
        };
        best.filter(is_clearly_best).or(by_content.filter(is_new))
    }
}
