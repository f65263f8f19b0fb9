//! Values on their way between a script and the mod API.

use mlua::{Error, FromLua, IntoLua, Lua, Result, Table, UserData, UserDataMethods};
use world_mod_api::{Block, Land, Pos, Value};

/// A number, rounded down to its block.
#[derive(Clone, Copy)]
pub struct Whole(pub i32);

impl FromLua for Whole {
    fn from_lua(value: mlua::Value, lua: &Lua) -> Result<Self> {
        // With room to count from a column's corner.
        const LIMIT: f64 = (1 << 30) as f64;
        match f64::from_lua(value, lua)?.floor() {
            number if number.abs() < LIMIT => Ok(Self(number as i32)),
            number => Err(Error::runtime(format!("{number} is out of range"))),
        }
    }
}

pub fn pos(x: Whole, y: Whole, z: Whole) -> Pos {
    Pos::new(x.0, y.0, z.0)
}

pub fn pos_table(lua: &Lua, Pos { x, y, z }: Pos) -> Result<Table> {
    lua.create_table_from([("x", x), ("y", y), ("z", z)])
}

pub fn block(land: &dyn Land, name: &str) -> Result<Block> {
    land.find_block(name)
        .ok_or_else(|| Error::runtime(format!("there is no block {:?}", shortened(name))))
}

/// A name for an error. A script can catch errors and keep them, outside its memory limit.
pub fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(100)]
}

/// A setting, or an entry of the saved state.
pub struct Stored(pub Value);

impl FromLua for Stored {
    fn from_lua(value: mlua::Value, lua: &Lua) -> Result<Self> {
        Ok(Self(match value {
            mlua::Value::Boolean(flag) => Value::Flag(flag),
            mlua::Value::String(text) => Value::Text(text.to_str()?.to_owned()),
            mlua::Value::Integer(_) | mlua::Value::Number(_) => {
                Value::Number(f64::from_lua(value, lua)?)
            }
            other => {
                return Err(Error::runtime(format!(
                    "a boolean, a number or a string is needed, not a {}",
                    other.type_name()
                )));
            }
        }))
    }
}

impl IntoLua for Stored {
    fn into_lua(self, lua: &Lua) -> Result<mlua::Value> {
        match self.0 {
            Value::Flag(flag) => flag.into_lua(lua),
            Value::Number(number) => number.into_lua(lua),
            Value::Text(text) => text.into_lua(lua),
            _ => Ok(mlua::Nil),
        }
    }
}

pub struct Random(pub world_mod_api::Random);

impl UserData for Random {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("between", |_, this, (Whole(low), Whole(high))| {
            match low <= high {
                true => Ok(this.0.between(low, high)),
                false => Err(Error::runtime(format!(
                    "there is no number from {low} to {high}"
                ))),
            }
        });
        methods.add_method_mut("float", |_, this, ()| Ok(this.0.float(0.0..1.0)));
        methods.add_method_mut("one_in", |_, this, odds: u32| {
            Ok(this.0.one_in(odds as usize))
        });
    }
}

/// A script's text for the console, where a control character could steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && !matches!(c, '\n' | '\t'),
        "\u{fffd}",
    )
}
