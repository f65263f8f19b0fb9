//! Recognises the scratch copy's folder in what a build prints.
//!
//! The fork and the baseline are built in different folders, so a warning of both is the same only once
//! the folder is taken out of it.

use std::borrow::Cow;
use std::path::{MAIN_SEPARATOR, Path};

use regex::{NoExpand, Regex};

pub struct RootPattern {
    pattern: Option<Regex>,
    /// The folder as this system spells it, with a separator at the end.
    root: String,
}

impl RootPattern {
    /// Tools on Windows print either kind of slash, and some change the case. They print in a code page
    /// that nothing names, so any text may stand for a part of the path that is not ASCII. The folder's
    /// last parts, which are ASCII, are unique enough.
    ///
    /// ```text
    /// C:\Users\Jürgen\fork\    is also    c:/users/J?rgen/fork/
    /// ```
    pub fn new(root: &Path) -> Self {
        /// In Shift JIS, the second byte of a character can be that of a backslash.
        const ANY_NAME: &str = r"(?:[^/\\]|\x{FFFD}\\)+";
        let root = format!("{}{MAIN_SEPARATOR}", root.display());
        let parts = root.split(MAIN_SEPARATOR).map(|part| {
            if part.is_ascii() {
                regex::escape(part)
            } else {
                ANY_NAME.to_owned()
            }
        });
        let pattern = format!("(?i){}", parts.collect::<Vec<_>>().join(r"[/\\]"));
        Self {
            pattern: Regex::new(&pattern).ok(),
            root,
        }
    }

    /// Spells the folder in `text` as this system does, so that the paths in it can be opened.
    pub fn respell<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.replace(text, &self.root)
    }

    /// Makes the paths in `text` relative to the folder.
    pub fn remove(&self, text: &str) -> String {
        self.replace(text, "").into_owned()
    }

    fn replace<'t>(&self, text: &'t str, with: &str) -> Cow<'t, str> {
        match &self.pattern {
            Some(pattern) => pattern.replace_all(text, NoExpand(with)),
            None => text.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_is_found_in_any_code_page_and_no_other_is() {
        let root: std::path::PathBuf = ["home", "J\u{fc}rgen \u{8868}", "a+b"].iter().collect();
        let pattern = RootPattern::new(&root);
        let spellings: [&[u8]; 3] = [
            b"home/J\xfcrgen ?/a+b/",
            br"HOME\Jurgen ?\A+B\",
            b"home\\J?rgen \x95\\\\a+b\\",
        ];
        for spelling in spellings {
            let line = format!("home/me/x: {}A.cs", String::from_utf8_lossy(spelling));
            assert_eq!(pattern.remove(&line), "home/me/x: A.cs");
        }
    }
}
