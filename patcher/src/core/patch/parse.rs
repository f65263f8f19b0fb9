//! Parses a patch of one file. Any encoding and line ends are accepted, but a wrong count or a
//! missing prefix is an error.

use super::{
    Hunk, HunkBuilder, HunkHeader, LineCounts, LineRules, MAX_TRIMMED_CONTEXT, Operation, Patch,
    Sign, decode_file,
};
use crate::core::conflict;
use crate::core::diagnostic::{Code, Diagnostic, Excerpt, Failure, Result};
use crate::core::text::{self, TextRule};

pub(super) const MALFORMED: Code = Code::problem("patch-malformed");
const NO_PREFIX: Code = Code::problem("patch-no-prefix");
const WRONG_COUNT: Code = Code::problem("patch-wrong-count");
const CONFLICTED: Code = Code::problem("patch-conflicted");
const EMPTY: Code = Code::problem("patch-empty");

const TRY_REPAIR: &str = "run `patcher repair`, which fixes the patch if there is only one way \
    to do so";

/// A cursor over the lines of a patch file.
pub(super) struct Reader<'a> {
    /// The patch's name in diagnostics.
    pub file: &'a str,
    pub lines: &'a [&'a [u8]],
    pub at: usize,
}

impl Patch {
    /// `file` names the patch in diagnostics; `rule` is the text rule of the file that it patches.
    pub fn parse(file: &str, bytes: &[u8], rule: TextRule) -> Result<Self> {
        let decoded = decode_file(bytes);
        let lines = &text::lines(&decoded);
        let mut reader = Reader { file, lines, at: 0 };
        if matches!(reader.lines[..], [only] if text::has_only_crs(only)) {
            return Err(MALFORMED
                .error("the lines of this patch end in a carriage return (CR) with no line feed")
                .at(file, 1)
                .help(TRY_REPAIR)
                .into());
        }
        let mut patch = reader.header()?;
        let rules = LineRules::of(&patch, rule);
        let mut problems = Vec::new();
        loop {
            match reader.next_hunk(rules, patch.hunks.last()) {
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
            .quoting(self.file, self.lines, index, label)
    }

    pub fn not_a_patch(&self) -> Failure {
        self.error_at(
            0,
            EMPTY,
            "this file is named like a patch, but it contains no diff",
            "no `---`, `+++` or `@@` line follows",
        )
        .help(
            "remove the file. To add a file whose name ends in `.patch` to the game, create it \
             in the tree and run `patcher extract-patches`",
        )
        .into()
    }

    pub fn refuse_conflict_marker(&self) -> Result<()> {
        if !self.peek().is_some_and(conflict::is_marker) {
            return Ok(());
        }
        Err(self
            .error(
                CONFLICTED,
                "the patch contains conflict markers from a merge",
                "a merge left this line",
            )
            .help(
                "run `patcher merge-driver --install` and merge again, so that git merges the \
                 patched code instead of the text of the patch",
            )
            .into())
    }

    fn skip_to_hunk(&mut self) -> bool {
        while self.at < self.lines.len() && !self.starts(0, b"@@ -") {
            self.at += 1;
        }
        self.at < self.lines.len()
    }

    pub fn skip_blank_lines(&mut self) {
        while self.peek().is_some_and(|line| line.trim_ascii().is_empty()) {
            self.at += 1;
        }
    }

    fn next_hunk(&mut self, rules: LineRules, previous: Option<&Hunk>) -> Result<Option<Hunk>> {
        self.skip_blank_lines();
        let Some(line) = self.peek() else {
            return Ok(None);
        };
        self.refuse_conflict_marker()?;
        if line.starts_with(b"@@") {
            return self.hunk(rules).map(Some);
        }
        if self.at_signature() {
            return Ok(None);
        }
        let problem = if self.starts(0, b"diff ") || self.at_names() {
            self.error(
                MALFORMED,
                "this patch changes more than one file, but a patch in a layer can only change \
                 one",
                "the second file starts here",
            )
            .help("split it into one patch for each file. `patcher import` can do that for you")
        } else if let (Some(hunk), b'+' | b'-' | b' ') = (previous, line[0]) {
            self.error(
                WRONG_COUNT,
                "the hunk has more lines than its header says",
                "this line is past the end of the hunk",
            )
            .excerpt(Excerpt::around(
                self.file,
                self.lines,
                hunk.header_line,
                "the header",
            ))
            .help(TRY_REPAIR)
        } else {
            self.error(
                MALFORMED,
                "this line is not part of any hunk",
                "expected a `@@` line",
            )
            .help("remove the line, or put back the `@@` header above it")
        };
        Err(problem.into())
    }

    /// Whether a mail's signature starts here: `-- `, then text that cannot be the rest of a hunk.
    pub fn at_signature(&self) -> bool {
        let rest = &self.lines[self.at + 1..];
        self.peek()
            .is_some_and(|line| line.trim_ascii_end() == b"--")
            && rest
                .first()
                .is_some_and(|line| !b" \r\n\\".contains(&line[0]))
            && !rest.iter().any(|line| b"+-@".contains(&line[0]))
    }

    fn hunk(&mut self, rules: LineRules) -> Result<Hunk> {
        let header = HunkHeader::parse(self.lines[self.at], self.at).ok_or_else(|| {
            self.error(
                MALFORMED,
                "this hunk header cannot be read",
                "expected `@@ -LINE,COUNT +LINE,COUNT @@`",
            )
            .help(
                "restore the patch from version control, or correct the numbers in the header. \
                 Line numbers start at 1",
            )
        })?;
        let stated = header.counts;
        let mut builder = HunkBuilder::new(&header, header.old_start, rules);
        self.at += 1;
        while builder.counts != stated
            && let Some(line) = rules.read(self.lines, self.at)
        {
            let Some((sign, line)) = line.split_prefix() else {
                if self.starts(0, b"@@ -") {
                    break;
                }
                self.refuse_conflict_marker()?;
                return Err(self.no_prefix().into());
            };
            if !builder.counts.plus(sign).is_within(stated) {
                break;
            }
            builder.push(sign, line);
            self.at = line.next_index();
        }
        let HunkBuilder {
            mut hunk, counts, ..
        } = builder;
        // Only blank context at the very end of the file may be missing.
        let missing = stated.old - counts.old;
        if missing != stated.new - counts.new
            || missing > MAX_TRIMMED_CONTEXT
            || missing > 0 && self.peek().is_some()
        {
            return Err(self.wrong_count(&hunk, stated));
        }
        for _ in 0..missing {
            hunk.push(Sign::Context, b"\n", self.lines.len() - 1);
        }
        Ok(hunk)
    }

    fn no_prefix(&self) -> Diagnostic {
        let problem = self
            .error(
                NO_PREFIX,
                "a line of this hunk does not start with a space, `+` or `-`",
                "expected ` `, `+` or `-` before this",
            )
            .help(format!(
                "if this is an unchanged line, put a space before it. Otherwise, {TRY_REPAIR}"
            ));
        if memchr::memmem::find(self.lines[self.at - 1], text::BOM).is_some()
            || self.starts(0, text::BOM)
        {
            return problem.note(
                "there is also an invisible byte order mark (BOM) here, which may have \
                 caused another tool to drop the line's first character",
            );
        }
        problem
    }

    fn wrong_count(&self, hunk: &Hunk, counts: LineCounts) -> Failure {
        let body = self.lines[hunk.header_line + 1..]
            .iter()
            .take_while(|line| b" +-\\\r\n".contains(&line[0]));
        let having = |other: u8| {
            body.clone()
                .filter(|line| line[0] != other && line[0] != b'\\')
                .count()
        };
        let label = format!(
            "the header says {} old and {} new lines, but the hunk has {} and {}",
            counts.old,
            counts.new,
            having(b'+'),
            having(b'-')
        );
        self.error_at(
            hunk.header_line,
            WRONG_COUNT,
            "the line counts in the hunk's header do not match its lines",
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
                "this patch creates a file, so it cannot contain unchanged or removed lines",
            ),
            Operation::Delete => (
                Sign::Removed,
                "this patch deletes a file, so it cannot contain unchanged or added lines",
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
                    "this line is marked as having no newline, but it is not the last line of \
                     the file"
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
