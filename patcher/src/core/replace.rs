//! A baseline's `replace` rules: regular expressions that mend its text before any patch sees it.

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::file::File;
use super::path::{Patterns, TreePath};
use super::text::{TextRule, Unencodable};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Replacement {
    /// In gitignore syntax, from the baseline's top.
    pub files: String,
    pub find: String,
    pub with: String,
}

/// A rule, ready for use.
pub struct Replacer<'a> {
    files: Patterns,
    find: Regex,
    with: &'a str,
}

impl Replacement {
    /// Fails with the text that is wrong, and why.
    pub fn files(&self) -> Result<Patterns, (&str, String)> {
        Patterns::try_from(vec![self.files.clone()])
            .map_err(|why| (self.files.as_str(), why.to_string()))
    }

    /// Fails as [`Replacement::files`] does.
    pub fn compile(&self) -> Result<Replacer<'_>, (&str, String)> {
        let find = RegexBuilder::new(&self.find)
            .multi_line(true)
            .build()
            .map_err(|why| (self.find.as_str(), why.to_string()))?;
        let exists = |name: &str| {
            name.parse().map_or_else(
                |_| find.capture_names().flatten().any(|group| group == name),
                |number: usize| number < find.captures_len(),
            )
        };
        // The regex crate would put nothing in its place, without a word.
        match groups_in(&self.with).find(|name| !exists(name)) {
            Some(name) => Err((
                &self.with,
                format!(
                    "`find` has no group `{name}`; write `${{1}}x` for group 1 before an `x`, and `$$` for a dollar"
                ),
            )),
            None => Ok(Replacer {
                files: self.files()?,
                find,
                with: &self.with,
            }),
        }
    }
}

/// The names and numbers after each `$`.
fn groups_in(with: &str) -> impl Iterator<Item = &str> {
    let after_dollars = with.split("$$").flat_map(|part| part.split('$').skip(1));
    let names = after_dollars.filter_map(|rest| match rest.strip_prefix('{') {
        Some(braced) => Some(braced.split_once('}')?.0),
        None => rest
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next(),
    });
    names.filter(|name| !name.is_empty())
}

/// `file` after all `rules`, in its own encoding and line ends, and the indexes of those that matched.
pub fn replaced(
    rules: &[Replacer],
    name: &TreePath,
    file: &File,
    rule: TextRule,
) -> Result<(File, Vec<usize>), Unencodable> {
    let Some(text) = file.text(rule) else {
        return Ok((file.clone(), Vec::new()));
    };
    let (mut body, mut matched) = (text.body.clone(), Vec::new());
    for (index, rule) in rules
        .iter()
        .enumerate()
        .filter(|(_, rule)| rule.files.covers(name))
    {
        if rule.find.is_match(&body) {
            body = rule
                .find
                .replace_all(&body, rule.with.as_bytes())
                .into_owned();
            matched.push(index);
        }
    }
    let content = if body == text.body {
        file.content.clone()
    } else {
        text.with_body(body).encode()?.into()
    };
    Ok((
        File {
            mode: file.mode,
            content,
        },
        matched,
    ))
}
