//! Conflicts that a rebase left for later, as tracked files.

use super::conflict::{ConflictedFile, is_from_a_rebase};
use crate::core::conflict;
use crate::core::family::Entries;
use crate::core::file::File;
use crate::core::names::PARKED_FOLDER;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::text::{TextRule, push_lines};

const HEADER: &str = "patcher parked conflict, format 1";

/// One file's conflicts, settled upstream's way for now.
pub struct Parking {
    /// What the tree gets.
    pub file: Option<File>,
    /// By their paths in [`PARKED_FOLDER`].
    pub kept: Vec<(TreePath, File)>,
}

pub struct Parker<'a> {
    pub conflict: &'a ConflictedFile,
    pub rules: &'a Rules,
}

impl Parker<'_> {
    /// Parks the conflicts that are still drawn in `current`, and keeps the rest of it. `None` when
    /// the conflict is about the whole file, or its markers are no longer complete.
    pub fn lines(&self, current: &File) -> Option<Parking> {
        self.conflict.spans.as_ref()?;
        let rule: TextRule = self.rules.text.rule(&self.conflict.path);
        let text = current.text(rule)?;
        let lines = text.lines();
        let (mut body, mut blocks, mut at) = (Vec::new(), Vec::new(), 0);
        for found in conflict::find(lines.iter().copied(), is_from_a_rebase) {
            push_lines(&mut body, &lines[at..found.lines.start]);
            let line = 1 + memchr::memchr_iter(b'\n', &body).count();
            blocks.extend_from_slice(format!("\nAt line {line}:\n").as_bytes());
            at = found.lines.end;
            push_lines(&mut blocks, &lines[found.lines]);
            push_lines(&mut body, &lines[found.versions?.theirs]);
        }
        let rest = &lines[at..];
        push_lines(&mut body, rest);
        let file = File {
            mode: current.mode,
            content: text.with_body(body).encode().ok()?.into(),
        };
        let is_complete = !blocks.is_empty() && !rest.iter().any(|line| conflict::is_marker(line));
        let state = "The tree has the new baseline's side of each conflict below.";
        (is_complete
            && self
                .conflict
                .error(Some(&file), false, self.rules)
                .is_none())
        .then(|| Parking {
            file: Some(file),
            kept: vec![self.note(state, &blocks)],
        })
    }

    /// Parks all that the layers did to the file: its family's `old_entries`.
    pub fn whole(&self, old_entries: Entries) -> Parking {
        let mut kept = Vec::new();
        let mut list = String::from("\n");
        for ((layer, name), file) in old_entries {
            let path = below(&format!("{}/{name}", self.rules.stack[layer].name));
            list += &format!("    {PARKED_FOLDER}/{path}\n");
            kept.push((path, file));
        }
        let state = "The tree is as the new baseline has it. What the layers held is in the files below; remove them too.";
        kept.push(self.note(state, list.as_bytes()));
        Parking {
            file: self.conflict.upstream.clone(),
            kept,
        }
    }

    fn note(&self, state: &str, details: &[u8]) -> (TreePath, File) {
        let conflict = self.conflict;
        let (file, layer) = (self.rules.tree_file(&conflict.path), &conflict.layers[0]);
        let head = format!(
            "{HEADER}\n\n{file} conflicts in {}: {}.\n\
             To finish: make the change in the tree, run `patcher extract-patches --default-layer {layer}`, \
             and remove this file.\n{state}\n",
            conflict.whose(),
            conflict.reason,
        );
        (
            below(&format!("{layer}/{}.conflict", conflict.path)),
            File::regular([head.as_bytes(), details].concat()),
        )
    }
}

fn below(path: &str) -> TreePath {
    TreePath::parse(path).expect("a layer's name is a folder's, and the rest is a valid path")
}
