//! Lists what a file defines outside its functions, and the names that a line uses.

use super::declaration::{Declaration, Kind, without_annotations};
use super::imports::starts_import;
use super::locals::declared_on;
use super::syntax::Content;
use super::tokens::{Token, TokenKind};
use super::{BlockId, Source, Statement, is_word_byte, spelled};

/// Something that may occur only once in its scope: a member, an import, a constant, a `case` or a
/// key.
pub struct Definition {
    pub name: Vec<u8>,
    /// A number that the definitions in one scope share.
    pub scope: usize,
    pub line: usize,
    /// The types of its parameters, where those tell two functions of one name apart.
    pub parameters: Option<Vec<Vec<u8>>>,
}

/// A name that a file declares or imports, and that its functions can therefore use.
pub struct Provided {
    pub name: Vec<u8>,
    pub line: usize,
    /// Whether it can be used after a dot, unlike an import.
    pub is_member: bool,
}

/// An occurrence of a name.
pub struct Use<'a> {
    pub name: &'a [u8],
    /// Whether it is reached through another name, as `sacks` is in `mill.sacks`, `mill->sacks` and
    /// `Mill::sacks`.
    pub is_qualified: bool,
}

/// A constant with a whole number, such as `MAX_SACKS = 4` or `#define MAX_SACKS 4`.
pub struct Numbered<'a> {
    pub name: &'a [u8],
    pub number: u64,
}

impl<'a> Source<'a> {
    /// Returns every key of a data file, and the definitions in code that mention a wanted name.
    /// Some others may be included.
    pub fn definitions(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Definition> {
        let plain = |name, scope, line| Definition {
            name,
            scope,
            line,
            parameters: None,
        };
        let keys = self.keys().into_iter();
        let mut all = Vec::from_iter(keys.map(|key| plain(key.name, key.table, key.line)));
        let scope_of = |block: Option<BlockId>| block.map_or(0, |block| block + 1);
        for (statement, start) in self.statement_starts(&is_wanted) {
            let (scope, line) = (scope_of(statement.parent), start[0].line());
            if starts_import(self.syntax, &start) {
                let imported = self.imported(without_annotations(
                    &self.tokens(&statement.tokens),
                    self.syntax,
                ));
                all.extend((imported.into_iter()).map(|one| plain(one.identity, scope, one.line)));
            } else if let Some(name) =
                macro_name(&start[0]).filter(|_| self.syntax.has_directives())
            {
                // A macro may give a function or a field another name.
                all.push(plain([b"#define ", name].concat(), 0, line));
            } else if let Some(label) = self.case_label(&start) {
                let switch = statement.parent.and_then(|case| self.blocks()[case].parent);
                all.push(plain(label, scope_of(switch), line));
            } else if let Some(member) = self.member(statement) {
                let Declaration {
                    name, parameters, ..
                } = member;
                all.push(Definition {
                    name,
                    scope,
                    line,
                    parameters,
                });
            } else if let Some(name) = self.entry_name(statement, &start) {
                all.push(plain(name.to_vec(), scope, line));
            }
        }
        all
    }

    /// Returns the wanted names that the file imports or declares, apart from the locals of its
    /// functions.
    pub fn provided(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<Provided> {
        let mut all = Vec::new();
        let mut add = |name: &[u8], line, is_member| {
            // Of `Mill:grind`, the code uses `grind`.
            let name = name
                .rsplit(|&byte| !is_word_byte(byte) && byte != b'$')
                .next();
            all.extend(name.filter(|name| is_wanted(name)).map(|name| Provided {
                name: name.to_vec(),
                line,
                is_member,
            }));
        };
        for (statement, start) in self.statement_starts(&is_wanted) {
            let line = start[0].line();
            if starts_import(self.syntax, &start) {
                let code = self.tokens(&statement.tokens);
                for imported in self.imported(without_annotations(&code, self.syntax)) {
                    if imported.name.iter().all(|&byte| is_word_byte(byte)) {
                        add(&imported.name, imported.line, false);
                    }
                }
            } else if let Some(name) = macro_name(&start[0]) {
                add(name, line, false);
            } else if let Some(member) = self.member(statement) {
                // `impl Display for Mill` defines neither name.
                if !member.name.starts_with(b"impl") || member.kind != Kind::Type {
                    add(&member.name, line, true);
                }
            } else if let Some(name) = self.enum_constant(statement, &start) {
                add(name, line, true);
            } else if let [owner, dot, name, sign, next, ..] = &start[..]
                && owner.is_among("self this")
                && dot.is(".")
                && sign.is("=")
                && !next.is("=")
            {
                add(name.text, line, true);
            } else if self.function_of(line).is_none() {
                for index in declared_on(self, &start, false) {
                    add(start[index].text, line, false);
                }
            }
        }
        all
    }

    /// Returns each statement that may define a wanted name, with the tokens of its first line
    /// after any annotations.
    fn statement_starts(
        &self,
        is_wanted: impl Fn(&[u8]) -> bool,
    ) -> impl Iterator<Item = (&Statement, Vec<Token<'a>>)> {
        let statements = self.all_statements().iter();
        statements
            .filter(|_| self.syntax.grammar().is_some())
            .filter(move |statement| self.may_define(statement, &is_wanted))
            .filter_map(|statement| {
                let tokens = self.start_of(statement);
                let rest = match tokens.first()?.kind {
                    TokenKind::Directive => &tokens[..],
                    _ => without_annotations(&tokens, self.syntax),
                };
                let first_line = rest
                    .chunk_by(|one, next| one.line() == next.line())
                    .next()?;
                Some((statement, first_line.to_vec()))
            })
    }

    /// A quick test that saves parsing most statements. It relies on a defined name coming before
    /// the first `{`, except in a list such as `use farm::{Hen}`.
    fn may_define(&self, statement: &Statement, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        const IN_MOST_HEADS: &str = "public private protected static void int float bool string override final fn def self function let var";
        /// In tokens. A head that is longer is parsed anyway.
        const LONGEST_HEAD: usize = 40;
        let mut may_list_names = false;
        for (nth, token) in self.tokens.code.range(statement.tokens.clone()).enumerate() {
            may_list_names |= token.is_among("use const let var @ [");
            let is_wanted = token.kind != TokenKind::Sign
                && is_wanted(token.text)
                && !token.is_among(IN_MOST_HEADS);
            if is_wanted
                || token.is("import")
                || token.kind == TokenKind::Directive
                || nth == LONGEST_HEAD
            {
                return true;
            }
            if token.is("{") {
                return may_list_names;
            }
        }
        false
    }

    /// Whether `line` starts with `@Override`, `#[test]` or `[Obsolete]`, and holds nothing else.
    pub fn is_annotation(&self, line: usize) -> bool {
        let code = self.code_on(line);
        let is_in_value = self
            .block_of(line)
            .is_some_and(|block| self.kind(block).is_none());
        code.first()
            .is_some_and(|first| first.is_among("@ #") || first.is("[") && !is_in_value)
            && without_annotations(&code, self.syntax).is_empty()
    }

    /// The name of the member or import whose head is on `line`.
    pub fn defined_on(&self, line: usize) -> Option<Vec<u8>> {
        let start = (0..=line).rfind(|&gap| !self.is_in_statement(gap))?;
        let statement = self
            .statements(self.block_of(start), start..line + 1)
            .last()?;
        let code = self.tokens(&statement.tokens);
        let code = without_annotations(&code, self.syntax);
        match starts_import(self.syntax, code) {
            true => Some(self.imported(code).into_iter().next()?.name),
            false => Some(self.member(statement)?.name),
        }
    }

    /// Returns `case 4` for `case 4:`.
    fn case_label(&self, start: &[Token]) -> Option<Vec<u8>> {
        let colon = start.iter().rposition(|token| token.is(":"))?;
        (self.syntax.grammar()?.has_case_labels && start[0].is("case"))
            .then(|| spelled(&start[..colon]))
    }

    fn enum_constant(&self, statement: &Statement, start: &[Token<'a>]) -> Option<&'a [u8]> {
        let is_constant = self.kind(statement.parent?) == Some(Kind::Enum)
            && start[0].is_name()
            && start.get(1).is_none_or(|next| next.is_among(", ; = ( {"));
        is_constant.then_some(start[0].text)
    }

    /// The name of a constant of an enum, or of a field in a value: `size` in `{ size: 4, }` and in
    /// `{ size = 4, }`.
    fn entry_name(&self, statement: &Statement, start: &[Token<'a>]) -> Option<&'a [u8]> {
        self.enum_constant(statement, start).or_else(|| {
            let around = &self.blocks()[statement.parent?];
            let is_in_braces = self.code_on(around.opening).last()?.is("{");
            let is_field = matches!(start, [name, sign, value, .., comma]
                if name.kind != TokenKind::Sign && sign.is_among(": =") && !value.is_among(": = >") && comma.is(","));
            (is_in_braces && is_field).then_some(start[0].text)
        })
    }

    /// Returns the names on a line. In a makefile, anything between spaces is a name.
    pub fn uses(&self, line: usize) -> Vec<Use<'a>> {
        if matches!(self.syntax.content, Content::Makefile) {
            let words = self.lines[line].split(u8::is_ascii_whitespace);
            let words = words.filter(|word| !word.is_empty());
            return words
                .map(|name| Use {
                    name,
                    is_qualified: false,
                })
                .collect();
        }
        let code = self.code_on(line);
        let names = (0..code.len()).filter(|&at| code[at].is_name());
        names
            .map(|at| Use {
                name: code[at].text,
                is_qualified: match &code[..at] {
                    // Not after `..` or `...`.
                    [.., one, other] if one.is(".") && other.is(".") => false,
                    [.., last] if last.is(".") => true,
                    [.., last] if last.is(":") => last.is_glued && code[at].is_glued,
                    [.., one, other] => one.is("-") && other.is(">") && code[at].is_glued,
                    _ => false,
                },
            })
            .collect()
    }

    /// Returns the integer constant that `line` defines. A constant is recognised by a keyword such
    /// as `const`, by a name in capitals, or by being in an enum.
    pub fn numbered(&self, line: usize) -> Option<Numbered<'a>> {
        let code = self.code_on(line);
        let (name, number) = match &code[..] {
            [directive] => {
                let name = macro_name(directive)?;
                (name, directive.text.rsplit(u8::is_ascii_whitespace).next()?)
            }
            // `HELLO(1),` in an enum.
            [name, open, number, next, ..] if open.is("(") && next.is_among(") ,") => {
                let is_in_enum = self.kind(self.block_of(line)?) == Some(Kind::Enum);
                (name.text, Some(number.text).filter(|_| is_in_enum)?)
            }
            [head @ .., sign, number] | [head @ .., sign, number, _]
                if sign.is("=") && number.kind == TokenKind::Word =>
            {
                let untyped = head.split(|token| token.is(":")).next()?;
                let name = untyped.last().filter(|name| name.is_name())?;
                let is_constant = !name.text.iter().any(u8::is_ascii_lowercase)
                    || head
                        .iter()
                        .any(|token| token.is_among("const constexpr final readonly"))
                    || self
                        .block_of(line)
                        .is_some_and(|block| self.kind(block) == Some(Kind::Enum));
                (
                    name.text,
                    Some(number.text)
                        .filter(|_| is_constant && self.function_of(line).is_none())?,
                )
            }
            _ => return None,
        };
        let number = str::from_utf8(number).ok()?;
        let number = match number.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => number.parse(),
        };
        Some(Numbered {
            name,
            number: number.ok()?,
        })
    }
}

/// Returns `LIMIT` for `#define LIMIT 64`.
fn macro_name<'a>(token: &Token<'a>) -> Option<&'a [u8]> {
    let order = token
        .text
        .strip_prefix(b"#")
        .filter(|_| token.kind == TokenKind::Directive)?;
    let rest = order
        .trim_ascii_start()
        .strip_prefix(b"define")?
        .trim_ascii_start();
    rest.split(|&byte| !is_word_byte(byte)).next()
}
