//! The world server: a console on one world.

mod args;
mod command;
mod output;
mod saver;
mod session;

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

/// Runs the server with the process's arguments, until its commands or its input end.
pub fn run() -> ExitCode {
    let args = Args::parse();
    let output = Output::default();
    match World::open(&args.world, &args.options()) {
        Ok(world) => serve(&world, &args, &output),
        Err(error) => output.fail(error),
    }
    output.exit_code()
}

fn serve(world: &World, args: &Args, output: &Output) {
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
}

/// The lines of standard input, which may be a file with a byte order mark or in UTF-16.
fn console_lines(output: &Output) -> impl Iterator<Item = String> {
    let text = DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(io::stdin());
    BufReader::new(text).split(b'\n').map_while(|line| {
        let unreadable = |cause| output.fail(format_args!("cannot read the console: {cause}"));
        Some(String::from_utf8_lossy(&line.map_err(unreadable).ok()?).into_owned())
    })
}
