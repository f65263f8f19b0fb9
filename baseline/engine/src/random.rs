//! The engine draws the same kind of random numbers that it gives to mods.

pub use world_mod_api::Random;
