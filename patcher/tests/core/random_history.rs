//! Any sequence of commands, undone, gives back every file; and redone, gives the end again.
//!
//! With `git_in_tree`, git's own commands and kills come in between.

use fastrand::Rng;

use crate::common::{Files, Fixture, numbered, output_of};

const COMMANDS: [&str; 32] = [
    "extract-patches --default-layer low",
    "extract-patches --default-layer low",
    "extract-patches --layer high",
    "extract-patches --layer extra",
    "extract-patches --default-layer low --add-markers why",
    "bootstrap",
    "bootstrap",
    "bootstrap --force",
    "bootstrap --upto low",
    "bootstrap --conflicts",
    "restore fork",
    "restore --baseline fork/a.rs",
    "layer new third",
    "layer take fork/a.rs --into low",
    "layer remove low --conflicts",
    "bootstrap --without low",
    "extract-patches fork/a.rs:1-4 --default-layer high",
    "layer move low",
    "layer rename high third",
    "layer squash high",
    "layer remove high --force",
    "mod new extra --patch",
    "mod disable extra",
    "mod enable extra",
    "import tree copy --default-layer low --force",
    "rebase --onto next",
    "rebase --onto next",
    "rebase --continue --force --default-layer low",
    "resolve fork --ours",
    "rebase --park",
    "rebase --abort",
    "lock",
];

/// Those that change files count as edits by hand.
const GIT_COMMANDS: [&str; 7] = [
    "add -A",
    "commit -qam mine",
    "checkout -- .",
    "stash -q",
    "reset -q",
    "reset -q --hard",
    "gc -q",
];

/// It may fail, as when there is nothing to commit.
fn git(fork: &Fixture, arguments: &str) -> String {
    output_of(
        fork.tool("git")
            .args(["-C", "fork"])
            .args(arguments.split(' ')),
    )
    .stdout
}

/// In a copy, has git put back the files of a commit that was once generated. None of that may count as an edit.
fn check_out_old_commit(fork: &Fixture, commit: &str, story: &str) {
    let copy = fork.copy();
    git(&copy, &format!("checkout -qf {commit}"));
    git(&copy, "clean -qfd");
    assert_eq!(copy.edits(), [""; 0], "{story}");
}

/// What git shows as changed, which must be the edits and nothing else.
fn changed_for_git(fork: &Fixture) -> Vec<String> {
    let copy = fork.copy();
    git(&copy, "add -A");
    let listed = git(&copy, "diff --cached --name-only --no-renames");
    listed.lines().map(str::to_owned).collect()
}

/// A change between two states of all files.
struct Event {
    /// `None` for an edit by hand.
    command: Option<&'static str>,
    before: Files,
    after: Files,
    edits_before: Vec<String>,
}

fn edit(fork: &Fixture, random: &mut Rng) {
    let name = format!(
        "fork/{}",
        random
            .choice(["a.rs", "a.rs", "b.rs", "new.rs", "deep/er.bin"])
            .unwrap()
    );
    if !fork.has(&name) || name.ends_with("bin") {
        return fork.write(
            &name,
            format!(
                "{}{}\n",
                if name.ends_with("bin") { "\0" } else { "" },
                random.u8(..)
            ),
        );
    }
    let mut lines: Vec<String> = fork
        .text(&name)
        .lines()
        .map(|line| format!("{line}\n"))
        .collect();
    let at = random.usize(..lines.len());
    lines[at] = format!("edit{}();\n", random.u8(..));
    if random.u8(..8) == 0 {
        fork.remove(&name)
    } else {
        fork.write(&name, lines.concat())
    }
}

fn set_files(fork: &Fixture, from: &Files, to: &Files) {
    from.keys()
        .filter(|name| !to.contains_key(*name))
        .for_each(|name| fork.remove(name));
    to.iter()
        .filter(|(name, content)| from.get(*name) != Some(content))
        .for_each(|(name, content)| fork.write(name, content));
}

fn play(seed: u64, with_git: bool) -> usize {
    let random = &mut Rng::with_seed(seed);
    let settings = "layers = [\"patches/low\", \"patches/high\"]\n[markers]\ntags = [\"Tag\"]\nlevel = \"warn\"";
    let fork = Fixture::bootstrapped(
        &format!("git_in_tree = {with_git}\n{settings}"),
        &[
            ("a.rs", numbered(8)),
            ("b.rs", numbered(12)),
            ("c.rs", "c\n".into()),
        ],
    );
    for folder in ["next", "copy"] {
        fork.write(
            &format!("{folder}/a.rs"),
            numbered(8).replace("n3", folder).replace("n4", folder),
        );
        fork.write(&format!("{folder}/moved/b.rs"), numbered(12));
    }
    let operations = || {
        fork.json(0, &["history"])["operations"]
            .as_array()
            .unwrap()
            .len()
    };

    let (mut events, mut generated) = (Vec::new(), Vec::new());
    for step in 0..24 {
        let (before, recorded, edits_before) = (fork.everything(), operations(), fork.edits());
        let command = random.choice(COMMANDS).filter(|_| random.u8(..3) > 0);
        let story = format!("seed {seed}, step {step}: {command:?}");
        match command {
            Some(command) if with_git && random.u8(..3) == 0 => {
                let fault = format!("stop:{}", random.usize(1..60));
                output_of(
                    fork.command(&command.split(' ').collect::<Vec<_>>())
                        .env("PATCHER_FAULT", fault),
                );
                // Any command finishes what a killed one left in its journal.
                operations();
            }
            Some(command) => {
                let status = fork.run(&command.split(' ').collect::<Vec<_>>()).status;
                let needs_full_build = cfg!(not(feature = "full")) && command.starts_with("import");
                assert!(status <= 2 || needs_full_build && status == 3, "{story}");
                if with_git && status == 0 {
                    assert_eq!(changed_for_git(&fork), fork.edits(), "{story}");
                }
            }
            None if with_git && random.bool() => {
                drop(git(&fork, random.choice(GIT_COMMANDS).unwrap()))
            }
            None => edit(&fork, random),
        }
        if with_git && !fork.has(".patcher/rebase/record") {
            git(&fork, &format!("branch old-{step} refs/patcher/generated"));
            generated.push(format!("old-{step}"));
            let commit = if random.bool() {
                generated.last()
            } else {
                random.choice(&generated)
            };
            check_out_old_commit(&fork, commit.unwrap(), &story);
        }
        let after = fork.everything();
        if command.is_none() || operations() > recorded {
            events.push(Event {
                command,
                before,
                after,
                edits_before,
            });
        } else {
            assert_eq!(
                after, before,
                "seed {seed}: {command:?} is not in the history"
            );
        }
    }

    let story: Vec<_> = events
        .iter()
        .map(|event| event.command.unwrap_or("edit"))
        .collect();
    let take = |event: &Event, verb: &str, from: &Files, to: &Files| {
        match event.command.map(|_| fork.run(&[verb])) {
            Some(output) => assert_eq!(
                output.status, 0,
                "seed {seed}: {story:?}: {}",
                output.stderr
            ),
            None => set_files(&fork, from, to),
        }
        assert_eq!(
            fork.everything(),
            *to,
            "seed {seed}: {verb} of {:?} in {story:?}",
            event.command
        );
    };
    for event in events.iter().rev() {
        take(event, "undo", &event.after, &event.before);
        if event.command.is_some() {
            assert_eq!(
                fork.edits(),
                event.edits_before,
                "seed {seed}: undo of {:?} in {story:?}",
                event.command
            );
        }
    }
    events
        .iter()
        .for_each(|event| take(event, "redo", &event.before, &event.after));
    events
        .iter()
        .filter(|event| event.command.is_some())
        .count()
}

#[test]
fn any_sequence_of_commands_is_undone_and_redone() {
    let seeds = crate::common::seeds(10);
    let commands: usize = seeds.clone().map(|seed| play(seed, false)).sum();
    // The light build has no `import`.
    let for_each_seed = if cfg!(feature = "full") { 4 } else { 3 };
    assert!(
        commands > for_each_seed * seeds.count(),
        "only {commands} commands changed something"
    );
}

#[test]
#[cfg(feature = "full")]
fn so_it_is_with_a_repository_in_the_tree_and_with_kills() {
    let seeds = crate::common::seeds(5);
    let commands: usize = seeds.clone().map(|seed| play(seed, true)).sum();
    assert!(
        commands > 3 * seeds.count(),
        "only {commands} commands changed something"
    );
}
