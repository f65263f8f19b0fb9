//! The dates of a tree's files, by which make decides whether to generate a file again.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use crate::common::{Fixture, numbered};

fn dates(fork: &Fixture, names: impl IntoIterator<Item = String>) -> BTreeSet<SystemTime> {
    let date = |name: String| {
        fork.path(&format!("fork/{name}"))
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    names.into_iter().map(date).collect()
}

#[test]
fn the_games_files_have_one_date_and_patched_ones_a_later() {
    let names = || (0..200).map(|number| format!("lib{number}/Makefile.in"));
    let fork = Fixture::new("", &[("Makefile.am", numbered(3))]);
    names().for_each(|name| fork.write(&format!("baseline/{name}"), &name));
    fork.write(
        "patches/Makefile.am.patch",
        "--- a/Makefile.am\n+++ b/Makefile.am\n@@ -1 +1 @@\n-n1();\n+ours\n",
    );
    let assert_in_order = || {
        let (of_game, patched) = (
            dates(&fork, names()),
            dates(&fork, ["Makefile.am".to_owned()]),
        );
        assert_eq!(of_game.len(), 1);
        assert!(of_game.first() < patched.first());
    };
    fork.ok(&["bootstrap"]);
    assert_in_order();

    // An update writes into a tree that exists.
    names().for_each(|name| fork.write(&format!("baseline/{name}"), "newer"));
    fork.write("baseline/Makefile.am", numbered(4));
    fork.ok(&["rebase"]);
    assert_in_order();
}

#[test]
fn an_empty_stamp_is_no_older_than_its_source_and_older_than_a_patched_one() {
    let fork = Fixture::new("", &[("a.gob", numbered(3)), ("b.gob", numbered(3))]);
    fork.write("baseline/a.gob.stamp", "");
    fork.write(
        "patches/b.gob.patch",
        "--- a/b.gob\n+++ b/b.gob\n@@ -1 +1 @@\n-n1();\n+ours\n",
    );
    fork.ok(&["bootstrap"]);
    let [source, stamp, patched] = ["a.gob", "a.gob.stamp", "b.gob"]
        .map(|name| *dates(&fork, [name.to_owned()]).first().unwrap());
    assert!(stamp.duration_since(source).unwrap() < Duration::from_micros(1));
    assert!(stamp < patched);
}
