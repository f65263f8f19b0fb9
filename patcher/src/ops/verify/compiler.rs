//! Reads warnings and errors out of a build's output, and traces each to its patch.

use std::path::{Path, PathBuf};

use cargo_metadata::diagnostic::{DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{CompilerMessage, Message};

use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::path::TreePath;
use crate::core::stack::LayerSet;
use crate::snapshot::woven::Woven;
use crate::sys::path;
use crate::sys::path::{real_path, tree_path};

pub const NEW_WARNING: Code = Code::problem("new-warning");
const COMPILE_ERROR: Code = Code::problem("compile-error");

/// A place in the scratch copy.
#[derive(Clone, Debug, PartialEq)]
pub struct Spot {
    /// From the tree's folder if `is_in_tree`, else from the fork's.
    path: TreePath,
    is_in_tree: bool,
    line: usize,
    column: usize,
}

/// What a compiler said.
#[derive(Clone, Debug)]
pub struct Remark {
    pub is_error: bool,
    /// The build itself did not give it.
    pub is_of_tests: bool,
    text: String,
    /// The main one first.
    spots: Vec<Spot>,
    /// As the compiler shows it.
    rendered: String,
}

/// Makes a Cargo command that compiles give its messages as JSON. Says whether it is such a command.
pub fn ask_for_json(words: &mut Vec<String>) -> bool {
    const COMPILING: [&str; 8] = ["build", "b", "check", "c", "clippy", "test", "t", "bench"];
    let is_cargo = words.first().is_some_and(|program| {
        Path::new(program)
            .file_stem()
            .is_some_and(|stem| stem == "cargo")
    });
    let subcommand = words
        .iter()
        .skip(1)
        .position(|word| !word.starts_with(['-', '+']))
        .map(|index| index + 1);
    let Some(at) = subcommand.filter(|&at| is_cargo && COMPILING.contains(&words[at].as_str()))
    else {
        return false;
    };
    if !words
        .iter()
        .any(|word| word.starts_with("--message-format"))
    {
        words.insert(at + 1, "--message-format=json".to_owned());
    }
    true
}

/// Collects the remarks of the commands that run in one scratch copy.
pub struct Listener<'a> {
    pub root: &'a Path,
    pub tree: PathBuf,
    /// Where the commands run.
    pub folder: PathBuf,
    pub is_testing: bool,
    pub remarks: Vec<Remark>,
    /// The line before, which in rustc's own format holds the message that the next line places.
    pub previous: String,
}

impl Listener<'_> {
    /// Says whether the line is meant for people.
    pub fn hear(&mut self, line: &str) -> bool {
        let message = line
            .starts_with("{\"reason\"")
            .then(|| Message::parse_stream(line.as_bytes()).next()?.ok())
            .flatten();
        let (remark, is_for_people) = match message {
            Some(Message::CompilerMessage(message)) => (self.of_cargo(message), false),
            Some(Message::TextLine(_)) | None => (self.of_text(line), true),
            Some(_) => (None, false),
        };
        line.clone_into(&mut self.previous);
        // A file is compiled once for each target that it is part of.
        let is_new = |new: &Remark| {
            !self
                .remarks
                .iter()
                .any(|old| (&old.text, old.spots.first()) == (&new.text, new.spots.first()))
        };
        let remark = remark.filter(is_new);
        self.remarks.extend(remark);
        is_for_people
    }

    fn of_cargo(
        &self,
        CompilerMessage {
            message, target, ..
        }: CompilerMessage,
    ) -> Option<Remark> {
        let is_error = match message.level {
            DiagnosticLevel::Error | DiagnosticLevel::Ice => true,
            DiagnosticLevel::Warning => false,
            _ => return None,
        };
        let is_tally =
            message.message.starts_with("aborting due to") || message.message.ends_with(" emitted");
        if is_tally && message.spans.is_empty() {
            return None;
        }
        let mut spans: Vec<&DiagnosticSpan> = message.spans.iter().collect();
        spans.sort_by_key(|span| !span.is_primary);
        spans.extend(message.children.iter().flat_map(|child| &child.spans));
        let with_macro_calls = spans.into_iter().flat_map(|span| {
            std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
        });
        // Paths start at the workspace, which is one of the folders above the target's source.
        let spots = with_macro_calls.filter_map(|span| {
            self.spot(
                target.src_path.as_std_path().ancestors(),
                &span.file_name,
                span.line_start,
                span.column_start,
            )
        });
        let spots = spots.collect();
        let rendered = anstream::adapter::strip_str(
            message.rendered.as_deref().unwrap_or_default().trim_end(),
        )
        .to_string();
        Some(Remark {
            is_error,
            is_of_tests: self.is_testing,
            text: message.message,
            spots,
            rendered,
        })
    }

    /// Knows `file:1:2: warning: text` (GCC, Clang, javac), `file(1,2): warning CS1: text` (MSBuild) and rustc's form.
    fn of_text(&self, line: &str) -> Option<Remark> {
        let (place, said, rendered) = match line.trim_start().strip_prefix("--> ") {
            Some(place) => (
                place,
                self.previous.as_str(),
                format!("{}\n{line}", self.previous),
            ),
            None => {
                let at = [": warning", ": error", ": fatal error"]
                    .iter()
                    .filter_map(|word| line.find(word))
                    .min()?;
                (&line[..at], &line[at + 2..], line.trim().to_owned())
            }
        };
        let (level, text) = said.split_once(": ")?;
        let is_error = level.contains("error");
        if !is_error && !level.starts_with("warning") {
            return None;
        }
        let mut file = place.trim().trim_end_matches(')');
        let mut numbers = Vec::new();
        while let Some((before, number)) = file.rsplit_once([':', ',', '('])
            && let Ok(number) = number.parse()
        {
            numbers.insert(0, number);
            file = before;
        }
        let spot = self.spot(
            std::iter::empty(),
            file,
            *numbers.first()?,
            numbers.get(1).copied().unwrap_or(0),
        )?;
        Some(Remark {
            is_error,
            is_of_tests: self.is_testing,
            text: self.relative(text),
            spots: vec![spot],
            rendered,
        })
    }

    fn spot<'p>(
        &'p self,
        bases: impl Iterator<Item = &'p Path>,
        file: &str,
        line: usize,
        column: usize,
    ) -> Option<Spot> {
        let bases = bases
            .chain([self.folder.as_path(), &self.tree])
            .filter(|base| base.starts_with(self.root));
        let real = real_path(
            &bases
                .map(|base| base.join(file))
                .find(|path| path::is_file(path))?,
        );
        let in_tree = real.strip_prefix(&self.tree).ok();
        let path = tree_path(in_tree.or_else(|| real.strip_prefix(self.root).ok())?)?;
        Some(Spot {
            path,
            is_in_tree: in_tree.is_some(),
            line,
            column,
        })
    }

    /// `text` with paths as they are in the user's fork.
    pub fn relative(&self, text: &str) -> String {
        text.replace(
            &format!("{}{}", self.root.display(), std::path::MAIN_SEPARATOR),
            "",
        )
    }

    pub fn finish(mut self) -> Vec<Remark> {
        let remarks = std::mem::take(&mut self.remarks).into_iter();
        remarks
            .map(|remark| Remark {
                rendered: self.relative(&remark.rendered),
                ..remark
            })
            .collect()
    }
}

impl Remark {
    /// The same for a warning of the baseline wherever the layers move it.
    pub fn identity(&self, woven: &Woven, shown: &LayerSet) -> (Option<TreePath>, String) {
        let path = self.spots.first().map(|spot| {
            let family = woven.family(&spot.path).filter(|_| spot.is_in_tree);
            let weave =
                family.and_then(|family| Some(&family.weaves[family.find(&spot.path, shown)?]));
            weave.map_or(&spot.path, |weave| &weave.path).clone()
        });
        (path, self.text.clone())
    }

    pub fn is_on_a_layers_line(&self, woven: &Woven, shown: &LayerSet) -> bool {
        let main = self.spots.first().filter(|spot| spot.is_in_tree);
        main.and_then(|spot| woven.trace(&spot.path, spot.line, shown))
            .is_some_and(|origin| origin.is_exact)
    }

    /// Placed on the patch's line that caused it, as far as that can be told.
    pub fn diagnostic(&self, woven: &Woven, shown: &LayerSet) -> Diagnostic {
        let rules = woven.rules();
        let diagnostic = if self.is_error {
            COMPILE_ERROR.error(&self.text)
        } else {
            NEW_WARNING.warning(&self.text)
        };
        let mut diagnostic =
            diagnostic.help("mend it in the tree, then run `patcher extract-patches`");
        let origins = self.spots.iter().filter(|spot| spot.is_in_tree);
        let origins = origins.filter_map(|spot| woven.trace(&spot.path, spot.line, shown));
        match (
            self.spots.first(),
            origins.min_by_key(|origin| !origin.is_exact),
        ) {
            (Some(spot), _) if !spot.is_in_tree => {
                diagnostic = diagnostic.at(&spot.path, spot.line).help("mend that file")
            }
            (_, Some(origin)) => {
                let layer = &rules.stack[origin.layer];
                let author = format!(
                    "{} `{}`",
                    if layer.is_mod { "mod" } else { "layer" },
                    layer.name
                );
                diagnostic = diagnostic.note(match origin.is_exact {
                    true => format!("{author} wrote this line"),
                    false => {
                        format!("the compiler points at the baseline's text; the nearest change is this, of {author}")
                    }
                });
                (diagnostic.file, diagnostic.line) = (Some(origin.location.0), origin.location.1);
            }
            (Some(spot), None) => {
                diagnostic = diagnostic.at(rules.tree_file(&spot.path), spot.line).note(
                    "no layer changes this file; `--each-layer` shows with which one it starts",
                );
            }
            (None, None) => {}
        }
        diagnostic.note(&self.rendered)
    }
}
