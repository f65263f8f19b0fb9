//! The selection of layers and mods that a command uses when its command line gives none.

use crate::core::stack::Selection;
use crate::snapshot::settings::Settings;
use crate::snapshot::setup::Setup;
use crate::sys::checksummed::Checksummed;
use crate::sys::state::{State, StateHeader};

/// Returns the selection of the last bootstrap, or the default one if there was none.
pub fn last_selection(setup: &Setup) -> Selection {
    selection_in(stored_heading(setup).as_ref(), &setup.settings)
}

/// Returns a selection of all the fork's own layers, with the mods of the last bootstrap.
pub fn all_layers(setup: &Setup) -> Selection {
    let mut selection = Selection {
        upto: None,
        ..last_selection(setup)
    };
    selection
        .without
        .retain(|name| !setup.settings.has_layer(name));
    selection
}

/// Drops `--upto` from `selection` if that layer has since been removed from the settings.
pub fn forget_missing_layer(selection: &mut Selection, settings: &Settings) {
    selection.upto.take_if(|name| !settings.has_layer(name));
}

/// Like [`super::stored_state`], but does not decode the records of the files.
pub fn stored_heading(setup: &Setup) -> Option<StateHeader> {
    StateHeader::load(&State::path(setup.files.store))
        .filter(|heading| heading.tree == setup.settings.tree.as_str())
}

pub(super) fn selection_in(heading: Option<&StateHeader>, settings: &Settings) -> Selection {
    let mut selection = heading
        .map(|heading| heading.selection.clone())
        .unwrap_or_default();
    forget_missing_layer(&mut selection, settings);
    selection
}
