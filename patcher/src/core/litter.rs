//! The files that editors, merge tools and file managers leave among sources, and what builds write.

use std::sync::LazyLock;

use super::path::{Patterns, TreePath};

/// In gitignore syntax.
pub const RULES: [&str; 11] = [
    "*.sw[op]",
    "*~",
    ".#*",
    "[#]*#",
    "*.orig",
    "*.rej",
    ".DS_Store",
    "._*",
    "Thumbs.db",
    ".idea/",
    ".vs/",
];

/// The one of [`RULES`] that covers `path`.
pub fn rule_for(path: &TreePath) -> Option<&'static str> {
    static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
        Patterns::try_from(RULES.map(str::to_owned).to_vec()).expect("the rules are valid")
    });
    let of_folder = path
        .folders()
        .find_map(|folder| PATTERNS.rule_for(folder, true));
    of_folder.or_else(|| PATTERNS.rule_for(path.as_str(), false))
}

/// If `path` is a project's file, the folders that its build writes, each with a slash at its end.
pub fn output_of(path: &TreePath) -> impl Iterator<Item = String> {
    let names: &[&str] = match path.file_name().rsplit_once('.') {
        Some(("Cargo", "toml") | ("pom", "xml")) => &["target/"],
        Some((_, "csproj" | "fsproj" | "vbproj")) => &["bin/", "obj/"],
        _ => &[],
    };
    let above = &path.as_str()[..path.as_str().len() - path.file_name().len()];
    names.iter().map(move |name| format!("{above}{name}"))
}

/// The rule for exactly this path.
pub fn anchored(path: &str) -> String {
    let escaped = path.chars().flat_map(|c| {
        "\\*?[]{}"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    });
    std::iter::once('/').chain(escaped).collect()
}
