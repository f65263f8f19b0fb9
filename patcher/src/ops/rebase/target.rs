//! Finds the new baseline that `--onto` names, and switches a draft to it.

use std::path::Path;

use crate::core::diagnostic::{Result, USAGE, list_some};
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::snapshot::files::Pending;
use crate::snapshot::settings::Settings;
use crate::snapshot::setup::Setup;
use crate::sources::spec::{Baseline, Source};
use crate::sys::path;
use crate::sys::path::real_path;
use crate::sys::scan::{Entry, Listing, Role};
use crate::workspace::draft::Draft;
use crate::workspace::rebase_record::{STALE, Shelf, Target, TargetKind};

/// Returns the index of the baseline called `name`, or without a name, of the only baseline.
pub fn choose(settings: &Settings, name: Option<&str>) -> Result<usize> {
    let baselines = &settings.baselines;
    let (found, message) = match name {
        Some(name) => (
            baselines
                .iter()
                .position(|baseline| baseline.name() == name),
            format!("there is no baseline named `{name}`"),
        ),
        None => (
            (baselines.len() == 1).then_some(0),
            "the fork has several baselines, and the command does not say which one to rebase"
                .to_owned(),
        ),
    };
    let help = format!(
        "pass `--name` with one of these names: {}",
        list_some(baselines.iter().map(Baseline::name))
    );
    found.ok_or_else(|| USAGE.error(message).help(help).into())
}

/// Returns the name of the baseline that is the crate in `onto`, if that reads like `physics@2.0.0`.
pub fn owner_of<'s>(settings: &'s Settings, onto: &str) -> Option<&'s str> {
    let (package, _) = onto.split_once('@')?;
    let is_it = |baseline: &&Baseline| matches!(&baseline.source, Source::Crate { name, .. } if name == package);
    settings.baselines.iter().find(is_it).map(Baseline::name)
}

/// Resolves `onto` as a new version of the baseline `index`. A folder is relative to `from`, and its changed
/// files are put on the shelf, so that `--continue` does not need the folder.
pub fn open(draft: &mut Draft, index: usize, onto: &str, from: &Path) -> Result<Target> {
    let setup = draft.setup()?;
    let baseline = &setup.settings.baselines[index];
    let kind = match &baseline.source {
        _ if let Some(folder) = &baseline.folder()
            && baseline.steps.keep_the_layout() =>
        {
            let mut new = scan_folder(&setup, baseline, onto, &real_path(&from.join(onto)))?;
            let mut removed = Vec::new();
            for (path, old) in &files_in(&setup, baseline, folder)? {
                match new.get(path).map(Entry::identity) {
                    None => removed.push(path.clone()),
                    Some(identity) if identity == old.identity() => drop(new.remove(path)),
                    Some(_) => {}
                }
            }
            Shelf::New.put(draft, new)?;
            TargetKind::Folder { removed }
        }
        Source::Git { location, .. }
        | Source::Fork {
            location,
            rev: Some(_),
        } => TargetKind::Revision {
            rev: onto.to_owned(),
            commit: setup.fetcher().latest_commit(location, onto)?,
        },
        Source::Crate { name, .. } => {
            let package = if onto.contains('@') {
                onto.to_owned()
            } else {
                format!("{name}@{onto}")
            };
            Source::of_crate(&package).map_err(|why| {
                USAGE
                    .error(why)
                    .help("give `--onto` a version, as in `1.2.3`")
            })?;
            TargetKind::Crate(package)
        }
        Source::Path(_) | Source::Archive { .. } | Source::Command { .. } | Source::Fork { .. } => {
            let error = USAGE.error(format!(
                "`--onto` cannot be used with the baseline `{}`, because of how `patcher.toml` \
                 defines it",
                baseline.name()
            ));
            return Err(error
                .help(
                    "point the baseline's settings in `patcher.toml` at the new release, or put \
                     the new release in the folder that they specify. Then run `patcher rebase` \
                     without `--onto`",
                )
                .into());
        }
    };
    Ok(Target {
        name: baseline.name().to_owned(),
        kind,
    })
}

/// Makes `target` the draft's baseline.
pub fn apply(draft: &mut Draft, target: &Target) -> Result<()> {
    let settings = draft.setup()?.settings;
    let index = choose(&settings, Some(&target.name))?;
    let (key, text) = match (&target.kind, &settings.baselines[index].source) {
        (TargetKind::Folder { removed }, Source::Path(folder)) => {
            let folder = &Folder::new(&draft.setup()?.fetcher().expand(folder.as_str())?);
            return replace_files(draft, index, folder, removed);
        }
        (TargetKind::Revision { rev, commit }, source) if source.repository().is_some() => {
            draft.pin(source.at(rev), commit.clone());
            ("rev", rev)
        }
        (TargetKind::Crate(package), Source::Crate { .. }) => ("crate", package),
        _ => {
            let error = STALE.error(format!(
                "the baseline `{}` has been changed to a different kind of source since the \
                 rebase began",
                target.name
            ));
            return Err(error
                .help(
                    "undo that change in `patcher.toml`. To give up the rebase instead, run \
                     `patcher rebase --abort`",
                )
                .into());
        }
    };
    let edited = settings.document.edited(|document| {
        if let Some(value) = document["baseline"][index][key].as_value_mut() {
            let comments = value.decor().clone();
            *value = text.into();
            *value.decor_mut() = comments;
        }
    })?;
    draft.put_document(".", SETTINGS_FILE, Some(edited))
}

/// Returns the folder whose files [`apply`] replaces, or `None` if it changes a setting instead.
pub fn folder_of(target: &Target, settings: &Settings) -> Option<Folder> {
    let mut baselines = settings.baselines.iter();
    match target.kind {
        TargetKind::Folder { .. } => baselines
            .find(|baseline| baseline.name() == target.name)?
            .folder(),
        TargetKind::Revision { .. } | TargetKind::Crate(_) => None,
    }
}

fn replace_files(
    draft: &mut Draft,
    index: usize,
    folder: &Folder,
    removed: &[TreePath],
) -> Result<()> {
    let (setup, changed) = (draft.setup()?, Shelf::New.list(draft.files())?);
    let baseline = &setup.settings.baselines[index];
    let (mount, present) = (baseline.mount.as_ref(), files_in(&setup, baseline, folder)?);
    for path in removed.iter().chain(changed.keys()) {
        draft.put(Pending {
            folder: folder.to_string(),
            path: TreePath::known(path.below(mount)),
            role: Role::Baseline,
            old: present.get(path).map(Entry::identity),
            new: changed.get(path).cloned(),
        });
    }
    Ok(())
}

/// Lists a baseline's folder as it is on disk, before `remove` and `replace` apply.
fn files_in(setup: &Setup, baseline: &Baseline, folder: &Folder) -> Result<Listing> {
    setup.list(
        &setup.root().join(folder.as_str()),
        folder.as_str(),
        Role::Baseline,
        baseline.mount.as_ref(),
    )
}

fn scan_folder(setup: &Setup, baseline: &Baseline, name: &str, folder: &Path) -> Result<Listing> {
    let refuse = |why: &str| {
        Err(USAGE
            .error(format!("`{name}` {why}"))
            .help("give `--onto` a separate folder that contains the new release of the game")
            .into())
    };
    if !path::is_folder(folder) {
        return refuse("is not a folder");
    }
    let own = baseline
        .folder()
        .filter(|own| own.resolve(setup.root()) != folder);
    let mut written = setup
        .settings
        .layers
        .iter()
        .chain([&setup.settings.tree])
        .chain(&own);
    let overlaps = |other: &Path| other.starts_with(folder) || folder.starts_with(other);
    if let Some(other) = written.find(|other| overlaps(&other.resolve(setup.root()))) {
        return refuse(&format!(
            "contains or is inside `{other}`, which the rebase changes"
        ));
    }
    let listing = setup.list(folder, name, Role::Baseline, baseline.mount.as_ref())?;
    if listing.is_empty() {
        refuse("contains no files")
    } else {
        Ok(listing)
    }
}
