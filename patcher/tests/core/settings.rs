//! `patcher.toml`, the lock and `init`.

use crate::common::{Fixture, crlf, numbered};
use crate::simple;

#[test]
fn init_starts_a_fork_and_adds_to_existing_git_files() {
    let fork = Fixture::empty();
    fork.write("the engine/Cargo.toml", "a = 1\n");
    fork.write(".gitignore", crlf("*.log\n/fork/"));
    fork.ok(&["init", "--baseline", "./the engine/", "--tag", "Mine"]);
    assert_eq!(
        fork.text(".gitignore"),
        crlf("*.log\n/fork/\n/.patcher/\n/the engine/\n")
    );
    fork.ok(&["bootstrap"]);
    fork.write("fork/target/out", "built");
    fork.write("fork/Cargo.toml", "a = 2\n");
    assert_eq!(
        fork.diagnostics(1, &["extract-patches"]),
        ["marker-missing fork/Cargo.toml:1"]
    );
    fork.commit("start");
    assert_eq!(
        fork.git(&["check-attr", "text", "whitespace", "--", "patches/a.patch"])
            .matches("unset")
            .count(),
        2
    );
    fork.exits(2, &["init", "--baseline", "the engine"]);

    for bad in [".", "missing"] {
        let other = Fixture::empty();
        other.exits(2, &["init", "--baseline", bad]);
        assert_eq!(other.names("."), [""; 0]);
    }
}

#[test]
fn bad_settings_are_named_with_their_line() {
    let cases = [
        ("layer = []", "`layer`"),
        ("layers = []", "at least one layer"),
        ("layers = [\"a/x\", \"b/x\"]", "named `x`"),
        ("layers = [\"p\", \"p/x\"]", "overlaps with the layer"),
        ("default_layer = \"none\"", "`none`"),
        ("tree = \".\"", "the tree `.`"),
        ("tree = \"x/../baseline/sub\"", "the baseline"),
        ("tree = \".git\"", "`.git`"),
        ("ignore = \"target/\"", "sequence"),
        ("markers = { tags = [] }", "`tags`"),
        ("markers = { tags = [\"T\"], level = \"loud\" }", "`loud`"),
        (
            "text = { encodings = { \"*\" = \"klingon\" } }",
            "`klingon`",
        ),
        ("diff = { context = -1 }", "-1"),
    ];
    for (line, cause) in cases {
        let fork = Fixture::new(line, &[("a.rs", "a\n")]);
        let error = &fork.json(2, &["bootstrap", "--force"])["diagnostics"][0];
        assert_eq!(
            (&error["file"], &error["line"]),
            (&"patcher.toml".into(), &2.into()),
            "{line}"
        );
        assert!(
            error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }
    assert_eq!(Fixture::empty().diagnostics(2, &["status"]), ["no-fork"]);
}

#[test]
fn an_error_points_at_its_own_key_and_not_at_the_same_word_elsewhere() {
    let start = "format = 1\nlayers = [\"airstrip/tags\", \"dir/x\"]\n\
                 [[baseline]]\nname = \"a\"\npath = \"a\"\nremove = [\"*.log\"]\n\
                 [[baseline]]\nname = \"b\"\npath = \"b\"\n";
    for (end, expected) in [
        ("strip = 1", "bad-setting patcher.toml:10"),
        (
            "remove = [\n\"b.rs\",\n\"*.log\"]",
            "rule-matches-nothing patcher.toml:12",
        ),
        ("[markers]\ntags = []", "bad-setting patcher.toml:11"),
        (
            "[[baseline]]\nname = \"a\"\npath = \"c\"",
            "bad-setting patcher.toml:10",
        ),
        (
            "replace = [\n{ files = \"*\", find = \"b\", with = \"c\" },\n{ files = \"*\", find = \"b\", with = \"d\" }]",
            "rule-matches-nothing patcher.toml:12",
        ),
    ] {
        let fork = Fixture::empty();
        fork.write("patcher.toml", format!("{start}{end}\n"));
        fork.write("a/a.log", "a\n");
        fork.write("b/b.rs", "b\n");
        let status = if expected.starts_with("bad") { 2 } else { 0 };
        assert_eq!(
            fork.diagnostics(status, &["bootstrap"]),
            [expected],
            "{end}"
        );
    }
}

#[test]
fn a_byte_that_is_not_utf8_is_an_error_on_its_line() {
    let fork = Fixture::new("[markers]\ntags = [\"Größe\"]", &[("a.rs", "a\n")]);
    fork.write(
        "patcher.toml",
        [&fork.read("patcher.toml")[..], b"# caf\xe9\n"].concat(),
    );
    assert_eq!(
        fork.diagnostics(2, &["bootstrap"]),
        ["bad-setting patcher.toml:6"]
    );
}

#[test]
fn a_later_format_is_refused_by_name_in_every_file() {
    for (name, command) in [
        ("patcher.toml", "bootstrap"),
        ("patcher.lock", "bootstrap"),
        ("patcher.lock", "lock"),
        ("patches/layer.toml", "bootstrap"),
    ] {
        let fork = simple("");
        fork.write(name, "format = 7\nnew_key = true\n");
        assert_eq!(
            fork.diagnostics(2, &[command]),
            [format!("newer-format {name}:1")]
        );
    }
}

#[test]
fn more_than_a_thousand_layers_are_refused() {
    let layers = |count: usize| {
        format!(
            "layers = {:?}",
            (0..count)
                .map(|number| format!("p/{number}"))
                .collect::<Vec<_>>()
        )
    };
    assert!(
        Fixture::new(&layers(1001), &[("a", "a")])
            .exits(1, &["bootstrap"])
            .stderr
            .contains("1,000")
    );
    let fork = simple(&layers(1000));
    fork.edit("fork/a.rs", "n5", "x");
    fork.ok(&["extract-patches", "--layer", "999"]);
    assert_eq!(fork.names("p"), ["999/a.rs.patch"]);
}

/// These bytes are what format 1 looks like; forks that hold them must open in every release.
#[test]
fn format_one_opens() {
    let fork = Fixture::new("", &[("a.rs", "a\r\n"), ("b.bin", "\0")]);
    fork.write("patches/layer.toml", "format = 1\nsummary = \"s\"\nauthor = \"a\"\ndate = 2026-01-31\nnotes = \"n\"\nrequires = []\nfrozen = false\n");
    fork.write("patcher.lock", include_str!("snapshots/format-1.lock"));
    fork.ok(&["bootstrap"]);
    fork.write("baseline/b.bin", "\0changed");
    assert_eq!(
        fork.diagnostics(1, &["bootstrap"]),
        ["baseline-changed patcher.lock"]
    );
}

#[test]
fn several_baselines_are_mounted_and_ignoring_more_needs_no_new_lock() {
    let fork = Fixture::empty();
    let tables = "[[baseline]]\nname = \"api\"\npath = 'src\\api'\nmount = \"Api\"\n[[baseline]]\nname = \"game\"\npath = \"src/game\"\n";
    fork.write("patcher.toml", format!("format = 1\n{tables}"));
    for name in ["src/api/a.rs", "src/api/a.log", "src/game/a.rs"] {
        fork.write(name, numbered(9));
    }
    fork.ok(&["bootstrap"]);
    fork.edit("fork/Api/a.rs", "n5", "x");
    fork.write(
        "patcher.toml",
        format!("format = 1\nignore = [\"/Api/*.log\"]\n{tables}"),
    );
    fork.ok(&["extract-patches"]);
    assert_eq!(
        (fork.names("patches"), fork.has("fork/Api/a.log")),
        (vec!["Api/a.rs.patch".to_owned()], true)
    );
}

#[test]
fn settings_whose_lines_end_in_cr_alone_are_read_and_stay_so() {
    let fork = simple("# ours");
    fork.write(
        "patcher.toml",
        fork.text("patcher.toml").replace('\n', "\r"),
    );
    fork.ok(&["layer", "new", "extra"]);
    let settings = fork.text("patcher.toml");
    assert!(
        settings.contains("\r# ours\r")
            && settings.contains("patches/extra")
            && !settings.contains('\n')
    );
    fork.edit("patcher.toml", "path =", "paths =");
    assert_eq!(
        fork.diagnostics(2, &["status"]),
        ["bad-setting patcher.toml:5"]
    );
}

#[test]
fn a_teammate_with_the_old_game_is_told_to_get_the_new_one() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "old\n")]);
    let teammate = fork.copy();
    fork.write("../next/a.rs", "new\n");
    fork.ok(&["rebase", "--onto", "../next"]);
    teammate.write("patcher.lock", fork.read("patcher.lock"));
    let said = teammate.exits(1, &["bootstrap"]).stderr;
    assert!(
        said.contains("replace the whole folder `baseline` with the matching version"),
        "{said}"
    );
    teammate.write("baseline/a.rs", "new\n");
    teammate.ok(&["bootstrap"]);
}
