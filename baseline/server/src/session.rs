//! Carries out commands.

use std::path::Path;
use std::thread::Scope;
use std::time::Duration;

use world_engine::World;

use crate::command::{Command, DISCARD, HELP, Picture};
use crate::mod_commands;
use crate::output::Output;
use crate::pregen::Generator;
use crate::saver::{self, Saver};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Why a session has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Stopped,
    OutOfCommands,
}

pub struct Session<'scope, 'env> {
    world: &'scope World,
    output: &'scope Output,
    saver: Saver,
    generator: Generator<'scope, 'env>,
}

impl<'scope, 'env> Session<'scope, 'env> {
    pub fn new(
        scope: &'scope Scope<'scope, 'env>,
        world: &'scope World,
        output: &'scope Output,
        autosave: Option<Duration>,
    ) -> Self {
        Self {
            world,
            output,
            saver: Saver::start(scope, world, output, autosave),
            generator: Generator::new(scope, world, output),
        }
    }

    /// Runs `lines` until `/stop`, which cuts generation in the background short; their end waits for it.
    /// A command that fails does not stop those after it.
    pub fn run(&self, lines: impl Iterator<Item = String>) -> End {
        let mut end = End::OutOfCommands;
        for line in lines {
            let line = line.trim();
            if line.is_empty() {
                continue;
            }
            let result = match Command::parse(line) {
                Ok(Command::Stop) => {
                    self.world.interrupt();
                    end = End::Stopped;
                    break;
                }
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
        self.generator.wait();
        end
    }

    fn execute(&self, command: Command) -> Result<()> {
        let Self { world, output, .. } = self;
        match command {
            Command::Pregen { radius } => self.generator.pregen(radius)?,
            Command::PregenAsync { radius } => self.generator.pregen_in_background(radius),
            Command::PregenWait => self.generator.wait(),
            Command::Regen { radius, discards } => {
                self.generator.wait();
                self.replace_columns(radius, discards, || self.generator.regenerate(radius))?;
            }
            Command::GenCaves { radius, discards } => {
                self.replace_columns(radius, discards, || {
                    let count = world.invert_caves(None, radius)?;
                    output.say(format_args!("inverted the caves of {count} columns"));
                    Ok(())
                })?
            }
            Command::Block { pos } => {
                output.say(format_args!("block {}", world.generated_block_name(pos)?))
            }
            Command::Hash => output.say(format_args!("hash {}", world.hash()?)),
            Command::Stats => self.print_stats()?,
            Command::Timings => self.print_timings(),
            Command::Map {
                picture: Picture { file, closeup },
            } => self.print_picture(&file, world.draw_map_of(closeup, &file)?),
            Command::Slice {
                y,
                picture: Picture { file, closeup },
            } => self.print_picture(&file, world.draw_slice_of(closeup, y, &file)?),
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
            Command::Unload => {
                output.say(format_args!("unloaded {} columns", saver::unload(world)?))
            }
            Command::Mods => mod_commands::list(world, output),
            Command::Version => output.say(world_engine::version_lines().join("\n")),
            Command::Help => self.print_help(),
            Command::Stop => {}
        }
        Ok(())
    }

    /// Runs `replace`, unless the columns within `radius` hold work that it was not told to discard.
    fn replace_columns(
        &self,
        radius: u32,
        discards: bool,
        replace: impl FnOnce() -> world_engine::Result<()>,
    ) -> Result<()> {
        let changes = self.world.changes_within(radius)?;
        if !changes.is_empty() && !discards {
            return Err(format!(
                "this would destroy {changes}. To go ahead, add the word `{DISCARD}`"
            )
            .into());
        }
        replace()?;
        if !changes.is_empty() {
            self.output.say(format_args!("discarded {changes}"));
        }
        Ok(())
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
            self.output.say(format_args!("{usage:<30}{summary}"));
        }
        for command in self.world.mod_commands() {
            let usage = mod_commands::usage(self.world, command);
            self.output
                .say(format_args!("{usage:<29} {}", command.summary));
        }
    }
}
