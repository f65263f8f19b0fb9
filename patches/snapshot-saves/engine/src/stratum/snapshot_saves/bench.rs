//! What a snapshot costs. `scripts/bench/engine.sh` runs this.

use tempfile::tempdir;

use super::*;
use crate::stratum::testing::open_world;
use crate::{BlockPos, DEFAULT_SEED};

#[test]
#[ignore = "a benchmark"]
fn snapshot_cost() {
    let folder = tempdir().unwrap();
    let world = open_world(&folder, DEFAULT_SEED, 2);
    world.pregen(7, |_| {}).unwrap();
    for n in 0..1000 {
        let [x, y, z] = [n % 16 - 8, n / 256 + 1, n / 16 % 16 - 8].map(|cell| 16 * cell + 8);
        world.mine(BlockPos::new(x, y, z), 5).unwrap();
    }
    // Meshes whatever is still waiting, so that the pause is the copying alone.
    world.for_each_cell(|cell| _ = cell.mesh()).unwrap();

    println!(
        "| snapshot | cells | µs per cell | of them paused | new bytes per cell | allocations |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for name in ["cold", "warm", "warm", "warm"] {
        let (mut cells, mut paused) = (0, Duration::ZERO);
        let start = Instant::now();
        let allocated = allocation_counter::measure(|| {
            let snapshot = Snapshot::take(&world.mining, Snapshot::prepare(&world.mining));
            cells = snapshot.copies.len();
            paused = snapshot.finish(false);
        });
        let [total, paused] =
            [start.elapsed(), paused].map(|time| time.as_secs_f64() * 1e6 / cells as f64);
        let (bytes, count) = (allocated.bytes_total / cells as u64, allocated.count_total);
        println!("| {name} | {cells} | {total:.2} | {paused:.2} | {bytes} | {count} |");
    }
}
