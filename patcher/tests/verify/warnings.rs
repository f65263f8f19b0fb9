//! New warnings of tools that say nothing of a file that they need not compile.

use crate::common::{Fixture, act, act_file, act_words, numbered};
use crate::{places, report, verify};

/// Compiles each file `@` when `stale` holds. It warns of `n30`, and of `five` unless `quiet.h` exists.
fn compiler(stale: &str) -> String {
    let script = format!(
        "{stale}; append $SCRATCH/compiled @
         {stale}; find @ n30; say @:$N: warning: old, see line $N
         {stale}; lacks quiet.h; find @ five; say @:$N: warning: odd
         {stale}; copy @ @.o\n"
    );
    script.replace('@', "a.c") + &script.replace('@', "b.c")
}

fn compiled(settings: &str, stale: &str) -> Fixture {
    let checks = format!("[checks]\nbuild = {}", act_file("../build.act"));
    let files = [("a.c", numbered(40)), ("b.c", "b1();\n".to_owned())];
    let fork = Fixture::bootstrapped(&settings.replace("CHECKS", &checks), &files);
    fork.write("build.act", compiler(stale));
    fork
}

const BY_TIME: &str = "newer @ @.o";
const BY_CONTENT: &str = "differs @ @.o";

fn change(fork: &Fixture, file: &str, old: &str, new: &str) {
    fork.edit(&format!("fork/{file}"), old, new);
    fork.ok(&["extract-patches"]);
}

#[test]
fn a_new_warning_is_new_on_every_run_until_it_is_mended() {
    for settings in ["ignore = [\"*.o\"]\nCHECKS", "CHECKS\ncache = [\"*.o\"]"] {
        for stale in [BY_TIME, BY_CONTENT] {
            let fork = compiled(settings, stale);
            change(&fork, "a.c", "n5();", "five();");
            for other in ["", "", "b2();"] {
                if !other.is_empty() {
                    change(&fork, "b.c", "b1();", other);
                }
                assert_eq!(
                    places(&report(&fork, 1, &["--strict"])),
                    ["new-warning patches/a.c.patch:9"],
                    "{settings} {stale}"
                );
            }
            // Mended from another file, which the tool does not connect with it.
            fork.write("patches/quiet.h", "");
            verify(&fork, 0, &["--strict"]);
        }
    }
}

#[test]
fn a_cache_outside_the_copy_does_not_mend_a_warning() {
    let fork = compiled(&format!("CHECKS\nbench.run = {}", act("")), "");
    // The cache knows each version of `a.c` by the one word that sets it apart.
    let script = "has a.c n30; lacks $SCRATCH/seen n30; append $SCRATCH/seen n30; say a.c:30: warning: old
                  has a.c five; lacks $SCRATCH/seen five; append $SCRATCH/seen five; say a.c:30: warning: odd";
    fork.write("build.act", script);
    change(&fork, "a.c", "n30();", "five();");
    verify(&fork, 1, &["--strict"]);
    for is_after_a_bench in [false, false, true] {
        if is_after_a_bench {
            fork.ok(&["bench", "--runs", "1"]);
        }
        assert_eq!(
            places(&report(&fork, 1, &["--strict"])),
            ["new-warning fork/a.c"]
        );
    }
    change(&fork, "a.c", "five();", "six();");
    verify(&fork, 0, &["--strict"]);
}

#[test]
fn an_old_warning_stays_old_and_the_cache_stays_in_use() {
    let fork = compiled("CHECKS\ncache = [\"*.o\"]", BY_CONTENT);
    for line in ["n2();", "n3();", "n4();"] {
        change(&fork, "a.c", line, "one();\nmore();");
        verify(&fork, 0, &["--strict"]);
    }
    // The fork, the baseline, and then the changed file twice.
    assert_eq!(fork.text("../compiled"), "a.c\nb.c\na.c\nb.c\na.c\na.c\n");
}

#[test]
fn what_a_bisect_compiled_hides_no_warning() {
    let fork = compiled("CHECKS\ncache = [\"*.o\"]", BY_CONTENT);
    verify(&fork, 0, &["--strict"]);
    change(&fork, "a.c", "n5();", "five();");
    let mut bisect = fork.command(&["bisect", "--"]);
    bisect.args(act_words(&compiler(BY_CONTENT)));
    crate::common::output_of(bisect.env("XDG_CACHE_HOME", fork.beside("cache").root));
    verify(&fork, 1, &["--strict"]);
}

#[test]
fn what_a_bench_compiled_hides_no_warning() {
    let settings = format!("CHECKS\ncache = [\"*.o\"]\nbench.run = {}", act(""));
    let fork = compiled(&settings, BY_CONTENT);
    verify(&fork, 0, &["--strict"]);
    change(&fork, "a.c", "n5();", "five();");
    fork.ok(&["bench", "--runs", "1"]);
    // `verify` compiled the fork and the baseline, and left the bench only the changed file.
    assert_eq!(fork.text("../compiled"), "a.c\nb.c\na.c\nb.c\na.c\n");
    verify(&fork, 1, &["--strict"]);
}

#[test]
fn a_warning_is_placed_from_any_folder_and_counts_without_a_place() {
    let files = ["one/a.c", "two/a.c", "two/only.c"].map(|name| (name, numbered(40)));
    let fork = Fixture::bootstrapped(
        &format!("[checks]\nbuild = {}", act_file("../build.act")),
        &files,
    );
    change(&fork, "two/a.c", "n5();", "five();");
    change(&fork, "two/only.c", "n5();", "five();");
    let cases = [
        (
            "make[1]: Entering directory '$PWD/two'\nsay a.c:5:1: warning: odd",
            " patches/two/a.c.patch:9",
        ),
        ("../two/a.c:5:1: warning: odd", " patches/two/a.c.patch:9"),
        ("only.c:5:1: warning: odd", " patches/two/only.c.patch:9"),
        (
            "[\x1b[33mWARNING\x1b[m] $PWD/two/a.c:[5,1] odd",
            " patches/two/a.c.patch:9",
        ),
        ("w: file://$PWD/two/a.c:5:1 odd", " patches/two/a.c.patch:9"),
        ("a.c:5:1: warning: one of two files", ""),
        ("/usr/include/x.h:5:1: warning: odd", ""),
        ("ld: warning: odd", ""),
    ];
    for (said, place) in cases {
        fork.write(
            "build.act",
            format!("lacks two/a.c five; exit 0\nsay {said}"),
        );
        assert_eq!(
            places(&report(&fork, 1, &["--strict"])),
            [format!("new-warning{place}")],
            "{said}"
        );
    }
}

#[test]
fn a_warning_stays_old_under_a_home_that_a_code_page_cannot_spell() {
    let fork = compiled("CHECKS", "");
    change(&fork, "a.c", "n5();", "five();");
    let cache = fork.beside("J\u{fc}rgen");
    let run = |status| {
        let mut verify = fork.command(&["verify", "--strict"]);
        let output = crate::common::output_of(verify.env("XDG_CACHE_HOME", &cache.root));
        assert_eq!(output.status, status, "{}", output.stderr);
        output.stderr
    };
    let old = "say-in-latin1 $PWD/a.c:30: warning: old in $PWD/a.c\n";
    fork.write("build.act", old);
    run(0);
    fork.write(
        "build.act",
        format!("{old}has a.c five; say-in-latin1 $PWD/a.c:5: warning: odd"),
    );
    assert!(run(1).contains("patches/a.c.patch:9"));
}

#[test]
fn javac_is_asked_for_all_warnings_in_a_form_that_it_accepts() {
    let fork = compiled("CHECKS", "");
    fork.write("build.act", "append $SCRATCH/options [$JDK_JAVAC_OPTIONS]");
    for users in ["", "-g"] {
        crate::common::output_of(fork.command(&["verify"]).env("JDK_JAVAC_OPTIONS", users));
    }
    assert_eq!(
        fork.text("../options"),
        "[-Xmaxwarns 1000000]\n[-g -Xmaxwarns 1000000]\n"
    );
}

#[test]
fn the_baseline_is_built_again_when_the_build_script_changes() {
    let fork = compiled("CHECKS", "");
    change(&fork, "a.c", "n5();", "five();");
    fork.write("build.act", "say a.c:5: warning: odd");
    verify(&fork, 0, &["--strict"]);

    fork.write("build.act", "has a.c five; say a.c:5: warning: odd");
    assert_eq!(
        places(&report(&fork, 1, &["--strict"])),
        ["new-warning patches/a.c.patch:9"]
    );
}
