//! A diagnostic for a terminal, and for a script.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::{Value, json};

use crate::core::diagnostic::{Diagnostic, count, list_some};
use crate::core::location::without_credentials;
use crate::core::printable::{one_line, printable};

/// How many errors are printed in full, and how many warnings.
const MOST_SHOWN: usize = 10;

/// Prints the first few errors and warnings, and counts the rest. The first of each code is always printed,
/// since a late one may explain the others. It uses colour if stderr is a terminal and `NO_COLOR` is not set.
pub fn to_stderr(diagnostics: &[Diagnostic]) {
    let mut stderr = anstream::stderr().lock();
    let (mut warnings, mut errors) = (0, 0);
    // The diagnostics that are only counted, by whether they are errors and by their code.
    let mut counted: BTreeMap<(bool, &str), Vec<&Diagnostic>> = BTreeMap::new();
    for diagnostic in diagnostics {
        let seen = if diagnostic.is_error() {
            &mut errors
        } else {
            &mut warnings
        };
        *seen += 1;
        let kind = (diagnostic.is_error(), diagnostic.code.name);
        match counted.get_mut(&kind) {
            Some(others) if *seen > MOST_SHOWN => others.push(diagnostic),
            _ => {
                counted.entry(kind).or_default();
                let _ = writeln!(stderr, "{}\n", render(diagnostic, &Renderer::styled()));
            }
        }
    }
    for ((is_error, code), others) in counted.into_iter().filter(|(_, others)| !others.is_empty()) {
        let number = count(
            others.len(),
            if is_error {
                "more error"
            } else {
                "more warning"
            },
        );
        let files: BTreeSet<&String> = others.iter().flat_map(|other| &other.file).collect();
        let place = if files.is_empty() {
            String::new()
        } else {
            format!(", in {}", list_some(files))
        };
        let total = if is_error { errors } else { warnings };
        let line = format!(
            "... and {number} with the code `{code}`{place}. Pass `--json` to see all {total}."
        );
        let _ = writeln!(stderr, "{}\n", one_line(&without_credentials(&line)));
    }
}

pub fn render(diagnostic: &Diagnostic, renderer: &Renderer) -> String {
    let diagnostic = &diagnostic.clone().without_credentials();
    let level = if diagnostic.is_error() {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let mut group = Group::with_title(
        level
            .primary_title(one_line(&diagnostic.message))
            .id(diagnostic.code.name),
    );
    if let Some(file) = diagnostic.file.as_ref().filter(|&file| {
        diagnostic
            .excerpts
            .first()
            .is_none_or(|first| first.file != *file)
    }) {
        let origin = Origin::path(one_line(file));
        group = group.element(diagnostic.line.into_iter().fold(origin, Origin::line));
    }
    for (index, excerpt) in diagnostic.excerpts.iter().enumerate() {
        let lines: Vec<String> = excerpt
            .lines
            .iter()
            .map(|line| printable(line).replace('\u{feff}', "<BOM>"))
            .collect();
        let start: usize = lines[..excerpt.focus]
            .iter()
            .map(|line| line.len() + 1)
            .sum();
        let kind = if index == 0 {
            AnnotationKind::Primary
        } else {
            AnnotationKind::Context
        };
        let annotation = kind
            .span(start..start + lines[excerpt.focus].len())
            .label(one_line(&excerpt.label));
        let snippet = Snippet::source(lines.join("\n"))
            .path(one_line(&excerpt.file))
            .line_start(excerpt.first_line);
        group = group.element(snippet.fold(false).annotation(annotation));
    }
    let notes = diagnostic
        .notes
        .iter()
        .map(|note| Level::NOTE.message(printable(note)));
    let help = diagnostic
        .help
        .iter()
        .map(|help| Level::HELP.message(one_line(help)));
    renderer.render(&[group.elements(notes.chain(help))])
}

pub fn json(diagnostic: &Diagnostic) -> Value {
    let diagnostic = &diagnostic.clone().without_credentials();
    let mut object = json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "code": diagnostic.code.name,
        "message": diagnostic.message,
    });
    let notes = (!diagnostic.notes.is_empty()).then_some(&diagnostic.notes);
    let optional = [
        ("file", json!(diagnostic.file)),
        ("line", json!(diagnostic.line)),
        ("notes", json!(notes)),
        ("help", json!(diagnostic.help)),
    ];
    for (name, value) in optional.into_iter().filter(|(_, value)| !value.is_null()) {
        object[name] = value;
    }
    object
}
