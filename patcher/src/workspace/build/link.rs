//! Renders the *glue*, the program that links the tree with the applied mods, and plans its build.
//!
//! The glue lies in `.patcher`, so neither it nor its build output counts as an edit of the tree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_metadata::Metadata;

use super::template::{self, Subject};
use crate::core::diagnostic::{Code, IoContext, Result, collect_all, list_some};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::snapshot::mods::catalog::{Catalog, Mod, folder_of};
use crate::snapshot::mods::contents::{CARGO_LOCK, CARGO_MANIFEST, has_code};
use crate::snapshot::setup::Setup;
use crate::sys::path::real_path;
use crate::sys::process::Step;
use crate::sys::{path, process, read, write};

const BAD_CRATE: Code = Code::problem("mod-crate");
const UNLINKED: Code = Code::problem("mod-unlinked");

const GLUE_FOLDER: &str = "link";
/// Holds a copy of the glue as it was last rendered, to tell those files from what a build adds or
/// changes.
const RENDERED_FOLDER: &str = "link-rendered";

/// The commands that build, test and run a fork with mods. They replace those of `[checks]`.
#[derive(Debug)]
pub struct BuildPlan {
    /// The environment variables for every step.
    pub environment: Vec<(&'static str, PathBuf)>,
    /// Runs before `build`, so that a faulty mod does not replace the last working program.
    pub check: Option<Step>,
    pub build: Step,
    /// One for each mod that has a Cargo package.
    pub tests: Vec<Step>,
    /// Replaces the smoke check's command.
    pub run: Option<Step>,
}

/// Writes the glue for the mods that `selection` applies, from the template that `link` under
/// `[mods]` names.
///
/// Returns `None` if no mod is applied or there is no template, so that the fork is built as usual.
/// Without a template, it fails if an applied mod has code.
pub fn link(setup: &Setup, selection: &Selection) -> Result<Option<BuildPlan>> {
    let (catalog, settings) = (Catalog::read(setup)?, &setup.settings.mods);
    let applied = catalog.resolve(&catalog.selected(selection), &setup.settings)?;
    let location = |each: &Mod| setup.root().join(folder_of(&each.name));
    let Some(template) = settings.link.as_ref().filter(|_| !applied.is_empty()) else {
        let unlinked: Vec<_> = applied
            .iter()
            .filter(|each| has_code(&location(each)))
            .map(|each| &each.name)
            .collect();
        if !unlinked.is_empty() {
            let message = format!(
                "`patcher.toml` does not say how to link mods into the game, so the build would \
                 be missing the code of {}",
                list_some(unlinked)
            );
            let help = "set `link` under `[mods]` in `patcher.toml`. To build without those \
                 mods, disable each with `patcher mod disable NAME`";
            return Err(UNLINKED.error(message).help(help).into());
        }
        return Ok(None);
    };

    let subjects = collect_all(applied.iter().map(|each| subject(setup, each)))?;
    let mut files = template::render(setup, "link", template, &subjects)?;
    let mut environment = Vec::new();
    if let Some(workspace) = tree_workspace(setup) {
        // The glue uses the tree's versions of dependencies, and reuses what is already built of
        // them.
        if let Some(lock) = read::optional(workspace.workspace_root.join(CARGO_LOCK).as_std_path())?
        {
            files
                .entry(TreePath::known(CARGO_LOCK))
                .or_insert(File::regular(lock));
        }
        environment.push(("CARGO_TARGET_DIR", workspace.target_directory.into()));
    }
    let glue = setup.files.store.folder.join(GLUE_FOLDER);
    write_glue(
        &glue,
        &setup.files.store.folder.join(RENDERED_FOLDER),
        &files,
    )?;

    let step = |folder: PathBuf, words: &[String]| {
        (!words.is_empty()).then(|| Step {
            folder,
            words: words.to_vec(),
        })
    };
    let packages = applied
        .iter()
        .map(|each| location(each))
        .filter(|folder| path::is_file(&folder.join(CARGO_MANIFEST)));
    Ok(Some(BuildPlan {
        environment,
        tests: packages
            .filter_map(|folder| step(folder, &settings.test))
            .collect(),
        check: step(glue.clone(), &settings.check),
        run: step(glue.clone(), &settings.run),
        build: Step {
            folder: glue,
            words: settings.build.clone(),
        },
    }))
}

/// Like [`link`], for a scratch copy of the fork. It also copies the glue's `Cargo.lock` into each
/// mod that has tests.
pub fn build_plan(setup: &Setup, selection: &Selection) -> Result<Option<BuildPlan>> {
    let Some(plan) = link(setup, selection)? else {
        return Ok(None);
    };
    if let Some(lock) = read::optional(&plan.build.folder.join(CARGO_LOCK))? {
        plan.tests
            .iter()
            .try_for_each(|test| write::replace(&test.folder.join(CARGO_LOCK), lock.clone()))?;
    }
    Ok(Some(plan))
}

/// Returns the tree's Cargo workspace, if it has one. If Cargo cannot read it, this returns `None`
/// and leaves the error to the build.
fn tree_workspace(setup: &Setup) -> Option<Metadata> {
    let folder = setup.checks_folder();
    let manifest = Some(folder.join(CARGO_MANIFEST)).filter(|manifest| path::is_file(manifest))?;
    process::cargo_metadata(&manifest, &folder, false).ok()
}

fn subject(setup: &Setup, each: &Mod) -> Result<Subject> {
    let has_code = has_code(&setup.root().join(folder_of(&each.name)));
    Ok(Subject {
        name: each.name.clone(),
        version: each.manifest.clone()?.version.to_string(),
        package: has_code
            .then(|| library_package(setup, &each.name))
            .transpose()?,
    })
}

/// Returns the name of the Cargo package of the mod `name`, which must have a library.
fn library_package(setup: &Setup, name: &str) -> Result<String> {
    let file = format!("{}/{CARGO_MANIFEST}", folder_of(name));
    let unusable = |why: String| {
        let error = BAD_CRATE
            .error(format!("the crate of the mod `{name}` cannot be linked"))
            .in_file(&file);
        error.note(why.trim()).help(format!(
            "correct the mod's `Cargo.toml`. To go on without the mod, run `patcher mod disable \
             {name}`"
        ))
    };
    let manifest = setup.root().join(&file);
    // This reads manifests only: it fetches nothing, writes no lock file and runs no build script.
    let metadata = match process::cargo_metadata(&manifest, setup.root(), false) {
        Ok(metadata) => metadata,
        Err(cargo_metadata::Error::Io(error)) => {
            return Err(error).cannot("run", Path::new("cargo"));
        }
        Err(cargo_metadata::Error::CargoMetadata { stderr }) => return Err(unusable(stderr).into()),
        Err(error) => return Err(unusable(error.to_string()).into()),
    };

    let library = metadata.packages.iter().find(|package| {
        real_path(package.manifest_path.as_std_path()) == real_path(&manifest)
            && package
                .targets
                .iter()
                .any(|target| target.is_lib() || target.is_rlib())
    });
    Ok(library
        .ok_or_else(|| {
            unusable("this file does not describe a package that has a library".to_owned())
        })?
        .name
        .to_string())
}

/// Writes only the files whose rendering has changed, so that builds stay incremental and Cargo's
/// additions to the lock file survive.
fn write_glue(glue: &Path, rendered: &Path, files: &BTreeMap<TreePath, File>) -> Result<()> {
    for earlier in path::files_below(rendered) {
        if path::tree_path(&earlier).is_none_or(|path| !files.contains_key(&path)) {
            write::remove(&glue.join(&earlier))?;
            write::remove(&rendered.join(&earlier))?;
        }
    }
    for (path, file) in files {
        let (target, record) = (glue.join(path.as_str()), rendered.join(path.as_str()));
        if path::exists(&target) && read::digest_at(&record)? == Some(file.content.digest()) {
            continue;
        }
        // The record is removed first and written last, so after an interruption the file is
        // written again.
        write::remove_all(&record)?;
        write::remove_all(&target)?;
        write::create_with_folders(&target, file)?;
        write::create_with_folders(&record, file)?;
    }
    Ok(())
}
