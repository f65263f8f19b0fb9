//! The `[checks]` table: how the tree is built, tested, started and measured.

pub mod bench;

use std::path::Path;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use self::bench::Bench;
use crate::core::folder::Folder;
use crate::core::path::Patterns;
use crate::sys::path;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    /// The folder in which the checks run. The default is the tree.
    pub dir: Option<Folder>,
    pub build: Option<Vec<String>>,
    pub test: Option<Vec<String>>,
    pub smoke: Option<Smoke>,
    pub bench: Option<Bench>,
    /// Build products that `verify` keeps although the sources changed.
    pub cache: Patterns,
}

/// Starts the built program, and watches what it prints.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Smoke {
    #[serde(deserialize_with = "command")]
    pub run: Vec<String>,
    #[serde(deserialize_with = "phrase")]
    pub ready: String,
    /// The time limit for the whole run.
    #[serde(default = "default_timeout", deserialize_with = "seconds")]
    pub timeout: Duration,
    /// Lines for its input, once it is ready.
    #[serde(default, deserialize_with = "phrases")]
    pub send: Vec<String>,
    /// What it must print after `ready`, in this order.
    #[serde(default, deserialize_with = "phrases")]
    pub expect: Vec<String>,
    /// What it must never print.
    #[serde(default, deserialize_with = "phrases")]
    pub fail: Vec<String>,
}

fn default_timeout() -> Duration {
    Duration::from_secs(60)
}

pub fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let words = Vec::<String>::deserialize(deserializer)?;
    if words.is_empty() {
        Err(D::Error::custom(
            "a command must at least give the program to run, as in `[\"./server\"]`",
        ))
    } else {
        Ok(words)
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let duration = Duration::try_from_secs_f64(f64::deserialize(deserializer)?).ok();
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| D::Error::custom("this must be a number of seconds greater than 0"))
}

/// Output is searched line by line, and an empty text would be found in any.
fn one_line<E: Error>(text: String) -> Result<String, E> {
    if text.is_empty() || text.contains('\n') {
        Err(E::custom(
            "this must be one line of text, and it cannot be empty",
        ))
    } else {
        Ok(text)
    }
}

fn phrase<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    one_line(String::deserialize(deserializer)?)
}

fn phrases<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "this must be a string or a list of strings")]
    enum Phrases {
        One(String),
        Several(Vec<String>),
    }
    let texts = match Phrases::deserialize(deserializer)? {
        Phrases::One(text) => text.lines().map(str::to_owned).collect(),
        Phrases::Several(texts) => texts,
    };
    texts.into_iter().map(one_line).collect()
}

impl Checks {
    /// Returns the build command. The default is `cargo build` if `folder`, where the checks run,
    /// has a `Cargo.toml`; an empty list turns that off.
    pub fn build(&self, folder: &Path) -> Option<Vec<String>> {
        or_cargo(self.build.as_deref(), "build", folder)
    }

    pub fn test(&self, folder: &Path) -> Option<Vec<String>> {
        or_cargo(self.test.as_deref(), "test", folder)
    }
}

fn or_cargo(command: Option<&[String]>, subcommand: &str, folder: &Path) -> Option<Vec<String>> {
    match command {
        Some(command) => (!command.is_empty()).then(|| command.to_vec()),
        None => path::is_file(&folder.join("Cargo.toml"))
            .then(|| vec!["cargo".to_owned(), subcommand.to_owned()]),
    }
}
