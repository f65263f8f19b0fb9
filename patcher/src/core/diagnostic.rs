//! What went wrong, where, and what to try. Every renderer reads this one type.

use std::fmt::Display;
use std::io;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Failure>;

/// A stable name that scripts match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub name: &'static str,
    pub gravity: Gravity,
}

/// What an error means for the command, from the least grave up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    /// The fork has a problem: a patch, a marker, a conflict, an edit at risk.
    Problem,
    /// The command could not run: wrong usage, bad settings, an I/O failure.
    Fatal,
    /// It could in a build with all features.
    LightBuild,
}

impl Code {
    pub const fn problem(name: &'static str) -> Self {
        Self {
            name,
            gravity: Gravity::Problem,
        }
    }

    pub const fn fatal(name: &'static str) -> Self {
        Self {
            name,
            gravity: Gravity::Fatal,
        }
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            code: self,
            message: message.into(),
            file: None,
            line: None,
            excerpts: Vec::new(),
            notes: Vec::new(),
            help: None,
        }
    }

    pub fn warning(self, message: impl Into<String>) -> Diagnostic {
        self.error(message).with_severity(Severity::Warning)
    }
}

pub const USAGE: Code = Code::fatal("usage");
pub const IO: Code = Code::fatal("io");
pub const LIMIT: Code = Code::problem("limit");

pub const NEEDS_FULL_BUILD: Code = Code {
    name: "needs-full-build",
    gravity: Gravity::LightBuild,
};

/// `what` is the subject of a sentence.
#[cfg(not(feature = "full"))]
pub fn needs_full_build(what: &str) -> Failure {
    NEEDS_FULL_BUILD
        .error(format!(
            "{what} needs the Cargo feature `full`, but this copy of patcher was built without it"
        ))
        .help(
            "run the command through `scripts/patcher.sh`, which builds the full patcher. To \
             install the full patcher instead, run `cargo install --locked --path patcher`",
        )
        .into()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// Relative to the fork's folder, with forward slashes.
    pub file: Option<String>,
    /// Counted from 1.
    pub line: Option<usize>,
    pub excerpts: Vec<Excerpt>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

/// A few lines of a file, one of them pointed at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub file: String,
    pub first_line: usize,
    pub lines: Vec<String>,
    /// An index into `lines`.
    pub focus: usize,
    pub label: String,
}

impl Excerpt {
    /// Shows `lines[index]` between its neighbours.
    pub fn around(file: &str, lines: &[&[u8]], index: usize, label: &str) -> Option<Self> {
        const LONGEST_LINE: usize = 300;
        let index = index.min(lines.len().checked_sub(1)?);
        let first = index.saturating_sub(2);
        let shown = lines[first..lines.len().min(index + 2)].iter().map(|line| {
            let text = String::from_utf8_lossy(&line[..line.len().min(LONGEST_LINE)]);
            text.trim_end_matches(['\r', '\n']).to_owned()
        });
        Some(Self {
            file: file.to_owned(),
            first_line: first + 1,
            lines: shown.collect(),
            focus: index - first,
            label: label.to_owned(),
        })
    }
}

impl Diagnostic {
    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    pub fn in_file(mut self, file: impl Display) -> Self {
        self.file = Some(file.to_string());
        self
    }

    pub fn at(mut self, file: impl Display, line: usize) -> Self {
        self.line = Some(line);
        self.in_file(file)
    }

    /// Places the diagnostic on `lines[index]` of `file`, and quotes it.
    pub fn quoting(self, file: &str, lines: &[&[u8]], index: usize, label: &str) -> Self {
        self.at(file, index + 1)
            .excerpt(Excerpt::around(file, lines, index, label))
    }

    pub fn excerpt(mut self, excerpt: Option<Excerpt>) -> Self {
        self.excerpts.extend(excerpt);
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// For printing: its texts can quote an address, or the line of the settings that holds one.
    pub fn without_credentials(mut self) -> Self {
        let quoted = self
            .excerpts
            .iter_mut()
            .flat_map(|excerpt| excerpt.lines.iter_mut().chain([&mut excerpt.file]));
        let own = [&mut self.message]
            .into_iter()
            .chain(&mut self.file)
            .chain(&mut self.notes)
            .chain(&mut self.help);
        for text in own.chain(quoted) {
            *text = super::location::without_credentials(text);
        }
        self
    }

    /// An error of `verify`, as the warning of a command that works despite it.
    pub fn tolerated(self) -> Self {
        if !self.is_error() {
            return self;
        }
        self.with_severity(Severity::Warning)
            .note("`patcher verify` will fail until this is fixed")
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Every problem that stopped an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(pub Vec<Diagnostic>);

impl Failure {
    /// Whether the fork is at fault throughout, and not the system or the command line.
    pub fn is_the_forks(&self) -> bool {
        self.0
            .iter()
            .all(|error| error.code.gravity == Gravity::Problem)
    }

    pub fn map(self, change: impl FnMut(Diagnostic) -> Diagnostic) -> Self {
        Self(self.0.into_iter().map(change).collect())
    }

    /// Fails when there is anything in `problems`.
    pub fn unless_empty(problems: Vec<Diagnostic>) -> Result<()> {
        if problems.is_empty() {
            Ok(())
        } else {
            Err(Self(problems))
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

pub fn errors_among(diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
    diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_error())
        .cloned()
        .collect()
}

/// Like `collect`, but goes on after a failure so that one run reports them all.
pub fn collect_all<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut problems) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(failure) => problems.extend(failure.0),
        }
    }
    Failure::unless_empty(problems).map(|()| values)
}

/// Names the first few of `items`, and counts the rest.
pub fn list_some<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 10;
    let mut items = items.into_iter();
    let names: Vec<String> = items
        .by_ref()
        .take(SHOWN)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub trait IoContext<T> {
    /// Turns an I/O error into "cannot `action` `path`: cause".
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let help = match error.kind() {
                io::ErrorKind::PermissionDenied => {
                    "check the permissions of this path and of the folder that contains it, then \
                     try again"
                }
                io::ErrorKind::ResourceBusy => {
                    "close any program that is using this path or a file inside it, and check \
                     its permissions. Then try again"
                }
                io::ErrorKind::StorageFull => "free some disk space, then try again",
                io::ErrorKind::NotFound => "check the path, then try again",
                _ => "fix the problem that the system reported, then try again",
            };
            IO.error(format!("cannot {action} {}: {error}", path.display()))
                .help(help)
                .into()
        })
    }
}
