//! Renders the program that links the applied mods, and says how it is built.
//!
//! The glue lies under `.patcher`, so it is never an edit of the tree, and building it dirties nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_metadata::{Metadata, MetadataCommand};

use super::catalog::{Catalog, Mod, folder_of};
use super::contents::{CARGO_LOCK, CARGO_MANIFEST, has_code};
use super::template::{self, Subject};
use crate::diagnostic::{Code, IoContext, Result, collect_all, list_some};
use crate::disk::state::Selection;
use crate::disk::{read, write};
use crate::fork::Fork;
use crate::fork::build::Step;
use crate::model::file::File;
use crate::model::path::TreePath;

const BAD_CRATE: Code = Code::problem("mod-crate");
const UNLINKED: Code = Code::problem("mod-unlinked");

const GLUE_FOLDER: &str = "link";
/// Beside the glue: the files that it was last rendered to, by which to tell them from what a build adds.
const RENDERED_FOLDER: &str = "link-rendered";

/// How the fork is checked with mods, in place of `[checks]`.
#[derive(Debug)]
pub struct BuildPlan {
    /// For every step.
    pub environment: Vec<(&'static str, PathBuf)>,
    pub build: Step,
    /// One for each mod that has a Cargo package.
    pub tests: Vec<Step>,
    /// Takes the place of the smoke check's command.
    pub run: Option<Step>,
}

/// Writes the glue for the tree that `selection` generated. `None` when the fork is built as it is without mods.
pub fn link(fork: &Fork, selection: &Selection) -> Result<Option<BuildPlan>> {
    let (catalog, settings) = (Catalog::read(fork)?, &fork.settings.mods);
    let applied = catalog.resolve(&catalog.selected(selection), &fork.settings)?;
    let location = |each: &Mod| fork.root().join(folder_of(&each.name));
    let Some(template) = settings.link.as_ref().filter(|_| !applied.is_empty()) else {
        let unlinked: Vec<_> = applied.iter().filter(|each| has_code(&location(each))).map(|each| &each.name).collect();
        if !unlinked.is_empty() {
            let message =
                format!("the fork does not say how mods are linked, so it lacks the code of {}", list_some(unlinked));
            fork.feedback.report(UNLINKED.warning(message).help("set `link` under `[mods]` in `patcher.toml`"));
        }
        return Ok(None);
    };

    let subjects = collect_all(applied.iter().map(|each| subject(fork, each)))?;
    let mut files = template::render(fork, "link", template, &subjects)?;
    let mut environment = Vec::new();
    if let Some(workspace) = tree_workspace(fork) {
        // The tree's versions of its dependencies, and what is already built of them.
        if let Some(lock) = read::optional(workspace.workspace_root.join(CARGO_LOCK).as_std_path())? {
            files.entry(TreePath::parse(CARGO_LOCK).expect("a plain name")).or_insert(File::regular(lock));
        }
        environment.push(("CARGO_TARGET_DIR", workspace.target_directory.into()));
    }
    let glue = fork.store.folder.join(GLUE_FOLDER);
    write_glue(&glue, &fork.store.folder.join(RENDERED_FOLDER), &files)?;

    let step = |folder: PathBuf, words: &[String]| (!words.is_empty()).then(|| Step { folder, words: words.to_vec() });
    let packages = applied.iter().map(|each| location(each)).filter(|folder| folder.join(CARGO_MANIFEST).is_file());
    Ok(Some(BuildPlan {
        environment,
        tests: packages.filter_map(|folder| step(folder, &settings.test)).collect(),
        run: step(glue.clone(), &settings.run),
        build: Step { folder: glue, words: settings.build.clone() },
    }))
}

/// Like [`link`], for a scratch copy of a fork: it also gives each mod that is to be tested the glue's lock file.
pub fn build_plan(fork: &Fork, selection: &Selection) -> Result<Option<BuildPlan>> {
    let Some(plan) = link(fork, selection)? else { return Ok(None) };
    if let Some(lock) = read::optional(&plan.build.folder.join(CARGO_LOCK))? {
        plan.tests.iter().try_for_each(|test| write::replace(&test.folder.join(CARGO_LOCK), lock.clone()))?;
    }
    Ok(Some(plan))
}

/// Reads manifests only: it fetches nothing, writes no lock file and runs no build script.
fn metadata(manifest: &Path, from: &Path) -> cargo_metadata::Result<Metadata> {
    MetadataCommand::new().manifest_path(manifest).current_dir(from).no_deps().exec()
}

/// `None` also when Cargo cannot read it; the build then says why.
fn tree_workspace(fork: &Fork) -> Option<Metadata> {
    let folder = fork.checks_folder();
    let manifest = Some(folder.join(CARGO_MANIFEST)).filter(|manifest| manifest.is_file())?;
    metadata(&manifest, &folder).ok()
}

fn subject(fork: &Fork, each: &Mod) -> Result<Subject> {
    let has_code = has_code(&fork.root().join(folder_of(&each.name)));
    Ok(Subject {
        name: each.name.clone(),
        version: each.manifest.clone()?.version.to_string(),
        package: has_code.then(|| library_package(fork, &each.name)).transpose()?,
    })
}

fn library_package(fork: &Fork, name: &str) -> Result<String> {
    let file = format!("{}/{CARGO_MANIFEST}", folder_of(name));
    let unusable = |why: String| {
        let error = BAD_CRATE.error(format!("the crate of the mod `{name}` cannot be linked")).in_file(&file);
        error.note(why.trim()).help(format!("correct it, or run `patcher mod disable {name}`"))
    };
    let manifest = fork.root().join(&file);
    let metadata = match metadata(&manifest, fork.root()) {
        Ok(metadata) => metadata,
        Err(cargo_metadata::Error::Io(error)) => return Err(error).cannot("run", Path::new("cargo")),
        Err(cargo_metadata::Error::CargoMetadata { stderr }) => return Err(unusable(stderr).into()),
        Err(error) => return Err(unusable(error.to_string()).into()),
    };
    let real = |path: &Path| path.canonicalize().ok();
    let library = metadata.packages.iter().find(|package| {
        real(package.manifest_path.as_std_path()) == real(&manifest)
            && package.targets.iter().any(|target| target.is_lib() || target.is_rlib())
    });
    Ok(library.ok_or_else(|| unusable("it is not a package with a library".to_owned()))?.name.to_string())
}

/// Touches only the files that are rendered differently than last time, so that builds stay incremental
/// and Cargo's additions to the lock file stay.
fn write_glue(glue: &Path, rendered: &Path, files: &BTreeMap<TreePath, File>) -> Result<()> {
    let earlier = walkdir::WalkDir::new(rendered).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    for entry in earlier {
        if !files.contains_key(entry.relative_path().to_string_lossy().replace('\\', "/").as_str()) {
            write::remove(&glue.join(entry.relative_path()))?;
            write::remove(entry.path())?;
        }
    }
    for (path, file) in files {
        let (target, record) = (glue.join(path.as_str()), rendered.join(path.as_str()));
        if target.exists() && read::digest_at(&record)? == Some(file.content.digest()) {
            continue;
        }
        // The record goes first and comes back last, so an interruption only has the file written again.
        write::remove_all(&record)?;
        write::remove_all(&target)?;
        write::create_with_folders(&target, file)?;
        write::create_with_folders(&record, file)?;
    }
    Ok(())
}
