//! Kinds of block.

/// A kind of block or fluid in the open world, from the [`Registry`](crate::Registry).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(crate) u16);

impl Block {
    /// An empty cell.
    pub const AIR: Self = Self(0);
}

/// Describes a new kind of block.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockSpec {
    /// Lower-case letters, digits, `-` and `_`. Saves know the block as `mod:name`.
    pub name: String,
    /// Red, green and blue, for pictures.
    pub color: [u8; 3],
    /// Whether it stops light and counts as ground.
    pub solid: bool,
    /// The light that it gives off, from 0 to 15.
    pub glow: u8,
    /// Its former names, as `name` or `mod:name`.
    pub aliases: Vec<String>,
}

impl BlockSpec {
    /// A solid block that gives no light.
    pub fn new(name: &str, color: [u8; 3]) -> Self {
        Self {
            name: name.to_owned(),
            color,
            solid: true,
            glow: 0,
            aliases: Vec::new(),
        }
    }

    /// Sets whether it stops light and counts as ground.
    #[must_use]
    pub fn solid(self, solid: bool) -> Self {
        Self { solid, ..self }
    }

    /// Sets the light that it gives off, from 0 to 15.
    #[must_use]
    pub fn glow(self, glow: u8) -> Self {
        Self { glow, ..self }
    }

    /// Gives it a former name, as `name` or `mod:name`. Saved blocks of that name become this one.
    #[must_use]
    pub fn alias(mut self, name: &str) -> Self {
        self.aliases.push(name.to_owned());
        self
    }
}
