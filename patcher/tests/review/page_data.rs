//! What the page is given to show, which can be checked without a browser.

use serde_json::{Value, json};

use crate::common::{Fixture, numbered};
use crate::{change, two_layers};

const PAIRED: u64 = 32;
const RESPACED: u64 = 128;

/// A committed fork with the layers `low` and `high`, of a game that git ignores.
fn closed(baseline: &[(&str, String)]) -> Fixture {
    let fork = Fixture::bootstrapped("layers = [\"low\", \"high\"]", baseline);
    fork.write(".gitignore", "/fork/\n/.patcher/\n/baseline/\n/page.html\n");
    fork.commit("start");
    fork
}

fn page(fork: &Fixture, flags: &[&str]) -> String {
    fork.ok(&[&["review", "--html", "page.html"], flags].concat());
    fork.text("page.html")
}

/// How many of the lines `{prefix}1();` to `{prefix}200();` are in `page`.
fn lines_in(page: &str, prefix: &str) -> usize {
    (1..=200)
        .filter(|line| page.contains(&format!("\"{prefix}{line}();")))
        .count()
}

#[test]
fn a_closed_games_file_is_whole_in_the_page_only_if_asked() {
    let fork = closed(&[("a.rs", numbered(40))]);
    change(&fork, "low", "n20();", "twenty();");
    assert_eq!(lines_in(&page(&fork, &[]), "n"), 19);
    assert_eq!(lines_in(&page(&fork, &["--whole-files"]), "n"), 40);

    // The change under review cannot open the game by itself, by a setting or by committing it.
    let committed = fork.copy();
    fork.edit(
        "patcher.toml",
        "[[baseline]]",
        "[[baseline]]\npublic = true",
    );
    committed.git(&["add", "--force", "baseline"]);
    for fork in [fork, committed] {
        assert_eq!(lines_in(&page(&fork, &[]), "n"), 19);
        fork.commit("open");
        change(&fork, "low", "n31();", "more();");
        assert_eq!(lines_in(&page(&fork, &[]), "n"), 39);
    }
}

#[test]
fn no_more_than_half_of_a_closed_file_is_in_the_page_however_it_is_shown() {
    let named = |prefix, lines| numbered(lines).replace('n', prefix);
    let baseline = [
        ("small.rs", named("s", 6)),
        ("scattered.rs", named("c", 60)),
        ("grown.rs", named("g", 40)),
        ("a.rs", named("n", 60)),
        ("deleted.rs", named("d", 40)),
    ];
    let fork = closed(&baseline);
    fork.remove("fork/deleted.rs");
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.commit("a deletion");

    let mut next = baseline.clone();
    next[3].1 = next[3].1.replace("n30();\n", &named("u", 100));
    next[4].1 = named("e", 40);
    for (name, text) in next {
        fork.write(&format!("../next/{name}"), text);
    }
    fork.run(&["rebase", "--onto", "../next"]);
    fork.run(&["resolve", "fork/deleted.rs", "--ours"]);
    fork.run(&["rebase", "--continue"]);
    fork.edit("fork/small.rs", "s3();", "ours();");
    fork.edit("fork/grown.rs", "g20();\n", &named("ours", 200));
    for line in (5..60).step_by(8) {
        fork.edit("fork/scattered.rs", &format!("c{line}();"), "ours();");
    }
    change(&fork, "low", "n10();", "ten();");
    change(&fork, "high", "u50();", "fifty();");

    let page = page(&fork, &[]);
    let found = ["s", "c", "g", "d", "e", "ours"].map(|prefix| lines_in(&page, prefix));
    assert_eq!(found, [3, 21, 19, 20, 20, 200]);
    // The old version of `a.rs` has 60 lines. The new one has 159, since `n30();` is gone.
    let [old, added] = ["n", "u"].map(|prefix| lines_in(&page, prefix));
    assert!(
        (3..=30).contains(&old) && old - 1 + added <= 79,
        "{old} {added}"
    );
}

#[test]
fn the_page_and_the_command_say_how_much_of_the_game_is_quoted() {
    let fork = closed(&[
        ("a.rs", numbered(100)),
        ("b.rs", "b1();\nb2();\nb3();\n".to_owned()),
    ]);
    fork.edit("fork/b.rs", "b1();\nb2();", "ours();");
    change(&fork, "low", "n50();", "fifty();");
    let sentence = "49 lines of the game's code, from 2 files. That is 48% of the code in those files. \
                    It contains more than half of 1 file.";
    assert!(
        fork.ok(&["review", "--html", "page.html"])
            .stdout
            .contains(sentence)
    );
    let page = fork.text("page.html");
    assert!(page.contains("from 2 files. That is 48%"));
    // The lines that a layer changes are never left out.
    assert_eq!([lines_in(&page, "n"), lines_in(&page, "b")], [47, 2]);
    assert_eq!(
        fork.json(0, &["review", "--html", "page.html"])["quoted"],
        json!({ "lines": 49, "files": 2, "lines_in_files": 103, "files_over_half": 1 })
    );
}

/// What the mark "Read" is kept under, for each file of the page.
fn digests(fork: &Fixture) -> Vec<String> {
    let page = page(fork, &[]);
    let rests = page.split("data-digest=\"").skip(1);
    rests
        .map(|rest| rest.split('"').next().unwrap().to_owned())
        .collect()
}

#[test]
fn a_mark_belongs_to_the_change_that_was_read() {
    let fork = two_layers();
    change(&fork, "low", "n10();", "ten();");
    change(&fork, "low", "n30();\n", "n30();\ncheck();\n");
    let read = digests(&fork).remove(0);

    // Another layer shifts the lines, and changes the context and the neighbouring line.
    change(&fork, "high", "n1();", "one();\nand_more();");
    change(&fork, "high", "n11();", "eleven();");
    assert_eq!(digests(&fork)[0], read);

    let renamed = fork.copy();
    renamed.ok(&["layer", "rename", "low", "lowest"]);
    assert_eq!(digests(&renamed)[0], read);
    let squashed = fork.copy();
    squashed.ok(&["layer", "squash", "high", "--into", "low"]);
    assert!(!digests(&squashed).contains(&read));
    change(&fork, "low", "check();\nn31();\n", "n31();\ncheck();\n");
    assert!(!digests(&fork).contains(&read));
}

/// The lines of the first file that have `flag`, after the layer turned `old` into `new`.
fn lines_with(flag: u64, old: &str, new: &str) -> Vec<String> {
    let fork = Fixture::bootstrapped("", &[("a.rs", old)]);
    fork.commit("start");
    fork.write("fork/a.rs", new);
    fork.ok(&["extract-patches"]);
    let page = page(&fork, &[]);
    let data = page.split("type=\"application/json\">").nth(1).unwrap();
    let data: Value = serde_json::from_str(data.split("</script>").next().unwrap()).unwrap();
    let lines = data[0]["own"]["lines"].as_array().unwrap().iter();
    let flagged = lines.filter(|line| line[0].as_u64().unwrap() & flag != 0);
    flagged
        .map(|line| line[3].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_removed_line_is_paired_with_its_most_similar_replacement() {
    let (old, new) = (
        "send(player, packet);",
        "send(player, checked(packet)); // Tag: a long reason for it",
    );
    let far_away = "other = 1;\n".repeat(90);
    for decoy in [
        "log(player, packet);\n",
        "// send(player, packet);\n",
        &far_away,
    ] {
        assert_eq!(
            lines_with(PAIRED, &format!("{old}\n"), &format!("{decoy}{new}\n")),
            [old, new]
        );
    }
    assert_eq!(lines_with(PAIRED, "dig(1);\n", "fill(2);\n"), [""; 0]);
    assert_eq!(
        lines_with(
            RESPACED,
            "a(1,2);\nb(3);\n",
            "if x {\n\ta(1, 2);\n\tb(4);\n}\n"
        ),
        ["a(1,2);", "\ta(1, 2);"]
    );
}

#[test]
fn upstreams_changes_to_a_copied_file_are_not_the_layers() {
    let fork = closed(&[("a.rs", numbered(60))]);
    fork.write("fork/copy.rs", numbered(60));
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.commit("a copy");
    let kept = numbered(60).split_off(numbered(40).len());
    fork.write("../next/a.rs", numbered(40).replace('n', "u") + &kept);
    fork.ok(&["rebase", "--onto", "../next"]);
    assert_eq!(crate::outline(&fork, &[]), [""; 0]);
    // The layer's own edits are shown, even if upstream wrote the same text elsewhere.
    fork.edit("fork/copy.rs", "n55();", "u3();");
    fork.ok(&["extract-patches"]);
    let outline = crate::outline(&fork, &[]);
    assert!(
        outline.ends_with(&["-n55();".to_owned(), "+u3();".to_owned()]),
        "{outline:?}"
    );
    assert!(lines_in(&page(&fork, &[]), "u") < 30);
}

#[test]
fn many_overlaps_do_not_each_carry_a_long_stretch_of_the_file() {
    // The layer changes every `step`th line from line 500 on, and upstream the line two below each of those.
    let copies_of_a_line = |step: usize, line: &str| {
        let changed = |offset: usize| {
            let lines = (500 + offset..1000).step_by(step);
            lines.fold(numbered(1000), |text, at| {
                text.replace(&format!("n{at}();"), &format!("changed{at}();"))
            })
        };
        let fork = Fixture::bootstrapped("", &[("a.rs", numbered(1000))]);
        fork.write("fork/a.rs", changed(0));
        fork.ok(&["extract-patches"]);
        fork.commit("start");
        fork.write("../next/a.rs", changed(2));
        fork.ok(&["rebase", "--onto", "../next"]);
        page(&fork, &["--whole-files"]).matches(line).count()
    };
    // A single overlap has a far line in each of its three diffs.
    assert_eq!(copies_of_a_line(1000, "n590();"), 3);
    let copies = copies_of_a_line(10, "n755();");
    assert!((3..=18).contains(&copies), "{copies}");
}
