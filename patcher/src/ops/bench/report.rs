//! The result of a benchmark. `cli/bench` puts it into words.

use serde::Serialize;

use super::readings::Readings;
use crate::core::diagnostic::{Code, Diagnostic, list_some};
use crate::snapshot::settings::checks::bench::{Bench, WALL_TIME};
use crate::sys::machine::Machine;

const DIFFERS: Code = Code::problem("bench-differs");

/// One value for each side.
#[derive(Default, Serialize)]
pub struct Pair<T> {
    pub before: T,
    pub after: T,
}

impl<T> Pair<T> {
    pub fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> Pair<U> {
        Pair {
            before: change(&self.before),
            after: change(&self.after),
        }
    }
}

pub struct Report {
    pub command: Vec<String>,
    /// The name of the revision or working copy whose `[checks.bench]` measured both sides.
    pub settings_of: String,
    pub sides: Pair<SideFacts>,
    pub machine: Machine,
    /// Those of the settings by name, and then the wall time.
    pub measures: Vec<Measure>,
    /// What each run printed for `same`, if the settings have that.
    pub same: Option<Pair<Vec<String>>>,
}

#[derive(Serialize)]
pub struct SideFacts {
    pub name: String,
    /// For a side from the working copy, this is `HEAD`, or `None` outside a repository.
    pub commit: Option<String>,
    /// The working copy differs from `commit`.
    pub uncommitted: bool,
    pub build: Option<Vec<String>>,
}

pub struct Measure {
    pub name: String,
    /// The value of each run, in the order in which they ran.
    pub runs: Pair<Vec<f64>>,
}

pub(super) fn measures(bench: &Bench, readings: &Pair<Vec<Readings>>) -> Vec<Measure> {
    let measure = |name: &str, value: &dyn Fn(&Readings) -> f64| Measure {
        name: name.to_owned(),
        runs: readings.map(|runs| runs.iter().map(value).collect()),
    };
    let printed = (bench.measures.keys().enumerate())
        .map(|(index, name)| measure(name.as_str(), &|run| run.measures[index]));
    let wall_time = measure(WALL_TIME, &|run| run.wall_time.as_micros() as f64 / 1e6);
    printed.chain([wall_time]).collect()
}

pub(super) fn same(readings: &Pair<Vec<Readings>>) -> Option<Pair<Vec<String>>> {
    let Pair { before, after } = readings.map(|runs| {
        runs.iter()
            .map(|run| run.same.clone())
            .collect::<Option<_>>()
    });
    Some(Pair {
        before: before?,
        after: after?,
    })
}

impl Report {
    /// Returns an error unless all runs of both sides printed the same for `same`.
    pub fn disagreement(&self) -> Option<Diagnostic> {
        let Pair { before, after } = self.same.as_ref()?;
        let sides = [(&self.sides.before, before), (&self.sides.after, after)];
        let varies = |texts: &[String]| texts.iter().any(|text| *text != texts[0]);
        let error = match sides.iter().find(|(_, texts)| varies(texts)) {
            Some((side, _)) => DIFFERS
                .error(format!(
                    "the runs of {} did not all print the same result for the `same` pattern",
                    side.name
                ))
                .help("make the result repeatable, for example by using a fixed seed. Until then, the two \
                    versions cannot be compared"),
            None if before == after => return None,
            None => DIFFERS
                .error("the two versions printed different results for the `same` pattern, so their timings \
                    are not for the same work")
                .help("fix the code so that both versions give the same result. If the change is meant to \
                    alter the result, remove `same` from `[checks.bench]`"),
        };
        Some(sides.iter().fold(error, |error, (side, texts)| {
            let quoted = texts.iter().map(|text| format!("`{text}`"));
            error.note(format!("{} printed {}", side.name, list_some(quoted)))
        }))
    }
}
