//! The `[ship]` table: what a pack for players is made from.

use serde::Deserialize;

use crate::core::folder::Folder;
use crate::core::path::Patterns;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShipSettings {
    /// What players see the fork called. The default is the first marker tag.
    pub name: Option<String>,
    /// The game as players have it: a folder or an archive. It may use `~/` and `${NAME}`.
    pub game: Option<String>,
    /// The folder in which the build leaves the fork, laid out as the game is.
    pub built: Option<Folder>,
    /// Which files of `built` are for players. The default is all of them.
    pub include: Option<Patterns>,
}
