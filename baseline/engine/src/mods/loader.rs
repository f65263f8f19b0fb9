//! Takes the mods' registrations, and gives their blocks ids that last.

use std::collections::HashMap;
use std::sync::Arc;

use world_mod_api::host::{self, Host};
use world_mod_api::{Block, BlockSpec};

use super::passes::ModPass;
use super::{Handler, Mod, ModCommand, Mods, data_file, guarded};
use crate::blocks::{BlockId, BlockKind, Blocks, FIRST_MOD_BLOCK, MAX_LIGHT};
use crate::error::{Error, Result};
use crate::store::Store;

/// Loads `list` in order, and notes new blocks in the save. A block keeps the id that it first got
/// in a world for good, whichever mods come and go.
pub fn load(list: &[Mod], store: &Store) -> Result<(Blocks, Mods)> {
    let saved = store.mod_blocks()?;
    let mut loader = Loader {
        owner: "",
        mods: Mods::default(),
        kinds: saved.clone(),
        defined: HashMap::new(),
        mistake: None,
    };
    for entry in list {
        loader.load(entry)?;
    }
    if loader.kinds != saved {
        store.write_mod_blocks(&loader.kinds)?;
    }
    let names = loader.kinds.iter().map(|kind| kind.name.to_string());
    loader.mods.orphans = names
        .filter(|name| !loader.defined.contains_key(name))
        .collect();
    Ok((Blocks::with_mod_blocks(loader.kinds), loader.mods))
}

struct Loader {
    /// The mod that is registering.
    owner: &'static str,
    mods: Mods,
    /// Every mod block that the world has ever known, by id from [`FIRST_MOD_BLOCK`].
    kinds: Vec<BlockKind>,
    /// Those that a loaded mod defines.
    defined: HashMap<String, BlockId>,
    mistake: Option<String>,
}

impl Loader {
    fn load(&mut self, entry: &Mod) -> Result<()> {
        let refused = |problem| Error::Mod {
            name: entry.name.to_owned(),
            problem,
        };
        if self.mods.list.iter().any(|other| other.name == entry.name) {
            return Err(refused("it is linked twice. Remove one copy".into()));
        }
        self.owner = entry.name;
        self.mods.list.push(*entry);
        data_file::register(entry.data, self).map_err(refused)?;
        if let Some(register) = entry.register {
            let run = || register(&mut host::registry(self));
            guarded(entry.name, || "`register`".into(), run)?;
        }
        self.mistake.take().map(refused).map_or(Ok(()), Err)
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}:{name}", self.owner)
    }
}

fn check_name(what: &str, name: &str, is_taken: bool) -> std::result::Result<(), String> {
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    if name.is_empty() || !name.bytes().all(allowed) {
        Err(format!(
            "{name:?} cannot name a {what}. Use lower-case letters, digits, - and _"
        ))
    } else if is_taken {
        Err(format!("the {what} `{name}` is defined twice. Rename one"))
    } else {
        Ok(())
    }
}

impl Host for Loader {
    fn add_block(&mut self, spec: BlockSpec) -> std::result::Result<Block, String> {
        let name = self.full_name(&spec.name);
        check_name("block", &spec.name, self.defined.contains_key(&name))?;
        if spec.glow > MAX_LIGHT {
            let BlockSpec { name, glow, .. } = spec;
            return Err(format!(
                "the glow of `{name}` must be from 0 to {MAX_LIGHT}, not {glow}"
            ));
        }
        let known = self.kinds.iter().position(|kind| kind.name == name);
        let index = known.unwrap_or(self.kinds.len());
        let id = BlockId::try_from(usize::from(FIRST_MOD_BLOCK) + index)
            .map_err(|_| format!("this world has no block id left for `{name}`"))?;
        let kind = BlockKind {
            name: name.clone().into(),
            color: spec.color,
            opacity: if spec.solid { MAX_LIGHT } else { 0 },
            glow: spec.glow,
        };
        match known {
            Some(index) => self.kinds[index] = kind,
            None => self.kinds.push(kind),
        }
        self.defined.insert(name, id);
        Ok(host::block(id))
    }

    fn find_block(&self, name: &str) -> std::result::Result<Block, String> {
        let defined = |name: &str| self.defined.get(name).copied();
        let id = defined(&self.full_name(name))
            .or_else(|| defined(name))
            .or_else(|| Blocks::built_in().id_of(name));
        id.map(host::block).ok_or_else(|| {
            format!(
                "there is no block {name:?}. Another mod's block is written `mod:name`, and that \
                 mod must be loaded first"
            )
        })
    }

    fn add_pass(&mut self, name: &str, pass: host::Pass) {
        let mut others = self.mods.passes.iter();
        let is_taken = others.any(|other| other.owner == self.owner && other.name == name);
        match check_name("pass", name, is_taken) {
            Ok(()) => self
                .mods
                .passes
                .push(Arc::new(ModPass::new(self.owner, name, pass))),
            Err(mistake) => self.refuse(mistake),
        }
    }

    fn add_command(&mut self, name: &str, summary: &str, run: host::Command) {
        let mut others = self.mods.commands.iter();
        let is_taken = others.any(|other| other.owner == self.owner && other.name == name);
        match check_name("command", name, is_taken) {
            Ok(()) => self.mods.commands.push(ModCommand {
                owner: self.owner,
                name: name.to_owned(),
                summary: summary.to_owned(),
                run,
            }),
            Err(mistake) => self.refuse(mistake),
        }
    }

    fn add_handler(&mut self, handle: host::Handler) {
        self.mods.handlers.push(Handler {
            owner: self.owner,
            handle,
            has_panicked: false.into(),
        });
    }

    fn refuse(&mut self, mistake: String) {
        self.mistake.get_or_insert(mistake);
    }
}
