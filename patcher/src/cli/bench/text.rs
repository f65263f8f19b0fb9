//! A benchmark's report, for a terminal and as Markdown for a pull request.

use super::table;
use crate::cli::verify::markdown::code;
use crate::core::diagnostic::count;
use crate::core::printable::shell_word;
use crate::ops::bench::report::{Pair, Report, SideFacts};
use crate::ops::bench::statistics::Summary;

/// Marks text that comes from the fork or the machine, so that it stays text.
type Quote = fn(&str) -> String;

pub fn plain(report: &Report) -> Vec<String> {
    let facts = facts(report, str::to_owned).into_iter();
    let mut lines = Vec::from_iter(facts.map(|(title, fact)| format!("{title:<9} {fact}")));
    lines.push(String::new());
    lines.extend(table::plain(&report.measures));
    let verdicts = verdicts(report);
    if !verdicts.is_empty() {
        lines.push(String::new());
    }
    lines.extend(verdicts);
    lines
}

pub fn markdown(report: &Report) -> String {
    let mut page = String::new();
    for (title, fact) in facts(report, code) {
        page += &format!("- {title} {fact}\n");
    }
    page += "\n";
    page += &table::markdown(&report.measures);
    for verdict in verdicts(report) {
        page += &format!("\n{verdict}\n");
    }
    page
}

/// Returns what a reader needs to repeat the measurement, each with its title.
fn facts(report: &Report, quote: Quote) -> Vec<(&'static str, String)> {
    let Pair { before, after } = &report.sides;
    let command = |words: &[String]| {
        quote(&Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" "))
    };
    let build = |side: &SideFacts| side.build.as_deref().map_or("none".to_owned(), command);
    let builds = if before.build == after.build {
        build(after)
    } else {
        format!("{} before, and {} after", build(before), build(after))
    };
    let machine = &report.machine;
    let hardware = [
        Some(format!("{} {}", machine.system, machine.architecture)),
        machine.processor.as_deref().map(quote),
        machine.cores.map(|cores| count(cores, "core")),
    ];
    let hardware = Vec::from_iter(hardware.into_iter().flatten());
    vec![
        ("Command:", command(&report.command)),
        (
            "Settings:",
            format!(
                "{} from {}, used for both sides",
                quote("[checks.bench]"),
                quote(&report.settings_of)
            ),
        ),
        ("Before:", side(before, quote)),
        ("After:", side(after, quote)),
        ("Build:", builds),
        ("Machine:", hardware.join(", ")),
    ]
}

fn side(side: &SideFacts, quote: Quote) -> String {
    // A name such as "the fork up to `caves`" has quotes of its own.
    let name = quote(&side.name.replace('`', ""));
    match &side.commit {
        None => name,
        Some(id) if side.uncommitted => format!("{name}, at {id:.10} with uncommitted changes"),
        Some(id) => format!("{name}, at {id:.10}"),
    }
}

/// Returns the sentences below the table.
fn verdicts(report: &Report) -> Vec<String> {
    let mut sentences = Vec::new();
    if let Some(Pair { before, after }) = &report.same {
        let list =
            |texts: &[String]| Vec::from_iter(texts.iter().map(|text| code(text))).join(", ");
        sentences.push(match report.disagreement() {
            None => format!("Every run of both sides printed {}.", code(&before[0])),
            Some(_) => format!(
                "The results DIFFER: the runs printed {} before, and {} after.",
                list(before),
                list(after)
            ),
        });
    }
    let noise = report.measures.iter().map(Summary::of);
    let noise = Vec::from_iter(noise.map(|summary| summary.is_within_noise));
    if noise.contains(&None) {
        sentences.push(
            "One run of each side is not enough to tell a real difference from noise. Pass \
            `--runs N` to do more."
                .to_owned(),
        );
    } else if noise.contains(&Some(true)) {
        sentences.push(
            "A difference is within the noise if it could be chance: Welch's t-test does not find it \
             significant at the 95% level."
                .to_owned(),
        );
    }
    sentences
}
