//! The world server: a console on one world.

mod args;
mod command;
mod input;
mod mod_commands;
mod output;
mod pregen;
mod saver;
mod session;
mod test_world;

use std::process::ExitCode;
use std::thread;

use clap::Parser;
use world_engine::World;

use args::Args;
use input::Input;
use output::Output;
use session::Session;
pub use test_world::TestWorld;
pub use world_engine::{Mod, with_mods_from};
pub use world_mod_embed::embed_data;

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

fn start(built_in: &[Mod], args: &Args, output: &Output) -> world_engine::Result<()> {
    let mods = match &args.mods {
        Some(folder) => world_engine::with_mods_from(folder, built_in)?,
        None => built_in.to_vec(),
    };
    if let Some(folder) = &args.world {
        serve(
            &World::open_with_mods(folder, &args.options(), &mods)?,
            args,
            output,
        );
    } else {
        world_engine::check_mods(&mods)?;
        output.say(format_args!("{} mods load", mods.len()));
    }
    Ok(())
}

fn serve(world: &World, args: &Args, output: &Output) {
    mod_commands::warn(world, output);
    thread::scope(|scope| {
        let input = Input::start(scope, world, output, args.run.clone());
        let session = Session::new(scope, world, output, args.autosave_interval());
        output.say("WorldReady");
        session.run(input.lines(output));
    });
    if let Err(error) = world.save() {
        let cause = match error {
            world_engine::Error::NotSaved(cause) => *cause,
            other => other,
        };
        output.fail(format_args!(
            "{cause}. The world stays as it was last saved"
        ));
    }
    mod_commands::report_failures(world, output);
}
