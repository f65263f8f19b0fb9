//! Single faults that real code has shown.

use crate::common::{Fixture, MARKERS, crlf, numbered, output_of};

const NOTHING: [&str; 0] = [];

fn function(indent: &str, lines: &[&str]) -> String {
    let body: String = lines
        .iter()
        .map(|line| format!("{indent}{line}\n"))
        .collect();
    format!("void grind(void)\n{{\n{body}}}\n")
}

#[test]
fn dropping_white_space_below_a_directive_keeps_each_line() {
    let old = [
        "weigh();",
        "turn();",
        "#define FINE 1",
        "open();",
        "fill();",
        "shut();",
    ];
    let new = ["turn();", "turn();", "open();", "fill();", "shut();"];
    let fork = Fixture::bootstrapped("", &[("mill.c", function("  ", &old))]);
    fork.write("fork/mill.c", function("    ", &new));
    fork.ok(&["extract-patches", "--drop-whitespace"]);
    assert_eq!(fork.text("fork/mill.c"), function("  ", &new));
}

#[test]
fn white_space_that_changes_the_program_is_not_dropped() {
    let cases = [
        ("a.py", "if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n"),
        ("a.yml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
        ("a.js", "s = `\n  x\n`;\n", "s = `\n    x\n`;\n"),
        // The lines below the string have no partner that shows their old indentation.
        (
            "a.py",
            "def f():\n    a()\n    s = '''\nx'''\n    b()\n",
            "def f():\n  a()\n  s = '''\nx'''\n  c()\n",
        ),
    ];
    for (name, old, edited) in cases {
        let fork = Fixture::bootstrapped("", &[(name, old)]);
        fork.write(&format!("fork/{name}"), edited);
        fork.round_trip(&["--drop-whitespace"]);
    }
}

#[test]
fn code_that_is_wrapped_in_a_block_is_not_taken_for_formatting() {
    let steps = numbered(25);
    let steps: Vec<&str> = steps.lines().collect();
    let fork = Fixture::bootstrapped("", &[("mill.c", function("  ", &steps))]);
    let indented = function("    ", &steps);
    fork.write(
        "fork/mill.c",
        indented
            .replace("{\n", "{\n  if (ready)\n  {\n")
            .replace("}\n", "  }\n}\n"),
    );
    assert_eq!(fork.copy().diagnostics(0, &["extract-patches"]), NOTHING);
    fork.write("fork/mill.c", indented);
    assert_eq!(
        fork.diagnostics(0, &["extract-patches"]),
        ["whitespace-changes fork/mill.c"]
    );
}

#[test]
fn a_range_that_would_split_a_change_is_refused_by_every_command() {
    let settings = "layers = [\"patches/low\", \"patches/high\"]\ndefault_layer = \"low\"";
    let fork = Fixture::bootstrapped(settings, &[("a.c", "{\nhp = 1;\n}\n")]);
    fork.write("fork/a.c", "{\nheal();\nrest();\n}\n");
    let refusal = ["range-splits-change fork/a.c:2"];
    assert_eq!(fork.diagnostics(1, &["restore", "fork/a.c:3"]), refusal);
    assert_eq!(
        fork.diagnostics(1, &["extract-patches", "fork/a.c:3"]),
        refusal
    );
    fork.ok(&["extract-patches", "fork/a.c:2-3"]);
    assert_eq!(
        fork.diagnostics(1, &["layer", "take", "fork/a.c:3", "--into", "high"]),
        refusal
    );
}

#[test]
fn a_new_line_goes_to_another_layer_without_the_changed_line_beside_it() {
    let cases = [
        (
            "hp = 1;\nend();\n",
            "hp = 2;\nlog();\nend();\n",
            "2",
            "hp = 2;\nend();\n",
        ),
        (
            "hp = 1;\nend();\n",
            "log();\nhp = 2;\nend();\n",
            "1",
            "hp = 2;\nend();\n",
        ),
        ("a\nb", "a\nb\nmine\nlog();\n", "4", "a\nb\nmine\n"),
    ];
    for (old, new, line, left) in cases {
        let fork = Fixture::bootstrapped(
            "layers = [\"patches/low\", \"patches/high\"]",
            &[("a.c", old)],
        );
        fork.write("fork/a.c", new);
        fork.ok(&["extract-patches", "--layer", "low"]);
        fork.ok(&[
            "layer",
            "take",
            &format!("fork/a.c:{line}"),
            "--into",
            "high",
        ]);
        fork.fresh(&["--upto", "low"]);
        assert_eq!(fork.text("fork/a.c"), left);
    }
}

#[test]
fn a_file_whose_comments_are_unknown_is_left_for_the_user_to_mark() {
    let fork = Fixture::bootstrapped(MARKERS, &[("world.cfg", "tin=4\n")]);
    fork.write("fork/world.cfg", "tin=8\n");
    let said = fork
        .exits(1, &["extract-patches", "--add-markers", "why"])
        .stderr;
    assert!(
        said.contains("If that is not a valid comment in this file"),
        "{said}"
    );
    fork.write("fork/world.cfg", "// Tag: why\ntin=8\n");
    fork.round_trip(&[]);
}

#[test]
fn no_marker_goes_where_a_higher_layer_has_opened_a_string() {
    let settings =
        format!("layers = [\"patches/low\", \"patches/high\"]\n{MARKERS}level = \"warn\"");
    let fork = Fixture::bootstrapped(&settings, &[("a.py", numbered(5))]);
    fork.edit("fork/a.py", "n3();", "low();");
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.edit("fork/a.py", "n2();", "s = '''\nn2();");
    fork.edit("fork/a.py", "n4();", "n4();\n''' # Tag: ours");
    let marked = fork.text("fork/a.py").replace("s = ", "# Tag: why\ns = ");
    fork.ok(&["extract-patches", "--layer", "high", "--add-markers", "why"]);
    assert_eq!(fork.text("fork/a.py"), marked);
}

#[test]
fn no_marker_goes_below_a_line_that_a_higher_layer_turned_into_a_string() {
    let settings =
        format!("layers = [\"patches/low\", \"patches/high\"]\n{MARKERS}level = \"warn\"");
    let fork = Fixture::bootstrapped(&settings, &[("a.py", numbered(5))]);
    fork.edit("fork/a.py", "n3();", "n3();\nlow();");
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.edit("fork/a.py", "n3();", "# Tag: ours\ns = '''");
    fork.edit("fork/a.py", "n4();", "n4();\n''' # Tag: ours");
    let edited = fork.text("fork/a.py");
    fork.ok(&["extract-patches", "--layer", "high", "--add-markers", "why"]);
    assert_eq!(fork.text("fork/a.py"), edited);
}

#[test]
fn a_shared_licence_and_shared_imports_make_no_copy() {
    let licence = |sign: &str| numbered(12).replace('n', &format!("{sign} term "));
    let imports = numbered(12).replace("();", ";").replace('n', "using N");
    for (extension, header) in [("h", licence("//")), ("asm", licence(";")), ("cs", imports)] {
        let [old, unrelated, copy] =
            ["old", "unrelated", "copy"].map(|name| format!("{name}.{extension}"));
        let secret = numbered(20).replace('n', "secret");
        let fork = Fixture::bootstrapped("", &[(old.as_str(), header.clone() + &secret)]);
        fork.write(&format!("fork/{unrelated}"), header.clone() + "ours();\n");
        fork.write(&format!("fork/{copy}"), header + &secret + "ours();\n");
        fork.round_trip(&[]);
        assert_eq!(fork.names("patches"), [format!("{copy}.patch"), unrelated]);
        fork.ok(&["verify", "--no-build"]);
    }
}

#[test]
fn a_script_whose_line_ends_were_mended_is_named() {
    let (script, warning) = ("#!/bin/sh\necho ok\n", ["style-not-kept fork/build"]);
    for saved in [script, "#!/bin/sh\necho fine\n"] {
        let fork = Fixture::bootstrapped("", &[("build", crlf(script)), ("a.c", crlf("a();\n"))]);
        fork.write("fork/a.c", "a();\n");
        fork.write("fork/build", saved);
        assert_eq!(fork.diagnostics(0, &["extract-patches"]), warning);

        if saved != script {
            fork.ok(&["restore", "--baseline", "fork/build"]);
            fork.ok(&["extract-patches"]);
            fork.write("fork/build", saved);
        }
        fork.edit(
            "patcher.toml",
            "[[baseline]]",
            "[text]\nexact = [\"build\"]\n[[baseline]]",
        );
        assert_eq!(fork.diagnostics(0, &["extract-patches"]), NOTHING);
        fork.fresh(&[]);
        assert_eq!(fork.text("fork/build"), saved);
    }
    let fork = Fixture::bootstrapped("", &[("build", script)]);
    fork.write("fork/build", crlf(script));
    assert_eq!(fork.diagnostics(0, &["extract-patches"]), NOTHING);
}

#[test]
fn a_resolution_that_only_adds_lines_removes_none() {
    let packages = |names: &str| {
        let package = |name| {
            format!(
                "[[package]]\nname = \"{name}\"\nsource = \"registry\"\nchecksum = \"{name}{name}\"\n\n"
            )
        };
        names.chars().map(package).collect::<String>()
    };
    let fork = Fixture::bootstrapped("", &[("Cargo.lock", packages("bef"))]);
    fork.write("fork/Cargo.lock", packages("abcef"));
    fork.ok(&["extract-patches"]);
    fork.write("../next/Cargo.lock", packages("bdef"));
    fork.exits(1, &["rebase", "--onto", "../next"]);
    fork.write("fork/Cargo.lock", packages("abcdef"));
    fork.ok(&["rebase", "--continue"]);
    let patch = fork.text("patches/Cargo.lock.patch");
    assert_eq!(patch.matches("\n-").count(), 1, "{patch}");
}

// Release builds have no seam to inject faults through.
#[cfg(debug_assertions)]
#[test]
fn a_panic_names_its_file_and_loses_nothing() {
    let fork = Fixture::bootstrapped("", &[("a.rs", "a\n"), ("b.rs", "b\n")]);
    fork.write("fork/a.rs", "ours\n");
    fork.write("fork/b.rs", "ours too\n");
    let crashes = |arguments: &[&str]| {
        let before = fork.everything();
        let mut command = fork.command(arguments);
        command.arg("--json").env("PATCHER_FAULT", "panic-in:b.rs");
        let output = output_of(command.env_remove("RUST_BACKTRACE"));
        assert_eq!(
            (output.status, output.stderr.as_str()),
            (2, ""),
            "{arguments:?}"
        );
        let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
        let error = &report["diagnostics"][0];
        assert_eq!(
            [&error["code"], &error["file"]],
            ["internal-error", "fork/b.rs"]
        );
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .contains("nothing was lost")
        );
        assert!(error["notes"][1].as_str().unwrap().contains("fault.rs"));
        assert_eq!(fork.everything(), before);
    };
    crashes(&["extract-patches"]);
    fork.round_trip(&[]);
    fork.write("../next/b.rs", "b\nmore\n");
    for command in [
        "verify --no-build",
        "layer show patches",
        "layer rename patches other",
        "rebase --onto ../next",
    ] {
        crashes(&Vec::from_iter(command.split(' ')));
    }
}
