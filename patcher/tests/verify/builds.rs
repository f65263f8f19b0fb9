use crate::common::{Fixture, act, act_file, numbered};
use crate::{patched, places, report, status_of, verify};

/// Settings whose build is `script`, which lies beside the tree.
fn building(top: &str, script: &str) -> Fixture {
    let fork = patched(&format!(
        "{top}\n[checks]\nbuild = {}",
        act_file("../build.act")
    ));
    fork.write("build.act", script);
    fork
}

#[test]
fn the_build_sees_the_forks_layout_and_nothing_of_the_users_tree() {
    let script = "lacks a.rs five; exit 1
                  has a.rs edited; exit 1
                  has ../.git; exit 1
                  has ../out; exit 1
                  has ../../../patcher.toml; exit 1";
    let fork = building("ignore = [\"out/\"]", script);
    fork.commit("start");
    fork.edit("fork/a.rs", "n9();", "edited();");
    fork.write("out/big", "");
    assert_eq!(status_of(&report(&fork, 0, &[]), "build"), "passed");
}

#[test]
fn a_failed_build_with_only_old_warnings_does_not_pass_the_check_of_warnings() {
    let fork = building("", "say a.rs:1: warning: old; has a.rs five; exit 1");
    assert_eq!(status_of(&report(&fork, 1, &[]), "warnings"), "skipped");
}

#[test]
fn a_failed_check_has_its_output_and_stops_those_after_it() {
    let checks = format!(
        "[checks]\nbuild = {}\ntest = {}",
        act("show ../output; exit 1"),
        act("")
    );
    let fork = patched(&checks);
    fork.write("output", numbered(1000));
    let found = report(&fork, 1, &[]);
    let output = found["diagnostics"][0]["notes"][0].as_str().unwrap();
    assert!(
        output.contains(":\nn1();\nn2();\n")
            && output.contains("[900 lines left out]")
            && output.ends_with("\nn1000();")
    );
    assert_eq!(
        [status_of(&found, "build"), status_of(&found, "tests")],
        ["failed", "skipped"]
    );
    verify(&fork, 0, &["--no-build"]);

    assert_eq!(
        places(&report(
            &patched(&format!("[checks]\ntest = {}", act("exit 1"))),
            1,
            &[]
        )),
        ["tests-failed"]
    );
    assert!(
        verify(&patched("[checks]\nbuild = [\"./absent\"]"), 1, &[])
            .stderr
            .contains("could not be started")
    );
}

#[test]
fn artefacts_are_reused_until_a_source_changes() {
    let script = "append $SCRATCH/seen run
                  has out/program; append $SCRATCH/seen program
                  has junk; append $SCRATCH/seen junk
                  append out/program; append junk";
    let fork = building("ignore = [\"out/\"]", script);
    verify(&fork, 0, &[]);
    verify(&fork, 0, &[]);
    fork.edit("patches/a.rs.patch", "five", "cinq");
    verify(&fork, 0, &[]);
    fork.edit("patcher.toml", "[checks]", "[checks]\ncache = [\"out/\"]");
    verify(&fork, 0, &[]);
    assert_eq!(
        fork.text("../seen"),
        "run\nrun\nprogram\nrun\nrun\nprogram\n"
    );
}

#[test]
fn what_a_failed_run_left_cannot_make_the_next_pass() {
    let fork = building(
        "ignore = [\"done\"]",
        "lacks done; append done; copy done a.rs; exit 1",
    );
    verify(&fork, 1, &[]);
    verify(&fork, 1, &[]);
    fork.write("build.act", "lacks a.rs five; exit 1\nlacks extra; exit 1");
    fork.write("patches/extra", "");
    verify(&fork, 0, &[]);
    fork.remove("patches/extra");
    verify(&fork, 1, &[]);
}

#[test]
fn the_scratch_copy_of_a_fork_that_is_gone_is_freed() {
    let fork = building("", "");
    verify(&fork, 0, &[]);
    let other = fork.beside("other");
    crate::common::copy_folder(&fork.root, &other.root);
    let copies = || {
        std::fs::read_dir(fork.beside("cache").path("patcher/verify"))
            .unwrap()
            .count()
    };
    verify(&other, 0, &[]);
    assert_eq!(copies(), 2);
    fork.remove(".patcher");
    verify(&other, 0, &[]);
    assert_eq!(copies(), 1);
}

#[test]
fn each_layer_must_build_on_those_below() {
    let build = act("has call; lacks definition; exit 1");
    let settings = format!("layers = [\"low\", \"high\"]\n[checks]\nbuild = {build}");
    let fork = Fixture::new(&settings, &[("a.rs", numbered(3))]);
    fork.write("low/call", "");
    fork.write("high/definition", "");
    verify(&fork, 0, &[]);
    let found = report(&fork, 1, &["--each-layer"]);
    assert_eq!(places(&found), ["build-failed"]);
    assert!(
        found["diagnostics"][0]["message"]
            .as_str()
            .unwrap()
            .starts_with("layer `low` does not build")
    );
}

#[test]
fn each_mod_is_built_alone_and_all_together() {
    let fork = building(
        "",
        "has left; has right; exit 1\nhas needy; lacks left; exit 1",
    );
    for name in ["left", "needy", "right"] {
        fork.write(
            &format!("mods/{name}/mod.toml"),
            format!("name = \"{name}\"\nversion = \"1.0.0\"\nenabled = false\n"),
        );
        fork.write(&format!("mods/{name}/patches/{name}"), "");
    }
    let found = report(&fork, 1, &[]);
    let messages = found["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|error| error["message"].as_str().unwrap());
    let subjects: Vec<_> = messages
        .map(|message| message.split(" does not build").next().unwrap())
        .collect();
    assert_eq!(subjects, ["mod `needy`", "all mods together"]);
}

#[test]
fn another_compilers_new_warnings_are_traced() {
    let script = "find a.rs five; say a.rs($N,1): warning CS1: odd
                  find a.rs n30; say a.rs:$N:1: warning: old";
    assert_eq!(
        places(&report(&building("", script), 1, &["--strict"])),
        ["new-warning patches/a.rs.patch:9"]
    );
}

#[test]
fn a_fork_with_mods_is_built_and_started_through_its_glue() {
    let (build, run, plain) = (act_file("build.act"), act("show built"), act("say Ready"));
    let fork = patched(&format!(
        "[mods]\nlink = \"glue\"\nbuild = {build}\ntest = []\nrun = {run}\n\
         [checks]\nsmoke = {{ run = {plain}, ready = \"Ready\" }}"
    ));
    fork.write(
        "mods/extra/mod.toml",
        "name = \"extra\"\nversion = \"1.0.0\"\nenabled = false\n",
    );
    fork.write("glue/build.act", "append built Ready");
    verify(&fork, 0, &[]);
    fork.write("glue/build.act", "append built");
    let said = verify(&fork, 1, &[]).stderr;
    assert!(
        said.contains("mod `extra` fails its smoke test") && said.contains("show built`"),
        "{said}"
    );
    assert!(!fork.has(".patcher/link"));
}
