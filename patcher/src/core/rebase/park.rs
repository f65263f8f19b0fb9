//! Parks conflicts, so that a rebase can finish without them being resolved.
//!
//! The tree gets upstream's side of a parked conflict. Our side is saved in [`PARKED_FOLDER`], with
//! a note on how to finish it later.

use super::conflict::ConflictedFile;
use super::sides::{self, Side, Taken};
use crate::core::conflict;
use crate::core::diff::Change;
use crate::core::family::Entries;
use crate::core::file::File;
use crate::core::names::PARKED_FOLDER;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::text::push_lines;

const HEADER: &str = "patcher parked conflict, format 1";

/// The result of parking one file's conflicts.
pub struct Parking {
    /// The file that the tree gets; `None` if upstream has no such file.
    pub file: Option<File>,
    /// The files to save, by their paths within [`PARKED_FOLDER`].
    pub kept: Vec<(TreePath, File)>,
}

pub struct Parker<'a> {
    pub conflict: &'a ConflictedFile,
    pub rules: &'a Rules,
}

impl Parker<'_> {
    /// Replaces each conflict that is still in `current` with upstream's side, and saves the
    /// conflicts in a note. The rest of `current` stays, including what the user has already
    /// resolved.
    ///
    /// Returns `None` if the conflict is about the whole file, or if the markers are damaged or all
    /// gone. The caller then has to use [`Parker::whole`].
    pub fn lines(&self, current: &File) -> Option<Parking> {
        self.conflict.spans.as_ref()?;
        let rule = self.rules.text.rule(&self.conflict.path);
        let text = current.text(rule)?;
        let lines = text.lines();
        let Taken { body, conflicts } = sides::take(&text.body, Side::Theirs, |_| true).ok()?;
        let mut blocks = Vec::new();
        for Change { old, new } in &conflicts {
            blocks.extend_from_slice(format!("\nAt line {}:\n", new.start + 1).as_bytes());
            push_lines(&mut blocks, &lines[old.clone()]);
        }
        let rest = &lines[conflicts.last()?.old.end..];

        let file = File {
            mode: current.mode,
            content: text.with_body(body).encode().ok()?.into(),
        };
        if rest.iter().any(|line| conflict::is_marker(line))
            || self
                .conflict
                .error(Some(&file), false, self.rules)
                .is_some()
        {
            return None;
        }
        let state = "The tree has the new baseline's side of each conflict below.";
        Some(Parking {
            file: Some(file),
            kept: vec![self.conflict_note(state, &blocks)],
        })
    }

    /// Gives the tree upstream's version of the file, and saves `old_entries`, which are all the
    /// patches and files that the layers held for its family before the rebase.
    pub fn whole(&self, old_entries: Entries) -> Parking {
        let mut kept = Vec::new();
        let mut list = String::from("\n");
        for ((layer, name), file) in old_entries {
            let path = parked_path(&format!("{}/{name}", self.rules.stack[layer].name));
            list += &format!("    {PARKED_FOLDER}/{path}\n");
            kept.push((path, file));
        }
        let state = "The tree has the new baseline's version. What the layers contained is saved \
            in the files below. Remove those files too when you have finished.";
        kept.push(self.conflict_note(state, list.as_bytes()));
        Parking {
            file: self.conflict.upstream.clone(),
            kept,
        }
    }

    /// Returns the file `LAYER/PATH.conflict`, which says how to finish the conflict. `LAYER` is
    /// the lowest layer that conflicted. `state` is a sentence on what the tree has now, and
    /// `details` follow it.
    fn conflict_note(&self, state: &str, details: &[u8]) -> (TreePath, File) {
        let conflict = self.conflict;
        let file = self.rules.tree_file(&conflict.path);
        let layer = &conflict.layers[0];
        let head = format!(
            "{HEADER}\n\n{file} conflicts in {}: {}.\n\
             To finish: make the change in the tree, run `patcher extract-patches --default-layer {layer}`, \
             and remove this file.\n{state}\n",
            conflict.whose(),
            conflict.reason,
        );
        (
            parked_path(&format!("{layer}/{}.conflict", conflict.path)),
            File::regular([head.as_bytes(), details].concat()),
        )
    }
}

fn parked_path(path: &str) -> TreePath {
    TreePath::parse(path).expect("a layer's name is a folder's, and the rest is a valid path")
}
