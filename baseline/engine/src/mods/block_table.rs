//! Gives the mods' blocks ids that last: a block keeps the one that it first got in a world,
//! whichever mods come and go.

use std::collections::HashMap;

use world_mod_api::BlockSpec;

use super::loader::check_name;
use crate::blocks::{BlockId, BlockKind, Blocks, FIRST_MOD_BLOCK, MAX_LIGHT};

pub struct BlockTable {
    /// Every mod block that the world has ever known, by id from [`FIRST_MOD_BLOCK`]. Where an
    /// alias has merged several, they are alike, and the first stands for them all.
    pub kinds: Vec<BlockKind>,
    pub saved: Vec<BlockKind>,
    pub names: Names,
}

/// The blocks that a mod can name: the engine's, and the loaded mods' with their aliases.
pub struct Names(HashMap<String, BlockId>);

impl Names {
    pub fn find(&self, owner: &str, name: &str) -> Option<BlockId> {
        self.0
            .get(&format!("{owner}:{name}"))
            .or_else(|| self.0.get(name))
            .copied()
    }
}

fn ids() -> impl Iterator<Item = BlockId> {
    FIRST_MOD_BLOCK..=BlockId::MAX
}

impl BlockTable {
    pub fn new(saved: Vec<BlockKind>) -> Self {
        let built_in = Blocks::built_in_names().map(str::to_owned).zip(0..);
        Self {
            kinds: saved.clone(),
            saved,
            names: Names(built_in.collect()),
        }
    }

    pub fn add(&mut self, owner: &str, spec: BlockSpec) -> Result<BlockId, String> {
        let in_full = |name: &str| {
            if name.contains(':') {
                name.to_owned()
            } else {
                format!("{owner}:{name}")
            }
        };
        let name = in_full(&spec.name);
        check_name("block", &spec.name, self.names.0.contains_key(&name))?;
        if spec.glow > MAX_LIGHT {
            return Err(format!(
                "the glow of `{}` must be from 0 to {MAX_LIGHT}, not {}",
                spec.name, spec.glow
            ));
        }
        let mut names: Vec<_> = spec.aliases.iter().map(|alias| in_full(alias)).collect();
        if let Some(taken) = names.iter().find(|alias| self.names.0.contains_key(*alias)) {
            return Err(format!(
                "the alias `{taken}` is the name of another block. Drop one of them"
            ));
        }
        names.push(name.clone());

        let kind = BlockKind {
            name: name.into(),
            color: spec.color,
            opacity: if spec.solid { MAX_LIGHT } else { 0 },
            glow: spec.glow,
        };
        let is_it = |known: &BlockKind| names.iter().any(|name| *name == known.name);
        let index = self
            .kinds
            .iter()
            .position(is_it)
            .unwrap_or(self.kinds.len());
        let id = ids()
            .nth(index)
            .ok_or_else(|| format!("this world has no block id left for `{}`", kind.name))?;
        self.kinds
            .iter_mut()
            .filter(|known| is_it(known))
            .for_each(|known| *known = kind.clone());
        self.kinds
            .extend((index == self.kinds.len()).then_some(kind));
        self.names
            .0
            .extend(names.into_iter().map(|name| (name, id)));
        Ok(id)
    }

    /// Changes a mod's block, by its full name.
    pub fn change(&mut self, name: &str, change: impl Fn(&mut BlockKind)) -> Result<(), String> {
        let index = self
            .names
            .0
            .get(name)
            .and_then(|id| id.checked_sub(FIRST_MOD_BLOCK));
        let name = self.kinds
            [usize::from(index.ok_or_else(|| format!("there is no block {name:?}"))?)]
        .name
        .clone();
        self.kinds
            .iter_mut()
            .filter(|kind| kind.name == name)
            .for_each(change);
        Ok(())
    }

    /// The names of saved blocks that no loaded mod defines.
    pub fn orphans(&self) -> Vec<String> {
        let merged = self.merged();
        let kinds = self
            .kinds
            .iter()
            .zip(ids())
            .filter(|(_, id)| !merged.contains_key(id));
        kinds
            .map(|(kind, _)| kind.name.to_string())
            .filter(|name| !self.names.0.contains_key(name))
            .collect()
    }

    /// Each id whose block has an earlier id too, with that one.
    pub fn merged(&self) -> HashMap<BlockId, BlockId> {
        let mut first = HashMap::new();
        let pairs = self
            .kinds
            .iter()
            .zip(ids())
            .map(|(kind, id)| (id, *first.entry(&kind.name).or_insert(id)));
        pairs.filter(|(id, first)| id != first).collect()
    }

    /// The saved blocks that now give or stop light differently.
    pub fn relit(&self) -> Vec<BlockId> {
        let merged = self.merged();
        let pairs = self.saved.iter().zip(&self.kinds).zip(ids());
        let changed =
            pairs.filter(|((old, new), _)| (old.glow, old.opacity) != (new.glow, new.opacity));
        changed
            .map(|(_, id)| merged.get(&id).copied().unwrap_or(id))
            .collect()
    }
}
