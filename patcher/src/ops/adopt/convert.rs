//! Fills a layer from its old folder. A file that a layer can hold as it is keeps its bytes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::layout::{Layout, REMOVED_FILES, STRATUM_SOURCES};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::document::Document;
use crate::core::exchange::apply::{MISFIT, patch_text};
use crate::core::family::target_of;
use crate::core::file::{File, Mode};
use crate::core::likeness::FileList;
use crate::core::patch::{Operation, Patch};
use crate::core::path::TreePath;
use crate::core::route::Edits;
use crate::core::stack::LayerId;
use crate::core::text::Text;
use crate::snapshot::Snapshot;
use crate::sys::scan::{Entry, Listing};
use crate::workspace::intake::Intake;

const CHECK_BASELINE: &str = "check that the baseline is the version that your old scripts patch, \
    and that it is at the same path in the tree. If the scripts apply this patch with fuzz, use \
    them to rebuild the patch first";

/// A file of the old layout.
pub struct OldFile {
    /// From the fork's folder.
    pub path: TreePath,
    pub entry: Entry,
    /// Where it stands in the layers if it is fit to; `None` when no layer can hold such a file.
    pub place: Option<(LayerId, TreePath)>,
}

pub struct Converter<'a, 'w> {
    pub intake: Intake<'a, 'w>,
    /// The fork before its layers are filled; its rules and its baseline stay.
    pub snapshot: Arc<Snapshot>,
    pub layout: Layout,
    /// The tree that the old scripts gave.
    pub old_tree: Option<&'a Listing>,
    /// Whether a file lacks its last newline, where the first git patch above these layers to reach its end says so.
    pub ends_bare: BTreeMap<TreePath, bool>,
}

impl Converter<'_, '_> {
    /// `files` are those of the layer's folder, and their paths start at `root` in the tree.
    pub fn layer(
        &mut self,
        layer: LayerId,
        root: Option<&TreePath>,
        files: Listing,
    ) -> Result<Vec<OldFile>> {
        let folder = self.snapshot.rules.stack[layer].folder.clone();
        let folder = TreePath::parse(&folder).expect("the old folders lie in the fork's");
        let is_all_whole = self.layout == Layout::Stratum && folder.as_str() == STRATUM_SOURCES;
        let holds_whole_files = is_all_whole || self.layout == Layout::Tmodloader;
        let (mut old_files, mut edits) = (Vec::new(), Edits::default());
        let mut created: Vec<(TreePath, File, Entry)> = Vec::new();
        for (name, entry) in files {
            let path = folder.join(&name);
            let name = root.map_or(name.clone(), |root| root.join(&name));
            let is_patch = !is_all_whole && name.patch_target().is_some();
            if self.layout == Layout::Tmodloader && name.as_str() == REMOVED_FILES {
                let removed = self.removed(layer, &path, &entry);
                edits.files.extend(
                    self.intake
                        .record_failure(removed, [])?
                        .into_iter()
                        .flatten()
                        .map(|path| (path, None)),
                );
            } else if is_patch {
                let target = target_of(&name);
                let parsed = self.parse(&target, &path, &entry);
                let Some(patch) = self.intake.record_failure(parsed, [&target])? else {
                    continue;
                };
                match self.with_inferred_final_newline(layer, &target, &patch, &entry)? {
                    Some(file) => drop(edits.files.insert(target, Some(file))),
                    None => match patch {
                        patch if patch.operation == Operation::Create => {
                            let file = File {
                                mode: patch.new_mode.unwrap_or(Mode::Regular),
                                content: patch.created().into(),
                            };
                            created.push((target, file, entry.clone()));
                        }
                        _ => {
                            self.intake
                                .draft
                                .put_entry(layer, name.clone(), Some(entry.clone()))?
                        }
                    },
                }
            } else if !holds_whole_files {
                old_files.push(OldFile {
                    path,
                    entry,
                    place: None,
                });
                continue;
            } else if self.may_replace_whole(&name) {
                self.intake
                    .draft
                    .put_entry(layer, name.clone(), Some(entry.clone()))?;
            } else {
                edits.files.insert(name.clone(), Some(entry.read()?));
            }
            old_files.push(OldFile {
                path,
                entry,
                place: Some((layer, name)),
            });
        }

        // A new file's patch can hold vanilla text as a whole file can.
        let new_files: FileList = created
            .iter()
            .map(|(target, file, _)| (target, file.clone()))
            .collect();
        let resemblances = self.snapshot.find_resemblances(&new_files)?;
        for ((target, file, entry), resembles) in created.into_iter().zip(resemblances) {
            match resembles {
                Some(_) => drop(edits.files.insert(target, Some(file))),
                None => self
                    .intake
                    .draft
                    .put_entry(layer, target.patch_name(), Some(entry))?,
            }
        }
        self.check(layer, &old_files, &mut edits)?;
        self.intake.add_edits(layer, edits).map(|()| old_files)
    }

    /// Applies the patches that were kept. One that fails is named where it lies now, not where it would go,
    /// and gives way to `edits` that make what does fit of it.
    fn check(&mut self, layer: LayerId, old_files: &[OldFile], edits: &mut Edits) -> Result<()> {
        let snapshot = self.intake.draft.snapshot()?;
        let rules = &snapshot.rules;
        let placed = || {
            old_files
                .iter()
                .filter_map(|file| Some((&file.place.as_ref()?.1, &file.path)))
        };
        let targets: Vec<TreePath> = placed()
            .filter_map(|(name, _)| name.patch_target())
            .collect();
        let (mut files, problems) = snapshot.files_in(&targets, &rules.stack.through(layer))?;
        let old_paths: BTreeMap<_, _> = placed()
            .map(|(name, path)| (rules.layer_file(layer, name), (name, path)))
            .collect();
        for mut problem in problems {
            let failed = problem
                .file
                .as_ref()
                .and_then(|file| old_paths.get(file))
                .map(|(name, _)| *name);
            let names = problem
                .file
                .iter_mut()
                .chain(problem.excerpts.iter_mut().map(|excerpt| &mut excerpt.file));
            for name in names {
                *name = old_paths
                    .get(name)
                    .map_or(name.clone(), |(_, path)| path.to_string());
            }
            let target = failed.map(target_of);
            self.intake
                .record_error(problem.help(CHECK_BASELINE), target.as_ref());
            if let Some((name, target)) = failed.zip(target) {
                self.intake.draft.put_entry(layer, name.clone(), None)?;
                edits
                    .files
                    .extend(files.remove(&target).map(|file| (target, Some(file))));
            }
        }
        self.intake.finish_layer();
        Ok(())
    }

    fn may_replace_whole(&self, path: &TreePath) -> bool {
        let snapshot = &self.snapshot;
        snapshot.baseline.contains_key(path)
            && snapshot.rules.is_public(path)
            && !path.is_reserved_in_layers()
    }

    /// `path` names the patch in diagnostics.
    fn parse(&self, target: &TreePath, path: &TreePath, entry: &Entry) -> Result<Patch> {
        let rule = self.snapshot.rules.text.rule(target);
        Patch::parse(
            path.as_str(),
            entry.read()?.content.bytes().unwrap_or_default(),
            rule,
        )
    }

    /// The files that a `removed_files.list` names. Those that are already gone get a warning.
    fn removed(&mut self, layer: LayerId, list: &TreePath, entry: &Entry) -> Result<Vec<TreePath>> {
        let text = Document::decode(
            list.as_str(),
            entry.read()?.content.bytes().unwrap_or_default(),
        )?
        .source;

        let mut paths = Vec::new();
        for (name, line) in text
            .split(['\n', '\r'])
            .map(str::trim)
            .zip(1..)
            .filter(|(name, _)| !name.is_empty())
        {
            let path = TreePath::parse(&name.replace('\\', "/")).map_err(|why| {
                let error = MISFIT
                    .error(format!("the path `{name}` {why}"))
                    .at(list, line);
                error.help("write the file's path relative to the top folder of the tree")
            })?;
            if !self.intake.files_below(layer, [&path])?.contains_key(&path) {
                let warning = MISFIT
                    .warning(format!(
                        "this list removes `{path}`, but there is no such file"
                    ))
                    .at(list, line);
                self.intake.draft.feedback().report(warning.help(
                    "if the file should exist, check that the baseline has it and that `ignore` \
                     in `patcher.toml` does not exclude it",
                ));
            }
            paths.push(path);
        }
        Ok(paths)
    }

    /// Paper's and tModLoader's tools compare lines without their ends, so their patches never say whether a file's
    /// last line has one. Where that matters, gives the patched file, ending as a later patch
    /// or the old tree says, or else as it did.
    fn with_inferred_final_newline(
        &mut self,
        layer: LayerId,
        target: &TreePath,
        patch: &Patch,
        entry: &Entry,
    ) -> Result<Option<File>> {
        let rules = &self.snapshot.rules;
        let text_of = |file: &File| file.text(rules.text.rule(target));
        let is_bare = |text: &Text| text.body.last().is_some_and(|&byte| byte != b'\n');

        let says_so = patch
            .hunks
            .iter()
            .flat_map(|hunk| hunk.lines())
            .any(|line| !line.text.ends_with(b"\n"));
        if self.layout == Layout::Stratum
            || says_so
            || !matches!(patch.operation, Operation::Create | Operation::Modify)
        {
            return Ok(None);
        }
        let in_old_tree = self
            .old_tree
            .and_then(|tree| tree.get(target))
            .map(Entry::read)
            .transpose()?;
        let source = self.intake.files_below(layer, [target])?.remove(target);
        let source_text = source.as_ref().and_then(text_of);
        let was_bare = source_text.as_ref().is_some_and(is_bare);
        let in_old_tree = in_old_tree.as_ref().and_then(text_of).as_ref().map(is_bare);
        let ends_bare = self
            .ends_bare
            .get(target)
            .copied()
            .or(in_old_tree)
            .unwrap_or(was_bare);
        if !was_bare && !ends_bare {
            return Ok(None);
        }

        let patched = match (&patch.operation, source.zip(source_text)) {
            (Operation::Create, None) => File {
                mode: patch.new_mode.unwrap_or(Mode::Regular),
                content: patch.created().into(),
            },
            (Operation::Modify, Some((source, text))) => {
                let hunks = entry.read()?;
                let apply = |file: &File| {
                    let (patched, found) = patch_text(
                        hunks.content.bytes().unwrap_or_default(),
                        target,
                        file,
                        &rules.text,
                    );
                    (!found.iter().any(Diagnostic::is_error)).then_some(patched)
                };
                if was_bare == ends_bare && apply(&source).is_some() {
                    return Ok(None);
                }
                // A patch that fails even so is kept, and reported with the others.
                let Some(patched) = with_ending(&source, &text, b"\n").as_ref().and_then(apply)
                else {
                    return Ok(None);
                };
                patched
            }
            _ => return Ok(None),
        };
        Ok(text_of(&patched)
            .and_then(|text| with_ending(&patched, &text, if ends_bare { b"" } else { b"\n" })))
    }
}

fn with_ending(file: &File, text: &Text, ending: &[u8]) -> Option<File> {
    let body = [text.body.strip_suffix(b"\n").unwrap_or(&text.body), ending].concat();
    Some(File {
        mode: file.mode,
        content: text.with_body(body).encode().ok()?.into(),
    })
}

/// The folder of the tree under which the baseline has most of `targets`; `None` for the top.
/// If it has none of them anywhere, that is a folder named `usual`, if there is one.
pub fn root_of(
    targets: impl Iterator<Item = TreePath>,
    baseline: &Listing,
    usual: &str,
) -> Option<TreePath> {
    let targets: std::collections::BTreeSet<TreePath> = targets.collect();
    let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
    for path in baseline.keys() {
        let splits = path
            .folders()
            .map(|folder| (folder, &path.as_str()[folder.len() + 1..]));
        for (folder, _) in [("", path.as_str())]
            .into_iter()
            .chain(splits)
            .filter(|(_, rest)| targets.contains(*rest))
        {
            *votes.entry(folder).or_default() += 1;
        }
    }
    let is_usual = |folder: &&str| folder.rsplit('/').next() == Some(usual);
    let best = votes
        .into_iter()
        .max_by_key(|(folder, votes)| (*votes, is_usual(folder), std::cmp::Reverse(folder.len())));
    let root = best.map(|(folder, _)| folder).or_else(|| {
        baseline
            .keys()
            .flat_map(TreePath::folders)
            .filter(is_usual)
            .min_by_key(|folder| folder.len())
    });
    TreePath::parse(root?).ok()
}
