//! Paths inside the tree or a layer, and patterns over them.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

/// Relative, slash-separated, and unable to leave the folder that it is joined to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct TreePath(Arc<str>);

impl TreePath {
    /// The error completes the sentence "the path …".
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        // Thousands of paths are read by each command, and few have a part that needs a closer look.
        let bytes = text.as_bytes();
        let is_suspect = |first: u8| first == b'.' || first == b'/';
        let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
        let has_suspect_part = bytes.first().is_none_or(|&first| is_suspect(first))
            || bytes.ends_with(b"/")
            || pairs.fold(false, |found, (&before, &first)| {
                found | (before == b'/') & is_suspect(first)
            });
        if has_suspect_part || !text.is_ascii() || memchr::memchr(b'~', bytes).is_some() {
            text.split('/').try_for_each(|part| match part {
                "" => Err("is empty or absolute"),
                "." | ".." => Err("has a `.` or `..` part"),
                _ if part.eq_ignore_ascii_case(".git") => Err("is inside `.git`"),
                _ if is_alias_of_git(part) => {
                    Err("has a part that means `.git` on Windows or macOS")
                }
                _ => Ok(()),
            })?;
        }
        if memchr::memchr(0, bytes).is_some() || cfg!(windows) && text.contains(['\\', ':']) {
            return Err("contains a character that this system does not allow in file names");
        }
        Ok(Self(text.into()))
    }

    /// For a name that the patcher itself chooses.
    pub fn known(text: &str) -> Self {
        Self::parse(text).expect("the patcher's own names are valid")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The folders above this path, outermost first.
    pub fn folders(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end])
    }

    /// Those of [`TreePath::folders`] that do not hold `other` too.
    pub fn folders_apart_from<'a>(&'a self, other: &'a str) -> impl Iterator<Item = &'a str> {
        self.folders().filter(move |folder| {
            !other
                .strip_prefix(*folder)
                .is_some_and(|rest| rest.starts_with('/'))
        })
    }

    /// A baseline's file by its path in the tree. Without a `mount`, the baseline lies at the top.
    pub fn mounted_at(self, mount: Option<&Self>) -> Self {
        match mount {
            Some(mount) => mount.join(&self),
            None => self,
        }
    }

    /// The reverse of [`TreePath::mounted_at`].
    pub fn below(&self, mount: Option<&Self>) -> &str {
        &self.0[mount.map_or(0, |mount| mount.0.len() + 1)..]
    }

    pub fn join(&self, below: &Self) -> Self {
        Self(format!("{self}/{below}").into())
    }

    /// The name of this file's patch in a layer.
    pub fn patch_name(&self) -> Self {
        Self(format!("{self}.patch").into())
    }

    /// The file that a layer's entry of this name patches, if it is a patch.
    pub fn patch_target(&self) -> Option<Self> {
        Self::parse(self.0.strip_suffix(".patch")?).ok()
    }

    /// Whether a whole file of this name would mean something else in a layer.
    pub fn is_reserved_in_layers(&self) -> bool {
        self.0.ends_with(".patch")
            || self.as_str() == "layer.toml"
            || matches!(self.file_name(), ".gitignore" | ".gitattributes")
    }
}

/// Whether some file system takes `name` for `.git`, where a file could make git run a program. Git
/// refuses these names too.
///
/// ```text
/// GIT~1           its short name on NTFS
/// .git.           Windows drops dots and spaces at the end
/// .g<U+200C>it    HFS+ skips some invisible characters
/// ```
pub fn is_alias_of_git(name: &str) -> bool {
    let is_skipped = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let letters = name
        .trim_end_matches(['.', ' '])
        .chars()
        .filter(|c| !is_skipped(c));
    let letters = letters.map(|c| c.to_ascii_lowercase());
    [".git", "git~1"]
        .iter()
        .any(|alias| letters.clone().eq(alias.chars()))
}

impl fmt::Display for TreePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl Borrow<str> for TreePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for TreePath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(PathVisitor)
    }
}

/// Reads a path without first copying it to a `String`.
struct PathVisitor;

impl serde::de::Visitor<'_> for PathVisitor {
    type Value = TreePath;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a path")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<TreePath, E> {
        TreePath::parse(text).map_err(|why| E::custom(format!("the path `{text}` {why}")))
    }
}

/// Each folder above any of the sorted `paths`, once, and before those inside it.
pub fn folders_of<'a>(
    paths: impl IntoIterator<Item = &'a TreePath>,
) -> impl Iterator<Item = &'a str> {
    let mut previous = "";
    paths.into_iter().flat_map(move |path| {
        path.folders_apart_from(std::mem::replace(&mut previous, path.as_str()))
    })
}

/// Patterns in gitignore syntax.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Patterns(Option<Gitignore>, Vec<String>);

impl Patterns {
    pub const NONE: Self = Self(None, Vec::new());

    /// Whether `path` or a folder above it matches.
    pub fn covers(&self, path: &TreePath) -> bool {
        self.0.is_some()
            && (path.folders().any(|folder| self.matches(folder, true))
                || self.matches(path.as_str(), false))
    }

    /// Whether `path` itself matches; for a walk that has already tested its folders.
    pub fn matches(&self, path: &str, is_folder: bool) -> bool {
        self.rule_for(path, is_folder).is_some()
    }

    /// The rule by which `path` itself matches.
    pub fn rule_for(&self, path: &str, is_folder: bool) -> Option<&str> {
        let matched = self.0.as_ref()?.matched(path, is_folder);
        matched
            .inner()
            .filter(|_| matched.is_ignore())
            .map(|glob| glob.original())
    }

    pub fn rules(&self) -> &[String] {
        &self.1
    }

    /// The rules that cover none of `paths`, and so are probably mistyped. A rule that starts with
    /// `!` is never among them.
    pub fn rules_that_miss<'p>(
        &self,
        paths: impl Iterator<Item = &'p TreePath> + Clone,
    ) -> impl Iterator<Item = &str> {
        let misses = move |rule: &&str| {
            !rule.starts_with('!')
                && Self::try_from(vec![(*rule).to_owned()])
                    .is_ok_and(|alone| !paths.clone().any(|path| alone.covers(path)))
        };
        self.1.iter().map(String::as_str).filter(misses)
    }
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = ignore::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        if patterns.is_empty() {
            return Ok(Self::NONE);
        }
        let mut builder = GitignoreBuilder::new(".");
        for pattern in &patterns {
            builder.add_line(None, pattern)?;
        }
        Ok(Self(Some(builder.build()?), patterns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_outside() {
        for bad in [
            "",
            "/etc",
            "a/../b",
            "..",
            "a//b",
            "a/",
            "./a",
            ".git/config",
            "x/.GIT/hooks",
            "x/GIT~1/hooks",
            ".git. /config",
            "\u{feff}.g\u{200c}it/config",
        ] {
            assert!(TreePath::parse(bad).is_err(), "{bad}");
        }
        assert!(TreePath::parse("..a/git~10/.gitignore").is_ok());
    }

    #[test]
    fn patterns_cover_what_lies_in_a_matching_folder() {
        let patterns = Patterns::try_from(vec![
            "target/".to_owned(),
            "*.user".into(),
            "!keep.user".into(),
        ])
        .unwrap();
        let covers = |path| patterns.covers(&TreePath::parse(path).unwrap());
        assert!(covers("a/target/out") && covers("deep/x.user"));
        assert!(!covers("target") && !covers("keep.user"));
    }
}
