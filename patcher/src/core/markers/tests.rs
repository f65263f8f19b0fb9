use super::*;

fn scan(name: &str, text: &str) -> Markers {
    let rules = MarkerRules {
        tags: vec!["Tag".into(), "Other".into()],
        ..MarkerRules::default()
    };
    rules.scan(&TreePath::parse(name).unwrap(), text.as_bytes())
}

#[test]
fn a_tag_counts_only_in_a_comment() {
    let real = [
        (
            "a.rs",
            r#"fn f<'a>(x: &'a str) -> char { '"' } // Tag: why"#,
        ),
        ("a.rs", r##"let s = r#"a"b\"#; /* /* inner */ Tag */"##),
        ("a.cs", r#"var p = @"C:\"; // see Tag - why"#),
        ("a.cpp", r#"auto s = R"x(")x"; int n = 1'000; // Tag"#),
        ("a.js", r#"const quote = /["]/; // Tag: "why""#),
        ("a.yml", "title: it's new # Tag: isn't old"),
        ("a.xml", "<a b='c'>it's</a> <!-- Tag: why -->"),
        ("a.lua", "x = 1 --[[ Tag ]]"),
        ("run.bat", "rem Tag: why"),
        ("gradlew", "#!/bin/sh\necho $# # Tag"),
    ];
    for (name, text) in real {
        assert_eq!(scan(name, text).all.len(), 1, "{text}");
    }
    let fake = [
        ("a.rs", "let s = \"\n// Tag: why\n\";"),
        ("a.rs", "Tag::new(); // Tagged, untag, Tagé"),
        ("a.cs", "var s = @\"a\"\"\n// Tag\n\";"),
        ("a.java", "var s = \"\"\"\n// Tag\n\"\"\";"),
        ("a.py", "'''\n# Tag\n'''"),
        ("a.sh", "echo ${#Tag} '# Tag'"),
        ("a.properties", "key = value # Tag"),
        ("a.json", "// Tag"),
    ];
    for (name, text) in fake {
        assert_eq!(scan(name, text).all, [], "{text}");
    }
}

#[test]
fn only_a_keyword_straight_after_the_tag_opens_or_closes() {
    let found = scan(
        "a.rs",
        "// Tag(low) start: a\n// Tag: start\n// Tag start-up\n// Tag ending\n/* Tag end*/\n",
    );
    let kinds: Vec<_> = found.all.iter().map(|marker| marker.kind).collect();
    assert_eq!(
        kinds,
        [
            MarkerKind::Start,
            MarkerKind::Line,
            MarkerKind::Line,
            MarkerKind::Line,
            MarkerKind::End
        ]
    );
    assert_eq!(found.all[0].layer.as_ref().unwrap().0, "low");
}

#[test]
fn blocks_nest_and_are_matched_per_tag() {
    let found = scan(
        "a.rs",
        "// Tag start\n// Tag start\n// Other end\n// Tag end\nx\n// Tag end\n",
    );
    assert_eq!(found.blocks, [(1, 3), (0, 4)]);
    assert_eq!(found.unmatched, [2]);
    assert_eq!(found.block_around(&(4..5)).unwrap().line, 0);
    assert_eq!(found.block_around(&(6..6)), None);
}
