//! A folder as the settings name it.

use std::fmt;

use serde::Deserialize;

/// Relative to the fork's folder, or absolute; always with forward slashes.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Folder(String);

impl Folder {
    /// Takes either kind of slash. `\\nas\games` keeps the two that make it a network share, and
    /// `D:\` the one that makes it the top of its drive.
    pub fn new(text: &str) -> Self {
        const SLASHES: [char; 2] = ['/', '\\'];
        let parts = text
            .split(SLASHES)
            .filter(|part| !matches!(*part, "" | "."));
        let joined = parts.collect::<Vec<_>>().join("/");
        let is_drive = matches!(joined.as_bytes(), [letter, b':'] if letter.is_ascii_alphabetic());
        Self(match text.len() - text.trim_start_matches(SLASHES).len() {
            0 if joined.is_empty() => ".".to_owned(),
            0 if is_drive && text.ends_with(SLASHES) => joined + "/",
            0 => joined,
            2 => format!("//{joined}"),
            _ => format!("/{joined}"),
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its last part.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// All but its last part.
    pub fn parent(&self) -> &str {
        self.0.rsplit_once('/').map_or(".", |(parent, _)| parent)
    }
}

impl From<String> for Folder {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::Folder;

    #[test]
    fn a_folder_stays_the_one_that_was_named() {
        let cases = [
            (r".\game\src\", "game/src"),
            ("./", "."),
            ("/srv//game", "/srv/game"),
            (r"\\nas\games\v1", "//nas/games/v1"),
            (r"D:\", "D:/"),
        ];
        for (text, folder) in cases {
            assert_eq!(Folder::new(text).as_str(), folder);
            assert_eq!(Folder::new(folder).as_str(), folder);
        }
    }
}
