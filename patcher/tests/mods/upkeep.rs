//! `mod new`, `mod list`, `mod enable` and `mod disable`.

use serde_json::json;

use crate::common::{Fixture, crlf, numbered, utf16};
use crate::{changed, declare, fork, messages, replacing};

fn scaffolded() -> Fixture {
    let fork = Fixture::new(
        "[mods]\nscaffold = \"mods/.start\"",
        &[("a.rs", numbered(40))],
    );
    fork.write(
        "mods/.start/Cargo.toml.in",
        "name = \"{{crate.name}}\"\napi = \"{{tree}}/api\"\n",
    );
    fork.write(
        "mods/.start/src/lib.rs",
        "// {{ mod.name }} {{mod.version}} is {{crate.ident}}\nformat!(\"{{}}\");\n",
    );
    fork
}

#[test]
fn without_a_scaffold_a_new_mod_takes_patches() {
    let fork = fork();
    fork.ok(&["mod", "new", "tin"]);
    fork.ok(&["bootstrap"]);
    fork.edit("fork/a.rs", "n4(", "tin(");
    fork.round_trip(&["--layer", "tin"]);
    assert_eq!(
        fork.names("mods"),
        ["tin/mod.toml", "tin/patches/a.rs.patch"]
    );
    assert_eq!(fork.text("fork/a.rs"), changed(&[("n4(", "tin(")]));
}

#[test]
fn a_new_mod_is_the_scaffold_filled_in() {
    let fork = scaffolded();
    let written = json!([
        "mods/tin-ore/Cargo.toml",
        "mods/tin-ore/mod.toml",
        "mods/tin-ore/src/lib.rs"
    ]);
    assert_eq!(fork.json(0, &["mod", "new", "tin-ore"])["written"], written);
    assert_eq!(
        fork.text("mods/tin-ore/Cargo.toml"),
        "name = \"mod-tin-ore\"\napi = \"../../fork/api\"\n"
    );
    assert_eq!(
        fork.text("mods/tin-ore/src/lib.rs"),
        "// tin-ore 0.1.0 is mod_tin_ore\nformat!(\"{{}}\");\n"
    );

    fork.ok(&["mod", "new", "fog", "--patch"]);
    assert_eq!(fork.names("mods/fog"), ["mod.toml"]);
}

#[test]
fn a_new_script_has_a_template_of_its_own_and_turns_on_what_runs_it() {
    let new = ["mod", "new", "tin", "--script"];
    assert_eq!(scaffolded().diagnostics(2, &new), ["usage"]);

    let fork = Fixture::new(
        "[mods]\nscript_scaffold = \"mods/.script\"",
        &[("a.rs", numbered(40))],
    );
    let manifest = "name = \"{{mod.name}}\"\nversion = \"0.1.0\"\n[dependencies]\nlua = \"1\"\n";
    fork.write("mods/.script/mod.toml.in", manifest);
    fork.write("mods/.script/main.lua", "-- {{mod.name}}\n");
    declare(&fork, "lua", "enabled = false");
    fork.ok(&new);
    assert_eq!(fork.text("mods/tin/main.lua"), "-- tin\n");
    assert_eq!(
        fork.json(0, &["mod", "enable", "tin"])["changed"],
        json!([])
    );
    fork.ok(&["bootstrap"]);
}

#[test]
fn a_template_is_read_however_it_was_saved() {
    let fork = scaffolded();
    fork.write(
        "mods/.start/src/lib.rs",
        utf16(&crlf("// {{mod.name}}\n// é\n")),
    );
    fork.write("mods/.start/Cargo.toml.in", "\u{feff}# é {{mod.name}}\r\n");
    fork.ok(&["mod", "new", "tin"]);
    assert_eq!(fork.text("mods/tin/src/lib.rs"), "// tin\n// é\n");
    assert_eq!(fork.text("mods/tin/Cargo.toml"), "# é tin\n");
}

#[test]
fn a_new_mod_needs_a_plain_name_that_is_free() {
    let fork = scaffolded();
    declare(&fork, "tin-ore", "");
    fork.write("mods/notes/todo.txt", "mine\n");
    let before = fork.files("mods");
    for name in ["../out", "a b", "Tin", "", "nul", ".hidden"] {
        assert_eq!(
            fork.diagnostics(2, &["mod", "new", name]),
            ["usage"],
            "{name}"
        );
    }
    for name in ["tin-ore", "tin_ore", "patches", "notes"] {
        assert_eq!(
            fork.diagnostics(2, &["mod", "new", name]),
            ["mod-name-taken"],
            "{name}"
        );
    }
    assert_eq!(fork.files("mods"), before);
}

#[test]
fn the_list_says_what_each_mod_holds_and_warns_of_the_broken() {
    let fork = fork();
    replacing(
        &fork,
        "fog",
        4,
        "summary = \"\"\"Mist\n\\u001b[2J\"\"\"\nconflicts = [\"sun\"]",
    );
    declare(&fork, "tin", "enabled = false\n[dependencies]\nfog = \"1\"");
    for file in ["data/tin.toml", "Cargo.toml", "src/lib.rs"] {
        fork.write(&format!("mods/tin/{file}"), "");
    }
    fork.write("mods/odd/mod.toml", "enabled = false\n");
    fork.write("mods/odd/Cargo.toml", "[package]\nname = \"odd\"\n");
    fork.write("mods/stray/stray/mod.toml", "");

    let listed = fork.ok(&["mod", "list"]).stdout;
    let lines: Vec<_> = listed.lines().collect();
    assert!(
        lines[0].starts_with("fog  1.2.0  enabled   patches     Mist ")
            && !listed.contains('\u{1b}'),
        "{listed}"
    );
    assert_eq!(
        lines[1..],
        [
            "odd  ?      disabled  tests",
            "tin  1.2.0  disabled  code, data"
        ]
    );
    let tin = json!({
        "name": "tin", "version": "1.2.0", "summary": null, "enabled": false,
        "holds": ["code", "data"], "dependencies": { "fog": "^1" }, "conflicts": [],
    });
    assert_eq!(fork.json(0, &["mod", "list"])["mods"][2], tin);
    assert_eq!(
        fork.diagnostics(0, &["mod", "list"]),
        ["bad-setting mods/odd/mod.toml:1", "not-a-mod mods/stray"]
    );
}

#[test]
fn switching_leaves_the_mod_alone_and_keeps_the_rosters_comments_and_encoding() {
    let fork = fork();
    declare(&fork, "tin", "");
    let before = fork.files("mods");
    fork.ok(&["mod", "disable", "tin"]);
    assert_eq!(fork.json(0, &["mod", "list"])["mods"][0]["enabled"], false);
    fork.ok(&["mod", "enable", "tin"]);
    assert_eq!(fork.files("mods"), before);

    let roster = |line: &str| {
        utf16(&crlf(&format!(
            "format = 1\n[enabled]\nfog = false # for now\n{line}"
        )))
    };
    fork.write("mods/mods.toml", roster(""));
    fork.ok(&["mod", "disable", "tin"]);
    assert_eq!(fork.read("mods/mods.toml"), roster("tin = false\n"));
    assert!(!fork.text("mods/tin/mod.toml").contains("enabled"));
}

#[test]
fn enabling_takes_dependencies_along_and_disabling_takes_dependents() {
    let fork = fork();
    declare(&fork, "zinc", "enabled = false");
    declare(
        &fork,
        "melt",
        "enabled = false\n[dependencies]\nzinc = \"1\"",
    );
    declare(
        &fork,
        "brass",
        "enabled = false\n[dependencies]\nmelt = \"1\"",
    );
    assert_eq!(
        fork.json(0, &["mod", "enable", "brass"])["changed"],
        json!(["brass", "melt", "zinc"])
    );
    fork.ok(&["bootstrap"]);
    assert_eq!(
        fork.json(0, &["mod", "disable", "melt"])["changed"],
        json!(["brass", "melt"])
    );
    assert_eq!(
        fork.json(0, &["mod", "disable", "melt"])["changed"],
        json!([])
    );
    fork.ok(&["bootstrap"]);
}

#[test]
fn enabling_a_mod_that_conflicts_or_an_unknown_name_changes_nothing() {
    let fork = fork();
    declare(&fork, "fog", "");
    declare(&fork, "sun", "enabled = false\nconflicts = [\"fog\"]");
    let before = fork.files("mods");
    fork.exits(2, &["mod", "enable", "sun", "moon"]);
    assert_eq!(fork.files("mods"), before);
    assert_eq!(
        messages(&fork, 1, &["mod", "enable", "sun"]),
        ["mod-conflict: the mod `sun` conflicts with `fog`"]
    );
    assert_eq!(fork.files("mods"), before);
}

#[test]
fn a_mod_that_stops_the_bootstrap_can_be_disabled() {
    let fork = fork();
    declare(&fork, "future", "format = 9");
    fork.exits(2, &["bootstrap"]);
    fork.ok(&["mod", "disable", "future"]);
    fork.ok(&["bootstrap"]);
}
