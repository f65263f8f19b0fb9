//! Finds the *counterpart* of a block of the base: the block that it has become in one side's
//! version.
//!
//! A line diff cannot tell that, because it pairs any `}` with any other. A function or type is
//! followed by its name, and any other block by its head (such as `if (ready)`) and its content.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use foldhash::HashMap;

use super::Version;
use crate::core::code::{BlockId, Declaration, Token, spelled};
use crate::core::likeness::overlap::{EDITED, RENAMED, is_half, similarity};

/// What a version has worked out about its blocks so far.
#[derive(Default)]
pub struct BlockCache {
    /// The substantive lines of the base that this version kept, in order.
    kept_lines: OnceCell<Vec<usize>>,
    by_name: OnceCell<HashMap<Vec<u8>, Vec<BlockId>>>,
    /// By the block of the base.
    counterparts: RefCell<HashMap<BlockId, Option<BlockId>>>,
}

impl<'a> Version<'a> {
    /// Returns the counterpart in this version of the base's `block`, or `None` if it was removed
    /// or cannot be identified.
    pub fn counterpart(&self, base: &Self, block: BlockId) -> Option<BlockId> {
        let known = &self.block_cache.counterparts;
        // Work from the outermost block inwards, because each search uses the parent's result.
        let mut unknown: Vec<_> = base
            .chain(Some(block))
            .take_while(|block| !known.borrow().contains_key(block))
            .collect();
        while let Some(block) = unknown.pop() {
            let counterpart = match base.declaration(block) {
                Some(declaration) => self.find_by_name(base, block, declaration),
                None => self.find_by_text(base, block),
            };
            known.borrow_mut().insert(block, counterpart);
        }
        known.borrow()[&block]
    }

    /// Finds the counterpart of a function or type among the blocks of that name in the counterpart
    /// of its parent. Where the name does not decide, as with overloads, the text does.
    fn find_by_name(
        &self,
        base: &Self,
        block: BlockId,
        declaration: &Declaration,
    ) -> Option<BlockId> {
        let parent = base.blocks()[block].parent;
        let old_namesakes = base.children_named(parent, &declaration.name);
        let namesakes = match parent.map(|parent| self.counterpart(base, parent)) {
            None => self.children_named(None, &declaration.name),
            Some(None) => Vec::new(),
            Some(new_parent) => self.children_named(new_parent, &declaration.name),
        };
        let mut same_signature = namesakes.clone();
        same_signature.retain(|&new| self.declaration(new) == Some(declaration));
        let was_unique = old_namesakes
            .iter()
            .all(|&old| old == block || base.declaration(old) != Some(declaration));
        let has_new_signature = |&new: &BlockId| {
            old_namesakes
                .iter()
                .all(|&old| base.declaration(old) != self.declaration(new))
        };
        let by_text = || self.find_by_text(base, block);
        match (&same_signature[..], &namesakes[..]) {
            (&[only], _) if was_unique => Some(only),
            // The signature is declared several times, as under `#if` and `#else`.
            ([_, ..], _) => by_text().filter(|new| same_signature.contains(new)),
            // The parameters changed: `f(int)` became `f(long)`.
            ([], &[only]) if old_namesakes.len() == 1 => Some(only),
            // The parameters of one of several overloads changed.
            ([], [_, ..]) => {
                by_text().filter(|new| namesakes.contains(new) && has_new_signature(new))
            }
            ([], []) => by_text()
                .filter(|&new| self.is_moved_or_renamed(base, block, &declaration.name, new)),
        }
    }

    /// Whether `new` is the base's `block`, which was called `old_name`, under another parent or
    /// another name. A moved block must have a name that is unique in the file. A renamed one must
    /// have a name that its parent did not have before, and mostly the same body.
    fn is_moved_or_renamed(
        &self,
        base: &Self,
        block: BlockId,
        old_name: &[u8],
        new: BlockId,
    ) -> bool {
        let Some(Declaration { name, .. }) = self.declaration(new) else {
            return false;
        };
        if name == old_name {
            return base.blocks_named(name).len() == 1 && self.blocks_named(name).len() == 1;
        }
        base.children_named(base.blocks()[block].parent, name)
            .is_empty()
            && self.has_similar_body(base, block, new)
    }

    /// Whether the two blocks share half the lines of the longer one, or nearly all their words.
    fn has_similar_body(&self, base: &Self, block: BlockId, new: BlockId) -> bool {
        let lines = &self.blocks()[new].lines;
        let kept = base.body(block).filter_map(|line| self.kept(line));
        let shared = kept.filter(|kept| lines.contains(kept)).count();
        let old_lines = base.blocks()[block].lines.clone();
        is_half(shared, base.body(block).count().max(self.body(new).count()))
            || similarity(&base.code(old_lines), &self.code(lines.clone())) > RENAMED
    }

    /// Finds the counterpart of a block without using its name, trying the surest evidence first.
    fn find_by_text(&self, base: &Self, block: BlockId) -> Option<BlockId> {
        let by_content = self.find_by_content(base, block);
        by_content
            .filter(|&new| self.has_same_head(base, block, new))
            .or_else(|| self.find_by_unique_head(base, block))
            .or_else(|| self.find_by_position(base, block))
            .or_else(|| by_content.filter(|&new| self.has_new_head(new)))
    }

    /// Follows the middle one of the block's lines that this version kept. If that line was two
    /// levels inside the block, the result is the block two levels around it now.
    fn find_by_content(&self, base: &Self, block: BlockId) -> Option<BlockId> {
        let old = &base.blocks()[block];
        let kept_lines = self.block_cache.kept_lines.get_or_init(|| {
            let kept = (0..base.lines.len()).filter(|&line| self.kept(line).is_some());
            kept.filter(|&line| base.is_substantive(line)).collect()
        });
        let [first, end] = [old.opening + 1, old.lines.end]
            .map(|bound| kept_lines.partition_point(|&line| line < bound));
        let inside = &kept_lines[first..end.max(first)];
        let middle = *inside.get(inside.len().saturating_sub(1) / 2)?;
        let innermost = base.block_of(middle);
        let levels = base.depth(innermost).checked_sub(base.depth(Some(block)))?;
        if base.ancestor(innermost, levels) != Some(block) {
            return None;
        }
        self.ancestor(self.block_of(self.kept(middle)?), levels)
    }

    /// Finds a block with the same head, if the head's first line occurs once in each version. This
    /// follows an `if (raining) {` that was moved.
    fn find_by_unique_head(&self, base: &Self, block: BlockId) -> Option<BlockId> {
        let old = &base.blocks()[block];
        let first_line = base.code_on(old.lines.start);
        let [[_], &[line]] = [base, self].map(|version| version.lines_with(&first_line)) else {
            return None;
        };
        let head_lines = old.opening - old.lines.start + 1;
        self.blocks_opening_on(line..line + head_lines)
            .find(|&new| self.has_same_head(base, block, new))
    }

    /// Searches between the kept lines above and below the block's head, for a block with the same
    /// head. Failing that, it takes the one whose head is more similar than any other, if the
    /// similarity reaches [`EDITED`]. This follows `if (ready) {` when it becomes `if (ready &&
    /// awake) {`.
    fn find_by_position(&self, base: &Self, block: BlockId) -> Option<BlockId> {
        let old = &base.blocks()[block];
        let start = (0..old.lines.start)
            .rev()
            .find_map(|line| self.kept(line))
            .map_or(0, |above| above + 1);
        let end = (old.opening + 1..base.lines.len())
            .find_map(|line| self.kept(line))
            .map_or(self.lines.len(), |below| below + 1);
        let candidates = self.blocks_opening_on(start..end).filter(|&new| {
            self.has_new_head(new) || self.kept(old.opening) == Some(self.blocks()[new].opening)
        });

        let same_head = Vec::from_iter(
            candidates
                .clone()
                .filter(|&new| self.has_same_head(base, block, new)),
        );
        if let Some(&unmoved) = same_head.iter().find(|&&new| !self.has_new_head(new)) {
            return Some(unmoved);
        }
        if let [only] = same_head[..] {
            return Some(only);
        }

        let score = |new: BlockId| similarity(&base.head(block), &self.head(new));
        let best = candidates
            .clone()
            .filter(|&new| self.has_new_head(new))
            .max_by(|&a, &b| score(a).total_cmp(&score(b)))?;
        let mut rivals = candidates.filter(|&other| other != best);
        (score(best) >= EDITED && rivals.all(|other| score(other) < score(best))).then_some(best)
    }

    fn has_same_head(&self, base: &Self, block: BlockId, new: BlockId) -> bool {
        spelled(&self.head(new)) == spelled(&base.head(block))
    }

    /// Whether the diff marks a line of the block's head as new or edited.
    fn has_new_head(&self, block: BlockId) -> bool {
        let block = &self.blocks()[block];
        (block.lines.start..=block.opening).any(|line| self.origin(line).is_none())
    }

    fn blocks_opening_on(&self, lines: Range<usize>) -> Range<BlockId> {
        let first_from = |line| self.blocks().partition_point(|block| block.opening < line);
        first_from(lines.start)..first_from(lines.end)
    }

    fn head(&self, block: BlockId) -> Vec<Token<'a>> {
        self.tokens(&self.blocks()[block].head)
    }

    /// What `block` declares, unless it is anonymous.
    fn declaration(&self, block: BlockId) -> Option<&Declaration> {
        self.blocks()[block]
            .declaration
            .as_ref()
            .filter(|declaration| !declaration.name.is_empty())
    }

    fn blocks_named(&self, name: &[u8]) -> &[BlockId] {
        let by_name = self.block_cache.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for block in 0..self.blocks().len() {
                if let Some(declaration) = self.declaration(block) {
                    by_name
                        .entry(declaration.name.clone())
                        .or_default()
                        .push(block);
                }
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The blocks called `name` directly inside `parent`, or at the top level for `None`.
    fn children_named(&self, parent: Option<BlockId>, name: &[u8]) -> Vec<BlockId> {
        let named = self.blocks_named(name).iter().copied();
        named
            .filter(|&block| self.blocks()[block].parent == parent)
            .collect()
    }
}
