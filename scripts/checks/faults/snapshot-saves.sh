# shellcheck shell=bash
# The faults of the snapshot-saves layer, for put-faults-back.sh.
snapshot=stratum/snapshot_saves/mod.rs
record='CellRecord::new(copy.cell.pos, &copy.data)'
live_record='CellRecord::new(copy.cell.pos, &copy.cell.data.read())'
in_use='Arc::strong_count(cell) > 1 || '

# Edits wait for the write.
fault mining-stays-paused an_edit_during_a_save_goes_out_with_the_next \
    world/save.rs 'let copies = self.copy_modified_columns();' \
    'let _paused = self.mining.jobs.write(); let copies = self.copy_modified_columns();'

# The save has part of a later edit, and reloads with seams.
fault writer-reads-live-arrays the_writer_sees_no_edit_made_after_the_snapshot \
    "$snapshot" "$record" "$live_record"

# The save has the loot of a later edit, and not its hole.
fault mod-state-taken-later the_blocks_and_the_loot_of_a_later_edit_stay_out_of_the_save_too \
    world/save.rs 'self.store.write(&batch)' \
    'batch.mod_state.extend(self.mods.state.take_modified()); self.store.write(&batch)'

# The snapshot has one side of a border edited and not the other.
fault cut-through-an-edit a_snapshot_waits_for_the_edit_in_flight \
    "$snapshot" 'mining.jobs.write();' '();'

fault fallback-to-live-data a_cell_that_finds_no_pooled_arrays_is_still_copied \
    "$snapshot" 'data: Box<CellData>,' 'data: Box<CellData>, is_live: bool,' \
    "$snapshot" 'let mut data =' 'let is_live = arrays.is_empty(); let mut data =' \
    "$snapshot" 'CellCopy { cell, data }' 'CellCopy { cell, data, is_live }' \
    "$snapshot" "$record" "if copy.is_live { $live_record } else { $record }"

# A cell counts as saved when it is not.
fault edit-during-save-forgotten an_edit_during_a_save_goes_out_with_the_next \
    "$snapshot" 'if !written {' 'for copy in &self.copies { copy.cell.take_modified(); } if !written {'

fault failed-save-forgotten a_failed_save_leaves_its_cells_modified \
    "$snapshot" 'copy.cell.mark_modified();' ''

# A reload gets the cell's older data.
fault unloaded-while-written a_cell_stays_loaded_while_it_is_written \
    "$snapshot" 'Arc::clone(cell);' 'Arc::new(Cell::new(cell.pos, CellData::EMPTY));'

# A job works on a cell that the world has dropped.
fault unloaded-while-remeshed a_cell_stays_loaded_while_it_is_remeshed \
    mining/mod.rs "$in_use" '' \
    mining/mod.rs 'let _paused = self.jobs.write();' ''

# Every save allocates, or pays for untouched cells.
fault arrays-not-reused a_warm_snapshot_allocates_no_arrays \
    stratum/snapshot_saves/pool.rs 'spare.extend(arrays);' ''

fault unmodified-cells-copied unmodified_cells_are_not_copied \
    "$snapshot" 'if cell.take_modified() {' 'if cell.take_modified() || true {'

# An edit west or north of the origin misses cells, and leaves seams.
fault negative-coordinates every_save_amid_deep_mixed_edits_around_the_origin_reloads_seamless \
    mining/edit.rs '(n - reach).div_euclid(SIDE as i32)' '(n - reach) / SIDE as i32'
