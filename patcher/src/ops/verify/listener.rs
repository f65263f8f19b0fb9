//! Reads warnings and errors out of a build's output, and finds the files that they name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cargo_metadata::diagnostic::{DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{CompilerMessage, Message};

use super::forms;
use super::remark::{Remark, Spot};
use crate::core::location::Location;
use crate::core::path::TreePath;
use crate::sys::build_copy::CopyContents;
use crate::sys::path::{self, real_path, tree_path};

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

/// The line and the column.
type Position = Option<(usize, usize)>;

/// Collects the remarks of the commands that run in one scratch copy.
pub struct Listener<'a> {
    pub root: &'a Path,
    tree: PathBuf,
    layout: &'a CopyContents,
    /// Where the command runs, then each folder that make is in.
    folders: Vec<PathBuf>,
    pub is_testing: bool,
    /// A compiler has said that it shows only some of its warnings.
    pub is_cut_off: bool,
    remarks: Vec<Remark>,
    /// A file is compiled once for each target that it is part of, and some tools end with a summary.
    heard: HashSet<(String, String, Position)>,
    /// The line before, which in rustc's own format holds the message that the next line places.
    previous: String,
}

impl<'a> Listener<'a> {
    pub fn new(root: &'a Path, tree: &TreePath, layout: &'a CopyContents) -> Self {
        Self {
            root,
            tree: root.join(tree.as_str()),
            layout,
            folders: Vec::new(),
            is_testing: false,
            is_cut_off: false,
            remarks: Vec::new(),
            heard: HashSet::new(),
            previous: String::new(),
        }
    }

    pub fn start_in(&mut self, folder: &Path) {
        self.folders = vec![folder.to_owned()];
    }

    /// Says whether the line is meant for people.
    pub fn hear(&mut self, line: &str) -> bool {
        let message = line
            .starts_with("{\"reason\"")
            .then(|| Message::parse_stream(line.as_bytes()).next()?.ok())
            .flatten();
        match message {
            Some(Message::CompilerMessage(message)) => self.hear_cargo(message),
            Some(Message::TextLine(_)) | None => {
                self.hear_text(anstream::adapter::strip_str(line).to_string());
                return true;
            }
            Some(_) => {}
        }
        false
    }

    fn add(&mut self, remark: Remark, position: Option<(usize, usize)>) {
        let file = remark
            .spots
            .first()
            .map_or(remark.source.as_str(), |spot| spot.path.as_str());
        if self
            .heard
            .insert((remark.text.clone(), file.to_owned(), position))
        {
            self.remarks.push(remark);
        }
    }

    fn hear_cargo(
        &mut self,
        CompilerMessage {
            message, target, ..
        }: CompilerMessage,
    ) {
        let is_error = match message.level {
            DiagnosticLevel::Error | DiagnosticLevel::Ice => true,
            DiagnosticLevel::Warning => false,
            _ => return,
        };
        let is_tally =
            message.message.starts_with("aborting due to") || message.message.ends_with(" emitted");
        if is_tally && message.spans.is_empty() {
            return;
        }
        let mut spans: Vec<&DiagnosticSpan> = message.spans.iter().collect();
        spans.sort_by_key(|span| !span.is_primary);
        let main = spans.first().copied();
        spans.extend(message.children.iter().flat_map(|child| &child.spans));
        let with_macro_calls = spans.into_iter().flat_map(|span| {
            std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
        });
        // Paths start at the workspace, which is one of the folders above the target's source.
        let spots = with_macro_calls.filter_map(|span| {
            let bases = target.src_path.as_std_path().ancestors();
            let bases = bases.chain(self.folders.iter().map(PathBuf::as_path));
            self.spot(&self.find_below(bases, &span.file_name)?, span.line_start)
        });
        let spots = spots.collect();
        let rendered = anstream::adapter::strip_str(
            message.rendered.as_deref().unwrap_or_default().trim_end(),
        )
        .to_string();
        let remark = Remark {
            is_error,
            is_of_tests: self.is_testing,
            is_repeated: true,
            text: message.message.clone(),
            source: main
                .map(|span| self.relative(&span.file_name))
                .unwrap_or_default(),
            spots,
            rendered,
        };
        self.add(
            remark,
            main.map(|span| (span.line_start, span.column_start)),
        );
    }

    fn hear_text(&mut self, line: String) {
        self.is_cut_off |= forms::tells_of_more_warnings(&line);
        if let Some((enters, folder)) = forms::change_of_folder(&line) {
            let folder = self.folders[0].join(folder);
            if enters {
                self.folders.push(folder);
            } else if let Some(at) = self
                .folders
                .iter()
                .rposition(|open| *open == folder)
                .filter(|&at| at > 0)
            {
                self.folders.remove(at);
            }
        }
        let rendered = if line.trim_start().starts_with("--> ") {
            format!("{}\n{line}", self.previous)
        } else {
            line.trim().to_owned()
        };
        self.previous = line;
        let Some(said) = forms::read(&rendered) else {
            return;
        };
        // Tests print what they like, and make remarks on the machine, as when its clock is off.
        let names_code = said.position.is_some() && said.source.contains('.');
        if !names_code
            && (self.is_testing
                || said
                    .source
                    .split('[')
                    .next()
                    .is_some_and(|tool| tool.ends_with("make")))
        {
            return;
        }
        let source = match Location::of_archive(said.source) {
            Location::Local(file) => file.to_string_lossy().into_owned(),
            _ => said.source.to_owned(),
        };
        let line = said.position.map_or(1, |(line, _)| line);
        let remark = Remark {
            is_error: said.is_error,
            is_of_tests: self.is_testing,
            is_repeated: false,
            text: self.relative(said.text),
            source: self.relative(&source),
            spots: Vec::from_iter(self.find(&source).and_then(|file| self.spot(&file, line))),
            rendered: rendered.clone(),
        };
        self.add(remark, said.position);
    }

    fn find(&self, file: &str) -> Option<PathBuf> {
        let bases = self.folders.iter().rev().chain([&self.tree]);
        self.find_below(bases.map(PathBuf::as_path), file)
            .or_else(|| {
                // The tool ran in a folder that it did not name, so the path's end has to tell.
                let file = file.replace('\\', "/");
                let end = format!("/{}", file.rsplit("./").next()?);
                let alike = self
                    .layout
                    .keys()
                    .filter(|path| path.as_str().ends_with(&end));
                let mut in_tree = alike
                    .map(|path| self.root.join(path.as_str()))
                    .filter(|path| path.starts_with(&self.tree));
                in_tree.next().filter(|_| in_tree.next().is_none())
            })
    }

    fn find_below<'p>(&self, bases: impl Iterator<Item = &'p Path>, file: &str) -> Option<PathBuf> {
        let bases = bases.filter(|base| base.starts_with(self.root));
        bases
            .map(|base| base.join(file))
            .find(|path| path::is_file(path))
    }

    fn spot(&self, file: &Path, line: usize) -> Option<Spot> {
        let real = real_path(file);
        let in_tree = real.strip_prefix(&self.tree).ok();
        let path = tree_path(in_tree.or_else(|| real.strip_prefix(self.root).ok())?)?;
        Some(Spot {
            path,
            is_in_tree: in_tree.is_some(),
            line,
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
