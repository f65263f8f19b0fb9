//! Adds, renames, reorders, squashes and removes the layers of a draft.

use super::Draft;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::excuses::Excuses;
use crate::core::family::dependence::DEPENDS;
use crate::core::folder::Folder;
use crate::core::layer_info::LayerInfo;
use crate::core::names::{LAYER_FILE, SETTINGS_FILE};
use crate::core::restack::{Planned, Restack, new_name};
use crate::core::toml_edits;
use crate::snapshot::LayerFile;
use crate::snapshot::files::Pending;
use crate::snapshot::setup::Setup;
use crate::sys::scan::{Entry, Role};

impl Draft<'_> {
    /// Rewrites the layers' files, their `layer.toml` and the settings to match `plan`. Each layer keeps its changes.
    ///
    /// It fails if a layer would lose another that it depends on. The exception is the layer named by
    /// `removed_with_conflicts`: the layers that depend on it get conflict markers.
    pub fn restack(
        &mut self,
        plan: &[Planned],
        removed_with_conflicts: Option<&str>,
    ) -> Result<()> {
        let before = self.setup()?;
        let snapshot = self.snapshot()?;
        let groups = snapshot.patched_groups();
        let mut restack = Restack::new(&snapshot.rules, &snapshot.shown, plan);
        restack.removed_with_conflicts =
            removed_with_conflicts.and_then(|name| snapshot.rules.stack.find(name));
        let families = snapshot.each_family(&groups, |group| {
            restack.family(group, &snapshot.sources(group)?)
        });
        let families = collect_all(families)?;

        for LayerFile { layer, name, entry } in snapshot.layer_files.values().flatten() {
            let folder = snapshot.rules.stack[*layer].folder.clone();
            self.put(Pending {
                folder,
                path: name.clone(),
                role: Role::Layer,
                old: Some(entry.identity()),
                new: None,
            });
        }
        let stack = &restack.new.stack;
        let mut excuses = Excuses::default();
        for family in families {
            for ((layer, path), file) in family.entries {
                let new = Some(Entry::new(file, &path, Role::Layer));
                self.put(Pending {
                    folder: stack[layer].folder.clone(),
                    path,
                    role: Role::Layer,
                    old: None,
                    new,
                });
            }
            self.warn_of_unfit_mods(stack, &family.unfit_mods);
            excuses.extend(family.excuses);
        }
        self.claims.rewritten.extend(groups.into_iter().flatten());
        self.put_layer_infos(&before, plan, removed_with_conflicts)?;
        self.put_layer_list(plan)?;
        self.amend_excuses(excuses)
    }

    /// Carries out a plan that adds layers. The existing layers' files are rewritten only if one changes its folder.
    pub fn add_layers(&mut self, plan: &[Planned]) -> Result<()> {
        let moves_one = plan.iter().any(|planned| {
            planned
                .was
                .as_ref()
                .is_some_and(|was| *was != planned.folder)
        });
        if moves_one {
            self.restack(plan, None)
        } else {
            self.put_layer_list(plan)
        }
    }

    /// Updates `layers` in the settings, and the other keys that name a layer.
    fn put_layer_list(&mut self, plan: &[Planned]) -> Result<()> {
        let settings = self.setup()?.settings;
        let items: Vec<_> = plan
            .iter()
            .map(|planned| {
                (
                    planned.was.as_ref().map(Folder::as_str),
                    planned.folder.as_str(),
                )
            })
            .collect();
        let edited = settings.document.edited(|document| {
            toml_edits::set_list(document, "layers", &items);
            for (key, name) in settings.named_layers() {
                toml_edits::set_value(
                    document,
                    key,
                    new_name(plan, name).unwrap_or(plan[0].folder.name()),
                );
            }
        })?;
        self.put_document(".", SETTINGS_FILE, Some(edited))
    }

    /// Moves each `layer.toml` with its layer, and updates the names in `requires`.
    fn put_layer_infos(
        &mut self,
        before: &Setup,
        plan: &[Planned],
        removed_with_conflicts: Option<&str>,
    ) -> Result<()> {
        for old in before
            .settings
            .layers
            .iter()
            .filter(|old| !plan.iter().any(|planned| planned.folder == **old))
        {
            self.put_document(old.as_str(), LAYER_FILE, None)?;
            self.remove_if_empty(old.as_str());
        }
        for (index, planned) in plan.iter().enumerate() {
            let infos = collect_all(
                planned
                    .predecessors()
                    .map(|folder| before.files.layer_info(folder.as_str())),
            )?;
            let requires = self.new_requires(&infos, plan, index, removed_with_conflicts)?;
            let documents = collect_all(planned.predecessors().map(|folder| {
                before
                    .files
                    .read_document(&format!("{folder}/{LAYER_FILE}"))
            }))?;
            let Some((own, document)) = infos
                .iter()
                .zip(&documents)
                .find_map(|(info, document)| Some((info, document.as_ref()?)))
            else {
                continue;
            };
            // The description of a squashed layer is appended to the notes of the layer that takes it in.
            let absorbed = infos
                .iter()
                .filter(|info| !std::ptr::eq(*info, own))
                .flat_map(|info| [&info.summary, &info.notes, &info.author]);
            let notes: Vec<&str> = [&own.notes]
                .into_iter()
                .chain(absorbed)
                .filter_map(Option::as_deref)
                .collect();
            let edited = document.edited(|document| {
                if !own
                    .requires
                    .iter()
                    .eq(requires.iter().map(|(_, name)| name))
                {
                    toml_edits::set_list(document, "requires", &requires);
                }
                if notes.len() > own.notes.iter().len() {
                    toml_edits::set_value(document, "notes", notes.join("\n\n"));
                }
            })?;
            self.put_document(planned.folder.as_str(), LAYER_FILE, Some(edited))?;
        }
        Ok(())
    }

    /// Returns `requires` for the layer `plan[index]`, whose predecessors have `infos`, as pairs of the old and the
    /// new name. Fails if a required layer would no longer be below it.
    fn new_requires<'a>(
        &mut self,
        infos: &'a [LayerInfo],
        plan: &'a [Planned],
        index: usize,
        removed_with_conflicts: Option<&str>,
    ) -> Result<Vec<(Option<&'a str>, &'a str)>> {
        let planned = &plan[index];
        let mut requires: Vec<(Option<&str>, &str)> = Vec::new();
        for old in infos.iter().flat_map(|info| &info.requires) {
            if Some(old.as_str()) == removed_with_conflicts {
                let message = format!(
                    "layer `{}` no longer requires `{old}`",
                    planned.folder.name()
                );
                let warning = DEPENDS
                    .warning(message)
                    .in_file(format!("{}/{LAYER_FILE}", planned.folder));
                self.report(
                    warning.help("check that the layer still works without the removed layer"),
                );
                continue;
            }
            let name = new_name(plan, old)
                .filter(|name| {
                    plan[..=index]
                        .iter()
                        .any(|below| below.folder.name() == *name)
                })
                .ok_or_else(|| {
                    let error = DEPENDS.error(format!(
                        "layer `{}` requires `{old}`, but `{old}` would no longer be applied \
                         before it",
                        planned.folder.name()
                    ));
                    error
                        .in_file(format!("{}/{}", planned.folder, LAYER_FILE))
                        .help(
                            "if the layer no longer needs it, remove it from `requires` in \
                             this file, then try again",
                        )
                })?;
            if name != planned.folder.name() && !requires.iter().any(|(_, known)| *known == name) {
                requires.push((Some(old), name));
            }
        }
        Ok(requires)
    }
}
