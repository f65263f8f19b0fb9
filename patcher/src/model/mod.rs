//! The pure core: values in, values out. Nothing here reads a file, a clock or the environment.

pub mod diff;
pub mod excuses;
pub mod family;
pub mod file;
pub mod likeness;
pub mod markers;
pub mod merge;
pub mod patch;
pub mod path;
pub mod portability;
pub mod route;
pub mod rules;
pub mod stack;
pub mod text;
pub mod weave;
