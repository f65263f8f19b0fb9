//! Adopting folders of mail, and Stratum's projects where its scripts leave them.

use serde_json::json;

use crate::common::{Fixture, numbered};

/// Makes `project` a submodule that is checked out, with an address that leads nowhere, and mails one change to it.
fn project(fork: &Fixture, project: &str, mail_folder: &str) {
    let upstream = fork.beside(&format!("{project} upstream"));
    upstream.write("pom.xml", project);
    upstream.write("a.rs", numbered(9));
    upstream.commit("Release");
    let place = format!("work/{project}");
    fork.add_submodule(&upstream, &place);
    upstream.edit("a.rs", "n5();", &format!("{project}();"));
    upstream.commit("Rebrand");
    upstream.git(&[
        "format-patch",
        "-1",
        "-o",
        fork.path(mail_folder).to_str().unwrap(),
    ]);
    upstream.remove(".git");
}

#[test]
fn mail_over_a_submodule_is_adopted_and_exported_as_it_was() {
    let fork = Fixture::empty();
    fork.commit("Start");
    project(&fork, "Proxy", "Proxy-Patches");
    let mail = fork.files("Proxy-Patches");
    let report = fork.json(0, &["adopt", "--compare", "../Proxy upstream"]);
    assert_eq!(
        [&report["layout"], &report["layers"]],
        [&json!("mail"), &json!(["patches/rebrand"])]
    );
    assert!(fork.text("patcher.toml").contains("\"/target/\"") && !fork.has("Proxy-Patches"));
    fork.ok(&["export", "mailbox", "../out"]);
    assert_eq!(fork.files("../out"), mail);
}

#[test]
fn each_project_is_mounted_under_its_name() {
    let fork = Fixture::empty();
    fork.commit("Start");
    for name in ["api", "server"] {
        project(&fork, name, &format!("patches/{name}"));
    }
    fork.write("patches/removed/0001-Old.patch", "From the old days\n");
    let report = fork.json(0, &["adopt"]);
    assert_eq!(
        [&report["layers"], &report["passed_over"]],
        [
            &json!(["patches/api/rebrand", "patches/server/rebrand-2"]),
            &json!(["patches/removed"])
        ]
    );
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
    assert!(fork.text("fork/server/a.rs").contains("server();"));
}

#[test]
fn a_pinned_commit_serves_in_place_of_a_submodule() {
    let fork = Fixture::empty();
    let upstream = fork.beside("upstream");
    upstream.write("a.rs", "old\n");
    let commit = upstream.commit("Release");
    fork.write("patches/0001-New.patch", "From: Ann <ann@example.invalid>\nSubject: New\n\n--- a/a.rs\n+++ b/a.rs\n@@ -1 +1 @@\n-old\n+new\n");
    assert_eq!(fork.diagnostics(2, &["adopt"]), ["adopt-unclear"]);
    fork.ok(&["adopt", "--git", "../upstream", "--rev", &commit]);
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), "new\n");
}

#[test]
fn stratums_projects_are_compared_in_place_and_new_files_go_to_sources() {
    let fork = Fixture::empty();
    for (project, edited) in [("Api", "Api"), ("Lib", "baseline/Lib")] {
        fork.write(&format!(".baseline/{project}/A.cs"), "int a;\n");
        fork.write(
            &format!("patches/{project}/A.cs.patch"),
            "--- a\n+++ b\n@@ -1 +1 @@\n-int a;\n+int b; // Stratum\n",
        );
        fork.write(&format!("{edited}/A.cs"), "int b; // Stratum\n");
    }
    fork.write("sources/Lib/Ours.cs", "class Ours {}\n");
    assert_eq!(
        fork.diagnostics(1, &["adopt", "--compare", "."]),
        ["adopt-differs ./Lib/Ours.cs"]
    );
    fork.write("baseline/Lib/Ours.cs", "class Ours {}\n");
    assert_eq!(fork.json(0, &["adopt", "--compare", "."])["compared"], 3);

    fork.ok(&["bootstrap"]);
    fork.write("fork/Lib/New.cs", "class New {}\n");
    fork.round_trip(&[]);
    assert_eq!(fork.names("sources"), ["Lib/New.cs", "Lib/Ours.cs"]);
    fork.ok(&["layer", "rename", "sources", "ours"]);
    assert!(
        fork.text("patcher.toml")
            .contains("new_files_layer = \"ours\"")
    );
}
