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
    /// How many matches it must have in all files together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
}

/// A rule, ready for use.
pub struct Replacer {
    files: Patterns,
    find: Regex,
    with: String,
}

/// What is wrong with one value of a rule.
pub struct BadRule<'a> {
    /// `files`, `find` or `with`.
    pub key: &'static str,
    pub text: &'a str,
    pub why: String,
}

impl Replacement {
    pub fn files(&self) -> Result<Patterns, BadRule<'_>> {
        Patterns::try_from(vec![self.files.clone()]).map_err(|why| BadRule {
            key: "files",
            text: &self.files,
            why: why.to_string(),
        })
    }

    pub fn compile(&self) -> Result<Replacer, BadRule<'_>> {
        let find = RegexBuilder::new(&self.find)
            .multi_line(true)
            .build()
            .map_err(|why| BadRule {
                key: "find",
                text: &self.find,
                why: why.to_string(),
            })?;
        let exists = |name: &str| {
            name.parse().map_or_else(
                |_| find.capture_names().flatten().any(|group| group == name),
                |number: usize| number < find.captures_len(),
            )
        };
        // The regex crate would put nothing in its place, without a word.
        match groups_in(&self.with).find(|name| !exists(name)) {
            Some(name) => Err(BadRule {
                key: "with",
                text: &self.with,
                why: format!(
                    "`find` has no capture group `{name}`. To follow group 1 with an `x`, write \
                     `${{1}}x`. For a dollar sign, write `$$`"
                ),
            }),
            None => Ok(Replacer {
                files: self.files()?,
                with: with_dollar_groups(&self.with, find.captures_len()),
                find,
            }),
        }
    }
}

/// Writes sed's `\1` as `${1}`, if there is such a group. Any other backslash is text, as in C's `\0`.
fn with_dollar_groups(with: &str, groups: usize) -> String {
    (1..groups.min(10)).fold(with.to_owned(), |with, group| {
        with.replace(&format!("\\{group}"), &format!("${{{group}}}"))
    })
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

#[derive(Debug)]
pub enum Refusal {
    Unencodable(Unencodable),
    /// The text would grow beyond [`longest_result`].
    TooLong,
}

/// Rules work on each other's results, so a few of them could fill any memory.
fn longest_result(length: usize) -> usize {
    4 * length + (64 << 10)
}

/// `file` after all `rules`, in its own encoding and line ends, and how often each rule matched.
pub fn replaced(
    rules: &[Replacer],
    name: &TreePath,
    file: &File,
    rule: TextRule,
) -> Result<(File, Vec<usize>), Refusal> {
    let mut counts = vec![0; rules.len()];
    let Some(text) = file.text(rule) else {
        return Ok((file.clone(), counts));
    };
    let (mut body, limit) = (text.body.clone(), longest_result(text.body.len()));
    for (rule, count) in rules
        .iter()
        .zip(&mut counts)
        .filter(|(rule, _)| rule.files.covers(name))
    {
        let (mut new, mut copied) = (Vec::with_capacity(body.len()), 0);
        for found in rule.find.captures_iter(&body) {
            let whole = found.get_match();
            new.extend_from_slice(&body[copied..whole.start()]);
            // In pieces, as one `with` can repeat a long match many times.
            for piece in pieces(&rule.with) {
                found.expand(piece.as_bytes(), &mut new);
                if new.len() > limit {
                    return Err(Refusal::TooLong);
                }
            }
            (copied, *count) = (whole.end(), *count + 1);
        }
        new.extend_from_slice(&body[copied..]);
        body = new;
    }
    let content = if body == text.body {
        file.content.clone()
    } else {
        text.with_body(body)
            .encode()
            .map_err(Refusal::Unencodable)?
            .into()
    };
    Ok((
        File {
            mode: file.mode,
            content,
        },
        counts,
    ))
}

/// Cuts `with` before each run of dollars, so that no piece names more than one group.
fn pieces(with: &str) -> impl Iterator<Item = &str> {
    let starts = with.match_indices('$').map(|(at, _)| at);
    let starts = starts.filter(|&at| !with[..at].ends_with('$'));
    let mut from = 0;
    starts
        .chain([with.len()])
        .map(move |to| &with[std::mem::replace(&mut from, to)..to])
}
