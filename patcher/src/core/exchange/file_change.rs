//! Writes diffs of files' very bytes, as tools need them that know nothing of BOMs and line ends.

use crate::core::exchange::{binary, whole_content};
use crate::core::file::{File, Mode};
use crate::core::patch::{DiffStyle, Operation, Patch};
use crate::core::path::TreePath;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Git,
    /// GNU patch reads no binary patch, but takes any bytes in a hunk. Quilt cannot undo a rename.
    Quilt,
}

/// One file before and after; `None` where it does not exist.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub old: Option<(TreePath, File)>,
    pub new: Option<(TreePath, File)>,
}

impl FileChange {
    pub fn write(&self, dialect: Dialect) -> Vec<u8> {
        let (operation, target) = match (&self.old, &self.new) {
            (None, None) => return Vec::new(),
            (None, Some((path, _))) => (Operation::Create, path),
            (Some((path, _)), None) => (Operation::Delete, path),
            (Some((source, old)), Some((path, new))) => {
                let changes_kind = (old.mode == Mode::Link) != (new.mode == Mode::Link);
                if changes_kind
                    || dialect == Dialect::Quilt && (source != path || new.mode == Mode::Link)
                {
                    let (deletion, creation) = (
                        Self {
                            new: None,
                            ..self.clone()
                        },
                        Self {
                            old: None,
                            ..self.clone()
                        },
                    );
                    return [deletion.write(dialect), creation.write(dialect)].concat();
                }
                (
                    if source == path {
                        Operation::Modify
                    } else {
                        Operation::Rename(source.clone())
                    },
                    path,
                )
            }
        };
        let [old, new] = [&self.old, &self.new].map(|side| side.as_ref().map(|(_, file)| file));
        let (old_mode, new_mode) = (old.map(|file| file.mode), new.map(|file| file.mode));
        let mut patch = Patch {
            operation,
            old_mode,
            new_mode: new_mode.filter(|_| new_mode != old_mode),
            ..Patch::default()
        };
        let style = DiffStyle::default();
        let mut written = patch.write(target, style);
        let (old, new) = (old.map(whole_content), new.map(whole_content));
        if old == new {
            return written;
        }

        let header_length = written.len();
        let [old_id, new_id] =
            [&old, &new].map(|bytes| bytes.map_or("0".repeat(40), binary::blob_id));
        let mode = old_mode
            .filter(|_| old_mode == new_mode)
            .map(|mode| format!(" {}", mode.git_octal()));
        written.extend(format!("index {old_id}..{new_id}{}\n", mode.unwrap_or_default()).bytes());
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        if dialect == Dialect::Git && (old.contains(&0) || new.contains(&0)) {
            written.extend(binary::write(old, new));
        } else {
            patch.hunks = style.hunks(old, new);
            written.extend(&patch.write(target, style)[header_length..]);
        }
        written
    }
}
