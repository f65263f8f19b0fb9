//! Works out which type, function or field a statement declares.

use super::grammar::{FunctionName, Grammar, TopLevel, TypePosition};
use super::syntax::{Nesting, Syntax};
use super::tokens::{Token, TokenKind};
use super::{BlockId, Source, Statement, spelled};

/// A statement that starts with one of these words declares nothing.
const CONTROL: &str = "if else elif elseif for foreach while do switch try catch except finally using lock synchronized match loop when \
    return case default select go defer fixed throw with repeat assert import from print del raise goto break continue yield await";
const TYPE: &str = "class struct interface enum trait impl record object namespace mod union";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Anything that contains members, including a namespace and an `impl`.
    Type,
    /// Kept apart from other types because the order of its constants gives their values.
    Enum,
    Function,
    Field,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declaration {
    pub kind: Kind,
    /// Empty for an anonymous class.
    pub name: Vec<u8>,
    /// The types of its parameters, in a language where those tell two functions of one name apart.
    pub parameters: Option<Vec<Vec<u8>>>,
}

/// Returns the tokens outside all brackets, with their indexes. The outermost brackets are
/// included: `f(a[0]) + 1` gives `f ( ) + 1`.
pub fn top_level<'t, 'a>(
    tokens: &'t [Token<'a>],
) -> impl Iterator<Item = (usize, &'t Token<'a>)> + Clone {
    let with_depths = tokens.iter().enumerate().scan(0, |depth, (index, token)| {
        let before = std::mem::replace(depth, *depth + token.depth_change());
        Some((before.min(*depth), index, token))
    });
    with_depths
        .filter(|&(depth, ..)| depth <= 0)
        .map(|(_, index, token)| (index, token))
}

/// Skips the opening bracket that `tokens` start with, and everything up to its partner.
fn after_group<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    top_level(tokens)
        .nth(1)
        .map_or(&[], |(closer, _)| &tokens[closer + 1..])
}

/// Skips leading directives, and annotations such as `@Override`, `#[test]` and `[Obsolete]`.
pub fn without_annotations<'t, 'a>(
    mut tokens: &'t [Token<'a>],
    syntax: &Syntax,
) -> &'t [Token<'a>] {
    loop {
        tokens = match tokens {
            [first, rest @ ..] if first.kind == TokenKind::Directive => rest,
            [hash, open, ..] if hash.is("#") && open.is("[") => after_group(&tokens[1..]),
            [open, ..] if open.is("[") && syntax.nesting == Nesting::Semicolons => {
                after_group(tokens)
            }
            [at, name, rest @ ..] if at.is("@") && !name.is("interface") => {
                let path = rest
                    .as_chunks::<2>()
                    .0
                    .iter()
                    .take_while(|[dot, _]| dot.is_among(". :"))
                    .count();
                match &rest[2 * path..] {
                    rest @ [open, ..] if open.is("(") => after_group(rest),
                    rest => rest,
                }
            }
            _ => return tokens,
        };
    }
}

/// Drops each `<` and `>` that pair, and the tokens between them.
fn without_generics<'t, 'a>(
    tokens: impl Iterator<Item = (usize, &'t Token<'a>)>,
) -> Vec<(usize, &'t Token<'a>)> {
    let (mut kept, mut opened) = (Vec::<(usize, &Token)>::new(), Vec::new());
    for (index, token) in tokens {
        let is_arrow = token.is_glued && kept.last().is_some_and(|(_, last)| last.is_among("- ="));
        match opened.pop_if(|_| token.is(">") && !is_arrow) {
            Some(start) => kept.truncate(start),
            None => {
                opened.extend(token.is("<").then_some(kept.len()));
                kept.push((index, token));
            }
        }
    }
    kept
}

/// The start of a statement, without its annotations.
struct Head<'t, 'a> {
    tokens: &'t [Token<'a>],
    /// The [`top_level`] tokens before the body, without generics. The methods' positions are
    /// indexes into this list.
    outer: Vec<(usize, &'t Token<'a>)>,
    grammar: &'static Grammar,
}

impl<'t, 'a> Head<'t, 'a> {
    fn new(tokens: &'t [Token<'a>], syntax: &Syntax) -> Option<Self> {
        let (tokens, grammar) = (without_annotations(tokens, syntax), syntax.grammar()?);
        let is_modifier = tokens.first()?.is_among(grammar.modifiers)
            && tokens
                .get(1)
                .is_some_and(|next| next.is_name() || next.is("<"));
        (is_modifier || !tokens[0].is_among(CONTROL)).then(|| Self {
            tokens,
            outer: without_generics(top_level(tokens).take_while(|(_, token)| !token.is("{"))),
            grammar,
        })
    }

    fn position(&self, words: &str) -> Option<usize> {
        self.outer
            .iter()
            .position(|(_, token)| token.is_among(words))
    }

    fn name_at(&self, at: usize) -> Option<Vec<u8>> {
        self.outer
            .get(at)
            .filter(|(_, token)| token.is_name())
            .map(|(_, token)| token.text.to_vec())
    }

    fn text(&self, range: std::ops::Range<usize>) -> Vec<u8> {
        let index = |at: usize| self.outer.get(at).map(|&(index, _)| index);
        let end = index(range.end).or_else(|| {
            top_level(self.tokens)
                .find(|(_, token)| token.is("{"))
                .map(|(index, _)| index)
        });
        spelled(&self.tokens[index(range.start).unwrap_or(0)..end.unwrap_or(self.tokens.len())])
    }

    /// Finds the first `(` that could hold parameters, and is not part of `pub(crate)`, a tuple
    /// type or a receiver.
    fn parenthesis(&self) -> Option<usize> {
        (1..self.outer.len()).find(|&at| {
            let before = self.outer[at - 1].1;
            self.outer[at].1.is("(")
                && !before.is_among("pub func public private protected internal static readonly")
        })
    }

    fn declared_type(&self) -> Option<Declaration> {
        let limit = self
            .position("=")
            .into_iter()
            .chain(self.parenthesis())
            .min();
        let at = self
            .position(TYPE)
            .filter(|&at| limit.is_none_or(|limit| at < limit))?;
        // `struct part *make(void)` is a function, and `record.save()` no type.
        if self.grammar.top_level == TopLevel::Prototypes && limit.is_some()
            || self
                .outer
                .get(at + 1)
                .is_some_and(|(_, next)| next.is_among(". , ; = ("))
        {
            return None;
        }
        let name = match self.grammar.type_position {
            _ if self.outer[at].1.is("impl") => {
                let bounds = (at..self.outer.len()).find(|&at| self.outer[at].1.is("where"));
                self.text(at..bounds.unwrap_or(usize::MAX))
            }
            TypePosition::AfterName => self.name_at(at.checked_sub(1)?)?,
            _ => (at + 1..self.outer.len())
                .find(|&at| !self.outer[at].1.is_among(TYPE))
                .and_then(|at| self.name_at(at))
                .unwrap_or_default(),
        };
        let names_enum = |token: &Token| {
            (self.grammar.enum_bases.iter()).any(|base| token.text.ends_with(base.as_bytes()))
        };
        let is_enum = self.outer[at].1.is("enum")
            || (self
                .tokens
                .iter()
                .take_while(|token| !token.is_among(": {")))
            .any(names_enum);
        Some(Declaration {
            kind: if is_enum { Kind::Enum } else { Kind::Type },
            name,
            parameters: None,
        })
    }

    /// Reads a function that a keyword such as `fn` introduces.
    fn keyword_function(&self) -> Option<Declaration> {
        let at = self.position(self.grammar.function_keyword)?;
        let open = self.parenthesis().filter(|&open| open > at + 1)?;
        self.outer[at..open]
            .iter()
            .all(|(_, token)| !token.is("="))
            .then_some(())?;
        let name = match self.grammar.function_name {
            // The receiver's type is part of the name, and its variable is not.
            FunctionName::AfterReceiver if self.outer[at + 1].1.is("(") => {
                let receiver = self.tokens[..self.outer[at + 2].0]
                    .iter()
                    .rfind(|token| token.is_name())?;
                [receiver.text, b".", &self.name_at(open - 1)?].concat()
            }
            FunctionName::Path => self.text(at + 1..open),
            _ => self.name_at(open - 1)?,
        };
        Some(self.function(name, open))
    }

    /// Reads a function that has only a name and parameters to show what it is, as in `void run()`.
    fn plain_function(&self) -> Option<Declaration> {
        let open = self.parenthesis()?;
        let operator = self.position("operator").filter(|&at| at < open);
        if operator.is_none() && self.position("=").is_some_and(|at| at < open) {
            return None;
        }
        // With the class, as in `Mill::grind`.
        let is_qualified = |start: usize| {
            start >= 3 && self.outer[start - 1].1.is(":") && self.outer[start - 2].1.is(":")
        };
        let start = std::iter::successors(Some(open - 1), |&start| {
            is_qualified(start).then(|| start - 3)
        })
        .last()?;
        let name = match operator {
            Some(at) => self.text(at..open),
            None if start < open - 1 => self.text(start..open),
            None => self.name_at(open - 1)?,
        };
        Some(self.function(name, open))
    }

    fn function(&self, name: Vec<u8>, open: usize) -> Declaration {
        let inside = || {
            &self.tokens[self.outer[open].0 + 1
                ..self
                    .outer
                    .get(open + 1)
                    .map_or(self.tokens.len(), |&(close, _)| close)]
        };
        Declaration {
            kind: Kind::Function,
            name,
            parameters: (self.grammar.has_overloads)
                .then(|| parameter_types(inside(), self.grammar.type_position)),
        }
    }

    fn field(&self) -> Option<Declaration> {
        let end = self.position("= ; : , [ ? !").unwrap_or(self.outer.len());
        let end = match self.grammar.type_position {
            TypePosition::AfterName => {
                1 + usize::from(self.outer.first()?.1.is_among("var const type"))
            }
            // Here `?`, `[` and `:` can be part of the type, which comes first.
            TypePosition::BeforeName => {
                let end = self.position("= ; ,").unwrap_or(self.outer.len());
                1 + self.outer[..end]
                    .iter()
                    .rposition(|(_, token)| token.is_name())
                    .filter(|&name| name > 0)?
            }
            TypePosition::AfterColon => end,
        };
        Some(Declaration {
            kind: Kind::Field,
            name: self.name_at(end.checked_sub(1)?)?,
            parameters: None,
        })
    }

    /// Whether the statement declares several names, as in `int a, b;`.
    fn declares_several(&self) -> bool {
        self.outer
            .split_last()
            .is_some_and(|(_, rest)| rest.iter().any(|(_, token)| token.is(",")))
    }
}

/// Reduces each parameter to the last name in its type, plus `[]` for an array, because different
/// spellings may mean one type: `final java.util.List<A> a` gives `List`.
fn parameter_types(inside: &[Token], position: TypePosition) -> Vec<Vec<u8>> {
    let outer = without_generics(top_level(inside));
    let parameters = outer
        .split(|(_, token)| token.is(","))
        .filter(|parameter| !parameter.is_empty());
    let types = parameters.map(|parameter| {
        let tokens = parameter
            .iter()
            .map(|&(_, token)| token)
            .take_while(|token| !token.is("="));
        let names: Vec<_> = tokens
            .clone()
            .filter(|token| token.is_name() && !token.is("const"))
            .collect();
        let is_named_last = position == TypePosition::BeforeName && names.len() > 1;
        let name = names
            .iter()
            .rev()
            .nth(usize::from(is_named_last))
            .map_or(&[][..], |name| name.text);
        let is_array = tokens.clone().skip(1).any(|token| {
            token.is("[")
                || token.is(".")
                    && token.is_glued
                    && tokens.clone().filter(|token| token.is(".")).count() >= 3
        });
        [name, if is_array { b"[]" } else { b"" }].concat()
    });
    types.filter(|name| name != b"void").collect()
}

impl Declaration {
    /// Returns what is declared by the block that follows `head`. `around` is the kind of the
    /// enclosing block: `None` at the top level, and `Function` in any block that declares nothing.
    pub(super) fn of_block(head: &[Token], syntax: &Syntax, around: Option<Kind>) -> Option<Self> {
        let head = Head::new(head, syntax)?;
        let by_keyword = head.keyword_function().or_else(|| head.declared_type());
        let new = head.position("new").filter(|_| {
            head.grammar.has_anonymous_classes && head.tokens[head.tokens.len() - 1].is(")")
        });
        if by_keyword.is_some() || !head.grammar.has_plain_bodies {
            by_keyword
        } else if new.is_some() {
            Some(Self {
                kind: Kind::Type,
                name: Vec::new(),
                parameters: None,
            })
        } else if around == Some(Kind::Function) {
            None
        } else if around == Some(Kind::Enum)
            && head.position("( ,").unwrap_or(head.outer.len()) == 1
            && head.tokens[0]
                .text
                .iter()
                .all(|byte| !byte.is_ascii_lowercase())
        {
            Some(Self {
                kind: Kind::Type,
                name: head.name_at(0)?,
                parameters: None,
            })
        } else {
            // A property, or a variable that holds a function or a table.
            head.plain_function().or_else(|| {
                Some(Self {
                    kind: Kind::Function,
                    ..head.field()?
                })
            })
        }
    }
}

impl Source<'_> {
    /// Whether the order of the fields in `block` matters, as in a C struct.
    pub fn has_ordered_fields(&self, block: BlockId) -> bool {
        let words = self
            .syntax
            .grammar()
            .map_or("", |grammar| grammar.ordered_types);
        let head = self.tokens(&self.blocks()[block].head);
        head.iter().any(|token| token.is_among(words))
    }

    /// What `statement` declares, if it is one member of a type, or a function or a type at the top
    /// level.
    pub fn member(&self, statement: &Statement) -> Option<Declaration> {
        let around = statement.parent.map(|parent| self.kind(parent));
        if !matches!(around, None | Some(Some(Kind::Type | Kind::Enum))) {
            return None;
        }
        let tokens = self.start_of(statement);
        let head = Head::new(&tokens, self.syntax)?;
        let by_keyword = head.keyword_function().or_else(|| head.declared_type());
        let has_types = || head.parenthesis().is_some_and(|open| open > 1);
        let member = match around {
            _ if by_keyword.is_some() && statement.parent.is_none() => by_keyword,
            None if head.grammar.top_level == TopLevel::Statements => None,
            None if head.grammar.top_level == TopLevel::Prototypes => {
                head.plain_function().filter(|_| has_types())
            }
            None => head
                .position("const static type var")
                .and_then(|_| head.field()),
            Some(Some(Kind::Type)) if by_keyword.is_some() => by_keyword,
            Some(Some(Kind::Type)) => {
                let function = head
                    .plain_function()
                    .filter(|_| head.grammar.has_plain_methods);
                let is_call = head.parenthesis() == Some(1) && function.is_none();
                function.or_else(|| {
                    head.field()
                        .filter(|_| !head.declares_several() && !is_call && head.tokens.len() > 1)
                })
            }
            // Below its constants, an enum has members as a class does.
            Some(Some(Kind::Enum))
                if head.grammar.enums_have_members
                    && head.outer.iter().take(2).all(|(_, token)| token.is_name())
                    && head.outer.len() > 1 =>
            {
                by_keyword
                    .or_else(|| head.plain_function())
                    .or_else(|| head.field().filter(|_| !head.declares_several()))
            }
            Some(_) => None,
        };
        // Initialiser blocks such as `static { ... }` run in order, so they do not count as
        // members.
        let is_initialiser = |member: &Declaration| {
            member.kind == Kind::Field && matches!(&member.name[..], b"init" | b"static")
        };
        member.filter(|member| !member.name.is_empty() && !is_initialiser(member))
    }
}
