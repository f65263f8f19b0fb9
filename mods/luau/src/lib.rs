//! Runs the scripts of other mods, through nothing but the mod API.
//!
//! A script's top level runs once to register, and again before each call of one of its functions.
//! No variable therefore outlives a call, and no column can depend on another.

mod column;
mod compile;
mod convert;
mod library;
mod meter;
mod sandbox;
mod script;
mod top_level;
mod world;

use world_mod_api::Registry;

const FILE: &str = "scripts/main.luau";

/// Has each mod's script run as that mod loads.
pub fn register(registry: &mut Registry) {
    registry.add_runtime(FILE, script::register);
}
