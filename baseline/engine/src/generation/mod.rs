//! The passes that make a column from the seed.
//!
//! A pass writes cells of its own column only. Whatever crosses a border, a tunnel or a tree, is
//! replayed from the seed by every column that it touches.

pub mod caves;
mod landscape;
mod site;
mod terrain;
mod timings;
mod vegetation;
mod worker;

pub use landscape::{Landscape, SEA_LEVEL};
pub use site::Site;
pub use timings::{Clock, Timings};
pub use worker::Worker;

/// Keeps the random streams of different features apart.
#[derive(Clone, Copy)]
enum Purpose {
    Noise = 1,
    Tunnels = 2,
    Trees = 3,
    Glowcaps = 4,
}

impl Purpose {
    fn random(self, seed: i64, x: i32, z: i32) -> crate::random::Random {
        crate::random::Random::at(seed, self as u64, x, z)
    }
}
