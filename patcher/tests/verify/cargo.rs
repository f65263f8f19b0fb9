use crate::common::Fixture;
use crate::{places, report, verify};

const MANIFEST: &str = "[package]\nname = \"tiny\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
const MAIN: &str = "fn main() {\n    let old = 1;\n    println!(\"Ready\");\n}\n";

fn tiny(checks: &str) -> Fixture {
    let settings = format!(
        "layers = [\"low\", \"high\"]\nignore = [\"target/\", \"Cargo.lock\"]\n[checks]\ntest = []\n{checks}"
    );
    Fixture::bootstrapped(
        &settings,
        &[("Cargo.toml", MANIFEST), ("src/main.rs", MAIN)],
    )
}

#[test]
fn compiler_messages_are_traced_to_their_layer_and_patch_line() {
    let fork = tiny("");
    // The fork's folder is a workspace that does not hold the tree, as the patcher's own is.
    fork.write("Cargo.toml", "[workspace]\nexclude = [\"fork\"]\n");
    fork.edit(
        "fork/src/main.rs",
        "    let old",
        "    let idle = 1;\n    let old",
    );
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.edit("fork/src/main.rs", "fn main", "mod extra;\n\nfn main");
    fork.write("fork/src/extra.rs", "// Nothing calls it.\nfn spare() {}\n");
    fork.ok(&["extract-patches", "--layer", "high"]);

    let found = report(&fork, 0, &[]);
    assert_eq!(
        places(&found),
        [
            "new-warning low/src/main.rs.patch:6",
            "new-warning high/src/extra.rs:2"
        ]
    );
    assert_eq!(
        found["diagnostics"][0]["notes"][0],
        "layer `low` wrote this line"
    );
    // Cargo repeats them from its cache.
    assert_eq!(places(&report(&fork, 1, &["--strict"])), places(&found));

    fork.write("high/src/extra.rs", "\n\nfn spare() { absent() }\n");
    assert_eq!(
        places(&report(&fork, 1, &[]))[..2],
        ["compile-error high/src/extra.rs:3", "build-failed"]
    );
}

#[test]
fn cargos_cache_is_reused_but_a_program_that_is_no_longer_built_is_gone() {
    let fork = tiny("smoke = { run = [\"target/debug/tiny\"], ready = \"Ready\" }");
    let compiled_at = || {
        let files = walkdir::WalkDir::new(fork.beside("cache").root)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let stamps = files.filter(|file| file.file_name() == "invoked.timestamp");
        stamps
            .map(|file| std::fs::metadata(file.path()).unwrap().modified().unwrap())
            .collect::<Vec<_>>()
    };
    verify(&fork, 0, &["--strict"]);
    let first = compiled_at();
    fork.write("notes.txt", "no part of the build");
    verify(&fork, 0, &["--strict"]);
    assert!(!first.is_empty() && compiled_at() == first);

    fork.edit("fork/Cargo.toml", "tiny", "renamed");
    fork.ok(&["extract-patches", "--layer", "low"]);
    assert_eq!(places(&report(&fork, 1, &[])), ["smoke-failed"]);
}

#[test]
fn code_that_an_earlier_build_script_generated_is_gone() {
    let fork = tiny("");
    fork.write(
        "fork/build.rs",
        "fn main() { std::fs::write(std::env::var(\"OUT_DIR\").unwrap() + \"/made.rs\", \"\").unwrap() }\n",
    );
    fork.edit(
        "fork/src/main.rs",
        "fn main",
        "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));\nfn main",
    );
    fork.ok(&["extract-patches", "--layer", "low"]);
    verify(&fork, 0, &[]);
    fork.write("low/build.rs", "fn main() {}\n");
    assert_eq!(
        places(&report(&fork, 1, &[]))[0],
        "compile-error low/src/main.rs.patch:5"
    );
}
