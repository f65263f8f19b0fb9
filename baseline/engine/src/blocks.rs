//! The kinds of block. Fluids are blocks too, kept in a layer of their own.

use std::borrow::Cow;

use crate::chunk::LayerKind;

/// A block's number in chunks and in saves.
pub type BlockId = u16;

// Saves hold these numbers: add at the end, never renumber.
pub const AIR: BlockId = 0;
pub const BEDROCK: BlockId = 1;
pub const BASALT: BlockId = 2;
pub const GRANITE: BlockId = 3;
pub const LIMESTONE: BlockId = 4;
pub const SOIL: BlockId = 5;
pub const GRASS: BlockId = 6;
pub const SAND: BlockId = 7;
pub const SNOW: BlockId = 8;
pub const LOG: BlockId = 9;
pub const LEAVES: BlockId = 10;
pub const NEEDLES: BlockId = 11;
pub const GLOWCAP: BlockId = 12;
pub const WATER: BlockId = 13;
pub const LAVA: BlockId = 14;
/// What `/place` fills with.
pub const RUBBLE: BlockId = 15;
/// The ids from here up are given to mods, and differ from world to world.
pub const FIRST_MOD_BLOCK: BlockId = 256;

/// The layer that holds a block.
pub fn layer_of(id: BlockId) -> LayerKind {
    match id {
        WATER | LAVA => LayerKind::Fluids,
        _ => LayerKind::Blocks,
    }
}

/// The brightest level of sunlight and of block light.
pub const MAX_LIGHT: u8 = 15;

/// What all blocks with one id have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockKind {
    pub name: Cow<'static, str>,
    pub color: [u8; 3],
    /// Levels of sunlight lost in the block. At [`MAX_LIGHT`] it stops block light too.
    pub opacity: u8,
    /// The level of block light that it gives off.
    pub glow: u8,
}

impl BlockKind {
    const fn new(name: &'static str, color: [u8; 3], opacity: u8, glow: u8) -> Self {
        Self {
            name: Cow::Borrowed(name),
            color,
            opacity,
            glow,
        }
    }

    const fn solid(name: &'static str, color: [u8; 3]) -> Self {
        Self::new(name, color, MAX_LIGHT, 0)
    }

    /// Whether the block counts as ground, which no light passes.
    pub fn is_solid(&self) -> bool {
        self.opacity == MAX_LIGHT
    }
}

static BUILT_IN: [BlockKind; 16] = [
    BlockKind::new("air", [0, 0, 0], 0, 0),
    BlockKind::solid("bedrock", [40, 40, 44]),
    BlockKind::solid("basalt", [92, 92, 102]),
    BlockKind::solid("granite", [138, 130, 128]),
    BlockKind::solid("limestone", [160, 154, 140]),
    BlockKind::solid("soil", [122, 92, 62]),
    BlockKind::solid("grass", [112, 158, 76]),
    BlockKind::solid("sand", [218, 204, 152]),
    BlockKind::solid("snow", [236, 240, 246]),
    BlockKind::new("log", [98, 72, 44], 14, 0),
    BlockKind::new("leaves", [58, 116, 50], 2, 0),
    BlockKind::new("needles", [38, 86, 62], 2, 0),
    BlockKind::new("glowcap", [110, 240, 220], 0, 9),
    BlockKind::new("water", [44, 104, 176], 2, 0),
    BlockKind::new("lava", [255, 112, 24], 4, 14),
    BlockKind::solid("rubble", [84, 150, 146]),
];

static UNKNOWN: BlockKind = BlockKind::solid("unknown", [255, 0, 255]);

/// The kinds of block in one world, by id.
#[derive(Debug)]
pub struct Blocks {
    kinds: Vec<BlockKind>,
}

impl Blocks {
    #[cfg(test)]
    pub fn built_in() -> Self {
        Self {
            kinds: BUILT_IN.to_vec(),
        }
    }

    /// By id from 0.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|kind| &*kind.name)
    }

    /// The built-in blocks, and `added` from [`FIRST_MOD_BLOCK`] up.
    pub fn with_mod_blocks(added: Vec<BlockKind>) -> Self {
        let mut kinds = BUILT_IN.to_vec();
        kinds.resize(FIRST_MOD_BLOCK.into(), UNKNOWN.clone());
        kinds.extend(added);
        Self { kinds }
    }

    pub fn id_of(&self, name: &str) -> Option<BlockId> {
        let index = self.kinds.iter().position(|kind| kind.name == name)?;
        Some(index as BlockId)
    }

    pub fn kind(&self, id: BlockId) -> &BlockKind {
        self.kinds.get(usize::from(id)).unwrap_or(&UNKNOWN)
    }
}
