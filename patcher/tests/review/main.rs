//! `patcher review`.

#[path = "../common/mod.rs"]
mod common;

#[cfg(unix)]
mod browser;
mod changes;
mod formats;
#[cfg(unix)]
mod page;
mod page_data;
mod update;

use common::{Fixture, MARKERS, numbered};

const HOSTILE: &str = "</td></table></script><script>document.title = 'ran'</script><img src=x onerror=alert(1)> &amp; ```";

/// A committed fork in which `low` changes line 5 of `a.rs`, and `high` line 20.
fn two_layers() -> Fixture {
    let other: String = (1..=20)
        .map(|number| format!("other{number}();\n"))
        .collect();
    let baseline = [
        ("a.rs", numbered(40)),
        ("b.rs", other),
        ("logo.png", "\0old".to_owned()),
    ];
    let fork = Fixture::bootstrapped(
        &format!("layers = [\"low\", \"high\"]\n{MARKERS}level = \"warn\""),
        &baseline,
    );
    change(&fork, "low", "n5();", "five(); // Tag: low");
    change(&fork, "high", "n20();", "twenty(); // Tag: high");
    fork.commit("start");
    fork
}

fn change(fork: &Fixture, layer: &str, old: &str, new: &str) {
    fork.edit("fork/a.rs", old, new);
    fork.ok(&["extract-patches", "--layer", layer]);
}

/// Each file of each layer as `layer: kind path`, then its changed lines.
#[track_caller]
fn outline(fork: &Fixture, revisions: &[&str]) -> Vec<String> {
    let items = |value: &serde_json::Value| value.as_array().cloned().unwrap_or_default();
    let mut outline = Vec::new();
    for layer in items(&fork.json(0, &[&["review"], revisions].concat())["layers"]) {
        for file in items(&layer["files"]) {
            outline.push(
                format!("{}: {} {}", layer["name"], file["kind"], file["path"]).replace('"', ""),
            );
            let lines = items(&file["hunks"])
                .into_iter()
                .flat_map(|hunk| items(&hunk["lines"]));
            outline.extend(lines.filter(|line| line["kind"] != "context").map(|line| {
                format!(
                    "{}{}",
                    if line["kind"] == "added" { '+' } else { '-' },
                    line["text"].as_str().unwrap()
                )
            }));
        }
    }
    outline
}
