//! Takes the mods' registrations.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use world_mod_api::host::{self, Host, SettingSpec};
use world_mod_api::{Block, BlockSpec, Structure, Value};
use xxhash_rust::xxh3::Xxh3Default;

use super::block_table::BlockTable;
use super::calls::Handler;
use super::land::Lands;
use super::passes::{ModPass, Work};
use super::recipe::{Ingredient, Recipe};
use super::settings::Settings;
use super::shapes::Blueprint;
use super::state::ModState;
use super::text_file::TextFile;
use super::{Mod, ModCommand, Mods, data, guarded};
use crate::blocks::{BlockId, BlockKind, Blocks};
use crate::error::Result;
use crate::generation::Landscape;
use crate::store::{ModRecord, Store};

/// Mods that have loaded, and have touched no world yet.
pub struct Loaded {
    /// The mod that is registering.
    pub(super) owner: &'static str,
    /// Those that it may change the data of.
    pub(super) dependencies: Vec<String>,
    list: Vec<Mod>,
    pub(super) blocks: BlockTable,
    pub(super) structures: Vec<Blueprint>,
    pub(super) passes: Vec<ModPass>,
    commands: Vec<ModCommand>,
    handlers: Vec<Handler>,
    settings: BTreeMap<&'static str, Settings>,
    /// By the file that each runs.
    runtimes: BTreeMap<String, Rc<host::Runtime>>,
    /// The scripts whose runtime has not loaded yet.
    waiting: Vec<(Mod, TextFile<'static>)>,
    mistake: Option<String>,
}

impl Loaded {
    /// Loads `list` in order, for the world in `folder` that has the `saved` blocks.
    pub fn from(list: &[Mod], saved: Vec<BlockKind>, folder: &Path) -> Result<Self> {
        let mut loaded = Self {
            owner: "",
            dependencies: Vec::new(),
            list: Vec::new(),
            blocks: BlockTable::new(saved),
            structures: Vec::new(),
            passes: Vec::new(),
            commands: Vec::new(),
            handlers: Vec::new(),
            settings: BTreeMap::new(),
            runtimes: BTreeMap::new(),
            waiting: Vec::new(),
            mistake: None,
        };
        for entry in list {
            let settings = Settings::read(folder, entry.name)?;
            if loaded.settings.insert(entry.name, settings).is_some() {
                return Err(entry.error("it is linked twice. Remove one copy"));
            }
            let manifest = entry.manifest()?;
            manifest
                .iter()
                .try_for_each(|manifest| manifest.check(list))
                .map_err(|problem| entry.error(problem))?;
            loaded.dependencies = manifest
                .iter()
                .flat_map(|manifest| manifest.dependencies())
                .map(str::to_owned)
                .collect();
            loaded.load(entry)?;
        }
        match loaded.waiting.first() {
            Some((entry, script)) => Err(entry.error(format!(
                "no loaded mod can run {}. Use a server that is built with the mod `luau`",
                script.name
            ))),
            None => Ok(loaded),
        }
    }

    fn load(&mut self, entry: &Mod) -> Result<()> {
        self.owner = entry.name;
        data::register(&entry.data_files()?, self).map_err(|problem| entry.error(problem))?;
        self.register(entry, |registry| {
            entry.register.inspect(|register| register(registry));
            Ok(())
        })?;
        self.list.push(*entry);
        self.waiting
            .extend(entry.scripts()?.into_iter().map(|script| (*entry, script)));
        for (entry, script) in std::mem::take(&mut self.waiting) {
            match self.runtimes.get(script.name).cloned() {
                Some(run) => self.register(&entry, |registry| run(registry, &script.text))?,
                None => self.waiting.push((entry, script)),
            }
        }
        Ok(())
    }

    fn register(
        &mut self,
        entry: &Mod,
        run: impl FnOnce(&mut world_mod_api::Registry) -> world_mod_api::Result<()>,
    ) -> Result<()> {
        self.owner = entry.name;
        let outcome = guarded(
            entry.name,
            || "`register`".into(),
            || run(&mut host::registry(self)),
        )?;
        let problem = self
            .mistake
            .take()
            .or(outcome.err().map(|problem| problem.to_string()));
        problem.map_or(Ok(()), |problem| Err(entry.error(problem)))
    }

    /// Notes new blocks and settings in the world. Also gives the blocks whose light is now stale.
    pub fn install(
        self,
        store: &mut Store,
        seed: i64,
        accepts_missing: bool,
    ) -> Result<(Blocks, Mods, Vec<BlockId>)> {
        let ingredients = self.list.iter().map(|entry| Ingredient {
            record: self.record_of(entry),
            shapes_the_world: self.shapes_the_world(entry),
        });
        let (recipe, warning) = Recipe::compare(ingredients.collect(), store, accepts_missing)?;
        let unknown = self.settings.values().flat_map(Settings::unknown);
        let ignored = self.list.iter().flat_map(Mod::ignored_files);
        let warnings = warning.into_iter().chain(unknown).chain(ignored).collect();
        self.settings.values().try_for_each(Settings::complete)?;

        let (relit, orphans) = (self.blocks.relit(), self.blocks.orphans());
        if self.blocks.kinds != self.blocks.saved {
            store.write_mod_blocks(&self.blocks.kinds, !relit.is_empty())?;
        }
        store.merged_blocks = self.blocks.merged();
        let lands = Lands {
            seed,
            landscape: Landscape::new(seed),
            names: self.blocks.names,
            structures: self.structures,
        };
        let mods = Mods {
            list: self.list,
            lands: Arc::new(lands),
            passes: self.passes.into(),
            commands: self.commands,
            handlers: self.handlers,
            calling: Default::default(),
            state: ModState::restore(store.mod_state()?),
            recipe,
            orphans,
            warnings,
            failures: Default::default(),
        };
        Ok((Blocks::with_mod_blocks(self.blocks.kinds), mods, relit))
    }

    /// Data can change another mod's ores, and a handler can build in each new column.
    fn shapes_the_world(&self, entry: &Mod) -> bool {
        entry.may_have_patches
            || entry.data_files().is_ok_and(|files| !files.is_empty())
            || self.passes.iter().any(|pass| pass.owner == entry.name)
            || self
                .handlers
                .iter()
                .any(|handler| handler.is_for_events_of(entry.name))
    }

    fn record_of(&self, entry: &Mod) -> ModRecord {
        let mut digest = Xxh3Default::new();
        // A mod with a file that cannot be decoded is never loaded, and so gets no record.
        for file in entry.data_files().iter().chain(&entry.scripts()).flatten() {
            digest.update(file.text.as_bytes());
        }
        ModRecord {
            name: entry.name.to_owned(),
            version: entry.version.to_owned(),
            digest: digest.digest(),
            settings: self.settings[entry.name].summary(),
        }
    }

    pub(super) fn add_work(&mut self, name: &str, work: Work) {
        let mut others = self.passes.iter();
        let is_taken = others.any(|other| other.owner == self.owner && other.name == name);
        match check_name("pass", name, is_taken) {
            Ok(()) => self.passes.push(ModPass::new(self.owner, name, work)),
            Err(mistake) => self.refuse(mistake),
        }
    }
}

pub fn check_name(what: &str, name: &str, is_taken: bool) -> std::result::Result<(), String> {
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

fn unknown(what: &str, name: &str) -> String {
    format!(
        "there is no {what} {name:?}. Another mod's {what} is written `mod:name`, and that mod must be loaded first"
    )
}

impl Host for Loaded {
    fn mod_name(&self) -> &str {
        self.owner
    }

    fn has_mod(&self, name: &str) -> bool {
        self.list.iter().any(|entry| entry.name == name)
    }

    fn add_block(&mut self, spec: BlockSpec) -> std::result::Result<Block, String> {
        self.blocks.add(self.owner, spec).map(host::block)
    }

    fn find_block(&self, name: &str) -> std::result::Result<Block, String> {
        self.blocks
            .names
            .find(self.owner, name)
            .map(host::block)
            .ok_or_else(|| unknown("block", name))
    }

    fn find_structure(&self, name: &str) -> std::result::Result<Structure, String> {
        let own = format!("{}:{name}", self.owner);
        let index = self
            .structures
            .iter()
            .position(|known| known.name == own || known.name == name);
        let index = index.ok_or_else(|| unknown("structure", name))?;
        Ok(host::structure(index, self.structures[index].size))
    }

    fn setting(&mut self, spec: SettingSpec) -> std::result::Result<Value, String> {
        self.settings.entry(self.owner).or_default().declare(spec)
    }

    fn add_runtime(&mut self, file: &str, runtime: host::Runtime) {
        if self
            .runtimes
            .insert(file.to_owned(), Rc::new(runtime))
            .is_some()
        {
            self.refuse(format!(
                "another mod runs {file} already. Remove one of them"
            ));
        }
    }

    fn add_pass(&mut self, name: &str, pass: host::Pass) {
        self.add_work(name, Work::Code(pass));
    }

    fn add_command(&mut self, name: &str, summary: &str, run: host::Command) {
        let mut others = self.commands.iter();
        let is_taken = others.any(|other| other.owner == self.owner && other.name == name);
        match check_name("command", name, is_taken) {
            Ok(()) => self.commands.push(ModCommand {
                owner: self.owner,
                name: name.to_owned(),
                summary: summary.to_owned(),
                run,
            }),
            Err(mistake) => self.refuse(mistake),
        }
    }

    fn add_handler(&mut self, handle: host::Handler) {
        self.handlers.push(Handler {
            owner: self.owner,
            handle,
            is_off: false.into(),
        });
    }

    fn refuse(&mut self, mistake: String) {
        self.mistake.get_or_insert(mistake);
    }

    fn take_mistake(&mut self) -> Option<String> {
        self.mistake.take()
    }
}
