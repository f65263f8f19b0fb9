# shellcheck shell=bash
# The faults of the caves layer, for put-faults-back.sh.
batch=stratum/caves/batch.rs
carver=stratum/caves/mod.rs
cache=stratum/caves/tunnel_cache.rs
unlocked_write='cells.write_to(self.layer_mut(LayerKind::Blocks), block);'

# Allocating the blocks layer resets the whole subchunk, with the lava just written.
fault lava-wiped-unpublished lava_survives_the_flush_that_allocates_its_subchunks_blocks \
    "$batch" "$unlocked_write" \
    "if !self.layer_mut(LayerKind::Blocks).is_allocated() { *self = Self::default(); }
    $unlocked_write"

# The first batch in a layer fills all of it.
fault no-palette a_batch_gives_a_layer_its_first_palette \
    "$batch" 'layer.palette.push(AIR);' ''

# Air is written as palette index 0, which is rock underground.
fault air-is-index-zero air_can_be_the_first_value_that_a_batch_writes \
    "$batch" 'layer.index_of(block);' 'if block == AIR { 0 } else { layer.index_of(block) };'

# One kind of chunk panics on a batch, or loses its other blocks.
fault absent-chunk-unsupported every_kind_of_chunk_takes_a_batch_and_keeps_the_rest \
    "$batch" '(&mut self, _: &CellBatch, _: BlockId) {}' \
    '(&mut self, _: &CellBatch, _: BlockId) { unimplemented!() }'

fault batch-wipes-the-layer every_kind_of_chunk_takes_a_batch_and_keeps_the_rest \
    "$batch" "$unlocked_write" "*self.layer_mut(LayerKind::Blocks) = Layer::default(); $unlocked_write"

# Cells stay in the buffer after a flush.
fault flushed-twice a_buffer_is_flushed_once \
    stratum/caves/buffer.rs 'batch.clear();' ''

fault leak-into-next-column nothing_leaks_into_the_next_column \
    "$batch" 'self.levels[y] = [0; SIZE];' ''

# Heightmaps miss a cave's mouth.
fault read-before-flush heightmaps_follow_a_cave_that_breaks_the_surface \
    "$carver" 'site.lower_heightmaps();' '' \
    "$carver" 'self.buffer.flush(' 'site.lower_heightmaps(); self.buffer.flush('

# A copied generator carves the original's cells.
fault copy-shares-buffer a_copy_of_a_generator_has_buffers_of_its_own \
    "$carver" 'Self::new(self.tunnels.seed())' \
    'let mut copy = Self::new(self.tunnels.seed()); copy.cutter.buffer = self.cutter.buffer.clone(); copy'

# Memory is allocated for each column, or without limit.
fault buffers-not-reused a_warm_worker_allocates_nothing_of_its_own \
    "$carver" 'self.cutter.begin(site);' 'self.cutter = Cutter::default(); self.cutter.begin(site);'

# The cache skips tunnels that graze a column, and the hash changes.
fault ellipsoids-culled the_hash_is_the_baselines_on_any_seed_and_thread_count \
    "$cache" 'ellipsoid.radius + 1.0' '1.0'

# A later lava lake cancels an earlier one.
fault ellipsoids-reordered scattered_columns_come_out_as_the_baseline_carves_them \
    "$cache" 'in entry.runs {' 'in entry.runs.rev() {'

# A square root rounds differently from the baseline's test.
fault edge-cells-inexact strips_hold_exactly_the_baselines_cells \
    stratum/caves/rows.rs 'ellipsoid.holds(x, room)' \
    '(x as f32 - ellipsoid.x).abs() <= room.sqrt() * ellipsoid.radius'

fault cache-unbounded the_cache_stays_right_and_allocates_nothing_as_it_evicts \
    "$cache" 'self.runs.len() >= MAX_RUNS' 'false'
