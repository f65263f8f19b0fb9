//! Which mods are applied, and what keeps a set of them from being applied.

use crate::common::{BOM, crlf, numbered, utf16};
use crate::{changed, declare, fork, hunk, messages, replacing};

#[test]
fn the_selection_overrides_the_manifests_until_the_next_bootstrap() {
    let fork = fork();
    replacing(&fork, "tin", 4, "");
    replacing(&fork, "fog", 20, "enabled = false");
    fork.ok(&["bootstrap", "--with", "fog", "--without", "tin"]);
    assert_eq!(fork.text("fork/a.rs"), changed(&[("n20(", "fog(")]));

    let before = fork.files("mods");
    fork.ok(&["extract-patches"]);
    assert_eq!(fork.files("mods"), before);
    assert!(fork.names("patches").is_empty());

    fork.ok(&["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), changed(&[("n4(", "tin(")]));
}

#[test]
fn upto_applies_no_mod_however_broken() {
    let fork = fork();
    replacing(&fork, "tin", 4, "[dependencies]\nabsent = \"1\"");
    fork.write("mods/junk/mod.toml", "= =");
    fork.ok(&["bootstrap", "--upto", "patches"]);
    assert_eq!(fork.text("fork/a.rs"), numbered(40));
}

#[test]
fn a_mod_is_written_against_its_dependencies_and_theirs() {
    let fork = fork();
    replacing(&fork, "zinc", 4, "");
    declare(&fork, "melt", "[dependencies]\nzinc = \">=1.1, <2\"");
    declare(&fork, "brass", "[dependencies]\nmelt = \"1\"");
    hunk(&fork, "brass", 3, " n3();\n-zinc();\n+brass();\n n5();\n");
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.text("fork/a.rs"), changed(&[("n4(", "brass(")]));

    declare(&fork, "brass", "");
    assert!(fork.diagnostics(1, &["bootstrap"])[0].contains("mods/brass/patches/a.rs.patch"));
}

#[test]
fn every_refusal_names_both_mods() {
    let needs = |name: &str, range: &str| format!("[dependencies]\n{name} = \"{range}\"");
    let cases = [
        (
            needs("gone", "1"),
            String::new(),
            "mod-dependency: the mod `tin` needs `gone` ^1, which is not installed",
        ),
        (
            needs("fog", "1.3"),
            String::new(),
            "mod-dependency: the mod `tin` needs `fog` ^1.3, but version 1.2.0 is installed",
        ),
        (
            needs("fog", "1"),
            "enabled = false".into(),
            "mod-dependency: the mod `tin` needs `fog` ^1, which is disabled",
        ),
        (
            "conflicts = [\"fog\"]".into(),
            String::new(),
            "mod-conflict: the mod `tin` conflicts with `fog`",
        ),
        (
            "conflicts = [\"fog\"]".into(),
            "conflicts = [\"tin\"]".into(),
            "mod-conflict: the mod `fog` conflicts with `tin`",
        ),
        (
            needs("fog", "1"),
            needs("tin", "1"),
            "mod-cycle: mods depend on each other in a cycle: `fog` needs `tin` needs `fog`",
        ),
        (
            needs("tin", "1"),
            needs("tin", "1"),
            "mod-cycle: mods depend on each other in a cycle: `tin` needs `tin`",
        ),
    ];
    for (tin, fog, expected) in cases {
        let fork = fork();
        declare(&fork, "tin", &tin);
        declare(&fork, "fog", &fog);
        assert_eq!(messages(&fork, 1, &["bootstrap"]), [expected]);
        assert!(!fork.has("fork"));
    }
}

#[test]
fn leaving_out_a_dependency_is_refused() {
    let fork = fork();
    declare(&fork, "fog", "");
    declare(&fork, "tin", "[dependencies]\nfog = \"*\"");
    let said = messages(&fork, 1, &["bootstrap", "--without", "fog"]);
    assert_eq!(
        said,
        ["mod-dependency: the mod `tin` needs `fog` *, which `--without` leaves out"]
    );
}

#[test]
fn no_problem_of_a_disabled_mod_stops_anybody() {
    let fork = fork();
    replacing(&fork, "tin", 4, "conflicts = [\"lonely\"]");
    declare(
        &fork,
        "lonely",
        "enabled = false\n[dependencies]\ngone = \"1\"",
    );
    declare(
        &fork,
        "loop",
        "enabled = false\n[dependencies]\nloop = \"1\"",
    );
    declare(&fork, "patches", "enabled = false");
    declare(
        &fork,
        "future",
        "format = 9\nenabled = false # for now\nnew_key = 1",
    );
    declare(
        &fork,
        "garbled",
        "enabled = false\nsummary = \"never closed",
    );
    declare(&fork, "torn", "enabled = false");
    fork.write("mods/torn/patches/b.rs.patch", "no patch at all\n");
    fork.write("mods/leftover/target/junk", "");
    assert!(fork.diagnostics(0, &["bootstrap"]).is_empty());
    fork.edit("fork/a.rs", "n30(", "mine(");
    fork.round_trip(&[]);
    assert_eq!(
        fork.diagnostics(2, &["bootstrap", "--with", "future"]),
        ["newer-format mods/future/mod.toml:3"]
    );
}

#[test]
fn a_bad_manifest_is_shown_by_line() {
    let cases = [
        ("name = \"tin\"\nversion = \"1.0\"\n", 2),
        ("name = \"tin\"\nversion = \"1.0.0\"\nenable = true\n", 3),
        (
            "name = \"tin\"\nversion = \"1.0.0\"\n[dependencies]\nfog = \"newest\"\n",
            4,
        ),
        ("version = \"1.0.0\"\nname = \"lead\"\n", 2),
        ("version = \"1.0.0\"\nname = \"../tin\"\n", 2),
    ];
    for (manifest, line) in cases {
        let fork = fork();
        fork.write("mods/tin/mod.toml", manifest);
        assert_eq!(
            fork.diagnostics(2, &["bootstrap"]),
            [format!("bad-setting mods/tin/mod.toml:{line}")]
        );
        fork.ok(&["bootstrap", "--without", "tin"]);
    }
}

#[test]
fn a_manifest_is_read_however_it_was_saved() {
    let manifest = "format = 1\nname = \"tin\"\nversion = \"1.0.0\"\nsummary = \"étain\"\n";
    for bytes in [
        format!("{BOM}{}", crlf(manifest)).into_bytes(),
        utf16(&crlf(manifest)),
    ] {
        let fork = fork();
        replacing(&fork, "tin", 4, "");
        fork.write("mods/tin/mod.toml", bytes);
        fork.ok(&["bootstrap"]);
        assert_eq!(fork.text("fork/a.rs"), changed(&[("n4(", "tin(")]));
    }
}

#[test]
fn names_are_unique_among_layers_and_mods() {
    let fork = fork();
    for name in ["Patches", "tin-ore", "tin_ore"] {
        declare(&fork, name, "");
    }
    let expected = [
        "mod-name-taken: the mod `Patches` has the same or nearly the same name as the layer `patches`",
        "mod-name-taken: the mod `tin_ore` has the same or nearly the same name as the mod `tin-ore`",
    ];
    assert_eq!(messages(&fork, 2, &["bootstrap"]), expected);
}

#[test]
fn a_mistyped_selection_is_wrong_usage() {
    let fork = fork();
    declare(&fork, "tin", "");
    assert_eq!(
        messages(&fork, 2, &["bootstrap", "--without", "tim"]),
        ["usage: there is no mod `tim`"]
    );
    assert_eq!(
        fork.diagnostics(2, &["bootstrap", "--with", "tin", "--without", "tin"]),
        ["usage"]
    );
}

#[test]
fn a_remembered_selection_survives_the_removal_of_its_mod() {
    let fork = fork();
    replacing(&fork, "tin", 4, "enabled = false");
    fork.ok(&["bootstrap", "--with", "tin"]);
    fork.edit("fork/a.rs", "n30(", "mine(");
    fork.remove("mods/tin");
    assert_eq!(fork.json(0, &["status"])["behind"], true);
    fork.ok(&["extract-patches"]);
    fork.fresh(&[]);
    assert_eq!(fork.text("fork/a.rs"), changed(&[("n30(", "mine(")]));
}

#[test]
fn layers_and_mods_share_one_limit() {
    let fork = fork();
    declare(&fork, "m999", "");
    for number in 1..999 {
        declare(
            &fork,
            &format!("m{number}"),
            &format!("[dependencies]\nm{} = \"1\"", number + 1),
        );
    }
    fork.ok(&["bootstrap"]);
    declare(&fork, "one-more", "enabled = false");
    assert_eq!(fork.diagnostics(1, &["bootstrap"]), ["limit patcher.toml"]);
}
