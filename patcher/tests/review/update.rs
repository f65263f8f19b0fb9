//! Reviews of an update of the baseline.

use crate::common::{Fixture, numbered};

const CALL: &str = "send(player, packet);";

/// A committed fork whose layer has `ours` in the place of line 20, then updated to a baseline with `theirs` there,
/// and resolved to `resolved`.
fn updated(ours: &str, theirs: &str, resolved: &str) -> Fixture {
    let with = |text: &str| {
        numbered(40).replace(
            "n20();\n",
            &if text.is_empty() {
                String::new()
            } else {
                format!("{text}\n")
            },
        )
    };
    let fork = Fixture::bootstrapped("", &[("a.rs", with(CALL))]);
    fork.write("fork/a.rs", with(ours));
    fork.ok(&["extract-patches"]);
    fork.commit("start");
    fork.write("../next/a.rs", with(theirs));
    let has_conflicts = fork.run(&["rebase", "--onto", "../next"]).status != 0;
    fork.write("fork/a.rs", with(resolved));
    fork.ok(if has_conflicts {
        &["rebase", "--continue"]
    } else {
        &["extract-patches"]
    });
    fork
}

/// Each place's outcome, then its lost lines.
fn outcomes(fork: &Fixture) -> Vec<String> {
    let items = |value: &serde_json::Value| value.as_array().cloned().unwrap_or_default();
    let mut found = Vec::new();
    for place in items(&fork.json(0, &["review"])["update"])
        .iter()
        .flat_map(|file| items(&file["places"]))
    {
        found.push(place["outcome"].as_str().unwrap().to_owned());
        let hunks = ["upstream", "before", "after"]
            .into_iter()
            .flat_map(|part| items(&place[part]));
        let lost = hunks
            .flat_map(|hunk| items(&hunk["lines"]))
            .filter(|line| line["lost"] == true);
        found.extend(lost.map(|line| line["text"].as_str().unwrap().to_owned()));
    }
    found
}

#[test]
fn each_resolution_gets_its_outcome_and_its_lost_lines() {
    let (ours, checked) = (
        "queue(player, packet); // ours",
        "send(player, checked(packet));",
    );
    let logged = format!("{CALL}\nlog(sent, bytes);");
    let cases: [(&str, &str, &str, &[&str]); 10] = [
        (
            "send(0, 1.5f);",
            "send(0, 0.5f);",
            "send(0, 1.5f);",
            &["discards-upstream", "send(0, 0.5f);"],
        ),
        (ours, checked, ours, &["discards-upstream", checked]),
        (
            ours,
            "send(packet);",
            ours,
            &["discards-upstream", "send(packet);"],
        ),
        (ours, "", ours, &["discards-upstream", CALL]),
        (
            &logged,
            checked,
            &logged,
            &["discards-upstream", CALL, checked],
        ),
        (
            ours,
            checked,
            "queue(player, checked(packet)); // ours",
            &["reworked"],
        ),
        (
            ours,
            "send(packet);",
            "queue(packet); // ours",
            &["reworked"],
        ),
        (ours, checked, checked, &["drops-own", ours]),
        (
            ours,
            "queue(player, packet);",
            "queue(player, packet);",
            &["obsolete"],
        ),
        (
            &logged,
            checked,
            &format!("{checked}\nlog(sent, bytes);"),
            &["same"],
        ),
    ];
    for (ours, theirs, resolved, expected) in cases {
        assert_eq!(
            outcomes(&updated(ours, theirs, resolved)),
            expected,
            "{ours} | {theirs} | {resolved}"
        );
    }
}

#[test]
fn the_text_shows_upstreams_change_and_the_layers_before_and_after() {
    let fork = updated("ours();", "fixed();", "ours();");
    let shown = fork.ok(&["review"]).stdout;
    let parts = [
        "In 1 place, a layer discards",
        "@@ upstream ",
        "+fixed();\n\\ LOST: the line above\n",
        "@@ before ",
        "@@ after ",
        "-fixed();\n+ours();\n",
    ];
    let mut rest = shown.as_str();
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("{part} in {shown}"))
            .1;
    }
    // The finished code is the same, and that field says no more.
    assert_eq!(fork.json(0, &["review"])["layers"], serde_json::json!([]));
    for form in [&[][..], &["--json"]] {
        let stat = fork.ok(&[&["review", "--stat"], form].concat()).stdout;
        assert!(
            stat.contains("discards") && !stat.contains("fixed") && !stat.contains("n19"),
            "{stat}"
        );
    }
}

#[test]
fn a_change_that_followed_its_code_is_one_place() {
    let method = |name: &str, more: &str| {
        format!(
            "fn {name}() {{\n{}{more}{}}}\n",
            numbered(5).replace('n', name),
            numbered(5).replace('n', &name.repeat(2))
        )
    };
    let (long, added) = (method("b", &numbered(30)), "    ours();\n");
    let fork = Fixture::bootstrapped("", &[("a.rs", method("a", "") + &long)]);
    fork.write("fork/a.rs", method("a", added) + &long);
    fork.ok(&["extract-patches"]);
    fork.commit("start");
    fork.write("../next/a.rs", long.clone() + &method("a", ""));
    fork.run(&["rebase", "--onto", "../next"]);
    fork.write("fork/a.rs", long + &method("a", added));
    fork.ok(&["rebase", "--continue"]);
    assert_eq!(outcomes(&fork), ["same"]);
}

#[test]
fn what_is_lost_with_a_whole_file_is_said() {
    let fork = Fixture::bootstrapped(
        "",
        &[
            ("gone.rs", numbered(9).as_str()),
            ("logo.png", "\0old"),
            ("patched.rs", "a();\nb();\n"),
        ],
    );
    fork.remove("fork/gone.rs");
    fork.write("fork/logo.png", "\0ours");
    fork.edit("fork/patched.rs", "b();", "ours();");
    fork.ok(&["extract-patches"]);
    fork.commit("start");
    fork.edit("baseline/gone.rs", "n5();", "fixed();");
    fork.write("baseline/logo.png", "\0new");
    fork.remove("baseline/patched.rs");
    fork.remove("patches/patched.rs.patch");
    fork.ok(&["lock"]);
    assert_eq!(
        outcomes(&fork),
        ["discards-upstream", "discards-upstream", "drops-own"]
    );
    let shown = fork.ok(&["review"]).stdout;
    assert!(
        shown.contains("+fixed();")
            && shown.contains("-ours();")
            && shown.contains("# Upstream deleted"),
        "{shown}"
    );
}

/// A committed fork whose layer turns `game` into `ours` in `a.rs`. The update changes the first line of
/// `upstream_file`, and leaves `resolved` in place of `ours`.
fn updated_elsewhere(upstream_file: &str, [game, ours, resolved]: [&str; 3]) -> Fixture {
    let with = |text: &str| numbered(40).replace("n20();\n", text);
    let fork = Fixture::bootstrapped("", &[("a.rs", with(game)), ("b.rs", numbered(9))]);
    fork.write("fork/a.rs", with(ours));
    fork.ok(&["extract-patches"]);
    fork.commit("start");
    fork.write("../next/a.rs", with(game));
    fork.write("../next/b.rs", numbered(9));
    fork.edit(&format!("../next/{upstream_file}"), "n1();", "first();");
    fork.ok(&["rebase", "--onto", "../next"]);
    fork.edit(
        "fork/a.rs",
        &format!("n19();\n{ours}"),
        &format!("n19();\n{resolved}"),
    );
    fork.ok(&["extract-patches"]);
    fork
}

#[test]
fn a_change_that_is_lost_far_from_upstreams_changes_is_a_loss() {
    let cases: [([&str; 3], &[&str]); 11] = [
        (
            ["", "lock(world);\nunlock(world);\n", "lock(world);\n"],
            &["drops-own", "unlock(world);"],
        ),
        (
            ["", "ban(player);\n", "// ban(player);\n"],
            &["drops-own", "ban(player);"],
        ),
        (
            ["if a {}\n", "if a && b && !c {}\n", "if a && b {}\n"],
            &["drops-own", "if a && b && !c {}"],
        ),
        (
            ["if a > b {}\n", "if a >= b {}\n", "if a > b {} // why\n"],
            &["drops-own", "if a >= b {}"],
        ),
        (
            ["", "// Tag start\nrest(player);\n// Tag end\n", ""],
            &["drops-own", "rest(player);"],
        ),
        // The game has this line too, further down.
        (["", "n35();\n", ""], &["drops-own", "n35();"]),
        (
            ["phone_home();\n", "// Tag: no\n", "phone_home();\n"],
            &["drops-own", "phone_home();"],
        ),
        (
            ["dig(1, deep);\n", "dig(1);\n", "dig(1, deep);\n"],
            &["drops-own", "dig(1, deep);"],
        ),
        (["", "rest(player, 1);\n", "rest(player, 2);\n"], &[]),
        (
            ["", "rest(player); // why\n", "rest(player); // because\n"],
            &[],
        ),
        (["dig();\n", "dig(); log();\n", "dig();\nlog();\n"], &[]),
    ];
    for (texts, expected) in cases {
        for upstream_file in ["a.rs", "b.rs"] {
            assert_eq!(
                outcomes(&updated_elsewhere(upstream_file, texts)),
                expected,
                "{texts:?} {upstream_file}"
            );
        }
    }
}

#[test]
fn a_change_is_not_lost_by_moving_to_another_layer_or_without_an_update() {
    let fork = crate::two_layers();
    fork.edit("fork/a.rs", "n30();\n", "");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork.commit("a deletion");
    let (updated, taken_back) = (fork.copy(), fork);
    updated.ok(&["layer", "squash", "high", "--into", "low"]);
    updated.edit("baseline/b.rs", "other1();", "first();");
    updated.ok(&["lock"]);
    assert_eq!(outcomes(&updated), [""; 0]);

    crate::change(&taken_back, "high", "twenty(); // Tag: high", "n20();");
    assert_eq!(outcomes(&taken_back), [""; 0]);
}

#[test]
fn the_old_version_of_a_game_that_git_ignores_is_found_in_the_history_or_in_a_folder() {
    let fork = Fixture::bootstrapped("", &[("a.rs", numbered(40)), ("gone.rs", numbered(3))]);
    fork.write(".gitignore", "/fork/\n/.patcher/\n/baseline/\n");
    fork.edit("fork/a.rs", "n20();", "ours();");
    fork.ok(&["extract-patches"]);
    fork.commit("start");
    fork.write("../next/a.rs", numbered(40).replace("n20();", "fixed();"));
    fork.write("../next/new.rs", "new();\n");
    fork.exits(1, &["rebase", "--onto", "../next"]);
    fork.ok(&["resolve", "fork/a.rs", "--ours"]);
    fork.ok(&["rebase", "--continue"]);
    assert_eq!(outcomes(&fork), ["discards-upstream", "fixed();"]);
    let review = fork.json(0, &["review"]);
    assert_eq!(
        review["baseline"],
        serde_json::json!({ "modified": 1, "added": 1, "deleted": 1 })
    );
    assert_eq!(review["diagnostics"], serde_json::json!([]));

    // A new side that was made for another version of the game is still an error.
    fork.commit("update");
    let errors = fork.exits(1, &["review", "HEAD", "HEAD~"]).stderr;
    assert!(
        errors.contains("folder aside") && errors.matches("error[").count() == 1,
        "{errors}"
    );
    fork.remove(".patcher/history");
    let warnings = fork.ok(&["review", "HEAD~"]).stderr;
    assert!(
        warnings.contains("--old-baseline") && warnings.matches("warning[").count() == 1,
        "{warnings}"
    );

    fork.write("../old/a.rs", numbered(40));
    fork.exits(2, &["review", "HEAD~", "--old-baseline", "../nowhere"]);
    let review = || fork.ok(&["review", "HEAD~", "--old-baseline", "../old"]);
    assert!(review().stderr.contains("baseline-changed"));
    fork.write("../old/gone.rs", numbered(3));
    assert!(review().stderr.is_empty() && review().stdout.contains("a layer discards"));
}

#[test]
fn a_deleted_file_that_upstream_moves_and_changes_is_a_loss() {
    let fork = Fixture::bootstrapped(
        "",
        &[("old/a.rs", numbered(30)), ("b.rs", "b();\n".to_owned())],
    );
    fork.remove("fork/old/a.rs");
    fork.ok(&["extract-patches"]);
    fork.commit("start");
    fork.write("../next/b.rs", "b();\n");
    fork.write(
        "../next/new/a.rs",
        numbered(30).replace("n5();", "fixed();"),
    );
    fork.exits(1, &["rebase", "--onto", "../next"]);
    fork.ok(&["resolve", "fork/new/a.rs", "--ours"]);
    fork.ok(&["rebase", "--continue"]);
    assert_eq!(outcomes(&fork), ["discards-upstream"]);
}
