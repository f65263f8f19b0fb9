//! How a column is held in memory.

mod column;
mod layer;
mod map_chunk;
mod set_by_mods;
mod stack;
mod subchunk;

pub use column::{Column, Neighbourhood};
pub use layer::{Layer, Plane};
pub use map_chunk::{Heightmaps, MapChunk, Pass};
pub use set_by_mods::SetByMods;
pub use stack::{ChunkAccess, ChunkStack};
pub use subchunk::{AbsentChunk, ChunkData, LayerKind, Subchunk};
