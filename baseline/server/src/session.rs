//! Carries out commands.

use std::path::Path;
use std::time::{Duration, Instant};

use world_engine::{Progress, Result, World};

use crate::command::{Command, HELP};
use crate::mod_commands;
use crate::output::Output;
use crate::saver::{self, Saver};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub struct Session<'a> {
    pub world: &'a World,
    pub output: &'a Output,
    pub saver: Saver,
}

impl Session<'_> {
    /// Runs `lines` until `/stop`. A command that fails does not stop those after it.
    pub fn run(&self, lines: impl Iterator<Item = String>) {
        for line in lines {
            let line = line.trim();
            if line.is_empty() {
                continue;
            }
            let result = match Command::parse(line) {
                Ok(Command::Stop) => return,
                Ok(command) => self.execute(command).map_err(|error| error.to_string()),
                Err(problem) => mod_commands::run(self.world, line)
                    .unwrap_or(Err(problem))
                    .map(|answer| answer.lines().for_each(|line| self.output.say(line))),
            };
            if let Err(problem) = result {
                self.output.fail(format_args!("{line}: {problem}"));
            }
            mod_commands::report_failures(self.world, self.output);
        }
    }

    fn execute(&self, command: Command) -> Result<()> {
        let Self { world, output, .. } = self;
        match command {
            Command::Pregen { radius } => {
                let count = world.pregen(radius, self.progress())?;
                output.say(format_args!("generated {count} columns"));
            }
            Command::Regen { radius } => {
                let count = world.regenerate(radius, self.progress())?;
                output.say(format_args!("regenerated {count} columns"));
            }
            Command::GenCaves { radius } => {
                let count = world.invert_caves(None, radius)?;
                output.say(format_args!("inverted the caves of {count} columns"));
            }
            Command::Hash => output.say(format_args!("hash {}", world.hash()?)),
            Command::Stats => self.print_stats()?,
            Command::Timings => self.print_timings(),
            Command::Map { file } => self.print_picture(&file, world.draw_map(&file)?),
            Command::Slice { y, file } => self.print_picture(&file, world.draw_slice(y, &file)?),
            Command::Mine { centre, radius } => {
                output.say(format_args!("mined {} voxels", world.mine(centre, radius)?));
            }
            Command::Place { centre, radius } => {
                output.say(format_args!(
                    "placed {} voxels",
                    world.place(centre, radius)?
                ));
            }
            Command::Mesh { file } => {
                let count = world.export_mesh(&file)?;
                output.say(format_args!("wrote {} ({count} triangles)", file.display()));
            }
            Command::Save => output.say(saver::describe(world.save()?)),
            Command::SaveAsync => self.saver.request(),
            Command::Unload => output.say(format_args!("unloaded {} columns", world.unload()?)),
            Command::Mods => mod_commands::list(world, output),
            Command::Version => output.say(world_engine::version_lines().join("\n")),
            Command::Help => self.print_help(),
            Command::Stop => {}
        }
        Ok(())
    }

    fn progress(&self) -> impl FnMut(Progress) {
        let mut last = Instant::now();
        move |Progress { done, total }| {
            if last.elapsed() >= PROGRESS_INTERVAL || done == total {
                last = Instant::now();
                let percent = 100 * done / total;
                self.output
                    .note(format_args!("{done} of {total} columns ({percent}%)"));
            }
        }
    }

    fn print_stats(&self) -> Result<()> {
        let stats = self.world.stats()?;
        self.output.say(format_args!(
            "generated {}\nair-below-ground {}\nlava {}\nlit {}",
            stats.columns, stats.air_below_ground, stats.lava, stats.lit
        ));
        Ok(())
    }

    fn print_timings(&self) {
        let timings = self.world.timings();
        for (name, time) in timings.passes {
            self.output
                .say(format_args!("pass {name} {}", time.as_millis()));
        }
        self.output.say(format_args!("columns {}", timings.columns));
    }

    fn print_picture(&self, file: &Path, (width, height): (usize, usize)) {
        self.output.say(format_args!(
            "wrote {} ({width} x {height})",
            file.display()
        ));
    }

    fn print_help(&self) {
        for (usage, summary) in HELP {
            self.output.say(format_args!("{usage:<24}{summary}"));
        }
        for command in self.world.mod_commands() {
            let usage = mod_commands::usage(self.world, command);
            self.output
                .say(format_args!("{usage:<23} {}", command.summary));
        }
    }
}
