//! Changes that merge by lines, but would be applied to other code than they were written for.

use super::*;

#[test]
fn a_change_that_would_miss_its_aim_is_a_conflict() {
    let cases = [
        (
            "a.cs",
            "void Load()\n{\n«    Read();\n¦    Read();\n    Check();\n¦    Read(fast);\n}\nvoid Save()\n{\n    Write();\n»}\n",
            Cause::OtherBlock,
        ),
        (
            "a.java",
            "void f() {\n  if (a) {\n«    x();\n¦    x();\n    ours();\n¦    x(2);\n  } else {\n    y();\n»  }\n}\n",
            Cause::OtherBlock,
        ),
        (
            "a.c",
            "void f() {\n  switch (a) {\n  case 1:\n«    x();\n¦    x();\n    ours();\n¦    x(2);\n    break;\n  case 2:\n    y();\n»    break;\n  }\n}\n",
            Cause::OtherBlock,
        ),
        (
            "a.py",
            "def load():\n«    read()\n¦    read()\n    check()\n¦    read(fast)\ndef save():\n    write()\n»",
            Cause::OtherBlock,
        ),
        (
            "a.unknown",
            "load\n«  read\n¦  read\n  check\n¦  read fast\nsave\n  write\n»end\n",
            Cause::OtherBlock,
        ),
        (
            "a.xml",
            "<l>\n<d>\n«<id>a</id>\n¦<id>a</id>\n<ours/>\n¦<id>a2</id>\n</d>\n<d>\n<id>b</id>\n»</d>\n</l>\n",
            Cause::OtherBlock,
        ),
        (
            "a.java",
            "class C {\n«  int a;\n¦  int a;\n  void ours() {}\n¦  long a;\n  @Deprecated\n»  void f() {}\n}\n",
            Cause::OtherBlock,
        ),
        (
            "a.java",
            "void f() {\n«¦  try {\n¦»  a(1);\n  b(2);\n«¦¦}\nvoid g() {\n»  c(3);\n  d(4);\n«¦  } finally { ours(); }\n¦»  e(5);\n}\n",
            Cause::OtherBlock,
        ),
        (
            "a.java",
            "void f() {\n«¦  long start = now();\n¦»  a(1);\n  b(2);\n«¦¦}\nvoid g() {\n»  c(3);\n«¦  took(start);\n¦»  d(4);\n}\n",
            Cause::Undefined("start".into()),
        ),
        (
            "a.java",
            "void f() {\n«¦¦  /*\n»  a(1);\n  b(«2¦3¦2»);\n  c(3);\n«¦¦  */\n»}\n",
            Cause::MovedLines,
        ),
        (
            "a.cs",
            "void F() {\n«¦  /*\n¦»  A(1);\n  B(«2¦2¦3»);\n  C(3);\n«¦  */\n  Ours();\n¦»}\n",
            Cause::MovedLines,
        ),
        (
            "a.c",
            "void f() {\n«¦¦#if 0\n»  a(1);\n«¦  ours();\n¦»  b(2);\n«¦¦#endif\n»}\n",
            Cause::MovedLines,
        ),
        (
            "a.java",
            "void f() {\n  feed(«3¦3¦5»);\n  stop();\n«¦  feed(3);\n¦»}\n",
            Cause::MovedLines,
        ),
        (
            "a.java",
            "void f() {\n«  kick(p);\n¦¦»  a(1);\n  b(2);\n  c(3);\n«¦¦  kick(p);\n»}\n",
            Cause::MovedLines,
        ),
        (
            "a.cs",
            "«Kick(p);\nSave(p);¦Log(p);\nSave(p);¦Log(p);\nKick(p, why);\nSave(p, true);»\n",
            Cause::SameLines,
        ),
    ];
    for (name, template, cause) in cases {
        assert_eq!(outcome(name, template), Err(cause), "{template}");
    }
}

#[test]
fn a_change_follows_its_code() {
    let cases = [
        (
            "a.java",
            "int f() {\n«¦¦  return g() + 1;\n}\nint g() {\n¦  return g() + 1;\n}\nint g() {\n»  return a(«1¦2¦1¦2», b);\n}\n",
        ),
        (
            "a.java",
            "void «load¦load¦read¦read»() {\n«¦  ours();\n¦¦  ours();\n»  a(1);\n  b(2);\n}\n",
        ),
        (
            "a.java",
            "void f() {\n  a(1);\n«¦¦}\nvoid g() {\n¦}\nvoid g() {\n»  b(2);\n«¦  ours();\n¦¦  ours();\n»  c(3);\n}\n",
        ),
        (
            "a.java",
            "void f() {\n«¦  if (ours) {\n¦¦  if (ours) {\n»  a(1);\n  b(«2¦2¦5¦5»);\n  c(3);\n«¦  }\n¦¦  }\n»}\n",
        ),
        (
            "a.java",
            "void f(«¦¦int n¦int n») {\n«¦  ours();\n¦¦  ours();\n»  a();\n}\n",
        ),
    ];
    for (name, template) in cases {
        assert_eq!(
            outcome(name, template),
            Ok(version(template, 3)),
            "{template}"
        );
    }
}

#[test]
fn no_text_makes_a_merge_panic_or_drop_a_side() {
    const PIECES: &[&str] = &[
        "a = 1",
        "[",
        "]",
        ":",
        "# h\n",
        "- x\n",
        "\t",
        "else",
        "A = 2;\n",
        "{",
        "}",
        "(",
        ")",
        "\n",
        "\n",
        "\n",
        "\n",
        "  ",
        "a",
        "b;",
        "void f() {\n",
        "class C {\n",
        "import x;\n",
        "/*",
        "*/",
        "\"",
        "<a>",
        "</a>",
        "case 1:",
        "@A",
        "def f():\n",
        "#if 0\n",
        ",",
    ];
    for seed in crate::seeds::seeds(4000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let stretches = (0..random.usize(..12)).map(|_| {
            let mut stretch = || {
                (0..random.usize(..4))
                    .map(|_| PIECES[random.usize(..PIECES.len())])
                    .collect::<String>()
            };
            let [old, new, other] = [stretch(), stretch(), stretch()];
            [
                old.clone(),
                format!("«{old}¦{new}¦{old}»"),
                format!("«{old}¦{old}¦{new}»"),
                format!("«¦{new}\n¦{other}\n»"),
                old,
            ][random.usize(..5)]
            .clone()
        });
        let template: String = stretches.collect();
        let name = [
            "a.java", "a.py", "a.xml", "a.c", "a.js", "a.go", "a.rs", "a.txt", "a.json", "a.toml",
            "a.yml", "a.md", "Makefile", "a.lua",
        ][seed as usize % 14];
        let [base, ours, theirs] = [0, 1, 2].map(|nth| version(&template, nth));
        if let Ok(merged) = outcome(name, &template) {
            assert!(base != theirs || merged == ours, "seed {seed}");
            assert!(base != ours || merged == theirs, "seed {seed}");
        }
    }
}
