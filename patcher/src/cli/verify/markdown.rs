//! The report for a pull request, and the means to keep users' text from becoming Markdown.

use annotate_snippets::Renderer;

use crate::cli::render::{self};
use crate::core::printable::{one_line, printable};
use crate::ops::verify::checklist::{CheckStatus, Report};

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `text` as inline code, where no markup, link or mention takes effect. Not for a table's cell.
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

/// `text` as a block that none of its lines can close.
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
    let mut page = format!("## {}{revision}\n\n", report.verdict());
    for item in report.checklist() {
        // A detail can quote the user's text.
        let detail = if item.detail.is_empty() {
            String::new()
        } else {
            format!(": {}", code(&item.detail.replace('`', "")))
        };
        let (tick, verdict) = match item.status {
            CheckStatus::Passed => ('x', ""),
            CheckStatus::Warned => (' ', " (**with warnings**)"),
            CheckStatus::Failed => (' ', " (**failed**)"),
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
