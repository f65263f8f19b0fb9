//! What the commands do to a fork: each reads through `disk`, asks `model`, and commits one transaction.

pub mod bootstrap;
pub mod build;
pub mod extract;
pub mod generate;
pub mod glance;
pub mod init;
pub mod inputs;
pub mod inspect;
pub mod layers;
pub mod lockfile;
pub mod new_tree;
pub mod origins;
pub mod restack;
pub mod rewrite;
pub mod tree;

use std::path::{Path, PathBuf};

use crate::diagnostic::{Code, IoContext, Result};
use crate::disk::journal::{Change, Transaction};
use crate::disk::scan::{Role, Scan};
use crate::disk::sealed::Sealed;
use crate::disk::state::State;
use crate::disk::{Store, read};
use crate::feedback::Feedback;
use crate::model::file::{Digest, File};
use crate::model::path::TreePath;
use crate::settings::baseline::Source;
use crate::settings::document::Document;
use crate::settings::{self, Settings};
use crate::sources::{Access, Fetcher};

const NO_FORK: Code = Code::fatal("no-fork");

/// An open fork. No other command runs on it until this is dropped.
pub struct Fork<'a> {
    pub store: Store,
    pub settings: Settings,
    pub document: Document,
    pub feedback: &'a Feedback,
}

/// The nearest folder at or above `start` that holds a `patcher.toml`.
pub fn find_root(start: &Path) -> Result<PathBuf> {
    let start = dunce::canonicalize(start).cannot("enter", start)?;
    let root = start.ancestors().find(|folder| folder.join(settings::FILE).is_file());
    root.map(Path::to_owned).ok_or_else(|| {
        NO_FORK
            .error(format!("there is no `{}` in {} or a folder above it", settings::FILE, start.display()))
            .help("go to the fork's folder, or start a fork with `patcher init --baseline DIR`")
            .into()
    })
}

impl<'a> Fork<'a> {
    /// Opens the fork that `start` lies in.
    pub fn open(start: &Path, feedback: &'a Feedback) -> Result<Self> {
        let root = find_root(start)?;
        // Before the settings are read: finishing a killed command can change them.
        let store = Store::open(&root, feedback)?;
        let path = root.join(settings::FILE);
        let document = Document::decode(settings::FILE, &std::fs::read(&path).cannot("read", &path)?)?;
        Ok(Self { settings: Settings::read(&document, &root)?, store, document, feedback })
    }

    pub fn root(&self) -> &Path {
        &self.store.root
    }

    pub fn tree_folder(&self) -> PathBuf {
        self.root().join(self.settings.tree.as_str())
    }

    /// A scan that leaves out what the settings ignore. `name` is the folder as diagnostics give it.
    pub fn scan<'s>(&'s self, folder: &'s Path, name: &'s str, role: Role, mount: Option<&'s TreePath>) -> Scan<'s> {
        Scan { folder, name, role, mount, ignore: &self.settings.ignore }
    }

    pub fn fetcher(&self) -> Fetcher<'_> {
        let Self { store, document, feedback, .. } = self;
        Fetcher { store, root: self.root(), document, access: Access::AsUser, feedback }
    }

    /// The commit that a git source stands for, if that is settled without asking its repository.
    pub fn known_commit(&self, source: &Source) -> Option<String> {
        self.fetcher().known_commit(source, || {
            let lock = lockfile::Lock::parse(&read::optional(&self.root().join(lockfile::FILE)).ok()??).ok()?;
            lock.baselines.into_iter().find(|locked| locked.source == *source)?.commit
        })
    }

    /// What the tree was last generated from, unless that is lost.
    pub fn state(&self) -> Option<State> {
        State::load(&State::path(&self.store)).filter(|state| state.tree == self.settings.tree.as_str())
    }

    /// A TOML file by its path from the fork's folder, if it exists.
    pub fn read_document(&self, name: &str) -> Result<Option<Document>> {
        read::optional(&self.root().join(name))?.map(|bytes| Document::decode(name, &bytes)).transpose()
    }
}

/// Stages a file that people keep, such as the settings or the lock, unless it already holds `content`.
pub fn stage_kept_file(
    transaction: &Transaction,
    root: &Path,
    folder: &str,
    name: &str,
    content: Option<Vec<u8>>,
) -> Result<()> {
    let path = TreePath::parse(name).expect("callers name the patcher's own files");
    let old = read::digest_at(&root.join(folder).join(name))?;
    if old == content.as_deref().map(Digest::of) {
        return Ok(());
    }
    transaction.stage(&Change { folder, path: &path, old, new: content.map(File::regular).as_ref(), is_precious: true })
}
