//! A mod's file as text, and errors that name its lines.

use std::fmt::Display;
use std::ops::RangeInclusive;

use encoding_rs::UTF_8;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

/// The version of the format of manifests, data and settings.
pub const FORMAT: i64 = 1;

/// An error, with its file and line.
pub type Result<T> = std::result::Result<T, String>;

/// What every version of the format has.
#[derive(Deserialize)]
struct Header {
    format: Option<Spanned<i64>>,
}

#[derive(Clone)]
pub struct TextFile<'a> {
    pub name: &'a str,
    pub text: String,
}

impl<'a> TextFile<'a> {
    /// A byte order mark decides the encoding. Without one, the file must be UTF-8.
    pub fn decode(name: &'a str, bytes: &[u8]) -> Result<Self> {
        let (text, encoding, is_malformed) = UTF_8.decode(bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let file = Self { name, text };
        if is_malformed {
            let offset = file.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let problem = format!(
                "this line is not valid {}. Save the file as UTF-8",
                encoding.name()
            );
            return Err(file.error(offset, problem));
        }
        Ok(file)
    }

    /// Whether the file states its format. Fails if that is not ours.
    pub fn check_format(&self) -> Result<bool> {
        match self.parse::<Header>()?.format {
            Some(found) if *found.get_ref() != FORMAT => {
                let problem = format!(
                    "this engine reads format {FORMAT}, not {found}. The mod may need a newer engine"
                );
                Err(self.error(found.span().start, problem))
            }
            found => Ok(found.is_some()),
        }
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.error(error.span().map_or(0, |span| span.start), error.message()))
    }

    pub fn number<T: Copy + Display + PartialOrd>(
        &self,
        key: &str,
        value: &Spanned<T>,
        allowed: RangeInclusive<T>,
    ) -> Result<T> {
        let number = *value.get_ref();
        if allowed.contains(&number) {
            return Ok(number);
        }
        let (min, max) = allowed.into_inner();
        let problem = format!("`{key}` must be from {min} to {max}, not {number}");
        Err(self.error(value.span().start, problem))
    }

    pub fn number_or<T: Copy + Display + PartialOrd>(
        &self,
        key: &str,
        value: Option<&Spanned<T>>,
        allowed: RangeInclusive<T>,
        otherwise: T,
    ) -> Result<T> {
        value.map_or(Ok(otherwise), |value| self.number(key, value, allowed))
    }

    /// Gives `read` a value, and places its objection on the value's line.
    pub fn at<T, U>(&self, value: &Spanned<T>, read: impl FnOnce(&T) -> Result<U>) -> Result<U> {
        read(value.get_ref()).map_err(|problem| self.error(value.span().start, problem))
    }

    pub fn error(&self, offset: usize, problem: impl Display) -> String {
        let line = 1 + self
            .text
            .bytes()
            .take(offset)
            .filter(|&b| b == b'\n')
            .count();
        format!("{}:{line}: {problem}", self.name)
    }
}
