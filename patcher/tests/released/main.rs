//! What released versions print and store, which later ones must keep to.
//!
//! The files under `stored/` were written by released versions. Never update them. `rebasing-by-rules` has a stopped
//! rebase of format 2, and the other rebases are of format 1. `shipped` has a pack and an install of format 1.

#[path = "../common/mod.rs"]
mod common;

mod stored;
mod transcript;
