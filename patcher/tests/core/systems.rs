//! What Windows and macOS do differently. The tests run everywhere, unless they say otherwise.

use std::fs;

use crate::common::{Fixture, numbered, output_of};
use crate::simple;

#[cfg(debug_assertions)]
#[test]
fn a_file_that_another_program_has_open_is_waited_for() {
    let fork = Fixture::new("", &[("a.rs", numbered(9)), ("b.rs", "b\n".to_owned())]);
    let run = |command| {
        let output = output_of(
            fork.command(&[command])
                .env("PATCHER_FAULT", "in-use:nothing"),
        );
        assert_eq!(output.status, 0, "{}", output.stderr);
    };
    run("bootstrap");
    fork.edit("fork/a.rs", "n5();", "five();");
    fork.remove("fork/b.rs");
    run("extract-patches");
    assert_eq!(fork.names("patches"), ["a.rs.patch", "b.rs.patch"]);
    run("undo");
    assert_eq!(fork.names("patches"), [""; 0]);
}

#[cfg(debug_assertions)]
#[test]
fn a_file_that_is_saved_during_that_wait_is_not_replaced_or_removed() {
    for patch in [
        "--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-a\n+b\n",
        "--- a/a.rs\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
    ] {
        let fork = Fixture::bootstrapped("", &[("a.rs", "a\n"), ("b.rs", "b\n")]);
        fork.write("patches/a.rs.patch", patch);
        let output = output_of(
            fork.command(&["bootstrap"])
                .env("PATCHER_FAULT", "in-use:fork/a.rs"),
        );
        assert!(output.stderr.contains("changed-meanwhile"), "{output:?}");
        assert_eq!(fork.text("fork/a.rs"), "saved late\n");
    }
}

#[test]
fn read_only_files_are_replaced_and_removed() {
    let fork = simple("");
    fork.edit("fork/a.rs", "n5();", "five();");
    fork.write("fork/new.rs", "new\n");
    fork.ok(&["extract-patches"]);
    fork.edit("patches/a.rs.patch", "five", "cinq");
    fork.remove("patches/new.rs");
    // The last one is what a killed command leaves.
    fork.write(".patcher/staging/1.new", "");
    for name in [
        "fork/a.rs",
        "fork/new.rs",
        ".patcher/state",
        ".patcher/staging/1.new",
    ] {
        let mut permissions = fs::metadata(fork.path(name)).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(fork.path(name), permissions).unwrap();
    }
    fork.ok(&["bootstrap"]);
    assert!(fork.text("fork/a.rs").contains("cinq") && !fork.has("fork/new.rs"));
}

#[test]
fn a_path_of_more_than_260_characters_is_in_the_tree_and_in_its_layer() {
    let name = format!("{}a.rs", "a-folder-with-a-long-name/".repeat(11));
    let fork = Fixture::bootstrapped("", &[(&name, numbered(30))]);
    let (in_tree, patch) = (format!("fork/{name}"), format!("patches/{name}.patch"));
    for (version, line) in [("ours", "n5();"), ("theirs", "n7();")] {
        fork.edit(&in_tree, line, &format!("{version}();"));
        fork.ok(&["extract-patches", &in_tree]);
        fork.write(version, fork.read(&patch));
        fork.ok(&["undo"]);
        fork.ok(&["restore", &in_tree]);
    }
    fork.write("base", "");
    fork.write(&patch, fork.read("ours"));
    fork.ok(&["merge-driver", "--", "base", "ours", "theirs", &patch]);
    fork.write(&patch, fork.read("ours"));
    fork.fresh(&[]);
    assert!(fork.text(&in_tree).contains("ours();\nn6();\ntheirs();"));
}

#[test]
fn the_short_name_of_dot_git_is_refused() {
    let fork = simple("");
    fork.write("patches/GIT~1/hooks/post-checkout", "");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["bad-file-name patches/GIT~1"]
    );
}

#[test]
fn the_attributes_that_macos_keeps_beside_a_patch_are_no_patch() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n"), ("._old", "old\n")]);
    fork.remove("fork/._old");
    fork.ok(&["extract-patches"]);
    fork.write("patches/._a.rs.patch", b"\0\x05\x16\x07\0\x02\0\0");
    fork.fresh(&[]);
    assert_eq!(fork.names("fork"), ["a.rs"]);
}

#[test]
fn a_disk_without_run_bits_keeps_a_patchs_change_of_mode() {
    const HEADER: &str = "diff --git a/run b/run\nold mode 100755\nnew mode 100644\n";
    let fork = Fixture::new("layers = ['low', 'high']", &[("run", numbered(30))]);
    fork.write("high/run.patch", HEADER);
    // Where a file that the patcher has made shows a run bit, it takes all for meaningless.
    #[cfg(unix)]
    {
        fork.write(".patcher/lock", "");
        let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
        fs::set_permissions(fork.path(".patcher/lock"), mode).unwrap();
    }
    fork.ok(&["bootstrap"]);
    fork.edit("fork/run", "n5();", "five();");
    fork.write("update/run", format!("new();\n{}", numbered(30)));
    let commands: [(&[&str], &str); 3] = [
        (&["extract-patches", "--layer", "high"], "high"),
        (&["rebase", "--onto", "update"], "high"),
        (&["layer", "squash", "high", "--into", "low"], "low"),
    ];
    for (command, layer) in commands {
        fork.ok(command);
        assert!(
            fork.text(&format!("{layer}/run.patch")).starts_with(HEADER),
            "{command:?}"
        );
    }
}

/// Writes the program `name`: a shell script, and its twin for Windows. On Unix that needs a shell.
fn write_twins(fork: &Fixture, name: &str, for_unix: &str, for_windows: &str) {
    fork.write(name, format!("#!/bin/sh\n{for_unix}\n"));
    fork.write(
        &format!("{name}.cmd"),
        format!("@echo off\r\n{for_windows}\r\n"),
    );
    #[cfg(unix)]
    fs::set_permissions(
        fork.path(name),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
}

#[test]
fn one_name_starts_a_script_on_every_system() {
    let checks = "[checks]\nbuild = ['./gradlew', 'a b']\ntest = ['mvn']";
    let fork = Fixture::new(checks, &[("a.java", numbered(9))]);
    write_twins(
        &fork,
        "baseline/gradlew",
        r#"echo "built $1""#,
        "echo built %~1",
    );
    write_twins(
        &fork,
        "../tools/mvn",
        "echo a test failed; exit 1",
        "echo a test failed\r\nexit /b 1",
    );
    assert!(
        fork.ok(&["bootstrap", "--build"])
            .stderr
            .contains("built a b")
    );

    let path = std::env::var_os("PATH").unwrap();
    let path = [fork.beside("tools").root]
        .into_iter()
        .chain(std::env::split_paths(&path));
    let said = output_of(
        fork.command(&["verify"])
            .env("PATH", std::env::join_paths(path).unwrap()),
    );
    assert!(
        said.stdout.contains("ok  The fork builds") && said.stderr.contains("a test failed"),
        "{said:?}"
    );
}

#[test]
fn a_changed_script_is_another_program_whichever_twin_runs() {
    let fork = Fixture::empty();
    fork.write(
        "patcher.toml",
        "format = 1\n[[baseline]]\ncommand = ['./decompile']\n",
    );
    let write = |text: &str| {
        let for_unix = format!(r#"echo {text} > "$PATCHER_OUT/a""#);
        write_twins(
            &fork,
            "decompile",
            &for_unix,
            &format!(r#"echo {text} > "%PATCHER_OUT%\a""#),
        );
    };
    write("known");
    fork.ok(&["bootstrap"]);
    let (runs, other) = if cfg!(windows) {
        ("decompile.cmd", "decompile")
    } else {
        ("decompile", "decompile.cmd")
    };
    let unchanged = fork.read(other);
    write("changed");
    fork.write(other, unchanged);
    assert_eq!(
        fork.diagnostics(2, &["status"]),
        ["program-not-run patcher.toml"],
        "{runs}"
    );
}
