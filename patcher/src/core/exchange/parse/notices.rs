//! What diff programs print between the diffs, in place of a change that they cannot or will not show.

use super::UNREADABLE;
use crate::core::diagnostic::{Code, Diagnostic};

pub const INCOMPLETE: Code = Code::problem("import-incomplete");

/// An error or a warning if `lines` start with such a notice.
pub fn notice(lines: &[String]) -> Option<Diagnostic> {
    let line = lines.first()?.as_str();
    let starts =
        |nth: usize, prefix: &str| lines.get(nth).is_some_and(|line| line.starts_with(prefix));
    let is_between = |start: &str, end: &str| line.starts_with(start) && line.ends_with(end);
    if is_between("Binary file ", " has changed")
        || line == "Cannot display: file marked as a binary type."
    {
        let error = UNREADABLE.error("the patch does not include the content of this binary file");
        return Some(error.help(
            "make the patch again with `hg diff --git` or `svn diff --git`. You can \
             also remove this notice from the patch and copy the file into the tree \
             yourself",
        ));
    }
    let (what, help) = if let Some((folder, name)) = line
        .strip_prefix("Only in ")
        .and_then(|rest| rest.rsplit_once(": "))
    {
        (
            format!("`{folder}/{name}` is in only one of the two folders that were compared"),
            "make the patch again with `diff -N`, or add or delete the file in the tree yourself",
        )
    } else if is_between("Files ", " differ")
        || is_between("Symbolic links ", " differ")
        || line.starts_with("File ") && line.contains(" while file ")
    {
        (
            format!("`diff` only reported \"{line}\""),
            "make the patch again with `git diff --no-index --binary`, or make the change in the \
             tree yourself",
        )
    } else if let Some(name) = line.strip_prefix("Property changes on: ") {
        (
            format!("the patch changes the Subversion properties of `{name}`"),
            "if the property is `svn:executable`, change the file's executable bit in the tree \
             yourself",
        )
    } else if starts(0, "Index: ")
        && starts(1, "=====")
        && lines
            .get(2)
            .is_none_or(|next| next.is_empty() || next.starts_with("Index: "))
    {
        (
            format!(
                "the patch adds or deletes `{}` without a diff",
                &line["Index: ".len()..]
            ),
            "add or delete the file in the tree yourself",
        )
    } else {
        return None;
    };
    Some(
        INCOMPLETE
            .warning(format!("{what}. This change is not imported"))
            .help(help),
    )
}

/// Whether other programs' patches have such a line between their diffs, and descriptions hardly do.
pub fn belongs_to_diffs(line: &[u8]) -> bool {
    [
        "diff ",
        "--- ",
        "Index: ",
        "Only in ",
        "Binary file",
        "Files ",
    ]
    .iter()
    .any(|start| line.starts_with(start.as_bytes()))
}
