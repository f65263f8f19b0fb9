//! The outline of XML: each element is a statement, and a block unless it closes itself.

use super::{Gap, Outline, Statement};
use crate::core::code::tokens::{Token, Tokens};

impl Outline {
    pub(super) fn by_elements(tokens: &Tokens) -> Option<Self> {
        let (mut outline, mut block) = (Self::default(), None);
        // The tokens of the current tag, and the names of the elements that are open.
        let (mut tag, mut names) = (Vec::<Token>::new(), Vec::new());
        for (index, token) in tokens.code.range(0..tokens.code.len()).enumerate() {
            let is_in_statement = !tag.is_empty();
            outline.fill_gaps(
                token.line(),
                Gap {
                    block,
                    is_in_statement,
                },
            );
            if !is_in_statement && !token.is("<") {
                continue;
            }
            tag.push(token);
            if !token.is(">") {
                continue;
            }
            let tag = std::mem::take(&mut tag);
            let mut start = index + 1 - tag.len();
            if tag[1].is("/") {
                let closed = &mut outline.blocks[block?];
                if names.pop() != Some(tag[2].text) {
                    return None;
                }
                closed.lines.end = token.line() + 1;
                (start, block) = (closed.head.start, closed.parent);
            } else if !tag[1].is_among("? !") && !tag[tag.len() - 2].is("/") {
                block = Some(outline.open(block, start..index + 1, tag[0].line(), token.line()));
                names.push(tag[1].text);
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
