//! The project's own fork, moved onto a new release of its engine.

use std::path::Path;

use crate::common::{Fixture, copy_folder, crlf, output_of};
use crate::{ONTO, assert_settled};

/// Every source file gets other line ends, a new first line, and a comment above each `impl`.
fn make_release(fork: &Fixture) {
    copy_folder(&fork.path("baseline"), &fork.path("../next"));
    for (name, text) in fork
        .files("baseline")
        .into_iter()
        .filter(|(name, _)| name.ends_with(".rs"))
    {
        let changed = format!(
            "// The next release.\n{}",
            text.replace("\n\nimpl ", "\n\n// Reviewed.\nimpl ")
        );
        // A change to a file that the fork deletes would be a conflict.
        let is_kept = fork.has(&format!("fork/{name}"));
        fork.write(
            &format!("../next/{name}"),
            crlf(if is_kept { &changed } else { &text }),
        );
    }
}

#[test]
#[ignore = "builds the engine"]
fn every_layer_moves_onto_a_changed_engine_and_builds() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let fork = Fixture::empty();
    for name in [
        "baseline",
        "patches",
        "mods",
        "patcher.toml",
        "patcher.lock",
    ] {
        match checkout.join(name) {
            folder if folder.is_dir() => copy_folder(&folder, &fork.path(name)),
            file if file.is_file() => fork.write(name, std::fs::read(file).unwrap()),
            _ => {}
        }
    }
    fork.ok(&["bootstrap"]);
    let (tree, patches) = (fork.files("fork"), fork.names("patches"));
    make_release(&fork);
    fork.ok(&ONTO);
    assert_eq!(fork.names("patches"), patches);
    let without_release = |text: &str| {
        text.replace('\r', "")
            .replace("// The next release.\n", "")
            .replace("// Reviewed.\n", "")
    };
    for (name, text) in fork.files("fork") {
        assert_eq!(
            without_release(&text),
            without_release(&tree[&name]),
            "{name}"
        );
    }
    assert_settled(&fork);
    let mut build = fork.tool("cargo");
    build
        .args(["build", "--locked"])
        // Nothing is run, so optimising would only take time.
        .args(["--config", "profile.dev.package.world-engine.opt-level=0"])
        .current_dir(fork.path("fork"));
    let built = output_of(build.env(
        "CARGO_TARGET_DIR",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("own-fork"),
    ));
    assert_eq!(built.status, 0, "{}", built.stderr);
}
