//! Fills a draft's layers from other tools' patches, and goes on after those that do not fit.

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

/// The result would lack a change that its patch names, or have one twice.
const DOUBTS: [Code; 2] = [INCOMPLETE, APPLIED];

pub struct Intake<'d, 'w> {
    pub draft: &'d mut Draft<'w>,
    /// What did not fit. The intake goes on without it, so that one run reports it all.
    pub misfits: Vec<Diagnostic>,
    /// The files that lack something for that reason.
    pub spoiled: BTreeSet<TreePath>,
    /// Take a patch in although the result would lack or repeat some of it.
    pub force: bool,
    /// Those that the layer in hand adds to them.
    spoiling: Vec<TreePath>,
    /// Some files as the patches so far leave them.
    latest: FileMap,
}

impl<'d, 'w> Intake<'d, 'w> {
    pub fn new(draft: &'d mut Draft<'w>) -> Self {
        Self {
            draft,
            misfits: Vec::new(),
            spoiled: BTreeSet::new(),
            force: false,
            spoiling: Vec::new(),
            latest: FileMap::new(),
        }
    }

    /// Those of `paths` that exist below `layer`, with the rest of their families.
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

    /// Notes an error of the layer in hand, which leaves `paths` other than they should be.
    pub fn misfit<'p>(
        &mut self,
        mut error: Diagnostic,
        paths: impl IntoIterator<Item = &'p TreePath>,
    ) {
        let first = self.spoiling.len();
        self.spoiling.extend(paths.into_iter().cloned());
        if self.spoiling[first..]
            .iter()
            .any(|path| self.spoiled.contains(path))
        {
            error = error.note("an earlier patch failed on this file, and may be the cause");
        }
        self.misfits.push(error);
    }

    /// A doubt about the result is a misfit, unless the user has said to go on. Any other warning is passed on.
    pub fn report(&mut self, warning: Diagnostic) {
        if self.force || !DOUBTS.contains(&warning.code) {
            return self.draft.feedback().report(warning);
        }
        self.misfits.push(
            warning
                .with_severity(Severity::Error)
                .note("`patcher import --force` goes on all the same"),
        );
    }

    /// Ends a layer: from here on, its misfits may be the cause of others.
    pub fn spoil_misfits(&mut self) {
        self.spoiled.extend(self.spoiling.drain(..));
    }

    /// Makes misfits of a failure, unless it is one that no patch is to blame for.
    pub fn go_on_after<'p, T>(
        &mut self,
        outcome: Result<T>,
        paths: impl IntoIterator<Item = &'p TreePath> + Clone,
    ) -> Result<Option<T>> {
        match outcome {
            Err(failure) if failure.is_the_forks() => {
                failure
                    .0
                    .into_iter()
                    .for_each(|error| self.misfit(error, paths.clone()));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    pub fn require_fit(&mut self) -> Result<()> {
        Failure::unless_empty(std::mem::take(&mut self.misfits))
    }

    /// Makes a patch the content of `layer`.
    pub fn add_patch(&mut self, layer: LayerId, incoming: &Incoming) -> Result<()> {
        for warning in &incoming.message.warnings {
            self.report(warning.clone());
        }
        let Some(diffs) = self.go_on_after(incoming.locate(), [])? else {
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
                "changes to files under `ignore` are left out: {paths}"
            ));
            feedback.report(
                warning
                    .in_file(&incoming.source)
                    .help("to keep them, change `ignore` before you import"),
            );
        }
        let paths = || diffs.iter().flat_map(|diff| diff.paths());
        let known: FileMap = paths()
            .filter_map(|path| self.latest.remove_entry(path))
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
                self.misfit(diagnostic, diff.paths());
            } else if !diff.paths().any(|path| self.spoiled.contains(path)) {
                self.report(diagnostic);
            }
        }
        self.spoil_misfits();
        self.store_in_place(layer, &before, &mut edits)?;
        if edits.files.is_empty() {
            return Ok(());
        }
        // The other edits are of other files, so those that are remembered stay right.
        let latest = std::mem::take(&mut self.latest);
        self.add_edits(layer, edits).map(|()| self.latest = latest)
    }

    /// Sends `edits` of the tree as `layer` leaves it to that layer alone, whatever their markers say.
    pub fn add_edits(
        &mut self,
        layer: LayerId,
        Edits {
            files, moved_from, ..
        }: Edits,
    ) -> Result<()> {
        self.latest.clear();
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
            Some(old) if old.is_binary() => Was::Ours,
            Some(_) => Was::Settled,
        };
        let mut origins =
            snapshot.find_origins(&edits, moved_from, was, |path| before.get(path).cloned())?;
        // A moved file is stored against its old self.
        origins
            .resembles
            .retain(|path, _| !origins.moved_from.contains_key(path));
        drop(snapshot);
        self.route(&edits, &origins, layer, &forced(&rules, &choices, None))
    }

    /// Marks the unmarked changes of the layers from `lowest` up.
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
            &forced(&rules, &choices, Some(reason)),
        )
    }

    /// The layers below `lowest` keep their bytes.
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

fn forced<'a>(rules: &'a Rules, choices: &'a Choices, add_markers: Option<&'a str>) -> Rewrite<'a> {
    Rewrite {
        rules,
        choices,
        on_miss: OnMiss::Skip,
        add_markers,
        force: true,
        is_proven_later: false,
    }
}

/// Fails if `folder`, which the user gave as `name`, is none.
pub fn require_folder(folder: &Path, name: &str) -> Result<()> {
    if path::is_folder(folder) {
        return Ok(());
    }
    let error = USAGE.error(format!("`{name}` is not a folder"));
    Err(error.help("check the path").into())
}

/// Lists a tree that lies outside the fork, as if it were the fork's own and had been generated as `generated`.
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

/// Leaves out submodules, cover letters and empty commits, and says so.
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
            "`{}` is a cover letter or holds no diff, and gets no layer",
            empty.title
        ));
        feedback.report(
            warning
                .at(empty.source, empty.message.line)
                .help("a cover letter or an empty commit needs none"),
        );
    }
    patches
}

/// A name for each patch's layer that no other has.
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
        .warning(format!("the submodule `{path}` is left out"))
        .help("make it a `[[baseline]]` of its own, with a `mount`")
}
