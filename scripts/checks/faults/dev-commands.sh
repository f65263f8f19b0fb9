# shellcheck shell=bash
# The faults of the dev-commands layer, for put-faults-back.sh.
command=world/gencaves.rs
swap_shared_generators=(
    "$command" 'workers[0].caves.fill = GRANITE;'
    'for w in workers.iter_mut().chain(self.workers.lock().iter_mut()) { w.caves.fill = GRANITE; }'
    "$command" 'workers[0].caves.fill = AIR;'
    'for w in workers.iter_mut().chain(self.workers.lock().iter_mut()) { w.caves.fill = AIR; }'
)

# Columns generated during the command get inverted caves.
fault shared-generator-inverted generation_during_gencaves_carves_ordinary_caves \
    "${swap_shared_generators[@]}"

# A generator copied during the command is inverted for good.
fault new-worker-stays-inverted a_worker_copied_during_gencaves_is_not_inverted \
    "${swap_shared_generators[@]}"

# Calls do not queue for the command's generator.
fault calls-overlap calls_take_turns_and_give_the_baselines_world \
    "$command" 'self.dev_workers.lock(self.seed, self.threads);' 'vec![Worker::new(self.seed)];'

# A reader sees some bit planes written and others not.
fault unlocked-live-write a_reader_never_sees_a_block_of_half_written_planes \
    stratum/caves/batch.rs '&mut self.layer(LayerKind::Blocks).write()' \
    'unsafe { &mut *self.layer(LayerKind::Blocks).data_ptr() }'

locked_write='cells.write_to(&mut self.layer(LayerKind::Blocks).write(), block);'
# The same reset in `/dev gencaves`, whose chunks have just been cleared.
fault lava-wiped gencaves_keeps_the_lava_of_the_chunks_that_it_cleared \
    stratum/caves/batch.rs "$locked_write" \
    "if !self.layer(LayerKind::Blocks).read().is_allocated() {
        LayerKind::ALL.into_iter().for_each(|kind| *self.layer(kind).write() = Layer::default());
    }
    $locked_write"

# The command cannot run until a generation in the background has ended.
fault gencaves-waits-for-pregen stratum_console::gencaves_runs_in_the_middle_of_a_pregen_and_both_come_out_right \
    "$command" 'self.dev_workers.lock(self.seed, self.threads);' 'self.workers.lock();'

# The command assumes that its caller has a position.
fault console-crashes the_console_stands_at_the_origin \
    "$command" 'caller.map_or(ColumnPos::ORIGIN, BlockPos::column)' 'caller.unwrap().column()'
