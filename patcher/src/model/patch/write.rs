//! Writes patches in git's format.

use serde::Deserialize;

use super::quote::quote;
use super::{Hunk, Operation, Patch, Sign};
use crate::model::diff::{self, Change};
use crate::model::file::Mode;
use crate::model::path::TreePath;
use crate::model::text;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiffStyle {
    pub context: u16,
    /// Without them a header reads `+_`, and one insertion renumbers no later hunk.
    pub new_offsets: bool,
}

impl Default for DiffStyle {
    fn default() -> Self {
        Self { context: 3, new_offsets: true }
    }
}

impl DiffStyle {
    /// The hunks that turn one normalised text into another.
    pub fn hunks(self, old: &[u8], new: &[u8]) -> Vec<Hunk> {
        self.hunks_between(&text::lines(old), &text::lines(new))
    }

    pub fn hunks_between(self, old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
        let context = usize::from(self.context);
        diff::between(old, new)
            .chunk_by(|above, below| below.old.start - above.old.end <= 2 * context)
            .map(|changes| hunk(changes, old, new, context))
            .collect()
    }
}

fn hunk(changes: &[Change], old: &[&[u8]], new: &[&[u8]], context: usize) -> Hunk {
    let mut at = changes[0].old.start.saturating_sub(context);
    let mut hunk = Hunk::with_room(
        at,
        0,
        changes
            .iter()
            .map(|change| change.old.len() + change.new.len() + 2 * context)
            .sum::<usize>()
            .min(old.len() + new.len()),
    );
    let mut push = |sign, lines: &[&[u8]]| lines.iter().for_each(|line| hunk.push(sign, line, 0));
    for change in changes {
        push(Sign::Context, &old[at..change.old.start]);
        push(Sign::Removed, &old[change.old.clone()]);
        push(Sign::Added, &new[change.new.clone()]);
        at = change.old.end;
    }
    push(Sign::Context, &old[at..old.len().min(at + context)]);
    hunk
}

impl Patch {
    pub fn write(&self, target: &TreePath, style: DiffStyle) -> Vec<u8> {
        let mut written = self.description.clone();
        written.extend_from_slice(self.header(target).as_bytes());
        written.reserve(self.hunks.iter().map(|hunk| hunk.text.len() + hunk.lines.len() + 32).sum());
        let mut growth = 0;
        for hunk in &self.hunks {
            let (old_count, new_count) = (hunk.old_lines().count(), hunk.new_lines().count());
            let old = range(Some(hunk.old_start), old_count);
            let new = range(style.new_offsets.then(|| hunk.old_start.saturating_add_signed(growth)), new_count);
            written.extend_from_slice(format!("@@ -{old} +{new} @@\n").as_bytes());
            growth += new_count as isize - old_count as isize;
            for line in hunk.lines() {
                match line.sign {
                    Sign::Context if line.text == b"\n" => {}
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
        written
    }

    fn header(&self, target: &TreePath) -> String {
        let source = self.operation.source().unwrap_or(target);
        let (mut old_name, mut new_name) = (quote(&format!("a/{source}")), quote(&format!("b/{target}")));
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
                    header += &format!("old mode {}\nnew mode {}\n", octal(self.old_mode), octal(self.new_mode));
                }
                if operation.source().is_some() {
                    let verb = if matches!(operation, Operation::Copy(_)) { "copy" } else { "rename" };
                    header +=
                        &format!("{verb} from {}\n{verb} to {}\n", quote(source.as_str()), quote(target.as_str()));
                }
            }
        }
        if !self.hunks.is_empty() {
            // GNU patch ends a name at its first space unless a tab follows it.
            let tab = |name: &str| if name.contains(' ') { "\t" } else { "" };
            header += &format!("--- {old_name}{}\n+++ {new_name}{}\n", tab(&old_name), tab(&new_name));
        }
        header
    }
}

fn range(start: Option<usize>, count: usize) -> String {
    match (start, count) {
        (None, _) => format!("_,{count}"),
        (Some(start), 0) => format!("{start},0"),
        (Some(start), 1) => format!("{}", start + 1),
        (Some(start), _) => format!("{},{count}", start + 1),
    }
}
