//! How long a save of 1,000 modified cells, and of their columns, holds up mining. It uses the
//! public API only, so that `scripts/bench/engine.sh` can build it against the baseline too.
//!
//! Usage: `bench_saves NEW_FOLDER THREADS`

use std::error::Error;
use std::time::{Duration, Instant};
use std::{env, thread};

use world_engine::{BlockPos, Options, World};

const CELLS: i32 = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [folder, threads] = &arguments[..] else {
        return Err("usage: bench_saves NEW_FOLDER THREADS".into());
    };
    let options = Options {
        threads: Some(threads.parse()?),
        ..Options::default()
    };
    let world = World::open(folder.as_ref(), &options)?;
    world.pregen(7, |_| {})?;
    // The columns go out now, so that the saves below hold only what the edits change.
    world.save()?;

    for (name, radius) in [("first", 4), ("later", 5)] {
        for n in 0..CELLS {
            let [x, y, z] = [n % 16 - 8, n / 256 + 1, n / 16 % 16 - 8].map(|cell| 16 * cell + 8);
            world.mine(BlockPos::new(x, y, z), radius)?;
        }
        // Lets the meshing catch up, which would otherwise compete for the cores.
        thread::sleep(Duration::from_millis(500));
        let start = Instant::now();
        let saved = world.save()?;
        let [whole, paused] = [start.elapsed(), saved.mining_paused].map(|t| t.as_secs_f64() * 1e3);
        assert_eq!(saved.cells, CELLS as usize);
        println!("{name}-pause {paused:.2}\n{name}-save {whole:.2}");
    }
    println!("hash {}", world.hash()?);
    Ok(())
}
