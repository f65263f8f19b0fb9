//! The mods' blocks in the save.
//!
//! The save has their looks and their light as well as their names, so that a world is the same
//! without its mods.

use redb::{ReadableTable, TableDefinition};

use super::{META, Mark, Store, optional_table};
use crate::blocks::{BlockKind, FIRST_MOD_BLOCK, MAX_LIGHT};
use crate::error::Result;

/// Name, colour, opacity and glow.
type Record = (&'static str, [u8; 3], u8, u8);

/// By id. A save lacks the table until a mod has added a block.
const MOD_BLOCKS: TableDefinition<u16, Record> = TableDefinition::new("mod_blocks");

impl Store {
    /// The blocks from [`FIRST_MOD_BLOCK`] up.
    pub fn mod_blocks(&self) -> Result<Vec<BlockKind>> {
        self.read(|save| {
            let mut kinds = Vec::new();
            let Some(table) = optional_table(save, MOD_BLOCKS)? else {
                return Ok(kinds);
            };
            for (entry, expected) in table.iter()?.zip(FIRST_MOD_BLOCK..=u16::MAX) {
                let (id, record) = entry?;
                let (name, color, opacity, glow) = record.value();
                if id.value() != expected || glow > MAX_LIGHT {
                    return Err(redb::Error::Corrupted(format!(
                        "block {expected} is unreadable"
                    )));
                }
                kinds.push(BlockKind {
                    name: name.to_owned().into(),
                    color,
                    opacity,
                    glow,
                });
            }
            Ok(kinds)
        })
    }

    pub fn write_mod_blocks(&self, kinds: &[BlockKind], spoils_light: bool) -> Result<()> {
        self.change(|save| {
            if spoils_light {
                save.open_table(META)?.insert(Mark::StaleLight.key(), 1)?;
            }
            let mut table = save.open_table(MOD_BLOCKS)?;
            for (kind, id) in kinds.iter().zip(FIRST_MOD_BLOCK..=u16::MAX) {
                table.insert(id, (&*kind.name, kind.color, kind.opacity, kind.glow))?;
            }
            Ok(())
        })
    }
}
