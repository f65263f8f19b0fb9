//! A diff for people to read: of normalised text, with a line in place of what hunks cannot show.

use super::{DiffStyle, Hunk, Operation, Patch, Sign};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::text::TextRule;

pub struct ReadableDiff {
    pub path: TreePath,
    pub patch: Patch,
    remark: String,
}

impl ReadableDiff {
    pub fn new(path: &TreePath, old: Option<&File>, new: Option<&File>, rule: TextRule) -> Self {
        let style = DiffStyle::default();
        let operation = match (old, new) {
            (None, _) => Operation::Create,
            (_, None) => Operation::Delete,
            _ => Operation::Modify,
        };
        let body =
            |file: Option<&File>| file.map_or(Some(Vec::new()), |file| Some(file.text(rule)?.body));
        let bodies = body(old).zip(body(new));
        let hunks = bodies
            .as_ref()
            .map(|(old, new)| style.hunks(old, new))
            .unwrap_or_default();
        let (old_mode, new_mode) = (old.map(|file| file.mode), new.map(|file| file.mode));
        let remark = match old.zip(new) {
            Some((old, new)) if old.content == new.content => String::new(),
            _ if bodies.is_none() => format!("Binary files a/{path} and b/{path} differ\n"),
            Some(_) if hunks.is_empty() => {
                "Only the byte order mark (BOM), the encoding or the line endings differ\n"
                    .to_owned()
            }
            _ => String::new(),
        };
        let patch = Patch {
            operation,
            old_mode,
            new_mode: new_mode.filter(|_| new_mode != old_mode),
            hunks,
            ..Patch::default()
        };
        Self {
            path: path.clone(),
            patch,
            remark,
        }
    }

    pub fn count(&self, sign: Sign) -> usize {
        self.patch
            .hunks
            .iter()
            .flat_map(Hunk::lines)
            .filter(|line| line.sign == sign)
            .count()
    }

    pub fn write(&self) -> Vec<u8> {
        [
            &self.patch.write(&self.path, DiffStyle::default()),
            self.remark.as_bytes(),
        ]
        .concat()
    }
}
