//! `layer show`.

use serde_json::json;

use crate::common::numbered;
use crate::stacked;

#[test]
fn git_applies_what_is_shown_to_the_layers_below() {
    let fork = stacked("");
    fork.write(
        "patches/high/layer.toml",
        "summary = \"Taller\"\nnotes = \"\"\"\n--- a/no.diff\n+++ b/no.diff\n@@ -1 +1 @@\n\"\"\"\n",
    );
    fork.remove("fork/sub/b.rs");
    fork.write("fork/moved.rs", numbered(9));
    fork.write("fork/new.rs", "ours\n");
    fork.ok(&["extract-patches", "--layer", "high"]);
    let (whole, shown) = (
        fork.files("fork"),
        fork.ok(&["layer", "show", "high"]).stdout,
    );
    assert!(
        shown.contains("    Taller\n") && shown.contains("rename from sub/b.rs"),
        "{shown}"
    );
    fork.write("high.diff", shown);
    fork.ok(&["bootstrap", "--upto", "mid"]);
    fork.git(&["apply", "--directory=fork", "high.diff"]);
    assert_eq!(fork.files("fork"), whole);
}

#[test]
fn the_stat_counts_lines() {
    let fork = stacked("");
    assert_eq!(
        fork.json(0, &["layer", "show", "low"])["files"],
        json!([{ "path": "a.rs", "added": 2, "removed": 2 }])
    );
    assert!(
        fork.ok(&["layer", "show", "low", "--stat"])
            .stdout
            .ends_with("+2     -2  a.rs\n1 file, +2 -2\n")
    );
    fork.exits(2, &["layer", "show", "none"]);
}
