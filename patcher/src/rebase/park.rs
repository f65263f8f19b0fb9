//! Conflicts that a rebase left for later, as tracked files.

use super::conflict::{Conflict, DIVIDER};
use crate::diagnostic::Result;
use crate::disk::scan::{Role, Scan};
use crate::fork::Fork;
use crate::fork::inputs::{Group, Inputs};
use crate::model::file::File;
use crate::model::merge::{is_conflict_marker, push_lines};
use crate::model::path::{Patterns, TreePath};
use crate::model::text::TextRule;

pub const FOLDER: &str = "rebase-parked";

const HEADER: &str = "patcher parked conflict, format 1";

/// The parked files, by their paths from the fork's folder.
pub fn parked(fork: &Fork) -> Result<Vec<String>> {
    let scan = Scan {
        folder: &fork.root().join(FOLDER),
        name: FOLDER,
        role: Role::Tree,
        mount: None,
        ignore: &Patterns::default(),
    };
    Ok(scan.run(&fork.store)?.keys().map(|path| format!("{FOLDER}/{path}")).collect())
}

/// One file's conflicts, settled upstream's way for now.
pub struct Parking {
    /// What the tree gets.
    pub file: Option<File>,
    /// By their paths in [`FOLDER`].
    pub kept: Vec<(TreePath, File)>,
}

pub struct Parker<'a> {
    pub conflict: &'a Conflict,
    /// The conflict's family, and the layers, as they were.
    pub group: &'a Group,
    pub old: &'a Inputs,
}

impl Parker<'_> {
    /// Parks the conflicts that are still drawn in `current`, and keeps the rest of it. `None` when
    /// the conflict is about the whole file, or its markers are no longer complete.
    pub fn lines(&self, current: &File) -> Option<Parking> {
        self.conflict.lines.as_ref()?;
        let rule: TextRule = self.old.rules.text.rule(&self.conflict.summary.path);
        let text = current.text(rule)?;
        let lines = text.lines();
        let (mut body, mut blocks, mut rest) = (Vec::new(), Vec::new(), &lines[..]);
        while let Some(start) = rest.iter().position(|line| line.starts_with(b"<<<<<<< layer")) {
            let end = start + rest[start..].iter().position(|line| line.starts_with(b">>>>>>> new baseline"))?;
            let block = &rest[start..=end];
            let base = block.iter().position(|line| line.starts_with(b"|||||||")).unwrap_or(0);
            let mut dividers = (base..block.len()).filter(|&at| block[at].trim_ascii_end() == DIVIDER.trim_ascii_end());
            let (Some(divider), None) = (dividers.next(), dividers.next()) else { return None };
            push_lines(&mut body, &rest[..start]);
            let line = 1 + memchr::memchr_iter(b'\n', &body).count();
            blocks.extend_from_slice(format!("\nAt line {line}:\n").as_bytes());
            push_lines(&mut blocks, block);
            push_lines(&mut body, &block[divider + 1..block.len() - 1]);
            rest = &rest[end + 1..];
        }
        push_lines(&mut body, rest);
        let file = File { mode: current.mode, content: text.with_body(body).encode().ok()?.into() };
        let is_complete = !blocks.is_empty() && !rest.iter().any(|line| is_conflict_marker(line));
        let state = "The tree has the new baseline's side of each conflict below.";
        (is_complete && self.conflict.summary.error(Some(&file), false, &self.old.rules).is_none())
            .then(|| Parking { file: Some(file), kept: vec![self.note(state, &blocks)] })
    }

    /// Parks all that the layers did to the file.
    pub fn whole(&self) -> Result<Parking> {
        let mut kept = Vec::new();
        let mut list = String::from("\n");
        for ((layer, name), file) in self.old.sources(self.group)?.entries {
            let path = below(&format!("{}/{name}", self.old.rules.stack[layer].name));
            list += &format!("    {FOLDER}/{path}\n");
            kept.push((path, file));
        }
        let state =
            "The tree is as the new baseline has it. What the layers held is in the files below; remove them too.";
        kept.push(self.note(state, list.as_bytes()));
        Ok(Parking { file: self.conflict.upstream.clone(), kept })
    }

    fn note(&self, state: &str, details: &[u8]) -> (TreePath, File) {
        let summary = &self.conflict.summary;
        let (file, layer) = (self.old.rules.tree_file(&summary.path), &summary.layers[0]);
        let head = format!(
            "{HEADER}\n\n{file} conflicts in {}: {}.\n\
             To finish: make the change in the tree, run `patcher extract-patches --default-layer {layer}`, \
             and remove this file.\n{state}\n",
            summary.whose(),
            summary.reason,
        );
        (below(&format!("{layer}/{}.conflict", summary.path)), File::regular([head.as_bytes(), details].concat()))
    }
}

fn below(path: &str) -> TreePath {
    TreePath::parse(path).expect("a layer's name is a folder's, and the rest is a valid path")
}
