//! A layer's `layer.toml`.

use serde::{Deserialize, Serialize};

use super::document::{Document, FORMAT};
use crate::core::diagnostic::Result;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct LayerInfo {
    pub format: u32,
    pub summary: Option<String>,
    pub author: Option<String>,
    #[serde(deserialize_with = "date")]
    pub date: Option<String>,
    pub notes: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub frozen: bool,
    /// The patch file that it was imported from, so that an export can give that name again.
    pub file: Option<String>,
    pub mail: Option<MailForm>,
}

/// How `git format-patch` wrote the mail that a layer was imported from.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct MailForm {
    /// On its first line.
    pub commit: String,
    /// In the brackets before its subject.
    pub tag: Option<String>,
    /// Of the ids on its `index` lines.
    pub id_length: usize,
    /// It lists its files below a `---` line.
    pub stat: bool,
    pub signature: Option<String>,
}

/// People write a date with or without quotes.
fn date<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Option<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => Ok(Some(text)),
        toml::Value::Datetime(date) => Ok(Some(date.to_string())),
        _ => Err(serde::de::Error::custom(
            "expected a date such as 2026-01-31",
        )),
    }
}

impl Default for LayerInfo {
    fn default() -> Self {
        Self {
            format: FORMAT,
            summary: None,
            author: None,
            date: None,
            notes: None,
            requires: Vec::new(),
            frozen: false,
            file: None,
            mail: None,
        }
    }
}

impl LayerInfo {
    pub fn read(document: &Document) -> Result<Self> {
        let info: Self = document.parse()?;
        document.check_format(info.format).map(|()| info)
    }

    pub fn to_toml(&self) -> Vec<u8> {
        toml::to_string(self)
            .expect("strings and lists of strings are valid TOML")
            .into_bytes()
    }
}
