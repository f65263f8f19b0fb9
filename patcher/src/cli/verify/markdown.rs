//! The report as Markdown for a pull request, and functions that quote users' text in Markdown.

use annotate_snippets::Renderer;

use super::checklist;
use crate::cli::render;
use crate::core::printable::{one_line, printable};
use crate::ops::verify::checklist::{CheckStatus, Report};

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Quotes `text` as inline code, where no markup, link or mention takes effect. `|` is not escaped,
/// so the result is not safe in a table.
pub fn code(text: &str) -> String {
    let text = one_line(text);
    let ticks = "`".repeat(longest_run_of_backticks(&text) + 1);
    let padding = if ticks.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// Quotes `text` as a code block, with a fence that is too long for any of its lines to close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_run_of_backticks(text).max(2) + 1);
    format!(
        "{fence}{language}\n{}\n{fence}\n",
        printable(text.trim_end_matches('\n'))
    )
}

pub fn render(report: &Report) -> String {
    let revision = report
        .revision
        .as_ref()
        .map(|id| format!(" at {id:.10}"))
        .unwrap_or_default();
    let mut page = format!("## {}{revision}\n\n", checklist::verdict(report));
    for item in checklist::checks(report) {
        // A detail can quote the user's text.
        let detail = if item.detail.is_empty() {
            String::new()
        } else {
            format!(": {}", code(&item.detail.replace('`', "")))
        };
        let (tick, verdict) = match item.status {
            CheckStatus::Passed => ('x', ""),
            CheckStatus::Warned { .. } => (' ', " (**with warnings**)"),
            CheckStatus::Failed { .. } => (' ', " (**failed**)"),
            CheckStatus::Skipped => (' ', " (_not checked_)"),
        };
        page += &format!("- [{tick}] {}{verdict}{detail}\n", item.claim);
    }
    for diagnostic in report.diagnostics() {
        page += "\n";
        page += &fenced("text", &render::render(diagnostic, &Renderer::plain()));
    }
    page
}
