//! A world for the tests of mods.

use std::path::Path;
use std::thread;

use tempfile::TempDir;
use world_engine::{BlockPos, Mod, Options, World};

use crate::output::Output;
use crate::session::Session;

/// A world with the default seed in a temporary folder, which goes when this is dropped.
///
/// ```
/// use world_server::{Mod, TestWorld};
///
/// let greeter = Mod::new("greeter", "1.0.0").with_code(|registry| {
///     registry.add_command("hello", "greet", |_, words| Ok(format!("hello {}", words[0])));
/// });
/// let world = TestWorld::new(&[greeter])?;
/// world.run("/pregen 0")?;
/// assert_eq!(world.run("/hello you")?, "hello you");
/// assert_eq!(world.count("bedrock"), 32 * 32);
/// # Ok::<(), String>(())
/// ```
pub struct TestWorld {
    world: World,
    folder: TempDir,
}

impl TestWorld {
    /// Creates an empty world with `mods`, or returns the error that the server would print.
    pub fn new(mods: &[Mod]) -> Result<Self, String> {
        let folder = TempDir::new().map_err(|cause| cause.to_string())?;
        Self::open(folder, mods)
    }

    /// The world's folder, which holds the mods' `settings/`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What the server would warn of at its start.
    pub fn warnings(&self) -> &[String] {
        self.world.mod_warnings()
    }

    /// Saves and closes the world, and opens it with other mods, as `--accept-mods` would.
    pub fn reopen(self, mods: &[Mod]) -> Result<Self, String> {
        self.world.save().map_err(|error| error.to_string())?;
        drop(self.world);
        Self::open(self.folder, mods)
    }

    fn open(folder: TempDir, mods: &[Mod]) -> Result<Self, String> {
        let options = Options {
            accepts_missing_mods: true,
            ..Options::default()
        };
        match World::open_with_mods(folder.path(), &options, mods) {
            Ok(world) => Ok(Self { world, folder }),
            Err(error) => Err(error.to_string()),
        }
    }

    /// Runs console commands, one on each line. Returns what they printed, or else their errors.
    pub fn run(&self, commands: &str) -> Result<String, String> {
        let (world, output) = (&self.world, &Output::recording());
        let lines = commands.lines().map(str::to_owned);
        thread::scope(|scope| {
            Session::new(scope, world, output, None)
                .run(lines.take_while(|line| line.trim() != "/stop"));
        });
        output.recorded()
    }

    /// How many blocks of this name, such as `lava` or `mod:name`, the generated columns hold.
    ///
    /// # Panics
    /// If the save cannot be read.
    pub fn count(&self, name: &str) -> u64 {
        self.world.count(name).expect("the save is readable")
    }

    /// The name of the fluid or block at a place.
    ///
    /// # Panics
    /// If the save cannot be read.
    pub fn block(&self, x: i32, y: i32, z: i32) -> &str {
        let name = self.world.block_name(BlockPos::new(x, y, z));
        name.expect("the save is readable")
    }
}
