//! The world server: a console on one world.

mod args;
mod command;
mod input;
mod mod_commands;
mod output;
mod pregen;
mod saver;
mod session;
mod shutdown;
mod signals;
mod test_world;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use clap::Parser;
use world_engine::World;

use args::Args;
use input::Input;
use output::Output;
pub use test_world::TestWorld;
pub use world_engine::{Mod, with_mods_from};
pub use world_mod_embed::embed_data;

/// `--check` generates the columns within this radius, and shapes those around them: 37 in all.
const CHECKED_RADIUS: u32 = 2;

/// Runs the server with the process's arguments, until its commands or its input end.
///
/// Each of `mods` must come after those that it depends on.
pub fn run(mods: &[Mod]) -> ExitCode {
    let args = Args::parse();
    let output = Output::default();
    if let Err(error) = start(mods, &args, &output) {
        output.fail(error);
    }
    output.exit_code()
}

fn start(built_in: &[Mod], args: &Args, output: &Output) -> Result<(), Box<dyn Error>> {
    let folders = args.mod_folders();
    let mods = match Vec::from_iter(folders.iter().map(PathBuf::as_path)).as_slice() {
        [] => built_in.to_vec(),
        folders => with_mods_from(folders, built_in, |warning| output.warn(warning))?,
    };
    match &args.world {
        Some(folder) => serve(
            &World::open_with_mods(folder, &args.options(), &mods)?,
            args,
            output,
        ),
        None => check(&mods, args, output)?,
    }
    Ok(())
}

/// Some mistakes, such as an unknown block in a script's pass, show only when a column is generated.
fn check(mods: &[Mod], args: &Args, output: &Output) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let world = World::open_with_mods(folder.path(), &args.options(), mods)?;
    mod_commands::warn(&world, output);
    world.pregen(CHECKED_RADIUS, |_| {})?;
    output.say(format_args!("{} mods load", mods.len()));
    Ok(())
}

fn serve(world: &World, args: &Args, output: &Output) {
    mod_commands::warn(world, output);
    mod_commands::report_failures(world, output);
    thread::scope(|scope| {
        let input = Input::start(scope, world, output, args.run.clone());
        output.say("WorldReady");
        let (autosave, is_batch) = (args.autosave_interval(), !args.run.is_empty());
        shutdown::run_until_saved(world, output, autosave, input.lines(output), is_batch);
    });
    mod_commands::report_failures(world, output);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_runs_the_passes() {
        let typo = Mod::new("typo", "1.0.0").with_code(|registry| {
            registry.try_add_pass("rocks", |column, _| {
                Ok(column.find_block("granit").map(drop).ok_or("no granit")?)
            });
        });
        let args = Args::parse_from(["world-server", "--check"]);
        let error = start(&[typo], &args, &Output::recording())
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("mod `typo`: no granit, in the pass `rocks`"),
            "{error}"
        );
    }
}
