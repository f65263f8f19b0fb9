//! Writes patches in git's format.

use serde::Deserialize;

use super::BinaryDelta;
use super::quote::quote;
use super::{Hunk, Operation, Patch, Sign};
use crate::core::file::Mode;
use crate::core::path::TreePath;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiffStyle {
    pub context: u16,
    /// Without them a header reads `+_`, and one insertion renumbers no later hunk.
    pub new_offsets: bool,
}

impl Default for DiffStyle {
    fn default() -> Self {
        Self {
            context: 3,
            new_offsets: true,
        }
    }
}

impl DiffStyle {
    /// How far from a change a line of context may lie. A hunk that has twins gets up to ten lines.
    pub fn widest_context(self) -> usize {
        usize::from(self.context).max(10)
    }
}

/// The choices that the format leaves open.
#[derive(Clone, Copy)]
pub(super) struct HunkFormat {
    pub has_new_start: bool,
    /// We leave out the space, which editors trim and git warns of.
    pub indents_blank_lines: bool,
}

/// The lines of one side that a hunk covers.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Extent {
    start: usize,
    pub count: usize,
}

/// What a hunk's header must say.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Numbers {
    pub old: Extent,
    pub new: Extent,
}

impl Extent {
    /// Counted from 1; where there are no lines, that of the line above.
    pub fn stated_start(self) -> usize {
        self.start + usize::from(self.count > 0)
    }

    fn stated(self) -> String {
        match self.count {
            1 => self.stated_start().to_string(),
            count => format!("{},{count}", self.stated_start()),
        }
    }
}

impl Hunk {
    /// `foreign` is another tool's heading, from the ` @@` that closes the numbers on.
    pub(super) fn write(
        &self,
        numbers: Numbers,
        foreign: &[u8],
        format: HunkFormat,
        written: &mut Vec<u8>,
    ) {
        let new = if format.has_new_start {
            numbers.new.stated()
        } else {
            format!("_,{}", numbers.new.count)
        };
        written.extend_from_slice(format!("@@ -{} +{new}", numbers.old.stated()).as_bytes());
        if self.heading.is_empty() {
            written.extend_from_slice(foreign);
        } else {
            written.extend([super::heading::PREFIX, &self.heading].concat());
        }
        written.push(b'\n');
        for line in self.lines() {
            match line.sign {
                Sign::Context if line.text == b"\n" && !format.indents_blank_lines => {}
                Sign::Context => written.push(b' '),
                Sign::Removed => written.push(b'-'),
                Sign::Added => written.push(b'+'),
            }
            written.extend_from_slice(line.text);
            if !line.text.ends_with(b"\n") {
                written.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

impl Patch {
    pub fn write(&self, target: &TreePath, style: DiffStyle) -> Vec<u8> {
        let mut written = self.head(target);
        written.extend(self.delta.iter().flat_map(BinaryDelta::write));
        written.reserve(
            self.hunks
                .iter()
                .map(|hunk| hunk.text.len() + hunk.lines.len() + 32)
                .sum(),
        );
        let format = HunkFormat {
            has_new_start: style.new_offsets,
            indents_blank_lines: false,
        };
        self.numbered_hunks()
            .for_each(|(hunk, numbers)| hunk.write(numbers, b" @@", format, &mut written));
        written
    }

    pub(super) fn numbered_hunks(&self) -> impl Iterator<Item = (&Hunk, Numbers)> {
        let mut growth = 0;
        self.hunks.iter().map(move |hunk| {
            let old = Extent {
                start: hunk.old_start,
                count: hunk.old_lines().count(),
            };
            let new = Extent {
                start: hunk.old_start.saturating_add_signed(growth),
                count: hunk.new_lines().count(),
            };
            growth += new.count as isize - old.count as isize;
            (hunk, Numbers { old, new })
        })
    }

    /// All that stands above the first hunk.
    pub(super) fn head(&self, target: &TreePath) -> Vec<u8> {
        [&self.description, self.header(target).as_bytes()].concat()
    }

    fn header(&self, target: &TreePath) -> String {
        let source = self.operation.source().unwrap_or(target);
        let (mut old_name, mut new_name) =
            (quote(&format!("a/{source}")), quote(&format!("b/{target}")));
        let mut header = format!("diff --git {old_name} {new_name}\n");
        let octal = |mode: Option<Mode>| mode.unwrap_or(Mode::Regular).git_octal();
        match &self.operation {
            Operation::Create => {
                header += &format!("new file mode {}\n", octal(self.new_mode));
                old_name = "/dev/null".to_owned();
            }
            Operation::Delete => {
                header += &format!("deleted file mode {}\n", octal(self.old_mode));
                new_name = "/dev/null".to_owned();
            }
            operation => {
                if self.new_mode.is_some() {
                    header += &format!(
                        "old mode {}\nnew mode {}\n",
                        octal(self.old_mode),
                        octal(self.new_mode)
                    );
                }
                if operation.source().is_some() {
                    let verb = if matches!(operation, Operation::Copy(_)) {
                        "copy"
                    } else {
                        "rename"
                    };
                    header += &format!(
                        "{verb} from {}\n{verb} to {}\n",
                        quote(source.as_str()),
                        quote(target.as_str())
                    );
                }
            }
        }
        if !self.hunks.is_empty() {
            // GNU patch ends a name at its first space unless a tab follows it.
            let tab = |name: &str| if name.contains(' ') { "\t" } else { "" };
            header += &format!(
                "--- {old_name}{}\n+++ {new_name}{}\n",
                tab(&old_name),
                tab(&new_name)
            );
        }
        header
    }
}
