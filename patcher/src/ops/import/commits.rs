//! Reads a range of git commits as patches.

use std::path::Path;

use crate::core::diagnostic::Result;
use crate::core::exchange::apply::Incoming;
use crate::core::exchange::file_change::{Dialect, FileChange};
use crate::core::exchange::parse::{Message, UNREADABLE};
use crate::core::exchange::{description, parse};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::sys::feedback::Feedback;
use crate::sys::git::log;
use crate::sys::git::log::{Logged, LoggedFile};
use crate::workspace::intake::submodule_left_out;

/// A merge counts as one change, against its first parent.
pub fn read_commits(path: &Path, range: &str, feedback: &Feedback) -> Result<Vec<Incoming>> {
    log::read_commits(path, range, |commit| patch_of(commit, feedback))
}

/// The commit's parent need not be the fork's tree, so its files become hunks, which are applied like any other.
fn patch_of(
    Logged {
        name: source,
        author,
        time,
        message: text,
        changes,
    }: Logged,
    feedback: &Feedback,
) -> Result<Incoming> {
    let side = |side: Option<LoggedFile>| -> Result<Option<(TreePath, File)>> {
        let Some(LoggedFile { path, file }) = side else {
            return Ok(None);
        };
        let shown = String::from_utf8_lossy(&path);
        let Some(file) = file else {
            feedback.report(submodule_left_out(&shown).in_file(&source));
            return Ok(None);
        };
        let path = str::from_utf8(&path)
            .map_err(|_| "is not UTF-8")
            .and_then(TreePath::parse)
            .map_err(|why| {
                UNREADABLE
                    .error(format!("the path `{shown}` {why}"))
                    .in_file(&source)
                    .help("rename the file in that commit")
            })?;
        Ok(Some((path, file)))
    };
    let mut written = Vec::new();
    for [old, new] in changes {
        written.extend(
            FileChange {
                old: side(old)?,
                new: side(new)?,
            }
            .write(Dialect::Git),
        );
    }
    let mut message = parse::messages(&source, &written)?
        .pop()
        .unwrap_or(Message {
            line: 1,
            ..Message::default()
        });
    message.info.author = description::author(&author.0, &author.1);
    message.info.date = description::date_of(time);
    description::add_text(&mut message.info, &text);
    Ok(Incoming::new(
        source,
        message.info.summary.clone().unwrap_or_default(),
        message,
    ))
}
