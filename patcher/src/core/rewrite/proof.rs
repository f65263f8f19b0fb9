//! Proves that rewritten patches are right: applies them to the baseline from scratch, as a fresh
//! checkout would, and compares the result with the files that they are meant to produce.
//!
//! Every command that writes patches checks them with a [`Proof`], either while it rewrites a family or
//! when its draft is committed. A fault in routing, diffing or merging is then a refusal and not a lost edit.

use super::style::style_lost;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::core::family::{Family, Generated, OnMiss, Sources, is_held_conflict};
use crate::core::file::{File, FileMap};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::LayerSet;

const NOT_REPRODUCED: Code = Code::problem("not-reproduced");

/// A family woven from the layer files that are about to be written, and from nothing else.
pub struct Proof<'a> {
    pub family: Family,
    rules: &'a Rules,
}

/// A file that is generated with the intended text, but with another BOM or other line ends.
pub struct StyleDifference {
    pub path: TreePath,
    /// `None` if the difference is expected, as in a vanilla file, which keeps the baseline's style.
    pub warning: Option<Diagnostic>,
}

/// Applies the `usable` layers of `stored`, and fails unless the layers `shown` generate `wanted`.
/// Returns the newly woven family.
pub fn prove(
    stored: &Sources,
    usable: &LayerSet,
    shown: &LayerSet,
    wanted: &FileMap,
    rules: &Rules,
) -> Result<Family> {
    let proof = Proof::apply(stored, usable, rules, OnMiss::Skip);
    proof.compare(shown, wanted)?;
    Ok(proof.family)
}

impl<'a> Proof<'a> {
    pub fn apply(stored: &Sources, layers: &LayerSet, rules: &'a Rules, on_miss: OnMiss) -> Self {
        Self {
            family: Family::weave(stored, layers, rules, on_miss),
            rules,
        }
    }

    /// Fails unless every patch applied, and the layers `shown` generate the `wanted` files and no others.
    pub fn compare(&self, shown: &LayerSet, wanted: &FileMap) -> Result<Vec<StyleDifference>> {
        Failure::unless_empty(self.family.clashes(shown, self.rules))?;
        let generated = self.family.files(shown, self.rules)?;
        let has_failed = self
            .family
            .errors()
            .any(|problem| !is_held_conflict(&problem.diagnostic));
        let unwanted = generated.keys().filter(|path| !wanted.contains_key(*path));
        let mut differences = Vec::new();
        for path in wanted.keys().chain(unwanted) {
            if has_failed {
                return Err(self.not_reproduced(path).into());
            }
            differences.extend(self.compare_file(
                shown,
                path,
                generated.get(path),
                wanted.get(path),
            )?);
        }
        Ok(differences)
    }

    /// Compares the file that the layers `shown` generate at `path` with the intended one. `None` means
    /// that there is no file. Fails if they differ in anything but the BOM and line ends.
    pub fn compare_file(
        &self,
        shown: &LayerSet,
        path: &TreePath,
        generated: Option<&Generated>,
        wanted: Option<&File>,
    ) -> Result<Option<StyleDifference>> {
        if generated.map(|generated| &generated.file) == wanted {
            return Ok(None);
        }
        if let Some((generated, wanted)) = generated.zip(wanted)
            && generated
                .file
                .reads_like(wanted, self.rules.text.rule(path))
        {
            return Ok(Some(StyleDifference {
                path: path.clone(),
                warning: style_lost(&self.family, generated, wanted, path, shown, self.rules),
            }));
        }
        Err(self.not_reproduced(path).into())
    }

    fn not_reproduced(&self, path: &TreePath) -> Diagnostic {
        let stack = &self.rules.stack;
        let mut error = NOT_REPRODUCED
            .error(
                "patcher could not make patches that reproduce this file, so it did not write \
                 any",
            )
            .in_file(self.rules.tree_file(path));
        if let Some(problem) = self.family.errors().next() {
            error = error.note(format!(
                "in layer `{}`: {}",
                stack[problem.layer].name, problem.diagnostic.message
            ));
        }
        let has_mods = self
            .family
            .layers()
            .into_iter()
            .any(|layer| stack[layer].is_mod);
        let help = if has_mods {
            "put the lines that different mods insert at the same place in the order of the \
             mods' names, which is the order in which they are applied. Alternatively, extract \
             in a tree that was generated without the other mods"
        } else {
            "extract the edit in smaller steps, or use `--layer` to extract all of it to the top \
             layer"
        };
        error.help(help)
    }
}
