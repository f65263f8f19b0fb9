//! A fork as a git commit has it, read without a checkout. The commit may come from a stranger.

use std::path::{Path, PathBuf};

use git2::{Commit, ObjectType, Oid, Repository, Tree};
use tempfile::TempDir;

use crate::diagnostic::{Code, Failure, IO, IoContext, Result, collect_all};
use crate::disk::scan::{Listing, Role};
use crate::disk::{STORE_FOLDER, write};
use crate::fork::{Fork, lockfile};
use crate::model::file::{File, Mode};
use crate::model::path::TreePath;
use crate::settings::baseline::{Baseline, Source};
use crate::settings::document::Document;
use crate::settings::folder::{Folder, real_path};
use crate::settings::{self, MODS_FOLDER, Settings};
use crate::sources;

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

fn unreadable(error: git2::Error) -> Failure {
    let error = IO.error(format!("cannot read the repository: {}", error.message()));
    error.help("fetch the revision in full, then try again").into()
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
        let mut pending: Vec<_> = id.map(|id| (id, export.top.join(path))).into_iter().collect();
        while let Some((id, folder)) = pending.pop() {
            write::create_folders(&folder)?;
            for entry in &self.repository.find_tree(id).map_err(unreadable)? {
                let name = String::from_utf8_lossy(entry.name_bytes());
                if name.contains('/') || TreePath::parse(&name).is_err() {
                    return Err(refusal(format!("the revision holds a file name that could lead elsewhere: `{name}`")));
                }
                // Bookkeeping is obeyed without question, so a revision brings none.
                if name.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(STORE_FOLDER) {
                    continue;
                }
                let place = folder.join(&*name);
                match (entry.kind(), Mode::from_git(entry.filemode().cast_unsigned())) {
                    (Some(ObjectType::Tree), _) => pending.push((entry.id(), place)),
                    (Some(ObjectType::Blob), Some(mode)) => {
                        let blob = self.repository.find_blob(entry.id()).map_err(unreadable)?;
                        let file = File { mode, content: blob.content().to_vec().into() };
                        if mode == Mode::Link { links.push((place, file)) } else { write::create(&place, &file)? }
                    }
                    // A submodule's files are not in the commit.
                    _ => {}
                }
            }
        }
        Ok(())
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
        let mods = std::fs::read_dir(self.root.join(MODS_FOLDER)).into_iter().flatten().flatten();
        let mods = mods.map(|entry| format!("{MODS_FOLDER}/{}", entry.file_name().to_string_lossy()));
        let layers = self.settings().into_iter().flat_map(|settings| settings.layers);
        let followed =
            [settings::FILE, lockfile::FILE, MODS_FOLDER, crate::rebase::PARKED_FOLDER].map(str::to_owned).into_iter();
        let mut followed = followed
            .chain(mods.flat_map(|folder| ["", "/mod.toml", "/patches"].map(|name| format!("{folder}{name}"))))
            .chain(layers.flat_map(|folder| [folder.to_string(), format!("{folder}/{}", settings::layer::FILE)]));
        match followed.find(|path| !self.holds(&real_path(&self.root.join(path)))) {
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
            let owner = if self.supplies(source, working, trust)? { &fork } else { working };
            let folder = sources::fetch(owner, source, sources::known_commit(&fork, source).as_deref())?;
            let name = baseline.folder().map_or(baseline.name(), Folder::as_str);
            fork.scan(&folder, name, Role::Baseline, baseline.mount.as_ref()).run(&owner.store)
        });
        let listings = collect_all(listings)?;
        Ok((fork, listings))
    }

    /// Whether the source's paths start from the revision's folder, and its command runs there; else the
    /// working copy's folder serves, and the revision's lock tells whether that gave the right baseline.
    fn supplies(&self, source: &Source, working: &Fork, trust: Trust) -> Result<bool> {
        let ours = || working.settings.baselines.iter().map(|baseline| &baseline.source);
        if let Source::Command { words, .. } = source {
            // The same words could start a script that the revision changed, so they run in the working copy.
            let is_ours = ours().any(|our| our == source);
            if !is_ours && trust == Trust::DataOnly {
                let command = words.join(" ");
                return Err(refusal(format!("its baseline runs `{command}`, and the working copy's settings differ")));
            }
            return Ok(!is_ours);
        }
        let Some(place) = sources::local_place(source) else { return Ok(true) };
        let real = Folder::new(place).resolve(&self.root);
        if self.holds(&real) && real.exists() && !matches!(source, Source::Git { .. }) {
            return Ok(true);
        }
        // A submodule, a repository beside the fork, or source that may not be committed.
        if ours().any(|our| sources::local_place(our) == Some(place)) {
            return Ok(false);
        }
        Err(refusal(format!("the baseline `{place}` is neither in the revision nor in the working copy's settings")))
    }
}
