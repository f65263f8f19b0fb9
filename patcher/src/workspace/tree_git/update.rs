//! Brings the tree's repository to what the tree was generated as.

use super::TREE_GIT;
use super::commits::{Memo, write_commits};
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::snapshot::files::Files;
use crate::snapshot::setup::Setup;
use crate::sources::Access;
use crate::sys::checksummed::Checksummed;
use crate::sys::git::tree_repository::Footing;
use crate::sys::git::tree_repository::TreeRepository;
use crate::sys::read;
use crate::sys::state::{Heading, State};
use crate::sys::{path, write};
use crate::workspace::draft::Draft;
use crate::workspace::glance;
use crate::workspace::working_copy::stored_state;

pub fn update(draft: &Draft, setup: &Setup, has_new_state: bool) -> Result<()> {
    let (store, feedback, tree) = (setup.files.store, setup.files.feedback, setup.tree_folder());
    let has_tree = |heading: &Heading| {
        heading.tree == setup.settings.tree.as_str() && heading.files > 0 && path::is_folder(&tree)
    };
    let Some(heading) = Heading::load(&State::path(store)).filter(has_tree) else {
        return Ok(());
    };
    let repository =
        TreeRepository::open(&tree).map_or_else(|| TreeRepository::create(&tree), Ok)?;
    repository.refuse_pushes(
        setup
            .settings
            .baselines
            .iter()
            .any(|baseline| !baseline.public),
    )?;
    let note_following = || {
        read::digest_at(&State::path(store))?
            .map_or(Ok(()), |state| repository.note_following(state))
    };
    let memo = Memo::load(&repository.memo()).unwrap_or_default();

    // The fingerprint covers all but the descriptions.
    let mut inputs = heading
        .fingerprint
        .map(|fingerprint| fingerprint.as_bytes().to_vec());
    for layer in &setup.settings.layers {
        let described = setup.files.layer_info(layer.as_str())?.to_toml();
        inputs
            .iter_mut()
            .for_each(|inputs| inputs.extend(&described));
    }
    let inputs = inputs.as_deref().map(Digest::of);
    if draft.is_unchanged()
        && memo
            .tip
            .is_some_and(|(known, tip)| Some(known) == inputs && repository.is_at(tip))
    {
        return note_following();
    }
    if repository.is_busy() {
        let error =
            TREE_GIT.error("git is in the middle of a merge, a rebase or the like in the tree");
        return Err(error
            .help("finish or abort that, then run `patcher bootstrap`")
            .into());
    }
    // The files are still those of an older commit, and `HEAD` is the only record of that.
    if !has_new_state && matches!(repository.footing()?, Footing::Older(_) | Footing::Foreign) {
        return Ok(());
    }
    let Some(state) = stored_state(setup) else {
        return Ok(());
    };

    // The draft's own snapshot saves a load, unless it is of another selection or reads files that have moved since.
    let known = draft
        .snapshot
        .as_ref()
        .filter(|snapshot| state.fingerprint == Some(snapshot.fingerprint()));
    let (tip, is_current, mut memo) =
        match known.map(|snapshot| write_commits(&repository, setup, snapshot, &state, &memo)) {
            Some(Ok((tip, memo))) => (tip, true, memo),
            _ => {
                let mut files = Files::new(store, feedback);
                files.access = Access::CacheOnly;
                let setup = Setup::read(files)?;
                let mut selection = state.selection.clone();
                glance::forget_missing_layer(&mut selection, &setup.settings);
                let snapshot = setup.snapshot(&selection)?;
                let (tip, memo) = write_commits(&repository, &setup, &snapshot, &state, &memo)?;
                (tip, state.fingerprint == Some(snapshot.fingerprint()), memo)
            }
        };
    repository.set_ignored(setup.settings.ignore.rules())?;
    for branch in repository.move_to(tip)? {
        let warning = TREE_GIT.warning(format!(
            "what you committed in the tree is now on its branch `{branch}`"
        ));
        feedback.report(
            warning.in_file(&setup.settings.tree).note(
                "`main` holds the layers; to patcher, a commit there is an edit like any other",
            ),
        );
    }
    memo.tip = inputs.filter(|_| is_current).map(|inputs| (inputs, tip));
    write::replace(&repository.memo(), memo.seal())?;
    note_following()
}
