//! What a script's pass works on. Its positions are the world's.

use std::collections::HashMap;

use mlua::{BorrowedStr, Error, Lua, Result, UserData, UserDataFields, UserDataMethods};
use world_mod_api::{Land, Pos, Shape, Structure};

use crate::convert::{Random, Whole, block, pos, shortened};
use crate::meter;

pub type Structures = HashMap<String, Structure>;

/// The blocks of one column, which is the most that a pass can draw at once.
const COLUMN_VOLUME: u64 = 32 * 32 * 256;

/// What a column and the world have in common.
pub trait Canvas {
    fn land(&self) -> &dyn Land;
    fn structures(&self) -> &Structures;
    /// Draws a shape of up to `volume` blocks. `make` is told how to turn the world's positions into the canvas's.
    fn draw(
        &mut self,
        lua: &Lua,
        volume: u64,
        make: impl FnOnce(&dyn Fn(Pos) -> Pos) -> Shape,
    ) -> Result<()>;
}

fn volume(sides: [u32; 3]) -> u64 {
    sides
        .into_iter()
        .map(u64::from)
        .fold(1, u64::saturating_mul)
}

pub fn add_canvas_methods<T: Canvas>(methods: &mut impl UserDataMethods<T>) {
    methods.add_method("terrain_height", |_, this, (Whole(x), Whole(z))| {
        Ok(this.land().terrain_height(x, z))
    });
    methods.add_method("noise", |_, this, (x, y, z): (f64, f64, Option<f64>)| {
        Ok(this.land().noise(x, y, z.unwrap_or(0.0)))
    });
    methods.add_method_mut(
        "fill_box",
        |lua, this, (x, y, z, east, top, south, name): (_, _, _, _, _, _, BorrowedStr)| {
            let (from, to, block) = (
                pos(x, y, z),
                pos(east, top, south),
                block(this.land(), &name)?,
            );
            let sides = [
                from.x.abs_diff(to.x),
                from.y.abs_diff(to.y),
                from.z.abs_diff(to.z),
            ];
            this.draw(lua, volume(sides.map(|side| side + 1)), |place| {
                Shape::Box {
                    from: place(from),
                    to: place(to),
                    block,
                }
            })
        },
    );
    methods.add_method_mut(
        "fill_sphere",
        |lua, this, (x, y, z, radius, name): (_, _, _, u16, BorrowedStr)| {
            let (radius, block) = (u32::from(radius), block(this.land(), &name)?);
            this.draw(lua, volume([2 * radius + 1; 3]), |place| Shape::Sphere {
                centre: place(pos(x, y, z)),
                radius,
                block,
            })
        },
    );
    methods.add_method_mut(
        "build",
        |lua, this, (x, y, z, name, turns): (_, _, _, BorrowedStr, Option<Whole>)| {
            let undeclared = || {
                Error::runtime(format!(
                    "call mod.structure({:?}) at the top level first",
                    shortened(&name)
                ))
            };
            let structure = *this.structures().get(&*name).ok_or_else(undeclared)?;
            let (size, turns) = (
                structure.size(),
                turns.map_or(0, |turns| turns.0.rem_euclid(4) as u8),
            );
            let sides = [size.x, size.y, size.z].map(i32::unsigned_abs);
            this.draw(lua, volume(sides), |place| Shape::Structure {
                structure,
                corner: place(pos(x, y, z)),
                turns,
            })
        },
    );
}

pub struct Column<'a> {
    pub column: &'a mut dyn world_mod_api::Column,
    pub structures: &'a Structures,
}

impl Column<'_> {
    fn inside(&self, Pos { x, y, z }: Pos) -> Pos {
        let corner = self.column.corner();
        Pos::new(x - corner.x, y, z - corner.z)
    }
}

impl Canvas for Column<'_> {
    fn land(&self) -> &dyn Land {
        self.column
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
        meter::spend(lua, volume.min(COLUMN_VOLUME) / 4)?;
        let shape = make(&|pos| self.inside(pos));
        self.column.draw(shape);
        Ok(())
    }
}

impl UserData for Column<'_> {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field_method_get("x", |_, this| Ok(this.column.corner().x));
        fields.add_field_method_get("z", |_, this| Ok(this.column.corner().z));
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        add_canvas_methods(methods);
        methods.add_method_mut("get", |lua, this, (x, y, z)| {
            let found = this.column.get(this.inside(pos(x, y, z)));
            found
                .map(|block| lua.create_string(this.column.block_name(block)))
                .transpose()
        });
        methods.add_method_mut("set", |_, this, (x, y, z, name): (_, _, _, BorrowedStr)| {
            let block = block(this.land(), &name)?;
            this.column.set(this.inside(pos(x, y, z)), block);
            Ok(())
        });
        methods.add_method_mut("is_solid", |_, this, (x, y, z)| {
            Ok(this.column.is_solid(this.inside(pos(x, y, z))))
        });
        methods.add_method("ground", |_, this, (x, z)| {
            let inside = this.inside(pos(x, Whole(0), z));
            Ok(this.column.ground(inside.x, inside.z))
        });
        methods.add_method("random_at", |_, this, (x, z)| {
            let inside = this.inside(pos(x, Whole(0), z));
            Ok(Random(this.column.neighbour_random(
                inside.x.div_euclid(32),
                inside.z.div_euclid(32),
            )))
        });
    }
}
