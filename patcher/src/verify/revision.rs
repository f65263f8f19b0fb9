//! A fork as a git commit has it, read without a checkout. The commit may come from a stranger.

use std::path::{Path, PathBuf};

use git2::{Commit, ObjectType, Oid, Repository, Tree};
use tempfile::TempDir;

use crate::diagnostic::{Code, Failure, IoContext, Result, collect_all};
use crate::disk::scan::{Listing, Role};
use crate::disk::{STORE_FOLDER, write};
use crate::fork::{Fork, lockfile};
use crate::git::{self, unreadable};
use crate::model::file::{File, Mode};
use crate::model::path::TreePath;
use crate::settings::baseline::{Baseline, Source};
use crate::settings::document::Document;
use crate::settings::folder::{Folder, real_path};
use crate::settings::{self, MODS_FOLDER, Settings};
use crate::sources::{self, Access, Fetcher, Location};

const BAD_REVISION: Code = Code::fatal("bad-revision");
const UNSAFE: Code = Code::problem("unsafe-revision");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    /// No command that the revision names is run.
    DataOnly,
    RunsCode,
}

/// The git repository that a fork lies in.
pub struct History {
    repository: Repository,
    /// The fork's folder, from the top of the repository.
    pub subfolder: PathBuf,
}

/// A revision's files in a temporary folder.
pub struct Export {
    /// The fork's folder in it.
    root: PathBuf,
    /// What stands for the top of the repository. Nothing outside is the revision's.
    top: PathBuf,
    _folder: TempDir,
}

fn refusal(message: String) -> Failure {
    UNSAFE.error(message).help("if you trust the revision, check it out and use the working copy").into()
}

impl History {
    pub fn of(root: &Path) -> Result<Self> {
        let repository = Repository::discover(root).map_err(|error| error.message().to_owned());
        let found = repository.and_then(|repository| {
            let top = repository.workdir().map(real_path).ok_or("the repository is bare")?;
            let subfolder = root.strip_prefix(top).map_err(|_| "its working copy is elsewhere")?.to_owned();
            Ok(Self { repository, subfolder })
        });
        found.map_err(|why| {
            let error = BAD_REVISION.error(format!("the fork is in no git repository that can be read: {why}"));
            error.help("revisions are git commits: commit the fork first").into()
        })
    }

    pub fn commit(&self, name: &str) -> Result<Commit<'_>> {
        self.repository.revparse_single(name).and_then(|object| object.peel_to_commit()).map_err(|error| {
            BAD_REVISION
                .error(format!("`{name}` names no commit: {}", error.message()))
                .help("give a branch, a tag or a commit's id; fetch it first if it is someone else's")
                .into()
        })
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Commit<'_>> {
        let base = self.repository.merge_base(one, other).map_err(|_| {
            BAD_REVISION
                .error("the two revisions have no common ancestor")
                .help("in a shallow clone, fetch more history; or compare them directly, as `A B`")
        })?;
        self.repository.find_commit(base).map_err(unreadable)
    }

    /// Writes the fork's folder, and those that its settings name elsewhere in the repository.
    pub fn export(&self, commit: &Commit, working: &Fork) -> Result<Export> {
        let store = &working.store.folder;
        let folder = tempfile::Builder::new().prefix("revision-").tempdir_in(store).cannot("write in", store)?;
        let top = real_path(folder.path());
        let export = Export { root: real_path(&top.join(&self.subfolder)), top, _folder: folder };
        let tree = commit.tree().map_err(unreadable)?;
        if tree.get_path(&self.subfolder.join(settings::FILE)).is_err() {
            let error = BAD_REVISION.error(format!("{:.10} has no `{}` here", commit.id().to_string(), settings::FILE));
            return Err(error.help("name a revision from after the fork was started").into());
        }
        let mut links = Vec::new();
        self.write_folder(&tree, &self.subfolder, &export, &mut links)?;
        for named in export.named_folders() {
            let place = named.resolve(&export.root);
            if let Ok(path) = place.strip_prefix(&export.top)
                && !place.starts_with(&export.root)
                && !place.exists()
            {
                self.write_folder(&tree, path, &export, &mut links)?;
            }
        }
        // Links come last, when every folder exists, so nothing is ever written through one.
        links.iter().try_for_each(|(place, link)| write::create(place, link))?;
        export.refuse_escapes().map(|()| export)
    }

    /// Does nothing if the revision has no folder at `path`.
    fn write_folder(&self, top: &Tree, path: &Path, export: &Export, links: &mut Vec<(PathBuf, File)>) -> Result<()> {
        let entry = top.get_path(path).ok().filter(|entry| entry.kind() == Some(ObjectType::Tree));
        let id = if path.as_os_str().is_empty() { Some(top.id()) } else { entry.map(|entry| entry.id()) };
        let Some(id) = id else { return Ok(()) };
        git::each_file(&self.repository, id, "the revision", |name, mode, content| {
            let name = String::from_utf8_lossy(name);
            if TreePath::parse(&name).is_err() {
                return Err(refusal(format!("the revision holds a file name that could lead elsewhere: `{name}`")));
            }
            // Bookkeeping is obeyed without question, so a revision brings none.
            if name.split('/').any(|part| part.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(STORE_FOLDER)) {
                return Ok(());
            }
            let (place, file) = (export.top.join(path).join(&*name), File { mode, content: content.to_vec().into() });
            if mode != Mode::Link {
                return write::create_with_folders(&place, &file);
            }
            place.parent().map_or(Ok(()), write::create_folders).map(|()| links.push((place, file)))
        })
    }
}

impl Export {
    /// `None` when they cannot be read; opening the fork says why.
    fn settings(&self) -> Option<Settings> {
        let bytes = std::fs::read(Some(self.root.join(settings::FILE)).filter(|path| path.is_file())?).ok()?;
        Document::decode(settings::FILE, &bytes).ok()?.parse().ok()
    }

    fn named_folders(&self) -> Vec<Folder> {
        let Some(settings) = self.settings() else { return Vec::new() };
        settings.baselines.iter().filter_map(Baseline::folder).chain(&settings.layers).cloned().collect()
    }

    /// A link in a layer or a baseline is only copied. These are the places where one would be followed.
    fn refuse_escapes(&self) -> Result<()> {
        // Each is checked before it is read to find the next.
        self.require_inside(
            [settings::FILE, lockfile::FILE, MODS_FOLDER, crate::rebase::PARKED_FOLDER].map(str::to_owned),
        )?;
        let mods = std::fs::read_dir(self.root.join(MODS_FOLDER)).into_iter().flatten().flatten();
        let mods = mods.map(|entry| format!("{MODS_FOLDER}/{}", entry.file_name().to_string_lossy()));
        self.require_inside(
            mods.flat_map(|folder| ["", "/mod.toml", "/patches"].map(|name| format!("{folder}{name}"))),
        )?;
        let layers = self.settings().into_iter().flat_map(|settings| settings.layers);
        self.require_inside(
            layers.flat_map(|folder| [folder.to_string(), format!("{folder}/{}", settings::layer::FILE)]),
        )
    }

    fn require_inside(&self, paths: impl IntoIterator<Item = String>) -> Result<()> {
        match paths.into_iter().find(|path| !self.holds(&real_path(&self.root.join(path)))) {
            Some(path) => Err(refusal(format!("`{path}` leads out of the revision"))),
            None => Ok(()),
        }
    }

    fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.top)
    }

    /// The revision as a fork, with a listing of each of its baselines.
    pub fn open<'a>(&self, working: &Fork<'a>, trust: Trust) -> Result<(Fork<'a>, Vec<Listing>)> {
        // Without this, the search for the settings would go on to the working copy's.
        if !self.root.join(settings::FILE).is_file() {
            return Err(refusal("the revision's settings are not a file".to_owned()));
        }
        let mut fork = Fork::open(&self.root, working.feedback)?;
        fork.store.baseline_cache.clone_from(&working.store.baseline_cache);
        let listings = fork.settings.baselines.iter().map(|baseline| {
            let source = &baseline.source;
            let fetcher = self.fetcher_for(source, &fork, working, trust)?;
            let folder = fetcher.fetch(source, fork.known_commit(source).as_deref())?;
            let name = baseline.folder().map_or(baseline.name(), Folder::as_str);
            fork.scan(&folder, name, Role::Baseline, baseline.mount.as_ref()).run(fetcher.store)
        });
        let listings = collect_all(listings)?;
        Ok((fork, listings))
    }

    /// Who provides one of the revision's sources. Where that is the working copy, the revision's lock
    /// tells whether it gave the right baseline.
    fn fetcher_for<'f>(
        &self,
        source: &Source,
        revision: &'f Fork,
        working: &'f Fork,
        trust: Trust,
    ) -> Result<Fetcher<'f>> {
        let is_ours = working.settings.baselines.iter().any(|ours| is_same_origin(&ours.source, source));
        match (source, sources::location_of(source)) {
            (Source::Command { words, .. }, _) if !is_ours && trust == Trust::DataOnly => {
                Err(refusal(format!("its baseline runs `{}`, and the working copy's settings differ", words.join(" "))))
            }
            // In the revision's folder the same words could start a changed script, and Cargo would obey its settings.
            (_, None) if is_ours || trust == Trust::DataOnly => Ok(working.fetcher()),
            (_, None) => Ok(revision.fetcher()),
            (_, Some(Location::Local(path))) => {
                let real = real_path(&self.root.join(&path));
                if self.holds(&real) && real.exists() && !matches!(source, Source::Git { .. }) {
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
            (_, Some(_)) => {
                Ok(Fetcher { access: if is_ours { Access::AsUser } else { Access::Anonymous }, ..working.fetcher() })
            }
        }
    }
}

/// Whether the two are read from one place in one way, whatever release of it they name.
fn is_same_origin(one: &Source, other: &Source) -> bool {
    match (one, other) {
        (Source::Git { location: one, .. }, Source::Git { location: other, .. })
        | (Source::Archive { location: one, .. }, Source::Archive { location: other, .. })
        | (Source::Crate { name: one, .. }, Source::Crate { name: other, .. }) => one == other,
        _ => one == other,
    }
}
