//! `patcher bench` between git revisions.

use serde_json::json;

use crate::bench::{BY_LAYER, CAVES, benched, runs};
use crate::common::Fixture;

/// `main` has neither layer at first, and then `high`. The branch `topic` adds `low` to the first
/// commit, which is returned too.
fn branched() -> (Fixture, String) {
    let fork = benched("", &format!("{CAVES}runs = 1"), BY_LAYER);
    let [low, high] = ["low", "high"].map(|layer| format!("patches/{layer}/a.rs.patch"));
    let patches = [&low, &high].map(|name| fork.text(name));
    fork.remove(&low);
    fork.remove(&high);
    let base = fork.commit("base");
    fork.write(&high, &patches[1]);
    fork.write("bench.act", "say caves 10");
    fork.commit("high");
    fork.git(&["checkout", "-qb", "topic", &base]);
    fork.write(&low, &patches[0]);
    fork.commit("low");
    (fork, base)
}

#[cfg(feature = "full")]
#[test]
fn revisions_are_named_as_for_a_review() {
    let (fork, base) = branched();
    let report = fork.json(0, &["bench", "main...topic"]);
    assert_eq!(runs(&report), json!([[60.0], [20.0]]));
    assert_eq!(report["before"]["commit"], base);

    let said = fork.ok(&["bench", "main", "topic", "--json"]);
    assert!(said.stderr.contains("runs its code"), "{said:?}");
    assert_eq!(runs(&said.stdout.parse().unwrap()), json!([[10.0], [20.0]]));

    fork.remove("patches/low/a.rs.patch");
    let report = fork.json(0, &["bench", "HEAD"]);
    assert_eq!(runs(&report), json!([[20.0], [60.0]]));
    assert_eq!(fork.diagnostics(2, &["bench", "none"]), ["bad-revision"]);
    fork.exits(2, &["bench", "main", "--layer", "low"]);
}

#[cfg(feature = "full")]
#[test]
fn one_benchmark_measures_both_sides_and_the_report_says_whose() {
    let fork = benched("", &format!("{CAVES}runs = 1"), "say caves 1");
    let measured = fork.text("patcher.toml");
    let start = measured.find("[checks.bench]").unwrap();
    let plain = measured.replace(&measured[start..measured.find("[[baseline]]").unwrap()], "");
    let renamed = measured.replace("{ caves", "{ renamed");
    for (tag, settings) in [
        ("first", &measured),
        ("second", &renamed),
        ("plain", &plain),
    ] {
        fork.write("patcher.toml", settings);
        fork.commit(tag);
        fork.git(&["tag", tag]);
    }
    let whose = |old, new| {
        let report = fork.json(0, &["bench", old, new]);
        json!([report["settings_of"], report["measures"][0]["name"]])
    };
    assert_eq!(whose("first", "plain"), json!(["first", "caves"]));
    fork.write("patcher.toml", measured.replace("{ caves", "{ mine"));
    assert_eq!(whose("first", "plain"), json!(["the working copy", "mine"]));
    assert_eq!(whose("first", "second"), json!(["second", "renamed"]));
    assert_eq!(whose("plain", "second"), json!(["second", "renamed"]));
}

#[test]
fn the_working_copy_is_named_by_its_commit_and_said_to_differ_from_it() {
    let (fork, _) = branched();
    let report = fork.json(0, &["bench"]);
    assert_eq!(runs(&report), json!([[60.0], [20.0]]));
    assert_eq!(report["after"]["commit"], fork.git(&["rev-parse", "HEAD"]));
    assert_eq!(report["after"]["uncommitted"], false);
    fork.write("patches/low/new.rs", "new();\n");
    assert!(
        fork.ok(&["bench"])
            .stdout
            .contains("with uncommitted changes")
    );
}

#[cfg(not(feature = "full"))]
#[test]
fn revisions_need_the_full_build() {
    let (fork, base) = branched();
    assert_eq!(fork.diagnostics(3, &["bench", &base]), ["needs-full-build"]);
}
