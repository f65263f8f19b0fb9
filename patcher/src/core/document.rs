//! Reads and edits TOML files however an editor saved them.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::family::unencodable;
use crate::core::text::{
    Text, TextRule, {self},
};

pub const BAD_SETTING: Code = Code::fatal("bad-setting");
const NEWER_FORMAT: Code = Code::fatal("newer-format");

/// The version of every TOML format that this release reads and writes.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default)]
pub struct Document {
    /// As diagnostics name it.
    pub name: String,
    /// With LF line ends and no BOM.
    pub source: String,
    style: Text,
    /// Its lines end in a CR alone.
    has_only_crs: bool,
}

impl Document {
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self> {
        // What is neither UTF-8 nor UTF-16 was most likely saved as "ANSI" on Windows.
        let rule = if str::from_utf8(bytes).is_ok() {
            TextRule::Auto
        } else {
            TextRule::Legacy(encoding_rs::WINDOWS_1252)
        };
        let mut style = Text::decode(bytes, rule).ok_or_else(|| {
            BAD_SETTING
                .error("this is not a text file")
                .in_file(name)
                .help("save it as UTF-8")
        })?;
        let has_only_crs = text::has_only_crs(&style.body);
        if has_only_crs {
            style = style.with_body(text::swapped(&style.body, b'\r', b'\n'));
        }
        Ok(Self {
            name: name.to_owned(),
            source: String::from_utf8_lossy(&style.body).into_owned(),
            style,
            has_only_crs,
        })
    }

    /// `T` must have a `format` field.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.source).map_err(|error| {
            #[derive(Deserialize)]
            struct Versioned {
                format: u32,
            }
            // A later format may have keys that this one lacks; its number is the better explanation.
            let newer = toml::from_str(&self.source)
                .ok()
                .and_then(|Versioned { format }| self.check_format(format).err());
            newer.unwrap_or_else(|| {
                self.error_at(error.span().map_or(0, |span| span.start), error.message())
                    .into()
            })
        })
    }

    pub fn check_format(&self, format: u32) -> Result<()> {
        let error = match format {
            FORMAT => return Ok(()),
            0 => self
                .error_near("format", "there is no format 0")
                .help(format!("write `format = {FORMAT}`")),
            _ => Diagnostic {
                code: NEWER_FORMAT,
                ..self.error_near(
                    "format",
                    format!("the file has format {format}, and this patcher reads up to {FORMAT}"),
                )
            }
            .help("install a newer patcher"),
        };
        Err(error.into())
    }

    /// An error on the first line that holds `needle` outside a comment.
    pub fn error_near(&self, needle: &str, message: impl Into<String>) -> Diagnostic {
        let is_live = |at: &usize| {
            !self.source[..*at]
                .rsplit('\n')
                .next()
                .is_some_and(|before| before.contains('#'))
        };
        match self
            .source
            .match_indices(needle)
            .map(|(at, _)| at)
            .find(is_live)
        {
            Some(at) => self.error_at(at, message),
            None => BAD_SETTING.error(message).in_file(&self.name),
        }
    }

    fn error_at(&self, offset: usize, message: impl Into<String>) -> Diagnostic {
        let bytes = self.source.as_bytes();
        let index = memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count();
        BAD_SETTING
            .error(message)
            .quoting(&self.name, &text::lines(bytes), index, "here")
            .help("correct the file, then try again")
    }

    /// The file after `change`, with its comments, encoding and line ends.
    pub fn edited(&self, change: impl FnOnce(&mut toml_edit::DocumentMut)) -> Result<Vec<u8>> {
        let mut document = self
            .source
            .parse()
            .map_err(|error: toml_edit::TomlError| self.error_at(0, error.message()))?;
        change(&mut document);
        self.with_source(document.to_string().into_bytes())
    }

    /// Another text in this file's encoding and line ends.
    pub fn with_source(&self, body: Vec<u8>) -> Result<Vec<u8>> {
        let edited = self.style.with_body(if self.has_only_crs {
            text::swapped(&body, b'\n', b'\r')
        } else {
            body
        });
        edited
            .encode()
            .map_err(|error| unencodable(&self.name, &error).into())
    }
}
