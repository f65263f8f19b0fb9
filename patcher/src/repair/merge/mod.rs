//! The git merge driver.

mod canvas;
mod combine;
mod install;
mod transplant;

use std::path::{Path, PathBuf};

use git2::{MergeFileInput, MergeFileOptions};
use serde::Serialize;

use self::combine::Versions;
use crate::diagnostic::{Code, IO, Result, collect_all};
use crate::disk::state::Selection;
use crate::disk::{read, write};
use crate::feedback::Feedback;
use crate::fork::Fork;
use crate::model::family::{Family, OnMiss};
use crate::model::patch::{Operation, Patch};
use crate::model::path::TreePath;
use crate::settings::document::Document;
use crate::settings::folder::{Folder, real_path};
use crate::settings::{self, MODS_FOLDER, Settings};

const CONFLICT: Code = Code::problem("merge-conflict");
const CHECK: Code = Code::problem("merge-needs-check");

/// What git hands over.
pub struct Files {
    /// The common ancestor's, ours and theirs. The result replaces ours.
    pub versions: [PathBuf; 3],
    /// Where the result will stand.
    pub path: PathBuf,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergedAs {
    Code,
    Text,
}

/// Where in a fork a patch lies.
struct Location {
    root: PathBuf,
    settings: Settings,
    layer: Folder,
    target: TreePath,
}

/// A conflict is reported as an error, after the result is written. `name` is the patch's, for diagnostics.
pub fn run(files: &Files, name: &str, feedback: &Feedback) -> Result<MergedAs> {
    let versions = collect_all(files.versions.iter().map(|path| read::text_file(path, &path.to_string_lossy())))?;
    let in_layer = Location::of(&real_path(&files.path), feedback);
    let parsed = in_layer.and_then(|location| match location.parse(&versions) {
        Ok(patches) => Some((location, patches)),
        Err(failure) => {
            let warning = CHECK.warning("a version of this patch cannot be read, so it was merged as text");
            let warning = warning.in_file(location.file()).note(&failure.0[0].message);
            feedback.report(warning.help("run `patcher repair` after the merge"));
            None
        }
    });
    let (merged, merged_as) = match parsed {
        Some((location, patches)) => (location.merge(&patches, feedback), MergedAs::Code),
        None => (merge_as_text(&versions, name, feedback)?, MergedAs::Text),
    };
    write::replace(&files.versions[1], merged).map(|()| merged_as)
}

impl Location {
    /// `None` for a file outside any layer.
    fn of(path: &Path, feedback: &Feedback) -> Option<Self> {
        path.ancestors().skip(1).find_map(|root| {
            let bytes = read::optional(&root.join(settings::FILE)).ok()??;
            let settings =
                Document::decode(settings::FILE, &bytes).and_then(|document| Settings::read(&document, root));
            let Ok(settings) = settings else {
                let warning = CHECK.warning("the settings cannot be read, so this fork's patches are merged as text");
                feedback.report(warning.in_file(settings::FILE).help("run `patcher status` to see why"));
                return None;
            };
            let in_mods = path.strip_prefix(root.join(MODS_FOLDER)).ok().and_then(|rest| rest.iter().next()?.to_str());
            let of_mod = in_mods.map(|name| Folder::new(&format!("{MODS_FOLDER}/{name}/patches")));
            let (layer, target) = settings.layers.iter().cloned().chain(of_mod).find_map(|layer| {
                let name =
                    path.strip_prefix(layer.resolve(root)).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
                Some((layer, TreePath::parse(&name).ok()?.patch_target()?))
            })?;
            Some(Self { root: root.to_owned(), settings, layer, target })
        })
    }

    /// The patch's path from the fork's folder.
    fn file(&self) -> String {
        format!("{}/{}", self.layer, self.target.patch_name())
    }

    fn parse(&self, versions: &[Vec<u8>]) -> Result<Versions> {
        let parse = |bytes: &[u8]| {
            let patch = Patch::parse(&self.file(), bytes, self.settings.text.rule(&self.target));
            patch.map(|patch| Patch { saved: Some(bytes.to_vec().into()), ..patch })
        };
        // Git gives an empty ancestor where both branches added the patch.
        let base = (!versions[0].is_empty()).then(|| parse(&versions[0])).transpose()?;
        Ok(Versions { base, ours: parse(&versions[1])?, theirs: parse(&versions[2])? })
    }

    fn merge(&self, versions: &Versions, feedback: &Feedback) -> Vec<u8> {
        let source = self.text_below(&versions.ours.operation);
        let combined = versions.combine(source.as_deref(), self.settings.diff);
        let checks = [
            (
                combined.has_both_descriptions,
                "both branches changed the same lines of the description, so it now holds both versions",
                "edit the text at the top of the patch",
            ),
            (
                combined.is_approximate,
                "the branches differ in what lies below this patch, so its hunks may be shifted or stale",
                "run `patcher repair` after the merge",
            ),
            (
                combined.is_void,
                "between them the branches undid all that this patch did",
                "remove it with `git rm` after the merge",
            ),
        ];
        for (_, message, help) in checks.into_iter().filter(|(applies, ..)| *applies) {
            feedback.report(CHECK.warning(message).in_file(self.file()).help(help));
        }
        if combined.has_conflicts {
            let error = CONFLICT.error(format!("the two branches' changes to `{}` conflict", self.target));
            let steps = format!(
                "run `patcher repair` and `patcher bootstrap --conflicts`, resolve the markers in `{}/{}`, \
                 run `patcher extract-patches`, then `git add` the patches",
                self.settings.tree, self.target
            );
            feedback.report(error.in_file(self.file()).help(steps));
        }
        let rule = self.settings.text.rule(&self.target);
        combined.patch.write_over(Some(&versions.ours), &[&versions.theirs], &self.target, rule, self.settings.diff)
    }

    /// The text below the layer in the working copy, if it is to be had without fetching or running anything.
    fn text_below(&self, operation: &Operation) -> Option<Vec<u8>> {
        if self.settings.baselines.iter().any(|baseline| baseline.folder().is_none()) {
            return None;
        }
        let silent = Feedback::default();
        let inputs = Fork::open(&self.root, &silent).ok()?.inputs(&Selection::default()).ok()?;
        let rules = &inputs.rules;
        let layer = rules.stack.ids().find(|&layer| rules.stack[layer].folder == self.layer.as_str())?;
        let sources = inputs.sources(inputs.groups([operation.source().unwrap_or(&self.target)], &[]).first()?).ok()?;
        let family = Family::weave(&sources, &rules.stack[layer].base, rules, OnMiss::Skip);
        if family.problems.iter().any(|problem| problem.diagnostic.is_error()) {
            return None;
        }
        super::text_below(&family, &sources, rules, layer, &self.target, operation)
    }
}

/// What git would do without a driver.
fn merge_as_text(versions: &[Vec<u8>], name: &str, feedback: &Feedback) -> Result<Vec<u8>> {
    let conflict = CONFLICT.error("the two branches' versions of this file conflict as text").in_file(name);
    if versions.iter().any(|version| version.contains(&0)) {
        feedback.report(conflict.help("it cannot hold markers, so ours was kept: choose a version, then `git add` it"));
        return Ok(versions[1].clone());
    }
    let merge = || {
        // Unlike `merge_file`, this starts libgit2.
        git2::Config::new()?;
        let [base, ours, theirs] = [0, 1, 2].map(|index| {
            let mut input = MergeFileInput::new();
            input.content(&versions[index]);
            input
        });
        git2::merge_file(&base, &ours, &theirs, Some(MergeFileOptions::new().our_label("ours").their_label("theirs")))
    };
    let merged = merge().map_err(|error| {
        IO.error(format!("cannot merge this file: {}", error.message())).in_file(name).help("merge it by hand")
    })?;
    if !merged.is_automergeable() {
        feedback.report(conflict.help("resolve the markers in the file, then `git add` it"));
    }
    Ok(merged.content().to_vec())
}
