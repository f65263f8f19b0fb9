//! Fills a draft's layers from other tools' patches, for `import` and `adopt`.
//!
//! A patch that does not apply is recorded and skipped, so that one run reports all such errors.

pub mod files;
mod in_place;

use std::collections::BTreeSet;
use std::path::Path;

use super::draft::Draft;
use super::generate::BlobStore;
use super::layer_plan::check_name;
use super::source_files::{self, Known, SourceFiles};
use crate::core::diagnostic::Severity;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, USAGE, list_some};
use crate::core::exchange::apply::APPLIED;
use crate::core::exchange::apply::Incoming;
use crate::core::exchange::description;
use crate::core::exchange::parse::INCOMPLETE;
use crate::core::family::OnMiss;
use crate::core::file::FileMap;
use crate::core::path::TreePath;
use crate::core::rewrite::Rewrite;
use crate::core::route::{Choices, Edits};
use crate::core::rules::Rules;
use crate::core::stack::LayerId;
use crate::snapshot::origins::{TreeEdits, Was};
use crate::snapshot::setup::Setup;
use crate::sys::feedback::Feedback;
use crate::sys::scan::{Entry, Role};
use crate::sys::state::Records;
use crate::sys::{path, read};

pub const SKIPPED: Code = Code::problem("import-skipped");

/// The warnings which mean that the result would lack a change that its patch names, or have it twice.
const INCOMPLETE_RESULT: [Code; 2] = [INCOMPLETE, APPLIED];

pub struct Intake<'d, 'w> {
    pub draft: &'d mut Draft<'w>,
    /// The errors so far. [`Intake::fail_on_errors`] reports them.
    pub errors: Vec<Diagnostic>,
    /// The files that lack a change because of an error in a finished layer.
    pub failed_paths: BTreeSet<TreePath>,
    /// Accept a patch although the result would lack or repeat some of its changes.
    pub force: bool,
    /// The files that lack a change because of an error in the current layer.
    failed_in_layer: Vec<TreePath>,
    /// A cache for the fast path: some files as the patches so far leave them.
    latest_files: FileMap,
}

impl<'d, 'w> Intake<'d, 'w> {
    pub fn new(draft: &'d mut Draft<'w>) -> Self {
        Self {
            draft,
            errors: Vec::new(),
            failed_paths: BTreeSet::new(),
            force: false,
            failed_in_layer: Vec::new(),
            latest_files: FileMap::new(),
        }
    }

    /// Returns the files at `paths`, and the rest of their families, as the base of `layer` has them.
    pub fn files_below<'p>(
        &mut self,
        layer: LayerId,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) -> Result<FileMap> {
        let (snapshot, paths) = (self.draft.snapshot()?, Vec::from_iter(paths));
        let (files, errors) =
            snapshot.files_in(paths.iter().copied(), &snapshot.rules.stack[layer].base)?;
        Failure::unless_empty(errors).map(|()| files)
    }

    /// Records an error in the current layer, because of which `paths` lack a change.
    pub fn record_error<'p>(
        &mut self,
        mut error: Diagnostic,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) {
        let first = self.failed_in_layer.len();
        self.failed_in_layer.extend(paths.into_iter().cloned());
        if self.failed_in_layer[first..]
            .iter()
            .any(|path| self.failed_paths.contains(path))
        {
            error = error.note("an earlier patch failed on this file, and may be the cause");
        }
        self.errors.push(error);
    }

    /// Reports `warning`. One of [`INCOMPLETE_RESULT`] is recorded as an error instead, unless `force` is set.
    pub fn report(&mut self, warning: Diagnostic) {
        if self.force || !INCOMPLETE_RESULT.contains(&warning.code) {
            return self.draft.feedback().report(warning);
        }
        self.errors.push(
            warning
                .with_severity(Severity::Error)
                .note("`patcher import --force` continues despite this problem"),
        );
    }

    /// Ends the current layer. A later error in one of its failed files gets a note that this may be the cause.
    pub fn finish_layer(&mut self) {
        self.failed_paths.extend(self.failed_in_layer.drain(..));
    }

    /// Returns the value of `outcome`, or records its errors and returns `None`. A failure that no
    /// patch is to blame for, such as an I/O error, is passed on.
    pub fn record_failure<'p, T>(
        &mut self,
        outcome: Result<T>,
        paths: impl IntoIterator<Item = &'p TreePath> + Clone,
    ) -> Result<Option<T>> {
        match outcome {
            Err(failure) if failure.is_the_forks() => {
                for error in failure.0 {
                    self.record_error(error, paths.clone());
                }
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    pub fn fail_on_errors(&mut self) -> Result<()> {
        Failure::unless_empty(std::mem::take(&mut self.errors))
    }

    /// Applies `incoming` to the layers below, and stores its changes in `layer`.
    pub fn add_patch(&mut self, layer: LayerId, incoming: &Incoming) -> Result<()> {
        for warning in &incoming.message.warnings {
            self.report(warning.clone());
        }
        let Some(diffs) = self.record_failure(incoming.locate(), [])? else {
            return Ok(());
        };
        let (settings, feedback) = (self.draft.setup()?.settings, self.draft.feedback());
        let is_ignored = |path: &TreePath| settings.ignore.covers(path);
        let (ignored, diffs): (Vec<_>, Vec<_>) = diffs
            .into_iter()
            .partition(|diff| diff.is_ignored(is_ignored));
        if !ignored.is_empty() {
            let paths = list_some(ignored.iter().filter_map(|diff| diff.paths().last()));
            let warning = SKIPPED.warning(format!(
                "the changes to these files were skipped, because `ignore` in `patcher.toml` \
                 matches them: {paths}"
            ));
            feedback.report(warning.in_file(&incoming.source).help(
                "to keep these changes, edit `ignore` so that it no longer matches the \
                         files, then import the patch again",
            ));
        }
        let paths = || diffs.iter().flat_map(|diff| diff.paths());
        let known: FileMap = paths()
            .filter_map(|path| self.latest_files.remove_entry(path))
            .collect();
        let mut before =
            self.files_below(layer, paths().filter(|path| !known.contains_key(*path)))?;
        before.extend(known);
        for path in diffs
            .iter()
            .filter(|diff| diff.reads_content())
            .flat_map(|diff| diff.paths())
        {
            before.get_mut(path).map_or(Ok(()), |file| {
                read::loaded(file).map(|loaded| *file = loaded)
            })?;
        }
        let (mut edits, diagnostics) = incoming.apply(&diffs, &before, &settings.text);
        for (diagnostic, diff) in diagnostics {
            if diagnostic.is_error() {
                self.record_error(diagnostic, diff.paths());
            } else if !diff.paths().any(|path| self.failed_paths.contains(path)) {
                self.report(diagnostic);
            }
        }
        self.finish_layer();
        self.store_in_place(layer, &before, &mut edits)?;
        if edits.files.is_empty() {
            return Ok(());
        }
        // `add_edits` clears the cache, but these edits are of other files, so it stays valid.
        let latest_files = std::mem::take(&mut self.latest_files);
        self.add_edits(layer, edits)
            .map(|()| self.latest_files = latest_files)
    }

    /// Stores edits of the view through `layer` in that layer alone, whatever their markers say.
    pub fn add_edits(
        &mut self,
        layer: LayerId,
        Edits {
            files, moved_from, ..
        }: Edits,
    ) -> Result<()> {
        self.latest_files.clear();
        let snapshot = self.draft.snapshot()?;
        let rules = Rules {
            markers: None,
            ..frozen_below(layer, &snapshot.rules)
        };
        let choices = Choices {
            shown: rules.stack.through(layer),
            layer: Some(layer),
            ..Choices::default()
        };
        let (before, errors) = snapshot.files_in(files.keys(), &choices.shown)?;
        Failure::unless_empty(errors)?;
        let changed = files
            .into_iter()
            .filter(|(path, file)| before.get(path) != file.as_ref());
        let edits: TreeEdits = changed
            .map(|(path, file)| (path, file.map(Entry::of_tree)))
            .collect();
        let was = |path: &TreePath| match before.get(path) {
            None => Was::Nothing,
            Some(old) if old.is_binary() => Was::StoredWhole,
            Some(_) => Was::Patched,
        };
        let mut origins =
            snapshot.find_origins(&edits, moved_from, was, |path| before.get(path).cloned())?;
        // A moved file is stored as a rename of its old path, whatever else it resembles.
        origins
            .resembles
            .retain(|path, _| !origins.moved_from.contains_key(path));
        drop(snapshot);
        self.route(
            &edits,
            &origins,
            layer,
            &forced_rewrite(&rules, &choices, None),
        )
    }

    /// Adds a marker with `reason` to each unmarked change of `lowest` and the layers above it.
    pub fn add_markers(&mut self, lowest: LayerId, reason: &str) -> Result<()> {
        let snapshot = self.draft.snapshot()?;
        let (rules, choices) = (
            frozen_below(lowest, &snapshot.rules),
            Choices {
                shown: snapshot.shown.clone(),
                ..Choices::default()
            },
        );
        self.route(
            &TreeEdits::new(),
            &Edits::default(),
            lowest,
            &forced_rewrite(&rules, &choices, Some(reason)),
        )
    }

    /// Routes `edits` with `rewrite`, but leaves the files of the layers below `lowest` byte for byte as they are.
    fn route(
        &mut self,
        edits: &TreeEdits,
        origins: &Edits,
        lowest: LayerId,
        rewrite: &Rewrite,
    ) -> Result<()> {
        let routed = self.draft.route(
            edits,
            origins,
            rewrite.add_markers.is_some(),
            |_, sources, edits| {
                let mut rewritten = rewrite.family(sources, edits)?;
                rewritten.entries.retain(|(layer, _), _| *layer >= lowest);
                rewritten.entries.extend(
                    sources
                        .entries
                        .clone()
                        .into_iter()
                        .filter(|((layer, _), _)| *layer < lowest),
                );
                Ok(rewritten)
            },
        );
        routed.map(drop)
    }
}

fn frozen_below(lowest: LayerId, rules: &Rules) -> Rules {
    rules.with_frozen(|layer, is_frozen| is_frozen || layer < lowest)
}

/// The options for imported text, in which lines that look like conflict markers are ordinary text.
fn forced_rewrite<'a>(
    rules: &'a Rules,
    choices: &'a Choices,
    add_markers: Option<&'a str>,
) -> Rewrite<'a> {
    Rewrite {
        rules,
        choices,
        on_miss: OnMiss::Skip,
        add_markers,
        force: true,
        is_proven_later: false,
    }
}

/// Fails unless `folder` is a folder. `name` is its path as the user gave it.
pub fn require_folder(folder: &Path, name: &str) -> Result<()> {
    if path::is_folder(folder) {
        return Ok(());
    }
    let error = USAGE.error(format!("`{name}` is not a folder"));
    Err(error.help("check the path").into())
}

/// Lists an edited copy of the tree that lies outside the fork. Leftovers are told apart as in the fork's own
/// tree, with `generated` as the files that it started from.
pub fn list_copy(
    setup: &Setup,
    folder: &Path,
    name: &str,
    blobs: BlobStore,
    generated: &Records,
) -> Result<SourceFiles> {
    require_folder(folder, name)?;
    let known = Known {
        blobs,
        generated: Some(generated),
        named: &[],
    };
    source_files::read(
        setup.walk(folder, name, Role::Tree, None)?,
        setup.files.store,
        &known,
    )
}

/// Removes submodule changes, cover letters and empty commits from `patches`, with a warning for each.
pub fn without_empty(mut patches: Vec<Incoming>, feedback: &Feedback) -> Vec<Incoming> {
    for patch in &mut patches {
        for diff in patch.message.diffs.extract_if(.., |diff| diff.is_submodule) {
            let name = diff.new.name.or(diff.old.name).unwrap_or_default();
            let path = name.splitn(patch.strip + 1, '/').last().unwrap_or_default();
            feedback.report(submodule_left_out(path).at(&patch.source, diff.line));
        }
    }
    for empty in patches.extract_if(.., |patch| {
        patch.message.diffs.is_empty() && patch.message.warnings.is_empty()
    }) {
        let warning = SKIPPED.warning(format!(
            "`{}` was skipped, because it is a cover letter or contains no diff",
            empty.title
        ));
        feedback.report(warning.at(empty.source, empty.message.line).help(
            "ignore this warning if it is a cover letter or an empty commit. \
                     Otherwise, check that the patch is complete",
        ));
    }
    patches
}

/// Returns a unique layer name for each patch: the name that it was exported with, or else one made from its
/// title. Two patches titled "Fix light" become `fix-light` and `fix-light-2`.
pub fn layer_names(patches: &[Incoming], is_taken: impl Fn(&str) -> bool) -> Vec<String> {
    let (mut names, mut lower_case) = (Vec::new(), BTreeSet::new());
    for patch in patches {
        let exported = patch
            .message
            .layer
            .clone()
            .filter(|name| check_name(name).is_ok());
        let stem = exported.unwrap_or_else(|| description::slug(&patch.title));
        let is_free = |name: &String| {
            check_name(name).is_ok()
                && !is_taken(name)
                && !lower_case.contains(&name.to_ascii_lowercase())
        };
        let mut candidates = [stem.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{stem}-{number}")));
        let name = candidates.find(is_free);
        lower_case.extend(name.as_deref().map(str::to_ascii_lowercase));
        names.extend(name);
    }
    names
}

pub fn submodule_left_out(path: &str) -> Diagnostic {
    SKIPPED
        .warning(format!("the submodule `{path}` was skipped"))
        .help(
            "to include the submodule, give it its own `[[baseline]]` table in `patcher.toml`, \
             and set `mount` to its folder",
        )
}
