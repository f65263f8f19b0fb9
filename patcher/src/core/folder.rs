//! A folder as the settings name it.

use std::fmt;

use serde::Deserialize;

/// Relative to the fork's folder, or absolute; always with forward slashes.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Folder(String);

impl Folder {
    pub fn new(text: &str) -> Self {
        let is_absolute = text.starts_with(['/', '\\']);
        let parts: Vec<_> = text
            .split(['/', '\\'])
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        match (is_absolute, parts.join("/")) {
            (true, joined) => Self(format!("/{joined}")),
            (false, joined) if joined.is_empty() => Self(".".to_owned()),
            (false, joined) => Self(joined),
        }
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
