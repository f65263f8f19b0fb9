//! The outline by indentation: each statement is a block, which holds the deeper lines below it.

use super::{BlockId, Gap, Outline, Statement};
use crate::core::code::declaration::Declaration;
use crate::core::code::syntax::Syntax;
use crate::core::code::tokens::{Inside, Tokens};

impl Outline {
    pub fn by_indentation(tokens: &Tokens, syntax: &Syntax) -> Self {
        let mut outline = Self::default();
        // As in Python, where a statement continues while a bracket is open.
        let joins_lines = syntax.nests_by_indentation && syntax.grammar().is_some();
        // The blocks that are open, each with its column.
        let mut open: Vec<(BlockId, usize)> = Vec::new();
        let (mut brackets, mut continues) = (0, false);
        for line in 0..tokens.code.line_count() {
            let (on_line, code) = (tokens.code.on(line..line + 1), tokens.code.of_line(line));
            let Some(first) = code
                .clone()
                .next()
                .filter(|first| first.kind != crate::core::code::TokenKind::Directive)
            else {
                continue;
            };
            let last = open.last().map(|&(block, _)| block);
            let is_in_statement = last.is_some()
                && (continues || brackets > 0 || tokens.inside[line] == Inside::Literal);
            outline.fill_gaps(
                line,
                Gap {
                    block: last,
                    is_in_statement,
                },
            );
            // A line such as `{`, `}` or `end` belongs to the statement with the same indentation.
            let is_delimiter = first.is_among("{ } ) ] end until");
            while !is_in_statement
                && open
                    .pop_if(|&mut (_, column)| {
                        column > first.column() || column == first.column() && !is_delimiter
                    })
                    .is_some()
            {}
            match open.last() {
                Some(&(block, _)) if is_in_statement => {
                    let block = &mut outline.blocks[block];
                    (block.head.end, block.opening) = (on_line.end, line);
                }
                Some(&(_, column)) if column == first.column() => {}
                _ => {
                    let parent = open.last().map(|&(block, _)| block);
                    open.push((
                        outline.open(parent, on_line.clone(), line, line),
                        first.column(),
                    ));
                    outline.statements.push(Statement {
                        parent,
                        tokens: on_line.clone(),
                    });
                }
            }
            for &(block, _) in &open {
                outline.blocks[block].lines.end = line + 1;
                outline.statements[block].tokens.end = on_line.end;
            }
            if joins_lines {
                let is_decorator = first.is("@") || continues && brackets > 0;
                brackets = 0.max(
                    brackets
                        + code
                            .clone()
                            .map(|token| token.depth_change())
                            .sum::<isize>(),
                );
                continues = is_decorator || code.last().is_some_and(|last| last.is("\\"));
            }
        }
        if syntax.grammar().is_some() {
            outline.name_blocks(tokens, syntax);
        }
        outline.finished(
            tokens,
            Gap {
                block: open.last().map(|&(block, _)| block),
                is_in_statement: false,
            },
        )
    }

    fn name_blocks(&mut self, tokens: &Tokens, syntax: &Syntax) {
        for index in 0..self.blocks.len() {
            let block = &self.blocks[index];
            if block.lines.end == block.opening + 1 {
                continue;
            }
            let around = block.parent.map(|parent| self.kind_as_parent(parent));
            let head = Vec::from_iter(tokens.code.range(block.head.clone()));
            self.blocks[index].declaration = Declaration::of_block(&head, syntax, around);
        }
    }
}
