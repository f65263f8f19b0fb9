//! Optional add-ons on top of the fork.

pub mod catalog;
pub mod contents;
pub mod manifest;
mod resolve;
pub mod roster;

use foldhash::HashMap;

use self::catalog::{Catalog, Mod, Names};
use super::setup::Setup;
use crate::core::diagnostic::{Result, USAGE, collect_all, list_some};
use crate::core::stack::{Layer, LayerId, LayerSet, Selection, Stack};
use crate::sys::path;

/// Pushes every mod, enabled or not, after its dependencies. Gives the fork's layers with the mods that `selection` applies.
pub fn add_to_stack(setup: &Setup, stack: &mut Stack, selection: &Selection) -> Result<LayerSet> {
    let catalog = Catalog::read(setup)?;
    let (layers, applied) = (stack.all(), catalog.selected(selection));
    for each in catalog.resolve(&applied, &setup.settings)? {
        push(stack, &layers, each);
    }
    let shown = stack.all();

    // The others are there to be refitted. They come last, so that they have no say in where the applied mods' lines go.
    let is_spare = |name: &&str| {
        !applied.contains(name) && resolve::namesake_layer(name, &setup.settings).is_none()
    };
    let (spare, tangled) = catalog.order(&catalog.names().filter(is_spare).collect());
    for each in spare
        .into_iter()
        .chain(tangled.into_iter().map(|name| &catalog.mods[name]))
    {
        push(stack, &layers, each);
    }
    Ok(shown)
}

fn push(stack: &mut Stack, fork_layers: &LayerSet, each: &Mod) {
    let dependencies: Vec<_> = each
        .dependencies()
        .filter_map(|name| stack.find(name))
        .collect();
    let is_seen = |&layer: &_| {
        fork_layers.contains(layer) || dependencies.iter().any(|&needed| stack.sees(needed, layer))
    };
    let base = stack.ids().filter(is_seen).collect();
    let folder = catalog::layer_of(&each.name);
    stack.push(Layer {
        name: each.name.clone(),
        folder,
        base,
        is_mod: true,
        frozen: false,
    });
}

/// Refuses a selection from the command line that names a mod wrongly. A remembered one is never checked.
pub fn check_selection(setup: &Setup, selection: &Selection) -> Result<()> {
    if selection.with.is_empty() && selection.without.is_empty() {
        return Ok(());
    }
    let catalog = Catalog::read(setup)?;
    collect_all(
        selection
            .with
            .iter()
            .chain(
                selection
                    .without
                    .iter()
                    .filter(|name| !setup.settings.has_layer(name)),
            )
            .map(|name| {
                catalog.find(name).map_err(|failure| {
                    failure.map(|error| {
                        let layers =
                            list_some(setup.settings.layers.iter().map(|layer| layer.name()));
                        if selection.without.contains(name) {
                            error.note(format!(
                                "there is no layer with that name either. The layers are \
                                 {layers}"
                            ))
                        } else {
                            error
                        }
                    })
                })
            }),
    )?;
    match selection
        .with
        .iter()
        .find(|name| selection.without.contains(name))
    {
        Some(name) => Err(USAGE
            .error(format!(
                "`{name}` was passed to both `--with` and `--without`"
            ))
            .help("remove one of the two options")
            .into()),
        None => Ok(()),
    }
}

/// Some mods that `verify` applies together.
pub struct ModSet {
    pub label: String,
    pub selection: Selection,
    /// Their layers, or what keeps them from being applied.
    pub layers: Result<LayerSet>,
}

/// Each mod alone with its dependencies, enabled or not, then as many together as can be, and then the enabled ones.
pub fn sets_to_verify(setup: &Setup, stack: &Stack) -> Result<Vec<ModSet>> {
    let catalog = Catalog::read(setup)?;
    let mut sets: Vec<_> = catalog
        .names()
        .map(|name| (format!("mod `{name}`"), catalog.with_dependencies(name)))
        .collect();
    // Those that leave the tree as it is go first, and share one build of it.
    sets.sort_by_cached_key(|(_, names)| {
        names
            .iter()
            .any(|name| path::exists(&setup.root().join(catalog::layer_of(name))))
    });

    let together = most_together(&catalog, setup);
    if !together.is_empty() && sets.iter().all(|(_, names)| *names != together) {
        let left_out: Vec<_> = catalog
            .names()
            .filter(|name| !together.contains(name))
            .collect();
        let label = match left_out.as_slice() {
            [] => "all mods together".to_owned(),
            names => format!("all mods together but {}", list_some(names)),
        };
        sets.push((label, together));
    }
    sets.push((
        "the enabled mods".to_owned(),
        catalog.selected(&Selection::default()),
    ));

    // The order of the mods in a stack depends on the selection; their names do not.
    let ids: HashMap<&str, LayerId> = stack.ids().map(|id| (&*stack[id].name, id)).collect();
    let sets = sets.into_iter().map(|(label, names)| ModSet {
        label,
        selection: catalog.selection_of(&names),
        layers: (catalog.resolve(&names, &setup.settings)).map(|_| {
            names
                .iter()
                .filter_map(|name| ids.get(name))
                .copied()
                .collect()
        }),
    });
    Ok(sets.collect())
}

/// As many mods as can be applied together. Where two conflict, the one that is enabled is the one that people run.
fn most_together<'c>(catalog: &'c Catalog, setup: &Setup) -> Names<'c> {
    let fit = |names: &Names| catalog.resolve(names, &setup.settings).is_ok();
    let mut candidates: Vec<&Mod> = catalog.mods.values().collect();
    candidates.sort_by_key(|each| !each.enabled);
    // A batch that does not fit is halved, so that a few conflicts among many mods take few tries.
    let (mut together, mut batches) = (Names::new(), vec![&candidates[..]]);
    while let Some(batch) = batches.pop() {
        let added = batch
            .iter()
            .flat_map(|each| catalog.with_dependencies(&each.name));
        let more = added.chain(together.iter().copied()).collect();
        if fit(&more) {
            together = more;
        } else if batch.len() > 1 {
            let (first, second) = batch.split_at(batch.len() / 2);
            batches.extend([second, first]);
        }
    }
    together
}
