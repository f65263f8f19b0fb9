//! Copies a fork to a scratch folder for a build, with any selection of its layers as the tree.

use std::path::{Path, PathBuf};

use super::recipe::recipe;
use crate::core::diagnostic::Result;
use crate::core::folder::Folder;
use crate::core::path::{Patterns, TreePath};
use crate::core::stack::LayerSet;
use crate::snapshot::mods::catalog::{Catalog, folder_of};
use crate::snapshot::mods::contents;
use crate::snapshot::settings::Settings;
use crate::snapshot::setup::Setup;
use crate::snapshot::woven::Woven;
use crate::sys::build_copy::{self, BuildCopy, BuildFolder, CopyContents, Keep};
use crate::sys::feedback::Feedback;

/// What happens to the artefacts of an earlier build. Cargo's caches are always kept, and
/// nothing else is once the [`recipe`] has changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Artefacts {
    /// Keeps those that `cache` under `[checks]` lists, and, if no source has changed, those that
    /// the setting `ignore` lists.
    Reuse,
    /// Keeps only those that `cache` under `[checks]` lists, and only if builds alone have written them.
    OnlyBuilt,
    Discard,
}

pub struct ScratchFork {
    /// The fork's settings, with `tree` and the checks' `dir` changed to their places in the copy.
    pub settings: Settings,
    pub tree: TreePath,
    /// The folder that is copied.
    pub root: PathBuf,
    /// The user's tree, which is not copied.
    real_tree: PathBuf,
    /// The `.patcher` folder of the user's checkout.
    store: PathBuf,
    /// The files of all mods. They are copied even where `ignore`, which is meant for the tree, matches them.
    mod_files: CopyContents,
}

fn mod_files(setup: &Setup) -> Result<CopyContents> {
    let mut files = CopyContents::new();
    for name in Catalog::read(setup)?.names() {
        let Ok(top) = TreePath::parse(&folder_of(name)) else {
            continue;
        };
        for (path, entry) in contents::installed_files(setup, name)? {
            files.insert(top.join(&path), entry.unread()?);
        }
    }
    Ok(files)
}

impl ScratchFork {
    pub fn new(setup: &Setup) -> Result<Self> {
        let mut settings = Settings::clone(&setup.settings);
        let real_tree = settings.tree.resolve(setup.root());
        // A tree that lies outside the fork's folder moves into the copy.
        let tree =
            TreePath::parse(settings.tree.as_str()).or_else(|_| TreePath::parse("outside-tree"));
        let tree = tree.expect("the second name is a plain one");
        settings.tree = Folder::new(tree.as_str());
        let mut fork = Self {
            settings,
            tree,
            root: setup.root().to_owned(),
            real_tree,
            store: setup.files.store.folder.clone(),
            mod_files: mod_files(setup)?,
        };
        if let Some(dir) = &setup.settings.checks.dir {
            let inside = fork.path_in_copy(dir).ok_or_else(|| {
                let message = format!(
                    "the checks are set to run in `{dir}`, which is outside the fork. \
                         They run in a separate copy of the fork, which does not include that \
                         folder"
                );
                setup
                    .settings
                    .document
                    .key("checks")
                    .key("dir")
                    .error(message)
                    .help("set `dir` to the tree, or to another folder inside the fork's folder")
            })?;
            fork.settings.checks.dir = Some(Folder::new(&inside.to_string_lossy()));
        }
        Ok(fork)
    }

    /// Returns where a `folder` of the settings lies in the copy, or `None` if it is not copied.
    pub fn path_in_copy(&self, folder: &Folder) -> Option<PathBuf> {
        let real = folder.resolve(&self.root);
        match real.strip_prefix(&self.real_tree) {
            Ok(rest) => Some(Path::new(self.tree.as_str()).join(rest)),
            Err(_) => real.strip_prefix(&self.root).ok().map(Path::to_owned),
        }
    }

    /// Locks the fork's build folder, and waits if another run has it.
    pub fn lock_build_folder(&self, feedback: &Feedback) -> Result<BuildFolder> {
        BuildFolder::take(&self.store, feedback)
    }

    /// Returns the files to copy beside the tree.
    pub fn files_beside_tree(&self, place: &BuildFolder) -> Result<CopyContents> {
        let mut beside = build_copy::read_layout(
            &self.root,
            &self.settings.ignore,
            &[self.real_tree.clone(), place.folder.clone()],
        )?;
        for (path, file) in &self.mod_files {
            let is_behind_a_link = path.folders().any(|folder| beside.contains_key(folder));
            if !is_behind_a_link {
                beside.entry(path.clone()).or_insert_with(|| file.clone());
            }
        }
        beside.retain(|path, _| {
            let (path, tree) = (Path::new(path.as_str()), Path::new(self.tree.as_str()));
            !path.starts_with(tree) && !tree.starts_with(path)
        });

        Ok(beside)
    }

    /// Fills `scratch` with the tree that the `shown` layers generate and the files `beside` it.
    /// Returns all that it holds.
    pub fn fill(
        &self,
        scratch: &BuildCopy,
        beside: &CopyContents,
        woven: &Woven,
        shown: &LayerSet,
        artefacts: Artefacts,
    ) -> Result<CopyContents> {
        let mut contents = beside.clone();
        for (path, entry) in woven.unpatched() {
            contents.insert(self.tree.join(path), entry.unread()?);
        }
        contents.extend(
            woven
                .patched(shown)?
                .into_iter()
                .map(|(path, file)| (self.tree.join(&path), file)),
        );
        let artefacts = match artefacts {
            Artefacts::OnlyBuilt if scratch.was_played() => Artefacts::Discard,
            other => other,
        };
        let none = Patterns::default();
        let (always, if_unchanged) = match artefacts {
            Artefacts::Reuse => (&self.settings.checks.cache, &self.settings.ignore),
            Artefacts::OnlyBuilt => (&self.settings.checks.cache, &none),
            Artefacts::Discard => (&none, &none),
        };
        let files = woven.snapshot.layer_files.iter();
        let patched =
            files.filter(|(_, files)| files.iter().any(|file| shown.contains(file.layer)));
        scratch.fill(
            &contents,
            &patched.map(|(path, _)| self.tree.join(path)).collect(),
            &Keep {
                tree: &self.tree,
                always,
                if_unchanged,
                recipe: &recipe(&woven.snapshot, beside),
            },
        )?;
        if artefacts == Artefacts::Discard {
            scratch.mark_unplayed()?;
        }
        Ok(contents)
    }
}
