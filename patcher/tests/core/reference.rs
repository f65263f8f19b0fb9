//! `docs/reference/commands.md` is made from the program's own help. `BLESS=1` writes it anew.

#![cfg(feature = "full")]

use std::path::Path;

use crate::common::{Fixture, manual_page};

const INTRODUCTION: &str = "# Commands

This page is generated from the program's help. Run `patcher COMMAND --help` to see examples as well.

You can run a command in any folder inside the fork. Every command accepts `-C DIR`, which runs it as if you had started it in `DIR`, and `--json`, which [prints the result as JSON](diagnostics.md#json).
";

/// The entries under a heading of the help, each as its name and what it says.
pub fn entries(help: &str, heading: &str) -> Vec<(String, String)> {
    let lines = help
        .lines()
        .skip_while(|line| *line != heading)
        .skip(1)
        .take_while(|line| !line.is_empty());
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in lines {
        // A name is indented by at most six spaces, and a wrapped line by more.
        match entries.last_mut().filter(|_| line.starts_with("       ")) {
            Some((_, said)) => *said = format!("{said} {}", line.trim()).trim().to_owned(),
            None => {
                let (name, said) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
                entries.push((name.to_owned(), said.trim().to_owned()));
            }
        }
    }
    entries
}

fn describe(fork: &Fixture, command: &[&str], page: &mut String) {
    let help = fork.ok(&[command, &["-h"]].concat()).stdout;
    let subcommands = entries(&help, "Commands:");
    if subcommands.is_empty() {
        let usage = help
            .lines()
            .find_map(|line| line.strip_prefix("Usage: ")?.split_once(' '))
            .unwrap()
            .1;
        let about: Vec<_> = help.lines().take_while(|line| !line.is_empty()).collect();
        *page += &format!(
            "\n## `{}`\n\n{}.\n",
            usage.replace(" [OPTIONS]", ""),
            about.join(" ")
        );
        let from_examples = help
            .split("\n\n")
            .skip_while(|part| !part.starts_with("Example"));
        for remark in from_examples.skip(1) {
            *page += &format!("\n{}\n", remark.trim().replace('\n', " "));
        }
        let mut options = [entries(&help, "Arguments:"), entries(&help, "Options:")].concat();
        options.retain(|(name, said)| {
            !said.is_empty() && !["-C <DIR>", "--json", "-h, --help"].contains(&name.as_str())
        });
        *page += if options.is_empty() { "" } else { "\n" };
        options
            .iter()
            .for_each(|(name, said)| *page += &format!("- `{name}`: {said}\n"));
    }
    for (name, _) in subcommands.iter().filter(|(name, _)| name != "help") {
        describe(fork, &[command, &[name]].concat(), page);
    }
}

#[test]
fn the_command_reference_is_the_programs_help() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/reference/commands.md");
    let written = manual_page("reference/commands.md");
    let mut page = INTRODUCTION.to_owned();
    describe(&Fixture::empty(), &[], &mut page);
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(path, page).unwrap();
    }
    assert_eq!(
        written.replace("\r\n", "\n"),
        page,
        "run `BLESS=1 cargo test --test core reference`"
    );
}
