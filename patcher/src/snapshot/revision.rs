//! A fork as a git commit has it, read without a checkout. The commit may come from a stranger.

use std::path::{Path, PathBuf};

use super::Snapshot;
use super::settings::Settings;
use super::setup::Setup;
use crate::core::diagnostic::{Code, Failure, Result};
use crate::core::document::Document;
use crate::core::file::{File, Mode};
use crate::core::folder::Folder;
use crate::core::location::Location;
use crate::core::names::{
    LAYER_FILE, LOCK_FILE, MODS_FOLDER, PARKED_FOLDER, SETTINGS_FILE, STORE_FOLDER,
};
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::sources;
use crate::sources::spec::{Baseline, Source};
use crate::sources::{Access, Fetcher};
use crate::sys::git::repository::{BAD_REVISION, Commit, Repository};
use crate::sys::path::real_path;
use crate::sys::scratch::Scratch;
use crate::sys::{Store, path, read, write};

const UNSAFE: Code = Code::problem("unsafe-revision");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    /// No command that the revision names is run.
    DataOnly,
    RunsCode,
}

/// A revision's files in a temporary folder.
pub struct Export {
    /// The fork's folder in it.
    root: PathBuf,
    /// Its folder stands for the top of the repository. Nothing outside is the revision's.
    top: Scratch,
}

fn refusal(message: String) -> Failure {
    UNSAFE
        .error(message)
        .help("if you trust the revision, check it out and use the working copy")
        .into()
}

impl Export {
    /// Writes the fork's folder, and those that its settings name elsewhere in the repository.
    pub fn of(repository: &Repository, commit: Commit, store: &Store) -> Result<Self> {
        let folder = repository.folder(commit, &repository.subfolder)?;
        if folder
            .and_then(|folder| repository.file(folder, SETTINGS_FILE))
            .is_none()
        {
            let error =
                BAD_REVISION.error(format!("{:.10} has no `{SETTINGS_FILE}` here", commit.id()));
            return Err(error
                .help("name a revision from after the fork was started")
                .into());
        }
        let top = Scratch::new(store)?;
        let export = Self {
            root: real_path(&top.folder.join(&repository.subfolder)),
            top,
        };
        let mut links = Vec::new();
        export.write_folder(repository, commit, &repository.subfolder, &mut links)?;
        for named in export.named_folders() {
            let place = named.resolve(&export.root);
            if let Ok(path) = place.strip_prefix(&export.top.folder)
                && !place.starts_with(&export.root)
                && !path::exists(&place)
            {
                export.write_folder(repository, commit, path, &mut links)?;
            }
        }
        // Links come last, when every folder exists, so nothing is ever written through one.
        links
            .iter()
            .try_for_each(|(place, link)| write::create(place, link))?;
        export.refuse_escapes().map(|()| export)
    }

    /// Does nothing if the revision has no folder at `path`.
    fn write_folder(
        &self,
        repository: &Repository,
        commit: Commit,
        path: &Path,
        links: &mut Vec<(PathBuf, File)>,
    ) -> Result<()> {
        let Some(folder) = repository.folder(commit, path)? else {
            return Ok(());
        };
        repository.each_file(folder, |name, mode, content| {
            let name = String::from_utf8_lossy(name);
            if TreePath::parse(&name).is_err() {
                return Err(refusal(format!(
                    "the revision holds a file name that could lead elsewhere: `{name}`"
                )));
            }
            // Bookkeeping is obeyed without question, so a revision brings none.
            if name.split('/').any(|part| {
                part.trim_end_matches(['.', ' '])
                    .eq_ignore_ascii_case(STORE_FOLDER)
            }) {
                return Ok(());
            }
            let (place, file) = (
                self.top.folder.join(path).join(&*name),
                File {
                    mode,
                    content: content.to_vec().into(),
                },
            );
            if mode != Mode::Link {
                return write::create_with_folders(&place, &file);
            }
            place
                .parent()
                .map_or(Ok(()), write::create_folders)
                .map(|()| links.push((place, file)))
        })
    }

    /// `None` when they cannot be read; opening the fork says why.
    fn settings(&self) -> Option<Settings> {
        let bytes = read::optional(
            &Some(self.root.join(SETTINGS_FILE)).filter(|file| path::is_file(file))?,
        )
        .ok()??;
        Document::decode(SETTINGS_FILE, &bytes).ok()?.parse().ok()
    }

    fn named_folders(&self) -> Vec<Folder> {
        let Some(settings) = self.settings() else {
            return Vec::new();
        };
        settings
            .baselines
            .iter()
            .filter_map(Baseline::folder)
            .chain(&settings.layers)
            .cloned()
            .collect()
    }

    /// A link in a layer or a baseline is only copied. These are the places where one would be followed.
    fn refuse_escapes(&self) -> Result<()> {
        // Each is checked before it is read to find the next.
        self.require_inside(
            [SETTINGS_FILE, LOCK_FILE, MODS_FOLDER, PARKED_FOLDER].map(str::to_owned),
        )?;
        let mods = path::names_in(&self.root.join(MODS_FOLDER))?
            .into_iter()
            .map(|name| format!("{MODS_FOLDER}/{name}"));
        self.require_inside(mods.flat_map(|folder| {
            ["", "/mod.toml", "/patches"].map(|name| format!("{folder}{name}"))
        }))?;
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
            .find(|path| !self.holds(&real_path(&self.root.join(path))))
        {
            Some(path) => Err(refusal(format!("`{path}` leads out of the revision"))),
            None => Ok(()),
        }
    }

    fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.top.folder)
    }

    pub fn load<'a>(&self, working: &Setup<'a>, trust: Trust) -> Result<(Setup<'a>, Snapshot)> {
        if !path::is_file(&self.root.join(SETTINGS_FILE)) {
            return Err(refusal("the revision's settings are not a file".to_owned()));
        }
        let mut files = working.files.clone();
        files.root.clone_from(&self.root);
        let setup = Setup::read(files)?;
        let fetch = |source: &Source, commit: Option<&str>| {
            self.fetcher_for(source, &setup, working, trust)?
                .fetch(source, commit)
        };
        let snapshot = setup.read_inputs(setup.walk_inputs_with(&Selection::default(), &fetch)?)?;
        Ok((setup, snapshot))
    }

    /// Who provides one of the revision's sources. Where that is the working copy, the revision's lock
    /// tells whether it gave the right baseline.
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
            (Source::Command { words, .. }, _) if !is_ours && trust == Trust::DataOnly => {
                Err(refusal(format!(
                    "its baseline runs `{}`, and the working copy's settings differ",
                    words.join(" ")
                )))
            }
            // In the revision's folder the same words could start a changed script, and Cargo would obey its settings.
            (_, None) if is_ours || trust == Trust::DataOnly => Ok(working.fetcher()),
            (_, None) => Ok(revision.fetcher()),
            (_, Some(Location::Local(path))) => {
                let real = real_path(&self.root.join(&path));
                if self.holds(&real) && path::exists(&real) && !matches!(source, Source::Git { .. })
                {
                    Ok(revision.fetcher())
                } else if is_ours {
                    // A submodule, a repository beside the fork, or source that may not be committed.
                    Ok(working.fetcher())
                } else {
                    let path = path.display();
                    Err(refusal(format!(
                        "the baseline `{path}` is neither in the revision nor in the working copy's settings"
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

/// Whether the two are read from one place in one way, whatever release of it they name.
fn is_same_origin(one: &Source, other: &Source) -> bool {
    match (one, other) {
        (
            Source::Git { location: one, .. },
            Source::Git {
                location: other, ..
            },
        )
        | (
            Source::Archive { location: one, .. },
            Source::Archive {
                location: other, ..
            },
        )
        | (Source::Crate { name: one, .. }, Source::Crate { name: other, .. }) => one == other,
        _ => one == other,
    }
}
