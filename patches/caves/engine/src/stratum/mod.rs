//! The code of the Stratum fork: one module for each layer of patches.

pub mod caves;
#[cfg(test)]
mod testing;

/// The layers in this build, from the bottom up. Each layer adds its own line.
#[rustfmt::skip]
const LAYERS: &[&str] = &[
    "caves",
];

/// The fork's line in `/version`.
pub fn version_line() -> String {
    format!("Stratum layers: {}", LAYERS.join(", "))
}
