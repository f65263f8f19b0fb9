//! The report as GitHub Actions annotations.

use std::path::Path;

use crate::core::diagnostic::Diagnostic;
use crate::core::printable::{harmless, printable};
use crate::ops::verify::checklist::Report;

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// `subfolder` is the fork's folder from the top of the repository.
pub fn render(report: &Report, subfolder: &Path) -> String {
    let annotations = report
        .diagnostics()
        .map(|diagnostic| annotation(diagnostic, report, subfolder));
    annotations
        .chain(report.lines().iter().map(|line| harmless(line)))
        .map(|line| line + "\n")
        .collect()
}

fn annotation(diagnostic: &Diagnostic, report: &Report, subfolder: &Path) -> String {
    let mut properties = Vec::new();
    if let Some(file) = &diagnostic.file {
        let location = (file.clone(), diagnostic.line);
        let (file, line) = report.origins.get(&location).unwrap_or(&location);
        let path = subfolder
            .join(file)
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
        properties.push(format!("file={}", property(&path)));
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
        data(&text.join("\n"))
    )
}
