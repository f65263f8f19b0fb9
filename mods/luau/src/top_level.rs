//! The table `mod`, through which a script's top level says what it adds.

use mlua::{Error, FromLuaMulti, Function, IntoLua, Lua, MultiValue, Result, Table};
use world_mod_api::{BlockSpec, Registry, Structure, Value};

use crate::convert::{Stored, pos_table, shortened};

const FUNCTIONS: [&str; 11] = [
    "add_block",
    "structure",
    "setting",
    "has_mod",
    "pass",
    "command",
    "before_edit",
    "on_mined",
    "on_placed",
    "on_generated",
    "on_saved",
];
/// In Luau's registry, while the top level runs.
const ANSWERER: &str = "answerer";

pub fn table(lua: &Lua) -> Result<Table> {
    let table = lua.create_table()?;
    for name in FUNCTIONS {
        let forward = move |lua: &Lua, arguments: MultiValue| match lua
            .named_registry_value::<Option<Function>>(ANSWERER)?
        {
            Some(answerer) => answerer.call::<mlua::Value>((name, arguments)),
            None => Err(Error::runtime(format!(
                "mod.{name} can be called only at the script's top level"
            ))),
        };
        table.set(name, lua.create_function(forward)?)?;
    }
    table.set_readonly(true);
    Ok(table)
}

pub fn with_answers<T>(
    lua: &Lua,
    answerer: Function,
    run: impl FnOnce() -> Result<T>,
) -> Result<T> {
    lua.set_named_registry_value(ANSWERER, answerer)?;
    let outcome = run();
    lua.unset_named_registry_value(ANSWERER).and(outcome)
}

/// What one call of a function of `mod` came to. Later runs of the top level get the same, in order.
#[derive(Clone)]
pub enum Answer {
    Value(Value),
    Structure(String, Structure),
    /// It handed over a function, as its last argument.
    Hook,
}

impl IntoLua for Answer {
    fn into_lua(self, lua: &Lua) -> Result<mlua::Value> {
        match self {
            Self::Value(value) => Stored(value).into_lua(lua),
            Self::Structure(_, structure) => pos_table(lua, structure.size())?.into_lua(lua),
            Self::Hook => Ok(mlua::Nil),
        }
    }
}

pub fn parse<T: FromLuaMulti>(
    lua: &Lua,
    name: &str,
    usage: &str,
    arguments: MultiValue,
) -> Result<T> {
    T::from_lua_multi(arguments, lua)
        .map_err(|error| Error::runtime(format!("write mod.{name}({usage}): {error}")))
}

/// Carries out the functions that hand over no function. `None` for the others.
pub fn declare(
    lua: &Lua,
    registry: &mut Registry,
    name: &str,
    arguments: &MultiValue,
) -> Result<Option<Answer>> {
    let arguments = arguments.clone();
    Ok(Some(match name {
        "add_block" => {
            let spec = block_spec(&parse(lua, name, "{ name = ..., color = ... }", arguments)?)?;
            let full_name = format!("{}:{}", registry.mod_name(), spec.name);
            registry.add_block(spec);
            Answer::Value(full_name.into())
        }
        "structure" => {
            let name: String = parse(lua, name, "name", arguments)?;
            let structure = registry.structure(&name);
            Answer::Structure(name, structure)
        }
        "setting" => {
            let (name, Stored(default), summary): (String, _, String) =
                parse(lua, name, "name, default, summary", arguments)?;
            Answer::Value(match default {
                Value::Flag(flag) => registry.setting(&name, flag, &summary).into(),
                Value::Number(number) => registry.setting(&name, number, &summary).into(),
                Value::Text(text) => registry.setting(&name, text, &summary).into(),
                other => other,
            })
        }
        "has_mod" => Answer::Value(
            registry
                .has_mod(&parse::<String>(lua, name, "name", arguments)?)
                .into(),
        ),
        _ => return Ok(None),
    }))
}

fn block_spec(fields: &Table) -> Result<BlockSpec> {
    const KEYS: [&str; 5] = ["name", "color", "solid", "glow", "aliases"];
    fields.for_each(
        |key: String, _: mlua::Value| match KEYS.contains(&key.as_str()) {
            true => Ok(()),
            false => Err(Error::runtime(format!(
                "unknown key `{}`. The keys of a block are {}",
                shortened(&key),
                KEYS.join(", ")
            ))),
        },
    )?;
    let (Some(name), Some(color @ ..=0xff_ffff)) = (
        fields.get::<Option<String>>("name")?,
        fields.get::<Option<u32>>("color")?,
    ) else {
        return Err(Error::runtime(
            "a block needs a `name`, and a `color` such as 0xc87533",
        ));
    };
    let [_, red, green, blue] = color.to_be_bytes();
    let mut spec = BlockSpec::new(&name, [red, green, blue]);
    spec.solid = fields.get::<Option<bool>>("solid")?.unwrap_or(spec.solid);
    spec.glow = fields.get::<Option<u8>>("glow")?.unwrap_or(spec.glow);
    spec.aliases = fields.get::<Option<_>>("aliases")?.unwrap_or_default();
    Ok(spec)
}
