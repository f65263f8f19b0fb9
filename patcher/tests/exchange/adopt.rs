//! A small fork of each layout, with `old` as the tree that its scripts would give.

use super::*;

fn with_files(files: &[(&str, String)]) -> Fixture {
    let fork = Fixture::empty();
    files
        .iter()
        .for_each(|(name, content)| fork.write(name, content));
    fork
}

/// Adopts, and requires that the fork then works, and that every old file's bytes are still somewhere.
#[track_caller]
fn adopt(fork: &Fixture, flags: &[&str]) -> serde_json::Value {
    let before = fork.files(".");
    let report = fork.json(0, &[&["adopt", "--compare", "old"], flags].concat());
    let after = snapshot(fork);
    for (name, content) in before.iter().filter(|(name, _)| *name != "patcher.toml") {
        assert!(after.values().any(|kept| kept == content), "{name} is lost");
    }
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
    assert_eq!(fork.files("fork"), fork.files("old"));
    fork.ok(&["verify", "--no-build"]);
    assert_eq!(fork.diagnostics(2, &["adopt"]), ["usage patcher.toml"]);
    report
}

fn stratum() -> Fixture {
    let patch = "diff --git a/Lib/World.cs b/Lib/World.cs\nindex 1234567..89abcde 100644\n--- a/Lib/World.cs\n+++ b/Lib/World.cs\n\
                 @@ -1,7 +1,7 @@ class World\n n1();\n-n2();\n+two();\n n3();\n n4();\n n5();\n n6();\n n7();\n";
    let windows = |text: &str| format!("{BOM}{}", crlf(text));
    let mut files = vec![
        ("Game.slnx", "<Solution />\n".to_owned()),
        (".baseline/Lib/World.cs", windows(&numbered(30))),
        (".baseline/Lib/Secret.cs", words("s", 30)),
        (".baseline/Api/Open.cs", words("o", 30)),
        ("patches/Lib/World.cs.patch", patch.to_owned()),
        ("patches/README.md", "How to patch\n".to_owned()),
        (
            "old/Lib/World.cs",
            windows(&numbered(30).replace("n2();", "two();")),
        ),
    ];
    let whole = [
        (
            ["sources/Lib/Ours.cs", "old/Lib/Ours.cs"],
            crlf("ours();\n"),
        ),
        (
            ["sources/Lib/.gitignore", "old/Lib/.gitignore"],
            "*.log\n".to_owned(),
        ),
        (
            ["sources/Lib/Secret.cs", "old/Lib/Secret.cs"],
            words("s", 31),
        ),
        (["sources/Api/Open.cs", "old/Api/Open.cs"], words("o", 31)),
    ];
    files.extend(
        whole
            .iter()
            .flat_map(|(names, content)| names.map(|name| (name, content.clone()))),
    );
    with_files(&files)
}

#[test]
fn stratum_keeps_its_patches_and_hides_vanilla_text() {
    let fork = stratum();
    let patch = fork.read("patches/Lib/World.cs.patch");
    let report = adopt(&fork, &["--public", "Api"]);
    assert_eq!(report["layout"], "stratum");
    assert_eq!(fork.read("patches/Lib/World.cs.patch"), patch);
    assert_eq!(
        fork.names("sources"),
        [
            "Api/Open.cs",
            "Lib/.gitignore.patch",
            "Lib/Ours.cs",
            "Lib/Secret.cs.patch"
        ]
    );
    assert_eq!(
        fork.names("before-adopt"),
        [
            "patches/README.md",
            "sources/Lib/.gitignore",
            "sources/Lib/Secret.cs"
        ]
    );
    assert!(
        fork.text("patcher.toml")
            .contains("[checks]\ndir = \".\"\nbuild = [\"dotnet\", \"build\", \"Game.slnx\"]")
    );

    fork.edit("fork/Lib/World.cs", "n20();", "twenty();");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        ["marker-missing fork/Lib/World.cs:20"]
    );
    fork.ok(&["extract-patches", "--add-markers", "why"]);
    assert!(
        fork.text("patches/Lib/World.cs.patch")
            .contains("@@ -15,11 +15,12 @@")
    );
}

#[test]
fn a_comparison_names_each_difference_and_writes_nothing() {
    let fork = stratum();
    fork.edit("old/Lib/World.cs", "n9();", "by hand();");
    fork.write("old/Lib/Extra.cs", "extra\n");
    fork.write("old/Lib/obj/built", "ignored\n");
    fork.write("old/Lib/Ours.cs", "ours();\n");
    fork.remove("old/Api/Open.cs");
    let before = fork.files(".");
    let mut found = fork.diagnostics(1, &["adopt", "--compare", "old"]);
    found.retain(|diagnostic| diagnostic != "adopt-stray");
    let files = [
        "Api/Open.cs",
        "Lib/Extra.cs",
        "Lib/Ours.cs",
        "Lib/World.cs:9",
    ];
    assert_eq!(found, files.map(|file| format!("adopt-differs old/{file}")));
    assert_eq!(fork.files("."), before);
}

#[test]
fn baselines_come_from_flags_or_the_settings() {
    let fork = stratum();
    std::fs::rename(fork.path(".baseline"), fork.path("elsewhere")).unwrap();
    assert_eq!(fork.diagnostics(2, &["adopt"]), ["adopt-unclear"]);
    adopt(
        &fork.copy(),
        &[
            "--baseline",
            "Lib=elsewhere/Lib",
            "--baseline",
            "elsewhere/Api",
        ],
    );
    fork.write(
        "patcher.toml",
        crlf("format = 1\n\n# decompiled by hand\n[[baseline]]\npath = \"elsewhere\"\n"),
    );
    adopt(&fork, &[]);
    assert!(
        fork.text("patcher.toml")
            .contains("# decompiled by hand\r\n")
    );
}

fn paper() -> Fixture {
    let feature = "From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001\nFrom: A Tester <a@example.invalid>\n\
                   Date: Tue, 1 Mar 2016 23:09:29 -0600\nSubject: [PATCH] Faster ticks\n\nSkips idle chunks.\n\n\
                   diff --git a/net/Level.java b/net/Level.java\nindex 1111111..2222222 100644\n--- a/net/Level.java\n+++ b/net/Level.java\n\
                   @@ -1,3 +1,3 @@\n n1();\n-two(); // Paper - why\n+faster();\n n3();\n";
    let text = |name, text: &str| (name, text.to_owned());
    with_files(&[
        ("vanilla/java/net/Level.java", numbered(20)),
        text("vanilla/resources/data/loot.json", "{\n1\n}"),
        text(
            "patches/sources/net/Level.java.patch",
            "--- a/net/Level.java\n+++ b/net/Level.java\n@@ -1,3 +_,3 @@\n n1();\n-n2();\n+two(); // Paper - why\n n3();\n",
        ),
        text(
            "patches/sources/io/New.java.patch",
            "--- /dev/null\n+++ b/io/New.java\n@@ -1,0 +_,2 @@\n+class New {\n+}\n",
        ),
        text(
            "patches/sources/io/Bare.java.patch",
            "--- /dev/null\n+++ b/io/Bare.java\n@@ -1,0 +_,1 @@\n+class Bare {}\n",
        ),
        text(
            "patches/resources/data/loot.json.patch",
            "--- a/data/loot.json\n+++ b/data/loot.json\n@@ -1,3 +_,3 @@\n {\n-1\n+2\n }\n",
        ),
        text("patches/features/0001-Faster-ticks.patch", feature),
        (
            "old/java/net/Level.java",
            numbered(20).replace("n2();", "faster();"),
        ),
        text("old/java/io/New.java", "class New {\n}\n"),
        text("old/java/io/Bare.java", "class Bare {}"),
        text("old/resources/data/loot.json", "{\n2\n}"),
    ])
}

#[test]
fn paper_gets_one_root_and_a_layer_for_each_feature() {
    let fork = paper();
    let patch = fork.read("patches/sources/net/Level.java.patch");
    let report = adopt(&fork, &[]);
    assert_eq!(
        report["layers"],
        serde_json::json!([
            "patches/sources",
            "patches/resources",
            "patches/features/faster-ticks"
        ])
    );
    assert_eq!(
        fork.names("patches/sources"),
        [
            "java/io/Bare.java",
            "java/io/New.java.patch",
            "java/net/Level.java.patch"
        ]
    );
    assert_eq!(
        fork.read("patches/sources/java/net/Level.java.patch"),
        patch
    );
    assert!(
        fork.text("patches/features/faster-ticks/java/net/Level.java.patch")
            .contains("+_,")
    );
    let info = "format = 1\nsummary = \"Faster ticks\"\nauthor = \"A Tester <a@example.invalid>\"\n\
                date = \"2016-03-01T23:09:29-06:00\"\nnotes = \"Skips idle chunks.\"\n";
    assert!(
        fork.text("patches/features/faster-ticks/layer.toml")
            .starts_with(info)
    );
}

#[test]
fn the_old_tree_can_stay_the_tree() {
    let fork = paper();
    fork.ok(&["adopt", "--tree", "old", "--compare", "old"]);
    assert_eq!(fork.diagnostics(0, &["bootstrap"]), [""; 0]);
    fork.edit(
        "old/java/net/Level.java",
        "faster();",
        "fastest(); // Paper - why",
    );
    fork.ok(&["extract-patches"]);
    assert!(
        fork.text("patches/features/faster-ticks/java/net/Level.java.patch")
            .contains("+fastest();")
    );
}

#[test]
fn a_patch_that_does_not_apply_is_named_where_it_lies() {
    let fork = paper();
    fork.edit("vanilla/java/net/Level.java", "n3();", "other();");
    let before = fork.files(".");
    assert_eq!(
        fork.diagnostics(1, &["adopt"]),
        [
            "hunk-mismatch patches/sources/net/Level.java.patch:7",
            "hunk-mismatch patches/features/0001-Faster-ticks.patch:14"
        ]
    );
    assert_eq!(fork.files("."), before);
}

fn tmodloader() -> Fixture {
    let patch = |below: &str, layer: &str, old: &str, new: &str| {
        crlf(&format!(
            "--- src/{below}/Game/Main.cs\n+++ src/{layer}/Game/Main.cs\n@@ -1,3 +_,3 @@\n n1();\n-{old}\n+{new}\n n3();\n"
        ))
    };
    with_files(&[
        ("src/decompiled/Game/Main.cs", crlf(&numbered(20))),
        ("src/decompiled/Game/Old.cs", words("o", 20)),
        ("src/decompiled/Game/Gone.cs", words("g", 20)),
        (
            "patches/Vanilla/Game/Main.cs.patch",
            patch("decompiled", "Vanilla", "n2();", "fixed();"),
        ),
        ("patches/Vanilla/Game/Helper.cs", crlf("helper();\n")),
        (
            "patches/Core/Game/Main.cs.patch",
            patch("Vanilla", "Core", "fixed();", "ported();"),
        ),
        ("patches/Core/Game/Moved.cs", words("o", 21)),
        (
            "patches/Core/removed_files.list",
            crlf("Game\\Old.cs\nGame/Gone.cs\n\n"),
        ),
        (
            "patches/Loader/Game/Main.cs.patch",
            patch("Core", "Loader", "ported();", "hooked();"),
        ),
        (
            "patches/Loader/removed_files.list",
            "\rGame/Helper.cs\rGame/Helper.cs".to_owned(),
        ),
        (
            "old/Game/Main.cs",
            crlf(&numbered(20).replace("n2();", "hooked();")),
        ),
        ("old/Game/Moved.cs", words("o", 21)),
    ])
}

#[test]
fn tmodloaders_chain_is_ordered_by_its_headers() {
    let fork = tmodloader();
    let lowest = fork.files("patches/Vanilla");
    let report = adopt(&fork, &[]);
    assert_eq!(
        report["layers"],
        serde_json::json!(["patches/Vanilla", "patches/Core", "patches/Loader"])
    );
    assert_eq!(fork.files("patches/Vanilla"), lowest);
    assert_eq!(
        fork.names("patches/Core"),
        [
            "Game/Gone.cs.patch",
            "Game/Main.cs.patch",
            "Game/Moved.cs.patch"
        ]
    );
    assert!(
        fork.text("patches/Core/Game/Moved.cs.patch")
            .contains("rename from Game/Old.cs")
    );
}

#[test]
fn a_layer_that_no_header_places_needs_an_order() {
    let fork = tmodloader();
    fork.write("patches/Extra/Game/Extra.cs", "extra\n");
    fork.write("old/Game/Extra.cs", "extra\n");
    assert_eq!(fork.diagnostics(2, &["adopt"]), ["adopt-unclear"]);
    adopt(&fork, &["--order", "Vanilla,Core,Loader,Extra"]);
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_adoption_is_finished_by_the_next() {
    let whole = paper();
    whole.ok(&["adopt"]);
    for write in (1..).step_by(5) {
        let fork = paper();
        let status = common::output_of(
            fork.command(&["adopt"])
                .env("PATCHER_FAULT", format!("stop:{write}")),
        )
        .status;
        fork.run(&["adopt"]);
        assert_eq!(snapshot(&fork), snapshot(&whole), "write {write}");
        if status == 0 {
            break;
        }
    }
}

#[test]
fn every_misfit_and_difference_is_reported_in_one_run() {
    let fork = paper();
    fork.edit("vanilla/resources/data/loot.json", "1", "9");
    fork.edit(
        "patches/features/0001-Faster-ticks.patch",
        " n3();",
        " stale();",
    );
    fork.write(
        "patches/sources/net/Damaged.java.patch",
        "--- a/x\n+++ b/x\n@@ nonsense\n",
    );
    fork.write("old/java/io/New.java", "class Other {\n}\n");
    let before = fork.files(".");
    let expected = [
        "patch-malformed patches/sources/net/Damaged.java.patch:3",
        "hunk-mismatch patches/resources/data/loot.json.patch:5",
        "hunk-mismatch patches/features/0001-Faster-ticks.patch:16",
        "adopt-differs old/java/io/New.java:1",
    ];
    assert_eq!(
        fork.diagnostics(1, &["adopt", "--compare", "old"]),
        expected
    );
    assert_eq!(fork.files("."), before);
}

#[test]
fn a_feature_knows_that_an_added_file_lacks_its_last_newline() {
    let fork = paper();
    let mail = "From: A <a@example.invalid>\nSubject: [PATCH] Grow\n\n--- a/io/New.java\n+++ b/io/New.java\n\
@@ -1,2 +1,3 @@\n class New {\n-}\n\\ No newline at end of file\n+int size;\n+}\n";
    fork.write("patches/features/0002-Grow.patch", mail);
    fork.write("old/java/io/New.java", "class New {\nint size;\n}\n");
    adopt(&fork, &[]);
}

#[test]
fn stratums_working_copy_is_not_its_baseline() {
    let fork = stratum();
    fork.write("baseline/Lib/World.cs", fork.read("old/Lib/World.cs"));
    assert!(
        fork.ok(&["adopt"])
            .stdout
            .contains("is in .baseline/Api, .baseline/Lib.")
    );
}

#[test]
fn patches_that_lead_to_the_baseline_are_no_layer() {
    let step = |from: &str, to: &str| {
        format!("--- src/{from}\\A.cs\n+++ src/{to}\\A.cs\n@@ -1,1 +_,1 @@\n-{from}\n+{to}\n")
    };
    let fork = with_files(&[
        ("src/plain/A.cs", "plain\n".to_owned()),
        ("patches/Shop/A.cs.patch", step("shop", "plain")),
        ("patches/Loader/A.cs.patch", step("plain", "Loader")),
        ("old/A.cs", "Loader\n".to_owned()),
    ]);
    assert_eq!(
        adopt(&fork, &[])["passed_over"],
        serde_json::json!(["patches/Shop"])
    );
    assert_eq!(fork.text("patches/Shop/A.cs.patch"), step("shop", "plain"));
}

#[test]
fn a_difference_that_cannot_be_seen_is_put_in_words() {
    for (old, words) in [
        ("ours();", "only the final newline differs"),
        ("ours(); \r\n", "only the whitespace differs"),
    ] {
        let fork = stratum();
        fork.write("old/Lib/Ours.cs", old);
        assert!(
            fork.exits(1, &["adopt", "--compare", "old"])
                .stderr
                .contains(words)
        );
    }
}

#[test]
fn inherited_trailing_whitespace_passes_a_strict_verify() {
    let fork = stratum();
    fork.edit("patches/Lib/World.cs.patch", "+two();", "+two(); ");
    fork.ok(&["adopt"]);
    fork.ok(&["verify", "--strict", "--no-build"]);
}

#[test]
fn a_fork_without_a_rule_for_markers_gets_none() {
    let (plain, tagged) = (tmodloader(), tmodloader());
    plain.ok(&["adopt"]);
    assert!(
        !plain.text("patcher.toml").contains("[markers]")
            && !plain.text("patcher.lock").contains("unmarked")
    );
    tagged.ok(&["adopt", "--tag", "TML"]);
    assert!(tagged.text("patcher.lock").contains("unmarked"));
}
