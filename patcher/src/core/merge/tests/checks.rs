//! The faults that the checks find in a merged text, and similar texts that must pass.

use super::*;

/// Asserts that each case conflicts with the given cause, and still conflicts with the sides
/// swapped.
fn assert_conflicts(cases: &[(&str, &str, Cause)]) {
    for (name, template, cause) in cases {
        assert_eq!(outcome(name, template).as_ref(), Err(cause), "{template}");
        let swapped = [0, 2, 1].map(|nth| version(template, nth));
        assert!(!merge_of(name, &swapped).is_clean(), "swapped: {template}");
    }
}

fn assert_clean(cases: &[(&str, &str)]) {
    for (name, template) in cases {
        assert_eq!(outcome(name, template).err(), None, "{template}");
    }
}

#[test]
fn nothing_stands_twice() {
    let twice = |name: &str| Cause::Twice(name.to_owned());
    assert_conflicts(&[
        (
            "a.java",
            "class C {\n«¦  void f() { o(); }\n¦»  int a;\n  int b;\n«¦¦  void f() { t(); }\n»}\n",
            twice("f"),
        ),
        (
            "a.rs",
            "«¦use ours::Hen;\n¦»use a::A;\nuse a::B;\n«¦¦use theirs::Hen;\n»",
            twice("Hen"),
        ),
        (
            "a.json",
            "{\n«¦  \"k\": 1,\n¦»  \"a\": 0,\n«¦¦  \"k\": 2,\n»  \"z\": 0\n}\n",
            twice("k"),
        ),
        (
            "a.definition",
            "<?xml version=\"1.0\"?>\n<p>\n«¦<a id=\"k\">1</a>\n¦»<b/>\n«¦¦<a id=\"k\">2</a>\n»</p>\n",
            twice("a \"k\""),
        ),
        ("a.toml", "[t]\n«¦k = 1\n¦»a = 0\n«¦¦k = 2\n»", twice("k")),
        ("a.yml", "t:\n«¦  k: 1\n¦»  a: 0\n«¦¦  k: 2\n»", twice("k")),
        (
            "a.md",
            "# News\n«¦## 2.0\n¦»a\nb\n«¦¦## 2.0\n»",
            twice("## 2.0"),
        ),
        (
            "a.c",
            "void f() {\n«¦  int n = 1;\n¦»  a();\n«¦¦  int n = 2;\n»}\n",
            twice("n"),
        ),
        (
            "a.c",
            "void f() {\n  a();\n«¦  users++;\n¦»\n«¦¦  users++;\n»  b();\n}\n",
            twice("users++;"),
        ),
        (
            "CMakeLists.txt",
            "«¦¦copy(skin\n  \"res/skin\")\n\n# Or else\n»copy(skin\n  \"«¦res/¦»skin\")\n",
            twice("copy(skin"),
        ),
    ]);
    let entry = |name: &str| format!("[[package]]\nname = \"{name}\"\nsource = \"here\"\n\n");
    let lock_file = format!("«¦{}¦»{}«¦¦{}»", entry("o"), entry("a"), entry("t"));
    assert_clean(&[
        (
            "a.java",
            "class C {\n«¦  void f(int a) {}\n¦»  int a;\n«¦¦  void f(long a) {}\n»}\n",
        ),
        (
            "a.json",
            "{\n\"a\": {\n«¦\"k\": 1,\n¦»\"x\": 0\n},\n\"b\": {\n«¦¦\"k\": 2,\n»\"y\": 0\n}\n}\n",
        ),
        ("a.md", "## 2\n«¦### Fixes\n¦»a\n## 1\n«¦¦### Fixes\n»b\n"),
        ("a.toml", &lock_file),
    ]);
}

#[test]
fn no_number_serves_two_purposes() {
    assert_conflicts(&[
        (
            "a.java",
            "class C {\n«¦  static final int O = 2;\n¦»  static final int A = 1;\n«¦¦  static final int T = 2;\n»}\n",
            Cause::SameNumber("O".into(), "T".into()),
        ),
        (
            "a.c",
            "const int VERSION = «5¦6¦6»;\nvoid save() {\n«¦  put(o);\n¦»  put(a);\n«¦¦  put(t);\n»}\n",
            Cause::BothRaised("VERSION".into()),
        ),
    ]);
    // Upstream has taken all of our change.
    assert_clean(&[(
        "a.c",
        "const int VERSION = «5¦6¦6»;\nvoid save() {\n«¦  put(o);\n¦  put(o);\n»  put(a);\n«¦¦  put(t);\n»}\n",
    )]);
}

#[test]
fn each_name_keeps_its_meaning() {
    let undefined = |name: &str| Cause::Undefined(name.to_owned());
    let other = |name: &str| Cause::OtherMeaning(name.to_owned());
    assert_conflicts(&[
        (
            "a.go",
            "import (\n\t\"a\"\n«\t\"farm/store\"\n¦¦\t\"farm/store\"\n»)\nfunc f() {\n\ta.B()\n«¦¦\tstore.Sweep()\n»}\n",
            undefined("store"),
        ),
        (
            "a.java",
            "class C {\n«  int hosting;\n¦  int hosting;\n¦»  void f() {\n    a();\n«¦    set(hosting);\n¦»  }\n}\n",
            undefined("hosting"),
        ),
        (
            "a.py",
            "«import farm.store¦from farm import store¦import farm.store»\n\ndef f():\n    a()\n«¦¦    dust(farm.store)\n»",
            undefined("farm"),
        ),
        (
            "Makefile.am",
            "icon.c: «a.ico¦b.png¦a.ico»\n\tconvert «$<¦$<¦a.ico» $@\n",
            undefined("a.ico"),
        ),
        (
            "a.cs",
            "void F(«int¦int¦long» n)\n{\n  A();\n«¦  Hook(n);\n¦»  B();\n}\n",
            other("n"),
        ),
        (
            "a.rs",
            "fn f() {\n    let i = «x¦x¦z»();\n    a();\n«¦    hook(i);\n¦»    b();\n}\n",
            other("i"),
        ),
        (
            "a.cs",
            "void F()\n{\n«  int i = p.X();\n¦  int i = p.X();\n¦  int i = p.Z();\n  int j = p.X();\n»  A();\n«¦  Hook(i);\n¦»  B();\n}\n",
            other("i"),
        ),
        (
            "a.go",
            "func f() {\n\tvar err error\n\ta()\n\t«err = ¦¦err = »play()\n«¦¦\tcheck(err)\n»}\n",
            other("err"),
        ),
    ]);
    assert_clean(&[
        (
            "a.cs",
            "void F(int a, «int¦int¦long» b)\n{\n  A();\n«¦  Hook(a, c.b);\n¦»  B();\n}\n",
        ),
        (
            "a.java",
            "void f() {\n  «¦¦final »int n = size(«1¦1¦2, more»);\n  a();\n«¦  hook(n);\n¦»  b();\n}\n",
        ),
        (
            "a.py",
            "def f(key):\n    key = find()\n«¦¦    key = key.lower()\n»    a()\n«¦    hook(key)\n¦»    b()\n",
        ),
        (
            "a.cpp",
            "void f() {\n  Sack sack«¦(rye)¦»;\n  a();\n«¦¦  fill(sack);\n»}\n",
        ),
        // Upstream saw this use of `i`.
        (
            "a.rs",
            "fn f() {\n    let i = «x¦x¦z»();\n    a();\n    draw(i«¦, 2¦»);\n}\n",
        ),
        // The field is inherited now.
        (
            "a.java",
            "class C {\n«  int n;\n¦  int n;\n¦»  void f() {\n    a(n);\n«¦    set(n);\n¦»  }\n}\n",
        ),
    ]);
}

#[test]
fn nothing_is_parted_from_what_it_belongs_to() {
    assert_conflicts(&[
        (
            "a.rs",
            "use a::A;\n«¦¦#[cfg(wind)]\n»use «sails¦wheel¦sails»;\n",
            Cause::Detached("#[cfg(wind)]".into()),
        ),
        (
            "a.py",
            "def f():\n    if a:\n«        b()\n¦¦        b()\n»«        c()\n¦        c()\n¦»    d()\n",
            Cause::EmptiedBlock,
        ),
    ]);
    let ours_only = [
        (
            "void f() {\n  a();\n«  if (b) c();\n¦  if (b) c();\n  else rest();\n¦»  d();\n}\n",
            Cause::Detached("else".into()),
        ),
        (
            "void f() {\n«  a();\n  b();\n¦  if (live) {\n  a();\n  b();\n  }\n¦»  c();\n}\n",
            Cause::EmptiedBlock,
        ),
        (
            "void f() {\n  a();\n«  stop();\n¦  // Stops.\n  stop();\n¦»  b();\n}\n",
            Cause::Detached("// Stops.".into()),
        ),
        (
            "void f() {\n«  a(1);\n¦  a(2); // Ours.\n¦  a(2); // Theirs.\n»}\n",
            Cause::LostComment,
        ),
    ];
    for (template, cause) in ours_only {
        assert_eq!(outcome("a.java", template), Err(cause), "{template}");
    }
    assert_clean(&[
        (
            "a.java",
            "void f() {\n  if (a) {\n    b(«1¦1¦2»);\n«¦    c(\n      3);\n¦»  } else {\n    d();\n  }\n}\n",
        ),
        (
            "a.py",
            "class C:\n«¦    @patch(a)\n    def ours(self):\n        a()\n\n¦»    @patch(b)\n    def f(self):\n        b(«1¦1¦2»)\n",
        ),
    ]);
}

#[test]
fn what_both_sides_can_read_stays_readable() {
    assert_conflicts(&[
        ("a.json", "[\n«¦  0,\n¦»«  1\n¦  1\n¦»]\n", Cause::Malformed),
        (
            "a.cs",
            "«¦#if OURS\n¦»A();\n«¦¦#if THEIRS\n»B();\n«¦#endif\n¦#endif\n»",
            Cause::Malformed,
        ),
    ]);
}

#[test]
fn a_conflict_always_shows_something_of_ours() {
    let template =
        "class C {\n«  int n;\n¦¦  int n;\n»  void f() {\n    a();\n«¦¦    set(n);\n»  }\n}\n";
    let texts = [0, 1, 2].map(|nth| version(template, nth));
    let merge = merge_of("a.java", &texts);
    let shown = Vec::from_iter(
        merge
            .conflicts()
            .map(|(region, _)| (region.base.clone(), region.ours.clone())),
    );
    assert_eq!(shown, [(1..2, 1..1)]);
}
