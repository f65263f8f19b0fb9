//! Where a command's results go: text for people, or one JSON object.

use std::cell::RefCell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::render;
use crate::core::diagnostic::{Code, Gravity, IO, NEEDS_FULL_BUILD, Result, count};
use crate::core::printable::one_line;
use crate::sys::feedback::Feedback;
use crate::workspace::{Workspace, find_root};

/// How many changes or files a list in the text output names.
pub const MOST_LINES: usize = 40;

pub struct Ui {
    /// What paths on the command line are relative to.
    pub folder: PathBuf,
    pub json: bool,
    pub feedback: Feedback,
    /// The command line, as the history is to show it.
    pub command: String,
    fields: RefCell<Map<String, Value>>,
    /// Printed after the diagnostics, where it is seen last.
    output: RefCell<Vec<u8>>,
}

impl Ui {
    pub fn new(folder: PathBuf, json: bool, command: String) -> Self {
        Self {
            folder,
            json,
            command,
            feedback: Feedback::on_stderr(),
            fields: RefCell::default(),
            output: RefCell::default(),
        }
    }

    /// Opens the fork that the current folder lies in.
    pub fn workspace(&self) -> Result<Workspace<'_>> {
        Workspace::open(&find_root(&self.folder)?, &self.command, &self.feedback)
    }

    /// A path from the command line.
    pub fn path(&self, path: &Path) -> PathBuf {
        self.folder.join(path)
    }

    /// A line for people. Control characters in it are shown, not obeyed.
    pub fn say(&self, line: impl AsRef<str>) {
        self.write(one_line(line.as_ref()).as_bytes());
        self.write(b"\n");
    }

    /// Says the first few dozen of `lines`, and counts the rest, each of which is one `noun`.
    pub fn say_some(&self, lines: impl IntoIterator<Item = String>, noun: &str) {
        let mut lines = lines.into_iter();
        lines
            .by_ref()
            .take(MOST_LINES)
            .for_each(|line| self.say(line));
        match lines.count() {
            0 => {}
            rest => self.say(format!(
                "  ... and {}. Pass `--json` to see the whole list.",
                count(rest, &format!("more {noun}"))
            )),
        }
    }

    /// Bytes for stdout, as they are.
    pub fn write(&self, bytes: &[u8]) {
        if !self.json {
            self.output.borrow_mut().extend_from_slice(bytes);
        }
    }

    /// A field of the `--json` object.
    pub fn field(&self, name: &str, value: impl serde::Serialize) {
        if self.json {
            self.fields.borrow_mut().insert(
                name.to_owned(),
                serde_json::to_value(value).unwrap_or_default(),
            );
        }
    }

    /// Prints what has been said so far, before something slow starts.
    pub fn flush(&self) {
        let output = self.output.take();
        let mut stdout = io::stdout().lock();
        match stdout.write_all(&output).and_then(|()| stdout.flush()) {
            // A reader that has seen enough, as `head` has, is no failure.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => self
                .feedback
                .report(IO.error(format!("cannot write to standard output: {error}"))),
            _ => {}
        }
    }

    /// Prints everything, and gives the exit status: that of the gravest error.
    pub fn finish(self, outcome: Result<()>) -> u8 {
        let mut diagnostics = self.feedback.take();
        diagnostics.extend(outcome.err().into_iter().flat_map(|failure| failure.0));
        // Many files can fail for one cause, such as a full disk.
        diagnostics.dedup_by(|later, earlier| {
            later == earlier || later.code == IO && earlier.code == IO && later.help == earlier.help
        });
        let status = diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.is_error())
            .map(|error| exit_status(error.code))
            .max()
            .unwrap_or(0);
        // The script that sets this is about to run the command again, and that run gives the report.
        if status == exit_status(NEEDS_FULL_BUILD)
            && std::env::var_os("PATCHER_WILL_REBUILD").is_some()
        {
            return status;
        }
        if self.json {
            let mut object = self.fields.take();
            object.insert("ok".to_owned(), (status == 0).into());
            object.insert(
                "diagnostics".to_owned(),
                diagnostics.iter().map(render::json).collect(),
            );
            self.output
                .replace(format!("{}\n", Value::Object(object)).into_bytes());
        } else {
            render::to_stderr(&diagnostics);
        }
        self.flush();
        let late = self.feedback.take();
        render::to_stderr(&late);
        if late.is_empty() {
            status
        } else {
            exit_status(IO)
        }
    }
}

pub fn exit_status(code: Code) -> u8 {
    match code.gravity {
        Gravity::Problem => 1,
        Gravity::Fatal => 2,
        Gravity::LightBuild => 3,
    }
}
