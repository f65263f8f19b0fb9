//! Checks that a command which rewrites the user's text has left the code alone.
//!
//! Four things rewrite it: `--drop-whitespace`, `--add-markers`, `--no-markers` and the renaming of a
//! layer in its markers. They rely on the lexer and on the diff, which both guess. This check uses neither, so
//! that a fault in one of them ends in a refusal. Keep it that way: it only walks down the two
//! texts, line by line.

use std::collections::BTreeSet;

use super::diagnostic::{Code, Failure, Result};
use super::file::{File, FileMap};
use super::path::TreePath;
use super::rules::Rules;

const CODE_CHANGED: Code = Code::problem("rewrite-unsafe");

/// The differences that a command was asked to make. The default allows none.
#[derive(Clone, Copy, Default)]
pub struct Allowed<'a> {
    /// White space within a line, unless that joins two words or splits one.
    pub white_space: bool,
    /// New lines that hold nothing but a comment with the first tag and this reason.
    pub markers_with_reason: Option<&'a str>,
    /// This name in place of any other between the brackets after a tag, as in `Tides(storms)`.
    pub layer_name: Option<&'a str>,
    /// A line with a tag may lose one comment that holds it or the start of that comment, or go if it is nothing else.
    pub fewer_markers: bool,
}

impl Allowed<'_> {
    /// Fails unless the two have the same files, which differ only in the ways that are allowed.
    pub fn check_all(&self, before: &FileMap, after: &FileMap, rules: &Rules) -> Result<()> {
        let paths: BTreeSet<&TreePath> = before.keys().chain(after.keys()).collect();
        paths
            .into_iter()
            .try_for_each(|path| match before.get(path).zip(after.get(path)) {
                Some((before, after)) => self.check(path, before, after, rules),
                None => Err(self.refusal(path, 0, rules)),
            })
    }

    /// Fails unless the two versions of the tree's file at `path` differ only in the ways that are
    /// allowed.
    pub fn check(&self, path: &TreePath, before: &File, after: &File, rules: &Rules) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let [old, new] = [before, after].map(|file| file.text(rules.text.rule(path)));
        match old.zip(new) {
            Some((old, new)) => self.check_text(path, &old.body, &new.body, rules),
            None => Err(self.refusal(path, 0, rules)),
        }
    }

    /// [`Allowed::check`], for a file that is decoded already.
    pub fn check_text(
        &self,
        path: &TreePath,
        before: &[u8],
        after: &[u8],
        rules: &Rules,
    ) -> Result<()> {
        let tags = rules.markers.as_ref().map_or(&[][..], |rules| &rules.tags);
        match self.first_forbidden(before, after, tags) {
            Some(line) => Err(self.refusal(path, line, rules)),
            None => Ok(()),
        }
    }

    /// The index of the first line of `before` at which `after` differs in a way that is not
    /// allowed.
    fn first_forbidden(&self, before: &[u8], after: &[u8], tags: &[String]) -> Option<usize> {
        let marker = (tags.first())
            .zip(self.markers_with_reason)
            .map(|(tag, reason)| format!("{tag}: {reason}"));
        let (mut expected, mut matched) = (lines(before).peekable(), 0);
        let may_go = |old: &&[u8]| self.fewer_markers && is_tagged_comment(old, tags);
        for line in lines(after) {
            while expected
                .next_if(|old| may_go(old) && !self.is_same_line(old, line, tags))
                .is_some()
            {
                matched += 1;
            }
            if expected
                .next_if(|old| self.is_same_line(old, line, tags))
                .is_some()
            {
                matched += 1;
            } else if !marker.as_ref().is_some_and(|text| is_comment(line, text)) {
                return Some(matched);
            }
        }
        expected.find(|old| !may_go(old)).map(|_| matched)
    }

    fn is_same_line(&self, old: &[u8], new: &[u8], tags: &[String]) -> bool {
        old == new
            || self.white_space && words_and_signs(old).eq(words_and_signs(new))
            || self.fewer_markers && lacks_only_a_marker(old, new, tags)
            || (self.layer_name).is_some_and(|name| is_renamed(old, new, name, tags))
    }

    fn refusal(&self, path: &TreePath, line: usize, rules: &Rules) -> Failure {
        let (doing, instead) = if self.layer_name.is_some() {
            (
                "renaming the markers",
                "remove the layer's name from this file's markers",
            )
        } else if self.fewer_markers {
            ("removing the markers", "export without `--no-markers`")
        } else if self.markers_with_reason.is_none() {
            (
                "dropping whitespace changes",
                "extract this file without `--drop-whitespace`",
            )
        } else if self.white_space {
            (
                "adding markers and dropping whitespace changes",
                "extract this file without `--add-markers` and `--drop-whitespace`",
            )
        } else {
            ("adding markers", "write this file's markers yourself")
        };
        CODE_CHANGED
            .error(format!(
                "{doing} would change the code here, so nothing was written"
            ))
            .at(rules.tree_file(path), line + 1)
            .help(format!(
                "{instead}. Please also report this as a bug in patcher"
            ))
            .into()
    }
}

/// Each line without its LF.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line))
}

/// `int a=1;` gives `int`, `a`, `=`, `1` and `;`. This repeats `code::words` on purpose, so that
/// the check shares no code with what it checks.
fn words_and_signs(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    line.chunk_by(move |left, right| is_in_word(left) && is_in_word(right))
        .filter(|piece| !piece[0].is_ascii_whitespace())
}

/// Whether the line is `text` between the signs of a comment, as in `// text` and `<!-- text -->`.
fn is_comment(line: &[u8], text: &str) -> bool {
    let Some((opener, closer)) = str::from_utf8(line)
        .ok()
        .and_then(|line| line.split_once(text))
    else {
        return false;
    };
    let is_signs = |part: &str| part.bytes().all(|byte| byte.is_ascii_punctuation());
    let opener = opener.trim_ascii();
    (opener == "rem" || !opener.is_empty() && is_signs(opener)) && is_signs(closer.trim_ascii())
}

/// Whether `text` holds a tag, with only signs such as `// [` before it, or the `rem` of a batch file.
fn is_tagged_comment(text: &[u8], tags: &[String]) -> bool {
    let text = String::from_utf8_lossy(text);
    let mut openers = tags
        .iter()
        .filter_map(|tag| Some(text.split_once(tag)?.0.trim()));
    openers.any(|opener| {
        let word = opener.trim_matches(|sign: char| !sign.is_alphanumeric());
        !opener.is_empty() && (word.is_empty() || word.eq_ignore_ascii_case("rem"))
    })
}

/// Whether `new` is `old` without one piece, which is a comment with a tag or the start of one, and is not blank.
fn lacks_only_a_marker(old: &[u8], new: &[u8], tags: &[String]) -> bool {
    !new.trim_ascii().is_empty()
        && (0..=new.len()).any(|cut| {
            let (start, end) = (new[..cut].trim_ascii_end(), new[cut..].trim_ascii_start());
            let piece = old
                .strip_prefix(start)
                .and_then(|rest| rest.strip_suffix(end));
            let is_opener = |start: &[u8]| start.trim_ascii().iter().all(u8::is_ascii_punctuation);
            piece.is_some_and(|piece| {
                is_tagged_comment(piece, tags)
                    || is_opener(start) && is_tagged_comment(&[start, piece].concat(), tags)
            })
        })
}

/// Whether the lines are the same, except that `new` has `name` in some of the brackets that follow
/// a tag.
fn is_renamed(old: &[u8], new: &[u8], name: &str, tags: &[String]) -> bool {
    let [old, new] = [old, new].map(|line| {
        line.split_inclusive(|byte| b"()".contains(byte))
            .collect::<Vec<_>>()
    });
    let follows_tag = |index: usize| {
        let before = index
            .checked_sub(1)
            .and_then(|at| old[at].strip_suffix(b"("));
        before.is_some_and(|before| tags.iter().any(|tag| before.ends_with(tag.as_bytes())))
    };
    old.len() == new.len()
        && (0..old.len()).all(|index| {
            old[index] == new[index]
                || follows_tag(index)
                    && old[index].ends_with(b")")
                    && new[index].strip_suffix(b")") == Some(name.as_bytes())
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEFORE: &str = "int a = 1; // Tag(low): f(low)\n\tb();\nc();";

    fn first_forbidden(allowed: Allowed, after: &str) -> Option<usize> {
        allowed.first_forbidden(BEFORE.as_bytes(), after.as_bytes(), &["Tag".to_owned()])
    }

    #[test]
    fn each_kind_of_difference_needs_its_own_permission() {
        let nothing = Allowed::default();
        let cases = [
            (
                Allowed {
                    white_space: true,
                    ..nothing
                },
                BEFORE.replace("a = 1", "a=1"),
            ),
            (
                Allowed {
                    markers_with_reason: Some("why"),
                    ..nothing
                },
                format!("  <!-- Tag: why -->\n{BEFORE}\n// Tag: why\n"),
            ),
            (
                Allowed {
                    layer_name: Some("high"),
                    ..nothing
                },
                BEFORE.replace("Tag(low)", "Tag(high)"),
            ),
        ];
        for (own, (allowed, _)) in cases.iter().enumerate() {
            for (other, (_, after)) in cases.iter().enumerate() {
                assert_eq!(
                    first_forbidden(*allowed, after).is_none(),
                    own == other,
                    "{after}"
                );
            }
        }
    }

    #[test]
    fn changed_code_is_found_whatever_is_allowed() {
        let everything = Allowed {
            fewer_markers: false,
            white_space: true,
            markers_with_reason: Some("why"),
            layer_name: Some("high"),
        };
        let cases = [
            ("int a", "inta", 0),
            ("f(low)", "f(high)", 0),
            ("Tag(low)", "Tag(other)", 0),
            ("b()", "c()", 1),
            ("\tb();\n", "", 1),
            ("\tb();\n", "\tb();\n\tb();\n", 2),
            ("\tb();\n", "\tb();\n\n", 2),
            ("\tb();\n", "// Tag: why\n", 1),
            ("\tb();\n", "Tag: why\n\tb();\n", 1),
            ("\tb();\n", "d(); // Tag: why\n\tb();\n", 1),
            ("c();", "c();// Tag: why", 2),
            ("c();", "", 2),
        ];
        for (old, new, line) in cases {
            let after = BEFORE.replace(old, new);
            assert_eq!(first_forbidden(everything, &after), Some(line), "{after}");
        }
    }

    #[test]
    fn removing_markers_may_take_only_a_comment_with_the_tag() {
        let allowed = Allowed {
            fewer_markers: true,
            ..Allowed::default()
        };
        let check = |after: &str| {
            let before = "// Tides: why\n\na(); // Tides\nb(Tides);\n";
            allowed.first_forbidden(before.as_bytes(), after.as_bytes(), &["Tides".to_owned()])
        };
        assert_eq!(check("\na();\nb(Tides);\n"), None);
        assert_eq!(check("\nb(Tides);\n"), Some(2));
        assert_eq!(check("\n();\nb(Tides);\n"), Some(2));
        assert_eq!(check("\na();\n"), Some(3));
    }
}
