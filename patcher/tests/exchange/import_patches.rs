use super::*;
use common::MARKERS;

const FIVE: &str = "--- a/a.rs\n+++ b/a.rs\n@@ -4,3 +4,3 @@\n n4();\n-n5();\n+five();\n n6();\n";

fn small_fork(settings: &str) -> Fixture {
    Fixture::bootstrapped(
        settings,
        &[("a.rs", numbered(30)), ("b.bin", "\0b".to_owned())],
    )
}

fn mail(subject: &str, diff: &str) -> String {
    format!(
        "From 1234 Mon Sep 17 00:00:00 2001\nFrom: A Tester <a@example.invalid>\nSubject: [PATCH] {subject}\n\n{diff}"
    )
}

#[test]
fn commits_and_gits_mail_become_a_layer_each() {
    let fork = Fixture::bootstrapped("", &awkward_baseline());
    let repo = pristine(&fork, "repo");
    repo.commit("Baseline");
    first_changes(&repo, ".");
    repo.git(&["add", "-A"]);
    let author = "--author=Zoë Example <zoe@example.invalid>";
    repo.git(&[
        "commit",
        "-qm",
        "Deeper caves: für alle\n\nWhy.\n\n- a list",
        author,
        "--date=2024-02-29T23:30:00+05:45",
    ]);
    second_changes(&repo, ".");
    repo.commit("Deeper caves: für alle");
    repo.git(&["format-patch", "-o", "../mail", "--cover-letter", "HEAD~2"]);
    repo.git(&["format-patch", "-o", "../attached", "--attach", "HEAD~2"]);
    repo.git(&[
        "format-patch",
        "--output=../mbox",
        "--from=Sender <s@example.invalid>",
        "HEAD~2",
    ]);
    let sources = [
        &["git", "../repo", "HEAD~2"][..],
        &["mailbox", "../mail"],
        &["mailbox", "../attached"],
        &["mailbox", "../mbox"],
    ];
    for (index, source) in sources.into_iter().enumerate() {
        let fork = unpatched(&fork, &index.to_string());
        fork.ok(&[&["import"], source].concat());
        assert_eq!(fork.json(0, &["status"])["behind"], false);
        fork.fresh(&[]);
        assert_same_tree((&fork, "fork"), (&repo, "."));
        let expected = "format = 1\nsummary = \"Deeper caves: für alle\"\nauthor = \"Zoë Example <zoe@example.invalid>\"\n\
                        date = \"2024-02-29T23:30:00+05:45\"\nnotes = \"\"\"\nWhy.\n\n- a list\"\"\"\n";
        let info = fork.text("patches/deeper-caves-f-r-alle/layer.toml");
        assert!(info.starts_with(expected), "{source:?}: {info}");
        assert!(
            fork.text("patches/deeper-caves-f-r-alle-2/moved/here.rs.patch")
                .contains("rename from moves.rs")
        );
        assert!(
            !fork
                .text("patches/deeper-caves-f-r-alle/goes.rs.patch")
                .contains("g1")
        );
    }
}

#[test]
fn a_series_reads_the_same_however_it_was_saved() {
    let series = "# ours\n\n01-five.patch\nsub\\back.diff -p0 -R # undoes\n";
    let back = "Description: Take back six\n It was wrong.\nAuthor: A Tester <a@example.invalid>\nLast-Update: 2020-01-02\n\
                Index: a.rs\n====\n--- a.rs.orig\t2020-01-02\n+++ a.rs\t2020-01-02\n@@ -5,2 +5,3 @@\n five();\n-six();\n+n6();\n+n7();\n";
    let savers: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("{BOM}{}", crlf(text)).into(),
        |text| utf16(&crlf(text)),
        |text| text.trim_end().into(),
    ];
    for save in savers {
        let fork = small_fork("");
        fork.write("../q/series", save(series));
        fork.write(
            "../q/01-five.patch",
            save(&format!("Five is better\n\nReally.\n\n{FIVE}")),
        );
        fork.write("../q/sub/back.diff", save(back));
        fork.ok(&["import", "series", "../q/series"]);
        assert_eq!(
            fork.text("fork/a.rs"),
            numbered(30).replace("n5();\nn6();\nn7();", "five();\nsix();")
        );
        assert_eq!(
            fork.text("patches/five/layer.toml"),
            "format = 1\nsummary = \"Five is better\"\nnotes = \"Really.\"\nfile = \"01-five.patch\"\n"
        );
        let expected = "format = 1\nsummary = \"Take back six\"\nauthor = \"A Tester <a@example.invalid>\"\n\
                        date = \"2020-01-02\"\nnotes = \"It was wrong.\"\nfile = \"sub/back.diff\"\n";
        assert_eq!(fork.text("patches/back/layer.toml"), expected);
    }
}

#[test]
fn an_encoded_mail_is_decoded() {
    use base64::Engine;
    let fork = small_fork("");
    let body = base64::engine::general_purpose::STANDARD
        .encode([&b"Sch\xf6ner.\n---\n"[..], FIVE.as_bytes()].concat());
    let headers = "From: =?ISO-8859-1?Q?Zo=EB?= <z@example.invalid>\nSubject: [PATCH v2 1/1] =?UTF-8?Q?F=C3=BCnf?= on\n two lines\n\
                   Content-Type: text/plain; charset=ISO-8859-1\nContent-Transfer-Encoding: base64\n";
    fork.write("../one.eml", crlf(&format!("{headers}\n{body}\n")));
    let report = fork.json(0, &["import", "mailbox", "../one.eml"]);
    let info = fork.text(&format!(
        "{}/layer.toml",
        report["layers"][0]["folder"].as_str().unwrap()
    ));
    assert_eq!(
        info,
        "format = 1\nsummary = \"Fünf on two lines\"\nauthor = \"Zoë <z@example.invalid>\"\nnotes = \"Schöner.\"\n"
    );
    assert!(fork.text("fork/a.rs").contains("five();"));
}

/// Imports one mail into a fork whose `a.txt` is not UTF-8.
fn import_mail(status: i32, mail: &[u8]) -> (crate::Fixture, Vec<String>) {
    let fork = crate::Fixture::bootstrapped("", &[("a.txt", b"\xff old\n")]);
    let diff = b"---\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-\xff old\n+\xff\xb4 new\n";
    fork.write("../in.patch", [mail, diff].concat());
    let diagnostics = fork.diagnostics(status, &["import", "mailbox", "../in.patch"]);
    (fork, diagnostics)
}

#[test]
fn an_authors_name_in_big5_is_read() {
    let mail = b"From: =?big5?B?tPq41Q==?= <t@example.invalid>\nSubject: [PATCH] Mend\n\n";
    let info = import_mail(0, mail).0.text("patches/mend/layer.toml");
    assert!(
        info.contains("author = \"測試 <t@example.invalid>\""),
        "{info}"
    );
}

#[test]
fn the_declared_charset_decodes_headers_and_prose_but_not_the_diff() {
    let mail = b"From: \xb4\xfa <t@example.invalid>\nSubject: [PATCH] Mend\n\
                 Content-Type: text/plain; charset=big5\n\n\xb8\xd5\n";
    let (fork, _) = import_mail(0, mail);
    assert_eq!(
        fork.text("patches/mend/layer.toml"),
        "format = 1\nsummary = \"Mend\"\nauthor = \"測 <t@example.invalid>\"\nnotes = \"試\"\n"
    );
    assert_eq!(fork.read("fork/a.txt"), b"\xff\xb4 new\n");
}

#[test]
fn a_bom_overrides_the_declared_charset() {
    let mail =
        format!("{BOM}Subject: [PATCH] Mend\nContent-Type: text/plain; charset=latin1\n\nSchön\n");
    let info = import_mail(0, mail.as_bytes())
        .0
        .text("patches/mend/layer.toml");
    assert!(info.contains("notes = \"Schön\""), "{info}");
}

#[test]
fn a_bad_byte_in_a_description_is_an_error_with_its_line() {
    for (mail, line) in [
        (
            &b"Subject: [PATCH] Mend\nFrom: Zo\xeb <z@example.invalid>\n\n"[..],
            2,
        ),
        (b"Subject: [PATCH] Mend\n\nFine.\nSch\xf6n.\n", 4),
    ] {
        assert_eq!(
            import_mail(1, mail).1,
            [format!("import-unreadable ../in.patch:{line}")]
        );
    }
}

#[test]
fn a_bad_byte_in_a_series_is_an_error_with_its_line() {
    let fork = small_fork("");
    fork.write("../q/series", b"one.patch\n# caf\xe9\n");
    assert_eq!(
        fork.diagnostics(1, &["import", "series", "../q/series"]),
        ["import-unreadable ../q/series:2"]
    );
}

#[test]
fn a_binary_delta_from_git_applies_in_both_directions() {
    let old: Vec<u8> = (0..20_000u32)
        .flat_map(|n| n.wrapping_mul(2_654_435_761).to_le_bytes())
        .collect();
    let new = [&old[..500], b"changed", &old[500..]].concat();
    for (start, end, series) in [(&old, &new, "d.patch"), (&new, &old, "d.patch -R")] {
        let fork = crate::Fixture::bootstrapped("", &[("a.bin", start)]);
        let game = fork.beside("game");
        game.write("a.bin", &old);
        game.commit("old");
        game.write("a.bin", &new);
        let patch = game.git(&["diff", "--binary"]);
        assert!(patch.contains("\ndelta "), "{patch}");
        fork.write("../q/d.patch", patch);
        fork.write("../q/series", series);
        fork.ok(&["import", "series", "../q/series"]);
        assert!(fork.read("fork/a.bin") == *end);
    }
}

#[test]
fn lower_layers_and_unextracted_edits_are_left_alone() {
    let fork = small_fork("# keep me");
    fork.edit("fork/a.rs", "n5();", "five();");
    fork.ok(&["extract-patches"]);
    let lower = fork.files("patches");
    fork.edit("fork/a.rs", "n25();", "mine();");
    fork.write(
        "../m",
        mail(
            "Main",
            "--- a/a.rs\n+++ b/a.rs\n@@ -5 +5 @@\n-five();\n+n5();\n",
        ),
    );
    fork.ok(&["import", "mailbox", "../m"]);
    assert_eq!(fork.files("patches/main"), lower);
    assert!(
        fork.text("patcher.toml").contains("# keep me")
            && fork.text("patches/main-2/a.rs.patch").contains("+n5();")
    );
    assert_eq!(
        fork.text("fork/a.rs"),
        numbered(30).replace("n25();", "mine();")
    );
    assert!(
        !fork
            .files("patches")
            .values()
            .any(|patch| patch.contains("mine"))
    );
}

#[test]
fn a_mod_is_rewritten_to_fit_and_exported_last() {
    let fork = small_fork("");
    fork.write(
        "mods/extra/mod.toml",
        "name = \"extra\"\nversion = \"1.0.0\"\n",
    );
    fork.write(
        "mods/extra/patches/a.rs.patch",
        "--- a/a.rs\n+++ b/a.rs\n@@ -5,3 +5,3 @@\n n5();\n n6();\n-n7();\n+modded();\n",
    );
    fork.write("../m", mail("Five", FIVE));
    fork.ok(&["import", "mailbox", "../m"]);
    fork.fresh(&[]);
    assert!(fork.text("fork/a.rs").contains("five();\nn6();\nmodded();"));
    assert!(!fork.text("patches/five/a.rs.patch").contains("modded"));
    let report = fork.json(0, &["export", "mailbox", "../out"]);
    assert_eq!(
        report["patches"],
        serde_json::json!(["0001-five.patch", "0002-extra.patch"])
    );
}

#[test]
fn a_copy_of_vanilla_text_is_stored_against_it() {
    let fork = small_fork("");
    let lines: String = numbered(31)
        .lines()
        .map(|line| format!("+{line}\n"))
        .collect();
    fork.write(
        "../m",
        mail(
            "Copy",
            &format!("--- /dev/null\n+++ b/c.rs\n@@ -0,0 +1,31 @@\n{lines}"),
        ),
    );
    fork.ok(&["import", "mailbox", "../m"]);
    assert_eq!(fork.text("fork/c.rs"), numbered(31));
    let patch = fork.text("patches/copy/c.rs.patch");
    assert!(
        patch.contains("copy from a.rs") && !patch.contains("n10();"),
        "{patch}"
    );
}

#[test]
fn a_bad_patch_is_named_by_file_and_line_and_nothing_is_imported() {
    let git = |rest: &str| format!("diff --git a/b.bin b/b.bin\n{rest}");
    let cases = [
        // GNU patch would take this with fuzz.
        (
            FIVE.replace(" n4", " other"),
            "hunk-mismatch ../m/2.patch:8",
        ),
        (FIVE.replace(" n6", "n6"), "patch-no-prefix ../m/2.patch:11"),
        (
            format!("{FIVE}+surplus\n"),
            "patch-wrong-count ../m/2.patch:12",
        ),
        (
            format!("{FIVE}text\n@@ -9 +9 @@\n-n9();\n+nine();\n"),
            "import-unreadable ../m/2.patch:13",
        ),
        (
            FIVE.replace("/a.rs", "/missing.rs"),
            "import-misfit ../m/2.patch:5",
        ),
        (
            "--- /dev/null\n+++ b/a.rs\n@@ -0,0 +1 @@\n+x\n".to_owned(),
            "import-misfit ../m/2.patch:5",
        ),
        (
            "--- a/a.rs\n+++ /dev/null\n@@ -1 +0,0 @@\n-n1();\n".to_owned(),
            "import-misfit ../m/2.patch:5",
        ),
        (
            "--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+x\n".to_owned(),
            "unsafe-path ../m/2.patch:5",
        ),
        (
            "--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+x\n".to_owned(),
            "unsafe-path ../m/2.patch:5",
        ),
        (
            "*** a/a.rs\n--- b/a.rs\n***************\n*** 1 ****\n".to_owned(),
            "import-unreadable ../m/2.patch:7",
        ),
        (
            git("index 1..2\nBinary files a/b.bin and b/b.bin differ\n"),
            "import-unreadable ../m/2.patch:5",
        ),
        (FIVE.replace('\n', "\r"), "import-unreadable ../m/2.patch:5"),
        // The first block's stream is cut short.
        (
            git("GIT binary patch\nliteral 2\nDcmZQj\n\nliteral 0\nHcmV?d00001\n\n"),
            "import-unreadable ../m/2.patch:5",
        ),
        (
            git("GIT binary patch\nliteral 0\nHcmV?d00001\n\nliteral 0\nHcmV?d00001\n\n"),
            "import-misfit ../m/2.patch:5",
        ),
    ];
    let fork = small_fork("");
    fork.write(
        "../m/1.patch",
        mail(
            "Good",
            "--- a/a.rs\n+++ b/a.rs\n@@ -20 +20 @@\n-n20();\n+twenty();\n",
        ),
    );
    let before = snapshot(&fork);
    for (diff, expected) in cases {
        fork.write("../m/2.patch", mail("Bad", &diff));
        assert_eq!(
            fork.diagnostics(1, &["import", "mailbox", "../m"]),
            [expected]
        );
        assert_eq!(snapshot(&fork), before);
    }
}

#[test]
fn no_file_is_written_through_a_link() {
    let fork = small_fork("");
    let link = "diff --git a/up b/up\nnew file mode 120000\n--- /dev/null\n+++ b/up\n@@ -0,0 +1 @@\n+../..\n\\ No newline at end of file\n";
    fork.write(
        "../m",
        mail("Link", link)
            + &mail(
                "Through",
                "--- /dev/null\n+++ b/up/outside\n@@ -0,0 +1 @@\n+x\n",
            ),
    );
    assert_eq!(
        fork.diagnostics(1, &["import", "mailbox", "../m"]),
        ["file-and-folder fork/up"]
    );
    assert!(!fork.has("../outside") && !fork.has("patches"));
}

#[test]
fn a_shifted_hunk_is_applied_with_a_warning_under_the_given_directory() {
    let fork = Fixture::bootstrapped(
        "",
        &[("game/a.rs", crlf(&format!("top();\n{}", numbered(9))))],
    );
    fork.write("../m", mail("Five", FIVE));
    assert_eq!(
        fork.diagnostics(0, &["import", "mailbox", "../m", "--directory", "game/"]),
        ["hunk-shifted ../m:7"]
    );
    assert!(fork.text("fork/game/a.rs").contains("n4();\r\nfive();\r\n"));
}

#[test]
fn unmarked_changes_are_refused_marked_or_left_to_the_lock() {
    let fork = small_fork(MARKERS);
    fork.write("../m", mail("Five", FIVE));
    assert_eq!(
        fork.diagnostics(1, &["import", "mailbox", "../m"]),
        ["marker-missing fork/a.rs:5", "import-unmarked"]
    );
    assert!(!fork.has("patches"));

    let marked = fork.copy();
    marked.ok(&[
        "import",
        "mailbox",
        fork.path("../m").to_str().unwrap(),
        "--add-markers",
        "theirs",
    ]);
    assert!(marked.text("fork/a.rs").contains("// Tag: theirs\nfive();"));

    fork.edit("patcher.toml", "[markers]", "[markers]\nlevel = \"new\"");
    assert_eq!(
        fork.diagnostics(0, &["import", "mailbox", "../m"]),
        ["import-unmarked"]
    );
    fork.exits(1, &["bootstrap"]);
    fork.ok(&["lock"]);
    fork.fresh(&[]);
}

#[test]
#[cfg(debug_assertions)]
fn a_killed_import_is_whole_or_absent() {
    let start = small_fork("");
    start.edit("fork/a.rs", "n15();", "lower();");
    start.ok(&["extract-patches"]);
    start.edit("fork/a.rs", "n25();", "mine();");
    start.write("m", mail("Five", FIVE));
    for write in (1..).step_by(3) {
        let fork = start.copy();
        let status = common::output_of(
            fork.command(&["import", "mailbox", "m"])
                .env("PATCHER_FAULT", format!("stop:{write}")),
        )
        .status;
        fork.ok(&["bootstrap"]);
        let tree = fork.text("fork/a.rs");
        assert!(
            tree.contains("mine();") && tree.contains("lower();"),
            "write {write}"
        );
        assert_eq!(
            tree.contains("five();"),
            fork.has("patches/five/layer.toml"),
            "write {write}"
        );
        if status == 0 {
            return assert!(tree.contains("five();"));
        }
    }
}

const ADDS_A_LINE: &str = "--- a/a.rs\n+++ b/a.rs\n@@ -5,2 +5,3 @@\n n5();\n+new();\n n6();\n";

#[test]
fn a_mods_shifted_patch_is_refitted_once_while_the_lone_layer_moves() {
    let fork = small_fork("");
    fork.write("patches/b.rs", "ours\n");
    fork.write("mods/x/mod.toml", "name = \"x\"\nversion = \"1.0.0\"\n");
    fork.write("mods/x/patches/a.rs.patch", "@@ -7 +7 @@\n-n9();\n+x();\n");
    fork.write("../more.patch", ADDS_A_LINE);
    fork.ok(&["import", "mailbox", "../more.patch"]);
    assert!(
        fork.has("patches/main/b.rs")
            && fork
                .text("fork/a.rs")
                .contains("new();\nn6();\nn7();\nn8();\nx();\n")
    );
    assert_eq!(
        fork.diagnostics(0, &["extract-patches", "--check"]),
        [""; 0]
    );
}

#[test]
fn headers_are_found_below_any_first_line() {
    let as_mail = "From: Fork <fork@example.invalid>\nSubject: [PATCH] More room\n\n";
    let texts = [
        format!("From\u{a0}1234\u{a0}Mon\u{a0}Sep\u{a0}17\u{a0}00:00:00\u{a0}2001\n{as_mail}"),
        format!("\x1b[33mFrom 1234 Mon Sep 17 00:00:00 2001\x1b[m\n{as_mail}"),
        // As `git show` prints a commit.
        "commit 1234\nAuthor: Fork <fork@example.invalid>\n\n    More room\n\n".to_owned(),
    ];
    for text in texts {
        let fork = small_fork("");
        fork.write("../1.patch", format!("{text}{ADDS_A_LINE}"));
        fork.ok(&["import", "mailbox", "../1.patch"]);
        let info =
            "format = 1\nsummary = \"More room\"\nauthor = \"Fork <fork@example.invalid>\"\n";
        assert_eq!(fork.text("patches/more-room/layer.toml"), info, "{text:?}");
    }
}

#[test]
fn a_diff_with_colour_codes_is_refused_by_name() {
    let fork = small_fork("");
    fork.write(
        "../1.patch",
        "Subject: x\n\n\x1b[1m--- a/a.rs\x1b[m\n\x1b[1m+++ b/a.rs\x1b[m\n",
    );
    assert_eq!(
        fork.diagnostics(1, &["import", "mailbox", "../1.patch"]),
        ["import-unreadable ../1.patch:3"]
    );
}

fn short_mail(subject: &str, diff: &str) -> String {
    format!("From: A <a@example.invalid>\nSubject: [PATCH] {subject}\n\n{diff}")
}

#[test]
fn submodules_in_a_mail_are_left_out() {
    let fork = Fixture::bootstrapped("", &[("a", "one\n")]);
    let moved = "diff --git a/lib b/lib\nindex 1..2 160000\n--- a/lib\n+++ b/lib\n@@ -1 +1 @@\n-Subproject commit 1\n+Subproject commit 2\n";
    let added = "diff --git a/new b/new\nnew file mode 160000\nindex 0..2\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+Subproject commit 2\n";
    fork.write(
        "in/1.patch",
        short_mail(
            "Two",
            &format!("{moved}{added}--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n"),
        ),
    );
    assert_eq!(
        fork.diagnostics(0, &["import", "mailbox", "in"]),
        [
            "import-skipped in/1.patch:4",
            "import-skipped in/1.patch:11"
        ]
    );
    assert_eq!(
        fork.files("fork"),
        [("a".to_owned(), "two\n".to_owned())].into()
    );
}

#[test]
fn the_misfits_of_all_mails_are_reported_in_one_run() {
    let fork = Fixture::bootstrapped("", &[("a", "one\n"), ("b", "one\n")]);
    let change = |file: &str, old: &str, new: &str| {
        format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-{old}\n+{new}\n")
    };
    fork.write(
        "in/1.patch",
        short_mail(
            "First",
            &(change("a", "stale", "two") + &change("b", "one", "two")),
        ),
    );
    fork.write(
        "in/2.patch",
        short_mail("Second", &change("b", "two", "three")),
    );
    fork.write(
        "in/3.patch",
        short_mail("Third", &change("missing", "one", "two")),
    );
    let before = snapshot(&fork);
    assert_eq!(
        fork.diagnostics(1, &["import", "mailbox", "in"]),
        ["hunk-mismatch in/1.patch:7", "import-misfit in/3.patch:4"]
    );
    assert_eq!(snapshot(&fork), before);
}

#[test]
fn many_layers_get_a_line_each_in_the_settings() {
    let fork = Fixture::bootstrapped("", &[("a", "one\n")]);
    for number in 0..9 {
        let diff = format!("--- /dev/null\n+++ b/{number}\n@@ -0,0 +1 @@\n+text\n");
        fork.write(
            &format!("in/{number}.patch"),
            short_mail(&format!("Feature {number}"), &diff),
        );
    }
    fork.ok(&["import", "mailbox", "in"]);
    assert!(
        fork.text("patcher.toml")
            .contains("[\n    \"patches/feature-0\",\n    \"patches/feature-1\",\n")
    );
}
