//! New warnings of tools that say nothing of a file that they need not compile.

use crate::common::{Fixture, numbered};
use crate::{places, report, verify};

/// Compiles a file when `stale` holds. It warns of `n30`, and of `five` unless `quiet.h` exists.
fn compiled(settings: &str, stale: &str) -> Fixture {
    let checks = "[checks]\nbuild = [\"sh\", \"../build.sh\"]";
    let files = [("a.c", numbered(40)), ("b.c", "b1();\n".to_owned())];
    let fork = Fixture::bootstrapped(&settings.replace("CHECKS", checks), &files);
    let script = format!(
        r#"for f in a.c b.c; do
             if {stale}; then
               echo "$f" >> {:?}
               awk -v f=$f '/n30/ {{ print f ":" NR ": warning: old, see line " NR }}' $f
               test -e quiet.h || awk -v f=$f '/five/ {{ print f ":" NR ": warning: odd" }}' $f
               cp $f $f.o
             fi
           done"#,
        fork.beside("log").path("compiled")
    );
    fork.write("build.sh", script);
    fork
}

const BY_TIME: &str = "test ! -e $f.o -o $f -nt $f.o";
const BY_CONTENT: &str = "! cmp -s $f $f.o";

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
    let seen = r#"sum="$XDG_CACHE_HOME/$(cksum < $f)"; test ! -e "$sum" && touch "$sum""#;
    let fork = compiled("CHECKS", seen);
    change(&fork, "a.c", "n30();", "five();");
    verify(&fork, 1, &["--strict"]);
    for _ in 0..2 {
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
    assert_eq!(
        fork.beside("log").text("compiled"),
        "a.c\nb.c\na.c\nb.c\na.c\na.c\n"
    );
}

#[test]
fn what_a_bisect_compiled_hides_no_warning() {
    let fork = compiled("CHECKS\ncache = [\"*.o\"]", BY_CONTENT);
    verify(&fork, 0, &["--strict"]);
    change(&fork, "a.c", "n5();", "five();");
    let mut bisect = fork.command(&["bisect", "--", "sh", "../build.sh"]);
    crate::common::output_of(bisect.env("XDG_CACHE_HOME", fork.beside("cache").root));
    verify(&fork, 1, &["--strict"]);
}

#[test]
fn a_warning_is_placed_from_any_folder_and_counts_without_a_place() {
    let files = ["one/a.c", "two/a.c", "two/only.c"].map(|name| (name, numbered(40)));
    let fork = Fixture::bootstrapped("[checks]\nbuild = [\"sh\", \"../build.sh\"]", &files);
    change(&fork, "two/a.c", "n5();", "five();");
    change(&fork, "two/only.c", "n5();", "five();");
    let cases = [
        (
            "make[1]: Entering directory '$PWD/two'\na.c:5:1: warning: odd",
            " patches/two/a.c.patch:9",
        ),
        ("../two/a.c:5:1: warning: odd", " patches/two/a.c.patch:9"),
        ("only.c:5:1: warning: odd", " patches/two/only.c.patch:9"),
        (
            "[\x1b[1;33mWARNING\x1b[m] $PWD/two/a.c:[5,1] odd",
            " patches/two/a.c.patch:9",
        ),
        (
            "w: file://$(pwd | sed 's/ /%20/g')/two/a.c:5:1 odd",
            " patches/two/a.c.patch:9",
        ),
        ("a.c:5:1: warning: one of two files", ""),
        ("/usr/include/x.h:5:1: warning: odd", ""),
        ("ld: warning: odd", ""),
    ];
    for (said, place) in cases {
        fork.write(
            "build.sh",
            format!("if grep -q five two/a.c; then echo \"{said}\"; fi"),
        );
        assert_eq!(
            places(&report(&fork, 1, &["--strict"])),
            [format!("new-warning{place}")],
            "{said}"
        );
    }
}
