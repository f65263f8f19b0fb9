//! What this build says about itself.

/// The lines that identify this build, the engine's version first.
pub fn version_lines() -> Vec<String> {
    let lines = [
        concat!("world-engine ", env!("CARGO_PKG_VERSION")),
        &format!("save format {}", crate::store::FORMAT),
    ];
    lines.map(String::from).into()
}
