//! Reads the measures and the `same` text from what one run prints.

use std::ops::Range;
use std::sync::LazyLock;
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
            found.extend(
                matches(&pattern.0, line).map(|(group, end)| whole_number(line, group, end)),
            );
        }
        if let Some(pattern) = &self.bench.same {
            // Two runs that both print nothing here have not been shown to agree.
            let texts = matches(&pattern.0, line)
                .map(|(group, _)| group)
                .filter(|group| !group.is_empty());
            self.same.extend(texts.map(|group| line[group].to_owned()));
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
/// With it comes the end of the whole match.
fn matches(pattern: &Regex, line: &str) -> impl Iterator<Item = (Range<usize>, usize)> {
    pattern.captures_iter(line).map(|groups| {
        let first = groups.iter().skip(1).flatten().next();
        (
            first.unwrap_or(groups.get_match()).range(),
            groups.get_match().end(),
        )
    })
}

/// Returns `group` of `line`. If the match has its `end` there too, the number may go on: the pattern
/// `([0-9.]+)` would otherwise read `1.5E-4` as 1.5, and `1,234.5` as 1.
///
/// ```text
/// 1.5E-4 ms    1.5E-4        1,234.5 ms    1,234.5, which is refused        60, 70    60
/// ```
fn whole_number(line: &str, group: Range<usize>, end: usize) -> String {
    static REST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([.,][0-9]+)*([eE][-+]?[0-9]+)?").expect("it is valid"));
    let rest = REST.find(&line[end..]).filter(|_| end == group.end);
    line[group.start..group.end + rest.map_or(0, |rest| rest.len())].to_owned()
}

const CORRECT_THE_PATTERN: &str = "make the program print that value, or correct the pattern under \
    `[checks.bench]`. The pattern is matched against one line at a time";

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
                help: "have the program print a plain number such as `12.5`, and make the pattern's group \
                    capture only that number",
            })
        }
        _ => Err(Fault {
            cause: format!(
                "printed the measure `{name}` {}: {}",
                count(found.len(), "time"),
                list_some(found)
            ),
            help: "make the pattern under `[checks.bench]` more specific, so that it matches only once in each run",
        }),
    }
}

/// All matches count, in their order, since a program may print a hash for each part of its result.
fn same_text(pattern: &Regex, found: &[String]) -> Result<String, Fault> {
    match found.join(", ") {
        text if text.is_empty() => Err(Fault {
            cause: format!(
                "did not print the result that the `same` setting looks for: no line matches `{pattern}`"
            ),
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
