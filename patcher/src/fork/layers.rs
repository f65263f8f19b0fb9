//! Upkeep of the stack: `layer new`, `rename`, `move`, `remove` and `squash`.

use super::inputs::find_layer;
use super::restack::Planned;
use super::{Fork, stage_kept_file};
use crate::diagnostic::{Code, Result, USAGE};
use crate::disk::journal::Transaction;
use crate::disk::scan::{Role, Scan};
use crate::disk::state::Selection;
use crate::disk::write;
use crate::model::path::Patterns;
use crate::settings::check_layer_count;
use crate::settings::folder::Folder;
use crate::settings::layer::{self, LayerInfo};

const NOT_EMPTY: Code = Code::problem("layer-not-empty");

/// The default layer, which is also the folder that named layers go in.
const PATCHES: &str = "patches";

/// Where a layer goes in the stack.
pub enum Position<'a> {
    Top,
    Before(&'a str),
    After(&'a str),
}

/// A name has to be a folder on every system, and stand in a marker's brackets.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain =
        name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let is_portable = crate::model::path::TreePath::parse(name)
        .is_ok_and(|path| crate::model::portability::windows_objection(&path).is_none());
    if is_plain && is_portable {
        return Ok(());
    }
    Err(USAGE
        .error(format!("`{name}` cannot be a name"))
        .help("use letters, digits, `-`, `_` and `.`, as in `fast-caves`")
        .into())
}

impl Fork<'_> {
    fn unchanged_plan(&self) -> Vec<Planned> {
        self.settings.layers.iter().map(Planned::unchanged).collect()
    }

    /// Whether a layer's folder holds any file.
    fn holds_files(&self, folder: &Folder) -> bool {
        walkdir::WalkDir::new(self.root().join(folder.as_str()))
            .into_iter()
            .flatten()
            .any(|entry| !entry.file_type().is_dir())
    }

    /// The stack with new layers on top. A lone `patches` layer makes room: it moves to `patches/main`, or goes if it is empty.
    pub fn plan_new_layers(&self, names: &[&str]) -> Result<Vec<Planned>> {
        let mut plan = self.unchanged_plan();
        let is_lone = plan.len() == 1 && plan[0].folder.as_str() == PATCHES;
        if is_lone {
            plan[0].folder = Folder::new(&format!("{PATCHES}/main"));
            plan.retain(|_| self.holds_files(&self.settings.layers[0]));
        }
        let parent = plan.last().map_or(PATCHES, |top| top.folder.parent()).to_owned();
        check_layer_count(plan.len() + names.len())?;
        for name in names {
            check_name(name)?;
            let folder = Folder::new(&format!("{parent}/{name}"));
            self.check_free(&plan, &folder, !is_lone)?;
            plan.push(Planned { folder, was: None, absorbs: None });
        }
        Ok(plan)
    }

    /// Stages a plan from [`Fork::plan_new_layers`]: the settings, and the move of a lone `patches` layer.
    pub fn stage_new_layers(&self, transaction: &Transaction, plan: &[Planned]) -> Result<()> {
        if plan.iter().any(|planned| planned.was.as_ref().is_some_and(|was| *was != planned.folder)) {
            return self.stage_restack(transaction, plan);
        }
        self.stage_layer_list(transaction, plan)
    }

    fn check_free(&self, plan: &[Planned], folder: &Folder, must_be_empty: bool) -> Result<()> {
        let name = folder.name();
        let is_mod = self.root().join(crate::settings::MODS_FOLDER).join(name).is_dir();
        if is_mod || plan.iter().any(|planned| planned.folder.name().eq_ignore_ascii_case(name)) {
            return Err(USAGE
                .error(format!("a layer or mod is already named `{name}`"))
                .help("choose another name")
                .into());
        }
        let is_taken = folder.resolve(self.root()).starts_with(self.settings.tree.resolve(self.root()))
            || folder.as_str() == crate::settings::MODS_FOLDER;
        if is_taken || must_be_empty && self.holds_files(folder) {
            let help = "choose another name; to make a folder of patches a layer, add it to `layers` in `patcher.toml`";
            return Err(USAGE.error(format!("the folder `{folder}` is in use")).help(help).into());
        }
        Ok(())
    }

    fn index_in(&self, plan: &[Planned], name: &str) -> Result<usize> {
        if let Some(index) = plan.iter().position(|planned| planned.folder.name() == name) {
            return Ok(index);
        }
        find_layer(&self.stack(&Selection::default())?.0, name)?;
        Err(USAGE.error(format!("`{name}` cannot be used here")).help("name another of the fork's own layers").into())
    }

    fn place(&self, plan: &mut Vec<Planned>, layer: Planned, position: &Position) -> Result<()> {
        let index = match position {
            Position::Top => plan.len(),
            Position::Before(other) => self.index_in(plan, other)?,
            Position::After(other) => self.index_in(plan, other)? + 1,
        };
        plan.insert(index, layer);
        Ok(())
    }

    fn begin_upkeep(&self) -> Result<Transaction<'_>> {
        crate::rebase::refuse_if_under_way(self)?;
        Transaction::begin(&self.store)
    }

    /// Gives the new stack.
    pub fn new_layer(&self, name: &str, position: &Position, summary: Option<&str>) -> Result<Vec<Planned>> {
        let transaction = self.begin_upkeep()?;
        let mut plan = self.plan_new_layers(&[name])?;
        let new = plan.remove(plan.len() - 1);
        let folder = new.folder.clone();
        self.place(&mut plan, new, position)?;
        self.stage_new_layers(&transaction, &plan)?;
        // Even with nothing to say, it makes the folder exist in version control.
        let info = LayerInfo { summary: summary.map(str::to_owned), ..LayerInfo::default() };
        stage_kept_file(&transaction, self.root(), folder.as_str(), layer::FILE, Some(info.to_toml()))?;
        transaction.commit(None).map(|()| plan)
    }

    pub fn rename_layer(&self, old: &str, new: &str) -> Result<Vec<Planned>> {
        let mut plan = self.unchanged_plan();
        let index = self.index_in(&plan, old)?;
        let is_lone = plan[index].folder.as_str() == PATCHES;
        check_name(new)?;
        let folder = Folder::new(&format!("{}/{new}", if is_lone { PATCHES } else { plan[index].folder.parent() }));
        self.check_free(&plan, &folder, !is_lone)?;
        plan[index].folder = folder;
        self.restack(plan)
    }

    pub fn move_layer(&self, name: &str, position: &Position) -> Result<Vec<Planned>> {
        let mut plan = self.unchanged_plan();
        let layer = plan.remove(self.index_in(&plan, name)?);
        self.place(&mut plan, layer, position)?;
        self.restack(plan)
    }

    /// Without `into`, the layer below takes it.
    pub fn squash_layer(&self, name: &str, into: Option<&str>) -> Result<Vec<Planned>> {
        let mut plan = self.unchanged_plan();
        let index = self.index_in(&plan, name)?;
        let squashed = plan.remove(index);
        let lowest = || USAGE.error(format!("no layer lies below `{name}`")).help("name one with `--into`").into();
        let target = into.map_or_else(|| index.checked_sub(1).ok_or_else(lowest), |into| self.index_in(&plan, into))?;
        plan[target].absorbs = squashed.was;
        self.restack(plan)
    }

    /// Also gives the folder that the layer's files were saved in, if it had any.
    pub fn remove_layer(&self, name: &str, force: bool) -> Result<(Vec<Planned>, Option<String>)> {
        let mut plan = self.unchanged_plan();
        let folder = plan.remove(self.index_in(&plan, name)?).folder;
        if plan.is_empty() || self.settings.default_layer.as_deref() == Some(name) {
            let (role, help) = if plan.is_empty() {
                ("only", "add another first")
            } else {
                ("default", "change `default_layer` in `patcher.toml` first")
            };
            return Err(USAGE.error(format!("`{name}` is the {role} layer")).help(help).into());
        }
        let inputs = self.inputs(&Selection::default())?;
        if !force && inputs.layer_files.values().flatten().any(|file| inputs.rules.stack[file.layer].name == name) {
            let help = "pass `--force` to drop its changes, or keep them with `patcher layer squash`";
            return Err(NOT_EMPTY.error(format!("layer `{name}` holds changes")).in_file(&folder).help(help).into());
        }
        let transaction = self.begin_upkeep()?;
        self.stage_restack(&transaction, &plan)?;
        let saved = self.holds_files(&folder).then(|| self.store.new_rescue_folder());
        if let Some(saved) = &saved {
            let (location, ignore) = (folder.resolve(self.root()), &Patterns::default());
            let scan = Scan { ignore, ..self.scan(&location, folder.as_str(), Role::Layer, None) };
            self.store.rescue(saved, &scan.run(&self.store)?)?;
        }
        Ok((self.finish_restack(transaction, plan)?, saved))
    }

    fn restack(&self, plan: Vec<Planned>) -> Result<Vec<Planned>> {
        let transaction = self.begin_upkeep()?;
        self.stage_restack(&transaction, &plan)?;
        self.finish_restack(transaction, plan)
    }

    fn finish_restack(&self, transaction: Transaction, plan: Vec<Planned>) -> Result<Vec<Planned>> {
        transaction.commit(None)?;
        for old in self.settings.layers.iter().filter(|old| !plan.iter().any(|planned| planned.folder == **old)) {
            write::remove_if_empty(&self.root().join(old.as_str()));
        }
        Ok(plan)
    }
}
