# shellcheck shell=bash
# The faults of the dev-commands layer, for put-faults-back.sh.
command=world/gencaves.rs
swap_shared_generators=(
    "$command" 'workers[0].caves.fill = GRANITE;'
    'for w in workers.iter_mut().chain(self.workers.lock().iter_mut()) { w.caves.fill = GRANITE; }'
    "$command" 'workers[0].caves.fill = AIR;'
    'for w in workers.iter_mut().chain(self.workers.lock().iter_mut()) { w.caves.fill = AIR; }'
)

fault shared-generator-inverted generation_during_gencaves_carves_ordinary_caves \
    "${swap_shared_generators[@]}"

fault new-worker-stays-inverted a_worker_copied_during_gencaves_is_not_inverted \
    "${swap_shared_generators[@]}"

fault calls-overlap calls_take_turns_and_give_the_baselines_world \
    "$command" 'self.dev_workers.lock(self.seed, self.threads);' 'vec![Worker::new(self.seed)];'

fault unlocked-live-write a_live_chunk_does_not_change_under_its_reader \
    stratum/caves/batch.rs '&mut self.layer(LayerKind::Blocks).write()' \
    'unsafe { &mut *self.layer(LayerKind::Blocks).data_ptr() }'

fault console-crashes the_console_stands_at_the_origin \
    "$command" 'caller.map_or(ColumnPos::ORIGIN, BlockPos::column)' 'caller.unwrap().column()'
