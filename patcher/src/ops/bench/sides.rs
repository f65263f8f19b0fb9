//! Chooses the two sides, and the one `[checks.bench]` by which both are measured.

use super::report::Pair;
use crate::core::diagnostic::{Result, USAGE};
use crate::core::names::SETTINGS_FILE;
use crate::core::stack::{LayerSet, Selection};
use crate::snapshot::Snapshot;
use crate::snapshot::settings::checks::bench::Bench;
use crate::snapshot::setup::Setup;
use crate::sys::process::git;
use crate::workspace::build::clean::CleanBuild;
use crate::workspace::build::unextracted::warn_of_unextracted_edits;

pub const WORKING_COPY: &str = "the working copy";

pub enum Comparison<'a> {
    /// The baseline against the fork's own layers.
    Fork,
    /// What a layer or mod is written against, without it and with it.
    Layer(&'a str),
    /// Git revisions, named as for `review`.
    Revisions { old: &'a str, new: Option<&'a str> },
}

pub struct Side {
    pub build: CleanBuild,
    pub commit: Option<String>,
    /// The side is made from the working copy, which differs from `commit`.
    pub has_uncommitted_changes: bool,
    /// The temporary folder with a revision's files, which is deleted when this is dropped.
    #[cfg(feature = "full")]
    pub _export: Option<crate::snapshot::revision::RevisionFolder>,
}

pub struct Sides {
    pub pair: Pair<Side>,
    pub bench: Bench,
    /// The name of the revision or working copy whose settings hold `bench`.
    pub settings_of: String,
}

pub fn load(working: &Setup, comparison: &Comparison) -> Result<Sides> {
    match *comparison {
        Comparison::Fork => of_layers(working, None),
        Comparison::Layer(name) => of_layers(working, Some(name)),
        #[cfg(feature = "full")]
        Comparison::Revisions { old, new } => super::revisions::load(working, old, new),
        #[cfg(not(feature = "full"))]
        Comparison::Revisions { old, new } => Err(crate::core::diagnostic::needs_full_build(
            &format!("measuring `{}`", new.unwrap_or(old)),
        )),
    }
}

/// Both sides come from the working copy, and differ in `layer`, or else in all layers.
fn of_layers(working: &Setup, layer: Option<&str>) -> Result<Sides> {
    let (bench, settings_of) = first_bench([(&working.settings.checks.bench, WORKING_COPY)])?;
    let snapshot = working.snapshot(&Selection::default())?;
    let stack = &snapshot.rules.stack;
    let (before, after) = match layer {
        None => (
            (LayerSet::default(), "the baseline".to_owned()),
            (stack.own_layers(), "the fork".to_owned()),
        ),
        Some(name) => {
            let layer = stack.named(name)?;
            (
                (
                    stack[layer].base.clone(),
                    format!("the fork below `{name}`"),
                ),
                (stack.through(layer), format!("the fork up to `{name}`")),
            )
        }
    };
    warn_of_unextracted_edits(working, &snapshot, "measured");
    let side = |(shown, label): (LayerSet, String)| {
        Side::of_working_copy(working, snapshot.clone(), shown, &label)
    };
    Ok(Sides {
        pair: Pair {
            before: side(before)?,
            after: side(after)?,
        },
        bench,
        settings_of,
    })
}

impl Side {
    pub fn of_working_copy(
        working: &Setup,
        snapshot: Snapshot,
        shown: LayerSet,
        label: &str,
    ) -> Result<Self> {
        let commit = git::head(working.root());
        Ok(Self {
            build: CleanBuild::of_layers(working, snapshot, shown, label)?,
            has_uncommitted_changes: commit.is_some() && git::has_changes(working.root()),
            commit,
            #[cfg(feature = "full")]
            _export: None,
        })
    }
}

/// Returns the first `[checks.bench]` that is set, with the name of the settings that hold it.
pub fn first_bench<'a>(
    candidates: impl IntoIterator<Item = (&'a Option<Bench>, &'a str)>,
) -> Result<(Bench, String)> {
    let mut candidates = candidates.into_iter();
    let found = candidates.find_map(|(bench, name)| Some((bench.clone()?, name.to_owned())));
    found.ok_or_else(|| {
        USAGE
            .error("there is no benchmark to run, because `patcher.toml` has no `[checks.bench]`")
            .in_file(SETTINGS_FILE)
            .help(
                "set `run` under `[checks.bench]` to the command that you want to measure, \
                as in `run = [\"./server\", \"--benchmark\"]`",
            )
            .into()
    })
}
