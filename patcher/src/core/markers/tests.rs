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
        ("a.js", "const q = s => /`/.test(s);\nx = 2; // Tag"),
        ("a.js", "log(`${a /* Tag */}`)"),
        ("a.tsx", "const p = <p>it's {/* Tag */}</p>;"),
        ("a.tsx", "const f = <T,>(a: T) => a; // Tag"),
        ("a.js", "x = /[/\"]/; y = a / b; // Tag \""),
        ("a.php", "<?php\n$a = 1; # Tag"),
        ("a.php", "<p>it's</p><!-- Tag -->"),
        ("a.cs", "var s = $\"{Url(\"http://a\")}\"; // Tag"),
        ("a.cs", "var s = \"\"\"\"a\"\"\"b\"\"\"\"; // Tag"),
        ("a.kt", "val s = \"${a[\"/*\"]}\" // Tag"),
        ("a.sh", "cat <<EOF\nit's\nEOF\n# Tag"),
        ("a.sh", "echo $((1 << n)) it\\'s \"$(echo \"'\")\" # Tag"),
        ("a.rb", "a = <<~A # Tag\n  it's\nA\n"),
        ("a.pl", "s/\"/x/; $#a; # Tag"),
        ("a.yml", "a: | # Tag\n  it's\n"),
        ("a.yml", "a: |\n  text\n# Tag\nb: 1"),
        ("a.lua", "s = [==[ ]] ]==] --[=[\nTag ]=]"),
        ("a.html", "<script>// Tag\n</script>"),
        ("a.swift", "let s = #\"a\"b\"# // Tag"),
        ("a.ps1", "$a = @\"\nit\"s\n\"@ # Tag"),
        ("CMakeLists.txt", "#[[\nTag ]]"),
        ("a.js", "const seconds = when / 3; // Tag"),
        ("a.js", "const half = of / 2; // Tag"),
        ("a.ts", "const half = total! / 2; /* Tag */"),
        ("a.js", "x = /a'/// Tag '"),
        ("a.rb", "half = range.split / 2 # Tag\nrest = a / b"),
        ("a.pl", "$half = $in / 2; # Tag\n$rest = $a / $b;"),
        (
            "a.c",
            "printf(CLEAR\"(%d\");\nn = 3; // Tag\nputs(\"(ok)\");",
        ),
        ("a.cpp", "auto s = u8R\"(\")\"; // Tag \""),
        ("a.cfg", "bind w forward // Tag"),
        ("go", "#!/bin/sh\n# Tag"),
        ("serve", "#!/usr/bin/env node\n// Tag"),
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
        ("a.yml", "a: |\n  # Tag\n"),
        ("a.sh", "cat <<-\"A\"\n# Tag\n\tA\n"),
        ("a.php", "<?php $a = <<<A\n// Tag\nA;"),
        ("a.php", "<p>// Tag</p>"),
        ("a.php", "<?php #[Tag]"),
        ("a.jsx", "x = <p>\n// Tag\n</p>"),
        ("a.js", "x = `${a.map(b => `\n// Tag\n`)}`"),
        ("a.xml", "<a b=\"<!-- Tag -->\"/>"),
        ("a.md", "```\n<!-- Tag -->\n```"),
        ("a.rb", "a = %w[\n# Tag\n]"),
        ("a.zig", "const s =\n  \\\\ // Tag\n;"),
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

/// `text` with a marker where its last `^` is, if one may stand there.
fn marked(name: &str, text: &str) -> String {
    let (above, below) = text.rsplit_once('^').unwrap();
    let (body, gap) = ([above, below].concat(), above.lines().count());
    let path = TreePath::known(name);
    let added = Syntax::of(&path, body.as_bytes()).and_then(|syntax| {
        let signs = insert::comment_signs(syntax, &path, body.as_bytes())?;
        let comment = insert::comment(syntax, signs, "T")?;
        Some(insert::comment_lines(
            syntax,
            body.as_bytes(),
            [gap].into_iter(),
            &comment,
        ))
    });
    let added = added.unwrap_or_default();
    let mut lines = crate::core::text::lines(body.as_bytes());
    added
        .iter()
        .for_each(|(gap, line)| lines.insert(*gap, line));
    let mut marked = Vec::new();
    crate::core::text::push_lines(&mut marked, &lines);
    String::from_utf8(marked).unwrap()
}

#[test]
fn no_marker_is_put_where_it_could_change_the_program() {
    let cases = [
        ("a.yml", "a: |\n^  x\n"),
        ("a.yml", "a: >+\n  x\n^\nb: 1\n"),
        ("a.yml", "a: one\n^  two\n"),
        ("a.yml", "- a: \"one\n^  two\"\n"),
        ("a.yml", "a: |\n  x\n^"),
        ("a.sh", "echo \"a\n^b\"\n"),
        ("a.sh", "cat <<A <<B\nA\n^B\n"),
        ("a.sh", "a \\\n^b\n"),
        ("a.sh", "^#!/bin/sh\recho\r"),
        ("a.php", "<?php a(); ?>\n^<p>\n"),
        ("a.php", "<?php echo 'a\n^b';\n"),
        ("a.tsx", "x = <p>\n^<b/>\n</p>\n"),
        ("a.js", "x = `${a.map(b => `\n^c`)}`\n"),
        ("a.ts", "// @ts-ignore\n^a()\n"),
        ("a.csproj", "<T C=\"a > 1\"\n^ N=\"b\"/>\n"),
        ("a.xml", "<a>one\n^two</a>\n"),
        ("a.html", "<pre>\n^a</pre>\n"),
        ("a.html", "<script>\n^a()</script>\n"),
        ("a.md", "one\n^two\n"),
        ("a.md", "^---\na: 1\n---\n"),
        ("a.bat", "java ^\n^-jar\n"),
        ("a.ps1", "a `\n^b\n"),
        ("a.vb", "a _\n^b\n"),
        ("a.c", "/* a\n^b */\n"),
        ("a.c", "// a \\\n^b\n"),
        ("a.go", "// #include <a.h>\n^import \"C\"\n"),
        ("a.py", "s = \"\"\"\n^a\"\"\"\n"),
        ("a.pl", "print qq{\n^a};\n"),
        ("Makefile", "define A\n^b\nendef\n"),
        ("Dockerfile", "RUN <<A\n^b\nA\n"),
        ("a.rs", "^a();\n\"never closed\n"),
        ("a.lua", "s = \"one \\z\n^  two\"\n"),
        ("a.gd", "var s = 'one\nsay \"hi\"\n^two'\n"),
        ("a.ini", "text = \"one\n^two\"\n"),
        ("a.cfg", "#base x.cfg\n^a 1\n"),
        ("a.m", "% MATLAB\n^a = 1;\n"),
        ("a.config", "^CONFIG_A=y\n"),
        ("a.ts", "<?xml version=\"1.0\"?>\n^<TS/>\n"),
        ("run", "#!/usr/bin/guile -s\n!#\n^(a)\n"),
        ("lua", "^some notes\n"),
    ];
    for (name, text) in cases {
        assert_eq!(
            marked(name, text),
            text.rsplit_once('^')
                .map(|(above, below)| [above, below].concat())
                .unwrap()
        );
    }
}

#[test]
fn a_marker_is_put_where_it_is_a_comment_for_certain() {
    let cases = [
        ("a.yml", "a: |\n  x\n^b: 1\n", "a: |\n  x\n# T\nb: 1\n"),
        ("a.yml", "a:\n^  - b\n", "a:\n  # T\n  - b\n"),
        (
            "a.py",
            "^#!/bin/python\n# coding: latin-1\na\n",
            "#!/bin/python\n# coding: latin-1\n# T\na\n",
        ),
        ("a.py", "^\"\"\"Text.\"\"\"\n", "# T\n\"\"\"Text.\"\"\"\n"),
        (
            "a.xml",
            "^<?xml version=\"1.0\"?>\n<a/>\n",
            "<?xml version=\"1.0\"?>\n<!-- T -->\n<a/>\n",
        ),
        (
            "a.xml",
            "<a>\n^ <b>c</b>\n</a>\n",
            "<a>\n <!-- T -->\n <b>c</b>\n</a>\n",
        ),
        (
            "a.jsx",
            "x = <p>{a.map(b => {\n^  c()\n})}</p>\n",
            "x = <p>{a.map(b => {\n  // T\n  c()\n})}</p>\n",
        ),
        ("Makefile", "a:\n^\tb\n", "a:\n# T\n\tb\n"),
        ("a.php", "^<?php\na();\n", "<?php\n// T\na();\n"),
        ("a.c", "a();^", "a();\n// T\n"),
        (
            "a.frag",
            "^#version 300 es\na\n",
            "#version 300 es\n// T\na\n",
        ),
        ("a.cfg", "# Ores\n^tin=4\n", "# Ores\n# T\ntin=4\n"),
        ("a.cfg", "// Keys\n^bind w\n", "// Keys\n// T\nbind w\n"),
        ("a.ini", "# Ores\n^tin=4\n", "# Ores\n# T\ntin=4\n"),
        ("a.ini", "^tin=4\n", "; T\ntin=4\n"),
        ("go", "#!/bin/sh\n^a\n", "#!/bin/sh\n# T\na\n"),
        (
            "run",
            "#!/usr/bin/lua5.4\n^a()\n",
            "#!/usr/bin/lua5.4\n-- T\na()\n",
        ),
        (
            "a.lua",
            "s = \"a \\z\n b\"\n^c()\n",
            "s = \"a \\z\n b\"\n-- T\nc()\n",
        ),
    ];
    for (name, text, expected) in cases {
        assert_eq!(marked(name, text), expected);
    }
}

#[test]
fn a_reason_that_would_end_its_comment_is_not_written() {
    for (name, reason) in [
        ("a.java", "\\u000a exit();"),
        ("a.php", "a ?> b"),
        ("a.c", "why??/"),
        ("a.xml", "a -- b"),
        ("a.bat", "50%~"),
        ("a.py", "faster coding: less work"),
        ("a.js", "a\u{2028}b"),
    ] {
        let syntax = Syntax::of(&TreePath::parse(name).unwrap(), b"").unwrap();
        let signs = insert::usual_signs(syntax).unwrap();
        assert_eq!(insert::comment(syntax, signs, reason), None, "{reason}");
    }
}
