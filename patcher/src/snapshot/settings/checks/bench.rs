//! The `[checks.bench]` table: the command that `bench` measures, and how its output is read.

use std::collections::BTreeMap;
use std::time::Duration;

use regex::Regex;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{command, seconds};

/// The name of the measure that every benchmark has: the seconds from its start to its exit.
pub const WALL_TIME: &str = "wall";
pub const MOST_RUNS: u32 = 1000;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bench {
    #[serde(deserialize_with = "command")]
    pub run: Vec<String>,
    #[serde(default)]
    pub measures: BTreeMap<MeasureName, NumberPattern>,
    /// Finds what every run of both sides must print alike, such as a hash of the result.
    pub same: Option<LinePattern>,
    /// How often each side runs.
    #[serde(default = "default_runs", deserialize_with = "runs")]
    pub runs: u32,
    /// The time limit for one run.
    #[serde(default = "default_timeout", deserialize_with = "seconds")]
    pub timeout: Duration,
}

fn default_runs() -> u32 {
    3
}

fn default_timeout() -> Duration {
    Duration::from_secs(600)
}

fn runs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let runs = u32::deserialize(deserializer).ok();
    runs.filter(|runs| (1..=MOST_RUNS).contains(runs))
        .ok_or_else(|| {
            D::Error::custom(format!(
                "`runs` must be a whole number from 1 to {MOST_RUNS}"
            ))
        })
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct MeasureName(String);

impl MeasureName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for MeasureName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name == WALL_TIME {
            Err(format!(
                "`{WALL_TIME}` is the wall time, which is always measured, so this measure needs another name"
            ))
        } else if name.trim().is_empty() || name.contains(char::is_control) {
            Err("the name of a measure must be one line of text, and cannot be blank".to_owned())
        } else {
            Ok(Self(name))
        }
    }
}

/// A regular expression that is matched against each line of a program's output.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct LinePattern(pub Regex);

impl TryFrom<String> for LinePattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() || text.contains('\n') {
            return Err(
                "this must be a regular expression that matches within one line of output, and \
                 it cannot be empty"
                    .to_owned(),
            );
        }
        Regex::new(&text).map(Self).map_err(|error| {
            // The lines above the last one draw the pattern, which the diagnostic quotes anyway.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default();
            format!(
                "this is not a valid regular expression: {}",
                cause.trim_start_matches("error: ")
            )
        })
    }
}

/// A [`LinePattern`] with a group for a number.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "LinePattern")]
pub struct NumberPattern(pub Regex);

impl TryFrom<LinePattern> for NumberPattern {
    type Error = &'static str;

    fn try_from(LinePattern(pattern): LinePattern) -> Result<Self, Self::Error> {
        // The whole match counts as a group too.
        if pattern.captures_len() > 1 {
            Ok(Self(pattern))
        } else {
            Err(
                "the pattern of a measure needs parentheses around the number to capture, as in \
                 `'took ([0-9.]+) ms'`",
            )
        }
    }
}
