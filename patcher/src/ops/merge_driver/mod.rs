//! The git merge driver.

mod install;
mod lock;

use crate::core::code::Syntax;
use crate::core::patch::may_hold_delta;
use crate::core::repair::NEEDS_CHECK;
use crate::core::repair::settings::merge_settings;
use crate::core::text;
use crate::core::text::TextRule;
use crate::workspace::layer_plan::PATCHES;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::install::install;
use crate::core::diagnostic::{Code, IO, Result, collect_all};
use crate::core::document::Document;
use crate::core::family::{Family, OnMiss};
use crate::core::folder::Folder;
use crate::core::names::{LOCK_FILE, MODS_FOLDER, SETTINGS_FILE};
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::repair::combine::Versions;
use crate::core::stack::Selection;
use crate::snapshot::settings::Settings;
use crate::sys::feedback::Feedback;
use crate::sys::path::real_path;
use crate::sys::process::git;
use crate::sys::{path, read, write};
use crate::workspace::Workspace;

const CONFLICT: Code = Code::problem("merge-conflict");

/// The files that git passes to the driver.
pub struct Handover {
    /// The common ancestor's, ours and theirs. The result replaces ours.
    pub versions: [PathBuf; 3],
    /// Where the result will stand.
    pub path: PathBuf,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergedAs {
    Code,
    Settings,
    Text,
}

/// Where in a fork a patch lies.
struct PatchSite {
    root: PathBuf,
    settings: Settings,
    layer: Folder,
    target: TreePath,
}

/// A conflict is reported as an error, after the result is written. `name` is the patch's, for diagnostics.
pub fn run(files: &Handover, name: &str, feedback: &Feedback) -> Result<MergedAs> {
    let versions = collect_all(
        files
            .versions
            .iter()
            .map(|path| read::text_file(path, &path.to_string_lossy())),
    )?;
    if files.path.ends_with(SETTINGS_FILE)
        && let Some(merged) = merge_as_settings(&versions, &files.path, name, feedback)
    {
        return write::replace(&files.versions[1], merged).map(|()| MergedAs::Settings);
    }
    if files.path.ends_with(LOCK_FILE)
        && let Some(merged) = lock::merge(&versions)
    {
        return write::replace(&files.versions[1], merged).map(|()| MergedAs::Settings);
    }
    // Two binary patches always conflict as text, as each names its result.
    let is_binary = versions.iter().any(|version| {
        may_hold_delta(version)
            && Patch::parse(name, version, TextRule::Auto).is_ok_and(|patch| patch.delta.is_some())
    });
    let in_layer =
        PatchSite::of(&real_path(&files.path), &versions[1], feedback).filter(|_| !is_binary);
    let parsed = in_layer.and_then(|location| match location.parse(&versions) {
        Ok(patches) => Some((location, patches)),
        Err(failure) => {
            let warning = NEEDS_CHECK.warning(
                "one version of this patch cannot be read, so it was merged as plain text",
            );
            let warning = warning.in_file(location.file()).note(&failure.0[0].message);
            feedback.report(warning.help("run `patcher repair` after the merge"));
            None
        }
    });
    let (merged, merged_as) = match parsed {
        Some((location, patches)) => (location.merge(&patches, feedback), MergedAs::Code),
        None => (
            merge_as_text(&files.versions, &versions, name, feedback)?,
            MergedAs::Text,
        ),
    };
    write::replace(&files.versions[1], merged).map(|()| merged_as)
}

/// Returns the layer of the patch at `path`, if the other branch has renamed that layer, so that the settings
/// here do not list it yet. It lies beside the layers that they list, and the patch's header tells where its
/// folder ends: `+++ b/src/a.c` in `patches/new/src/a.c.patch` gives `patches/new`.
fn renamed_layer(path: &Path, patch: &[u8], settings: &Settings) -> Option<Folder> {
    let header = text::lines(patch)
        .into_iter()
        .find_map(|line| line.strip_prefix(b"+++ b/"))?;
    let ending = format!("/{}.patch", str::from_utf8(header.trim_ascii_end()).ok()?);
    let folder = Folder::new(path::with_slashes(path).strip_suffix(&ending)?);
    // The only layer, `patches`, moves to a folder inside itself.
    let mut parents = settings.layers.iter().map(|layer| {
        if layer.as_str() == PATCHES {
            PATCHES
        } else {
            layer.parent()
        }
    });
    parents
        .any(|parent| parent == folder.parent())
        .then_some(folder)
}

impl PatchSite {
    /// `None` for a file outside any layer. `patch` is one version of it.
    fn of(path: &Path, patch: &[u8], feedback: &Feedback) -> Option<Self> {
        path.ancestors().skip(1).find_map(|root| {
            let bytes = read::optional(&root.join(SETTINGS_FILE)).ok()??;
            let settings = Document::decode(SETTINGS_FILE, &bytes)
                .and_then(|document| Settings::read(document, root));
            let Ok(settings) = settings else {
                let warning = NEEDS_CHECK.warning(
                    "`patcher.toml` cannot be read, so this fork's patches are merged as plain \
                     text",
                );
                feedback.report(
                    warning
                        .in_file(SETTINGS_FILE)
                        .help("run `patcher status` to see why"),
                );
                return None;
            };
            let in_mods = path
                .strip_prefix(root.join(MODS_FOLDER))
                .ok()
                .and_then(|rest| rest.iter().next()?.to_str());
            let of_mod = in_mods.map(|name| Folder::new(&format!("{MODS_FOLDER}/{name}/patches")));
            let (layer, target) = renamed_layer(path.strip_prefix(root).ok()?, patch, &settings)
                .into_iter()
                .chain(settings.layers.iter().cloned())
                .chain(of_mod)
                .find_map(|layer| {
                    let name = path::tree_path(path.strip_prefix(layer.resolve(root)).ok()?)?;
                    Some((layer, name.patch_target()?))
                })?;
            Some(Self {
                root: root.to_owned(),
                settings,
                layer,
                target,
            })
        })
    }

    /// The patch's path from the fork's folder.
    fn file(&self) -> String {
        format!("{}/{}", self.layer, self.target.patch_name())
    }

    fn parse(&self, versions: &[Vec<u8>]) -> Result<Versions> {
        let parse = |bytes: &[u8]| {
            let patch = Patch::parse(&self.file(), bytes, self.settings.text.rule(&self.target));
            patch.map(|patch| Patch {
                saved: Some(bytes.to_vec().into()),
                ..patch
            })
        };
        // Git gives an empty ancestor where both branches added the patch.
        let base = (!versions[0].is_empty())
            .then(|| parse(&versions[0]))
            .transpose()?;
        Ok(Versions {
            base,
            ours: parse(&versions[1])?,
            theirs: parse(&versions[2])?,
        })
    }

    fn merge(&self, versions: &Versions, feedback: &Feedback) -> Vec<u8> {
        let source = self.text_below(&versions.ours.operation);
        let combined = versions.combine(
            source.as_deref(),
            Syntax::or_plain(&self.target),
            self.settings.diff,
        );
        let checks = [
            (
                combined.has_both_descriptions,
                "both branches changed the same lines of this patch's description, so it now \
                 contains both versions",
                "edit the text at the top of the patch",
            ),
            (
                combined.is_approximate,
                "the other branch has a different version of the game or of a lower layer, so \
                 this patch may no longer apply",
                "run `patcher repair` after the merge",
            ),
            (
                combined.changes_nothing,
                "together, the two branches undid all the changes in this patch, so it no longer \
                 does anything",
                "remove the patch with `git rm` after the merge",
            ),
        ];
        for (_, message, help) in checks.into_iter().filter(|(applies, ..)| *applies) {
            feedback.report(NEEDS_CHECK.warning(message).in_file(self.file()).help(help));
        }
        if combined.has_conflicts {
            let error = CONFLICT.error(format!(
                "the two branches' changes to `{}` conflict",
                self.target
            ));
            let steps = format!(
                "run `patcher repair`, then `patcher bootstrap --conflicts`, and resolve the \
                 conflict markers in `{}/{}`. Then run `patcher extract-patches`, and `git add` \
                 the patches",
                self.settings.tree, self.target
            );
            feedback.report(error.in_file(self.file()).help(steps));
        }
        let rule = self.settings.text.rule(&self.target);
        combined.patch.write_over(
            Some(&versions.ours),
            &[&versions.theirs],
            &self.target,
            rule,
            self.settings.diff,
        )
    }

    /// The text below the layer in the working copy, if it is to be had without fetching or running anything.
    fn text_below(&self, operation: &Operation) -> Option<Vec<u8>> {
        if self
            .settings
            .baselines
            .iter()
            .any(|baseline| baseline.folder().is_none() || !baseline.steps.then.is_empty())
        {
            return None;
        }
        let silent = Feedback::default();
        let workspace = Workspace::open(&self.root, "", &silent).ok()?;
        let snapshot = workspace
            .setup()
            .ok()?
            .snapshot(&Selection::default())
            .ok()?;
        let rules = &snapshot.rules;
        let layer = rules
            .stack
            .ids()
            .find(|&layer| rules.stack[layer].folder == self.layer.as_str())?;
        let sources = snapshot
            .sources(
                snapshot
                    .groups([operation.source().unwrap_or(&self.target)], &[])
                    .first()?,
            )
            .ok()?;
        let family = Family::weave(&sources, &rules.stack[layer].base, rules, OnMiss::Skip);
        if family
            .problems
            .iter()
            .any(|problem| problem.diagnostic.is_error())
        {
            return None;
        }
        crate::core::repair::text_below(&family, &sources, rules, layer, &self.target, operation)
    }
}

/// `None` unless the result is one that the patcher accepts.
fn merge_as_settings(
    versions: &[Vec<u8>],
    path: &Path,
    name: &str,
    feedback: &Feedback,
) -> Option<Vec<u8>> {
    let documents: Vec<_> = versions
        .iter()
        .map(|bytes| Document::decode(name, bytes).ok())
        .collect::<Option<_>>()?;
    let merged = merge_settings([0, 1, 2].map(|nth| documents[nth].source.as_str()))?;
    let bytes = documents[1].with_source(merged.text.into_bytes()).ok()?;
    Settings::read(
        Document::decode(name, &bytes).ok()?,
        real_path(path).parent()?,
    )
    .ok()?;
    if merged.ordered.len() > 1 {
        let warning = NEEDS_CHECK.warning(format!(
            "both branches added layers at the same position, and they are now in this order: {}",
            merged.ordered.join(", ")
        ));
        feedback.report(warning.in_file(name).help(
            "run `patcher repair` after the merge. To change the order, run `patcher layer move`",
        ));
    }
    Some(bytes)
}

/// What git would do without a driver.
fn merge_as_text(
    paths: &[PathBuf; 3],
    versions: &[Vec<u8>],
    name: &str,
    feedback: &Feedback,
) -> Result<Vec<u8>> {
    let conflict = CONFLICT
        .error("this file was merged as plain text, and the two branches' changes to it conflict")
        .in_file(name);
    if versions.iter().any(|version| version.contains(&0)) {
        feedback.report(conflict.help(
            "choose one version of the file, then `git add` it. A binary file cannot contain \
             conflict markers, so the version that git calls \"ours\" was kept",
        ));
        return Ok(versions[1].clone());
    }
    let (merged, is_clean) = git::merge_text(paths).map_err(|why| {
        IO.error(format!("cannot merge this file: {why}"))
            .in_file(name)
            .help("merge the file by hand, then `git add` it")
    })?;
    if !is_clean {
        feedback
            .report(conflict.help("resolve the conflict markers in the file, then `git add` it"));
    }
    Ok(merged)
}
