//! The pure core: values in, values out. Nothing here reads a file, a clock or the environment.

pub mod audit;
pub mod code;
pub mod conflict;
pub mod crash;
pub mod diagnostic;
pub mod diff;
pub mod document;
pub mod edit;
#[cfg(feature = "full")]
pub mod exchange;
pub mod excuses;
pub mod family;
pub mod file;
pub mod folder;
pub mod layer_info;
pub mod leftovers;
pub mod likeness;
pub mod location;
pub mod markers;
pub mod merge;
#[cfg(test)]
mod model;
pub mod names;
pub mod patch;
pub mod path;
pub mod place;
pub mod portability;
pub mod printable;
pub mod rebase;
pub mod repair;
pub mod replace;
pub mod restack;
pub mod rewrite;
pub mod route;
pub mod rules;
pub mod same_code;
#[cfg(feature = "full")]
pub mod shipping;
pub mod stack;
pub mod take;
pub mod text;
pub mod toml_edits;
pub mod weave;
