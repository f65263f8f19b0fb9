//! The outline of XML: each element is a statement, and a block unless it closes itself.

use super::{Gap, Outline, Statement};
use crate::core::code::tokens::Tokens;

impl Outline {
    pub(super) fn by_elements(tokens: &Tokens) -> Option<Self> {
        let (code, mut outline) = (&tokens.code, Self::default());
        let (mut block, mut tag) = (None, None);
        for (index, token) in code.iter().enumerate() {
            outline.fill_gaps(
                token.line(),
                Gap {
                    block,
                    is_in_statement: tag.is_some(),
                },
            );
            if token.is("<") {
                tag = tag.or(Some(index));
            }
            let Some(mut start) = tag.take_if(|_| token.is(">")) else {
                continue;
            };
            if code[start + 1].is("/") {
                let closed = &mut outline.blocks[block?];
                if code[closed.head.start + 1].text != code[start + 2].text {
                    return None;
                }
                closed.lines.end = token.line() + 1;
                (start, block) = (closed.head.start, closed.parent);
            } else if !code[start + 1].is_among("? !") && !code[index - 1].is("/") {
                block = Some(outline.open(block, code, start..index + 1, token.line()));
                continue;
            }
            outline.statements.push(Statement {
                parent: block,
                tokens: start..index + 1,
            });
        }
        block
            .is_none()
            .then(|| outline.finished(tokens, Gap::default()))
    }
}
