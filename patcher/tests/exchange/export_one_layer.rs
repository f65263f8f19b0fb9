//! `export mailbox --layer`, for a pull request upstream.

use crate::common::{Fixture, MARKERS, crlf, numbered};
use crate::pristine;

const EXPORT: [&str; 6] = [
    "export",
    "mailbox",
    "../mail",
    "--layer",
    "high",
    "--no-markers",
];

/// A fork whose layer `low` changes line 5 of `a.c`, and whose layer `high` puts `text` in place of `old`.
fn fork_with(old: &str, text: &str) -> Fixture {
    let settings = format!("layers = ['patches/low', 'patches/high']\n{MARKERS}level = 'warn'");
    let fork = Fixture::bootstrapped(&settings, &[("a.c", crlf(&numbered(12)))]);
    for (layer, old, new) in [("low", "n5();\n", "low(); // Tag\n"), ("high", old, text)] {
        fork.edit("fork/a.c", &crlf(old), &crlf(new));
        fork.ok(&["extract-patches", "--layer", layer]);
    }
    fork
}

/// Returns the files of the baseline after `git am`.
fn upstream_after_the_mail(fork: &Fixture) -> crate::common::Files {
    let upstream = pristine(fork, "upstream");
    upstream.commit("Start");
    upstream.git(&["am", "-q", "../mail/0001-high.patch"]);
    upstream.files(".")
}

#[test]
fn markers_go_and_the_code_and_other_comments_stay() {
    let marked = "// Tag(high) start: why\n\nfix(); // in feet // Tag: why\nf(a /* [Tag] */, b);\n  /* Tag */ g();\n\
                  int/* Tag */x;\nputs(\"// Tag\");\n// Tag end\nn7(); // Tag: only a remark\n";
    let plain = "\nfix(); // in feet\nf(a, b);\n  g();\nint x;\nputs(\"// Tag\");\nn7();\n";
    let fork = fork_with("n7();\n", marked);
    fork.write(
        "fork/new.py",
        "# Tag: ours\nprint(1)  # Tag\nimport x  # Tag: why  # noqa\n",
    );
    fork.write("fork/new.html", "<b>x<!-- Tag -->y</b>\n");
    fork.ok(&["extract-patches", "--layer", "high"]);
    assert_eq!(fork.diagnostics(0, &EXPORT), [""; 0]);
    let files = upstream_after_the_mail(&fork);
    assert_eq!(files["a.c"], crlf(&numbered(12).replace("n7();\n", plain)));
    assert_eq!(files["new.py"], "print(1)\nimport x # noqa\n");
    assert_eq!(files["new.html"], "<b>xy</b>\n");
    assert!(
        fork.text("../mail/0001-high.patch")
            .contains("From: test <test@example.invalid>")
    );
}

#[test]
fn words_that_are_more_than_a_reason_lose_only_the_tag() {
    let marked = "// [Tag] adapted from Waves\na(); /* [Tag] in feet */\n// Tag start - the moon is\n// near\nb();\n// Tag end\n// c\n";
    let plain = "// adapted from Waves\na(); /* in feet */\n// the moon is\n// near\nb();\n// c\n";
    let fork = fork_with("n7();\n", marked);
    assert_eq!(fork.diagnostics(0, &EXPORT), [""; 0]);
    assert_eq!(
        upstream_after_the_mail(&fork)["a.c"],
        crlf(&numbered(12).replace("n7();\n", plain))
    );
}

#[test]
fn a_comment_that_cannot_safely_go_stays_with_a_warning() {
    let comments = [
        "// as the Tag manual says\n",
        "a \\ // Tag\n",
        "// Tag is a good name\n",
        "/* Tag: two\n   lines */\n",
        "#define A \\\n// Tag\n",
        "// Tag: goes on \\\nhere\n",
    ];
    for comment in comments {
        let text = format!("{comment}fix();\n");
        let fork = fork_with("n7();\n", &text);
        assert_eq!(
            fork.diagnostics(0, &EXPORT),
            ["export-incomplete fork/a.c"],
            "{comment}"
        );
        assert_eq!(
            upstream_after_the_mail(&fork)["a.c"],
            crlf(&numbered(12).replace("n7();\n", &text))
        );
    }
}

#[test]
fn without_the_option_the_markers_stay() {
    let fork = fork_with("n6();\n", "fix(); // Tag\n");
    fork.ok(&EXPORT[..5]);
    assert_eq!(
        upstream_after_the_mail(&fork)["a.c"],
        crlf(&numbered(12).replace("n6();", "fix(); // Tag"))
    );
}

#[test]
fn a_layer_that_builds_on_another_is_refused() {
    let fork = fork_with("low(); // Tag\n", "higher(); // Tag\n");
    assert_eq!(fork.diagnostics(1, &EXPORT), ["layer-depends fork/a.c:5"]);
    assert!(!fork.has("../mail"));
}
