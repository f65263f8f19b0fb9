//! The world server: a console on one world.

mod args;
mod command;
mod mod_commands;
mod output;
mod saver;
mod session;
mod test_world;

use std::io::{self, BufRead, BufReader};
use std::process::ExitCode;
use std::thread;

use clap::Parser;
use encoding_rs_io::DecodeReaderBytesBuilder;
use world_engine::World;

use args::Args;
use output::Output;
use saver::Saver;
use session::Session;
pub use test_world::TestWorld;
pub use world_engine::Mod;
pub use world_mod_embed::embed_data;

/// Runs the server with the process's arguments, until its commands or its input end.
///
/// Each of `mods` must come after those that it depends on.
pub fn run(mods: &[Mod]) -> ExitCode {
    let args = Args::parse();
    let output = Output::default();
    match World::open_with_mods(&args.world, &args.options(), mods) {
        Ok(world) => serve(&world, &args, &output),
        Err(error) => output.fail(error),
    }
    output.exit_code()
}

fn serve(world: &World, args: &Args, output: &Output) {
    mod_commands::warn_of_orphans(world, output);
    thread::scope(|scope| {
        let session = Session {
            world,
            output,
            saver: Saver::start(scope, world, output, args.autosave_interval()),
        };
        output.say("WorldReady");
        if args.run.is_empty() {
            session.run(console_lines(output));
        } else {
            session.run(args.run.iter().cloned());
        }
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

/// The lines of standard input, which may be a file with a byte order mark or in UTF-16.
fn console_lines(output: &Output) -> impl Iterator<Item = String> {
    let text = DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(io::stdin());
    let unreadable = |cause| output.fail(format_args!("cannot read the console: {cause}"));
    let lines = BufReader::new(text).split(b'\n');
    lines
        .map_while(move |line| line.map_err(unreadable).ok())
        .flat_map(|line| {
            let text = String::from_utf8_lossy(&line);
            text.split('\r').map(String::from).collect::<Vec<_>>()
        })
}
