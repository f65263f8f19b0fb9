//! A fork of one file, for the tests of the core.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::diagnostic::Result;
use super::family::{Family, OnMiss, Sources};
use super::file::File;
use super::path::TreePath;
use super::rewrite::Rewrite;
use super::route::{Choices, Edits, Routed};
use super::rules::Rules;
use super::stack::{Layer, LayerId, LayerSet};
use super::text;

pub struct Model {
    pub rules: Rules,
    pub sources: Sources,
    pub path: TreePath,
}

impl Model {
    pub fn new(layers: usize, baseline: Vec<u8>) -> Self {
        let mut rules = Rules::default();
        for number in 0..layers {
            let (name, base) = (format!("layer{number}"), rules.stack.all());
            rules.stack.push(Layer {
                folder: name.clone(),
                name,
                base,
                is_mod: false,
                frozen: false,
            });
        }
        let path = TreePath::parse("a.txt").unwrap();
        let sources = Sources {
            baseline: [(path.clone(), File::regular(baseline))].into(),
            ..Sources::default()
        };
        Self {
            rules,
            sources,
            path,
        }
    }

    /// The file as a fresh bootstrap of `layers` gives it.
    pub fn generate(&self, layers: &LayerSet) -> Vec<u8> {
        let family = Family::weave(&self.sources, layers, &self.rules, OnMiss::Skip);
        assert_eq!(family.diagnostics(layers, &self.rules), []);
        family.files(layers, &self.rules).unwrap()[&self.path]
            .file
            .content
            .bytes()
            .unwrap()
            .to_vec()
    }

    pub fn extract(&mut self, content: Option<Vec<u8>>, choices: &Choices) -> Result<Vec<Routed>> {
        let files = content
            .map(|content| (self.path.clone(), Some(File::regular(content))))
            .into_iter()
            .collect();
        let rewrite = Rewrite {
            rules: &self.rules,
            choices,
            on_miss: OnMiss::Skip,
            add_markers: None,
            force: false,
            is_proven_later: false,
        };
        let rewritten = rewrite.family(
            &self.sources,
            &Edits {
                files,
                ..Edits::default()
            },
        )?;
        self.sources.entries = rewritten.entries;
        Ok(rewritten.routed)
    }

    pub fn layer(&self, index: usize) -> LayerId {
        self.rules.stack.ids().nth(index).unwrap()
    }

    /// The file as the layer with this index leaves it.
    pub fn through(&self, index: usize) -> Vec<u8> {
        self.generate(&self.rules.stack.through(self.layer(index)))
    }

    /// Extracts `content` into the layer with this index.
    pub fn edit(&mut self, index: usize, content: Vec<u8>) {
        let choices = Choices {
            shown: self.rules.stack.all(),
            layer: Some(self.layer(index)),
            ..Choices::default()
        };
        self.extract(Some(content), &choices).unwrap();
    }

    /// For each line, how many more times it stands in the file with the layer than without.
    pub fn effect(&self, layer: LayerId) -> BTreeMap<Vec<u8>, isize> {
        let mut effect = BTreeMap::new();
        for (layers, sign) in [
            (self.rules.stack.through(layer), 1),
            (self.rules.stack[layer].base.clone(), -1),
        ] {
            for line in text::lines(&self.generate(&layers)) {
                *effect.entry(line.to_vec()).or_default() += sign;
            }
        }
        effect.retain(|_, times| *times != 0);
        effect
    }
}

/// Twenty numbered lines, with some replaced.
pub fn numbered(changes: &[(usize, &str)]) -> Vec<u8> {
    let line = |number| {
        changes
            .iter()
            .find(|(at, _)| *at == number)
            .map_or(format!("line {number}\n"), |(_, text)| format!("{text}\n"))
    };
    (1..=20).map(line).collect::<String>().into_bytes()
}

pub fn repetitive_line(random: &mut Rng) -> String {
    format!(
        "{}\n",
        random
            .choice(["}", "}", "", "{", "a();", "b();", "c();", "return;"])
            .unwrap()
    )
}

pub fn edited(
    random: &mut Rng,
    text: &[u8],
    mut new_line: impl FnMut(&mut Rng) -> String,
) -> Vec<u8> {
    let mut lines: Vec<Vec<u8>> = text::lines(text).into_iter().map(<[u8]>::to_vec).collect();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=lines.len());
        let end = lines.len().min(start + random.usize(..4));
        let new: Vec<_> = (0..random.usize(..4))
            .map(|_| new_line(random).into_bytes())
            .collect();
        lines.splice(start..end, new);
    }
    lines.concat()
}
