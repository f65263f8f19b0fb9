//! Loads a fork from a git commit, without a checkout.
//!
//! The commit may come from a stranger. So its paths and links must stay inside it, an address that only
//! it names gets no login, and its programs run only with [`Trust::RunsCode`].

pub mod pair;

use std::path::{Path, PathBuf};

use super::Snapshot;
use super::files::Files;
use super::parent::{Confinement, Inherited, Provided};
use super::paths::UNPORTABLE;
use super::settings::Settings;
use super::setup::Setup;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::core::document::Document;
use crate::core::file::{File, Mode};
use crate::core::folder::Folder;
use crate::core::location::Location;
use crate::core::location::without_credentials;
use crate::core::names::{
    LAYER_FILE, LOCK_FILE, MODS_FOLDER, PARKED_FOLDER, SETTINGS_FILE, STORE_FOLDER,
};
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::core::text::TextRule;
use crate::sources;
use crate::sources::command::{Consent, NOT_RUN};
use crate::sources::spec::{Baseline, Source, Steps};
use crate::sources::{Access, Fetcher};
use crate::sys::git::filters::Filters;
use crate::sys::git::repository::{BAD_REVISION, Commit, Repository};
use crate::sys::path::real_path;
use crate::sys::scan::{Entry, Role};
use crate::sys::scratch::Scratch;
use crate::sys::spelling::NewNames;
use crate::sys::{path, read, write};
use std::sync::Arc;

const UNSAFE: Code = Code::problem("unsafe-revision");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    /// No command that the revision names is run.
    DataOnly,
    RunsCode,
}

/// A revision's files in a temporary folder.
pub struct RevisionFolder {
    /// The fork's folder, at or below `top`.
    root: PathBuf,
    /// The folder that stands for the top of the repository. The revision may read nothing outside it.
    top: PathBuf,
    /// The revision's files, relative to `root`.
    pub names: Vec<String>,
    /// Deletes the files when dropped. `None` for a parent fork, whose folder this value does not own.
    scratch: Option<Scratch>,
}

fn refusal(message: String) -> Failure {
    UNSAFE
        .error(message)
        .help(
            "if you trust the revision, check it out with git, and run patcher on that \
             checkout instead",
        )
        .into()
}

/// Fails if the parent fork at `root` names a path outside its own repository.
pub(super) fn confine_parent(
    root: &Path,
    Confinement { top, is_local }: &Confinement,
) -> Result<()> {
    let parent = RevisionFolder {
        root: real_path(root),
        top: top.clone(),
        names: Vec::new(),
        scratch: None,
    };
    let check = || {
        parent.refuse_escapes()?;
        let baselines = parent
            .settings()
            .map(|settings| settings.baselines)
            .unwrap_or_default();
        if let Some(baseline) = baselines
            .iter()
            .find(|baseline| sources::depends_on_environment(&baseline.source))
        {
            return Err(refusal(format!(
                "the path of baseline `{}` depends on your home folder or on an environment \
                 variable",
                baseline.name()
            )));
        }
        parent.require_inside(baselines.into_iter().filter_map(|Baseline { source, .. }| {
            let is_folder = matches!(source, Source::Path(_) | Source::Fork { rev: None, .. });
            match sources::location_of(&source)? {
                Location::Local(path) if is_folder || !is_local => {
                    Some(path.to_string_lossy().into_owned())
                }
                _ => None,
            }
        }))
    };
    let help = "change the parent fork so that all its folders are inside its own repository, \
         and its other sources are given by URL";
    check().map_err(|failure| failure.map(|error| error.help(help)))
}

/// Returns the revision's settings with each baseline's `public` taken from the reviewer's settings, so
/// that a revision cannot turn off the leak checks by declaring the game public.
fn with_reviewers_public_flags(revision: &Settings, reviewer: &Settings) -> Settings {
    let mut settings = revision.clone();
    for baseline in &mut settings.baselines {
        let is_same_baseline = |ours: &&Baseline| {
            is_same_origin(&ours.source, &baseline.source)
                || baseline.public && ours.name() == baseline.name()
        };
        baseline.public = reviewer
            .baselines
            .iter()
            .filter(is_same_baseline)
            .any(|ours| ours.public);
    }
    settings
}

/// Writes folders of one commit below `top`.
struct RevisionWriter<'a> {
    repository: &'a Repository,
    commit: Commit,
    filters: Filters<'a>,
    top: PathBuf,
    /// The symbolic links that are still to be created.
    links: Vec<(PathBuf, File)>,
    files: &'a Files<'a>,
}

impl RevisionWriter<'_> {
    /// Writes the folder at `path`, relative to the top of the repository, and returns the names of its
    /// files. There are none if the commit has no such folder.
    fn write_folder(&mut self, path: &Path) -> Result<Vec<String>> {
        let repository = self.repository;
        let top_tree = repository.folder(self.commit, Path::new(""))?;
        let Some((top_tree, folder)) = top_tree.zip(repository.folder(self.commit, path)?) else {
            return Ok(Vec::new());
        };
        let mut names = Vec::new();
        let mut written = Vec::new();
        let (top, mut claimed) = (self.top.join(path), NewNames::default());
        repository.each_file(folder, |name, mode, content| {
            let name = String::from_utf8_lossy(name);
            names.push(name.to_string());
            let Ok(below) = TreePath::parse(&name) else {
                return Err(refusal(format!(
                    "the revision contains a file whose name could point outside its folder: \
                     `{name}`"
                )));
            };
            // The patcher trusts what `.patcher/` holds, so a revision must not supply one.
            if name.split('/').any(|part| {
                part.trim_end_matches(['.', ' '])
                    .eq_ignore_ascii_case(STORE_FOLDER)
            }) {
                return Ok(());
            }
            claimed.claim(&top, &below).map_err(|why| {
                UNPORTABLE
                    .error(format!("the revision's file `{name}` {why}"))
                    .help(
                        "rename the file in the revision, or use a system that allows this \
                         name",
                    )
            })?;
            let place = top.join(&*name);
            let file = File {
                mode,
                content: content.to_vec().into(),
            };
            if mode == Mode::Link {
                place.parent().map_or(Ok(()), write::create_folders)?;
                self.links.push((place, file));
                return Ok(());
            }
            written.push(path.join(&*name));
            write::create_with_folders(&place, &file)
        })?;
        let store = self.files.store;
        if let Some(warning) = self
            .filters
            .check_out(top_tree, &written, &self.top, store)?
        {
            self.files.feedback.report(warning);
        }
        Ok(names)
    }
}

impl RevisionFolder {
    /// Writes the fork's folder, and those that its settings name elsewhere in the repository.
    pub fn of(repository: &Repository, commit: Commit, files: &Files) -> Result<Self> {
        let has_settings = match repository.folder(commit, &repository.subfolder)? {
            Some(folder) => repository.has_file(folder, SETTINGS_FILE)?,
            None => false,
        };
        if !has_settings {
            let error = BAD_REVISION.error(format!(
                "commit {:.10} has no `{SETTINGS_FILE}` in the fork's folder",
                commit.id()
            ));
            return Err(error
                .help("choose a revision from after the fork was started")
                .into());
        }
        let scratch = Scratch::new(files.store)?;
        let mut export = Self {
            root: real_path(&scratch.folder.join(&repository.subfolder)),
            top: scratch.folder.clone(),
            names: Vec::new(),
            scratch: Some(scratch),
        };
        let mut writer = RevisionWriter {
            repository,
            commit,
            filters: Filters::new(repository),
            top: export.top.clone(),
            links: Vec::new(),
            files,
        };
        export.names = writer.write_folder(&repository.subfolder)?;
        for named in export.named_folders() {
            let place = named.resolve(&export.root);
            if let Ok(path) = place.strip_prefix(&export.top)
                && !place.starts_with(&export.root)
                && !path::exists(&place)
            {
                let names = writer.write_folder(path)?;
                export
                    .names
                    .extend(names.iter().map(|name| format!("{named}/{name}")));
            }
        }
        // Links come last, when every folder exists, so nothing is ever written through one.
        for (place, link) in &writer.links {
            write::create(place, link)?;
        }
        export.refuse_escapes().map(|()| export)
    }

    /// Returns `None` if the settings cannot be read. [`Self::load`] then reports why.
    pub fn settings(&self) -> Option<Settings> {
        let bytes = read::optional(
            &Some(self.root.join(SETTINGS_FILE)).filter(|file| path::is_file(file))?,
        )
        .ok()??;
        Document::decode(SETTINGS_FILE, &bytes).ok()?.parse().ok()
    }

    /// Returns the baseline, layer and tree folders that the revision's settings name.
    fn named_folders(&self) -> Vec<Folder> {
        let Some(settings) = self.settings() else {
            return Vec::new();
        };
        let named = settings
            .baselines
            .iter()
            .filter_map(|baseline| match &baseline.source {
                Source::Fork {
                    location,
                    rev: None,
                } => Some(Folder::new(location)),
                source => source
                    .folder()
                    .filter(|_| !sources::depends_on_environment(source)),
            });
        named
            .chain(settings.layers.iter().chain([&settings.tree]).cloned())
            .collect()
    }

    /// Fails if a path that the loader opens leads out of the revision, through a link or `..`. Links
    /// inside a layer or a baseline need no check, since they are copied and never followed.
    fn refuse_escapes(&self) -> Result<()> {
        // The settings and the mods folder are checked before they are read to find further paths.
        self.require_inside(
            [SETTINGS_FILE, LOCK_FILE, MODS_FOLDER, PARKED_FOLDER].map(str::to_owned),
        )?;
        let mods = path::names_in(&self.root.join(MODS_FOLDER))?
            .into_iter()
            .map(|name| format!("{MODS_FOLDER}/{name}"));
        self.require_inside(mods.flat_map(|folder| {
            ["", "/mod.toml", "/patches"].map(|name| format!("{folder}{name}"))
        }))?;
        let baselines = self
            .settings()
            .into_iter()
            .flat_map(|settings| settings.baselines);
        self.require_inside(
            baselines.filter_map(|baseline| Some(baseline.remove_list?.to_string())),
        )?;
        let layers = self
            .settings()
            .into_iter()
            .flat_map(|settings| settings.layers);
        self.require_inside(
            layers.flat_map(|folder| [folder.to_string(), format!("{folder}/{}", LAYER_FILE)]),
        )
    }

    fn require_inside(&self, paths: impl IntoIterator<Item = String>) -> Result<()> {
        match paths
            .into_iter()
            .find(|path| !self.holds(&path::resolve(&self.root, path)))
        {
            Some(path) => Err(refusal(match self.scratch {
                Some(_) => format!("the path `{path}` points outside the revision"),
                None => format!(
                    "the parent fork uses the path `{path}`, which is outside its repository"
                ),
            })),
            None => Ok(()),
        }
    }

    fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.top)
    }

    pub fn load<'a>(&self, working: &Setup<'a>, trust: Trust) -> Result<(Setup<'a>, Snapshot)> {
        if !path::is_file(&self.root.join(SETTINGS_FILE)) {
            return Err(refusal(
                "the revision's `patcher.toml` is not a regular file".to_owned(),
            ));
        }
        let mut files = working.files.clone();
        files.root.clone_from(&self.root);
        let mut setup = Setup::read(files)?;
        setup.settings = Arc::new(with_reviewers_public_flags(
            &setup.settings,
            &working.settings,
        ));
        let mut snapshot = self.read(&setup, &Selection::default(), working, trust)?;
        snapshot.rules.widest_context = working.settings.diff.widest_context();
        Ok((setup, snapshot))
    }

    fn read(
        &self,
        setup: &Setup,
        selection: &Selection,
        working: &Setup,
        trust: Trust,
    ) -> Result<Snapshot> {
        let fetch = |baseline: &Baseline, commit: Option<&str>| {
            self.provide(baseline, commit, setup, working, trust)
        };
        setup.read_inputs(setup.walk_inputs_with(selection, &fetch)?)
    }

    /// Like [`Setup::provide`], but for a baseline that the revision names. With [`Trust::DataOnly`] no
    /// program of the revision's runs: its output must come from the working copy or the cache.
    fn provide(
        &self,
        baseline @ Baseline { source, steps, .. }: &Baseline,
        commit: Option<&str>,
        revision: &Setup,
        working: &Setup,
        trust: Trust,
    ) -> Result<Provided> {
        let programs = |steps: &Steps| Steps {
            replace: Vec::new(),
            ..steps.clone()
        };
        let is_ours = working
            .settings
            .baselines
            .iter()
            .any(|ours| ours.source == *source && programs(&ours.steps) == programs(steps))
            && working.known_commit(source).as_deref() == commit
            && (trust == Trust::DataOnly || self.changed_program_file(baseline, working).is_none());
        let Some(program) = baseline
            .programs()
            .last()
            .filter(|_| trust == Trust::DataOnly)
        else {
            return self.fetch_and_refine(baseline, commit, (revision, working), trust, is_ours);
        };
        if is_ours {
            return working.provide(source, steps, commit);
        }
        // The program may not run, but the cache may hold its output for the same inputs.
        self.require_inside(
            baseline
                .programs()
                .flat_map(|program| program.inputs.to_vec()),
        )?;
        let cached = self.fetch_and_refine(baseline, commit, (revision, working), trust, is_ours);
        let words = program.words.join(" ");
        cached.map_err(|Failure(errors)| {
            let causes = errors.iter().filter(|error| error.code != NOT_RUN);
            let notes = causes.map(|cause| {
                format!(
                    "looking for the output of an earlier run failed: {}",
                    cause.message
                )
            });
            refusal(format!(
                "the revision makes its baseline by running `{words}`. The patcher will not run \
                 that program, because your checkout has different settings for the baseline"
            ))
            .map(|error| notes.clone().fold(error, Diagnostic::note))
        })
    }

    /// Returns an input of the baseline's programs whose text differs between the revision and the
    /// working copy.
    fn changed_program_file(&self, baseline: &Baseline, working: &Setup) -> Option<String> {
        let mut names = baseline
            .programs()
            .flat_map(|program| program.files(&self.root));
        names.find(|name| {
            let read = |root: &Path| {
                Entry::at(&root.join(name), &TreePath::parse(name).ok()?, Role::Tree)
                    .ok()??
                    .read()
                    .ok()
            };
            let both = self
                .holds(&path::resolve(&self.root, name))
                .then(|| read(&self.root).zip(read(working.root())))
                .flatten();
            both.is_some_and(|(theirs, ours)| {
                !theirs.reads_like(
                    &File {
                        mode: theirs.mode,
                        ..ours
                    },
                    TextRule::Auto,
                )
            })
        })
    }

    /// Fails if the revision changes a program that makes its baseline. Without running that program,
    /// the revision could only be checked against the output of the working copy's version.
    pub fn require_same_programs(&self, revision: &Setup, working: &Setup) -> Result<()> {
        let mut baselines = revision.settings.baselines.iter();
        match baselines.find_map(|baseline| self.changed_program_file(baseline, working)) {
            Some(name) => Err(refusal(format!(
                "the revision changes `{name}`, which is used to make its baseline. That change \
                 cannot be checked, because `--no-build` runs no programs"
            ))),
            None => Ok(()),
        }
    }

    /// Fetches a baseline's source and applies its steps. `is_ours` says that the working copy's
    /// settings have the same baseline.
    fn fetch_and_refine(
        &self,
        Baseline { source, steps, .. }: &Baseline,
        commit: Option<&str>,
        (revision, working): (&Setup, &Setup),
        trust: Trust,
        is_ours: bool,
    ) -> Result<Provided> {
        let mut inherited = Inherited::default();
        let fetcher = match source {
            Source::Command { .. } if !is_ours => revision.fetcher(),
            _ => self.fetcher_for(source, revision, working, trust)?,
        };
        let mut folder = fetcher.fetch(source, commit)?;
        if let Source::Fork { location, .. } = source {
            if is_ours && !self.holds(&folder) {
                return working.provide(source, steps, commit);
            }
            let top = if self.holds(&folder) {
                self.top.clone()
            } else {
                real_path(&folder)
            };
            let parent = Self {
                root: real_path(&folder),
                top,
                names: Vec::new(),
                scratch: None,
            };
            parent.refuse_escapes()?;
            let mut files = revision.parent_files(location, &folder)?;
            files.consent = Consent::None;
            Provided { folder, inherited } =
                revision.tree_of_parent(location, files, "stranger", |files| {
                    let setup = Setup::read(files)?;
                    parent.read(&setup, &setup.own_layers(), working, Trust::DataOnly)
                })?;
        }
        Ok(Provided {
            folder: revision.fetcher().refine(source, folder, steps)?,
            inherited,
        })
    }

    /// Chooses whether one of the revision's sources is fetched from the revision's folder or from the
    /// working copy, and with which logins. The revision's lock later checks that the files are right.
    fn fetcher_for<'f>(
        &self,
        source: &Source,
        revision: &'f Setup,
        working: &'f Setup,
        trust: Trust,
    ) -> Result<Fetcher<'f>> {
        let is_ours = working
            .settings
            .baselines
            .iter()
            .any(|ours| is_same_origin(&ours.source, source));
        match (source, sources::location_of(source)) {
            // A command or a crate. In the revision's folder the same command could start a changed
            // script, and Cargo would obey the revision's `.cargo/config.toml`.
            (_, None) if is_ours || trust == Trust::DataOnly => Ok(Fetcher {
                consent: revision.files.consent,
                ..working.fetcher()
            }),
            (_, None) => Ok(revision.fetcher()),
            (_, Some(Location::Local(path))) => {
                let real = path::resolve(&self.root, &path);
                let is_in_revision = self.holds(&real)
                    && path::exists(&real)
                    && !sources::depends_on_environment(source);
                if is_in_revision && source.repository().is_none() {
                    Ok(revision.fetcher())
                } else if is_ours {
                    // A submodule, a repository beside the fork, or source that may not be committed.
                    Ok(working.fetcher())
                } else {
                    let path = path.display();
                    Err(refusal(format!(
                        "the revision uses the baseline `{path}`, which is neither part of the \
                         revision nor a baseline in your checkout's `patcher.toml`"
                    )))
                }
            }
            (_, Some(_)) => Ok(Fetcher {
                access: if is_ours {
                    Access::AsUser
                } else {
                    Access::Anonymous
                },
                ..working.fetcher()
            }),
        }
    }
}

/// Whether two sources name the same repository, archive or crate, at whatever revision or version.
fn is_same_origin(one: &Source, other: &Source) -> bool {
    if let Some(((one, _), (other, _))) = one.repository().zip(other.repository()) {
        return without_credentials(one) == without_credentials(other);
    }
    match (one, other) {
        (
            Source::Archive { location: one, .. },
            Source::Archive {
                location: other, ..
            },
        )
        | (Source::Crate { name: one, .. }, Source::Crate { name: other, .. }) => one == other,
        _ => one == other,
    }
}
