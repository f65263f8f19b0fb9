//! Reads imports, and the names that they bring into a file.

use super::syntax::{Language, Syntax};
use super::tokens::{Token, TokenKind, Tokens};
use super::{Source, spelled};

impl Source<'_> {
    /// If `line` is one whole import, or one item of a list of them: the names that it binds.
    /// One that brings in everything, such as `#include`, goes by its own text.
    pub fn import(&self, line: usize) -> Option<Vec<Vec<u8>>> {
        let code = &self.code_on(line)[..];
        let (first, language) = (code.first()?, self.syntax.language);
        let block = self.block_of(line);
        let list = block.map(|block| self.tokens(&self.blocks()[block].head));
        let is_listed = list.is_some_and(|head| starts_import(&head, language))
            && !starts_import(code, language);
        let is_whole =
            code.iter().map(Token::depth_change).sum::<isize>() == 0 && first.depth_change() == 0;
        let is_import = is_listed
            || starts_import(code, language)
                && !self.is_in_statement(line)
                && !self.is_in_statement(line + 1)
                && self.function_of(line).is_none();
        if !is_whole || !is_import {
            return None;
        }
        let names = match language {
            Language::C => Vec::new(),
            Language::CSharp | Language::Lua => code
                .windows(2)
                .filter(|pair| pair[1].is("="))
                .map(|pair| pair[0].text)
                .collect(),
            Language::Go => match code {
                [.., alias, _] if alias.is_name() && !alias.is_among("import _") => {
                    vec![alias.text]
                }
                [path] | [_, path] if !first.is_among("_ .") => path
                    .text
                    .split(|byte| b"/\"".contains(byte))
                    .rev()
                    .skip(1)
                    .take(1)
                    .collect(),
                _ => Vec::new(),
            },
            _ => {
                let ends_name = |next: Option<&Token>| {
                    next.is_none_or(|next| {
                        next.is_among(", ; } )") || next.is("from") && language != Language::Python
                    })
                };
                let named = code.iter().enumerate().filter(|(index, token)| {
                    token.is_name() && !token.is_among("_ self") && ends_name(code.get(index + 1))
                });
                named.map(|(_, token)| token.text).collect()
            }
        };
        Some(if names.is_empty() {
            vec![spelled(code)]
        } else {
            names.into_iter().map(<[u8]>::to_vec).collect()
        })
    }
}

/// Whether the line starts an import or names the file's package, judged without the code around it.
pub fn is_import_line(syntax: &Syntax, line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let rest = line.strip_prefix(b"pub ").unwrap_or(line);
    let first_word = &rest[..rest
        .iter()
        .take_while(|byte| byte.is_ascii_lowercase())
        .count()];
    // Few lines are worth cutting into tokens.
    let may_be = matches!(
        first_word,
        b"import" | b"from" | b"use" | b"using" | b"global" | b"package"
    ) || syntax.language == Language::C && line.starts_with(b"#")
        || matches!(
            syntax.language,
            Language::Lua | Language::JavaScript | Language::TypeScript
        ) && memchr::memmem::find(line, b"require").is_some();
    may_be && {
        let tokens = Tokens::of(syntax, line).code;
        let code = Vec::from_iter(tokens.range(0..tokens.len()));
        starts_import(&code, syntax.language)
            || code.first().is_some_and(|first| first.is("package"))
    }
}

fn starts_import(code: &[Token], language: Language) -> bool {
    let has = |text: &str| code.iter().any(|token| token.is(text));
    let Some((first, rest)) = code.split_first() else {
        return false;
    };
    match language {
        Language::Java | Language::Kotlin | Language::Go => first.is("import"),
        Language::JavaScript | Language::TypeScript => {
            first.is("import") && !rest.first().is_some_and(|next| next.is_among("( ."))
                || first.is_among("const var let") && is_required(code)
        }
        Language::Python => first.is("import") || first.is("from") && has("import"),
        Language::CSharp => {
            first.is_among("using global") && !has("(") && !has("var") && !has("new")
        }
        Language::Rust => first.is("use") || first.is("pub") && has("use") && !has("fn"),
        Language::C => {
            first.kind == TokenKind::Directive
                && first.text[1..].trim_ascii_start().starts_with(b"include")
        }
        Language::Lua => first.is("local") && is_required(code),
        _ => false,
    }
}

fn is_required(code: &[Token]) -> bool {
    code.windows(2)
        .any(|pair| pair[0].is("=") && pair[1].is("require"))
}
