//! Cuts a patch of several files into one piece for each. [`Patch::parse`] checks the hunks later.
//!
//! [`Patch::parse`]: crate::core::patch::Patch::parse

use super::{UNREADABLE, notices};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::file::Mode;
use crate::core::patch::{HeaderLine, LineCounts, LineRules, Sign, hunk_ranges, unquote};
use crate::core::text;

/// What a patch does to one file. Names are as written, with their prefixes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileDiff {
    /// Where its header starts, counted from 1.
    pub line: usize,
    pub old: FileSide,
    pub new: FileSide,
    pub origin: Relation,
    pub body: DiffBody,
    /// Its hunk names commits, not lines of a file.
    pub is_submodule: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileSide {
    /// `None` where the file does not exist.
    pub name: Option<String>,
    /// Whether only the `diff --git` line gave the name its prefix, which `-p0` then does not mean to keep.
    pub has_borrowed_prefix: bool,
    pub mode: Option<Mode>,
    /// Git's hash of the content, or its start.
    pub id: Option<String>,
}

/// How the new file stands to the old. Git writes the names of a rename or copy without a prefix.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Relation {
    #[default]
    Same,
    Renamed,
    Copied,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum DiffBody {
    /// The content stays, or is empty.
    #[default]
    None,
    /// A patch of one file, with made-up names on its `---` and `+++` lines. It starts on `line`.
    Hunks { text: Vec<u8>, line: usize },
    /// From `GIT binary patch` on.
    Binary(Vec<u8>),
    /// The patch only says that binary files differ.
    Omitted,
}

pub struct Split {
    /// What stands above the first diff.
    pub preamble: Vec<u8>,
    /// How many bytes at the start of `preamble` are surely the commit's message, even if they look
    /// like a diff.
    pub certain_message: usize,
    pub diffs: Vec<FileDiff>,
    /// Warnings about changes that the patch mentions but does not hold.
    pub warnings: Vec<Diagnostic>,
}

struct Splitter<'a> {
    file: &'a str,
    lines: Vec<&'a [u8]>,
    at: usize,
    /// How many lines of the file stand above `lines`.
    offset: usize,
}

/// Splits `bytes`, which start after `offset` lines of `file`, into a description and diffs.
pub fn split(file: &str, bytes: &[u8], offset: usize) -> Result<Split> {
    let mut splitter = Splitter {
        file,
        lines: text::lines(bytes),
        at: 0,
        offset,
    };
    let mut split = Split {
        preamble: Vec::new(),
        certain_message: 0,
        diffs: Vec::new(),
        warnings: Vec::new(),
    };
    for line in &splitter.lines[..message_length(&splitter.lines)] {
        split.preamble.extend_from_slice(text::without_end(line));
        split.preamble.push(b'\n');
        splitter.at += 1;
    }
    split.certain_message = split.preamble.len();
    while let Some(line) = splitter.peek(0) {
        if line.starts_with(b"diff --git ") || splitter.at_names() {
            split.diffs.push(splitter.file_diff()?);
            continue;
        }
        splitter.refuse_stray(line)?;
        // A description may well say "Only in the Nether: …".
        let is_among_diffs = !split.diffs.is_empty()
            || splitter.peek(1).is_none_or(notices::belongs_to_diffs)
            || line.starts_with(b"Index: ")
            || split.preamble.ends_with(b"=====\n");
        let ahead: Vec<_> = (0..3)
            .map_while(|ahead| Some(String::from_utf8_lossy(splitter.peek(ahead)?).into_owned()))
            .collect();
        if is_among_diffs && let Some(notice) = notices::notice(&ahead) {
            let notice = notice.at(file, splitter.line());
            if notice.is_error() {
                return Err(notice.into());
            }
            split.warnings.push(notice);
        } else if split.diffs.is_empty() {
            split.preamble.extend_from_slice(line);
            split.preamble.push(b'\n');
        }
        splitter.at += 1;
    }
    Ok(split)
}

/// How many of `lines` are known to be a commit's message, which may quote a diff that is not to be applied.
///
/// `git format-patch` ends the message with `---`, and has a line such as ` 2 files changed, …` before the first
/// real diff. Without those, a message reaches at least to the end of each Markdown fence that opens in it.
fn message_length(lines: &[&[u8]]) -> usize {
    let opens_diff = |line: &[u8]| line.starts_with(b"diff --git ") || line.starts_with(b"--- ");
    let is_total = |line: &[u8]| {
        let words =
            String::from_utf8_lossy(line.strip_prefix(b" ").unwrap_or_default()).into_owned();
        let (number, rest) = words.split_once(' ').unwrap_or_default();
        number.parse::<u32>().is_ok()
            && (rest.starts_with("file changed") || rest.starts_with("files changed"))
    };
    let is_separator = |at: &usize| {
        let mut summary = lines[at + 1..]
            .iter()
            .take_while(|line| !opens_diff(line) && !line.starts_with(b"@@ "));
        lines[*at].trim_ascii_end() == b"---" && summary.any(|line| is_total(line))
    };
    if let Some(separator) = (0..lines.len()).find(is_separator) {
        return separator;
    }
    let is_fence = |line: &&[u8]| line.starts_with(b"```");
    let (mut at, mut length) = (0, 0);
    while at < lines.len() && !opens_diff(lines[at]) {
        if is_fence(&lines[at])
            && let Some(inside) = lines[at + 1..].iter().position(is_fence)
        {
            at += 1 + inside;
            length = at + 1;
        }
        at += 1;
    }
    length
}

impl<'a> Splitter<'a> {
    fn peek(&self, ahead: usize) -> Option<&'a [u8]> {
        self.lines
            .get(self.at + ahead)
            .map(|line| text::without_end(line))
    }

    fn starts(&self, ahead: usize, prefix: &[u8]) -> bool {
        self.peek(ahead)
            .is_some_and(|line| line.starts_with(prefix))
    }

    fn at_names(&self) -> bool {
        self.starts(0, b"--- ") && self.starts(1, b"+++ ")
    }

    fn line(&self) -> usize {
        self.offset + self.at + 1
    }

    fn error(&self, message: &str, help: &str) -> Diagnostic {
        UNREADABLE
            .error(message)
            .at(self.file, self.line())
            .help(help)
    }

    /// Text between diffs is skipped. This fails if the line is a change in a form that is not read.
    fn refuse_stray(&self, line: &[u8]) -> Result<()> {
        let (message, help) =
            if LineCounts::in_header(line).is_some() || line == b"GIT binary patch" {
                (
                    "this hunk has no file header directly above it, so it is not clear which \
                     file it changes",
                    "put the file's `---` and `+++` lines back, or remove the stray text above \
                     the hunk",
                )
            } else if line == b"***************" && self.starts(1, b"*** ") {
                (
                    "this patch is a context diff, a format that patcher cannot import",
                    "make the patch again as a unified diff, for example with `diff -u` or \
                     `quilt refresh -u`",
                )
            } else if memchr::memmem::find(line, b"\r+++ ").is_some() {
                (
                    "the lines of this patch end in a carriage return (CR) with no line feed",
                    "save the patch with LF or CRLF line endings",
                )
            } else if line.starts_with(b"\x1b[") && memchr::memmem::find(line, b"m--- ").is_some() {
                (
                    "this patch contains a terminal's colour codes",
                    "make the patch again with `--no-color`",
                )
            } else if line.starts_with(b"diff --cc ") || line.starts_with(b"diff --combined ") {
                (
                    "this patch is the combined diff of a merge commit, which patcher cannot \
                     import",
                    "import the commits themselves with `patcher import git`",
                )
            } else if line.starts_with(b"Binary files ") && line.ends_with(b" differ") {
                (
                    "the patch does not include the content of this binary file",
                    "make the patch again with `git diff --binary`",
                )
            } else {
                return Ok(());
            };
        Err(self.error(message, help).into())
    }

    fn file_diff(&mut self) -> Result<FileDiff> {
        let mut diff = FileDiff {
            line: self.line(),
            ..FileDiff::default()
        };
        let git_line = self
            .peek(0)
            .and_then(|line| line.strip_prefix(b"diff --git "));
        if let Some(names) = git_line {
            (diff.old.name, diff.new.name) = git_names(names).unzip();
            self.at += 1;
            self.git_header_lines(&mut diff)?;
            self.skip_blank_lines_above_names_of(&diff);
        }
        let has_names = self.at_names();
        if has_names {
            let names = self.at;
            self.at += 2;
            if git_line.is_some() {
                self.git_header_lines(&mut diff)?;
            }
            if diff.origin == Relation::Same {
                diff.old.set_name(self.name(names, b"@@ -0,0 ")?);
                diff.new.set_name(self.name(names + 1, b" +0,0 @@")?);
            }
        }
        // After git's header, the lines with `---` and `+++` may be left out.
        if has_names || self.starts(0, b"@@ -") {
            diff.body = self.hunks();
        } else if self.starts(0, b"GIT binary patch") {
            diff.body = self.binary();
        } else if self.starts(0, b"Binary files ") {
            diff.body = DiffBody::Omitted;
            self.at += 1;
        }
        let has_both_names = diff.old.name.is_some() && diff.new.name.is_some();
        let problem = if diff.old.name.is_none() && diff.new.name.is_none() {
            "this header does not say which file the diff is for"
        } else if diff.origin != Relation::Same && !has_both_names {
            "this rename or copy is missing its old name or its new name"
        } else if has_both_names
            && (diff.origin, &diff.body, diff.new.mode) == (Relation::Same, &DiffBody::None, None)
        {
            "this header is not followed by any change"
        } else {
            return Ok(diff);
        };
        Err(UNREADABLE
            .error(problem)
            .at(self.file, diff.line)
            .help("make the patch again, since this copy is damaged")
            .into())
    }

    fn git_header_lines(&mut self, diff: &mut FileDiff) -> Result<()> {
        while self.git_header_line(diff)? {
            self.at += 1;
        }
        Ok(())
    }

    /// Moves on to the `---` and `+++` lines if only blank lines stand before them, and they name the file
    /// of `diff`. If they name another, they start a diff of their own.
    fn skip_blank_lines_above_names_of(&mut self, diff: &FileDiff) {
        let blank = (0..)
            .take_while(|&ahead| {
                self.peek(ahead)
                    .is_some_and(|line| line.trim_ascii().is_empty())
            })
            .count();
        let names_it = |ahead: usize, start: &[u8], side: &FileSide| {
            let written = self
                .peek(blank + ahead)
                .and_then(|line| line.strip_prefix(start));
            match (
                written.and_then(|written| unquote(name_and_date(written).0)),
                &side.name,
            ) {
                (None, _) => false,
                (Some(written), None) => written == "/dev/null",
                (Some(written), Some(name)) => [&written, without_prefix(&written)]
                    .into_iter()
                    .any(|written| written == name || written == without_prefix(name)),
            }
        };
        if names_it(0, b"--- ", &diff.old) && names_it(1, b"+++ ", &diff.new) {
            self.at += blank;
        }
    }

    fn git_header_line(&self, diff: &mut FileDiff) -> Result<bool> {
        let Some(line) = self.peek(0).and_then(HeaderLine::parse) else {
            return Ok(false);
        };
        match line {
            _ if line.is_of_a_submodule() => diff.is_submodule = true,
            HeaderLine::NewFile(mode) => {
                (diff.old.name, diff.new.mode) = (None, Some(self.mode(mode)?))
            }
            HeaderLine::DeletedFile(mode) => {
                (diff.new.name, diff.old.mode) = (None, Some(self.mode(mode)?))
            }
            HeaderLine::OldMode(mode) => diff.old.mode = Some(self.mode(mode)?),
            HeaderLine::NewMode(mode) => diff.new.mode = Some(self.mode(mode)?),
            HeaderLine::RenameFrom(name) => {
                (diff.origin, diff.old.name) = (Relation::Renamed, Some(self.unquoted(name)?))
            }
            HeaderLine::CopyFrom(name) => {
                (diff.origin, diff.old.name) = (Relation::Copied, Some(self.unquoted(name)?))
            }
            HeaderLine::To(name) => diff.new.name = Some(self.unquoted(name)?),
            HeaderLine::Index(ids) => {
                let ids = String::from_utf8_lossy(ids);
                let ids = ids.split(' ').next().and_then(|ids| ids.split_once(".."));
                (diff.old.id, diff.new.id) = ids
                    .map(|(old, new)| (old.to_owned(), new.to_owned()))
                    .unzip();
            }
            HeaderLine::Similarity => {}
        }
        Ok(true)
    }

    fn mode(&self, octal: &[u8]) -> Result<Mode> {
        let help = "correct the mode, or remove this diff from the patch. A layer can only \
            contain files and symbolic links";
        Mode::from_git_octal(octal).ok_or_else(|| {
            self.error("this mode is not that of a file or a symbolic link", help)
                .into()
        })
    }

    fn unquoted(&self, name: &[u8]) -> Result<String> {
        let error = || {
            self.error(
                "a file name in the patch is badly quoted or is not valid UTF-8",
                "save the patch as UTF-8",
            )
            .into()
        };
        unquote(name).ok_or_else(error)
    }

    /// The name on the `---` or `+++` line at `index`, or `None` for a missing file. Git calls that `/dev/null`.
    /// `diff -N` dates it 1970 and svn marks it nonexistent, and both give it the range `no_lines` in the current line.
    fn name(&self, index: usize, no_lines: &[u8]) -> Result<Option<String>> {
        let (written, date) = name_and_date(&text::without_end(self.lines[index])[4..]);
        let says = |word: &str| memchr::memmem::find(date, word.as_bytes()).is_some();
        let is_epoch = [
            "1970-01-01",
            "1969-12-31",
            ":00 1970",
            ":00 1969",
            "(nonexistent)",
        ]
        .into_iter()
        .any(says);
        let is_empty = self
            .peek(0)
            .is_some_and(|header| memchr::memmem::find(header, no_lines).is_some());
        if written == b"/dev/null" || is_epoch && is_empty {
            return Ok(None);
        }
        let name = self.unquoted(written)?;
        Ok(Some(if written.starts_with(b"\"") {
            name
        } else {
            name.replace('\\', "/")
        }))
    }

    /// Takes one file's hunks, going by their counts, since a removed line can look like a header.
    /// Damaged and surplus lines are taken too, so that the parser reports them.
    fn hunks(&mut self) -> DiffBody {
        // The two lines above the first hunk are replaced with made-up names.
        let line = self.line().saturating_sub(2).max(1);
        let mut text = if self.lines[self.at - 1].ends_with(b"\r\n") {
            "--- a\r\n+++ b\r\n"
        } else {
            "--- a\n+++ b\n"
        }
        .as_bytes()
        .to_vec();
        let start = self.at;
        let mut stated = LineCounts::default();
        let mut seen = LineCounts::default();
        while let Some(line) = LineRules::default().read(&self.lines, self.at) {
            let sign = line.split_prefix().map(|(sign, _)| sign);
            if stated.is_within(seen) {
                let is_signature = line.text.trim_ascii_end() == b"--"
                    && !self.starts(1, b"+")
                    && !self.starts(1, b"-");
                let is_prose = sign.is_none() && !matches!(line.text, [b'@' | b'\\', ..]);
                if is_signature || is_prose || self.at_names() {
                    break;
                }
            }
            if line.text.starts_with(b"@") {
                stated = LineCounts::in_header(line.text).unwrap_or_default();
                seen = LineCounts::default();
            } else if !line.text.starts_with(b"\\") {
                seen = seen.plus(sign.unwrap_or(Sign::Context));
            }
            self.at = line.next_index();
        }
        let hunks = self.lines[start..self.at].chunk_by(|_, next| !next.starts_with(b"@"));
        text.extend(hunks.flat_map(counting_surplus_context));
        DiffBody::Hunks { text, line }
    }

    /// Two blocks, forward and back, each ended by an empty line.
    fn binary(&mut self) -> DiffBody {
        let start = self.at;
        self.at += 1;
        while self.starts(0, b"literal ") || self.starts(0, b"delta ") {
            self.at += 1;
            while self
                .peek(0)
                .is_some_and(|line| !line.is_empty() && !line.contains(&b' '))
            {
                self.at += 1;
            }
            self.at += usize::from(self.peek(0) == Some(b""));
        }
        DiffBody::Binary(self.lines[start..self.at].concat())
    }
}

/// Splits the rest of a `---` or `+++` line at its tab. If an editor or a mailer has turned the tab
/// into spaces, it splits before `2020-01-02 10:`, `Thu Jan  2 10:` or svn's `(revision 7)`.
fn name_and_date(text: &[u8]) -> (&[u8], &[u8]) {
    let opens_date = |rest: &[u8]| match rest {
        [
            b' ',
            b'1' | b'2',
            _,
            _,
            _,
            b'-',
            _,
            _,
            b'-',
            _,
            _,
            b' ',
            _,
            _,
            b':',
            ..,
        ] => true,
        [
            b' ',
            b'A'..=b'Z',
            _,
            _,
            b' ',
            b'A'..=b'Z',
            _,
            _,
            b' ',
            _,
            b'0'..=b'9',
            b' ',
            _,
            _,
            b':',
            ..,
        ] => true,
        _ => [" (revision ", " (working copy)", " (nonexistent)"]
            .iter()
            .any(|start| rest.starts_with(start.as_bytes())),
    };
    let end =
        memchr::memchr(b'\t', text).or_else(|| (0..text.len()).find(|&at| opens_date(&text[at..])));
    let (name, date) = text.split_at(end.unwrap_or(text.len()));
    (name.trim_ascii(), date)
}

/// Returns a hunk whose header also counts any context that follows its last line. Git and GNU patch pass
/// over such lines. Here they have to match like other context, as they may be what is left of a longer hunk.
fn counting_surplus_context(hunk: &[&[u8]]) -> Vec<u8> {
    let recounted = || {
        let ((old, new, rest), stated) =
            hunk_ranges(hunk[0]).zip(LineCounts::in_header(hunk[0]))?;
        let end = hunk
            .iter()
            .rposition(|line| !line.trim_ascii().is_empty())?
            + 1;
        let (mut seen, mut has_surplus) = (LineCounts::default(), false);
        for line in LineRules::default().read_all(hunk, 1..end) {
            let (sign, _) = line.split_prefix()?;
            has_surplus |= seen == stated;
            if has_surplus && sign != Sign::Context {
                return None;
            }
            seen = seen.plus(sign);
        }
        // The start of an empty range is counted in another way.
        let [old, new] = [old, new].map(|range| range.split(',').next().unwrap_or_default());
        let header = format!("@@ -{old},{} +{new},{}", seen.old, seen.new);
        (has_surplus && stated.old > 0 && stated.new > 0)
            .then(|| [header.as_bytes(), rest, &hunk[1..].concat()].concat())
    };
    recounted().unwrap_or_else(|| hunk.concat())
}

/// `src/a.c` for `a/src/a.c`.
fn without_prefix(name: &str) -> &str {
    name.split_once('/').map_or(name, |(_, rest)| rest)
}

impl FileSide {
    /// Takes the name of a `---` or `+++` line. If that lacks the prefix which the `diff --git` line gives it, as
    /// `a.c` does below `diff --git a/a.c b/a.c`, the name on that line stays.
    fn set_name(&mut self, written: Option<String>) {
        let in_header = self.name.as_deref().filter(|_| self.name != written);
        self.has_borrowed_prefix =
            in_header.is_some_and(|name| written.as_deref() == Some(without_prefix(name)));
        if !self.has_borrowed_prefix {
            self.name = written;
        }
    }
}

/// The names on a `diff --git` line, if they are those of one file. Either may hold spaces.
fn git_names(names: &[u8]) -> Option<(String, String)> {
    const LONGEST_PATH: usize = 4096;
    // Each space is tried in turn, which takes quadratic time.
    if names.len() >= 8 * LONGEST_PATH {
        return None;
    }
    memchr::memchr_iter(b' ', names).find_map(|space| {
        let (old, new) = (unquote(&names[..space])?, unquote(&names[space + 1..])?);
        (without_prefix(&old) == without_prefix(&new)).then_some((old, new))
    })
}

impl FileDiff {
    /// The diff that takes this one back. A binary body stays as it is, since it holds both directions.
    pub fn reversed(&self) -> Self {
        let mut reversed = Self {
            old: self.new.clone(),
            new: self.old.clone(),
            ..self.clone()
        };
        if let DiffBody::Hunks { text, .. } = &mut reversed.body {
            let lines = text::lines(text);
            let (header, hunks) = lines.split_at(2);
            *text = header
                .concat()
                .into_iter()
                .chain(hunks.iter().flat_map(|line| reversed_line(line)))
                .collect();
        }
        reversed
    }
}

fn reversed_line(line: &[u8]) -> Vec<u8> {
    match (line[0], hunk_ranges(line)) {
        (b'+', _) => [b"-", &line[1..]].concat(),
        (b'-', _) => [b"+", &line[1..]].concat(),
        (_, Some((old, new, rest))) => {
            // Where the new start is left out, the old one is the best guess.
            let new = new.replace('_', old.split(',').next().unwrap_or_default());
            [format!("@@ -{new} +{old}").as_bytes(), rest].concat()
        }
        _ => line.to_vec(),
    }
}
