//! Any sequence of commands, undone, gives back every file; and redone, gives the end again.

use fastrand::Rng;

use crate::common::{Files, Fixture, numbered};

const COMMANDS: [&str; 31] = [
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
    "rebase --park",
    "rebase --abort",
    "lock",
];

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

fn play(seed: u64) -> usize {
    let random = &mut Rng::with_seed(seed);
    let settings = "layers = [\"patches/low\", \"patches/high\"]\n[markers]\ntags = [\"Tag\"]\nlevel = \"warn\"";
    let fork = Fixture::bootstrapped(
        settings,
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

    let mut events = Vec::new();
    for _ in 0..24 {
        let (before, recorded, edits_before) = (fork.everything(), operations(), fork.edits());
        let command = random.choice(COMMANDS).filter(|_| random.u8(..3) > 0);
        match command {
            Some(command) => {
                assert!(
                    fork.run(&command.split(' ').collect::<Vec<_>>()).status <= 2,
                    "seed {seed}: {command}"
                )
            }
            None => edit(&fork, random),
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
    let seeds = std::env::var("SEEDS").map_or(10, |seeds| seeds.parse().unwrap());
    let commands: usize = (0..seeds).map(play).sum();
    assert!(
        commands > 4 * seeds as usize,
        "only {commands} commands changed something"
    );
}
