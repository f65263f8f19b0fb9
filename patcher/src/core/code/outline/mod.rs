//! Finds the blocks and statements of a text, by its brackets, its elements or its indentation.

mod brackets;
mod elements;
mod indented;

use std::num::NonZeroU32;
use std::ops::Range;

use super::declaration::{Declaration, Kind};
use super::syntax::{Nesting, Syntax};
use super::tokens::Tokens;
use super::{Source, indentation};

/// An index into [`Source::blocks`]. A block has a higher index than those around it.
pub type BlockId = usize;

/// The content of a pair of brackets, of an element or of a `case`, or a line with those indented
/// below it.
#[derive(Clone, Debug)]
pub struct Block {
    pub parent: Option<BlockId>,
    /// How many blocks are around it.
    pub depth: usize,
    /// The indexes of the tokens that introduce it, such as a signature or `if (ready)`.
    pub head: Range<usize>,
    /// From the first line of its head to the line on which it closes.
    pub lines: Range<usize>,
    /// The line of its opening bracket, or the last line of its head.
    pub opening: usize,
    pub declaration: Option<Declaration>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub parent: Option<BlockId>,
    pub tokens: Range<usize>,
}

#[derive(Default)]
pub struct Outline {
    blocks: Vec<Block>,
    /// Sorted by their first tokens.
    statements: Vec<Statement>,
    /// The [`Gap`] above each line, packed into a third of its size.
    gaps: Vec<(Option<NonZeroU32>, bool)>,
    /// For each depth, the blocks that are so deep, in order.
    by_depth: Vec<Vec<BlockId>>,
}

/// What is open at a position between two lines.
#[derive(Clone, Copy, Default)]
struct Gap {
    /// The innermost open block. Where indentation nests, the next line may leave it by being
    /// indented less.
    block: Option<BlockId>,
    is_in_statement: bool,
}

impl Outline {
    /// Returns `None` if the text's brackets or elements do not pair.
    pub fn of(tokens: &Tokens, syntax: &Syntax, nesting: Nesting) -> Option<Self> {
        match nesting {
            Nesting::Semicolons | Nesting::LineBreaks => Self::by_brackets(tokens, syntax),
            Nesting::Elements => Self::by_elements(tokens),
            Nesting::Indentation => Some(Self::by_indentation(tokens, syntax)),
        }
    }

    /// Records `gap` for every gap that has no entry yet, down to the one above `line`.
    fn fill_gaps(&mut self, line: usize, gap: Gap) {
        let block = gap
            .block
            .and_then(|block| NonZeroU32::new(block as u32 + 1));
        self.gaps
            .resize(self.gaps.len().max(line + 1), (block, gap.is_in_statement));
    }

    fn open(
        &mut self,
        parent: Option<BlockId>,
        head: Range<usize>,
        first_line: usize,
        opening: usize,
    ) -> BlockId {
        let lines = first_line..opening + 1;
        let depth = parent.map_or(0, |parent| self.blocks[parent].depth + 1);
        if depth == self.by_depth.len() {
            self.by_depth.push(Vec::new());
        }
        self.by_depth[depth].push(self.blocks.len());
        self.blocks.push(Block {
            parent,
            depth,
            head,
            lines,
            opening,
            declaration: None,
        });
        self.blocks.len() - 1
    }

    /// The kind of `block`, for reading the blocks inside it. A block that declares nothing, such
    /// as an `if`, contains code and so counts as a function.
    fn kind_as_parent(&self, block: BlockId) -> Kind {
        self.blocks[block]
            .declaration
            .as_ref()
            .map_or(Kind::Function, |declaration| declaration.kind)
    }

    fn finished(mut self, tokens: &Tokens, last: Gap) -> Self {
        self.fill_gaps(tokens.code.line_count(), last);
        self.statements
            .sort_by_key(|statement| statement.tokens.start);
        // A merge holds four outlines at once.
        self.statements.shrink_to_fit();
        self.gaps.shrink_to_fit();
        self
    }
}

impl Source<'_> {
    pub fn blocks(&self) -> &[Block] {
        &self.outline.blocks
    }

    /// The substantive lines of `block` below its head.
    pub fn body(&self, block: BlockId) -> impl Iterator<Item = usize> {
        let block = &self.blocks()[block];
        (block.opening + 1..block.lines.end).filter(|&line| self.is_substantive(line))
    }

    /// `block` and those around it, from the inside out.
    pub fn chain(&self, block: Option<BlockId>) -> impl Iterator<Item = BlockId> + Clone {
        std::iter::successors(block, |&block| self.blocks()[block].parent)
    }

    /// Returns the block that is `levels` steps up the [`Source::chain`], without walking along it.
    pub fn ancestor(&self, block: Option<BlockId>, levels: usize) -> Option<BlockId> {
        let depth = self.blocks()[block?].depth.checked_sub(levels)?;
        // Of the blocks at that depth, it is the last one that opened before `block`.
        let candidates = &self.outline.by_depth[depth];
        Some(candidates[candidates.partition_point(|&other| Some(other) <= block) - 1])
    }

    /// The length of [`Source::chain`].
    pub fn depth(&self, block: Option<BlockId>) -> usize {
        block.map_or(0, |block| self.blocks()[block].depth + 1)
    }

    /// The innermost block that a line would be in, if it were put at `gap` with this indentation.
    pub fn block_at(&self, gap: usize, indent: usize) -> Option<BlockId> {
        let (block, is_in_statement) = self.outline.gaps[gap];
        let block = block.map(|number| number.get() as usize - 1);
        if self.nesting != Nesting::Indentation || is_in_statement {
            return block;
        }
        self.chain(block)
            .find(|&block| self.indent(self.blocks()[block].lines.start) < indent)
    }

    /// The innermost block that is open where `line` starts.
    pub fn block_of(&self, line: usize) -> Option<BlockId> {
        self.block_at(line, self.indent(line))
    }

    pub fn indent(&self, line: usize) -> usize {
        indentation(self.lines[line]).len()
    }

    /// Whether a statement that started above `gap` is still unfinished there.
    pub fn is_in_statement(&self, gap: usize) -> bool {
        self.outline.gaps[gap].1
    }

    pub fn kind(&self, block: BlockId) -> Option<Kind> {
        self.blocks()[block]
            .declaration
            .as_ref()
            .map(|declaration| declaration.kind)
    }

    /// The outermost function that holds `line`, its signature included.
    pub fn function_of(&self, line: usize) -> Option<BlockId> {
        let started = self.blocks().partition_point(|block| block.opening < line);
        // A signature's own brackets open before its body does.
        let ahead = (started..self.blocks().len())
            .take_while(|&block| self.blocks()[block].lines.start <= line);
        let around = self.chain(self.block_of(line)).chain(ahead);
        around
            .filter(|&block| self.kind(block) == Some(Kind::Function))
            .min()
    }

    /// The statements of `parent` that start on these lines.
    pub fn statements(
        &self,
        parent: Option<BlockId>,
        lines: Range<usize>,
    ) -> impl Iterator<Item = &Statement> {
        let (all, tokens) = (&self.outline.statements, self.tokens.code.on(lines));
        let from = |token| all.partition_point(|statement| statement.tokens.start < token);
        all[from(tokens.start)..from(tokens.end)]
            .iter()
            .filter(move |statement| statement.parent == parent)
    }

    pub fn all_statements(&self) -> &[Statement] {
        &self.outline.statements
    }

    /// Returns the statements on these lines, or `None` unless the lines consist of complete
    /// statements of one block.
    pub fn whole_statements(&self, lines: Range<usize>) -> Option<Vec<&Statement>> {
        let tokens = self.tokens.code.on(lines.clone());
        let parent = self.block_of(self.first_token(lines.clone())?.line());
        let statements: Vec<_> = self.statements(parent, lines).collect();
        let mut ends = statements.iter().map(|statement| &statement.tokens);
        let end = ends.try_fold(tokens.start, |end, next| {
            (next.start == end).then_some(next.end)
        })?;
        (end == tokens.end).then_some(statements)
    }
}
