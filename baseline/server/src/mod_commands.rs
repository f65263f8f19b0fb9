//! The console's side of mods.
//!
//! A mod's command is `/name` while that is unambiguous, and always `/mod:name`, so that mods which
//! chose the same name still work together.

use std::collections::BTreeMap;

use world_engine::{ModCommand, World};

use crate::command;
use crate::output::Output;

/// Runs `line` if it is a mod's command.
pub fn run(world: &World, line: &str) -> Option<Result<String, String>> {
    let words: Vec<_> = line.split_whitespace().collect();
    let (&name, arguments) = words.split_first()?;
    match matching(world, name).as_slice() {
        [] => None,
        [command] => Some(
            world
                .run_mod_command(command, arguments)
                .map_err(|e| e.to_string()),
        ),
        several => {
            let names: Vec<_> = several.iter().map(|command| full_name(command)).collect();
            Some(Err(format!(
                "several mods have it. Use {}",
                names.join(" or ")
            )))
        }
    }
}

/// The shortest name that reaches `command`.
pub fn usage(world: &World, command: &ModCommand) -> String {
    let short = format!("/{}", command.name);
    match matching(world, &short).len() {
        1 => short,
        _ => full_name(command),
    }
}

fn matching<'a>(world: &'a World, name: &str) -> Vec<&'a ModCommand> {
    let short = name
        .strip_prefix('/')
        .filter(|_| command::usage(name).is_none());
    let is_meant =
        |command: &&ModCommand| Some(&*command.name) == short || full_name(command) == name;
    world.mod_commands().iter().filter(is_meant).collect()
}

fn full_name(command: &ModCommand) -> String {
    format!("/{}:{}", command.owner, command.name)
}

pub fn list(world: &World, output: &Output) {
    output.say(format_args!("mods {}", world.mods().len()));
    for entry in world.mods() {
        output.say(format_args!("mod {} {}", entry.name(), entry.version()));
    }
}

pub fn warn(world: &World, output: &Output) {
    for warning in world.mod_warnings() {
        output.warn(warning);
    }
    let mut by_mod = BTreeMap::<_, Vec<_>>::new();
    for (owner, block) in world
        .orphaned_blocks()
        .iter()
        .filter_map(|name| name.rsplit_once(':'))
    {
        by_mod.entry(owner).or_default().push(block);
    }
    for (owner, blocks) in by_mod {
        let reason = if world.mods().iter().any(|entry| entry.name() == owner) {
            "no longer defines some blocks"
        } else {
            "is not loaded"
        };
        let blocks = blocks.join(", ");
        output.warn(format_args!(
            "mod `{owner}` {reason}. The world keeps these blocks as they are: {blocks}"
        ));
    }
}

/// Reports the event handlers that have failed.
pub fn report_failures(world: &World, output: &Output) {
    for failure in world.take_mod_failures() {
        output.fail(failure);
    }
}
