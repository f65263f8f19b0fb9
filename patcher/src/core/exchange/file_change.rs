//! Writes the diff of one file for an export. It is a diff of the exact bytes, BOM and line ends
//! included, since git and GNU patch do not normalise them.

use std::collections::HashMap;

use crate::core::exchange::binary::{self, BinaryContent, LargeFile};
use crate::core::file::{Content, Digest, File, Mode};
use crate::core::patch::blob_id::blob_id;
use crate::core::patch::{DiffStyle, Operation, Patch};
use crate::core::path::TreePath;
use crate::core::text;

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

/// Draws two texts' hunks as git does.
pub type GitHunks<'a> = &'a dyn Fn(&[u8], &[u8]) -> Option<Vec<u8>>;

/// The files of some changes that are not loaded. Only git's dialect can do without their content.
pub type LargeFiles = HashMap<Digest, LargeFile>;

impl FileChange {
    pub fn path(&self) -> Option<&TreePath> {
        self.new
            .as_ref()
            .or(self.old.as_ref())
            .map(|(path, _)| path)
    }

    pub fn write(&self, dialect: Dialect) -> Vec<u8> {
        self.write_like(dialect, None, &LargeFiles::new())
    }

    /// With `git`, the hunks are drawn by git's diff, and the ids are cut to the given length.
    pub fn write_like(
        &self,
        dialect: Dialect,
        git: Option<(GitHunks, usize)>,
        large: &LargeFiles,
    ) -> Vec<u8> {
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
                    return [
                        deletion.write_like(dialect, git, large),
                        creation.write_like(dialect, git, large),
                    ]
                    .concat();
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
        let header_length = written.len();
        // With no hunks, GNU patch takes the name from this line, where a space would end it.
        if dialect == Dialect::Quilt && target.as_str().contains(' ') {
            let bare = format!("diff --git a/{target} b/{target}\n");
            if written.starts_with(bare.as_bytes()) {
                written.splice(
                    ..bare.len(),
                    format!("diff --git \"a/{target}\" \"b/{target}\"\n").into_bytes(),
                );
            }
        }
        if old.map(|file| &file.content) == new.map(|file| &file.content) {
            return written;
        }
        let sides = [old, new].map(|file| {
            file.map(|file| match &file.content {
                Content::Bytes(bytes) => BinaryContent::Bytes(bytes),
                Content::Streamed { digest, .. } => BinaryContent::Large(&large[digest]),
            })
        });
        let [old_id, new_id] = sides.map(|side| match side {
            None => "0".repeat(40),
            Some(BinaryContent::Bytes(bytes)) => blob_id(bytes),
            Some(BinaryContent::Large(file)) => file.id.clone(),
        });
        let mode = old_mode
            .filter(|_| old_mode == new_mode)
            .map(|mode| format!(" {}", mode.git_octal()));
        let [old, new] = sides.map(|side| side.unwrap_or(BinaryContent::Bytes(b"")));
        let texts = match (old, new) {
            (BinaryContent::Bytes(old), BinaryContent::Bytes(new))
                if dialect == Dialect::Quilt || !(old.contains(&0) || new.contains(&0)) =>
            {
                Some((old, new))
            }
            _ => None,
        };
        let length = git
            .filter(|_| texts.is_some())
            .map_or(40, |(_, length)| length.clamp(4, 40));
        written.extend(
            format!(
                "index {old_id:.length$}..{new_id:.length$}{}\n",
                mode.unwrap_or_default()
            )
            .bytes(),
        );
        if let Some((old, new)) = texts {
            patch.hunks = style.hunks(old, new);
            let own = patch.write(target, style).split_off(header_length);
            let names = text::lines(&own)
                .iter()
                .take(2)
                .map(|line| line.len())
                .sum();
            let hunks = git.and_then(|(draw, _)| draw(old, new));
            written.extend([&own[..names], hunks.as_deref().unwrap_or(&own[names..])].concat());
        } else {
            written.extend(binary::write(old, new));
        }
        written
    }
}
