//! `patcher.lock`: which baseline the patches were made for.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Snapshot;
use super::clean_clone::{FETCH_LFS, is_lfs_pointer};
use super::missing_sources::FETCH_SUBMODULE;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, collect_all, list_some};
use crate::core::document::{BAD_SETTING, Document, FORMAT};
use crate::core::excuses::{Excuses, Fingerprints, Tally, Version, fingerprints_of};
use crate::core::family::{Family, Group, OnMiss};
use crate::core::folder::Folder;
use crate::core::names::LOCK_FILE;
use crate::core::path::TreePath;
use crate::core::portability::unicode_twins;
use crate::sources::spec::{Baseline, Source, Steps};
use crate::sys::feedback::Feedback;
use crate::sys::path;

pub const BASELINE_CHANGED: Code = Code::problem("baseline-changed");

const ON_PURPOSE_HELP: &str = "if you changed the baseline on purpose, run `patcher rebase` to \
    move the patches onto it, or `patcher lock` to accept it if every patch still applies. If you \
    changed it by mistake, restore it";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: u32,
    #[serde(rename = "baseline")]
    pub baselines: Vec<LockedBaseline>,
    /// The unmarked changes that are excused at marker level `new`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unmarked: Fingerprints,
    /// The added lines whose trailing whitespace is excused.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub trailing_whitespace: Fingerprints,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct LockedBaseline {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mount: Option<TreePath>,
    /// The hash of every path and its content without BOM and CRs.
    pub hash: String,
    /// The commit that a git source's `rev` stood for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Where the baseline came from, so that a rebase can fetch it again after the settings have
    /// changed.
    #[serde(default = "usual_source", skip_serializing_if = "is_usual_source")]
    pub source: Source,
    #[serde(default, skip_serializing_if = "Steps::are_none")]
    pub steps: Steps,
    /// The start of each file's hash, by its path below the mount, so that a difference can be named.
    pub files: BTreeMap<String, String>,
}

fn usual_source() -> Source {
    Source::Path(Folder::new("baseline"))
}

fn is_usual_source(source: &Source) -> bool {
    *source == usual_source()
}

impl Lock {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let document = Document::decode(LOCK_FILE, bytes)?;
        let help = |problem: Diagnostic| match problem.code {
            BAD_SETTING => problem.help(
                "restore the file from version control, or run `patcher lock` to \
                     write it again",
            ),
            _ => problem,
        };
        let lock: Self = document.parse().map_err(|failure| failure.map(help))?;
        document.check_format(lock.format).map(|()| lock)
    }

    /// Returns the excuses of the lock in `bytes`. A damaged lock has none.
    pub fn excuses_in(bytes: &[u8]) -> Excuses {
        // Most locks are long and have no excuses, so they are not parsed.
        let may_have_any = crate::core::text::has_utf16_bom(bytes)
            || ["unmarked", "trailing_whitespace"]
                .iter()
                .any(|key| memchr::memmem::find(bytes, key.as_bytes()).is_some());
        may_have_any
            .then(|| Self::parse(bytes).ok())
            .flatten()
            .map(|lock| lock.excuses())
            .unwrap_or_default()
    }

    pub fn excuses(&self) -> Excuses {
        Excuses {
            unmarked: self.unmarked.clone(),
            whitespace: self.trailing_whitespace.clone(),
        }
    }

    pub fn with_excuses(
        self,
        Excuses {
            unmarked,
            whitespace,
        }: Excuses,
    ) -> Self {
        Self {
            unmarked,
            trailing_whitespace: whitespace,
            ..self
        }
    }

    pub fn to_toml(&self) -> Vec<u8> {
        let body = toml::to_string(self).expect("strings and tables of strings are valid TOML");
        format!("# Written by patcher. Commit it; `patcher lock` and `patcher rebase` update it.\n{body}").into_bytes()
    }
}

impl LockedBaseline {
    /// Each file's path in the tree, with the start of its hash.
    pub fn mounted_files(&self) -> impl Iterator<Item = (TreePath, &str)> {
        self.files.iter().filter_map(|(name, hash)| {
            let path = TreePath::parse(name).ok()?;
            Some((path.mounted_at(self.mount.as_ref()), hash.as_str()))
        })
    }

    fn of(baseline: &Baseline, paths: &[TreePath], snapshot: &Snapshot) -> Self {
        let mut hasher = blake3::Hasher::new();
        let files = paths.iter().map(|path| {
            let (name, digest) = (
                path.below(baseline.mount.as_ref()),
                snapshot.baseline[path].facts.normalised(),
            );
            hasher
                .update(name.as_bytes())
                .update(b"\0")
                .update(digest.as_bytes());
            (name.to_owned(), digest.short())
        });
        let files = files.collect();
        Self {
            name: baseline.name().to_owned(),
            mount: baseline.mount.clone(),
            hash: format!("blake3:{}", hasher.finalize()),
            commit: None,
            source: baseline.source.clone(),
            steps: baseline.steps.clone(),
            files,
        }
    }
}

impl Snapshot {
    /// Returns a lock for the baselines as they are now, without excuses.
    pub fn new_lock(&self) -> Lock {
        let mut baselines = self.hashed_baselines();
        for (locked, commit) in baselines.iter_mut().zip(&self.commits) {
            locked.commit.clone_from(commit);
        }
        Lock {
            format: FORMAT,
            baselines,
            unmarked: Fingerprints::new(),
            trailing_whitespace: Fingerprints::new(),
        }
    }

    fn hashed_baselines(&self) -> Vec<LockedBaseline> {
        let baselines = self
            .settings
            .baselines
            .iter()
            .zip(self.baseline_paths.iter());
        baselines
            .map(|(baseline, paths)| LockedBaseline::of(baseline, paths, self))
            .collect()
    }

    /// Fails when there is a lock, and a baseline is not the one that it records.
    pub fn check_lock(&self) -> Result<()> {
        let Some(bytes) = &self.lock else {
            return Ok(());
        };
        let (locked, actual) = rayon::join(|| Lock::parse(bytes), || self.hashed_baselines());
        let locked = locked?.baselines;
        let is_lone = locked.len() == 1 && actual.len() == 1;
        let mut problems = Vec::new();
        for (baseline, actual) in self.settings.baselines.iter().zip(&actual) {
            problems.extend(
                match locked
                    .iter()
                    .find(|locked| is_lone || locked.name == actual.name)
                {
                    Some(locked) => self.difference(baseline, locked, actual),
                    None => Some(BASELINE_CHANGED.error(format!(
                        "baseline `{}` is in `patcher.toml`, but not in `patcher.lock`",
                        actual.name
                    ))),
                },
            );
        }
        for gone in locked
            .iter()
            .filter(|locked| !is_lone && !actual.iter().any(|actual| actual.name == locked.name))
        {
            problems.push(BASELINE_CHANGED.error(format!(
                "baseline `{}` is in `patcher.lock`, but not in `patcher.toml`",
                gone.name
            )));
        }
        Failure::unless_empty(
            problems
                .into_iter()
                .map(|problem| {
                    if problem.help.is_some() {
                        problem
                    } else {
                        problem.help(ON_PURPOSE_HELP)
                    }
                    .in_file(LOCK_FILE)
                })
                .collect(),
        )
    }

    /// Returns the error for a baseline that differs from the lock. Files that `ignore` has come to
    /// hide are no difference.
    fn difference(
        &self,
        baseline: &Baseline,
        locked: &LockedBaseline,
        actual: &LockedBaseline,
    ) -> Option<Diagnostic> {
        if locked.hash == actual.hash {
            return None;
        }
        let is_ignored = |name: &str| {
            let path = TreePath::parse(name).map(|path| path.mounted_at(baseline.mount.as_ref()));
            path.is_ok_and(|path| self.settings.ignore.covers(&path))
        };
        let (ignored, missing): (Vec<_>, Vec<_>) = locked
            .files
            .keys()
            .filter(|name| !actual.files.contains_key(*name))
            .partition(|name| is_ignored(name));
        let differing = actual
            .files
            .iter()
            .filter(|(name, hash)| locked.files.get(*name) != Some(hash))
            .map(|(name, _)| name);
        let (changed, added): (Vec<_>, Vec<_>) =
            differing.partition(|name| locked.files.contains_key(*name));
        let cause = self.cause_of_difference(baseline, [&changed, &added, &missing]);
        let lists = [
            ("changed", changed),
            ("extra files, which do not belong to that version", added),
            ("missing", missing),
        ];
        let notes: Vec<_> = lists
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(how, names)| format!("{how}: {}", list_some(names)))
            .collect();
        let subject = match baseline.folder() {
            Some(folder) => format!("the folder `{folder}` does not contain"),
            None if self.settings.baselines.len() == 1 => "the baseline is not".to_owned(),
            None => format!("the baseline `{}` is not", actual.name),
        };
        let error = BASELINE_CHANGED.error(format!(
            "{subject} the version of the game that the patches were made for"
        ));
        if baseline.source.is_made(&baseline.steps) && !notes.is_empty() {
            self.fetched.refuse_programs_output();
        }
        let error = match cause {
            Some((cause, help)) => error.note(cause).help(help),
            None => match baseline.folder() {
                Some(folder) => error.help(format!(
                    "if you have pulled a game update or switched branches, replace the whole \
                     folder `{folder}` with the matching version of the game, so that no old \
                     files remain. Otherwise, {ON_PURPOSE_HELP}"
                )),
                None => error,
            },
        };
        (!notes.is_empty() || ignored.is_empty())
            .then(|| notes.into_iter().fold(error, Diagnostic::note))
    }

    /// Looks for a likely cause of the difference, such as an LFS pointer or a missing submodule,
    /// and returns it with its remedy. The usual advice to rebase would be wrong for those.
    fn cause_of_difference(
        &self,
        baseline: &Baseline,
        [changed, added, missing]: [&Vec<&String>; 3],
    ) -> Option<(String, &'static str)> {
        let entry = |name: &str| {
            self.baseline.get(
                &TreePath::parse(name)
                    .ok()?
                    .mounted_at(baseline.mount.as_ref()),
            )
        };
        if let Some(name) = changed
            .iter()
            .find(|name| entry(name).is_some_and(is_lfs_pointer))
        {
            let cause = format!(
                "`{name}` is only a Git LFS pointer, so its real content is \
                 missing"
            );
            let help = match baseline.folder() {
                Some(_) => FETCH_LFS,
                None => {
                    "check the baseline out with Git LFS, and set the baseline's `path` in \
                     `patcher.toml` to that folder"
                }
            };
            return Some((cause, help));
        }
        if let Some((_, name)) =
            unicode_twins(missing.iter().chain(added).map(|name| name.as_str())).first()
        {
            let cause = format!(
                "the accents in the name `{name}` are encoded in a different \
                 Unicode normal form, which can happen when files are copied from macOS"
            );
            return Some((
                cause,
                "rename the file to the spelling in `patcher.lock`, or check the baseline out \
                 again",
            ));
        }
        if baseline.source.is_made(&baseline.steps)
            && !matches!(baseline.source, Source::Fork { .. })
        {
            let help = "if you have pulled a game update or switched branches, give the program \
                 the matching version of the game. If you changed the program's inputs on \
                 purpose, run `patcher rebase`. If the \
                 program or its locale caused the difference, fix that and run `patcher \
                 bootstrap --refetch`";
            return Some(("this baseline is the output of a program".to_owned(), help));
        }
        let top = &self.baseline_tops[self
            .settings
            .baselines
            .iter()
            .position(|other| std::ptr::eq(other, baseline))?];
        let mut folders = missing
            .iter()
            .flat_map(|name| Path::new(name).ancestors().skip(1));
        let empty = folders.find(|folder| {
            path::is_folder(&top.join(folder))
                && path::names_in(&top.join(folder)).is_ok_and(|names| names.is_empty())
        })?;
        let name = Path::new(baseline.folder()?.as_str()).join(empty);
        Some((
            format!(
                "`{}` is empty, so it may be a submodule that is not checked out",
                name.display()
            ),
            FETCH_SUBMODULE,
        ))
    }

    /// Checks that every patch of the fork's layers applies, and returns a new lock with the
    /// excuses that they need.
    pub fn proven_lock(&self, feedback: &Feedback) -> Result<Lock> {
        let rules = &self.rules;
        // A fork that requires a marker on every change gets no new excuses.
        let inherits = rules.markers.is_none() || rules.excuses_markers();
        let family = |group: &Group| {
            let sources = self.sources(group)?;
            let family = Family::weave(&sources, &self.shown, rules, OnMiss::Skip);
            let version = Version {
                family: &family,
                sources: &sources,
                layers: &self.shown,
                rules,
            };
            let (mut whitespace, mut tally) =
                (version.whitespace(), Tally::new(&rules.excuses.whitespace));
            whitespace.retain(|finding| inherits || tally.take(finding));
            let unmarked = fingerprints_of(if inherits {
                version.unmarked()
            } else {
                Vec::new()
            });
            Ok((
                family.diagnostics(&self.shown, rules),
                Excuses {
                    unmarked,
                    whitespace: fingerprints_of(whitespace),
                },
            ))
        };
        let families = collect_all(self.each_family(&self.patched_groups(), family))?;
        let (diagnostics, found): (Vec<_>, Vec<_>) = families.into_iter().unzip();
        feedback.sift(diagnostics.concat())?;
        let mut excuses = Excuses::default();
        for of_family in found {
            excuses.extend(of_family);
        }
        Ok(self.new_lock().with_excuses(excuses))
    }
}
