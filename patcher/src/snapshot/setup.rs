//! A fork's folder together with its settings, which is all that is known before a baseline or a
//! layer is read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::Files;
use super::lock::Lock;
use super::mods;
use super::settings::Settings;
use crate::core::diagnostic::{Code, Failure, Result, collect_all};
use crate::core::names::{LAYER_FILE, LOCK_FILE, SETTINGS_FILE};
use crate::core::path::TreePath;
use crate::core::stack::{Layer, LayerId, LayerSet, Selection, Stack};
use crate::sources::Fetcher;
use crate::sources::spec::Source;
use crate::sys::scan::{Listing, Role, Scan};
use crate::sys::walk::Walk;

const REQUIRES: Code = Code::problem("layer-requires");

#[derive(Clone)]
pub struct Setup<'a> {
    pub files: Files<'a>,
    pub settings: Arc<Settings>,
}

impl<'a> Setup<'a> {
    pub fn read(files: Files<'a>) -> Result<Self> {
        let document = files
            .read_document(SETTINGS_FILE)?
            .ok_or_else(|| no_fork(&files.root))?;
        Ok(Self {
            settings: Arc::new(Settings::read(document, &files.root)?),
            files,
        })
    }

    pub fn root(&self) -> &Path {
        &self.files.root
    }

    pub fn tree_folder(&self) -> PathBuf {
        self.root().join(self.settings.tree.as_str())
    }

    /// Returns the folder in which the build, the tests and the smoke test start.
    pub fn checks_folder(&self) -> PathBuf {
        self.settings.checks_folder(self.root())
    }

    /// Walks `folder` without the files that the settings ignore. `name` is its name in
    /// diagnostics.
    pub fn walk(
        &self,
        folder: &Path,
        name: &str,
        role: Role,
        mount: Option<&TreePath>,
    ) -> Result<Walk> {
        Scan {
            folder,
            name,
            role,
            mount,
            ignore: &self.settings.ignore,
        }
        .walk(self.files.store)
    }

    pub fn walk_tree(&self) -> Result<Walk> {
        self.walk(
            &self.tree_folder(),
            self.settings.tree.as_str(),
            Role::Tree,
            None,
        )
    }

    pub fn list(
        &self,
        folder: &Path,
        name: &str,
        role: Role,
        mount: Option<&TreePath>,
    ) -> Result<Listing> {
        self.files.list(self.walk(folder, name, role, mount)?)
    }

    pub fn fetcher(&self) -> Fetcher<'_> {
        let Files {
            store,
            access,
            consent,
            feedback,
            ..
        } = self.files;
        Fetcher {
            store,
            root: self.root(),
            document: &self.settings.document,
            access,
            consent,
            feedback,
        }
    }

    /// Returns the commit of a git source, if that is known without asking its repository.
    pub fn known_commit(&self, source: &Source) -> Option<String> {
        let pinned = || {
            Some(
                self.files
                    .pins
                    .iter()
                    .find(|(pinned, _)| pinned == source)?
                    .1
                    .clone(),
            )
        };
        self.fetcher()
            .known_commit(source, || pinned().or_else(|| self.locked_commit(source)))
    }

    pub(super) fn locked_commit(&self, source: &Source) -> Option<String> {
        let lock = Lock::parse(&self.files.read(LOCK_FILE).ok()??).ok()?;
        lock.baselines
            .into_iter()
            .find(|locked| locked.source == *source)?
            .commit
    }

    /// Returns the stack of the fork's layers and mods, and the set of those that `selection`
    /// applies.
    pub fn stack(&self, selection: &Selection) -> Result<(Stack, LayerSet)> {
        let infos = collect_all(
            self.settings
                .layers
                .iter()
                .map(|folder| self.files.layer_info(folder.as_str())),
        )?;
        let (mut stack, mut problems) = (Stack::default(), Vec::new());
        for (folder, info) in self.settings.layers.iter().zip(infos) {
            for missing in info
                .requires
                .iter()
                .filter(|name| stack.find(name).is_none())
            {
                let error = REQUIRES.error(format!(
                    "layer `{}` requires `{missing}`, but `{missing}` is not listed before it in \
                     `layers`",
                    folder.name()
                ));
                problems.push(error.in_file(format!("{folder}/{LAYER_FILE}")).help(
                    "list the required layer earlier in `layers` in `patcher.toml`, or \
                             remove it from `requires` in this file",
                ));
            }
            stack.push(Layer {
                name: folder.name().to_owned(),
                folder: folder.to_string(),
                base: stack.all(),
                is_mod: false,
                frozen: info.frozen,
            });
        }
        Failure::unless_empty(problems)?;
        let upto = selection
            .upto
            .as_deref()
            .map(|name| stack.named(name))
            .transpose()?;
        let with_mods = mods::add_to_stack(self, &mut stack, selection)?;
        let applied = upto.map_or(with_mods, |top| stack.through(top));
        let is_shown = |&layer: &LayerId| {
            applied.contains(layer) && !selection.without.contains(&stack[layer].name)
        };
        let shown = stack.ids().filter(is_shown).collect();
        Ok((stack, shown))
    }
}

pub fn no_fork(start: &Path) -> Failure {
    const NO_FORK: Code = Code::fatal("no-fork");
    NO_FORK
        .error(format!(
            "there is no `{SETTINGS_FILE}` in {} or a folder above it",
            start.display()
        ))
        .help("go to the fork's folder, or start a fork with `patcher init --baseline DIR`")
        .into()
}
