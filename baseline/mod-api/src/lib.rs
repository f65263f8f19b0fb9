//! What a mod of the world engine can do: add blocks, generation passes, console commands,
//! event handlers and settings, keep state in the save, and run other mods' scripts.
//!
//! A mod is a crate with a function `register`, which runs once when a world opens:
//!
//! ```
//! use world_mod_api::{BlockSpec, Pos, Registry};
//!
//! pub fn register(registry: &mut Registry) {
//!     let lamp = registry.add_block(BlockSpec::new("lamp", [255, 220, 120]).glow(12));
//!
//!     registry.add_pass("lamps", move |column, random| {
//!         let (x, z) = (random.between(0, 31), random.between(0, 31));
//!         if let Some(y) = column.ground(x, z) {
//!             column.set(Pos::new(x, y + 1, z), lamp);
//!         }
//!     });
//!
//!     registry.add_command("lamps", "count the lamps", move |world, _arguments| {
//!         Ok(format!("{} lamps", world.count(lamp)?))
//!     });
//! }
//! ```
//!
//! The engine catches a mod's panics and names the mod. The traits here are for mods to call, not
//! to implement: later releases may add methods.

mod block;
mod edit;
mod files;
#[doc(hidden)]
pub mod host;
mod random;
mod registry;
mod shape;
mod value;
mod world;

pub use block::{Block, BlockSpec};
pub use edit::{Edit, Mined, Tool, Verdict};
pub use random::Random;
pub use registry::Registry;
pub use shape::{Shape, Structure};
pub use value::{Setting, Value};
pub use world::{Column, Event, Land, Pos, World};

/// What a command or a question to the world comes to. An error is shown at the console.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
