# shellcheck shell=bash
# The faults of the engine and its server, which the fork inherits, for put-faults-back.sh.
server=../../server/src

# A save has the loot of an edit without its hole, or the hole without the loot.
fault mod-state-taken-later engine::world::tests::a_save_has_neither_an_edit_after_its_moment_nor_the_loot \
    world/save.rs 'self.store.write(&batch)' \
    'batch.mod_state.extend(self.mods.state.take_modified()); self.store.write(&batch)'

fault save-among-handlers engine::world::tests::a_save_between_an_edit_and_its_handler_has_both \
    world/save.rs 'let between_calls = self.wait_for_mods();' 'let between_calls = None::<()>;'

fault save-before-handlers engine::world::tests::a_save_cannot_slip_in_before_an_edits_first_handler \
    mining/edit.rs 'let _with_its_handlers = self.begin_edit(world_mod_api::Tool::Mine' \
    '_ = self.begin_edit(world_mod_api::Tool::Mine'

# Columns that were only read stay in memory.
fault autosave-frees-nothing server::saver::tests::an_autosave_frees_what_was_only_read \
    "$server/saver.rs" '= unload(world) {' '= world.save() {'

# Replacing columns destroys work without a word.
fault edits-discarded-unasked console::a_build_is_destroyed_only_with_the_word_discard \
    "$server/session.rs" '&& !discards' '&& false'

fault set-blocks-discarded-unasked mod_edits::blocks_that_a_mod_has_set_are_destroyed_only_with_the_word_discard \
    world/set.rs 'column.set_by_mods.lock().insert(at);' ''

# A start without a mod leaves a ring without its ore.
fault generates-without-its-mods console::a_world_without_its_mod_can_be_read_but_not_changed_until_that_is_accepted \
    mods/recipe.rs 'if self.missing.is_empty() {' 'if true {'

fault own-mods-not-loaded console::the_worlds_own_mods_load_without_a_flag \
    "$server/args.rs" 'own.is_dir()' 'false'

# A mod never hears of some columns.
fault unannounced-after-a-kill new_columns::columns_that_were_saved_unannounced_are_announced_at_the_next_start \
    mods/state.rs 'for StateRecord { owner, key, value } in records {' \
    'for StateRecord { owner, key, value } in records.into_iter().filter(|r| !r.owner.contains(":")) {'

fault unannounced-after-a-failure new_columns::a_handler_that_fails_once_stops_the_pregen_and_is_told_again \
    mods/new_columns.rs 'self.call_mod(owner,' \
    'self.mods.state.change(&list, BTreeMap::from([(key.clone(), None)])); self.call_mod(owner,'

# The server exits although it could not save.
fault stop-loses-edits server::shutdown::tests::a_stop_that_cannot_save_leaves_the_server_up_with_its_edits \
    "$server/shutdown.rs" 'world.resume();' 'return;'

# A dug room stays black.
fault edits-not-relit engine::mining::tests::a_dug_room_is_lit_by_a_glowing_block_by_lava_and_by_the_sky \
    world/area.rs 'self.relight(world, &stale);' ''

fault updates-pile-up-on-the-rim engine::mining::tests::edits_beside_an_unfinished_column_do_not_pile_up_light_updates \
    world/area.rs 'if !target.is_generated() {' 'if false {'

# Trees stay, and float.
fault plants-not-mined engine::mining::tests::mining_takes_all_in_its_sphere_but_bedrock \
    mining/edit.rs '(is_solid || contents_of(block) != AIR)' 'is_solid'

# An older save loses its edits, or its hash.
fault old-edits-not-shown mining::a_format_3_world_shows_its_edits_and_keeps_its_hash_until_it_is_edited \
    store/column_format.rs 'column.has_old_format = true;' ''

fault old-hash-changes mining::a_format_3_world_shows_its_edits_and_keeps_its_hash_until_it_is_edited \
    survey/hash.rs 'None => self.store.column(pos)?.map(Arc::new),' 'None => Some(self.peek_column(pos)?),'

fault seam-beside-old-cells engine::mining::tests::new_cells_leave_no_seam_beside_those_of_a_format_3_save \
    mining/mod.rs 'self.take_over_borders(pos, &mut natural, &cells)?;' ''

# A mod's mistake goes unnoticed.
fault check-runs-no-pass server::tests::a_check_runs_the_passes \
    "$server/lib.rs" 'world.pregen(CHECKED_RADIUS, |_| {})?;' ''

fault ignored-files-unnamed mod_folder::the_files_that_look_like_data_or_scripts_and_are_not_read_are_named \
    mods/loader.rs '.chain(ignored)' '.chain(ignored.take(0))'

fault disabled-mod-loads mod_folder::a_mod_that_is_not_enabled_is_named_and_does_not_load \
    mods/manifest.rs 'self.fields.enabled.unwrap_or(true)' 'true'
