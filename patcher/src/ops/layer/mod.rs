//! Upkeep of the stack: `layer new`, `rename`, `move`, `remove` and `squash`.

mod show;
mod take;

pub use self::show::show;
pub use self::take::take;
use crate::core::diagnostic::{Code, Result, USAGE};
use crate::core::folder::Folder;
use crate::core::layer_info::LayerInfo;
use crate::core::names::LAYER_FILE;
use crate::core::restack::Planned;
use crate::core::stack::Selection;
use crate::snapshot::setup::Setup;
use crate::sys::scan::Role;
use crate::workspace::layer_plan::{PATCHES, check_name};
use crate::workspace::{Intent, TreePlan, TreeReport, Workspace};

const NOT_EMPTY: Code = Code::problem("layer-not-empty");

/// Where a layer goes in the stack.
pub enum Position<'a> {
    Top,
    Before(&'a str),
    After(&'a str),
}

/// One of the fork's own layers, for `layer list`.
pub struct Listed {
    pub folder: Folder,
    pub files: usize,
    pub info: LayerInfo,
    pub is_default: bool,
}

pub fn list(setup: &Setup) -> Result<Vec<Listed>> {
    setup.stack(&Selection::default())?;
    let describe = |folder: &Folder| {
        let listing = setup.list(
            &setup.root().join(folder.as_str()),
            folder.as_str(),
            Role::Layer,
            None,
        )?;
        Ok(Listed {
            folder: folder.clone(),
            files: listing
                .keys()
                .filter(|name| name.as_str() != LAYER_FILE)
                .count(),
            info: setup.files.layer_info(folder.as_str())?,
            is_default: setup.settings.default_layer.as_deref() == Some(folder.name()),
        })
    };
    setup.settings.layers.iter().map(describe).collect()
}

fn index_in(setup: &Setup, plan: &[Planned], name: &str) -> Result<usize> {
    if let Some(index) = plan
        .iter()
        .position(|planned| planned.folder.name() == name)
    {
        return Ok(index);
    }
    setup.stack(&Selection::default())?.0.named(name)?;
    Err(USAGE
        .error(format!("`{name}` cannot be used here"))
        .help(
            "give the name of another of the fork's own layers, as `patcher layer list` shows \
             them. It cannot be a mod, or the layer that you are moving or squashing",
        )
        .into())
}

fn place(
    setup: &Setup,
    plan: &mut Vec<Planned>,
    layer: Planned,
    position: &Position,
) -> Result<()> {
    let index = match position {
        Position::Top => plan.len(),
        Position::Before(other) => index_in(setup, plan, other)?,
        Position::After(other) => index_in(setup, plan, other)? + 1,
    };
    plan.insert(index, layer);
    Ok(())
}

/// Gives the new stack, as the others below do.
pub fn new(
    workspace: &Workspace,
    name: &str,
    position: &Position,
    summary: Option<&str>,
) -> Result<Vec<Planned>> {
    let (plan, _) = workspace.transact(Intent::on_layers(&[]), |draft| {
        let setup = draft.setup()?;
        let mut plan = setup.plan_new_layers(&[name])?;
        let new = plan.remove(plan.len() - 1);
        let folder = new.folder.clone();
        // The plan has already renamed a lone layer `patches`, or dropped it if it is empty.
        let is_lone = matches!(&setup.settings.layers[..], [only] if only.as_str() == PATCHES);
        match position {
            Position::Before(PATCHES) if is_lone => plan.insert(0, new),
            Position::After(PATCHES) if is_lone => plan.push(new),
            _ => place(&setup, &mut plan, new, position)?,
        }
        draft.add_layers(&plan)?;
        // Even with nothing to say, it makes the folder exist in version control.
        let info = LayerInfo {
            summary: summary.map(str::to_owned),
            ..LayerInfo::default()
        };
        draft
            .put_document(folder.as_str(), LAYER_FILE, Some(info.to_toml()))
            .map(|()| plan)
    })?;
    Ok(plan)
}

/// Lets `change` edit the plan of the stack as it is, and carries that out.
fn restack(
    workspace: &Workspace,
    change: impl FnOnce(&Setup, &mut Vec<Planned>) -> Result<()>,
) -> Result<Vec<Planned>> {
    let (plan, _) = workspace.transact(Intent::on_layers(&[]), |draft| {
        let setup = draft.setup()?;
        let mut plan = setup.unchanged_plan();
        change(&setup, &mut plan)?;
        draft.restack(&plan, None).map(|()| plan)
    })?;
    Ok(plan)
}

pub fn rename(workspace: &Workspace, old: &str, new: &str) -> Result<Vec<Planned>> {
    restack(workspace, |setup, plan| {
        let index = index_in(setup, plan, old)?;
        let is_lone = plan[index].folder.as_str() == PATCHES;
        check_name(new)?;
        let folder = Folder::new(&format!(
            "{}/{new}",
            if is_lone {
                PATCHES
            } else {
                plan[index].folder.parent()
            }
        ));
        setup.check_free(plan, &folder, !is_lone)?;
        plan[index].folder = folder;
        Ok(())
    })
}

pub fn reorder(workspace: &Workspace, name: &str, position: &Position) -> Result<Vec<Planned>> {
    restack(workspace, |setup, plan| {
        let layer = plan.remove(index_in(setup, plan, name)?);
        place(setup, plan, layer, position)
    })
}

/// Without `into`, the layer below takes it.
pub fn squash(workspace: &Workspace, name: &str, into: Option<&str>) -> Result<Vec<Planned>> {
    restack(workspace, |setup, plan| {
        let index = index_in(setup, plan, name)?;
        let squashed = plan.remove(index);
        let lowest = || {
            USAGE
                .error(format!(
                    "`{name}` is the first layer, so there is no layer below it to squash it into"
                ))
                .help("pass `--into LAYER` to choose the layer that gets its changes")
                .into()
        };
        let target = into.map_or_else(
            || index.checked_sub(1).ok_or_else(lowest),
            |into| index_in(setup, plan, into),
        )?;
        plan[target].absorbs = squashed.was;
        Ok(())
    })
}

/// What may happen when a layer is removed.
#[derive(Clone, Copy, PartialEq)]
pub enum Removal {
    OnlyIfEmpty,
    DropChanges,
    /// Also brings the tree up to date, with conflict markers where other layers built on it.
    DrawConflicts,
}

pub struct Removed {
    pub plan: Vec<Planned>,
    /// The folder that the layer's files were saved in, if it had any.
    pub saved: Option<String>,
    pub tree: TreeReport,
}

pub fn remove(workspace: &Workspace, name: &str, removal: Removal) -> Result<Removed> {
    let ((plan, saved), committed) = workspace.transact(Intent::on_layers(&[]), |draft| {
        let setup = draft.setup()?;
        let mut plan = setup.unchanged_plan();
        if removal == Removal::DrawConflicts {
            draft.working()?;
            draft.plan_tree(TreePlan::Update {
                force: false,
                conflicts: true,
            });
        }
        let folder = plan.remove(index_in(&setup, &plan, name)?).folder;
        let key = setup
            .settings
            .named_layers()
            .find(|(_, named)| *named == name)
            .map(|(key, _)| key);
        if plan.is_empty() || key.is_some() {
            let (role, help) = match key.filter(|_| !plan.is_empty()) {
                Some(key) => (
                    "default",
                    format!("set `{key}` in `patcher.toml` to a different layer, then try again"),
                ),
                None => (
                    "only",
                    "add another layer with `patcher layer new`, then try again".to_owned(),
                ),
            };
            return Err(USAGE
                .error(format!(
                    "cannot remove `{name}`, because it is the fork's {role} layer"
                ))
                .help(help)
                .into());
        }
        let snapshot = draft.snapshot()?;
        if removal == Removal::OnlyIfEmpty
            && snapshot
                .layer_files
                .values()
                .flatten()
                .any(|file| snapshot.rules.stack[file.layer].name == name)
        {
            let help = "pass `--force` to remove the layer together with its changes. To keep the \
                changes, run `patcher layer squash`, which moves them into another layer";
            return Err(NOT_EMPTY
                .error(format!("layer `{name}` still contains changes"))
                .in_file(&folder)
                .help(help)
                .into());
        }
        let saved = draft.back_up(None, setup.files.list_all(folder.as_str(), Role::Layer)?);
        draft.restack(&plan, (removal == Removal::DrawConflicts).then_some(name))?;
        Ok((plan, saved))
    })?;
    Ok(Removed {
        plan,
        saved,
        tree: committed.tree,
    })
}
