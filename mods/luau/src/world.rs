//! What a script's commands and handlers work on.

use std::collections::HashSet;

use mlua::{BorrowedStr, Error, Lua, Result, UserData, UserDataFields, UserDataMethods};
use world_mod_api::{Land, Pos, Shape};

use crate::column::{Canvas, Structures, add_canvas_methods};
use crate::convert::{Random, Stored, Whole, block, pos, pos_table};
use crate::meter;

/// A column that is read stays in memory, so one call may read only some thousands.
const COLUMN_STEPS: u64 = 2_000;
const BLOCK_STEPS: u64 = 8;
/// For work that reads every column, or that lights some.
const SURVEY_STEPS: u64 = 100_000;

pub enum Access<'a> {
    Command(&'a mut dyn world_mod_api::World),
    Handler(&'a dyn world_mod_api::World),
}

pub struct World<'a> {
    access: Access<'a>,
    structures: &'a Structures,
    columns_read: HashSet<[i32; 2]>,
}

fn from_engine<T>(outcome: world_mod_api::Result<T>) -> Result<T> {
    outcome.map_err(Error::runtime)
}

impl<'a> World<'a> {
    pub fn new(access: Access<'a>, structures: &'a Structures) -> Self {
        Self {
            access,
            structures,
            columns_read: HashSet::new(),
        }
    }

    fn world(&self) -> &dyn world_mod_api::World {
        match &self.access {
            Access::Command(world) => *world,
            Access::Handler(world) => *world,
        }
    }

    fn for_edit(&mut self, lua: &Lua, radius: u32) -> Result<&mut dyn world_mod_api::World> {
        meter::spend(
            lua,
            SURVEY_STEPS / 10 + u64::from(radius.min(32)).pow(3) * BLOCK_STEPS,
        )?;
        match &mut self.access {
            Access::Command(world) => Ok(*world),
            Access::Handler(_) => Err(Error::runtime(
                "only a command can mine and place. Use world:set",
            )),
        }
    }
}

impl Canvas for World<'_> {
    fn land(&self) -> &dyn Land {
        self.world()
    }

    fn structures(&self) -> &Structures {
        self.structures
    }

    fn draw(
        &mut self,
        lua: &Lua,
        volume: u64,
        make: impl FnOnce(&dyn Fn(Pos) -> Pos) -> Shape,
    ) -> Result<()> {
        from_engine(self.world().draw(make(&|pos| pos)))?;
        meter::spend(lua, volume.min(1 << 20) * BLOCK_STEPS)
    }
}

impl UserData for World<'_> {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        // A script's numbers would round a seed.
        fields.add_field_method_get("seed", |_, this| Ok(this.world().seed().to_string()));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        add_canvas_methods(methods);
        methods.add_method_mut("get", |lua, this, (x, y, z): (Whole, _, Whole)| {
            let is_new = this.columns_read.insert([x, z].map(|n| n.0.div_euclid(32)));
            meter::spend(lua, if is_new { COLUMN_STEPS } else { BLOCK_STEPS })?;
            lua.create_string(
                this.land()
                    .block_name(from_engine(this.world().get(pos(x, y, z)))?),
            )
        });
        methods.add_method(
            "set",
            |lua, this, (x, y, z, name): (_, _, _, BorrowedStr)| {
                meter::spend(lua, BLOCK_STEPS)?;
                from_engine(this.world().set(pos(x, y, z), block(this.land(), &name)?))
            },
        );
        methods.add_method("count", |lua, this, name: BorrowedStr| {
            meter::spend(lua, SURVEY_STEPS)?;
            meter::off_the_clock(lua, || {
                from_engine(this.world().count(block(this.land(), &name)?))
            })
        });
        methods.add_method(
            "nearest",
            |lua, this, (x, y, z, name): (_, _, _, BorrowedStr)| {
                meter::spend(lua, SURVEY_STEPS)?;
                let found = meter::off_the_clock(lua, || {
                    from_engine(
                        this.world()
                            .nearest(block(this.land(), &name)?, pos(x, y, z)),
                    )
                })?;
                found.map(|found| pos_table(lua, found)).transpose()
            },
        );
        methods.add_method_mut("mine", |lua, this, (x, y, z, radius)| {
            from_engine(this.for_edit(lua, radius)?.mine(pos(x, y, z), radius))
        });
        methods.add_method_mut("place", |lua, this, (x, y, z, radius)| {
            from_engine(this.for_edit(lua, radius)?.place(pos(x, y, z), radius))
        });
        methods.add_method(
            "random_at",
            |_, this, (Whole(x), Whole(z), pass): (_, _, BorrowedStr)| {
                Ok(Random(this.world().pass_random(&pass, x, z)))
            },
        );
        methods.add_method("state", |_, this, key: BorrowedStr| {
            Ok(this.world().state(&key).map(Stored))
        });
        methods.add_method("state_keys", |_, this, ()| Ok(this.world().state_keys()));
        methods.add_method(
            "set_state",
            |_, this, (key, value): (BorrowedStr, Option<Stored>)| {
                from_engine(this.world().set_state(&key, value.map(|stored| stored.0)))
            },
        );
    }
}
