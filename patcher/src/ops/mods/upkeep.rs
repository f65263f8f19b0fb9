//! `mod list`, `mod enable` and `mod disable`.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};

use super::change_roster;
use crate::core::diagnostic::{Code, Failure, Result, Severity, collect_all};
use crate::core::stack::Selection;
use crate::snapshot::mods::catalog::{Catalog, Mod, Names, folder_of, manifest_of};
use crate::snapshot::mods::contents::Holding;
use crate::snapshot::mods::manifest;
use crate::snapshot::mods::roster::{self, Roster};
use crate::snapshot::settings::check_layer_count;
use crate::snapshot::setup::Setup;
use crate::workspace::Intent;
use crate::workspace::Workspace;
use crate::workspace::draft::Draft;

pub const NOT_A_MOD: Code = Code::problem("not-a-mod");
const UNCHECKED: Code = Code::problem("mod-unchecked");

/// A mod as people and scripts are told of it. What an unreadable manifest would say is left empty.
#[derive(Debug, serde::Serialize)]
pub struct Description {
    pub name: String,
    pub version: Option<Version>,
    pub summary: Option<String>,
    pub enabled: bool,
    pub holds: Vec<Holding>,
    pub dependencies: BTreeMap<String, VersionReq>,
    pub conflicts: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub optional_dependencies: BTreeMap<String, VersionReq>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub authors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub homepage: Option<String>,
}

impl Description {
    pub(super) fn of(setup: &Setup, each: &Mod) -> Self {
        let manifest = each.manifest.as_ref().ok();
        Self {
            name: each.name.clone(),
            version: manifest.map(|manifest| manifest.version.clone()),
            summary: manifest.and_then(|manifest| manifest.summary.clone()),
            enabled: each.enabled,
            optional_dependencies: manifest
                .map(|manifest| manifest.optional_dependencies.clone())
                .unwrap_or_default(),
            license: manifest.and_then(|manifest| manifest.license.clone()),
            authors: manifest
                .map(|manifest| manifest.authors.clone())
                .unwrap_or_default(),
            homepage: manifest.and_then(|manifest| manifest.homepage.clone()),
            holds: Holding::all_in(&setup.root().join(folder_of(&each.name))),
            dependencies: manifest
                .map(|manifest| manifest.dependencies.clone())
                .unwrap_or_default(),
            conflicts: manifest
                .map(|manifest| manifest.conflicts.clone())
                .unwrap_or_default(),
        }
    }
}

/// Every mod, by name. What is wrong with them is a warning here: this is how people find out.
pub fn list(setup: &Setup) -> Result<Vec<Description>> {
    let catalog = read_and_warn(setup)?;
    let disabled = catalog.mods.values().filter(|each| !each.enabled);
    disabled
        .filter_map(|each| each.manifest.clone().err())
        .for_each(|failure| warn(setup, failure));
    let recorded = Roster::read(&setup.files)?.installed;
    for name in recorded
        .keys()
        .filter(|name| !catalog.mods.contains_key(*name))
    {
        let warning = NOT_A_MOD.warning(format!(
            "the mod `{name}` is listed in this file, but it is not installed"
        ));
        setup.files.feedback.report(
            warning
                .in_file(roster::name())
                .help("run `patcher mod sync` to install it"),
        );
    }
    for stray in &catalog.strays {
        let warning = NOT_A_MOD.warning(format!(
            "this folder has no `{}`, so it is not a mod",
            manifest::FILE
        ));
        setup.files.feedback.report(
            warning
                .in_file(folder_of(stray))
                .help("install a mod with `patcher mod add`"),
        );
    }
    Ok(catalog
        .mods
        .values()
        .map(|each| Description::of(setup, each))
        .collect())
}

/// Enables mods with what they depend on, or disables them with what depends on them. Gives those that changed.
pub fn switch(workspace: &Workspace, names: &[String], enabled: bool) -> Result<Vec<String>> {
    let intent = Intent {
        is_offline: true,
        ..Intent::on_layers(&[])
    };
    let (changed, _) = workspace.transact(intent, |draft| put_switches(draft, names, enabled))?;
    read_and_warn(&workspace.setup()?).map(|_| changed)
}

pub(super) fn put_switches(
    draft: &mut Draft,
    names: &[String],
    enabled: bool,
) -> Result<Vec<String>> {
    let setup = &draft.setup()?;
    let catalog = Catalog::read(setup)?;
    collect_all(names.iter().map(|name| catalog.find(name)))?;
    let named: Names = names.iter().map(String::as_str).collect();
    let mut affected: Names = if enabled {
        named
            .iter()
            .flat_map(|name| catalog.with_dependencies(name))
            .collect()
    } else {
        catalog
            .names()
            .filter(|name| !catalog.with_dependencies(name).is_disjoint(&named))
            .collect()
    };
    affected.retain(|&name| catalog.mods[name].enabled != enabled);

    change_roster(draft, |roster| {
        for &name in &affected {
            roster.switch(name, enabled, catalog.mods[name].is_enabled_by_default);
        }
    })?;
    Ok(affected.into_iter().map(str::to_owned).collect())
}

/// The mods as they are now, with a warning for each thing that would stop a bootstrap before it reads their patches.
pub(super) fn read_and_warn(setup: &Setup) -> Result<Catalog> {
    let catalog = Catalog::read(setup)?;
    if let Err(failure) = catalog.resolve(&catalog.selected(&Selection::default()), &setup.settings)
    {
        warn(setup, failure);
    }
    let has_range = |each: &&Mod| {
        each.enabled
            && each
                .manifest
                .as_ref()
                .is_ok_and(|manifest| manifest.game.is_some())
    };
    for each in catalog
        .mods
        .values()
        .filter(has_range)
        .filter(|_| setup.settings.mods.game_version.is_none())
    {
        let warning = UNCHECKED.warning(format!(
            "the mod `{}` requires certain versions of the game, but that cannot be checked, \
             because the fork does not specify its game version",
            each.name
        ));
        setup.files.feedback.report(
            warning
                .in_file(manifest_of(&each.name))
                .help("set `game_version` under `[mods]` in `patcher.toml`"),
        );
    }
    Ok(catalog)
}

/// Fails unless the fork can take one more mod, of this name.
pub(super) fn check_room(setup: &Setup, catalog: &Catalog, name: &str) -> Result<()> {
    catalog.check_free(name, &setup.settings)?;
    check_layer_count(setup.settings.layers.len() + catalog.mods.len() + 1)
}

fn warn(setup: &Setup, failure: Failure) {
    failure.0.into_iter().for_each(|error| {
        setup
            .files
            .feedback
            .report(error.with_severity(Severity::Warning))
    });
}
