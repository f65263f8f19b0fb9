//! Bootstrap, extract and the commands around them, through the real binary.

#[path = "../common/mod.rs"]
mod common;

mod architecture;
mod caches;
mod case;
mod command_line;
mod dates;
mod environment;
mod exact_files;
mod faults;
mod files;
mod history;
mod inherited;
mod light;
mod limits;
mod links;
mod long_output;
mod markers;
mod mishaps;
mod patch_files;
mod powershell;
mod random_history;
#[cfg(unix)]
mod read_only;
mod reference;
mod restore;
mod routing;
mod safety;
mod settings;
mod systems;
mod text;
mod tutorial;
mod twins;
mod upkeep;
mod writing;

use common::{Fixture, MARKERS, numbered};

/// A fork of one file, `a.rs`, with thirty lines.
fn simple(settings: &str) -> Fixture {
    Fixture::bootstrapped(settings, &[("a.rs", numbered(30))])
}

/// `low` changes line 10 and adds `low.rs`; `high` changes line 12, within the context of that hunk.
fn two_layers(top: &str) -> Fixture {
    let fork = simple(&format!(
        "layers = [\"patches/low\", \"patches/high\"]\n{top}\n{MARKERS}"
    ));
    fork.edit("fork/a.rs", "n10();", "low(); // Tag: ten");
    fork.write("fork/low.rs", "one();\ntwo();\n");
    fork.ok(&["extract-patches", "--layer", "low"]);
    fork.edit("fork/a.rs", "n12();", "high(); // Tag: twelve");
    fork.ok(&["extract-patches", "--layer", "high"]);
    fork
}

/// The `+` and `-` lines of a patch, joined by `|`.
fn changes(fork: &Fixture, patch: &str) -> String {
    let text = fork.text(patch);
    let hunks = text.lines().skip_while(|line| !line.starts_with("@@"));
    hunks
        .filter(|line| line.starts_with(['+', '-']))
        .collect::<Vec<_>>()
        .join("|")
}

/// Brings a teammate's edit into the layers, and leaves the tree as it is.
fn pull(fork: &Fixture, change: impl FnOnce(&Fixture)) {
    let teammate = fork.copy();
    teammate.fresh(&[]);
    change(&teammate);
    teammate.ok(&["extract-patches"]);
    fork.remove("patches");
    common::copy_folder(&teammate.path("patches"), &fork.path("patches"));
}
