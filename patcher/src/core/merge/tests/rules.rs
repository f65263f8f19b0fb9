//! The conflicts that the rules resolve, and similar ones that must stay conflicts.

use super::*;

#[test]
fn each_rule_resolves_its_kind_in_each_language() {
    // The fourth version is the merged one.
    let cases = [
        (
            "a.h",
            "class C {\n«¦  /** Sends. */\n  void s();\n  void o();\n¦  /** Sends. */\n  void s();\n¦  /** Sends. */\n  void s();\n  void o();\n»};\n",
            Rule::Members,
        ),
        (
            "a.xml",
            "<p>\n<a>1</a>\n«¦<o>2.0</o>\n¦<t>x y</t>\n¦<t>x y</t>\n<o>2.0</o>\n»</p>\n",
            Rule::ListItems,
        ),
        (
            "a.java",
            "import a.A;\n«¦import a.O;\n¦import a.T;\n¦import a.T;\nimport a.O;\n»class C {}\n",
            Rule::Imports,
        ),
        (
            "a.cs",
            "using A;\n«¦using O; // Tag\n¦using T;\n¦using T;\nusing O; // Tag\n»class C {}\n",
            Rule::Imports,
        ),
        (
            "a.rs",
            "use a::A;\n«¦use a::{O, P};\n¦use a::T;\n¦use a::T;\nuse a::{O, P};\n»fn f() {}\n",
            Rule::Imports,
        ),
        (
            "a.cpp",
            "#include <a>\n«¦#include \"o.h\"\n¦#include <t>\n¦#include <t>\n#include \"o.h\"\n»int a;\n",
            Rule::Imports,
        ),
        (
            "a.go",
            "import (\n	\"a\"\n«¦	\"x/o\"\n¦	\"x/t\"\n¦	\"x/t\"\n	\"x/o\"\n»)\n",
            Rule::Imports,
        ),
        (
            "a.py",
            "import a\n«¦from x import o\n¦import t\n¦import t\nfrom x import o\n»run()\n",
            Rule::Imports,
        ),
        (
            "a.ts",
            "import a from \"a\"\n«¦import { o } from \"o\"\n¦import t from \"t\"\n¦import t from \"t\"\nimport { o } from \"o\"\n»run()\n",
            Rule::Imports,
        ),
        (
            "a.lua",
            "«¦local o = require(\"o\")\n¦local t = require \"t\"\n¦local t = require \"t\"\nlocal o = require(\"o\")\n»run()\n",
            Rule::Imports,
        ),
        (
            "a.java",
            "class C {\n«¦  void f(int a) {}\n¦  void f(long a) {}\n¦  void f(long a) {}\n  void f(int a) {}\n»}\n",
            Rule::Members,
        ),
        (
            "a.java",
            "enum E {\n  A;\n«¦  int o;\n¦  int t() { return 1; }\n¦  int t() { return 1; }\n  int o;\n»}\n",
            Rule::Members,
        ),
        (
            "a.cs",
            "class C\n{\n«¦  [A]\n  int O { get; } = 1;\n¦  int T => 2;\n¦  int T => 2;\n  [A]\n  int O { get; } = 1;\n»}\n",
            Rule::Members,
        ),
        (
            "a.rs",
            "struct S {\n    a: u8,\n«¦    o: Vec<(u8, u8)>,\n¦    pub(crate) t: u8,\n¦    pub(crate) t: u8,\n    o: Vec<(u8, u8)>,\n»}\n",
            Rule::Members,
        ),
        (
            "a.rs",
            "impl S {\n«¦    fn o() {}\n¦    #[inline]\n    fn t() {}\n¦    #[inline]\n    fn t() {}\n    fn o() {}\n»}\n",
            Rule::Members,
        ),
        (
            "a.kt",
            "class C {\n«¦    val o = 1\n¦    fun t() = 2\n¦    fun t() = 2\n    val o = 1\n»}\n",
            Rule::Members,
        ),
        (
            "a.js",
            "class C {\n«¦  o() {}\n¦  t = 1\n¦  t = 1\n  o() {}\n»}\n",
            Rule::Members,
        ),
        (
            "a.go",
            "package a\n«¦func (s *S) F() {\n}\n¦func (t T) F() {\n}\n¦func (t T) F() {\n}\nfunc (s *S) F() {\n}\n»",
            Rule::Members,
        ),
        (
            "a.py",
            "class C:\n    a = 1\n«¦    @cached\n    def o(self):\n        pass\n¦    def t(self):\n        return\n¦    def t(self):\n        return\n    @cached\n    def o(self):\n        pass\n»",
            Rule::Members,
        ),
        (
            "a.lua",
            "local M = {}\n«¦function M.o()\n  a()\nend\n¦function M.t()\n  b()\nend\n¦function M.t()\n  b()\nend\nfunction M.o()\n  a()\nend\n»return M\n",
            Rule::Members,
        ),
        (
            "a.h",
            "struct S {\n«¦  int *o;\n¦  void t();\n¦  void t();\n  int *o;\n»};\n",
            Rule::Members,
        ),
        (
            "a.csproj",
            "<G>\n<R Include=\"a\"/>\n«¦<R Include=\"o\"/>\n¦<R Include=\"t\"/>\n¦<R Include=\"t\"/>\n<R Include=\"o\"/>\n»</G>\n",
            Rule::ListItems,
        ),
        (
            "a.java",
            "«f(1);¦f(2); // Tag¦f( 2 );¦f( 2 );»\n",
            Rule::SameChange,
        ),
        (
            "a.java",
            "«f(1);¦f(2); // Tag¦check();\nf(2);¦check();\nf(2);»\n",
            Rule::SameChange,
        ),
        (
            "a.c",
            "void f() {\n«  a();\n  b(1);¦  a();\n  b(2);¦	a();\n	b(1);¦	a();\n	b(2);»\n}\n",
            Rule::WhiteSpace,
        ),
        (
            "a.toml",
            "barn = { version = \"«1¦1¦2¦2»\", path = \"«a¦b¦a¦b»\" }\n",
            Rule::Words,
        ),
        (
            "a.xml",
            "<p>\n<box w=\"«1¦5¦1¦5»\" h=\"«1¦1¦7¦7»\"/>\n</p>\n",
            Rule::Words,
        ),
        (
            "a.json",
            "{\n«¦  \"o\": 1,\n¦  \"t\": 2,\n¦  \"t\": 2,\n  \"o\": 1,\n»  \"z\": 0\n}\n",
            Rule::Members,
        ),
        (
            "a.json",
            "{\n  \"a\": 0«¦,\n  \"o\": 1¦,\n  \"t\": 2¦,\n  \"t\": 2,\n  \"o\": 1»\n}\n",
            Rule::Members,
        ),
        (
            "a.toml",
            "[mill]\n«¦o = 1\n¦t = 2\n¦t = 2\no = 1\n»",
            Rule::Members,
        ),
        (
            "a.yml",
            "mill:\n  a: 0\n«¦  o: 1\n¦  t: 2\n¦  t: 2\n  o: 1\n»",
            Rule::Members,
        ),
        (
            "a.py",
            "from farm import Barn«¦, Hen¦, Cow¦, Cow, Hen»\n",
            Rule::Imports,
        ),
        (
            "a.java",
            "«import a.A;\nimport a.B;\nimport a.C;\n¦import a.C;\n¦import a.A;\n¦»class C {}\n",
            Rule::Imports,
        ),
        (
            "NEWS.md",
            "- Old.\n«¦- Ours.\n¦- Theirs.\n¦- Theirs.\n- Ours.\n»",
            Rule::ListItems,
        ),
        (
            "a.csproj",
            "<G>\n<R Include=\"a\" V=\"«1¦1¦2¦2»\"/>\n«¦<R Include=\"o\"/>\n¦¦<R Include=\"o\"/>\n»<R Include=\"b\" V=\"«3¦3¦4¦4»\"/>\n</G>\n",
            Rule::Neighbours,
        ),
    ];
    for (name, template, rule) in cases {
        assert_eq!(
            outcome(name, template),
            Ok(version(template, 3)),
            "{template}"
        );
        let texts = [0, 1, 2].map(|nth| version(template, nth));
        let is_listed = |region: &Region| matches!(region.outcome, RegionOutcome::ByRule(_, used) if used == rule);
        assert!(
            merge_of(name, &texts).regions.iter().any(is_listed),
            "{template}"
        );
    }
}

#[test]
fn look_alikes_stay_conflicts() {
    let cases = [
        (
            "a.java",
            "class C {\n«¦  void f(List<A> a) {}\n¦  void f(final java.util.List<B> b) {}\n»}\n",
        ),
        (
            "a.java",
            "class C {\n«¦  int a;\n¦  int b;\n»  void f() {}\n«¦¦  long a;\n»}\n",
        ),
        (
            "a.java",
            "class C {\n«¦  static { o(); }\n¦  static { t(); }\n»}\n",
        ),
        (
            "a.java",
            "class C {\n  void f() {\n«¦    int o = 1;\n¦    int t = 2;\n»  }\n}\n",
        ),
        ("a.java", "enum E {\n  A,\n«¦  O(1),\n¦  T(2),\n»  Z\n}\n"),
        (
            "a.java",
            "class C {\n«¦  int o;\n¦  int t;\n»  int a;\n  int b = «1¦2¦3»;\n}\n",
        ),
        (
            "a.rs",
            "enum E {\n    A,\n«¦    O { a: u8 },\n¦    T { a: u8 },\n»}\n",
        ),
        (
            "a.rs",
            "fn f() {\n    g(\n«¦        o,\n¦        t,\n»    );\n}\n",
        ),
        ("a.rs", "«¦use o::Hen;\n¦use t::{Cow, Hen};\n»fn f() {}\n"),
        (
            "a.py",
            "class E(IntEnum):\n    A = auto()\n«¦    O = auto()\n¦    T = auto()\n»",
        ),
        ("a.py", "«¦o = 1\n¦t = 2\n»run()\n"),
        ("a.go", "const (\n	A = iota\n«¦	O\n¦	T\n»)\n"),
        (
            "a.xml",
            "<l>\n<d><artifactId>a</artifactId></d>\n«¦<d><artifactId>b</artifactId><v>1</v></d>\n¦<d><artifactId>b</artifactId><v>2</v></d>\n»</l>\n",
        ),
        (
            "a.proto",
            "message M {\n«¦  int32 o = 2;\n¦  int32 t = 2;\n»}\n",
        ),
        ("a.xml", "<p>\n<a>1</a>\n«¦<v>1</v>\n¦<v>2</v>\n»</p>\n"),
        (
            "a.xml",
            "<p>\n<a/>\n«¦<copy to=\"x\"/>\n¦<delete dir=\"x\"/>\n»</p>\n",
        ),
        (
            "a.rs",
            "«old.feed(grain, 3);¦new.feed(grain, 3);¦old.feed(grain, 5);»\n",
        ),
        (
            "a.py",
            "if «not a or b¦not (a or b)¦not a or not b»:\n    pass\n",
        ),
        ("a.h", "struct S {\n«¦  int o;\n¦  int t;\n»};\n"),
        (
            "a.py",
            "@dataclass\nclass S:\n    a: int\n«¦    o: int\n¦    t: int\n»",
        ),
        ("a.json", "[\n«¦  1,\n¦  2,\n»  0\n]\n"),
        ("a.cs", "s = «f(a,b)¦f(a, b)¦f(a,c)»;\n"),
        (
            "a.java",
            "void f() {\n«  a();\n  b();\n¦  if (live) {\n    a();\n    b();\n  }\n¦»  c();\n}\n",
        ),
        ("a.txt", "«one two three¦ONE two three¦one two THREE»\n"),
        ("a.java", "s = «\"a b\"¦\"a  b\"¦\"a c\"»;\n"),
        ("a.c", "#define F«(x) x¦ (x) x¦(y) x»\n"),
        ("a.java", "«f(a, b, c);¦f(o, a, b, c);¦f(a, b, c, t);»\n"),
        (
            "a.java",
            "«int a = f(x, 1);¦int a = f(x, a);¦int b = f(x, 1);»\n",
        ),
        (
            "a.java",
            "«f(x, 1);¦f(x, 1); // Tag: diff on change¦f(x, 2);»\n",
        ),
        (
            "a.java",
            "«v = \"1.2-rc.x\";¦v = \"1.3-rc.x\";¦v = \"1.2-rc.y\";»\n",
        ),
    ];
    for (name, template) in cases {
        assert!(outcome(name, template).is_err(), "{template}");
    }
}
