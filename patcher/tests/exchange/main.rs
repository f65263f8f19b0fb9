//! `import`, `export` and `adopt`, checked against git and quilt.

#[path = "../common/mod.rs"]
mod common;

mod adopt;
mod adopt_forks;
mod adopt_mail;
mod dialects;
mod export;
mod export_one_layer;
mod git_fork;
mod import_patches;
mod import_tree;
mod quilt;

use common::{BOM, Fixture, crlf, numbered, utf16};

/// Bytes that are binary, and too irregular to compress away.
fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    [0].into_iter()
        .chain(std::iter::repeat_with(|| random.u8(..)).take(length))
        .collect()
}

fn words(word: &str, count: usize) -> String {
    numbered(count).replace('n', word)
}

/// A file of each kind that patches have trouble with.
fn awkward_baseline() -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("a.rs", numbered(30).into()),
        (
            "windows.cs",
            format!("{BOM}{}", crlf(&words("w", 30))).into(),
        ),
        ("wide.txt", utf16(&crlf(&words("u", 5)))),
        ("latin.txt", b"gr\xf6\xdfe\nzwei\n".to_vec()),
        ("moves.rs", words("m", 20).into()),
        ("goes.rs", words("g", 5).into()),
        ("empty", Vec::new()),
        ("with space/é.txt", "-- a/x\n\nlast".into()),
        ("picture.bin", noise(1, 3000)),
        ("run.sh", "true\n".into()),
    ]
}

/// The first of two steps that change every file of [`awkward_baseline`] in `folder`.
fn first_changes(fixture: &Fixture, folder: &str) {
    let path = |name: &str| format!("{folder}/{name}");
    fixture.edit(&path("a.rs"), "n5();", "five(); ");
    fixture.edit(
        &path("windows.cs"),
        "w1();",
        &format!("first(a = {});", "long ".repeat(30)),
    );
    fixture.write(&path("wide.txt"), utf16(&crlf(&words("u", 6))));
    fixture.write(&path("latin.txt"), b"gr\xf6\xdfer\nzwei\n");
    fixture.write(&path("with space/é.txt"), "++ b/x\n\nlast");
    fixture.write(
        &path("picture.bin"),
        [noise(1, 3000), noise(2, 40)].concat(),
    );
    fixture.write(&path("new/ours.txt"), "mixed\r\nends\n");
    fixture.write(&path("new/nothing"), "");
    fixture.write(&path(".gitignore"), "*.log\n");
    fixture.remove(&path("goes.rs"));
}

fn second_changes(fixture: &Fixture, folder: &str) {
    let path = |name: &str| format!("{folder}/{name}");
    fixture.edit(&path("a.rs"), "five(); ", "5();");
    fixture.edit(&path("windows.cs"), "w30();\r\n", "w30();\r\nend();\r\n");
    fixture.write(&path("new/ours.txt"), "mixed\r\nends\nagain\n");
    fixture.write(&path("new/sound.bin"), noise(3, 100));
    fixture.write(&path("moved/here.rs"), words("m", 21));
    fixture.remove(&path("moves.rs"));
    fixture.remove(&path("empty"));
    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};
        std::fs::set_permissions(
            fixture.path(&path("run.sh")),
            PermissionsExt::from_mode(0o755),
        )
        .unwrap();
        symlink("a.rs", fixture.path(&path("link"))).unwrap();
    }
}

/// Requires the same files, run bits and links.
#[track_caller]
fn assert_same_tree(ours: (&Fixture, &str), theirs: (&Fixture, &str)) {
    let files = |(fixture, folder): (&Fixture, &str)| {
        let mut files = fixture.files(folder);
        files.retain(|name, _| !name.starts_with(".pc/") && !name.starts_with("patches/"));
        files
    };
    assert_eq!(files(ours), files(theirs));
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let extras = |(fixture, folder): (&Fixture, &str)| {
            let script = fixture.path(folder).join("run.sh").metadata().ok();
            (
                script.map(|metadata| metadata.mode() & 0o100),
                fixture.path(folder).join("link").read_link().ok(),
            )
        };
        assert_eq!(extras(ours), extras(theirs));
    }
}

const FIRST_INFO: &str = r#"format = 1
summary = "Größere Höhlen, und eine Betreffzeile, die länger ist als ein kodiertes Wort"
author = "Zoë Example <zoe@example.invalid>"
date = "2024-02-29T23:30:00-03:30"
notes = """
Why it is done.

A second paragraph, naïvely."""
"#;

/// A fork whose layers `first` and `second` make those two steps.
fn awkward_fork() -> Fixture {
    let fork = Fixture::bootstrapped(
        "layers = [\"patches/first\", \"patches/second\"]",
        &awkward_baseline(),
    );
    first_changes(&fork, "fork");
    fork.ok(&["extract-patches", "--layer", "first"]);
    second_changes(&fork, "fork");
    fork.ok(&["extract-patches", "--layer", "second"]);
    fork.write("patches/first/layer.toml", FIRST_INFO);
    fork
}

/// A copy of the fork's baseline, beside it.
fn pristine(fork: &Fixture, name: &str) -> Fixture {
    let copy = fork.beside(name);
    common::copy_folder(&fork.path("baseline"), &copy.root);
    copy
}

/// A fork with the same baseline and no patches, beside it.
fn unpatched(fork: &Fixture, name: &str) -> Fixture {
    let other = fork.beside(name);
    common::copy_folder(&fork.path("baseline"), &other.path("baseline"));
    other.ok(&["init", "--baseline", "baseline"]);
    other.ok(&["bootstrap"]);
    other
}

/// Everything that people keep, and the tree.
fn snapshot(fork: &Fixture) -> common::Files {
    let mut files = fork.files(".");
    files.retain(|name, _| !name.starts_with(".patcher/"));
    files
}
