//! `mod list`, `mod enable` and `mod disable`.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};

use super::catalog::{Catalog, Mod, Names, folder_of, manifest_of};
use super::contents::Kind;
use super::manifest;
use crate::diagnostic::{Code, Failure, Result, Severity, collect_all};
use crate::disk::journal::Transaction;
use crate::disk::state::Selection;
use crate::fork::{Fork, stage_kept_file};
use crate::settings::check_layer_count;

pub const NOT_A_MOD: Code = Code::problem("not-a-mod");

/// A mod as people and scripts are told of it. What an unreadable manifest would say is left empty.
#[derive(Debug, serde::Serialize)]
pub struct Description {
    pub name: String,
    pub version: Option<Version>,
    pub summary: Option<String>,
    pub enabled: bool,
    pub holds: Vec<Kind>,
    pub dependencies: BTreeMap<String, VersionReq>,
    pub conflicts: Vec<String>,
}

impl Description {
    pub(super) fn of(fork: &Fork, each: &Mod) -> Self {
        let manifest = each.manifest.as_ref().ok();
        Self {
            name: each.name.clone(),
            version: manifest.map(|manifest| manifest.version.clone()),
            summary: manifest.and_then(|manifest| manifest.summary.clone()),
            enabled: each.enabled,
            holds: Kind::all_in(&fork.root().join(folder_of(&each.name))),
            dependencies: manifest.map(|manifest| manifest.dependencies.clone()).unwrap_or_default(),
            conflicts: manifest.map(|manifest| manifest.conflicts.clone()).unwrap_or_default(),
        }
    }
}

/// Every mod, by name. What is wrong with them is a warning here: this is how people find out.
pub fn list(fork: &Fork) -> Result<Vec<Description>> {
    let catalog = read_and_warn(fork)?;
    let disabled = catalog.mods.values().filter(|each| !each.enabled);
    disabled.filter_map(|each| each.manifest.clone().err()).for_each(|failure| warn(fork, failure));
    for stray in &catalog.strays {
        let warning = NOT_A_MOD.warning(format!("this folder has no `{}`, so it is not a mod", manifest::FILE));
        fork.feedback.report(warning.in_file(folder_of(stray)).help("install a mod with `patcher mod add`"));
    }
    Ok(catalog.mods.values().map(|each| Description::of(fork, each)).collect())
}

/// Enables mods with what they depend on, or disables them with what depends on them. Gives those that changed.
pub fn switch(fork: &Fork, names: &[String], enabled: bool) -> Result<Vec<String>> {
    let catalog = Catalog::read(fork)?;
    collect_all(names.iter().map(|name| catalog.find(name)))?;
    let named: Names = names.iter().map(String::as_str).collect();
    let mut affected: Names = if enabled {
        named.iter().flat_map(|name| catalog.with_dependencies(name)).collect()
    } else {
        catalog.names().filter(|name| !catalog.with_dependencies(name).is_disjoint(&named)).collect()
    };
    affected.retain(|&name| catalog.mods[name].enabled != enabled);

    let transaction = Transaction::begin(&fork.store)?;
    for &name in &affected {
        let Some(document) = fork.read_document(&manifest_of(name))? else { continue };
        // Unless its syntax is broken, even a manifest that cannot be used can be switched off.
        let edited = manifest::with_enabled(&document, enabled)
            .map_err(|failure| catalog.mods[name].manifest.clone().err().unwrap_or(failure))?;
        stage_kept_file(&transaction, fork.root(), &folder_of(name), manifest::FILE, Some(edited))?;
    }
    transaction.commit(None)?;
    read_and_warn(fork)?;
    Ok(affected.into_iter().map(str::to_owned).collect())
}

/// The mods as they are now, with a warning for each thing that would stop a bootstrap before it reads their patches.
pub(super) fn read_and_warn(fork: &Fork) -> Result<Catalog> {
    let catalog = Catalog::read(fork)?;
    if let Err(failure) = catalog.resolve(&catalog.selected(&Selection::default()), &fork.settings) {
        warn(fork, failure);
    }
    Ok(catalog)
}

/// Fails unless the fork can take one more mod, of this name.
pub(super) fn check_room(fork: &Fork, catalog: &Catalog, name: &str) -> Result<()> {
    catalog.check_free(name, &fork.settings)?;
    check_layer_count(fork.settings.layers.len() + catalog.mods.len() + 1)
}

fn warn(fork: &Fork, failure: Failure) {
    failure.0.into_iter().for_each(|error| fork.feedback.report(error.with_severity(Severity::Warning)));
}
