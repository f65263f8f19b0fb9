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
fn the_page_has_colours_changed_words_and_reasons_and_no_markup_from_the_source() {
    let fork = two_layers();
    change(
        &fork,
        "low",
        "n30();",
        &format!("n30(7); // Tag: {HOSTILE}\u{202e}"),
    );
    fork.ok(&["review", "HEAD", "--html", "page.html"]);
    let page = fork.text("page.html");
    assert!(page.contains("<span class=\"v w\">7</span>") && page.contains("<q>&lt;/td&gt;"));
    assert!(page.contains("<small>U+202E</small>") && !page.contains('\u{202e}'));
    assert_eq!(
        [
            page.matches("<script").count(),
            page.matches("<img").count()
        ],
        [1, 0]
    );
}
