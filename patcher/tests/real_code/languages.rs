//! How each language writes the few things that a generated program is made of.

/// In each template, `@` stands for a number, and `~` for a space that a formatter may take out.
#[derive(Clone, Copy)]
pub struct Language {
    pub file: &'static str,
    /// A line that means something only at the very top.
    pub first_line: Option<&'static str>,
    pub statement: &'static str,
    /// Lines that stand many times in one file.
    pub common: [&'static str; 2],
    /// The line that opens a block, and the one that closes it.
    pub function: (&'static str, Option<&'static str>),
    pub condition: (&'static str, Option<&'static str>),
    /// A comment with the text `@`. Empty if the language has none.
    pub comment: &'static str,
    /// The line that opens a string of several lines, what ends each line of it, and its last line.
    pub string: Option<[&'static str; 3]>,
    /// Lines for the preprocessor. One that follows a backslash continues the line above.
    pub directives: &'static [&'static str],
    pub nests_by_indentation: bool,
}

const C: Language = Language {
    file: "mill.c",
    first_line: None,
    statement: "v@~=~rate~/~@;",
    common: ["turn();", "printf(CLEAR\"(%d\\n\",~'\"');"],
    function: ("void f@(void)~{", Some("}")),
    condition: ("if~(c@)~{", Some("}")),
    comment: "// @",
    string: Some(["s@ = \"one \\", " \\", "end\";"]),
    directives: &[
        "#define FINE_@ 1",
        "#define TWICE_@(x) \\\n    x; \\\n    x",
        "#include \"part@.h\" // parts",
    ],
    nests_by_indentation: false,
};
const JAVA: Language = Language {
    file: "Mill.java",
    common: ["turn();", "log(\"//\",~'\"');"],
    function: ("void f@()~{", Some("}")),
    string: Some(["String s@ = \"\"\"", "", "end\"\"\";"]),
    directives: &[],
    ..C
};
const JAVASCRIPT: Language = Language {
    file: "mill.js",
    statement: "v@~=~when~/~@;",
    common: ["turn();", "test(/[\"`]/);"],
    function: ("function f@()~{", Some("}")),
    string: Some(["s@ = `${a}", "", "end`;"]),
    ..JAVA
};
const PYTHON: Language = Language {
    file: "mill.py",
    first_line: Some("#!/usr/bin/env python3"),
    statement: "v@~=~rate~/~@",
    common: ["turn()", "log('#',~\"'\")"],
    function: ("def f@():", None),
    condition: ("if c@:", None),
    comment: "# @",
    string: Some(["s@ = \"\"\"", "", "end\"\"\""]),
    directives: &[],
    nests_by_indentation: true,
};

#[rustfmt::skip]
pub const LANGUAGES: [Language; 17] = [
    C,
    Language { file: "mill.cpp", string: Some(["auto s@ = R\"x(", "", "end)x\";"]), ..C },
    Language { file: "sky.frag", first_line: Some("#version 300 es"), statement: "v@ = rate / @.0;", common: ["turn();", "discard;"], function: ("void f@() {", Some("}")), condition: ("if (c@) {", Some("}")), string: None, ..C },
    Language { file: "Mill.cs", string: Some(["var s@ = @@\"", "", "end\";"]), directives: &["#region Part @", "#pragma warning disable @"], ..JAVA },
    JAVA,
    Language { file: "Mill.kt", statement: "val v@~=~rate~/~@", function: ("fun f@()~{", Some("}")), string: Some(["val s@ = \"\"\"", "", "end\"\"\""]), ..JAVA },
    Language { file: "mill.rs", function: ("fn f@<'a>()~{", Some("}")), string: Some(["let s@ = r#\"", "", "end\"#;"]), ..JAVA },
    Language { file: "mill.go", statement: "v@~:=~rate~/~@", function: ("func f@()~{", Some("}")), string: Some(["s@ := `", "", "end`"]), ..JAVA },
    JAVASCRIPT,
    Language { file: "mill.ts", statement: "v@~=~total! /~@;", ..JAVASCRIPT },
    PYTHON,
    Language { file: "mill.lua", first_line: None, function: ("function f@()", Some("end")), condition: ("if c@ then", Some("end")), comment: "-- @", string: Some(["s@ = [[", "", "end]]"]), nests_by_indentation: false, ..PYTHON },
    Language { file: "wrap.lua", first_line: None, function: ("function f@()", Some("end")), condition: ("if c@ then", Some("end")), comment: "-- @", string: Some(["s@ = 'one \\z", " \\z", "end'"]), nests_by_indentation: false, ..PYTHON },
    Language { file: "go", first_line: Some("#!/bin/sh"), statement: "v@=@", common: ["turn", "echo '#' $#"], function: ("f@() {", Some("}")), condition: ("if c@; then", Some("fi")), string: Some(["cat >s@ <<END", "", "END"]), nests_by_indentation: false, ..PYTHON },
    Language { file: "mill.yml", first_line: None, statement: "v@: @", common: ["turn: yes", "say: it's"], function: ("f@:", None), condition: ("c@:", None), string: None, ..PYTHON },
    Language { file: "mill.xml", first_line: Some("<?xml version=\"1.0\"?>"), statement: "<v@ rate=\"@\"/>", common: ["<turn/>", "<say>it's</say>"], function: ("<f n=\"@\">", Some("</f>")), condition: ("<c n=\"@\">", Some("</c>")), comment: "<!-- @ -->", string: Some(["<s@><![CDATA[", "", "end]]></s@>"]), ..JAVA },
    Language { file: "mill.json", statement: "\"v@\": @,", common: ["\"turn\": true,", "\"say\": \"//\","], function: ("\"f@\": {", Some("},")), condition: ("\"c@\": [", Some("],")), comment: "", string: None, ..JAVA },
];
