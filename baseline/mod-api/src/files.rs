//! Which of a mod's files the engine reads. Paths are from the mod's folder, with `/`.

use std::path::Path;
use std::{fs, io};

/// Stands before the path of a file that a mod lists only so that the engine can warn of it.
pub const IGNORED: &str = "ignored:";
/// A folder this deep is listed in place of its files, which also ends a loop of links.
const MAX_DEPTH: usize = 6;

/// The files of the mod in `folder`, sorted. Hidden files and build output are left out.
pub fn files_of_mod(folder: &Path) -> io::Result<Vec<String>> {
    let (mut files, mut waiting) = (Vec::new(), vec![String::new()]);
    while let Some(below) = waiting.pop() {
        for entry in fs::read_dir(folder.join(&below))? {
            let entry = entry?;
            let path = format!("{below}{}", entry.file_name().to_string_lossy());
            if is_hidden(&path) || path == "target" {
                continue;
            } else if entry.path().is_dir() && path.split('/').count() < MAX_DEPTH {
                waiting.push(path + "/");
            } else {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Editors and macOS leave hidden companions of files.
fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.'))
}

/// Whether a file is the mod's manifest, data or script.
pub fn is_read_by_the_engine(path: &str) -> bool {
    match path.split_once('/') {
        None => path == "mod.toml",
        Some(("data", name)) => {
            name.to_lowercase().ends_with(".toml") && !is_hidden(name) && !name.contains('/')
        }
        Some(("scripts", name)) => name == "main.luau",
        Some(_) => false,
    }
}

/// Whether the author may expect the engine to read a file. That holds for `scripts/main.lua`,
/// `data/tin.toml.txt` and `ores.toml`, and not for `README.md`, `Cargo.toml` or `world.d.luau`.
pub fn looks_meant_for_the_engine(path: &str) -> bool {
    let path = path.to_lowercase();
    match path.split_once('/').map(|(top, _)| top) {
        _ if is_hidden(&path) || path == "cargo.toml" || path.ends_with(".d.luau") => false,
        Some("data" | "scripts") => true,
        Some("patches" | "src" | "tests" | "target") => false,
        _ => [".toml", ".lua", ".luau"]
            .iter()
            .any(|ending| path.ends_with(ending)),
    }
}
