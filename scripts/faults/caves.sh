# shellcheck shell=bash
# The faults of the caves layer, for put-faults-back.sh.
batch=stratum/caves/batch.rs
carver=stratum/caves/mod.rs
cache=stratum/caves/tunnel_cache.rs
unlocked_write='cells.write_to(self.layer_mut(LayerKind::Blocks), block);'

fault lava-wiped lava_survives_the_flush_that_allocates_its_subchunks_blocks \
    "$batch" "$unlocked_write" \
    "if !self.layer_mut(LayerKind::Blocks).is_allocated() { *self = Self::default(); }
    $unlocked_write"

fault no-palette a_batch_gives_a_layer_its_first_palette \
    "$batch" 'layer.palette.push(AIR);' ''

fault air-is-index-zero air_can_be_the_first_value_that_a_batch_writes \
    "$batch" 'layer.index_of(block);' 'if block == AIR { 0 } else { layer.index_of(block) };'

fault absent-chunk-unsupported every_kind_of_chunk_takes_a_batch_and_keeps_the_rest \
    "$batch" '(&mut self, _: &CellBatch, _: BlockId) {}' \
    '(&mut self, _: &CellBatch, _: BlockId) { unimplemented!() }'

fault batch-wipes-the-layer every_kind_of_chunk_takes_a_batch_and_keeps_the_rest \
    "$batch" "$unlocked_write" "*self.layer_mut(LayerKind::Blocks) = Layer::default(); $unlocked_write"

fault flushed-twice a_buffer_is_flushed_once \
    stratum/caves/buffer.rs 'batch.clear();' ''

fault leak-into-next-column nothing_leaks_into_the_next_column \
    "$batch" 'self.levels[y] = [0; SIZE];' ''

fault read-before-flush heightmaps_follow_a_cave_that_breaks_the_surface \
    "$carver" 'site.lower_heightmaps();' '' \
    "$carver" 'self.buffer.flush(' 'site.lower_heightmaps(); self.buffer.flush('

fault copy-shares-buffer a_copy_of_a_generator_has_buffers_of_its_own \
    "$carver" 'Self::new(self.tunnels.seed())' \
    'let mut copy = Self::new(self.tunnels.seed()); copy.cutter.buffer = self.cutter.buffer.clone(); copy'

fault buffers-not-reused a_warm_worker_allocates_nothing_of_its_own \
    "$carver" 'self.cutter.begin(site);' 'self.cutter = Cutter::default(); self.cutter.begin(site);'

fault ellipsoids-culled the_hash_is_the_baselines_on_any_seed_and_thread_count \
    "$cache" 'ellipsoid.radius + 1.0' '1.0'

fault ellipsoids-reordered scattered_columns_come_out_as_the_baseline_carves_them \
    "$cache" 'in entry.runs {' 'in entry.runs.rev() {'

fault edge-cells-inexact strips_hold_exactly_the_baselines_cells \
    stratum/caves/rows.rs 'ellipsoid.holds(x, room)' \
    '(x as f32 - ellipsoid.x).abs() <= room.sqrt() * ellipsoid.radius'

fault cache-unbounded the_cache_stays_right_and_allocates_nothing_as_it_evicts \
    "$cache" 'self.runs.len() >= MAX_RUNS' 'false'
