//! Reads imports, and the names that they bring into a file.

use super::syntax::Syntax;
use super::tokens::{Token, TokenKind, Tokens};
use super::{Source, spelled};

/// A name that an import brings into a file.
#[derive(Debug)]
pub struct Imported {
    /// The name as the importing code uses it.
    pub name: Vec<u8>,
    /// What makes two imports duplicates. This is usually the name, but Python's `import a.b` and
    /// `import a.c` both bring in `a`.
    pub identity: Vec<u8>,
    pub line: usize,
}

impl Imported {
    fn of(name: &Token) -> Self {
        Self {
            name: name.text.to_vec(),
            identity: name.text.to_vec(),
            line: name.line(),
        }
    }
}

impl Source<'_> {
    /// Whether `line` is one whole import, or whole items in the list of one.
    pub fn is_import(&self, line: usize) -> bool {
        let code = &self.code_on(line)[..];
        let is_whole = code.first().is_some_and(|first| first.depth_change() == 0)
            && code.iter().map(Token::depth_change).sum::<isize>() == 0;
        let is_alone = || !self.is_in_statement(line) && !self.is_in_statement(line + 1);
        is_whole
            && if starts_import(self.syntax, code) {
                is_alone() && self.function_of(line).is_none()
            } else {
                self.is_in_import(line)
            }
    }

    /// Whether `line` is in the brackets of an import that starts above it.
    pub fn is_in_import(&self, line: usize) -> bool {
        self.chain(self.block_of(line)).any(|block| {
            let head = &self.blocks()[block].head;
            self.kind(block).is_none() && starts_import(self.syntax, &self.tokens(head))
        })
    }

    /// Returns the names that an import, or a part of one, brings in. An import without names, such
    /// as `#include`, is represented by its own text.
    pub fn imported(&self, code: &[Token]) -> Vec<Imported> {
        let names = (self.syntax.grammar()).map_or(Vec::new(), |grammar| (grammar.imported)(code));
        match code.first() {
            Some(first) if names.is_empty() => vec![Imported {
                name: spelled(code),
                identity: spelled(code),
                line: first.line(),
            }],
            _ => names,
        }
    }
}

/// Whether the line starts an import or names the file's package, judged without the code around
/// it.
pub fn is_import_line(syntax: &Syntax, line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let rest = line.strip_prefix(b"pub ").unwrap_or(line);
    let first_word = &rest[..rest
        .iter()
        .take_while(|byte| byte.is_ascii_lowercase())
        .count()];
    // Rule out most lines before tokenising, for speed.
    let may_be = match first_word {
        b"import" | b"from" | b"use" | b"using" | b"global" | b"package" => true,
        b"local" | b"const" | b"var" | b"let" => memchr::memmem::find(line, b"require").is_some(),
        _ => line.starts_with(b"#") && syntax.has_directives(),
    };
    may_be && {
        let tokens = Tokens::of(syntax, line).code;
        let code = Vec::from_iter(tokens.range(0..tokens.len()));
        starts_import(syntax, &code) || code.first().is_some_and(|first| first.is("package"))
    }
}

pub fn starts_import(syntax: &Syntax, code: &[Token]) -> bool {
    !code.is_empty() && (syntax.grammar()).is_some_and(|grammar| (grammar.starts_import)(code))
}

pub(super) fn is_include(code: &[Token]) -> bool {
    code[0].kind == TokenKind::Directive
        && code[0].text[1..].trim_ascii_start().starts_with(b"include")
}

/// Whether the code assigns the result of `require`, as in `local json = require "json"`.
pub(super) fn is_required(code: &[Token]) -> bool {
    code.windows(2)
        .any(|pair| pair[0].is("=") && pair[1].is("require"))
}

/// `Map` in `using Map = Farm.Map;`.
pub(super) fn assigned_names(code: &[Token]) -> Vec<Imported> {
    let assigned = code.windows(2).filter(|pair| pair[1].is("="));
    assigned.map(|pair| Imported::of(&pair[0])).collect()
}

/// The last name of each item: `Hen` and `Bull` in `use farm::{Hen, Cow as Bull};`.
pub(super) fn listed_names(code: &[Token]) -> Vec<Imported> {
    let code = code.split(|token| token.is("=")).next().unwrap_or_default();
    let ends_item = |at: usize| {
        code.get(at)
            .is_none_or(|next| next.is_among(", ; } ) from"))
    };
    let last_names = (0..code.len()).filter(|&at| code[at].is_name() && ends_item(at + 1));
    last_names
        .filter_map(|at| match code[at].text {
            b"_" => None,
            // `use farm::{self, Hen}` brings `farm`.
            b"self" => {
                let open = code[..at].iter().rposition(|token| token.is("{"))?;
                code[..open].iter().rfind(|token| token.is_name())
            }
            _ => Some(&code[at]),
        })
        .map(Imported::of)
        .collect()
}

/// As [`listed_names`], except that `import farm.store` brings `farm`.
pub(super) fn module_names(code: &[Token]) -> Vec<Imported> {
    match code {
        [first, items @ ..] if first.is("import") => (items.split(|token| token.is(",")))
            .filter_map(|item| match item {
                [.., word, alias] if word.is("as") => Some(Imported::of(alias)),
                _ => Some(Imported {
                    identity: spelled(item),
                    ..Imported::of(item.first()?)
                }),
            })
            .collect(),
        _ => listed_names(code),
    }
}

/// `store` in `import "farm/store"` and in `import "farm/store/v2"`, or the alias before such a
/// path.
pub(super) fn package_names(code: &[Token]) -> Vec<Imported> {
    let paths = (0..code.len()).filter(|&at| code[at].kind == TokenKind::Literal);
    let names = paths.filter_map(|at| match &code[..at] {
        [.., alias] if alias.is_among("_ .") => None,
        [.., alias] if alias.is_name() && !alias.is("import") => Some(Imported::of(alias)),
        _ => {
            let is_version =
                |part: &[u8]| matches!(part, [b'v', digit, ..] if digit.is_ascii_digit());
            let mut parts = code[at].text.rsplit(|byte| b"/\"".contains(byte));
            let name = parts.find(|part| !part.is_empty() && !is_version(part))?;
            Some(Imported {
                name: name.to_vec(),
                identity: name.to_vec(),
                line: code[at].line(),
            })
        }
    });
    names.collect()
}
