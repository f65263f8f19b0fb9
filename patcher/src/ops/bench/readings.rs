//! Reads the measures and the `same` text from what one run prints.

use std::time::Duration;

use regex::Regex;

use crate::core::diagnostic::{count, list_some};
use crate::core::file::Digest;
use crate::snapshot::settings::checks::bench::Bench;

/// A longer `same` text is reported by its digest.
const LONGEST_SAME: usize = 200;

/// What one run gave.
pub struct Readings {
    /// In the order of [`Bench::measures`].
    pub measures: Vec<f64>,
    pub wall_time: Duration,
    /// `None` if the settings have no `same`.
    pub same: Option<String>,
}

/// Why a run's output gives no readings.
pub struct Fault {
    /// Worded to follow the command in a sentence.
    pub cause: String,
    pub help: &'static str,
}

/// The texts that the patterns have found so far.
pub struct Collector<'a> {
    bench: &'a Bench,
    measures: Vec<Vec<String>>,
    same: Vec<String>,
}

impl<'a> Collector<'a> {
    pub fn new(bench: &'a Bench) -> Self {
        Self {
            bench,
            measures: vec![Vec::new(); bench.measures.len()],
            same: Vec::new(),
        }
    }

    pub fn read(&mut self, line: &str) {
        for (pattern, found) in self.bench.measures.values().zip(&mut self.measures) {
            found.extend(matches(&pattern.0, line));
        }
        if let Some(pattern) = &self.bench.same {
            // Two runs that both print nothing here have not been shown to agree.
            let texts = matches(&pattern.0, line).filter(|text| !text.is_empty());
            self.same.extend(texts);
        }
    }

    pub fn finish(self, wall_time: Duration) -> Result<Readings, Fault> {
        let measures = (self.bench.measures.iter().zip(&self.measures))
            .map(|((name, pattern), found)| number(name.as_str(), &pattern.0, found));
        let same = self.bench.same.as_ref();
        Ok(Readings {
            measures: measures.collect::<Result<_, _>>()?,
            wall_time,
            same: (same.map(|pattern| same_text(&pattern.0, &self.same))).transpose()?,
        })
    }
}

/// Returns, for each match in `line`, the first group that took part in it, or else the whole match.
fn matches(pattern: &Regex, line: &str) -> impl Iterator<Item = String> {
    pattern.captures_iter(line).map(|groups| {
        let first = groups.iter().skip(1).flatten().next();
        first.map_or(&groups[0], |group| group.as_str()).to_owned()
    })
}

const CORRECT_THE_PATTERN: &str = "make the program print it, or correct the pattern under `[checks.bench]`; it is matched against one line at a time";

/// A measure must be printed once. Of several, the first, the last and their sum could each be meant.
fn number(name: &str, pattern: &Regex, found: &[String]) -> Result<f64, Fault> {
    match found {
        [] => Err(Fault {
            cause: format!("did not print the measure `{name}`: no line matches `{pattern}`"),
            help: CORRECT_THE_PATTERN,
        }),
        [text] => {
            let number = text.trim().parse::<f64>().ok();
            number.filter(|number| number.is_finite()).ok_or_else(|| Fault {
                cause: format!("printed `{text:.80}` for the measure `{name}`, which is not a number"),
                help: "let the pattern's group take only a number such as `12.5`, without a unit or a comma",
            })
        }
        _ => Err(Fault {
            cause: format!(
                "printed the measure `{name}` {}: {}",
                count(found.len(), "time"),
                list_some(found)
            ),
            help: "narrow the pattern under `[checks.bench]`, so that it matches once in a run",
        }),
    }
}

/// All matches count, in their order, since a program may print a hash for each part of its result.
fn same_text(pattern: &Regex, found: &[String]) -> Result<String, Fault> {
    match found.join(", ") {
        text if text.is_empty() => Err(Fault {
            cause: format!("did not print what `same` compares: no line matches `{pattern}`"),
            help: CORRECT_THE_PATTERN,
        }),
        text if text.len() > LONGEST_SAME => Ok(format!(
            "{} with the digest {}",
            count(found.len(), "text"),
            Digest::of(found.join("\n").as_bytes()).short()
        )),
        text => Ok(text),
    }
}
