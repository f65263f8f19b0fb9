//! The outline of a language with braces.

use super::{BlockId, Gap, Outline, Statement};
use crate::core::code::Inside;
use crate::core::code::declaration::{Declaration, Kind, top_level, without_annotations};
use crate::core::code::grammar::TopLevel;
use crate::core::code::packed::Window;
use crate::core::code::syntax::{Nesting, Syntax};
use crate::core::code::tokens::{Token, TokenKind, Tokens};

/// A bracket or a `case` that is open, or the file itself.
struct Open {
    /// The innermost block. A bracket other than a brace only makes a block of its own if it spans
    /// lines.
    block: Option<BlockId>,
    closer: u8,
    /// The first token of the unfinished statement inside it.
    statement: Option<usize>,
}

/// The `closer` of a `case`, which ends at the next `case` or with its `switch`.
const CASE: u8 = b':';

struct Reader<'a> {
    outline: Outline,
    code: Window<'a, 'a>,
    tokens: &'a Tokens<'a>,
    syntax: &'a Syntax,
    open: Vec<Open>,
}

impl Outline {
    pub(super) fn by_brackets(tokens: &Tokens, syntax: &Syntax) -> Option<Self> {
        let file = Open {
            block: None,
            closer: b'}',
            statement: None,
        };
        let mut reader = Reader {
            outline: Self::default(),
            code: Window::new(&tokens.code),
            tokens,
            syntax,
            open: vec![file],
        };
        for line in 0..tokens.code.line_count() {
            reader.code.move_to(line, LONGEST_LINE);
            for index in tokens.code.on(line..line + 1) {
                reader.read(index)?;
            }
        }
        reader.end_statement(tokens.code.len());
        (reader.open.len() == 1).then(|| reader.outline.finished(tokens, Gap::default()))
    }
}

impl Reader<'_> {
    fn top(&mut self) -> &mut Open {
        self.open.last_mut().expect("the file stays open")
    }

    fn holds_statements(&mut self) -> bool {
        matches!(self.top().closer, b'}' | CASE)
    }

    fn end_statement(&mut self, end: usize) {
        let parent = self.top().block;
        if let Some(start) = self.top().statement.take() {
            self.outline.statements.push(Statement {
                parent,
                tokens: start..end,
            });
        }
    }

    fn read(&mut self, index: usize) -> Option<()> {
        let token = self.code[index];
        if index == self.tokens.code.on(token.line()..token.line()).start {
            if self.ends_with_its_line(index) {
                self.end_statement(index);
            }
            let gap = Gap {
                block: self.top().block,
                is_in_statement: self.top().statement.is_some(),
            };
            self.outline.fill_gaps(token.line(), gap);
        }
        if token.depth_change() < 0 {
            return self.close(index);
        }
        let is_first = self.holds_statements() && self.top().statement.is_none();
        if is_first && self.is_case(index) {
            self.end_case(index);
            let (parent, line) = (self.top().block, token.line());
            let head = index..self.tokens.code.on(line..line + 1).end;
            let block = Some(self.outline.open(parent, head, line, line));
            self.open.push(Open {
                block,
                closer: CASE,
                statement: None,
            });
        }
        if is_first {
            self.top().statement = Some(index);
        }
        if token.depth_change() > 0 {
            self.open_bracket(index);
        } else if token.is(";") || is_first && token.kind == TokenKind::Directive {
            self.end_statement(index + 1);
        }
        Some(())
    }

    fn is_case(&self, index: usize) -> bool {
        let code = &self.code;
        let is_label = code[index].is("case")
            || code[index].is("default")
                && code.get(index + 1).is_some_and(|next| next.is_among(": -"));
        is_label
            && self.open.len() > 1
            && (self.syntax.grammar()).is_none_or(|grammar| grammar.has_case_labels)
    }

    fn end_case(&mut self, index: usize) {
        if self.top().closer == CASE {
            self.end_statement(index);
            if let Some(block) = self.open.pop().and_then(|case| case.block) {
                self.outline.blocks[block].lines.end = self.code[index - 1].line() + 1;
            }
        }
    }

    fn open_bracket(&mut self, index: usize) {
        let (parent, statement, is_member) = (
            self.top().block,
            self.top().statement,
            self.holds_statements(),
        );
        let code = &self.code;
        let (token, line) = (&code[index], code[index].line());
        let on_line = self.tokens.code.on(line..line + 1);
        let closer = match token.text {
            b"(" => b')',
            b"[" => b']',
            _ => b'}',
        };
        let mut depths = code[index..on_line.end].iter().scan(0, |depth, token| {
            *depth += token.depth_change();
            Some(*depth)
        });
        let mut block = parent;
        // Brackets on a minified line get no blocks, since the search for their partners would be
        // slow.
        if on_line.len() <= LONGEST_LINE && (closer == b'}' || depths.all(|depth| depth > 0)) {
            let start = statement
                .unwrap_or(on_line.start)
                .max(index.saturating_sub(LONGEST_LINE));
            let opened = self
                .outline
                .open(parent, start..index, code[start].line(), line);
            if closer == b'}' {
                let around = if is_member {
                    parent.map(|parent| self.outline.kind_as_parent(parent))
                } else {
                    Some(Kind::Function)
                };
                // An anonymous class may be an argument.
                let new = (start..index).rfind(|&at| code[at].is("new")).filter(|_| {
                    !is_member
                        && (self.syntax.grammar())
                            .is_some_and(|grammar| grammar.has_anonymous_classes)
                });
                self.outline.blocks[opened].declaration =
                    Declaration::of_block(&code[new.unwrap_or(start)..index], self.syntax, around);
            }
            block = Some(opened);
        }
        self.open.push(Open {
            block,
            closer,
            statement: None,
        });
    }

    fn close(&mut self, index: usize) -> Option<()> {
        let (token, next) = (self.code[index], self.code.get(index + 1).copied());
        self.end_case(index);
        self.end_statement(index);
        let closed = self
            .open
            .pop()
            .filter(|open| open.closer == token.text[0] && !self.open.is_empty())?;
        if let Some(block) = closed.block.filter(|_| closed.block != self.top().block) {
            self.outline.blocks[block].lines.end = token.line() + 1;
        }
        let continues = |next: &Token| {
            next.is_among("else catch finally ; . ? = ,")
                || next.line == token.line
                    && (next.kind == TokenKind::Sign
                        || (self.syntax.grammar())
                            .is_some_and(|grammar| grammar.top_level == TopLevel::Prototypes)
                        || next.is_among("from as while"))
        };
        if closed.closer == b'}' && !next.as_ref().is_some_and(continues) {
            self.end_statement(index + 1);
        }
        Some(())
    }

    /// Whether the unfinished statement ends with the line above the token `next`, although it has
    /// no semicolon. `Red,` in an enum and `retry:` do. So does `a = 1` in Go, but not `a = 1 +`.
    fn ends_with_its_line(&mut self, next: usize) -> bool {
        let Some(start) = self.top().statement else {
            return false;
        };
        let (so_far, next) = (
            &self.code[start.max(next.saturating_sub(LONGEST_LINE))..next],
            &self.code[next],
        );
        let last = &so_far[so_far.len() - 1];
        if last.is(",") {
            let has = |words: &str| top_level(so_far).any(|(_, token)| token.is_among(words));
            let lists_types = has("where throws implements") || has("class interface") && !has("{");
            return !lists_types
                && (!has("fn impl extends") && (!has(")") || has("pub"))
                    || so_far.iter().any(|token| token.is_among("{ >")));
        }
        if last.is(":") {
            return so_far.len() == 2 || so_far[0].is("case");
        }
        let is_open_ended = last.kind == TokenKind::Sign
            && last.depth_change() == 0
            && !last.is_among("> ? * !")
            && !(last.is_among("+ -") && last.is_glued)
            || last.is(">")
                && last.is_glued
                && so_far[so_far.len().saturating_sub(2)].is_among("= -");
        self.syntax.nesting == Nesting::LineBreaks
            && self.tokens.inside[next.line()] != Inside::Literal
            && !is_open_ended
            && !next.is_among("{ . ? : & | = else catch finally")
            && !without_annotations(so_far, self.syntax).is_empty()
    }
}

/// In tokens. A longer line is minified. This also limits how far back the head of a block reaches.
const LONGEST_LINE: usize = 400;
