# shellcheck shell=bash
# The faults of the light-batches layer, for put-faults-back.sh.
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
fault push-loses-a-batch loom::two_pushers_and_a_drain_lose_nothing \
    "$stack" 'self.top.compare_exchange(top, node, published, seen)' \
    'Ok::<_, *mut Node<T>>(self.top.swap(node, Ordering::AcqRel))'

# A drain can read a batch before it is written.
fault batch-published-unordered loom::two_pushers_and_a_drain_lose_nothing \
    "$stack" '(Ordering::Release, Ordering::Acquire)' '(Ordering::Relaxed, Ordering::Acquire)'

# Two drains take the same batch.
fault drained-twice loom::two_drains_take_each_batch_once \
    "$stack" '.fetch_max(' '.swap('

# A drain changes a batch that a save is still reading.
fault drain-changes-batches a_drain_and_a_push_go_through_a_save_and_leave_its_snapshot_whole \
    "$batches" 'self.0.drain().flatten().copied().collect()' \
    'let Some(oldest) = self.0.snapshot().last() else { return Vec::new() };
    let oldest = std::ptr::from_ref(oldest).cast_mut();
    let all: Vec<_> = self.0.drain().flatten().copied().collect();
    unsafe { oldest.write(all.clone().into()) };
    all'

# A save or a load loses waiting updates.
fault save-takes-the-batches a_save_stores_one_flat_list_and_takes_nothing_away \
    "$batches" 'self.0.snapshot()' 'self.0.drain()'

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
