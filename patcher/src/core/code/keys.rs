//! Reads what tells the entries of a data file apart: the keys of JSON, TOML and YAML, the
//! identifiers of XML, and the headings of prose.

use super::syntax::{Content, DataFormat};
use super::tokens::{Inside, Token, TokenKind};
use super::{Source, spelled};

pub struct Key {
    pub name: Vec<u8>,
    /// A number that the keys of one table share.
    pub table: usize,
    pub line: usize,
}

/// Finds the keys of JSON, TOML and YAML.
struct Reader {
    format: DataFormat,
    keys: Vec<Key>,
    tables: usize,
    /// For each open bracket, the number of its table, or `None` for a list.
    brackets: Vec<Option<usize>>,
    /// The open tables outside brackets, each as the column of its keys and its number.
    columns: Vec<(usize, usize)>,
}

impl Source<'_> {
    pub fn keys(&self) -> Vec<Key> {
        if matches!(self.syntax.content, Content::Prose) {
            return self.headings();
        }
        let Some(format) = self.syntax.data_format() else {
            return Vec::new();
        };
        if format == DataFormat::Xml {
            return self.element_keys();
        }
        let mut reader = Reader {
            format,
            keys: Vec::new(),
            tables: 0,
            brackets: Vec::new(),
            columns: Vec::new(),
        };
        for line in 0..self.lines.len() {
            let code = self.code_on(line);
            let starts_entry = reader.brackets.is_empty() && self.inside(line) == Inside::Code;
            let value = match format {
                DataFormat::Toml if starts_entry => reader.toml_entry(&code),
                DataFormat::Yaml if starts_entry => reader.yaml_entry(&code),
                DataFormat::Yaml if reader.brackets.is_empty() => &[],
                _ => &code[..],
            };
            reader.bracketed(value);
        }
        reader.keys
    }

    /// Treats each heading, such as `## 1.4.0`, as a key in the section of the higher heading above
    /// it.
    fn headings(&self) -> Vec<Key> {
        // The level and the line of each heading whose section is open.
        let (mut keys, mut open, mut is_in_example) = (Vec::new(), Vec::new(), false);
        for (line, text) in self.lines.iter().enumerate() {
            is_in_example ^= text.trim_ascii_start().starts_with(b"```");
            let level = text.iter().take_while(|&&byte| byte == b'#').count();
            if level > 0 && text.get(level) == Some(&b' ') && !is_in_example {
                open.retain(|&(above, _)| above < level);
                let table = open.last().map_or(0, |&(_, line)| line + 1);
                keys.push(Key {
                    name: text.trim_ascii().to_vec(),
                    table,
                    line,
                });
                open.push((level, line));
            }
        }
        keys
    }

    /// Each element is a key of its parent, and each attribute one of its element.
    fn element_keys(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        for (nth, statement) in self.all_statements().iter().enumerate() {
            let element = self.start_of(statement);
            let whole = || (element.len() == statement.tokens.len()).then(|| spelled(&element));
            keys.extend(identity(&element).or_else(whole).map(|name| Key {
                name,
                table: self.blocks().len() - statement.parent.map_or(0, |parent| parent + 1),
                line: element[0].line(),
            }));
            let tag = element
                .split(|token| token.is(">"))
                .next()
                .unwrap_or_default();
            for before in tag.split_inclusive(|token| token.is("=")) {
                let start = before.iter().rposition(|token| !token.is_glued);
                if let Some([name @ .., sign]) = start.map(|start| &before[start..])
                    && sign.is("=")
                    && !name.is_empty()
                {
                    keys.push(Key {
                        name: spelled(name),
                        table: self.blocks().len() + 1 + nth,
                        line: sign.line(),
                    });
                }
            }
        }
        keys
    }
}

impl Reader {
    fn new_table(&mut self) -> usize {
        self.tables += 1;
        self.tables
    }

    fn push(&mut self, key: &[Token], table: usize) {
        let mut name = spelled(key);
        name.retain(|byte| !b"\"'".contains(byte));
        self.keys.extend(key.first().map(|first| Key {
            name,
            table,
            line: first.line(),
        }));
    }

    /// Reads the header or the key that starts a line, and returns the value after it.
    fn toml_entry<'t, 'a>(&mut self, code: &'t [Token<'a>]) -> &'t [Token<'a>] {
        if let [open, name @ .., _] = code
            && open.is("[")
        {
            // `[[bin]]` may stand any number of times.
            if name.first().is_some_and(|first| !first.is("[")) {
                self.push(name, 0);
            }
            self.columns = vec![(0, self.new_table())];
            return &[];
        }
        let Some(sign) = code.iter().position(|token| token.is("=")) else {
            return &[];
        };
        self.push(
            &code[..sign],
            self.columns.last().map_or(0, |&(_, table)| table),
        );
        &code[sign + 1..]
    }

    /// Reads the dashes and the key that start a line, and returns the value after them if that is
    /// in brackets.
    fn yaml_entry<'t, 'a>(&mut self, mut code: &'t [Token<'a>]) -> &'t [Token<'a>] {
        let stands_alone = |rest: &[Token]| rest.first().is_none_or(|next| !next.is_glued);
        if spelled(code) == b"---" {
            self.columns.clear();
        }
        while let [dash, rest @ ..] = code
            && dash.is("-")
            && stands_alone(rest)
        {
            self.columns.retain(|&(column, _)| column <= dash.column());
            code = rest;
        }
        let is_bracketed =
            |code: &[Token]| code.first().is_some_and(|first| first.depth_change() > 0);
        let colon = (1..code.len()).find(|&at| code[at].is(":") && stands_alone(&code[at + 1..]));
        if let Some(colon) = colon.filter(|_| !is_bracketed(code)) {
            let column = code[0].column();
            self.columns.retain(|&(open, _)| open <= column);
            if self.columns.last().is_none_or(|&(open, _)| open < column) {
                let table = self.new_table();
                self.columns.push((column, table));
            }
            self.push(&code[..colon], self.columns[self.columns.len() - 1].1);
            code = &code[colon + 1..];
        }
        if is_bracketed(code) { code } else { &[] }
    }

    /// Reads the keys between braces, as in `{ "name": "rat" }`.
    fn bracketed(&mut self, code: &[Token]) {
        let separator = if self.format == DataFormat::Toml {
            "="
        } else {
            ":"
        };
        let mut key_start = Some(0);
        for (at, token) in code.iter().enumerate() {
            if token.depth_change() > 0 {
                let table = token.is("{").then(|| self.new_table());
                self.brackets.push(table);
            } else if token.depth_change() < 0 {
                self.brackets.pop();
            }
            if token.is_among("{ ,") {
                key_start = Some(at + 1);
            } else if token.is(separator)
                && let (Some(start), Some(&Some(table))) = (key_start.take(), self.brackets.last())
            {
                self.push(&code[start..at], table);
            }
        }
    }
}

/// Whether the name of a key or attribute suggests that its value identifies the entry, as with
/// `artifactId` and `Include`.
pub fn is_identifier(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    let name = name.strip_suffix(b"\"").unwrap_or(&name);
    ["id", "name", "key", "include"]
        .iter()
        .any(|end| name.ends_with(end.as_bytes()))
}

pub fn element_name(element: &[Token]) -> Vec<u8> {
    let length = element[1..]
        .iter()
        .take_while(|token| token.is_glued && !token.is_among("> /"))
        .count();
    spelled(&element[1..=length])
}

/// Returns the element's name with the values of its identifying attributes and children, or `None`
/// if it has none. `<part><id>sail</id><size>4</size></part>` gives `part sail`.
fn identity(element: &[Token]) -> Option<Vec<u8>> {
    let (mut depth, mut identity) = (0, element_name(element));
    let unnamed = identity.len();
    for window in element.windows(3) {
        match window {
            [open, next, _] if open.is("<") => depth += if next.is("/") { -1 } else { 1 },
            [slash, close, _] if slash.is("/") && close.is(">") => depth -= 1,
            [name, sign, value]
                if value.kind == TokenKind::Literal
                    && is_identifier(name.text)
                    && depth == 1 + i32::from(sign.is(">")) =>
            {
                identity.extend([b" ", value.text].concat())
            }
            _ => {}
        }
    }
    (identity.len() > unnamed).then_some(identity)
}
