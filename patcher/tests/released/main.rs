//! What released versions print and store, which later ones must keep to.
//!
//! The files under `stored/` were written by the release whose formats are all at version 1. Never update them.

#[path = "../common/mod.rs"]
mod common;

mod stored;
mod transcript;
