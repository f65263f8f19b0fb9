//! One module for each command or family of commands. None imports another, and none prints.

#[cfg(feature = "full")]
pub mod adopt;
pub mod bench;
pub mod bisect;
pub mod blame;
pub mod bootstrap;
#[cfg(feature = "full")]
pub mod export;
pub mod extract;
pub mod history;
#[cfg(feature = "full")]
pub mod import;
pub mod init;
pub mod layer;
pub mod lock;
pub mod merge_driver;
pub mod mods;
pub mod rebase;
pub mod repair;
pub mod resolve;
pub mod restore;
#[cfg(feature = "full")]
pub mod review;
pub mod status;
pub mod verify;
