//! Reads a patch: lenient about how it was saved, strict about what it says.

use super::{Hunk, Operation, Patch, Sign};
use crate::core::conflict;
use crate::core::diagnostic::{Code, Diagnostic, Excerpt, Failure, Result};
use crate::core::text::{
    TextRule, trim_boms, trim_crs, {self},
};

pub(super) const MALFORMED: Code = Code::problem("patch-malformed");
const NO_PREFIX: Code = Code::problem("patch-no-prefix");
const WRONG_COUNT: Code = Code::problem("patch-wrong-count");
const CONFLICTED: Code = Code::problem("patch-conflicted");
const EMPTY: Code = Code::problem("patch-empty");

const TRY_REPAIR: &str = "run `patcher repair`, which mends this where only one reading fits";

/// Editors trim blank lines from the end of a file, and a blank context line is one.
pub const MAX_TRIMMED_CONTEXT: usize = 3;

pub(super) struct Reader<'a> {
    pub file: &'a str,
    pub lines: Vec<&'a [u8]>,
    pub at: usize,
}

/// How the text of hunk lines is taken from the patch file's lines.
#[derive(Clone, Copy)]
struct LineReading {
    /// CRs and BOMs are content.
    exact: bool,
    saved_with_crlf: bool,
}

pub(super) struct Counts {
    pub old: usize,
    pub new: usize,
}

impl Patch {
    /// `file` names the patch in diagnostics; `rule` is that of the file it patches.
    pub fn parse(file: &str, bytes: &[u8], rule: TextRule) -> Result<Self> {
        let utf8 = text::from_utf16(bytes);
        let lines = text::lines(trim_boms(utf8.as_deref().unwrap_or(bytes)).0);
        let mut reader = Reader { file, lines, at: 0 };
        if matches!(reader.lines[..], [only] if text::has_only_crs(only)) {
            return Err(MALFORMED
                .error("this patch's lines end in CR alone")
                .at(file, 1)
                .help(TRY_REPAIR)
                .into());
        }
        let mut patch = reader.header()?;
        let reading = LineReading {
            exact: rule == TextRule::Exact || patch.operation == Operation::Create,
            saved_with_crlf: patch.saved_with_crlf,
        };
        let mut problems = Vec::new();
        loop {
            match reader.next_hunk(reading, patch.hunks.last()) {
                Ok(Some(hunk)) => patch.hunks.push(hunk),
                Ok(None) => break,
                Err(failure) => {
                    let goes_on = failure
                        .0
                        .iter()
                        .all(|problem| [NO_PREFIX, WRONG_COUNT].contains(&problem.code));
                    problems.extend(failure.0);
                    if !goes_on || !reader.skip_to_hunk() {
                        break;
                    }
                }
            }
        }
        Failure::unless_empty(problems)?;
        reader.check_meaning(&patch)?;
        Ok(patch)
    }
}

impl<'a> Reader<'a> {
    /// The current line without its end.
    pub fn peek(&self) -> Option<&'a [u8]> {
        self.lines.get(self.at).map(|line| text::without_end(line))
    }

    pub fn starts(&self, ahead: usize, prefix: &[u8]) -> bool {
        self.lines
            .get(self.at + ahead)
            .is_some_and(|line| line.starts_with(prefix))
    }

    pub fn error(&self, code: Code, message: impl Into<String>, label: &str) -> Diagnostic {
        self.error_at(self.at, code, message, label)
    }

    fn error_at(
        &self,
        index: usize,
        code: Code,
        message: impl Into<String>,
        label: &str,
    ) -> Diagnostic {
        code.error(message)
            .quoting(self.file, &self.lines, index, label)
    }

    pub fn not_a_patch(&self) -> Failure {
        self.error_at(0, EMPTY, "this file holds no diff", "no `---`, `+++` or `@@` line follows")
            .help("remove it; to add a file named `*.patch`, create it in the tree and run `patcher extract-patches`")
            .into()
    }

    pub fn refuse_conflict_marker(&self) -> Result<()> {
        if !self.peek().is_some_and(conflict::is_marker) {
            return Ok(());
        }
        Err(self
            .error(CONFLICTED, "the patch holds merge conflict markers", "left by a merge")
            .help("run `patcher merge-driver --install` and merge again, so that git merges the code and not the patch")
            .into())
    }

    fn skip_to_hunk(&mut self) -> bool {
        while self.at < self.lines.len() && !self.starts(0, b"@@ -") {
            self.at += 1;
        }
        self.at < self.lines.len()
    }

    fn next_hunk(&mut self, reading: LineReading, previous: Option<&Hunk>) -> Result<Option<Hunk>> {
        while self.peek().is_some_and(|line| line.trim_ascii().is_empty()) {
            self.at += 1;
        }
        let Some(line) = self.peek() else {
            return Ok(None);
        };
        self.refuse_conflict_marker()?;
        if line.starts_with(b"@@") {
            return self.hunk(reading).map(Some);
        }
        if self.at_signature() {
            return Ok(None);
        }
        let problem = if self.starts(0, b"diff ") || self.at_names() {
            self.error(MALFORMED, "the patch goes on to a second file", "a second header")
                .help("a layer holds one patch per file; `patcher import` splits patches of several files")
        } else if let (Some(hunk), b'+' | b'-' | b' ') = (previous, line[0]) {
            self.error(
                WRONG_COUNT,
                "the hunk has more lines than its header counts",
                "this line is past the end of the hunk",
            )
            .excerpt(Excerpt::around(
                self.file,
                &self.lines,
                hunk.header_line,
                "the header",
            ))
            .help(TRY_REPAIR)
        } else {
            self.error(
                MALFORMED,
                "this line belongs to no hunk",
                "expected a `@@` line",
            )
            .help("remove the line, or put back the `@@` header above it")
        };
        Err(problem.into())
    }

    /// `-- `, then text that cannot be the rest of a hunk.
    pub fn at_signature(&self) -> bool {
        let rest = &self.lines[self.at + 1..];
        self.peek()
            .is_some_and(|line| line.trim_ascii_end() == b"--")
            && rest
                .first()
                .is_some_and(|line| !b" \r\n\\".contains(&line[0]))
            && !rest.iter().any(|line| b"+-@".contains(&line[0]))
    }

    fn hunk(&mut self, reading: LineReading) -> Result<Hunk> {
        let (old_start, counts) = self.peek().and_then(parse_hunk_header).ok_or_else(|| {
            self.error(MALFORMED, "this hunk header cannot be read", "expected `@@ -LINE,COUNT +LINE,COUNT @@`")
                .help("lines are counted from 1; restore the patch from version control, or correct the numbers")
        })?;
        let mut hunk = Hunk::with_room(old_start, self.at, counts.old.max(counts.new).min(64) + 4);
        hunk.heading = super::heading::of_header(self.lines[self.at]);
        self.at += 1;
        let mut seen = Counts { old: 0, new: 0 };
        while seen.old < counts.old || seen.new < counts.new {
            let Some(sign) = self.sign()? else { break };
            let (in_old, in_new) = (sign != Sign::Added, sign != Sign::Removed);
            if in_old && seen.old == counts.old || in_new && seen.new == counts.new {
                break;
            }
            let opens_file = old_start == 0 && (in_old && seen.old == 0 || in_new && seen.new == 0);
            self.hunk_line(&mut hunk, sign, reading, opens_file);
            seen.old += usize::from(in_old);
            seen.new += usize::from(in_new);
        }
        let missing = counts.old - seen.old;
        if missing != counts.new - seen.new
            || missing > MAX_TRIMMED_CONTEXT
            || missing > 0 && self.peek().is_some()
        {
            return Err(self.wrong_count(&hunk, &counts));
        }
        for _ in 0..missing {
            hunk.push(Sign::Context, b"\n", self.lines.len() - 1);
        }
        Ok(hunk)
    }

    /// The sign of the current line; `None` where the hunk's lines have run out.
    fn sign(&self) -> Result<Option<Sign>> {
        let Some(line) = self.peek() else {
            return Ok(None);
        };
        Ok(Some(match line.first() {
            None | Some(b' ') => Sign::Context,
            Some(b'-') => Sign::Removed,
            Some(b'+') => Sign::Added,
            _ if line.starts_with(b"@@ -") => return Ok(None),
            _ => {
                self.refuse_conflict_marker()?;
                let mut problem = self
                    .error(
                        NO_PREFIX,
                        "a line of this hunk has no prefix",
                        "expected ` `, `+` or `-` before this",
                    )
                    .help(format!(
                        "if the line is unchanged, put a space before it; or {TRY_REPAIR}"
                    ));
                if memchr::memmem::find(self.lines[self.at - 1], text::BOM).is_some()
                    || line.starts_with(text::BOM)
                {
                    problem = problem.note("an invisible byte order mark stands here too; a tool that stumbled on it may have dropped the prefix");
                }
                return Err(problem.into());
            }
        }))
    }

    fn hunk_line(&mut self, hunk: &mut Hunk, sign: Sign, reading: LineReading, opens_file: bool) {
        let raw = self.lines[self.at];
        let mut line = raw.strip_suffix(b"\n").unwrap_or(raw);
        if reading.saved_with_crlf {
            line = line.strip_suffix(b"\r").unwrap_or(line);
        }
        let mut content = if line.starts_with(b"\r") {
            line
        } else {
            line.get(1..).unwrap_or_default()
        };
        let has_end = !self.starts(1, b"\\ ");
        if !reading.exact {
            if has_end {
                content = trim_crs(content).0;
            }
            if opens_file {
                content = trim_boms(content).0;
            }
        }
        // A file that holds only a BOM has no line.
        if has_end || !content.is_empty() {
            hunk.push_parts(sign, content, if has_end { b"\n" } else { b"" }, self.at);
        }
        self.at += if has_end { 1 } else { 2 };
    }

    fn wrong_count(&self, hunk: &Hunk, counts: &Counts) -> Failure {
        let body = self.lines[hunk.header_line + 1..]
            .iter()
            .take_while(|line| b" +-\\\r\n".contains(&line[0]));
        let having = |other: u8| {
            body.clone()
                .filter(|line| line[0] != other && line[0] != b'\\')
                .count()
        };
        let label = format!(
            "counts {} old and {} new lines, but {} and {} follow",
            counts.old,
            counts.new,
            having(b'+'),
            having(b'-')
        );
        self.error_at(
            hunk.header_line,
            WRONG_COUNT,
            "the hunk's header does not match its lines",
            &label,
        )
        .help(TRY_REPAIR)
        .into()
    }

    /// Refuses patches that are well formed but do nothing, or contradict themselves.
    fn check_meaning(&self, patch: &Patch) -> Result<()> {
        let lines = || patch.hunks.iter().flat_map(Hunk::lines);
        if patch.operation == Operation::Modify
            && patch.new_mode.is_none()
            && patch.delta.is_none()
            && lines().all(|line| line.sign == Sign::Context)
        {
            return Err(self
                .error_at(
                    0,
                    EMPTY,
                    "this patch changes nothing",
                    "no `+` or `-` line follows",
                )
                .help("remove the file, or restore it from version control")
                .into());
        }
        let (only, message) = match patch.operation {
            Operation::Create => (
                Sign::Added,
                "a patch that adds a file cannot have old lines",
            ),
            Operation::Delete => (
                Sign::Removed,
                "a patch that deletes a file cannot keep or add lines",
            ),
            _ => return Ok(()),
        };
        let last = lines().last().map(|line| line.patch_line);
        let is_cut_short =
            |line: &super::HunkLine| !line.text.ends_with(b"\n") && Some(line.patch_line) != last;
        match lines().find(|line| line.sign != only || is_cut_short(line)) {
            None => Ok(()),
            Some(line) => {
                let message = if line.sign == only {
                    "only the last line of a file can lack its newline"
                } else {
                    message
                };
                Err(self
                    .error_at(line.patch_line, MALFORMED, message, "this line")
                    .help("restore the patch from version control, or correct its header")
                    .into())
            }
        }
    }
}

/// The index of the first old line, and the counts. The new start is redundant, and may be `_`.
pub(super) fn parse_hunk_header(line: &[u8]) -> Option<(usize, Counts)> {
    let (old, new, _) = hunk_ranges(line)?;
    let number = |digits: &str| digits.parse::<u32>().ok().map(|number| number as usize);
    let (old_start, old_count) = old.split_once(',').unwrap_or((old, "1"));
    let (new_start, new_count) = new.split_once(',').unwrap_or((new, "1"));
    if new_start != "_" {
        number(new_start)?;
    }
    let counts = Counts {
        old: number(old_count)?,
        new: number(new_count)?,
    };
    let start = number(old_start)?.checked_sub(usize::from(counts.old > 0))?;
    Some((start, counts))
}

/// The two ranges of a `@@` line without their signs, and what follows them.
pub fn hunk_ranges(line: &[u8]) -> Option<(&str, &str, &[u8])> {
    let rest = line.strip_prefix(b"@@ -")?;
    let (ranges, rest) = rest.split_at(memchr::memmem::find(rest, b" @@")?);
    let (old, new) = str::from_utf8(ranges).ok()?.split_once(" +")?;
    Some((old, new, rest))
}
