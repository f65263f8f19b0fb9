# shellcheck shell=bash
# The faults of the light-batches layer, for put-faults-back.sh.
list=stratum/light_batches/list.rs
stack=stratum/light_batches/stack.rs
batches=stratum/light_batches/mod.rs
keep_map_chunks=(
    "$batches" '    sources: Vec<BlockPos>,'
    'sources: Vec<BlockPos>,
    cached: std::collections::HashMap<crate::pos::ColumnPos, std::sync::Arc<crate::chunk::MapChunk>>,'
    "$batches" 'schedule(column, &self.sources);'
    'let mut stale = Column::empty(column.pos);
    stale.map = self.cached.entry(column.pos).or_insert_with(|| column.map.clone()).clone();
    schedule(&stale, &self.sources);'
)

# Of two passes that push at once, one is lost.
fault push-loses-a-batch stratum_loom::two_pushers_and_a_drain_lose_nothing \
    "$list" '.compare_exchange(top, node.expose_provenance(), published, retry)' \
    '.fetch_update(published, retry, |_| Some(node.expose_provenance()))'

# A drain can read a batch before it is written.
fault batch-published-unordered stratum_loom::two_pushers_and_a_drain_lose_nothing \
    "$list" '(Ordering::Release, Ordering::Relaxed)' '(Ordering::Relaxed, Ordering::Relaxed)'

# Two drains take the same batch.
fault drained-twice stratum_loom::two_drains_take_each_batch_once \
    "$stack" 'drained.items().for_each(read);' \
    'let mut read = read; drained.items().for_each(&mut read); self.snapshot(read);'

# Each relight keeps its batches for good.
fault drained-batches-kept relighting_again_and_again_keeps_no_memory \
    "$stack" 'drop(drained);' 'self.retired.push(drained);'

# What was drained during a save stays until the next one.
fault retired-batches-kept stratum_loom::a_save_against_a_drain_sees_all_of_its_batches_or_none \
    "$stack" 'fetch_sub(1, Ordering::AcqRel) == 1' 'fetch_sub(1, Ordering::AcqRel) == 0'

# The last save ends while another thread has the retired batches in hand, and nobody frees them.
fault retired-batches-missed stratum_loom::what_is_drained_under_two_saves_is_freed_after_both \
    "$stack" $'if self.has_readers() {\n                return;' 'if true { return;'

# A drain frees a batch that a save is still reading.
fault freed-under-a-save stratum_loom::a_save_against_a_drain_sees_all_of_its_batches_or_none \
    "$stack" 'self.readers.fetch_add(0, Ordering::AcqRel) > 0' 'false'

# The same, because the drain sees an old count of the saves.
fault stale-count-of-saves stratum_loom::a_save_against_a_drain_sees_all_of_its_batches_or_none \
    "$stack" 'self.readers.fetch_add(0, Ordering::AcqRel)' 'self.readers.load(Ordering::Acquire)'

# A drain changes a batch that a save is still reading.
fault drain-changes-batches a_drain_and_a_push_go_through_a_save_and_leave_its_snapshot_whole \
    "$batches" 'self.0.drain(|batch| sources.extend_from_slice(batch));' \
    'self.0.drain(|batch| {
        sources.extend_from_slice(batch);
        unsafe { batch.as_ptr().cast_mut().write(sources[0]) };
    });'

# A save or a load loses waiting updates.
fault save-takes-the-batches a_save_stores_one_flat_list_and_takes_nothing_away \
    "$batches" 'self.0.snapshot(' 'self.0.drain('

fault stored-list-dropped a_stored_list_moves_onto_the_stack \
    "$batches" 'updates.push(stored);' ''

# A worker drops the lava of its first column.
fault first-column-unlit lava_in_a_workers_first_column_arrives_as_one_batch \
    "$batches" '    sources: Vec<BlockPos>,' 'sources: Vec<BlockPos>, is_ready: bool,' \
    "$batches" 'self.sources.push(source);' 'if self.is_ready { self.sources.push(source); }' \
    "$batches" 'self.sources.clear();' 'self.sources.clear(); self.is_ready = true;'

# Light goes to a map chunk that has been replaced.
fault stale-map-chunk-after-reload light_reaches_columns_that_were_unloaded_and_reloaded \
    "${keep_map_chunks[@]}"

fault stale-map-chunk-after-regen light_reaches_regenerated_columns "${keep_map_chunks[@]}"

fault stale-map-chunk-in-gencaves a_second_gencaves_is_lit_like_the_first "${keep_map_chunks[@]}"
