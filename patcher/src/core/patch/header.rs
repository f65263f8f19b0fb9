//! Reads what stands above a patch's first hunk.

use super::BinaryDelta;
use super::git_header::HeaderLine;
use super::parse::{MALFORMED, Reader};
use super::quote::unquote;
use super::{Operation, Patch};
use crate::core::diagnostic::{Code, Result};
use crate::core::file::Mode;
use crate::core::path::TreePath;
use crate::core::text::{self, has_utf16_bom};

pub const UNSAFE_PATH: Code = Code::problem("unsafe-path");

const BINARY_HEADING: &[u8] = b"GIT binary patch";

/// A quick test for whether a patch may read a file other than its target.
pub fn has_source_header(bytes: &[u8]) -> bool {
    let holds = |needle: &[u8]| memchr::memmem::find(bytes, needle).is_some();
    has_utf16_bom(bytes) || holds(b"rename from ") || holds(b"copy from ")
}

/// A quick test for whether a layer's entry may be a patch that needs the bytes of a binary file.
pub fn may_hold_delta(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, BINARY_HEADING).is_some()
}

/// Whether the name on a `---` or `+++` line stands for no file.
fn is_null(name: &[u8]) -> bool {
    let name = name.split(|&byte| byte == b'\t').next().unwrap_or(name);
    name.trim_ascii() == b"/dev/null"
}

impl Reader<'_> {
    /// Leaves the reader on the first hunk, or on whatever stands in its place.
    pub(super) fn header(&mut self) -> Result<Patch> {
        let mut patch = Patch::default();
        while !self.at_header() {
            let Some(line) = self.peek() else {
                return Err(self.not_a_patch());
            };
            self.refuse_conflict_marker()?;
            patch.description.extend_from_slice(line);
            patch.description.push(b'\n');
            self.at += 1;
        }
        patch.saved_with_crlf = self.lines[self.at].ends_with(b"\r\n");
        if self.starts(0, b"@@ -") && !patch.description.trim_ascii().is_empty() {
            // Without a header, a first hunk that lost its `@@` line would pass for a description.
            return Err(self
                .error(
                    MALFORMED,
                    "the patch has text above its first hunk, but no `---` and `+++` lines",
                    "the first hunk",
                )
                .help("put the `---` and `+++` lines back, or remove the text")
                .into());
        }
        if self.starts(0, b"diff --git ") {
            self.at += 1;
            while self.git_header_line(&mut patch)? {
                self.at += 1;
            }
            if self.starts(0, BINARY_HEADING) {
                patch.delta = Some(self.delta(&patch.operation)?);
            }
        }
        if self.at_names() {
            if is_null(&self.lines[self.at][4..]) {
                patch.operation = Operation::Create;
            } else if is_null(&self.lines[self.at + 1][4..]) {
                patch.operation = Operation::Delete;
            }
            self.at += 2;
        }
        Ok(patch)
    }

    fn at_header(&self) -> bool {
        self.starts(0, b"diff --git ") || self.at_names() || self.starts(0, b"@@ -")
    }

    pub(super) fn at_names(&self) -> bool {
        self.starts(0, b"--- ") && self.starts(1, b"+++ ")
    }

    fn git_header_line(&self, patch: &mut Patch) -> Result<bool> {
        let Some(line) = self.peek() else {
            return Ok(false);
        };
        match HeaderLine::parse(line) {
            Some(HeaderLine::NewFile(mode)) => {
                (patch.operation, patch.new_mode) = (Operation::Create, Some(self.mode(mode)?))
            }
            Some(HeaderLine::DeletedFile(mode)) => {
                (patch.operation, patch.old_mode) = (Operation::Delete, Some(self.mode(mode)?))
            }
            Some(HeaderLine::OldMode(mode)) => patch.old_mode = Some(self.mode(mode)?),
            Some(HeaderLine::NewMode(mode)) => patch.new_mode = Some(self.mode(mode)?),
            Some(HeaderLine::RenameFrom(name)) => {
                patch.operation = Operation::Rename(self.source(name)?)
            }
            Some(HeaderLine::CopyFrom(name)) => {
                patch.operation = Operation::Copy(self.source(name)?)
            }
            Some(HeaderLine::To(_) | HeaderLine::Index(_) | HeaderLine::Similarity) => {}
            None if line.starts_with(b"Binary files ") && patch.operation == Operation::Delete => {}
            None if line.starts_with(b"Binary files ") => {
                return Err(self
                    .error(
                        MALFORMED,
                        "this diff does not include the content of the binary file",
                        "this line only says that the files differ",
                    )
                    .help(
                        "replace the patch in the layer with the whole binary file, under the \
                         file's own name",
                    )
                    .into());
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Reads from `GIT binary patch` to the end of the file.
    fn delta(&mut self, operation: &Operation) -> Result<BinaryDelta> {
        let ids = self.lines[..self.at]
            .iter()
            .rev()
            .find_map(|line| line.strip_prefix(b"index "));
        let mut data: Vec<&[u8]> = self.lines[self.at + 1..]
            .iter()
            .map(|line| line.trim_ascii_end())
            .collect();
        while data.pop_if(|line| line.is_empty()).is_some() {}
        for (offset, line) in data.iter().enumerate() {
            if crate::core::conflict::is_marker(line) {
                self.at += 1 + offset;
                self.refuse_conflict_marker()?;
            }
        }
        let has_source = matches!(operation, Operation::Modify | Operation::Copy(_));
        match ids.and_then(|ids| BinaryDelta::read(ids.trim_ascii_end(), &data)) {
            Some(delta) if has_source => {
                self.at = self.lines.len();
                Ok(delta)
            }
            _ => Err(self
                .error(
                    MALFORMED,
                    "this binary patch is damaged, or is not in the form that \
                     `patcher extract-patches` writes (a single delta)",
                    "the binary patch starts here",
                )
                .help(
                    "restore the patch from version control. Otherwise, remove the patch, put \
                     the binary file in the tree, and run `patcher extract-patches`",
                )
                .into()),
        }
    }

    fn mode(&self, octal: &[u8]) -> Result<Mode> {
        Mode::from_git_octal(octal).ok_or_else(|| {
            self.error(MALFORMED, "this is not a valid file mode", "unknown mode")
                .help("write 100644 for an ordinary file, or 100755 for an executable file")
                .into()
        })
    }

    fn source(&self, name: &[u8]) -> Result<TreePath> {
        let name = unquote(text::trim_crs(name).0).ok_or("is badly quoted or is not valid UTF-8");
        name.and_then(|name| TreePath::parse(&name)).map_err(|why| {
            self.error(
                UNSAFE_PATH,
                format!("the path of the source file {why}"),
                "not a path inside the tree",
            )
            .help("write the file's path relative to the top of the tree")
            .into()
        })
    }
}
