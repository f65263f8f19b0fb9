//! Runs every command in one story, as text and as JSON, and compares all output with `transcript.txt`.
//!
//! Text may be reworded, and JSON may gain fields. To take over such a change, run this with `BLESS=1`, and read the diff.

use std::fmt::Write;

use crate::common::{Fixture, numbered};

struct Story {
    fork: Fixture,
    told: String,
}

impl Story {
    fn run(&mut self, line: &str) {
        let words: Vec<&str> = line.split(' ').collect();
        let copy = self.fork.copy();
        let (json, text) = (
            copy.run(&[&words[..], &["--json"]].concat()),
            self.fork.run(&words),
        );
        assert_eq!(json.status, text.status, "{line}");
        let root = serde_json::to_string(&copy.root).unwrap();
        let json = json.stdout.replace(root.trim_matches('"'), "ROOT");
        write!(
            self.told,
            "$ patcher {line}\n{}{}exit {}\n{json}\n",
            text.stderr, text.stdout, text.status
        )
        .unwrap();
    }

    fn show(&mut self, folder: &str) {
        for (name, content) in self.fork.files(folder) {
            let name = if name.is_empty() {
                folder.to_owned()
            } else {
                format!("{folder}/{name}")
            };
            write!(self.told, "$ cat {name}\n{content}\n").unwrap();
        }
    }

    /// With a fixed date, so that the ids are the same in every run.
    fn commit(&self) {
        self.fork.git(&["init", "-qb", "main"]);
        self.fork.git(&["add", "-A"]);
        let mut commit = self.fork.tool("git");
        let dated =
            ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2026-01-01T00:00:00Z"));
        assert!(
            commit
                .args(["commit", "-qm", "Work"])
                .envs(dated)
                .status()
                .unwrap()
                .success()
        );
    }
}

#[test]
fn every_command_says_what_it_did() {
    let mut story = Story {
        fork: Fixture::empty(),
        told: String::new(),
    };
    let fork = story.fork.beside("a fork");
    fork.write("baseline/a.rs", numbered(30));
    fork.write("baseline/old.rs", "old\n");
    for line in [
        "status",
        "init --baseline baseline --tag Tag",
        "status",
        "bootstrap",
        "bootstrap",
    ] {
        story.run(line);
    }

    fork.edit("fork/a.rs", "n5();", "five();");
    fork.write("fork/new.rs", "new\n");
    fork.remove("fork/old.rs");
    let daily = [
        "status",
        "diff",
        "extract-patches",
        "extract-patches --add-markers why --check",
        "extract-patches --add-markers why",
        "extract-patches",
        "layer new high --summary Upper",
    ];
    daily.into_iter().for_each(|line| story.run(line));
    story.commit();
    fork.edit("fork/a.rs", "n20();", "twenty(); // Tag: twenty");
    let layers = [
        "extract-patches",
        "extract-patches --layer high",
        "blame fork/new.rs",
        "review HEAD",
        "review HEAD --stat --format markdown",
        "layer rename main low",
        "layer move low",
        "layer move high",
        "layer list",
        "bootstrap --upto low",
        "status",
        "bootstrap",
        "mod new extra --patch",
        "mod disable extra",
        "mod list",
        "mod pack extra",
        "mod add extra-0.1.0.zip",
        "mod add extra-0.1.0.zip --replace",
        "verify --no-build",
        "verify --rev HEAD --no-build --format markdown",
        "export mailbox mail",
        "export series quilt/series",
        "export tree copy",
    ];
    layers.into_iter().for_each(|line| story.run(line));
    story.show("mail");

    fork.edit("patches/high/a.rs.patch", "@@ -18,7", "@@ -18,9");
    ["bootstrap", "verify --no-build --format github", "repair"]
        .into_iter()
        .for_each(|line| story.run(line));
    fork.edit("copy/a.rs", "n27();", "copied(); // Tag");
    story.run("import tree copy --layer high");
    fork.edit("fork/a.rs", "n1();", "discarded();");
    [
        "bootstrap --force",
        "layer remove high",
        "layer remove high --force",
        "bootstrap",
    ]
    .into_iter()
    .for_each(|line| story.run(line));
    ["import mailbox mail/0002-high.patch", "layer squash high"]
        .into_iter()
        .for_each(|line| story.run(line));

    fork.write("next/a.rs", numbered(31).replace("n5();", "theirs();"));
    let upstream = [
        "bootstrap",
        "rebase",
        "rebase --onto next --dry-run",
        "rebase --onto next",
        "status",
        "bootstrap",
        "rebase --continue",
        "resolve fork/a.rs --theirs",
        "restore fork/a.rs",
        "rebase --abort",
        "rebase --onto next",
        "rebase --park",
        "verify --no-build",
        "lock",
    ];
    upstream.into_iter().for_each(|line| story.run(line));
    for stored in [
        "patcher.toml",
        "patcher.lock",
        ".gitignore",
        ".gitattributes",
        "patches",
        "mods",
        "rebase-parked",
    ] {
        story.show(stored);
    }

    let told = story.told.replace(&fork.root.display().to_string(), "ROOT");
    let golden =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/transcript.txt");
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(&golden, &told).unwrap();
    }
    let expected = std::fs::read_to_string(golden).unwrap();
    assert!(
        told == expected,
        "{}",
        similar::TextDiff::from_lines(&expected, &told).unified_diff()
    );
}
