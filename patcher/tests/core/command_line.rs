//! What holds for every command.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use crate::common::{Fixture, numbered, output_of};
use crate::simple;

#[test]
fn the_fork_is_found_from_anywhere_and_no_other_program_is_needed() {
    let fork = Fixture::new("", &[("src/a.rs", "a\n")]);
    let outside = fork.beside("outside");
    assert_eq!(
        output_of(
            outside
                .command(&["bootstrap", "-C", "../a fork/baseline"])
                .env("PATH", "")
        )
        .status,
        0
    );
    fork.write("fork/src/a.rs", "b\n");
    assert_eq!(
        output_of(
            fork.command(&["extract-patches"])
                .current_dir(fork.path("fork/src"))
                .env("PATH", "")
        )
        .status,
        0
    );
    assert!(fork.has("patches/src/a.rs.patch"));
}

#[test]
fn wrong_usage_exits_2_in_json_too() {
    let fork = simple("");
    fork.exits(2, &["bootstrap", "--wrong"]);
    assert_eq!(fork.diagnostics(2, &["bootstrap", "--wrong"]), ["usage"]);
    assert_eq!(
        fork.diagnostics(2, &["bootstrap", "--upto", "none"]),
        ["usage"]
    );
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let fork = simple("");
    fork.write("fork/a.rs", numbered(50_000));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = fork
        .command(&["diff"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn colour_obeys_no_color_and_files_cannot_steer_the_terminal() {
    let fork = simple("");
    fork.write("patches/a.rs.patch", "@@ -1 +1 @@\n\x1b[2Jcleared\n");
    let stderr = |variables: &[(&str, &str)]| {
        output_of(
            fork.command(&["bootstrap"])
                .env_remove("NO_COLOR")
                .envs(variables.iter().copied()),
        )
        .stderr
    };
    let coloured = stderr(&[("CLICOLOR_FORCE", "1")]);
    assert!(coloured.contains("\x1b[1m") && coloured.contains("␛[2Jcleared"));
    assert!(!stderr(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).contains('\x1b'));
}

#[test]
#[cfg(feature = "full")]
fn every_command_has_an_example_a_man_page_and_completions() {
    let fork = Fixture::empty();
    fork.ok(&["man", "pages"]);
    let completions = fork.ok(&["completions", "bash"]).stdout;
    let help = fork.ok(&["--help"]).stdout;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter_map(|line| line[2..].split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.contains(&"extract-patches"));
    for command in commands {
        assert!(
            fork.ok(&[command, "--help"]).stdout.contains("Example"),
            "{command}"
        );
        assert!(
            fork.has(&format!("pages/patcher-{command}.1")) && completions.contains(command),
            "{command}"
        );
    }
}

#[test]
fn the_reference_lists_every_diagnostic_code_with_its_exit_status() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let reference =
        std::fs::read_to_string(package.join("../docs/reference/diagnostics.md")).unwrap();
    let mut declared = BTreeSet::new();
    for entry in walkdir::WalkDir::new(package.join("src"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let source = std::fs::read_to_string(entry.path()).unwrap();
        let source: String = source.split_whitespace().collect();
        for (constructor, status) in [
            ("Code::problem(\"", "1"),
            ("Code::fatal(\"", "2"),
            ("Code{name:\"", "3"),
        ] {
            declared.extend(
                source
                    .split(constructor)
                    .skip(1)
                    .map(|rest| format!("`{}` {status}", rest.split('"').next().unwrap())),
            );
        }
    }
    let rows = reference
        .lines()
        .skip_while(|line| *line != "## Codes")
        .filter(|line| line.starts_with("| `"))
        .map(|line| {
            line.split('|')
                .skip(1)
                .take(2)
                .map(str::trim)
                .collect::<Vec<_>>()
                .join(" ")
        });
    assert_eq!(
        rows.map(|row| row.replace("` warning", "` 1"))
            .collect::<BTreeSet<_>>(),
        declared
    );
}

/// Needs a Unix shell, as the script does. A stand-in for cargo plays both builds.
#[cfg(unix)]
#[test]
fn the_script_builds_the_full_program_only_when_a_command_needs_it() {
    use std::os::unix::fs::PermissionsExt;
    let script = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/patcher.sh");
    let folder = Fixture::empty();
    let cargo = "#!/bin/sh\ncase \"$*\" in\n*--no-default-features*review) exit 3;;\n*--no-default-features*) echo light; exit 1;;\nesac\necho full\n";
    folder.write("cargo", cargo);
    std::fs::set_permissions(folder.path("cargo"), PermissionsExt::from_mode(0o755)).unwrap();
    for (command, status, said) in [("status", 1, "light\n"), ("review", 0, "full\n")] {
        let path = format!(
            "{}:{}",
            folder.root.display(),
            std::env::var("PATH").unwrap()
        );
        let output = output_of(
            folder
                .tool("bash")
                .arg(&script)
                .arg(command)
                .env("PATH", path),
        );
        assert_eq!((output.status, &*output.stdout), (status, said));
    }
}
