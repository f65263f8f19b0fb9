//! Collects the warnings and errors in a build's output, and finds the files that they name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cargo_metadata::diagnostic::{DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{CompilerMessage, Message};

use super::formats;
use super::message::{BuildMessage, SourceLine};
use crate::core::location::Location;
use crate::core::path::TreePath;
use crate::sys::build_copy::CopyContents;
use crate::sys::path::{self, real_path, tree_path};
use crate::workspace::build::root_pattern::RootPattern;

/// The line and the column.
type Position = Option<(usize, usize)>;

/// Parses the output of the commands of one stage, line by line.
pub struct OutputParser<'a> {
    /// The top folder of the scratch copy.
    pub root: &'a Path,
    root_pattern: RootPattern,
    tree: PathBuf,
    contents: &'a CopyContents,
    /// The folder where the command runs, followed by those that make has entered and not yet left.
    folders: Vec<PathBuf>,
    /// The output now comes from a test command.
    pub is_testing: bool,
    /// A compiler has said that it prints only some of its warnings.
    pub are_warnings_cut_off: bool,
    messages: Vec<BuildMessage>,
    /// The text, file and position of each message, to drop duplicates. A file is compiled once for
    /// each target that includes it, and some tools repeat their messages in a summary.
    seen: HashSet<(String, String, Position)>,
    /// rustc prints a message on one line, and its location on the next.
    previous_line: String,
}

impl<'a> OutputParser<'a> {
    pub fn new(root: &'a Path, tree: &TreePath, contents: &'a CopyContents) -> Self {
        Self {
            root,
            root_pattern: RootPattern::new(root),
            tree: root.join(tree.as_str()),
            contents,
            folders: Vec::new(),
            is_testing: false,
            are_warnings_cut_off: false,
            messages: Vec::new(),
            seen: HashSet::new(),
            previous_line: String::new(),
        }
    }

    /// Prepares for the output of a command that runs in `folder`.
    pub fn start_command(&mut self, folder: &Path) {
        self.folders = vec![folder.to_owned()];
    }

    /// Parses a line of output. Returns `true` for plain text, and `false` for Cargo's JSON, which
    /// is not worth showing to the user.
    pub fn parse_line(&mut self, line: &str) -> bool {
        let message = line
            .starts_with("{\"reason\"")
            .then(|| Message::parse_stream(line.as_bytes()).next()?.ok())
            .flatten();
        match message {
            Some(Message::CompilerMessage(message)) => self.parse_cargo_message(message),
            Some(Message::TextLine(_)) | None => {
                let plain = anstream::adapter::strip_str(line).to_string();
                self.parse_text(self.root_pattern.respell(&plain).into_owned());
                return true;
            }
            Some(_) => {}
        }
        false
    }

    fn add(&mut self, message: BuildMessage, position: Position) {
        let file = message
            .locations
            .first()
            .map_or(message.source.as_str(), |location| location.path.as_str());
        if self
            .seen
            .insert((message.text.clone(), file.to_owned(), position))
        {
            self.messages.push(message);
        }
    }

    fn parse_cargo_message(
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
        let is_summary =
            message.message.starts_with("aborting due to") || message.message.ends_with(" emitted");
        if is_summary && message.spans.is_empty() {
            return;
        }
        // Collect every location that could lead to a patch: the primary span, the other spans,
        // those of the notes, and the macro calls that each was expanded from.
        let mut spans: Vec<&DiagnosticSpan> = message.spans.iter().collect();
        spans.sort_by_key(|span| !span.is_primary);
        let primary = spans.first().copied();
        spans.extend(message.children.iter().flat_map(|child| &child.spans));
        let with_macro_calls = spans.into_iter().flat_map(|span| {
            std::iter::successors(Some(span), |span| Some(&span.expansion.as_ref()?.span))
        });
        // Cargo's paths are relative to the workspace, which is some folder above the target's
        // source file.
        let locations = with_macro_calls.filter_map(|span| {
            let bases = target.src_path.as_std_path().ancestors();
            let bases = bases.chain(self.folders.iter().map(PathBuf::as_path));
            self.source_line(
                &self.find_in_folders(bases, &span.file_name)?,
                span.line_start,
            )
        });
        let locations = locations.collect();
        let rendered = anstream::adapter::strip_str(
            message.rendered.as_deref().unwrap_or_default().trim_end(),
        )
        .to_string();
        let found = BuildMessage {
            is_error,
            is_from_tests: self.is_testing,
            is_replayed: true,
            text: message.message.clone(),
            source: primary
                .map(|span| self.relative(&span.file_name))
                .unwrap_or_default(),
            locations,
            rendered,
        };
        self.add(
            found,
            primary.map(|span| (span.line_start, span.column_start)),
        );
    }

    fn parse_text(&mut self, line: String) {
        self.are_warnings_cut_off |= formats::says_warnings_are_cut_off(&line);
        if let Some((enters, folder)) = formats::directory_change(&line) {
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
            format!("{}\n{line}", self.previous_line)
        } else {
            line.trim().to_owned()
        };
        self.previous_line = line;
        let Some(printed) = formats::parse(&rendered) else {
            return;
        };
        // A message without a source line is ignored if a test printed it, since tests print
        // anything, or if it comes from make and so concerns the machine: `make[1]: warning: Clock
        // skew detected`.
        let names_code = printed.position.is_some() && printed.source.contains('.');
        let tool = printed.source.split('[').next().unwrap_or_default();
        if !names_code && (self.is_testing || tool.ends_with("make")) {
            return;
        }
        // Kotlin names files by `file://` URLs.
        let source = match Location::of_archive(printed.source) {
            Location::Local(file) => file.to_string_lossy().into_owned(),
            _ => printed.source.to_owned(),
        };
        let line = printed.position.map_or(1, |(line, _)| line);
        let found = BuildMessage {
            is_error: printed.is_error,
            is_from_tests: self.is_testing,
            is_replayed: false,
            text: self.relative(printed.text),
            source: self.relative(&source),
            locations: Vec::from_iter(
                self.find_file(&source)
                    .and_then(|file| self.source_line(&file, line)),
            ),
            rendered: rendered.clone(),
        };
        self.add(found, printed.position);
    }

    /// Finds the file that a tool names. It tries the folders that the tool is in, innermost first,
    /// and then the tree. If the tool changed folder without saying so, the end of the path
    /// decides, provided that only one file of the tree matches:
    ///
    /// ```text
    /// ../util/a.c  ->  lib/util/a.c, unless there is also a test/util/a.c
    /// ```
    fn find_file(&self, file: &str) -> Option<PathBuf> {
        let bases = self.folders.iter().rev().chain([&self.tree]);
        self.find_in_folders(bases.map(PathBuf::as_path), file)
            .or_else(|| {
                let file = file.replace('\\', "/");
                let end = format!("/{}", file.rsplit("./").next()?);
                let candidates = self
                    .contents
                    .keys()
                    .filter(|path| path.as_str().ends_with(&end));
                let mut in_tree = candidates
                    .map(|path| self.root.join(path.as_str()))
                    .filter(|path| path.starts_with(&self.tree));
                in_tree.next().filter(|_| in_tree.next().is_none())
            })
    }

    /// Returns `file` in the first of `bases` that has it. Folders outside the scratch copy are
    /// skipped.
    fn find_in_folders<'p>(
        &self,
        bases: impl Iterator<Item = &'p Path>,
        file: &str,
    ) -> Option<PathBuf> {
        let bases = bases.filter(|base| base.starts_with(self.root));
        bases
            .map(|base| base.join(file))
            .find(|path| path::is_file(path))
    }

    /// Returns `None` if the file, with links resolved, lies outside the scratch copy.
    fn source_line(&self, file: &Path, line: usize) -> Option<SourceLine> {
        let real = real_path(file);
        let in_tree = real.strip_prefix(&self.tree).ok();
        let path = tree_path(in_tree.or_else(|| real.strip_prefix(self.root).ok())?)?;
        Some(SourceLine {
            path,
            is_in_tree: in_tree.is_some(),
            line,
        })
    }

    /// Removes the scratch copy's folder from the paths in `text`, so that they fit the user's
    /// fork.
    fn relative(&self, text: &str) -> String {
        self.root_pattern.remove(text)
    }

    pub fn finish(mut self) -> Vec<BuildMessage> {
        let messages = std::mem::take(&mut self.messages).into_iter();
        messages
            .map(|message| BuildMessage {
                rendered: self.relative(&message.rendered),
                ..message
            })
            .collect()
    }
}
