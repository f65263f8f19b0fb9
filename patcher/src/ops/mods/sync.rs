//! `mod sync` and `mod update`: install the recorded mods as they were, or as their sources are now.

use std::cmp::Ordering;

use semver::Version;

use super::add::install;
use super::incoming::IncomingMod;
use super::own_work;
use super::upkeep::read_and_warn;
use super::{change_roster, intent};
use crate::core::diagnostic::Severity;
use crate::core::diagnostic::{Code, Result, USAGE, list_some};
use crate::snapshot::mods::catalog::{Catalog, folder_of};
use crate::snapshot::mods::contents::{self, Holding};
use crate::snapshot::mods::roster::{self, Origin, Roster};
use crate::snapshot::setup::Setup;
use crate::sys::scan::Listing;
use crate::workspace::Workspace;
use crate::workspace::draft::Draft;

const CHANGED_HERE: Code = Code::problem("mod-changed-here");
const SOURCE_CHANGED: Code = Code::problem("mod-source-changed");

/// A mod whose files were written.
#[derive(serde::Serialize)]
pub struct Change {
    pub name: String,
    /// `None` if it was not installed.
    pub from: Option<Version>,
    pub to: Version,
    pub holds: Vec<Holding>,
    /// Where the files that it replaced were saved.
    pub saved: Option<String>,
}

impl Change {
    pub fn direction(&self) -> Option<Ordering> {
        self.from.as_ref().map(|from| self.to.cmp_precedence(from))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    Recorded,
    Newest,
}

/// For those of `names`, or else for all that are recorded. All are installed, or none.
/// With `force`, also over the fork's own changes to their patches.
pub fn bring(
    workspace: &Workspace,
    names: &[String],
    aim: Aim,
    force: bool,
) -> Result<Vec<Change>> {
    let setup = &workspace.setup()?;
    // The incoming mods are given back, as their files are read when the draft is written.
    let ((changes, _), _) = workspace.transact(intent(), |draft| {
        let (catalog, mut recorded) =
            (Catalog::read(setup)?, Roster::read(&setup.files)?.installed);
        let unrecorded: Vec<_> = names
            .iter()
            .filter(|name| !recorded.contains_key(*name))
            .collect();
        if !unrecorded.is_empty() {
            let error = USAGE.error(format!(
                "`{}` does not list a source for {}",
                roster::name(),
                list_some(unrecorded)
            ));
            return Err(error
                .help(
                    "install each mod with `patcher mod add SOURCE --replace`, which adds its \
                     source to that file",
                )
                .into());
        }
        recorded.retain(|name, _| names.is_empty() || names.contains(name));
        let (mut changes, mut fetched) = (Vec::new(), Vec::new());
        for (name, origin) in &recorded {
            let installed = installed_files(setup, &catalog, name)?;
            if let Some(files) = &installed
                && contents::hash(files)? == origin.hash
            {
                own_work::remember_as_published(setup.files.store, files)?;
                if aim == Aim::Recorded {
                    continue;
                }
            }
            let commit = origin.commit.as_deref().filter(|_| aim == Aim::Recorded);
            let incoming = IncomingMod::fetch(
                setup,
                &origin.source,
                &setup.root().join(&origin.source),
                commit,
            )
            .map_err(|failure| {
                failure.map(|error| {
                    error.note(format!(
                        "this happened while fetching the mod `{name}` from the source that `{}` \
                         lists for it",
                        roster::name()
                    ))
                })
            })?;
            changes.extend(take(
                draft,
                &catalog,
                (name, origin),
                &incoming,
                installed,
                aim,
                force,
            )?);
            fetched.push(incoming);
        }
        Ok((changes, fetched))
    })?;
    read_and_warn(setup).map(|_| changes)
}

fn installed_files(setup: &Setup, catalog: &Catalog, name: &str) -> Result<Option<Listing>> {
    let files = |_| contents::installed_files(setup, name);
    catalog.mods.get(name).map(files).transpose()
}

fn take(
    draft: &mut Draft,
    catalog: &Catalog,
    (name, recorded): (&str, &Origin),
    incoming: &IncomingMod,
    installed: Option<Listing>,
    aim: Aim,
    force: bool,
) -> Result<Option<Change>> {
    let (new, files, origin) = incoming.read(&draft.setup()?)?;
    let origin = Origin {
        source: recorded.source.clone(),
        ..origin
    };
    if new.name != name || aim == Aim::Recorded && origin.hash != recorded.hash {
        let error = SOURCE_CHANGED.error(format!(
            "the files at `{}` have changed since `{name}` {} was added from there. That source \
             now contains `{}` {}",
            incoming.name, recorded.version, new.name, new.version
        ));
        let help = format!(
            "if you trust the change, run `patcher mod update {name}` to install the new files. \
             Nothing has been installed"
        );
        let help = if new.name == name {
            help
        } else {
            format!(
                "run `patcher mod remove {name}`, then add the mod again with `patcher mod add`. \
                 Nothing has been installed"
            )
        };
        return Err(error.in_file(roster::name()).help(help).into());
    }
    // An update with nothing new leaves local edits alone.
    let installed_hash = installed.as_ref().map(contents::hash).transpose()?;
    if installed_hash.is_some_and(|installed| {
        installed == origin.hash || aim == Aim::Newest && origin.hash == recorded.hash
    }) {
        return change_roster(draft, |roster| roster.record(name, &origin)).map(|()| None);
    }
    let old = catalog
        .mods
        .get(name)
        .and_then(|old| old.manifest.as_ref().ok());
    let store = draft.files().store;
    own_work::remember_as_published(store, &files)?;
    if !force && own_work::is_in(store, &installed.unwrap_or_default())? {
        let command = if aim == Aim::Recorded {
            "sync".to_owned()
        } else {
            format!("update {name}")
        };
        let changed = CHANGED_HERE
            .error(format!(
                "the patches of the mod `{name}` have changed since it was installed, for example \
                 through `patcher extract-patches` or `patcher rebase`"
            ))
            .in_file(folder_of(name))
            .help(format!(
                "run `patcher mod {command} --force` to replace them with the patches from the \
                 mod's source. Your versions are first saved under `.patcher/saved/`"
            ));
        if aim == Aim::Recorded && old.is_some_and(|old| old.version == new.version) {
            draft.report(changed.with_severity(Severity::Warning).note(
                "the installed mod already has the right version number, so it is left as it is",
            ));
            return Ok(None);
        }
        return Err(changed.note("nothing was installed").into());
    }
    Ok(Some(Change {
        name: name.to_owned(),
        from: old.map(|old| old.version.clone()),
        holds: Holding::all_in(&incoming.folder),
        saved: install(draft, catalog, &new, &files, &origin)?,
        to: new.version,
    }))
}
