use crate::{HOSTILE, change, two_layers};

#[test]
fn stat_shows_no_source_in_any_form() {
    let fork = two_layers();
    change(&fork, "low", "n30();", "secret(); // Tag: secret");
    for form in [
        &[][..],
        &["--format", "markdown"],
        &["--json"],
        &["--json", "--html", "page.html"],
    ] {
        let shown = fork
            .ok(&[&["review", "HEAD", "--stat"], form].concat())
            .stdout;
        assert!(
            shown.contains("a.rs") && !shown.contains("secret") && !shown.contains("n29"),
            "{shown}"
        );
    }
    assert!(fork.text("page.html").contains("a.rs") && !fork.text("page.html").contains("secret"));
}

#[test]
fn source_stays_text_in_markdown() {
    let fork = two_layers();
    fork.write("low/`@name`.md", format!("```\n{HOSTILE}\n"));
    let shown = fork.ok(&["review", "HEAD", "--format", "markdown"]).stdout;
    let expected = format!(
        "\n`` `@name`.md `` (added, +2 -0)\n\n````diff\n@@ -0,0 +1,2 @@\n+```\n+{HOSTILE}\n````\n"
    );
    assert!(shown.ends_with(&expected), "{shown}");
}

#[test]
fn hidden_characters_are_spelled_out_and_no_markup_comes_from_the_source() {
    let fork = two_layers();
    change(
        &fork,
        "low",
        "n30();",
        &format!("n30(\u{200b}); // Tag: {HOSTILE}\u{202e}"),
    );
    for form in [&[][..], &["--format", "markdown"]] {
        let shown = fork.ok(&[&["review"], form].concat()).stdout;
        assert!(
            shown.contains("n30(<U+200B>)")
                && shown.contains("<U+202E>")
                && !shown.contains('\u{202e}'),
            "{shown}"
        );
    }
    fork.ok(&["review", "--html", "page.html"]);
    let page = fork.text("page.html");
    assert_eq!(
        [
            page.matches("<script").count(),
            page.matches("<img").count()
        ],
        [2, 0]
    );
}

#[test]
fn the_summary_counts_files_as_they_are_listed() {
    let fork = two_layers();
    change(&fork, "low", "n1();", "one();");
    change(&fork, "high", "n30();", "thirty();");
    assert!(
        fork.ok(&["review"])
            .stdout
            .ends_with("\n2 files in 2 layers (1 distinct path), +2 -2\n")
    );
}
