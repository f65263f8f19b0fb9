//! The limits on size, with 64 MiB of memory. They need a Unix shell, for `ulimit`.

// Only here does a cap on data cover all that a program maps.
#![cfg(target_os = "linux")]

use std::fs;

use crate::common::{Fixture, Output, numbered, output_of};

fn capped(fork: &Fixture, command: &str) -> Output {
    // Each thread's stack counts towards the cap.
    let script = format!("ulimit -d 65536 && RAYON_NUM_THREADS=2 exec patcher {command}");
    output_of(fork.tool("sh").args(["-c", &script]))
}

/// Pads the file with NULs.
fn grow(fork: &Fixture, name: &str, mebibytes: u64) {
    fs::File::options()
        .write(true)
        .open(fork.path(name))
        .unwrap()
        .set_len(mebibytes << 20)
        .unwrap();
}

#[test]
fn a_binary_file_larger_than_memory_is_copied_and_replaced() {
    let fork = Fixture::new("", &[("big.bin", "\0")]);
    grow(&fork, "baseline/big.bin", 80);
    assert_eq!(capped(&fork, "bootstrap").status, 0);
    grow(&fork, "fork/big.bin", 81);
    assert_eq!(capped(&fork, "extract-patches").status, 0);
    assert_eq!(
        fork.path("patches/big.bin").metadata().unwrap().len(),
        81 << 20
    );
}

#[test]
fn text_and_patches_over_the_limit_are_refused_by_name() {
    for name in ["baseline/wide.txt", "patches/a.rs.patch"] {
        let fork = Fixture::new("", &[("a.rs", "a\n")]);
        fork.write(name, b"\xff\xfea\0");
        grow(&fork, name, 257);
        let output = capped(&fork, "bootstrap");
        assert!(
            output.status == 1 && output.stderr.contains("256 MiB") && output.stderr.contains(name),
            "{output:?}"
        );
    }
}

#[test]
fn running_out_of_memory_is_explained_and_loses_no_edit() {
    let fork = Fixture::bootstrapped("", &[("a.rs", numbered(9))]);
    fork.write("fork/a.rs", "\n".repeat(3 << 20));
    let output = capped(&fork, "extract-patches");
    assert!(
        output.status == 2 && output.stderr.starts_with("error[io]: out of memory"),
        "{output:?}"
    );
    assert_eq!(fork.json(0, &["status"])["edits"][0]["path"], "a.rs");
}

#[test]
fn a_long_file_is_merged_in_twenty_times_its_size() {
    let line = |n| format!("    let value_number_{n} = compute({n}, {});\n", 7 * n);
    // Twenty times this is 46 MiB. The program and its stacks need most of the rest.
    let text: String = (0..46_000).map(line).collect();
    assert!(text.len() > 2 << 20);
    let fork = Fixture::bootstrapped("", &[("a.rs", &text)]);
    fork.edit("fork/a.rs", "compute(500,", "ours(500,");
    fork.ok(&["extract-patches"]);
    fork.write(
        "../next/a.rs",
        text.replace("compute(9000,", "theirs(9000,"),
    );
    let output = capped(&fork, "rebase --onto ../next");
    assert_eq!(output.status, 0, "{}", output.stderr);
}
