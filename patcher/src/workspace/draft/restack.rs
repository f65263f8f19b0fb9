//! Gives a draft another stack of layers.

use super::Draft;
use crate::core::diagnostic::{Result, collect_all};
use crate::core::excuses::Excuses;
use crate::core::family::dependence::DEPENDS;
use crate::core::folder::Folder;
use crate::core::names::{LAYER_FILE, SETTINGS_FILE};
use crate::core::restack::{Planned, Restack, new_name};
use crate::core::toml_edits;
use crate::snapshot::LayerFile;
use crate::snapshot::files::Pending;
use crate::snapshot::setup::Setup;
use crate::sys::scan::{Entry, Role};

impl Draft<'_> {
    /// Rewrites the layers' files, their `layer.toml` and the settings as `plan` has them. Each layer keeps its changes.
    /// Where layers build on the removed one that is `torn_out`, they get conflicts.
    pub fn restack(&mut self, plan: &[Planned], torn_out: Option<&str>) -> Result<()> {
        let (before, snapshot) = (self.setup()?, self.snapshot()?);
        let (mut restack, groups) = (
            Restack::new(&snapshot.rules, &snapshot.shown, plan),
            snapshot.patched_groups(),
        );
        restack.torn_out = torn_out.and_then(|name| snapshot.rules.stack.find(name));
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
        let (stack, mut excuses) = (&restack.new.stack, Excuses::default());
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
            family
                .unfit_mods
                .iter()
                .for_each(|(layer, file)| self.warn_of_mod(&stack[*layer].name, file));
            excuses.extend(family.excuses);
        }
        self.claims.rewritten.extend(groups.into_iter().flatten());
        self.put_layer_infos(&before, plan, torn_out)?;
        self.put_layer_list(plan)?;
        self.amend_excuses(excuses)
    }

    /// For a plan that adds layers: only if it also moves one, the layers' files are rewritten.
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

    /// Sets `layers`, and the keys that name one, in the settings.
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

    /// Each `layer.toml` follows its layer, with `requires` checked and in the new names.
    fn put_layer_infos(
        &mut self,
        before: &Setup,
        plan: &[Planned],
        torn_out: Option<&str>,
    ) -> Result<()> {
        for old in before
            .settings
            .layers
            .iter()
            .filter(|old| !plan.iter().any(|planned| planned.folder == **old))
        {
            self.put_document(old.as_str(), LAYER_FILE, None)?;
            self.vacate(old.as_str());
        }
        for (index, planned) in plan.iter().enumerate() {
            let infos = collect_all(
                planned
                    .predecessors()
                    .map(|folder| before.files.layer_info(folder.as_str())),
            )?;
            let mut requires: Vec<(Option<&str>, &str)> = Vec::new();
            for old in infos.iter().flat_map(|info| &info.requires) {
                if Some(old.as_str()) == torn_out {
                    let message = format!(
                        "layer `{}` no longer requires `{old}`",
                        planned.folder.name()
                    );
                    let warning = DEPENDS
                        .warning(message)
                        .in_file(format!("{}/{LAYER_FILE}", planned.folder));
                    self.report(warning.help("check that it works without"));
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
                            "layer `{}` requires `{old}`, which would no longer be below it",
                            planned.folder.name()
                        ));
                        error
                            .in_file(format!("{}/{}", planned.folder, LAYER_FILE))
                            .help("drop it from `requires` first, if it is not needed")
                    })?;
                if name != planned.folder.name()
                    && !requires.iter().any(|(_, known)| *known == name)
                {
                    requires.push((Some(old), name));
                }
            }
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
            // What described the absorbed layer lives on in the notes.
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
}
