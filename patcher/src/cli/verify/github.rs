//! The report as GitHub Actions annotations.

use std::path::Path;

use annotate_snippets::Renderer;

use super::checklist;
use crate::cli::render;
use crate::core::diagnostic::Diagnostic;
use crate::core::printable::{harmless, printable};
use crate::ops::verify::checklist::Report;
use crate::sys::path::with_slashes;

/// The runner cuts an annotation after this many UTF-16 units.
const LONGEST: usize = 4096;

/// Cuts the middle out of a text that is too long. The end is kept, because a failed command prints
/// the reason there.
fn shortened(text: &str) -> String {
    const GAP: &str = "\n[… the log has the rest …]\n";
    let units: Vec<u16> = text.encode_utf16().collect();
    if units.len() <= LONGEST {
        return text.to_owned();
    }
    let (head, tail) = (LONGEST / 4, LONGEST - LONGEST / 4 - GAP.len());
    [&units[..head], &units[units.len() - tail..]]
        .map(String::from_utf16_lossy)
        .join(GAP)
}

fn escape_data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}

/// `subfolder` is the path of the fork's folder from the top of the repository.
pub fn render(report: &Report, subfolder: &Path) -> String {
    let annotations = report
        .diagnostics()
        .map(|diagnostic| annotation(diagnostic, report, subfolder));
    // GitHub shows only ten annotations of each level, so all diagnostics are also logged in full.
    // The leading `|` keeps the runner from executing a quoted line as a command.
    let in_full = report.diagnostics().flat_map(|diagnostic| {
        let text = render::render(diagnostic, &Renderer::plain()) + "\n";
        Vec::from_iter(
            text.split('\n')
                .map(|line| harmless(format!("| {line}").trim_end())),
        )
    });
    annotations
        .chain(in_full)
        .chain(
            checklist::plain_lines(report)
                .iter()
                .map(|line| harmless(line)),
        )
        .map(|line| line + "\n")
        .collect()
}

fn annotation(diagnostic: &Diagnostic, report: &Report, subfolder: &Path) -> String {
    let diagnostic = &diagnostic.clone().without_credentials();
    let mut properties = Vec::new();
    if let Some(file) = &diagnostic.file {
        let location = (file.clone(), diagnostic.line);
        let (file, line) = report.origins.get(&location).unwrap_or(&location);
        let path = with_slashes(subfolder.join(file));
        properties.push(format!("file={}", escape_property(&path)));
        properties.extend(line.map(|line| format!("line={line}")));
    }
    properties.push(format!("title={}", diagnostic.code.name));
    let help = diagnostic.help.iter().map(|help| format!("help: {help}"));
    let text: Vec<String> = [diagnostic.message.clone()]
        .into_iter()
        .chain(diagnostic.notes.clone())
        .chain(help)
        .collect();
    let level = if diagnostic.is_error() {
        "error"
    } else {
        "warning"
    };
    format!(
        "::{level} {}::{}",
        properties.join(","),
        escape_data(&shortened(&printable(&text.join("\n"))))
    )
}
