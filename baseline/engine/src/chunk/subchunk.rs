//! A 32³ piece of a column, present or absent.

use parking_lot::RwLock;

use super::Layer;
use crate::pos::LocalPos;

/// The three layers of a subchunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LayerKind {
    Blocks,
    Fluids,
    /// Sunlight times 16, plus block light.
    Light,
}

impl LayerKind {
    pub const ALL: [Self; 3] = [Self::Blocks, Self::Fluids, Self::Light];
}

/// Reads and writes the cells of a subchunk.
pub trait ChunkData {
    /// Reads under the layer's lock.
    fn get(&self, kind: LayerKind, pos: LocalPos) -> u16;

    /// Writes under the layer's lock, for a chunk that others can see.
    fn set(&self, kind: LayerKind, pos: LocalPos, value: u16);

    /// Reads a chunk that nobody else can see.
    fn get_unlocked(&mut self, kind: LayerKind, pos: LocalPos) -> u16;

    /// Writes a chunk that nobody else can see.
    fn set_unlocked(&mut self, kind: LayerKind, pos: LocalPos, value: u16);
}

/// A subchunk that exists. Each layer has its own lock.
#[derive(Debug, Default)]
pub struct Subchunk {
    layers: [RwLock<Layer>; 3],
}

impl Subchunk {
    pub fn layer(&self, kind: LayerKind) -> &RwLock<Layer> {
        &self.layers[kind as usize]
    }

    pub fn layer_mut(&mut self, kind: LayerKind) -> &mut Layer {
        self.layers[kind as usize].get_mut()
    }
}

impl ChunkData for Subchunk {
    fn get(&self, kind: LayerKind, pos: LocalPos) -> u16 {
        self.layer(kind).read().get(pos)
    }

    fn set(&self, kind: LayerKind, pos: LocalPos, value: u16) {
        self.layer(kind).write().set(pos, value);
    }

    fn get_unlocked(&mut self, kind: LayerKind, pos: LocalPos) -> u16 {
        self.layer_mut(kind).get(pos)
    }

    fn set_unlocked(&mut self, kind: LayerKind, pos: LocalPos, value: u16) {
        self.layer_mut(kind).set(pos, value);
    }
}

/// Stands in above and below the world, and where nothing is generated: it reads as dark air and
/// ignores writes.
#[derive(Clone, Copy, Debug)]
pub struct AbsentChunk;

impl ChunkData for AbsentChunk {
    fn get(&self, _: LayerKind, _: LocalPos) -> u16 {
        0
    }

    fn set(&self, _: LayerKind, _: LocalPos, _: u16) {}

    fn get_unlocked(&mut self, _: LayerKind, _: LocalPos) -> u16 {
        0
    }

    fn set_unlocked(&mut self, _: LayerKind, _: LocalPos, _: u16) {}
}
