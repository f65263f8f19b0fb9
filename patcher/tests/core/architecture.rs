//! The borders that `ARCHITECTURE.md` draws. `clippy.toml` holds those that concern the standard library.

use std::path::Path;

/// Each may use only those after it.
const TIERS: [&str; 7] = [
    "cli",
    "ops",
    "workspace",
    "snapshot",
    "sources",
    "sys",
    "core",
];

/// Each source file of a tier by its path from `src/`, without its comments.
fn sources() -> Vec<(String, String)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&top)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let sources = files.map(|entry| {
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let code = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        (
            entry.relative_path().to_string_lossy().replace('\\', "/"),
            code,
        )
    });
    let sources: Vec<(String, String)> = sources
        .filter(|(name, _): &(String, _)| name.contains('/'))
        .collect();
    assert!(sources.len() > 100);
    sources
}

/// The paths that `code` names from the top of the crate, also by way of `super`. Each is cut at a brace.
fn named_paths<'a>(file: &'a str, code: &'a str) -> Vec<Vec<&'a str>> {
    let module: Vec<&str> = file
        .trim_end_matches(".rs")
        .trim_end_matches("/mod")
        .split('/')
        .collect();
    let words = code.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
    let paths = words.filter_map(|word| {
        let parts: Vec<&str> = word.split("::").collect();
        let climbs = parts.iter().take_while(|&&part| part == "super").count();
        match parts[0] {
            "crate" if parts.len() > 1 => Some(parts[1..].to_vec()),
            "super" if parts.len() > 1 => {
                Some([&module[..module.len() - climbs], &parts[climbs..]].concat())
            }
            _ => None,
        }
    });
    paths.collect()
}

#[test]
fn imports_only_go_down_and_no_command_uses_another() {
    let rank = |tier: &str| TIERS.iter().position(|known| *known == tier);
    let mut faults = Vec::new();
    for (file, code) in sources() {
        let own: Vec<&str> = file.trim_end_matches(".rs").split('/').collect();
        assert!(rank(own[0]).is_some(), "{file} is in no tier");
        for path in named_paths(&file, &code) {
            let is_other_command = own[0] == "ops" && path[0] == "ops" && path.get(1) != own.get(1);
            if path[0] == "seeds" {
                // It is only compiled for tests.
                continue;
            }
            // A tier that cannot be told, as in `crate::{…}`, counts as above.
            if rank(path[0]) < rank(own[0]) || is_other_command {
                faults.push(format!("{file} uses {}", path.join("::")));
            }
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn each_kind_of_work_has_one_home() {
    let homes: [(&str, &[&str]); 7] = [
        ("git2::", &["sys/git/"]),
        ("walkdir::", &["sys/"]),
        (
            "Transaction::begin",
            &["workspace/commit/mod.rs", "ops/install/plan.rs"],
        ),
        ("Command::new", &["sys/process/mod.rs"]),
        ("exit_status(", &["cli/"]),
        ("std::env", &["sys/", "cli/"]),
        ("Snapshot { settings", &["snapshot/load.rs"]),
    ];
    for (name, allowed) in homes {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let users: Vec<String> = sources()
            .into_iter()
            .filter(|(_, code)| squeezed(code).contains(&squeezed(name)))
            .map(|(file, _)| file)
            .collect();
        assert!(!users.is_empty(), "nothing uses `{name}`");
        assert!(
            users
                .iter()
                .all(|file| allowed.iter().any(|home| file.starts_with(home))),
            "`{name}`: {users:?}"
        );
    }
}
