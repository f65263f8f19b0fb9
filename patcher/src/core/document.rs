//! Reads and edits the text files that people write by hand: settings, manifests and lists.
//!
//! A file is UTF-8 unless its BOM says UTF-16. An edit keeps its comments, encoding and line ends.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::DeValue;

use crate::core::diagnostic::{Code, Diagnostic, Result};
use crate::core::family::unencodable;
use crate::core::text::{self, Text, TextRule};

pub const BAD_SETTING: Code = Code::fatal("bad-setting");
const NEWER_FORMAT: Code = Code::fatal("newer-format");

/// The version of every TOML format that this release reads and writes.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The name of the file in diagnostics.
    pub name: String,
    /// The text, with LF line ends and no BOM.
    pub source: String,
    /// The encoding and line ends that an edit has to keep.
    style: Text,
    /// Its lines end in a CR alone.
    has_only_crs: bool,
}

impl Document {
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self> {
        let mut style = Text::decode(bytes, TextRule::Auto).ok_or_else(|| {
            BAD_SETTING
                .error("this is not a text file")
                .in_file(name)
                .help("save the file as UTF-8 text")
        })?;
        let has_only_crs = text::has_only_crs(&style.body);
        if has_only_crs {
            style = style.with_body(text::swapped(&style.body, b'\r', b'\n'));
        }
        let source = str::from_utf8(&style.body).map_err(|error| {
            BAD_SETTING
                .error("this line is not valid UTF-8")
                .at(name, 1 + line_index(&style.body, error.valid_up_to()))
                .help("save the file as UTF-8")
        })?;
        Ok(Self {
            name: name.to_owned(),
            source: source.to_owned(),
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
                .key("format")
                .error("`format` is 0, which is not a valid format number")
                .help(format!("write `format = {FORMAT}`")),
            _ => Diagnostic {
                code: NEWER_FORMAT,
                ..self.key("format").error(format!(
                    "this file uses format {format}, but this version of patcher only reads \
                     formats up to {FORMAT}"
                ))
            }
            .help("install a newer version of patcher"),
        };
        Err(error.into())
    }

    /// The values of a key at the top of the file, for an error that has to point at one.
    pub fn key(&self, name: &str) -> Values<'_> {
        let top = toml::de::DeTable::parse(&self.source)
            .map(|table| Spanned::new(table.span(), DeValue::Table(table.into_inner())));
        Values {
            document: self,
            values: Vec::from_iter(top),
        }
        .key(name)
    }

    /// The entries of a file that lists one on each line, with their line numbers. Blank lines and
    /// `#` comments are left out.
    pub fn list_entries(&self) -> impl Iterator<Item = (&str, usize)> {
        let lines = self.source.lines().map(str::trim).zip(1..);
        lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
    }

    fn error_at(&self, offset: usize, message: impl Into<String>) -> Diagnostic {
        let bytes = self.source.as_bytes();
        let index = line_index(bytes, offset);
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

    /// Encodes `body` with this file's encoding and line ends.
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

fn line_index(text: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count()
}

/// Some values of a TOML file, with their places. A list counts as its items, so
/// `document.key("baseline").key("remove")` is every pattern of every baseline's `remove`.
pub struct Values<'a> {
    document: &'a Document,
    values: Vec<Spanned<DeValue<'a>>>,
}

impl Values<'_> {
    /// The values of the key `name` in each of these tables.
    pub fn key(mut self, name: &str) -> Self {
        for table in std::mem::take(&mut self.values) {
            let Some(value) = table.get_ref().get(name) else {
                continue;
            };
            match value.get_ref().as_array() {
                Some(items) if !items.is_empty() => self.values.extend(items.iter().cloned()),
                _ => self.values.push(value.clone()),
            }
        }
        self
    }

    pub fn nth(mut self, index: usize) -> Self {
        self.values = Vec::from_iter(self.values.into_iter().nth(index));
        self
    }

    /// Keeps the values that read as a `T` which passes `test`.
    pub fn filter<T: DeserializeOwned>(mut self, test: impl Fn(T) -> bool) -> Self {
        self.values.retain(|value| {
            T::deserialize(toml::de::ValueDeserializer::from(value.clone())).is_ok_and(&test)
        });
        self
    }

    pub fn equal_to(self, text: &str) -> Self {
        self.filter(|value: String| value == text)
    }

    /// An error that quotes the line of the first value. If there is none, it names only the file.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        match self.values.first() {
            Some(value) => self.document.error_at(value.span().start, message),
            None => BAD_SETTING.error(message).in_file(&self.document.name),
        }
    }
}
