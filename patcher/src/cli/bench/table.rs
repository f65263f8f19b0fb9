//! The table of a benchmark's runs, with a row for each side of each measure.

use crate::cli::verify::markdown::code;
use crate::ops::bench::report::Measure;
use crate::ops::bench::statistics::Summary;
use crate::snapshot::settings::checks::bench::WALL_TIME;

type Row = [String; 6];

const HEADINGS: [&str; 6] = [
    "measure",
    "side",
    "runs",
    "mean",
    "deviation",
    "before ÷ after",
];
/// The columns of the mean and the deviation.
const RIGHT_ALIGNED: [usize; 2] = [3, 4];

pub fn plain(measures: &[Measure]) -> Vec<String> {
    let mut table = vec![HEADINGS.map(str::to_owned)];
    table.extend(measures.iter().flat_map(|each| rows(each, str::to_owned)));
    let widths: [usize; 6] = std::array::from_fn(|column| {
        let widths = table.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0)
    });
    let line = |row: &Row| {
        let cells = row.iter().zip(widths).enumerate();
        let padded = cells.map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if RIGHT_ALIGNED.contains(&column) {
                padding + cell
            } else {
                format!("{cell}{padding}")
            }
        });
        Vec::from_iter(padded).join("  ").trim_end().to_owned()
    };
    table.iter().map(line).collect()
}

pub fn markdown(measures: &[Measure]) -> String {
    // In a table, a bar ends its cell even inside code.
    let quote = |name: &str| code(name).replace('|', "\\|");
    let mut table = format!("| {} |\n|---|---|---|--:|--:|---|\n", HEADINGS.join(" | "));
    for row in measures.iter().flat_map(|each| rows(each, quote)) {
        table += &format!("| {} |\n", row.join(" | "));
    }
    table
}

fn rows(measure: &Measure, quote: fn(&str) -> String) -> [Row; 2] {
    let summary = Summary::of(measure);
    let (mean, deviation) = (&summary.mean, &summary.deviation);
    let decimals = decimals(mean.before.abs(), 4).max(decimals(mean.after.abs(), 3));
    let rounded = |value: f64| format!("{value:.decimals$}");
    let is_wall_time = measure.name == WALL_TIME;
    let row = |title: String, side: &str, runs: &[f64], mean, deviation: Option<f64>, ratio| {
        // What the program printed is shown in full.
        let runs = runs.iter().map(|&run| match is_wall_time {
            true => rounded(run),
            false => run.to_string(),
        });
        [
            title,
            side.to_owned(),
            Vec::from_iter(runs).join(", "),
            rounded(mean),
            deviation.map_or("-".to_owned(), rounded),
            ratio,
        ]
    };
    let title = match is_wall_time {
        true => "wall time, s".to_owned(),
        false => quote(&measure.name),
    };
    let (runs, empty) = (&measure.runs, String::new);
    [
        row(
            title,
            "before",
            &runs.before,
            mean.before,
            deviation.before,
            empty(),
        ),
        row(
            empty(),
            "after",
            &runs.after,
            mean.after,
            deviation.after,
            ratio(&summary),
        ),
    ]
}

fn ratio(summary: &Summary) -> String {
    let ratio = summary.ratio.map_or("-".to_owned(), |ratio| {
        format!("{ratio:.*}", decimals(ratio.abs(), 3))
    });
    match summary.is_within_noise {
        Some(true) => format!("{ratio}, within the noise"),
        _ => ratio,
    }
}

/// Returns how many decimals show the first `digits` digits of a number of this `size`.
fn decimals(size: f64, digits: u8) -> usize {
    if size.is_normal() {
        (f64::from(digits) - 1.0 - size.log10().floor()).clamp(0.0, 15.0) as usize
    } else {
        0
    }
}
