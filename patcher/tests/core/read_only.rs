//! The commands that only read, in a checkout that they cannot write to. They need Unix's users and its shell.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::common::{Fixture, Output, output_of};
use crate::{pull, simple, two_layers};

/// Permissions do not bind root, so tests that run as root start the program as this user.
const NOBODY: u32 = 65534;

/// A fork without write permissions, and beside it the folders `out` and `temp`, which have them.
struct ReadOnly<'a>(&'a Fixture);

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl<'a> ReadOnly<'a> {
    fn new(fork: &'a Fixture) -> Self {
        let this = Self(fork);
        this.shell("mkdir -p ../out ../temp");
        if is_root() {
            this.shell(&format!(
                "chown -R {NOBODY} . ../out ../temp; chmod a+rx .."
            ));
        }
        // The other user may have no way to the build folder.
        this.shell(r#"test -e ../program || ln "$0" ../program || cp "$0" ../program"#);
        this.shell("chmod -R a-w .");
        this
    }

    fn shell(&self, script: &str) {
        let arguments = ["-ec", script, env!("CARGO_BIN_EXE_patcher")];
        let output = output_of(self.0.tool("sh").args(arguments));
        assert_eq!(output.status, 0, "{output:?}");
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.0.tool(self.0.path("../program").to_str().unwrap());
        command.args(arguments);
        command.env("TMPDIR", self.0.path("../temp"));
        command.env("HOME", self.0.path("../out"));
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    #[track_caller]
    fn exits(&self, status: i32, arguments: &[&str]) -> Output {
        let output = output_of(&mut self.command(arguments));
        assert_eq!(output.status, status, "{arguments:?}: {output:?}");
        assert_eq!(fs::read_dir(self.0.path("../temp")).unwrap().count(), 0);
        output
    }

    /// Requires that each command prints what it prints in the `writable` copy.
    #[track_caller]
    fn answers_like(&self, writable: &Fixture, commands: &[&[&str]]) {
        for arguments in commands {
            let expected = writable.run(arguments);
            assert!(expected.status < 2, "{arguments:?}: {expected:?}");
            assert_eq!(
                self.exits(expected.status, arguments).stdout,
                expected.stdout
            );
        }
    }
}

impl Drop for ReadOnly<'_> {
    fn drop(&mut self) {
        self.shell("chmod -R u+w .");
    }
}

const READERS: &[&[&str]] = &[
    &["verify", "--no-build"],
    &["status"],
    &["blame", "fork/a.rs"],
    &["layer", "list"],
    &["layer", "show", "low"],
    &["mod", "list"],
    &["history"],
];

#[test]
fn a_tree_with_edits_and_newer_patches_is_read() {
    let fork = two_layers("");
    pull(&fork, |teammate| {
        teammate.edit("fork/low.rs", "two", "three");
    });
    fork.edit("fork/a.rs", "low();", "lower();");
    let writable = fork.copy();
    let read_only = ReadOnly::new(&fork);
    read_only.answers_like(&writable, READERS);
    read_only.answers_like(&writable, &[&["diff"], &["extract-patches", "--check"]]);
    assert!(read_only.exits(0, &["diff"]).stdout.contains("-low();"));
}

#[test]
fn a_fresh_clone_is_read() {
    let fork = two_layers("");
    fork.remove("fork");
    fork.remove(".patcher");
    let writable = fork.copy();
    ReadOnly::new(&fork).answers_like(&writable, READERS);
}

#[cfg(feature = "full")]
#[test]
fn revisions_are_read_and_exports_go_elsewhere() {
    let fork = two_layers("");
    fork.commit("start");
    fork.edit("fork/low.rs", "two", "three");
    fork.ok(&["extract-patches"]);
    fork.commit("three");
    let writable = fork.copy();
    let read_only = ReadOnly::new(&fork);
    read_only.answers_like(
        &writable,
        &[
            &["review", "HEAD~1"],
            &["verify", "--no-build", "--rev", "HEAD~1"],
        ],
    );
    for kind in ["tree", "series", "mailbox", "git"] {
        read_only.exits(0, &["export", kind, &format!("../out/{kind}")]);
    }
    assert_eq!(fork.files("../out/tree"), fork.files("fork"));
}

#[cfg(feature = "full")]
#[test]
fn a_baseline_comes_from_the_cache_or_is_fetched_for_the_one_command() {
    let fork = Fixture::empty();
    let game = fork.beside("out");
    game.write("a.rs", crate::common::numbered(3));
    let commit = game.commit("game");
    let settings = format!("format = 1\n[[baseline]]\ngit = \"../out\"\nrev = \"{commit}\"\n");
    fork.write("patcher.toml", settings);
    fork.ok(&["bootstrap"]);
    fork.remove(".patcher/baselines");
    ReadOnly::new(&fork).exits(0, &["verify", "--no-build"]);

    // A command that only reads starts no program, so this baseline can only come from the cache.
    let program = r#"command = ["sh", "-c", "cp ../out/a.rs \"$PATCHER_OUT\""]"#;
    let fork = fork.beside("made");
    fork.write(
        "patcher.toml",
        format!("format = 1\n[[baseline]]\n{program}\n"),
    );
    fork.ok(&["bootstrap"]);
    ReadOnly::new(&fork).exits(0, &["verify", "--no-build"]);
}

#[cfg(feature = "full")]
#[test]
fn a_tag_that_the_lock_lacks_is_remembered_or_resolved_again() {
    let fork = Fixture::empty();
    let game = fork.beside("out");
    game.write("a.rs", "a\n");
    game.commit("game");
    game.git(&["tag", "v1"]);
    fork.write(
        "patcher.toml",
        "format = 1\n[[baseline]]\ngit = \"../out\"\nrev = \"main\"\n",
    );
    fork.ok(&["bootstrap"]);
    fork.edit("patcher.toml", "main", "v1");
    fork.ok(&["status"]);
    game.git(&["tag", "--delete", "v1"]);
    game.git(&["tag", "v2"]);
    ReadOnly::new(&fork).exits(0, &["status"]);

    fork.edit("patcher.toml", "v1", "v2");
    ReadOnly::new(&fork).exits(0, &["status"]);
}

#[test]
fn a_command_that_writes_is_refused_without_the_exclusive_lock() {
    let fork = simple("");
    fork.edit("fork/a.rs", "n10();", "ten();");
    let read_only = ReadOnly::new(&fork);
    read_only.shell("chmod -R u+w .; chmod a-w .patcher/lock");
    let before = fork.files(".");
    for arguments in [&["extract-patches"][..], &["undo"], &["verify"]] {
        let output = read_only.exits(2, arguments);
        assert!(output.stderr.contains("cannot write to"), "{output:?}");
    }
    assert_eq!(fork.files("."), before);
}

#[test]
fn a_reader_waits_for_a_writer() {
    let fork = simple("");
    let writer = fs::File::open(fork.path(".patcher/lock")).unwrap();
    writer.lock().unwrap();
    let read_only = ReadOnly::new(&fork);
    let mut command = read_only.command(&["status"]);
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    let mut reader = command.spawn().unwrap();
    let mut said = BufReader::new(reader.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().starts_with("Waiting"));
    writer.unlock().unwrap();
    assert!(reader.wait().unwrap().success());
}

#[test]
fn a_reader_that_had_no_lock_to_take_notices_a_writer() {
    let fork = simple("");
    fork.remove(".patcher");
    // The reader stops at this pipe, after it has looked for the lock.
    let (pipe, lock) = (fork.path("patcher.lock"), fork.read("patcher.lock"));
    fork.remove("patcher.lock");
    let read_only = ReadOnly::new(&fork);
    read_only.shell("chmod u+w .; mkfifo -m 666 patcher.lock; chmod a-w .");
    let mut command = read_only.command(&["--json", "blame", "fork/a.rs"]);
    let reader = command.stdout(Stdio::piped()).spawn().unwrap();

    let mut feed = fs::File::options().write(true).open(&pipe).unwrap();
    read_only.shell("chmod u+w .");
    fork.remove("patcher.lock");
    fork.write("patcher.lock", &lock);
    fork.write(".patcher/lock", "");
    std::io::Write::write_all(&mut feed, &lock).unwrap();
    drop(feed);

    let output = reader.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stdout).contains("changed-meanwhile"));
}

#[cfg(debug_assertions)]
#[test]
fn an_unfinished_transaction_is_not_read_as_if_it_were_whole() {
    let kill_before = |write: usize| {
        let fork = simple("");
        fork.edit("fork/a.rs", "n10();", "ten();");
        let mut extract = fork.command(&["extract-patches"]);
        output_of(extract.env("PATCHER_FAULT", format!("stop:{write}")));
        fork.has(".patcher/staging/journal").then_some(fork)
    };
    // How many caches are written first varies with the clock, so one pass can step over the journal.
    let mut writes = (1..30).cycle().take(300);
    let fork = writes
        .find_map(kill_before)
        .expect("no kill left a journal");
    let output = ReadOnly::new(&fork).exits(2, &["status"]);
    assert!(output.stderr.contains("was interrupted"), "{output:?}");
    fork.ok(&["status"]);
    ReadOnly::new(&fork).exits(0, &["status"]);
}
