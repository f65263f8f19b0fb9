//! One mod's script: registers its functions with the engine, and calls them.

use std::sync::{Arc, Mutex, OnceLock};

use mlua::{Error, Function, IntoLua, IntoLuaMulti, Lua, MultiValue, Table, UserData};
use world_mod_api::{Event, Pos, Registry, Result, Tool, Verdict};

use crate::column::{Column, Structures};
use crate::convert::{Random, pos_table, printable};
use crate::sandbox::{Sandbox, cause_of};
use crate::top_level::{self, Answer, parse};
use crate::world::{Access, World};
use crate::{FILE, compile, meter};

/// Keeps a loop at the top level from registering without end.
const DECLARATION_STEPS: u64 = 1_000;
/// A sandbox that has grown past this is not kept for the next call.
const IDLE_MEMORY: usize = 8 << 20;

struct Script {
    owner: String,
    bytecode: Vec<u8>,
    /// Known once the top level has run for the first time.
    declared: OnceLock<(Vec<Answer>, Structures)>,
    /// There are as many as calls have run at once.
    idle: Mutex<Vec<Sandbox>>,
}

/// A function that the top level hands over, by the number of the call that does so.
struct Hook {
    script: Arc<Script>,
    index: usize,
}

fn reported(error: Error) -> String {
    let problem = printable(&cause_of(&error));
    if problem.starts_with(FILE) {
        problem
    } else {
        format!("{FILE}: {problem}")
    }
}

pub fn register(registry: &mut Registry, source: &str) -> Result<()> {
    compile::require_exact_arithmetic().map_err(reported)?;
    let script = Arc::new(Script {
        owner: registry.mod_name().to_owned(),
        bytecode: compile::compile(source)?,
        declared: OnceLock::new(),
        idle: Mutex::default(),
    });
    let (mut answers, mut mistake) = (Vec::new(), None);
    let sandbox = Sandbox::new(&script.owner, &script.bytecode).map_err(reported)?;
    let answer = |lua: &Lua, name: &str, arguments: MultiValue| {
        meter::spend(lua, DECLARATION_STEPS)?;
        // A block's aliases lie two tables deep.
        arguments
            .iter()
            .try_for_each(|argument| meter::pay_for_copy(lua, argument, 2))?;
        let hook = Hook {
            script: Arc::clone(&script),
            index: answers.len(),
        };
        let answer = match top_level::declare(lua, registry, name, &arguments) {
            Ok(None) => hook
                .add(lua, registry, name, arguments)
                .map(|()| Answer::Hook),
            declared => declared.map(|answer| answer.unwrap_or(Answer::Hook)),
        };
        let checked =
            answer.and_then(|answer| registry.check().map(|()| answer).map_err(Error::runtime));
        // Later runs count on each call having an answer, so `pcall` cannot excuse a mistake.
        let answer = checked.inspect_err(|error| mistake = Some(error.clone()))?;
        answers.push(answer.clone());
        answer.into_lua(lua)
    };
    sandbox
        .start(true, answer)
        .and(mistake.map_or(Ok(()), Err))
        .map_err(reported)?;

    let structures = answers.iter().filter_map(|answer| match answer {
        Answer::Structure(name, structure) => Some((name.clone(), *structure)),
        _ => None,
    });
    let structures = structures.collect();
    script.declared.get_or_init(|| (answers, structures));
    Ok(())
}

fn sphere(lua: &Lua, centre: Pos, radius: u32) -> mlua::Result<Table> {
    let table = pos_table(lua, centre)?;
    table.set("radius", radius).map(|()| table)
}

impl Hook {
    fn add(
        self,
        lua: &Lua,
        registry: &mut Registry,
        name: &str,
        arguments: MultiValue,
    ) -> mlua::Result<()> {
        match name {
            "pass" => {
                let (name, _): (String, Function) = parse(lua, name, "name, function", arguments)?;
                registry.try_add_pass(&name, move |column, random| {
                    let column = Column {
                        column,
                        structures: self.structures(),
                    };
                    self.call(column, |_| Ok(Random(random.clone()))).map(drop)
                });
            }
            "command" => {
                let (name, summary, _): (String, String, Function) =
                    parse(lua, name, "name, summary, function", arguments)?;
                registry.add_command(&name, &printable(&summary), move |world, words| {
                    let world = World::new(Access::Command(world), self.structures());
                    Ok(self
                        .call(world, |_| Ok(words.to_vec()))?
                        .unwrap_or_default())
                });
            }
            _ => {
                parse::<Function>(lua, name, "function", arguments)?;
                self.add_handler(registry, name.to_owned());
            }
        }
        Ok(())
    }

    fn add_handler(self, registry: &mut Registry, name: String) {
        match name.as_str() {
            "before_edit" => registry.before_edit(move |world, edit| {
                let reason = self.tell(world, |lua| {
                    let table = sphere(lua, edit.centre, edit.radius)?;
                    table
                        .set(
                            "tool",
                            if edit.tool == Tool::Mine {
                                "mine"
                            } else {
                                "place"
                            },
                        )
                        .map(|()| table)
                })?;
                Ok(reason.map_or(Verdict::Allow, Verdict::Cancel))
            }),
            "on_mined" => registry.on_mined(move |world, mined| {
                let told = self.tell(world, |lua| {
                    let (table, blocks) = (
                        sphere(lua, mined.centre, mined.radius)?,
                        lua.create_table()?,
                    );
                    for &(pos, block) in &mined.blocks {
                        let entry = pos_table(lua, pos)?;
                        entry.set("block", world.block_name(block))?;
                        blocks.push(entry)?;
                    }
                    table.set("blocks", blocks).map(|()| table)
                });
                told.map(drop)
            }),
            _ => registry.try_on_event(move |world, event| {
                let told = match (name.as_str(), event) {
                    ("on_placed", Event::Placed { centre, radius }) => {
                        self.tell(world, |lua| sphere(lua, centre, radius))
                    }
                    ("on_generated", Event::ColumnGenerated { corner }) => {
                        self.tell(world, |lua| pos_table(lua, corner))
                    }
                    ("on_saved", Event::Saved) => self.tell(world, |_| Ok(())),
                    _ => Ok(None),
                };
                told.map(drop)
            }),
        }
    }

    fn declared(&self) -> &(Vec<Answer>, Structures) {
        self.script
            .declared
            .get()
            .expect("no world opens before its scripts have registered")
    }

    fn structures(&self) -> &Structures {
        &self.declared().1
    }

    fn tell<A: IntoLuaMulti>(
        &self,
        world: &dyn world_mod_api::World,
        event: impl FnOnce(&Lua) -> mlua::Result<A>,
    ) -> Result<Option<String>> {
        self.call(World::new(Access::Handler(world), self.structures()), event)
    }

    /// Calls the function with `subject` and what `rest` gives. Gives what it returns, as text.
    fn call<A: IntoLuaMulti>(
        &self,
        subject: impl UserData,
        rest: impl FnOnce(&Lua) -> mlua::Result<A>,
    ) -> Result<Option<String>> {
        let Script {
            owner,
            bytecode,
            idle,
            ..
        } = &*self.script;
        let idle = || idle.lock().expect("nothing can panic while this is locked");
        let spare = idle().pop();
        let sandbox = spare
            .map_or_else(|| Sandbox::new(owner, bytecode), Ok)
            .map_err(reported)?;
        let returned = self.function_in(&sandbox).and_then(|function| {
            let lua = &sandbox.lua;
            let returned = lua.scope(|scope| {
                sandbox.call(&function, (scope.create_userdata(subject)?, rest(lua)?))
            })?;
            (!returned.is_nil() && returned != mlua::Value::Boolean(false))
                .then(|| returned.to_string())
                .transpose()
        });
        let returned = returned.map_err(reported)?;
        if sandbox.lua.used_memory() < IDLE_MEMORY {
            idle().push(sandbox);
        }
        Ok(returned.map(|text| printable(&text)))
    }

    /// Runs the top level, and gives the function that it makes this time.
    fn function_in(&self, sandbox: &Sandbox) -> mlua::Result<Function> {
        let (mut answers, mut function) = (self.declared().0.iter().enumerate(), None);
        let changed = || Error::runtime("the top level must do the same each time that it runs");
        sandbox.start(false, |lua, _, arguments| {
            let (index, answer) = answers.next().ok_or_else(changed)?;
            if index == self.index {
                function = arguments
                    .iter()
                    .find_map(|argument| argument.as_function().cloned());
            }
            answer.clone().into_lua(lua)
        })?;
        function.ok_or_else(changed)
    }
}
