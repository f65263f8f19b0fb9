//! What `patcher bench` measures, and how it reports that.

use serde_json::{Value, json};

use crate::common::{Fixture, act_file, numbered};

pub const CAVES: &str = "measures = { caves = 'caves (\\S+)' }\n";

/// A fork with the layers `low` and `high`, which change lines 2 and 8 of `a.rs` to their names.
/// Its benchmark plays `script`, and `keys` follow `run` in the settings.
pub fn benched(checks: &str, keys: &str, script: &str) -> Fixture {
    let settings = format!(
        "layers = [\"patches/low\", \"patches/high\"]\nignore = [\"out/\"]\n[checks]\n{checks}\n[checks.bench]\nrun = {}\n{keys}",
        act_file("../bench.act")
    );
    let fork = Fixture::new(&settings, &[("a.rs", numbered(9))]);
    fork.write("bench.act", script);
    fork.write(
        "patches/low/a.rs.patch",
        "@@ -1,3 +1,3 @@\n n1();\n-n2();\n+low();\n n3();\n",
    );
    fork.write(
        "patches/high/a.rs.patch",
        "@@ -7,3 +7,3 @@\n n7();\n-n8();\n+high();\n n9();\n",
    );
    fork
}

/// Prints 60 for the baseline, 20 with `low`, and 10 with `high` too.
pub const BY_LAYER: &str = "lacks a.rs low; say caves 60
                            has a.rs low; lacks a.rs high; say caves 20
                            has a.rs high; say caves 10";

/// Returns the runs of the first measure, before and after.
pub fn runs(report: &Value) -> Value {
    json!([
        report["measures"][0]["before"],
        report["measures"][0]["after"]
    ])
}

/// A fork whose runs print `values` in turn, whichever side they are of.
fn printing(keys: &str, values: &str) -> Fixture {
    let fork = benched("", keys, "take-line $SCRATCH/values; say caves $LINE");
    fork.write("../values", values.replace(' ', "\n") + "\n");
    fork
}

#[test]
fn the_sides_are_the_baseline_and_the_fork_or_those_around_a_layer() {
    let fork = benched("", &format!("{CAVES}runs = 2"), BY_LAYER);
    let report = fork
        .beside("elsewhere")
        .json(0, &["bench", "-C", "../a fork/patches"]);
    assert_eq!(runs(&report), json!([[60.0, 60.0], [10.0, 10.0]]));
    assert_eq!(report["before"]["name"], "the baseline");
    assert_eq!(report["measures"][1]["name"], "wall");
    assert!(report["measures"][1]["after"][1].as_f64().unwrap() > 0.0);
    assert_eq!(report["machine"]["system"], std::env::consts::OS);

    let of_layer = |name| runs(&fork.json(0, &["bench", "--layer", name, "--runs", "1"]));
    assert_eq!(of_layer("low"), json!([[60.0], [20.0]]));
    assert_eq!(of_layer("high"), json!([[20.0], [10.0]]));
    assert_eq!(
        fork.diagnostics(2, &["bench", "--layer", "none"]),
        ["usage"]
    );
}

#[test]
fn a_mod_is_measured_only_when_it_is_named_and_is_linked_then() {
    let keys = format!(
        "{CAVES}runs = 1\n[mods]\nlink = \"mods/.link\"\nbuild = {}",
        crate::common::act("copy mods.txt ../../fork/linked")
    );
    let fork = benched(
        "",
        &keys,
        "lacks linked; say caves 1\nhas linked fog; say caves 2",
    );
    fork.write("mods/.link/mods.txt", "{{mod.name}}\n");
    fork.write(
        "mods/fog/mod.toml",
        "format = 1\nname = \"fog\"\nversion = \"1.0.0\"\n",
    );
    assert_eq!(runs(&fork.json(0, &["bench"])), json!([[1.0], [1.0]]));
    assert_eq!(
        runs(&fork.json(0, &["bench", "--layer", "fog"])),
        json!([[1.0], [2.0]])
    );
}

#[test]
fn the_sides_take_turns_and_are_summed_up() {
    let report = printing(CAVES, "10 4 12 5 14 6").json(0, &["bench"]);
    assert_eq!(
        report["measures"][0],
        json!({
            "name": "caves",
            "before": [10.0, 12.0, 14.0],
            "after": [4.0, 5.0, 6.0],
            "mean": { "before": 12.0, "after": 5.0 },
            "deviation": { "before": 2.0, "after": 1.0 },
            "ratio": 2.4,
            "within_noise": false,
        })
    );
}

#[test]
fn a_difference_is_within_the_noise_unless_welchs_test_finds_it() {
    for (values, is_noise) in [
        // With equal deviations of 1 there are four degrees of freedom, and the limit is 2.267.
        ("9 11.2 10 12.2 11 13.2", true),
        ("9 11.3 10 12.3 11 13.3", false),
        // If only one side deviates there are two, and the limit is 2.484.
        ("9 12.4 10 12.4 11 12.4", true),
        ("0.1 0.1 0.1 0.1 0.1 0.1", true),
    ] {
        let report = printing(CAVES, values).json(0, &["bench"]);
        assert_eq!(report["measures"][0]["within_noise"], is_noise, "{values}");
    }
}

#[test]
fn the_text_has_the_runs_and_says_what_they_cannot_show() {
    let said = printing(CAVES, "9 10 10 11 11 12.5").ok(&["bench"]);
    let words = Vec::from_iter(said.stdout.split_whitespace()).join(" ");
    let rows =
        "caves before 9, 10, 11 10.00 1.00 after 10, 11, 12.5 11.17 1.26 0.896, within the noise";
    assert!(words.contains(rows), "{said:?}");
    assert!(said.stderr.contains("Run 3 of 3: the fork"), "{said:?}");

    let said = printing(CAVES, "5 0").ok(&["bench", "--runs", "1"]).stdout;
    assert!(
        said.contains("not enough to tell a real difference from noise"),
        "{said}"
    );
    assert!(!said.contains("inf") && !said.contains("NaN"), "{said}");
}

#[test]
fn the_forks_text_stays_text_in_markdown() {
    let keys = "runs = 1\nmeasures = { 'a|b @all' = 'caves (.*)' }\nsame = 'hash (.*)'";
    let fork = benched("", keys, "say caves 1; say hash `<img>` #1");
    let page = fork.ok(&["bench", "--format", "markdown"]).stdout;
    assert!(page.contains("\n| `a\\|b @all` | before | 1 |"), "{page}");
    assert!(page.contains("printed `` `<img>` #1 ``."), "{page}");
    assert!(page.contains(" --act-file ../bench.act`\n"), "{page}");
}

#[test]
fn edits_that_are_not_extracted_are_named_and_not_measured() {
    let fork = benched("", &format!("{CAVES}runs = 1"), BY_LAYER);
    fork.ok(&["bootstrap"]);
    assert_eq!(fork.diagnostics(0, &["bench"]), [""; 0]);
    fork.edit("fork/a.rs", "high", "other");
    let report = fork.json(0, &["bench"]);
    assert_eq!(runs(&report), json!([[60.0], [10.0]]));
    let warning = &report["diagnostics"][0];
    assert_eq!(warning["code"], "unextracted-edits");
    assert!(warning["message"].as_str().unwrap().contains("a.rs"));
}

/// The page's commands need a Unix shell.
#[cfg(unix)]
#[test]
fn the_manual_page_does_what_it_says() {
    use crate::common::{manual_page, output_of, script_and_shown};
    let page = manual_page("measuring.md");
    let (script, blocks) = script_and_shown(&page);
    let folder = Fixture::empty();
    let output = output_of(folder.tool("sh").args(["-ec", &script]));
    assert_eq!(output.status, 0, "{}", output.stderr);
    assert!(!blocks.is_empty());
    for shown in blocks {
        assert!(
            output.stdout.contains(shown),
            "{shown}\nis not in\n{}",
            output.stdout
        );
    }
}
