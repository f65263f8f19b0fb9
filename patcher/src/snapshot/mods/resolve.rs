//! Whether a set of mods can be applied together, and in what order.

use std::collections::BTreeMap;

use super::catalog::{Catalog, Mod, Names, folder_of, manifest_of};
use super::manifest::{Manifest, identity};
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::snapshot::settings::Settings;

const DEPENDENCY: Code = Code::problem("mod-dependency");
const CONFLICT: Code = Code::problem("mod-conflict");
const CYCLE: Code = Code::problem("mod-cycle");
const NAME_TAKEN: Code = Code::fatal("mod-name-taken");

impl Catalog {
    /// The mods of `applied` in order, or everything that keeps them from being applied.
    pub fn resolve(&self, applied: &Names, settings: &Settings) -> Result<Vec<&Mod>> {
        let mut problems = name_problems(applied, settings);
        for &name in applied {
            match &self.mods[name].manifest {
                Ok(manifest) => {
                    problems.extend(self.unmet_dependencies(manifest, applied));
                    problems.extend(unmet_by_the_fork(manifest, settings));
                    problems.extend(self.conflicts(manifest, applied));
                }
                Err(failure) => problems.extend(failure.0.iter().cloned()),
            }
        }
        let (order, tangled) = self.order(applied);
        problems.extend(self.cycles(&tangled));
        Failure::unless_empty(problems).map(|()| order)
    }

    /// First the mods that depend on no other of `names`, then those that depend only on these, and so on;
    /// each round by name. Only an optional dependency lets a third mod change the order of two.
    /// What lies in or behind a cycle is given apart.
    pub fn order<'n>(&self, names: &Names<'n>) -> (Vec<&Mod>, Names<'n>) {
        let mut waiting: Vec<(&str, &Mod)> =
            names.iter().map(|&name| (name, &self.mods[name])).collect();
        let (mut order, mut left) = (Vec::new(), names.clone());
        loop {
            let is_ready =
                |(_, each): &mut (&str, &Mod)| !each.predecessors().any(|name| left.contains(name));
            let round: Vec<_> = waiting.extract_if(.., is_ready).collect();
            if round.is_empty() {
                return (order, left);
            }
            for (name, each) in round {
                left.remove(name);
                order.push(each);
            }
        }
    }

    /// Fails if a new mod of this name would be mistaken for a layer or another mod, or lie in a folder that exists.
    pub fn check_free(&self, name: &str, settings: &Settings) -> Result<()> {
        let mut folders = self.names().chain(self.strays.iter().map(String::as_str));
        let other = match folders.find(|other| identity(other) == identity(name)) {
            Some(other) => Some(format!("`{}`", folder_of(other))),
            None => namesake_layer(name, settings).map(|layer| format!("the layer `{layer}`")),
        };
        let Some(other) = other else { return Ok(()) };
        let error = NAME_TAKEN.error(format!("the name `{name}` is taken by {other}"));
        Err(error
            .help("choose another name, or first rename or remove what is using this name")
            .into())
    }

    fn unmet_dependencies(&self, manifest: &Manifest, applied: &Names) -> Vec<Diagnostic> {
        let name = &manifest.name;
        let optional = manifest
            .optional_dependencies
            .iter()
            .filter(|(other, _)| applied.contains(other.as_str()));
        let unmet = manifest
            .dependencies
            .iter()
            .chain(optional)
            .filter_map(|(needed, range)| {
                let (state, remedy) = match self.mods.get(needed) {
                    None => (
                        "which is not installed".to_owned(),
                        format!("install `{needed}` with `patcher mod add`"),
                    ),
                    Some(Mod {
                        manifest: Ok(found),
                        ..
                    }) if !range.matches(&found.version) => (
                        format!("but version {} is installed", found.version),
                        format!(
                            "install a matching version of `{needed}` with `patcher mod add \
                             --replace`"
                        ),
                    ),
                    Some(_) if applied.contains(needed.as_str()) => return None,
                    Some(Mod { enabled: true, .. }) => (
                        "which `--without` leaves out".to_owned(),
                        format!(
                            "run `patcher bootstrap` again, and leave out `--without \
                             {needed}`"
                        ),
                    ),
                    Some(_) => (
                        "which is disabled".to_owned(),
                        format!(
                            "run `patcher mod enable {needed}`, or pass `--with {needed}` to \
                             `patcher bootstrap`"
                        ),
                    ),
                };
                let error = DEPENDENCY.error(format!(
                    "the mod `{name}` needs `{needed}` {range}, {state}"
                ));
                Some(error.in_file(manifest_of(name)).help(format!(
                    "{remedy}. Otherwise, leave out the mod `{name}`, for example with `patcher \
                     mod disable {name}`"
                )))
            });
        unmet.collect()
    }

    fn conflicts(&self, manifest: &Manifest, applied: &Names) -> Vec<Diagnostic> {
        let name = &manifest.name;
        let is_reported_there = |other: &String| {
            other <= name
                && self.mods[other]
                    .manifest
                    .as_ref()
                    .is_ok_and(|theirs| theirs.conflicts.contains(name))
        };
        let others = manifest
            .conflicts
            .iter()
            .filter(|other| applied.contains(other.as_str()));
        let errors = others
            .filter(|other| !is_reported_there(other))
            .map(|other| {
                CONFLICT
                    .error(format!("the mod `{name}` conflicts with `{other}`"))
                    .in_file(manifest_of(name))
                    .help(format!(
                        "disable one of the two mods, for example with `patcher mod disable \
                         {other}`"
                    ))
            });
        errors.collect()
    }

    /// Each of `tangled` depends on another of them, so following dependencies always comes round.
    fn cycles(&self, tangled: &Names) -> Vec<Diagnostic> {
        let (mut visited, mut errors) = (Names::new(), Vec::new());
        for &start in tangled {
            let (mut trail, mut next) = (Vec::new(), start);
            while visited.insert(next) {
                trail.push(next);
                next = self.mods[next]
                    .predecessors()
                    .find(|name| tangled.contains(name))
                    .unwrap_or(next);
            }
            let Some(entry) = trail.iter().position(|&name| name == next) else {
                continue;
            };
            let cycle: Vec<_> = trail[entry..]
                .iter()
                .chain([&next])
                .map(|name| format!("`{name}`"))
                .collect();
            errors.push(
                CYCLE
                    .error(format!(
                        "mods depend on each other in a cycle: {}",
                        cycle.join(" needs ")
                    ))
                    .in_file(manifest_of(next))
                    .help(
                        "remove one of these dependencies, or combine the mods into a single \
                         mod",
                    ),
            );
        }
        errors
    }
}

/// A fork that states no version of its game cannot be held against a mod's range.
fn unmet_by_the_fork(manifest: &Manifest, settings: &Settings) -> Vec<Diagnostic> {
    let layers = manifest
        .layers
        .iter()
        .filter(|layer| !settings.has_layer(layer));
    let layers = layers.map(|layer| format!("the layer `{layer}`, which this fork does not have"));
    let game = manifest
        .game
        .as_ref()
        .zip(settings.mods.game_version.as_ref())
        .filter(|(range, version)| !range.matches(version));
    let game = game.map(|(range, version)| {
        format!("version {range} of the game, but this fork has version {version}")
    });
    let name = &manifest.name;
    let error = |need| {
        DEPENDENCY
            .error(format!("the mod `{name}` needs {need}"))
            .in_file(manifest_of(name))
            .help(format!(
                "install a version of the mod that was made for this fork, or run `patcher mod \
                 disable {name}`"
            ))
    };
    layers.chain(game).map(error).collect()
}

/// The layer, if any, that a mod of this name would be mistaken for.
pub fn namesake_layer<'s>(name: &str, settings: &'s Settings) -> Option<&'s str> {
    settings
        .layers
        .iter()
        .map(|layer| layer.name())
        .find(|layer| layer.eq_ignore_ascii_case(name))
}

fn name_problems(applied: &Names, settings: &Settings) -> Vec<Diagnostic> {
    let mut seen = BTreeMap::new();
    let problems = applied.iter().filter_map(|&name| {
        let layer = namesake_layer(name, settings).map(|layer| format!("the layer `{layer}`"));
        let other = layer.or(seen
            .insert(identity(name), name)
            .map(|other| format!("the mod `{other}`")))?;
        let error = NAME_TAKEN.error(format!(
            "the mod `{name}` has the same or nearly the same name as {other}"
        ));
        Some(
            error
                .in_file(manifest_of(name))
                .help("rename one of the two, or disable the mod"),
        )
    });
    problems.collect()
}
