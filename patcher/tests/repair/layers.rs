//! Patches that lie on other layers.

use serde_json::json;

use crate::common::{Fixture, numbered};
use crate::{TWO_LAYERS, extract, refuses};

const LOW: &str = "patches/low/a.rs.patch";
const HIGH: &str = "patches/high/a.rs.patch";

/// As after a merge of two branches, of which one made `low` and the other `high`.
fn merged(source: &str, low: (&str, &str), high: (&str, &str)) -> Fixture {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", source)]);
    let other = fork.copy();
    extract(&fork, "high", &[high]);
    extract(&other, "low", &[low]);
    fork.write(LOW, other.read(LOW));
    fork
}

#[test]
fn stale_context_is_refreshed() {
    let replaced = ("n20();", "high();");
    let inserted = ("n20();", "n20();\nhigh();");
    let cases = [
        (("n19();", "low();"), replaced),
        (("n21();\n", ""), replaced),
        (("n18();", "n18();\nlow();\nlower();"), replaced),
        (("n21();", "low();"), inserted),
        (("n22();", "low();\nn22();"), inserted),
    ];
    for (low, high) in cases {
        let fork = merged(&numbered(40), low, high);
        assert_eq!(
            fork.json(0, &["repair"])["repaired"],
            json!([{ "file": HIGH, "fixes": ["stale-context"] }])
        );
        assert!(fork.diagnostics(0, &["bootstrap"]).is_empty());
        assert_eq!(
            fork.text("fork/a.rs"),
            numbered(40).replace(low.0, low.1).replace(high.0, high.1)
        );
    }
}

#[test]
fn a_real_clash_with_a_lower_layer_is_refused() {
    let same_line = merged(&numbered(40), ("n20();", "low();"), ("n20();", "high();"));
    refuses(&same_line, &["repair-no-fit patches/high/a.rs.patch:4"]);
    let same_gap = merged(
        &numbered(40),
        ("n20();", "n20();\nlow();"),
        ("n20();", "n20();\nhigh();"),
    );
    refuses(&same_gap, &["repair-no-fit patches/high/a.rs.patch:4"]);
    let before_braces = merged(
        "a();\nb();\nc();\n}\n}\n",
        ("c();", "c();\nlow();"),
        ("c();", "c();\nhigh();"),
    );
    refuses(&before_braces, &["repair-no-fit patches/high/a.rs.patch:4"]);
}

#[test]
fn a_hunk_does_not_move_to_a_lookalike() {
    let block = "a();\nb();\nc();\nx();\nd();\ne();\nf();\n";
    let (low, high) = (
        (
            "one\na();\nb();\nc();\nx();",
            "one\na();\nb();\nc();\nlow();",
        ),
        "high();",
    );
    let high = (low.0, &*low.0.replace("x();", high));
    let twin = merged(&format!("one\n{block}two\n{block}"), low, high);
    refuses(&twin, &["repair-no-fit patches/high/a.rs.patch:4"]);
    let lookalike = merged(
        &format!("one\n{block}two\n{}", block.replace("f()", "g()")),
        low,
        high,
    );
    refuses(&lookalike, &["repair-no-fit patches/high/a.rs.patch:4"]);
}

#[test]
fn a_hunk_does_not_move_to_its_only_match_when_its_own_place_has_changed() {
    let block = "open();\nread();\nclose();\n";
    let source = format!("{block}{}{block}", numbered(20));
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", source)]);
    let hunk = |new: &str| format!("@@ -1,3 +1,3 @@\n open();\n-read();\n+{new}\n close();\n");
    let committed = "@@ -9 +9 @@\n-n6();\n+six();\n";
    fork.write(HIGH, committed);
    fork.write(LOW, hunk("low();"));
    fork.commit("a hunk that can be merged");
    for other in ["", committed] {
        fork.write(HIGH, hunk("high();") + other);
        refuses(&fork, &["repair-ambiguous patches/high/a.rs.patch:1"]);
    }
}

#[test]
fn the_history_does_not_excuse_converted_line_ends_in_an_exact_file() {
    let settings = format!("{TWO_LAYERS}\n[text]\nexact = [\"a.rs\"]");
    let fork = Fixture::bootstrapped(&settings, &[("a.rs", numbered(9))]);
    fork.write(HIGH, "@@ -5 +5 @@\n-n5();\n+high();\r\n");
    fork.commit("exact");
    fork.write(HIGH, "@@ -5 +5 @@\r\n-n5();\r\n+high();\r\n");
    refuses(&fork, &["repair-ambiguous patches/high/a.rs.patch"]);
}

#[test]
fn context_that_differs_from_the_baseline_is_not_stale() {
    let fork = crate::patched(&[("n5();", "five();")]);
    fork.edit(crate::PATCH, " n7();", " other();");
    refuses(&fork, &["repair-no-fit patches/a.rs.patch:4"]);
    fork.edit("baseline/a.rs", "n7();", "other();");
    assert!(fork.exits(1, &["repair"]).stderr.contains("patcher lock"));
}

#[test]
fn layers_and_disabled_mods_are_mended_from_the_bottom() {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", numbered(40))]);
    extract(&fork, "low", &[("n5();", "low();")]);
    extract(&fork, "high", &[("n6();", "high();")]);
    fork.write(
        "mods/extra/mod.toml",
        "name = \"extra\"\nversion = \"1.0.0\"\nenabled = false\n",
    );
    fork.write(
        "mods/extra/patches/a.rs.patch",
        "@@ -5,2 +5,3 @@\nlow();\n+extra();\n high();\n",
    );
    let good = fork.files("patches");
    fork.edit(LOW, "+low", "low");
    fork.edit(HIGH, " low", "low");
    assert!(fork.ok(&["repair"]).stdout.ends_with("Repaired 3 files.\n"));
    assert_eq!(fork.files("patches"), good);
    fork.ok(&["bootstrap", "--with", "extra"]);
    assert!(
        fork.text("fork/a.rs")
            .contains("low();\nextra();\nhigh();\n")
    );
}

#[test]
fn a_refusal_stops_only_the_patches_above_it() {
    let fork = Fixture::bootstrapped(TWO_LAYERS, &[("a.rs", numbered(40)), ("b.rs", numbered(9))]);
    extract(&fork, "low", &[("n5();", "low();\nlower();")]);
    extract(&fork, "high", &[("n30();", "high();")]);
    fork.edit(LOW, " n8();\n", "");
    fork.write("patches/high/b.rs.patch", "@@ -1 +1 @@\n-n1();\nb();\n");
    let high = fork.text(HIGH);
    assert_eq!(
        fork.json(1, &["repair"])["repaired"],
        json!([{ "file": "patches/high/b.rs.patch", "fixes": ["prefixes"] }])
    );
    assert_eq!(fork.text(HIGH), high);
}
